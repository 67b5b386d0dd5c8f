import itertools
from types import SimpleNamespace

import pytest

from loopengine import Context
from loopengine.brains.asp.brain import Asp
from loopengine.core.actuators import Actuators
from loopengine.core.sensors import PathSpec, Sensors, SensorSpec


class Rig:
    """An `asp` brain wired to a state as a slot would wire it, with no game around it."""

    def __init__(self, path, state, sensors, actuators, context, settings):
        self.path, self.state = path, SimpleNamespace(**state) if isinstance(state, dict) else state
        self.sensors = Sensors([SensorSpec.model_validate(one) for one in sensors], self.state)
        actions = context.get("actions", {})
        self.actuators = Actuators(
            [PathSpec.model_validate(one) for one in actuators], self.state, {}, actions
        )
        context = {"game": "Arena", "virtual": True, **context}
        context = Context(sensors=self.sensors.fields, actuators=self.actuators.fields, **context)
        self.brain = Asp.create(Asp.Settings(program=path, **settings), context=context)
        self.brain.setup()
        self.brain.reset(0)

    def think(self, **changes):
        for name, value in changes.items():
            setattr(self.state, name, value)
        return self.brain.think(self.sensors.read(self.state, 0))

    def writes(self, **changes):
        """What the engine would write, by path."""
        return self.actuators.check(self.state, self.think(**changes)).set

    def facts(self, **changes):
        vars(self.state).update(changes)
        return set(self.sensed().all())

    def sensed(self):
        return self.brain._facts.sense(self.sensors.read(self.state, 0))

    def ground(self):
        return self.brain._grounder.ground(self.sensed())


@pytest.fixture
def rig(tmp_path):
    numbers, made = itertools.count(), []

    def make(rules, state=None, sensors=(), actuators=(), context=None, **settings):
        path = tmp_path / f"rules{next(numbers) or ''}.lp"
        path.write_bytes(rules if isinstance(rules, bytes) else rules.encode())
        made.append(Rig(path, state or {}, sensors, actuators, context or {}, settings))
        return made[-1]

    yield make
    for one in made:
        one.brain.close()
