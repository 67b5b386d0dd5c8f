"""Pong played late, in real time

The matches of "Pong played late" with `planner` a second late, on the same 30 seeds, under the real clock and with each
planner in a process. One loop ticks all the matches side by side at 50 Hz, and stops those that are not over after
200 s. The baseline is the planner with one write an answer. As there, serves hold the points to about 3:1.
"""

import contextlib
import time

from figures import Figure, main
from pong_late import MS_A_TICK, SEEDS, figure, points, scene

from loopengine import build_engine

SECONDS = 200


def measure(seeds=SEEDS, seconds=SECONDS) -> list[Figure]:
    with contextlib.ExitStack() as stack:
        groups = [
            [stack.enter_context(build_engine(scene(player, 1000, seed))) for seed in seeds]
            for player in ("planner", "planner, one write an answer")
        ]
        playing, began, late = [engine for group in groups for engine in group], time.perf_counter(), 0
        for tick in range(seconds * 1000 // MS_A_TICK):
            early = began + tick * MS_A_TICK / 1000 - time.perf_counter()
            time.sleep(max(0, early))
            late += early < -MS_A_TICK / 1000
            for engine in playing:
                engine.tick()
            if not (playing := [engine for engine in playing if not engine.over]):
                break
        matches = [[points(engine) for engine in group] for group in groups]
    return [
        figure("`planner`, 1 s late", *matches, ratio=4),
        Figure("Ticks that began over a frame late", f"{late} of {tick + 1}"),
    ]


if __name__ == "__main__":
    main(measure, long=True)
