"""Pong played late

Whole matches to 10 against `bot` under the virtual clock, on 30 seeds, half on each side. Each player stands beside
itself without the feature: `ppo` without `anticipate`, and `planner` with one write an answer in place of its chunk.

A serve reaches a paddle 1.2 s after it is drawn, at one of two spots that are too far apart to cover in 0.2 s. A player
that is a second late and cannot see chance therefore loses a quarter of all points to serves, and 3:1 is the most
that it can expect. `serve_delay: 1` shows each serve a second earlier. With `--save` this also draws
[score against latency](latency.png), from the first 10 seeds.
"""

import functools
import sys
from pathlib import Path

from figures import Figure, main

from loopengine import Decision, build_engine, load_scene
from loopengine.brains.scripted.planner import Planner

SEEDS = range(7000, 7030)
MAX_TICKS = 100_000
MS_A_TICK = 20
PLOT = Path(__file__).parents[1] / "docs" / "latency.png"


class OneWrite(Planner):
    """The planner without chunks: it writes only the move for the tick on which it lands."""

    def think(self, percept):
        writes = super().think(percept).chunk[self.request.lands - percept.tick]
        self.restore({})
        return Decision(set=writes)


PLAYERS = {
    "ppo": {"preset": "ppo"},
    "ppo, anticipating": {"preset": "ppo", "anticipate": True},
    "planner, one write an answer": {"preset": "planner", "type": OneWrite},
    "planner": {"preset": "planner"},
}


def sides(seed):
    return ("right", "left") if seed % 2 else ("left", "right")


def scene(player, ms, seed, serve_delay=0, **keys):
    side = sides(seed)[0]
    changes = {f"brains.{side}.{key}": one for key, one in {"latency_ticks": ms // MS_A_TICK, **keys}.items()}
    changes["game.serve_delay"] = serve_delay
    return load_scene("pong", brain={side: PLAYERS[player]}, set=changes, seed=seed)


def points(engine):
    """For the player, and against it."""
    return [engine.world.result()[side] for side in sides(engine.world.seed)]


@functools.cache
def match(player, ms, seed, serve_delay):
    with build_engine(scene(player, ms, seed, serve_delay, executor="inline"), virtual=True) as engine:
        while not engine.over and engine.world.tick < MAX_TICKS:
            engine.tick()
        return points(engine)


def summary(matches):
    scored, conceded = map(sum, zip(*matches, strict=True))
    ratio = f" ({scored / conceded:.2f}:1)" if conceded else ""
    return f"points {scored}:{conceded}{ratio}; ahead in {sum(a > b for a, b in matches)} of {len(matches)} matches"


def figure(what, matches, baseline, ratio=None):
    scored, conceded = map(sum, zip(*matches, strict=True))
    target = f"{ratio}:1 in points" if ratio else ""
    return Figure(what, summary(matches), summary(baseline), target, ratio and scored >= ratio * conceded)


def compare(what, player, baseline, ms, ratio=None, serve_delay=0):
    played = ([match(one, ms, seed, serve_delay) for seed in SEEDS] for one in (player, baseline))
    return figure(what, *played, ratio)


def draw():
    from matplotlib.figure import Figure as Canvas

    canvas = Canvas(figsize=(7.5, 3.9), dpi=110, layout="constrained")
    axes, latencies = canvas.subplots(), (0, 100, 200, 300, 400, 500, 700, 1000)
    styles = {
        "ppo": "C0o--",
        "ppo, anticipating": "C0o-",
        "planner, one write an answer": "C1s--",
        "planner": "C1s-",
    }
    for player, style in reversed(styles.items()):
        totals = [
            list(map(sum, zip(*(match(player, ms, seed, 0) for seed in SEEDS[:10]), strict=True)))
            for ms in latencies
        ]
        label = "planner, in chunks" if player == "planner" else player
        axes.plot(latencies, [100 * a / (a + b) for a, b in totals], style, label=label, markersize=4)
    axes.set(
        title="Pong against the scripted bot", xlabel="Latency (ms)", ylabel="Points won (%)", ylim=(0, 104)
    )
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    canvas.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9, handlelength=3)
    canvas.savefig(PLOT)


def measure() -> list[Figure]:
    chunks = "planner", "planner, one write an answer", 1000
    figures = [
        compare("`ppo` with `anticipate`, 300 ms late", "ppo, anticipating", "ppo", 300, ratio=2),
        compare("`planner`, 1 s late", *chunks, ratio=4),
        compare("`planner`, 1 s late, with `serve_delay: 1`", *chunks, serve_delay=1),
    ]
    if "--save" in sys.argv:
        draw()
    return figures


if __name__ == "__main__":
    main(measure, long=True)
