"""Copies of the world for a brain: played on to the tick on which its answer lands, or for it to simulate in.

The loop's thread only takes a snapshot. All the rest happens where the brain runs.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ..core.actuators import Actuators, ValidatedDecision
from ..core.errors import InputError, ThinkError, explain
from ..core.game import Game
from ..core.identity import ElementTracker
from ..core.percept import Decision, Percept
from ..core.rng import Rng, derive_seed
from .schedule import END_PLAN, renamed
from .spec import SlotSpec
from .wiring import Wiring
from .world import Snapshot, World


class Forecast(NamedTuple):
    """What a slot sends with a question, so that the world can be copied."""

    snapshot: Snapshot
    seed: int
    """The world's. A copy is reset with it, so that whatever a game derives from its seed is the same."""
    tick: int
    """The tick that the copy is played on to."""
    own: Mapping[int, ValidatedDecision]
    """By tick, what the slot will write until then."""
    sensors: Any
    """The past readings of its sensors."""


class Simulator:
    """Makes the copies for one brain. `make_world` takes a seed, and gives the world at its start."""

    def __init__(self, make_world: Callable[[int], World], spec: SlotSpec, key: Any, seed: int) -> None:
        self._make_world, self._spec, self.key = make_world, spec, key
        self._rng = Rng(seed)
        self._world: World | None = None
        self._wiring: Wiring | None = None
        self._at_percept: Snapshot | None = None
        self._releases = Decision()

    def reset(self, seed: int) -> None:
        self._rng = Rng(seed)

    def prove(self, forecast: Forecast, checksum: str) -> None:
        """Raise InputError unless a copy of the world has the same checksum as the world."""
        try:
            world = self._restored(forecast)
            same = world.checksum() == checksum
            world.reseed(0)
        except Exception as error:
            raise cannot_copy(explain(error)) from None
        if not same:
            raise cannot_copy("a game that restores the snapshot does not have the same state")

    def anticipate(
        self, forecast: Forecast, present: Percept, observe: Callable[[Percept], None] | None = None
    ) -> tuple[Percept, Any]:
        """The percept of `forecast.tick`, and what `valid_while: unchanged` reads there.

        `observe` is shown each tick between the present and that one.
        """
        world = self._restored(forecast)
        if self._wiring is None or self._wiring.key != self.key:
            self._wiring = Wiring(self._spec, world, self.key)
        wiring, percept, self._at_percept = self._wiring, present, forecast.snapshot
        if forecast.tick > present.tick:
            wiring.restore(forecast.sensors)
            percept = Percept(forecast.tick, present)
            for wiring in self._play_on(world, self._wiring, forecast):
                if observe and world.tick < forecast.tick:
                    observe(_foreseen(present, wiring, world, world.tick))
                if world.tick == forecast.tick or world.over:
                    percept = _foreseen(present, wiring, world, forecast.tick)
            self._at_percept = world.snapshot() if self._spec.slot.model else None
        return percept, wiring.unchanged and wiring.unchanged(world.root)

    def simulate(self) -> Game:
        """A new copy of the game at the last percept's tick."""
        assert self._world and self._at_percept
        world = self._make_world(self._world.seed)
        world.restore(self._at_percept)
        world.reseed(self._rng.bits() >> 33)
        return world.game

    def _restored(self, forecast: Forecast) -> World:
        if self._world is None or self._world.seed != forecast.seed:
            self._world, self._wiring = self._make_world(forecast.seed), None
            # Others hold their actuators in a copy, but no pulse may be held.
            self._pulses = Actuators(self._spec.pulses, self._world.root)
            self._releases = Decision({name: field.default for name, field in self._pulses.fields.items()})
        self._world.restore(forecast.snapshot)
        return self._world

    def _play_on(self, world: World, wiring: Wiring, forecast: Forecast) -> Iterator[Wiring]:
        """After each tick, give the wiring of the slot's element where that is now. It ends if the element goes.

        Only this slot's chunk and plan go on.
        """
        first, each = wiring, self._spec.slot.each
        elements = ElementTracker(world.root, each) if each else None
        objects = wiring.actuators.lists.track(world.root)
        if elements:
            elements.update(world.root)
        # The seed depends on nothing that the brain has done, so a recording can rebuild the percept.
        world.reseed(derive_seed(forecast.seed, f"{wiring.name} anticipates from {world.tick}"))
        decisions = {"": self._pulses.check(world.root, self._releases)}
        decisions |= {name: END_PLAN for name in world.plans.running if name != wiring.name}
        while world.tick < forecast.tick and not world.over:
            own, moved = forecast.own.get(world.tick), objects.update(world.root) if objects else None
            try:
                if own and (moved or wiring is not first):
                    writes = renamed(own.set, first.element or "", wiring.element or "")
                    own = ValidatedDecision(wiring.actuators.check(world.root, Decision(writes), moved).set)
                world.advance(decisions | {wiring.name: own} if own else decisions)
            except Exception as error:
                raise ThinkError(
                    f"the game failed in its copy, on tick {world.tick}: {explain(error)}"
                ) from None
            decisions = {}
            if elements and (key := elements.update(world.root)[1].get(wiring.key, wiring.key)) != wiring.key:
                if key is None:
                    return
                memory, wiring, objects = wiring.snapshot(), wiring.for_key(key), None
                wiring.restore(memory)
            wiring.sensors.sample(world.root, world.tick)
            yield wiring


def _foreseen(present: Percept, wiring: Wiring, world: World, tick: int) -> Percept:
    """Static readings, and those from outside the state, stay as they are now."""
    readings, fields = wiring.read(world.root, tick), wiring.sensors.fields
    return Percept(
        tick, {**present, **{name: held for name, held in readings.items() if not fields[name].static}}
    )


def world_factory(world: World) -> Callable[[int], World]:
    """Makes worlds like this one from a seed, in any process."""
    return functools.partial(
        _new_world, type(world.game), world.game.settings, world.tick_rate, world.shared_start
    )


def _new_world(game: type[Game], settings: Any, tick_rate: float, shared: Any, seed: int) -> World:
    return World(game.create(settings), seed, tick_rate, shared)


def cannot_copy(why: str) -> InputError:
    return InputError(
        f"`anticipate` and `model` need a copy of the game, and it cannot be copied: {why}."
        " Keep only plain data in its `state`, or give it `snapshot` and `restore`"
    )
