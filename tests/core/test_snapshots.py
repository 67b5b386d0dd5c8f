"""The default snapshot keeps a game's functions: its present mode, its callbacks and its timers."""

import pickle
import random
from types import SimpleNamespace

import numpy
import pytest

from loopengine import Game, build_world, load_scene
from loopengine.loop.world import World


def walk(state):
    state.x += 1


def run(state):
    state.x += 5


class Base(Game):
    def reset(self, seed):
        self.state = SimpleNamespace(tick=0, x=0)
        self.begin(self.state)

    def step(self, dt):
        self.state.tick += 1
        self.play(self.state)


class Modes(Base):
    def begin(self, state):
        self.mode = walk

    def play(self, state):
        self.mode = run if state.tick == 15 else self.mode
        self.mode(state)


class Counter(Base):
    def begin(self, state):
        import math

        count = 0

        def bump():
            nonlocal count
            count += 1

        def read(again=True):
            return read(False) if again else math.floor(count)

        self.bump, self.read = bump, read

    def play(self, state):
        self.bump()
        state.x = self.read()


class Timers(Base):
    def begin(self, state):
        self.timers = {
            12: lambda: run(state),
            14: lambda own=state: walk(own),
            16: lambda: walk(self.state),
        }

    def play(self, state):
        self.timers.pop(state.tick, lambda: None)()


class Callback(Base):
    def begin(self, state):
        self.when_due = lambda: run(self.state)

    def play(self, state):
        if self.when_due and state.tick == 15:
            self.when_due()
            self.when_due = None


class Shadowing(Base):
    def begin(self, state):
        pass

    def play(self, state):
        walk(state)
        if state.tick == 15:
            self.play = self.flee

    def flee(self, state):
        run(state)


def played(game, ticks):
    for _ in range(ticks):
        game.step(0.1)
    return game.state.x


@pytest.mark.parametrize(
    ("kind", "x"), [(Modes, 44), (Counter, 20), (Timers, 7), (Callback, 5), (Shadowing, 40)]
)
def test_a_rewound_game_and_a_copy_go_on_as_the_game_did_and_leave_each_other_alone(kind, x):
    game, other = kind(), kind()
    game.reset(0), other.reset(0)
    played(game, 10)
    snapshot = game.snapshot()
    assert played(game, 10) == x
    game.restore(snapshot)
    other.restore(pickle.loads(pickle.dumps(snapshot)))
    assert (played(other, 10), played(game, 10)) == (x, x)


@pytest.mark.parametrize(("kind", "names"), [(Modes, []), (Counter, ["bump", "read"]), (Shadowing, ["play"])])
def test_functions_that_data_cannot_carry_to_a_client_are_known(kind, names):
    world = World(kind(), 0, 10)
    played(world.game, 20)
    assert world.game_data.opaque() == names


def test_a_function_around_a_file_is_left_alone(tmp_path):
    game = Modes()
    game.reset(0)
    with (tmp_path / "log").open("w") as log:
        game.write = write = lambda text: log.write(text)
        game.restore(pickle.loads(pickle.dumps(game.snapshot())))
    assert game.write is write


class Slotted(Base):
    __slots__ = ("__steps", "late")

    def begin(self, state):
        self.__steps = 0

    def play(self, state):
        self.__steps += 1
        if state.tick == 15:
            self.late = getattr(self, "late", 0) + 100
        state.x = self.__steps + getattr(self, "late", 0)


def test_attributes_in_slots_are_rewound_and_stored():
    world, other = World(Slotted(), 0, 10), World(Slotted(), 0, 10)
    played(world.game, 10)
    snapshot = world.snapshot()
    other.load_data(world.to_data(), 10)
    assert played(world.game, 10) == 120
    world.restore(snapshot)
    assert (played(world.game, 10), played(other.game, 10)) == (120, 120)


@pytest.mark.parametrize(
    "make",
    [
        lambda: random.Random(1).random,
        lambda: list(range(9)).pop,
        lambda: random.random,
        lambda: random.triangular,
        lambda: numpy.random.random,
    ],
)
def test_a_method_of_a_generator_or_a_list_is_rewound(make):
    class Draws(Base):
        def begin(self, state):
            self.draw_one = make()

        def play(self, state):
            state.x += self.draw_one()

    world = build_world(load_scene({"game": Draws}))
    snapshot, sums = world.snapshot(), []
    for _ in range(2):
        for _ in range(3):
            world.advance({})
        sums.append(world.game.state.x)
        world.restore(snapshot)
    assert sums[0] == sums[1]
