"""A scene that agents step through, under the virtual clock. Both adapters are thin layers over it."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.errors import InputError, RunError, suggest
from ..core.paths import StatePath, keys_of, part_for
from ..loop.engine import Engine
from ..loop.slots import Slot
from ..loop.spec import Mode, SlotSpec
from ..loop.world import World
from ..scene.building import build_engine, build_world, check_paths
from ..scene.document import Origin, Table, locate
from ..scene.env import EnvSettings
from ..scene.loading import Source, load_scene
from ..scene.model import Scene
from ..scene.presets import Overrides, assign
from ..scene.slots import expand
from .seat import Seat, SharedSlot

MAX_TICKS_A_STEP = 1_000_000
RENDER_MODES = ("rgb_array",)


def scene_with(source: Source, set: Overrides, brain: Overrides, env: Mapping[str, Any]) -> Scene:
    """The scene with the overrides of `--set` and `--brain`, and with keys of its `env` section replaced."""
    scene = load_scene(source, set=set, brain=brain)
    given = [key for key, value in env.items() if value is not None]
    return _changed(scene, [(f"env.{key}", env[key], Origin(f"{key}=", Path.cwd())) for key in given])


def _changed(scene: Scene, changes: Sequence[tuple[str, Any, Origin]]) -> Scene:
    """Like `--set`, but a fault in a value is put down to where that value came from."""
    if not changes:
        return scene
    document = locate(scene.document, scene.document.origin)
    for key, value, origin in changes:
        assign(document, key, value, origin)
    return load_scene(dataclasses.replace(scene, document=document))


def playable_slots(scene: Scene) -> list[str]:
    """The slots that have actuators, or all of them if none has."""
    if not scene.brains:
        raise InputError("the scene has no slot for an agent; add one under `brains`")
    return [name for name, spec in scene.brains.items() if spec.slot.actuators] or list(scene.brains)


class _OptionalInt(int):
    """A vector environment starts an integer array for a plain int, and then fails on another game's None."""


class Episodes:
    """Agents sit in `places`: slots, or single elements of a slot with `each`, written `SLOT.KEY`.

    A slot with `each` stands for all its elements, or `only_first`.
    The other slots' brains start with the first episode.
    """

    def __init__(
        self, scene: Scene, places: Sequence[str], render_mode: str | None, only_first: bool = False
    ) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f'there is no render mode "{render_mode}"{suggest(render_mode, RENDER_MODES)}')
        self.scene, self._env = scene, scene.section("env", EnvSettings)
        self._given: Table = scene.document.get("env") or Table(scene.document.origin)
        self.world = build_world(scene)
        self.seats = {seat.name: seat for place in places for seat in self._seats_at(place, only_first)}
        self._seated = list(self.seats.values())
        self._render_mode = render_mode
        self._engine: Engine | None = None
        self._camera: Any = None
        self.over = self.truncated = False
        self._optional: set[str] = set()
        # A result may well divide by the ticks played.
        with contextlib.suppress(Exception):
            self._optional = {name for name, value in self.world.result().items() if value is None}
        if not self._env.reward:
            logging.getLogger("loopengine").warning("the scene has no env.reward, so every reward is 0")

    def reset(self, seed: int) -> None:
        """Begin the game that `--seed` would give, and play it until an agent is due."""
        if self._engine is None:
            slots = {name.partition(".")[0] for name in self.seats}
            makers = {slot: functools.partial(self._fill, slot) for slot in slots}
            engine = build_engine(self.scene, virtual=True, makers=makers, world=self.world)
            shared = [slot for slot in engine.slots.values() if isinstance(slot, SharedSlot)]
            engine.listeners += [slot.follow_elements for slot in shared]
            engine.start()
            self._engine = engine
        self._engine.reset(seed)
        self._seated = [seat for seat in self.seats.values() if seat.present]
        self.over, self.truncated = self.world.over, False
        due = [seat.is_due(self.world.game.state, 0) for seat in self._seated]
        if due and not any(due):
            self.play()

    def play(self) -> None:
        """Run at least one tick, and stop when an agent is due or the episode has ended."""
        engine, world, last = self._engine, self.world, self._env.max_ticks
        if engine is None:
            raise RunError("call reset before step")
        if self.over or self.truncated:
            return
        for _ in range(MAX_TICKS_A_STEP):
            engine.tick()
            state, tick, due = world.game.state, world.tick, False
            for seat in self._seated:
                due |= seat.is_due(state, tick)
            self.over, self.truncated = world.over, tick == last
            if self.over or self.truncated:
                # Results against an opponent that never played must not pass for real ones.
                if failure := engine.failure():
                    raise RunError(failure)
                return
            if due:
                return
        raise RunError(f"the agent's trigger did not fire in {MAX_TICKS_A_STEP:,} ticks")

    def leave(self, seat: Seat) -> None:
        """An agent whose element has gone takes no more part in this episode."""
        self._seated.remove(seat)

    @property
    def steps_a_second(self) -> float:
        """In game time, for videos. With a trigger other than `every`, it is the most there can be."""
        return self.scene.tick_rate / min(seat.trigger.every or 1 for seat in self.seats.values())

    def result(self) -> dict[str, Any]:
        return {
            name: _OptionalInt(value) if name in self._optional and type(value) is int else value
            for name, value in self.world.result().items()
        }

    def render(self) -> Any:
        if self._render_mode is None:
            return None
        if self._camera is None:
            from ..view.capture import Camera

            self._camera = Camera()
        return self._camera.array(self.world.draw())

    def close(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            engine.close()

    def _fill(self, slot: str, spec: SlotSpec, world: World, mode: Mode) -> Slot:
        seats = [seat for name, seat in self.seats.items() if name.partition(".")[0] == slot]
        return SharedSlot(spec, world, mode, seats) if spec.slot.each else seats[0]

    def _seats_at(self, place: str, only_first: bool) -> list[Seat]:
        slot = place.partition(".")[0]
        if slot not in self.scene.brains:
            raise InputError(f'the scene has no slot "{slot}"{suggest(slot, self.scene.brains)}')
        spec, state = self._agents_view_of(slot), self.world.game.state
        names = [sensor.name for sensor in spec.slot.sensors]
        for name in self._env.lengths.keys() - set(names):
            raise InputError(f'env.lengths: there is no sensor "{name}"{suggest(name, names)}')
        keys: dict[str, Any] = {slot: None}
        if spec.slot.each:
            collection = StatePath(state, spec.slot.each).peek(state) or ()
            keys = {f"{slot}.{part_for(key)}": key for key in keys_of(collection)}
        chosen = [key for name, key in keys.items() if place in (slot, name)][: 1 if only_first else None]
        if not chosen:
            raise InputError(f'there is no "{place}" at the start of the game{suggest(place, keys)}')
        return [Seat(spec, self.world, self._env, self._reward_of(slot), key) for key in chosen]

    def _agents_view_of(self, slot: str) -> SlotSpec:
        """The slot with the keys of `env` in place of its own, expanded and checked as any slot is."""
        given = self._given
        keys = ("sensors", "actuators", "trigger", "latency_ticks")
        changes = [
            (f"brains.{slot}.{key}", given[key], given.where(key))
            for key in keys
            if given.get(key) is not None
        ]
        if self._env.actuators is not None:
            # The brain's condition was about its own decisions.
            changes.append((f"brains.{slot}.valid_while", None, given.origin))
        scene = _changed(self.scene, changes)
        check_paths(scene, self.world)
        return scene.brains[slot]

    def _reward_of(self, slot: str) -> dict[str, float]:
        table = self.scene.document["brains"][slot]
        as_sensors = {"vars": table.get("vars"), "each": table.get("each"), "sensors": list(self._env.reward)}
        try:
            expanded, _ = expand(slot, locate(as_sensors, self._given.where("reward")), "env")
        except InputError as error:
            raise InputError(str(error).replace("env.sensors", "env.reward", 1)) from None
        return dict(zip(expanded["sensors"], self._env.reward.values(), strict=True))
