from dataclasses import dataclass
from typing import ClassVar, Literal

from loopengine import Action, Brain, Decision, Game
from loopengine.envs import SceneEnv


@dataclass
class Ant:
    step: Literal[0, 1] = 0
    digs: int = 0


@dataclass
class Nest:
    ants: list[Ant]
    ticks: int = 0


@dataclass
class Dig(Action):
    def act(self, state, progress):
        progress.element.digs += 1
        return False


class Colony(Game):
    actions: ClassVar = {"dig": Dig}

    def reset(self, seed):
        self.state = Nest([Ant(), Ant()])

    def step(self, dt):
        self.state.ticks += 1
        if self.state.ticks == 3:
            del self.state.ants[0]


class Digger(Brain):
    cheap = True

    def think(self, percept):
        return Decision(plan=[Dig()]) if percept.tick == 0 else None


def test_an_agent_that_moves_up_a_list_does_not_inherit_a_plan():
    slot = {"type": Digger, "each": "ants", "sensors": ["ticks"], "actuators": ["ants.{key}.step"]}
    env = SceneEnv({"game": {"type": Colony}, "brains": {"ant": slot}}, "ant.1")
    env.reset(seed=0)
    first, own = env.world.game.state.ants
    for _ in range(8):
        env.step(1)
    assert (first.digs, own.digs, own.step) == (3, 0, 1)
    assert not env.world.plans.running
