"""The games of one evaluation: which are stored, which are left to play, and how each came out."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from ...core.errors import InputError, suggest
from ...scene.loading import Source
from ...view.report import encodable
from ..entrants import Entrant
from ..jobs import Job, JobResult, Runner
from .playing import PreparedEntrant, play, prepare
from .store import Store, Thinking
from .summary import figures_of

OnProgress = Callable[[int, int, Runner], None]
"""Takes the number of games that are done, their total, and the runner."""


class Evaluation:
    def __init__(
        self, entrants: Sequence[Entrant], seeds: Sequence[int], ticks: int | None, rank: str | None
    ) -> None:
        self._entrants = {entrant.name: entrant for entrant in entrants}
        self._seeds, self._ticks, self._unchecked_rank = seeds, ticks, rank
        # Only in a tournament is it a failure to do nothing.
        self._contested = sorted({slot for one in entrants for slot in one.varied_slots}) if rank else []
        self._runs: dict[tuple[str, int], dict[str, Any]] = {}
        self.prepared: dict[str, PreparedEntrant] = {}
        self.thinking: dict[str, list[dict[str, Thinking]]] = {name: [] for name in self._entrants}
        self.warnings: dict[str, None] = {}
        self.total = len(entrants) * len(seeds)
        self.played = self.reused = 0

    def runs(self) -> list[dict[str, Any]]:
        """The games that are done, by entrant and then by seed."""
        games = ((name, seed) for name in self._entrants for seed in self._seeds)
        return [self._runs[game] for game in games if game in self._runs]

    def prepare(self, scene: Source, runner: Runner) -> None:
        """Load and start each entrant. An entrant that is a file fails alone; other bad input is raised."""
        script = getattr(sys.modules["__main__"], "__file__", None)
        jobs = (
            Job(prepare, None, (scene, one, script, bool(self._contested)), one, True, one.code)
            for group in self._groups()
            for one in group
        )
        failures = {}
        for job, outcome in runner.run(jobs, ordered=True):
            if outcome.error is None:
                self.prepared[job.key.name] = outcome.value
                self.warnings |= {f"the results may not repeat: {one}": None for one in outcome.value.hazards}
            elif outcome.bad_input and not any(choice.is_file for choice in job.key.choices):
                outcome.result()
            else:
                failures[job.key.name] = outcome
        if not self.prepared:
            next(iter(failures.values())).result()
        for name, outcome in failures.items():
            for seed in self._seeds:
                self._note(name, seed, outcome)

    def play(self, runner: Runner, store: Store, progress: OnProgress) -> None:
        """Play the games that the store lacks."""
        missing = []
        for group in self._groups():
            # Seed by seed, so that a part of the evaluation is still a fair comparison.
            for seed in self._seeds:
                for name in (one.name for one in group if one.name in self.prepared):
                    if stored := store.game(self._key(name), seed):
                        self.reused += 1
                        self._note(name, seed, JobResult(stored))
                    else:
                        missing.append((name, seed))
        progress(len(self._runs), self.total, runner)
        for job, outcome in runner.run(self._job(*game) for game in missing):
            name, seed = job.key
            self.played += 1
            self._note(name, seed, outcome)
            if self.prepared[name].edited:
                self.warnings[f"a file of {name} was saved during the evaluation; run it again"] = None
            else:
                store.add(name, seed, self._key(name), outcome.value, self._runs[name, seed]["reason"])
            progress(len(self._runs), self.total, runner)

    def _groups(self) -> list[list[Entrant]]:
        """The entrants that can share processes. Taking one group after another starts the fewest."""
        groups: dict[tuple[str, ...], list[Entrant]] = {}
        for entrant in self._entrants.values():
            groups.setdefault(entrant.code, []).append(entrant)
        return list(groups.values())

    def _job(self, name: str, seed: int) -> Job:
        entrant = self.prepared[name]
        arguments = seed, self._ticks, self._contested, (entrant.start_seconds, entrant.bundle.seconds)
        return Job(play, entrant.bundle, arguments, (name, seed), True, self._entrants[name].code)

    def _key(self, name: str) -> str:
        return f"{self.prepared[name].fingerprint}/{self._ticks}/{'+'.join(self._contested)}"

    def _note(self, name: str, seed: int, outcome: JobResult) -> None:
        if outcome.error is None:
            record, thinking = outcome.value
            game = {"status": "ok", "reason": None} | msgspec.to_builtins(record)
            self._check_rank(name, game)
            self.thinking[name].append(thinking)
        else:
            game = {"status": "failed", "reason": encodable(outcome.error), "checksum": None, "result": None}
        self._runs[name, seed] = {"entrant": name, "seed": seed} | game

    def _check_rank(self, name: str, game: dict[str, Any]) -> None:
        """Refuse a misspelt field after the first game, and not after the last."""
        field, self._unchecked_rank = self._unchecked_rank, None
        if field:
            result = self.prepared[name].result | game["result"]
            known = [*figures_of(game), *(key for key, held in result.items() if held is None)]
            if field not in known:
                raise InputError(f'--rank: a game\'s result has no number "{field}"{suggest(field, known)}')
