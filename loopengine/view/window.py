"""The arcade window. Importing this module takes about a second and needs a display."""

import contextlib
import gc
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


class Window(arcade.Window):
    """Keeps the last frame in a texture, writes what changed into it, and copies it to the screen.

    It has no antialiasing, since sprites come with smooth edges, and no vertical sync, which would hold up
    ticks. Arcade's own event loop and clocks are not used.
    """

    frame_rate: float = FRAME_RATE

    def __init__(self, title: str, visible: bool = True) -> None:
        self._key_events: list[KeyEvent] = []
        self._held: set[str] = set()
        self.stage = Stage()
        super().__init__(*SIZE, title, resizable=True, antialiasing=False, vsync=False, visible=visible)
        self._frame = self._new_frame()

    @property
    def renderer(self) -> str:
        return str(self.ctx.info.RENDERER)

    def poll(self) -> Iterable[KeyEvent]:
        self.dispatch_events()
        events, self._key_events = self._key_events, []
        return events

    def present(self, viewer: Viewer) -> None:
        self.compose(viewer)
        self.flip()

    def compose(self, viewer: Viewer) -> None:
        """Put the frame in the back buffer."""
        if self._pixels() != self.stage.size or self.get_pixel_ratio() != self.stage.pixel_ratio:
            self._frame = self._new_frame()
        texture = self._frame.color_attachments[0]
        for x, y, image in self.stage.patches(viewer):
            texture.write(image.tobytes("raw", "RGBX"), viewport=(x, y, *image.size))
        # Images count rows from the top. Turning them over here is a plain copy of memory on software GL.
        width, height = self.stage.size
        gl.glDisable(gl.GL_SCISSOR_TEST)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._frame.glo)  # type: ignore[attr-defined]
        gl.glBlitFramebuffer(0, 0, width, height, 0, height, width, 0, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, 0)

    def rest(self, viewer: Viewer) -> None:
        self.stage.rest(viewer)

    def on_key_press(self, symbol: int, modifiers: int) -> None:
        self._held.add(key_name(symbol))
        self._key_events.append(KeyEvent(key_name(symbol), True))

    def on_key_release(self, symbol: int, modifiers: int) -> None:
        self._held.discard(key_name(symbol))
        self._key_events.append(KeyEvent(key_name(symbol), False))

    def on_deactivate(self) -> None:
        """Keys that are let go in another window would otherwise stay down."""
        self._key_events += [KeyEvent(name, False) for name in self._held]
        self._held.clear()

    def on_close(self) -> None:
        self._key_events.append(KeyEvent(CLOSE, True))

    def _pixels(self) -> tuple[int, int]:
        width, height = self.get_framebuffer_size()
        return max(1, width), max(1, height)

    def _new_frame(self) -> arcade.gl.Framebuffer:
        self.stage = Stage()
        self.stage.size, self.stage.pixel_ratio = self._pixels(), self.get_pixel_ratio()
        return self.ctx.framebuffer(color_attachments=[self.ctx.texture(self.stage.size, components=4)])


def key_name(symbol: int) -> str:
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
        yield window
    finally:
        gc.unfreeze()
        window.close()
