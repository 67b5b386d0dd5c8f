"""From live values to the data form that `layout` describes."""

import array
import collections
import copyreg
import datetime
import decimal
import enum
import fractions
import pathlib
import random
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

from ..errors import InputError
from .layout import (
    ANYTHING,
    PLAIN,
    Declared,
    attributes,
    builtin_base,
    chooses_own_state,
    field_names,
    is_python_class,
    layout,
    slots_of,
)
from .packing import pack

Write = Callable[["Writer", Any, Declared], Any]
NAMED = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType)
_PATH_KEYS = (str, int, enum.Enum)
_SORTING_WORK = 3
_GLANCE_DEPTH = 3
_VALUES: dict[type, Callable[[Any], Any]] = {
    complex: lambda value: [value.real, value.imag],
    range: lambda value: [value.start, value.stop, value.step],
    fractions.Fraction: lambda value: [value.numerator, value.denominator],
    decimal.Decimal: lambda value: [str(value)],
    datetime.timedelta: lambda value: [value.days, value.seconds, value.microseconds],
    datetime.datetime: lambda value: [value.isoformat()],
    datetime.date: lambda value: [value.isoformat()],
}


class _KnotError(Exception):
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
        self.shared = self.cyclic = self._knotted = False
        self._sorting = sorting
        """The ids of the collections that this pass helps to sort."""
        self.work = 0
        """What its collections took, in objects. Some 32 plain values cost as much as one."""
        self.ways: Mapping[type, Write] = WAYS
        # Holding each value keeps a temporary one's id from being used again.
        self.numbers: dict[int, tuple[int, Any]] = {}
        self.open: set[int] = set()

    def write(self, value: Any, declared: Declared = ANYTHING) -> Any:
        return value if type(value) in PLAIN else self.ways[type(value)](self, value, declared)

    def again(self, key: int) -> Any:
        self.shared = True
        self.cyclic |= key in self.open
        return {"#same": self.numbers[key][0]}

    def each(self, values: Iterable[Any], declared: Declared = ANYTHING) -> list[Any]:
        items = list(values)
        if PLAIN.issuperset(map(type, items)):
            self.work += len(items) >> 5
            return items
        self.work += len(items)
        element, ways = declared.element or ANYTHING, self.ways
        return [item if type(item) in PLAIN else ways[type(item)](self, item, element) for item in items]

    def in_order(self, values: Iterable[Any]) -> list[Any]:
        """The members of a set or the keys of a mapping, in an order that no hash seed or address changes."""
        items = list(values)
        if set(map(type, items)) in ({int}, {str}):
            return sorted(items)
        if id(values) in self._sorting:
            raise _KnotError
        self.work += _SORTING_WORK * len(items)
        if not isinstance(values, Mapping):
            # Objects that look alike keep this order, which a mapping has from its insertions.
            items.sort(key=lambda item: self.numbers.get(id(item), (-1,))[0])
        if not self._knotted:
            sorting = (*self._sorting, id(values))
            try:
                return sorted(items, key=lambda item: pack(Writer(True, sorting=sorting).write(item))[1])
            except _KnotError:
                if self._sorting:
                    raise
                self._knotted = True
        looks = {id(item): pack(self._glance(item, _GLANCE_DEPTH))[1] for item in items}
        if not isinstance(values, Mapping) and len(set(looks.values())) < len(items):
            raise InputError(
                f"the state has a set of {type(items[0]).__name__}s that look alike and lead back to it,"
                " which cannot be saved; keep them in a list"
            )
        return sorted(items, key=lambda item: looks[id(item)])

    def _glance(self, value: Any, depth: int) -> Any:
        """Enough of a value to tell it from others, without entering a collection that needs sorting."""
        if type(value) in PLAIN or isinstance(value, enum.Enum):
            return self.write(value)
        if id(value) in self.numbers:
            return {"#same": self.numbers[id(value)][0]}
        parts = value if isinstance(value, tuple) else [held for _, held in sorted(attributes(value).items())]
        return [type(value).__name__, *(self._glance(part, depth - 1) for part in parts if depth)]


class _Ways(dict[type, Write]):
    def __missing__(self, cls: type) -> Write:
        write, mutable = _way_of(cls)
        self[cls] = _numbered(write) if mutable else write
        return self[cls]


WAYS = _Ways()
"""How to write each class that has been met."""


def _numbered(write: Write) -> Write:
    def numbered(writer: Writer, value: Any, declared: Declared) -> Any:
        if not writer.share:
            return write(writer, value, declared)
        key, numbers = id(value), writer.numbers
        if key in numbers:
            return writer.again(key)
        numbers[key] = len(numbers), value
        writer.open.add(key)
        data = write(writer, value, declared)
        writer.open.remove(key)
        return data

    return numbered


def _way_of(cls: Any) -> tuple[Write, bool]:
    """How to write a class, and whether its values can change."""
    name, numpy = cls.__name__, sys.modules.get("numpy")
    if cls in (list, tuple):
        return _sequence, cls is list
    if issubclass(cls, enum.Enum):
        return _member, False
    if field_names(cls) is not None and not chooses_own_state(cls):
        return _record(cls), not layout(cls).frozen
    if cls in _VALUES:
        return lambda _, value, __: {f"#{name}": _VALUES[cls](value)}, False
    if issubclass(cls, NAMED):
        return lambda _, value, __: {"#named": value.__name__}, False
    if issubclass(cls, pathlib.PurePath):
        return lambda _, value, __: {"#path": [value.as_posix()]}, False
    if cls is random.Random:
        return _random, True
    if cls is bytearray or cls is array.array:
        return lambda _, value, __: {f"#{name}": [getattr(value, "typecode", ""), bytes(value)]}, True
    if numpy and issubclass(cls, numpy.ndarray | numpy.generic):
        return _array, issubclass(cls, numpy.ndarray)
    if numpy and cls.__module__.startswith("numpy.random") and name in ("Generator", "RandomState"):
        return _generator, True
    if cls in (dict, set, frozenset, collections.deque, collections.defaultdict, collections.OrderedDict):
        return _collection, cls is not frozenset
    if base := builtin_base(cls):
        return _subclass, base in (list, dict, set, collections.deque)
    if is_python_class(cls):
        return _object, True
    return _opaque, False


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
    return {f"#{type(value).__name__}": _contents(writer, value, declared)}


def _record(cls: Any) -> Write:
    """Compiled for the class, since every tick of a recording and every packet of a server comes through here."""
    names, fields, values, _ = layout(cls)
    others = [name for name in slots_of(cls) if name not in names]

    def has_more(value: Any) -> bool:
        held = attributes(value)
        return not all(name in names or (name in others and held[name] is None) for name in held)

    suspect = "True" if others else "False"
    if cls.__dictoffset__ and not others and not issubclass(cls, tuple):
        suspect = f"len(value.__dict__) != {len(set(names) - set(slots_of(cls)))}"
    items = [f"v{i}" for i in range(len(names))]
    lines = [
        "def write(writer, value, declared):",
        f" try: [{', '.join(items)}] = values(value)",
        " except AttributeError: return by_name(writer, value, declared)",
        f" if {suspect} and has_more(value): return by_name(writer, value, declared)",
        *(
            f" if type({v}) not in PLAIN: {v} = writer.ways[type({v})](writer, {v}, fields[{v[1:]}])"
            for v in items
        ),
        f" if writer.named: return {{{', '.join(f'{name!r}: v{i}' for i, name in enumerate(names))}}}",
        f" data = [{', '.join(items)}]",
        " return data if cls is declared.bare else {cls.__name__: data}",
    ]
    scope = {
        "cls": cls,
        "fields": fields,
        "values": values,
        "has_more": has_more,
        "by_name": _object,
        "PLAIN": PLAIN,
    }
    exec(compile("\n".join(lines), "<state>", "exec"), scope)
    return cast(Write, scope["write"])


def _object(writer: Writer, value: Any, _: Declared) -> Any:
    cls: type = type(value)
    if chooses_own_state(cls):
        chosen = writer.write(value.__getstate__())
        return chosen if writer.named else {cls.__name__: [chosen]}
    return _by_name(writer, value) if writer.named else {cls.__name__: _by_name(writer, value)}


def _by_name(writer: Writer, value: Any) -> dict[str, Any]:
    found = attributes(value)
    return {name: writer.write(found[name]) for name in sorted(found)}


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
    base: Any = builtin_base(type(value))
    return str.__str__(value) if base is str else base(value)


def _random(_: Writer, value: random.Random, __: Declared) -> Any:
    _version, words, spare = value.getstate()
    return {"#Random": [array.array("I", words).tobytes(), spare]}


def _generator(writer: Writer, value: Any, _: Declared) -> Any:
    state = value.bit_generator.state if hasattr(value, "bit_generator") else value.get_state(legacy=False)
    return {f"#{type(value).__name__}": Writer(share=False).write(state)}


def _array(writer: Writer, value: Any, _: Declared) -> Any:
    dtype, shape = value.dtype, list(value.shape) if isinstance(value, sys.modules["numpy"].ndarray) else None
    if dtype.hasobject:
        return {"#ndarray": ["O", shape, writer.each(value.ravel().tolist())]}
    described = Writer(share=False).write(dtype.descr) if dtype.names else dtype.str
    return {"#ndarray": [described, shape, value.tobytes()]}


def _opaque(writer: Writer, value: Any, _: Declared) -> Any:
    """What pickle would save of it: enough for a checksum, but to rebuild it would run what the data names."""
    try:
        registered = copyreg.dispatch_table.get(type(value))
        recipe: Any = registered(value) if registered else value.__reduce_ex__(4)
    except TypeError:
        raise InputError(
            f"the state holds a {type(value).__name__}, which cannot be saved; keep it outside `state`"
        ) from None
    parts = [list(part) if hasattr(part, "__next__") else part for part in recipe[1:]]
    return {"#opaque": [type(value).__name__, writer.each(parts)]}
