"""The brain under the real engine and its executors."""

import json
import re
import shlex
import time
from pathlib import Path

import clingo
import psutil
import pytest

import loopengine
from loopengine.games.tetris.pieces import FORMS

EXAMPLES = Path(__file__).parents[3] / "examples"
GAME = """
from dataclasses import dataclass
from loopengine import Game

@dataclass
class State:
    phase: int = 0
    ticks: int = 0
    out: int = 0
    level: int = 0
    note: str = 'say "hi"\\r\\n'

    @property
    def fresh(self) -> list[str]:
        return [f"{self.ticks} {n} {'x' * 2000}" for n in range(100)]

class Counter(Game):
    def reset(self, seed):
        self.state = State(level=seed)
    def step(self, dt):
        self.state.ticks += 1
"""
ENDLESS_GROUNDING = "n(0) :- phase(0). n(N+1) :- n(N). set(out(P)) :- phase(P)."
PIGEONS = "{ in(P,1..14) } 1 :- phase(0), P = 1..15. :- in(P,H), in(Q,H), P < Q."


@pytest.fixture
def scene(tmp_path):
    def make(rules, **slot):
        (tmp_path / "counter.py").write_text(GAME)
        (tmp_path / "p.lp").write_text(rules)
        slot = {"type": "asp", "program": "p.lp", "sensors": ["phase"], "actuators": ["out"], **slot}
        (tmp_path / "s.yaml").write_text(
            json.dumps({"game": {"type": "counter.py:Counter"}, "brains": {"b": slot}})
        )
        return loopengine.load_scene(tmp_path / "s.yaml")

    return make


def tally(engine):
    return engine.report()["brains"]["b"]


def tick_until(engine, done):
    give_up = time.monotonic() + 60
    while not done():
        assert time.monotonic() < give_up, tally(engine)
        engine.tick()
        time.sleep(0.005)


@pytest.mark.parametrize(
    ("slot", "sign"),
    [
        ({"deadline": {"ms": 200}}, "past its deadline"),
        ({"limits": {"memory_mb": 120, "seconds": 50}}, "120 MB"),
        ({"limits": {"seconds": 0.5}}, "0.5 s"),
    ],
)
def test_an_exploding_grounding_is_stopped_while_ticks_go_on_and_the_next_decision_works(scene, slot, sign):
    with loopengine.build_engine(scene(ENDLESS_GROUNDING, **slot)) as engine:
        state = engine.world.game.state
        tick_until(engine, lambda: sign in str(tally(engine)["faults"]))
        assert state.ticks > 2
        state.phase = 5
        tick_until(engine, lambda: state.out == 5)


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_a_stale_search_is_cancelled_and_started_on_the_new_world(scene, executor):
    rules = PIGEONS + ":- phase(0), P = 1..15, not in(P,_). set(out(P)) :- phase(P)."
    watching = {"trigger": {"changed": "phase"}, "valid_while": {"unchanged": "phase"}}
    with loopengine.build_engine(
        scene(rules, executor=executor, limits={"seconds": 600}, **watching)
    ) as engine:
        state = engine.world.game.state
        tick_until(engine, lambda: state.ticks == 20)
        state.phase = 3
        tick_until(engine, lambda: state.out == 3)
        assert [tally(engine)[key] for key in ("stale", "errors", "restarts")] == [1, 0, 0]


@pytest.mark.parametrize("executor", ["inline", "thread", "process"])
def test_a_search_that_finds_nothing_misses_a_firm_deadline_and_ends(scene, executor):
    rules = PIGEONS + ":- phase(0), P = 1..15, not in(P,_). set(out(P)) :- phase(P)."
    with loopengine.build_engine(scene(rules, executor=executor, deadline={"ms": 100})) as engine:
        tick_until(engine, lambda: tally(engine)["missed"] == 2)
        assert (tally(engine)["decisions"], tally(engine)["errors"]) == (0, 0)
        engine.world.game.state.phase = 3
        tick_until(engine, lambda: engine.world.game.state.out == 3)


def test_as_a_fallback_it_searches_beside_the_loop(scene, tmp_path):
    (tmp_path / "f.lp").write_text(PIGEONS + ":- phase(0), P = 1..15, not in(P,_). set(out(P)) :- phase(P).")
    watching = {"valid_while": {"unchanged": "phase"}, "limits": {"seconds": 600}}
    fallback = {"type": "asp", "program": "f.lp", **watching}
    with loopengine.build_engine(scene(":- phase(_).", executor="inline", fallback=fallback)) as engine:
        assert tally(engine)["fallback"]["executor"] == "process"
        state = engine.world.game.state
        tick_until(engine, lambda: state.ticks == 20)
        state.phase = 3
        tick_until(engine, lambda: state.out == 3)


def test_an_anytime_answer_lands_before_a_firm_deadline(scene):
    rules = PIGEONS + "#maximize { 1,P : in(P,_) }. set(out(C)) :- C = #count { P : in(P,_) }."
    with loopengine.build_engine(scene(rules, deadline={"ms": 400})) as engine:
        tick_until(engine, lambda: tally(engine)["decisions"])
        assert tally(engine)["unproven"] == 1
        assert engine.world.game.state.out > 0


@pytest.mark.parametrize("ground", ["afresh", "once"])
def test_each_new_game_has_its_own_static_facts(scene, ground):
    loaded = scene(
        "set(out(L)) :- level(L).",
        sensors=[{"path": "level", "static": True}],
        ground=ground,
        executor="inline",
    )
    with loopengine.build_engine(loaded, virtual=True) as engine:
        for seed in (4, 9, 4):
            engine.reset(seed)
            engine.tick()
            assert engine.world.game.state.out == seed


def test_a_budgeted_search_plays_the_same_game_under_every_executor(scene):
    rules = PIGEONS + "#maximize { 1,P : in(P,_) }. set(out(S)) :- S = #sum { H : in(1,H); 16*H : in(15,H) }."
    reports = [
        loopengine.run(scene(rules, executor=executor, conflicts=300), view="none", fast=True, ticks=2)
        for executor in ("inline", "thread", "process")
    ]
    assert len({report["checksum"] for report in reports}) == 1
    assert reports[0]["brains"]["b"]["unproven"] == 2


def test_faults_of_an_answer_are_reported_with_their_tick(scene):
    rules = ":- ticks(3). set(out(1)). set(out(2)) :- ticks(5)."
    report = loopengine.run(
        scene(rules, sensors=["ticks"], executor="inline"), view="none", fast=True, ticks=8
    )
    faults = json.dumps(report["brains"]["b"]["faults"])
    assert report["brains"]["b"]["decisions"] == 6
    assert [(fault["tick"], fault["cause"][:10]) for fault in json.loads(faults)] == [
        (3, "no answer "),
        (5, "two values"),
    ]


def test_a_worker_that_facts_have_filled_is_replaced_without_a_fault(scene):
    before = set(psutil.Process().children())
    with loopengine.build_engine(
        scene("set(out(T)) :- ticks(T).", sensors=["ticks", "fresh"]), virtual=True
    ) as engine:
        (first,) = set(psutil.Process().children()) - before
        tick_until(engine, lambda: not first.is_running())
        engine.tick()
        state = engine.world.game.state
        assert (tally(engine)["decisions"], tally(engine)["errors"], state.out) == (
            state.ticks,
            0,
            state.ticks - 1,
        )


def test_watch_follows_an_include_and_outlives_a_broken_save(scene, tmp_path):
    included = tmp_path / "value.lp"
    included.write_text("value(1).")
    with loopengine.build_engine(
        scene('#include "value.lp". set(out(V)) :- value(V).'), watch=True
    ) as engine:
        state = engine.world.game.state
        tick_until(engine, lambda: state.out == 1)
        included.write_text("\nvalue(2")
        tick_until(engine, lambda: "value.lp:2" in str(tally(engine)["notes"]))
        state.out = 0
        tick_until(engine, lambda: state.out == 1)
        included.write_text("value(33).")
        tick_until(engine, lambda: state.out == 33)
        assert tally(engine)["errors"] == 0


@pytest.mark.parametrize("ground", ["afresh", "once"])
def test_plain_clingo_reproduces_a_trace_after_the_program_has_gone(scene, tmp_path, ground):
    (tmp_path / "lib.lp").write_text("#const w=1. :~ set(out(V)), ticks(T). [|V-T|*w+1@1] :~ ticks(3). [1@5]")
    rules = '#include "lib.lp". { set(out(0..9)) } = 1. :- not note(_). #show set/1.'
    loaded = scene(rules, sensors=["ticks", "note"], constants={"w": 7}, ground=ground, executor="inline")
    loopengine.run(loaded, view="none", fast=True, ticks=12, trace=tmp_path / "trace")
    (tmp_path / "lib.lp").unlink()
    traces = sorted((tmp_path / "trace").rglob("tick-*.lp"))
    assert len(traces) == 12
    for trace in traces:
        text = trace.read_text()
        _, _, _, *options, program, facts = shlex.split(text.splitlines()[0].split(": ")[1])
        control, found = clingo.Control(options), []
        control.load(str(trace.parent / program))
        control.load(str(trace.parent / facts))
        control.ground()
        control.solve(on_last=lambda model, found=found: found.extend([*model.cost, str(model)]))
        *cost, answer = map(str, found)
        assert text.endswith(f"% status: optimal\n% cost: {' '.join(cost)}\n% answer: {answer}\n")
    assert found[-2:] == [15, "set(out(9))"]


@pytest.mark.parametrize("executor", ["inline", "process"])
@pytest.mark.parametrize(
    ("slot", "outcome"),
    [
        ({}, "applied"),
        ({"deadline": {"ms": 50}, "latency_ticks": 6}, "late"),
        ({"valid_while": {"unchanged": "ticks"}, "latency_ticks": 2}, "stale"),
        ({"latency_ticks": 60}, "unfinished"),
    ],
)
def test_a_trace_says_what_became_of_each_answer(scene, tmp_path, executor, slot, outcome):
    loaded = scene("set(out(1)).", executor=executor, **slot)
    loopengine.run(loaded, view="none", fast=True, ticks=10, trace=tmp_path / "trace")
    lines = (tmp_path / "trace/b/tick-000000.lp").read_text().splitlines()
    assert lines[1].startswith(f"% outcome: {outcome}")
    assert lines[-1] == "% answer: set(out(1))"


@pytest.mark.parametrize("ground", ["afresh", "once"])
def test_a_program_times_its_chunk_by_when_its_answer_lands(scene, ground):
    rules = "set(out(N),N) :- landsIn(N). set(out(-1),N+2) :- landsIn(N)."
    loaded = scene(rules, latency_ticks=4, trigger={"changed": "phase"}, ground=ground, executor="inline")
    with loopengine.build_engine(loaded, virtual=True) as engine:
        seen = []
        for _ in range(8):
            engine.tick()
            seen.append(engine.world.game.state.out)
    assert seen == [0, 0, 0, 0, 4, 4, -1, -1]


def test_a_program_with_a_predicate_of_that_name_is_not_told_when_it_lands(scene):
    loaded = scene("landsIn(7). set(out(N)) :- landsIn(N).", executor="inline")
    with loopengine.build_engine(loaded, virtual=True) as engine:
        engine.tick()
        assert engine.world.game.state.out == 7


def test_a_slow_strategist_steers_a_fast_pilot():
    loaded = loopengine.load_scene(EXAMPLES / "strategist" / "regatta.yaml", seed=1)
    report = loopengine.run(loaded, view="none", fast=True, ticks=600)
    strategist, pilot = report["brains"]["strategist"], report["brains"]["pilot"]
    assert report["result"]["collected"] >= 6
    assert (strategist["errors"], strategist["notes"], pilot["decisions"]) == (0, [], 600)
    assert strategist["decisions"] <= 20


@pytest.mark.parametrize("latency", [0, 60, 75])
def test_asp_ahead_plays_on_where_asp_strong_is_too_late(latency):
    def lost(preset):
        changes = {"game.level": 15, "game.lines_per_level": 0, "game.max_pieces": 70}
        changes["brains.player.latency_ticks"] = latency
        report = loopengine.run(
            "tetris", view="none", fast=True, seed=1, brain={"player": preset}, set=changes
        )
        assert report["brains"]["player"]["errors"] == 0
        return report["result"]["over"]

    assert (lost("asp-ahead"), lost("asp-strong")) == (False, latency > 0)


def thesis_choice(state):
    """The column and rotation that the thesis' criteria prefer, worked out without ASP."""
    board, ranked = state.board, []
    for rotation, form in enumerate(FORMS[state.piece.kind]):
        for x in range(board.width - form.width + 1):
            y = board.landing(form, x, board.height)
            covered = {(x + dx, y + dy) for dx, dy in form.cells}
            holes = sum(row > 0 and (column, row - 1) not in covered | board.cells for column, row in covered)
            ranked.append((3 * holes + y, y + len(form.rows), x, rotation))
    return min(ranked)[2:]


def test_a_program_in_the_thesis_conventions_plays_our_tetris_through_a_bridge():
    player = {"player": str(EXAMPLES / "thinkengine" / "player.yaml")}
    loaded = loopengine.load_scene("tetris", brain=player, set={"game.rules": "research"}, seed=3)
    with loopengine.build_engine(loaded, virtual=True) as engine:
        for _ in range(40):
            expected = thesis_choice(engine.world.game.state)
            decisions = engine.gather()
            assert (
                tuple(decisions["player"].set[f"target.{key}"] for key in ("column", "rotation")) == expected
            )
            engine.advance(decisions)
        assert engine.world.game.state.lines > 0
        assert engine.report()["brains"]["player"]["notes"] == []


def test_orchard_robots_plan_as_they_come_and_go_and_hide_from_the_rain():
    loaded = loopengine.load_scene(EXAMPLES / "grid" / "orchard.yaml")
    with loopengine.build_engine(loaded, virtual=True) as engine:
        state = engine.world.game.state
        while state.ticks < 550:
            engine.tick()
        assert {robot.task for robot in state.robots.values()} == {"hide"}
        picked = state.picked
        while state.ticks < 750:
            engine.tick()
        assert state.picked > picked > 10
        assert state.arrived > 4
        assert not any(slot["errors"] for slot in engine.report()["brains"].values())


def test_the_tutorial_quotes_the_example_as_it_is():
    page = (EXAMPLES.parent / "docs" / "your-own-game.md").read_text("utf-8")
    files = "".join(file.read_text("utf-8") for file in (EXAMPLES / "grid").glob("*.*"))
    quotes = re.findall(r"^```(?:python|yaml|prolog)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert quotes
    assert [quote for quote in quotes if quote not in files] == []
