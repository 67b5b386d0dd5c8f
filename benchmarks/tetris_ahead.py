"""Tetris: playing late

Classic rules at a fixed level 15, on 10x20 with uniform pieces, under the virtual clock with `latency_ticks`. A
player survives a latency if all 30 games (seeds 1001 to 1030) last 1,000 pieces. Latencies are tried from 100 ticks
down in steps of 10, and each is given up at its first lost game. A decision depends on its percept alone, so one that
comes up again at another latency is not solved again. To save time `asp-ahead` is grounded once here, which changes
no move.
"""

from typing import ClassVar

from figures import Figure, main

import loopengine
from loopengine import Decision, Percept
from loopengine.brains.asp.brain import Asp

SEEDS = range(1001, 1031)
PIECES = 1000
TARGET_LATENCY = 60


class CachingAsp(Asp):
    answers: ClassVar[dict[int, Decision | None]] = {}

    def think(self, percept: Percept) -> Decision | None:
        key = hash(tuple(item for item in percept.items() if item[0] != "shapes"))
        if key not in self.answers:
            self.answers[key] = super().think(percept)
        return self.answers[key]


def games(preset: str, latency: int, stop_at_loss: bool = True) -> list[int]:
    """The pieces that each game lasted."""
    changes: dict[str, object] = {"game.level": 15, "game.lines_per_level": 0, "game.max_pieces": PIECES}
    changes |= {
        "brains.player.latency_ticks": latency,
        "brains.player.type": CachingAsp,
        "brains.player.executor": "inline",
    }
    if preset == "asp-ahead":
        facts = {
            "dropped": "filled(X,Y)",
            "next.kind": "piece_kind(V)",
            "piece.number": {"domain": f"0..{PIECES}"},
        }
        changes |= {
            "brains.player.ground": "once",
            "brains.player.split": ["next.kind"],
            "brains.player.facts": facts,
        }
    scene, lasted = loopengine.load_scene("tetris", brain={"player": preset}, set=changes), []
    with loopengine.build_engine(scene, virtual=True) as engine:
        for seed in SEEDS:
            engine.reset(seed)
            while not engine.world.game.over:
                engine.tick()
            lasted.append(engine.world.game.result()["pieces"])
            if stop_at_loss and lasted[-1] < PIECES:
                break
    return lasted


def survived(lasted: list[int]) -> int:
    return lasted.count(PIECES)


def highest(preset: str) -> str:
    """The highest latency that the preset survives, and how it fared 10 ticks above that."""
    above = ""
    for latency in range(100, -1, -10):
        lasted = games(preset, latency)
        if survived(lasted) == len(SEEDS):
            return f"{latency} ticks{above}"
        above = f" (at {latency}, game {len(lasted)} is lost)"
    return "none"


def measure() -> list[Figure]:
    ahead, strong = (games(preset, TARGET_LATENCY, False) for preset in ("asp-ahead", "asp-strong"))
    ahead_limit, strong_limit = highest("asp-ahead"), highest("asp-strong")
    return [
        Figure(
            f"Games that last {PIECES:,} pieces, {TARGET_LATENCY} ticks late",
            f"`asp-ahead`: {survived(ahead)} of {len(SEEDS)}",
            f"`asp-strong`: {survived(strong)}, and {sum(strong) / len(strong):.0f} pieces on average",
            "all, where `asp-strong` dies",
            survived(ahead) == len(SEEDS) > survived(strong),
        ),
        Figure(
            "The highest latency survived", f"`asp-ahead`: {ahead_limit}", f"`asp-strong`: {strong_limit}"
        ),
    ]


if __name__ == "__main__":
    main(measure, long=True)
