import array
import collections
import copy
import datetime
import decimal
import enum
import fractions
import functools
import itertools
import os
import pickle
import random
import re
import subprocess
import sys
import types
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopengine import Action, Game, InputError, Rng
from loopengine.core.actuators import ValidatedDecision
from loopengine.core.plans import Plan, Step
from loopengine.core.state import canonical, checksum, from_data, to_data
from loopengine.core.state.decisions import (
    decision_from_data,
    decision_to_data,
    plans_from_data,
    plans_to_data,
)
from loopengine.core.state.packing import flatten, pack, pack_below, unflatten


class Suit(enum.Enum):
    RED = "r"
    BLACK = "b"


class Side(enum.IntFlag):
    LEFT = 1
    RIGHT = 2


class Cell(NamedTuple):
    x: int
    y: int


@dataclass
class Ball:
    x: float = 0.0
    at: Cell = Cell(0, 0)  # noqa: RUF009


@dataclass
class HeavyBall(Ball):
    mass: int = 2


@dataclass(frozen=True, slots=True)
class Tag:
    name: str


class Model(pydantic.BaseModel):
    n: int = 0
    balls: list[Ball] = []


class Private(pydantic.BaseModel):
    _hidden: int = 3


class Packed(msgspec.Struct, frozen=True):
    n: int
    suit: Suit = Suit.RED


class Plain:
    def __init__(self, held=None):
        self.held, self._count = held, 1

    @functools.cached_property
    def twice(self):
        return 2 * self._count


class Slotted:
    __slots__ = ("__secret", "a", "unset")

    def __init__(self):
        self.a, self.__secret = 1, 2


class Cached:
    def __init__(self):
        self.kept, self.cache = 1, {}

    def __getstate__(self):
        return {"kept": self.kept}


class Stack(list):
    pass


class Metres(float):
    pass


class Loud:
    def __del__(self):
        pass


@dataclass
class State:
    ball: Ball = field(default_factory=Ball)
    spare: Ball | None = None
    balls: list[Ball] = field(default_factory=list)
    rng: Rng = field(default_factory=Rng)
    anything: Any = None


def with_extra_attribute():
    ball = Ball()
    ball.spin = 3
    return ball


KINDS = [
    *(2**200, -(2**70), 2**64 - 1, float("nan"), -0.0, "\ud800", b"\0", 1j, range(3), bytearray(b"ab")),
    *(
        Suit.BLACK,
        Side.LEFT | Side.RIGHT,
        Cell(1, 2),
        HeavyBall(1.5),
        Tag("a"),
        Packed(1),
        Slotted(),
        Cached(),
    ),
    *(
        Model(n=2, balls=[Ball()]),
        Private(),
        Plain(Plain([1])),
        with_extra_attribute(),
        Stack([1]),
        Metres(2),
    ),
    *((1, [2, (3,)]), {1: "a", (1, 2): {}}, {"b", "a"}, frozenset({Tag("x"), Tag("y")}), {Suit.RED: 1}),
    *(collections.deque([1, 2], 5), collections.Counter("aab"), collections.defaultdict(list, a=[1])),
    *(collections.OrderedDict(b=1, a=2), types.SimpleNamespace(a=1), array.array("d", [1.5])),
    *(fractions.Fraction(1, 3), decimal.Decimal("1.10"), datetime.date(2020, 1, 2), datetime.timedelta(1)),
    *(
        numpy.arange(6).reshape(2, 3).T,
        numpy.zeros((0, 2)),
        numpy.float32(1.5),
        numpy.float64(2),
        numpy.True_,
    ),
    *(numpy.array([Ball(), None]), numpy.zeros(2, [("a", "i4"), ("b", "f8")]), numpy.array(["ab"])),
    *(random.Random(1), numpy.random.default_rng(1), numpy.random.RandomState(1), Rng(2**63 + 5)),
    numpy.random.Generator(numpy.random.Philox(1)),
]


def sent(data):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(data))


@pytest.mark.parametrize("value", KINDS, ids=lambda value: type(value).__name__)
def test_every_kind_of_value_comes_back_where_the_example_has_none(value):
    state = State(anything=value)
    back = from_data(sent(to_data(state)), State())
    assert type(back.anything) is type(value)
    assert checksum(back) == checksum(state) == checksum(pickle.loads(pickle.dumps(state)))


def test_different_values_have_different_checksums():
    assert (
        len({checksum(State(anything=value)) for value in [*KINDS, 0, 0.0, False, [], ()]}) == len(KINDS) + 5
    )


@pytest.mark.parametrize("make", [random.Random, numpy.random.default_rng, numpy.random.RandomState, Rng])
def test_generators_go_on_from_where_they_were(make):
    state = Plain(make(4))
    before = checksum(state)
    state.held.random()
    back = from_data(sent(to_data(state)), Plain())
    assert checksum(state) != before
    assert back.held.random() == state.held.random()


def test_declared_classes_cost_no_names():
    state = State(spare=Ball(2.0), balls=[Ball(1.0), HeavyBall()])
    assert to_data(state)[:3] == [
        [0.0, [0, 0]],
        [2.0, [0, 0]],
        [[1.0, [0, 0]], {"HeavyBall": [0.0, [0, 0], 2]}],
    ]
    assert from_data(to_data(state), State()) == state


def test_shared_objects_stay_shared_and_do_not_change_the_checksum():
    state = State()
    state.balls = [state.ball]
    back = from_data(sent(to_data(state)), State())
    assert back.balls[0] is back.ball
    assert checksum(state) == checksum(State(balls=[Ball()]))


def test_a_graph_with_cycles_is_covered():
    nodes = [Plain([]) for _ in range(30)]
    for node in nodes:
        node.held += nodes
    back = from_data(sent(to_data(nodes[0])), Plain())
    assert back.held[0] is back
    assert checksum(back) == checksum(nodes[0])


@dataclass
class Node:
    n: int
    next: "Node | None" = None


def chain(length):
    return functools.reduce(lambda rest, n: Node(n, rest), range(length), None)


def test_a_long_chain_keeps_the_checksum_that_0_2_0_gave():
    assert checksum(State(anything=chain(450))) == "47edc53b2086fe16"


def linked_grid(side):
    cells = {(x, y): Plain({}) for x in range(side) for y in range(side)}
    for (x, y), cell in cells.items():
        ways = (0, 1), (1, 0), (0, -1), (-1, 0)
        cell.held.update({way: near for way in ways if (near := cells.get((x + way[0], y + way[1])))})
    return list(cells.values())


@pytest.mark.parametrize("make", [lambda: [chain(3000)], lambda: linked_grid(30)], ids=["chain", "grid"])
def test_objects_may_link_far_deeper_than_python_recurses(make):
    state = make()
    back = from_data(sent(to_data(state)), make())
    assert checksum(back) == checksum(state)
    assert canonical(back, named=True)[0] == canonical(state, named=True)[0]
    last = state[-1]
    while getattr(last, "next", None):
        last = last.next
    last.n = -1
    assert checksum(back) != checksum(state)
    assert pack(canonical(back, named=True)[0])[1] != pack(canonical(state, named=True)[0])[1]


def test_flat_data_cannot_nest_tuples_without_end():
    with pytest.raises(InputError, match="nested too deeply"):
        from_data({"#flat": [[None, "#tuple"], [1]] * 5000 + [0]}, State(), typed=True)


@given(
    st.recursive(
        st.none() | st.integers(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
        max_leaves=12,
    ),
    st.integers(1, 3),
)
def test_flattening_and_packing_in_parts_lose_nothing(held, depth):
    data = [held]
    assert unflatten(flatten(data)) == data
    parts = copy.deepcopy(data)
    pack_below(parts, depth)
    assert pack(parts)[1] == pack(data)[1]


def knots(order):
    """States whose sets and keys hold objects that lead back to them, with those filled in the given order."""
    graph, owner, twins = [Plain((n,)) for n in range(5)], Plain(), [Plain() for _ in range(5)]
    for node in graph:
        node.near = {graph[n] for n in order if graph[n] is not node}
    units = [Plain((owner, Cell(n, 0))) for n in range(5)]
    owner.held = {units[n]: n for n in order}
    looped = Plain((twins, {twins[n] for n in order}))
    looped.me = looped
    return graph, owner, looped


@given(st.permutations(range(5)))
def test_sets_and_keys_in_cycles_have_one_checksum_wherever_their_objects_lie(order):
    for state, other in zip(knots(order), knots(range(5)), strict=True):
        back = from_data(sent(to_data(state)), other)
        assert checksum(state) == checksum(other) == checksum(back)


def test_a_set_that_no_order_fits_is_refused():
    state = Plain()
    state.held = {Plain(state), Plain(state)}
    with pytest.raises(InputError, match="keep them in a list"):
        checksum(state)


def test_what_only_copyreg_can_save_has_a_checksum():
    assert checksum([re.compile("a")]) != checksum([re.compile("b")])


def test_order_of_a_mapping_is_kept_but_not_summed():
    assert list(from_data(to_data({"b": 1, "a": 2}), {})) == ["b", "a"]
    assert checksum({"b": 1, "a": 2}) == checksum({"a": 2, "b": 1})


def test_sensing_a_cached_property_changes_nothing():
    state = Plain()
    assert state.twice == 2
    assert checksum(state) == checksum(Plain())


def test_checksum_is_the_same_under_any_hash_seed():
    program = (
        "from loopengine.core.state import *; print(checksum({k: {*'abcd', (k, 1)} for k in set('wxyz')}))"
    )
    sums = {
        subprocess.check_output([sys.executable, "-c", program], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(sums) == 1


def test_what_cannot_be_saved_is_named():
    with pytest.raises(InputError, match="generator"):
        checksum(State(anything=(n for n in range(3))))
    counter = itertools.chain.from_iterable
    with pytest.raises(InputError, match="from_iterable cannot be rebuilt"):
        from_data(to_data(State(anything=counter)), State())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1], "State has 5 fields, not 1"),
        ("text", "State is expected"),
        ([["far", [0, 0]], None, [], [0], None], '"ball.x": float is expected, not str'),
        ([None, None, [], [0], None], '"ball": Ball is expected'),
        ([[0, [0, 0]], None, [], [0], {"Popen": {"args": "true"}}], "no 'Popen'"),
        ([[0, [0, 0]], None, [], [0], {"Loud": {}}], "no 'Loud'"),
        ([[0, [0, 0]], None, [], [0], {"#named": "eval"}], "eval cannot be rebuilt"),
        ([[0, [0, 0]], None, [], [0], {"Plain": {"__class__": 1}}], "no field"),
        ([[0, [0, 0]], None, [], [0], {"#ndarray": ["|O", [1], b"12345678"]}], "anything"),
        (
            [[0, [0, 0]], None, [], [0], [[0]] + [[{"#same": n}] * 9 for n in range(5, 40)]],
            "repeats more than",
        ),
    ],
)
def test_a_misfit_says_where_and_why(data, message):
    with pytest.raises(InputError, match=message):
        from_data(data, State())


@settings(max_examples=400)
@given(st.sampled_from(KINDS), st.randoms(use_true_random=False), st.sampled_from(KINDS))
def test_damaged_data_is_refused_or_gives_a_state(value, rng, other):
    data = holder = to_data(State(anything=value))
    key = 4
    while isinstance(holder[key], list | dict) and holder[key] and rng.random() < 0.8:
        holder = holder[key]
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = rng.choice([to_data(other, typed=True), -1, 2**62, [], "x", {"#same": 0}, None])
    try:
        back = from_data(data, State())
    except InputError as error:
        assert "does not fit" in str(error)
    else:
        assert len(checksum(back)) == 16


@dataclass
class Play(Action):
    suit: Suit
    at: tuple[int, int] = (0, 0)


class Cards(Game):
    actions = types.MappingProxyType({"play": Play})

    def reset(self, seed):
        self.state = State()


def test_decisions_and_plans_come_back():
    game = Cards()
    game.reset(0)
    plan = Plan((Step("play", {"suit": Suit.RED, "at": (1, 2)}),), claims=("ball",), acted=2)
    decision = ValidatedDecision({"ball": Ball(1.0), "anything": Suit.BLACK, "ball.x": 2.0}, plan)
    assert decision_from_data(sent(decision_to_data(decision)), game) == decision
    assert plans_from_data(sent(plans_to_data({"a": plan})), game) == {"a": plan}
    assert decision_to_data(ValidatedDecision({"ball.x": 1})) == [{"ball.x": 1}]
    damaged = copy.deepcopy(plans_to_data({"a": plan}))
    damaged["a"][0][0][0] = "plya"
    with pytest.raises(InputError, match='did you mean "play"'):
        plans_from_data(damaged, game)
