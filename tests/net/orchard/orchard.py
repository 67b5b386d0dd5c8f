"""A game as a user would write it: lists, a generator, a pulse that the game consumes, and a plan."""

import random
from dataclasses import dataclass, field
from typing import Annotated, ClassVar

from pydantic import Field

import loopengine
from loopengine import Action, Brain, Decision, Game


@dataclass
class Picker:
    x: float = 0.0
    speed: Annotated[float, Field(ge=-2, le=2)] = 0.0
    grab: bool = False
    marks: list[int] = field(default_factory=lambda: [0, 0])
    apples: int = 0
    grabs: int = 0


@dataclass
class State:
    pickers: dict[str, Picker]
    rng: random.Random
    apple: float = 1.0
    wind: float = 0.0
    bark: list[float] = field(default_factory=list)


@dataclass
class Dash(Action):
    ticks: int = 3

    def act(self, state, progress):
        state.pickers[progress.slot].x += 0.01
        return progress.acted + 1 >= self.ticks


class Orchard(Game):
    class Settings(loopengine.Settings):
        apples: int = 3
        bark: int = 0
        breaks_on: int = -1

    actions: ClassVar = {"dash": Dash}
    caches: ClassVar = ("seed",)

    def reset(self, seed):
        rng = random.Random(seed)
        bark = [rng.random() for _ in range(self.settings.bark)]
        self.state = State({"ann": Picker(), "bob": Picker()}, rng, bark=bark)
        self.seed, self.over = seed, False

    def step(self, dt):
        state = self.state
        if self.seed == self.settings.breaks_on and state.pickers["ann"].x:
            raise ZeroDivisionError("a worm")
        for picker in state.pickers.values():
            picker.x += (picker.speed + state.wind) * dt
            picker.grabs += picker.grab
            if picker.grab and abs(picker.x - state.apple) < 0.2:
                picker.apples += 1
                state.apple = state.rng.uniform(-2, 2)
            picker.grab = False
        self.over = sum(picker.apples for picker in state.pickers.values()) >= self.settings.apples

    def result(self):
        return {name: picker.apples for name, picker in self.state.pickers.items()}


class Greedy(Brain):
    cheap = True

    def think(self, percept):
        gap = percept["apple"] - percept["x"]
        if percept.tick % 20 == 7:
            return Decision(set={"marks": [percept.tick, 1]}, plan=[("dash", {"ticks": 4})])
        return Decision(set={"speed": max(-2, min(2, 8 * gap))} | ({"grab": True} if abs(gap) < 0.1 else {}))


class Weather(Brain):
    cheap = True

    def think(self, percept):
        return Decision(set={"wind": 0.1 if percept.tick % 30 < 15 else -0.1})
