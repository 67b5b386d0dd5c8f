"""`eval` on two cores

The wall time of the whole command, start-up included, for the same Pong matches between two bots with
`--workers 1` and with `--workers 2`. The limit beside it is what this machine gives two plain Python loops
at once over one. The machine must be idle.
"""

import json
import subprocess
import sys
import time

from figures import Figure, main

SEEDS = "1-400"


def evaluate(workers):
    command = [sys.executable, "-m", "loopengine", "eval", "pong", "--seeds", SEEDS, "--json"]
    began = time.perf_counter()
    printed = subprocess.run([*command, "--workers", str(workers)], capture_output=True, check=True).stdout
    return time.perf_counter() - began, json.loads(printed)["runs"]


def loops(count):
    began = time.perf_counter()
    for process in [
        subprocess.Popen([sys.executable, "-c", "for _ in range(30_000_000): pass"]) for _ in range(count)
    ]:
        process.wait()
    return time.perf_counter() - began


def measure() -> list[Figure]:
    (one, alone), (two, shared) = evaluate(1), evaluate(2)
    if alone != shared:
        raise SystemExit("one worker and two played different games")
    limit = 2 * loops(1) / loops(2)
    return [
        Figure(
            f"{len(alone)} matches, two workers against one",
            f"{one / two:.2f}x: {two:.1f} s",
            f"one worker: {one:.1f} s; plain loops: {limit:.2f}x",
            "1.8x",
            one / two >= 1.8,
        )
    ]


if __name__ == "__main__":
    main(measure)
