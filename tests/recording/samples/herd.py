"""Samples were recorded with these games, so they must stay as they are."""

import random
from dataclasses import dataclass, field

import numpy

from loopengine import Action, Brain, Decision, Game, Rng


@dataclass
class Sheep:
    number: int
    pace: int = 0
    walked: int = 0
    stops: int = 0


@dataclass
class State:
    rng: Rng
    sheep: list[Sheep] = field(default_factory=list)
    born: int = 0
    lost: int = 0
    ticks: int = 0


@dataclass
class Walk(Action):
    ticks: int

    def act(self, state, progress):
        progress.element.walked += progress.element.pace
        return progress.acted + 1 >= self.ticks

    def clean_up(self, state, progress):
        if progress.element is None:
            state.lost += 1
        else:
            progress.element.stops += 1


class Herd(Game):
    """Sheep come, go and change places in their list while their plans run."""

    actions = {"walk": Walk}  # noqa: RUF012

    def reset(self, seed):
        self.state = State(Rng(seed), [Sheep(number) for number in range(4)], 4)

    def step(self, dt):
        state, rng = self.state, self.state.rng
        state.ticks += 1
        if state.ticks % 23 == 0:
            state.sheep.pop(rng.below(len(state.sheep)))
        if state.ticks % 23 == 9:
            state.sheep.insert(rng.below(len(state.sheep)), Sheep(state.born))
            state.born += 1
        if state.ticks % 50 == 0:
            rng.shuffle(state.sheep)


class Shepherd(Brain):
    cheap = True

    def think(self, percept):
        number = percept["number"]
        return Decision(set={"pace": 1 + number % 3}, plan=[("walk", {"ticks": 15 + number % 20})] * 2)


class Dice(Game):
    """Seeds the global generators by itself, and counts beside its state."""

    def reset(self, seed):
        random.seed(seed)
        numpy.random.seed(seed)
        self.state, self.sixes = {"sum": 0}, 0

    def step(self, dt):
        self.state["sum"] += (throw := random.randint(1, 6)) + round(numpy.random.normal())
        self.sixes += throw == 6

    def result(self):
        return {"sixes": self.sixes}
