"""Draws the small images and alpha masks that shapes are made of, and caches them."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from ..core.media import load_image
from ..core.picture import Color
from .fonts import font_for
from .polygons import TiledPolygon

_MAX_PIXELS = 16_000_000
_MAX_TEXTURES = 16_384


class TextureCache:
    """`cache(draw, *arguments)` returns `draw(*arguments)`. The cache is emptied when it exceeds its limits."""

    def __init__(self) -> None:
        self._cache: dict[Hashable, Image.Image] = {}
        self._polygons: dict[Hashable, TiledPolygon] = {}
        self._pixels = 0

    def __call__(self, draw: Callable[..., Image.Image], *arguments: Any) -> Image.Image:
        texture = self._cache.get((draw, arguments))
        if texture is None:
            self._make_room()
            texture = self._cache[draw, arguments] = draw(*arguments)
            self._pixels += texture.width * texture.height
        return texture

    def polygon(self, *arguments: Any) -> TiledPolygon:
        """The `TiledPolygon` of these arguments, whose masks count towards the cache's limits."""
        polygon = self._polygons.get(arguments)
        if polygon is None:
            self._make_room()
            polygon = self._polygons[arguments] = TiledPolygon(self._count, *arguments)
        return polygon

    def _count(self, pixels: int) -> None:
        self._pixels += pixels
        self._make_room()

    def _make_room(self) -> None:
        if self._pixels > _MAX_PIXELS or len(self._cache) + len(self._polygons) >= _MAX_TEXTURES:
            self._cache.clear()
            self._polygons.clear()
            self._pixels = 0


def block(width: int, height: int, color: Color) -> Image.Image:
    """A bevelled tile, lit from the top left, with a seam towards its neighbours."""
    side = min(width, height)
    x, y = _grid(width, height)
    inside = _rounded(x, y, width, height, side * 0.035, side * 0.13)
    towards_light = np.minimum(x, y) < np.minimum(width - x, height - y)
    rim = np.clip(side * 0.1 + 0.5 - inside, 0, 1)
    light = (0.1 - 0.2 * y / height) * (1 - rim) + np.where(towards_light, 0.36, -0.3) * rim
    base = np.array(color[:3], np.float32)
    shaded = base + light[..., None] * np.where(light[..., None] > 0, 255 - base, base)
    cover = np.clip(inside + 0.5, 0, 1) * opacity(color)
    return Image.fromarray(np.dstack([shaded, cover]).astype(np.uint8))


def outline(width: int, height: int, alpha: int) -> Image.Image:
    side = min(width, height)
    inside = _rounded(*_grid(width, height), width, height, side * 0.05, side * 0.13)
    return _mask(np.minimum(inside, max(1.0, side * 0.065) - inside), alpha)


def disc(width: int, height: int, x: float, y: float, radius: float, alpha: int) -> Image.Image:
    across, down = _grid(width, height)
    return _mask(radius - np.hypot(across - x, down - y), alpha)


def stroke(
    width: int, height: int, x: float, y: float, dx: float, dy: float, thickness: float, alpha: int
) -> Image.Image:
    """The part of a line from (`x`, `y`), `dx` across and `dy` down, that falls on a texture of this size."""
    across, down = _grid(width, height)
    length = (dx * dx + dy * dy) ** 0.5
    across, down, dx, dy = across - x, down - y, dx / length, dy / length
    along, beside = across * dx + down * dy, across * dy - down * dx
    return _mask(np.minimum(thickness / 2 - abs(beside), length / 2 - abs(along - length / 2)), alpha)


def sprite(path: Path, width: int, height: int, color: Color) -> Image.Image:
    """An image file at a size in pixels, mirrored along a negative side, and tinted."""
    image, size = load_image(path), (abs(width), abs(height))
    enlarged = size[0] >= 2 * image.width and size[1] >= 2 * image.height
    image = image.resize(size, Image.Resampling.NEAREST if enlarged else Image.Resampling.BILINEAR)
    if width < 0:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if height < 0:
        image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return tinted(image, color)


def tinted(image: Image.Image, color: Color) -> Image.Image:
    if min(color) == 255:
        return image
    return ImageChops.multiply(image.convert("RGBA"), Image.new("RGBA", image.size, color))


def turned(angle: float, cache: TextureCache, *texture: Any) -> Image.Image:
    """The texture `cache(*texture)`, turned around its centre."""
    image = cache(*texture)
    if not angle % 90:
        return image.rotate(angle, expand=True)
    # The transparent border smooths the edges.
    bordered = image.convert("RGBA").crop((-1, -1, image.width + 1, image.height + 1))
    return bordered.rotate(angle, Image.Resampling.BILINEAR, expand=True)


def text(line: str, size: int, bold: bool, alpha: int) -> Image.Image:
    """Text with a margin of one pixel at each side, and the middle of its capitals at half height."""
    face = font_for(line, size, bold)
    mask = Image.new("L", (round(face.getlength(line)) + 2, 2 * round(size * 0.62) + 2))
    ImageDraw.Draw(mask).text((1, mask.height // 2 + round(size * 0.35)), line, alpha, face, anchor="ls")
    return mask


def opacity(color: Color) -> int:
    return color[3] if len(color) == 4 else 255


def _grid(width: int, height: int) -> tuple[Any, Any]:
    return np.arange(0.5, width, dtype=np.float32), np.arange(0.5, height, dtype=np.float32)[:, None]


def _rounded(x: Any, y: Any, width: int, height: int, margin: float, corner: float) -> Any:
    """The signed distance of each pixel from the edge of a rounded rectangle; positive inside."""
    over_x = abs(x - width / 2) - (width / 2 - margin - corner)
    over_y = abs(y - height / 2) - (height / 2 - margin - corner)
    outside = np.hypot(np.maximum(over_x, 0), np.maximum(over_y, 0))
    return corner - outside - np.minimum(np.maximum(over_x, over_y), 0)


def _mask(inside: Any, alpha: int) -> Image.Image:
    cover = (np.minimum(np.maximum(inside + 0.5, 0), 1) * alpha).astype(np.uint8)
    return Image.frombytes("L", cover.shape[::-1], cover.tobytes())
