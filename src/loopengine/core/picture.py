"""What a game looks and sounds like: frozen shapes in world units, with y pointing up, and sounds.

A shape whose `key` was also in the previous tick's picture is interpolated between its two positions, and between
its two angles by the shorter way round. A shape with no key, or with a new one, is drawn where it is. Later shapes
cover earlier ones. Angles are in degrees, anticlockwise, around the shape's (`x`, `y`).
"""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec.structs import force_setattr, replace

from .assets import Assets
from .errors import RunError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Color = tuple[int, int, int] | tuple[int, int, int, int]
"""Red, green, blue and optionally alpha, each from 0 to 255."""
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
    angle: float = 0.0


class Circle(msgspec.Struct, frozen=True):
    """A circle, by its centre and its radius."""

    x: float
    y: float
    radius: float
    color: Color = WHITE
    key: Hashable = None


class Line(msgspec.Struct, frozen=True):
    """A straight line between two points."""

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


class Sprite(msgspec.Struct, frozen=True):
    """An image file, stretched over a rectangle around its centre. A negative width or height mirrors the image.

    The path `image` is relative to the game's own file. `color` multiplies the image's channels, so white changes
    nothing. An image enlarged to twice its size or more keeps sharp pixels.
    """

    x: float
    y: float
    width: float
    height: float
    image: str | Path
    angle: float = 0.0
    color: Color = (255, 255, 255)
    key: Hashable = None


class Polygon(msgspec.Struct, frozen=True):
    """A filled polygon, convex or not. Its corners `points` are turned by `angle`, then moved by (`x`, `y`).

    The corners of a keyed polygon are interpolated too, while their number stays the same.
    """

    points: Sequence[Sequence[float]]
    color: Color = WHITE
    key: Hashable = None
    x: float = 0.0
    y: float = 0.0
    angle: float = 0.0

    def __post_init__(self) -> None:
        try:
            points = tuple([(float(x), float(y)) for x, y in self.points])
        except (TypeError, ValueError):
            raise RunError(f"a polygon's points are pairs of numbers, not {self.points!r:.80}") from None
        force_setattr(self, "points", points)


Shape = Rect | Circle | Line | Text | Pixels | Sprite | Polygon
"""Anything that a picture can hold."""


class Sound(msgspec.Struct, frozen=True):
    """A sound file, relative to the game's own file, that plays whenever `count` rises.

    `count` is how often the event has happened, such as `state.shots`, so a view that skips or repeats ticks still
    plays each event. With `loop`, the file instead repeats for as long as the picture holds the sound. `volume` is
    from 0 to 1, and a `pitch` of 2 plays twice as fast. `key` tells apart two sounds with the same file.
    """

    file: str | Path
    count: int = 1
    volume: float = 1.0
    pitch: float = 1.0
    loop: bool = False
    key: Hashable = None


class Inset(msgspec.Struct, frozen=True):
    """Another picture, such as a map or one side of a split screen, fitted into a rectangle around its centre.

    The rectangle is placed like the shapes of a `hud`. The inner picture's sounds are not played.
    """

    x: float
    y: float
    width: float
    height: float
    picture: "Picture"


class Picture(msgspec.Struct, frozen=True):
    """The shapes in a box of the world. The box is `width` by `height`, with its corner at (`left`, `bottom`).

    The box is the camera, and is interpolated between ticks. The shapes in `hud` cover the others and move with the
    camera: their (0, 0) is the box's lower left corner.
    """

    width: float
    height: float
    shapes: tuple[Shape, ...] = ()
    left: float = 0.0
    bottom: float = 0.0
    background: Color = (14, 16, 24)
    hud: tuple[Shape, ...] = ()
    sounds: tuple[Sound, ...] = ()
    insets: tuple[Inset, ...] = ()
    """Drawn over `shapes` and under `hud`."""
    assets: Assets = Assets()
    """Finds the files of sprites and sounds. `World.draw` fills this in."""

    def follow(
        self, x: float, y: float, within: tuple[float, float, float, float] | None = None
    ) -> "Picture":
        """This picture with its box centred on (`x`, `y`), but kept `within` (left, bottom, right, top)."""
        if within is not None:
            x = _centre_within(x, self.width, within[0], within[2])
            y = _centre_within(y, self.height, within[1], within[3])
        return replace(self, left=x - self.width / 2, bottom=y - self.height / 2)

    def inner(self, inset: Inset) -> "Picture":
        """An inset's picture, with this picture's assets if it has none."""
        return inset.picture if inset.picture.assets.folders else replace(inset.picture, assets=self.assets)


def _centre_within(centre: float, size: float, low: float, high: float) -> float:
    if high - low <= size:
        return (low + high) / 2
    return min(max(centre, low + size / 2), high - size / 2)
