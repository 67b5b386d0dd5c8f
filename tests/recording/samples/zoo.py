"""A game with every kind of value in its state. Samples were recorded with it, so it must stay as it is."""

import collections
import datetime
import decimal
import enum
import fractions
import random
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy
import pydantic
from pymunk import Vec2d

from loopengine import Game, Rng, Settings


class Diet(enum.Enum):
    HAY = "hay"
    FISH = "fish"


class Gates(enum.Flag):
    NORTH = 1
    SOUTH = 2


class Cell(NamedTuple):
    x: int
    y: int


class Till(pydantic.BaseModel):
    coins: int = 0
    _counted: int = 0


class Ticket(msgspec.Struct, frozen=True):
    number: int


@dataclass(slots=True)
class Animal:
    at: Vec2d
    diet: Diet


class Keeper:
    __slots__ = ("favourite", "zoo")


class State:
    def __init__(self, seed, animals):
        self.ticks, self.feed = 0, Diet.HAY
        self.animals = [Animal(Vec2d(n, -0.0), Diet.HAY) for n in range(animals)]
        self.keeper = Keeper()
        self.keeper.favourite, self.keeper.zoo = self.animals[0], self
        self.dice = Rng(seed), random.Random(seed), numpy.random.default_rng(seed)
        self.pens = {Cell(0, 1): {"owl", "elk"}, Diet.FISH: None, 2.5: frozenset({(1, "a"), None}), None: b""}
        self.queue, self.seen = collections.deque(maxlen=3), collections.Counter()
        self.gates, self.till, self.heat = Gates(0), Till(), numpy.zeros((2, 2), numpy.float32)
        self.odd = [float("nan"), float("-inf"), 2**80, 1j, range(3), bytearray(2)]
        self.exact = [fractions.Fraction(1, 3), decimal.Decimal("1.10"), datetime.date(2020, 1, 2)]


class Zoo(Game):
    class Settings(Settings):
        animals: int = 3

    def reset(self, seed):
        self.state = State(seed, self.settings.animals)

    def step(self, dt):
        state = self.state
        state.ticks += 1
        if state.ticks % 20:
            return
        animal = state.dice[0].choice(state.animals)
        animal.at, animal.diet = animal.at + Vec2d(dt, state.dice[1].random()), state.feed
        state.heat[0, 1] += int(state.dice[2].bit_generator.random_raw()) % 7
        state.queue.append(Ticket(state.ticks))
        state.seen[state.feed.value] += 1
        state.gates ^= Gates.SOUTH
        state.till.coins += 1
        state.till._counted += 2
