"""Drawing, uncapped.

Each game plays in real time in a window of 1280x720 on Xvfb and Mesa's software driver, panel included, and frames
are drawn as fast as they can be. The baseline draws the same interpolated pictures in the same window as arcade
recommends: one `SpriteList` and kept `Text` objects, updated only where a shape changed, with no antialiasing, and
with no panel. Three interleaved rounds of 1.5 s, from a game that has run for 600 ticks.
"""

import itertools

from figures import Figure, main
from view_display import software_display

from loopengine import Circle, Rect, Text, build_engine, build_world, load_scene
from loopengine.loop.game_loop import GameLoop
from loopengine.measure.intervals import mean_interval
from loopengine.view.rasterizer import Viewport
from loopengine.view.viewer import Viewer

SCENES = {"Tetris": ("tetris", {"player": "heuristic"}), "Pong": ("pong", {})}


class SpriteListScreen:
    frame_rate = 60

    def __init__(self, window):
        import arcade

        self.arcade, self.window, self.poll, self.run = arcade, window, window.poll, window.run
        self.sprites, self.shown, self.texts = arcade.SpriteList(), [], {}
        self.square = arcade.SpriteSolidColor(8, 8).texture
        self.disc = arcade.make_circle_texture(128, (255, 255, 255, 255))

    def prepare(self, viewer):
        pass

    def present(self, viewer):
        picture = viewer.picture()
        viewport = Viewport.fit(picture, (1280, 720), 8)
        shapes = [shape for shape in picture.shapes if isinstance(shape, Rect | Circle)]
        while len(self.sprites) < len(shapes):
            self.sprites.append(self.arcade.BasicSprite(self.square))
        for sprite, shape, old in itertools.zip_longest(self.sprites, shapes, self.shown):
            if shape != old:
                sprite.visible = shape is not None
                if shape is not None:
                    self.place(sprite, shape, viewport)
        self.shown = shapes
        self.window.clear(picture.background)
        self.sprites.draw()
        for index, text in enumerate(shape for shape in picture.shapes if isinstance(shape, Text)):
            if index not in self.texts:
                x, y = viewport.pixel(text.x, text.y)
                self.texts[index] = self.arcade.Text(
                    "", x, 720 - y, text.color, text.size * viewport.scale * 0.75
                )
            self.texts[index].text = text.text
            self.texts[index].draw()
        self.window.flip()

    def place(self, sprite, shape, viewport):
        is_disc, (x, y) = isinstance(shape, Circle), viewport.pixel(shape.x, shape.y)
        size = (2 * shape.radius,) * 2 if is_disc else (shape.width, shape.height)
        sprite.texture = self.disc if is_disc else self.square
        sprite.color, sprite.position = (*shape.color, 255)[:4], (x, 720 - y)
        sprite.size = size[0] * viewport.scale, size[1] * viewport.scale


def fps(scene, screen):
    with build_engine(scene, virtual=True, world=build_world(scene)) as engine:
        GameLoop(engine, fast=True, ticks=600).run()
        times = []
        Viewer(GameLoop(engine, seconds=1.5)).play(screen, False, lambda _, out: times.append(out))
    return (len(times) - 1) / (times[-1] - times[0])


def measure() -> list[Figure]:
    figures = []
    with software_display():
        from loopengine.view.window import open_window

        for game, (name, brain) in SCENES.items():
            scene = load_scene(name, brain=brain)
            with open_window(game) as window:
                rounds = [(fps(scene, window), fps(scene, SpriteListScreen(window))) for _ in range(3)]
            ours, theirs = (mean_interval(side) for side in zip(*rounds, strict=True))
            baseline = f"{theirs.text(0)} fps by SpriteList"
            figures.append(Figure(game, f"{ours.text(0)} fps", baseline, "over 200 fps", ours.mean > 200))
    return figures


if __name__ == "__main__":
    main(measure)
