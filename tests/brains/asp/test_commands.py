import json
import subprocess
import sys

import clingo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopengine import InputError
from loopengine.brains.asp.batch import FileSolver

RULES = [
    "#const k=2.",
    "q(X) :- p(X,_).",
    "r :- not p(2,_).",
    "p(X+1,Y) :- p(X,Y), X < 3.",
    "-p(1,1) :- s.",
    "t(X) :- -u(X), not u(X).",
    "n(N) :- N = #count { X,Y : p(X,Y) }.",
    "m(M) :- M = #max { X : q(X) }.",
    "all :- q(X) : p(_,X).",
    "{ v(X) } :- p(X,_). :~ v(X). [-1@1,X]",
    "#external s.",
    "{ p(9,9) }. #external p(8,8). any :- p(_,_). :~ not p(9,9). [1@2]",
    "#show q/1.",
    '#show (). #show (1,). #show ",\\n,". #show -3.',
    "#show p/2.",
    "#show w(X) : p(X,k).",
    "#program later. #program base.",
]
FACTS = [
    *(
        "p(1,1).",
        "p(2,k).",
        "p(k,-3).",
        "p( 3 , f(a,(1,2)) ) .",
        "s.",
        "-u(1).",
        "u(1).",
        "-p(1,1).",
        "p(1..2,5).",
    ),
    *(
        'p(4,"a.b%c\\"").',
        'p(4,"é").',
        "p(5,1;6,2).",
        "p(4-1,0).",
        "q(7) :-\n s.",
        "% s.\n",
        "%* s. *%",
        "\n",
        " ",
    ),
    *(
        ":~ s. [3@1]",
        "#const j=1. p(j,j).",
        "#show s/0.",
        "#program base.",
        "p(X,1).",
        "p(1",
        "s, r.",
        "not.",
    ),
    *(
        "p(1,).",
        '"',
        "p(1 2).",
        "p(a-1,1).",
        "p(not,1).",
        "s().",
        "_s.",
        "k.",
        "p(-k,k()).",
        'p(k,"(k)").',
        "p(k (1),f( k )).",
        "p(0x10,1).",
    ),
]


def by_clingo(rules, facts):
    """Every optimal answer set, and their cost."""
    control = clingo.Control(["0", "--opt-mode=optN"], logger=lambda *_: None)
    control.add(rules)
    control.add(facts + "\n")
    control.ground()
    models = []
    control.solve(on_model=lambda m: models.append((m.cost, sorted({str(s) for s in m.symbols(shown=True)}))))
    return [model for model in models if model[0] == min(models)[0]]


def test_solving_agrees_with_plain_clingo_on_any_program_and_facts(tmp_path):
    files = st.lists(st.sampled_from(FACTS[:18]), max_size=6) | st.lists(st.sampled_from(FACTS), max_size=4)

    @settings(max_examples=250)
    @given(
        st.lists(st.sampled_from(RULES), unique=True).map("\n".join), st.lists(files.map("".join), max_size=4)
    )
    def agrees(rules, texts):
        (tmp_path / "p.lp").write_text(rules)
        solver, file = FileSolver([tmp_path / "p.lp"], {}, []), str(tmp_path / "f.lp")
        for text in texts:
            (tmp_path / "f.lp").write_text(text, "utf-8")
            try:
                expected = by_clingo(rules, text.replace("é", "e"))
            except RuntimeError:
                with pytest.raises(InputError, match=r"f.lp:\d"):
                    solver.solve(file, float("inf"))
                continue
            line = solver.solve(file, float("inf")).line
            atoms = sorted(atom.replace("é", "e") for atom in line["atoms"])
            assert (line["cost"], atoms) in expected if expected else line["status"] == "unsat"

    agrees()


def solve(tmp_path, rules, files, *options, status=0):
    (tmp_path / "p.lp").write_text(rules)
    for number, text in enumerate(files):
        (tmp_path / f"{number}.lp").write_text(text)
    facts = [f"--facts={number}.lp" for number in range(len(files))]
    command = [sys.executable, "-m", "loopengine", "asp", "solve", "p.lp", "--json", *facts, *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def test_solve_gives_a_line_for_each_file_whatever_became_of_the_one_before(tmp_path):
    rules = """{ in(P,H) : H = 1..N } 1 :- holes(N), P = 1..N+1. :- in(P,H), in(Q,H), P < Q.
               #maximize { w,P : in(P,_) }. #const w=1. :- all, holes(N), P = 1..N+1, not in(P,_).
               n(N+1) :- n(N). #show ok/0. ok."""
    files = ["holes(2).", "holes(2). all.", "", "holes(14).", "holes(14). all.", "n(0).", "holes(1)."]
    lines, _ = solve(tmp_path, rules, files, "--timeout=0.4", "-c", "w=5")
    assert [line["status"] for line in lines] == [
        "optimal",
        "unsat",
        "sat",
        "sat",
        "timeout",
        "timeout",
        "optimal",
    ]
    assert (lines[0]["atoms"], lines[0]["cost"], lines[2]["cost"]) == (["ok"], [-10], [])
    assert all(line["ms"] > 0 for line in lines)


def test_solve_reports_a_bad_file_and_goes_on(tmp_path):
    files = [
        "a.\nb(.",
        "#script (python)\n#end.",
        "a(4294967296).",
        "a(0x100000000).",
        "a(@f).",
        "a v b.",
        "a.",
    ]
    lines, errors = solve(tmp_path, "b :- a.", files, status=2)
    assert [line["atoms"] for line in lines] == [["a", "b"]]
    for part in (
        "0.lp:2:3",
        "1.lp:1: #script",
        "2.lp:1: 4294967296",
        "3.lp:1: 0x1",
        "4.lp:1: @f",
        "5.lp:1: hint",
    ):
        assert part in errors


def test_a_facts_file_may_include_what_the_program_already_has(tmp_path):
    (tmp_path / "both.lp").write_text("#const k=2.")
    lines, _ = solve(tmp_path, '#include "both.lp". a(k).', ['#include "both.lp". b(k).'])
    assert lines[0]["atoms"] == ["a(2)", "b(2)"]


@pytest.mark.parametrize(
    "words", ["p.lp --facts a.lp b.lp", "p.lp --facts=a.lp b.lp", "--facts a.lp b.lp p.lp"]
)
def test_a_second_file_after_one_facts_option_is_not_taken_for_a_program(cli, words):
    assert "--facts a.lp --facts b.lp" in cli("asp", "solve", *words.split(), status=2).stderr


def test_a_lone_program_may_follow_its_facts(cli, tmp_path):
    (tmp_path / "a.lp").write_text("a.")
    (tmp_path / "p.lp").write_text("b :- a.")
    assert cli("asp", "solve", "--facts", "a.lp", "p.lp", "--json").json["atoms"] == ["a", "b"]


def test_template_lists_facts_answers_and_plans_before_the_program_exists(cli, tmp_path):
    slot = {
        "type": "asp",
        "program": "new.lp",
        "sensors": ["piece.kind", "board.tiles"],
        "actuators": ["target"],
    }
    (tmp_path / "s.yaml").write_text(json.dumps({"game": {"type": "tetris"}, "brains": {"player": slot}}))
    text = cli("asp", "template", "s.yaml").stdout
    for atom in (
        "piece_kind(V)",
        "board_tiles(0,0,false).",
        "set(target_column(V))",
        'applyAction(N,"drop")',
    ):
        assert atom in text
    clingo.Control().add(text)


def test_template_says_when_there_is_no_asp_brain(cli):
    assert "type: asp" in cli("asp", "template", "pong", status=2).stderr
