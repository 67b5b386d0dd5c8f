import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from loopengine import load_scene
from loopengine.games.tetris.game import GRAVITY, Tetris
from loopengine.games.tetris.piece import LOCK_TICKS, Move
from loopengine.games.tetris.pieces import FORMS, KINDS, SHAPES
from loopengine.testing import check_game

WELL = "#########. " * 4


def make(game, *moves):
    for move in moves:
        game.state.move = Move(move)
        game.step(0)
    return game.state


def aim(game, column, rotation):
    state = game.state
    piece, state.target.column, state.target.rotation = state.piece, column, rotation
    while state.piece is piece and not state.over:
        game.step(0)
    return piece


def cells_of(piece):
    return {(piece.x + dx, piece.y + dy) for dx, dy in piece.form().cells}


def test_there_are_nineteen_shapes_of_four_cells():
    shapes = {shape for kind in KINDS for shape in SHAPES[kind]}
    assert len(shapes) == 19
    assert {sum(row.bit_count() for row in shape) for shape in shapes} == {4}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("turns", [["clockwise"] * 4, ["anticlockwise"] * 4, ["clockwise", "anticlockwise"]])
def test_turns_in_the_open_come_back_to_the_start(arrange, kind, turns):
    game = arrange(kind=kind)
    before = cells_of(game.state.piece)
    assert cells_of(make(game, *turns).piece) == before


def test_a_turn_at_the_wall_kicks_the_piece_inwards(arrange):
    state = make(arrange(kind="i"), "clockwise", *["left"] * 6, "clockwise")
    assert sorted(x for x, _ in cells_of(state.piece)) == [0, 1, 2, 3]


def test_the_last_kick_twists_a_t_into_a_triple(arrange):
    game = arrange(
        """##........
           #.........
           #.########
           #..#######
           #.########"""
    )
    game.state.piece.x, game.state.piece.y = 1, 3
    assert make(game, "clockwise", "drop").lines == 3


def test_a_turn_with_no_room_does_nothing(arrange):
    game = arrange(WELL * 2, "i")
    piece = game.state.piece
    piece.x, piece.y, piece.rotation = 9, 0, 1
    make(game, "clockwise")
    assert (piece.x, piece.y, piece.rotation) == (9, 0, 1)


@pytest.mark.parametrize("level", [0, 1, 10, 19, 500])
def test_gravity_follows_the_level_and_a_landed_piece_locks_after_a_delay(arrange, level):
    game, ticks = arrange(level=level, height=6), 0
    while not game.state.pieces:
        game.step(0)
        ticks += 1
    assert ticks == 6 * GRAVITY[min(level, 19)] + LOCK_TICKS


def test_a_soft_drop_scores_and_leaves_the_piece_free_to_slide(arrange):
    state = make(arrange(kind="o", height=6), *["down"] * 9, "left")
    assert (state.piece.x, state.piece.y, state.pieces, state.score) == (3, 0, 0, 6)


@pytest.mark.parametrize(("lines", "points"), [(1, 100), (2, 300), (3, 500), (4, 800)])
def test_lines_score_by_their_number_and_the_level(arrange, lines, points):
    game = arrange("#########. " * lines, "i", rules="research", level=3, lines_per_level=2)
    aim(game, 9, 1)
    assert game.result() == {"lines": lines, "pieces": 1, "score": 3 * points, "over": False}
    assert game.state.level == 3 + lines // 2
    assert game.state.board.cells == {(9, y) for y in range(4 - lines)}


def test_rows_between_cleared_ones_move_down(arrange):
    game = arrange("###. #... ###. .##.", "i", rules="research")
    aim(game, 3, 1)
    assert game.state.board.rows == (0b1110, 0b1001)


def test_a_piece_that_sticks_out_loses_even_if_it_fills_a_row(arrange):
    game = arrange("###. ###. ###. .###", "i", height=4, rules="research")
    aim(game, 3, 1)
    assert game.over
    before = game.snapshot()
    game.step(0)
    assert game.snapshot() == before
    assert game.result() == {"lines": 0, "pieces": 0, "score": 0, "over": True}


def test_max_pieces_ends_a_game_that_is_not_lost(arrange):
    game = arrange(max_pieces=2)
    make(game, "drop", "drop", "drop")
    assert game.over
    assert (game.result()["pieces"], game.result()["over"]) == (2, False)


def test_under_research_rules_a_piece_waits_until_patience_runs_out(arrange):
    game = arrange(rules="research", patience=100)
    assert make(game, *["none"] * 99).piece.y == 20
    assert make(game, "none").pieces == 1


def test_a_target_serves_one_piece_and_stops_at_the_wall(arrange):
    game = arrange(kind="i")
    assert aim(game, 9, 0).x == 6
    assert game.state.target.column is None


def dealt(count, **settings):
    game = Tetris(rules="research", **settings)
    game.reset(5)
    empty = game.state.board.paint
    for _ in range(count):
        kind, preview = game.state.piece.kind, game.state.next.kind
        assert make(game, "drop").piece.kind is preview
        game.state.board.rows, game.state.board.paint = (), empty
        yield kind


def test_the_bag_deals_all_seven_in_turn_and_uniform_does_not():
    bag, uniform = list(dealt(70, randomizer="bag")), list(dealt(1400))
    assert {len(set(bag[start : start + 7])) for start in range(0, 70, 7)} == {7}
    assert bag[:7] != bag[7:14]
    assert len(set(uniform[:7])) < 7
    assert all(150 < count < 250 for count in Counter(uniform).values())


@given(st.integers(4, 8), st.integers(4, 9), st.sampled_from(["classic", "research"]), st.integers())
def test_any_play_keeps_the_board_whole_and_survives_a_restore(width, height, rules, seed):
    rng = random.Random(seed)
    game, restored = (Tetris(width=width, height=height, rules=rules, level=19) for _ in range(2))
    game.reset(width)
    restored.reset(width)
    for _ in range(100):
        order = rng.choice([*Move, (rng.randrange(8), rng.randrange(4))])
        restored.restore(restored.snapshot())
        for one in (game, restored):
            if isinstance(order, Move):
                one.state.move = order
            else:
                one.state.target.column, one.state.target.rotation = order
            one.step(0)
        state, board = game.state, game.state.board
        assert restored.state == state
        assert len(board.cells) == 4 * state.pieces - width * state.lines
        assert board.cells == {(x, y) for x in range(width) for y in range(height) if board.tiles[x][y]}
        assert board.fits(state.piece.form(), state.piece.x, state.piece.y)
        assert state.piece.y <= game.ranges()["piece.y"][1]
        shown = {(x, y) for y, x in zip(*state.screen.nonzero(), strict=True)}
        assert shown == board.cells | {(x, y) for x, y in cells_of(state.piece) if y < height + 2}


def test_every_target_within_reach_ends_as_a_straight_drop(arrange, varied_stack):
    rng, seen = random.Random(0), Counter()
    for _ in range(150):
        stack, kind, level = varied_stack(rng, 9, 12), rng.choice(KINDS), rng.choice([9, 19])
        board, reach = (
            (state := arrange(stack, kind, width=9, height=12, level=level).state).board,
            state.reach,
        )
        for rotation, shape in enumerate(SHAPES[kind]):
            form = FORMS[kind][rotation]
            for column in range(10 - form.width):
                piece = aim(arrange(stack, kind, width=9, height=12, level=level), column, rotation)
                arrived = (piece.form().rows, piece.x, piece.y) == (
                    shape,
                    column,
                    board.landing(form, column, 12),
                )
                seen[reach[rotation][column], arrived] += 1
    assert seen[True, False] == 0
    # A piece that is blocked at first may still get through lower down, which `reach` does not count on.
    assert 10 * seen[False, True] < seen[False, False], seen


@pytest.mark.parametrize("bad", [{"width": 3}, {"height": 1001}, {"rules": "modern"}, {"max_pieces": 0}])
def test_settings_out_of_range_are_refused(bad):
    with pytest.raises(ValidationError):
        Tetris(**bad)


@pytest.mark.parametrize("width", [10, 70])
def test_it_passes_the_kit_for_games(width):
    check_game(load_scene("tetris", brain={"player": "heuristic"}, set={"game.width": width}), ticks=120)
