import pickle
import subprocess
import sys
import warnings

import gymnasium
import numpy
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

import loopengine
from loopengine import InputError, RefusedError, RunError
from loopengine.envs import ParallelSceneEnv, SceneEnv

DOWN, STAY, UP = range(3)
GAMES = ["Tetris", "Pong"]


def make(game, **keywords):
    return gymnasium.make(f"loopengine.envs:loopengine/{game}-v0", **keywords)


def play_out(env, action):
    rewards = []
    while True:
        _, reward, terminated, truncated, info = env.step(action)
        rewards.append(reward)
        if terminated or truncated:
            return rewards, terminated, truncated, info


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize(
    "keywords", [{"render_mode": "rgb_array"}, {"observation": "dict", "latency_ticks": 2}]
)
def test_gymnasiums_checker_has_no_complaint(game, keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make(game, **keywords).unwrapped)


@pytest.mark.parametrize("scene", ["tetris", "pong"])
def test_pettingzoos_checkers_have_no_complaint(scene):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parallel_api_test(ParallelSceneEnv(scene, max_ticks=300), num_cycles=400)
        parallel_seed_test(lambda: ParallelSceneEnv(scene))


def test_the_ids_are_there_even_if_a_scene_was_loaded_before_gymnasium():
    code = (
        "import sys, loopengine; loopengine.load_scene('pong'); assert 'gymnasium' not in sys.modules;"
        "import gymnasium; gymnasium.make('loopengine.envs:loopengine/Pong-v0').reset()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("game", GAMES)
def test_every_observation_of_an_episode_is_in_the_space(game):
    env = make(game, max_ticks=1500)
    env.reset(seed=1)
    env.action_space.seed(1)
    ended = False
    while not ended:
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        ended = terminated or truncated
        assert observation in env.observation_space


@pytest.mark.parametrize(("slot", "opponent"), [("left", "right"), ("right", "left")])
def test_an_episode_is_the_run_of_the_same_seed_and_rewards_add_up_to_the_score(slot, opponent):
    env = SceneEnv("pong", slot, set={"game.points": 2})
    env.reset(seed=3)
    play_out(env, UP)
    env.reset(seed=5)
    rewards, terminated, truncated, info = play_out(env, STAY)
    run = loopengine.run("pong", set={"game.points": 2}, brain={slot: "idle"}, seed=5, fast=True, view="none")
    assert (terminated, truncated, info["result"]) == (True, False, run["result"])
    assert (len(rewards), env.world.checksum()) == (run["ticks"], run["checksum"])
    assert sum(rewards) == run["result"][slot] - run["result"][opponent]


def test_an_episode_without_a_seed_reports_the_one_that_repeats_it():
    env = make("Tetris")
    _, info = env.reset()
    first = play_out(env, env.action_space.n - 1), env.unwrapped.world.checksum()
    env.reset(seed=info["seed"])
    assert (play_out(env, env.action_space.n - 1), env.unwrapped.world.checksum()) == first


def test_an_action_lands_after_its_latency_and_never_in_the_next_episode():
    env = make("Pong", latency_ticks=3, observation="dict")
    for _ in range(2):
        env.reset(seed=0)
        heights = [env.step(action)[0]["y"].item() for action in (UP, STAY, STAY, STAY, DOWN, DOWN)]
        assert heights == pytest.approx([0, 0, 0, 0.06, 0.06, 0.06])


def test_a_step_runs_to_the_next_trigger():
    env = make(
        "Tetris", actuators=["target.column", "target.rotation"], trigger={"changed": "piece.number"}
    ).unwrapped
    assert env.action_space == gymnasium.spaces.MultiDiscrete([10, 4])
    env.reset(seed=0)
    env.step([0, 0])
    assert env.world.game.state.pieces == 1
    assert env.world.tick > 1


def test_an_episode_is_truncated_at_max_ticks_even_within_a_step():
    env = make("Pong", max_ticks=10, trigger={"every": 4})
    env.reset(seed=0)
    rewards, terminated, truncated, _ = play_out(env, STAY)
    assert (len(rewards), terminated, truncated, env.unwrapped.world.tick) == (3, False, True, 10)
    assert env.metadata["render_fps"] == 50 / 4


def test_frames_show_the_game_move():
    env = make("Pong", render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    env.step(UP)
    assert (before.shape, before.dtype) == ((360, 640, 3), numpy.uint8)
    assert (env.render() != before).any()


def test_vector_environments_agree_with_each_other():
    seen = []
    for mode, options in [("sync", {}), ("async", {"context": "spawn"})]:
        envs = gymnasium.make_vec("loopengine.envs:loopengine/Pong-v0", 2, mode, options, max_ticks=40)
        envs.reset(seed=1)
        seen.append([envs.step(numpy.array([UP, DOWN]))[0] for _ in range(100)])
        envs.close()
    assert numpy.array_equal(*seen)


def test_a_pickled_environment_is_built_alike():
    env = SceneEnv("pong", "right", observation="dict")
    assert pickle.loads(pickle.dumps(env)).reset(seed=1)[0]["x"] == 4


def test_both_pong_agents_play_a_zero_sum_match():
    env = ParallelSceneEnv("pong", set={"game.points": 2})
    env.reset(seed=0)
    left = right = 0
    while env.agents:
        _, rewards, _, _, infos = env.step({"left": UP})
        left, right = left + rewards["left"], right + rewards["right"]
    result = infos["left"]["result"]
    assert left == -right == result["left"] - result["right"] != 0


def test_a_slot_left_out_of_the_agents_keeps_its_brain():
    env = ParallelSceneEnv("pong", ["right"], brain={"left": "follow"})
    env.reset(seed=0)
    for _ in range(20):
        env.step({"right": STAY})
    assert env.agents == ["right"]
    assert abs(env.world.game.state.left.position.y) > 0.5


def test_an_opponent_that_only_fails_is_an_error():
    class Broken(loopengine.Brain):
        cheap = True

        def think(self, percept):
            raise ValueError("no idea")

    env = SceneEnv("pong", brain={"right": {"type": Broken}}, max_ticks=5)
    env.reset(seed=0)
    with pytest.raises(RunError, match="no idea"):
        play_out(env, STAY)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"slot": "rihgt"}, 'did you mean "right"'),
        ({"latency_tick": 1}, 'did you mean "latency_ticks"'),
        ({"sensors": ["ball.positon"]}, 'did you mean "ball.position"'),
        ({"reward": {"score.{slto}": 1}}, 'no variable "slto"'),
        ({"reward": {"scor.left": 1}}, 'did you mean "score.left"'),
        ({"reward": {"score": 1}}, "one number"),
        ({"actuators": ["left.hits"]}, "declare its range"),
        ({"lengths": {"arival": 1}}, 'did you mean "arrival"'),
        ({"render_mode": "ansi"}, "no render mode"),
    ],
)
def test_a_mistake_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        SceneEnv("pong", **keywords)


@pytest.mark.parametrize("action", [3, -1, 0.5, "up", None, [0, 1]])
def test_an_action_outside_the_space_is_refused(action):
    env = SceneEnv("pong")
    env.reset(seed=0)
    with pytest.raises(RefusedError, match=r"not in Discrete\(3\)"):
        env.step(action)


@pytest.mark.parametrize(
    ("keywords", "start"),
    [
        ({"reward": {"score.{rival}": 1}}, 'reward=: env.reward: no variable "rival"'),
        ({"sensors": ["{rival}.move"]}, "sensors=: "),
        ({"sensors": "bal"}, "sensors=: "),
        ({"max_ticks": 0}, "max_ticks=: env.max_ticks: "),
        ({"set": ["env.reward={'{rival}': 1}"]}, "--set env.reward={'{rival}': 1}: env.reward: no"),
    ],
)
def test_a_fault_is_put_down_to_the_keyword_that_has_it(keywords, start):
    with pytest.raises(InputError) as caught:
        SceneEnv("pong", **keywords)
    assert str(caught.value).startswith(start)


def test_a_step_before_any_reset_says_so():
    with pytest.raises(RunError, match="call reset before step"):
        SceneEnv("pong").step(STAY)
