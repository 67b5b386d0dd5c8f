"""Frames with each bundled brain.

`loopengine bench` in a window of 1280x720 on Xvfb and Mesa's software driver, capped at 60 fps, for every preset
that a game's folder of presets holds; in Pong it plays on the left, against `bot`. Each plays 8 s in four rounds,
interleaved with a baseline that replays its decisions with no brain. p99 is over the frames of all rounds.
"""

from importlib import resources

from figures import Figure, main
from view_display import software_display

from loopengine.measure.bench import bench

SLOTS = {"tetris": "player", "pong": "left"}


def figure_of(what, variant):
    sides = [(variant[side]["fps"], variant[side]["frame_ms"]["p99"]) for side in ("brains", "baseline")]
    (fps, p99), (base_fps, base_p99) = sides
    texts = ["{:.2f} fps, p99 {:.2f} ms".format(*side) for side in sides]
    return Figure(what, *texts, "within 1% and 1 ms", fps >= 0.99 * base_fps and p99 <= base_p99 + 1)


def measure() -> list[Figure]:
    figures = []
    with software_display():
        for game, slot in SLOTS.items():
            files = (resources.files("loopengine.configs") / "brains" / game).iterdir()
            presets = sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))
            report = bench(game, seconds=8, view="window", brain=[f"{slot}={name}" for name in presets])
            for name, variant in zip(presets, report["variants"], strict=True):
                figures.append(figure_of(f"{game}, `{name}`", variant))
        report = bench("pong-net", seconds=8, view="window")
        fallback = report["variants"][0]["slots"]["left's fallback"]["brain"]
        figures.append(figure_of(f"pong, with two `{fallback}` fallbacks watching", report))
    return figures


if __name__ == "__main__":
    main(measure, long=True)
