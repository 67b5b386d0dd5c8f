"""The falling piece and its legal moves."""

import enum
import functools
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Literal

from .board import Board
from .pieces import CELLS, FORMS, KICKS, SHAPES, Cell, Form, Kind

LOCK_TICKS = 30
"""How long a piece may lie on the stack, in all, before it locks."""
Rotation = Literal[0, 1, 2, 3]
Reach = tuple[tuple[bool, ...], ...]
_ROTATIONS: tuple[Rotation, ...] = (0, 1, 2, 3)


class Move(enum.StrEnum):
    NONE = "none"
    LEFT = "left"
    RIGHT = "right"
    CLOCKWISE = "clockwise"
    ANTICLOCKWISE = "anticlockwise"
    DOWN = "down"
    DROP = "drop"


_SHIFTS = {Move.LEFT: (-1, 0), Move.RIGHT: (1, 0), Move.DOWN: (0, -1)}
_WAYS = {Move.CLOCKWISE: 1, Move.ANTICLOCKWISE: -1}


@dataclass(slots=True)
class Preview:
    """A piece that is known by its kind alone, as the next one is."""

    kind: Kind

    @property
    def rows(self) -> tuple[tuple[int, ...], ...]:
        """The shape of each distinct rotation, as a bit mask for each row."""
        return SHAPES[self.kind]

    @property
    def cells(self) -> tuple[frozenset[Cell], ...]:
        """The shape of each distinct rotation, as the column and row of each cell."""
        return CELLS[self.kind]


@dataclass(slots=True)
class Piece(Preview):
    """The falling piece. `x` is its leftmost column and `y` its lowest row."""

    number: int
    """How many pieces came before this one."""
    x: int
    y: int
    rotation: Rotation = 0
    age: int = 0
    """Ticks since the piece entered."""
    rested: int = 0
    """Ticks that the piece has lain on the stack."""

    def form(self) -> Form:
        return FORMS[self.kind][self.rotation]

    def shift(self, board: Board, dx: int, dy: int = 0) -> bool:
        """Move the piece if there is room. Returns whether it moved."""
        if not board.fits(FORMS[self.kind][self.rotation], self.x + dx, self.y + dy):
            return False
        self.x += dx
        self.y += dy
        return True

    def turn(self, board: Board, way: int) -> bool:
        """A quarter turn, clockwise if `way` is 1, with the first wall kick that fits."""
        rotation = _ROTATIONS[(self.rotation + way) % 4]
        form = FORMS[self.kind][rotation]
        for dx, dy in KICKS[self.kind, self.rotation, way]:
            if board.fits(form, self.x + dx, self.y + dy):
                self.x, self.y, self.rotation = self.x + dx, self.y + dy, rotation
                return True
        return False

    def make(self, board: Board, move: Move) -> bool:
        """Try a shift, a turn or a step down, and say whether there was room."""
        return self.turn(board, _WAYS[move]) if move in _WAYS else self.shift(board, *_SHIFTS[move])

    def way_to(self, rotation: int) -> int:
        """Which way to turn to take the shape of `rotation`: 1, -1, or 0 if it has that shape."""
        turns = (rotation - self.rotation) % len(SHAPES[self.kind])
        return -1 if turns == 3 else min(turns, 1)

    def nearest_column(self, board: Board, column: int, rotation: int) -> int:
        """`column`, moved left as far as is needed for the piece to fit within the board."""
        last = board.width - FORMS[self.kind][rotation].width
        return column if column < last else last

    def steer(self, board: Board, column: int, rotation: int) -> bool:
        """Try one move towards a column and a rotation, turns first. True if the piece is there already."""
        if way := self.way_to(rotation):
            self.turn(board, way)
        elif gap := self.nearest_column(board, column, rotation) - self.x:
            self.shift(board, 1 if gap > 0 else -1)
        else:
            return True
        return False

    def fall(self, board: Board, gravity: int) -> bool:
        """One tick under gravity, which is in ticks a row. True if the piece must lock."""
        self.age += 1
        if self.y > len(board.rows) or board.fits(FORMS[self.kind][self.rotation], self.x, self.y - 1):
            if not self.age % gravity:
                self.y -= 1
            return False
        self.rested += 1
        return self.rested >= LOCK_TICKS

    def copy(self) -> "Piece":
        return Piece(self.kind, self.number, self.x, self.y, self.rotation, self.age, self.rested)

    def reach(self, board: Board, gravity: int) -> Reach:
        """By rotation and column, whether a target set now is reached unhindered, and from above."""
        # Turns lower the corner by three rows at most, and no journey has more moves than this.
        if not gravity or self.y - 3 - (board.width + 2) // gravity >= len(board.rows):
            return _anywhere(self.kind, board.width)
        return _marked([self._columns(board, gravity, r) for r in range(len(self.rows))], board.width)

    def _columns(self, board: Board, gravity: int, rotation: int) -> set[int]:
        turned = self.copy()
        while way := turned.way_to(rotation):
            if not turned.turn(board, way) or turned.fall(board, gravity):
                return set()
        columns = {turned.x} if turned._in_the_open(board) else set()
        for dx in (-1, 1):
            moved = turned.copy()
            while moved.shift(board, dx):
                if moved._in_the_open(board):
                    columns.add(moved.x)
                if moved.fall(board, gravity):
                    break
        return columns

    def _in_the_open(self, board: Board) -> bool:
        return self.y >= len(board.rows) or self.y >= board.landing(self.form(), self.x, board.height)


@functools.lru_cache(maxsize=64)
def _anywhere(kind: Kind, width: int) -> Reach:
    return _marked([range(width - form.width + 1) for form in FORMS[kind][: len(SHAPES[kind])]], width)


def _marked(columns: Sequence[Container[int]], width: int) -> Reach:
    """Always four rotations, so that the reading has one size. Those that repeat a shape are all false."""
    return tuple([tuple([x in found for x in range(width)]) for found in [*columns, (), (), ()][:4]])
