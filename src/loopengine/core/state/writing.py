"""Turns live values into the data form that `layout` describes."""

import array
import collections
import enum
import pathlib
import random
import sys
from collections.abc import Callable, Iterable, Mapping
from keyword import iskeyword
from typing import Any, cast

from ..errors import InputError
from ..frozen import BUILTIN_SETS
from ..schema import CODE, PLAIN, is_array, reduced, schema_of
from .layout import ANYTHING, COLLECTIONS, LEVELS, VALUES, Declared, declared_fields, on_new_stack
from .packing import pack, pack_below

Write = Callable[["Writer", Any, Declared], Any]
_PATH_KEYS = (str, int, enum.Enum)
_SORTING_WORK = 3
_SUMMARY_DEPTH = 3


class _CycleError(Exception):
    """The members of a set or the keys of a mapping lead back to it, so their contents cannot order them."""


class Writer:
    """One pass over a state. Mutable values are numbered as they are met, and met again are `{"#same": n}`.

    With `canonical`, mappings are sorted, as sets always are. Without `share`, nothing is numbered.
    With `named`, objects and mappings become mappings by the parts of paths: a form to compare, not to rebuild.
    """

    def __init__(
        self, canonical: bool = False, share: bool = True, named: bool = False, sorting: tuple[int, ...] = ()
    ) -> None:
        self.canonical, self.share, self.named = canonical, share, named
        self.shared = self.cyclic = self._sorts_by_summary = False
        self.deep = False
        """The pass went more than `LEVELS` deep."""
        self._sorting = sorting
        """The ids of the collections that this pass helps to sort."""
        self.work = 0
        """The cost of the collections written so far, in objects. 32 plain values count as one."""
        # Holding each value keeps a temporary one's id from being used again.
        self.numbers: dict[int, tuple[int, Any]] = {}
        self.open: dict[int, None] = {}
        """The ids of the mutable values that enclose the one being written."""

    def write(self, value: Any, declared: Declared = ANYTHING) -> Any:
        return value if type(value) in PLAIN else _WRITES[type(value)](self, value, declared)

    def packed(self, value: Any, declared: Declared = ANYTHING) -> bytes:
        data = self.write(value, declared)
        if self.deep:
            pack_below(data)
        return pack(data)[1]

    def reference(self, key: int) -> Any:
        self.shared = True
        self.cyclic |= key in self.open
        return {"#same": self.numbers[key][0]}

    def each(self, values: Iterable[Any], declared: Declared = ANYTHING) -> list[Any]:
        items = list(values)
        if PLAIN.issuperset(map(type, items)):
            self.work += len(items) >> 5
            return items
        self.work += len(items)
        element = declared.element or ANYTHING
        return [item if type(item) in PLAIN else _WRITES[type(item)](self, item, element) for item in items]

    def in_order(self, values: Iterable[Any]) -> list[Any]:
        """The members of a set or the keys of a mapping, in an order that no hash seed or address changes."""
        items = list(values)
        if set(map(type, items)) in ({int}, {str}):
            return sorted(items)
        if id(values) in self._sorting:
            raise _CycleError
        self.work += _SORTING_WORK * len(items)
        if not isinstance(values, Mapping):
            # Objects that look alike keep this order, which a mapping has from its insertions.
            items.sort(key=lambda item: self.numbers.get(id(item), (-1,))[0])
        if not self._sorts_by_summary:
            sorting = (*self._sorting, id(values))
            try:
                return sorted(items, key=lambda item: Writer(True, sorting=sorting).packed(item))
            except _CycleError:
                if self._sorting:
                    raise
                self._sorts_by_summary = True
        summaries = {id(item): pack(self._summary(item, _SUMMARY_DEPTH))[1] for item in items}
        if not isinstance(values, Mapping) and len(set(summaries.values())) < len(items):
            raise InputError(
                f"the state has a set of {type(items[0]).__name__}s that look alike and lead back to it,"
                " which cannot be saved; keep them in a list"
            )
        return sorted(items, key=lambda item: summaries[id(item)])

    def _summary(self, value: Any, depth: int) -> Any:
        """Enough of a value to tell it from others, without entering a collection that needs sorting."""
        if type(value) in PLAIN or isinstance(value, enum.Enum):
            return self.write(value)
        if id(value) in self.numbers:
            return {"#same": self.numbers[id(value)][0]}
        found = schema_of(type(value)).attributes(value)
        parts = value if isinstance(value, tuple) else [found[name] for name in sorted(found)]
        return [
            BUILTIN_SETS.get(type(value), type(value)).__name__,
            *(self._summary(part, depth - 1) for part in parts if depth),
        ]


class _WriteCache(dict[type, Write]):
    def __missing__(self, cls: type) -> Write:
        write, mutable = _write_for(cls)
        self[cls] = _numbered(write) if mutable else write
        return self[cls]


_WRITES = _WriteCache()


def _numbered(write: Write) -> Write:
    def numbered(writer: Writer, value: Any, declared: Declared) -> Any:
        key, enclosing = id(value), writer.open
        if writer.share:
            numbers = writer.numbers
            if key in numbers:
                return writer.reference(key)
            numbers[key] = len(numbers), value
        enclosing[key] = None
        if len(enclosing) % LEVELS:
            data = write(writer, value, declared)
        else:
            writer.deep = True
            data = on_new_stack(len(enclosing), write, writer, value, declared)
        del enclosing[key]
        return data

    return numbered


def _write_for(cls: Any) -> tuple[Write, bool]:
    """The function that writes a class, and whether the values of that class are mutable."""
    name, schema = cls.__name__, schema_of(cls)
    if cls in (list, tuple):
        return _sequence, cls is list
    if issubclass(cls, enum.Enum):
        return _member, False
    if schema.fields is not None and not schema.getstate:
        return _record(cls, schema.fields), not schema.frozen
    if cls in VALUES:
        return lambda _, value, __: {f"#{name}": VALUES[cls][0](value)}, False
    if issubclass(cls, CODE):
        return lambda _, value, __: {"#named": value.__name__}, False
    if issubclass(cls, pathlib.PurePath):
        return lambda _, value, __: {"#path": [value.as_posix()]}, False
    if cls is random.Random:
        return _random, True
    if cls is bytearray or cls is array.array:
        return lambda _, value, __: {f"#{name}": [getattr(value, "typecode", ""), bytes(value)]}, True
    if schema.form == "array":
        return _array, issubclass(cls, sys.modules["numpy"].ndarray)
    if cls.__module__.startswith("numpy.random") and name in ("Generator", "RandomState"):
        return _generator, True
    if cls in COLLECTIONS:
        return _collection, schema.base is not frozenset
    if schema.base:
        return _subclass, schema.base in (list, dict, set, collections.deque)
    return (_object, True) if schema.pure_python else (_opaque, False)


def _sequence(writer: Writer, value: Any, declared: Declared) -> Any:
    items = writer.each(value, declared)
    return items if writer.named or type(value) is declared.bare else {f"#{type(value).__name__}": items}


def _member(writer: Writer, value: enum.Enum, _: Declared) -> Any:
    plain = value._value_ if isinstance(value, enum.Flag) else value._name_
    return plain if writer.named else {type(value).__name__: plain}


def _collection(writer: Writer, value: Any, declared: Declared) -> Any:
    if writer.named and isinstance(value, dict) and all(isinstance(key, _PATH_KEYS) for key in value):
        parts = {key._name_ if isinstance(key, enum.Enum) else str(key): key for key in value}
        if len(parts) == len(value):
            return {part: writer.write(value[parts[part]]) for part in sorted(parts, key=str)}
    # A set that a brain wrote has the checksum of a plain one.
    cls = BUILTIN_SETS.get(type(value), type(value)) if writer.canonical else type(value)
    return {f"#{cls.__name__}": _contents(writer, value, declared)}


def _record(cls: Any, names: tuple[str, ...]) -> Write:
    """Compiled for the class, since every tick of a recording and every packet of a server comes through here."""
    schema = schema_of(cls)
    others = [name for name in schema.slots if name not in names]

    def has_more(value: Any) -> bool:
        held = schema.attributes(value)
        return not all(name in names or (name in others and held[name] is None) for name in held)

    suspect = "True" if others else "False"
    if cls.__dictoffset__ and not others and not issubclass(cls, tuple):
        suspect = f"len(value.__dict__) != {len(set(names) - set(schema.slots))}"
    items = [f"v{i}" for i in range(len(names))]
    reads = [
        f"v{i} = value.{name}"
        if name.isidentifier() and not iskeyword(name)
        else f"v{i} = getattr(value, {name!r})"
        for i, name in enumerate(names)
    ]
    lines = [
        "def write(writer, value, declared):",
        f" try: {'; '.join(reads) or 'pass'}",
        " except AttributeError: return by_name(writer, value, declared)",
        f" if {suspect} and has_more(value): return by_name(writer, value, declared)",
        *(
            f" if type({v}) not in PLAIN: {v} = writes[type({v})](writer, {v}, fields[{v[1:]}])"
            for v in items
        ),
        f" if writer.named: return {{{', '.join(f'{name!r}: v{i}' for i, name in enumerate(names))}}}",
        f" data = [{', '.join(items)}]",
        " return data if cls is declared.bare else {cls.__name__: data}",
    ]
    scope = {
        "cls": cls,
        "fields": declared_fields(cls),
        "writes": _WRITES,
        "has_more": has_more,
        "by_name": _object,
        "PLAIN": PLAIN,
    }
    exec(compile("\n".join(lines), "<state>", "exec"), scope)
    return cast(Write, scope["write"])


def _object(writer: Writer, value: Any, _: Declared) -> Any:
    cls: type = type(value)
    if getstate := schema_of(cls).getstate:
        chosen = writer.write(getstate(value))
        return chosen if writer.named else {cls.__name__: [chosen]}
    return _by_name(writer, value) if writer.named else {cls.__name__: _by_name(writer, value)}


def _by_name(writer: Writer, value: Any) -> dict[str, Any]:
    found = schema_of(type(value)).attributes(value)
    return {
        name: held if type(held := found[name]) in PLAIN else _WRITES[type(held)](writer, held, ANYTHING)
        for name in sorted(found)
    }


def _subclass(writer: Writer, value: Any, declared: Declared) -> Any:
    return {type(value).__name__: [_contents(writer, value, declared), _by_name(writer, value)]}


def _contents(writer: Writer, value: Any, declared: Declared) -> Any:
    if isinstance(value, Mapping):
        unordered = writer.canonical and not isinstance(value, collections.OrderedDict)
        keys = writer.in_order(value) if unordered else list(value)
        body = [writer.each(keys), writer.each([value[key] for key in keys], declared)]
        if isinstance(value, collections.defaultdict):
            body.append(writer.write(value.default_factory))
        return body
    if isinstance(value, collections.deque):
        return [value.maxlen, writer.each(value, declared)]
    if isinstance(value, set | frozenset):
        return writer.each(writer.in_order(value), declared)
    if isinstance(value, list | tuple):
        return writer.each(value, declared)
    base = schema_of(type(value)).base
    return str.__str__(value) if base is str else base(value)


def _random(_: Writer, value: random.Random, __: Declared) -> Any:
    _version, words, spare = value.getstate()
    return {"#Random": [array.array("I", words).tobytes(), spare]}


def _generator(writer: Writer, value: Any, _: Declared) -> Any:
    state = value.bit_generator.state if hasattr(value, "bit_generator") else value.get_state(legacy=False)
    return {f"#{type(value).__name__}": Writer(share=False).write(state)}


def _array(writer: Writer, value: Any, _: Declared) -> Any:
    dtype, shape = value.dtype, list(value.shape) if is_array(value) else None
    if dtype.hasobject:
        return {"#ndarray": ["O", shape, writer.each(value.ravel().tolist())]}
    described = Writer(share=False).write(dtype.descr) if dtype.names else dtype.str
    return {"#ndarray": [described, shape, value.tobytes()]}


def _opaque(writer: Writer, value: Any, _: Declared) -> Any:
    """What pickle would save. Only vectors are rebuilt from it, since others would run code that the data names."""
    try:
        parts = reduced(value)
    except TypeError:
        raise InputError(
            f"the state holds a {type(value).__name__}, which cannot be saved; keep it outside `state`"
        ) from None
    return {"#opaque": [type(value).__name__, writer.each(parts)]}
