"""Lays out a window's frame: the game, and the panel beside it."""

import math
import time

from .painter import Painter, Patch
from .panel import WIDTH, draw_panel
from .viewer import Screen, Viewer

SIZE = (1280, 720)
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

    def present(self, viewer: Viewer) -> None:
        self.patches(viewer)

    def patches(self, viewer: Viewer) -> list[Patch]:
        """The areas that have changed since the previous frame."""
        if self._layout != (viewer, self.size, self._panel_width(viewer)):
            self.prepare(viewer)
        patches, self._waiting = self._waiting, []
        width, height = self.size
        return patches + self._game.paint(viewer.picture(), (width - self._panel_width(viewer), height))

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
