"""Describes a field of the state, and converts what a brain wrote to what that field holds."""

import copy
import enum
import functools
import itertools
import math
import numbers
import reprlib
import types
import typing
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from .columns import Column, Kinds, kinds_of, transposed
from .errors import RefusedError
from .frozen import ATOMS, BUILTIN_SETS, SORTED_SETS, FrozenDict, freeze
from .hints import EXACT, UNKNOWN, bare, class_of, element_hint, first_element, is_collection
from .schema import is_array, members, schema_of, walk

_MISFITS = (ValueError, TypeError, AttributeError, OverflowError, RecursionError, PydanticUserError)


@dataclass(frozen=True)
class StateField:
    """What a sensor reads or an actuator writes. Past a `*`, all but `example` describes one element."""

    path: str
    kind: type | None
    """The class of its values, or None where neither an annotation nor a value tells."""
    choices: tuple[Any, ...] | None = None
    """Every allowed value of a `Literal`, an enum or a bool."""
    low: float | None = None
    high: float | None = None
    optional: bool = False
    default: Any = None
    """The declared default, or else the value at the start of the game."""
    example: Any = None
    """The whole reading at the start of the first game, as a percept would hold it. Use it for its shape."""
    element: "StateField | None" = None
    """The elements, where the field is itself a collection."""
    members: "Mapping[str, StateField]" = FrozenDict()  # noqa: RUF009
    """The fields that a percept's `Record` holds, where the field is an object."""
    static: bool = False
    window: int | None = None
    """The most readings that it holds, for a sensor with a window and no aggregate."""
    hint: Any = Any
    key: "StateField | None" = None
    """The keys of an annotated mapping."""
    places: "tuple[StateField, ...]" = ()
    """One for each index of a tuple of fixed length."""
    constrained: bool = False
    """Its annotation has pydantic constraints beyond bounds."""
    takes: Any = None
    """The annotation of a property's setter, where it differs from the getter's."""
    pulse: bool = False
    """A write to this actuator holds for one tick."""

    @property
    def undecided(self) -> bool:
        """Only its first value says that it is an integer, so it may be a float that starts as `0`."""
        return self.kind is int and self.hint is Any and self.low is None and self.high is None

    @property
    def takes_fractions(self) -> bool:
        """Whether it may hold 0.25: its annotation allows a float, its first value is one, or it is `undecided`."""
        floats = self.kind is float or float in map(type, self.choices or ())
        return floats or self.undecided or _allows_float(self.hint)

    def changed(self, **values: Any) -> "StateField":
        """`dataclasses.replace`, ten times faster, for slots that describe thousands of fields."""
        field = object.__new__(StateField)
        vars(field).update(vars(self), **values)
        return field

    def bounded(self, low: float | None, high: float | None) -> "StateField":
        """This field within bounds. An `undecided` field is a float if a bound is one, and otherwise an integer."""
        kind = float if self.undecided and float in (type(low), type(high)) else self.kind
        return self.changed(kind=kind, low=low, high=high)

    @property
    def summary(self) -> str:
        """The type in words, for listings and errors."""
        text = self.kind.__name__ if self.kind else "any"
        if self.choices and self.kind is not bool:
            text = "one of " + ", ".join(
                c.name if isinstance(c, enum.Enum) else repr(c) for c in self.choices
            )
        elif self.element:
            text += f" of {self.element.summary}"
        text += "" if self.low is None else f" from {self.low:g}"
        text += "" if self.high is None else f" up to {self.high:g}"
        return text + (" or None" if self.optional else "")

    def check(self, value: Any) -> Any:
        """`value` as the field holds it, or RefusedError. The result shares nothing mutable with `value`.

        An integer does for a float, a numpy scalar for a plain one, and an enum's name or value for its member.
        A set becomes one that iterates in sorted order.
        """
        try:
            return _for_setter(self, value) if self.takes else _convert(self, value)
        except _MISFITS as error:
            why = f" ({error.errors()[0]['msg']})" if isinstance(error, ValidationError) else ""
            raise RefusedError(f'"{self.path}" takes {self.summary}, not {brief(value)}{why}') from None

    def check_all(self, values: Collection[Any]) -> list[Any]:
        """`check` for many values, with no Python call for each where they are plain numbers, text or choices."""
        return _convert_all(self, values if isinstance(values, list) else _items(values), StateField.check)


def brief(value: Any) -> str:
    """A value for a message, in time that does not grow with its size."""
    return _ShortRepr().repr(value)


class _ShortRepr(reprlib.Repr):
    def repr1(self, x: Any, level: int) -> str:
        # reprlib would sort a whole mapping or set to show its first few items.
        large = isinstance(x, Collection) and not isinstance(x, str) and not is_array(x) and len(x) > 100
        return f"a {type(x).__name__} of {len(x):,} items" if large else super().repr1(x, level)


def describe(path: str, value: Any, hint: Any = Any, default: Any = UNKNOWN, depth: int = 0) -> StateField:
    """Describe a field by its annotation, and where that is silent, by its value."""
    inner, metadata, optional = bare(hint)
    if type(value).__module__ == "numpy" and not is_array(value):
        if value.dtype.kind in "iu":
            metadata = (_integer_range(value.dtype), *metadata)
        value = value.item()
    kind = class_of(UNKNOWN, hint) or (class_of(value, hint) if inner is Any else None)
    kind = BUILTIN_SETS.get(kind, kind) if kind else None
    choices: tuple[Any, ...] | None = None
    element, parts = None, {}
    if is_array(value):
        kind = type(value)
    if typing.get_origin(inner) is Literal:
        choices = typing.get_args(inner)
        kind = type(choices[0])
    elif kind is bool:
        choices = (False, True)
    elif kind and issubclass(kind, enum.Enum):
        choices = None if issubclass(kind, enum.Flag) else tuple(kind)
    elif kind and is_collection(kind) and depth < 8:
        inside = EXACT if hint is EXACT or schema_of(kind).vector else element_hint(value, hint)
        element = describe(f"{path}.*", first_element(value), inside, depth=depth + 1)
        if inner is Any and isinstance(value, list | tuple | dict):
            held = value.values() if isinstance(value, dict) else value
            if len(kinds := set(map(type, held))) > 1:
                element = StateField(f"{path}.*", float if kinds == {int, float} else None)
    if kind and depth < 4 and schema_of(kind).form in (("named",) if element else ("object", "sequence")):
        for name, member in members(value, kind).items():
            if not member.computed:
                held = getattr(value, name, UNKNOWN)
                parts[name] = describe(f"{path}.{name}", held, member.hint, member.default, depth + 1)
    arguments = typing.get_args(inner) if element else ()
    fixed = typing.get_origin(inner) is tuple and Ellipsis not in arguments
    places = tuple(
        describe(f"{path}.{n}", UNKNOWN, one, depth=depth + 1) for n, one in enumerate(arguments) if fixed
    )
    key = describe(path, UNKNOWN, arguments[0]) if arguments and kind and issubclass(kind, Mapping) else None
    default = value if default is UNKNOWN else default
    low, high = _bounds(metadata, kind)
    start = None if default is UNKNOWN else default
    return StateField(
        path,
        kind,
        choices,
        low,
        high,
        optional,
        _frozen_default(start),
        element=element,
        members=FrozenDict(parts),
        hint=hint,
        key=key,
        places=places,
        constrained=any(_constrains(part) for note in metadata for part in getattr(note, "metadata", [note])),
    )


def _allows_float(hint: object) -> bool:
    wraps = typing.get_origin(hint) in (typing.Annotated, typing.Union, types.UnionType)
    return hint is float or (wraps and any(map(_allows_float, typing.get_args(hint))))


def _constrains(note: Any) -> bool:
    theirs = type(note).__module__.startswith(("pydantic", "annotated_types"))
    return theirs and not any(hasattr(note, bound) for bound in ("ge", "gt", "le", "lt"))


def _integer_range(dtype: Any) -> types.SimpleNamespace:
    low = -(1 << (8 * dtype.itemsize - 1)) if dtype.kind == "i" else 0
    return types.SimpleNamespace(ge=low, lt=low + (1 << (8 * dtype.itemsize)))


def _frozen_default(value: Any) -> Any:
    try:
        return freeze(value)
    except RecursionError:
        return None


def _bounds(metadata: tuple[Any, ...], kind: type | None) -> tuple[float | None, float | None]:
    low = high = None
    for note in metadata:
        for bound in getattr(note, "metadata", [note]):
            ge, gt, le, lt = (getattr(bound, name, None) for name in ("ge", "gt", "le", "lt"))
            if gt is not None:
                ge = math.floor(gt) + 1 if kind is int else math.nextafter(gt, math.inf)
            if lt is not None:
                le = math.ceil(lt) - 1 if kind is int else math.nextafter(lt, -math.inf)
            low, high = low if ge is None else ge, high if le is None else le
    return low, high


def _convert(field: StateField, value: Any) -> Any:
    """Like the functions below, it raises one of `_MISFITS` for a value that does not fit."""
    kind: Any = field.kind
    if value is None and (field.optional or (kind is None and field.hint is Any)):
        return None
    if type(value).__module__ == "numpy" and not is_array(value):
        value = value.item()
    if field.choices is not None:
        return _choice(field.choices, value)
    if kind is int or kind is float:
        value = _number(field, kind, value)
    elif kind is None:
        return _untyped(value) if field.hint is Any else _by_pydantic(field.hint, _untyped(value))
    elif kind.__module__ == "numpy":
        value = _array(field.default, value)
    elif issubclass(kind, enum.Flag):
        value = kind(value)
    elif field.members and field.element and not isinstance(value, Mapping):
        value = _object(field, kind, dict(zip(field.members, _items(value, len(field.members)), strict=True)))
    elif field.members and isinstance(value, Mapping):
        value = _object(field, kind, value)
    elif field.element:
        value = _collection(field, field.element, kind, value)
    elif isinstance(value, kind):
        for name, member in field.members.items():
            _convert(member, getattr(value, name))
        value = _copy(value)
    else:
        raise TypeError
    return _by_pydantic(field.hint, value) if field.constrained else value


def _convert_all(
    field: StateField, values: list[Any], convert: Callable[[StateField, Any], Any]
) -> list[Any]:
    if len(values) > 8 and not field.constrained:
        # One value of each type goes first, so that a long list with a misfit at its end is refused at once.
        kinds = kinds_of(values)
        for kind in kinds:
            convert(field, values[0] if len(kinds) == 1 else values[list(map(type, values)).index(kind)])
        if field.choices:
            if len(kinds) == 1 and kinds[0] in ATOMS:
                converted = {value: convert(field, value) for value in set(values)}
                same = all(type(new) is type(old) and new == old for old, new in converted.items())
                return Column(values, kinds) if same else list(map(converted.__getitem__, values))
        elif kinds == (field.kind,) == (str,):
            return Column(values, kinds)
        elif field.kind in (int, float) and {int, field.kind}.issuperset(kinds) and not field.takes:
            if field.low is not None or field.high is not None:
                convert(field, min(values))
                convert(field, max(values))
            if _are_finite(values):
                return Column(values if kinds == (field.kind,) else map(float, values), (field.kind,))
        elif parts := _columns(field, values, kinds):
            items = [_convert_all(part, column, convert) for part, column in parts]
            rows, row_kind = zip(*items, strict=True), field.kind or tuple
            return Column(rows if row_kind is tuple else map(row_maker(row_kind), rows), (row_kind,), items)
    return [convert(field, value) for value in values]


def _are_finite(numbers: list[Any]) -> bool:
    try:
        return math.isfinite(sum(numbers, 0.0))
    except OverflowError:
        return False


def _columns(field: StateField, values: list[Any], kinds: Kinds) -> list[tuple[StateField, Any]]:
    """Short sequences of one length, such as positions, as a field and a column for each index. Otherwise empty."""
    named = field.kind and is_plain_named_tuple(field.kind)
    if not field.element or field.takes or not (named or field.kind in (list, tuple)):
        return []
    if len(kinds) == 1 and is_array(values[0]) and values[0].ndim == 1:
        values = [row.tolist() for row in values]
    elif not all(issubclass(kind, list | tuple) for kind in kinds):
        return []
    length = len(values[0])
    parts = list(field.members.values()) if named else field.places or [field.element] * length
    if length > len(values) or length != len(parts):
        return []
    return list(zip(parts, transposed(values), strict=False))


def is_plain_named_tuple(kind: type) -> bool:
    """Whether a class is a named tuple whose constructor does nothing but store the items."""
    return schema_of(kind).form == "named" and kind.__new__.__module__.startswith("namedtuple_")


def row_maker(kind: Any) -> Callable[[Iterable[Any]], Any]:
    """A function that makes a list, a tuple or a named tuple of class `kind` from its items."""
    return list if kind is list else functools.partial(tuple.__new__, kind)


def _for_setter(field: StateField, value: Any) -> Any:
    """Convert to the getter's type, or else the setter's: arcade's `scale` gives a pair, and takes a number too."""
    try:
        return _convert(field, value)
    except (ValueError, TypeError):
        if field.choices or field.low is not None or field.high is not None:
            raise
        return _by_pydantic(field.takes, _untyped(tuple(value) if type(value) is list else value))


def _choice(choices: tuple[Any, ...], value: Any) -> Any:
    for choice in choices:
        plain = choice.value if isinstance(choice, enum.Enum) else choice
        if value is choice or (type(value) is type(plain) and value == plain):
            return choice
        if type(plain) is float and type(value) is int and value == plain:
            return choice
    for choice in choices:
        if isinstance(choice, enum.Enum) and isinstance(value, str) and value.lower() == choice.name.lower():
            return choice
    raise ValueError


def _number(field: StateField, kind: Any, value: Any) -> Any:
    if type(value) is not kind:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError
        if kind is int and not isinstance(value, numbers.Integral):
            if not field.undecided:
                raise TypeError
            # A whole number stays an integer, since the game may use it as an index.
            kind = int if float(value).is_integer() and abs(float(value)) < 2**53 else float
        value = kind(value)
    low, high = field.low, field.high
    # A field that starts infinite, such as a joint's `max_force`, can be set back.
    usable = math.isfinite(value) or value == field.default
    if not usable or (low is not None and value < low) or (high is not None and value > high):
        raise ValueError
    return value


def _copy(value: Any) -> Any:
    """A deep copy in which every set iterates in sorted order."""
    if type(value) in ATOMS:
        return value
    memo: dict[int, Any] = {}
    plain = copy.deepcopy(value, memo)
    # Asking what was copied is quicker than walking the value, and few values hold a set.
    if SORTED_SETS.keys().isdisjoint(map(type, memo.values())):
        return plain
    sets, memo = [held for held in walk(value) if type(held) in SORTED_SETS], {}
    for held in reversed(sets):
        memo[id(held)] = SORTED_SETS[type(held)]([copy.deepcopy(member, memo) for member in held])
    return copy.deepcopy(value, memo)


def _untyped(value: Any) -> Any:
    """For a field of no known type: a copy, with plain numbers for numpy's, and plain containers for a percept's."""
    if type(value) in ATOMS:
        return value
    if type(value).__module__ == "numpy" and not is_array(value):
        return value.item()
    if type(value) in (list, tuple):
        return type(value)(value if ATOMS.issuperset(map(type, value)) else map(_untyped, value))
    if isinstance(value, dict):
        return {_untyped(key): _untyped(held) for key, held in dict.items(value)}
    return _copy(value)


def _items(value: Any, most: float = math.inf) -> list[Any]:
    if type(value) in (list, tuple) and len(value) <= most:
        return list(value)
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Collection) or len(value) > most:
        raise TypeError
    items: Any = value
    return list(items.tolist() if is_array(items) and items.ndim == 1 else items)


def _collection(field: StateField, element: StateField, kind: Any, value: Any) -> Any:
    hint = bare(field.hint).hint
    arguments = typing.get_args(hint)
    if issubclass(kind, Mapping):
        if not isinstance(value, Mapping):
            raise TypeError
        if typing.is_typeddict(hint):
            return _by_pydantic(hint, _untyped(dict(value)))
        if kind is not dict and not kind.__module__.endswith(".abc"):
            return _same_class(kind, value)
        keys = [_convert(field.key, key) if field.key else _untyped(key) for key in value]
        return {key: _convert(element, value[given]) for key, given in zip(keys, value, strict=True)}
    if field.places:
        return tuple(
            itertools.starmap(_convert, zip(field.places, _items(value, len(field.places)), strict=True))
        )
    schema = schema_of(kind)
    items = _convert_all(element, _items(value, 4 if schema.vector else math.inf), _convert)[:]
    if kind in (list, tuple):
        return kind(items)
    abstract = arguments and kind.__module__.endswith(".abc")
    if kind in SORTED_SETS or (abstract and schema.form == "set"):
        return SORTED_SETS.get(kind, SORTED_SETS[set])(items)
    # From one number, pygame would fill a whole vector.
    if schema.vector and len(items) > 1:
        return schema.build(items)
    return items if abstract else _same_class(kind, value)


def _same_class(kind: type, value: Any) -> Any:
    """A deque or a defaultdict has settings of its own, so only one of its own kind can replace it."""
    if not isinstance(value, kind):
        raise TypeError
    return _copy(value)


def _object(field: StateField, kind: Any, parts: Mapping[str, Any]) -> Any:
    if schema_of(kind).fields is None or any(name not in field.members for name in parts):
        raise TypeError
    return kind(**{name: _convert(field.members[name], parts[name]) for name in parts})


def _by_pydantic(hint: Any, value: Any) -> Any:
    valid = _adapter(hint).validate_python([value], strict=True)[0]
    # pydantic makes plain sets of sorted ones.
    return _copy(valid) if any(type(held) in SORTED_SETS for held in walk(valid)) else valid


@functools.lru_cache(maxsize=256)
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[hint], config=ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True))


def _array(like: Any, value: Any) -> Any:
    import numpy

    if is_array(like) and like.ndim and len(value) != len(like):
        raise TypeError
    array = numpy.array(value)
    like = like if is_array(like) else array
    fits = {"b": "b", "i": "iu", "u": "iu", "f": "iuf"}.get(like.dtype.kind, "")
    if not array.shape or array.shape != like.shape or array.dtype.kind not in fits:
        raise TypeError
    with numpy.errstate(over="ignore"):
        cast = array.astype(like.dtype)
    if not numpy.isfinite(cast).all() or (like.dtype.kind != "f" and (cast != array).any()):
        raise ValueError
    return cast
