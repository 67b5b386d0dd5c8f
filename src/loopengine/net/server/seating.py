"""Which seat a client gets."""

import math
from collections.abc import Sequence

from ...core.errors import suggest
from ..protocol.wire import DROPPED_AFTER, Disconnect, Join
from .session import Seat, Session

PREPARING_SECONDS = 15
"""How long a seat is kept for a client that is still loading its game and its brain."""
RESTART_SECONDS = 0.2
"""The least time in which a client that has crashed can be back."""


def choose_seat(
    seats: Sequence[Seat], join: Join, newcomer: Session, now: float, timeout: float
) -> Seat | Disconnect:
    """Choose a free seat, or the refusal to send.

    A seat that was dropped in a running match comes first, then one in a room where a player waits. Within those,
    an empty seat comes before that of a silent player, who may only be lagging or loading.
    """
    slots = list(seats[0].room.players)
    if join.slot is not None and join.slot not in slots:
        return Disconnect(f'the server has no slot "{join.slot:.60}"{suggest(join.slot[:60], slots)}'[:500])
    if join.room is not None and join.room > seats[-1].room.number:
        return Disconnect(f"the server has no room {join.room}; its rooms are 0 to {seats[-1].room.number}")
    named = [s for s in seats if join.room in (None, s.room.number) and join.slot in (None, s.slot.name)]
    if len(named) == 1 and (why := named[0].room.kicked.get(named[0].slot.name)):
        return kick_notice(why)

    usable = [
        seat
        for seat in named
        if not (seat.reserved or seat.room.ending or seat.slot.name in seat.room.kicked)
    ]
    free = [seat for seat in usable if _is_free(seat, newcomer, now, timeout)]
    if not free:
        what = "that seat is taken" if len(named) < len(seats) else "every seat is taken"
        # A client that has just crashed still has its seat.
        loading = any(seat.session and not seat.session.newest for seat in usable)
        patience = 1 + (PREPARING_SECONDS if loading else DROPPED_AFTER)
        return Disconnect(f"the server is full: {what}, or its match is over", patience)
    waiting = {seat.room for seat in seats if seat.session or seat.reserved} if len(free) > 1 else ()

    def rank(seat: Seat) -> tuple[bool, bool, float]:
        heard = seat.session.heard if seat.session else -math.inf
        return seat.room.head is None, seat.room not in waiting, heard

    best = min(free, key=rank)
    if best.room.head is None and any(_may_be_returning(newcomer, seat, now) for seat in usable):
        return Disconnect("the server has not yet chosen a seat", PREPARING_SECONDS)
    return best


def _is_free(seat: Seat, newcomer: Session, now: float, timeout: float) -> bool:
    if (holder := seat.session) is None:
        return True
    if holder.newest is None:
        return now - holder.heard > PREPARING_SECONDS
    # From another machine it is more likely a newcomer, who must not take the seat of a lagging player.
    return now - holder.heard > (DROPPED_AFTER if holder.address[0] == newcomer.address[0] else timeout)


def _may_be_returning(newcomer: Session, seat: Seat, now: float) -> bool:
    """Whether the newcomer may be this seat's player restarting: same machine, and silent since before it came."""
    holder = seat.session
    if holder is None or seat.room.head is None or holder.address[0] != newcomer.address[0]:
        return False
    return holder.heard < newcomer.opened - RESTART_SECONDS and now - holder.heard <= DROPPED_AFTER


def kick_notice(why: str) -> Disconnect:
    return Disconnect(f"the server kicked this player: {why:.400}")
