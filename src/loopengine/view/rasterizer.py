"""Turns shapes, which are in world units, into blits: boxes of pixels to copy onto an image."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple, cast

from msgspec.structs import replace
from PIL import Image

from ..core.assets import Assets
from ..core.errors import RunError
from ..core.media import load_image
from ..core.picture import Circle, Color, Line, Picture, Pixels, Polygon, Rect, Sprite, Text
from . import textures
from .textures import TextureCache, opacity

MAX_CHARACTERS = 200
MAX_TEXT_PIXELS = 400
_STRIP, _TILE = 64, 128
_CACHED_PIXELS, _CACHED_TURNED_PIXELS = 4_000_000, 160_000
"""Of a sprite that is larger on the screen, only the visible part is sampled, each time that it moves."""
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

    def moved_to(self, left: int, top: int) -> "Viewport":
        """The same viewport on a screen whose corner is at (`left`, `top`) of a larger screen."""
        box = self.box[0] + left, self.box[1] + top, self.box[2] + left, self.box[3] + top
        return Viewport(self.scale, self.x + left, self.y + top, box)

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
    """Makes the blits of a shape. They are clipped to the picture's box, except for text that starts inside it."""

    def __init__(self, viewport: Viewport, assets: Assets, cache: TextureCache, bold: bool) -> None:
        self.viewport, self._assets, self._texture, self._bold = viewport, assets, cache, bold
        _, x, y, (left, top, right, bottom) = viewport
        self._tiles = (
            *(left - (left - x) % _TILE, top - (top - y) % _TILE),
            *(right + (x - right) % _TILE, bottom + (y - bottom) % _TILE),
        )
        """The picture's box, grown to a grid that is fixed in the world, so that a moving camera reuses textures."""

    def blits(self, shape: Any) -> Sequence[Blit]:
        if not (rasterize := _method_for(shape.__class__)):
            raise RunError(
                f"cannot draw {shape!r:.80}: a picture holds Rect, Circle, Line, Polygon, Sprite, Text and Pixels"
            )
        if rasterize is not Rasterizer._pixels and (color := checked_color(shape.color)) != shape.color:
            shape = replace(shape, color=color)
        try:
            return rasterize(self, shape)
        except (OverflowError, ValueError):
            # A body that flew off to NaN or infinity is nowhere on the screen.
            return ()

    def _rect(self, rect: Rect) -> Sequence[Blit]:
        if rect.angle:
            return self._turned_rect(rect)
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
            return self._placed(texture, left, top, color if hollow else None)
        return [(*box, color[:3] if hollow else texture, texture)]

    def _turned_rect(self, rect: Rect) -> Sequence[Blit]:
        scale = self.viewport.scale
        width, height = round(abs(rect.width) * scale), round(abs(rect.height) * scale)
        if rect.style == "block" and min(width, height) >= _STYLED_FROM and width * height <= _STYLED_TO**2:
            return self._turned(rect, width, height, textures.block, width, height, rect.color)
        x, y = abs(rect.width) / 2, abs(rect.height) / 2
        points = [(-x, -y), (x, -y), (x, y), (-x, y)]
        if rect.style == "outline":
            x, y = max(0, x - 2 / scale), max(0, y - 2 / scale)
            points += [points[0], (-x, -y), (-x, y), (x, y), (x, -y), (-x, -y)]
        return self._polygon(Polygon(points, rect.color, None, rect.x, rect.y, rect.angle))

    def _polygon(self, polygon: Polygon) -> Sequence[Blit]:
        """A polygon is drawn in tiles, so that only its visible part costs time, and its inside is a plain fill."""
        if len(polygon.points) < 3:
            return ()
        x, y = map(_quarters, self.viewport.pixel(polygon.x, polygon.y))
        color, blits = polygon.color, list[Blit]()
        scale = self.viewport.scale
        angle = polygon.angle and _rounded_angle(polygon.angle, _reach(polygon.points) * scale)
        place = angle, scale, x % 1, y % 1
        tiles = self._texture.polygon(polygon.points, *place, opacity(color))
        x, y = math.floor(x) + tiles.left, math.floor(y) + tiles.top
        left, top, right, bottom = self._clip(x, y, x + tiles.width, y + tiles.height)
        if left >= right or top >= bottom or max(tiles.width, tiles.height) > _FAR / 1000:
            return ()
        for across, down, to_x, to_y, mask in tiles.parts(left - x, top - y, right - x, bottom - y):
            if mask:
                blits += self._placed(mask, x + across, y + down, color)
            elif (box := self._clip(x + across, y + down, x + to_x, y + to_y))[0] < box[2] and box[1] < box[
                3
            ]:
                blits.append((*box, color, None))
        return blits

    def _sprite(self, sprite: Sprite) -> Sequence[Blit]:
        width, height = sprite_size(sprite.width, sprite.height, self.viewport.scale)
        if not (width and height):
            return ()
        if abs(width * height) > (_CACHED_TURNED_PIXELS if sprite.angle else _CACHED_PIXELS):
            return self._large_sprite(sprite, width, height)
        path = self._assets.path(sprite.image)
        return self._turned(sprite, width, height, textures.sprite, path, width, height, sprite.color)

    def _turned(self, shape: Rect | Sprite, width: int, height: int, *texture: Any) -> Sequence[Blit]:
        """Centres a texture on the shape."""
        x, y = self.viewport.pixel(shape.x, shape.y)
        reach, (left, top, right, bottom) = math.hypot(width, height) / 2, self.viewport.box
        if not (left - reach < x < right + reach and top - reach < y < bottom + reach):
            return ()
        if angle := _rounded_angle(shape.angle, reach):
            image = self._texture(textures.turned, angle, self._texture, *texture)
        else:
            image = self._texture(*texture)
        return self._placed(
            image, math.floor(x - image.width / 2 + 0.501), math.floor(y - image.height / 2 + 0.501)
        )

    def _large_sprite(self, sprite: Sprite, width: int, height: int) -> Sequence[Blit]:
        x, y = self.viewport.pixel(sprite.x, sprite.y)
        cos, sin = math.cos(math.radians(sprite.angle)), math.sin(math.radians(sprite.angle))
        across, down = (abs(width * cos) + abs(height * sin)) / 2, (abs(width * sin) + abs(height * cos)) / 2
        left, top, right, bottom = self._clip(
            *(round(x - across), round(y - down), round(x + across), round(y + down))
        )
        if left >= right or top >= bottom:
            return ()
        image = load_image(self._assets.path(sprite.image))
        if sprite.angle and image.mode == "RGB":
            image = image.convert("RGBA")
        # The matrix takes a pixel of the box to a pixel of the image.
        a, b = cos * image.width / width, -sin * image.width / width
        d, e = sin * image.height / height, cos * image.height / height
        c, f = (
            image.width / 2 + a * (left - x) + b * (top - y),
            image.height / 2 + d * (left - x) + e * (top - y),
        )
        part = image.transform((right - left, bottom - top), Image.Transform.AFFINE, (a, b, c, d, e, f))
        return self._placed(textures.tinted(part, sprite.color), left, top)

    def _placed(
        self, texture: Image.Image, left: int, top: int, color: Color | None = None
    ) -> Sequence[Blit]:
        """The clipped blit of an image, or of a mask if it has a `color`."""
        width, height = texture.size
        whole = left, top, left + width, top + height
        if (box := self._clip(*whole)) != whole:
            if box[0] >= box[2] or box[1] >= box[3]:
                return ()
            texture = texture.crop((box[0] - left, box[1] - top, box[2] - left, box[3] - top))
        if color:
            return [(*box, color[:3], texture)]
        return [(*box, texture, texture if texture.mode == "RGBA" else None)]

    def _circle(self, circle: Circle) -> Sequence[Blit]:
        scale, origin_x, origin_y, box = self.viewport
        x, y = round((origin_x + circle.x * scale) * 4) / 4, round((origin_y - circle.y * scale) * 4) / 4
        radius = max(0.7, round(circle.radius * scale * 4) / 4)
        reach = math.ceil(radius) + 1
        left, top, side = int(x) - reach + 1, int(y) - reach + 1, 2 * reach - 1
        if box[0] <= left <= box[2] - side and box[1] <= top <= box[3] - side and circle.radius > 0:
            mask = self._texture(textures.disc, side, side, x - left, y - top, radius, opacity(circle.color))
            return [(left, top, left + side, top + side, circle.color[:3], mask)]
        left, top, right, bottom = self._bounding_box(x, y, x, y, radius)
        if left >= right or top >= bottom or circle.radius <= 0 or radius > _FAR:
            return ()
        place = right - left, bottom - top, x - left, y - top
        mask = self._texture(textures.disc, *place, radius, opacity(circle.color))
        return self._placed(mask, left, top, circle.color)

    def _line(self, line: Line) -> Sequence[Blit]:
        return list(self._line_strips(line))

    def _line_strips(self, line: Line) -> Iterator[Blit]:
        """A slanted line is drawn in short strips, so that its cost grows with its length and not its area."""
        if line.x == line.to_x or line.y == line.to_y:
            middle = (line.x + line.to_x) / 2, (line.y + line.to_y) / 2
            size = (
                (line.width, line.to_y - line.y) if line.x == line.to_x else (line.to_x - line.x, line.width)
            )
            yield from self._rect(Rect(*middle, *size, line.color, line.key))
            return
        (x, y), (to_x, to_y) = self.viewport.pixel(line.x, line.y), self.viewport.pixel(line.to_x, line.to_y)
        scale = self.viewport.scale
        dx, dy, thickness = (line.to_x - line.x) * scale, (line.y - line.to_y) * scale, line.width * scale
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
                place = box[2] - box[0], box[3] - box[1], round(x - box[0], 3), round(y - box[1], 3)
                mask = self._texture(textures.stroke, *place, dx, dy, thickness, opacity(color))
                yield from self._placed(mask, box[0], box[1], color)

    def _text(self, text: Text) -> Sequence[Blit]:
        size, words = min(MAX_TEXT_PIXELS, round(text.size * self.viewport.scale)), one_line(text.text)
        if size < 1 or not words:
            return ()
        mask = self._texture(textures.text, words, size, self._bold, opacity(text.color))
        x, y = self.viewport.pixel(text.x, text.y)
        left, top = round(text_start(text, x, mask.width - 2)) - 1, round(y) - mask.height // 2
        box = self.viewport.box
        if not (box[0] <= x <= box[2] and box[1] <= y <= box[3]):
            return self._placed(mask, left, top, text.color)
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
        top, bottom = math.floor(min(y, to_y) - reach), math.ceil(max(y, to_y) + reach)
        tiles = self._tiles
        return max(left, tiles[0]), max(top, tiles[1]), min(right, tiles[2]), min(bottom, tiles[3])

    def _clip(self, left: int, top: int, right: int, bottom: int) -> Box:
        box = self.viewport.box
        if left >= box[0] and top >= box[1] and right <= box[2] and bottom <= box[3]:
            return left, top, right, bottom
        return max(left, box[0]), max(top, box[1]), min(right, box[2]), min(bottom, box[3])


@functools.cache
def _method_for(kind: type) -> Callable[[Rasterizer, Any], Sequence[Blit]] | None:
    methods: dict[type, Callable[[Rasterizer, Any], Sequence[Blit]]] = {
        Rect: Rasterizer._rect,
        Circle: Rasterizer._circle,
        Line: Rasterizer._line,
        Polygon: Rasterizer._polygon,
        Sprite: Rasterizer._sprite,
        Text: Rasterizer._text,
        Pixels: Rasterizer._pixels,
    }
    return next((method for shape, method in methods.items() if issubclass(kind, shape)), None)


@functools.lru_cache(maxsize=4096)
def sprite_size(width: float, height: float, scale: float) -> tuple[int, int]:
    """A sprite's signed size in pixels. A side that is not 0 has a pixel at least."""
    wide, high = (round(side * scale) or (side > 0) - (side < 0) for side in map(float, (width, height)))
    return wide, high


def _rounded_angle(angle: float, reach: float) -> float:
    """Rounds an angle, so that textures are reused. A corner `reach` pixels out is off by half a pixel at most."""
    steps = 8 * math.ceil(reach * math.tau / 8) or 8
    return round(angle * steps / 360) % steps * 360 / steps


@functools.lru_cache(maxsize=4096)
def _reach(points: Sequence[Sequence[float]]) -> float:
    return max(math.hypot(x, y) for x, y in points)


def one_line(text: object) -> str:
    """The first `MAX_CHARACTERS` of a text, with a space in place of each control character."""
    return "".join([c if c.isprintable() else " " for c in str(text)[:MAX_CHARACTERS]])


def text_start(text: Text, x: float, width: float) -> float:
    return x if text.align == "left" else x - width if text.align == "right" else x - width / 2


def _faded(color: Color, share: float) -> Color:
    return *color[:3], round(opacity(color) * max(share, 0))


def _quarters(pixels: float) -> float:
    return round(pixels * 4) / 4
