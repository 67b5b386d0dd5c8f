"""A picture as rows of characters. A character is two pixels, one above the other."""

import functools
import itertools

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from PIL import Image
from rich.cells import cell_len
from rich.color import Color as Ink
from rich.segment import Segment
from rich.style import Style

from ..core.picture import Picture, Text
from .painter import Painter
from .sprites import Lens, check_color, one_line, text_start

_Cell = tuple[str, int, int]
"""A character, its colour and the colour behind it, each as 0xRRGGBB."""


class Cells:
    """`colors` is a colour system of rich's. With none, ASCII is denser where the picture stands out more."""

    def __init__(self, colors: str | None) -> None:
        self._colors, self._painter, self._image = colors, Painter(whole_from=1), Image.new("RGB", (0, 0))

    def rows(self, picture: Picture, columns: int, rows: int) -> list[list[Segment]]:
        size = columns, 2 * rows
        if self._image.size != size:
            self._image = Image.new("RGB", size)
        figures = tuple([shape for shape in picture.shapes if not isinstance(shape, Text)])
        for x, y, patch in self._painter.paint(replace(picture, shapes=figures), size):
            self._image.paste(patch, (x, y))
        pixels = np.asarray(self._image).astype(np.int32)
        grid: list[list[_Cell]]
        if self._colors:
            packed = (pixels @ [1 << 16, 1 << 8, 1]).tolist()
            grid = [list(zip(itertools.repeat("▀"), *packed[y : y + 2])) for y in range(0, 2 * rows, 2)]
        else:
            contrast = abs(pixels - picture.background[:3]).max(axis=2).reshape(rows, 2, columns).max(axis=1)
            grid = [[(" .:#"[d], 0, 0) for d in row] for row in np.digitize(contrast, [6, 50, 130]).tolist()]
        lens = Lens.fit(picture, size, 1)
        for shape in picture.shapes:
            if isinstance(shape, Text):
                _write(grid, shape, lens)
        return [self._segments(row) for row in grid]

    def _segments(self, row: list[_Cell]) -> list[Segment]:
        if not self._colors:
            return [Segment("".join([cell[0] for cell in row]))]
        runs = [(cell, len(list(same))) for cell, same in itertools.groupby(row)]
        return [
            Segment((" " if c == "▀" and a == b else c) * n, _style(a, b, self._colors))
            for (c, a, b), n in runs
        ]


def _write(grid: list[list[_Cell]], text: Text, lens: Lens) -> None:
    x, y = lens.pixel(text.x, text.y)
    columns, words = len(grid[0]), one_line(text.text)
    if not (0 <= y < 2 * len(grid) and 0 <= x <= columns):
        return
    start = max(0, min(round(text_start(text, x, len(words))), columns - len(words)))
    # Lines that are apart in the window may fall on one row here.
    near = grid[int(y / 2) :][:2]
    row = next(
        (r for r in near if all(cell[0] in "▀ .:#" for cell in r[start : start + len(words)])), near[0]
    )
    check_color(text.color)
    color = text.color[0] << 16 | text.color[1] << 8 | text.color[2]
    for column, character in zip(range(start, columns), words, strict=False):
        row[column] = character if cell_len(character) == 1 else "?", color, row[column][2]


@functools.lru_cache(maxsize=4096)
def _style(front: int, back: int, colors: str) -> Style:
    return Style.from_color(_ink(front, colors), _ink(back, colors))


def _ink(color: int, colors: str) -> Ink:
    if colors != "256":
        return Ink.parse(f"#{color:06x}")
    # Rich rounds each channel alone, which turns dark greys into loud blues.
    away = _palette() - [color >> 16, color >> 8 & 255, color & 255]
    return Ink.from_ansi(16 + int((away * away).sum(axis=1).argmin()))


@functools.cache
def _palette() -> NDArray[np.int32]:
    """The 240 colours that no terminal's theme changes."""
    return np.array([Ink.from_ansi(number).get_truecolor() for number in range(16, 256)], np.int32)
