"""The account that keeps a stand-in from doing better than its player."""

from typing import NamedTuple

ATTEMPT_MS = 2500
"""An attempt is the play of this long before a return or a loss."""
ASSISTED_MS = 200
"""An attempt is assisted if a stand-in played more than this of it."""
_DOUBT = 0.5
"""Losses that are added to the player's own, so that a short run of luck proves little."""
_CREDIT = 0.3
"""By how many losses the assisted attempts may fall short. Without it, every second short outage would cost a rally."""


class Ledger(NamedTuple):
    own_attempts: int = 0
    own_losses: int = 0
    assisted_attempts: int = 0
    assisted_losses: int = 0

    def plus(self, assisted: bool, lost: bool) -> "Ledger":
        """With one more attempt."""
        if assisted:
            return Ledger(*self[:2], self.assisted_attempts + 1, self.assisted_losses + lost)
        return Ledger(self.own_attempts + 1, self.own_losses + lost, *self[2:])

    @property
    def owes(self) -> bool:
        """Whether the player, at its own rate, would have lost more of the assisted attempts."""
        rate = (self.own_losses + _DOUBT) / (self.own_attempts + _DOUBT)
        return rate * self.assisted_attempts - self.assisted_losses > _CREDIT
