import json
import random
from time import perf_counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopengine import ThinkError
from loopengine.brains.asp import reuse
from loopengine.brains.asp.batch import FileSolver

ROADS = frozenset((a, (a * k + 1) % 40) for a in range(40) for k in (1, 3, 7, 11))
NEAREST = """far(A,0) :- at(A). far(B,D+1) :- far(A,D), road(A,B), not shut(B), D < 3.
{ go(B) : road(A,B), at(A) } = 1. :~ go(B), shut(B). [1@2] :~ . [0@2] :~ go(B). [B@1] set(out(B)) :- go(B)."""
TIES = "{ go(0..9) } = 1. :- go(B), shut(B). linked(A,B) :- road(A,B). set(out(B)) :- go(B)."


def series(count, seed=0):
    rng = random.Random(seed)
    return [{"at": rng.randrange(3), "shut": {rng.randrange(4)}, "tick": 10 + 3 * n} for n in range(count)]


def make(rig, rules, **more):
    state = {"road": ROADS, "at": 0, "shut": {0}, "tick": 0, "out": 0}
    return rig(rules, state, ["road", "at", "shut", "tick"], ["out"], **more)


def play(one, percepts):
    """The writes for each percept, and for each whether a reused ground program gave them."""
    writes, reused = [], []
    for changes in percepts:
        try:
            writes.append(one.writes(**changes))
        except ThinkError as error:
            writes.append(str(error))
        reused.append(bool(one.brain._searched and one.brain._searched[0].assumptions))
        one.brain.rest()
    return writes, reused


@pytest.fixture
def eager(monkeypatch):
    """Reuse wherever it is possible, whether or not it pays."""
    monkeypatch.setattr(reuse, "LEAST_GAIN", 1e-6)
    monkeypatch.setattr(reuse, "MAX_GROWTH", 1000)


def test_repeating_facts_are_grounded_once_even_beside_a_counter(rig):
    rules, percepts = NEAREST + "asked(T) :- tick(T).", series(400)
    writes, reused = play(make(rig, rules), percepts)
    assert writes == play(make(rig, rules, ground="afresh"), percepts)[0]
    assert not any(reused[:24]) and sum(reused) > 320 and reused[-1]


def test_a_fact_that_was_never_seen_or_a_constant_that_goes_is_heeded(rig):
    one = make(rig, NEAREST)
    assert play(one, series(80))[1][-1]
    odd = [{"at": 39}, {"at": 1, "shut": set(), "road": ROADS - {(1, 2)}}]
    assert play(one, odd) == ([{"out": 0}, {"out": 4}], [False, False])


def test_ties_fall_alike_in_every_run_and_every_game(rig):
    one, percepts = make(rig, TIES), series(120)
    first = play(one, percepts)
    one.brain.reset(0)
    assert any(first[1]) and first == play(one, percepts) == play(make(rig, TIES), percepts)


@pytest.mark.parametrize(
    "more",
    [
        "#heuristic go(5). [1,true]",
        "#external e : shut(1). [true]",
        "#external e. [true] e :- shut(1).",
        "total(S) :- S = #sum { 2**B,B : shut(B) }.",
        ":~ shut(1). [1@7]",
        "up(N+1) :- up(N), shut(0), shut(1). up(0).",
        "big(A*B*C*900000) :- shut(A), shut(B), A != B, C = 5000.",
    ],
    ids=[
        "heuristic",
        "external",
        "external with a rule",
        "sum",
        "levels",
        "endless",
        "overflow",
    ],
)
def test_a_program_that_open_facts_would_change_or_blow_up_is_grounded_afresh(rig, more):
    one = make(rig, NEAREST + more)
    writes, reused = play(one, series(80))
    assert not any(reused) and not one.brain.request.notes
    assert writes == play(make(rig, NEAREST + more, ground="afresh"), series(80))[0]


def test_a_reused_search_that_runs_long_is_done_again_afresh(rig, eager):
    # Pigeons that fit no holes take many conflicts, unless the grounder already knows that there is no room.
    pigeons = """{ in(P,1..7) } = 1 :- P = 1..8, at(2), shut(2). :- in(P,H), in(Q,H), P < Q, not free.
                 { free }. :~ free. [1] set(out(A)) :- at(A)."""
    one = make(rig, pigeons)
    easy = [one for one in series(120) if (one["at"], one["shut"]) != (2, {2})]
    assert play(one, [{**changes, "tick": 0} for changes in easy])[1][-1]
    assert play(one, [{"at": 2, "shut": {2}}]) == ([{"out": 2}], [False])
    assert one.think().proven


def test_past_a_soft_deadline_a_reused_search_that_finds_nothing_is_done_again_afresh(rig, eager):
    one = make(rig, NEAREST, context={"deadline_ms": 10, "deadline_kind": "soft"})
    assert play(one, series(40))[1][-1]
    one.brain._grounder._open.control.configuration.solve.solve_limit = "0"
    one.brain.request.due = perf_counter()
    (writes,), reused = play(one, [{"at": 0}])
    assert reused == [False] and list(writes) == ["out"]


@pytest.mark.parametrize(
    "join",
    [
        "n :- 1 <= #count { A,B,C,D,E : a(A), b(B), c(C), d(D), e(E) }.",
        "#show f(A,B,C,D,E) : a(A), b(B), c(C), d(D), e(E).",
        "{ go(A+B+C+D+E) : a(A), b(B), c(C), d(D), last(E) } = 1. last(X) :- near(X). near(X) :- e(X).",
    ],
    ids=["aggregate", "show", "choice"],
)
def test_no_trial_begins_if_a_join_that_gives_no_rules_would_explode(tmp_path, join):
    (program := tmp_path / "rules.lp").write_text(join)
    solver = FileSolver([program], {}, [])
    for n in range(45):
        (file := tmp_path / "facts.lp").write_text(" ".join(f"{name}({n * n % 23})." for name in "abcde"))
        solver.solve(str(file), 10)
        assert not solver._grounder._trial
    assert solver._grounder._until_trial > reuse.FIRST_TRIAL_AFTER


def test_facts_that_are_named_like_constants_stay_apart(tmp_path, eager):
    (program := tmp_path / "rules.lp").write_text("#const a=1. #const b=1. x :- a. y :- b.")
    solver = FileSolver([program], {}, [])
    for fact, follows in [("a", "x"), ("b", "y")] * 20:
        (file := tmp_path / "facts.lp").write_text(f"{fact}.")
        assert solver.solve(str(file), 10).line["atoms"] == [fact, follows]
    assert solver._grounder._open


def test_in_real_time_no_decision_waits_for_the_trial(rig):
    one = make(rig, NEAREST, context={"virtual": False})
    percepts = iter(series(250))
    while not one.brain._grounder._trial:
        play(one, [next(percepts)])
    one.brain._grounder._trial[0].result()
    assert play(one, [next(percepts)])[1] == [True]


BODIES = ["p(X)", "q(X)", "not p(X)", "not q(X+1)", "r(X)", "not r(X)", "p(_)", "-s(X)", "q(Y) : p(Y)"]
BODIES += ["X = #max { Y : q(Y) }", "2 { p(Y); r(Y) }", "X = #count { Y : p(Y) }"]
HEADS = ["r(X)", "p(X)", "{ r(X) }", "r(X) | t(X)", "-s(X)"]
RULES = st.lists(st.tuples(st.sampled_from(HEADS), st.lists(st.sampled_from(BODIES), max_size=2)), max_size=5)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(RULES, st.randoms(use_true_random=False))
def test_any_program_has_the_same_optimum_either_way(tmp_path_factory, rules, rng):
    folder = tmp_path_factory.mktemp("reuse")
    text = "".join(f"{head} :- {'; '.join(['X = 0..2', *body])}.\n" for head, body in rules)
    # Each atom has a weight of its own, so the optimum is unique.
    text += ":~ r(X). [-(2**X),r] :~ t(X). [8*2**X,t] :~ p(X). [64*2**X,p] :~ -s(X). [512*2**X,s] :~ . [0]"
    (program := folder / "rules.lp").write_text(text)
    rng = random.Random(rng.random())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reuse, "LEAST_GAIN", 1e-6)
        patch.setattr(reuse, "MAX_GROWTH", 1000)
        solvers = [FileSolver([program], {}, [], afresh) for afresh in (False, True)]
        for _ in range(55):
            facts = [f"{name}({n})." for name in "pq" for n in range(3) if rng.random() < 0.5]
            (file := folder / "facts.lp").write_text(" ".join(["always(1).", *facts]))
            ours, plain = ({**one.solve(str(file), 10).line, "ms": 0} for one in solvers)
            assert json.dumps(ours) == json.dumps(plain)
    assert solvers[0]._grounder._open


def test_an_equal_reading_of_another_type_gives_its_own_facts(rig):
    one = rig("", {"row": [True, "a"]}, ["row"])
    assert one.facts() == one.facts(row=[True, "a"]) == {"row(0,true)", 'row(1,"a")'}
    assert one.facts(row=[1, "a"]) == {"row(0,1)", 'row(1,"a")'}


def test_a_file_with_spaces_before_negative_numbers_is_reused_too(tmp_path):
    (program := tmp_path / "rules.lp").write_text("sum(A+B) :- pair(A,B). #show sum/1.")
    (file := tmp_path / "facts.lp").write_text("pair(5, -1). pair(-2, 1).")
    solver = FileSolver([program], {}, [])
    lines = [solver.solve(str(file), 10).line for _ in range(40)]
    assert solver._grounder._used and lines[-1]["atoms"] == ["sum(-1)", "sum(4)"]
