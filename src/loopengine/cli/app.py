"""The table of commands, those of plugins included."""

import sys
from importlib.metadata import entry_points, version
from typing import Annotated

import typer

from . import bench, evaluate, explain, inspect, net, play, replay


def _show_version(asked: bool) -> None:
    if asked:
        print(f"loopengine {version('loopengine')}")
        raise typer.Exit


def _about(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A fixed-timestep game engine: a slow brain never costs a frame, and every run replays exactly."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_about,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.command()(play.run)
    app.command("list")(inspect.list_installed)
    for command in (
        inspect.paths,
        inspect.check,
        inspect.schema,
        inspect.new,
        replay.replay,
        explain.explain,
        net.serve,
        net.join,
        bench.bench,
    ):
        app.command()(command)
    app.command("eval")(evaluate.evaluate)
    for point in entry_points(group="loopengine.commands"):
        try:
            app.add_typer(point.load(), name=point.name)
        except Exception as error:
            # One broken plugin must not take every command down with it.
            print(f'warning: the plugin command "{point.name}" cannot load: {error}', file=sys.stderr)
    return app
