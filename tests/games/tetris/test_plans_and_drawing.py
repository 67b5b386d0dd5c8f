import pytest

from loopengine import Decision, Rect, Text, World
from loopengine.core.actuators import Actuators
from loopengine.core.sensors import PathSpec
from loopengine.games.tetris.piece import Move


def follow(game, *steps, piece=0):
    """Runs a plan to its end, and says how many ticks that took."""
    state = game.state
    world = World(game, 0, 60)
    game.state = state
    plan = [(name, {"piece": piece, **arguments}) for name, arguments in steps]
    actuators = Actuators([PathSpec(path="move")], state, actions=game.actions)
    world.advance({"player": actuators.check(state, Decision(plan=plan))})
    while world.plans.running:
        world.advance({})
    return world.tick


def test_a_plan_makes_one_move_a_tick(arrange):
    game = arrange(kind="l")
    ticks = follow(game, ("rotate", {"rotation": 3}), ("shift", {"column": 0}), ("drop", {}))
    assert game.state.board.cells == {(1, 0), (1, 1), (1, 2), (0, 2)}
    assert ticks == 1 + 3 + 1 + 1


def test_a_plan_for_another_piece_moves_nothing(arrange):
    game = arrange()
    follow(game, ("drop", {}), piece=1)
    assert game.state.pieces == 0


def test_a_plan_ends_with_its_piece(arrange):
    game = arrange()
    follow(game, ("drop", {}), ("drop", {}))
    assert game.state.pieces == 1


def test_a_blocked_shift_waits_for_gravity_and_aborts_on_the_floor(arrange):
    game = arrange("##........ " * 2 + "#......... " * 2, "o", level=19)
    game.state.piece.y = 3
    follow(game, ("shift", {"column": 0}), ("drop", {}))
    assert (game.state.piece.x, game.state.piece.y, game.state.pieces) == (1, 0, 0)


def test_the_ghost_shows_the_target_or_else_the_landing(arrange):
    def ghost():
        shapes = game.draw().shapes
        return {(s.x - 0.5, s.y - 0.5) for s in shapes if isinstance(s, Rect) and s.style == "outline"}

    game = arrange(".........#", "i")
    assert ghost() == {(x, 0) for x in range(3, 7)}
    game.state.target.column, game.state.target.rotation = 9, 1
    assert ghost() == {(9, y) for y in range(1, 5)}


@pytest.mark.parametrize(("width", "height"), [(4, 4), (10, 20), (60, 5), (5, 60)])
def test_all_that_is_drawn_lies_within_the_picture(arrange, width, height):
    game = arrange(width=width, height=height)
    while not game.over:
        game.state.move = Move.DROP
        game.step(0)
    picture = game.draw()
    [banner] = [shape for shape in picture.shapes if isinstance(shape, Text) and shape.text == "GAME OVER"]
    assert banner.size > picture.height / 30
    for rect in (shape for shape in picture.shapes if isinstance(shape, Rect)):
        assert (
            picture.left <= rect.x - rect.width / 2 < rect.x + rect.width / 2 <= picture.left + picture.width
        )
        assert picture.bottom <= rect.y - rect.height / 2
        assert rect.y + rect.height / 2 <= picture.bottom + picture.height
