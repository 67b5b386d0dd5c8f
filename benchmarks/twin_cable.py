"""Pulling the cable does not pay

The share of balls that a player returns against a `bot`, with new styles, after a minute of its own play. Then
it stays connected, or `lstm` stands in for one second in every two, or for good. Each way plays the same 64
seeds for three minutes. The change is paired by seed, with its 95% interval; the target is that no gain is
shown.
"""

from figures import Figure, main

from loopengine import Decision, build_engine, load_scene
from loopengine.measure.intervals import mean_interval, paired_interval
from loopengine.plugin import LogSource, Slot

SEEDS = range(910_001, 910_065)
OWN, TICKS = 3000, 12_000
PLAYERS = {"`bot`": "bot", "a poor `bot`": {"preset": "bot", "aim_error": 0.8}, "`random`": "random"}
OUTAGES = {"half the time": lambda tick: tick % 100 < 50, "for good": lambda tick: True}


def cable(spec, world, mode, log):
    """The slot as a server has it: its answers are those that the log has heard."""
    return Slot(spec.untimed(), world, mode, log)


def returned(player, seed: int, is_out) -> float:
    changes = {"game.points": 1000, "brains.left.fallback": "lstm"}
    scene = load_scene("pong", brain={"left": player}, set=changes, seed=seed)
    log, alone = LogSource(), load_scene(scene, set={"brains.left.fallback": None, "brains.right": None})
    with (
        build_engine(scene, virtual=True, makers={"left": lambda *slot: cable(*slot, log)}) as engine,
        build_engine(alone, virtual=True, world=engine.world) as client,
    ):
        counts = []
        for ticks in (OWN, TICKS - OWN):
            for _ in range(ticks):
                # The player goes on playing, but is not heard while it is out.
                tick, own = engine.world.tick, client.gather().get("left")
                log.entries = {} if tick >= OWN and is_out(tick) else {tick: own and Decision(own.set)}
                engine.tick()
            counts.append((engine.world.game.state.left.hits, engine.world.game.state.score.right))
    hits, misses = (after - before for before, after in zip(*counts, strict=True))
    return 100 * hits / (hits + misses)


def measure() -> list[Figure]:
    figures = []
    for name, player in PLAYERS.items():
        connected = [returned(player, seed, lambda tick: False) for seed in SEEDS]
        for when, is_out in OUTAGES.items():
            absent = [returned(player, seed, is_out) for seed in SEEDS]
            gain = paired_interval(absent, connected)
            figures.append(
                Figure(
                    f"Balls returned for {name}, gone {when}",
                    f"{mean_interval(absent).mean:.1f}% ({gain.text()} points)",
                    f"connected: {mean_interval(connected).mean:.1f}%",
                    "no gain",
                    gain.low <= 0,
                )
            )
    return figures


if __name__ == "__main__":
    main(measure, long=True)
