"""1,000 moving, turning sprites.

A game plays in real time in a window of 1280x720 on Xvfb and Mesa's software driver, panel included, at 60 ticks a
second. Every sprite moves and turns on every tick, and frames are interpolated. The frame rate is the mean of three
rounds of 2 s, first at the usual cap of 60 and then uncapped. CPU time is that of the whole process in the capped
rounds, with the game's ticks and the driver's threads.
"""

import random
import statistics
import tempfile
import time
from pathlib import Path

from figures import Figure, main
from PIL import Image, ImageDraw
from view_display import software_display

from loopengine import Game, Picture, Sprite, Text, build_engine, load_scene
from loopengine.loop.game_loop import GameLoop
from loopengine.view.viewer import Viewer

COUNT, WIDTH, HEIGHT = 1000, 980, 720
CASES = {"32 pixels wide": False, "16 to 48 pixels wide, each in its own colour": True}


def swarm(folder, varied):
    rng = random.Random(1)
    images = [str(folder / f"{corners}.png") for corners in range(3, 7)]
    for corners, file in enumerate(images, 3):
        image = Image.new("RGBA", (64, 64))
        ImageDraw.Draw(image).regular_polygon(
            (32, 32, 31), corners, fill=(255, 40 * corners, 90), outline="white"
        )
        image.save(file)
    sizes = [rng.uniform(16, 48) if varied else 32 for _ in range(COUNT)]
    colors = [tuple(rng.randrange(99, 256) if varied else 255 for _ in range(3)) for _ in range(COUNT)]
    ways = [[rng.uniform(-200, 200) for _ in range(3)] for _ in range(COUNT)]

    class Swarm(Game):
        assets = images

        def reset(self, seed):
            self.state = {"bodies": [[rng.uniform(0, WIDTH), rng.uniform(0, HEIGHT), 0.0] for _ in ways]}

        def step(self, dt):
            self.state["bodies"] = [
                [(x + dx * dt) % WIDTH, (y + dy * dt) % HEIGHT, angle + spin * dt]
                for (x, y, angle), (dx, dy, spin) in zip(self.state["bodies"], ways, strict=True)
            ]

        def draw(self):
            sprites = [
                Sprite(x, y, sizes[n], sizes[n], images[n % 4], angle, colors[n], key=n)
                for n, (x, y, angle) in enumerate(self.state["bodies"])
            ]
            return Picture(
                WIDTH, HEIGHT, sprites, hud=(Text(WIDTH / 2, HEIGHT - 30, f"{COUNT} sprites", 24),)
            )

    return Swarm


def play(game, window, capped):
    """Frames a second, and CPU milliseconds a frame."""
    frames = []
    with build_engine(load_scene({"game": game})) as engine:
        viewer = Viewer(GameLoop(engine, seconds=2))
        viewer.play(window, capped, lambda _, out: frames.append((out, time.process_time())))
    (first, cpu_first), (last, cpu_last) = frames[0], frames[-1]
    return (len(frames) - 1) / (last - first), 1000 * (cpu_last - cpu_first) / (len(frames) - 1)


def measure() -> list[Figure]:
    figures = []
    with software_display(), tempfile.TemporaryDirectory() as folder:
        from loopengine.view.window import open_window

        with open_window("sprites") as window:
            for what, varied in CASES.items():
                game = swarm(Path(folder), varied)
                fps, cpu = map(
                    statistics.mean, zip(*[play(game, window, True) for _ in range(3)], strict=True)
                )
                most = statistics.mean(play(game, window, False)[0] for _ in range(3))
                value = f"{fps:.1f} fps, {cpu:.1f} ms of CPU a frame"
                figures.append(Figure(what, value, f"{most:.0f} fps uncapped", "60 fps", fps > 59))
    return figures


if __name__ == "__main__":
    main(measure)
