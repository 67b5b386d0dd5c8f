"""The generic brains on pulse actuators, and on floats that start as `0`."""

import pytest

from loopengine import Context, Percept
from loopengine.brains.scripted.decay import Decay
from loopengine.brains.scripted.keyboard import Keyboard
from loopengine.brains.scripted.repeat import Repeat
from loopengine.plugin import StateField

KICK = StateField("kick", float, default=0.0, example=0.0, pulse=True)


def started(brain, field):
    brain.context = Context(sensors={field.path: field}, actuators={field.path: field}, tick_rate=50)
    brain.setup()
    brain.reset(0)
    return brain


def written(brain, name, readings):
    decisions = [brain.think(Percept(tick, {name: one})) for tick, one in enumerate(readings)]
    return [decision and decision.set.get(name) for decision in decisions]


@pytest.mark.parametrize("brain", [Repeat, Decay])
def test_a_fallback_never_repeats_a_pulse(brain):
    assert written(started(brain(), KICK), "kick", [1.0] * 10) == [None] * 10


def test_a_held_key_gives_one_pulse():
    brain = started(Keyboard(keys={"k": {"set": {"kick": 1.0}}}), KICK)
    brain.context.keys.press("k")
    assert written(brain, "kick", [0.0] * 4) == [1.0, 0.0, None, None]


def test_decay_fades_a_field_that_started_as_zero_only_while_it_holds_a_float():
    field = StateField("push", int, default=0, example=0)
    assert written(started(Decay(half_life_ms=20), field), "push", [0.5, 0.25]) == [0.25, 0.125]
    assert written(started(Decay(half_life_ms=20), field), "push", [3, 3]) == [None, 0]
