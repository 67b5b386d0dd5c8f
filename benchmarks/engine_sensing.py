"""Sensing many values

A game changes its values on every tick and hands them all to a brain in another process, which adds them up, for
4 s at 60 Hz. The target holds if at least 99% of ticks were on time and 95% reached the brain. ThinkEngine's
17,700 values are derived from its authors' data files, and were not measured here.
"""

from dataclasses import dataclass

import numpy as np
from figures import Figure, main

import loopengine


@dataclass
class Unit:
    x: float = 0.5
    y: float = 0.5
    hp: int = 3
    alive: bool = True


class Crowd(loopengine.Game):
    def reset(self, seed):
        self.state = {
            "grid": [[0] * 200 for _ in range(200)],
            "units": [Unit() for _ in range(10_000)],
            "array": np.zeros((2000, 200)),
        }

    def step(self, dt):
        self.state["grid"][0][0] += 1
        self.state["units"][0].x += dt
        self.state["array"][0, 0] += 1


class Adder(loopengine.Brain):
    def think(self, percept):
        for value in percept.values():
            if isinstance(value, np.ndarray):
                value.sum()
            else:
                sum(map(sum, value)) if type(value[0]) is tuple else sum(
                    v if type(v) is not loopengine.Record else v["x"] for v in value
                )


CASES = {
    "40,000 cells of a list of lists": ["grid"],
    "4 fields of 10,000 objects, by `*`": [f"units.*.{name}" for name in ("x", "y", "hp", "alive")],
    "400,000 cells of a numpy array": ["array"],
}


def measure() -> list[Figure]:
    figures = []
    for what, sensors in CASES.items():
        scene = {"game": Crowd, "brains": {"adder": {"type": Adder, "sensors": sensors}}}
        report = loopengine.run(scene, view="none", seconds=4)
        adder, ticks = report["brains"]["adder"], report["ticks"]
        on_time, sent = 1 - report["late_ticks"] / ticks, adder["requests"] / ticks
        measured = f"{on_time:.1%} on time, {sent:.1%} handed over, {adder['latency_ms']['p50']:.1f} ms to the answer"
        figures.append(
            Figure(what, measured, "17,700 values", "40,000 at 60 Hz", on_time >= 0.99 and sent >= 0.95)
        )
    return figures


if __name__ == "__main__":
    main(measure)
