"""What Tetris looks like. One world unit is one cell, and the board's lower left corner is the origin."""

import functools

from loopengine import Color, Picture, Rect, Shape, Text

from .pieces import FORMS, KINDS, Kind
from .state import State

COLORS: dict[Kind, tuple[int, int, int]] = {
    Kind.I: (58, 205, 232),
    Kind.O: (250, 208, 70),
    Kind.T: (174, 108, 240),
    Kind.S: (92, 212, 120),
    Kind.Z: (242, 92, 104),
    Kind.J: (82, 130, 246),
    Kind.L: (250, 152, 66),
}
FRAME: Color = (62, 70, 102)
WELL: Color = (19, 22, 34)
STRIPE: Color = (23, 27, 41)
CARD: Color = (25, 29, 44)
LABEL: Color = (136, 146, 178)
FLASH_TICKS = 10
HEADROOM = 2
"""Rows above the board, where pieces enter."""


def draw(state: State) -> Picture:
    board = state.board
    # The side cards keep their share of the picture, whatever the size of the board.
    unit = max(board.height + HEADROOM, board.width / 2) / 22
    shapes = (
        *_well(board.width, board.height, 0.2 * unit),
        *_stack(board.width, board.paint[: len(board.rows) * board.width]),
        *_ghost(state),
        *_falling(state),
        *_flash(state),
        *_cards(state, board.width + unit, 20 * unit, unit),
        *_banner(state, unit),
    )
    return Picture(board.width + 9 * unit, 23 * unit, shapes, -unit, -unit / 2)


@functools.lru_cache(maxsize=4)
def _well(width: int, height: int, wall: float) -> tuple[Shape, ...]:
    return (
        Rect(-wall / 2, height / 2, wall, height, FRAME),
        Rect(width + wall / 2, height / 2, wall, height, FRAME),
        Rect(width / 2, -wall / 2, width + 2 * wall, wall, FRAME),
        *(Rect(x + 0.5, height / 2, 1, height, STRIPE if x % 2 else WELL) for x in range(width)),
    )


@functools.lru_cache(maxsize=4)
def _stack(width: int, paint: bytes) -> tuple[Shape, ...]:
    return tuple(_block(at % width, at // width, KINDS[kind - 1]) for at, kind in enumerate(paint) if kind)


def _block(x: int, y: int, kind: Kind, key: object = None) -> Rect:
    return Rect(x + 0.5, y + 0.5, 1, 1, COLORS[kind], key, "block")


def _falling(state: State) -> list[Shape]:
    piece = state.piece
    return [
        _block(piece.x + dx, piece.y + dy, piece.kind, ("piece", piece.number, piece.rotation, dx, dy))
        for dx, dy in piece.form().cells
    ]


def _ghost(state: State) -> list[Shape]:
    """Where the target lies, or with none, where the piece would land."""
    piece, board, target = state.piece, state.board, state.target
    form, x, y = piece.form(), piece.x, piece.y
    if target.column is not None:
        form = FORMS[piece.kind][target.rotation]
        x = piece.nearest_column(board, target.column, target.rotation)
        y = y if board.fits(form, x, y) else board.height
    y = board.landing(form, x, y)
    color = COLORS[piece.kind]
    centres = [(x + dx + 0.5, y + dy + 0.5) for dx, dy in form.cells]
    return [
        *(Rect(*centre, 0.76, 0.76, (*color, 44)) for centre in centres),
        *(Rect(*centre, 0.9, 0.9, (*color, 200), style="outline") for centre in centres),
    ]


def _flash(state: State) -> list[Shape]:
    width, left = state.board.width, FLASH_TICKS - state.piece.age
    if left <= 0 or not state.gravity:
        return []
    return [Rect(width / 2, y + 0.5, width, 1, (255, 255, 255, 15 * left)) for y in state.cleared]


def _cards(state: State, left: float, top: float, unit: float) -> list[Shape]:
    middle = left + 3 * unit
    shapes: list[Shape] = [
        Rect(middle, top - 2.5 * unit, 6 * unit, 5 * unit, CARD),
        Text(middle, top - 0.8 * unit, "NEXT", 0.6 * unit, LABEL, "next"),
    ]
    form, color = FORMS[state.next.kind][0], COLORS[state.next.kind]
    for dx, dy in form.cells:
        x, y = dx + 0.5 - form.width / 2, dy + 0.5 - len(form.rows) / 2
        shapes.append(Rect(middle + x * unit, top + (y - 3) * unit, unit, unit, color, style="block"))
    figures = {"SCORE": state.score, "LINES": state.lines, "LEVEL": state.level, "PIECES": state.pieces}
    for index, (label, figure) in enumerate(figures.items()):
        y, text = top - (7.25 + 3.75 * index) * unit, f"{figure:,}"
        shapes += [
            Rect(middle, y, 6 * unit, 3 * unit, CARD),
            Text(middle, y + 0.75 * unit, label, 0.6 * unit, LABEL, label),
            Text(middle, y - 0.45 * unit, text, min(1.1, 8 / len(text)) * unit, key=(label, "figure")),
        ]
    return shapes


def _banner(state: State, unit: float) -> list[Shape]:
    """Across the well, and across the cards too if the well is too narrow for it."""
    if not state.over:
        return []
    board = state.board
    width = board.width if board.width >= 8 * unit else board.width + 7 * unit
    # Over a low well it would hide the whole stack.
    y = board.height / 2 if board.height >= 8 * unit else 12 * unit
    return [
        Rect(width / 2, y, width, 2.8 * unit, (10, 12, 20, 225)),
        Text(width / 2, y, "GAME OVER", 1.1 * unit),
    ]
