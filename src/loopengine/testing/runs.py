"""A run kept tick by tick, for other runs to be compared with."""

import time
from typing import Any, NamedTuple

from ..core.errors import RunError
from ..core.state import canonical
from ..core.state.packing import pack
from ..loop.engine import Engine
from ..loop.world import Decisions, World
from ..recording.fingerprints import canonical_form, difference
from ..scene.building import build_engine
from ..scene.loading import load_scene
from ..scene.model import Scene

TICKS = 600
SECONDS = 1.0


class CheckError(RunError, AssertionError):
    """A game or a brain breaks its contract."""


class Run(NamedTuple):
    decisions: list[Decisions]
    moments: list[Any]
    """What `_moment` saw before the first tick, and after each."""


def play_under(scene: Scene, slots: list[str], executor: str, ticks: int | None) -> tuple[Engine, Run]:
    changed = load_scene(scene, set={f"brains.{slot}.executor": executor for slot in slots})
    with build_engine(changed, virtual=True) as engine:
        return engine, _play(engine, ticks)


def expect(world: World, run: Run, fault: str, advice: str) -> None:
    (then, packed_then), (now, packed_now) = run.moments[world.tick], _moment(world)
    if packed_then != packed_now:
        when = f"after tick {world.tick - 1}" if world.tick else "before the first tick"
        raise CheckError(
            f"{type(world.game).__name__}: {fault}: {when}, in {difference(then, now)}; {advice}"
        )


def _play(engine: Engine, ticks: int | None) -> Run:
    """Unless `ticks` is given it stops after a second, and the runs that follow play as far as it came."""
    run = Run([], [_moment(engine.world)])
    until = time.perf_counter() + SECONDS
    while len(run.decisions) < (TICKS if ticks is None else ticks) and not engine.over:
        run.decisions.append(engine.gather())
        engine.advance(run.decisions[-1])
        run.moments.append(_moment(engine.world))
        if ticks is None and time.perf_counter() > until:
            break
    return run


def _moment(world: World) -> Any:
    form = canonical_form(world)[0]
    shown = {"(result)": canonical(world.game.result(), named=True)[0], "(over)": world.over}
    return pack({**(form if type(form) is dict else {"state": form}), **shown})
