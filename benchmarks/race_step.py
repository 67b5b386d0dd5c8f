"""What a rewindable pymunk step costs

One race of the `race` scene is played, collisions included, and each of its ticks is kept. Both kinds of space then
step through those ticks, in turns, five times. A figure is the mean over the ticks of each tick's least time. A whole
tick adds the tyres, the track and the copying of the bodies to the step.
"""

import statistics
import threading
import time

import pymunk
from figures import Figure, main

import loopengine
from loopengine.games.race.game import Race
from loopengine.games.race.physics import drive, space_for
from loopengine.games.race.state import cars_of
from loopengine.physics import RewindableSpace

DT, ROUNDS = 1 / 50, 5


def snapshots():
    with loopengine.build_engine(loopengine.load_scene("race"), virtual=True) as engine:
        game = engine.world.game
        while not game.over:
            yield game.snapshot()
            engine.tick()


def step_alone(game):
    space, bodies = space_for(threading.get_ident(), game.space_kind)
    for car, body in zip(cars_of(game.state), bodies, strict=True):
        drive(car, DT)
        car.copy_to(body)
    return space.step


def whole_tick(game):
    return game.step


def seconds(kind, prepare, ticks):
    game = Race()
    game.space_kind = kind
    for snapshot in ticks:
        game.restore(snapshot)
        step = prepare(game)
        before, began = time.perf_counter(), time.perf_counter()
        step(DT)
        yield time.perf_counter() - began, began - before


def microseconds(rounds):
    """Each tick's least time, less the least time that reading the clock took."""
    return 1e6 * statistics.fmean(
        min(spent for spent, _ in tick) - min(clock for _, clock in tick)
        for tick in zip(*rounds, strict=True)
    )


def measure() -> list[Figure]:
    ticks, figures = list(snapshots()), []
    for what, prepare in ("`space.step` alone", step_alone), ("a whole tick of the race", whole_tick):
        kinds = RewindableSpace, pymunk.Space
        rounds = [[list(seconds(kind, prepare, ticks)) for kind in kinds] for _ in range(ROUNDS)]
        ours, plain = map(microseconds, zip(*rounds, strict=True))
        measured, baseline = f"{ours:.1f} µs, {ours / plain:.2f} times", f"{plain:.1f} µs with `pymunk.Space`"
        figures.append(Figure(what, measured, baseline, "at most 2 times", ours <= 2 * plain))
    return figures


if __name__ == "__main__":
    main(measure)
