"""What the cheat monitor costs a server

The time that the server spends in its observers for each final tick of one room, in a networked match under
the virtual clock, as the best of three matches. 100 rooms at 50 Hz are 5,000 such ticks a second.
"""

import time

from figures import Figure, main

import loopengine
from loopengine.net.server.observing import Observers

TICKS = 3000


def microseconds(scene, changes):
    watch, spent = Observers.watch, [0.0]

    def timed(*arguments):
        began = time.perf_counter()
        watch(*arguments)
        spent[0] += time.perf_counter() - began

    Observers.watch = timed
    try:
        report = loopengine.run(scene, view="none", fast=True, ticks=TICKS, set=changes)
    finally:
        Observers.watch = watch
    return spent[0] / report["ticks"] * 1e6


def measure() -> list[Figure]:
    figures = []
    for preset, scene in ("monitor", "pong-net"), ("monitor-reported", "pong-reported"):
        each = min(microseconds(scene, {"brains.monitor": preset}) for _ in range(3))
        figures.append(
            Figure(f"`{preset}`", f"{each:.1f} µs a tick, {each / 200:.1%} of a core for 100 rooms")
        )
    return figures


if __name__ == "__main__":
    main(measure)
