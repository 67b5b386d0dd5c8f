"""Starting up

Whole commands, from launch to exit, and `load_scene` inside a running program. Each is the median of 7 runs.
Python's bytecode is already compiled, as after a normal install.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from figures import Figure, main

import loopengine


def median_seconds(work) -> float:
    times = []
    for _ in range(7):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*arguments) -> float:
    return median_seconds(
        lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    )


def loading(slots: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "scene.yaml")
        brain = {"preset": "bot", "vars": {"slot": "left"}}
        file.write_text(json.dumps({"game": "pong", "brains": {f"s{n}": brain for n in range(slots)}}))
        return median_seconds(lambda: loopengine.load_scene(file))


def measure() -> list[Figure]:
    bare = f"Python alone: {command('-c', 'pass'):.2f} s"
    helping = command("-m", "loopengine", "--help")
    first = command("-m", "loopengine", "run", "tetris", "--view", "none", "--ticks", "1")
    return [
        Figure("`--help`", f"{helping:.2f} s", bare, "0.3 s", helping <= 0.3),
        Figure("`run tetris --view none --ticks 1`", f"{first:.2f} s", bare, "1 s", first <= 1),
        Figure(
            "loading `tetris`", f"{median_seconds(lambda: loopengine.load_scene('tetris')) * 1000:.0f} ms"
        ),
        Figure(
            "loading 200 slots", f"{loading(200) * 1000:.0f} ms", f"20 slots: {loading(20) * 1000:.0f} ms"
        ),
    ]


if __name__ == "__main__":
    main(measure)
