"""Recording and replay

An hour of Pong (180,000 ticks) between two `bot`s is recorded under the virtual clock, verified, and sought at
100 random ticks. Ten minutes between two `random` players, who decide on every tick, give the largest file,
which is scaled to an hour. The cost of recording is the mean time inside the recorder, disk writes included,
over 450 ticks at the game's own pace, which leaves the processor's caches cold between them.
A snapshot and restore is compared with engine ticks of the same match, in alternating batches.
The large state is a list of 50,000 objects, played for 450 ticks in real time with and without `--record`.
"""

import random
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, main

import loopengine
from loopengine.recording.recorder import Recorder
from loopengine.recording.replay import open_replay

HOUR = 180_000
ENDLESS = {"game.points": 10**6}


@dataclass
class Unit:
    x: float
    y: float = 0.0


class Crowd(loopengine.Game):
    def reset(self, seed: int) -> None:
        self.state = [Unit(n / 10) for n in range(50_000)]

    def step(self, dt: float) -> None:
        for unit in self.state[::500]:
            unit.y += dt


def record(scene: loopengine.Scene, ticks: int, path: Path, paced: bool = False) -> tuple[float, str]:
    """The mean seconds that recording adds to a tick, and the last checksum."""
    spent = 0.0
    with (
        loopengine.build_engine(scene, virtual=True) as engine,
        Recorder(path, scene, engine.world) as recorder,
    ):
        recorder.log_requests(engine.slots)
        for tick in range(ticks):
            if paced:
                time.sleep(1 / scene.tick_rate)
            decisions = engine.gather()
            engine.advance(decisions)
            start = time.perf_counter()
            recorder.record(tick, decisions)
            spent += time.perf_counter() - start
        return spent / ticks, engine.world.checksum()


def cost(game: str, scene: loopengine.Scene, folder: str) -> Figure:
    seconds = record(scene, 450, Path(folder, f"{game}.rec"), paced=True)[0]
    share = seconds * scene.tick_rate
    measured = f"{share:.2%} of a frame ({seconds * 1e6:.0f} us)"
    return Figure(f"Recording a tick of {game}", measured, "", "under 1%", share < 0.01)


def large_state(path: Path) -> Figure:
    plain, recorded = (
        loopengine.run({"game": Crowd}, view="none", ticks=450, record=to) for to in (None, path)
    )
    measured, baseline = (
        f"{run['late_ticks']} late ticks, at worst {run['lateness_ms']['max']:.1f} ms behind"
        for run in (recorded, plain)
    )
    met = recorded["late_ticks"] <= plain["late_ticks"]
    return Figure("Recording a state of 50,000 objects", measured, baseline, "no more late ticks", met)


def size(players: str, hourly: float) -> Figure:
    return Figure(f"An hour of Pong, {players}", f"{hourly / 1e6:.2f} MB", "", "under 2 MB", hourly < 2e6)


def replaying(path: Path, checksum: str) -> list[Figure]:
    start = time.perf_counter()
    replay = open_replay(path)
    opening = time.perf_counter() - start
    for _ in replay.play():
        pass
    speed = 3600 / (time.perf_counter() - start)
    same = replay.verified == HOUR and replay.world.checksum() == checksum
    seeks = []
    for tick in random.Random(1).sample(range(HOUR), 100):
        start = time.perf_counter()
        replay.seek(tick)
        seeks.append((time.perf_counter() - start) * 1000)
    sought = f"{max(seeks):.0f} ms at worst, {statistics.median(seeks):.0f} ms median"
    return [
        Figure(
            "Verifying every tick of it", f"{speed:.0f}x real time", "", "over 200x", same and speed > 200
        ),
        Figure("Opening it", f"{opening * 1000:.0f} ms"),
        Figure("Seeking in it", sought, "", "under 100 ms", max(seeks) < 100),
    ]


def snapshots() -> Figure:
    pairs, ticks = [], []
    with loopengine.build_engine(loopengine.load_scene("pong", set=ENDLESS), virtual=True) as engine:
        world = engine.world
        for _ in range(40):
            for times, work in ((ticks, engine.tick), (pairs, lambda: world.restore(world.snapshot()))):
                start = time.perf_counter()
                for _ in range(200):
                    work()
                times.append((time.perf_counter() - start) / 200 * 1e6)
    pair, tick = statistics.median(pairs), statistics.median(ticks)
    measured = f"{pair / tick:.2f} ticks ({pair:.1f} us)"
    return Figure(
        "A Pong snapshot and restore", measured, f"a tick: {tick:.1f} us", "under 3 ticks", pair < 3 * tick
    )


def measure() -> list[Figure]:
    bots = loopengine.load_scene("pong", set=ENDLESS)
    restless = loopengine.load_scene("pong", set=ENDLESS, brain=["left=random", "right=random"])
    restless = loopengine.load_scene(
        restless, set={f"brains.{slot}.hold": [1, 1] for slot in restless.brains}
    )
    tetris = loopengine.load_scene("tetris", brain=["player=heuristic"])
    with tempfile.TemporaryDirectory() as folder:
        hour, worst = Path(folder, "hour.rec"), Path(folder, "worst.rec")
        _, checksum = record(bots, HOUR, hour)
        record(restless, HOUR // 6, worst)
        return [
            cost("Pong", bots, folder),
            cost("Tetris", tetris, folder),
            large_state(Path(folder, "crowd.rec")),
            size("two bots", hour.stat().st_size),
            size("two random players", worst.stat().st_size * 6),
            *replaying(hour, checksum),
            snapshots(),
        ]


if __name__ == "__main__":
    main(measure)
