import enum
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from loopengine import InputError, ThinkError


class Kind(enum.Enum):
    T = 1
    NOT = 2
    LONG_BAR = 3


class Point(NamedTuple):
    x: int
    y: float


@dataclass
class Enemy:
    speed: float = 2
    kind: Kind = Kind.T


@dataclass
class ArenaTile:
    empty: bool = True


@dataclass
class Typed:
    x: float = 5
    pair: tuple[int, float] = (3, 0.5)
    enemies: list[Enemy] = field(default_factory=list)


@pytest.mark.parametrize(
    ("value", "facts"),
    [
        (True, {"v(true)"}),
        (-(2**31), {"v(-2147483648)"}),
        (0.25, {"v(250)"}),
        ("Hi", {'v("Hi")'}),
        (Kind.LONG_BAR, {"v(long_bar)"}),
        (Kind.NOT, {'v("NOT")'}),
        (None, set()),
        ([4, None, 6], {"v(0,4)", "v(2,6)"}),
        ([1, 0.5], {"v(0,1000)", "v(1,500)"}),
        ([[0], [1, 2]], {"v(0,0,0)", "v(1,0,1)", "v(1,1,2)"}),
        (numpy.array([[1, 2]], numpy.uint8), {"v(0,0,1)", "v(0,1,2)"}),
        (numpy.array([0.5], numpy.float32), {"v(0,500)"}),
        (b"\x07", {"v(0,7)"}),
        ({"a": 1, Kind.T: 2}, {'v("a",1)', "v(t,2)"}),
        ({(1, 2): "wall"}, {'v(1,2,"wall")'}),
        ({(1, 2), (3, 0)}, {"v(1,2)", "v(3,0)"}),
        ([{"a"}, set()], {'v(0,"a")'}),
        (Point(1, 2), {"v_x(1)", "v_y(2000)"}),
        ({7: Enemy()}, {"v_speed(7,2000)", "v_kind(7,t)"}),
    ],
)
def test_each_kind_of_value_has_a_flat_form(rig, value, facts):
    one = rig("", {"v": value}, ["v"])
    assert one.facts() == facts
    assert one.think().set == {}


def test_a_path_names_the_predicate_and_its_stars_are_indexes(rig):
    one = rig("", {"Foes": [Enemy()], "piece": Enemy()}, ["Foes.*.speed", "piece.kind"], context={"key": "a"})
    assert one.facts() == {"foes_speed(0,2000)", "piece_kind(t)", 'self("a")'}


def test_annotations_decide_what_is_scaled(rig):
    one = rig("", Typed(), ["x", "pair", "enemies"], scale=10)
    expected = {"x(50)", "pair(0,3)", "pair(1,5)", "enemies_speed(0,20)", "enemies_kind(0,t)"}
    assert one.facts(enemies=[Enemy()]) == expected


def test_a_sensor_may_have_its_own_scale(rig):
    assert rig("", {"a": 0.126, "b": 2}, ["a", "b"], facts={"a": {"scale": 100}}).facts() == {"a(13)", "b(2)"}


@pytest.mark.parametrize(
    ("first", "later", "why"),
    [
        (0, 2**31, "32-bit"),
        (0, -(10**5000), "32-bit"),
        (0.0, 3e6, "scale of 1000"),
        (0.0, math.nan, "nan"),
        (0.0, math.inf, "inf"),
        (1, 0.5, "give a scale"),
        ("", "a\0b", "NUL"),
        ("", "\ud800", "surrogate"),
        ({}, {2**40: 1}, "32-bit"),
        ([0], [0, 2**31], "at 1"),
    ],
    ids=lambda _: "",
)
def test_a_value_that_clingo_would_alter_names_its_sensor_and_the_next_decision_works(rig, first, later, why):
    one = rig("", {"gauge": first}, ["gauge"])
    with pytest.raises(ThinkError, match=f'sensor "gauge".*{why}'):
        one.think(gauge=later)
    assert one.think(gauge=first).proven


def test_any_text_comes_back_as_it_went_and_never_becomes_a_rule(rig):
    one = rig("set(out(T)) :- said(T). :- injected.", {"said": "", "out": ""}, ["said"], ["out"])

    @given(st.text(st.characters(exclude_characters="\0", codec="utf-8")) | st.text('"\\\n\r).,%*#{}n'))
    @example('"). injected. said("')
    @example('"),injected,said("')
    @example("true")
    def round_trips(text):
        assert one.writes(said=text) == {"out": text}

    round_trips()


def test_the_nested_style_is_the_thesis_form(rig):
    @dataclass
    class Holder:
        tiles: list[list[ArenaTile]]
        moves: int = 0

    one = rig(
        "setOnActuator(player(arena(arena(moves(3))))) :-"
        " arenaGrid(arena(arena(tiles(0,1,arenaTile(empty(false)))))).",
        {"arena": Holder([[ArenaTile(), ArenaTile(False)]])},
        [{"path": "arena.tiles", "name": "arenaGrid"}],
        [{"path": "arena.moves", "name": "player"}],
        style="nested",
    )
    assert one.writes() == {"arena.moves": 3}


@pytest.mark.parametrize(
    ("form", "facts"),
    [
        ("tile(X,Y,V)", {"tile(0,0,0)", "tile(0,1,5)"}),
        ("tile(V,at(I2,I1)).", {"tile(0,at(0,0))", "tile(5,at(1,0))"}),
        (
            'b(o,objectIndex(7),Index1,Index2,"V{0}",Value)',
            {f'b(o,objectIndex(7),0,{n},"V{{0}}",{5 * n})' for n in (0, 1)},
        ),
        ("filled(Y,X)", {"filled(0,1)"}),
        ({"sparse": True}, {"board(0,1,5)"}),
    ],
)
def test_a_template_gives_any_vocabulary(rig, form, facts):
    assert rig("", {"board": [[0, 5]]}, ["board"], facts={"board": form}).facts() == facts


def test_unquoted_strings_are_names_where_they_can_be(rig):
    one = rig("", {"v": ["left", "Left", "a). b(", "a\n"]}, ["v"], facts={"v": {"unquoted": True}})
    assert one.facts() == {"v(0,left)", 'v(1,"Left")', 'v(2,"a). b(")', r'v(3,"a\n")'}


def test_the_fields_of_objects_take_a_template_each(rig):
    one = rig("", {"foes": [Enemy()]}, ["foes"], facts={"foes.kind": "is(E,V)"})
    assert one.facts() == {"is(0,t)", "foes_speed(0,2000)"}


@pytest.mark.parametrize(
    ("state", "facts", "message"),
    [
        ({"board": [[0]]}, {"bord": "a(V)"}, 'did you mean "board"'),
        ({"board": [[0]]}, {"board": "a(X,V)"}, "2 indexes"),
        ({"x": 0}, {"x": "a(V). b"}, "not an atom"),
        ({"x": 0}, {"x": "a(V+1)"}, "not an atom"),
        ({"x": 0}, {"x": "V"}, "not an atom"),
        ({"foe": Enemy()}, {"foe": "a(V)"}, '"foe.speed"'),
        ({"größe": 0}, {}, "makes no ASP name"),
        ({"foe": Enemy(), "foe_kind": 0}, {}, "would both be foe_kind"),
    ],
)
def test_a_vocabulary_that_cannot_work_is_refused_at_the_start(rig, state, facts, message):
    with pytest.raises(InputError, match=message):
        rig("", state, list(state), facts=facts)


def test_any_template_works_or_is_refused_in_words(rig):
    pieces = [
        "a",
        "(",
        ")",
        ",",
        "V",
        "X",
        "I1",
        "I3",
        '"',
        "\\",
        "{0}",
        "-",
        "1",
        ".",
        "_",
        " ",
        "é",
        "%",
        ";",
        "\0",
    ]

    @given(
        st.lists(st.sampled_from(pieces), min_size=1, max_size=6),
        st.sampled_from(["{}", "p(X,V{})", "p({})", "p(X,{},V)"]),
    )
    def survives(parts, frame):
        template = frame.format("".join(parts))
        try:
            one = rig("", {"row": [-3]}, ["row"], ["row"], facts={"row": template}, answers={"row": template})
        except InputError as error:
            assert '"row"' in str(error)
        else:
            assert one.think().set in ({"row.0": -3}, {"row.0": True})

    survives()
