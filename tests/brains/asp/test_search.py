import threading
import time
from dataclasses import dataclass, field
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from loopengine import InputError, ThinkError

PIGEONS = """{ in(P,H) : H = 1..N } 1 :- holes(N), P = 1..N+1.
             :- in(P,H), in(Q,H), P < Q."""
NEVER_PROVEN = PIGEONS + "#maximize { 1,P : in(P,_) }. set(out(C)) :- C = #count { P : in(P,_) }."
NEVER_FOUND = PIGEONS + ":- holes(N), N > 0, P = 1..N+1, not in(P,_). set(out(7))."
REAL_TIME = {"virtual": False}


def pigeons(rig, rules, **more):
    return rig(rules, {"holes": 14, "out": 0}, ["holes"], ["out"], **more)


@pytest.mark.parametrize("ground", ["afresh", "once"])
def test_at_its_deadline_a_search_gives_its_best_so_far_and_the_next_is_not_cut(rig, ground):
    one = pigeons(rig, NEVER_PROVEN, context=REAL_TIME, ground=ground)
    for _ in range(2):
        one.brain.request.due = time.perf_counter() + 0.15
        decision = one.think()
        assert not decision.proven
        assert set(decision.phases) == {"facts", "ground", "solve"}
    one.brain.request.due = time.perf_counter() + 60
    decision = one.think(holes=3)
    assert (decision.set, decision.proven) == ({"out": 3}, True)


def test_a_search_that_is_past_a_soft_deadline_still_gives_its_first_answer(rig, tmp_path):
    one = pigeons(rig, NEVER_PROVEN, context=REAL_TIME | {"deadline_kind": "soft"})
    one.brain.request.due = time.perf_counter() - 1
    one.brain.trace(tmp_path)
    seated = one.think().set["out"]
    assert f"% cost: {-seated}\n" in (tmp_path / "tick-000000.lp").read_text()


def test_past_a_soft_deadline_a_search_gives_up_before_it_would_count_as_hung(rig):
    one = pigeons(rig, NEVER_FOUND, context=REAL_TIME | {"deadline_kind": "soft", "limit_seconds": 0.1})
    one.brain.request.due = time.perf_counter() + 0.01
    with pytest.raises(ThinkError, match=r"limits\.seconds"):
        one.think()


def test_with_no_deadline_a_search_gives_up_before_it_would_count_as_hung(rig):
    one = pigeons(rig, NEVER_FOUND, context=REAL_TIME)
    one.brain.request.due = time.perf_counter() + 0.05
    with pytest.raises(ThinkError, match=r"limits\.seconds"):
        one.think()


def test_under_the_virtual_clock_a_conflict_budget_stops_it_the_same_every_time(rig):
    rules = NEVER_PROVEN + "set(seats(P-1,H)) :- in(P,H)."
    state = {"holes": 14, "out": 0, "seats": [0] * 15}
    rigs = [rig(rules, state, ["holes"], ["out", "seats"], {"deadline_ms": 3}) for _ in range(2)]
    first, *others = (one.think() for one in rigs * 2)
    assert not first.proven
    assert [other.set for other in others] == [first.set] * 3


def test_a_reused_solver_gets_the_whole_budget_for_each_decision(rig):
    one = pigeons(rig, NEVER_PROVEN, conflicts=100, ground="once")
    assert not one.think().proven
    solver = one.ground().control
    for _ in range(3):
        one.think()
        assert 100 <= solver.statistics["solving"]["solvers"]["conflicts"] < 200


def test_a_budget_that_finds_nothing_says_so(rig):
    with pytest.raises(ThinkError, match="search budget"):
        pigeons(rig, NEVER_FOUND, conflicts=50).think()


@pytest.mark.parametrize("ground", ["afresh", "once"])
def test_a_cancelled_search_ends_and_the_next_works(rig, ground):
    one = pigeons(rig, NEVER_FOUND, context=REAL_TIME, ground=ground)

    def cancel():
        one.brain.request.cancelled = True
        one.brain.cancel()

    threading.Timer(0.05, cancel).start()
    assert one.think() is None
    one.brain.request.cancelled = False
    assert one.writes(holes=0) == {"out": 7}


def test_an_interrupt_that_came_too_late_does_not_abort_the_next_solve(rig):
    one = rig(
        "{ set(out(1..5)) } = 1. #maximize { V : set(out(V)) }.", {"out": 0}, [], ["out"], ground="once"
    )
    one.think()
    one.ground().control.interrupt()
    decision = one.think()
    assert (decision.set, decision.proven) == ({"out": 5}, True)


@dataclass
class Field3:
    cells: list[bool] = field(default_factory=lambda: [False] * 3)
    n: Annotated[int, Field(ge=0, le=3)] = 0
    free: int | None = None
    marks: set[int] = field(default_factory=set)
    flag: bool = False
    out: int = 0


RULES = [
    "p(I) :- cells(I,true).",
    "p(N) :- n(N), not flag(true).",
    "p(I+1) :- p(I), marks(I).",
    "marks(I) :- cells(I,false), flag(true).",
    "p(M) :- M = #max { I : marks(I); 0 }.",
    "p(C) :- C = #count { I : cells(I,true) }.",
    "p(0) :- not free(_).",
    "p(F) :- free(F).",
    "q :- not p(_). :~ q. [4@3,q]",
    "p(1) :- cells(I,true) : marks(I).",
    "p(2) | p(3) :- marks(_).",
    ":- pick(I), marks(I).",
    ":- pick(I), cells(I,true), not p(I).",
    ":~ p(I). [1@3,I]",
    ":~ pick(I), p(I). [-2@2]",
    ":~ pick(I), n(N). [|I-N|@2,n]",
]
FRAME = "{ pick(0..4) } = 1. set(out(I)) :- pick(I). :~ pick(I). [I@1] :~ . [0@2] :~ . [0@3]"
CHANGES = st.fixed_dictionaries(
    {
        "cells": st.lists(st.booleans(), max_size=4),
        "n": st.integers(0, 3),
        "free": st.none() | st.integers(0, 4),
        "marks": st.sets(st.integers(0, 4)),
        "flag": st.booleans(),
    }
)


def solved(one, changes):
    one.facts(**changes)
    outcome = one.brain._search.run(one.ground(), float("inf"))
    return outcome.status, outcome.cost, one.brain._answers.read(outcome.symbols)


def test_grounding_once_gives_the_cost_and_decision_of_grounding_afresh(rig):
    @given(
        st.lists(st.sampled_from(RULES), unique=True),
        st.lists(CHANGES, min_size=2, max_size=6),
        st.booleans(),
    )
    def agree(rules, percepts, split):
        wiring = ["cells", "n", "free", "marks", "flag"], ["out"]
        text = "\n".join([FRAME, *rules])
        afresh = rig(text, Field3(), *wiring)
        once = rig(text, Field3(), *wiring, ground="once", split=["flag"] * split)
        for changes in percepts:
            assert solved(once, changes) == solved(afresh, changes)

    agree()


def test_an_anonymous_variable_sees_every_fact_of_the_domain(rig):
    facts = {"cells": "-on(I)", "flag": "raised"}
    one = rig("set(out(1)) :- -on(_), raised.", Field3(), list(facts), ["out"], ground="once", facts=facts)
    for place in range(3):
        assert one.writes(cells=[n == place for n in range(3)], flag=True) == {"out": 1}
    assert one.writes(flag=False) == one.writes(cells=[False] * 3, flag=True) == {}


def controls_used(one, percepts):
    """How many ground programs it takes to serve the percepts, each of which must be echoed."""
    controls = []
    for changes in percepts:
        assert one.writes(**changes) == {"out": changes["free"]}
        controls.append(one.ground().control)
    return len(set(map(id, controls)))


def test_only_a_value_outside_the_domain_grounds_again(rig):
    facts = {"free": {"domain": "0..5"}, "marks": {"domain": [1, 2]}}
    one = rig(
        "set(out(F)) :- free(F).",
        Field3(),
        ["cells", "n", "free", "marks"],
        ["out"],
        ground="once",
        facts=facts,
    )
    inside = [{"free": n, "n": n % 4, "cells": [n > 2] * 3, "marks": {1 + n % 2}} for n in range(6)]
    assert controls_used(one, inside) == 1
    assert controls_used(one, [{"free": 0}, {"free": 99}, {"free": 1}, {"free": 99}]) == 2


def test_a_sensor_that_keeps_leaving_the_domain_is_named(rig):
    one = rig("set(out(F)) :- free(F).", Field3(), ["free"], ["out"], ground="once")
    assert controls_used(one, [{"free": n} for n in range(25)]) == 25
    assert 'sensor "free" keeps leaving' in one.brain.request.notes[0]


def test_a_new_game_does_not_inherit_what_a_reused_solver_has_learned(rig):
    one = rig("set(out(F)) :- free(F).", Field3(free=1), ["free"], ["out"], ground="once")
    used = one.think() and one.ground().control
    one.brain.reset(0)
    assert one.think() and one.ground().control is not used


def test_a_domain_past_the_limit_is_refused_before_grounding(rig):
    with pytest.raises(InputError, match='sensor "cells" takes the domain past 100,000'):
        rig("", Field3(cells=[False] * 50_001), ["cells"], ground="once")


def test_a_program_can_refuse_its_facts_in_words(rig):
    rules = 'brainError("too many") :- n(N), N > 2.'
    for ground in ("afresh", "once"):
        one = rig(rules, Field3(), ["n"], ground=ground)
        with pytest.raises(ThinkError, match="too many"):
            one.think(n=3)
        assert one.think(n=0).proven
    with pytest.raises(InputError, match="too many"):
        rig(rules, Field3(n=3), [{"path": "n", "static": True}], ground="once")


def test_a_domain_must_fit_its_sensor(rig):
    with pytest.raises(InputError, match='domain of sensor "n"'):
        rig("", Field3(), ["n"], ground="once", facts={"n": {"domain": ["left"]}})


@pytest.mark.parametrize("ground", ["afresh", "once"])
@pytest.mark.parametrize("virtual", [True, False])
def test_a_core_guided_search_that_is_cut_short_still_answers(rig, ground, virtual):
    one = pigeons(
        rig,
        NEVER_PROVEN,
        options=["--opt-strategy=usc"],
        conflicts=200,
        ground=ground,
        context={"virtual": virtual, "deadline_kind": "soft"},
    )
    one.brain.request.due = None if virtual else time.perf_counter() + 0.1
    decision = one.think()
    assert "out" in decision.set
    assert not decision.proven
    assert one.ground().control.configuration.solver.opt_strategy.startswith("usc")


def test_a_split_by_a_sensor_that_the_slot_lacks_is_noted_and_left_out(rig):
    one = rig("set(out(F)) :- free(F).", Field3(free=1), ["free"], ["out"], ground="once", split=["fee"])
    assert one.writes() == {"out": 1}
    assert one.brain.request.notes == ('split: no sensor "fee", so it is left out; did you mean "free"?',)


def test_grounding_once_refuses_a_true_external_that_a_rule_would_replace(rig):
    wiring = Field3(), ["flag"], ["out"]
    with pytest.raises(InputError, match=r"rules\.lp:1: .* lose its value"):
        rig("#external e. [true] e :- flag(true). set(out(1)) :- e.", *wiring, ground="once")
    assert rig("#external e. [true] set(out(1)) :- e.", *wiring, ground="once").writes() == {"out": 1}
