"""The `replay` command."""

import contextlib
import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..core.errors import InputError, LoopError, RunError, explain
from ..core.imports import lasting_imports
from ..core.outputs import output_file, writing
from . import options

if TYPE_CHECKING:
    from ..recording.replay import Replay

_RESULT_DIFFERS = "the state is as recorded, but `result` has changed, or reads something outside the game"


def replay(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="What `run --record` or `serve --record` wrote.")
    ],
    view: Annotated[
        Literal["window", "terminal", "web", "none"],
        typer.Option("--view", help="Where to draw. With none it only verifies, at full speed."),
    ] = "none",
    scene: Annotated[
        str | None,
        typer.Option("--scene", metavar="SCENE", help="Where to find a game that is not installed."),
    ] = None,
    start: Annotated[int, typer.Option(min=0, metavar="TICK", help="Seek to this tick first.")] = 0,
    ticks: options.TicksOption = None,
    seconds: options.SecondsOption = None,
    speed: Annotated[
        float,
        typer.Option(min=0.0625, max=1000, help="The speed of a view or a GIF, as a multiple of real time."),
    ] = 1,
    gif: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Export the ticks played as a GIF.")
    ] = None,
    png: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Export the last tick played as a PNG.")
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option(metavar="PAGE", help="Write the inspector for the ticks played, as one page."),
    ] = None,
    width: Annotated[int | None, typer.Option(metavar="PIXELS", help="The width of the GIF or PNG.")] = None,
    force: options.ForceOption = False,
    set: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Play a recording again, and verify it."""
    with lasting_imports():
        from ..recording.replay import open_replay

    def work(outputs: contextlib.ExitStack) -> dict[str, Any]:
        if (gif or html) and view != "none":
            raise InputError(f"--{'gif' if gif else 'html'} needs no view; leave --view out")
        if speed != speed or not (seconds is None or seconds < 1e12):
            raise InputError("--speed and --seconds must be finite numbers")
        named = [
            (option, path) for option, path in (("--gif", gif), ("--png", png), ("--html", html)) if path
        ]
        for (option, path), (other, other_path) in itertools.combinations(named, 2):
            if path.resolve() == other_path.resolve():
                raise InputError(f"{option} and {other} name the same file")
        opened = open_replay(file, scene, set or ())
        for _, target in named:
            if target.exists() and target.samefile(file):
                raise InputError(f"{target} is the recording itself")
            outputs.enter_context(output_file(target, force))
        if start > opened.ticks:
            raise InputError(f"--start {start} is past the end: {file} has {opened.ticks} ticks")
        if opened.cut_short:
            print(f"note: {file} is cut short; its first {opened.ticks} ticks are sound", file=sys.stderr)
        lengths = (opened.ticks, ticks, None if seconds is None else round(seconds * opened.world.tick_rate))
        last = min(opened.ticks, *(start + length for length in lengths if length is not None))
        try:
            if html:
                from ..explaining.explanation import history_of
                from ..explaining.inspector import build_page

                page = build_page(opened, history_of(opened, scene), start, last)
                with writing(html):
                    html.write_bytes(page.html.encode())
            if gif or not html:
                opened.seek(start)
                _play(opened, last, view, speed, gif, width)
            if png:
                from ..view.capture import save_png

                save_png(opened.world.draw(), png, width)
            if opened.result_differs:
                print(f"note: {_RESULT_DIFFERS}", file=sys.stderr)
            return opened.report()
        except LoopError:
            raise
        except Exception as error:
            raise RunError(f"the replay failed on tick {opened.world.tick}: {explain(error)}") from error

    with contextlib.ExitStack() as outputs:
        options.report_on(lambda: work(outputs), as_json, _show_report)


def _play(opened: "Replay", last: int, view: str, speed: float, gif: Path | None, width: int | None) -> None:
    from ..loop.game_loop import GameLoop
    from ..recording.viewing import ReplayPlayer, gif_frames
    from ..view.backends import choose_view, show

    if gif:
        from ..view.capture import save_gif

        pictures, fps = gif_frames(opened, last, speed)
        save_gif(pictures, gif, fps, width)
        return
    game_loop = GameLoop(ReplayPlayer(opened, last), fast=view == "none", stop=options.stop_on_signals())
    game_loop.speed = speed
    show(game_loop, choose_view(view))
    game_loop.stop.heard = True


def _show_report(report: dict[str, Any]) -> None:
    ticks, recorded, compared = report["ticks"], report["recorded_ticks"], report["compared_tick"]
    if compared < ticks:
        verdict = f" of {recorded}, of which the last {ticks - compared} have no digest and are not verified"
    elif report["verified_ticks"] == recorded:
        verdict = ", the same as recorded"
    else:
        verdict = f" of {recorded}, the same as recorded where played"
    verdict += ", but for its result" * report["result_differs"]
    print(f"{ticks} ticks{verdict}; seed {report['seed']}, checksum {report['checksum']}")
    options.print_result(report["result"])
