"""Watches a player, and decides during an outage whether to imitate it or to rest."""

from collections.abc import Sequence
from typing import Any

from ..values import pick
from .batcher import InferenceBatcher
from .fairness import ASSISTED_MS, ATTEMPT_MS, Ledger
from .history import History
from .imitator import Commands, Imitator
from .models import Models

REVIEW_MS = 2000
"""During an outage, the decision to rest is taken anew this often, and whenever a rally ends."""


class StandIn:
    """Where imitating would be better than what the player has shown, it repeats for `ASSISTED_MS` and then rests.

    That is so while the `Ledger` owes a loss, and while the player has been absent for longer than it has played: a
    few attempts give only a rough rate of losses, which must not decide a whole match. Until the running score has
    begun, it is also so for a player who has never changed its commands. With `fair` false it always imitates.
    """

    __slots__ = (
        "_assisted", "_attempt", "_commands_of", "_conceded", "_fair", "_imitator", "_ledger", "_rally_of",
        "_rests", "_returned", "_review", "_reviewed", "began", "history", "rally", "rally_began",
    )  # fmt: skip

    def __init__(self, models: Models, history: History, batcher: InferenceBatcher, fair: bool) -> None:
        layout, seat = models.layout, models.layout.seats[history.seat]
        self.history, self._imitator, self._fair = history, Imitator(models, history, batcher), fair
        self._rally_of = pick(layout.places(layout.rally))
        self._commands_of = pick(layout.places(seat.commands))
        self._conceded = [layout.rally.index(path) for path in seat.conceded]
        self._attempt, self._assisted, self._review = map(layout.ticks, (ATTEMPT_MS, ASSISTED_MS, REVIEW_MS))
        self._ledger, self._returned, self._reviewed, self._rests = Ledger(), 0, 0, False
        self.rally: tuple[Any, ...] | None = None
        self.rally_began = 0
        self.began: int | None = None
        """The first tick of the outage, during one."""

    def see(self, row: Sequence[float], tick: int, returned: int | None) -> None:
        """`returned` counts the player's successes. Without it, each `ATTEMPT_MS` counts as one unless it rests."""
        self.history.add(row)
        count = tick // self._attempt if returned is None else returned
        if count != self._returned:
            if count > self._returned and self.rally is not None:
                self._count(
                    lost=returned is None and self._rests and tick - (self.began or 0) > self._assisted
                )
            self._returned = count
        if self._rally_of(row) != self.rally:
            before, self.rally, self.rally_began = self.rally, self._rally_of(row), tick
            if before and any(self.rally[place] > before[place] for place in self._conceded):
                self._count(lost=True)
            self._imitator.stop()
            self._reviewed = tick - self._review

    def choose(self, row: Sequence[float], tick: int) -> Commands | None:
        """The commands for `tick`, whose `row` was given to `see`. None means to rest."""
        if self.began is None or tick - self._reviewed >= self._review:
            self.began, self._reviewed = tick if self.began is None else self.began, tick
            self._rests = self._fair and (self._ledger.owes or self._is_unproven())
        self.history.mark_absent()
        if not self._rests:
            return self._imitator.choose(row, tick)
        self._imitator.stop()
        return self._commands_of(row) if tick - self.began < self._assisted else None

    def hand_back(self) -> None:
        """End the outage: the player's own input is back."""
        self._imitator.stop()
        self.began, self._rests = None, False

    def forget(self, ticks: int, tick: int) -> None:
        """Drop the newest rows, because `tick` comes again."""
        self.history.forget(ticks)
        self._imitator.stop()
        if self.began is not None and self.began >= tick:
            self.hand_back()

    def snapshot(self) -> tuple[Any, ...]:
        own = (
            self._ledger,
            self._returned,
            self._reviewed,
            self._rests,
            self.rally,
            self.rally_began,
            self.began,
        )
        return self.history.snapshot(), self._imitator.snapshot(), own

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        history, imitator, own = snapshot
        self.history.restore(history)
        self._imitator.restore(imitator)
        (
            self._ledger,
            self._returned,
            self._reviewed,
            self._rests,
            self.rally,
            self.rally_began,
            self.began,
        ) = own

    def _count(self, lost: bool) -> None:
        if self._conceded:
            self._ledger = self._ledger.plus(
                self.history.absent_of_last(self._attempt) > self._assisted, lost
            )

    def _is_unproven(self) -> bool:
        history = self.history
        if history.own_ticks() <= history.absences:
            return True
        # A score that has begun stays so, and `knowledge` would learn the newest block outside a batch.
        if history.block.known.score.counts[0] or history.block.knowledge.score.counts[0]:
            return False
        commands = history.own_commands()
        return bool((commands == commands[:1]).all())
