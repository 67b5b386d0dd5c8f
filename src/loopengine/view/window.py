"""The arcade window. Importing this module takes about a second and needs a display."""

import contextlib
import gc
import sys
from collections.abc import Iterable, Iterator

import pyglet

# Checking for errors after every OpenGL call is for debugging, and is read when pyglet.gl is imported.
pyglet.options.debug_gl = False

import arcade  # noqa: E402
from pyglet import gl  # noqa: E402
from pyglet.window import key  # noqa: E402

from .stage import SIZE, Stage  # noqa: E402
from .viewer import CLOSE, FRAME_RATE, KeyEvent, Viewer  # noqa: E402

_RENAMED = {"return": "enter", "add": "+", "subtract": "-"}
_SCREEN_SHARE = 0.85
"""The rest is for the title bar and the task bar."""
_SETTLING_FRAMES = 4
"""After a resize, the driver may replace its buffers a few frames late."""


class Window(arcade.Window):
    """Keeps the last frame in a texture, writes what changed into it, and copies it to the screen.

    It has no antialiasing, since sprites come with smooth edges, and no vertical sync, which would hold up
    ticks. Arcade's own event loop and clocks are not used.
    """

    frame_rate: float = FRAME_RATE

    def __init__(self, title: str, visible: bool = True) -> None:
        self._key_events: list[KeyEvent] = []
        self._held: set[str] = set()
        self.stage, self._whole_frames = Stage(), 0
        size = _first_size()
        super().__init__(*size, title, resizable=True, antialiasing=False, vsync=False, visible=visible)
        self._frame = self._new_frame()
        # Mesa's software driver shows a copy of its one back buffer, and filling that takes most of a frame.
        self._keeps_back_buffer = self.renderer.startswith("llvmpipe")

    @property
    def renderer(self) -> str:
        return str(self.ctx.info.RENDERER)

    def settle(self) -> None:
        """Get the slow frames of a new window over with, before there is a tick for them to delay."""
        # As pyglet's own loop does first. On macOS, this brings the window to the front and gives it the keys.
        pyglet.app.platform_event_loop.start()
        for _ in range(_SETTLING_FRAMES):
            self.dispatch_events()
            self.clear()
            self.flip()
        self._whole_frames = 0

    def poll(self) -> Iterable[KeyEvent]:
        self.dispatch_events()
        events, self._key_events = self._key_events, []
        return events

    def present(self, viewer: Viewer) -> None:
        if self._pixels() != self.stage.size or self.scale != self.stage.pixel_ratio:
            self._frame = self._new_frame()
        texture, patches = self._frame.color_attachments[0], self.stage.patches(viewer)
        for x, y, image in patches:
            texture.write(image.tobytes("raw", "RGBX"), viewport=(x, y, *image.size))
        boxes = [(x, y, x + image.width, y + image.height) for x, y, image in patches]
        if self._whole_frames or not self._keeps_back_buffer:
            boxes, self._whole_frames = [(0, 0, *self.stage.size)], max(0, self._whole_frames - 1)
        gl.glDisable(gl.GL_SCISSOR_TEST)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._frame.glo)  # type: ignore[attr-defined]
        height = self.stage.size[1]
        for left, top, right, bottom in boxes:
            # Images count rows from the top, and OpenGL from the bottom.
            to = left, height - top, right, height - bottom
            gl.glBlitFramebuffer(left, top, right, bottom, *to, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, 0)
        self.flip()

    def rest(self, viewer: Viewer) -> None:
        self.stage.rest(viewer)

    def draw(self, dt: float) -> None:
        """Windows has pyglet call this while the window is dragged. Arcade's would flip to a stale buffer."""

    def on_key_press(self, symbol: int | None, modifiers: int) -> None:
        if name := _key_name(symbol):
            self._held.add(name)
            self._key_events.append(KeyEvent(name, True))

    def on_key_release(self, symbol: int | None, modifiers: int) -> None:
        if name := _key_name(symbol):
            self._held.discard(name)
            self._key_events.append(KeyEvent(name, False))

    def on_deactivate(self) -> None:
        """Keys that are let go in another window would otherwise stay down."""
        self._key_events += [KeyEvent(name, False) for name in self._held]
        self._held.clear()

    def on_resize(self, width: int, height: int) -> None:
        self._whole_frames = _SETTLING_FRAMES

    def on_close(self) -> None:
        self._key_events.append(KeyEvent(CLOSE, True))

    def _pixels(self) -> tuple[int, int]:
        width, height = self.get_framebuffer_size()
        return max(1, width), max(1, height)

    def _new_frame(self) -> arcade.gl.Framebuffer:
        self.stage, self._whole_frames = Stage(), _SETTLING_FRAMES
        self.stage.size, self.stage.pixel_ratio = self._pixels(), self.scale
        return self.ctx.framebuffer(color_attachments=[self.ctx.texture(self.stage.size, components=4)])


def _first_size() -> tuple[int, int]:
    """`SIZE` in points, or less where a dense screen would scale that up past its edges."""
    if arcade.headless or sys.platform == "darwin":
        return SIZE
    screen = pyglet.display.get_display().get_default_screen()
    if (scale := screen.get_scale()) <= 1:
        return SIZE
    share = min(1, _SCREEN_SHARE * min(screen.width / SIZE[0], screen.height / SIZE[1]) / scale)
    return round(SIZE[0] * share), round(SIZE[1] * share)


def _key_name(symbol: int | None) -> str | None:
    # On macOS, a key that pyglet does not know has no symbol.
    if symbol is None:
        return None
    if 32 < symbol < 127:
        return chr(symbol).lower()
    name = key.symbol_string(symbol).lower().removeprefix("num_")
    return _RENAMED.get(name, name)


@contextlib.contextmanager
def open_window(title: str) -> Iterator[Window]:
    window = Window(f"{title} - loopengine")
    # A full collection would walk all of arcade's objects, and take longer than a frame.
    gc.freeze()
    try:
        window.settle()
        yield window
    finally:
        gc.unfreeze()
        window.close()
