"""Arithmetic gives its true value or an error with its line."""

import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loopengine
from loopengine import InputError, ThinkError
from loopengine.brains.asp.batch import FileSolver
from loopengine.plugin import context_for

NEAREST = "{ set(out(I)) : foes(I,_) } = 1.\n:~ set(out(I)), foes(I,X). [X*X]"


@pytest.mark.parametrize("ground", ["afresh", "once"])
def test_a_square_that_would_wrap_is_an_error_with_its_line_and_the_next_decision_works(rig, ground):
    one = rig(NEAREST, {"foes": [9.0, 5.0], "out": -1}, ["foes"], ["out"], ground=ground)
    assert one.writes() == {"out": 1}
    with pytest.raises(ThinkError, match=r"rules.lp:2: .*32-bit"):
        one.think(foes=[5.0, 50.0])
    assert one.writes(foes=[46.0, -46.3]) == {"out": 0}


def solved(tmp_path, rules, facts="", options=()):
    (tmp_path / "p.lp").write_text(rules)
    (tmp_path / "f.lp").write_text(facts)
    return FileSolver([tmp_path / "p.lp"], {}, options).solve(str(tmp_path / "f.lp"), float("inf")).line


@pytest.mark.parametrize(
    ("rule", "safe", "atoms", "wraps"),
    [
        ("r(X+1) :- p(X).", 2**31 - 2, [2**31 - 1], 2**31 - 1),
        ("r(X-2) :- p(X).", 2 - 2**31, [-(2**31)], 1 - 2**31),
        ("r(-X) :- p(X).", 1 - 2**31, [2**31 - 1], -(2**31)),
        ("r(|X|) :- p(X).", 1 - 2**31, [2**31 - 1], -(2**31)),
        ("r(2**X) :- p(X).", 30, [2**30], 31),
        ("r(X**3) :- p(X).", -1290, [-(1290**3)], 1291),
        ("r(1) :- p(X), X*X < 100.", 9, [1], 65536),
        ("r(Y) :- p(X), Y = X*1000.", 7, [7000], 3_000_000),
        ("r(1) :- p(X), not p(X*X).", 7, [1], 65536),
        ("r(Y*Y) :- p(Y+1).", 8, [49], 65537),
        ("r(Y) :- p(Y-9).", 1, [10], 2**31 - 2),
        ("r((1..2)*X+(0;1)) :- p(X).", 10, [10, 11, 20, 21], 2**30),
        ("r(X*X..X*X+1) :- p(X).", 3, [9, 10], 65536),
        ("1 { r(X*X) : p(X) }.", 3, [9], 65536),
        ("1 #sum { X*X,Y : r(Y) : p(X), Y = 1 }.", 3, [1], 65536),
        ("r(M) :- M = #max { X*X : p(X) }.", 3, [9], 65536),
        ("r(T) :- S = #sum { X,I : p(X), I = 1..3 }, S > 0, T = S/3.", 7 * 10**8, [7 * 10**8], 10**9),
        ("r(S) :- p(X), S = #sum { X,1; X,2 }.", -(10**9), [-2 * 10**9], -2 * 10**9),
        ("q(0,X) :- p(X). q(N+1,X+X) :- q(N,X), N < 25. r(X) :- q(25,X).", 1, [2**25], 64),
        ("q(f(X*9999)) :- p(X). r(X*9999) :- q(f(X)).", 1, [9999**2], 22),
        ("#const k=1000000. r(X*X) :- p(X).", 3, [9], "k"),
        ("#show r(X*X) : p(X).", 3, [9], 65536),
    ],
)
def test_every_place_for_arithmetic_is_guarded(tmp_path, rule, safe, atoms, wraps):
    rules = f"#show r/1.\n\n{rule}"
    assert solved(tmp_path, rules, f"p({safe}).")["atoms"] == sorted(f"r({n})" for n in atoms)
    with pytest.raises(InputError, match=r"p.lp:3: .*32-bit"):
        solved(tmp_path, rules, f"p({wraps}).", ["--warn=none"])


@pytest.mark.parametrize(
    ("rules", "facts", "place"),
    [
        ("a.\n#const k = 100000*100000. b(k).", "", "p.lp:2"),
        ("a.\nb(100000*100000).", "", "p.lp:2"),
        ("q(70000).\nr(X*X) :- q(X).", "", "p.lp:2"),
        ("a.", "a.\np(2000000000+2000000000).", "f.lp:2"),
        ("a.", "a.\np(999999999-(-999999999)-(-999999999)).", "f.lp:2"),
        ("p(70000).", "\nr(X*X) :- p(X).", "f.lp:2"),
        ("\nr(X*X) :- p(X).", "p(70000..70001).", "p.lp:2"),
        ("r(1/0) :- X = 1..50. r(1/(X-X)) :- X = 1..50.\nr(X*X) :- p(X).", "p(70000).", "p.lp:2"),
    ],
)
def test_constants_and_files_of_facts_are_guarded(tmp_path, rules, facts, place):
    with pytest.raises(InputError, match=f"{place}: .*32-bit"):
        solved(tmp_path, rules, facts)


@pytest.mark.parametrize("given", [{"constants": {"k": "65536*65536"}}, {"options": ["-c", "k=2**40"]}])
def test_a_constant_from_the_settings_may_not_wrap(rig, given):
    with pytest.raises(InputError, match="32-bit"):
        rig("#const k=1.", **given)


def test_what_cancels_out_or_is_never_computed_is_no_error(tmp_path):
    rules = "#const top = 2**31-1. r(top). r(X*X) :- p(X), |X| < 10. r(-f(X)) :- p(X), X = 3. #show r/1."
    assert solved(tmp_path, rules, "p(3). p(70000). p(a).")["atoms"] == ["r(-f(3))", "r(2147483647)", "r(9)"]


def test_a_variable_may_still_negate_a_name_beside_large_numbers(tmp_path):
    line = solved(
        tmp_path, "r(-F) :- p(F). 1 { s(-F) : p(F) } 1. :- s(-on). #show r/1.", "p(on). p(2000000000)."
    )
    assert line["atoms"] == ["r(-2000000000)", "r(-on)"]


def test_a_cost_past_32_bits_is_reported_whole(tmp_path):
    line = solved(tmp_path, "{a;b;c} = 2. :~ a. [2000000000,a] :~ b. [2000000001,b] :~ c. [2100000000,c]")
    assert (line["atoms"], line["cost"]) == (["a", "b"], [4_000_000_001])


@pytest.mark.parametrize("preset", ["asp-strong", "asp-classic", "asp-lookahead", "asp-plan", "asp-ahead"])
def test_the_shipped_programs_need_no_guard(preset):
    scene = loopengine.load_scene("tetris", brain={"player": preset})
    settings = scene.brains["player"].settings.model_copy(update={"ground": "afresh", "split": []})
    brain = scene.brains["player"].brain.create(settings, context=context_for(scene, "player"))
    brain.setup()
    assert brain._program.variant(99) is brain._program.variant(0)


OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "^": operator.xor}
EDGES = [0, 1, -1, 2, 46340, 46341, -46341, 65536, 2**30, 2**31 - 1, 1 - 2**31]
NUMBERS = st.sampled_from(EDGES) | st.integers(-99, 99) | st.integers(1 - 2**31, 2**31 - 1)
TERMS = st.recursive(
    st.sampled_from(["X", "Y", 3, 1000]),
    lambda inner: (
        st.tuples(inner, st.sampled_from([*OPERATORS, "/"]), inner)
        | st.tuples(inner, st.just("**"), st.integers(0, 5))
    ),
    max_leaves=6,
)


def test_any_term_gives_its_true_value_or_an_error_and_errs_only_if_some_step_overflows(tmp_path):
    def text(term):
        return f"({text(term[0])}{term[1]}{text(term[2])})" if isinstance(term, tuple) else str(term)

    def value(term, variables, steps):
        if not isinstance(term, tuple):
            return variables.get(term, term)
        a, b = value(term[0], variables, steps), value(term[2], variables, steps)
        if term[1] == "/":
            steps.append(abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1))
        else:
            steps.append(a**b if term[1] == "**" else OPERATORS[term[1]](a, b))
        return steps[-1]

    @settings(max_examples=300)
    @given(TERMS, NUMBERS, NUMBERS)
    def holds(term, x, y):
        steps = [0]
        try:
            expected = value(term, {"X": x, "Y": y}, steps)
        except ZeroDivisionError:
            return
        try:
            atoms = solved(tmp_path, f"r({text(term)}) :- p(X,Y). #show r/1.", f"p({x},{y}).")["atoms"]
        except InputError:
            assert max(map(abs, steps)) >= 2**31
        else:
            assert atoms == [f"r({expected})"]

    holds()
