"""The loop beside a slow brain

Tetris in real time with no view. One brain burns 200 ms of pure Python on every decision and is asked again at
once, with default settings; the baseline has no brain. Three 5 s runs of each alternate, and their medians count.
The hand-over is the time that `gather` takes on the loop's thread on a tick that sends a percept to a worker.
"""

import statistics
import time

from figures import Figure, main

import loopengine


class Burner(loopengine.Brain):
    def think(self, percept):
        until = time.perf_counter() + 0.2
        while time.perf_counter() < until:
            sum(n * n for n in range(100))


class Quick(loopengine.Brain):
    def think(self, percept):
        return None


def tetris(brain, sensors=("board.tiles", "piece.kind", "next.kind")):
    brains = {"player": {"type": brain, "sensors": list(sensors)}} if brain else {}
    return {"game": "tetris", "brains": brains}


def hand_over_ms(sensors) -> float:
    costs = []
    with loopengine.build_engine(loopengine.load_scene(tetris(Quick, sensors))) as engine:
        for _ in range(200):
            start = time.perf_counter()
            decisions = engine.gather()
            costs.append(time.perf_counter() - start)
            engine.advance(decisions)
            time.sleep(1 / 60)
    return statistics.median(costs) * 1000


def measure() -> list[Figure]:
    runs = {None: [], Burner: []}
    for _ in range(3):
        for brain, reports in runs.items():
            reports.append(loopengine.run(tetris(brain), view="none", seconds=5))
    rate = {b: statistics.median((r["ticks"] - 1) / r["seconds"] for r in runs[b]) for b in runs}
    late = {b: statistics.median(r["lateness_ms"]["p99"] for r in runs[b]) for b in runs}
    figures = [
        Figure(
            "tick rate",
            f"{rate[Burner]:.2f} Hz",
            f"{rate[None]:.2f} Hz",
            "within 1% of 60",
            abs(rate[Burner] / 60 - 1) < 0.01,
        ),
        Figure(
            "p99 tick lateness",
            f"{late[Burner]:.2f} ms",
            f"{late[None]:.2f} ms",
            "within 2 ms",
            late[Burner] - late[None] < 2,
        ),
    ]
    strong = [s.model_dump() for s in loopengine.load_scene("tetris").brains["player"].slot.sensors]
    for what, sensors in (("asp-strong's percept", strong), ("all 200 tiles", ["board.tiles", "piece.kind"])):
        ms = hand_over_ms(sensors)
        share = ms * 60 / 1000
        figures.append(
            Figure(f"handing over {what}", f"{ms:.3f} ms, {share:.2%} of a frame", "", "0.5%", share <= 0.005)
        )
    return figures


if __name__ == "__main__":
    main(measure)
