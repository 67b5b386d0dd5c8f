"""Renders a picture as rows of terminal characters. A half block shows two pixels, one above the other."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from rich.cells import cell_len
from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style

from ..core.picture import Color, Picture, Text
from .layers import Layer
from .painter import Painter
from .rasterizer import Viewport, checked_color, one_line, text_start

_HALF, _SHADES, _CONTRASTS = "▀", " .:#", (6, 50, 130)
_Letters = dict[int, tuple[str, int]]
"""The text in a row: column to (character, 0xRRGGBB). The column after a wide character holds ""."""


class HalfBlockRenderer:
    """`colors` names a colour system of rich. With None, denser ASCII characters stand for higher contrast."""

    def __init__(self, colors: str | None) -> None:
        self._colors, self._painter, self._image = (
            colors,
            Painter(integer_scale_from=1),
            Image.new("RGB", (0, 0)),
        )

    def rows(self, picture: Picture, columns: int, rows: int) -> list[Sequence[Segment]]:
        layers = self._painter.layers(picture, size := (columns, 2 * rows))
        pixels = self._pixels(layers, picture.background, size).reshape(rows, 2, columns, 3)
        letters: list[_Letters] = [{} for _ in range(rows)]
        for layer in layers:
            for shape in layer.shapes:
                if isinstance(shape, Text):
                    _write(letters, columns, shape, layer.viewport)
        if self._colors:
            pairs = zip(pixels, letters, strict=True)
            return [_colored(row.tobytes(), tuple(text.items()), self._colors) for row, text in pairs]
        contrast = abs(pixels - np.array(picture.background[:3], int)).max(axis=(1, 3))
        return [
            [Segment("".join([text[x][0] if x in text else _SHADES[shade] for x, shade in enumerate(row)]))]
            for row, text in zip(np.digitize(contrast, _CONTRASTS).tolist(), letters, strict=True)
        ]

    def _pixels(self, layers: list[Layer], background: Color, size: tuple[int, int]) -> NDArray[np.uint8]:
        if self._image.size != size:
            self._image = Image.new("RGB", size)
        figures = [
            layer._replace(shapes=tuple([shape for shape in layer.shapes if not isinstance(shape, Text)]))
            for layer in layers
        ]
        for x, y, patch in self._painter.paint_layers(figures, background, size):
            self._image.paste(patch, (x, y))
        return np.asarray(self._image)


def _write(letters: list[_Letters], columns: int, text: Text, viewport: Viewport) -> None:
    x, y = viewport.pixel(text.x, text.y)
    left, top, right, bottom = viewport.box
    if not (
        max(0, top) <= y < min(bottom + 1, 2 * len(letters)) and max(0, left) <= x <= min(right, columns)
    ):
        return
    cells = _cells_of(one_line(text.text), columns)
    start = max(0, min(round(text_start(text, x, len(cells))), columns - len(cells)))
    places = range(start, start + len(cells))
    red, green, blue, *_ = checked_color(text.color)
    # Lines that are apart in the window may fall on one row here.
    near = letters[int(y / 2) :][:2]
    row = next((row for row in near if row.keys().isdisjoint(places)), near[0])
    row |= {column: (cell, red << 16 | green << 8 | blue) for column, cell in zip(places, cells, strict=True)}


def _cells_of(text: str, most: int) -> list[str]:
    cells: list[str] = []
    for character in text:
        width = cell_len(character)
        if len(cells) + width > most:
            break
        if width:
            cells += [character, ""][:width]
        elif cells:
            cells[-1] += character
    return cells


@functools.lru_cache(maxsize=512)
def _colored(
    pixels: bytes, letters: tuple[tuple[int, tuple[str, int]], ...], colors: str
) -> Sequence[Segment]:
    """One row of characters from two rows of pixels. Cached, since most rows repeat from frame to frame."""
    upper, lower = (np.frombuffer(pixels, np.uint8).reshape(2, -1, 3) @ [1 << 16, 1 << 8, 1]).tolist()
    cells = [(" " if a == b else _HALF, a, b) for a, b in zip(upper, lower, strict=True)]
    for column, (character, color) in letters:
        cells[column] = character, color, lower[column]
    return tuple(
        Segment(character * len(list(same)), _style(front, back, colors))
        for (character, front, back), same in itertools.groupby(cells)
    )


@functools.lru_cache(maxsize=4096)
def _style(front: int, back: int, colors: str) -> Style:
    return Style.from_color(_rich_color(front, colors), _rich_color(back, colors))


def _rich_color(color: int, colors: str) -> RichColor:
    if colors != "256":
        return RichColor.parse(f"#{color:06x}")
    # Rich rounds each channel alone, which turns dark greys into loud blues.
    away = _palette() - [color >> 16, color >> 8 & 255, color & 255]
    return RichColor.from_ansi(16 + int((away * away).sum(axis=1).argmin()))


@functools.cache
def _palette() -> NDArray[np.int32]:
    """The 240 colours that no terminal's theme changes."""
    return np.array([RichColor.from_ansi(number).get_truecolor() for number in range(16, 256)], np.int32)
