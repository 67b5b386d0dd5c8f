"""What Tetris plans are made of. Each action makes one move a tick, through the actuator `move`."""

from dataclasses import dataclass

from loopengine import Action, Progress, Status

from .piece import Move, Rotation
from .state import State


@dataclass
class _Moves(Action):
    piece: int
    """The number of the piece that the action is meant for. With any other piece in play, the plan is aborted."""

    def check(self, state: State, progress: Progress) -> Status:
        if state.piece.number != self.piece:
            return Status.ABORT
        move = self._move(state)
        if move is Move.NONE:
            return Status.SKIP
        if move is Move.DROP or state.piece.copy().make(state.board, move):
            return Status.READY
        # Gravity may yet bring the piece to where the way is free.
        falling = state.gravity and state.piece.copy().make(state.board, Move.DOWN)
        return Status.WAIT if falling else Status.ABORT

    def act(self, state: State, progress: Progress) -> bool:
        state.move = self._move(state)
        return state.move is Move.DROP

    def _move(self, state: State) -> Move:
        raise NotImplementedError


@dataclass
class Rotate(_Moves):
    """Turn the piece until it has the shape of `rotation`."""

    rotation: Rotation

    def _move(self, state: State) -> Move:
        return (Move.NONE, Move.CLOCKWISE, Move.ANTICLOCKWISE)[state.piece.way_to(self.rotation)]


@dataclass
class Shift(_Moves):
    """Move the piece sideways until its leftmost cell is in `column`."""

    column: int

    def _move(self, state: State) -> Move:
        x = state.piece.x
        return Move.NONE if x == self.column else Move.LEFT if x > self.column else Move.RIGHT


@dataclass
class Lower(_Moves):
    """Soft-drop the piece until its lowest cell is in `row`. It can still be moved there."""

    row: int

    def _move(self, state: State) -> Move:
        return Move.DOWN if state.piece.y > self.row else Move.NONE


@dataclass
class Drop(_Moves):
    """Hard-drop the piece."""

    def _move(self, state: State) -> Move:
        return Move.DROP


@dataclass
class Finish(Drop):
    """Hard-drop the piece if it is still in play, and otherwise go on with the plan."""

    def check(self, state: State, progress: Progress) -> Status:
        return Status.SKIP if state.piece.number > self.piece else super().check(state, progress)


ACTIONS: dict[str, type[Action]] = {
    "rotate": Rotate,
    "shift": Shift,
    "lower": Lower,
    "drop": Drop,
    "finish": Finish,
}
