"""A slot's paths, resolved against a world."""

from collections.abc import Callable, Iterator
from typing import Any

from ..core.actuators import Actuators
from ..core.brain import Context
from ..core.frozen import comparable
from ..core.paths import StatePath, overlap, part_for
from ..core.plans import Plan
from ..core.sensors import Sensors, first_reading
from .spec import Mode, SlotSpec
from .world import World

Reader = Callable[[Any], Any]
NEVER = object()


class Wiring:
    """The sensors, actuators and conditions of one brain. `key` names its element in a slot with `each`."""

    def __init__(self, spec: SlotSpec, world: World, key: Any = None) -> None:
        self._spec, self._world, self._key = spec, world, key
        slot, game = spec.slot, world.game
        state, ranges = game.state, game.ranges()
        self.name = spec.name if key is None else f"{spec.name}.{part_for(key)}"
        element = None if key is None else f"{slot.each}.{part_for(key)}"
        self.sensors = Sensors([self._own(sensor) for sensor in slot.sensors], state, ranges)
        blank = Plan((), spec.rank, slot.priority, tuple(self._overlaps()), element)
        self.actuators = Actuators([self._own(a) for a in slot.actuators], state, ranges, game.actions, blank)
        self._every = slot.trigger.every
        self._changed = self._reader(slot.trigger.changed)
        self._when = self._reader(slot.trigger.when, truth=True)
        self.last: Any = NEVER
        """What the trigger `changed` read on the tick before."""
        validity = slot.valid_while
        self.unchanged = self._reader(validity.unchanged if validity else None)
        self.valid_when = self._reader(validity.when if validity else None, truth=True)

    def context(self, mode: Mode) -> Context:
        game, deadline = self._world.game, self._spec.slot.deadline
        return Context(
            slot=self._spec.name,
            key=self._key,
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
            keys=mode.keys,
        )

    def fires(self, state: Any, tick: int) -> bool:
        """Whether the trigger fires, `no_plan` apart. Call it once a tick."""
        if self._every:
            return tick % self._every == 0
        if self._changed:
            last, self.last = self.last, self._changed(state)
            return bool(last != self.last)
        return bool(self._when and self._when(state))

    def holds(self, state: Any, before: Any) -> bool:
        """Whether `valid_while` holds. `before` is what `unchanged` read at the request."""
        if self.unchanged:
            return bool(self.unchanged(state) == before)
        return self.valid_when is None or self.valid_when(state)

    def expand(self, path: str) -> str:
        """A path with this element's key in it."""
        return path if self._key is None else path.replace("{key}", part_for(self._key))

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
        return spec if self._key is None else spec.model_copy(update={"path": self.expand(spec.path)})

    def _reader(self, text: str | None, truth: bool = False) -> Reader | None:
        if text is None:
            return None
        path = StatePath(self._world.game.state, self.expand(text))
        read = path.read
        if truth:
            return lambda state: _true(read(state))
        first_reading(path, self._world.game.state)
        return read if isinstance(path.leaf, int | str) else lambda state: comparable(read(state))


def _true(value: Any) -> bool:
    return bool(value.any() if hasattr(type(value), "any") else value)
