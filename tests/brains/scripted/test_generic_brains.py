"""keyboard, random, idle, repeat and decay, on a game that is neither Pong nor Tetris."""

import enum
from dataclasses import dataclass, field
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from loopengine import Context, InputError
from loopengine.brains.scripted.decay import Decay
from loopengine.brains.scripted.idle import Idle
from loopengine.brains.scripted.keyboard import Keyboard
from loopengine.brains.scripted.random import Random
from loopengine.brains.scripted.repeat import Repeat
from loopengine.core.actuators import Actuators
from loopengine.core.paths import StatePath
from loopengine.core.sensors import PathSpec, Sensors, SensorSpec


class Gear(enum.Enum):
    LOW = 1
    HIGH = 2


@dataclass
class Lights:
    left: bool = False
    right: bool = False


@dataclass
class Car:
    steer: Literal[-1, 0, 1] = 0
    horn: bool = False
    gear: Gear = Gear.LOW
    radio: Annotated[int, Field(ge=2, le=4)] = 2
    throttle: Annotated[float, Field(ge=0, le=1)] = 0.0
    doors: list[bool] = field(default_factory=lambda: [False, False])
    lights: Lights = field(default_factory=Lights)
    seats: dict[str, bool] = field(default_factory=lambda: {"front": False, "back": False})
    mirror: tuple[bool, Literal[1, 2, 3]] = (False, 1)
    windows: Annotated[list[int], Field(ge=0, le=2)] = field(default_factory=lambda: [0, 0])
    distance: float = 0.0
    way: Literal["up", "down", "left", "right"] = "right"


class Driven:
    def __init__(self, brain, actuators, sensors=(), seed=0):
        self.brain, self.car, self.tick = brain, Car(), 0
        self.sensors = Sensors([SensorSpec(path=path) for path in sensors], self.car)
        self.actuators = Actuators([PathSpec(path=path) for path in actuators], self.car)
        brain.context = Context(sensors=self.sensors.fields, actuators=self.actuators.fields, tick_rate=50)
        self.keys = brain.context.keys
        brain.setup()
        brain.reset(seed)

    def watch(self, path, ticks):
        seen = []
        for _ in range(ticks):
            if decision := self.brain.think(self.sensors.read(self.car, self.tick)):
                for written, value in self.actuators.check(self.car, decision).set.items():
                    StatePath(self.car, written).write(self.car, value)
            self.tick += 1
            seen.append(StatePath(self.car, path).read(self.car))
        return seen

    def tap(self, key):
        self.keys.press(key)
        self.keys.release(key)


def keyboard(mode):
    keys = {"left": {"set": {"steer": -1}, "mode": mode}, "Right": {"set": {"steer": 1}, "mode": mode}}
    keys[1] = {"set": {"horn": True}, "mode": "tap"}
    return Driven(Keyboard(keys=keys, delay_ms=80, repeat_ms=40), ["steer", "horn"])


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("hold", [1] * 8), ("tap", [1] + [0] * 7), ("repeat", [1, 0, 0, 0, 1, 0, 1, 0])],
)
def test_a_key_that_stays_down_acts_by_its_mode(mode, expected):
    car = keyboard(mode)
    car.keys.press("right")
    assert car.watch("steer", 8) == expected
    car.keys.release("right")
    assert car.watch("steer", 2) == [0, 0]


@given(st.sampled_from(["hold", "tap", "repeat"]), st.lists(st.sampled_from(["left", "right", "tick"])))
def test_no_tap_is_lost_between_ticks(mode, events):
    car, seen = keyboard(mode), []
    for event in events:
        if event == "tick":
            seen += car.watch("steer", 1)
        else:
            car.tap(event)
    seen += car.watch("steer", len(events) + 1)
    assert (seen.count(-1), seen.count(1), seen[-1]) == (events.count("left"), events.count("right"), 0)


def test_the_newest_of_two_held_keys_wins_until_it_is_let_go():
    car = keyboard("hold")
    car.keys.press("right")
    car.watch("steer", 1)
    car.keys.press("left")
    assert car.watch("steer", 2) == [-1, -1]
    car.keys.release("left")
    assert car.watch("steer", 1) == [1]


def test_keys_for_different_actuators_act_on_the_same_tick():
    car = keyboard("tap")
    car.tap("left")
    car.tap("1")
    assert (car.watch("horn", 1), car.car.steer) == ([True], -1)


def test_a_keyboard_that_takes_over_lets_go_and_ignores_earlier_presses():
    car = keyboard("tap")
    car.tap("left")
    car.car.steer = 1
    car.brain.reset(0)
    assert car.watch("steer", 2) == [0, 0]


def test_a_keyboard_claims_its_keys_from_the_view():
    assert keyboard("tap").keys.claimed == {"left", "right", "1"}


def test_a_misspelt_key_is_pointed_out():
    assert not keyboard("tap").brain.request.notes
    car = Driven(Keyboard(keys={"spacebar": {"set": {"horn": True}}}), ["horn"])
    assert 'did you mean "space"' in car.brain.request.notes[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "needs keys"),
        ({"a": {"set": {"stear": 1}}}, 'did you mean "steer"'),
        ({"a": {"set": {"steer": 2}}}, r"keys\.a.*not 2"),
    ],
)
def test_a_wrong_binding_is_refused_before_the_first_tick(keys, message):
    with pytest.raises(InputError, match=message):
        Driven(Keyboard(keys=keys), ["steer"])


@pytest.mark.parametrize(
    ("actuator", "path", "count"),
    [
        ("steer", "steer", 3),
        ("horn", "horn", 2),
        ("gear", "gear", 2),
        ("radio", "radio", 3),
        ("throttle", "throttle", 100),
        ("doors", "doors", 4),
        ("doors.*", "doors", 4),
        ("lights", "lights", 4),
        ("seats", "seats", 4),
        ("mirror", "mirror", 6),
        ("windows", "windows", 9),
    ],
)
def test_random_covers_the_declared_range(actuator, path, count):
    assert len(set(map(repr, Driven(Random(), [actuator]).watch(path, 100)))) == count


def test_random_holds_each_draw_and_repeats_after_a_restore():
    car = Driven(Random(hold=(3, 3)), ["throttle"])
    saved = car.brain.snapshot()
    seen = car.watch("throttle", 6)
    assert seen == [seen[0]] * 3 + [seen[3]] * 3
    assert seen[0] != seen[3]
    car.brain.restore(saved)
    car.tick = 0
    assert car.watch("throttle", 6) == seen


def test_random_names_an_actuator_that_has_no_range():
    with pytest.raises(InputError, match=r'"distance".*declare its range'):
        Driven(Random(), ["distance"])


def test_idle_writes_defaults():
    car = Driven(Idle(), ["steer", "gear", "radio", "doors.*"])
    car.car = Car(steer=1, gear=Gear.HIGH, radio=4, doors=[True, True])
    car.watch("steer", 1)
    assert car.car == Car()


@pytest.mark.parametrize("brain", [Idle, Decay])
@pytest.mark.parametrize("doors", [1, 3])
def test_letting_go_reaches_a_collection_that_has_shrunk_or_grown(brain, doors):
    car = Driven(brain(), ["doors.*"])
    car.car.doors = [True] * doors
    car.watch("steer", 6)
    assert car.car.doors == [False] * doors


def test_repeat_keeps_the_last_input():
    car = Driven(Repeat(), ["steer"])
    car.car.steer = -1
    assert car.watch("steer", 3) == [-1] * 3


def test_decay_holds_a_choice_for_a_half_life_in_each_outage_and_after_a_rewind():
    car = Driven(Decay(half_life_ms=60), ["steer"])
    for _ in range(2):
        car.car.steer = 1
        assert car.watch("steer", 2) == [1, 1]
        saved, tick = car.brain.snapshot(), car.tick
        assert car.watch("steer", 3) == [1, 0, 0]
        car.brain.restore(saved)
        car.car.steer, car.tick = 1, tick
        assert car.watch("steer", 3) == [1, 0, 0]
        car.tick += 1


def test_decay_halves_a_sensed_float_in_each_half_life():
    car = Driven(Decay(half_life_ms=60), ["throttle"], ["throttle"])
    car.car.throttle = 0.8
    assert car.watch("throttle", 6)[2::3] == pytest.approx([0.4, 0.2])


def tapped(driven, key, path):
    driven.keys.press(key)
    seen = driven.watch(path, 2)
    driven.keys.release(key)
    return seen + driven.watch(path, 2)


def test_a_latched_value_stays_and_a_held_key_gives_it_back():
    keys = {"a": {"set": {"radio": 3}, "mode": "latch"}, "b": {"set": {"radio": 4}}}
    driven = Driven(Keyboard(keys=keys), ["radio"])
    assert tapped(driven, "a", "radio") == [3, 3, 3, 3]
    assert tapped(driven, "b", "radio") == [4, 4, 3, 3]


@pytest.mark.parametrize(
    ("ways", "mode", "after"),
    [("up down left right", None, "up"), ("up down left right", "hold", "right"), ("up", None, "right")],
)
def test_four_directions_latch_by_default(ways, mode, after):
    keys = {way: {"set": {"way": way}, "mode": mode} for way in ways.split()}
    driven = Driven(Keyboard(keys=keys), ["way"])
    assert tapped(driven, "up", "way") == ["up", "up", after, after]
