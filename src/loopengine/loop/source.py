"""Where a slot's answers come from: a brain, a remote player, a learning agent or a log.

A source only answers. When it is asked, and what becomes of its answer, is up to the slot.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from ..core.actuators import ValidatedDecision
from ..core.percept import Decision, Percept
from ..core.picture import Shape
from ..core.reasons import Evidence

if TYPE_CHECKING:
    from .anticipation import Forecast

Fault = Literal["no answer", "bad input", "crash", "killed", "hang", "memory", "overrun", "lost"]
"""After any but `no answer` the brain is gone and must be started again.

`crash` is an exception, `killed` the death of its process, and `lost` that of a process that it shared.
"""
Outcome = Literal["applied", "stale", "late", "refused", "unfinished"]


class Question(msgspec.Struct, gc=False):
    """What a slot asks its source."""

    percept: Percept
    """Of the tick on which it is asked."""
    lands: int
    """The tick on which the answer is expected to land."""
    due: float | None = None
    """In real time, the `perf_counter` time by which to answer."""
    ahead: bool = False
    """It is for a fallback that works ahead, while its slot is still covered."""
    forecast: "Forecast | None" = None
    """For a slot with `anticipate` or `model`."""
    wants_evidence: bool = False
    """The run is recorded, and the brain has a `collect_evidence` method."""


class Reply(msgspec.Struct, gc=False):
    """What a source answers: a `value`, which for a question is the decision, or else a `fault`."""

    value: Any = None
    finished: float = 0.0
    """When it was made, by `perf_counter`, which all processes of a machine share."""
    fault: Fault | None = None
    cause: str = ""
    validated: ValidatedDecision | None = None
    """The decision as the slot would validate it now, if the source has had to do that already."""
    notes: Sequence[str] = ()
    spent: bool = False
    reload_error: str | None = None
    """Set when a saved file was reloaded under `--watch`: the error, or empty if there was none."""
    seconds: float = 0.0
    """How long the brain thought, without the way to it and back."""
    cpu_seconds: float = 0.0
    overlay: Sequence[Shape] | None = None
    unchanged: Any = None
    """Under `anticipate`, what `valid_while: unchanged` read in the anticipated world."""
    evidence: Evidence | None = None


NO_CHANGE, NO_ANSWER = Reply(), Reply(fault="no answer")


class Source:
    """Only `ask` is required. The defaults suit a source that answers at once and cannot fail."""

    ready = True
    """Whether it can be asked. While it cannot, the slot calls `start` on every tick."""
    failed = False
    """It is not ready because of a fault, so the slot is uncovered."""
    observes = False
    """Whether the slot must call `observe` on every tick."""
    immediate = True
    """Whether `ask` returns the reply."""
    answer_now: Callable[[Question], Reply] | None = None
    """A shortcut for `ask`, for as long as the source is ready and immediate and needs to hear of nothing.

    A slot that uses it calls `received` only for a reply with a fault or notes.
    """

    def ask(self, question: Question) -> Reply | None:
        """The reply, or None if it will come through `poll`."""
        raise NotImplementedError

    def poll(self) -> Reply | None:
        """The reply to the last question, if the clock says that it is there."""
        return None

    @property
    def finished(self) -> float | None:
        """When the reply that `poll` will give was made, if it has been."""
        return None

    def has_room(self) -> bool:
        """False while it is too busy to answer another question in useful time."""
        return True

    def cancel(self, kill: bool = False) -> None:
        """The last question's answer is no longer wanted. `poll` must still give a reply."""

    def received(self, reply: Reply, asked: float, tick: int, wanted: bool = True) -> None:
        """The slot has taken this reply, to the question that it asked at the `perf_counter` time `asked`."""

    def concluded(self, tick: int, outcome: Outcome) -> None:
        """Under `--trace`: what became of the answer to the percept of `tick`."""

    def start(self, tick: int) -> bool:
        """Take the next step towards being ready, and say whether it is now."""
        return True

    def observe(self, percept: Percept) -> bool:
        """See a tick, and say whether all is well."""
        return True

    def reset(self) -> None:
        """The world has been reset."""

    def moved(self, key: Any) -> None:
        """Its element of a list has a new index."""

    def snapshot(self) -> Any:
        """What it remembers, for `restore`."""
        return None

    def restore(self, snapshot: Any) -> None:
        """Go back to a snapshot, in a rewind."""


class LogSource(Source):
    """Answers from `entries`, by the tick of the question. A tick with no entry leaves the slot uncovered."""

    def __init__(self, entries: Mapping[int, Decision | None] | None = None) -> None:
        self.entries, self.answer_now = entries or {}, self.ask

    def ask(self, question: Question) -> Reply:
        tick = question.percept.tick
        return Reply(self.entries[tick]) if tick in self.entries else NO_ANSWER
