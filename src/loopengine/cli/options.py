"""The options and the output code that all commands share, those of plugins too. Quick to import."""

import contextlib
import errno
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..core.errors import RunError

if TYPE_CHECKING:
    from ..loop.game_loop import Stop
    from ..scene.model import Scene

SceneArgument = Annotated[
    str, typer.Argument(metavar="SCENE", help="A bundled scene's name, or a YAML file.")
]
"""The argument SCENE, for a command's signature."""
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key of the scene. Repeatable."),
]
"""`--set`, for a command's signature."""
BrainOption = Annotated[
    list[str] | None,
    typer.Option("--brain", metavar="SLOT=PRESET_OR_FILE", help="Put another brain in a slot. Repeatable."),
]
"""`--brain`, for a command's signature."""
SeedOption = Annotated[int | None, typer.Option("--seed", help="Override the scene's seed.")]
"""`--seed`, for a command's signature."""
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
"""`--json`, for a command's signature."""
ForceOption = Annotated[bool, typer.Option("--force", help="Overwrite what is there.")]
"""`--force`, for a command's signature."""
TicksOption = Annotated[int | None, typer.Option("--ticks", min=0, help="Stop after this many ticks.")]
SecondsOption = Annotated[
    float | None, typer.Option("--seconds", min=0, help="Stop after this much game time.")
]
ViewOption = Annotated[
    Literal["window", "terminal", "none"] | None,
    typer.Option("--view", help="Where to draw. By default the window, or without a display the terminal."),
]
LiveViewOption = Annotated[
    Literal["window", "terminal", "web", "none"] | None,
    typer.Option(
        "--view",
        help="Where to draw; web is a browser. By default the window, or without a display the terminal.",
    ),
]
PublicUrlOption = Annotated[
    str | None,
    typer.Option("--public-url", metavar="URL", help="The page's address behind a proxy or a tunnel."),
]


def scene_from(scene: str, set: list[str] | None, brain: list[str] | None, seed: int | None) -> "Scene":
    """Load the scene that a command's SCENE, --set, --brain and --seed name."""
    from ..scene.loading import load_scene

    return load_scene(scene, set=set or (), brain=brain or (), seed=seed)


def print_json(data: Any) -> None:
    """Print one line of JSON on standard output."""
    print(json.dumps(data), flush=True)


def print_result(result: dict[str, Any] | None, indent: str = "") -> None:
    """A game's result in one line, if it has one."""
    if result:
        print(f"{indent}result: " + ", ".join(f"{name} {value}" for name, value in result.items()))


@contextlib.contextmanager
def stdout_kept_for_json(as_json: bool) -> Iterator[None]:
    """Under --json, send whatever games, brains and libraries print to standard error."""
    if not as_json:
        yield
        return
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def report_on(work: Callable[[], Any], as_json: bool, show: Callable[[Any], None]) -> None:
    """Do a command's work and print its report, as JSON or by `show`. A failed run's report is printed too."""

    def output(report: Any) -> None:
        try:
            (print_json if as_json else show)(report)
            sys.stdout.flush()
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            # Otherwise Python would try again as it exits, and print its own error.
            with contextlib.suppress(OSError):
                sys.stdout.close()
            raise RunError(f"cannot write standard output: {error.strerror}") from None

    try:
        with stdout_kept_for_json(as_json):
            report = work()
    except RunError as error:
        if error.report is not None:
            output(error.report)
        raise
    output(report)


def stop_on_signals() -> "Stop":
    """Make Ctrl-C and SIGTERM end a game loop between two ticks, or break into a tick that does not end."""
    from ..loop.game_loop import Stop
    from ..loop.interrupting import interrupt_main_thread

    stop = Stop()

    def again() -> None:
        if not stop.heard:
            interrupt_main_thread()

    def handle(*_: object) -> None:
        if not stop.requested:
            stop.requested = True
            timer = threading.Timer(0.4, again)
            timer.daemon = True
            timer.start()
        elif not stop.heard:
            stop.heard = True
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)
    return stop
