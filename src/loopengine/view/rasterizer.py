"""Turns shapes, which are in world units, into blits: boxes of pixels to copy onto an image."""

import functools
import math
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import NamedTuple, cast

from msgspec.structs import replace
from PIL import Image

from ..core.errors import RunError
from ..core.picture import Circle, Color, Line, Picture, Pixels, Rect, Shape, Text
from . import textures
from .textures import TextureCache, opacity

MAX_CHARACTERS = 200
MAX_TEXT_PIXELS = 400
_STRIP = 64
_MODES: dict[float, str] = {1: "L", 3: "RGB", 4: "RGBA"}
_FAR = 1e9
_STYLED_FROM, _STYLED_TO = 6, 400

Box = tuple[int, int, int, int]
"""Left, top, right and bottom in pixels, the last two exclusive."""
Blit = tuple[int, int, int, int, Color | Image.Image, Image.Image | None]
"""A box, the colour or image that fills the box, and an optional alpha mask."""


class Viewport(NamedTuple):
    """Maps world units to pixels: pixels per unit, the pixel of the world's origin, and the picture's box."""

    scale: float
    x: int
    y: int
    box: Box

    @classmethod
    def fit(cls, picture: Picture, size: tuple[int, int], integer_scale_from: float) -> "Viewport":
        """The largest centred viewport. A scale of `integer_scale_from` or more is rounded down."""
        check_bounds(picture)
        scale = min(size[0] / picture.width, size[1] / picture.height)
        if scale >= integer_scale_from:
            scale = math.floor(scale + 1e-9)
        width, height = round(picture.width * scale), round(picture.height * scale)
        left, top = (size[0] - width) // 2, (size[1] - height) // 2
        x, y = round(left - picture.left * scale), round(top + height + picture.bottom * scale)
        return cls(scale, x, y, (left, top, left + width, top + height))

    def pixel(self, x: float, y: float) -> tuple[float, float]:
        return self.x + x * self.scale, self.y - y * self.scale


def check_bounds(picture: Picture) -> None:
    sides = picture.width, picture.height
    if not (min(sides) > 1e-9 and math.isfinite(sum(sides) + picture.left + picture.bottom)):
        raise RunError(
            f"cannot draw a picture of {picture.width} by {picture.height} from ({picture.left}, "
            f"{picture.bottom}): its size must be above 0 and its corner finite"
        )


@functools.lru_cache(maxsize=4096)
def checked_color(color: Color) -> Color:
    """The colour with each channel clamped to 0..255, so that a fade that overshoots does not wrap around."""
    # Pillow would take the first three letters of a name, so that "red" passes and "green" does not.
    if not (
        isinstance(color, tuple) and len(color) in (3, 4) and all(isinstance(n, Integral) for n in color)
    ):
        raise RunError(f"cannot draw in {color!r:.80}: a colour is a tuple of 3 or 4 integers from 0 to 255")
    return cast(Color, tuple(min(255, max(0, int(n))) for n in color))


class Rasterizer:
    """Makes the blits of a shape. All but text are clipped to the picture's box."""

    def __init__(self, viewport: Viewport, cache: TextureCache, bold: bool) -> None:
        self.viewport, self._texture, self._bold = viewport, cache, bold

    def blits(self, shape: Shape) -> Sequence[Blit]:
        if not isinstance(shape, Shape):
            raise RunError(f"cannot draw {shape!r:.80}: a picture holds Rect, Circle, Line, Text and Pixels")
        if not isinstance(shape, Pixels) and (color := checked_color(shape.color)) != shape.color:
            shape = replace(shape, color=color)
        try:
            if isinstance(shape, Rect):
                return self._rect(shape)
            if isinstance(shape, Circle):
                return self._circle(shape)
            if isinstance(shape, Line):
                return list(self._line(shape))
            if isinstance(shape, Pixels):
                return self._pixels(shape)
            return self._text(shape)
        except (OverflowError, ValueError):
            # A body that flew off to NaN or infinity is nowhere on the screen.
            return ()

    def _rect(self, rect: Rect) -> Sequence[Blit]:
        scale, x, y, bounds = self.viewport
        wide, high, color = abs(rect.width) * scale, abs(rect.height) * scale, rect.color
        x_from, y_from = x + rect.x * scale - wide / 2, y - rect.y * scale - high / 2
        left, top = math.floor(x_from + 0.501), math.floor(y_from + 0.501)
        if rect.key is None:
            # Rounded edges leave no gap between neighbours. A rounded size stays steady while a shape moves.
            right, bottom = math.floor(x_from + wide + 0.501), math.floor(y_from + high + 0.501)
        else:
            right, bottom = left + round(wide), top + round(high)
        if wide < 1 or high < 1:
            # The square root keeps a wall or paddle that is thinner than a pixel visible on a terminal.
            color = _faded(color, math.sqrt(min(wide, 1) * min(high, 1)))
            if wide < 1:
                left, right = (middle := math.floor(x_from + wide / 2)), middle + 1
            if high < 1:
                top, bottom = (middle := math.floor(y_from + high / 2)), middle + 1
        if right <= bounds[0] or left >= bounds[2] or bottom <= bounds[1] or top >= bounds[3]:
            return ()
        width, height = right - left, bottom - top
        box = self._clip(left, top, right, bottom)
        if rect.style == "flat":
            return [(*box, color, None)]
        hollow = rect.style == "outline"
        if min(width, height) < _STYLED_FROM:
            return [(*box, _faded(color, 0.45) if hollow else color, None)]
        if hollow and (min(width, height) > _STYLED_TO / 4 or max(width, height) > _STYLED_TO):
            edges = [(left, top, right, top + 2), (left, bottom - 2, right, bottom)]
            edges += [(left, top + 2, left + 2, bottom - 2), (right - 2, top + 2, right, bottom - 2)]
            cuts = [self._clip(*edge) for edge in edges]
            return [(*cut, color, None) for cut in cuts if cut[0] < cut[2] and cut[1] < cut[3]]
        if width * height > _STYLED_TO**2:
            return [(*box, color, None)]
        if hollow:
            texture = self._texture(textures.outline, width, height, opacity(color))
        else:
            texture = self._texture(textures.block, width, height, color)
        if box != (left, top, right, bottom):
            texture = texture.crop((box[0] - left, box[1] - top, box[2] - left, box[3] - top))
        return [(*box, color[:3] if hollow else texture, texture)]

    def _circle(self, circle: Circle) -> Sequence[Blit]:
        x, y = self.viewport.pixel(circle.x, circle.y)
        radius = max(0.7, _quarters(circle.radius * self.viewport.scale))
        left, top, right, bottom = self._bounding_box(x, y, x, y, radius)
        if left >= right or top >= bottom or circle.radius <= 0 or radius > _FAR:
            return ()
        place = right - left, bottom - top, _quarters(x - left), _quarters(y - top)
        mask = self._texture(textures.disc, *place, radius, opacity(circle.color))
        return [(left, top, right, bottom, circle.color[:3], mask)]

    def _line(self, line: Line) -> Iterator[Blit]:
        """A slanted line is drawn in short strips, so that its cost grows with its length and not its area."""
        if line.x == line.to_x or line.y == line.to_y:
            middle = (line.x + line.to_x) / 2, (line.y + line.to_y) / 2
            size = (
                (line.width, line.to_y - line.y) if line.x == line.to_x else (line.to_x - line.x, line.width)
            )
            yield from self._rect(Rect(*middle, *size, line.color, line.key))
            return
        (x, y), (to_x, to_y) = self.viewport.pixel(line.x, line.y), self.viewport.pixel(line.to_x, line.to_y)
        dx, dy, thickness = to_x - x, to_y - y, line.width * self.viewport.scale
        color, thickness = _faded(line.color, min(thickness, 1)), max(thickness, 1)
        left, top, right, bottom = self._bounding_box(x, y, to_x, to_y, thickness / 2)
        if left >= right or top >= bottom or not (1e-3 < math.hypot(dx, dy) < _FAR and thickness < _FAR):
            return
        flat = abs(dx) >= abs(dy)
        for start in range(left, right, _STRIP) if flat else range(top, bottom, _STRIP):
            if flat:
                ends = [y + (at - x) * dy / dx for at in (start, start + _STRIP)]
                _, low, _, high = self._bounding_box(x, ends[0], x, ends[1], thickness)
                box = start, max(top, low), min(right, start + _STRIP), min(bottom, high)
            else:
                ends = [x + (at - y) * dx / dy for at in (start, start + _STRIP)]
                low, _, high, _ = self._bounding_box(ends[0], y, ends[1], y, thickness)
                box = max(left, low), start, min(right, high), min(bottom, start + _STRIP)
            if box[0] < box[2] and box[1] < box[3]:
                place = box[2] - box[0], box[3] - box[1], x - box[0], y - box[1]
                yield *box, color[:3], textures.stroke(*place, dx, dy, thickness, opacity(color))

    def _text(self, text: Text) -> Sequence[Blit]:
        size, words = min(MAX_TEXT_PIXELS, round(text.size * self.viewport.scale)), one_line(text.text)
        if size < 1 or not words:
            return ()
        mask = self._texture(textures.text, words, size, self._bold, opacity(text.color))
        x, y = self.viewport.pixel(text.x, text.y)
        left, top = round(text_start(text, x, mask.width - 2)) - 1, round(y) - mask.height // 2
        if max(abs(left), abs(top)) > _FAR:
            return ()
        return [(left, top, left + mask.width, top + mask.height, text.color[:3], mask)]

    def _pixels(self, pixels: Pixels) -> Sequence[Blit]:
        columns, rows = pixels.columns, pixels.rows
        if min(columns, rows) < 1 or not (mode := _MODES.get(len(pixels.data) / (columns * rows))):
            raise RunError(f"cannot draw {len(pixels.data)} bytes as {columns} by {rows} pixels")
        x, y = self.viewport.pixel(pixels.x - pixels.width / 2, pixels.y + pixels.height / 2)
        x, y = round(x), round(y)
        width, height = (round(side * self.viewport.scale) for side in (pixels.width, pixels.height))
        left, top, right, bottom = box = self._clip(x, y, x + width, y + height)
        if left >= right or top >= bottom or max(width, height) > _FAR:
            return ()
        # Only the visible part is scaled. Enlarged pixels stay sharp, and reduced ones are averaged.
        visible = (
            (left - x) * columns / width,
            (top - y) * rows / height,
            (right - x) * columns / width,
            (bottom - y) * rows / height,
        )
        resampling = Image.Resampling.NEAREST if width >= columns and height >= rows else Image.Resampling.BOX
        image = Image.frombytes(mode, (columns, rows), pixels.data)
        image = image.resize((right - left, bottom - top), resampling, visible)
        return [(*box, image, image if mode == "RGBA" else None)]

    def _bounding_box(self, x: float, y: float, to_x: float, to_y: float, reach: float) -> Box:
        reach += 1
        left, right = math.floor(min(x, to_x) - reach), math.ceil(max(x, to_x) + reach)
        return self._clip(left, math.floor(min(y, to_y) - reach), right, math.ceil(max(y, to_y) + reach))

    def _clip(self, left: int, top: int, right: int, bottom: int) -> Box:
        box = self.viewport.box
        if left >= box[0] and top >= box[1] and right <= box[2] and bottom <= box[3]:
            return left, top, right, bottom
        return max(left, box[0]), max(top, box[1]), min(right, box[2]), min(bottom, box[3])


def one_line(text: object) -> str:
    """The first `MAX_CHARACTERS` of a text, with a space in place of each control character."""
    return "".join([c if c.isprintable() else " " for c in str(text)[:MAX_CHARACTERS]])


def text_start(text: Text, x: float, width: float) -> float:
    return x if text.align == "left" else x - width if text.align == "right" else x - width / 2


def _faded(color: Color, share: float) -> Color:
    return *color[:3], round(opacity(color) * max(share, 0))


def _quarters(pixels: float) -> float:
    return round(pixels * 4) / 4
