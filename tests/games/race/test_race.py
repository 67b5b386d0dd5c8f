import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import pymunk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loopengine
from loopengine import Rng, Text
from loopengine.games.race import track
from loopengine.games.race.game import Race
from loopengine.games.race.state import CAR_LENGTH, SLOTS, cars_of
from loopengine.recording.replay import open_replay
from loopengine.testing import check_game

DT = 0.02


def started(seed=0, **settings):
    game = Race(**settings)
    game.reset(seed)
    return game


def put(game, slot, progress, offset=0.0, turn=0.0, speed=0.0):
    car, sample = getattr(game.state, slot), track.sample_at(progress)
    (car.x, car.y), car.angle, car.progress = sample.beside(offset), sample.angle + turn, progress
    car.vx, car.vy = speed * math.cos(car.angle), speed * math.sin(car.angle)
    return car


def play(game, ticks):
    for _ in range(ticks):
        game.step(DT)


def brawl(game, seed, ticks):
    """Cars that swerve into each other and the walls. Yields the snapshots before and after each tick."""
    rng = Rng(seed)
    for tick in range(ticks):
        for car in cars_of(game.state):
            if tick % 20 == 0:
                car.steer = min(max(rng.uniform(-1, 1) - car.heading - car.offset / 8, -1), 1)
                car.throttle = rng.uniform(0.2, 1)
        before = game.snapshot()
        game.step(DT)
        yield before, game.snapshot()


def ticks_that_differ(game, history):
    def differs(before, after):
        game.restore(before)
        game.step(DT)
        return game.snapshot() != after

    return sum(differs(*pair) for pair in reversed(history))


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_a_rewind_at_every_tick_changes_nothing_through_collisions(seed):
    game = started(seed)
    history = list(brawl(game, seed, 400))
    assert ticks_that_differ(game, history) == 0
    with ThreadPoolExecutor(1) as other_space:
        assert other_space.submit(ticks_that_differ, Race(), history).result() == 0
    # The same test fails on a plain space, so the race had collisions.
    game.space_kind = pymunk.Space
    game.reset(seed)
    assert ticks_that_differ(game, list(brawl(game, seed, 400))) > 0


def test_a_race_with_collisions_ends_as_it_did_on_other_builds_of_pymunk():
    """The places are those of the x86-64 wheel, and of a build with `-mfma -ffp-contract=fast`."""
    game = started(1)
    list(brawl(game, 1, 1500))
    places = [(-881990, -97479), (-4952100, 1379645), (-1400569, 1342998), (-5152475, 1133846)]
    assert [(car.x * 2**16, car.y * 2**16) for car in cars_of(game.state)] == places


def test_a_car_pushes_the_one_that_it_hits_and_does_not_pass_through():
    game = started()
    behind, ahead = put(game, "red", 5, speed=20), put(game, "blue", 15)
    play(game, 30)
    assert ahead.speed > 7 > behind.speed > 0
    assert behind.gap == pytest.approx(ahead.progress - behind.progress)
    assert behind.gap > CAR_LENGTH


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(20, 400), st.floats(0.3, 1.6), st.sampled_from([1, -1]))
def test_the_walls_hold_a_car_at_top_speed(progress, turn, side):
    game = started()
    car = put(game, "red", progress, turn=side * turn, speed=35)
    car.throttle = 1
    play(game, 40)
    assert car.rescues == 0


def test_positive_steer_turns_left_and_negative_throttle_brakes_then_reverses():
    game = started()
    car = put(game, "red", 5, speed=10)
    car.steer, car.throttle = 0.5, -1
    play(game, 15)
    assert car.heading > 0 and car.offset > 0 and 0 < car.speed < 4
    play(game, 50)
    assert car.speed < -1


def test_only_a_car_that_is_stuck_is_rescued():
    game = started()
    blocked, backwards = put(game, "red", 10, 4.3, math.pi / 2), put(game, "blue", 30, turn=3)
    blocked.throttle = 1
    play(game, 90)
    assert [car.rescues for car in cars_of(game.state)] == [1, 1, 0, 0]
    assert [blocked.offset, blocked.heading, backwards.heading] == pytest.approx([0, 0, 0], abs=0.05)


def test_crossing_the_line_again_after_reversing_is_no_lap():
    game = started()
    for _ in range(2):
        car = put(game, "red", track.LENGTH - 2, speed=20)
        play(game, 10)
        assert car.progress > track.LENGTH
    assert game.result() == {"red": 1, "blue": 0, "green": 0, "gold": 0, "over": False}


def words(game):
    return [shape.text for shape in game.draw().hud if isinstance(shape, Text)]


def test_the_race_ends_when_a_car_finishes():
    game = started(laps=1)
    put(game, "green", track.LENGTH - 2, speed=20)
    play(game, 10)
    end = game.snapshot()
    play(game, 1)
    assert game.over and game.snapshot() == end
    assert words(game)[:2] + words(game)[-1:] == ["LAP 1/1", "1 GREEN", "GREEN WINS"]


def test_the_race_ends_when_time_is_up():
    game = started(laps=2, lap_seconds=0.5)
    play(game, 49)
    assert not game.over
    play(game, 2)
    assert game.over and words(game)[-1] == "TIME IS UP"


def test_every_slot_starts_first_on_some_seed():
    leaders = {max(SLOTS, key=lambda slot: getattr(started(seed).state, slot).progress) for seed in range(20)}
    assert leaders == set(SLOTS)


def test_the_camera_follows_a_car():
    game = started(follow="blue")
    car, picture = put(game, "blue", 240), game.draw()
    assert (picture.left + picture.width / 2, picture.bottom + picture.height / 2) == pytest.approx(
        (car.x, car.y)
    )


@given(st.floats(-100, 100))
def test_cos_sin_is_close_to_the_library(angle):
    assert track.cos_sin(angle) == pytest.approx((math.cos(angle), math.sin(angle)), abs=1e-6)


@given(st.integers(-500, 2000), st.floats(-6.5, 6.5), st.floats(-4, 4))
def test_a_point_is_located_where_it_was_put(index, offset, error):
    sample = track.CENTRE_LINE[index % track.SAMPLES]
    progress, found, angle, _ = track.locate(*sample.beside(offset), index * track.SPACING + error)
    assert (progress, found) == pytest.approx((index * track.SPACING, offset), abs=0.35)
    assert math.remainder(angle - math.atan2(sample.sin, sample.cos), math.tau) == pytest.approx(0, abs=0.03)


def test_the_track_turns_once_and_never_touches_itself():
    line = track.CENTRE_LINE
    assert sum(sample.curvature for sample in line) * track.SPACING == pytest.approx(math.tau)
    assert max(abs(sample.curvature) for sample in line) < 1 / (track.HALF_WIDTH + 2)
    for a, b in itertools.combinations(range(0, track.SAMPLES, 4), 2):
        assert not 40 < b - a < track.SAMPLES - 40 or math.dist(line[a][:2], line[b][:2]) > 17


def test_rays_reach_the_walls_of_a_straight():
    rays = put(started(), "red", 2, offset=2).rays
    assert (rays[0], rays[4]) == pytest.approx((4.5 / math.sin(0.9), 8.5 / math.sin(0.9)), rel=0.03)
    assert rays[2] == track.RAY_RANGE


def test_it_passes_the_checks_for_a_game():
    check_game("race", ticks=60)


def test_a_match_over_a_lossy_link_with_thinking_ahead_replays_and_seeks(tmp_path):
    changes = {"net.link.delay_ms": 60, "net.link.loss": 0.2}
    changes |= {"brains.red.anticipate": True, "brains.red.latency_ticks": 4}
    changes |= {f"brains.{slot}.fallback": "goal" for slot in SLOTS}
    report = loopengine.run(
        "race-net", view="none", fast=True, ticks=450, set=changes, record=tmp_path / "a.rec"
    )
    replay = open_replay(tmp_path / "a.rec")
    for start in 0, 430:
        replay.seek(start)
        list(replay.play())
        assert replay.world.checksum() == report["checksum"]
        assert all(car.progress > 80 and not car.rescues for car in cars_of(replay.world.game.state))


def test_an_agent_is_rewarded_for_progress():
    with gymnasium.make("loopengine.envs:loopengine/Race-v0") as env:
        observation, _ = env.reset(seed=1)
        steps = [env.step([0.0, 1.0]) for _ in range(50)]
        assert env.observation_space.contains(steps[-1][0]) and observation.shape == (10,)
    assert 0.2 < sum(step[1] for step in steps) < 0.8
