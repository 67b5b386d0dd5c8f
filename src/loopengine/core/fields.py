"""The type and range of a field of the state, and the check of a value against them."""

import enum
import math
import reprlib
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import PydanticUserError, ValidationError

from .conversion import convert, for_setter
from .errors import RefusedError
from .frozen import FrozenDict, freeze, is_array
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
    """The places of a tuple of fixed length."""
    constrained: bool = False
    """Its annotation has pydantic constraints beyond bounds."""
    takes: Any = None
    """For a property, what its setter is annotated to take besides."""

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
        try:
            return for_setter(self, value) if self.takes else convert(self, value)
        except (
            ValueError,
            TypeError,
            AttributeError,
            OverflowError,
            RecursionError,
            PydanticUserError,
        ) as error:
            why = f" ({error.errors()[0]['msg']})" if isinstance(error, ValidationError) else ""
            raise RefusedError(
                f'"{self.path}" takes {self.summary}, not {reprlib.repr(value)}{why}'
            ) from None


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
        choices = None if issubclass(kind, enum.Flag) else tuple(kind)
    elif kind and is_collection(kind) and depth < 8:
        element = describe(f"{path}.*", first_element(value), element_hint(value, hint), depth=depth + 1)
        if inner is Any and isinstance(value, list | tuple | dict):
            held = value.values() if isinstance(value, dict) else value
            if len(kinds := set(map(type, held))) > 1:
                element = StateField(f"{path}.*", float if kinds == {int, float} else None)
    if (
        kind
        and not issubclass(kind, enum.Enum)
        and depth < 4
        and (element is None or hasattr(kind, "_fields"))
    ):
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
        _copy(start),
        element=element,
        members=FrozenDict(parts),
        hint=hint,
        key=key,
        places=places,
        constrained=any(_constrains(part) for note in metadata for part in getattr(note, "metadata", [note])),
    )


def _constrains(note: Any) -> bool:
    theirs = type(note).__module__.startswith(("pydantic", "annotated_types"))
    return theirs and not any(hasattr(note, bound) for bound in ("ge", "gt", "le", "lt"))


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
