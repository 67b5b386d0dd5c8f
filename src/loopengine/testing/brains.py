"""Whether brains work, and decide alike, under each executor."""

import dataclasses

from ..core.state import checksum
from ..loop.engine import Engine
from ..scene.building import build_engine
from ..scene.model import Scene
from .runs import CheckError, Run, play_under

FALLBACK_TICKS = 60


def check_executors(scene: Scene, slots: list[str], engine: Engine, first: Run) -> list[str]:
    """`first` ran in processes. Only those can be stopped, so a brain that hangs must meet them first."""
    _expect_no_errors(engine, slots, "process")
    count = len(first.decisions)
    for executor in ("inline", "thread") if slots else ():
        engine, run = play_under(scene, slots, executor, count)
        _expect_no_errors(engine, slots, executor)
        if where := _first_difference(first, run):
            if again := _first_difference(first, play_under(scene, slots, "process", count)[1]):
                raise CheckError(
                    f"the same seed gives other decisions {again}; seed all randomness in `reset`"
                )
            raise CheckError(
                f"the {executor} and process executors give other decisions {where};"
                " a brain may use only its percepts, its settings and its own attributes"
            )
    alike = f"works inline, in a thread and in a process, and decides alike in each over {count} ticks"
    return [f"{slot} ({scene.brains[slot].label}) {alike}" for slot in slots]


def check_fallbacks(scene: Scene) -> list[str]:
    """A run seldom asks them, so here they play in their slots' places, in processes, which can be stopped."""
    specs = {
        name: dataclasses.replace(spare, slot=spare.slot.model_copy(update={"executor": "process"}))
        for name, spec in scene.brains.items()
        if (spare := spec.fallback)
    }
    if not specs:
        return []
    with build_engine(dataclasses.replace(scene, brains={**scene.brains, **specs}), virtual=True) as engine:
        while engine.world.tick < FALLBACK_TICKS and not engine.over:
            engine.tick()
    for name in specs:
        report = engine.slots[name].report()
        if report["restarts"] or engine.slots[name].failure():
            fault = report["faults"][0]
            raise CheckError(f"{name}'s fallback fails on tick {fault['tick']}: {fault['cause']}")
    return [f"{name}'s fallback ({spec.label}) can take its place" for name, spec in specs.items()]


def _expect_no_errors(engine: Engine, slots: list[str], executor: str) -> None:
    for slot in slots:
        report = engine.slots[slot].report()
        # Having no answer now and then is what a fallback is for.
        covered = "fallback" in report and not report["restarts"] and not engine.slots[slot].failure()
        if report["faults"] and report["errors"] and not covered:
            fault = report["faults"][0]
            raise CheckError(
                f"{slot} fails under the {executor} executor on tick {fault['tick']}: {fault['cause']}"
            )


def _first_difference(one: Run, other: Run) -> str | None:
    for tick, (these, those) in enumerate(zip(one.decisions, other.decisions, strict=False)):
        for slot in {**these, **those}:
            if checksum(these.get(slot)) != checksum(those.get(slot)):
                return f'in slot "{slot}" on tick {tick}'
    return None
