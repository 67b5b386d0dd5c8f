"""Flags for link cutting

Networked matches of `pong-net` under the virtual clock, of at most two minutes. The cheats cut their uplink on a
timer, or at irregular times that all lie in the second before a ball. The honest links are synthetic and cellular-like:
40 ms each way with jitter and bursts of loss, and stalls at random times whose lengths are log-normal. No recorded
link was at hand. The seeds were not used to choose any threshold.
"""

import logging
import math
from statistics import median

from figures import Figure, main

import loopengine
from loopengine import Rng, build_engine, load_scene

FIRST_SEED, TICKS = 720_000, 6000
TIMERS = ((1100, 1200), (1000, 2000), (2000, 3000), (700, 1200))
"""For how many ms, in every so many."""
CELLULAR = {"delay_ms": 40, "jitter_ms": 25, "loss": 0.02, "burst": 5}
STALLS = ((15, 0.4), (5, 0.5), (2, 0.6))
"""The mean seconds between two stalls, and a stall's median length."""


def flagged_after(seed: int, player: str, changes: dict) -> float | None:
    logging.getLogger("loopengine").disabled = True
    report = loopengine.run(
        "pong-net", view="none", fast=True, seed=seed, ticks=TICKS, brain={"left": player}, set=changes
    )
    flags = report["brains"]["monitor"]["findings"]["flags"]
    return next((flag["tick"] / 50 for flag in flags if flag["cheat"] == "link cutting"), None)


def stalls(seed: int, gap: float, length: float) -> list[dict]:
    rng, outages, now = Rng(seed), [], 0.0
    while now < TICKS / 50:
        now -= gap * math.log(1 - rng.random())
        outages.append({"at_ms": 1000 * now, "for_ms": 1000 * length * math.exp(rng.gauss(0, 0.7))})
        now += outages[-1]["for_ms"] / 1000
    return outages


def before_balls(seed: int) -> list[dict]:
    """Two players who never miss, so the times of the balls are known beforehand."""
    rng, outages = Rng(seed), []
    with build_engine(
        load_scene("pong", seed=seed, brain={"left": "goal", "right": "goal"}), virtual=True
    ) as engine:
        for tick in range(TICKS):
            hits = engine.world.game.state.left.hits
            engine.tick()
            if engine.world.game.state.left.hits > hits and rng.random() < 0.6:
                outages.append({"at_ms": 20 * tick - rng.uniform(600, 800), "for_ms": rng.uniform(500, 600)})
    return outages


def figure(what: str, times: list[float | None], target: str, met) -> Figure:
    flagged = [time for time in times if time is not None]
    after = f", after a median of {median(flagged):.0f} s" if flagged else ""
    return Figure(what, f"{len(flagged)} of {len(times)}{after}", "", target, met(len(flagged) / len(times)))


def measure() -> list[Figure]:
    seeds, cut = iter(range(FIRST_SEED, FIRST_SEED + 1000)), "net.clients.left.up.outages"
    timed = [
        flagged_after(next(seeds), player, {cut: [{"at_ms": 0, "for_ms": gone, "every_ms": every}]})
        for gone, every in TIMERS
        for player in ("idle", "random", "bot")
    ]
    convenient = [
        flagged_after(seed := next(seeds), "goal", {cut: before_balls(seed), "brains.right": "goal"})
        for _ in range(6)
    ]
    honest = [
        flagged_after(
            seed := next(seeds),
            "bot",
            {"net.link": CELLULAR}
            | {
                f"net.clients.{slot}.link.outages": stalls(2 * seed + n, *kind)
                for n, slot in enumerate(("left", "right"))
            },
        )
        for kind in STALLS
        for _ in range(10)
    ]
    return [
        figure("Flagged: an uplink that is cut on a timer", timed, "all", lambda share: share == 1),
        figure("Flagged: an uplink that is cut before balls", convenient, "all", lambda share: share == 1),
        figure(
            "Flagged: matches of two honest cellular-like links", honest, "none", lambda share: share == 0
        ),
    ]


if __name__ == "__main__":
    main(measure, long=True)
