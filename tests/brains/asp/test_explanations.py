import itertools
import json
import random
import subprocess
import sys
from pathlib import Path

import clingo
import pytest

import loopengine
from loopengine import InputError, explain_tick
from loopengine.brains.asp import evidence
from loopengine.brains.asp.batch import FileSolver
from loopengine.brains.asp.diagnosis import Diagnosis
from loopengine.brains.asp.settings import AspSettings
from loopengine.plugin import SourceFile
from loopengine.recording.format import Recording

MOVES = """\
{ go(left; right; stay) } = 1.
:- go(D), wall(D).
:- go(stay), danger.
:- go(D), not open(D), D = nowhere.
:~ go(D), price(D,P). [P@1,D]
#minimize { 1@2 : go(stay) }.
safe(D) :- go(D), lit(D).
#show go/1.
"""


@pytest.fixture
def reasons(tmp_path, monkeypatch):
    """The sections of `asp solve --explain`, by title."""
    monkeypatch.chdir(tmp_path)

    def explain(program, facts="", why_not=None):
        Path("p.lp").write_text(program)
        Path("f.lp").write_text(facts)
        solver = FileSolver([Path("p.lp")], {}, [])
        line = solver.solve("f.lp", 60).line
        solver.explain(why_not)
        found = {one.title: [text.strip() for text in one.lines] for one in iter(solver.next_reason, None)}
        solver.close()
        return found | {"line": line}

    return explain


def test_the_cost_is_given_by_level_and_by_weak_constraint(reasons):
    found = reasons(MOVES, "wall(left). wall(right). price(stay,7).")
    assert found["Shown atoms"] == ["go(stay)"]
    assert [line.split()[:3] for line in found["Cost"]] == [
        ["level", "2:", "1"],
        ["1", "p.lp:6", ":~"],
        ["level", "1:", "7"],
        ["7", "p.lp:5", ":~"],
    ]


def test_a_tuple_that_two_weak_constraints_share_counts_once(reasons):
    found = reasons("a.\n:~ a. [2@0,x]\n:~ a. [2@0,x]\n#maximize { 5,y : a }.")
    assert found["Cost"][0] == f"level 0: {found['line']['cost'][0]}" == "level 0: -3"


def test_a_conflict_names_each_rule_with_its_values_and_facts(reasons):
    found = reasons(MOVES, "wall(left). wall(right). wall(up). danger. price(left,1).")
    assert found["No answer set. These rules conflict"] == [
        "p.lp:1  { go(left; right; stay) } = 1.",
        "p.lp:2  :- go(D), wall(D).",
        "with D=left; D=right",
        "p.lp:3  :- go(stay), danger.",
    ]
    assert found["Facts involved"] == ["p.lp:2  wall(left) wall(right)", "p.lp:3  danger"]


@pytest.mark.parametrize(
    ("program", "lines"),
    [
        ("b :- f.\n{c}.\na :- not a, f.", [3]),
        ("a :- f.\n{c}.\n-a :- f.", [1, 3]),
        ("{a}.\nnot a :- f.\n#sum { 2 : b : a } >= 1 :- f.", [2, 3]),
        ("n(1..3).\nX < 3 :- n(X), f.", [2]),
        ("#edge (1,2) : f.\n{c}.\n#edge (2,1).", [1, 3]),
    ],
)
def test_a_conflict_needs_no_plain_constraint(reasons, program, lines):
    found = reasons(program, "f. g.")
    rules = [line for line in found["No answer set. These rules conflict"] if line.startswith("p.lp")]
    assert [int(line.split()[0][5:]) for line in rules] == lines
    assert found["Facts involved"][0].endswith("  f")


def test_the_rules_of_a_conflict_are_unsatisfiable_and_no_fewer_are(reasons):
    def satisfiable(rules):
        control = clingo.Control(logger=lambda *_: None)
        control.add("{a;b;c;d}." + " ".join(rules))
        control.ground()
        return control.solve().satisfiable

    rng, conflicts = random.Random(5), 0
    for _ in range(20):
        bodies = [[rng.choice(["", "not "]) + atom for atom in rng.sample("abcd", 2)] for _ in range(12)]
        rules = [f":- {', '.join(body)}." for body in bodies]
        found = reasons("\n".join(["{a;b;c;d}.", *rules])).get("No answer set. These rules conflict", [])
        assert satisfiable(rules) == (not found)
        if named := [rules[int(line.split()[0][5:]) - 2] for line in found]:
            conflicts += 1
            assert not satisfiable(named)
            assert all(map(satisfiable, itertools.combinations(named, len(named) - 1)))
    assert conflicts > 5


@pytest.mark.parametrize(
    ("atom", "verdict", "line"),
    [
        ("go(right)", "it would cost 3 more at level 1", "level 1: 5 instead of 2"),
        ("go(stay)", "these rules forbid it", "p.lp:3  :- go(stay), danger."),
        ("safe(left)", "no rule can derive it from these facts", "needs lit(left), which does not hold"),
        (
            "fly",
            "no rule can derive it from these facts",
            "fly is no fact, and the head of no rule matches it",
        ),
        ("go(left)", "it does hold in this answer set", None),
    ],
)
def test_why_not(reasons, atom, verdict, line):
    found = reasons(MOVES, "danger. price(left,2). price(right,5).", atom)
    assert line in (found[f"Why not {atom}: {verdict}"] or [None])


@pytest.mark.parametrize("atom", ["go(X)", "a. b", "", "p(1..2)", "p(1\\0)", "é"])
def test_why_not_takes_one_ground_atom(reasons, atom):
    with pytest.raises(InputError, match="one atom"):
        reasons("a.", "", atom)


def test_facts_may_be_a_folder_or_a_pattern(tmp_path):
    for name, text in {
        "p.lp": MOVES,
        "b.lp": "wall(left). wall(right). danger.",
        "a.lp": "",
        "n.txt": "?",
    }.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "loopengine", "asp", "solve", "p.lp", "--facts", ".", "--facts", "b*.lp"]
    done = subprocess.run([*command, "--explain", "--json"], cwd=tmp_path, capture_output=True, check=True)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["file"] for line in lines] == ["a.lp", "b.lp", "b.lp"]
    assert lines[1]["reasons"][1]["lines"][0].startswith("p.lp:1")


PADDLE = """\
#include "more.lp".
{ set(move(-1..1)) } = 1.
:~ set(move(M)), M < 1. [1@0]
"""


@pytest.fixture
def match(tmp_path):
    def record(program=PADDLE, more="", ticks=3, **slot):
        (tmp_path / "p.lp").write_text(program)
        (tmp_path / "more.lp").write_text(more)
        left = {"type": "asp", "program": str(tmp_path / "p.lp"), "executor": "inline", "fallback": "idle"}
        left |= {"sensors": ["score.left"], "actuators": [{"path": "left.move", "name": "move"}]} | slot
        path = tmp_path / "out" / "a.rec"
        path.parent.mkdir(exist_ok=True)
        scene = {"game": "pong", "brains": {"left": left}}
        try:
            return path, loopengine.run(scene, view="none", fast=True, ticks=ticks, record=path, force=True)
        except loopengine.RunError as error:
            return path, error.report

    return record


def sections(path, **options):
    request = explain_tick(path, "left", 1, **options)["requests"][0]
    return request, {one["title"]: one["lines"] for one in request["reasons"]}


def test_the_recorded_answer_is_explained_and_no_other_of_equal_cost(match):
    moves = []
    for sign in ("pos", "neg"):
        path, _ = match("{ set(move(-1;1)) } = 1. #show set/1.", options=[f"--sign-def={sign}"])
        moves.append(move := explain_tick(path, "left", 1)["decision"]["set"]["left.move"])
        _, found = sections(path, why_not=f"set(move({-move}))")
        assert found["Shown atoms"] == [f"set(move({move}))"]
        assert any("costs the same" in title for title in found)
    assert sorted(moves) == [-1, 1]


def test_a_recording_gives_the_solver_no_option_that_names_a_file():
    assert evidence.safe_options(["--lemma-out=a.txt", "-c", "n=1"]) == ["--const=n=1"]


def test_a_changed_program_is_reported_and_its_new_text_is_never_shown(match, tmp_path):
    path, _ = match(more=":- set(move(1)), score_left(0).")
    (tmp_path / "more.lp").write_text("a secret that is no program")
    _, found = sections(path, why_not="set(move(1))")
    assert next(iter(found)).startswith("The program has changed since the recording, in more.lp")
    assert found["Why not set(move(1)): these rules forbid it"] == [
        "more.lp:1  :- set(move(1)), score_left(0)."
    ]
    assert "secret" not in repr(found)
    assert [one.path for one in Recording(path).files(0)] == ["../p.lp", "../more.lp"]


def test_a_program_too_large_to_copy_is_read_only_if_it_is_unchanged(match, tmp_path):
    path, _ = match(more="%" + "-" * evidence.MAX_COPIED)
    assert sections(path)[1]["Shown atoms"]
    (tmp_path / "more.lp").write_text("a secret that is no program")
    found = sections(path)[1]
    assert "has changed" in found["No reasons can be given"][0] and "secret" not in repr(found)


@pytest.mark.parametrize("text", ['#include "other.lp".', "#script (python)\nprint(1)\n#end.", "a(@f())."])
def test_a_recorded_program_reads_no_file_and_runs_no_code(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    Path("other.lp").write_text("a.")
    with pytest.raises(InputError, match=r"not in the recording|refused"):
        evidence.copied_program([SourceFile(Path("p.lp"), "p.lp", "", text)], {}, [])


def test_a_run_names_the_rules_of_its_first_conflict_once(match):
    path, report = match(more="\n:- set(move(_)), score_left(0).")
    (note,) = report["brains"]["left"]["notes"]
    assert "tick 0" in note and "more.lp:2  :- set(move(_)), score_left(0)." in note and "p.lp:2" in note
    assert sections(path)[1]["Facts involved"] == ["more.lp:2  score_left(0)"]


def test_in_real_time_another_process_finds_the_conflict():
    program = evidence.copied_program([SourceFile(Path("p.lp"), "p.lp", "", "{a}.\n:- f.")], {}, [])
    diagnosis = Diagnosis(program, AspSettings(program="p.lp"), loopengine.Context("left"), 7, ["f"])
    assert diagnosis.take_note() == ""
    assert (
        diagnosis.take_note(60) == "no answer set on tick 7, because these rules conflict:\n  p.lp:2  :- f."
    )


def test_an_old_recording_gets_the_reasons_of_a_bundled_program():
    sample = Path(__file__).parents[2] / "recording" / "samples" / "tetris-plan.rec"
    titles = [one["title"] for one in explain_tick(sample, "player", 200)["requests"][0]["reasons"]]
    assert titles[-2:] == ["Shown atoms", "Cost"]


def test_recording_a_brain_in_a_worker_loads_no_clingo_into_the_games_process(tmp_path):
    script = (
        "import sys, loopengine;"
        "loopengine.run('tetris', view='none', fast=True, ticks=2, record='a.rec',"
        " set=['brains.player.executor=process']);"
        "sys.exit('clingo' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
