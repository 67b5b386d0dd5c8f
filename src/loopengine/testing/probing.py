"""Finding out which sensors and actuators a brain uses, so that it can be checked with no scene."""

import asyncio
import contextlib
import inspect
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from ..core.actuators import ValidatedDecision
from ..core.errors import InputError, explain
from ..core.game import Game
from ..core.paths import StatePath, part_for
from ..core.percept import Percept
from ..core.rng import Rng
from ..loop.spec import Mode
from ..loop.wiring import Wiring
from ..loop.worker import ProcessWorker, Service
from ..scene.building import build_world
from ..scene.loading import load_scene
from ..scene.model import Scene
from .runs import SECONDS, TICKS

KEYS = ("sensors", "actuators")
T = TypeVar("T")


class Probed(NamedTuple):
    names: dict[str, list[str]]
    """The `sensors` that the brain asked for and lacked, and the `actuators` that it wrote."""
    fault: str | None


@dataclass
class _Numbers:
    rng: Rng
    sensed: dict[str, float]
    written: dict[str, Any]


def in_worker(work: Callable[[], T], seconds: float) -> T:
    """Do `work` in a process of its own, which is killed after `seconds`."""
    with ProcessWorker(Service, seconds=seconds) as worker:
        return worker.submit(lambda _: work()).result()


def probe(scene: Scene, slot: str, invent: bool = False) -> Probed:
    """Let a brain play with any sensor that it asks for: the path of that name, or else a random number."""
    return in_worker(lambda: _probe(scene, slot, invent), scene.brains[slot].slot.limits.seconds + SECONDS)


def invented_scene(brain: Mapping[str, Any]) -> Scene:
    """A scene whose one slot, `brain`, senses random numbers and may write anything to its actuators."""
    names = {key: [_name(spec) for spec in brain.get(key, ())] for key in KEYS}
    found, fault = probe(_scene_of(brain, names), "brain", invent=True)
    if fault:
        raise InputError(f"on random numbers the brain fails with {fault}; give check_brain its game")
    return _scene_of(brain, {key: names[key] if key in brain else found[key] for key in KEYS})


def _scene_of(brain: Mapping[str, Any], names: Mapping[str, list[str]]) -> Scene:
    class RandomNumbers(Game):
        def reset(self, seed: int) -> None:
            self.state = _Numbers(
                Rng(seed), dict.fromkeys(names["sensors"], 0.0), dict.fromkeys(names["actuators"])
            )

        def step(self, dt: float) -> None:
            self.state.sensed = {name: self.state.rng.uniform(-10, 10) for name in self.state.sensed}

    paths = {
        key: [{"name": name, "path": f"{field}.{part_for(name)}"} for name in names[key]]
        for key, field in zip(KEYS, ("sensed", "written"), strict=True)
    }
    return load_scene({"game": RandomNumbers, "brains": {"brain": {**brain, **paths}}})


def _name(spec: Any) -> str:
    return str(spec.get("name") or spec.get("path") if isinstance(spec, Mapping) else spec)


def _probe(scene: Scene, slot: str, invent: bool) -> Probed:
    world, spec, rng = build_world(scene), scene.brains[slot], Rng()
    found: dict[str, dict[str, Any]] = {key: {} for key in KEYS}
    fault = None

    class Generous(Percept):
        def __missing__(self, name: str) -> Any:
            found["sensors"][name] = None
            return rng.uniform(-10, 10) if invent else StatePath(world.root, name).read(world.root)

    wiring = Wiring(spec, world)
    try:
        brain = spec.brain.create(spec.settings, context=wiring.context(Mode(virtual=True)))
        brain.setup()
        with contextlib.closing(brain):
            brain.reset(scene.seed)
            until = time.perf_counter() + SECONDS
            while world.tick < TICKS and not world.over and time.perf_counter() < until:
                percept = Generous(world.tick, wiring.sensors.read(world.root, world.tick))
                brain.observe(percept)
                decision: Any = brain.think(percept)
                decision = asyncio.run(decision) if inspect.iscoroutine(decision) else decision
                writes = dict(decision.set) if decision else {}
                found["actuators"].update(writes)
                world.advance({slot: ValidatedDecision(writes)})
    except InputError:
        raise
    except Exception as error:
        fault = explain(error)
    return Probed({key: list(names) for key, names in found.items()}, fault)
