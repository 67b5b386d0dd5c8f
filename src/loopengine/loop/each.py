"""A slot with `each`: one `Slot` for every element of a collection, as the elements come, move and go."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.actuators import ValidatedDecision
from ..core.identity import ElementTracker
from ..core.paths import StatePath
from .batch import BatchSlot, SeedNames, batch_brain
from .pool import BrainPool
from .slot import SceneSlot, Slot
from .source import Source
from .spec import Mode, SlotSpec
from .wiring import Readings
from .world import World


def brain_slot(spec: SlotSpec, world: World, mode: Mode, readings: Readings | None = None) -> SceneSlot:
    """A scene's slot with its own brains."""
    if not spec.slot.each:
        return Slot(spec, world, mode, readings=readings)
    if not readings and (brain := batch_brain(spec, world, mode)):
        return BatchSlot(spec, world, mode, brain)
    return EachSlot(spec, world, mode, readings=readings)


class EachSlot(SceneSlot):
    """A member stays with its element, also when that moves to another index of a list.

    `others` maps keys of the start of a game to a source and its spec, which replace the brain for that element.
    """

    def __init__(
        self,
        spec: SlotSpec,
        world: World,
        mode: Mode,
        others: Mapping[Any, tuple[Source, SlotSpec]] | None = None,
        readings: Readings | None = None,
    ) -> None:
        super().__init__(spec, BrainPool(spec, world, mode))
        assert spec.slot.each
        self._world, self._mode, self._others, self._readings = world, mode, others or {}, readings
        self._elements = ElementTracker(world.root, spec.slot.each)
        self.by_key: dict[Any, Slot] = {}
        self._collection = StatePath(world.root, spec.slot.each).peek
        self._kinds: dict[Slot, type] = {}
        """The class of each member's element. A wiring checks values as that class declares them."""
        self._keys: list[Any] = []
        self._newest_first: list[Slot] = []
        self._round: list[Slot] = []
        self._round_began = 0
        self._releases: dict[str, Any] = {}
        """For the last pulses of members that have just left."""
        self.reset()

    def gather(self, state: Any, tick: int, decisions: dict[str, ValidatedDecision]) -> None:
        self.follow(state)
        if self._releases:
            decisions[self.spec.name], self._releases = ValidatedDecision(self._releases), {}
        for member in self._in_turn(tick) if self.pool.can_be_overloaded else self.by_key.values():
            member.gather(state, tick, decisions)

    def members(self) -> Sequence[Slot]:
        return list(self.by_key.values())

    def reset(self) -> None:
        keys = self._elements.update(self._world.root)[0]
        # A brain's seed comes from the key that it began with, so one that has moved cannot play a new game.
        kept = {
            key: one
            for key, one in self.by_key.items()
            if one.name == one.seed_name and key not in self._others
        }
        self._seed_names = SeedNames(self.spec.name)
        self._arrange(keys, kept, self._others)
        self._releases = {}
        for key, member in self.by_key.items():
            if key in kept:
                member.reset()
        self._round = []

    def follow(self, state: Any) -> None:
        """Keep one member for each element. `gather` calls it, and it does nothing if the state is the same."""
        keys, moved = self._elements.update(state)
        if not moved and keys == self._keys:
            return
        members = self.by_key
        moving = {place: members[index] for index, place in moved.items() if place is not None}
        # Wirings stay with their indexes, since making them anew for a long list would take several frames.
        wirings = {
            place: members[place].wirings()
            for place, member in moving.items()
            if place in members
            and members[place].spec is member.spec
            and self._kinds[members[place]] is self._kinds[member]
        }
        memories = {place: [one.snapshot() for one in member.wirings()] for place, member in moving.items()}
        for place, member in moving.items():
            new = wirings.get(place) or [wiring.for_key(place) for wiring in member.wirings()]
            member.move(new, memories[place])
        self._arrange(keys, {key: one for key, one in members.items() if key not in moved} | moving, {})

    def _arrange(
        self, keys: list[Any], kept: Mapping[Any, Slot], others: Mapping[Any, tuple[Source, SlotSpec]]
    ) -> None:
        staying = {kept[key] for key in keys if key in kept}
        for member in self.by_key.values():
            if member not in staying:
                self._releases |= member.last_releases(gone=True)
                member.leave()
        self._keys = keys
        self.by_key = {key: kept.get(key) or self._member(key, others.get(key)) for key in keys}
        self._seed_names.taken(keys)
        collection, kinds = self._collection(self._world.root), self._kinds
        self._kinds = {one: kinds.get(one) or type(collection[key]) for key, one in self.by_key.items()}
        new = [member for member in reversed(self.by_key.values()) if member not in staying]
        self._newest_first = new + [member for member in self._newest_first if member in staying]
        self._round = [member for member in self._round if member in staying]

    def _member(self, key: Any, other: tuple[Source, SlotSpec] | None) -> Slot:
        source, spec = other or (None, self.spec)
        return Slot(
            spec,
            self._world,
            self._mode,
            source,
            pool=self.pool,
            key=key,
            readings=self._readings,
            seed_name=self._seed_names.for_newcomer(key, self._world.tick),
        )

    def _in_turn(self, tick: int) -> list[Slot]:
        """The order in which members get the workers' time, when there is not enough for all.

        Each round serves every waiting member once. It serves the newest first, because in a queue whose elements
        have short lives, the oldest would each be gone just before their answers came.
        """
        self._round = [one for one in self._round if one.wanted and one.asked_on < self._round_began]
        if not self._round:
            self._round, self._round_began = self._newest_first, tick
        return list(dict.fromkeys([*self._round, *self._newest_first]))
