"""What is counted about a slot, for the report and the panel."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .request_log import RequestLog
from .timings import Timings

log = logging.getLogger("loopengine")
MAX_MESSAGES = 50
"""Distinct faults, and distinct notes, that are kept and shown for one slot."""
_COUNTS = (
    *("requests", "landed", "decisions", "unproven", "empty"),
    *("stale", "missed", "skipped", "errors", "restarts", "lost_workers", "overruns"),
)
_NUMBER = re.compile(r"(?<![\w:])-?\d[\d.]*(e[-+]?\d+)?")
"""A number that is not part of a name, nor the line of a file."""


class SlotStats:
    def __init__(self, name: str, repeat_notes: bool = False) -> None:
        self.name, self._repeat_notes = name, repeat_notes
        self.requests = self.decisions = self.unproven = self.empty = 0
        self.stale = self.missed = self.skipped = self.errors = self.restarts = 0
        self.landed = 0
        """Answers that were applied, those of "no change" included."""
        self.dropped_answers = 0
        """Answers that were sound, but stale or late."""
        self.lost_workers = 0
        """How often a brain's process died, as opposed to the brain raising an exception."""
        self.overruns = 0
        """Thinking that took longer than the deadline by the wall clock, under the virtual clock too."""
        self.latency, self.thinking = Timings(), Timings()
        self.phases: defaultdict[str, Timings] = defaultdict(Timings)
        self.faults: dict[str, dict[str, Any]] = {}
        self.last_fault = self.reload_error = ""
        self.notes: list[str] = []
        self.findings: dict[str, Any] = {}
        self.log: RequestLog | None = None
        """Set while the run is recorded."""

    def fault(self, tick: int, cause: str) -> None:
        """Causes that differ only in their numbers, or in the value that was refused, count as one."""
        self.last_fault = cause
        kind = _NUMBER.sub("#", cause.partition(", not ")[0])
        if kind in self.faults:
            self.faults[kind]["count"] += 1
        elif len(self.faults) < MAX_MESSAGES:
            self.faults[kind] = {"tick": tick, "cause": cause, "count": 1}
            log.warning("%s, tick %d: %s", self.name, tick, cause)

    def refuse(self, tick: int, cause: str) -> None:
        self.errors += 1
        self.fault(tick, f"decision refused: {cause}")

    def note(self, note: str) -> None:
        fresh = note not in self.notes and len(self.notes) < MAX_MESSAGES
        if fresh:
            self.notes.append(note)
        if fresh or self._repeat_notes:
            log.warning("%s: %s", self.name, note)

    def time_phases(self, tick: int, phases: Any) -> None:
        if not isinstance(phases, Mapping) or not all(map(_is_phase, phases.items())):
            self.fault(tick, f"a decision's `phases` are milliseconds by name, not {phases!r:.60}")
            return
        for phase, ms in phases.items():
            if phase in self.phases or len(self.phases) < MAX_MESSAGES:
                self.phases[phase].add(ms / 1000)

    @property
    def only_failed(self) -> bool:
        return bool(self.faults) and not (self.landed or self.dropped_answers)

    def panel_lines(self) -> list[str]:
        latency = self.latency.summary()
        return [
            f"latency {latency['p50']:.2f} ms, p99 {latency['p99']:.2f}",
            f"{self.decisions} decisions, {self.stale} stale",
            f"{self.missed} missed, {self.errors} errors",
        ]

    def report(self) -> dict[str, Any]:
        # Inside the tick there is no way to the brain and back, so its latency is its thinking.
        thinking = self.thinking if self.thinking.count else self.latency
        return {
            **{name: getattr(self, name) for name in _COUNTS},
            "latency_ms": self.latency.summary(),
            "thinks": thinking.count,
            "thinking_ms": {"mean": round(thinking.mean * 1000, 4), **thinking.summary()},
            "phases_ms": {phase: timings.summary() for phase, timings in self.phases.items()},
            "faults": list(self.faults.values()),
            "notes": self.notes,
            "findings": self.findings,
        }


def _is_phase(entry: tuple[Any, Any]) -> bool:
    name, ms = entry
    return isinstance(name, str) and hasattr(ms, "__float__") and math.isfinite(ms)
