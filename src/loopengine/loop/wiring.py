"""A slot's paths, resolved against a world."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..core.actuators import Actuators
from ..core.brain import Context
from ..core.frozen import comparable
from ..core.paths import StatePath, overlap, part_for
from ..core.percept import Percept
from ..core.plans import Plan
from ..core.sensors import Sensors, first_reading
from .spec import Mode, SlotSpec
from .world import World

Reader = Callable[[Any], Any]
Readings = Mapping[str, Callable[[], Any]]
_NEVER = ...
"""Unlike any reading, in a worker too."""


class Wiring:
    """The sensors, actuators and conditions of one slot. `key` names its element in a slot with `each`.

    `readings` are added to each percept: by name, a function that gives a value from outside the state.
    """

    def __init__(
        self,
        spec: SlotSpec,
        world: World,
        key: Any = None,
        readings: Readings | None = None,
    ) -> None:
        self._spec, self._world, self.key, self._readings = spec, world, key, readings or {}
        slot, game = spec.slot, world.game
        state, ranges = world.root, game.ranges()
        self.name = spec.name if key is None else f"{spec.name}.{part_for(key)}"
        self.element = element = None if key is None else f"{slot.each}.{part_for(key)}"
        self.sensors = Sensors([self._own(sensor) for sensor in slot.sensors], state, ranges)
        self.read: Callable[[Any, int], Percept] = self._read_all if readings else self.sensors.read
        self.remembers = self.sensors.sampled or any(sensor.static for sensor in slot.sensors)
        """Whether its sensors keep readings, so that a new game needs a new wiring."""
        blank = Plan((), spec.rank, slot.priority, tuple(self._overlaps()), element)
        self.actuators = Actuators([self._own(a) for a in slot.actuators], state, ranges, game.actions, blank)
        self._every = slot.trigger.every
        self._changed = self._reader(slot.trigger.changed)
        self._when = self._reader(slot.trigger.when, truth=True)
        self._last: Any = _NEVER
        """What the trigger `changed` read on the tick before."""
        validity = slot.valid_while
        self.unchanged = self._reader(validity.unchanged if validity else None)
        self.valid_when = self._reader(validity.when if validity else None, truth=True)

    def context(self, mode: Mode) -> Context:
        game, deadline = self._world.game, self._spec.slot.deadline
        return Context(
            slot=self._spec.name,
            key=self.key,
            sensors=self.sensors.fields,
            actuators=self.actuators.fields,
            actions=dict(game.actions),
            game=type(game).__name__,
            game_settings=game.settings.model_dump(mode="json"),
            tick_rate=self._world.tick_rate,
            virtual=mode.virtual,
            deadline_ms=deadline.ms if deadline else None,
            deadline_kind=deadline.kind if deadline else None,
            limit_seconds=self._spec.slot.patient_limits().seconds,
            model=self._spec.slot.model,
            keys=mode.keys,
        )

    def for_key(self, key: Any) -> "Wiring":
        return Wiring(self._spec, self._world, key, self._readings)

    def begin_game(self) -> None:
        self._last = _NEVER

    def snapshot(self) -> tuple[Any, Any]:
        """What its trigger and its sensors remember."""
        return self._last, self.sensors.snapshot()

    def restore(self, snapshot: tuple[Any, Any]) -> None:
        self._last, readings = snapshot
        self.sensors.restore(readings)

    def take_over(self, state: Any, snapshot: tuple[Any, Any]) -> None:
        """Another element has moved to this index. `snapshot` is of the wiring that it had."""
        self.sensors.start_again(state)
        self.restore(snapshot)

    def fires(self, state: Any, tick: int) -> bool:
        """Whether the trigger fires, `no_plan` apart. Call it once a tick."""
        if self._every:
            return tick % self._every == 0
        if self._changed:
            last, self._last = self._last, self._changed(state)
            return bool(last != self._last)
        return bool(self._when and self._when(state))

    def holds(self, state: Any, before: Any) -> bool:
        """Whether `valid_while` holds. `before` is what `unchanged` read at the request."""
        if self.unchanged:
            return bool(self.unchanged(state) == before)
        return self.valid_when is None or self.valid_when(state)

    def expand(self, path: str) -> str:
        """A path with this element's key in it."""
        return path if self.key is None else path.replace("{key}", part_for(self.key))

    def _read_all(self, state: Any, tick: int) -> Percept:
        added = {name: read() for name, read in self._readings.items()}
        return Percept(tick, {**added, **self.sensors.read(state, tick)})

    def _overlaps(self) -> Iterator[str]:
        """For each rival's actuator that reaches one of its own by another path, a claim that the rival makes too."""
        for own in (actuator.path for actuator in self._spec.slot.actuators):
            for rival, theirs in self._spec.rivals if self._world.game.actions else ():
                # Between two slots with `each`, only the brains of one element meet.
                same_element = "{key}" in own and "{key}" in theirs
                reach = self.expand(theirs) if same_element else theirs.replace("{key}", "*")
                if own != theirs and overlap(self.expand(own), reach):
                    claim = " & ".join(sorted([f"{self._spec.name}:{own}", f"{rival}:{theirs}"]))
                    yield self.expand(claim) if same_element else claim

    def _own(self, spec: Any) -> Any:
        return spec if self.key is None else spec.model_copy(update={"path": self.expand(spec.path)})

    def _reader(self, text: str | None, truth: bool = False) -> Reader | None:
        if text is None:
            return None
        path = StatePath(self._world.root, self.expand(text))
        read = path.read
        if truth:
            return lambda state: _true(read(state))
        first_reading(path, self._world.root)
        return read if isinstance(path.leaf, int | str) else lambda state: comparable(read(state))


def _true(value: Any) -> bool:
    return bool(value.any() if hasattr(type(value), "any") else value)
