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
from ..core.frozen import FrozenDict
from ..core.identity import IdentityTracker, Moved
from ..core.percept import Decision
from ..core.plans import MAX_STEPS, Plan
from ..core.writes import merge_writes, own_copy, writes_by_path

END_PLAN = ValidatedDecision({}, Plan(()))


class Chunk(NamedTuple):
    """An answer with timed writes. Each step is a tick and the writes for it, as the brain named them."""

    decision: ValidatedDecision
    """The rest of the answer, which applies on landing."""
    steps: tuple[tuple[int, Mapping[str, Any]], ...]
    actuators: Actuators
    tracker: IdentityTracker | None
    """Follows the objects that the steps' indexes stand for."""
    overridden: Mapping[str, Any] = FrozenDict()
    """The writes of a newer answer that has landed on the same tick."""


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
    return tuple((origin + int(offset), _copied(given[offset])) for offset in sorted(given))


def _copied(writes: Mapping[str, Any]) -> dict[str, Any]:
    """An inline brain may reuse a list of its chunk for its next answer."""
    return {name: own_copy(value) for name, value in writes.items()}


def renamed(writes: Mapping[str, Any], old: str, new: str) -> dict[str, Any]:
    """Writes by path, for an element that has moved from the path `old` to `new`."""
    return {
        new + path.removeprefix(old) if _is_under(path, old) else path: value
        for path, value in writes.items()
    }


def _is_under(path: str, element: str) -> bool:
    return f"{path}.".startswith(f"{element}.")


def merged(first: Answer | None, second: Answer) -> Answer:
    """Two answers of one tick as one. Where they differ, the second counts."""
    if first is None:
        return second
    if isinstance(second, Chunk):
        return second._replace(decision=combined(decision_of(first), second.decision))
    if isinstance(first, Chunk):
        return first._replace(
            decision=combined(first.decision, second), overridden=merge_writes(first.overridden, second.set)
        )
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
        self._spared: frozenset[str] = frozenset()
        """Paths that the rest of the chunk is known not to write."""
        self._releases: tuple[tuple[Actuators, dict[str, Any], IdentityTracker | None], ...] = ()
        self.active = bool(pulsing)
        """Whether `play` has anything to do on a tick that brings no chunk."""

    def play(self, state: Any, tick: int, landed: Answer | None) -> ValidatedDecision | None:
        """The slot's decision for this tick: releases, then what has landed, then the chunk's steps that are due."""
        decision = decision_of(landed) if landed else None
        newer = landed.overridden if isinstance(landed, Chunk) else landed.set if landed else None
        if isinstance(landed, Chunk):
            self._chunk, self._next, self._spared = landed, 0, frozenset()
        elif landed and self._chunk and landed.stand_in != self._chunk.decision.stand_in:
            self._chunk = None
        if self._chunk and newer:
            self._take_out(self._chunk, state, tick, frozenset(path for path, _ in writes_by_path(newer)))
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
        self._pulsing, self._spared = tuple(actuators[one] for one in self._pulsing), frozenset()
        self._releases = tuple(
            (actuators[one], renamed(writes, old, new), None) for one, writes, _ in self._releases
        )
        if (chunk := self._chunk) and not chunk.tracker:
            steps = tuple((at, renamed(writes, old, new)) for at, writes in chunk.steps)
            self._chunk = chunk._replace(steps=steps, actuators=actuators[chunk.actuators])
        else:
            self._chunk = None

    def end_chunk(self) -> None:
        self._chunk = None

    def last_releases(self, state: Any, gone: str | None = None) -> dict[str, Any]:
        """For a slot that ends: the releases that are still due, but for those within an element that has `gone`."""
        return {
            path: held for path, held in self._release(state).items() if not (gone and _is_under(path, gone))
        }

    def _take_out(self, chunk: Chunk, state: Any, tick: int, paths: frozenset[str]) -> None:
        """Remove from the rest of the chunk what a newer answer has written."""
        moved = chunk.tracker.update(state) if chunk.tracker else None
        if paths <= self._spared and not moved:
            return
        steps = []
        try:
            for at, given in chunk.steps[self._next :]:
                writes = writes_by_path(chunk.actuators.check(state, Decision(given), moved).set)
                steps.append((at, {path: value for path, value in writes if path not in paths}))
        except RefusedError as error:
            self._refused(tick, f"the rest of its chunk: {error}")
            self._chunk = None
            return
        self._chunk = chunk._replace(steps=tuple(steps), tracker=chunk.actuators.lists.track(state))
        self._next, self._spared = 0, paths if moved else paths | self._spared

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
