"""The loop beside a brain that thinks ahead

Pong in real time with no view. The left slot has `anticipate`, `model`, two requests in flight, a varying latency and a
shared field. Its brain simulates for 100 ms of CPU time and answers with a chunk of 60 steps; together the two brains
keep one core busy. The baseline has no brain. Three 5 s runs of each alternate, and their medians count.
"""

import statistics
import time

from figures import Figure, main

import loopengine


class Searcher(loopengine.Brain):
    def think(self, percept):
        until = time.process_time() + 0.1
        while time.process_time() < until:
            game, chunk = self.simulate(), {}
            for offset in range(60):
                gap = game.state.ball.arrival - game.state.left.position.y
                game.state.left.move = move = (gap > 0.1) - (gap < -0.1)
                chunk[offset] = {"left.move": move}
                game.step(1 / self.context.tick_rate)
        return loopengine.Decision(set={"shared.goal": game.state.ball.arrival}, chunk=chunk)


LEFT = {
    "type": Searcher,
    "sensors": ["ball", "shared.goal"],
    "actuators": ["left.move", "shared.goal"],
    "anticipate": True,
    "model": True,
    "in_flight": 2,
    "latency_ticks": {"choice": [8, 10, 12]},
}


def measure() -> list[Figure]:
    scenes = [{"game": "pong", "shared": {"goal": 0.0}, "brains": brains} for brains in ({"left": LEFT}, {})]
    rounds = [[loopengine.run(scene, view="none", seconds=5) for scene in scenes] for _ in range(3)]
    ours, bare = (
        statistics.median(run["lateness_ms"]["p99"] for run in runs) for runs in zip(*rounds, strict=True)
    )
    chunks = statistics.median(pair[0]["brains"]["left"]["decisions"] for pair in rounds)
    measured = f"{ours:.2f} ms, with {chunks} chunks landed"
    return [Figure("p99 tick lateness", measured, f"no brain: {bare:.2f} ms", "within 1 ms", ours - bare < 1)]


if __name__ == "__main__":
    main(measure)
