"""The `bench` command."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from . import options
from .evaluate import BrainsOption, VariantOption


def bench(
    scene: options.SceneArgument,
    seconds: Annotated[
        float,
        typer.Option(help="Capped play with each choice of brains. All in all it takes 2.5 times that."),
    ] = 6,
    rounds: Annotated[int | None, typer.Option(help="Split it into this many interleaved rounds.")] = None,
    view: Annotated[
        Literal["window", "terminal", "none"] | None,
        typer.Option(help="Where to draw. By default the window, or without a display in memory."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write JSON, CSV and an HTML report.")
    ] = None,
    force: options.ForceOption = False,
    brain: BrainsOption = None,
    variant: VariantOption = None,
    executor: Annotated[
        list[str] | None,
        typer.Option(metavar="inline|thread|process", help="Where all brains run. Repeat it to compare."),
    ] = None,
    set: options.SetOption = None,
    seed: options.SeedOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Measure the frame rate with a scene's brains, beside a brainless baseline."""
    from ..measure import bench as measuring
    from ..measure.bench.reporting import FILES, tables
    from ..view.report import print_table

    def work() -> dict[str, Any]:
        return measuring.bench(
            scene,
            seconds=seconds,
            rounds=rounds,
            view=view,
            out=out,
            force=force,
            set=set or (),
            brain=brain or (),
            variant=variant or (),
            executors=executor or (),
            seed=seed,
            stop=options.stop_on_signals(),
        )

    def show(report: dict[str, Any]) -> None:
        print(f"{report['scene']}: {seconds:g} s in {report['rounds']} rounds; view {report['view']}\n")
        for table in tables(report):
            print_table(table)
        where = f"Report with plots: {out / FILES[-1]}" if out else "For plots, CSV and JSON, add --out DIR."
        print(*report["notes"], where, sep="\n")

    options.report_on(work, as_json, show)
