"""A person at the keyboard, the mouse or a gamepad."""

from collections import deque
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

import loopengine
from loopengine import Brain, Context, Decision, InputError, Percept, RefusedError
from loopengine.plugin import AXES, BUTTONS, StateField, suggest

from .ranges import at_rest

NAMED_KEYS = (
    "left",
    "right",
    "up",
    "down",
    "space",
    "tab",
    "enter",
    "backspace",
    "home",
    "end",
    "pageup",
    "pagedown",
    *BUTTONS,
)
"""Every other key goes by its character."""
_COMPASSES = ({"up", "down", "left", "right"}, {"north", "south", "east", "west"})


class Binding(loopengine.Settings):
    """What one key does."""

    set: dict[str, Any]
    """Values by actuator name."""
    mode: Literal["hold", "tap", "repeat", "latch"] | None = None
    """`hold` acts while the key is down, `tap` for one tick a press, and `repeat` as in a text box. A value
    that `latch` sets stays. The default is `hold`, or `tap` for a pulse, or `latch` for the four directions."""


class AxisBinding(loopengine.Settings):
    """What one axis of the mouse or a gamepad does: it writes `offset + scale * reading` to the actuator `set`."""

    set: str
    scale: Annotated[float, Field(allow_inf_nan=False)] = 1
    offset: Annotated[float, Field(allow_inf_nan=False)] = 0
    dead_zone: Annotated[float, Field(ge=0, lt=1)] = 0.15
    """A stick or trigger reads 0 up to this share of its travel. The mouse has none."""


class Keyboard(Brain):
    """Turns keys, buttons and axes into writes. An actuator that none drives goes back to its default, unless latched.

    Each press acts for a tick at least. Presses that need the same actuator wait their turn. A key
    goes before an axis, and several axes of one actuator add up.
    """

    class Settings(loopengine.Settings):
        keys: dict[str, Binding] = {}  # noqa: RUF012
        axes: dict[str, AxisBinding] = {}  # noqa: RUF012
        delay_ms: Annotated[float, Field(ge=0)] = 170
        """How long a `repeat` key is down before it starts to repeat."""
        repeat_ms: Annotated[float, Field(ge=0)] = 50

        @field_validator("keys", mode="before")
        @classmethod
        def _lower_case_names(cls, keys: Any) -> Any:
            # YAML reads the key `1` as a number.
            return {str(key).lower(): held for key, held in keys.items()} if isinstance(keys, dict) else keys

    settings: Settings
    reads_keys = True

    @classmethod
    def cost_ms(cls, settings: Any, context: Context) -> float:
        return 0.01 + 0.002 * (
            sum(len(binding.set) for binding in settings.keys.values()) + len(settings.axes)
        )

    def setup(self) -> None:
        actuators = self.context.actuators
        if not (self.settings.keys or self.settings.axes):
            raise InputError("keyboard needs keys, such as keys: {up: {set: {ACTUATOR: 1}}}, or axes")
        for axis, target in self.settings.axes.items():
            if axis not in AXES:
                raise InputError(f'axes: there is no axis "{axis}"{suggest(axis, AXES)}')
            if target.set not in actuators:
                raise InputError(
                    f'axes.{axis}: "{target.set}" is not an actuator{suggest(target.set, actuators)}'
                )
            try:
                actuators[target.set].check(_nearest(actuators[target.set], target.offset))
            except RefusedError as error:
                raise InputError(
                    f"axes.{axis}: an axis needs an actuator that takes a number: {error}"
                ) from None
        for key, binding in self.settings.keys.items():
            if len(key) != 1 and key not in NAMED_KEYS:
                self.say(f'no view has a key "{key}"{suggest(key, NAMED_KEYS)}')
            for name, value in binding.set.items():
                if name not in actuators:
                    raise InputError(f'keys.{key}: "{name}" is not an actuator{suggest(name, actuators)}')
                try:
                    actuators[name].check(value)
                except RefusedError as error:
                    raise InputError(f"keys.{key}: {error}") from None
        self._modes = {
            key: binding.mode or self._default_mode(binding) for key, binding in self.settings.keys.items()
        }
        self._delay = max(1, round(self.settings.delay_ms * self.context.tick_rate / 1000))
        self._period = max(1, round(self.settings.repeat_ms * self.context.tick_rate / 1000))

    def reset(self, seed: int) -> None:
        keys = self.context.keys
        keys.claimed.update(self.settings.keys, self.settings.axes)
        self._counted = {key: keys.presses[key] for key in self.settings.keys}
        self._waiting: deque[str] = deque()
        self._due = {key: 0 for key in self.settings.keys if key in keys.held}
        """The tick on which each key that is down next repeats, oldest press first."""
        # The brain that had the slot before may have left any of them on.
        self._driven = {
            name
            for key, mode in self._modes.items()
            if mode != "latch"
            for name in self.settings.keys[key].set
        }
        self._latched: dict[str, Any] = {}
        self._axis_values: dict[str, Any] = {}

    def think(self, percept: Percept) -> Decision | None:
        self._count_presses(percept.tick)
        writes: dict[str, Any] = {}
        latched = self._play_presses(writes)
        self._play_held(writes, percept.tick)
        released = {
            name: self._latched.get(name, at_rest(self.context.actuators[name]))
            for name in sorted(self._driven - set(writes))
        }
        # A pulse is never latched: writing it again at a release would repeat the press.
        self._latched |= {
            name: one for name, one in latched.items() if not self.context.actuators[name].pulse
        }
        self._driven = writes.keys() - latched.keys()
        writes = released | self._play_axes(released) | writes
        return Decision(set=writes) if writes else None

    def _play_axes(self, released: dict[str, Any]) -> dict[str, Any]:
        """Like a held key, an axis writes on every tick while it is off 0. Otherwise it writes only a change."""
        actuators = self.context.actuators
        sums: dict[str, float] = {}
        for axis, target in self.settings.axes.items():
            if (reading := self.context.keys.axes.get(axis)) is not None:
                if not axis.startswith("mouse"):
                    past = max(0, abs(reading) - target.dead_zone) / (1 - target.dead_zone)
                    reading = past if reading > 0 else -past
                sums[target.set] = sums.get(target.set, 0) + target.offset + target.scale * reading
        values = {name: _nearest(actuators[name], total) for name, total in sums.items()}
        before, self._axis_values = self._axis_values, values
        return {
            name: value
            for name, value in values.items()
            if name in released or before.get(name) != value or (value and not actuators[name].pulse)
        }

    def _default_mode(self, binding: Binding) -> str:
        if all(self.context.actuators[name].pulse for name in binding.set):
            return "tap"
        return "latch" if all(map(self._never_rests, binding.set)) else "hold"

    def _never_rests(self, name: str) -> bool:
        """Whether an actuator's values are the four directions, each with a key, so that none means "no input"."""
        field = self.context.actuators[name]
        words = {str(getattr(choice, "name", choice)).lower() for choice in field.choices or ()}
        if field.optional or words not in _COMPASSES:
            return False
        bound = {field.check(one.set[name]) for one in self.settings.keys.values() if name in one.set}
        return len(bound) == len(words)

    def _count_presses(self, tick: int) -> None:
        keys = self.context.keys
        for key, counted in self._counted.items():
            if (presses := keys.presses[key]) > counted:
                self._counted[key] = presses
                self._waiting.extend([key] * (presses - counted))
                self._due.pop(key, None)
                self._due[key] = tick + self._delay
            if key not in keys.held:
                self._due.pop(key, None)

    def _play_presses(self, writes: dict[str, Any]) -> dict[str, Any]:
        """Add the waiting presses to `writes`, and return the writes that are latched."""
        latched = {}
        # Stop at the first press that must wait, so that a drop never overtakes the shifts before it.
        while self._waiting:
            wanted = self.settings.keys[self._waiting[0]].set
            if not writes.keys().isdisjoint(wanted):
                break
            writes.update(wanted)
            if self._modes[self._waiting.popleft()] == "latch":
                latched.update(wanted)
        return latched

    def _play_held(self, writes: dict[str, Any], tick: int) -> None:
        taken = set(writes)
        for key, due in reversed(self._due.items()):
            binding, mode = self.settings.keys[key], self._modes[key]
            if mode in ("tap", "latch") or not taken.isdisjoint(binding.set):
                continue
            taken.update(binding.set)
            if mode == "hold" or tick >= due:
                writes.update(binding.set)
                self._due[key] = tick + self._period


def _nearest(field: StateField, value: float) -> Any:
    """The number nearest to `value` that an actuator takes."""
    if numbers := [choice for choice in field.choices or () if isinstance(choice, int | float)]:
        return min(numbers, key=lambda choice: abs(choice - value))
    value = value if field.low is None else max(value, field.low)
    value = value if field.high is None else min(value, field.high)
    return float(value) if field.takes_fractions else round(value)
