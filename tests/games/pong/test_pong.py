import copy
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopengine import Line, Rng, RunError, Text
from loopengine.core.paths import StatePath
from loopengine.core.sensors import field_at
from loopengine.games.pong.game import Pong
from loopengine.games.pong.state import (
    BALL_LIMIT_Y,
    CONTACT_X,
    PADDLE_LIMIT_Y,
    SERVE_SPEED,
    Phase,
    Vector,
    Wall,
)

DT = 0.02
seeds = st.integers(0, 2**32)
rules = st.fixed_dictionaries(
    {
        "bounce": st.sampled_from(["mirror", "aimed"]),
        "ball_speed": st.floats(1, 20),
        "serve_spread": st.floats(0, 1),
        "points": st.just(1000),
    }
)


def started(seed=0, **settings):
    game = Pong(**settings)
    game.reset(seed)
    return game


def shot(position, velocity, **settings):
    game = started(**settings)
    game.state.ball.position, game.state.ball.velocity = Vector(*position), Vector(*velocity)
    return game


def speed(game):
    return math.hypot(game.state.ball.velocity.x, game.state.ball.velocity.y)


def until_returned_or_lost(game):
    while not (game.state.right.hits or game.state.score.left):
        game.step(DT)


def skim(game, rng):
    """Chase the ball with the paddles' ends, so that edge hits on a moving paddle are common."""
    state = game.state
    for paddle in (state.left, state.right):
        paddle.move = 1 if state.ball.arrival + rng.choice((-0.55, 0.55)) > paddle.position.y else -1


def test_the_seed_picks_one_of_four_serves():
    serves = [started(seed).state.ball.velocity for seed in range(40)]
    assert {(v.x, v.y) for v in serves} == {(x, y) for x in (-3.2, 3.2) for y in (-2.2, 2.2)}
    assert started(7).state == started(7).state


def test_a_paddle_moves_at_its_speed_and_stops_at_the_wall():
    game = started()
    game.state.left.move = 1
    game.step(DT)
    assert (game.state.left.position.y, game.state.left.velocity.y) == (0.06, 3)
    for _ in range(50):
        game.step(DT)
    assert (game.state.left.position.y, game.state.left.velocity.y) == (PADDLE_LIMIT_Y, 0)


def test_a_reported_position_is_believed_until_it_is_withdrawn():
    game = started()
    left = game.state.left
    left.move, left.reported = -1, 1.0
    game.step(DT)
    assert (left.position.y, left.velocity.y) == (1.0, 50)
    left.reported = None
    game.step(DT)
    assert left.position.y == pytest.approx(0.94)


def test_a_goal_scores_and_serves_and_the_last_one_ends_the_game():
    game = shot((4.49, 2), (3.2, 0), points=2)
    game.step(DT)
    state = game.state
    assert (state.phase, state.wall, state.ball.position) == (Phase.SERVE, Wall.RIGHT, Vector())
    assert game.result() == {"left": 1, "right": 0, "over": False}
    state.ball.position, state.ball.velocity = Vector(4.49, 2), Vector(3.2, 0)
    game.step(DT)
    ended = copy.deepcopy(state)
    game.step(DT)
    assert game.over
    assert state == ended
    assert "LEFT WINS" in [shape.text for shape in game.draw().shapes if isinstance(shape, Text)]


def test_the_ball_rests_for_the_serve_delay():
    game = started(serve_delay=0.1)
    for _ in range(5):
        game.step(DT)
    assert game.state.ball.position == Vector()
    game.step(DT)
    assert game.state.phase is Phase.PLAY


@given(st.floats(-2.1, 2.1), st.floats(-1.2, 1.2), st.floats(1, 20), st.floats(-0.44, 0.44))
def test_a_paddle_at_the_arrival_point_returns_the_ball_at_any_speed(y, slope, factor, off):
    vx = SERVE_SPEED * factor / math.hypot(1, slope)
    game = shot((0, y), (vx, vx * slope))
    game.state.right.position.y = max(-PADDLE_LIMIT_Y, min(PADDLE_LIMIT_Y, game.state.ball.arrival + off))
    until_returned_or_lost(game)
    assert game.state.ball.velocity.x == -vx


@given(st.floats(-2.1, 2.1), st.floats(-6, 6))
def test_the_ball_comes_to_its_arrival_point(y, vy):
    game = shot((CONTACT_X - 100 * 3.2 * DT, y), (3.2, vy))
    arrival = game.state.ball.arrival
    for _ in range(100):
        game.step(DT)
    assert game.state.ball.position.y == pytest.approx(arrival, abs=1e-6)


@given(rules, seeds, st.sampled_from([0.02, 0.2]))
def test_the_ball_keeps_its_speed_stays_in_range_and_never_sticks(settings, seed, dt):
    game, rng = started(seed, **settings), Rng(seed)
    paths = [StatePath(game.state, f"ball.{a}.{b}") for a in ("position", "velocity") for b in "xy"]
    fields = [field_at(path, game.ranges()) for path in paths]
    assert all(field.high for field in fields)
    for _ in range(400):
        skim(game, rng)
        game.step(dt)
        assert speed(game) == pytest.approx(SERVE_SPEED * settings["ball_speed"], rel=1e-12)
        assert abs(game.state.ball.position.y) <= BALL_LIMIT_Y
        assert abs(game.state.ball.velocity.x) > speed(game) / 2
        assert all(f.low <= p.read(game.state) <= f.high for p, f in zip(paths, fields, strict=True))


@given(rules, seeds)
def test_restoring_at_every_tick_changes_nothing(settings, seed):
    plain, rewound, copied = (started(seed, **settings) for _ in range(3))
    rngs = [Rng(seed) for _ in range(3)]
    for tick in range(200):
        for game, rng in zip((plain, rewound, copied), rngs, strict=True):
            skim(game, rng)
        saved = rewound.snapshot()
        rewound.state.left.reported = 1.0
        for _ in range(3):
            rewound.step(DT)
        rewound.restore(saved)
        if tick % 8 == 0:
            copied.state = copy.deepcopy(copied.state)
        for game in (plain, rewound, copied):
            game.step(DT)
        assert plain.state == rewound.state == copied.state


def test_a_snapshot_holds_the_whole_state():
    game, other = started(1, serve_delay=1), started(2)
    game.state.left.move, game.state.right.reported = 1, 0.5
    while not game.state.score.left + game.state.score.right:
        game.step(DT)
    other.restore(game.snapshot())
    assert other.state == game.state


def test_a_ball_pinched_between_a_paddle_and_a_wall_gets_out():
    game = shot((3.95, 2.16), (0.5, 2.2))
    game.state.right.position.y, game.state.right.move = 1.55, 1
    for _ in range(60):
        game.step(DT)
    assert (game.state.score.left, game.state.right.hits) == (1, 0)


def test_a_paddles_end_deflects_the_ball_without_returning_it():
    game = shot((3.95, 0.56), (3.2, -2.2))
    game.step(DT)
    assert game.state.ball.velocity == Vector(3.2, 2.2)


@pytest.mark.parametrize(("y", "slope"), [(0, 0), (0.265, 0.6), (-0.265, -0.6)])
def test_an_aimed_bounce_follows_where_the_ball_hits(y, slope):
    game = shot((3, y), (3.2, 0), bounce="aimed")
    until_returned_or_lost(game)
    velocity = game.state.ball.velocity
    assert velocity.y / -velocity.x == pytest.approx(slope)


def test_each_return_speeds_the_ball_up_as_far_as_the_limit():
    game = shot((3, 0), (3.2, 0), speed_up=1.5)
    until_returned_or_lost(game)
    assert speed(game) == pytest.approx(4.8)
    for _ in range(1000):
        game.step(DT)
    assert speed(game) == pytest.approx(20 * SERVE_SPEED)
    assert game.result() == {"left": 0, "right": 0, "over": False}


def test_the_ray_is_drawn_on_request_and_ends_at_the_arrival_point():
    assert not [shape for shape in started().draw().shapes if isinstance(shape, Line)]
    game = started(show_ray=True)
    ray = [shape for shape in game.draw().shapes if isinstance(shape, Line)]
    assert len(ray) == 2
    assert (abs(ray[-1].to_x), ray[-1].to_y) == pytest.approx((CONTACT_X, game.state.ball.arrival))


def test_a_ball_too_fast_to_follow_fails_the_tick_and_does_not_hang_it():
    game = started(serve_delay=0)
    game.state.ball.velocity = Vector(0.0, 1e9)
    with pytest.raises(RunError, match="too fast"):
        game.step(DT)
