"""The `explain` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.errors import InputError
from . import options


def explain(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="What `run --record` or `serve --record` wrote.")
    ],
    slot: Annotated[str, typer.Option("--slot", metavar="SLOT", help="A slot, or with `each`, SLOT.KEY.")],
    tick: Annotated[
        int,
        typer.Option("--tick", metavar="N", help="Explain what landed on this tick, and the newest request."),
    ],
    why_not: Annotated[
        str | None,
        typer.Option(
            "--why-not", metavar="ATOM", help="For ASP: what forbids this atom, or what it would cost."
        ),
    ] = None,
    scene: Annotated[
        str | None,
        typer.Option(
            "--scene", metavar="SCENE", help="Where to find a game or a brain that is not installed."
        ),
    ] = None,
    timeout: Annotated[float, typer.Option(help="Seconds that the search for reasons may take.")] = 30,
    as_json: options.JsonOption = False,
) -> None:
    """Say from a recording what a brain was asked, what it answered, what became of that, and why."""
    from ..explaining.explanation import as_text, explain_tick

    def work() -> dict[str, Any]:
        if not 0 < timeout <= 86_000:
            raise InputError(f"--timeout is above 0 and at most 86000 seconds, not {timeout:g}")
        return explain_tick(file, slot, tick, why_not=why_not, scene=scene, seconds=timeout)

    options.report_on(work, as_json, lambda explanation: print(as_text(explanation)))
