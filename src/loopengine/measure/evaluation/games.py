"""An evaluation under way: which games are stored, which are left to play, and how each came out."""

import logging
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ...core.errors import InputError, suggest
from ...scene.loading import Source
from ..jobs import Job, Outcome, Runner
from ..report import encodable
from .entrants import Entrant
from .playing import play
from .store import Store
from .summary import figures_of
from .survey import Survey, rehearse, survey

Progress = Callable[[int, int, Runner], None]
"""Told the games that are done, and their total."""


class Games:
    def __init__(
        self, entrants: Sequence[Entrant], seeds: Sequence[int], ticks: int | None, rank: str | None
    ) -> None:
        self._entrants = {entrant.name: entrant for entrant in entrants}
        self._seeds, self._ticks, self._unchecked_rank = seeds, ticks, rank
        # Only in a tournament is it a failure to do nothing.
        varied = {one.key.split(".")[1] for one in entrants[0].choices if one.key.startswith("brains.")}
        self._contested = sorted(varied) if rank else []
        self._surveys: dict[str, Survey] = {}
        self._runs: dict[tuple[str, int], dict[str, Any]] = {}
        self._edited: set[str] = set()
        self.total = len(entrants) * len(seeds)
        self.played = self.reused = 0

    def runs(self) -> list[dict[str, Any]]:
        """The games that are done, by entrant and then by seed."""
        games = ((name, seed) for name in self._entrants for seed in self._seeds)
        return [self._runs[game] for game in games if game in self._runs]

    def survey(self, scene: Source, runner: Runner) -> None:
        """Load and start each entrant. One that is a file fails alone; any other fault is the command's."""
        script = getattr(sys.modules["__main__"], "__file__", None)
        jobs = (
            Job(survey, None, (scene, one, script, bool(self._contested)), name, watched=True)
            for name, one in self._entrants.items()
        )
        faults = {}
        for job, outcome in runner.run(jobs, ordered=True):
            if outcome.error is None:
                self._surveys[job.key] = outcome.value
            elif outcome.bad_input and not any(choice.is_file for choice in self._entrants[job.key].choices):
                outcome.result()
            else:
                faults[job.key] = outcome
        if not self._surveys:
            next(iter(faults.values())).result()
        coded = {name: found for name, found in self._surveys.items() if found.has_own_code}
        jobs = (Job(rehearse, None, (found,), name, watched=True) for name, found in coded.items())
        self._surveys |= {job.key: outcome.value for job, outcome in runner.run(jobs) if outcome.value}
        for name, outcome in faults.items():
            for seed in self._seeds:
                self._note(name, seed, outcome)

    def play(self, runner: Runner, store: Store, force: bool, progress: Progress) -> None:
        """Play the games that the store lacks, or if `force`, all."""
        missing = []
        # Seed by seed, so that a part of the evaluation is still a fair comparison.
        for seed in self._seeds:
            for name in self._surveys:
                if not force and (stored := store.game(self._key(name), seed)):
                    self.reused += 1
                    self._note(name, seed, Outcome(stored))
                else:
                    missing.append((name, seed))
        progress(len(self._runs), self.total, runner)
        for job, outcome in runner.run(self._job(*game) for game in missing):
            name, seed = job.key
            self.played += 1
            if not self._was_edited(name):
                store.add(name, seed, self._key(name), outcome.value, encodable(outcome.error or ""))
            self._note(name, seed, outcome)
            progress(len(self._runs), self.total, runner)

    def _job(self, name: str, seed: int) -> Job:
        arguments = seed, self._ticks, self._contested
        return Job(play, self._surveys[name].bundle, arguments, (name, seed), watched=True)

    def _key(self, name: str) -> str:
        return f"{self._surveys[name].fingerprint}/{self._ticks}/{'+'.join(self._contested)}"

    def _was_edited(self, name: str) -> bool:
        if name not in self._edited and self._surveys[name].outdated:
            self._edited.add(name)
            message = "a file of %s was saved during the evaluation; run it again for sound figures"
            logging.getLogger("loopengine").warning(message, name)
        return name in self._edited

    def _note(self, name: str, seed: int, outcome: Outcome) -> None:
        if outcome.error is None:
            self._check_rank(name, outcome.value)
            game = {"status": "ok", "reason": None} | outcome.value
        else:
            game = {"status": "failed", "reason": encodable(outcome.error), "checksum": None, "result": None}
        self._runs[name, seed] = {"entrant": name, "seed": seed} | game

    def _check_rank(self, name: str, game: dict[str, Any]) -> None:
        """A misspelt field shows in the first game, and not after the last."""
        field, self._unchecked_rank = self._unchecked_rank, None
        if field:
            result = self._surveys[name].result | game["result"]
            known = [*figures_of(game), *(key for key, held in result.items() if held is None)]
            if field not in known:
                raise InputError(f'--rank: a game\'s result has no number "{field}"{suggest(field, known)}')
