"""The rules of Tetris."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from loopengine import Game, Picture, Rng, Settings

from .actions import ACTIONS
from .board import Board
from .drawing import draw
from .piece import Move, Piece, Preview, Rotation
from .pieces import FORMS, KINDS, PAINTS, Kind
from .state import FALLING, State

MAX_SIDE = 1000
GRAVITY = (48, 43, 38, 33, 28, 23, 18, 13, 8, 6, 5, 5, 5, 4, 4, 4, 3, 3, 3, 2)
"""Ticks a row, by level. Higher levels keep the last."""
POINTS = (0, 100, 300, 500, 800)
"""By the number of lines cleared at once, to be multiplied by the level."""
# Reading a member from its enum class is slow.
_NO_MOVE, _DOWN, _DROP = Move.NONE, Move.DOWN, Move.DROP


class TetrisSettings(Settings):
    width: Annotated[int, Field(ge=4, le=MAX_SIDE)] = 10
    height: Annotated[int, Field(ge=4, le=MAX_SIDE)] = 20
    randomizer: Literal["uniform", "bag"] = "uniform"
    """Independent pieces, or all seven in a new order each time."""
    rules: Literal["classic", "research"] = "classic"
    """Pieces travel by legal moves under gravity, or wait for a target and drop straight onto it."""
    level: Annotated[int, Field(ge=0, le=1000)] = 1
    """The level at the start."""
    lines_per_level: Annotated[int, Field(ge=0)] = 10
    """0 keeps the level as it is."""
    max_pieces: Annotated[int, Field(ge=1)] | None = None
    """Stop after so many pieces."""
    patience: Annotated[int, Field(ge=1)] = 3600
    """Ticks that a piece waits under research rules before it drops where it is, so that every game ends."""


class Tetris(Game):
    """Tetris, played by a target for each piece, by single moves or by plans."""

    Settings = TetrisSettings
    settings: TetrisSettings
    state: State
    actions = ACTIONS

    def reset(self, seed: int) -> None:
        settings = self.settings
        rng, bag = Rng(seed), list[Kind]()
        board = Board.empty(settings.width, settings.height)
        piece = self._enter(self._deal(rng, bag), 0)
        preview = Preview(self._deal(rng, bag))
        self.state = State(board, piece, preview, rng, bag, settings.level, self._gravity(settings.level))

    def step(self, dt: float) -> None:
        if self.over:
            return
        state = self.state
        piece = state.piece
        if state.move is not _NO_MOVE:
            move, state.move = state.move, _NO_MOVE
            self._make(move)
        elif state.target.column is not None:
            self._travel(state.target.column, state.target.rotation)
        if state.piece is not piece or state.over:
            return
        if state.gravity:
            if piece.fall(state.board, state.gravity):
                self._lock()
        else:
            piece.age += 1
            if piece.age >= self.settings.patience:
                self._drop()

    @property  # type: ignore[misc]
    def over(self) -> bool:
        return self.state.over or self.state.pieces == self.settings.max_pieces

    def result(self) -> dict[str, Any]:
        """`over` is true only for a lost game, not for one that lasted `max_pieces`."""
        state = self.state
        return {"lines": state.lines, "pieces": state.pieces, "score": state.score, "over": state.over}

    def ranges(self) -> Mapping[str, tuple[float, float]]:
        width, height = self.settings.width, self.settings.height
        columns = (0, width - 1)
        return {
            "target.column": columns,
            "piece.x": columns,
            "piece.y": (0, height + 4),
            "screen": (0, FALLING),
        }

    def draw(self) -> Picture:
        return draw(self.state)

    def reseed(self, seed: int) -> None:
        """The preview stays. A player can tell which pieces are left in the bag, but not their order."""
        super().reseed(seed)
        self.state.bag.sort()
        self.state.rng.shuffle(self.state.bag)

    def _make(self, move: Move) -> None:
        state = self.state
        piece, board = state.piece, state.board
        if move is _DOWN and state.gravity:
            state.score += piece.shift(board, 0, -1)
        elif move is _DROP or move is _DOWN:
            self._drop()
        else:
            piece.make(board, move)
            if not state.gravity:
                piece.y = board.height

    def _drop(self) -> None:
        state = self.state
        piece = state.piece
        landing = state.board.landing(FORMS[piece.kind][piece.rotation], piece.x, piece.y)
        if state.gravity:
            state.score += 2 * (piece.y - landing)
        piece.y = landing
        self._lock()

    def _travel(self, column: int, rotation: Rotation) -> None:
        state = self.state
        piece, board = state.piece, state.board
        if not state.gravity:
            piece.x, piece.rotation = piece.nearest_column(board, column, rotation), rotation
            self._drop()
        elif piece.steer(board, column, rotation):
            if piece.shift(board, 0, -1):
                state.score += 1
            else:
                self._lock()

    def _lock(self) -> None:
        state, settings = self.state, self.settings
        piece = state.piece
        form = FORMS[piece.kind][piece.rotation]
        state.target.column = None
        if piece.y + len(form.rows) > settings.height:
            state.over = True
            return
        state.cleared = state.board.settle(form, piece.x, piece.y, PAINTS[piece.kind])
        state.pieces += 1
        if state.cleared:
            state.lines += len(state.cleared)
            state.score += POINTS[len(state.cleared)] * max(1, state.level)
            if settings.lines_per_level:
                state.level = settings.level + state.lines // settings.lines_per_level
                state.gravity = self._gravity(state.level)
        state.piece = self._enter(state.next.kind, state.pieces)
        state.next.kind = self._deal(state.rng, state.bag)

    def _gravity(self, level: int) -> int:
        return GRAVITY[min(level, len(GRAVITY) - 1)] if self.settings.rules == "classic" else 0

    def _enter(self, kind: Kind, number: int) -> Piece:
        settings = self.settings
        return Piece(kind, number, (settings.width - FORMS[kind][0].width) // 2, settings.height)

    def _deal(self, rng: Rng, bag: list[Kind]) -> Kind:
        if self.settings.randomizer == "uniform":
            return KINDS[rng.below(len(KINDS))]
        if not bag:
            bag += KINDS
            rng.shuffle(bag)
        return bag.pop()
