"""Lays out a window's frame: the game, and the panel beside it."""

import math
import time

from ..core.picture import Picture, Sprite
from .layers import Layer
from .painter import Painter, Patch
from .panel import WIDTH, draw_panel
from .rasterizer import Box
from .viewer import Screen, Viewer

SIZE = (1280, 720)
MANY_SPRITES = 200
"""From this many sprites in a layer, OpenGL draws them faster than the painter does."""
_PANEL_SECONDS = 0.1
_PANEL_HEIGHT, _LEAST_ZOOM = 680, 0.75
"""The height in points of a panel with three slots, and the smallest zoom at which its text is legible."""


class Compositor(Screen):
    """Paints frames in memory. A window displays its `patches`; alone, it is the screen of `bench --view none`."""

    def __init__(self) -> None:
        self.size, self.pixel_ratio = SIZE, 1.0
        self._layout: tuple[Viewer, tuple[int, int], int] | None = None
        self._waiting: list[Patch] = []
        self._panel_due = 0.0
        self.picture = Picture(1, 1)
        """The game's picture in the last frame."""
        self.box: Box = (0, 0, 1, 1)
        """The pixels of that picture."""
        self.blank = False
        """Whether the last frame's patches hold nothing of the game but its background."""
        self.unpainted: list[Layer] = []
        """The layers that the last frame left for the window to draw over its patches."""

    def present(self, viewer: Viewer) -> None:
        self.patches(viewer)

    def patches(self, viewer: Viewer, leave_sprites: bool = False) -> list[Patch]:
        """The areas that have changed since the previous frame. With `leave_sprites`, many sprites stay `unpainted`."""
        if self._layout != (viewer, self.size, self._panel_width(viewer)):
            self.prepare(viewer)
        patches, self._waiting = self._waiting, []
        self.picture, size = viewer.picture(), (self.size[0] - self._panel_width(viewer), self.size[1])
        layers = self._game.layers(self.picture, size)
        self.box = layers[0].viewport.box
        layers, self.unpainted = _split_at_sprites(layers) if leave_sprites else (layers, [])
        self.blank = not any(layer.shapes for layer in layers)
        return patches + self._game.paint_layers(layers, self.picture.background, size)

    def prepare(self, viewer: Viewer) -> None:
        """Paint the panel for the next frame, ten times a second."""
        (width, height), panel, now = self.size, self._panel_width(viewer), time.perf_counter()
        if self._layout != (viewer, self.size, panel):
            self._layout, self._panel_due, self._waiting = (viewer, self.size, panel), 0.0, []
            self._game, self._panel = Painter(), Painter(bold=False, integer_scale_from=math.inf)
        if panel and now >= self._panel_due:
            self._panel_due = now + _PANEL_SECONDS
            patches = self._panel.paint(draw_panel(viewer, height * WIDTH / panel), (panel, height))
            self._waiting += [Patch(x + width - panel, y, image) for x, y, image in patches]

    def _panel_width(self, viewer: Viewer) -> int:
        """In a low window the panel shrinks, and in a narrow one the game has all the room."""
        zoom = min(self.pixel_ratio, max(_LEAST_ZOOM * self.pixel_ratio, self.size[1] / _PANEL_HEIGHT))
        wide = round(WIDTH * zoom)
        return wide if viewer.panel_shown and self.size[0] >= 1.8 * wide else 0


def _split_at_sprites(layers: list[Layer]) -> tuple[list[Layer], list[Layer]]:
    """Cuts the layers before the first sprite of the first layer that has many."""
    for index, layer in enumerate(layers):
        if (
            len(layer.shapes) >= MANY_SPRITES
            and (kinds := list(map(type, layer.shapes))).count(Sprite) >= MANY_SPRITES
        ):
            first = kinds.index(Sprite)
            under, over = (
                layer._replace(shapes=part) for part in (layer.shapes[:first], layer.shapes[first:])
            )
            return [*layers[:index], under], [over, *layers[index + 1 :]]
    return layers, []
