"""A slot with `each` whose brain answers for all elements at once: one `Slot` with `*` in place of `{key}`."""

import dataclasses
import itertools
from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from ..core.actuators import Actuators, ValidatedDecision
from ..core.brain import Brain, Context
from ..core.errors import RefusedError
from ..core.frozen import ATOMS
from ..core.identity import ElementTracker, Moved
from ..core.paths import PathError, StatePath, part_for
from ..core.percept import Batch, BatchDecision, Decision, Percept
from ..core.rng import derive_seed
from ..core.writes import ElementWrites
from .game_loop import PanelEntry
from .pool import BrainPool
from .slot import SceneSlot, Slot
from .spec import Mode, SlotSpec
from .stats import SlotStats
from .wiring import Wiring
from .world import World


def batch_brain(spec: SlotSpec, world: World, mode: Mode) -> type[Brain] | None:
    """The brain for a `BatchSlot`, or None unless all elements would be asked and answered on the same ticks."""
    slot, brain = spec.slot, spec.brain
    # A subclass that thinks in another way must declare the hook again.
    methods = {"batched", "setup", "reset", "observe", "think"}
    if "batched" not in vars(next(cls for cls in brain.__mro__ if methods & vars(cls).keys())):
        return None
    trigger, element = slot.trigger, f"{slot.each}.{{key}}"
    timed = slot.latency_ticks or slot.deadline or slot.in_flight > 1 or slot.valid_while or spec.fallback
    apart = timed or slot.anticipate or slot.model or mode.trace or "workers" in slot.model_fields_set
    if apart or not (trigger.every or "{key}" not in (trigger.when or "{key}")):
        return None
    for sensor in slot.sensors:
        below = f"{sensor.path}.".removeprefix(f"{element}.")
        if sensor.window or sensor.every > 1 or sensor.static or "{key}" in below:
            return None
    for actuator in slot.actuators:
        below = actuator.path.removeprefix(f"{element}.")
        if actuator.pulse or below == actuator.path or "{key}" in below or "*" in below:
            return None
        try:
            path = StatePath(world.root, _starred(actuator.path))
        except PathError:
            return None
        # A setter that refused one element's value would undo the writes of all.
        if path.guarded or path.validated or not path.member.writable:
            return None
    each = f"{slot.each}."
    if any(path.startswith(each) and not path.startswith(f"{each}*") for path in world.game.ranges()):
        return None
    return brain.batched(spec.settings)


class SeedNames:
    """The names from which the elements of a slot with `each` get their seeds, in one game."""

    def __init__(self, slot: str) -> None:
        self._slot, self._indexes_used = slot, 0

    def for_newcomer(self, key: Any, tick: int) -> str:
        # Newcomers to a queue all arrive at the same index, and must not all get the same seed.
        reused = type(key) is int and 0 <= key < self._indexes_used
        return f"{self._slot}.{key}@{tick}" if reused else f"{self._slot}.{part_for(key)}"

    def taken(self, keys: list[Any]) -> None:
        """Call this once all of `keys` have their seeds."""
        if keys == list(range(len(keys))):
            self._indexes_used = max(self._indexes_used, len(keys))


class _Element(NamedTuple):
    id: int
    seed: int
    kind: type


class BatchSlot(SceneSlot):
    """Has one member for each class of element, since the fields of two classes may take different values."""

    def __init__(self, spec: SlotSpec, world: World, mode: Mode, brain: type[Brain]) -> None:
        assert spec.slot.each
        starred = {
            name: tuple(
                one.model_copy(update={"path": _starred(one.path)}) for one in getattr(spec.slot, name)
            )
            for name in ("sensors", "actuators")
        }
        slot = spec.slot.model_copy(update={**starred, "each": None})
        self._whole = dataclasses.replace(spec, brain=brain, slot=slot)
        super().__init__(spec, BrainPool(self._whole, world, mode))
        self._world, self._mode, self._ids = world, mode, itertools.count()
        self._tracker = ElementTracker(world.root, spec.slot.each)
        self._collection = StatePath(world.root, spec.slot.each).peek
        self._members: dict[type, tuple[Slot, _BatchWiring]] = {}
        self.reset()

    def gather(self, state: Any, tick: int, decisions: dict[str, ValidatedDecision]) -> None:
        keys, moved = self._tracker.update(state)
        if moved or keys != self._keys:
            self._arrange(keys, {moved.get(key, key): one for key, one in self._elements.items()})
        stats = self.pool.stats
        for member, wiring in self._members.values():
            before = stats.requests
            member.gather(state, tick, decisions)
            # The report counts by the element, as it does with a brain for each.
            stats.requests += (stats.requests - before) * (len(wiring.keys) - 1)

    def members(self) -> Sequence[Slot]:
        return [member for member, _ in self._members.values()]

    def panel(self) -> Sequence[PanelEntry]:
        (entry,) = super().panel()
        calm = not (any(member.uncovered for member in self.members()) or self.pool.stats.reload_error)
        return [entry._replace(state=f"{len(self._keys)} elements") if calm else entry]

    def reset(self) -> None:
        kept, self._seed_names = self.members(), SeedNames(self.spec.name)
        self._arrange(self._tracker.update(self._world.root)[0], {})
        for member in kept:
            if member.present:
                member.reset()

    def _arrange(self, keys: list[Any], known: Mapping[Any, _Element]) -> None:
        world, name = self._world, self.spec.name
        collection = self._collection(world.root)
        self._keys = keys
        self._elements = {
            key: known.get(key)
            or _Element(
                next(self._ids),
                derive_seed(world.seed, self._seed_names.for_newcomer(key, world.tick)),
                type(collection[key]),
            )
            for key in keys
        }
        self._seed_names.taken(keys)
        by_kind = dict.fromkeys([element.kind for element in self._elements.values()], self._elements)
        if len(by_kind) > 1:
            by_kind = {
                kind: {key: one for key, one in self._elements.items() if one.kind is kind}
                for kind in by_kind
            }
        for kind in [kind for kind in self._members if kind not in by_kind]:
            self._members.pop(kind)[0].leave()
        for kind, elements in by_kind.items():
            if kind not in self._members:
                wiring = _BatchWiring(self._whole, self.spec, world, next(iter(elements)), self.pool.stats)
                if any(member.name == name for member in self.members()):
                    wiring.name = f"{name}.{kind.__name__}#{next(self._ids)}"
                self._members[kind] = (
                    Slot(self._whole, world, self._mode, pool=self.pool, wiring=wiring),
                    wiring,
                )
            self._members[kind][1].serve(elements, all_of_them=len(by_kind) == 1)


class _BatchWiring(Wiring):
    """Reads a `Batch`. Its context describes the sensors and actuators of one element, the `first`."""

    def __init__(self, whole: SlotSpec, spec: SlotSpec, world: World, first: Any, stats: SlotStats) -> None:
        self._one = Wiring(spec, world, first)
        super().__init__(whole, world)
        self.actuators = _BatchActuators(spec, whole, world, stats)
        self._own_sensors = {sensor.name for sensor in spec.slot.sensors if "{key}" in sensor.path}
        self.read = self._read_batch

    def serve(self, elements: Mapping[Any, _Element], all_of_them: bool) -> None:
        self.keys, self._all = tuple(elements), all_of_them
        self._ids, self._seeds, _ = zip(*elements.values(), strict=True)

    def context(self, mode: Mode) -> Context:
        return dataclasses.replace(self._one.context(mode), key=None)

    def for_key(self, key: Any) -> Wiring:
        return self

    def _read_batch(self, state: Any, tick: int) -> Percept:
        columns = {}
        for name, reading in self.sensors.read(state, tick).items():
            if name not in self._own_sensors:
                columns[name] = (reading,) * len(self.keys)
            elif self._all and type(reading) is tuple:
                columns[name] = reading
            else:
                columns[name] = tuple(map(reading.__getitem__, self.keys))
        return Batch(tick, columns, self.keys, self._ids, self._seeds)


class _BatchActuators(Actuators):
    """Checks a batch so that an element that fails, or has gone, costs the other elements nothing."""

    def __init__(self, spec: SlotSpec, whole: SlotSpec, world: World, stats: SlotStats) -> None:
        super().__init__(whole.slot.actuators, world.root, world.game.ranges())
        self._world, self._stats = world, stats
        self._collection = StatePath(world.root, spec.slot.each or "").peek

    def check(self, state: Any, decision: Decision, moved: Moved | None = None) -> ValidatedDecision:
        if not isinstance(decision, Decision):
            return super().check(state, decision, moved)
        writes = decision.set
        if not (isinstance(writes, Mapping) and all(isinstance(one, Mapping) for one in writes.values())):
            raise RefusedError("a batch is answered with set={actuator: {element: value}}")
        collection = self._collection(state)
        if isinstance(collection, Mapping):
            writes = _only(writes, collection)
        refused = 0
        try:
            valid = super().check(state, msgspec.structs.replace(decision, set=writes), moved)
        except RefusedError:
            keys = dict.fromkeys(itertools.chain.from_iterable(writes.values()))
            sound = {key for key in keys if self._is_sound(state, _only(writes, (key,)), moved)}
            valid = super().check(state, msgspec.structs.replace(decision, set=_only(writes, sound)), moved)
            refused = len(keys) - len(sound)
        if isinstance(decision, BatchDecision):
            self._count(decision, refused)
        return valid

    def released(self, kept: Container[str]) -> dict[str, Any]:
        collection, writes = self._collection(self._world.root), {}
        for field in self.fields.values():
            if collection is not None and field.path not in kept and type(field.default) in ATOMS:
                keys = collection if isinstance(collection, Mapping) else range(len(collection))
                before, _, after = field.path.partition("*")
                if free := [key for key in keys if f"{before}{part_for(key)}{after}" not in kept]:
                    writes[field.path] = ElementWrites((free,), [field.default] * len(free))
        return writes

    def _is_sound(self, state: Any, writes: Mapping[str, Any], moved: Moved | None) -> bool:
        try:
            super().check(state, Decision(writes), moved)
        except RefusedError as error:
            self._stats.refuse(self._world.tick, str(error))
            return False
        return True

    def _count(self, decision: BatchDecision, refused: int) -> None:
        """The slot counts the batch as one answer, and this adds the rest."""
        stats, steps = self._stats, [decision.set, *(decision.chunk or {}).values()]
        answered = max((len(values) for step in steps for values in step.values()), default=0) - refused
        stats.landed += answered - 1
        stats.decisions += answered - 1
        stats.errors += len(decision.faults)
        for cause in decision.faults.values():
            stats.fault(self._world.tick, cause)


def _only(writes: Mapping[str, Mapping[Any, Any]], keys: Any) -> dict[str, dict[Any, Any]]:
    """The writes to the elements `keys`."""
    if type(keys) is tuple:
        return {name: {key: values[key] for key in keys if key in values} for name, values in writes.items()}
    return {name: {key: values[key] for key in values if key in keys} for name, values in writes.items()}


def _starred(path: str) -> str:
    return path.replace("{key}", "*")
