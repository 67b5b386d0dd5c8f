"""Everything in a game of Tetris that brains can sense or write."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from loopengine import Rng

from .board import Board
from .piece import Move, Piece, Preview, Reach, Rotation
from .pieces import CELLS, FORMS, KINDS, PAINTS, Cell, Kind

FALLING = len(KINDS) + 1
"""What `State.screen` holds for the cells of the falling piece."""


@dataclass(slots=True)
class Target:
    """Where the falling piece is to go. The game empties `column` for each new piece."""

    column: int | None = None
    """The column of the piece's leftmost cell."""
    rotation: Rotation = 0


@dataclass(slots=True)
class State:
    board: Board
    piece: Piece
    next: Preview
    rng: Rng
    bag: list[Kind]
    level: int
    gravity: int
    """Ticks for a piece to fall one row. 0 under research rules, where it does not fall."""
    target: Target = field(default_factory=Target)
    move: Move = Move.NONE
    """A single move. The game makes the move and writes `none` back."""
    lines: int = 0
    pieces: int = 0
    score: int = 0
    cleared: tuple[int, ...] = ()
    """The rows that the last piece filled."""
    over: bool = False
    """The stack has passed the top."""

    @property
    def shapes(self) -> dict[Kind, tuple[frozenset[Cell], ...]]:
        """`piece.cells` for every kind."""
        return CELLS

    @property
    def reach(self) -> Reach:
        """By rotation and column, whether the piece can still travel there and drop straight down."""
        return self.piece.reach(self.board, self.gravity)

    @property
    def dropped(self) -> tuple[tuple[bool, ...], ...]:
        """`board.tiles` as it will be once the piece has dropped straight down and full rows have gone."""
        board, piece, form = replace(self.board), self.piece, self.piece.form()
        y = board.landing(form, piece.x, piece.y)
        if y + len(form.rows) <= board.height:
            board.settle(form, piece.x, y, PAINTS[piece.kind])
        return board.tiles

    @property
    def screen(self) -> Any:
        """A read-only numpy array by row and column: `board.paint`, two rows above it, and the piece."""
        board, piece = self.board, self.piece
        width = board.width
        cells = bytearray(board.paint + bytes(2 * width))
        corner, size = piece.y * width + piece.x, len(cells)
        for dx, dy in FORMS[piece.kind][piece.rotation].cells:
            if (at := corner + dy * width + dx) < size:
                cells[at] = FALLING
        return _array_maker(board.height + 2, width)(bytes(cells))


@functools.cache
def _array_maker(rows: int, columns: int) -> Callable[[bytes], Any]:
    # Here, so that a game whose screen nobody senses does not import numpy.
    import numpy

    array: Any = numpy.ndarray
    return functools.partial(array, (rows, columns), numpy.dtype(numpy.uint8))
