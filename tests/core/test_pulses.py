from dataclasses import dataclass, field

import pytest

from loopengine import Decision
from loopengine.core.actuators import Actuators, ActuatorSpec
from loopengine.core.errors import InputError


@dataclass
class Ship:
    gear: int
    fire: bool = False


@dataclass
class State:
    ships: list[Ship] = field(default_factory=lambda: [Ship(1, True), Ship(2)])
    wrecks: list[Ship] = field(default_factory=list)
    move: int = 0
    say: str | None = None


def pulses(state, *paths):
    return Actuators([ActuatorSpec(path="move"), *(ActuatorSpec(path=p, pulse=True) for p in paths)], state)


def test_only_the_pulses_that_were_written_are_released():
    state = State()
    actuators = pulses(state, "say", "ships.*.fire", "ships.*.gear")
    decision = Decision(set={"move": 1, "say": "hi", "ships.0.fire": True, "ships.*.gear": 5})
    released = actuators.releases(actuators.check(state, decision).set)
    assert released == {"say": None, "ships.0.fire": False, "ships.0.gear": 1, "ships.1.gear": 2}
    assert actuators.has_pulses
    assert not pulses(state).has_pulses
    assert pulses(state).releases({"move": 1}) == {}


@pytest.mark.parametrize(
    ("path", "cause"),
    [("ships", "single value"), ("ships.0", "single value"), ("wrecks.*.gear", "a default")],
)
def test_a_pulse_needs_one_resting_value(path, cause):
    with pytest.raises(InputError, match=cause):
        pulses(State(), path)
