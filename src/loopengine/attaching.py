"""Brains for a game that keeps its own window and loop."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from .core.errors import InputError, RunError
from .core.game import Game
from .core.keys import Keys
from .core.plans import Action
from .loop.engine import Engine
from .scene.building import build_engine
from .scene.document import read_file
from .scene.loading import load_scene


class Minds:
    """The running brains of a host game. Use it in a `with` block, or call `close`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._closed = False
        self.keys: Keys = engine.keys
        """For a `keyboard` brain: the host calls `press` and `release`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, traceback: Any) -> None:
        if not self._closed:
            self._closed = True
            self._engine.__exit__(kind)

    def tick(self, delta_time: float | None = None) -> None:
        """Sense, collect the decisions that are ready, and write them. In real time it never waits.

        `delta_time` is ignored. It lets a scheduler, such as `arcade.schedule`, call this directly.
        """
        if self._closed:
            raise RunError("these brains are closed; call tick() inside the `with` block")
        self._engine.tick()

    def report(self) -> dict[str, Any]:
        """`ticks`, `seed` and `brains`, as in the report of a run. Findings are in it after `close`."""
        world, slots = self._engine.world, self._engine.slots
        return {
            "ticks": world.tick,
            "seed": world.seed,
            "brains": {n: slot.report() for n, slot in slots.items()},
        }

    def close(self) -> None:
        """Stop the brains and their workers."""
        self.__exit__(None, None, None)


def attach(
    obj: Any,
    brains: Mapping[str, Any] | str | os.PathLike[str],
    *,
    tick_rate: float | None = None,
    seed: int | None = None,
    fast: bool = False,
    watch: bool = False,
    actions: Mapping[str, type[Action]] | None = None,
    shared: Mapping[str, Any] | None = None,
) -> Minds:
    """Start brains whose paths lead into `obj`, and wait until they are ready.

    `brains` is what a scene has under `brains:`, or a YAML file that holds it, with or without that key.
    `tick_rate` is how often the host calls `tick`. `fast` is the virtual clock, under which `tick` waits for
    each answer, so that a test of the host gives the same result every time. `shared` is the scene's key.
    """

    def reset(game: Game, seed: int) -> None:
        game.state = obj

    # The host steps itself. The class bears its name, for errors about paths.
    members = {"reset": reset, "step": lambda game, dt: None, "actions": dict(actions or {})}
    host = type(type(obj).__name__, (Game,), members)
    given = read_file(Path(brains)) if isinstance(brains, str | os.PathLike) else brains
    if not isinstance(given, Mapping) or not given:
        raise InputError(f"{brains}: attach takes a mapping from the names of slots to their brains")
    source = {
        **(given if "brains" in given else {"brains": given}),
        "game": host,
        **({"shared": shared} if shared else {}),
    }
    scene = load_scene(source, seed=seed, set={} if tick_rate is None else {"tick_rate": tick_rate})
    for name, spec in scene.brains.items():
        if any(one and (one.slot.anticipate or one.slot.model) for one in (spec, spec.fallback)):
            raise InputError(
                f"{name}: `anticipate` and `model` step a copy of the game, so they need a `Game`"
            )
    engine = build_engine(scene, virtual=fast, watch=watch)
    engine.start()
    return Minds(engine)
