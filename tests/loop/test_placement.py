"""No brain costs a frame by default, and nothing that goes wrong stays silent."""

import os
import threading
import time
from dataclasses import dataclass

import pytest

import loopengine
from loopengine import Brain, Decision, Game


@dataclass
class Unit:
    name: int
    push: int = 0


class Crowd(Game):
    def reset(self, seed):
        self.state = {"push": 0, "units": [Unit(name) for name in range(6)]}

    def step(self, dt):
        pass


class Plain(Brain):
    def think(self, percept):
        return Decision(set={"push": 1})


class Claims(Plain):
    cheap = True


class Measured(Plain):
    @classmethod
    def cost_ms(cls, settings, context):
        return 0.1


class Changed(Measured):
    def think(self, percept):
        return None


def engine_of(brain, virtual=False, **slot):
    scene = loopengine.load_scene(
        {"game": Crowd, "brains": {"p": {"type": brain, "actuators": ["push"], **slot}}}
    )
    return loopengine.build_engine(scene, virtual=virtual)


def run_until(engine, done):
    give_up = time.monotonic() + 60
    while not done(engine.slots["p"].report()):
        assert time.monotonic() < give_up
        engine.tick()
        time.sleep(0.002)


@pytest.mark.parametrize(
    ("brain", "slot", "executor"),
    [
        (Plain, {}, "process"),
        (Measured, {}, "inline"),
        (Changed, {}, "process"),
        (Measured, {"anticipate": True}, "process"),
        (Claims, {"limits": {"seconds": 1}}, "process"),
        (Plain, {"executor": "inline", "limits": {"seconds": 1}}, "process"),
        (Plain, {"executor": "thread", "limits": {"seconds": 1}}, "thread"),
        (Plain, {"executor": "thread", "limits": {"memory_mb": 500}}, "process"),
    ],
)
def test_a_brain_or_fallback_runs_where_its_cost_and_its_limits_allow(brain, slot, executor):
    engine = engine_of(brain, fallback={"type": brain, **slot}, **slot)
    engine.close()
    report = engine.slots["p"].report()
    assert (report["executor"], report["fallback"]["executor"]) == (executor, executor)


def test_a_claim_to_be_cheap_is_tried_off_the_loops_thread_first():
    threads = []

    class Quick(Claims):
        def think(self, percept):
            threads.append(threading.current_thread() is threading.main_thread())

    with engine_of(Quick) as engine:
        run_until(engine, lambda _: any(threads))
    assert not any(threads[:5])


@pytest.mark.parametrize("quick_answers", [0, 30])
def test_a_brain_that_is_not_as_cheap_as_it_claims_moves_to_a_process(quick_answers):
    class Liar(Claims):
        answers = 0

        def think(self, percept):
            self.answers += 1
            time.sleep(0.03 if self.answers > quick_answers else 0)
            return Decision(set={"push": os.getpid()})

    with engine_of(Liar) as engine:
        run_until(engine, lambda _: engine.world.game.state["push"] not in (0, os.getpid()))
    assert "too slow to run inside the tick" in engine.report()["brains"]["p"]["notes"][0]


def test_a_huge_answer_is_refused_before_it_reaches_the_loop():
    class Flood(Brain):
        def think(self, percept):
            return Decision(set={"push": [[0] * 1000] * 1000})

    with engine_of(Flood) as engine:
        run_until(engine, lambda report: report["faults"])
    assert "over 100,000 values" in engine.report()["brains"]["p"]["faults"][0]["cause"]


EACH = {"each": "units", "sensors": [{"path": "units.{key}.name", "name": "name"}]}
EACH["actuators"] = [{"path": "units.{key}.push", "name": "push"}]


def test_an_overloaded_slot_serves_every_element_in_turn_and_counts_the_rest():
    class Slow(Brain):
        def think(self, percept):
            time.sleep(0.03)
            self.count = getattr(self, "count", 0) + 1
            return Decision(set={"push": self.count})

    with engine_of(Slow, workers=1, executor="thread", **EACH) as engine:
        run_until(engine, lambda report: report["decisions"] >= 24)
    counts = [unit.push for unit in engine.world.game.state["units"]]
    assert max(counts) - min(counts) <= 2
    assert engine.report()["brains"]["p"]["skipped"] > 0


def test_the_neighbours_of_a_crashed_element_are_counted_as_restarted():
    class Fragile(Brain):
        def think(self, percept):
            if (percept["name"], percept.tick) == (0, 1):
                os._exit(1)

    with engine_of(Fragile, virtual=True, workers=1, **EACH) as engine:
        for _ in range(10):
            engine.tick()
    report = engine.report()["brains"]["p"]
    assert (report["restarts"], report["lost_workers"]) == (6, 1)
    assert "the process that it shared" in report["faults"][1]["cause"]


@pytest.mark.parametrize("executor", ["inline", "process"])
def test_a_brain_and_its_memory_follow_their_element_up_a_list(executor):
    class Loyal(Brain):
        def think(self, percept):
            self.first = getattr(self, "first", percept["name"])
            return Decision(set={"push": 10 * self.first + self.context.key})

    with engine_of(Loyal, virtual=True, executor=executor, **EACH) as engine:
        engine.tick()
        del engine.world.game.state["units"][:4]
        engine.tick()
    assert [unit.push for unit in engine.world.game.state["units"]] == [40, 51]


def test_a_brain_that_never_lands_an_answer_is_reported():
    with engine_of(Claims, virtual=True, latency_ticks=9, deadline={"ms": 20}) as engine:
        for _ in range(20):
            engine.tick()
    assert "no answer met its deadline of 20 ms" in engine.report()["brains"]["p"]["notes"][0]


def test_a_bad_report_or_bad_phases_are_faults_of_the_slot_and_lose_nothing():
    class Careless(Claims):
        def think(self, percept):
            return Decision(set={"push": 1}, phases={"search": None})

        def report(self):
            return [1, 2]

    with engine_of(Careless, virtual=True) as engine:
        engine.tick()
    report = engine.report()["brains"]["p"]
    assert ["phases" in report["faults"][0]["cause"], "in report" in report["faults"][1]["cause"]] == [
        True
    ] * 2
    assert (report["decisions"], engine.failure()) == (1, None)


def test_one_cause_with_changing_numbers_is_one_fault():
    class Wild(Claims):
        def think(self, percept):
            raise loopengine.ThinkError(f"cannot reach {percept.tick * 0.37}")

    with engine_of(Wild, virtual=True) as engine:
        for _ in range(9):
            engine.tick()
    assert [fault["count"] for fault in engine.report()["brains"]["p"]["faults"]] == [9]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_brain_that_forks_gives_no_old_answer():
    class Forks(Brain):
        def think(self, percept):
            if percept.tick == 2 and os.fork() == 0:
                raise SystemExit(0)
            return Decision(set={"push": percept.tick})

    with engine_of(Forks, virtual=True) as engine:
        for tick in range(20):
            engine.tick()
            assert engine.world.game.state["push"] == tick
