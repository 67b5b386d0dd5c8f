import contextlib
import enum
import pickle
import types
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from loopengine.core.frozen import freeze
from loopengine.core.paths import PathError, StatePath, all_paths, part_for


class Side(enum.Enum):
    LEFT = "l"
    RIGHT = "r"


class Point(NamedTuple):
    x: int
    y: int


class Ship(BaseModel):
    fuel: float = 2.5


class Plain:
    def __init__(self):
        self.level = 3
        self._secret = 1

    @property
    def double(self):
        return self.level * 2

    @property
    def broken(self):
        return self.nothing

    def explode(self):
        raise AssertionError("a path must never call a method")


@dataclass
class Unit:
    hp: int = 1


@dataclass
class State:
    ship: Ship = field(default_factory=Ship)
    plain: Plain = field(default_factory=Plain)
    units: list[Unit] = field(default_factory=lambda: [Unit(1), Unit(2)])
    later: list[Unit] = field(default_factory=list)
    boss: Unit | None = None
    grid: list[list[int]] = field(default_factory=lambda: [[1, 2], [3, 4]])
    heat: np.ndarray = field(default_factory=lambda: np.arange(4).reshape(2, 2))
    by_side: dict = field(default_factory=lambda: {Side.LEFT: 1, Side.RIGHT: 2})
    side: Side = Side.LEFT
    at: Point = Point(5, 6)  # noqa: RUF009


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("ship.fuel", 2.5),
        ("plain.double", 6),
        ("plain", {"level": 3}),
        ("units.*.hp", (1, 2)),
        ("units.-1.hp", 2),
        ("later.*.hp", ()),
        ("later.0.hp", None),
        ("boss.hp", None),
        ("grid", ((1, 2), (3, 4))),
        ("grid.*.1", (2, 4)),
        ("heat.1.0", 2),
        ("heat.*.*", ((0, 1), (2, 3))),
        ("by_side.RIGHT", 2),
        ("by_side.*", {Side.LEFT: 1, Side.RIGHT: 2}),
        ("side", Side.LEFT),
        ("side.name", "LEFT"),
        ("at.y", 6),
    ],
)
def test_a_path_reads(path, value):
    state = State()
    read = StatePath(state, path).read(state)
    assert read == value
    assert pickle.loads(pickle.dumps(read)) == value
    assert "numpy" not in type(read).__module__


def test_a_resolved_path_follows_what_comes_and_goes():
    state = State()
    boss, second, later = (StatePath(state, path) for path in ("boss.hp", "units.1.hp", "later.*.hp"))
    state.boss, state.units, state.later = Unit(9), [], [Unit(4)]
    assert (boss.read(state), second.read(state), later.read(state)) == (9, None, (4,))


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("ship.feul", 'did you mean "ship.fuel"'),
        ("later.*.hpp", 'did you mean "later.*.hp"'),
        ("boss.hpp", 'did you mean "boss.hp"'),
        ("units.7.hp", "0 to 1"),
        ("plain._secret", "no "),
        ("plain.__class__", "no "),
        ("plain.explode", "no "),
        ("ship..fuel", "not a path"),
        ("a." * 40 + "a", "not a path"),
    ],
)
def test_a_wrong_path_is_named(path, message):
    with pytest.raises(PathError) as caught:
        StatePath(State(), path)
    assert message in str(caught.value)


def test_a_fault_in_a_property_is_not_read_as_absence():
    state = State()
    with pytest.raises(AttributeError, match="nothing"):
        StatePath(state, "plain.broken").read(state)


def test_a_reading_is_a_copy_that_cannot_be_changed():
    state = State()
    copy = freeze(state)
    state.grid[0][0] = state.heat[0, 0] = state.units[0].hp = 99
    assert (copy.grid[0][0], copy.heat[0, 0], copy.units[0].hp) == (1, 0, 1)
    with pytest.raises(TypeError):
        copy.units[0].hp = 5
    with pytest.raises(ValueError, match="read-only"):
        copy.heat[0, 0] = 5


def test_every_listed_path_resolves():
    listed = list(all_paths(State()))
    assert {"boss.hp", "later.*.hp", "heat.*.*", "at.x", "plain.double"} <= set(listed)
    assert [StatePath(State(), path).text for path in listed] == listed


@given(st.text(min_size=1) | st.integers())
def test_any_key_can_be_written_in_a_path(key):
    state = {"things": {key: 1}}
    path = StatePath(state, f"things.{part_for(key)}")
    path.write(state, 2)
    assert (state, path.read(state)) == ({"things": {key: 2}}, 2)


@given(
    st.lists(st.sampled_from(["units", "grid", "heat", "*", "0", "hp", "at", "boss"]) | st.text(max_size=3))
)
def test_any_text_is_a_readable_path_or_a_path_error(parts):
    state = State()
    with contextlib.suppress(PathError):
        path = StatePath(state, ".".join(parts))
        assert repr(path.read(state)) == repr(path.read(State()))


def test_a_field_is_not_hidden_by_a_mappings_method():
    assert freeze(types.SimpleNamespace(items=["key"], values=2)).items == ("key",)


def test_a_sensed_set_iterates_in_order_in_any_process():
    assert list(pickle.loads(pickle.dumps(freeze(set("loopengine"))))) == sorted(set("loopengine"))


def test_reading_and_writing_never_bring_back_a_key_of_a_defaultdict():
    state = {"bag": defaultdict(int, coin=1)}
    path = StatePath(state, "bag.coin")
    del state["bag"]["coin"]
    path.write(state, 2)
    assert (path.read(state), path.exists(state), state) == (None, False, {"bag": {}})


def test_a_table_of_tuples_is_copied_only_if_something_in_it_can_change():
    for row in range(1000):
        fixed, cell = ((row, 1), (2, 3)), [row]
        assert freeze(fixed) is freeze(fixed) is fixed
        del fixed
        frozen = freeze(((0, 1), (2, cell)))
        cell.clear()
        assert frozen == ((0, 1), (2, (row,)))
