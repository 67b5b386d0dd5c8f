"""The keyboard brain with a mouse and a gamepad, in a game that keeps its own loop."""

from dataclasses import dataclass
from typing import Annotated, Literal

import pytest
from pydantic import Field

from loopengine import LoopError, attach


@dataclass
class Car:
    steer: Annotated[float, Field(ge=-1, le=1)] = 0.0
    gear: Literal[-1, 0, 1] = 0
    aim: float = 0.0
    name: str = ""


def driver(car, axes, **more):
    brain = {"type": "keyboard", "actuators": list(vars(car)), "axes": axes, **more}
    return attach(car, {"driver": brain}, fast=True)


@pytest.mark.parametrize(
    ("binding", "reading", "value"),
    [
        ({"set": "steer"}, 0.1, 0),
        ({"set": "steer", "dead_zone": 0.2, "scale": -1}, 0.6, -0.5),
        ({"set": "steer", "scale": 3}, 1, 1),
        ({"set": "gear"}, -0.8, -1),
    ],
)
def test_a_stick_gives_the_nearest_value_that_its_actuator_takes(binding, reading, value):
    with driver(car := Car(), {"pad_left_x": binding}) as minds:
        minds.keys.move("pad_left_x", reading)
        minds.tick()
    assert getattr(car, binding["set"]) == pytest.approx(value)


def test_two_triggers_add_up():
    axes = {"pad_right_trigger": {"set": "steer"}, "pad_left_trigger": {"set": "steer", "scale": -0.25}}
    with driver(car := Car(), axes) as minds:
        for axis in axes:
            minds.keys.move(axis, 1)
        minds.tick()
    assert car.steer == 0.75


def test_a_button_goes_before_an_axis_and_then_gives_the_actuator_back():
    car, aims = Car(), []
    with driver(car, {"mouse_x": {"set": "aim"}}, keys={"mouse_right": {"set": {"aim": -1}}}) as minds:
        minds.keys.move("mouse_x", 0.1)
        for act in (str, minds.keys.press, minds.keys.release):
            act("mouse_right")
            minds.tick()
            aims.append(car.aim)
    assert aims == [0.1, -1, 0.1]


@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        ({"mousex": {"set": "aim"}}, 'did you mean "mouse_x"'),
        ({"mouse_x": {"set": "aimm"}}, 'did you mean "aim"'),
        ({"mouse_x": {"set": "name"}}, "takes a number"),
    ],
)
def test_a_wrong_binding_is_refused_at_the_start(axes, cause):
    with pytest.raises(LoopError, match=cause):
        driver(Car(), axes)
