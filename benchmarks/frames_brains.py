"""Frames with each bundled brain.

`loopengine bench` in a window of 1280x720 on Xvfb and Mesa's software driver, capped at 60 fps, for every preset of
each game that is a player; in Pong it plays on the left, against `bot`. The twin and the cheat monitor watch two bots.
Each line plays 8 s in four rounds, interleaved with a baseline that replays its decisions with no brain. p99 is over
the frames of all rounds, so it rests on about five frames, and other work on the machine moves it either way.
"""

from importlib import resources

from figures import Figure, main
from view_display import software_display

from loopengine import load_scene
from loopengine.measure.bench import bench

SLOTS = {"tetris": "player", "pong": "left"}
WATCHERS = {
    "two `lstm` fallbacks": ["brains.left.fallback=lstm", "brains.right.fallback=lstm"],
    "`monitor`": ["brains.monitor=monitor"],
}


def players(game, slot):
    files = (resources.files("loopengine.configs") / "brains" / game).iterdir()
    presets = sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))
    return [name for name in presets if load_scene(game, brain={slot: name}).brains[slot].brain.plays]


def figure_of(what, variant):
    sides = [(variant[side]["fps"], variant[side]["frame_ms"]["p99"]) for side in ("brains", "baseline")]
    (fps, p99), (base_fps, base_p99) = sides
    texts = ["{:.2f} fps, p99 {:.2f} ms".format(*side) for side in sides]
    return Figure(what, *texts, "within 1% and 1 ms", fps >= 0.99 * base_fps and p99 <= base_p99 + 1)


def measure() -> list[Figure]:
    figures = []
    with software_display():
        for game, slot in SLOTS.items():
            names = players(game, slot)
            report = bench(game, seconds=8, view="window", brain=[f"{slot}={name}" for name in names])
            for name, variant in zip(names, report["variants"], strict=True):
                figures.append(figure_of(f"{game}, `{name}`", variant))
        for what, overrides in WATCHERS.items():
            figures.append(figure_of(f"pong, {what}", bench("pong", seconds=8, view="window", set=overrides)))
    return figures


if __name__ == "__main__":
    main(measure, long=True)
