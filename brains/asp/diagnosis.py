"""Names the conflicting rules of a live run's first "no answer set"."""

import contextlib
import os
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from loopengine import Context
from loopengine.plugin import ProcessWorker, Service, SourceFile

from .evidence import copied_program
from .program import LogicProgram, safe_options
from .settings import AspSettings

_SECONDS, _CONFLICTS, _MEMORY_MB = 1.0, 20_000, 512
_MOST_RULES = 8
_STARTED: weakref.WeakValueDictionary[tuple[str, str], "Diagnosis"] = weakref.WeakValueDictionary()
"""By slot and program. The brains of a slot with `each` share a process, and only one of them should search."""


class Diagnosis:
    """In real time the search runs in a process of its own, so it holds up neither a frame nor the next answer.

    Under the virtual clock nothing can be late, and it runs at once.
    """

    def __init__(
        self, program: LogicProgram, settings: AspSettings, context: Context, tick: int, facts: Sequence[str]
    ) -> None:
        self._note, self._worker = "", None
        if _STARTED.setdefault((context.slot, program.source.text), self) is not self:
            return
        if context.virtual:
            with contextlib.suppress(RuntimeError):
                self._note = _note_on(program, tick, facts)
            return
        files = [SourceFile(path, str(path), "", text) for path, text in program.source.texts.items()]
        self._worker = ProcessWorker(Service, seconds=30, memory_mb=_MEMORY_MB)
        self._call = self._worker.submit(
            _search, files, settings.constants, safe_options(settings.options), tick, facts
        )

    def take_note(self, patience: float = 0) -> str:
        """The note, once, when it is ready. It waits at most `patience` seconds."""
        if self._worker and self._call.wait(patience):
            self._note = "" if self._call.error else self._call.value
            self.close()
        note, self._note = self._note, ""
        return note

    def close(self) -> None:
        if self._worker:
            self._worker.close(0, wait=False)
        self._worker = None


def _search(
    _: Service,
    files: Sequence[SourceFile],
    constants: Mapping[str, Any],
    options: Sequence[str],
    tick: int,
    facts: Sequence[str],
) -> str:
    if hasattr(os, "nice"):
        os.nice(5)
    return _note_on(copied_program(files, constants, options), tick, facts)


def _note_on(program: LogicProgram, tick: int, facts: Sequence[str]) -> str:
    from .conflicts import ConflictFinder

    finder = ConflictFinder(program, _SECONDS, _CONFLICTS)
    if not (conflict := finder.find(facts)) or not conflict.instances:
        return ""
    lines = [f"\n  {line}" for line in finder.describe(conflict)]
    more = "\n  ..." * (len(lines) > 2 * _MOST_RULES)
    return f"no answer set on tick {tick}, because these rules conflict:{''.join(lines[: 2 * _MOST_RULES])}{more}"
