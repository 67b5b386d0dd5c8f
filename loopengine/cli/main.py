"""The `loopengine` command."""

import importlib
import os
import sys
from importlib.metadata import entry_points, version
from typing import Annotated

import typer

from ..core.errors import LoopError
from . import inspect, play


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
    for command in (inspect.paths, inspect.check, inspect.schema, inspect.new):
        app.command()(command)
    for module, name, attribute in (
        ("replay", "replay", "replay"),
        ("net", "serve", "serve"),
        ("net", "join", "join"),
        ("bench", "bench", "bench"),
        ("evaluate", "eval", "evaluate"),
    ):
        try:
            app.command(name)(getattr(importlib.import_module(f"loopengine.cli.{module}"), attribute))
        except Exception:
            pass
    for point in entry_points(group="loopengine.commands"):
        try:
            app.add_typer(point.load(), name=point.name)
        except Exception as error:
            # One broken plugin must not take every command down with it.
            print(f'warning: the plugin command "{point.name}" cannot load: {error}', file=sys.stderr)
    return app


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        build_app()(prog_name="loopengine")
    except LoopError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.status)
    except OSError as error:
        print(
            f"error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}",
            file=sys.stderr,
        )
        sys.exit(1)
