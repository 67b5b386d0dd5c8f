"""What a game looks like: frozen shapes in world units, with y pointing up.

A shape whose `key` was also in the previous tick's picture is interpolated between its two positions. A shape with
no key, or with a new one, is drawn where it is. Later shapes cover earlier ones.
"""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Literal

import msgspec

from .errors import RunError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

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


class Pixels(msgspec.Struct, frozen=True):
    """A bitmap, stretched over a rectangle around its centre. Make one with `from_array`.

    `data` holds the rows from the top, with 1 (grey), 3 (RGB) or 4 (RGBA) bytes for each pixel.
    """

    x: float
    y: float
    width: float
    height: float
    data: bytes
    columns: int
    rows: int
    key: Hashable = None

    @classmethod
    def from_array(
        cls, x: float, y: float, width: float, height: float, array: "ArrayLike", key: Hashable = None
    ) -> "Pixels":
        """Copies integers from 0 to 255, of shape (rows, columns) or (rows, columns, 1, 3 or 4)."""
        import numpy as np

        values = np.asarray(array)
        if values.ndim < 2 or values.shape[2:] not in ((), (1,), (3,), (4,)) or not values.size:
            raise RunError(
                f"cannot draw an array of shape {values.shape}: pixels are rows, columns, and 1, 3 or 4 channels"
            )
        if values.dtype.kind not in "iu":
            raise RunError(f"cannot draw an array of {values.dtype}: pixels are integers from 0 to 255")
        if values.dtype != np.uint8:
            values = values.astype(np.int64).clip(0, 255).astype(np.uint8)
        return cls(x, y, width, height, values.tobytes(), values.shape[1], values.shape[0], key)


Shape = Rect | Circle | Line | Text | Pixels


class Picture(msgspec.Struct, frozen=True):
    """The shapes in a box of the world. The box is `width` by `height`, with its corner at (`left`, `bottom`)."""

    width: float
    height: float
    shapes: tuple[Shape, ...] = ()
    left: float = 0.0
    bottom: float = 0.0
    background: Color = (14, 16, 24)
