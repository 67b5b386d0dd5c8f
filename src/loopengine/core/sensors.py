"""Sensors: from a state to a percept."""

import functools
import itertools
import operator
import statistics
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from .errors import InputError, LoopError, explain
from .fields import StateField, describe
from .frozen import FrozenDict, Record, comparable
from .hints import UNKNOWN, first_element
from .identity import IdentityTracker, TrackedLists, reordered
from .paths import MAX_REMEMBERED, StatePath, compile_source
from .percept import Percept, Sensed, set_tick
from .schema import PLAIN, is_array
from .settings import Settings

MAX_WINDOW = 100_000
_NUMBERS = frozenset({bool, int, float})
_SINGLE = _NUMBERS | {str}
_single_fields: dict[tuple[type, int], tuple[Any, StateField | None]] = {}
_FOLDS: dict[str, Callable[[Sequence[Any]], Any]] = {
    "max": max,
    "min": min,
    "mean": statistics.fmean,
    "mode": statistics.mode,
    "median": statistics.median,
}


class PathSpec(Settings):
    """What sensors and actuators have in common: a path, and the name that brains know it by."""

    path: str
    name: str = ""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        given = {"path": given} if isinstance(given, str) else given
        if isinstance(given, dict) and isinstance(given.get("path"), str) and not given.get("name"):
            # Every element of a slot with `each` must find the same names.
            return {**given, "name": given["path"].replace(".{key}", "")}
        return given


class SensorSpec(PathSpec):
    """A sensor as a scene gives it."""

    window: Annotated[int, Field(ge=1, le=MAX_WINDOW)] | None = None
    """Keep this many readings. Without `aggregate` the percept holds them all, oldest first."""
    aggregate: Literal["max", "min", "mean", "mode", "median", "first", "last"] | None = None
    every: Annotated[int, Field(ge=1)] = 1
    """Take a reading on every so many ticks, and keep it in between."""
    static: bool = False
    """Read once, at the start."""

    @model_validator(mode="after")
    def _aggregate_needs_window(self) -> "SensorSpec":
        if self.aggregate and not self.window:
            raise ValueError(f'aggregate "{self.aggregate}" needs a window')
        return self


def field_at(path: StatePath, ranges: Mapping[str, tuple[float, float]]) -> StateField:
    """Describe the field that a path leads to, with the bounds of `Game.ranges`."""
    leaf, hint, default, takes = path.leaf, path.member.hint, path.member.default, path.member.takes
    single = type(leaf) in _SINGLE and (default is UNKNOWN or type(default) in PLAIN)
    if single and (known := _single_field(type(leaf), hint)):
        start = leaf if default is UNKNOWN else default
        field = known.changed(path=path.text, default=start, takes=takes)
    else:
        field = describe(path.text, leaf, hint, default).changed(takes=takes)
    for pattern, (low, high) in ranges.items():
        parts = pattern.split(".")
        if len(parts) == len(path.parts) and all(
            a in ("*", b) for a, b in zip(parts, path.parts, strict=True)
        ):
            return field.bounded(low, high)
    return field


def _single_field(kind: type, hint: Any) -> StateField | None:
    """The description that all numbers or texts of one type and annotation share, or None if they share none."""
    # By identity, since annotations may be unhashable, and `Literal[0, 1] == Literal[1, 0]`.
    key = kind, id(hint)
    if key not in _single_fields and len(_single_fields) < MAX_REMEMBERED:
        field = describe("", kind(), hint)
        _single_fields[key] = hint, None if field.element or field.members else field
    return _single_fields.get(key, (hint, None))[1]


def first_reading(path: StatePath, state: Any) -> Any:
    """Read a path at the start. InputError if the value contains itself, has no fields, or cannot be read."""
    try:
        inner = example = path.example(state)
    except RecursionError:
        raise InputError(f'"{path.text}" holds itself; name the fields that you need of it') from None
    except LoopError:
        raise
    except Exception as error:
        raise InputError(f'"{path.text}" cannot be read: {explain(error)}') from None
    while type(inner) in (tuple, FrozenDict):
        inner = first_element(inner)
    if type(inner) is Record and not inner:
        raise InputError(f'"{path.text}" has no plain fields; name its properties, as in "{path.text}.x"')
    return example


class Sensors:
    """The sensors of one brain. While `sampled` is true, call `sample` on every tick before `read`."""

    def __init__(
        self,
        specs: Sequence[SensorSpec],
        state: Any,
        ranges: Mapping[str, tuple[float, float]] = FrozenDict(),
    ) -> None:
        self.fields: dict[str, StateField] = {}
        self._histories: list[_History] = []
        readers: dict[str, Callable[[Any], Any]] = {}
        keys: list[Any] = []
        self._keys = keys
        self._statics: dict[int, StatePath] = {}
        """The paths of the static sensors, by the index of their readings in `keys`."""
        entries = []
        for spec in specs:
            path = StatePath(state, spec.path)
            field = field_at(path, ranges)
            example = first_reading(path, state)
            if spec.static:
                place = len(keys)
                keys.append(example)
                source, self._statics[place] = f"k[{place}]", path
                readers[spec.name] = lambda _, place=place: keys[place]  # type: ignore[misc]
            elif spec.window or spec.every > 1:
                history = _History(spec, path, field, example, state)
                self._histories.append(history)
                keys.append(history.read)
                source, readers[spec.name] = f"k[{len(keys) - 1}](s)", history.read
                field, example = history.field, history.read(state)
            else:
                source, readers[spec.name] = path.source(keys), functools.partial(_read, path)
            entries.append(f"{spec.name!r}: {source}")
            self.fields[spec.name] = field.changed(
                example=example, static=spec.static, window=None if spec.aggregate else spec.window
            )

        def slowly(state: Any, tick: int) -> Percept:
            return Percept(tick, {name: read(state) for name, read in readers.items()})

        self.sampled = bool(self._histories)
        source = f"set_tick(p := Sensed({{{', '.join(entries)}}}), t) or p"
        names = {"Sensed": Sensed, "set_tick": set_tick}
        self.read: Callable[[Any, int], Percept] = compile_source("s, t", source, keys, slowly, **names)

    def sample(self, state: Any, tick: int) -> None:
        """Take this tick's readings for the sensors that keep past ones."""
        for history in self._histories:
            history.sample(state, tick)

    def start_again(self, state: Any) -> bool:
        """Forget all readings, since the paths now lead to another element. True if a static reading changed."""
        for history in self._histories:
            history.restore(())
        changed = False
        for place, path in self._statics.items():
            before, self._keys[place] = self._keys[place], path.read(state)
            changed |= comparable(before) != comparable(self._keys[place])
        return changed

    def snapshot(self) -> tuple[Any, ...]:
        """The past readings, for `restore`."""
        return tuple(history.snapshot() for history in self._histories)

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        """Go back to the past readings of a snapshot."""
        for history, readings in zip(self._histories, snapshot, strict=True):
            history.restore(readings)


def _read(path: StatePath, state: Any) -> Any:
    """`path.read`, which is then compiled only if it is needed."""
    return path.read(state)


class _History:
    """The past readings of a sensor that has a window, or is not read on every tick.

    When the objects of a list move, the past readings are put in the new order, so an index means one object in all.
    """

    def __init__(self, spec: SensorSpec, path: StatePath, field: StateField, first: Any, state: Any) -> None:
        self._spec, self._path, self._first = spec, path, first
        self.readings: deque[Any] = deque(maxlen=spec.window or 1)
        self.field = field
        # `foes` and `foes.*` hold objects just as `foes.*.y` does.
        self._pattern, inner = tuple(path.parts), field
        if field.element and field.element.members and not field.members:
            self._pattern, inner = (*self._pattern, "*"), field.element
        self._lists = TrackedLists(state, [(*self._pattern, "field") if inner.members else self._pattern])
        self._watch: tuple[IdentityTracker, Any] | None = None
        """The objects at the last sample, and the state that held them."""
        try:
            self.read(None)
        except TypeError:
            raise InputError(f'"{spec.path}" is {field.summary}, which has no {spec.aggregate}') from None
        if spec.aggregate in ("mean", "median") and not field.element:
            self.field = field.changed(kind=float, choices=None, hint=float)
        elif spec.window and not spec.aggregate:
            self.field = StateField(field.path, tuple, element=field)

    def sample(self, state: Any, tick: int) -> None:
        moved = self._follow(state)
        if tick % self._spec.every == 0 or not self.readings:
            self.readings.append(self._path.read(state))
        elif moved:
            self.readings[-1] = _with_newcomers(
                self.readings[-1], self._path.read(state), self._pattern.count("*")
            )

    def snapshot(self) -> tuple[Any, ...]:
        """The readings, in the order that the objects have now, since a restored state holds other objects."""
        if self._watch and self._follow(state := self._watch[1]) and self._spec.every > 1:
            self.readings[-1] = _with_newcomers(
                self.readings[-1], self._path.read(state), self._pattern.count("*")
            )
        return tuple(self.readings)

    def restore(self, readings: Sequence[Any]) -> None:
        self.readings.clear()
        self.readings.extend(readings)
        self._watch = None

    def _follow(self, state: Any) -> bool:
        """Put the past readings in the present order of their objects, and say whether any object has moved."""
        moved = self._watch[0].update(state) if self._watch else None
        if moved:
            self.restore([reordered(reading, self._pattern, moved) for reading in self.readings])
        tracker = self._lists.track(state)
        self._watch = (tracker, state) if tracker else None
        return bool(moved)

    def read(self, _state: Any) -> Any:
        readings = self.readings or (self._first,)
        aggregate = self._spec.aggregate
        if aggregate == "first":
            # Of each object its own first reading, which is a later one for a newcomer.
            depth = self._pattern.count("*") if self._watch else 0
            fill = functools.partial(_with_newcomers, depth=depth)
            return functools.reduce(fill, readings) if depth else readings[0]
        if aggregate == "last" or not self._spec.window:
            return readings[-1]
        return _fold(_FOLDS[aggregate], readings) if aggregate else tuple(readings)


def _with_newcomers(older: Any, newer: Any, depth: int) -> Any:
    """`older`, with the values of `newer` for the elements that only `newer` has, down to `depth` lists."""
    if older is None:
        return newer
    if not depth or type(older) is not tuple or type(newer) is not tuple:
        return older
    if depth == 1 and not any(map(operator.is_, older, itertools.repeat(None))):
        return older + newer[len(older) :]
    return tuple(_with_newcomers(old, new, depth - 1) for old, new in itertools.zip_longest(older, newer))


def _fold(fold: Callable[[Sequence[Any]], Any], readings: Sequence[Any]) -> Any:
    """Fold element by element, in the shape of the newest reading. Absent readings are left out."""
    present = [reading for reading in readings if reading is not None]
    if not present:
        return None
    newest = present[-1]
    if isinstance(newest, FrozenDict):
        return type(newest)({key: _fold(fold, [dict.get(past, key) for past in present]) for key in newest})
    if type(newest) is tuple and all(
        type(past) is tuple and len(past) == len(newest) and _NUMBERS.issuperset(map(type, past))
        for past in present
    ):
        return tuple(map(fold, zip(*present, strict=True)))
    if isinstance(newest, tuple) or is_array(newest):
        return tuple(_fold(fold, [past[i] for past in present if i < len(past)]) for i in range(len(newest)))
    return fold([value.item() for value in present] if hasattr(newest, "item") else present)
