"""What a slot has yet to write: the rest of its chunk, and the releases of its pulses.

Both leave the slot as ordinary writes, tick by tick, so logs and packets need to know of neither.
"""

import contextlib
import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec

from ..core.actuators import Actuators, ValidatedDecision
from ..core.errors import RefusedError
from ..core.identity import IdentityTracker, Moved
from ..core.percept import Decision
from ..core.plans import MAX_STEPS, Plan
from ..core.writes import merge_writes

END_PLAN = ValidatedDecision({}, Plan(()))


class Chunk(NamedTuple):
    """An answer with timed writes. Each step is a tick and the writes for it, as the brain named them."""

    decision: ValidatedDecision
    """The rest of the answer, which applies on landing."""
    steps: tuple[tuple[int, Mapping[str, Any]], ...]
    actuators: Actuators
    tracker: IdentityTracker | None
    """Follows the objects that the steps' indexes stand for."""


Answer = ValidatedDecision | Chunk


def validate_steps(
    given: Any, origin: int, actuators: Actuators, state: Any, moved: Moved | None
) -> tuple[tuple[int, Mapping[str, Any]], ...]:
    """The steps of `Decision.chunk` by tick, or RefusedError. `origin` is the tick of offset 0."""
    if not isinstance(given, Mapping) or len(given) > MAX_STEPS:
        raise RefusedError(f"a chunk is a mapping from at most {MAX_STEPS:,} offsets in ticks to writes")
    for offset, writes in given.items():
        if not hasattr(offset, "__index__") or offset < 0 or not isinstance(writes, Mapping):
            raise RefusedError(
                f"a chunk maps offsets of 0 or more to {{actuator: value}}, not {offset!r:.20} to {writes!r:.60}"
            )
        try:
            actuators.check(state, Decision(writes), moved)
        except RefusedError as error:
            raise RefusedError(f"at offset {offset} of its chunk, {error}") from None
    return tuple((origin + int(offset), dict(given[offset])) for offset in sorted(given))


def merged(first: Answer | None, second: Answer) -> Answer:
    """Two answers of one tick as one. Where they differ, the second counts."""
    if first is None:
        return second
    if isinstance(second, Chunk):
        return second._replace(decision=combined(decision_of(first), second.decision))
    if isinstance(first, Chunk):
        return first._replace(decision=combined(first.decision, second))
    return combined(first, second)


def combined(first: ValidatedDecision, second: ValidatedDecision) -> ValidatedDecision:
    planner = second if second.plan is not None or second.restart else first
    return msgspec.structs.replace(
        second, set=merge_writes(first.set, second.set), plan=planner.plan, restart=planner.restart
    )


def decision_of(answer: Answer) -> ValidatedDecision:
    return answer.decision if isinstance(answer, Chunk) else answer


class Schedule:
    """`pulsing` holds the actuators with pulses among those of a slot and its fallback.

    `play` replaces its attributes and never changes their values, so `copy.copy` makes a snapshot.
    """

    def __init__(self, pulsing: tuple[Actuators, ...], refused: Callable[[int, str], None]) -> None:
        self._pulsing, self._refused = pulsing, refused
        self._chunk: Chunk | None = None
        self._next = 0
        self._overridden: frozenset[str] = frozenset()
        """The paths that a newer answer has written since the chunk landed."""
        self._releases: tuple[tuple[Actuators, dict[str, Any], IdentityTracker | None], ...] = ()
        self.active = bool(pulsing)
        """Whether `play` has anything to do on a tick that brings no chunk."""

    def play(self, state: Any, tick: int, landed: Answer | None) -> ValidatedDecision | None:
        """The slot's decision for this tick: releases, then what has landed, then the chunk's steps that are due."""
        decision = decision_of(landed) if landed else None
        if isinstance(landed, Chunk):
            self._chunk, self._next, self._overridden = landed, 0, frozenset()
        elif landed and self._chunk:
            self._overridden |= frozenset(landed.set)
            if landed.stand_in != self._chunk.decision.stand_in:
                self._chunk = None
        if self._chunk and (step := self._due_steps(self._chunk, state, tick)):
            decision = combined(decision, step) if decision else step
        if self._pulsing:
            released, writes = self._release(state), decision.set if decision else {}
            self._releases = tuple(
                (actuators, releases, actuators.lists.track(state))
                for actuators in self._pulsing
                if (releases := actuators.releases(writes))
            )
            if released:
                decision = combined(ValidatedDecision(released), decision or ValidatedDecision({}))
        self.active = bool(self._pulsing or self._chunk)
        return decision

    def preview(
        self, state: Any, tick: int, until: int, landed: Answer | None
    ) -> dict[int, ValidatedDecision]:
        """By tick, what `play` would give from `tick` up to `until`, if nothing else landed."""
        if not (self.active or landed):
            return {}
        schedule, decisions = copy.copy(self), {}
        schedule._refused = lambda *_: None
        for at in range(tick, until):
            if decision := schedule.play(state, at, landed):
                decisions[at] = decision
            landed = None
            if not (schedule._chunk or schedule._releases):
                break
        return decisions

    def move(self, actuators: Mapping[Actuators, Actuators], old: str, new: str) -> None:
        """The slot's element has moved from the path `old` to `new`. `actuators` maps its old ones to the new."""

        def renamed(path: str) -> str:
            return new + path.removeprefix(old) if f"{path}.".startswith(f"{old}.") else path

        self._pulsing = tuple(actuators[one] for one in self._pulsing)
        self._overridden = frozenset(map(renamed, self._overridden))
        self._releases = tuple(
            (actuators[one], {renamed(path): value for path, value in writes.items()}, None)
            for one, writes, _ in self._releases
        )
        if chunk := self._chunk:
            self._chunk = None if chunk.tracker else chunk._replace(actuators=actuators[chunk.actuators])

    def _due_steps(self, chunk: Chunk, state: Any, tick: int) -> ValidatedDecision | None:
        """Steps whose tick has passed collapse into one, in which the newest write to each path counts."""
        moved = chunk.tracker.update(state) if chunk.tracker else None
        steps, writes = chunk.steps, dict[str, Any]()
        try:
            while self._next < len(steps) and steps[self._next][0] <= tick:
                # Validated again, since an element may have moved or gone since the chunk landed.
                step = chunk.actuators.check(state, Decision(steps[self._next][1]), moved)
                writes = merge_writes(writes, step.set)
                self._next += 1
        except RefusedError as error:
            self._refused(tick, f"the rest of its chunk: {error}")
            self._chunk = None
            return None
        if self._next == len(steps):
            self._chunk = None
        writes = {path: value for path, value in writes.items() if path not in self._overridden}
        return ValidatedDecision(writes, stand_in=chunk.decision.stand_in) if writes else None

    def _release(self, state: Any) -> dict[str, Any]:
        writes: dict[str, Any] = {}
        for actuators, releases, tracker in self._releases:
            moved = tracker.update(state) if tracker else None
            for path, value in releases.items():
                # An element that has gone needs no release.
                with contextlib.suppress(RefusedError):
                    writes = merge_writes(writes, actuators.check(state, Decision({path: value}), moved).set)
        return writes
