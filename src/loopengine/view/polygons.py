"""Rasterizes a polygon tile by tile, into plain boxes for its inside and small masks for its edges."""

import math
from collections.abc import Callable, Iterator, Sequence

from PIL import Image, ImageDraw

_TILE = 128
_SAMPLES = 4
"""An edge is sampled this many times across and down each pixel."""
_Part = tuple[int, int, int, int, Image.Image | None]
"""Left, top, right and bottom, and a mask unless the box is covered whole."""


class TiledPolygon:
    """A polygon that is turned, scaled to pixels and moved by (`x`, `y`). Each tile is made when it is first needed.

    `left`, `top`, `width` and `height` are its bounds. `on_mask` is told the number of pixels in each new mask.
    """

    def __init__(
        self,
        on_mask: Callable[[int], None],
        points: Sequence[Sequence[float]],
        angle: float,
        scale: float,
        x: float,
        y: float,
        alpha: int,
    ) -> None:
        cos, sin = math.cos(math.radians(angle)) * scale, math.sin(math.radians(angle)) * scale
        across = [x + a * cos - b * sin for a, b in points]
        down = [y - a * sin - b * cos for a, b in points]
        if not math.isfinite(sum(across) + sum(down)):
            raise ValueError("a corner is not finite")
        self.left, self.top = math.floor(min(across)), math.floor(min(down))
        self.width, self.height = math.ceil(max(across)) + 1 - self.left, math.ceil(max(down)) + 1 - self.top
        self._corners = [(a - self.left, b - self.top) for a, b in zip(across, down, strict=True)]
        self._on_mask, self._alpha = on_mask, alpha
        self._tiles: dict[tuple[int, int], list[_Part]] = {}

    def parts(self, left: int, top: int, right: int, bottom: int) -> Iterator[_Part]:
        """The parts of the tiles that overlap a box. All are measured from the corner of the bounds."""
        for y in range(top - top % _TILE, bottom, _TILE):
            for x in range(left - left % _TILE, right, _TILE):
                if (x, y) not in self._tiles:
                    self._tiles[x, y] = self._tile(x, y)
                yield from self._tiles[x, y]

    def _tile(self, x: int, y: int) -> list[_Part]:
        width, height = min(_TILE, self.width - x), min(_TILE, self.height - y)
        mask = Image.new("L", (width * _SAMPLES, height * _SAMPLES))
        corners = [((across - x) * _SAMPLES, (down - y) * _SAMPLES) for across, down in self._corners]
        ImageDraw.Draw(mask).polygon(corners, self._alpha)
        mask = mask.reduce(_SAMPLES)
        if max(self.width, self.height) <= _TILE:
            self._on_mask(width * height)
            return [(x, y, x + width, y + height, mask)]
        if not (covered := mask.getbbox()):
            return []
        # Blending through a mask is slow, so the mask is cut to the box outside which all is covered or empty.
        left, top, right, bottom = covered
        mask = mask.crop(covered)
        x, y, width, height = x + left, y + top, right - left, bottom - top
        if not (open_box := mask.point([255] * self._alpha + [0] * (256 - self._alpha)).getbbox()):
            return [(x, y, x + width, y + height, None)]
        left, top, right, bottom = open_box
        self._on_mask((right - left) * (bottom - top))
        around = (
            (0, 0, width, top),
            (0, bottom, width, height),
            (0, top, left, bottom),
            (right, top, width, bottom),
        )
        solid: list[_Part] = [(x + a, y + b, x + c, y + d, None) for a, b, c, d in around if a < c and b < d]
        return [*solid, (x + left, y + top, x + right, y + bottom, mask.crop(open_box))]
