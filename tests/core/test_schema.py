import collections
import enum
import functools
import random
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy
import pydantic
import pytest

from loopengine import Record, Rng
from loopengine.core.frozen import freeze
from loopengine.core.schema import fields_of, schema_of
from loopengine.core.state import generators_in, instances_in


@dataclass(frozen=True)
class Data:
    x: float
    y: int


class Model(pydantic.BaseModel, frozen=True):
    x: float
    y: int


class Packed(msgspec.Struct, frozen=True):
    x: float
    y: int


class Pair(NamedTuple):
    x: float
    y: int


class Wall(enum.Flag):
    NORTH = 1


class Box:
    def __init__(self, *held):
        self._held = held


@pytest.mark.parametrize("cls", [Data, Model, Packed, Pair])
def test_every_way_to_declare_fields_gives_the_same_description(cls):
    schema = schema_of(cls)
    assert schema.fields == ("x", "y")
    assert schema.frozen
    assert {name: (m.hint, m.writable) for name, m in schema.members.items()} == {
        "x": (float, False),
        "y": (int, False),
    }


@pytest.mark.parametrize(
    ("form", "classes"),
    [
        ("value", (int, str, bytes, type(None), Wall)),
        ("array", (numpy.ndarray, numpy.float64)),
        ("named", (Pair,)),
        ("sequence", (list, tuple, collections.deque)),
        ("mapping", (dict, collections.Counter)),
        ("set", (set, frozenset)),
        ("object", (Data, Model, Packed, Box, Record)),
    ],
)
def test_forms(form, classes):
    assert {schema_of(cls).form for cls in classes} == {form}


def test_private_slots_are_held_but_not_sensed():
    class Single:
        __slots__ = "speed"

    class Slotted(Single):
        __slots__ = ("__secret", "unset")

        def __init__(self):
            self.speed, self.__secret = 1, 2

    assert schema_of(Slotted).attributes(Slotted()) == {"speed": 1, "_Slotted__secret": 2}
    assert fields_of(Slotted()) == freeze(Slotted()) == {"speed": 1}


def test_every_generator_is_found_once_wherever_it_is_kept():
    all_of_them = [
        Rng(1),
        random.Random(),
        numpy.random.default_rng(),
        numpy.random.RandomState(),
        Rng(2),
        Rng(3),
    ]
    private, member, cell, value, bound, argument = all_of_them
    state = Box(
        private,
        {member},
        numpy.array([cell, private], object),
        {"k": collections.deque([value])},
        bound.random,
        functools.partial(print, argument),
    )
    state.itself = state
    assert list(map(id, generators_in(state, Rng))) == list(map(id, all_of_them))


def test_the_members_of_a_set_are_visited_in_the_order_of_their_contents():
    state = {Box(Rng(n)) for n in (5, 3, 9, 1, 7, 2)}
    assert [rng.state for rng in instances_in(state, Rng)] == [1, 2, 3, 5, 7, 9]
