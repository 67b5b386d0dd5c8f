"""The data form of a state, which `writing` produces and `reading` rebuilds.

The form is plain msgpack data. Numbers, text, bytes and None stand for themselves. A bare list is a value of
the class that the annotation at its place declares (its fields in order, or a tuple's items), or else a list.
Anything else is `{tag: body}`, where a tag is `#kind` for the standard library and numpy, or a class's name.
A state nested more than `LEVELS` deep is `{"#flat": tokens}`; see `packing.flatten`.
"""

import collections
import datetime
import decimal
import fractions
import functools
import typing
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from ..frozen import BUILTIN_SETS
from ..hints import UNKNOWN, bare, class_of
from ..schema import schema_of

LEVELS = 100
"""Nested mutable values that one thread's stack holds while they are written or read."""
MAX_DEPTH = 200_000
COLLECTIONS: tuple[type, ...] = (
    *(list, tuple, dict, set, frozenset, *BUILTIN_SETS),
    *(collections.deque, collections.defaultdict, collections.OrderedDict),
)
VALUES: dict[type, tuple[Callable[[Any], list[Any]], Callable[..., Any]]] = {
    complex: (lambda value: [value.real, value.imag], complex),
    range: (lambda value: [value.start, value.stop, value.step], range),
    fractions.Fraction: (lambda value: list(value.as_integer_ratio()), lambda a, b: fractions.Fraction(a, b)),
    decimal.Decimal: (lambda value: [str(value)], decimal.Decimal),
    datetime.timedelta: (lambda value: [value.days, value.seconds, value.microseconds], datetime.timedelta),
    datetime.datetime: (lambda value: [value.isoformat()], datetime.datetime.fromisoformat),
    datetime.date: (lambda value: [value.isoformat()], datetime.date.fromisoformat),
}
"""The standard library's immutable values: how each becomes arguments, and the function that rebuilds it."""


class Declared(NamedTuple):
    """What an annotation promises at one place of a state."""

    cls: type | None = None
    element: "Declared | None" = None
    optional: bool = True
    bare: type = list
    """The class that a bare list stands for here."""


ANYTHING = Declared()


def declare(hint: Any) -> Declared:
    inner, _, optional = bare(hint)
    cls = class_of(UNKNOWN, hint)
    if cls is None:
        return ANYTHING
    arguments = [argument for argument in typing.get_args(inner) if argument is not Ellipsis]
    alike = arguments and (cls is not tuple or all(argument == arguments[0] for argument in arguments))
    element = declare(arguments[-1]) if alike else None
    return Declared(
        cls, element, optional, cls if cls is tuple or schema_of(cls).fields is not None else list
    )


declared_root: Callable[[type], Declared] = functools.cache(lambda cls: declare(cls)._replace(optional=False))


@functools.cache
def declared_fields(cls: type) -> tuple[Declared, ...]:
    schema = schema_of(cls)
    return tuple(declare(schema.hints.get(name, Any)) for name in schema.fields or ())


def on_new_stack(depth: int, function: Callable[..., Any], *args: Any) -> Any:
    """Continue a recursion on a new thread, and wait for it. Python's recursion limit counts for each thread."""
    if depth > MAX_DEPTH:
        raise RecursionError
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *args).result()
