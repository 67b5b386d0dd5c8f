"""Plays every entrant on every seed under the virtual clock, and compares them."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

from ...core.errors import InputError, RunError
from ...view.report import encodable
from ..entrants import MAX_GAMES, entrant_named, entrants_of, seeds_of
from ..jobs import open_runner
from ..provenance import command_line, provenance, scene_data
from .games import Evaluation, OnProgress
from .store import VERSION, open_store
from .summary import compare, summarise

__all__ = ["compare", "evaluate"]


def evaluate(
    scene: str | os.PathLike[str] | Mapping[str, Any],
    seeds: str | Sequence[int],
    *,
    set: Sequence[str] = (),
    brain: Sequence[str] = (),
    sweep: Sequence[str] = (),
    variant: Sequence[str] = (),
    against: Sequence[str] = (),
    rank: str | None = None,
    lowest: bool = False,
    ticks: int | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    force: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: OnProgress = lambda done, total, runner: None,
) -> dict[str, Any]:
    """Do what the `eval` command does, and return the report that its `--json` prints.

    If it is interrupted, or no game succeeds, it raises `RunError`, whose `report` is the report so far.
    """
    began, folder = perf_counter(), None if out is None else Path(out)
    title = "scene" if isinstance(scene, Mapping) else encodable(Path(scene).stem)
    seeds = seeds if isinstance(seeds, str) else ",".join(map(str, seeds))
    chosen = seeds_of(seeds)
    entrants = [one._replace(name=one.name or title) for one in entrants_of(set, brain, sweep, variant)]
    baselines = [entrant_named(name, entrants) for name in against]
    games = Evaluation(entrants, chosen, ticks, rank)
    if games.total > MAX_GAMES:
        raise InputError(f"that makes {games.total:,} games, and the limit is {MAX_GAMES:,}")
    if lowest and not rank:
        raise InputError("--lowest needs --rank FIELD")
    if resume and not folder:
        raise InputError("--resume needs the --out DIR that holds the games")
    varied = {"set": set, "brain": brain, "sweep": sweep, "variant": variant, "against": against}
    command = command_line(
        "eval", scene, seeds=seeds, **varied, rank=rank, lowest=lowest, ticks=ticks, out=out, resume=resume
    )
    failure = None
    with open_store(folder, resume, force) as store:
        try:
            with open_runner(workers, scheduler) as runner:
                # The scene's files are on this machine, so entrants are prepared here.
                with open_runner() if runner.remote else contextlib.nullcontext(runner) as local:
                    games.prepare(scene, local)
                games.play(runner, store, progress)
        except KeyboardInterrupt:
            failure = "interrupted"
        except RunError as error:
            if not games.runs():
                raise
            failure = str(error)
        runs = games.runs()
        summary, comparisons = summarise(entrants, runs, games.thinking, rank, lowest, baselines)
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
            "summary": summary,
            "comparisons": comparisons,
            "warnings": list(games.warnings),
            "scenes": {name: scene_data(one.bundle.data) for name, one in games.prepared.items()},
            **provenance(command),
        }
        if failure:
            hint = (
                "add --resume to go on from there" if folder else "with --out DIR they would have been kept"
            )
            raise _failed(f"{failure} after {len(runs)} of {games.total} games; {hint}", report)
        if folder:
            from .reporting import write_reports

            write_reports(report, folder)
    if not any(run["status"] == "ok" for run in runs):
        raise _failed(f"every game failed: {runs[0]['reason']}", report)
    return report


def _failed(cause: str, report: dict[str, Any]) -> RunError:
    error = RunError(cause)
    error.report = report
    return error
