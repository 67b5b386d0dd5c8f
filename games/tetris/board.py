"""The board: the cells that have come to rest."""

import functools
from dataclasses import dataclass
from typing import Literal

from .pieces import Cell, Form


@functools.lru_cache(maxsize=1024)
def _filled(column: bytes) -> tuple[bool, ...]:
    """Cached, since a piece changes four columns at most unless it fills a row."""
    return tuple(map(bool, column))


@dataclass(slots=True)
class Board:
    """Column 0 is on the left and row 0 at the bottom. Above the top row there is free space."""

    width: int
    height: int
    rows: tuple[int, ...]
    """A bit mask for each row up to the top of the stack. Bit x is column x."""
    paint: bytes
    """A byte for each cell, row after row: 0 if it is empty, or else which kind of piece filled it."""

    @classmethod
    def empty(cls, width: int, height: int) -> "Board":
        return cls(width, height, (), bytes(width * height))

    @property
    def tiles(self) -> tuple[tuple[bool, ...], ...]:
        """Whether each cell is filled, by column and then row."""
        paint, width = self.paint, self.width
        return tuple([_filled(paint[x::width]) for x in range(width)])

    @property
    def cells(self) -> frozenset[Cell]:
        """The column and row of each filled cell."""
        columns = range(self.width)
        return frozenset([(x, y) for y, row in enumerate(self.rows) for x in columns if row >> x & 1])

    @property
    def within(self) -> Literal[6, None]:
        """6 while the stack is at most that high, as it mostly is in good play. A brain can skip the rows above."""
        return 6 if len(self.rows) <= 6 else None

    def fits(self, form: Form, x: int, y: int) -> bool:
        if x < 0 or y < 0 or x + form.width > self.width:
            return False
        rows = self.rows
        top = len(rows)
        for mask in form.rows:
            if y >= top:
                break
            if mask << x & rows[y]:
                return False
            y += 1
        return True

    def landing(self, form: Form, x: int, y: int) -> int:
        """The row on which a piece comes to rest if it falls straight from (x, y)."""
        if y > len(self.rows):
            y = len(self.rows)
        while self.fits(form, x, y - 1):
            y -= 1
        return y

    def settle(self, form: Form, x: int, y: int, paint: int) -> tuple[int, ...]:
        """Add a piece that lies within the board, take away the full rows, and say which they were."""
        width = self.width
        rows, painted = [*self.rows], bytearray(self.paint)
        rows += [0] * (y + len(form.rows) - len(rows))
        corner = y * width + x
        for dx, dy in form.cells:
            rows[y + dy] |= 1 << x + dx
            painted[corner + dy * width + dx] = paint
        full: tuple[int, ...] = ()
        if (whole := (1 << width) - 1) in rows:
            for row in reversed(range(y, y + len(form.rows))):
                if rows[row] == whole:
                    full = (row, *full)
                    del rows[row], painted[row * width : (row + 1) * width]
            painted += bytes(width * len(full))
        self.rows, self.paint = tuple(rows), bytes(painted)
        return full
