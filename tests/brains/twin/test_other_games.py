"""What Pong does not have: a clock, respawns, a button, frozen vectors, and no `predictor:` section."""

import msgspec
import numpy as np
import pytest

import loopengine
from loopengine import build_engine, load_scene
from loopengine.brains.twin.logs.folder import LogWriter
from loopengine.brains.twin.logs.recording import play_shard
from loopengine.brains.twin.logs.section import layout_of
from loopengine.brains.twin.playing.choices import Choices
from loopengine.brains.twin.playing.models import open_models
from loopengine.brains.twin.scoring.report import summarise
from loopengine.brains.twin.scoring.run import run_scoring

RACE = """
from dataclasses import dataclass
from typing import Literal
from loopengine import Game

@dataclass(frozen=True)
class Place:
    x: float = 0.0

@dataclass
class Runner:
    place: Place = Place()
    push: Literal[-1, 0, 1] = 0
    jump: bool = False

@dataclass(slots=True)
class Timed:
    time: float = 0.0

@dataclass(slots=True)
class State(Timed):
    red: Runner = None
    blue: Runner = None
    coin: float = 0.0
    taken: int = 0

class Sprint(Game):
    def reset(self, seed):
        self.state = State(0.0, Runner(), Runner())
    def step(self, dt):
        state = self.state
        state.time += dt
        for runner in (state.red, state.blue):
            x = runner.place.x + runner.push / 8
            runner.place, runner.jump = Place(x if abs(x) < 4 else 0.0), False
        state.coin += 1 / 64
        if state.coin >= 1:
            state.coin, state.taken = -float(state.taken % 3), state.taken + 1
    def result(self):
        return {"taken": self.state.taken}
"""


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    folder = tmp_path_factory.mktemp("race")
    (folder / "race.py").write_text(RACE)
    (folder / "race.yaml").write_text(
        'game: {type: "race.py:Sprint"}\nbrains:\n'
        '  red: &both {type: random, hold: [10, 60], actuators: ["{slot}.push", "{slot}.jump"]}\n'
        "  blue: *both\n"
    )
    return folder / "race.yaml"


@pytest.fixture(scope="module")
def trained(race):
    pytest.importorskip("torch").set_num_threads(1)
    from loopengine.brains.twin.training.pipeline import TrainingOptions, train

    scene, logs = load_scene(race), race.with_name("logs")
    LogWriter(logs, scene.data()["game"], layout_of(scene)).write(0, play_shard(scene, 0, 2000, 400)[1])
    return train([logs], race.with_name("models"), TrainingOptions(epochs=1, device="cpu"))


@pytest.fixture(scope="module")
def models(race, trained):
    return race.with_name("models")


def test_by_default_each_player_sees_its_own_body_first(race):
    red, blue = layout_of(load_scene(race)).seats
    assert red.sees == ("red.place.x", "blue.place.x", "time", "coin")
    assert blue.sees == ("blue.place.x", "red.place.x", "time", "coin")
    assert blue.behaviour == blue.paddle == ("blue.place.x",)


def test_a_respawn_does_not_hide_what_commands_do(models):
    assert open_models(models).card.effects == [(-0.125,), (0,), (0.125,)]


def test_a_command_that_the_game_clears_is_pointed_out(trained):
    assert [note.split()[0] for note in trained["notes"]] == ['"red.jump"', '"blue.jump"']


def test_a_clock_past_the_logs_counts_as_their_last(race, models):
    def way(time):
        scene = load_scene(race, brain={"red": {"preset": str(models / "lstm.yaml"), "fair": False}})
        with build_engine(scene, virtual=True) as engine:
            state = engine.world.game.state
            state.time = time
            places = []
            for _ in range(200):
                engine.tick()
                places.append(state.red.place.x)
            return places

    assert way(7.0) == way(7000.0) and any(way(7.0))


def test_a_takeover_does_not_undo_a_respawn(race, models):
    brain = {"preset": str(models / "takeover.yaml"), "actuators": ["red.push", "red.jump", "coin"]}
    taken = [
        loopengine.run(race, brain={"red": red}, fast=True, view="none", ticks=400)["result"]["taken"]
        for red in ("idle", brain)
    ]
    assert 0 < taken[1] <= 2 * taken[0]


def test_score_sets_frozen_vectors_and_knows_the_training_logs(race, models):
    scoring = run_scoring(race.with_name("logs"), models, scene=str(race), count=20)
    starts = np.array([scoring.segments[outage.segment].rows[outage.row] for outage in scoring.outages])
    seats = [scoring.layout.columns.index(("red", "blue")[o.seat] + ".place.x") for o in scoring.outages]
    assert (scoring.fallbacks["idle"][range(20), -1, seats] == starts[range(20), seats]).all()
    assert "trained on 3 of these matches" in " ".join(summarise(scoring)["notes"])
    held = summarise(scoring)["ball_mae_true_paddles"]["100"]["dead_reckoning"]
    assert held > 0 and "red.place.x" in scoring.layout.ball


def test_steering_leaves_a_button_as_it_was_and_rest_stands_still():
    choices = [(way, fire) for way in (0, 1, 2) for fire in (0, 1)]
    effects = [(way - 1 + 1e-6 * fire,) for way, fire in choices]
    steering = Choices(choices, effects)
    assert [choices[steering.steer(held, [5.0])] for held in (0, 1)] == [(2, 0), (2, 1)]
    assert choices[steering.rest] == (1, 0)


def test_a_games_file_may_move_with_its_project(layout):
    made = msgspec.structs.replace(layout, settings={"level": "/home/a/game/one.txt"})
    assert made.misfit("Pong", {"level": r"C:\game\one.txt"}, 50) is None
    assert "game.level" in made.misfit("Pong", {"level": "/home/a/game/two.txt"}, 50)
