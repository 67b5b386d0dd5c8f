import os
import random
import threading
import time
from dataclasses import dataclass, field
from typing import Literal

import pytest

import loopengine
from loopengine import Brain, Decision, Game, InputError, Rng
from loopengine.testing import CheckError, check_brain, check_game, check_scene


@dataclass
class State:
    x: float = 0.0
    push: Literal[-1, 0, 1] = 0
    rng: Rng = field(default_factory=Rng)


class Cart(Game):
    def reset(self, seed):
        self.state = State(rng=Rng(seed))

    def step(self, dt):
        self.state.x += self.state.push + self.state.rng.uniform(-1, 1) + self.wind()

    def wind(self):
        return 0


class Unseeded(Cart):
    def wind(self):
        return random.Random().random()


class Clocked(Cart):
    def wind(self):
        return time.perf_counter() % 1


class GlobalRandom(Cart):
    dice = random.Random()

    def reset(self, seed):
        super().reset(seed)
        self.dice.seed(seed)

    def wind(self):
        return self.dice.random()


class HiddenCounter(Cart):
    caches = ("ticks",)

    def reset(self, seed):
        super().reset(seed)
        self.ticks = 0

    def wind(self):
        self.ticks += 1
        return self.ticks > 40


class HiddenButSaved(HiddenCounter):
    def snapshot(self):
        return super().snapshot(), self.ticks

    def restore(self, snapshot):
        super().restore(snapshot[0])
        self.ticks = snapshot[1]


class ScoreOutside(Cart):
    caches = ("score",)

    def reset(self, seed):
        super().reset(seed)
        self.score = 0

    def wind(self):
        self.score += 1
        return 0

    def result(self):
        return {"score": self.score}


class Unforgetting(Cart):
    games = 0

    def reset(self, seed):
        self.state = State(x=float(self.games))
        self.games += 1


class SharedSnapshot(Cart):
    def snapshot(self):
        return self.state

    def restore(self, snapshot):
        self.state = snapshot


class Scribbler(Cart):
    def draw(self):
        self.state.rng.bits()


class SetOrder(Cart):
    def wind(self):
        return sum(place * int(name) for place, name in enumerate({str(n) for n in range(50)}))


class Crashing(Cart):
    def wind(self):
        return 1 / 0


class HiddenOnInput(Cart):
    caches = ("pushes",)

    def reset(self, seed):
        super().reset(seed)
        self.pushes = 0

    def wind(self):
        self.pushes += abs(self.state.push)
        return self.pushes


class Homing(Brain):
    def think(self, percept):
        return Decision(set={"push": 1 if percept["x"] < 5 else -1})


class Seeded(Brain):
    def reset(self, seed):
        self.rng = random.Random(seed)

    def think(self, percept):
        return Decision(set={"push": self.rng.choice([-1, 0, 1])})


class Dice(Brain):
    def think(self, percept):
        return Decision(set={"push": random.choice([-1, 0, 1])})


class MainThreadOnly(Homing):
    def think(self, percept):
        if threading.current_thread() is not threading.main_thread() and beside_the_game():
            raise RuntimeError("not here")
        return super().think(percept)


def beside_the_game():
    return os.environ["GAME_PID"] == str(os.getpid())


class Peeking(Brain):
    def think(self, percept):
        return Decision(set={"push": int(beside_the_game())})


class OutOfRange(Brain):
    def think(self, percept):
        return Decision(set={"push": 2 if percept.tick == 9 else 0})


DRIVER = {"type": Homing, "sensors": ["x"], "actuators": ["push"]}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    monkeypatch.setenv("GAME_PID", str(os.getpid()))


def test_a_sound_game_passes_with_only_its_class():
    assert len(check_game(Cart)) == 3


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (Unseeded, 'same seed gives another run: after tick 0, in "x"'),
        (Clocked, "same seed gives another run"),
        (GlobalRandom, "after a rewind differs"),
        (HiddenCounter, "after a rewind differs"),
        (HiddenButSaved, "given this state differs"),
        (ScoreOutside, r'rewind does not restore.*"\(result\).score"'),
        (Unforgetting, "a second game"),
        (SharedSnapshot, "rewind does not restore"),
        (Scribbler, 'drawing changes the game.*"rng.state"'),
        (SetOrder, "another process"),
        (Crashing, r"ZeroDivisionError.*test_testing.py"),
    ],
)
def test_each_planted_fault_of_a_game_is_caught(game, message):
    with pytest.raises(CheckError, match=message):
        check_game(game, ticks=100)


def test_brains_reach_the_faults_that_need_input():
    with pytest.raises(CheckError, match="after a rewind"):
        check_game(HiddenOnInput, {"driver": DRIVER}, ticks=20)


@pytest.mark.parametrize("arguments", [(Homing,), (Seeded(), Cart)])
def test_a_sound_brain_passes_without_a_scene(arguments):
    (passed,) = check_brain(*arguments, ticks=30)
    assert "30 ticks" in passed


@pytest.mark.parametrize(
    ("brain", "message"),
    [
        (Dice, "same seed gives other decisions"),
        (MainThreadOnly, "thread executor on tick 0: RuntimeError: not here"),
        (Peeking, "inline and process executors"),
        (OutOfRange, "on tick 9: decision refused"),
    ],
)
def test_each_planted_fault_of_a_brain_is_caught(brain, message):
    with pytest.raises(CheckError, match=message):
        check_brain(brain, Cart, ticks=30)


def test_a_brain_that_hangs_is_stopped():
    class Hanging(Brain):
        def think(self, percept):
            time.sleep(600)

    with pytest.raises(loopengine.RunError, match="no answer"):
        check_brain(Hanging, Cart, limits={"seconds": 0.2})


def test_a_brain_in_a_scenes_slot_gets_the_sensors_that_it_asks_for():
    class Chaser(Brain):
        def think(self, percept):
            return Decision(set={"move": 1 if percept["ball.position.y"] > percept["y"] else -1})

    assert "right (Chaser)" in check_brain(Chaser, "pong", slot="right", ticks=20)[0]


def test_a_brain_that_needs_more_than_numbers_asks_for_its_game():
    class Reader(Brain):
        def think(self, percept):
            return Decision(set={"push": len(percept["board"])})

    with pytest.raises(InputError, match="give check_brain its game"):
        check_brain(Reader)


def test_a_scene_blames_the_game_before_its_brain():
    with pytest.raises(CheckError, match="Unseeded: the same seed"):
        check_scene({"game": Unseeded, "brains": {"driver": DRIVER}}, ticks=20)


@pytest.mark.parametrize(("scene", "brain"), [("pong", "left=random"), ("tetris", "player=heuristic")])
def test_the_bundled_games_pass(scene, brain):
    assert len(check_game(loopengine.load_scene(scene, brain=[brain]), ticks=400)) == 3
