"""A decision that writes 10,000 elements.

CPU time of the loop's thread for checking one answer, writing it and encoding it for a recording, in a list of 10,000
dataclasses. "First" is the first answer that a new slot and world get (the median of 7 such starts); "later" is the
median of the answers after it. The baseline is a hand-written loop that assigns the values and checks nothing.
The last rows time the refusal of a wrong answer with a million rows.
"""

import gc
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import numpy
from figures import Figure, main

from loopengine import Decision, Game, RefusedError
from loopengine.core.actuators import Actuators, ActuatorSpec
from loopengine.core.state.decisions import decision_to_data
from loopengine.loop.world import World

SIZE, TARGET_MS = 10_000, 2.0


@dataclass
class Unit:
    speed: float = 0.0
    push: Literal[-1, 0, 1] = 0
    goal: tuple[float, float] = (0.0, 0.0)


class Swarm(Game):
    def reset(self, seed: int) -> None:
        self.state = {"units": [Unit() for _ in range(SIZE)], "grid": [[0] * 100 for _ in range(100)]}

    def step(self, dt: float) -> None:
        pass


def cpu_ms(work: Callable[[], object]) -> float:
    gc.collect()
    began = time.thread_time()
    work()
    return (time.thread_time() - began) * 1000


def answering(writes: dict[str, Any]) -> Callable[[], None]:
    """A function that takes the answer through a new slot's actuators and a new world."""
    world = World(Swarm(), 0, 60)
    paths = ("units.*.push", "units.*.speed", "units.*.goal", "grid.*.*")
    actuators = Actuators([ActuatorSpec(path=path) for path in paths], world.root)

    def answer() -> None:
        decision = actuators.check(world.root, Decision(set=writes))
        world.advance({"swarm": decision})
        msgspec.msgpack.encode(decision_to_data(decision))

    return answer


def refusal_ms(writes: dict[str, Any]) -> float:
    answer = answering(writes)

    def refused() -> None:
        try:
            answer()
        except RefusedError:
            return
        raise AssertionError("a wrong answer was accepted")

    return cpu_ms(refused)


def measure() -> list[Figure]:
    random = numpy.random.default_rng(1)
    pushes, speeds = random.integers(-1, 2, SIZE).tolist(), random.random(SIZE)
    answers = {
        "a list": {"units.*.push": pushes},
        "an array of floats": {"units.*.speed": speeds},
        "a mapping": {"units.*.push": dict(enumerate(pushes))},
        "one value": {"units.*.push": 1},
        "10,000 keys": {f"units.{index}.push": push for index, push in enumerate(pushes)},
        "10,000 pairs": {"units.*.goal": random.random((SIZE, 2)).tolist()},
        "a 100 x 100 grid": {"grid.*.*": numpy.reshape(pushes, (100, 100)).tolist()},
    }
    units = [Unit() for _ in range(SIZE)]

    def by_hand() -> None:
        for unit, push in zip(units, pushes, strict=True):
            unit.push = push

    baseline = f"{statistics.median(cpu_ms(by_hand) for _ in range(7)):.2f} ms"
    figures = []
    for what, writes in answers.items():
        times = [(cpu_ms(answer := answering(writes)), cpu_ms(answer)) for _ in range(7)]
        first, later = map(statistics.median, zip(*times, strict=True))
        measured = f"first {first:.2f} ms, later {later:.2f} ms"
        figures.append(Figure(what, measured, baseline, "2 ms", max(first, later) <= TARGET_MS))
    wrong = {
        "a million values": {"units.*.push": [1] * 1_000_000},
        "a million keys": {f"units.{index}.push": 1 for index in range(1_000_000)},
    }
    for what, writes in wrong.items():
        spent = refusal_ms(writes)
        figures.append(Figure(f"refusing {what}", f"{spent:.2f} ms", "", "within a frame", spent < 1000 / 60))
    return figures


if __name__ == "__main__":
    main(measure)
