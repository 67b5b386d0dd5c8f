from dataclasses import dataclass, field
from typing import Annotated

import gymnasium
import numpy
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import SyncVectorEnv
from pydantic import Field

from loopengine import Game, InputError, RefusedError, Rng, RunError
from loopengine.envs import SceneEnv, SceneVectorEnv

TETRIS = "loopengine.envs:loopengine/Tetris-v0"
PLACEMENTS = {
    "set": {"game.rules": "research", "game.height": 6, "game.width": 4},
    "actuators": ["target.column", "target.rotation"],
    "trigger": {"changed": "piece.number"},
}


@dataclass
class Boat:
    rng: Rng
    x: float = 0.0
    push: Annotated[float, Field(ge=-1, le=1)] = 0.0
    horn: bool = False
    calm: bool = False
    buoy: float | None = None
    wake: list[float] = field(default_factory=lambda: [0.0, 0.0])


class Drift(Game):
    def reset(self, seed):
        self.state = Boat(Rng(seed))

    def step(self, dt):
        boat = self.state
        boat.x += boat.push + boat.horn + boat.rng.uniform(-1, 1)
        boat.calm, boat.buoy = boat.rng.random() < 0.3, boat.rng.choice([None, 2.5])
        boat.wake = [boat.x, boat.wake[0]]

    @property
    def over(self):
        return abs(self.state.x) > 2

    def result(self):
        return {
            "x": self.state.x,
            "buoy": self.state.buoy or 0.0,
            "side": "left" if self.state.x < 0 else "right",
        }


DRIFT = {
    "game": Drift,
    "brains": {"boat": {"type": "idle", "sensors": ["x", "buoy", "wake"], "actuators": ["push", "horn"]}},
    "env": {"reward": {"x": 0.5}},
}


@pytest.mark.parametrize(
    ("scene", "keywords"),
    [
        ("tetris", PLACEMENTS),
        ("tetris", PLACEMENTS | {"set": {"game.height": 4}, "sensors": ["board.tiles", "reach", "lines"]}),
        ("tetris", {"set": {"game.height": 4}, "observation": "dict", "max_ticks": 12}),
        (DRIFT, {"trigger": {"when": "calm"}}),
        (DRIFT, {"trigger": {"every": 3}, "actuators": ["push"], "sensors": ["x", "buoy"], "max_ticks": 7}),
    ],
)
def test_it_gives_what_gymnasiums_own_vector_environment_gives(scene, keywords):
    ours = SceneVectorEnv(3, scene, **keywords)
    theirs = SyncVectorEnv([lambda: SceneEnv(scene, **keywords)] * 3)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert data_equivalence(ours.reset(seed=5), theirs.reset(seed=5), exact=True)
    ours.action_space.seed(0)
    ends = 0
    for step in range(250):
        actions = ours.action_space.sample()
        given = ours.step(actions)
        assert data_equivalence(given, theirs.step(actions), exact=True), step
        ends += (given[2] | given[3]).sum()
        if step == 20:
            mask = numpy.array([True, False, True])
            both = [one.reset(seed=[9, 9, None], options={"reset_mask": mask}) for one in (ours, theirs)]
            assert data_equivalence(*both, exact=True)
    assert ends > 10
    assert [one.checksum() for one in ours.worlds] == [one.world.checksum() for one in theirs.envs]


def test_make_vec_takes_it_only_where_it_can_play_the_scene():
    assert type(gymnasium.make_vec(TETRIS, 2, **PLACEMENTS)) is SceneVectorEnv
    for keywords in {"latency_ticks": 2}, {"max_episode_steps": 2}, {"render_mode": "rgb_array"}:
        assert type(gymnasium.make_vec(TETRIS, 2, **keywords)) is SyncVectorEnv
    with pytest.raises(InputError, match="has other slots"):
        SceneVectorEnv(2, "pong")


@pytest.mark.parametrize("bad", [[[0, 0], [4, 0]], [[0, 0], [-1, 0]], [[0.0, 0.0], [0.0, 0.0]], [[0, 0]]])
def test_a_bad_action_is_refused_before_any_game_moves(bad):
    envs = SceneVectorEnv(2, "tetris", **PLACEMENTS)
    with pytest.raises(RunError, match="call reset"):
        envs.step([[0, 0], [0, 0]])
    envs.reset(seed=0)
    envs.step([[0, 0], [0, 0]])
    with pytest.raises(RefusedError):
        envs.step(numpy.array(bad))
    assert [world.tick for world in envs.worlds] == [1, 1]
