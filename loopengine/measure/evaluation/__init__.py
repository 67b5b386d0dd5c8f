"""Seeds x brains x swept settings, under the virtual clock."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

from ...core.errors import InputError, RunError, suggest
from ...core.frozen import jsonable
from ...loop.hosting import stamp
from ..jobs import Job, Outcome, Runner, open_runner
from . import playing
from .entrants import MAX_GAMES, Entrant, entrants_of, seeds_of
from .store import VERSION, Store
from .summary import figures_of, summarise

Progress = Callable[[int, int, Runner], None]
"""Told the games that are done, and their total."""
_log = logging.getLogger("loopengine")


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
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Do what the `eval` command does, and return the report that its `--json` prints.

    If it is interrupted, or no game succeeds, it raises `RunError`, whose `report` is the report so far.
    """
    began, folder = perf_counter(), None if out is None else Path(out)
    chosen = seeds_of(seeds if isinstance(seeds, str) else ",".join(map(str, seeds)))
    entrants = entrants_of(set, brain, sweep)
    if (total := len(chosen) * len(entrants)) > MAX_GAMES:
        raise InputError(f"that makes {total:,} games, and the limit is {MAX_GAMES:,}")
    if lowest and not rank:
        raise InputError("--lowest needs --rank FIELD")
    title = "scene" if isinstance(scene, Mapping) else Path(scene).stem
    entrants = [entrant._replace(name=entrant.name or title) for entrant in entrants]
    games = _Games(entrants, chosen, ticks, rank, Store(folder), progress)
    failure = None
    try:
        with contextlib.ExitStack() as stack:
            runner = stack.enter_context(open_runner(workers, scheduler))
            # The files are on this machine, so it is here that they are looked for.
            with open_runner() if runner.ships else contextlib.nullcontext(runner) as local:
                games.survey(scene, local)
            stack.callback(games.store.close)
            games.play(runner, force)
    except KeyboardInterrupt:
        failure = "interrupted"
    except RunError as error:
        if not games.runs:
            raise
        failure = str(error)
    runs = [games.runs[key] for key in sorted(games.runs)]
    summary, comparisons = summarise(entrants, runs, rank, lowest)
    report = {
        "version": VERSION,
        "scene": title,
        "seeds": chosen,
        "rank": rank,
        "lowest": lowest,
        "total": total,
        "played": games.played,
        "reused": games.reused,
        "seconds": round(perf_counter() - began, 3),
        "runs": runs,
        "summary": jsonable(summary),
        "comparisons": comparisons,
    }
    if failure:
        resume = (
            "the same command goes on from there" if folder else "with --out DIR they would have been kept"
        )
        failure += f" after {len(runs)} of {total} games; {resume}"
    elif folder:
        from .presenting import write_reports

        write_reports(report, folder)
    if not (failure or any(run["status"] == "ok" for run in runs)):
        failure = f"every game failed: {runs[0]['reason']}"
    if failure:
        failed = RunError(failure)
        failed.report = report
        raise failed
    return report


class _Games:
    """An evaluation under way."""

    def __init__(
        self,
        entrants: Sequence[Entrant],
        seeds: Sequence[int],
        ticks: int | None,
        rank: str | None,
        store: Store,
        progress: Progress | None,
    ) -> None:
        self._entrants, self._seeds, self._ticks, self._progress = entrants, seeds, ticks, progress
        self._unchecked_rank, self.store = rank, store
        self._surveys: dict[int, Outcome] = {}
        self._edited: set[int] = set()
        self.runs: dict[tuple[int, int], dict[str, Any]] = {}
        """By the places of the entrant and of the seed."""
        self.played = self.reused = 0
        # Only in a tournament is it a failure to do nothing.
        varied = {
            choice.key.split(".")[1] for choice in entrants[0].choices if choice.key.startswith("brains.")
        }
        self._contested = sorted(varied) if rank else []

    def survey(self, scene: Any, runner: Runner) -> None:
        """Load and start each entrant. One that is a file fails alone; any other fault is the command's."""
        jobs = (
            Job(
                playing.survey,
                None,
                (scene, entrant.set, entrant.brain, bool(self._contested)),
                number,
                watched=True,
            )
            for number, entrant in enumerate(self._entrants)
        )
        self._surveys = {job.key: outcome for job, outcome in runner.run(jobs, ordered=True)}
        faults = [(self._entrants[number], one) for number, one in self._surveys.items() if one.error]
        for entrant, outcome in faults:
            if outcome.bad_input and not any(choice.is_file for choice in entrant.choices):
                outcome.result()
        if len(faults) == len(self._entrants):
            faults[0][1].result()

    def play(self, runner: Runner, force: bool) -> None:
        self.store.open()
        missing = []
        # Seed by seed, so that a part of the evaluation is still a fair comparison.
        for place, seed in enumerate(self._seeds):
            for number, survey in self._surveys.items():
                if survey.error:
                    self._note(number, place, survey)
                elif not force and (stored := self.store.game(self._key(number), seed)):
                    self.reused += 1
                    self._note(number, place, Outcome(stored))
                else:
                    missing.append((number, place))
        self._tell(runner)
        for job, outcome in runner.run(self._jobs(missing)):
            number, place = job.key
            self.played += 1
            self._keep(number, place, outcome)
            self._note(number, place, outcome)
            self._tell(runner)

    def _jobs(self, missing: Sequence[tuple[int, int]]) -> Iterator[Job]:
        for number, place in missing:
            arguments = self._seeds[place], self._ticks, self._contested
            yield Job(
                playing.play, self._surveys[number].value.bundle, arguments, (number, place), watched=True
            )

    def _key(self, number: int) -> str:
        return f"{self._surveys[number].value.fingerprint}/{self._ticks}/{'+'.join(self._contested)}"

    def _keep(self, number: int, place: int, outcome: Outcome) -> None:
        survey, name = self._surveys[number].value, self._entrants[number].name
        if number not in self._edited and stamp(survey.bundle.files) != survey.stamps:
            self._edited.add(number)
            _log.warning("a file of %s was saved during the evaluation; run it again for sound figures", name)
        if number not in self._edited:
            self.store.add(name, self._seeds[place], self._key(number), outcome.value, outcome.error)

    def _note(self, number: int, place: int, outcome: Outcome) -> None:
        run = {"entrant": self._entrants[number].name, "seed": self._seeds[place]}
        if outcome.error is not None:
            self.runs[number, place] = run | {
                "status": "failed",
                "reason": outcome.error,
                "checksum": None,
                "result": None,
            }
            return
        self.runs[number, place] = run | {"status": "ok", "reason": None} | outcome.value
        if field := self._unchecked_rank:
            self._unchecked_rank, result = None, self._surveys[number].value.result | outcome.value["result"]
            known = [*figures_of(outcome.value), *(key for key, held in result.items() if held is None)]
            if field not in known:
                raise InputError(f'--rank: a game\'s result has no number "{field}"{suggest(field, known)}')

    def _tell(self, runner: Runner) -> None:
        if self._progress:
            self._progress(len(self.runs), len(self._entrants) * len(self._seeds), runner)
