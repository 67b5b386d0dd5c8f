"""Cutting the link does not pay

In Pong, the share of points that a player wins in whole matches against a `bot`. In the race, the distance that a car
covers in 40 s, as a share of what `goal` covers. Outages run from the first tick, and `lstm` stands in at once, with
no rewind to shorten them. Each pattern plays the same seeds as the connected player. The gain is paired by seed, with
its 95% interval. All players are scripted.
"""

import contextlib
from collections.abc import Iterator

from figures import Figure, main

from loopengine import Decision, build_engine, load_scene
from loopengine.measure.intervals import mean_interval, paired_interval
from loopengine.plugin import LogSource, Slot

FIRST_SEED, LONGEST, RACE_TICKS = 910_001, 10_000, 2000
PONG = {
    "`idle`": ("idle", 20),
    "`random`": ("random", 100),
    "a poor `bot`": ({"preset": "bot", "aim_error": 0.8}, 50),
    "`bot`": ("bot", 40),
}
RACE = {"`idle`": ("idle", 1), "`random`": ("random", 6), "`late`": ("late", 6)}
"""Each player with its number of seeds."""
PATTERNS = {
    "1.1 s in every 1.2": lambda tick, state: tick % 60 < 55,
    "1 s in every 2": lambda tick, state: tick % 100 >= 50,
    "for good after 10 s": lambda tick, state: tick >= 500,
}


def ball_is_near(tick, state) -> bool:
    return state.ball.velocity.x < 0 and state.ball.position.x < -0.5


PONG_PATTERNS = PATTERNS | {
    "whenever the ball is near": ball_is_near,
    "for one ball in three": lambda tick, state: (
        (state.left.hits + state.score.right) % 3 == 2 and ball_is_near(tick, state)
    ),
}


def endings(game: str, slot: str, player, seeds: int, is_out, ticks: int, others: dict) -> Iterator:
    """The last state of each match. The player goes on playing, but is not heard while it is out."""
    scene = load_scene(game, brain={slot: player} | others, set={f"brains.{slot}.fallback": "lstm"})
    alone = {f"brains.{name}": None for name in scene.brains if name != slot}
    log = LogSource()
    makers = {slot: lambda spec, world, mode: Slot(spec.untimed(), world, mode, log)}
    with contextlib.ExitStack() as stack:
        engine = stack.enter_context(build_engine(scene, virtual=True, makers=makers))
        own = load_scene(scene, set=alone | {f"brains.{slot}.fallback": None})
        client, world = stack.enter_context(build_engine(own, virtual=True, world=engine.world)), engine.world
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            client.reset(seed)
            engine.reset(seed)
            held = {}
            while world.tick < ticks and not engine.over:
                # As a client does, it sends all that it holds when it is back.
                held |= decision.set if (decision := client.gather().get(slot)) else {}
                log.entries = {} if is_out(world.tick, world.game.state) else {world.tick: Decision(held)}
                engine.tick()
            yield world.game.state


def points(player, seeds: int, is_out) -> list[float]:
    scores = (state.score for state in endings("pong", "left", player, seeds, is_out, LONGEST, {}))
    return [100 * score.left / (score.left + score.right) for score in scores]


def distances(player, seeds: int, is_out) -> list[float]:
    others = dict.fromkeys(("blue", "green", "gold"), "goal")
    states = endings("race", "red", player, seeds, is_out, RACE_TICKS, others)
    return [100 * state.red.progress / max(state.blue.progress, state.green.progress) for state in states]


def gains(what: str, play, players: dict, patterns: dict) -> Iterator[Figure]:
    for name, (player, seeds) in players.items():
        connected = play(player, seeds, lambda tick, state: False)
        for when, is_out in patterns.items():
            absent = play(player, seeds, is_out)
            gain = paired_interval(absent, connected)
            yield Figure(
                f"{what} {name}, gone {when}",
                f"{mean_interval(absent).mean:.1f}% ({gain.text()} points)",
                f"connected: {mean_interval(connected).mean:.1f}%",
                "at most +1",
                gain.mean <= 1,
            )


def measure() -> list[Figure]:
    return [
        *gains("Points won by", points, PONG, PONG_PATTERNS),
        *gains("Distance of", distances, RACE, PATTERNS),
    ]


if __name__ == "__main__":
    main(measure, long=True)
