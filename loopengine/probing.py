"""Finding out which sensors and actuators a brain uses, so that it can be checked with no scene."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .core.actuators import Checked
from .core.errors import InputError, LoopError, explain
from .core.game import Game
from .core.paths import StatePath, part_for
from .core.percept import Percept
from .core.rng import Rng
from .loop.spec import Mode
from .loop.wiring import Wiring
from .loop.world import World
from .scene.building import build_world
from .scene.loading import load_scene
from .scene.model import Scene

TICKS = 200


@dataclass
class _Numbers:
    rng: Rng
    sensed: dict[str, float]
    written: dict[str, Any]


def probed_paths(scene: Scene, slot: str) -> dict[str, list[str]]:
    """The `sensors` that the brain reads and the `actuators` that it writes, taking their names for paths."""
    world = build_world(scene)
    found: dict[str, list[str]] = {"sensors": [], "actuators": []}
    # What the brain raises here, it raises again in the check itself, which reports it better.
    with contextlib.suppress(_BrainError):
        _probe(
            scene, slot, world, lambda name: StatePath(world.game.state, name).read(world.game.state), found
        )
    return found


def invented_scene(brain: Mapping[str, Any], probe: bool = False) -> Scene:
    """A scene whose one slot, `brain`, senses random numbers and may write anything to its actuators."""
    found = {key: [_name(spec) for spec in brain.get(key, ())] for key in ("sensors", "actuators")}

    class RandomNumbers(Game):
        def reset(self, seed: int) -> None:
            self.state = _Numbers(
                Rng(seed), dict.fromkeys(found["sensors"], 0.0), dict.fromkeys(found["actuators"])
            )

        def step(self, dt: float) -> None:
            self.state.sensed = {name: self.state.rng.uniform(-10, 10) for name in self.state.sensed}

    def scene() -> Scene:
        paths = {
            key: [{"name": name, "path": f"{field}.{part_for(name)}"} for name in found[key]]
            for key, field in (("sensors", "sensed"), ("actuators", "written"))
        }
        return load_scene({"game": RandomNumbers, "brains": {"brain": {**brain, **paths}}})

    if probe:
        rng, first = Rng(), scene()
        asked = {key: [] if key in brain else names for key, names in found.items()}
        try:
            _probe(first, "brain", build_world(first), lambda _: rng.uniform(-10, 10), asked)
        except _BrainError as error:
            raise InputError(
                f"on random numbers the brain fails with {error}; give check_brain its game"
            ) from error
    return scene()


class _BrainError(Exception):
    pass


def _name(spec: Any) -> str:
    return str(spec.get("name") or spec.get("path") if isinstance(spec, Mapping) else spec)


def _probe(
    scene: Scene, slot: str, world: World, read: Callable[[str], Any], found: dict[str, list[str]]
) -> None:
    """Let the brain play in this thread, with any sensor that it asks for, and add the names to `found`."""

    def note(key: str, name: str) -> None:
        if name not in found[key]:
            found[key].append(name)

    class Generous(Percept):
        def __missing__(self, name: str) -> Any:  # type: ignore[override]
            note("sensors", name)
            return read(name)

    spec = scene.brains[slot]
    wiring = Wiring(spec, world)
    try:
        brain = spec.brain.create(spec.settings, context=wiring.context(Mode(virtual=True)))
        brain.setup()
        with contextlib.closing(brain):
            brain.reset(scene.seed)
            while world.tick < TICKS and not world.over:
                percept = Generous(world.tick, wiring.sensors.read(world.game.state, world.tick))
                brain.observe(percept)
                decision = brain.think(percept)
                writes = dict(decision.set) if decision else {}
                for name in writes:
                    note("actuators", name)
                world.advance({slot: Checked(writes)})
    except LoopError:
        raise
    except Exception as error:
        raise _BrainError(explain(error)) from error
