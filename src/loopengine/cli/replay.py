"""The `replay` command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..core.errors import InputError, LoopError, RunError, explain
from . import options

if TYPE_CHECKING:
    from ..recording.replay import Replay


def replay(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="What `run --record` or `serve --record` wrote.")
    ],
    view: Annotated[
        Literal["window", "terminal", "none"],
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
        float, typer.Option(min=0.0625, max=1000, help="Of a view or a GIF, times real time.")
    ] = 1,
    gif: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Export the ticks played as a GIF.")
    ] = None,
    png: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Export the last tick played as a PNG.")
    ] = None,
    width: Annotated[int | None, typer.Option(metavar="PIXELS", help="Of the GIF or PNG.")] = None,
    force: options.ForceOption = False,
    set: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Play a recording again, and verify it."""
    from ..recording.replay import open_replay

    def work() -> dict[str, Any]:
        if gif and view != "none":
            raise InputError("--gif needs no view; leave --view out")
        if speed != speed or not (seconds is None or seconds < 1e12):
            raise InputError("--speed and --seconds must be finite numbers")
        if gif and png and gif.resolve() == png.resolve():
            raise InputError("--gif and --png name the same file")
        opened = open_replay(file, scene, set or ())
        for target in filter(None, (gif, png)):
            _check_target(target, file, force)
        if start > opened.ticks:
            raise InputError(f"--start {start} is past the end: {file} has {opened.ticks} ticks")
        if opened.cut_short:
            print(f"note: {file} is cut short; its first {opened.ticks} ticks are sound", file=sys.stderr)
        lengths = (opened.ticks, ticks, None if seconds is None else round(seconds * opened.world.tick_rate))
        last = min(opened.ticks, *(start + length for length in lengths if length is not None))
        try:
            opened.seek(start)
            _play(opened, last, view, speed, gif, width)
            if png:
                from ..view.capture import save_png

                save_png(opened.world.draw(), png, width)
            return opened.report()
        except LoopError:
            raise
        except Exception as error:
            raise RunError(f"the replay failed on tick {opened.world.tick}: {explain(error)}") from error

    options.report_on(work, as_json, _show_report)


def _check_target(target: Path, recording: Path, force: bool) -> None:
    if target.exists() and target.samefile(recording):
        raise InputError(f"{target} is the recording itself")
    if target.exists() and not force:
        raise InputError(f"{target} exists; name another file, or give --force to overwrite it")


def _play(opened: "Replay", last: int, view: str, speed: float, gif: Path | None, width: int | None) -> None:
    from ..loop.game_loop import GameLoop
    from ..recording.watching import Watched, film
    from ..view.showing import choose_view, show

    if gif:
        from ..view.capture import save_gif

        pictures, fps = film(opened, last, speed)
        save_gif(pictures, gif, fps, width)
        return
    game_loop = GameLoop(Watched(opened, last), fast=view == "none", stop=options.stop_on_signals())
    game_loop.speed = speed
    show(game_loop, choose_view(view))
    game_loop.stop.heard = True


def _show_report(report: dict[str, Any]) -> None:
    whole = report["verified_ticks"] == report["recorded_ticks"]
    verdict = (
        "the same as recorded"
        if whole
        else f"of {report['recorded_ticks']}, the same as recorded where played"
    )
    print(
        f"{report['ticks']} ticks{',' * whole} {verdict}; seed {report['seed']}, checksum {report['checksum']}"
    )
    options.print_result(report["result"])
