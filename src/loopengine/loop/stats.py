"""What is counted about a slot, for the report and the panel."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .hosting import NOT_RELOADED, RELOADED
from .timings import Timings

log = logging.getLogger("loopengine")
MAX_MESSAGES = 50
"""Distinct faults, and distinct notes, that are kept and shown for one slot."""


class SlotStats:
    def __init__(self, name: str, repeat_notes: bool = False) -> None:
        self.name, self._repeat_notes = name, repeat_notes
        self.requests = self.answers = self.decisions = self.unproven = self.empty = 0
        self.stale = self.missed = self.errors = self.restarts = 0
        self.latency = Timings()
        self.phases: defaultdict[str, Timings] = defaultdict(Timings)
        self.faults: dict[str, dict[str, Any]] = {}
        self.last_fault = self.broken_save = ""
        self.notes: list[str] = []
        self.findings: dict[str, Any] = {}

    def fault(self, tick: int, cause: str) -> None:
        self.last_fault = cause
        if cause in self.faults:
            self.faults[cause]["count"] += 1
        elif len(self.faults) < MAX_MESSAGES:
            self.faults[cause] = {"tick": tick, "cause": cause, "count": 1}
            log.warning("%s, tick %d: %s", self.name, tick, cause)

    def refuse(self, tick: int, cause: str) -> None:
        self.errors += 1
        self.fault(tick, f"decision refused: {cause}")

    def note(self, note: str) -> None:
        if note.startswith((RELOADED, NOT_RELOADED)):
            self.broken_save = "" if note.startswith(RELOADED) else note
        fresh = note not in self.notes and len(self.notes) < MAX_MESSAGES
        if fresh:
            self.notes.append(note)
        if fresh or self._repeat_notes:
            log.warning("%s: %s", self.name, note)

    def time_phases(self, phases: Mapping[str, float]) -> None:
        for phase, ms in phases.items():
            self.phases[phase].add(ms / 1000)

    @property
    def only_failed(self) -> bool:
        return bool(self.faults) and not self.answers

    def report(self) -> dict[str, Any]:
        counts = ("requests", "decisions", "unproven", "empty", "stale", "missed", "errors", "restarts")
        return {
            **{name: getattr(self, name) for name in counts},
            "latency_ms": self.latency.summary(),
            "phases_ms": {phase: timings.summary() for phase, timings in self.phases.items()},
            "faults": list(self.faults.values()),
            "notes": self.notes,
            "findings": self.findings,
        }
