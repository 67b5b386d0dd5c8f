from pathlib import Path

import pytest

from loopengine import load_scene
from loopengine.brains.twin.logs.folder import LogWriter
from loopengine.brains.twin.logs.recording import play_shard
from loopengine.brains.twin.logs.section import layout_of

CART = """
import enum
from dataclasses import dataclass
from loopengine import Brain, Decision, Game

class Push(enum.Enum):
    BACK = "back"
    NONE = "none"
    FORTH = "forth"

@dataclass
class State:
    x: float = 0.0
    speed: float = 0.0
    push: Push = Push.NONE

class Cart(Game):
    def reset(self, seed):
        self.state = State(x=seed % 7 - 3.0)
    def step(self, dt):
        state = self.state
        state.speed = 0.95 * state.speed + {Push.BACK: -8, Push.NONE: 0, Push.FORTH: 8}[state.push] * dt
        state.x += state.speed * dt

class Shuttle(Brain):
    cheap = True
    def think(self, percept):
        if abs(percept["x"]) > 1 or percept.tick == 0:
            return Decision(set={"push": "forth" if percept["x"] < 0 else "back"})
"""


@pytest.fixture(scope="session")
def layout():
    return layout_of(load_scene("pong"))


@pytest.fixture(scope="session")
def logs(tmp_path_factory, layout):
    """Six short matches between bots."""
    folder, scene = tmp_path_factory.mktemp("logs"), load_scene("pong", seed=4242)
    LogWriter(folder, scene.data()["game"], layout).write(0, play_shard(scene, 0, 9000, 1500)[1])
    return folder


@pytest.fixture
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture
def cart(tmp_path):
    """A game of a user's, with no `predictor:` section and a command that is no number."""
    (tmp_path / "cart.py").write_text(CART)
    (tmp_path / "cart.yaml").write_text(
        'game: {type: "cart.py:Cart"}\n'
        'brains:\n  driver: {type: "cart.py:Shuttle", sensors: [x], actuators: [push]}\n'
    )
    return tmp_path / "cart.yaml"
