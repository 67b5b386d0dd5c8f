import pytest

import loopengine

WALK = """
import random
from dataclasses import dataclass, field

from loopengine import Brain, Decision, Game, ThinkError
from loopengine.plugin import BatchDecision, jsonable


@dataclass
class Ant:
    x: int
    push: int = 0


@dataclass
class State:
    tick: int = 0
    push: int = 0
    x: int = 0
    noise: float = 0.0
    round: int = 0
    ants: list[Ant] = field(default_factory=lambda: [Ant(0), Ant(100), Ant(200)])
    rng: random.Random = field(default_factory=random.Random)


class Walk(Game):
    def reset(self, seed):
        self.state = State(rng=random.Random(seed))

    def step(self, dt):
        state = self.state
        state.tick += 1
        state.round = state.tick // 10
        state.x += state.push
        state.noise = state.rng.random()
        for ant in state.ants:
            ant.x += ant.push
        if state.tick % 25 == 0:
            state.ants = [*state.ants[1:], Ant(100 * state.tick)]


class Witness(Brain):
    '''Reports each percept by the tick of its question.'''

    cheap = True

    def setup(self):
        self.seen = {}

    def think(self, percept):
        self.seen[f"{self.context.key} {self.request.asked}"] = [percept.tick, jsonable(percept)]
        if self.context.model:
            self.simulate()
        return self.decide(percept)

    def decide(self, percept):
        return Decision({"push": percept.tick % 3})

    def report(self):
        return self.seen


class Chunky(Witness):
    def decide(self, percept):
        return Decision(chunk={n: {"push": (percept.tick + n) % 5} for n in range(12)})


class Swarm(Brain):
    @classmethod
    def batched(cls, settings):
        return cls

    def think(self, batch):
        return BatchDecision({"push": {key: key + 1 for key in batch.elements}})


class Faulty(Witness):
    def decide(self, percept):
        if percept.tick in (5, 6):
            raise ThinkError(f"<b>stuck</b> in {__file__}")
        return Decision({"x": 1}) if percept.tick == 9 else Decision({"push": 1})
"""


@pytest.fixture
def walk(tmp_path):
    """Records Walk with one slot, `a`, in a folder with a space. Gives the recording, the scene and the report."""
    folder = tmp_path / "my games"
    folder.mkdir()
    (folder / "walk.py").write_text(WALK)

    def run(ticks=40, brain="Witness", **slot):
        slot = {"type": f"{folder}/walk.py:{brain}", "sensors": ["x"], "actuators": ["push"]} | slot
        scene = {"game": {"type": f"{folder}/walk.py:Walk"}, "brains": {"a": slot}}
        path = folder / "walk.rec"
        return (
            path,
            scene,
            loopengine.run(scene, view="none", fast=True, ticks=ticks, record=path, force=True),
        )

    return run
