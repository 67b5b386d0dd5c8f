"""From an answer set to a decision."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from clingo import Symbol, SymbolType

from loopengine import Context, InputError, ThinkError
from loopengine.plugin import StateField, arguments_of, part_for, suggest

from . import native
from .columns import tables
from .places import Place, Vocabulary
from .program import Signature, parse_term
from .settings import AspSettings
from .terms import element_at, term, value_of

PLAN_ATOMS: set[Signature] = {
    ("applyAction", 2),
    ("actionArgument", 3),
    ("cancelPlan", 0),
    ("restartPlan", 0),
}
ERROR_ATOM: Signature = ("brainError", 1)
_HOLE = "__hole"


class _Write(NamedTuple):
    place: Place
    key: str
    """The name that `Decision.set` knows it by."""
    value: Any
    atom: str
    position: int | None = None
    """Its index, if it is part of a tuple, which can only be written whole."""


class _Stray(NamedTuple):
    """An atom that looks like an answer and matches no actuator."""

    signature: Signature


class Answers:
    """Reads the atoms of one slot's actuators, and of plans."""

    def __init__(self, settings: AspSettings, context: Context, say: Callable[[str], None]) -> None:
        self._scale, self._say = settings.scale, say
        self.actions = {name: arguments_of(action) for name, action in context.actions.items()}  # type: ignore[arg-type]
        roots = Vocabulary(settings, context, "answers").roots().values()
        self.places = [place for root in roots for place in root.leaves()]
        # A collection or an object may also be given whole, as a tuple.
        whole = [
            p
            for root in roots
            for p in root.below()
            if p.children() and p.stars <= 0 and not (p.form and p.form.atom)
        ]
        self._patterns: list[tuple[Symbol, Place]] = []
        for place in (*self.places, *whole):
            pattern = parse_term(
                place.pattern.format(*(f"{_HOLE}({n})" for n in range(place.indexes + 1))), place.label
            )
            if other := next((known for symbol, known in self._patterns if symbol == pattern), None):
                if other.full_path == place.full_path:
                    continue
                raise InputError(
                    f'actuators "{other.label}" and "{place.label}" would both be {place.written()}'
                )
            self._patterns.append((pattern, place))
        self.signatures = {place.signature for place in self.places} or {("set", 1)}
        columns = (
            one
            for root in roots
            for table in tables(root, [], [context.actuators[root.name].example])
            for one in table.indexes
        )
        self._enum_keys = {
            term(key): key for column in columns for key in column if isinstance(key, enum.Enum)
        }
        self._strict = settings.style == "flat"
        self._off = {p.label: False for p in self.places if not p.has_value and not p.indexes}
        self._meanings: native.Cache[_Write | _Stray | Symbol | None] = native.Cache(self._meaning)

    def read(self, symbols: Sequence[int]) -> tuple[dict[str, Any], list[Any] | None, bool]:
        """`set`, `plan` and `restart` of a decision, or ThinkError if the atoms make no sense together."""
        writes: dict[str, _Write] = {}
        gathered: dict[str, list[_Write]] = {}
        plan_atoms, strays = [], set()
        for symbol in symbols:
            meaning = self._meanings[symbol]
            if isinstance(meaning, _Write):
                if meaning.position is not None:
                    gathered.setdefault(meaning.key, []).append(meaning)
                elif (other := writes.setdefault(meaning.key, meaning)).value != meaning.value:
                    raise _two_values(other, meaning)
            elif isinstance(meaning, _Stray):
                strays.add(meaning.signature)
            elif meaning is not None:
                plan_atoms.append(meaning)
        # A program written for another game may drive more than this one has, so that alone is no fault.
        if strays and not writes:
            for place in (place for place in self.places if place.signature in strays):
                self._say(f"the answer holds {place.signature[0]} atoms, but none is {place.written()}")
        _refuse_overlaps(writes, gathered)
        values = self._off | {key: write.value for key, write in writes.items()}
        values |= {key: _whole(parts) for key, parts in gathered.items()}
        if not plan_atoms:
            return values, None, False
        return values, self._plan(plan_atoms), any(atom.name == "restartPlan" for atom in plan_atoms)

    def _meaning(self, atom: Symbol) -> _Write | _Stray | Symbol | None:
        if atom.type is not SymbolType.Function:
            return None
        signature = "-" * atom.negative + atom.name, len(atom.arguments)
        if signature == ERROR_ATOM:
            raise ThinkError(text_of(atom.arguments[0]))
        if signature in PLAN_ATOMS:
            return atom
        if signature not in self.signatures:
            return None
        for pattern, place in self._patterns:
            holes: dict[int, Symbol] = {}
            if _match(pattern, atom, holes):
                try:
                    return self._write(place, holes, str(atom))
                except ValueError as error:
                    raise ThinkError(f'{atom} for actuator "{place.label}": {error}') from None
        if self._strict and signature == ("set", 1):
            hint = suggest(atom, [place.written() for place in self.places])
            raise ThinkError(f"{atom} is not an actuator of this slot{hint}")
        return _Stray(signature)

    def _write(self, place: Place, holes: dict[int, Symbol], atom: str) -> _Write:
        parts: list[Any] = []
        indexes = (holes[n] for n in range(place.indexes))
        for holder, step in zip(place.holders(), place.route, strict=True):
            keys = holder.field.key if holder.field and holder.stars <= 0 else None
            parts.append(self._key(next(indexes), keys) if step == "*" else step)
        field, given = place.value_field, holes.get(place.indexes)
        # An empty tuple is no element, and gives a way to empty a set.
        above, position = place.above, 0 if place.is_set and str(given) != "()" else None
        if (
            above
            and above.stars <= 0
            and above.field
            and above.field.kind is tuple
            and type(parts[-1]) is int
        ):
            position = parts.pop()
            field = field or element_at(above.field, position)
        value = True if given is None else value_of(given, field, self._scale, place.scale)
        return _Write(place, ".".join([place.name, *map(part_for, parts)]), value, atom, position)

    def _key(self, index: Symbol, field: StateField | None) -> Any:
        if index.type is SymbolType.Function and not index.name:
            return tuple(self._key(part, element_at(field, n)) for n, part in enumerate(index.arguments))
        return self._enum_keys.get(str(index), value_of(index, field, self._scale))

    def _plan(self, atoms: Sequence[Symbol]) -> list[Any] | None:
        steps: dict[Symbol, tuple[str, dict[str, Any]]] = {}
        for atom in sorted(atom for atom in atoms if atom.name == "applyAction"):
            order, name = atom.arguments
            if steps.setdefault(order, (text_of(name), {}))[0] != text_of(name):
                raise ThinkError(
                    f'step {order} of the plan is both "{steps[order][0]}" and "{text_of(name)}"'
                )
        for atom in (atom for atom in atoms if atom.name == "actionArgument"):
            order, key, given = atom.arguments
            if order not in steps:
                raise ThinkError(f"{atom} belongs to no applyAction({order},...)")
            action, arguments = steps[order]
            field = self.actions.get(action, {}).get(text_of(key))
            try:
                value = value_of(given, field, self._scale)
            except ValueError as error:
                raise ThinkError(f"{atom}: {error}") from None
            if (other := arguments.setdefault(text_of(key), value)) != value:
                raise ThinkError(
                    f'step {order} of the plan has two values for "{text_of(key)}": {other!r} and {value!r}'
                )
        return list(steps.values()) if steps or any(atom.name == "cancelPlan" for atom in atoms) else None


def text_of(symbol: Symbol) -> str:
    return symbol.string if symbol.type is SymbolType.String else str(symbol)


def _two_values(one: _Write, other: _Write) -> ThinkError:
    first, second = sorted((one.atom, other.atom))
    return ThinkError(f'two values for actuator "{one.key}": {first} and {second}')


def _refuse_overlaps(writes: dict[str, _Write], gathered: dict[str, list[_Write]]) -> None:
    """A collection or an object that is written whole cannot also be written in parts."""
    for whole in writes.values():
        if type(whole.value) in (list, dict) and not whole.place.is_set:
            for other in (*writes.values(), *(parts[0] for parts in gathered.values())):
                if other is not whole and f"{other.key}.".startswith(f"{whole.key}."):
                    raise _two_values(whole, other)


def _whole(parts: list[_Write]) -> list[Any]:
    """A set from its elements, or a tuple from its indexed ones."""
    parts.sort(key=lambda part: (part.position, part.atom))
    for n, part in enumerate(parts if not parts[0].place.is_set else ()):
        if n and part.position == n - 1:
            raise _two_values(parts[n - 1], part)
        if part.position != n:
            raise ThinkError(
                f'actuator "{part.key}" is a tuple, so it is written whole; element {n} is missing'
            )
    return [part.value for part in parts]


def _match(pattern: Symbol, symbol: Symbol, holes: dict[int, Symbol]) -> bool:
    if pattern.type is not SymbolType.Function:
        return pattern == symbol
    if pattern.name == _HOLE:
        return holes.setdefault(pattern.arguments[0].number, symbol) == symbol
    return symbol.match(pattern.name, len(pattern.arguments), pattern.positive) and all(
        _match(*pair, holes) for pair in zip(pattern.arguments, symbol.arguments, strict=True)
    )
