import enum
from dataclasses import dataclass, field
from typing import Literal

import pytest

from loopengine import Action, Circle, RefusedError, Text, ThinkError


class Move(enum.Enum):
    NONE = 0
    LEFT = 1


@dataclass
class Aim:
    column: int | None = 1
    power: float = 0.0


@dataclass
class State:
    push: int = 0
    speed: float = 0
    fire: bool = False
    move: Move = Move.LEFT
    way: Literal["up", "true"] = "up"
    aim: Aim = field(default_factory=Aim)
    row: list[int] = field(default_factory=lambda: [0, 0])
    grid: list[list[bool]] = field(default_factory=lambda: [[False]])
    aims: dict[str, Aim] = field(default_factory=lambda: {"a.b": Aim()})
    at: tuple[int, int] = (0, 0)
    marks: set[int] = field(default_factory=set)


@dataclass
class Go(Action):
    far: float = 0.0
    move: Move = Move.NONE


ALL = list(vars(State()))
PLANNING = {"actions": {"go": Go, "stop": Action}}


@pytest.mark.parametrize(
    ("rules", "writes"),
    [
        ("", {}),
        ("set(push(-1)). set(speed(1500)). set(fire(true)).", {"push": -1, "speed": 1.5, "fire": True}),
        ("set(move(none)). set(way(true)).", {"move": Move.NONE, "way": "true"}),
        ('set(move("LEFT")). set(way("up")). set(way(up)).', {"move": Move.LEFT, "way": "up"}),
        ("set(aim_column(none)). set(aim_power(2)).", {"aim.column": None, "aim.power": 0.002}),
        ("set(aim((3,500))).", {"aim": Aim(3, 0.5)}),
        ("set(row(1,7)). set(grid(0,0,true)).", {"row.1": 7, "grid.0.0": True}),
        ("set(row((1,2,3))).", {"row": [1, 2, 3]}),
        ('set(aims_column("a.b",4)).', {r"aims.a\.b.column": 4}),
        ("set(at(1,6)). set(at(0,5)).", {"at": (5, 6)}),
        ("set(marks(2..3)).", {"marks": {2, 3}}),
        ("set(marks(())).", {"marks": set()}),
        ("set(marks(())). set(marks(2)).", {"marks": {2}}),
        ("a. set(push(1)). #show a/0.", {"push": 1}),
        ("a. #show. #show set(push(2)) : a. #show 5.", {"push": 2}),
        ("{ set(push(1..9)) } = 1. #maximize { V : set(push(V)) }.", {"push": 9}),
    ],
)
def test_atoms_write_actuators_as_their_types_ask(rig, rules, writes):
    assert rig(rules, State(), [], ALL).writes() == writes


@dataclass
class Mixed:
    pair: tuple[int, float] = (0, 0.0)
    notch: Literal[0, 0.5, 1] = 0
    either: int | float = 0
    spots: set[tuple[float, int]] = field(default_factory=set)
    levels: set[float] = field(default_factory=set)
    by_time: dict[float, int] = field(default_factory=lambda: {0.5: 1})
    by_move: dict[Move, int] = field(default_factory=lambda: {Move.LEFT: 1})


@pytest.mark.parametrize(
    ("name", "value", "facts", "rule"),
    [
        ("pair", (1, 2), {"pair(0,1)", "pair(1,2000)"}, "set(pair(I,V)) :- pair(I,V)."),
        ("pair", (1, 2.5), {"pair(0,1)", "pair(1,2500)"}, "set(pair((A,B))) :- pair(0,A), pair(1,B)."),
        ("notch", 1, {"notch(1000)"}, "set(notch(V)) :- notch(V)."),
        ("notch", 0.5, {"notch(500)"}, "set(notch(V)) :- notch(V)."),
        ("either", 2, {"either(2000)"}, "set(either(V)) :- either(V)."),
        ("spots", {(1, 2), (0.5, 3)}, {"spots(1000,2)", "spots(500,3)"}, "set(spots((A,B))) :- spots(A,B)."),
        ("levels", {1, 2.5}, {"levels(1000)", "levels(2500)"}, "set(levels(V)) :- levels(V)."),
    ],
)
def test_wherever_an_annotation_allows_floats_numbers_are_scaled_both_ways(rig, name, value, facts, rule):
    one = rig(rule, Mixed(), [name], [name])
    assert one.facts(**{name: value}) == facts
    assert one.writes() == {name: value}


def test_a_float_key_is_scaled_both_ways(rig):
    one = rig("set(by_time(K,V+1)) :- by_time(K,V).", Mixed(), ["by_time"], ["by_time"])
    assert one.facts(by_time={2: 1}) == {"by_time(2000,1)"}
    assert list(one.writes(by_time={0.5: 1}).values()) == [2]


def test_keys_and_scales_come_back_as_the_sensors_gave_them(rig):
    state = {"by_move": {Move.LEFT: 0.5}, "by_cell": {(1, 2): 3}}
    rules = "set(by_move(K,V+1)) :- by_move(K,V). set(by_cell((X,Y),V+1)) :- by_cell(X,Y,V)."
    one = rig(rules, state, list(state), list(state), facts={"by_move": {"scale": 10}})
    assert one.writes() == {"by_move.LEFT": 0.6, "by_cell.(1, 2)": 4}


def test_a_path_with_a_star_takes_an_index(rig):
    assert rig('set(aims_power("a.b",5)).', State(), [], ["aims.*.power"]).writes() == {
        r"aims.a\.b.power": 0.005
    }


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("set(push(1;2)).", r'two values for actuator "push": set\(push\(1\)\) and set\(push\(2\)\)'),
        ("set(at(0,1;0,2;1,1)).", 'two values for actuator "at"'),
        ("set(row((1,2))). set(row(0,5)).", 'two values for actuator "row"'),
        ("set(at((1,2))). set(at(0..1,5)).", 'two values for actuator "at"'),
        ("set(aim_power(1)). set(aim((3,500))).", 'two values for actuator "aim"'),
        ("set(push(1;2),4).", 'two values for actuator "push"'),
        ("set(psuh(1),4).", r'did you mean "set\(push\(V\)\)"'),
        ("set(at(1,1)).", "element 0 is missing"),
        ("set(psuh(1)).", r'not an actuator of this slot; did you mean "set\(push\(V\)\)"'),
        ("set(push(M)) :- M = #max { X : p(X) }. #defined p/1.", "empty #max"),
        ("set(push(f(1))).", "is no number"),
        ("a. :- a.", "no answer set"),
        ('applyAction(1,"go";1,"stop").', 'both "go" and "stop"'),
        ('actionArgument(2,"far",1).', "belongs to no applyAction"),
        ('applyAction(1,go). actionArgument(1,"far",1..2).', 'two values for "far"'),
    ],
)
def test_an_answer_that_makes_no_sense_is_an_error(rig, rules, message):
    with pytest.raises(ThinkError, match=message):
        rig(rules, State(), [], ALL, PLANNING).think()


def test_a_value_of_the_wrong_type_is_left_for_the_engine_to_refuse(rig):
    with pytest.raises(RefusedError, match="push"):
        rig("set(push(true)).", State(), [], ALL).writes()


def test_templates_read_any_vocabulary_and_leave_other_atoms_alone(rig):
    answers = {
        "push": "do(ai(push(V)))",
        "fire": "shoot",
        "speed": {"atom": "v(V)", "scale": 10},
        "row": "r(V,I)",
    }
    rules = "do(ai(push(2))). do(ai(wave(1))). set(1..3). v(15). r(9,0). shoot :- push(1)."
    one = rig(rules, State(), ["push"], list(answers), answers=answers)
    assert one.writes() == {"push": 2, "fire": False, "speed": 1.5, "row.0": 9}
    assert one.writes(push=1)["fire"] is True
    assert not one.brain.request.notes


def test_an_atom_that_just_misses_its_template_is_pointed_out(rig):
    one = rig("do(psuh(2)).", State(), [], ["push"], answers={"push": "do(push(V))"})
    assert one.writes() == {}
    assert "none is do(push(V))" in one.brain.request.notes[0]


def test_a_plan_is_in_numeric_order_with_typed_arguments(rig):
    rules = (
        'applyAction(10,stop). applyAction(9,"go"). actionArgument(9,"far",250). actionArgument(9,move,left).'
    )
    one = rig(rules, State(), [], ["push"], PLANNING)
    steps = one.actuators.check(one.state, one.think()).plan.steps
    assert [(step.action, step.arguments) for step in steps] == [
        ("go", {"far": 0.25, "move": Move.LEFT}),
        ("stop", {}),
    ]


@pytest.mark.parametrize(
    ("rules", "plan", "restart"),
    [("", None, False), ("cancelPlan.", [], False), ("restartPlan.", None, True)],
)
def test_the_running_plan_is_kept_cancelled_or_restarted(rig, rules, plan, restart):
    decision = rig(rules, State(), [], ["push"], PLANNING).think()
    assert (decision.plan, decision.restart) == (plan, restart)


def test_an_answer_of_too_many_atoms_is_refused_before_any_is_read(rig):
    one = rig("set(row(0..100000,1)).", State(), [], ["row"])
    with pytest.raises(ThinkError, match="limit of 100,000 atoms"):
        one.think()
    assert one.brain._answers._meaning.cache_info().misses == 0
    wide = rig("", State(row=[0] * 60_000), [], ["row"])
    assert wide.brain._answers._max_atoms == 120_000


@pytest.mark.parametrize(
    ("rules", "value", "note"),
    [
        ("set(out(250)).", 0.25, "a float"),
        ("{ set(out(1;500)) } = 1. :~ set(out(V)). [V]", 0.001, "a float"),
        ("set(out(1)).", 1, None),
        ("set(out(1)). set(out(500),X) :- x(X).", 0.001, "a float"),
        ("set(out(5000)).", 5000, "an integer"),
        ("set(out(X)) :- x(X). set(out(250)) :- not x(_).", 400, "an integer"),
    ],
)
def test_an_actuator_that_starts_as_a_bare_zero_is_typed_by_the_program(rig, rules, value, note):
    one = rig(rules, {"out": 0, "x": 400}, ["x"], ["out"])
    assert one.writes() == {"out": value}
    assert [note in said for said in one.brain.request.notes] == ([True] if note else [])


def test_an_annotation_or_a_scale_leaves_nothing_to_guess(rig):
    for one in (
        rig("set(push(250)).", State(), [], ["push"]),
        rig("set(push(250)).", {"push": 0}, [], ["push"], answers={"push": {"scale": 1}}),
    ):
        assert (one.writes(), one.brain.request.notes) == ({"push": 250}, ())


def test_a_field_that_starts_as_a_bare_zero_is_scaled_both_ways_once_it_holds_a_float(rig):
    one = rig("set(speed(2*V)) :- speed(V).", {"speed": 0}, ["speed"], ["speed"])
    assert [one.writes(speed=speed)["speed"] for speed in (0, 0.013, 2)] == [0, 0.026, 4]
    assert one.facts(speed=2) == {"speed(2000)"}
    one.brain.reset(0)
    assert one.facts(speed=2) == {"speed(2)"}


def test_atoms_draw_shapes_in_the_games_units(rig):
    rules = """overlay(circle(X,2000,500)) :- x(X), X > 0. overlay(text(0,0,"hi",1000),(255,0,0)).
               overlay(mine). overlay(rect(1,2,3,oops)) :- x(X), X < 0."""
    one = rig(rules, {"x": 1.5}, ["x"])
    one.think()
    assert set(one.brain.overlay()) == {Circle(1.5, 2, 0.5), Text(0, 0, "hi", 1, (255, 0, 0))}
    one.think(x=0.0)
    assert len(one.brain.overlay()) == 1
    with pytest.raises(ThinkError, match=r"is not overlay\(rect\(X,Y,Width,Height\)\)"):
        one.think(x=-1.0)


def test_atoms_with_an_offset_make_a_chunk(rig):
    rules = """set(push(1),0). set(push(2),3). set(marks(4..5),3). set(shoot,3). set(do(500),7).
               set(mine,1). set(a,b)."""
    one = rig(
        rules, State(), [], ["push", "marks", "fire", "speed"], answers={"fire": "shoot", "speed": "do(V)"}
    )
    decision = one.think()
    assert decision.set == {}
    assert decision.chunk == {
        0: {"push": 1, "fire": False},
        3: {"push": 2, "marks": [4, 5], "fire": True},
        7: {"speed": 0.5, "fire": False},
    }
    assert rig("set(push(1)).", State(), [], ["push"]).think().chunk is None
