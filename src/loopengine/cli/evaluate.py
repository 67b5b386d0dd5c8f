"""The `eval` command."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError
from ..core.imports import lasting_imports
from . import options

if TYPE_CHECKING:
    from ..measure.evaluation.games import OnProgress
    from ..measure.jobs import Runner

BrainsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--brain", metavar="SLOT=PRESET_OR_FILE", help="Another brain. Repeat it for one slot to compare."
    ),
]
VariantOption = Annotated[
    list[str] | None,
    typer.Option(
        "--variant",
        metavar="NAME[:KEY=VALUE]",
        help="A named variant of the scene to compare. Repeat a name to set more of its keys.",
    ),
]
WorkersOption = Annotated[
    int | None, typer.Option("--workers", metavar="N", help="Local processes. By default one for each core.")
]
"""`--workers`, for a command's signature."""
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Play on this Dask cluster instead.")
]
"""`--scheduler`, for a command's signature."""
_LOG_SECONDS = 10


def evaluate(
    scene: options.SceneArgument,
    seeds: Annotated[
        str | None, typer.Option(metavar="A-B", help="The seeds to play: 1-30, or 1,2,7.")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUES",
            help="Try each of 0,5,10 or 0..20..5 or entries/*.lp. A,B=[1,2],[3,4] sweeps keys together."
            " Repeatable.",
        ),
    ] = None,
    brain: BrainsOption = None,
    variant: VariantOption = None,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="ENTRANT", help="Compare the others with this one, not the first. Repeatable."),
    ] = None,
    rank: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Rank by this number of the result.")
    ] = None,
    lowest: Annotated[bool, typer.Option("--lowest", help="The lowest ranks first.")] = False,
    ticks: Annotated[int | None, typer.Option(min=0, help="Stop each game after this many ticks.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep results and reports here.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Reuse the games that --out holds.")] = False,
    force: options.ForceOption = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    set: options.SetOption = None,
    seed: Annotated[int | None, typer.Option(help="Play this one seed, in place of --seeds.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Play many games under the virtual clock, and compare brains and settings."""
    if (seeds is None) == (seed is None):
        raise InputError("say which games to play, either as --seeds 1-30 or as --seed 7")
    with lasting_imports():
        from ..measure import evaluation

    def work() -> dict[str, Any]:
        with _progress() as progress:
            return evaluation.evaluate(
                scene,
                str(seed) if seeds is None else seeds,
                set=set or (),
                brain=brain or (),
                sweep=sweep or (),
                variant=variant or (),
                against=against or (),
                rank=rank,
                lowest=lowest,
                ticks=ticks,
                out=out,
                resume=resume,
                force=force,
                workers=workers,
                scheduler=scheduler,
                progress=progress,
            )

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options.report_on(work, as_json, lambda report: _show(report, out))


def _show(report: dict[str, Any], out: Path | None) -> None:
    from ..measure.evaluation.reporting import remarks, tables
    from ..view.report import print_table

    for table in tables(report):
        print_table(table)
    for line in remarks(report):
        print(line)
    reused = f", {report['reused']} reused" if report["reused"] else ""
    written = f"; see {out / 'report.html'}" if out and len(report["runs"]) == report["total"] else ""
    print(f"{report['played']} played in {report['seconds']:.1f} s{reused}{written}")


@contextlib.contextmanager
def _progress() -> Iterator["OnProgress"]:
    """A bar on a terminal, and in a log a line now and then."""
    if not sys.stderr.isatty():
        said = [perf_counter()]

        def say(done: int, total: int, _: "Runner") -> None:
            if perf_counter() - said[0] > _LOG_SECONDS:
                said[0] = perf_counter()
                print(f"{done}/{total} games", file=sys.stderr)

        yield say
        return
    import rich.console
    import rich.progress as rich_progress

    class Longest(rich_progress.ProgressColumn):
        def render(self, task: rich_progress.Task) -> str:
            ticks = max(task.fields["ticks"].copy().values(), default=0)
            return f"longest game at tick {ticks:,}" if ticks else ""

    columns = (
        "games",
        rich_progress.BarColumn(24),
        rich_progress.MofNCompleteColumn(),
        rich_progress.TimeRemainingColumn(),
        Longest(),
    )
    console = rich.console.Console(stderr=True)
    with rich_progress.Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=None, ticks={})
        yield lambda done, total, runner: bar.update(task, completed=done, total=total, ticks=runner.ticks)
