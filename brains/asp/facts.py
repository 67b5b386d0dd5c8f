"""Turns percepts into facts."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

from loopengine import Context, InputError, RefusedError, ThinkError
from loopengine.plugin import suggest

from .columns import Column, FactTable, parts_of, tables
from .places import Place, Vocabulary
from .settings import MAX_DOMAIN, MAX_OPEN_FACTS, AspSettings, FactForm
from .syntax import Signature
from .terms import holds_floats, is_name, parts_declared, starts_as_zero, term, terms

LANDS_IN: Signature = ("landsIn", 1)
"""`landsIn(N)`: the answer will land N ticks after the percept's tick."""


class SensedFacts(NamedTuple):
    """The facts of one percept, and the readings that they came from."""

    readings: Mapping[str, Any]
    static: list[str]
    by_sensor: dict[str, list[str]]
    timing: list[str]

    def all(self) -> list[str]:
        return list(chain(self.static, *self.by_sensor.values(), self.timing))


class FactEncoder:
    """Writes the readings of one slot's sensors as facts: text without full stops."""

    def __init__(self, settings: AspSettings, context: Context, say: Callable[[str], None]) -> None:
        self._scale, self._say = settings.scale, say
        self.turned_out_float: dict[str, bool] = {}
        """For each place that starts as `0` and has held another value in this game: whether that was a float."""
        self.roots = Vocabulary(settings, context, "facts").roots()
        for name in settings.split:
            if name not in self.roots:
                # A split changes no answer, and a slot may replace the sensors of a preset that has one.
                say(f'split: no sensor "{name}", so it is left out{suggest(name, self.roots)}')
        self.examples = {name: field.example for name, field in context.sensors.items()}
        self.changing = [name for name, field in context.sensors.items() if not field.static]
        first = list(self._tables(self.examples, list(self.roots)))
        self._floats = {
            place for place, _, values in first if float in map(type, values) and not place.unknown
        }
        self.places = self._all_places([table.place for table in first])
        self.signatures: set[Signature] = {place.signature for place in self.places}
        self._scales = {
            name: self.scale_of(root)
            for name, root in self.roots.items()
            if root.is_leaf and not root.form and not starts_as_zero(root.field)
        }
        """The scale of each sensor that is one plain number. Such a fact is written without making a table."""
        self.own: list[str] = []
        """`self(Key)`, in a slot with `each`."""
        self.static: list[str] = []
        try:
            if context.key is not None:
                key = terms(parts_of(context.key), None, self._scale)
                self.own.append(f"self({','.join(map(str, key))})")
                self.signatures.add(("self", len(key)))
            self.read_static(self.examples)
        except (ThinkError, ValueError) as error:
            raise InputError(str(error)) from None

    def read_static(self, readings: Mapping[str, Any]) -> None:
        """Read the static sensors, which hold for one game."""
        self._last: dict[str, tuple[Any, list[str]]] = {}
        """Each sensor's last reading, and its facts."""
        self.static = self.of(readings, [name for name in self.roots if name not in self.changing]) + self.own

    def sense(self, readings: Mapping[str, Any], lands_in: int | None = None) -> SensedFacts:
        timing = [] if lands_in is None else [f"{LANDS_IN[0]}({lands_in})"]
        return SensedFacts(
            readings, self.static, {name: self._facts_now(readings, name) for name in self.changing}, timing
        )

    def of(self, readings: Mapping[str, Any], names: Sequence[str]) -> list[str]:
        """The facts of some sensors, or ThinkError for a value that clingo would alter."""
        facts: list[str] = []
        for name in names:
            root, reading = self.roots[name], readings[name]
            if type(reading) in (int, float) and name in self._scales:
                try:
                    facts.append(root.pattern.format(term(reading, self._scales[name])))
                    continue
                except ValueError:
                    pass  # The tables below raise an error that names the sensor.
            for table in tables(root, [], [reading]):
                facts += self._encode(*table)
        return facts

    def at(self, place: Place) -> list[str]:
        """The facts of one place in the first state."""
        found = (table for table in self._tables(self.examples, [place.name]) if table.place is place)
        return [fact for table in found for fact in self._encode(*table)]

    def domain(self, readings: Mapping[str, Any], names: Sequence[str]) -> list[str]:
        """The facts of these readings, and those of every other declared value at the same indexes."""
        facts = self.of(readings, names)
        for name in names:
            root = self.roots[name]
            if root.is_set and isinstance(root.form, FactForm):
                facts += self.of({name: frozenset(_tuples(root.form.domain or ()))}, [name])
        for place, indexes, values in self._tables(readings, names):
            declared = self.values(place) if place.has_value else [True]
            if len(facts) + len(values) * len(declared) > MAX_OPEN_FACTS:
                raise ThinkError(
                    f'sensor "{place.label}" takes the domain past {MAX_OPEN_FACTS:,} facts, the limit for grounding'
                    ' once; set "ground: afresh"'
                )
            for value in declared:
                facts += self._encode(place, indexes, [value] * len(values))
        return sorted(set(facts))

    def values(self, place: Place) -> Sequence[Any]:
        """The values that a `domain` or an annotation declares for a place."""
        field = place.field
        if place.is_set or place.children():
            return ()
        if isinstance(place.form, FactForm) and place.form.domain is not None:
            try:
                return [field.check(value) if field else value for value in place.form.domain]
            except RefusedError as error:
                raise InputError(f'the domain of sensor "{place.label}": {error}') from None
        if field and field.kind is int and field.low is not None and field.high is not None:
            span = range(int(field.low), int(field.high) + 1)
            return field.choices or (span if span.stop - span.start <= MAX_DOMAIN else ())
        return (field and field.choices) or ()

    def scale_of(self, place: Place) -> float | None:
        """One predicate has one scale, so where floats belong an integer is scaled too."""
        field = [None, *parts_declared(place.value_field)][-1] if place.is_set else place.field
        floats = place in self._floats or holds_floats(field) or self.turned_out_float.get(place.label)
        return place.scale or (self._scale if floats else None)

    def _facts_now(self, readings: Mapping[str, Any], name: str) -> list[str]:
        """One sensor's facts. A collection that stays the same, such as a map's walls, is written only once."""
        reading = readings[name]
        if type(reading) is not frozenset and type(reading) is not tuple:
            return self.of(readings, (name,))
        last, facts = self._last.get(name, (None, []))
        # The texts tell 1 from 1.0 and True, which are equal and give different facts.
        with contextlib.suppress(ValueError):  # Arrays inside have no single truth value.
            if reading == last and repr(reading) == repr(last):
                return facts
        facts = self.of(readings, (name,))
        self._last[name] = reading, facts
        return facts

    def _tables(self, readings: Mapping[str, Any], names: Sequence[str]) -> Iterator[FactTable]:
        for name in names:
            yield from tables(self.roots[name], [], [readings[name]])

    def _encode(self, place: Place, indexes: list[Column], values: Column) -> list[str]:
        form = place.form if isinstance(place.form, FactForm) else None
        if not place.has_value or (form and form.sparse):
            if place.is_set:
                raise InputError(
                    f'sensor "{place.label}" is a set, so each part of an element needs a variable'
                )
            indexes, values = _rows(indexes, values, values)
        elif None in values:
            indexes, values = _rows(indexes, values, [value is not None for value in values])
        if place.label not in self.turned_out_float and starts_as_zero(place.value_field) and any(values):
            # Zero is the same fact at any scale, so the first other value can still decide.
            floats = self.turned_out_float[place.label] = any(isinstance(value, float) for value in values)
            if floats and not place.scale:
                self._say(
                    f'sensor "{place.label}" started as 0 and now holds floats, so it is multiplied by {self._scale:g}'
                )
        try:
            return self._format(place, indexes, values, bool(form and form.unquoted))
        except ValueError:
            pass
        for *at, value in zip(*indexes, values, strict=True):
            try:
                self._format(place, [[index] for index in at], [value], False)
            except ValueError as error:
                where = f" at {', '.join(map(str, at))}" if at else ""
                raise ThinkError(f'sensor "{place.label}"{where}: {error}') from None
        raise AssertionError("a column was refused, and none of its values")

    def _format(self, place: Place, indexes: list[Column], values: Column, unquoted: bool) -> list[str]:
        written = values
        if place.has_value:
            written = terms(values, self.scale_of(place), self._scale if place.unknown else None)
        if unquoted:
            written = [
                v if type(v) is str and is_name(v) else w for v, w in zip(values, written, strict=True)
            ]
        return list(
            map(place.pattern.format, *[terms(column, None, self._scale) for column in indexes], written)
        )

    def _all_places(self, filled: Sequence[Place]) -> list[Place]:
        """The places that have values in the first state, and those that only an annotation declares."""
        labels = {place.label for place in filled}
        promised = [
            p.as_declared() for root in self.roots.values() for p in root.leaves() if p.label not in labels
        ]
        order = list(self.roots)
        places = sorted(dict.fromkeys([*filled, *promised]), key=lambda place: order.index(place.name))
        owners: dict[str, Place] = {}
        for place in places:
            other = owners.setdefault(place.pattern, place)
            if place.full_path != other.full_path and not (place.form and place.form.atom):
                raise InputError(
                    f'sensors "{other.label}" and "{place.label}" would both be {place.written()}; rename one'
                )
        return places


def _rows(indexes: list[Column], values: Column, keep: Column) -> tuple[list[Column], Column]:
    return [list(compress(column, keep)) for column in indexes], list(compress(values, keep))


def _tuples(values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(_tuples(value) if isinstance(value, list) else value for value in values)
