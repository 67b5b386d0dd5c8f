"""Which seat a client gets."""

from collections.abc import Sequence

from ..core.errors import suggest
from .session import Seat, Session
from .wire import DROPPED_AFTER, Farewell, Join

PREPARING_SECONDS = 15
"""How long a seat is kept for a client that is still loading its game and its brain."""


def choose_seat(
    seats: Sequence[Seat], join: Join, comer: Session, now: float, timeout: float
) -> Seat | Farewell:
    """A seat that was dropped in a running match comes first, and then one beside a waiting player."""
    slots = list(dict.fromkeys(seat.slot.name for seat in seats))
    if join.slot is not None and join.slot not in slots:
        return Farewell(f'the server has no slot "{join.slot:.60}"{suggest(join.slot[:60], slots)}'[:500])
    if join.room is not None and join.room > seats[-1].room.number:
        return Farewell(f"the server has no room {join.room}; its rooms are 0 to {seats[-1].room.number}")
    named = [s for s in seats if join.room in (None, s.room.number) and join.slot in (None, s.slot.name)]
    if len(named) == 1 and (why := named[0].room.kicked.get(named[0].slot.name)):
        return kick_notice(why)

    def is_free(seat: Seat) -> bool:
        holder = seat.session
        if seat.room.ending or seat.slot.name in seat.room.kicked:
            return False
        if holder is None:
            return True
        if holder.newest is None:
            return now - holder.heard > PREPARING_SECONDS
        # From another machine it is more likely a newcomer, who must not take the seat of a lagging player.
        return now - holder.heard > (DROPPED_AFTER if holder.address[0] == comer.address[0] else timeout)

    free = [seat for seat in named if is_free(seat)]
    if not free:
        what = "that seat is taken" if len(named) < len(seats) else "every seat is taken"
        return Farewell(f"the server is full: {what}, or its match is over", passing=True)
    waiting = {seat.room for seat in seats if seat.session}
    return min(free, key=lambda seat: (seat.room.head is None, seat.room not in waiting))


def kick_notice(why: str) -> Farewell:
    return Farewell(f"the server kicked this player: {why:.400}")
