"""Tetris: lines on a small board.

Research rules on 10x10, seeds 1 to 30, none of which served for tuning; means with 95% intervals. `asp-strong`
is stopped after 25,000 pieces, so its mean is a lower bound. `heuristic` has the same weights, makes the same
moves and plays every game to its end, as does `heuristic-dt10`.
"""

from typing import Any

from figures import Figure, main

import loopengine
from loopengine.measure.intervals import mean_interval, paired_interval

SEEDS = range(1, 31)
LIMIT = 25_000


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
    board = {"game.height": 10}
    strong = [play("asp-strong", seed, {**board, "game.max_pieces": LIMIT}) for seed in SEEDS]
    twin = [play("heuristic", seed, board) for seed in SEEDS]
    dt10 = lines([play("heuristic-dt10", seed, board) for seed in SEEDS])
    lost = [(a, b) for a, b in zip(strong, twin, strict=True) if a["result"]["over"]]
    alike = sum(a["checksum"] == b["checksum"] for a, b in lost)
    mean, stopped = mean_interval(lines(strong)), len(SEEDS) - len(lost)
    baseline = f"DT-10: {mean_interval(dt10).text(0)}"
    return [
        Figure(
            f"`asp-strong`, lines ({stopped} of {len(SEEDS)} games stopped alive)",
            mean.text(0),
            baseline,
            "at least 5,000",
            mean.mean >= 5000,
        ),
        Figure("`heuristic`, lines in whole games", mean_interval(lines(twin)).text(0), baseline),
        Figure("`heuristic` minus DT-10, seed by seed", paired_interval(lines(twin), dt10).text(0)),
        Figure(
            "Lost games of `asp-strong` that end on `heuristic`'s checksum",
            f"{alike} of {len(lost)}",
            target="all",
            met=alike == len(lost),
        ),
    ]


if __name__ == "__main__":
    main(measure, long=True)
