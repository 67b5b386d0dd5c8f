"""Seeds x brains x swept settings, under the virtual clock."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

from ...core.errors import InputError, RunError
from ...core.frozen import jsonable
from ..jobs import open_runner
from ..report import encodable
from .entrants import MAX_GAMES, entrants_of, seeds_of
from .games import Games, Progress
from .store import VERSION, Store
from .summary import summarise


def evaluate(
    scene: str | os.PathLike[str] | Mapping[str, Any],
    seeds: str | Sequence[int],
    *,
    set: Sequence[str] = (),
    brain: Sequence[str] = (),
    sweep: Sequence[str] = (),
    rank: str | None = None,
    lowest: bool = False,
    ticks: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = lambda done, total, runner: None,
) -> dict[str, Any]:
    """Do what the `eval` command does, and return the report that its `--json` prints.

    If it is interrupted, or no game succeeds, it raises `RunError`, whose `report` is the report so far.
    """
    began, folder = perf_counter(), None if out is None else Path(out)
    title = "scene" if isinstance(scene, Mapping) else encodable(Path(scene).stem)
    chosen = seeds_of(seeds if isinstance(seeds, str) else ",".join(map(str, seeds)))
    entrants = [one._replace(name=one.name or title) for one in entrants_of(set, brain, sweep)]
    games = Games(entrants, chosen, ticks, rank)
    if games.total > MAX_GAMES:
        raise InputError(f"that makes {games.total:,} games, and the limit is {MAX_GAMES:,}")
    if lowest and not rank:
        raise InputError("--lowest needs --rank FIELD")
    store, failure = Store(folder), None
    try:
        with open_runner(workers, scheduler) as runner:
            # The files are on this machine, so it is here that they are looked for.
            with open_runner() if runner.ships else contextlib.nullcontext(runner) as local:
                games.survey(scene, local)
            with store:
                games.play(runner, store, force, progress)
    except KeyboardInterrupt:
        failure = "interrupted"
    except RunError as error:
        if not games.runs():
            raise
        failure = str(error)
    runs = games.runs()
    summary, comparisons = summarise(entrants, runs, rank, lowest)
    report = {
        "version": VERSION,
        "scene": title,
        "seeds": chosen,
        "rank": rank,
        "lowest": lowest,
        "total": games.total,
        "played": games.played,
        "reused": games.reused,
        "seconds": round(perf_counter() - began, 3),
        "runs": runs,
        "summary": jsonable(summary),
        "comparisons": comparisons,
    }
    if failure:
        hint = "the same command goes on from there" if folder else "with --out DIR they would have been kept"
        raise _failed(f"{failure} after {len(runs)} of {games.total} games; {hint}", report)
    if folder:
        from .presenting import write_reports

        write_reports(report, folder)
    if not any(run["status"] == "ok" for run in runs):
        raise _failed(f"every game failed: {runs[0]['reason']}", report)
    return report


def _failed(cause: str, report: dict[str, Any]) -> RunError:
    error = RunError(cause)
    error.report = report
    return error
