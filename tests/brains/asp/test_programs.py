from dataclasses import dataclass

import clingo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopengine import InputError, ThinkError
from loopengine.brains.asp.brain import SHIPPED, Asp
from loopengine.brains.asp.source import ProgramSource

OUT = {"state": {"out": 0}, "actuators": ["out"]}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("a.\n\nb :- a,, c.", r"rules.lp:3:8: error: syntax error"),
        ("a.\nb :- a\n\n", r"rules.lp:\d:\d+: error: syntax error, unexpected EOF"),
        ("a.\nb(X) :- not c(X).", r"(?s)rules.lp:2:1: error: unsafe variables.*'X' is unsafe"),
        ("\na(1) v b(1).", r'rules.lp:2: hint: .*"a \| b"'),
        ("a(X) :- #int(X).", r'hint: .*"X = 0..maxint"'),
        ("#maxint = 9.", "hint: .*#const maxint"),
        ("{a}.\n:~ a. [1:2]", r"rules.lp:2: hint: .*\[W@L"),
        ("\n#script (python)\nimport os\n#end.", "rules.lp:2: #script is refused"),
        ("#script(lua) os.exit() #end.", "#script is refused"),
        ("a.\nb(@f(1)) :-\n a.", "rules.lp:2: @f is refused"),
        pytest.param(f"a.\nb({'X+' * 900}1) :- c(X).", "rules.lp:2: a term nests deeper than 200", id="deep"),
        ("#include a/1.", "an include is written"),
        ('#include "a.lp" : b.', "an include is written"),
        ("#include <incmode>.", "an include is written"),
        ('#include "nowhere.lp".', "rules.lp:1: cannot include .*nowhere.lp: no such file"),
        ('#include ".".', "not a file"),
        ("a :-\u00a0b.", r"rules.lp:1: '\\xa0' can only stand in a comment"),
        ('a("é).', "rules.lp:1: this string is not closed"),
        (b'a("caf\xe9").', "not UTF-8"),
        ("a.\0b.", "NUL"),
        ("%* a % *%\nb.", "never closed"),
        ("\nbig(2147483648).", "rules.lp:2: 2147483648 does not fit"),
        ("big(0x1FFFFFFFF).", "does not fit"),
        ("a.\x1a", r"'\\x1a' can only stand"),
        ("b(@\n f(1)).", "@f is refused"),
        ("asp 1 0 0\n1 0 1 1 0 0\n0\n", "rules.lp:1: .* aspif"),
        ("#const a=1. #const a=2.", "redefinition of constant"),
    ],
)
def test_a_fault_in_a_program_is_located_before_the_first_tick(rig, rules, message):
    with pytest.raises(InputError, match=message):
        rig(rules)


def test_comments_and_strings_may_hold_what_rules_may_not(rig):
    rules = '% #script é\n%* %* #include "x". *%\n*% a("#script @f() 99999999999 é"). {b}. :~ b. [1@p] #const p=1.'
    assert rig(f"{rules} set(out(-2147483648)).", **OUT).writes() == {"out": -(2**31)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "latin-1"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_program_is_read_however_it_was_saved(rig, encoding, newline):
    assert rig(f"% café{newline}set(out(1)).{newline}".encode(encoding), **OUT).writes() == {"out": 1}


def test_includes_are_followed_once_from_the_including_file(rig, tmp_path):
    (tmp_path / "my lïb").mkdir()
    (tmp_path / "my lïb/a.lp").write_text('#const n=4. #include "b.lp".\n#program later.')
    (tmp_path / "my lïb/b.lp").write_text('#include "a.lp". #include "../rules.lp". b(n). % no line break')
    one = rig('#include "my lïb/a.lp". set(out(N)) :- b(N).', **OUT)
    assert one.writes() == {"out": 4}
    assert [file.name for file in one.brain.files()] == ["rules.lp", "a.lp", "b.lp"]


@pytest.mark.parametrize(
    ("included", "after", "message"),
    [
        ("\n\n#script (python) #end.", "", "lib.lp:3: #script is refused"),
        ("a.\n\nb(.", "", "lib.lp:3:3: error"),
        ("a.\nb", "", "lib.lp:2:.*unexpected EOF"),
        ("a.\n\nb.\n", "\nc(.", "rules.lp:3:3: error"),
    ],
)
def test_faults_keep_their_file_and_line_through_includes(rig, tmp_path, included, after, message):
    (tmp_path / "lib.lp").write_text(included)
    with pytest.raises(InputError, match=message):
        rig(f'\n#include "lib.lp".{after}')


def test_constants_override_the_programs_own(rig):
    assert rig("#const w=1. set(out(w)).", **OUT, constants={"w": -7}).writes() == {"out": -7}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"constants": {"wieght": 1}}, 'did you mean "weight"'),
        ({"constants": {"weight": "1. a"}}, "not a clingo term"),
        ({"constants": {"weight": 2**31}}, "not a clingo term"),
        ({"constants": {"weight": "1\\0"}}, "not a clingo term"),
        ({"constants": {"weight": 'f("a",1\\0)'}}, "not a clingo term"),
        ({"options": ["--fastest"]}, "unknown option: 'fastest'"),
        ({"constants": {"weight": "0xFFFFFFFF"}}, "not a clingo term"),
        ({"options": ["--opt-mode=enum"]}, "one best answer set"),
        ({"options": ["--enum-mode=brave"]}, "one best answer set"),
        ({"options": ["-t", "2"]}, "could not be repeated"),
    ],
)
def test_bad_constants_and_options_are_refused(rig, given, message):
    with pytest.raises(InputError, match=message):
        rig("#const weight=1.", **given)


@pytest.mark.parametrize("ground", ["afresh", "once"])
@pytest.mark.parametrize(
    ("rules", "given"),
    [("#const up=w+1. #const w=2.", {}), ("", {"constants": {"up": 3}}), ("", {"options": ["-cup=3"]})],
)
def test_a_constant_stands_for_its_value_in_facts_as_it_does_in_their_trace(rig, ground, rules, given):
    rules += 'set(out(V)) :- way(V), V = up, word("(up)"), up(0).'
    state = {"way": "up", "word": "(up)", "up": 0, "out": 0}
    one = rig(
        rules,
        state,
        ["way", "word", "up"],
        ["out"],
        ground=ground,
        facts={"way": {"unquoted": True}},
        **given,
    )
    assert one.writes() == {"out": 3}


def test_grounding_once_refuses_an_external_whose_condition_it_would_ignore(rig):
    wiring = {"on": False, "out": 0}, ["on"], ["out"]
    assert rig("#external e : on(true). set(out(1)) :- e.", *wiring, ground="once").writes() == {}
    rules = "set(out(1)) :- e.\n#external e : on(true). [true]"
    assert rig(rules, *wiring).writes() == {}
    with pytest.raises(InputError, match=r"lp:2: .*#external"):
        rig(rules, *wiring, ground="once")


def test_each_info_is_said_once_and_empty_sensors_raise_none(rig):
    rules = "a :- typo.\nb :- row(_,_).\n{c}. :~ c, x(X). [f(X)@1]\nd(1). e :- d(_)."
    one = rig(rules, {"row": [], "x": 0}, ["row", "x"])
    for x in range(3):
        one.think(x=x)
    assert [note.split("rules.lp:")[1][0] for note in one.brain.request.notes] == ["1", "3"]


def test_check_names_what_the_rules_use_and_nothing_supplies(rig):
    rules = """{ a(1;2) : x(_) }. b | -c. #external e. #defined d/0. 1 = #sum { 1 : f : a(1) }.
               set(out(1)) :- a(_), b, -c, d, e, f, not speed(_), #count { 1 : x(1,2) } > 0."""
    warnings = rig(rules, {"x": 0, "sped": 0, "out": 0}, ["x", "sped"], ["out"]).brain.check()
    assert sorted(warning.split("rules.lp:")[1].split(" is used")[0] for warning in warnings) == [
        "2: speed/1",
        "2: x/2",
    ]
    assert any('did you mean "sped/1"' in warning for warning in warnings)


def test_a_set_that_starts_empty_has_the_arity_of_its_annotation(rig):
    @dataclass
    class Board:
        cells: frozenset[tuple[int, int]] = frozenset()

    assert rig("a :- cells(_,_).", Board(), ["cells"]).brain.check() == []


def test_a_sum_that_overflows_is_an_error_without_a_place_in_clingos_source(rig):
    with pytest.raises(ThinkError, match=r"^clingo: [^@]*Integer overflow.*rules.lp:1"):
        rig("{a;b}. :- #sum { 2147483647,1 : a; 2147483647,2 : b } < 5.").think()


def test_weights_that_overflow_in_the_solver_name_the_weak_constraints(rig):
    with pytest.raises(ThinkError, match=r"weight too large.*rules.lp:2"):
        rig("{a}.\n:~ a, N = 1..2. [2000000000,N]").think()


def test_check_notices_a_program_that_never_answers(rig):
    assert "no rule derives set(out(V))" in rig("out(1).", **OUT).brain.check()[0]


@pytest.mark.parametrize("ground", ["afresh", "once"])
def test_a_broken_reload_keeps_the_last_good_program(rig, ground):
    one = rig("set(out(1)).", **OUT, ground=ground)
    one.path.write_text("set(out(X)).")
    with pytest.raises(InputError, match="unsafe"):
        one.brain.reload()
    assert one.writes() == {"out": 1}
    one.path.write_text("set(out(2)).")
    one.brain.reload()
    assert one.writes() == {"out": 2}


def test_a_file_that_failed_to_load_is_watched_for_the_save_that_mends_it(rig):
    one = rig("")
    one.path.write_text('#include "new.lp".')
    with pytest.raises(InputError):
        one.brain.reload()
    assert one.path.with_name("new.lp") in one.brain.files()


def test_only_shipped_programs_are_trusted_to_end(tmp_path):
    assert Asp.bounded(Asp.Settings(program=SHIPPED / "strong.lp"))
    assert not Asp.bounded(Asp.Settings(program=[SHIPPED / "strong.lp", tmp_path / "mine.lp"]))
    assert not Asp.bounded(Asp.Settings(program=SHIPPED / ".." / "mine.lp"))


def test_a_text_is_accepted_exactly_when_clingo_accepts_it(tmp_path):
    pieces = ["a.", 'b("%").', "%", "%*", "*%", "\n", '"', "\\", " ", "#!", "c(1).", "d", '"\\""', "*"]

    @settings(max_examples=400)
    @given(st.lists(st.sampled_from(pieces), max_size=8).map("".join))
    def agrees(text):
        (tmp_path / "p.lp").write_text(text)
        try:
            clingo.Control(logger=lambda *_: None).add(f"{text}\n")
        except RuntimeError:
            with pytest.raises(InputError, match=r"p.lp:\d"):
                ProgramSource([tmp_path / "p.lp"])
        else:
            ProgramSource([tmp_path / "p.lp"])

    agrees()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("a.\n#program step(t).\nset(out(0)).", r'rules.lp:2: "#program step\(t\)." is refused'),
        ("#program base(t).\nset(out(t)).", "rules.lp:1: .* is refused"),
        ("#theory t { a { }; &sum/0 : a, any }.\n:- not &sum { 1 }.", "rules.lp:2: the theory atom &sum"),
        ("\n&diff { a - b } <= 3.", "rules.lp:2: the theory atom &diff"),
    ],
)
def test_rules_that_clingo_would_ignore_are_refused(rig, rules, message):
    with pytest.raises(InputError, match=message):
        rig(rules)


def test_a_part_with_no_rules_drops_nothing(rig):
    assert rig("#program check(t). #const n=3. #program base. set(out(n&1)).", **OUT).writes() == {"out": 1}


def test_an_include_that_plain_clingo_would_take_from_the_current_folder_is_pointed_out(
    rig, tmp_path, monkeypatch
):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    (tmp_path / "here/v.lp").write_text("set(out(1)).")
    assert rig('#include "v.lp".', **OUT).writes() == {"out": 1}
    (tmp_path / "v.lp").write_text("set(out(2)).")
    one = rig('a("é #include"). #include "v.lp". b.', **OUT)
    assert one.writes() == {"out": 2}
    assert "plain clingo would take v.lp in the current folder" in one.brain.request.notes[0]
    assert one.brain._program.source.text.split() == ['a("é', '#include").', "set(out(2)).", "b."]
