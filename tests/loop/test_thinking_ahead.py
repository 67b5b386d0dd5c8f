import asyncio
import copy
import pickle
import threading
import time
from dataclasses import dataclass, field
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

import loopengine
from loopengine import Brain, Circle, Decision, Game, InputError, Rng, Settings
from loopengine.envs import SceneEnv
from loopengine.loop.latency import parse_latencies

EXECUTORS = ["inline", "thread", "process"]


@dataclass
class State:
    rng: Rng
    tick: int = 0
    x: int = 0
    roll: int = 0
    push: Annotated[int, Field(ge=-9, le=999)] = 0
    other: int = 0
    fire: bool = False
    shots: int = 0
    trail: list[int] = field(default_factory=list)


class Line(Game):
    tick_rate = 100

    def reset(self, seed):
        self.state = State(Rng(seed))

    def step(self, dt):
        state = self.state
        state.trail.append(state.push)
        state.tick, state.x, state.shots = state.tick + 1, state.x + state.push, state.shots + state.fire
        state.roll = state.rng.below(10**9)


class Says(Brain):
    """Answers with `answer(percept)`, and reports what it was told."""

    class Settings(Settings):
        answer: object = None

    def setup(self):
        self.told = []

    def think(self, percept):
        self.told.append(
            {"tick": percept.tick, "asked": self.request.asked, "lands": self.request.lands, **percept}
        )
        return self.settings.answer(self, percept)

    def report(self):
        return {"told": self.told}


def scene_of(answer, others=None, game=Line, **slot):
    slot = {"type": Says, "answer": answer, "actuators": ["push"], "executor": "inline", **slot}
    return loopengine.load_scene({"game": game, "brains": {"p": slot, **(others or {})}})


def play(answer, ticks=10, **slot):
    with loopengine.build_engine(scene_of(answer, **slot), virtual=True) as engine:
        for _ in range(ticks):
            engine.tick()
    return engine.world.game.state, engine.report()["brains"]["p"]


def echo(_, percept):
    return Decision(set={"push": percept.tick})


def count_up(_, percept):
    return Decision(chunk={offset: {"push": percept.tick + offset} for offset in range(6)})


def test_passed_steps_collapse_and_a_newer_chunk_replaces_the_rest():
    assert play(count_up, latency_ticks=2, trigger={"every": 100})[0].trail == [0, 0, 2, 3, 4, 5, 5, 5, 5, 5]

    def first_long(_, percept):
        return Decision(chunk={0: {"push": 1}, 4: {"push": 9}} if percept.tick == 0 else {1: {"push": 2}})

    assert play(first_long, 7, trigger={"every": 2})[0].trail == [1, 1, 1, 2, 2, 2, 2]


@pytest.mark.parametrize(
    "chunk", [{0: {"push": 1}, 5: {"x": 1}}, {-1: {"push": 1}}, {"0": {"push": 1}}, [{"push": 1}]]
)
def test_a_bad_chunk_is_refused_whole(chunk):
    state, report = play(lambda *_: Decision(chunk=chunk), 3)
    assert (state.trail, report["errors"]) == ([0, 0, 0], 3)


def test_a_fallback_ends_the_slots_chunk_and_the_slot_ends_the_fallbacks():
    def fails_once(_, percept):
        if percept.tick == 2:
            raise loopengine.ThinkError("no answer")
        return (
            Decision(chunk={0: {"push": 1}, 3: {"push": 7}}) if percept.tick == 0 else Decision({"other": 1})
        )

    spare = {"type": Says, "executor": "inline", "trigger": {"every": 100}}
    spare["answer"] = lambda *_: Decision(chunk={0: {"push": 2}, 3: {"push": 8}})
    state, _ = play(fails_once, 7, trigger={"every": 2}, fallback=spare, actuators=["push", "other"])
    assert state.trail == [1, 1, 2, 2, 2, 2, 2]


@pytest.mark.parametrize("executor", EXECUTORS)
def test_anticipation_senses_the_landing_tick_with_its_own_chunk_but_no_chance(executor):
    sensors = ["x", "roll", {"path": "x", "name": "xs", "window": 3}]
    state, report = play(count_up, 16, latency_ticks=4, anticipate=True, sensors=sensors, executor=executor)
    assert state.trail == [0] * 4 + list(range(4, 16))
    real = Rng(0)
    rolls = {real.below(10**9) for _ in range(30)}
    for told in report["findings"]["told"]:
        tick = told["tick"]
        assert (told["asked"], told["lands"]) == (tick - 4, tick)
        assert told["xs"] == [sum(state.trail[:at]) for at in (tick - 2, tick - 1, tick)]
        assert told["roll"] not in rolls


def test_others_hold_their_actuators_in_a_copy_but_not_their_pulses():
    rival = {"type": Says, "executor": "inline", "actuators": ["other", {"path": "fire", "pulse": True}]}
    rival |= {
        "trigger": {"every": 100},
        "answer": lambda *_: Decision(chunk={3: {"fire": True}, 6: {"other": 5}}),
    }
    state, report = play(
        echo, latency_ticks=4, anticipate=True, sensors=["other", "shots"], others={"q": rival}
    )
    assert [(told["other"], told["shots"]) for told in report["findings"]["told"]] == [(0, 0), (0, 1), (5, 1)]
    assert state.shots == 1


@pytest.mark.parametrize("executor", EXECUTORS)
def test_each_simulation_is_private_and_has_chance_of_its_own(executor):
    def searches(brain, percept):
        games = [brain.simulate(), brain.simulate()]
        for game in games:
            game.state.push = 500
            game.step(0.01)
        assert [game.state.tick for game in games] == [percept.tick + 1] * 2
        return Decision(set={"push": len({game.state.roll for game in games})})

    state, _ = play(searches, 4, model=True, anticipate=True, latency_ticks=1, executor=executor)
    assert state.trail == [0, 2, 2, 2]


def test_simulate_without_model_names_the_key():
    assert "`model: true`" in play(lambda brain, _: brain.simulate(), 1)[1]["faults"][0]["cause"]


@pytest.mark.parametrize("executor", ["inline", "process"])
def test_a_game_that_cannot_be_copied_is_refused_before_the_first_tick(executor):
    class Locked(Line):
        def reset(self, seed):
            super().reset(seed)
            self.state.other = threading.Lock()

    with pytest.raises(InputError, match="cannot be copied"):
        play(echo, game=Locked, anticipate=True, executor=executor)


@pytest.mark.parametrize("executor", EXECUTORS)
def test_requests_in_flight_are_spread_evenly_over_brains_of_their_own(executor):
    state, report = play(echo, 13, latency_ticks=6, in_flight=3, executor=executor)
    assert state.trail == [0] * 8 + [2, 2, 4, 4, 6]
    assert [told["tick"] for told in report["findings"]["told"]] == [0, 6, 12]


def test_an_overtaken_answer_is_stale(tmp_path):
    (tmp_path / "waits.csv").write_text("8\n1\n100\n100\n")
    answer = lambda _, percept: Decision(set={"push": 100 + percept.tick})  # noqa: E731
    state, report = play(answer, latency_ticks={"file": tmp_path / "waits.csv"}, in_flight=2)
    assert (state.trail, report["stale"]) == ([0] * 5 + [104] * 5, 1)


def test_a_varying_latency_repeats_with_its_seed():
    runs = [play(echo, 200, latency_ticks={"choice": [1, 5]})[1]["findings"]["told"] for _ in range(2)]
    assert runs[0] == runs[1]
    assert {told["lands"] - told["asked"] for told in runs[0]} == {1, 5}


def test_measured_latency_charges_cpu_time_and_says_so():
    def burns(_, percept):
        until = time.thread_time() + 0.03
        while time.thread_time() < until:
            pass
        return Decision(set={"push": 1})

    state, report = play(burns, 3, latency_ticks="measured")
    assert state.trail == [0, 0, 0]
    assert "depends on the machine" in report["notes"][0]


def test_measured_latency_charges_a_brain_that_sleeps():
    state, _ = play(lambda *_: time.sleep(0.1) or Decision(set={"push": 1}), 3, latency_ticks="measured")
    assert state.trail == [0, 0, 0]


def test_latency_is_a_least_delay_in_real_time_too():
    with loopengine.build_engine(scene_of(lambda *_: Decision({"push": 1}), latency_ticks=3)) as engine:
        for _ in range(5):
            engine.tick()
    assert engine.world.game.state.trail == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    "text",
    [
        "5\n10",
        "latency\r\n5\r\n\r\n10\r\n",
        "My waits\nn;Wait_ms;\n1;50;\n;;\n2;100,0;",
        't,"delay (s)"\n7,0.05\n9,.1',
    ],
)
def test_latency_files_as_people_save_them(text):
    assert parse_latencies(text, "w.csv", 100) == pytest.approx((5, 10))


@pytest.mark.parametrize("text", ["", "1,5\n2,5", "a,b\n1,2", "5\nsoon", "-1", "wait\n1,500"])
def test_an_unclear_latency_file_is_named(text):
    with pytest.raises(InputError, match=r"w\.csv"):
        parse_latencies(text, "w.csv", 100)


@given(
    st.lists(st.integers(0, 999), min_size=1), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n", "\r"])
)
def test_any_column_of_latencies_reads_back(ticks, separator, line_end):
    lines = [f"n{separator}latency_ticks", *(f"{n}{separator}{tick}" for n, tick in enumerate(ticks))]
    assert parse_latencies(line_end.join(lines), "w.csv", 60) == tuple(ticks)


class Awaits(Brain):
    cancelled = 0

    async def think(self, percept):
        try:
            await asyncio.sleep(60 if not self.context.virtual and not self.cancelled else 0)
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        return Decision(set={"push": 1 + self.cancelled})

    def overlay(self):
        return [Circle(1, 2, 3)]


def run_until(engine, done):
    give_up = time.monotonic() + 60
    while not done():
        assert time.monotonic() < give_up
        engine.tick()
        time.sleep(0.005)


def awaiting(**slot):
    return loopengine.load_scene(
        {"game": Line, "brains": {"p": {"type": Awaits, "actuators": ["push"], **slot}}}
    )


@pytest.mark.parametrize("executor", EXECUTORS)
def test_an_async_brain_answers_and_draws_from_any_executor(executor):
    with loopengine.build_engine(awaiting(executor=executor), virtual=True) as engine:
        engine.draw()
        engine.tick()
        assert (engine.world.game.state.push, engine.draw().shapes[-1]) == (1, Circle(1, 2, 3))


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_an_async_brain_is_cancelled_and_keeps_its_memory(executor):
    with loopengine.build_engine(awaiting(executor=executor, deadline={"ms": 700})) as engine:
        run_until(engine, lambda: engine.world.game.state.push)
    assert engine.world.game.state.push == 2


def agent(**env):
    return SceneEnv(scene_of(echo, sensors=["x"]), reward={"x": 1}, max_ticks=50, **env)


def test_an_agent_anticipates_simulates_and_answers_in_chunks():
    env = agent(latency_ticks=2, in_flight=1, anticipate=True, model=True, chunk=2)
    env.reset(seed=0)
    seen = [env.step([9 + 1, 9 + 10])[0].item() for _ in range(3)]
    assert (seen, env.world.game.state.x, env.simulate().state.x) == ([11, 22, 33], 22, 33)


def test_pending_actions_are_in_the_observation_on_request():
    env = SceneEnv("pong", latency_ticks=2, pending_actions=True, observation="dict")
    assert not env.reset(seed=0)[0]["pending"].any()
    env.step(2)
    observation = env.step(0)[0]
    assert observation["pending"].tolist() == [[1, 0, 0, 1], [2, 1, 0, 0]]
    assert observation in env.observation_space


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(("scene", "keys"), [("pong", {"latency_ticks": 3}), ("tetris", {})])
def test_a_copied_environment_goes_on_from_where_it_was(scene, keys, clone):
    env = SceneEnv(scene, **keys)
    env.reset(seed=3)
    for step in range(150):
        env.step(step % 3)

    def rest(one):
        steps = [(o.tolist(), reward) for o, reward, *_ in (one.step(step // 9 % 3) for step in range(200))]
        return steps, one.world.checksum(), one.reset()[1]

    other = clone(env)
    assert rest(other) == rest(env)


def test_a_latency_file_is_one_of_the_scenes_files(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "game: pong\nbrains: {left: {preset: bot, latency_ticks: {file: w.csv}}}"
    )
    assert loopengine.load_scene(tmp_path / "s.yaml").files() == [tmp_path.resolve() / "w.csv"]
