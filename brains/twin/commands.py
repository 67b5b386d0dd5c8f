"""`loopengine predictor ...`"""

import contextlib
import importlib.util
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from loopengine import InputError
from loopengine.plugin import (
    BrainOption,
    ForceOption,
    JsonOption,
    SceneArgument,
    SchedulerOption,
    SeedOption,
    SetOption,
    WorkersOption,
    needs_extra,
    output_folder,
    report_on,
    scene_from,
)

app = typer.Typer(help="Record play, train the predictive twin on it, and score it.", no_args_is_help=True)

_LogsOut = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the logs.")]
_Append = Annotated[bool, typer.Option("--append", help="Add to the logs that are there.")]
_Seed = Annotated[int, typer.Option("--seed", min=0, max=2**63 - 1)]


@app.command()
def record(
    scene: SceneArgument,
    rows: Annotated[int, typer.Option("--rows", min=1, max=10**9, help="How many ticks to log.")],
    out: _LogsOut,
    player: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PRESET_OR_FILE", help="A brain that each slot of each match may draw. Repeatable."
        ),
    ] = None,
    append: _Append = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    set: SetOption = None,
    brain: BrainOption = None,
    seed: SeedOption = None,
    json: JsonOption = False,
) -> None:
    """Write state logs from new games under the virtual clock."""
    from .logs import recording

    def work() -> dict[str, Any]:
        loaded = scene_from(scene, set, brain, seed)
        with _progress() as show:
            return recording.record(
                loaded,
                rows,
                out,
                player or (),
                append=append,
                workers=workers,
                scheduler=scheduler,
                progress=show,
            )

    report_on(work, json, _show_logs)


@app.command("import")
def import_files(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings, or CSV files.")],
    out: _LogsOut,
    scene: Annotated[
        str | None,
        typer.Option(help="The scene that says what to log. By default a recording's own, or pong."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH=HEADER", help="A path's column in the CSV files, or a constant. Repeatable."
        ),
    ] = None,
    rate: Annotated[
        float | None, typer.Option(min=0.1, max=10_000, help="Rows a second in the CSV files.")
    ] = None,
    scale: Annotated[
        list[str] | None,
        typer.Option(metavar="[PATH=]FACTOR", help="Multiply CSV columns; by default the physics."),
    ] = None,
    offset: Annotated[
        list[str] | None, typer.Option(metavar="[PATH=]NUMBER", help="Add to CSV columns, after --scale.")
    ] = None,
    shift: Annotated[
        list[str] | None,
        typer.Option(metavar="[PATH=]ROWS", help="Move CSV columns down; by default the commands."),
    ] = None,
    check: Annotated[bool, typer.Option(help="Check CSV rows against the game.")] = True,
    player: Annotated[
        list[str] | None, typer.Option(metavar="SLOT=NAME", help="Who played. Repeatable.")
    ] = None,
    append: _Append = False,
    set: SetOption = None,
    json: JsonOption = False,
) -> None:
    """Write state logs from recordings, or from other programs' CSV files."""
    from .logs.csv_import import CsvOptions
    from .logs.importing import ImportOptions, import_files

    conversions = _numbers(scale, "--scale"), _numbers(offset, "--offset"), _numbers(shift, "--shift")
    csv = CsvOptions(_pairs(column, "--column"), rate, *conversions, check)
    options = ImportOptions(scene, set or (), _pairs(player, "--player"), append, csv)
    report_on(lambda: import_files(files, out, options), json, _show_logs)


@app.command()
def train(
    logs: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of logs.")],
    out: Annotated[Path, typer.Option("--out", metavar="MODELS", help="The folder for the models.")],
    architecture: Annotated[
        Literal["twin", "reference"], typer.Option(help="Ours, or the thesis'.")
    ] = "twin",
    split: Annotated[Literal["match", "player"], typer.Option(help="What is held out.")] = "match",
    epochs: Annotated[int | None, typer.Option(min=1, help="At most: 30, or 200 for the reference.")] = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda"], typer.Option(help="auto: a GPU if there is one.")
    ] = "auto",
    rate: Annotated[
        list[float] | None,
        typer.Option(
            min=1, help="A sample rate for the reference. By default 20 and the game's. Repeatable."
        ),
    ] = None,
    physics_from: Annotated[
        Path | None,
        typer.Option(
            metavar="MODELS", help="Keep these models' physics and rules, and learn only the players."
        ),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an interrupted training.")] = False,
    seed: _Seed = 0,
    force: ForceOption = False,
    json: JsonOption = False,
) -> None:
    """Train the networks on logs, and export them to ONNX."""
    _need_torch()
    from .training import pipeline

    def work() -> dict[str, Any]:
        with _progress() as show:
            options = pipeline.TrainingOptions(
                architecture,
                split,
                epochs,
                seed,
                device,
                resume,
                force,
                rate or (),
                physics_from=physics_from,
            )
            return pipeline.train(logs, out, options, show)

    report_on(work, json, _show_training)


@app.command()
def score(
    logs: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of logs.")],
    models: Annotated[
        Path | None, typer.Option(help="A folder of models. By default the shipped ones.")
    ] = None,
    predictor: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=PRESET_OR_FILE", help="Another fallback brain to score. Repeatable."),
    ] = None,
    scene: Annotated[str | None, typer.Option(help="The scene of a game that is not installed.")] = None,
    outages: Annotated[int, typer.Option(min=1, max=20_000, help="How many to cut from the logs.")] = 600,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write plots, CSV and JSON there.")
    ] = None,
    seed: _Seed = 0,
    force: ForceOption = False,
    json: JsonOption = False,
) -> None:
    """Measure the closed-loop error of the twin, its baselines and your own fallbacks, on the same outages."""
    from loopengine.plugin import print_table

    from .scoring import report as scores
    from .scoring.run import run_scoring

    def work() -> dict[str, Any]:
        theirs = _pairs(predictor, "--predictor")
        with (
            output_folder(out, force, scores.FILES) if out else contextlib.nullcontext(),
            _progress() as show,
        ):
            scoring = run_scoring(logs, models, theirs, scene=scene, count=outages, seed=seed, progress=show)
            report = scores.summarise(scoring)
            if out:
                scores.write_files(out, scoring, report)
        return report

    def show(report: dict[str, Any]) -> None:
        for table in scores.tables(report):
            print_table(table)
        print(f"Plots and errors by quantity: {out / scores.FILES[0] if out else 'add --out DIR'}")

    report_on(work, json, show)


@app.command()
def rebuild(
    work: Annotated[Path, typer.Option("--out", metavar="DIR", help="A folder for the logs and the models.")],
    install: Annotated[bool, typer.Option("--install", help="Then replace the shipped models.")] = False,
    players_only: Annotated[
        bool, typer.Option("--players-only", help="Rebuild only the networks that predict players.")
    ] = False,
) -> None:
    """Rebuild every model that comes with loopengine. Run again, it goes on where it stopped."""
    _need_torch()
    from .training.rebuilding import rebuild

    with output_folder(work, names=()), _progress() as show:
        rebuild(work, install, show, players_only)
    print(f"The models are in {work}{', and installed' if install else ''}.")


def _need_torch() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "onnx"))):
        raise InputError(needs_extra("training", "train"))


def _pairs(texts: Sequence[str] | None, option: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts or ():
        key, _, value = (part.strip() for part in text.partition("="))
        if not (key and value) or key in pairs:
            raise InputError(f'{option} {text}: give each name once, with "=" and then its value')
        pairs[key] = value
    return pairs


def _numbers(texts: Sequence[str] | None, option: str) -> dict[str, float]:
    """The numbers of an option by path or pattern. A number alone has the empty key."""
    numbers = {}
    for text in texts or ():
        key, _, value = text.rpartition("=")
        try:
            numbers[key.strip()] = number = float(value)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"{option} {text}: give a number, or PATH=NUMBER")
    return numbers


@contextlib.contextmanager
def _progress() -> Iterator[Callable[..., None]]:
    """Gives `show(task, done, total, loss=None)`. Without a terminal, each loss gets a line."""
    import rich.console
    import rich.progress

    console, tasks = rich.console.Console(stderr=True, markup=False, highlight=False), {}
    with rich.progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(task: str, done: int, total: int, loss: float | None = None) -> None:
            text = task if loss is None else f"{task}, epoch {done}: validation loss {loss:.4g}"
            if task not in tasks:
                tasks[task] = bars.add_task(text, total=total)
            bars.update(tasks[task], completed=done, description=text)
            if loss is not None and not console.is_terminal:
                console.print(text)

        yield show


def _show_logs(report: dict[str, Any]) -> None:
    print(f"{report['rows']:,} rows of {report['matches']:,} matches are in {report['out']}.")
    for note in report.get("notes", ()):
        print(note)


def _show_training(report: dict[str, Any]) -> None:
    from loopengine.plugin import Table, print_table

    keys = ("parameters", "epochs", "seconds", "validation_loss", "test_loss")
    rows = [
        [name, *("-" if held[key] is None else f"{held[key]:,.6g}" for key in keys)]
        for name, held in report["networks"].items()
    ]
    title = f"Trained on {report['training_rows']:,} of {report['rows']:,} rows ({report['device']})"
    print_table(Table(title, ["network", *(key.replace("_", " ") for key in keys)], rows))
    print(f"The models are in {report['out']}, and their curves in {report['curves']}.")
    for note in report["notes"]:
        print(note)
    if report["architecture"] == "twin":
        print(f"In a scene: fallback: {Path(report['out'], 'lstm.yaml')}")
