"""Asks a brain's class for the reasons behind a recorded answer, in a process that has limits."""

import functools
import inspect
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, Self

from ..core.brain import Brain, Context
from ..core.errors import InputError, LoopError
from ..core.percept import Percept
from ..core.reasons import Evidence, Inquiry, Reason, SourceFile
from ..loop.worker import ProcessWorker, Service
from .history import RecordedRequest, RunHistory

SECONDS, MEMORY_MB = 30.0, 2048
"""What the reasons for one request may take."""


class RebuiltRequest(NamedTuple):
    """A recorded request with what only a replay can give."""

    request: RecordedRequest
    percept: Percept
    context: Context


class _ReasonService(Service):
    _reasons: Iterator[Reason]

    def begin(self, brain: type[Brain], settings: Any, context: Context, inquiry: Inquiry) -> None:
        self._reasons = iter(brain.explain_answer(settings, context, inquiry))

    def next(self) -> Reason | None:
        reason = next(self._reasons, None)
        return reason and Reason(str(reason.title), [*map(str, reason.lines)], bool(reason.inline))


class ReasonFinder:
    """Use it in a `with` block. Its process starts with the first request that has reasons."""

    def __init__(self, history: RunHistory, seconds: float = SECONDS) -> None:
        self._history, self._seconds = history, seconds
        self._worker: ProcessWorker[_ReasonService] | None = None
        self._files = functools.lru_cache(8)(self._read_files)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker:
            self._worker.close()

    def can_explain(self, request: RecordedRequest) -> bool:
        hook = inspect.getattr_static(self._history.spec_of(request).brain, "explain_answer")
        return hook is not vars(Brain)["explain_answer"] and not self._history.is_remote(request)

    def find(
        self, rebuilt: RebuiltRequest, answer: Mapping[str, Any] | None, why_not: str | None = None
    ) -> list[Reason]:
        """The reasons that were found within the limits. Only a `why_not` that makes no sense is raised."""
        (request, percept, context), history = rebuilt, self._history
        entry, spec = request.entry, history.spec_of(request)
        logged = history.recording.header.has_requests
        inquiry = Inquiry(
            percept,
            request.asked + (entry.lands_in if logged else entry.waited) - percept.tick,
            answer,
            Evidence(entry.evidence, self._files(entry.files)) if logged else None,
            why_not,
            history.scene.files() if history.scene else (),
        )
        worker = self._worker = self._worker or ProcessWorker(_ReasonService, memory_mb=MEMORY_MB)
        found: list[Reason] = []
        try:
            worker.submit_within(
                self._seconds, _ReasonService.begin, spec.brain, spec.settings, context, inquiry
            ).result()
            until = perf_counter() + self._seconds
            while reason := worker.submit_within(
                max(0.1, until - perf_counter()), _ReasonService.next
            ).result():
                found.append(reason)
        except LoopError as error:
            if why_not and not found and isinstance(error, InputError):
                raise
            hung = getattr(error, "kind", None) == "hang"
            found.append(
                Reason(
                    "No more reasons", [f"the search took over {self._seconds:g} s" if hung else str(error)]
                )
            )
        return found

    def _read_files(self, number: int | None) -> tuple[SourceFile, ...]:
        recording = self._history.recording
        folder = recording.path.resolve().parent
        stored = () if number is None else recording.files(number)
        return tuple(
            SourceFile(Path(os.path.normpath(folder / one.path)), one.name, one.digest, one.text)
            for one in stored
        )
