import pickle
import sys

import gymnasium
import numpy
import pytest

import loopengine
from loopengine import InputError
from loopengine.plugin import ValidatedDecision, open_replay

OWN = """
import threading

import gymnasium
import numpy
from gymnasium import spaces


class Kitchen(gymnasium.Env, gymnasium.utils.EzPickle):
    observation_space = spaces.Dict(
        heat=spaces.Box(-100, 100, (2,)), order=spaces.Tuple((spaces.Discrete(3, start=1), spaces.Text(5)))
    )
    action_space = spaces.Dict(
        fire=spaces.Box(numpy.float32([1, -1]), numpy.float32([2, 1])),
        lids=spaces.MultiBinary(2),
        pair=spaces.Tuple((spaces.Discrete(2, start=5), spaces.MultiDiscrete([2, 3]))),
        salt=spaces.Box(0, 1, ()),
    )

    def __init__(self, locked=False):
        gymnasium.utils.EzPickle.__init__(self, locked)
        self.door = [threading.Lock()] if locked else None

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.heat = numpy.float32([(options or {}).get("heat", 0), 0])
        return {"heat": self.heat, "order": (1, "soup")}, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.heat += action["fire"] * self.np_random.random() / 100
        return {"heat": self.heat, "order": (2, "tea")}, action["pair"][0], False, False, {}


gymnasium.register("Kitchen-v0", Kitchen, max_episode_steps=450)
"""
STOCK = [
    {"id": "CartPole-v1"},
    {"id": "Pendulum-v1", "kwargs": {"g": 5.0}},
    {"id": "FrozenLake-v1", "kwargs": {"map_name": "8x8"}},
    {"id": "Blackjack-v1"},
]
RANDOM = {"p": {"type": "random", "actuators": ["action"], "executor": "inline"}}


def scene_of(settings, **more):
    return {"game": {"type": "gymnasium", **settings}, **more}


def world_of(source, seed=0):
    return loopengine.build_world(loopengine.load_scene(source), seed)


def after(world, ticks):
    for _ in range(ticks):
        world.advance({})
    return world.checksum()


@pytest.fixture
def kitchen(tmp_path):
    """Writes a scene beside the module of its environment."""

    def write(game="id: 'kitchen:Kitchen-v0'", brains="{}"):
        (tmp_path / "kitchen.py").write_text(OWN)
        (tmp_path / "kitchen.yaml").write_text(f"game: {{type: gymnasium, {game}}}\nbrains: {brains}")
        return tmp_path / "kitchen.yaml"

    yield write
    sys.modules.pop("kitchen", None)
    gymnasium.registry.pop("Kitchen-v0", None)


@pytest.mark.parametrize("settings", STOCK, ids=lambda one: one["id"])
def test_a_run_is_the_environments_own_episode_and_replays(tmp_path, caplog, settings):
    path = tmp_path / "a.rec"
    report = loopengine.run(scene_of(settings, brains=RANDOM), view="none", fast=True, seed=4, record=path)
    env, replay, total = gymnasium.make(settings["id"], **settings.get("kwargs", {})), open_replay(path), 0
    env.reset(seed=4)
    for _ in replay.play():
        state = replay.world.game.state
        observation, reward, terminated, truncated, _ = env.step(state.action)
        total += reward
        assert numpy.array_equal(observation, state.observation)
    assert (terminated or truncated) and report["result"] == {"return": total, "over": True}
    assert not caplog.text


@pytest.mark.parametrize("settings", STOCK, ids=lambda one: one["id"])
def test_drawing_and_rewinding_change_nothing(settings):
    expected, world, other = after(world_of(scene_of(settings)), 9), *map(world_of, [scene_of(settings)] * 2)
    before = world.snapshot()
    for _ in range(2):
        (pixels,) = world.draw().shapes
        assert len(set(pixels.data)) > 1
        other.restore(pickle.loads(pickle.dumps(world.snapshot())))
        assert after(world, 9) == after(other, 9) == expected
        assert world.draw() == other.draw()
        world.restore(before)


def test_nested_spaces_are_played_recorded_and_sought(kitchen, tmp_path):
    scene = kitchen(
        brains="{p: {type: random, actuators: [action.fire.*, action.lids, action.pair.0, action.salt]}}"
    )
    report = loopengine.run(scene, view="none", fast=True, record=tmp_path / "a.rec")
    replay = open_replay(tmp_path / "a.rec", scene)
    for tick in (440, 435, 450):
        replay.seek(tick)
    assert 5 * 450 < report["result"]["return"] < 6 * 450
    assert (replay.world.checksum(), replay.world.over) == (report["checksum"], True)


def test_a_class_needs_no_registration_and_gets_its_options(kitchen):
    world = world_of(kitchen("id: 'kitchen:Kitchen', options: {heat: 3}"))
    first = world.game.state.observation
    world.advance({"p": ValidatedDecision({"action.pair.0": 6})})
    assert (first["heat"].tolist(), first["order"], world.game.state.reward) == ([3, 0], [1, "soup"], 6)


def test_a_copy_goes_on_from_where_it_was_until_it_is_reseeded(kitchen):
    world, copy = world_of(kitchen()), world_of(kitchen(), seed=9)
    after(world, 20)
    copy.restore(snapshot := world.snapshot())
    assert after(copy, 5) == (real := after(world, 5))
    copy.restore(snapshot)
    copy.game.reseed(1)
    assert after(copy, 5) != real


def test_an_environment_that_cannot_be_copied_says_why_and_still_replays(kitchen, tmp_path):
    scene = kitchen("id: 'kitchen:Kitchen-v0', kwargs: {locked: true}")
    with pytest.raises(InputError, match=r'cannot be copied.*"door"'):
        world_of(scene).snapshot()
    report = loopengine.run(scene, view="none", fast=True, record=tmp_path / "a.rec")
    (replay := open_replay(tmp_path / "a.rec", scene)).seek(450)
    assert replay.world.checksum() == report["checksum"]


def test_a_recording_cannot_import_a_module(kitchen, tmp_path):
    loopengine.run(kitchen(), view="none", fast=True, ticks=1, record=tmp_path / "a.rec")
    del sys.modules["kitchen"]
    for scene in (None, scene_of({"id": "CartPole-v1"})):
        with pytest.raises(InputError, match="code"):
            open_replay(tmp_path / "a.rec", scene)
    with pytest.raises(InputError, match="code"):
        loopengine.load_scene(
            scene_of({"id": "A-v0", "kwargs": {"inner": ["kitchen:Kitchen"]}}), trusted=False
        )
    assert "kitchen" not in sys.modules


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"id": "Cartpole-v1"}, "CartPole"),
        ({"id": "CartPole-v1", "kwargs": {"wheels": 3}}, "wheels"),
        ({"id": "CartPole-v1", "kwargs": {"render_mode": "human"}}, "--view"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        world_of(scene_of(settings))


def test_the_tick_rate_is_the_environments():
    assert loopengine.load_scene(scene_of({"id": "Pendulum-v1"})).tick_rate == 30


def test_an_array_is_clipped_to_its_space(kitchen):
    world = world_of(kitchen())
    world.advance({"p": ValidatedDecision({"action.fire": numpy.float32([9, -9])})})
    heat = world.game.state.observation["heat"]
    assert heat[0] == -2 * heat[1] != 0


def test_a_world_of_another_step_is_refused_as_data():
    server, client = (world_of(scene_of({"id": "CartPole-v1"})) for _ in range(2))
    client.load_data(server.to_data(), 0)
    after(server, 3)
    with pytest.raises(InputError, match="cannot be joined"):
        client.load_data(server.to_data(), 3)
    assert after(client, 3) == server.checksum()
