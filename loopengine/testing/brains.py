"""Whether brains work, and decide alike, under each executor."""

from ..core.state import checksum
from ..loop.engine import Engine
from ..scene.model import Scene
from .runs import CheckError, Run, play_under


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
