"""Chooses the window, the terminal, a browser or no view, and runs a game loop there. Views are imported on use."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..core.errors import InputError, RunError, suggest
from .web.address import WebAddress

if TYPE_CHECKING:
    from ..loop.game_loop import GameLoop

VIEWS = ("window", "terminal", "web", "none")


class WebView(NamedTuple):
    """The view "web" with its options. If `waits`, a game that a person plays starts only once a tab is open."""

    address: WebAddress = WebAddress()
    waits: bool = False


View = str | WebView


def choose_view(asked: str | None, otherwise: str = "terminal") -> str:
    """The name of the view to use. The default is the window, or `otherwise` if no window can open."""
    if asked is not None and asked not in VIEWS:
        raise InputError(f'there is no view "{asked}"{suggest(asked, VIEWS)}')
    if asked not in (None, "window"):
        return str(asked)
    error_text = _window_error(offscreen=asked == "window")
    if error_text is None:
        return "window"
    if asked:
        raise RunError(f"cannot open a window: {error_text}; use --view terminal, web or none")
    instead = "playing in the terminal" if otherwise == "terminal" else "going on without a window"
    print(f"{error_text[0].upper()}{error_text[1:]}, so {instead}.", file=sys.stderr)
    return otherwise


def show(game_loop: "GameLoop", view: View, *, pausable: bool = True) -> None:
    """Play until done, or until the view is closed. Unless `pausable`, no key pauses or changes the speed."""
    if view == "none":
        game_loop.run()
        return
    from .viewer import Viewer

    viewer = Viewer(game_loop, pausable)
    if view == "window":
        from .window import open_window

        with open_window(game_loop.playable.title) as window:
            viewer.play(window)
            viewer.hold_last_frame(window)
    elif view == "web" or isinstance(view, WebView):
        from .web.screen import play_in_browser

        play_in_browser(viewer, *(WebView() if isinstance(view, str) else view))
    else:
        from .terminal import open_terminal

        with open_terminal() as terminal:
            viewer.play(terminal)
            terminal.finish(viewer)


def _window_error(offscreen: bool) -> str | None:
    """Open a hidden window as a probe. Returns the reason why that failed, or None."""
    # Arcade takes any value for "on", even "0".
    if os.environ.get("ARCADE_HEADLESS", "").lower() in ("0", "false", "no", "off"):
        del os.environ["ARCADE_HEADLESS"]
    if os.environ.get("ARCADE_HEADLESS"):
        if not offscreen:
            return "ARCADE_HEADLESS leaves no display"
    elif sys.platform not in ("win32", "darwin") and not os.environ.get("DISPLAY"):
        return "there is no display"
    if sys.platform == "darwin" and threading.current_thread() is not threading.main_thread():
        return "macOS opens windows only from the main thread"
    try:
        with _signal_handlers_kept():
            from .window import Window

            Window("loopengine", visible=False).close()
    except Exception as error:
        # Each platform and driver has its own exceptions, ImportError and AttributeError among them.
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        return f"there is no display with OpenGL 3.3 ({cause})"
    return None


@contextlib.contextmanager
def _signal_handlers_kept() -> Iterator[None]:
    """On macOS, pyglet installs handlers that end the process at once, so Ctrl-C would give no report."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            if handler is not None and signal.getsignal(number) is not handler:
                signal.signal(number, handler)
