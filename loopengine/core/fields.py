"""The type and range of a field of the state, and the check of a value against them."""

import enum
import functools
import math
import numbers
import reprlib
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_json

from .errors import RefusedError
from .frozen import FrozenDict, fields_of, freeze, is_array
from .hints import UNKNOWN, bare, class_of, element_hint, first_element, is_collection, members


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
    """The whole reading at the start of the game, as a percept would hold it."""
    element: "StateField | None" = None
    """The elements, where the field is itself a collection."""
    members: "Mapping[str, StateField]" = FrozenDict()  # noqa: RUF009
    """The fields that a percept's `Record` holds, where the field is an object."""
    static: bool = False
    window: int | None = None
    """The most readings that it holds, for a sensor with a window and no aggregate."""
    hint: Any = Any

    def __getstate__(self) -> dict[str, Any]:
        return {name: held for name, held in vars(self).items() if name != "_adapter"}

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
        """`value` as the field holds it, or RefusedError.

        An integer does for a float, a numpy scalar for a plain one, and an enum's name or value for its member.
        """
        if value is None and (self.optional or self.kind is None):
            return None
        try:
            return self._convert(value)
        except (ValueError, TypeError, OverflowError, RecursionError, PydanticUserError) as error:
            why = f" ({error.errors()[0]['msg']})" if isinstance(error, ValidationError) else ""
            raise RefusedError(
                f'"{self.path}" takes {self.summary}, not {reprlib.repr(value)}{why}'
            ) from None

    def _convert(self, value: Any) -> Any:
        kind: Any = self.kind
        if type(value).__module__ == "numpy":
            value = value.tolist()
        if self.choices is not None:
            return _choose(self.choices, value)
        if kind is int or kind is float:
            number = numbers.Integral if kind is int else numbers.Real
            if type(value) is not kind and (isinstance(value, bool) or not isinstance(value, number)):
                raise TypeError
            value = self.kind(value)  # type: ignore[misc]
            low, high = self.low, self.high
            if (
                not math.isfinite(value)
                or (low is not None and value < low)
                or (high is not None and value > high)
            ):
                raise ValueError
            return value
        if kind is str and type(value) is str and self.hint is str:
            return value
        if is_array(self.default):
            return _to_array(self.default, value)
        # Strict JSON takes a tuple for a list and a mapping for a dataclass, but never text for a number.
        return self._adapter.validate_json(to_json([value], fallback=fields_of), strict=True)[0]

    @functools.cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(list[self.hint], config=ConfigDict(allow_inf_nan=False))  # type: ignore[name-defined]


def describe(path: str, value: Any, hint: Any = Any, default: Any = UNKNOWN, depth: int = 0) -> StateField:
    """Describe a field by its annotation, and where that is silent, by its value."""
    inner, metadata, optional = bare(hint)
    if type(value).__module__ == "numpy" and not is_array(value):
        if value.dtype.kind in "iu":
            metadata = (_integer_range(value.dtype), *metadata)
        value = value.item()
    kind = class_of(UNKNOWN, hint) or (class_of(value, hint) if inner is Any else None)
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
        choices = tuple(kind)
    elif kind and is_collection(kind) and depth < 8:
        element = describe(f"{path}.*", first_element(value), element_hint(value, hint), depth=depth + 1)
    if kind and not choices and depth < 4 and (element is None or hasattr(kind, "_fields")):
        for name, member in members(value, kind).items():
            if not member.computed:
                held = getattr(value, name, UNKNOWN)
                parts[name] = describe(f"{path}.{name}", held, member.hint, member.default, depth + 1)
    if hint is Any and kind:
        hint = kind
        if element and kind in (list, set, dict):
            hint = dict[Any, element.hint] if kind is dict else kind[element.hint]  # type: ignore[name-defined]
    default = value if default is UNKNOWN else default
    low, high = _bounds(metadata, kind)
    start = None if default is UNKNOWN else default
    return StateField(
        path, kind, choices, low, high, optional, _copy(start), None, element, FrozenDict(parts), hint=hint
    )


def _integer_range(dtype: Any) -> types.SimpleNamespace:
    low = -(1 << (8 * dtype.itemsize - 1)) if dtype.kind == "i" else 0
    return types.SimpleNamespace(ge=low, lt=low + (1 << (8 * dtype.itemsize)))


def _copy(value: Any) -> Any:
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


def _choose(choices: tuple[Any, ...], value: Any) -> Any:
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


def _to_array(like: Any, value: Any) -> Any:
    import numpy

    if isinstance(value, Mapping):
        raise TypeError
    array = numpy.asarray(value)
    fits = {"b": "b", "i": "iu", "u": "iu", "f": "iuf"}.get(like.dtype.kind, "")
    if array.shape != like.shape or array.dtype.kind not in fits:
        raise TypeError
    with numpy.errstate(over="ignore"):
        cast = array.astype(like.dtype)
    if not numpy.isfinite(cast).all() or (like.dtype.kind != "f" and (cast != array).any()):
        raise ValueError
    return cast
