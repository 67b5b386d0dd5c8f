"""Tetris: the logic program makes the same moves.

`asp-strong` and `heuristic` play the first 30 seeds of the benchmark above for up to 2,000 pieces, and 100 seeds on
10x6 until they lose, so that nearly full boards are tried too. A checksum covers the board, the score and the piece
count, so one different move changes it.
"""

from figures import Figure, main
from tetris_strength import BOARD, SEEDS, play


def alike(what: str, seeds: range, changes: dict[str, int]) -> Figure:
    games = [(play("asp-strong", seed, changes), play("heuristic", seed, changes)) for seed in seeds]
    same = sum(ours["checksum"] == theirs["checksum"] for ours, theirs in games)
    pieces = sum(ours["result"]["pieces"] for ours, _ in games)
    return Figure(what, f"{same} of {len(games)}, with {pieces:,} pieces", "", "all", same == len(games))


def measure() -> list[Figure]:
    return [
        alike("Games on 10x10 that end on the same checksum", SEEDS[:30], {**BOARD, "game.max_pieces": 2000}),
        alike("The same on 10x6", SEEDS[:100], {"game.height": 6}),
    ]


if __name__ == "__main__":
    main(measure, long=True)
