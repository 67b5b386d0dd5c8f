"""Tetris: lines on a small board.

Research rules on 10x10, in 300 whole games on seeds that did not serve for tuning; means with 95% intervals. The
games are played by `heuristic`, which has `asp-strong`'s weights and is quicker. The next benchmark shows that the two
make the same moves. The rival is DT-10, whose published mean is 5,000 lines.
"""

from typing import Any

from figures import Figure, main

import loopengine
from loopengine.measure.intervals import mean_interval, paired_interval

SEEDS = range(700_001, 700_301)
BOARD = {"game.height": 10}


def play(brain: str, seed: int, changes: dict[str, Any]) -> dict[str, Any]:
    """The report of one game under research rules."""
    changes = {"game.rules": "research", **changes}
    report = loopengine.run("tetris", fast=True, view="none", seed=seed, brain={"player": brain}, set=changes)
    if report["brains"]["player"]["errors"]:
        raise SystemExit(f"{brain} failed on seed {seed}: {report['brains']['player']}")
    return report


def lines(reports: list[dict[str, Any]]) -> list[int]:
    return [report["result"]["lines"] for report in reports]


def measure() -> list[Figure]:
    ours = lines([play("heuristic", seed, BOARD) for seed in SEEDS])
    dt10 = lines([play("heuristic-dt10", seed, BOARD) for seed in SEEDS])
    mean, theirs = mean_interval(ours), mean_interval(dt10)
    return [
        Figure(
            "Lines a game",
            f"{mean.text(0)} ({mean.mean / theirs.mean:.1f}x)",
            f"DT-10: {theirs.text(0)}",
            "at least 5,000",
            mean.mean >= 5000,
        ),
        Figure("Ours minus DT-10, seed by seed", paired_interval(ours, dt10).text(0)),
    ]


if __name__ == "__main__":
    main(measure, long=True)
