import pytest

import loopengine

CART = """
import random
from dataclasses import dataclass, field

from loopengine import Action, Brain, Decision, Game


@dataclass
class Wheel:
    turned: float = 0.0


@dataclass
class State:
    x: float = 0.0
    push: int = 0
    ticks: int = 0
    lamp: bool = False
    wheels: list[Wheel] = field(default_factory=lambda: [Wheel(), Wheel()])
    rng: random.Random = field(default_factory=random.Random)


@dataclass
class Roll(Action):
    ticks: int

    def act(self, state, progress):
        state.wheels[0].turned += 1
        return progress.acted + 1 >= self.ticks


class Cart(Game):
    actions = {"roll": Roll}

    def reset(self, seed):
        self.state = State(rng=random.Random(seed))

    def step(self, dt):
        state = self.state
        state.x += state.push * dt + state.rng.uniform(-0.01, 0.01)
        state.lamp = False
        state.ticks += 1
        # CHANGE

    def result(self):
        return {"x": self.state.x}


class Homing(Brain):
    def think(self, percept):
        plan = [("roll", {"ticks": 90})] if percept.tick % 130 == 0 else None
        return Decision(set={"push": 1 if percept["x"] < 1 else -1}, plan=plan)
"""
SCENE = """
game: {type: "cart.py:Cart"}
brains:
  driver: {type: "cart.py:Homing", sensors: [x], actuators: [push], executor: inline}
"""


@pytest.fixture
def cart(tmp_path):
    """The scene of a game that is not installed. `cart(line)` adds a line to the end of its step."""

    def write(change=""):
        (tmp_path / "cart.py").write_text(CART.replace("# CHANGE", change))
        (tmp_path / "cart.yaml").write_text(SCENE)
        return tmp_path / "cart.yaml"

    return write


@pytest.fixture
def record(tmp_path):
    """Records a virtual run to run.rec, and gives the file and the run's report."""

    def run(scene, ticks, **options):
        path = tmp_path / "run.rec"
        return path, loopengine.run(scene, view="none", fast=True, ticks=ticks, record=path, **options)

    return run
