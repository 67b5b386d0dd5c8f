"""Tetris: survival under classic rules.

`asp-strong` on 10x20 with uniform pieces. First five games of 2,000 pieces under the virtual clock, from level 1.
Then 1,000 pieces in real time from level 10, with the brain in its own process; the level rises as it plays.
Decision times run from the percept to the answer.
"""

from typing import Any

from figures import Figure, main

import loopengine

FRAME_MS = 1000 / 60


def survived(report: dict[str, Any], pieces: int) -> bool:
    return bool(report["result"]["pieces"] == pieces and not report["result"]["over"])


def measure() -> list[Figure]:
    games = [
        loopengine.run("tetris", fast=True, view="none", seed=seed, set={"game.max_pieces": 2000})
        for seed in range(1, 6)
    ]
    alive = sum(survived(game, 2000) for game in games)
    live = loopengine.run("tetris", view="none", seed=1, set={"game.max_pieces": 1000, "game.level": 10})
    player = live["brains"]["player"]
    latency = player["latency_ms"]
    return [
        Figure("Games that last 2,000 pieces", f"{alive} of 5", target="all", met=alive == 5),
        Figure(
            "Pieces in real time from level 10",
            f"{live['result']['pieces']:,}, with {player['stale']} stale answers",
            target="1,000",
            met=survived(live, 1000),
        ),
        Figure(
            "Decision time in that game, p99",
            f"{latency['p99']:.1f} ms (median {latency['p50']:.1f})",
            target=f"within a frame, {FRAME_MS:.1f} ms",
            met=latency["p99"] <= FRAME_MS,
        ),
    ]


if __name__ == "__main__":
    main(measure, long=True)
