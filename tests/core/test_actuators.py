import enum
import math
from dataclasses import dataclass, field, make_dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pytest
from pydantic import BaseModel, Field, field_validator

from loopengine import Decision, InputError, RefusedError
from loopengine.core.actuators import Actuators
from loopengine.core.fields import describe
from loopengine.core.sensors import PathSpec


class Gear(enum.Enum):
    LOW = 1
    HIGH = 2


@dataclass
class Unit:
    aim: int = 0


@dataclass
class State:
    move: Literal[-1, 0, 1] = 0
    power: Annotated[float, Field(ge=0, lt=1)] = 0.0
    count: int = 0
    on: bool = False
    word: str = ""
    gear: Gear = Gear.LOW
    goal: tuple[int, int] | None = None
    units: list[Unit] = field(default_factory=lambda: [Unit(), Unit()])
    cells: list[int] = field(default_factory=lambda: [0, 0])
    heat: np.ndarray = field(default_factory=lambda: np.zeros(2, np.uint8))
    secret: int = 0

    @property
    def total(self):
        return 0


PATHS = ["move", "power", "count", "on", "word", "gear", "goal", "units.*.aim", "cells", "heat"]


def check(writes, ranges=None):
    actuators = Actuators([PathSpec.model_validate(path) for path in PATHS], State(), ranges or {})
    return actuators.check(State(), Decision(set=writes)).set


@pytest.mark.parametrize(
    ("writes", "checked"),
    [
        ({"move": np.int64(-1), "power": 0}, {"move": -1, "power": 0.0}),
        ({"gear": "high"}, {"gear": Gear.HIGH}),
        ({"gear": 2}, {"gear": Gear.HIGH}),
        ({"goal": [1, 2]}, {"goal": (1, 2)}),
        ({"goal": None}, {"goal": None}),
        ({"units.*.aim": {1: 5}}, {"units.1.aim": 5}),
        ({"units.*.aim": [3, 4]}, {"units.0.aim": 3, "units.1.aim": 4}),
        ({"units.*.aim": 3}, {"units.0.aim": 3, "units.1.aim": 3}),
        ({"units.0.aim": 3, "cells.1": 2}, {"units.0.aim": 3, "cells.1": 2}),
        ({"cells": (1, 2, 3)}, {"cells": [1, 2, 3]}),
    ],
)
def test_a_decision_becomes_writes_by_path(writes, checked):
    assert repr(check(writes)) == repr(checked)


@pytest.mark.parametrize(
    "writes",
    [
        {"secret": 1},
        {3: 1},
        {"move": 2},
        {"move": True},
        {"move": 1.0},
        {"move": [1]},
        {"power": 1.0},
        {"power": math.nan},
        {"count": 1.5},
        {"count": "1"},
        {"count": None},
        {"on": 1},
        {"word": 3},
        {"gear": "top"},
        {"goal": (1, "2")},
        {"units.2.aim": 1},
        {"units.0": Unit()},
        {"units.*.aim": "1"},
        {"cells.0": "x"},
        {"cells.*": [1, 2]},
        {"heat": [1, 2, 3]},
        {"heat": [1, 300]},
        {"heat.0": 300},
    ],
)
def test_one_bad_write_refuses_the_whole_decision(writes):
    with pytest.raises(RefusedError):
        check({"cells.1": 1, **writes})


def test_a_games_ranges_bound_a_field():
    assert check({"units.1.aim": 9}, {"units.*.aim": (0, 9)}) == {"units.1.aim": 9}
    with pytest.raises(RefusedError, match="up to 9"):
        check({"units.1.aim": 10}, {"units.*.aim": (0, 9)})


@pytest.mark.parametrize("hint", [Unit | None, Any])
def test_a_write_into_an_object_that_is_none_now_is_refused(hint):
    state = make_dataclass("Lair", [("boss", hint)])(Unit())
    actuators = Actuators([PathSpec(path="boss.aim")], state)
    state.boss = None
    with pytest.raises(RefusedError, match=r'no "boss\.aim" now'):
        actuators.check(state, Decision(set={"boss.aim": 1}))


def test_a_read_only_property_is_no_actuator():
    with pytest.raises(InputError, match="read-only"):
        Actuators([PathSpec(path="total")], State())


class Wall(enum.Flag):
    NORTH = 1
    SOUTH = 2


@pytest.mark.parametrize(
    ("start", "hint", "written", "held"),
    [
        (None, Any, (np.int64(1), Gear.LOW), (1, Gear.LOW)),
        (None, Any, Unit(3), Unit(3)),
        ({(0, 0): 0}, Any, {(0, 1): 5}, {(0, 1): 5}),
        ([1, "a"], Any, ("b", 2), ["b", 2]),
        ([], list[int], np.array([1, 2]), [1, 2]),
        ({}, dict[Gear, int], {"low": 1}, {Gear.LOW: 1}),
        (Unit(), Unit, {"aim": 2}, Unit(2)),
        (Wall.NORTH, Wall, Wall.NORTH | Wall.SOUTH, Wall(3)),
        (None, np.ndarray | None, [1, 2], np.array([1, 2])),
        (0, int | str, "a", "a"),
    ],
)
def test_a_value_arrives_as_it_was_written(start, hint, written, held):
    assert repr(describe("v", start, hint).check(written)) == repr(held)


class Guarded(BaseModel, validate_assignment=True):
    step: Annotated[int, Field(multiple_of=5)] = 0
    even: int = 0

    @field_validator("even")
    @classmethod
    def _even(cls, value):
        if value % 2:
            raise ValueError("odd")
        return value


@pytest.mark.parametrize("writes", [{"step": 3}, {"even": 3}])
def test_pydantics_own_rules_refuse_before_anything_is_written(writes):
    state = Guarded()
    actuators = Actuators([PathSpec(path="step"), PathSpec(path="even")], state)
    assert actuators.check(state, Decision(set={"step": 5, "even": 2})).set == {"step": 5, "even": 2}
    with pytest.raises(RefusedError):
        actuators.check(state, Decision(set=writes))
    assert state == Guarded()
