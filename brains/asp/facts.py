"""From a percept to facts."""

import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from loopengine import Context, InputError, Record, RefusedError, ThinkError, suggest

from .places import Place, Vocabulary
from .program import Signature
from .settings import MAX_DOMAIN, AspSettings, FactForm
from .terms import term

Indexes = tuple[str, ...]
Leaf = tuple[Place, Indexes, Any]
_SCALARS = {bool, int, float, str}


class Facts:
    """The facts of one slot's sensors. Raises InputError if the first state cannot be written as facts."""

    def __init__(self, settings: AspSettings, context: Context) -> None:
        self._scale = settings.scale
        self.roots = Vocabulary(settings, context, "facts").roots()
        for name in settings.split:
            if name not in self.roots:
                raise InputError(f'split: no sensor "{name}"{suggest(name, self.roots)}')
        self.examples = {name: field.example for name, field in context.sensors.items()}
        self.changing = [name for name, field in context.sensors.items() if not field.static]
        self._writers: dict[Place, Callable[[Indexes, Any], str | None]] = {}
        try:
            first = [leaf for name in self.roots for leaf in self._leaves(name, self.examples[name])]
            self._floats = {place for place, _, value in first if type(value) is float and not place.unknown}
            self.static = self.of(self.examples, [name for name in self.roots if name not in self.changing])
            if context.key is not None:
                self.static.append(f"self({','.join(self._key(context.key))})")
        except (ThinkError, ValueError) as error:
            raise InputError(str(error)) from None
        self.places = self._all_places(first)
        self.signatures: set[Signature] = {place.signature for place in self.places}

    def of(self, readings: Mapping[str, Any], names: Sequence[str]) -> list[str]:
        """The facts of some sensors, without full stops, or ThinkError for a value that would not arrive."""
        facts, writers = [], self._writers
        for name in names:
            for place, indexes, value in self._leaves(name, readings[name]):
                if value is not None and (
                    fact := (writers.get(place) or self._writer(place))(indexes, value)
                ):
                    facts.append(fact)
        return facts

    def at(self, place: Place) -> list[str]:
        """The facts of one place in the first state."""
        write = self._writer(place)
        leaves = self._leaves(place.name, self.examples[place.name])
        found = (write(indexes, value) for at, indexes, value in leaves if at is place and value is not None)
        return list(filter(None, found))

    def domain(self, readings: Mapping[str, Any], names: Sequence[str]) -> list[str]:
        """Every fact that readings of this shape could give, as far as their values are declared."""
        facts = []
        for name in names:
            leaves = self._leaves(name, readings[name])
            if (root := self.roots[name]).is_set:
                leaves += self._leaves(name, frozenset(_tuples(self._declared(root) or ())))
            for place, indexes, value in leaves:
                write = self._writers.get(place) or self._writer(place)
                values = [*self.values(place), value] if place.has_value else [True]
                facts += [fact for one in values if one is not None and (fact := write(indexes, one))]
        return facts

    def values(self, place: Place) -> Sequence[Any]:
        """What a place is declared to hold. Nothing is declared for the parts of a set's elements."""
        field = place.field
        if _in_set(place) or place.children():
            return ()
        if (declared := self._declared(place)) is not None:
            try:
                return [field.check(value) if field else value for value in declared]
            except RefusedError as error:
                raise InputError(f'the domain of sensor "{place.label}": {error}') from None
        if field and field.kind is int and field.low is not None and field.high is not None:
            span = range(int(field.low), int(field.high) + 1)
            return field.choices or (span if span.stop - span.start <= MAX_DOMAIN else ())
        return (field and field.choices) or ()

    def scale_of(self, place: Place) -> float | None:
        """One predicate has one scale, so where floats belong an integer is scaled too."""
        holds_floats = place in self._floats or (place.field and place.field.kind is float)
        return place.scale or (self._scale if holds_floats else None)

    def _declared(self, place: Place) -> list[Any] | None:
        return place.form.domain if isinstance(place.form, FactForm) else None

    def _writer(self, place: Place) -> Callable[[Indexes, Any], str | None]:
        fill, scale, unknown = place.pattern.format, self.scale_of(place), place.unknown
        sparse = not place.has_value or (isinstance(place.form, FactForm) and place.form.sparse)
        if not place.has_value and _in_set(place):
            raise InputError(
                f'sensor "{place.label}" is a set, so its template needs a variable for each part'
            )

        def write(indexes: Indexes, value: Any) -> str | None:
            if sparse and not value:
                return None
            try:
                return fill(
                    *indexes,
                    term(value, self._scale if unknown and not scale and type(value) is float else scale),
                )
            except ValueError as error:
                at = f" at {', '.join(indexes)}" if indexes else ""
                raise ThinkError(f'sensor "{place.label}"{at}: {error}') from None

        self._writers[place] = write
        return write

    def _leaves(self, name: str, reading: Any) -> list[Leaf]:
        leaves: list[Leaf] = []
        try:
            self._walk(self.roots[name], (), reading, leaves)
        except ValueError as error:
            raise ThinkError(f'sensor "{name}": {error}') from None
        return leaves

    def _walk(self, place: Place, indexes: Indexes, value: Any, leaves: list[Leaf]) -> None:
        if type(value).__module__ == "numpy":
            value = value.tolist()
        if isinstance(value, Record) or (isinstance(value, tuple) and hasattr(value, "_fields")):
            members = value if isinstance(value, Record) else value._asdict()  # type: ignore[attr-defined]
            for name, held in members.items():
                self._walk(place.child(name), indexes, held, leaves)
        elif isinstance(value, tuple | list | bytes):
            element = place.child("*")
            if _SCALARS.issuperset(map(type, value)):
                leaves += [(element, (*indexes, str(n)), held) for n, held in enumerate(value)]
            else:
                for n, held in enumerate(value):
                    self._walk(element, (*indexes, str(n)), held, leaves)
        elif isinstance(value, dict):
            for key, held in value.items():
                parts = self._key(key)
                self._walk(place.child("*").widened(len(parts) - 1), (*indexes, *parts), held, leaves)
        elif isinstance(value, frozenset):
            # A set's own order differs between processes, and the order of facts decides ties.
            found = [(self._key(parts[:-1]), parts[-1]) for one in value if (parts := tuple(_flat(one)))]
            found.sort(key=lambda pair: (pair[0], str(pair[1])))
            leaves += [(place.widened(len(first)), (*indexes, *first), last) for first, last in found]
        elif value is not None or not (place.children() or place.is_set or place.unknown):
            leaves.append((place, indexes, value))

    def _key(self, key: Any) -> Indexes:
        return tuple([term(part, self._scale if type(part) is float else None) for part in _flat(key)])

    def _all_places(self, first: Sequence[Leaf]) -> list[Place]:
        """The places that the first state fills, and for the others, those that annotations promise."""
        found = dict.fromkeys(place for place, _, _ in first)
        labels = {place.label for place in found}
        for root in self.roots.values():
            found |= {place.as_declared(): None for place in root.leaves() if place.label not in labels}
        order = list(self.roots)
        places = sorted(found, key=lambda place: order.index(place.name))
        owners: dict[str, Place] = {}
        for place in places:
            other = owners.setdefault(place.pattern, place)
            if place.full_path != other.full_path and not (place.form and place.form.atom):
                raise InputError(
                    f'sensors "{other.label}" and "{place.label}" would both be {place.written()}; rename one'
                )
        return places


def _in_set(place: Place | None) -> bool:
    return place is not None and (place.is_set or _in_set(place.above))


def _flat(value: Any) -> Iterator[Any]:
    """The parts of a key or of a set's element, each of which becomes an argument."""
    if isinstance(value, tuple | Record):
        for part in value.values() if isinstance(value, Record) else value:
            yield from _flat(part)
    else:
        yield value.item() if isinstance(value, numbers.Number) and hasattr(value, "item") else value


def _tuples(values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(_tuples(value) if isinstance(value, list) else value for value in values)
