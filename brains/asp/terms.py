"""Python values as clingo terms, and back."""

import enum
import functools
import math
import numbers
import re
from collections.abc import Sequence
from typing import Any

from clingo import Symbol, SymbolType

from loopengine.plugin import StateField

from .syntax import MAX_INT, MIN_INT

_NAME = re.compile(r"(?!not$)_*[a-z][A-Za-z0-9_]*")
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def name_for(text: str) -> str:
    """A predicate's name for a dotted name: `ball_x` for `ball.x`. Check the result with `is_name`."""
    joined = re.sub(r"[^\w]+", "_", ".".join(part for part in text.split(".") if part != "*"))
    return joined.lower() if joined.isupper() else joined[:1].lower() + joined[1:]


def holds_floats(field: StateField | None) -> bool:
    """Whether a field's annotation or first value is a float, so that an integer in it is scaled too."""
    return bool(field and field.takes_fractions and not field.undecided)


def starts_as_zero(field: StateField | None) -> bool:
    """Whether all that is known of a field is that it starts as `0`, as both integers and floats often do."""
    return bool(field and field.undecided and field.default == 0)


def parts_declared(field: StateField | None) -> list[StateField]:
    """The declared parts of a key or of a set's element. Each part becomes one argument of the fact."""
    if not field:
        return []
    inner = field.members.values() or field.places
    return [part for one in inner for part in parts_declared(one)] or [field]


def terms(values: Sequence[Any], scale: float | None, for_floats: float | None) -> Sequence[Any]:
    """`term` for many values, as things to format. `for_floats` scales floats alone, where there is no `scale`."""
    kinds = set(map(type, values))
    if kinds == {int} and scale is None and min(values) >= MIN_INT and max(values) <= MAX_INT:
        return values
    if kinds == {bool}:
        return ["true" if value else "false" for value in values]
    return [term(value, for_floats if scale is None and type(value) is float else scale) for value in values]


def term(value: Any, scale: float | None = None) -> str:
    """The text of one value, with numbers multiplied by `scale`, or ValueError if clingo would alter it."""
    if value is True or value is False:
        return "true" if value else "false"
    if type(value) is not int:
        if isinstance(value, enum.Enum):
            return _member(value, type(value))
        if isinstance(value, str):
            return _quoted(value)
        if value is None:
            return "none"
        if not isinstance(value, numbers.Real):
            raise ValueError(f"a {type(value).__name__} has no form in ASP")
    try:
        scaled: Any = value if scale is None else value * scale
        number = round(scaled)
    except (ValueError, OverflowError):
        number = math.inf
    if not MIN_INT <= number <= MAX_INT:
        # A message with no value in it is listed once, however many ticks have the fault.
        shown = "its value" if isinstance(value, int) or math.isfinite(value) else value
        how = "" if scale is None else f" times its scale of {scale:g}"
        raise ValueError(f"{shown}{how} does not fit clingo's 32-bit integers")
    if scale is None and number != value:
        raise ValueError("a fraction came where there were integers; annotate it as float or give a scale")
    return str(number)


@functools.cache
def _member(member: enum.Enum, _of: type) -> str:
    """`_of` keeps apart the members of two integer enums, which are equal as keys."""
    name = str(member.name if member.name is not None else member.value)
    return name.lower() if is_name(name.lower()) else _quoted(name)


def _quoted(text: str) -> str:
    if found := _UNWRITABLE.search(text):
        what = "a NUL, at which clingo would cut it" if found[0] == "\0" else "half a surrogate pair"
        raise ValueError(f"its text holds {what}")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def element_at(field: StateField | None, index: int) -> StateField | None:
    """One element of a collection. In a tuple each may have a type of its own."""
    if field and index in range(len(field.places)):
        return field.places[index]
    return field and field.element


def value_of(
    symbol: Symbol, field: StateField | None, default_scale: float, scale: float | None = None
) -> Any:
    """What a term means for a field. Whether the field takes it is for the engine to check."""
    kind = field.kind if field else None
    if symbol.type is SymbolType.Number:
        if scale is None and not holds_floats(field):
            return symbol.number
        real = symbol.number / (scale or default_scale)
        return int(real) if kind is int and real.is_integer() else real
    if symbol.type is SymbolType.String:
        return symbol.string
    if symbol.type is not SymbolType.Function:
        raise ValueError(f"{symbol} is no value; it is what an empty #max or #min gives")
    if not symbol.name:
        parts = symbol.arguments
        if field and field.members and len(field.members) == len(parts):
            named = zip(field.members.items(), parts, strict=True)
            return {name: value_of(part, member, default_scale, scale) for (name, member), part in named}
        return [value_of(part, element_at(field, n), default_scale, scale) for n, part in enumerate(parts)]
    if symbol.arguments or symbol.negative:
        raise ValueError(f"{symbol} is no number, name, string or tuple")
    name = symbol.name
    if kind and issubclass(kind, enum.Enum) and name in map(str.lower, kind.__members__):
        return name
    if name == "none" and (not field or field.optional or kind is None):
        return None
    return name if kind is str else {"true": True, "false": False}.get(name, name)
