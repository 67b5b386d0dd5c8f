"""Tetris: what the preview is worth.

Research rules on 10x8; means with 95% intervals. `asp-strong` plays seeds 1 to 30 to the end. `asp-lookahead`
plays seeds 1 to 8 and is stopped after 17,500 pieces, so its mean is a lower bound. To save time it grounds
once here, which changes no move.
"""

from figures import Figure, main
from tetris_strength import lines, play

from loopengine.measure.intervals import mean_interval

BOARD = {"game.height": 8}
LOOKAHEAD = {
    "game.max_pieces": 17_500,
    "brains.player.ground": "once",
    "brains.player.split": ["piece.kind", "next.kind"],
}


def measure() -> list[Figure]:
    strong = mean_interval(lines([play("asp-strong", seed, BOARD) for seed in range(1, 31)]))
    games = [play("asp-lookahead", seed, BOARD | LOOKAHEAD) for seed in range(1, 9)]
    ahead, stopped = mean_interval(lines(games)), sum(not game["result"]["over"] for game in games)
    return [
        Figure(
            f"`asp-lookahead`, lines ({stopped} of {len(games)} games stopped alive)",
            f"{ahead.text(0)} ({ahead.mean / strong.mean:.1f}x)",
            f"`asp-strong`: {strong.text(0)}",
            "at least 5x",
            ahead.mean >= 5 * strong.mean,
        )
    ]


if __name__ == "__main__":
    main(measure, long=True)
