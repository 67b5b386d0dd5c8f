"""Turns an answer set into a decision."""

import enum
import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import clingo
from clingo import Symbol, SymbolType

from loopengine import Context, InputError, Shape, ThinkError
from loopengine.plugin import StateField, arguments_of, part_for, suggest

from . import native
from .columns import tables
from .overlay import OVERLAY_ATOMS, shape_of
from .places import Place, Vocabulary
from .program import LogicProgram, words
from .settings import AspSettings
from .syntax import Node, Signature, derived, functions, is_data, unpooled
from .terms import element_at, holds_floats, starts_as_zero, term, value_of

PLAN_ATOMS: set[Signature] = {
    ("applyAction", 2),
    ("actionArgument", 3),
    ("cancelPlan", 0),
    ("restartPlan", 0),
}
ERROR_ATOM: Signature = ("brainError", 1)
CHUNK_ATOM: Signature = ("set", 2)
MAX_ATOMS = 100_000
"""An answer may have this many atoms, or two for each element of its actuators if that is more."""
_MAX_CACHED = 20_000
_HOLE = "__hole"
_Pattern = int | Symbol | tuple[str, bool, list["_Pattern"]]
"""A variable's number, a term without variables, or a function's name, sign and arguments."""


class AnswerSet(NamedTuple):
    """What an answer set asks for: the parts of a `Decision`, and the overlay."""

    set: dict[str, Any]
    chunk: dict[int, dict[str, Any]]
    plan: list[Any] | None
    restart: bool
    shapes: list[Shape]


class _AtomWrite(NamedTuple):
    place: Place
    key: str
    """The name that `Decision.set` knows it by."""
    value: Any
    atom: Symbol
    position: int | None
    """Its index, if it is part of a tuple, which can only be written whole. 0 for an element of a set."""
    offset: int | None
    """Its tick in a chunk."""


class _UnmatchedAtom(NamedTuple):
    """An atom that has the predicate of an answer and matches no actuator."""

    signature: Signature


class AnswerDecoder:
    """Reads the atoms of one slot's actuators, plans and overlay.

    `float_sensors` is `FactEncoder.turned_out_float`: an actuator that starts as `0` follows the sensor of its name.
    """

    def __init__(
        self,
        settings: AspSettings,
        context: Context,
        say: Callable[[str], None],
        float_sensors: Mapping[str, bool],
    ) -> None:
        self._scale, self._say, self._float_sensors = settings.scale, say, float_sensors
        self._floats: dict[str, bool] = {}
        self._written_as_floats: set[str] = set()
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
        patterns: dict[Symbol, Place] = {}
        for place in (*self.places, *whole):
            holes = (f"{_HOLE}({n})" for n in range(place.indexes + 1))
            other = patterns.setdefault(clingo.parse_term(place.pattern.format(*holes)), place)
            if other.full_path != place.full_path:
                raise InputError(
                    f'actuators "{other.label}" and "{place.label}" would both be {place.written()}'
                )
        self._patterns = [(_pattern(symbol), place) for symbol, place in patterns.items()]
        self._plain = {place.signature for place in self.places} or {("set", 1)}
        self.signatures = self._plain | {CHUNK_ATOM}
        self.shown = self.signatures | PLAN_ATOMS | OVERLAY_ATOMS | {ERROR_ATOM}
        at_start = [
            table for root in roots for table in tables(root, [], [context.actuators[root.name].example])
        ]
        self._max_atoms = max(MAX_ATOMS, 2 * sum(len(table.values) for table in at_start))
        keys = (key for table in at_start for column in table.indexes for key in column)
        self._enum_keys = {term(key): key for key in keys if isinstance(key, enum.Enum)}
        self._strict = settings.style == "flat"
        self._off = {p.label: False for p in self.places if not p.has_value and not p.indexes}
        self._meaning = functools.lru_cache(_MAX_CACHED)(self._interpret)

    def infer_floats(self, program: LogicProgram) -> None:
        """Decide which actuators that start as `0` are floats, from the program alone, so a new worker decides alike.

        One is a float if the rules give it only literal numbers, and the largest is between scale/10 and scale.
        So `set(throttle(250))` writes 0.25, and `set(move(1))` writes 1.
        """
        self._written_as_floats.clear()
        self._meaning.cache_clear()
        for place in self.places:
            if place.has_value and not place.scale and starts_as_zero(place.value_field):
                largest = max(map(abs, self._literal_values(place, program)), default=0)
                if self._scale / 10 <= largest <= self._scale:
                    self._written_as_floats.add(place.label)
                    self._note_guess(place, f"a float, so {largest} writes {largest / self._scale:g}")

    def _literal_values(self, place: Place, program: LogicProgram) -> list[int]:
        """The numbers that rule heads give an actuator, or none if some head computes its atom."""
        names = set(words(place.pattern.format(*[""] * (place.indexes + 1))))
        rules = [one for one in program.statements if all(name in one.text for name in names)]
        heads = [atom for rule in rules for one in unpooled(rule) for atom, _ in derived(one)]
        atoms = [_without_offset(head) for head in heads if names <= set(words(head.text))]
        if not all(is_data(f"{atom}.") and ".." not in atom for atom in atoms):
            return []
        found = filter(None, (self._find(clingo.parse_term(atom)) for atom in atoms))
        values = [holes[place.indexes] for matched, holes, _ in found if matched is place]
        return [value.number for value in values if value.type is SymbolType.Number]

    def read(self, symbols: Sequence[int]) -> AnswerSet:
        """Raises ThinkError if the atoms make no sense together."""
        if len(symbols) > self._max_atoms:
            raise ThinkError(f"the answer exceeds this slot's limit of {self._max_atoms:,} atoms")
        if self._floats != self._float_sensors:
            self._floats = dict(self._float_sensors)
            self._meaning.cache_clear()
        writes: dict[int | None, dict[str, list[_AtomWrite]]] = defaultdict(lambda: defaultdict(list))
        plan_atoms, shapes, unmatched = [], [], set()
        for meaning in map(self._meaning, symbols):
            if isinstance(meaning, _AtomWrite):
                same = writes[meaning.offset][meaning.key]
                if same and None in (same[0].position, meaning.position) and not _agree(same[0], meaning):
                    raise _two_values(same[0], meaning)
                same.append(meaning)
            elif isinstance(meaning, _UnmatchedAtom):
                unmatched.add(meaning.signature)
            elif isinstance(meaning, Symbol):
                plan_atoms.append(meaning)
            elif meaning is not None:
                shapes.append(meaning)
        # A program written for another game may drive more than this one has, so that alone is no fault.
        if unmatched and not writes:
            for place in (place for place in self.places if place.signature in unmatched):
                self._say(f"the answer holds {place.signature[0]} atoms, but none is {place.written()}")
        chunk = {at: self._values(writes[at]) for at in sorted(at for at in writes if at is not None)}
        values = self._values(writes[None]) if None in writes or not chunk else {}
        plan = self._plan(plan_atoms) if plan_atoms else None
        return AnswerSet(values, chunk, plan, any(atom.name == "restartPlan" for atom in plan_atoms), shapes)

    def _values(self, writes: Mapping[str, list[_AtomWrite]]) -> dict[str, Any]:
        """The value of each key. A collection or an object that is written whole cannot also be written in parts."""
        wholes = {
            key
            for key, (first, *_) in writes.items()
            if type(first.value) in (list, dict) and first.position is None
        }
        for key, (part, *_) in writes.items() if wholes else ():
            while key := key.rpartition(".")[0]:
                if key in wholes:
                    raise _two_values(writes[key][0], part)
        return self._off | {
            key: same[0].value if same[0].position is None else _whole(same) for key, same in writes.items()
        }

    def _interpret(self, symbol: int) -> _AtomWrite | _UnmatchedAtom | Symbol | Shape | None:
        atom = native.wrap(symbol)
        if atom.type is not SymbolType.Function:
            return None
        arguments = atom.arguments
        signature = "-" * atom.negative + atom.name, len(arguments)
        if signature == ERROR_ATOM:
            raise ThinkError(text_of(arguments[0]))
        if signature in PLAN_ATOMS:
            return atom
        if signature in OVERLAY_ATOMS and signature not in self._plain:
            return shape_of(atom, self._scale)
        if signature not in self.signatures:
            return None
        if found := self._find(atom):
            try:
                return self._write(atom, *found)
            except ValueError as error:
                raise ThinkError(f'{atom} for actuator "{found[0].label}": {error}') from None
        # A program may have a predicate set/2 of its own, such as set(a,1).
        if self._strict and (signature == ("set", 1) or (self._is_step(atom) and _is_compound(arguments[0]))):
            hint = suggest(f"set({arguments[0]})", [place.written() for place in self.places])
            raise ThinkError(f"{atom} is not an actuator of this slot{hint}")
        return _UnmatchedAtom(signature)

    def _is_step(self, atom: Symbol) -> bool:
        """Whether an atom has the form of a step of a chunk, `set(Atom,Offset)`."""
        arguments = atom.arguments
        in_chunk = len(arguments) == 2 and atom.match(*CHUNK_ATOM) and CHUNK_ATOM not in self._plain
        return in_chunk and arguments[1].type is SymbolType.Number

    def _find(self, atom: Symbol) -> tuple[Place, dict[int, Symbol], int | None] | None:
        """The actuator that an atom writes, the terms at its indexes and value, and its offset in a chunk."""
        forms, offset = [atom], None
        if self._is_step(atom):
            # A template's atom stands in a chunk as it is, and a default atom without its own `set`.
            inner, number = atom.arguments
            forms, offset = [clingo.Function("set", [inner]), inner], number.number
        for form, (pattern, place) in itertools.product(forms, self._patterns):
            holes: dict[int, Symbol] = {}
            if _match(pattern, form, holes):
                return place, holes, offset
        return None

    def _scale_of(self, place: Place, given: Symbol) -> float | None:
        if place.scale or not starts_as_zero(place.value_field):
            return place.scale
        if self._floats.get(place.label, place.label in self._written_as_floats):
            return self._scale
        if (
            place.label not in self._floats
            and given.type is SymbolType.Number
            and abs(given.number) >= self._scale / 10
        ):
            self._note_guess(place, "an integer")
        return None

    def _note_guess(self, place: Place, guess: str) -> None:
        self._say(
            f'actuator "{place.label}" starts as 0 and has no annotation. It is taken for {guess}. To settle it,'
            " annotate it, start it as 0.0, or give it a `scale` under `answers` (1 for an integer)"
        )

    def _write(self, atom: Symbol, place: Place, holes: dict[int, Symbol], offset: int | None) -> _AtomWrite:
        parts: list[Any] = []
        indexes = (holes[n] for n in range(place.indexes))
        for holder, step in zip(place.holders(), place.route, strict=True):
            keys = holder.field.key if holder.field and holder.stars <= 0 else None
            parts.append(self._key(next(indexes), keys) if step == "*" else step)
        field, given = place.value_field, holes.get(place.indexes)
        above, position = place.above, 0 if place.is_set else None
        holder_field = above.field if above and above.stars <= 0 else None
        if holder_field and holder_field.kind is tuple and type(parts[-1]) is int:
            position = parts.pop()
            field = field or element_at(holder_field, position)
        value = True if given is None else value_of(given, field, self._scale, self._scale_of(place, given))
        return _AtomWrite(place, ".".join([place.name, *map(part_for, parts)]), value, atom, position, offset)

    def _key(self, index: Symbol, field: StateField | None) -> Any:
        if index.type is SymbolType.Number and not holds_floats(field):
            return index.number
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


def _is_compound(term: Symbol) -> bool:
    return term.type is SymbolType.Function and bool(term.name and term.arguments)


def _without_offset(head: Node) -> str:
    """The text of an atom, with 0 for the offset if it is a step of a chunk."""
    steps = [arguments for signature, arguments in functions(head) if signature == CHUNK_ATOM]
    return f"set({steps[0][0].text},0)" if steps else head.text


def _agree(one: _AtomWrite, other: _AtomWrite) -> bool:
    return one.position == other.position and bool(one.value == other.value)


def _two_values(one: _AtomWrite, other: _AtomWrite) -> ThinkError:
    first, second = sorted((str(one.atom), str(other.atom)))
    return ThinkError(f'two values for actuator "{one.key}": {first} and {second}')


def _whole(parts: list[_AtomWrite]) -> list[Any]:
    """A set from its elements, or a tuple from its indexed ones."""
    if parts[0].place.is_set:
        # An empty tuple is no element, and gives a way to empty a set.
        return [part.value for part in parts if part.value != []]
    parts.sort(key=lambda part: part.position or 0)
    for n, part in enumerate(parts):
        if n and part.position == n - 1:
            raise _two_values(parts[n - 1], part)
        if part.position != n:
            raise ThinkError(
                f'actuator "{part.key}" is a tuple, so it is written whole; element {n} is missing'
            )
    return [part.value for part in parts]


def _pattern(symbol: Symbol) -> _Pattern:
    if symbol.type is not SymbolType.Function:
        return symbol
    if symbol.name == _HOLE:
        return symbol.arguments[0].number
    return symbol.name, symbol.positive, [_pattern(argument) for argument in symbol.arguments]


def _match(pattern: _Pattern, symbol: Symbol, holes: dict[int, Symbol]) -> bool:
    """Whether the symbol has the pattern's form. `holes` receives the term at each variable."""
    if isinstance(pattern, int):
        return holes.setdefault(pattern, symbol) is symbol or holes[pattern] == symbol
    if isinstance(pattern, Symbol):
        return pattern == symbol
    name, positive, parts = pattern
    if symbol.type is not SymbolType.Function or symbol.name != name or symbol.positive != positive:
        return False
    arguments = symbol.arguments
    return len(arguments) == len(parts) and all(
        _match(*pair, holes) for pair in zip(parts, arguments, strict=True)
    )
