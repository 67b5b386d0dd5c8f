"""The adapters on a game that has every kind of field."""

import enum
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

import gymnasium
import numpy
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test
from pydantic import Field

from loopengine import Game, InputError, RefusedError, RunError
from loopengine.envs import ParallelSceneEnv, SceneEnv


class Sky(enum.Enum):
    CLEAR = "clear"
    RAIN = "rain"


class Gate(NamedTuple):
    open: bool
    sky: Sky


@dataclass
class Sheep:
    x: float = 0.0
    step: Literal[-1, 0, 1] = 0


@dataclass
class Farm:
    seed: int = 0
    day: int = 0
    name: str = "farm"
    sky: Sky = Sky.RAIN
    gate: Gate = Gate(True, Sky.RAIN)  # noqa: RUF009
    pen: Annotated[int, Field(ge=2, le=5)] | None = None
    feed: Annotated[float, Field(ge=0, le=0.1)] = 0.0
    lamps: list[bool] = field(default_factory=lambda: [False, True])
    grid: list[list[int]] = field(default_factory=lambda: [[1], [2, 3]])
    heights: numpy.ndarray = field(default_factory=lambda: numpy.arange(4, dtype=numpy.uint8).reshape(2, 2))
    holes: set[tuple[int, int]] = field(default_factory=lambda: {(3, 1), (1, 2)})
    stray: Sheep | None = None
    lambs: list[Sheep] = field(default_factory=list)
    sheep: dict[str, Sheep] = field(default_factory=lambda: {"ann": Sheep(1), "bo": Sheep(2)})


class Farming(Game):
    def reset(self, seed):
        self.state = Farm(seed)

    def step(self, dt):
        farm = self.state
        farm.day += 1
        farm.lambs.append(Sheep(farm.day))
        for sheep in farm.sheep.values():
            sheep.x += sheep.step
        farm.sheep = {name: sheep for name, sheep in farm.sheep.items() if sheep.x < 4}


def farm(sensors=("day",), actuators=("sky",), **keywords):
    slot = {"type": "idle", "sensors": list(sensors), "actuators": list(actuators)}
    env = SceneEnv({"game": {"type": Farming}, "brains": {"farmer": slot}}, reward={"day": 1}, **keywords)
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(
    ("sensor", "expected"),
    [
        ("sky", [1]),
        ("gate", [1, 1]),
        ("pen", [1]),
        ("lamps", [0, 1]),
        ("grid", [[1, 0], [2, 3]]),
        ("heights", [[0, 1], [2, 3]]),
        ("holes", [[1, 2], [3, 1]]),
        ("stray", [0, 0]),
        ("stray.x", [0]),
        ("sheep", [[1, 0], [2, 0]]),
        ("sheep.*.x", [1, 2]),
    ],
)
def test_each_kind_of_reading_becomes_an_array_in_its_space(sensor, expected):
    by_name, flat = farm([sensor], observation="dict"), farm([sensor, "day"])
    observation, _ = by_name.reset(seed=0)
    assert observation[sensor].tolist() == expected
    assert observation in by_name.observation_space
    assert flat.reset(seed=0)[0].tolist() == [*numpy.ravel(expected), 0]


def test_windows_and_static_sensors_start_afresh_in_each_episode():
    env = farm([{"path": "day", "window": 3}, {"path": "seed", "static": True}])
    for seed in (7, 8):
        assert env.reset(seed=seed)[0].tolist() == [0, 0, 0, seed]
        assert [env.step(0)[0].tolist()[:3] for _ in range(3)] == [[0, 0, 1], [0, 1, 2], [1, 2, 3]]


def test_a_growing_collection_is_padded_to_its_stated_length_and_never_cut():
    with pytest.raises(InputError, match=r"env\.lengths"):
        farm(["lambs"])
    env = farm(["lambs"], lengths={"lambs": 2})
    assert [env.step(0)[0].tolist() for _ in range(2)] == [[1, 0, 0, 0], [1, 0, 2, 0]]
    with pytest.raises(RunError, match="grew to 3"):
        env.step(0)


@pytest.mark.parametrize("sensor", ["sheep", "sheep.*.x"])
def test_a_key_of_a_mapping_keeps_its_place_in_the_observation(sensor):
    env = farm([sensor], lengths={sensor: 3})

    def seen(**sheep):
        env.world.game.state.sheep = {name: Sheep(x) for name, x in sheep.items()}
        return env.step(0)[0].reshape(3, -1)[:, 0].tolist()

    assert seen(bo=2) == [0, 2, 0]
    assert seen(cy=3, bo=2, ann=1) == [1, 2, 3]
    assert seen(bo=2, cy=3, di=-1) == [3, 2, -1]


def test_text_and_absurd_sizes_are_refused_by_name():
    with pytest.raises(InputError, match='"name" is str'):
        farm(["name"])
    with pytest.raises(InputError, match='"lambs" would be over'):
        farm(["lambs"], lengths={"lambs": 10**9})


@pytest.mark.parametrize(
    ("actuators", "space", "action", "written"),
    [
        (["sky"], spaces.Discrete(2), 0, {"sky": Sky.CLEAR}),
        (["pen"], spaces.Discrete(4), numpy.array(3), {"pen": 5}),
        (["pen", "lamps"], spaces.MultiDiscrete([4, 2, 2]), [0, 1, 0], {"pen": 2, "lamps": [True, False]}),
        (["feed"], spaces.Box(0, 0.1, (1,)), numpy.float32([0.1]), {"feed": 0.1}),
        (
            ["pen", "feed"],
            spaces.Dict(pen=spaces.Discrete(4), feed=spaces.Box(0, 0.1, (1,))),
            {"pen": 1, "feed": [-5.0]},
            {"pen": 3, "feed": 0.0},
        ),
    ],
)
def test_actuators_make_the_action_space(actuators, space, action, written):
    env = farm(actuators=actuators)
    env.step(action)
    assert env.action_space == space
    assert {name: getattr(env.world.game.state, name) for name in written} == written


@given(st.integers(0, 2**31))
def test_any_sampled_action_is_taken(seed):
    env = farm(actuators=["sky", "feed", "lamps.*", "sheep.*.step"])
    env.action_space.seed(seed)
    assert [env.step(env.action_space.sample())[1] for _ in range(5)] == [1] * 5


def test_an_object_is_written_by_its_fields():
    with pytest.raises(InputError, match=r'such as "sheep\.ann\.x"'):
        farm(actuators=["sheep.ann"])


def test_nan_is_refused():
    with pytest.raises(RefusedError):
        farm(actuators=["feed"]).step([float("nan")])


def test_a_write_to_an_element_that_has_gone_is_left_out():
    env = farm(actuators=["sheep.*.step"])
    for _ in range(3):
        env.step([2, 2])
    assert env.world.game.state.sheep == {}


def flock(brain="idle"):
    slot = {"type": brain, "each": "sheep", "sensors": ["sheep.{key}.x"], "actuators": ["sheep.{key}.step"]}
    return {"game": {"type": Farming}, "brains": {"flock": slot}, "env": {"reward": {"sheep.{key}.x": 2}}}


def test_each_element_is_an_agent_until_it_has_gone():
    env = ParallelSceneEnv(flock(), max_ticks=50)
    for _ in range(2):
        env.reset(seed=0)
        assert env.step({"flock.ann": 0, "flock.bo": 2})[1] == {"flock.ann": -2, "flock.bo": 2}
        assert env.step({"flock.ann": 0, "flock.bo": 2})[2] == {"flock.ann": False, "flock.bo": True}
        assert env.agents == ["flock.ann"]
    parallel_api_test(env)


def test_one_element_can_be_the_agent_while_the_others_keep_their_brains():
    env = SceneEnv(flock("random"), "flock.bo")
    env.reset(seed=0)
    places = set()
    for _ in range(10):
        assert env.step(1)[0] == [2]
        places.add(env.world.game.state.sheep.get("ann", Sheep()).x)
    assert len(places) > 1
    assert [env.step(2)[2] for _ in range(2)] == [False, True]


@dataclass
class Queue:
    sheep: list[Sheep]
    winner: int | None = None


class Queueing(Game):
    """The first sheep leaves at 12, and the others move up."""

    def reset(self, seed):
        self.state, self.seed = Queue([Sheep(10), Sheep(20), Sheep(30)]), seed

    def step(self, dt):
        for sheep in self.state.sheep:
            sheep.x += sheep.step
        self.state.sheep = [sheep for sheep in self.state.sheep if sheep.x != 12]
        self.state.winner = None if self.seed % 2 else 7

    def result(self):
        return {"winner": self.state.winner}


def queue(brain="idle"):
    return flock(brain) | {"game": {"type": Queueing}}


def test_an_agent_stays_with_its_element_when_a_list_closes_a_gap():
    env = ParallelSceneEnv(queue(), latency_ticks=1)
    actions = {"flock.0": 2, "flock.1": 0, "flock.2": 2}
    for _ in range(2):
        assert env.reset(seed=0)[0] == {"flock.0": [10], "flock.1": [20], "flock.2": [30]}
        _, rewards, terminated, _, _ = [env.step(actions) for _ in range(3)][-1]
        assert rewards == {"flock.0": 0, "flock.1": -2, "flock.2": 2}
        assert terminated == {"flock.0": True, "flock.1": False, "flock.2": False}
        assert env.step(actions)[0] == {"flock.1": [17], "flock.2": [33]}


def test_an_element_that_moves_to_the_index_of_a_finished_agent_keeps_its_brain():
    env = ParallelSceneEnv(queue("random"), ["flock.0", "flock.2"])
    env.reset(seed=0)
    steps = set()
    for _ in range(8):
        env.step({"flock.0": 2, "flock.2": 1})
        if env.agents == ["flock.2"]:
            steps.add(env.world.game.state.sheep[0].step)
    assert len(steps) > 1
    assert env.world.game.state.sheep[-1].x == 30


def test_a_vector_environment_takes_a_result_that_is_none_in_some_games():
    envs = gymnasium.vector.SyncVectorEnv([lambda: SceneEnv(queue(), max_ticks=1)] * 2)
    envs.reset(seed=0)
    assert envs.step(numpy.array([1, 1]))[4]["result"]["winner"].tolist() == [7, None]
