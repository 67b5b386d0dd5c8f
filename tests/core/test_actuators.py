import enum
import math
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
import pytest
from pydantic import Field

from loopengine import Decision, InputError, RefusedError
from loopengine.core.actuators import Actuators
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
        {"units.*.aim": 1},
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


def test_a_read_only_property_is_no_actuator():
    with pytest.raises(InputError, match="read-only"):
        Actuators([PathSpec(path="total")], State())
