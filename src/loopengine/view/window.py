"""The arcade window. Importing this module takes about a second and needs a display."""

import contextlib
import gc
import importlib
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import pyglet

# Checking for errors after every OpenGL call is for debugging, and is read when pyglet.gl is imported.
pyglet.options.debug_gl = False
# On macOS, polling for events loses keys after a while. This option has Cocoa's own run loop deliver them.
pyglet.options.osx_alt_loop = True

import arcade  # noqa: E402
from pyglet import gl  # noqa: E402
from pyglet.window import key, mouse  # noqa: E402

from .compositor import SIZE, Compositor  # noqa: E402
from .gamepads import Gamepads  # noqa: E402
from .rasterizer import Box  # noqa: E402
from .speaker import Speaker  # noqa: E402
from .sprite_batch import SpriteBatch  # noqa: E402
from .viewer import CLOSE, FRAME_RATE, InputEvent, KeyEvent, PointerEvent, Viewer  # noqa: E402

_RENAMED = {"return": "enter", "add": "+", "subtract": "-"}
_BUTTONS = {mouse.LEFT: "mouse_left", mouse.MIDDLE: "mouse_middle", mouse.RIGHT: "mouse_right"}
_SCREEN_SHARE = 0.85
"""The rest is for the title bar and the task bar."""
_WARM_UP_FRAMES = 4
"""After a resize, the driver may replace its buffers a few frames late."""


class Window(arcade.Window):
    """Keeps the last frame in a texture, writes what changed into it, and copies it to the screen.

    There is no antialiasing, since shapes are painted with smooth edges, and no vertical sync, which would delay ticks.
    """

    frame_rate: float = FRAME_RATE

    def __init__(self, title: str, visible: bool = True) -> None:
        self._events: list[InputEvent] = []
        self._speaker = Speaker()
        self._gamepads = Gamepads(self._events.append)
        self._batch: SpriteBatch | None = None
        self._shows_batch = False
        self._held: set[str] = set()
        self.compositor, self._full_frames = Compositor(), 0
        size = _first_size()
        super().__init__(*size, title, resizable=True, antialiasing=False, vsync=False, visible=visible)
        self._frame = self._new_frame()
        if sys.platform == "darwin":
            _route_cmd_q_to_close()
        # Mesa's software driver shows a copy of its one back buffer, and filling that takes most of a frame.
        self._keeps_back_buffer = self.renderer.startswith("llvmpipe")

    @property
    def renderer(self) -> str:
        return str(self.ctx.info.RENDERER)

    def warm_up(self) -> Iterator[None]:
        """Steps that draw a new window's slow first frames, before there is a tick for them to delay."""
        self._gamepads.open()
        for _ in range(_WARM_UP_FRAMES):
            self.clear()
            self.flip()
            yield
        self._full_frames = 0

    def run(self, steps: Iterator[None]) -> None:  # type: ignore[override]
        """Exhaust `steps` inside pyglet's event loop, which also runs them while the window is dragged or resized."""
        errors: list[BaseException] = []
        busy = False

        def step(_: float) -> None:
            nonlocal busy
            # Cocoa can call back from inside a step while the window is resized.
            if busy:
                return
            busy = True
            try:
                next(steps)
                busy = False
            except BaseException as error:
                # The system's event loop calls this function through ctypes, which would swallow the error.
                errors.append(error)
                pyglet.app.exit()

        pyglet.clock.schedule(step)
        try:
            pyglet.app.run(None)
        finally:
            pyglet.clock.unschedule(step)
        if errors and not isinstance(errors[0], StopIteration):
            raise errors[0]

    def poll(self) -> Iterable[InputEvent]:
        events = self._events.copy()
        self._events.clear()
        return events

    def present(self, viewer: Viewer) -> None:
        if self._pixels() != self.compositor.size or self.scale != self.compositor.pixel_ratio:
            self._frame = self._new_frame()
        texture, patches = self._frame.color_attachments[0], self.compositor.patches(viewer, True)
        for x, y, image in patches:
            texture.write(image.tobytes("raw", "RGBX"), viewport=(x, y, *image.size))
        boxes = [(x, y, x + image.width, y + image.height) for x, y, image in patches]
        if self._shows_batch:
            boxes += self._erase_batch()
        if self._full_frames or not self._keeps_back_buffer:
            boxes, self._full_frames = [(0, 0, *self.compositor.size)], max(0, self._full_frames - 1)
        gl.glDisable(gl.GL_SCISSOR_TEST)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._frame.glo)  # type: ignore[attr-defined]
        height = self.compositor.size[1]
        for left, top, right, bottom in boxes:
            # Images count rows from the top, and OpenGL from the bottom.
            to = left, height - top, right, height - bottom
            gl.glBlitFramebuffer(left, top, right, bottom, *to, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, 0)
        self._shows_batch = bool(self.compositor.unpainted)
        if self._shows_batch:
            self._batch = self._batch or SpriteBatch(self.ctx, smooth=not self._keeps_back_buffer)
            self._batch.draw(self.compositor.unpainted, self.compositor.size)
        self.flip()
        self._speaker.play(self.compositor.picture, viewer.sounds, viewer.game_loop.paused)

    def close(self) -> None:
        self._speaker.close()
        self._gamepads.close()
        super().close()

    def prepare(self, viewer: Viewer) -> None:
        self.compositor.prepare(viewer)

    def draw(self, dt: float) -> None:
        """Does nothing. pyglet and arcade call this on their own timers, and would flip to a stale buffer."""

    def on_key_press(self, symbol: int | None, modifiers: int) -> None:
        self._key(_key_name(symbol), True)

    def on_key_release(self, symbol: int | None, modifiers: int) -> None:
        self._key(_key_name(symbol), False)

    def on_mouse_motion(self, x: int, y: int, dx: int, dy: int) -> None:
        """arcade also calls this while a button is down."""
        left, top, right, bottom = self.compositor.box
        width, height = self.compositor.size
        across, down = (x + 0.5) * width / self.width, height - (y + 0.5) * height / self.height
        self._events.append(
            PointerEvent((across - left) / max(1, right - left), (bottom - down) / max(1, bottom - top))
        )

    def on_mouse_press(self, x: int, y: int, button: int, modifiers: int) -> None:
        self.on_mouse_motion(x, y, 0, 0)
        self._key(_BUTTONS.get(button), True)

    def on_mouse_release(self, x: int, y: int, button: int, modifiers: int) -> None:
        self._key(_BUTTONS.get(button), False)

    def on_deactivate(self) -> None:
        """Keys that are let go in another window would otherwise stay down."""
        self._events += [KeyEvent(name, False) for name in self._held]
        self._held.clear()

    def on_resize(self, width: int, height: int) -> None:
        self._full_frames = _WARM_UP_FRAMES

    def on_close(self) -> None:
        self._events.append(KeyEvent(CLOSE, True))

    def _key(self, name: str | None, down: bool) -> None:
        if name:
            (self._held.add if down else self._held.discard)(name)
            self._events.append(KeyEvent(name, down))

    def _erase_batch(self) -> list[Box]:
        """Clear the last frame's sprites off the screen, or else return the box to copy over them, which is slower."""
        left, top, right, bottom = box = self.compositor.box
        if not self.compositor.blank:
            return [box]
        gl.glEnable(gl.GL_SCISSOR_TEST)
        gl.glScissor(left, self.compositor.size[1] - bottom, right - left, bottom - top)
        red, green, blue = (channel / 255 for channel in self.compositor.picture.background[:3])
        gl.glClearColor(red, green, blue, 1)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        return []

    def _pixels(self) -> tuple[int, int]:
        width, height = self.get_framebuffer_size()
        return max(1, width), max(1, height)

    def _new_frame(self) -> arcade.gl.Framebuffer:
        self.compositor, self._full_frames = Compositor(), _WARM_UP_FRAMES
        self.compositor.size, self.compositor.pixel_ratio = self._pixels(), self.scale
        return self.ctx.framebuffer(color_attachments=[self.ctx.texture(self.compositor.size, components=4)])


def _route_cmd_q_to_close() -> None:
    """macOS's Quit menu item ends the process at once. Have it close the window, so that the run ends with a report."""
    cocoapy: Any = importlib.import_module("pyglet.libs.darwin.cocoapy")

    menu = pyglet.app.platform_event_loop.NSApp.mainMenu().itemAtIndex_(0).submenu()  # type: ignore[attr-defined]
    for index in range(menu.numberOfItems()):
        if cocoapy.cfstring_to_string((item := menu.itemAtIndex_(index)).keyEquivalent()) == "q":
            item.setAction_(cocoapy.get_selector("performClose:"))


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
        window.run(window.warm_up())
        yield window
    finally:
        gc.unfreeze()
        window.close()
