"""What a game looks like: frozen shapes in world units, with y pointing up.

A shape whose `key` was also in the previous tick's picture glides from where it was. A shape with no key,
or a new one, appears in place. Later shapes cover earlier ones.
"""

from collections.abc import Hashable
from typing import Literal

import msgspec

Color = tuple[int, int, int] | tuple[int, int, int, int]
WHITE: Color = (235, 238, 245)


class Rect(msgspec.Struct, frozen=True):
    """A rectangle around its centre. A `block` has a bevel, and an `outline` is hollow."""

    x: float
    y: float
    width: float
    height: float
    color: Color = WHITE
    key: Hashable = None
    style: Literal["flat", "block", "outline"] = "flat"


class Circle(msgspec.Struct, frozen=True):
    x: float
    y: float
    radius: float
    color: Color = WHITE
    key: Hashable = None


class Line(msgspec.Struct, frozen=True):
    x: float
    y: float
    to_x: float
    to_y: float
    width: float
    color: Color = WHITE
    key: Hashable = None


class Text(msgspec.Struct, frozen=True):
    """One line of text, `size` high and centred on `y`."""

    x: float
    y: float
    text: str
    size: float
    color: Color = WHITE
    key: Hashable = None
    align: Literal["left", "center", "right"] = "center"


Shape = Rect | Circle | Line | Text


class Picture(msgspec.Struct, frozen=True):
    """The part of the world from (`left`, `bottom`) that is `width` by `height`, and what is in it."""

    width: float
    height: float
    shapes: tuple[Shape, ...] = ()
    left: float = 0.0
    bottom: float = 0.0
    background: Color = (14, 16, 24)
