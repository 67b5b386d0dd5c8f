"""What a server keeps for one client."""

import bisect
import itertools
import math
from collections.abc import Callable

import msgspec

from ...loop.worker import Call
from ..protocol.budget import SendBudget
from ..protocol.channel import Channel
from ..protocol.fragmentation import fragments_of
from ..protocol.wire import (
    MAX_AHEAD,
    MAX_DATAGRAM,
    MAX_PAYLOAD,
    UDP_HEADERS,
    Address,
    Disconnect,
    FragmentRequest,
    Inputs,
    Message,
    Update,
    encode,
)
from .remote import RemotePlayer
from .room import Room

Send = Callable[[bytes, Address], None]
PACKETS_A_TICK = 4
BURST = 200
"""A client may send `PACKETS_A_TICK` in the long run, and this many at once."""
STATE_SECONDS = 0.25
"""The least time between two copies of the state for one client."""
LONGEST_GAP = 0.1
"""Seconds between two updates, however large they are."""


class Seat:
    """A player's slot in a room, and the session that holds it."""

    __slots__ = ("reserved", "room", "session", "slot", "welcome")

    def __init__(self, room: Room, slot: RemotePlayer) -> None:
        self.room, self.slot = room, slot
        self.session: Session | None = None
        self.reserved = False
        """The seat is kept for a client in the server's own process, and no other client can take it."""
        self.welcome = b""
        """Transfer 0 for its client, once that has been made."""


class Session:
    """One client's channel, rate limit and timing, from its handshake on."""

    __slots__ = (
        "_arrived", "_budget", "_credit", "_packed", "_paid", "_rate", "acceptance", "address", "brain",
        "channel", "disconnect", "heard", "newest", "opened", "player", "public_key", "round_trip", "seat",
        "transfer", "transmit",
    )  # fmt: skip

    def __init__(
        self,
        address: Address,
        channel: Channel,
        hello: tuple[bytes, bytes],
        send: Send,
        now: float,
        rate: float,
    ) -> None:
        self.address, self.channel, self.transmit, self._rate = address, channel, send, rate
        self.public_key, self.acceptance = hello
        self.opened = self.heard = self._paid = now
        self._credit = float(BURST)
        self.seat: Seat | None = None
        self.brain: str | None = None
        """The name that the client gave for its brain."""
        self.player: str | None = None
        """The name of the person for whom a client in the server's own process plays."""
        self.disconnect: Disconnect | None = None
        """Set once the client has left or been sent away."""
        self.newest: Inputs | None = None
        """The client's newest packet of inputs. None until its brain is ready."""
        self._arrived = now, 0
        self.round_trip = 0
        """In ticks."""
        self.transfer = 0, Call.completed(b"")
        """The number and the bytes of the transfer that the client is fetching."""
        self._packed = -math.inf
        self._budget = SendBudget(rate, LONGEST_GAP)

    def send(self, message: Message) -> None:
        self.transmit(self.channel.seal(encode(message)), self.address)

    def pay(self, now: float, packets: float = 1) -> bool:
        """Charge packets to the client's rate limit, and return whether they are within it."""
        credit = self._credit + (now - self._paid) * self._rate * PACKETS_A_TICK
        if credit > BURST:
            credit = BURST
        self._paid, self._credit = now, credit - packets if credit >= packets else credit
        return credit >= packets

    def serve(self, seat: Seat, want: FragmentRequest, now: float) -> None:
        """Send the fragments that are asked for, if they are ready. The client asks until it has them."""
        number, call = self.transfer
        if want.transfer > number and call.done and now - self._packed >= STATE_SECONDS:
            number, call = self.transfer = want.transfer, seat.room.encoder.transfer(seat.room.final)
            self._packed = now
        if want.transfer == number and call.done:
            fragments = fragments_of(call.result(), want)
            for fragment in fragments if self.pay(now, len(fragments) / 4) else ():
                self.send(fragment)

    def take(self, seat: Seat, packet: Inputs, clock: int, now: float) -> bool:
        """Pass inputs on to the room. Return False for inputs in the far future, which are dropped."""
        # This and `update` run for each packet, where a condition takes a fifth of the time of `max`.
        room, evidence, newest = seat.room, seat.slot.evidence, self.newest
        lead = packet.first + len(packet.inputs) - (room.head if room.head and room.head > 0 else 0)
        if lead > MAX_AHEAD * self._rate + 1:
            evidence.far_future += 1
            return False
        if newest is None or packet.stamp >= newest.stamp:
            if packet.seen > (newest.seen if newest else 0):
                self.round_trip = clock - packet.seen if clock > packet.seen else 0
            self.newest, self._arrived = packet, (now, clock)
            # The client's clock began after `opened` and was read before `now`, whatever the link did.
            # A client in this process has the server's own clock.
            elapsed = (now - self.opened) * 1000 if self.player is None else packet.stamp
            evidence.clock_gain_ms = gain = packet.stamp - elapsed
            evidence.clock_rate, evidence.lead_ticks = 1 + gain / (elapsed if elapsed > 1000 else 1000), lead
        if not room.ending:
            room.take(seat.slot, packet)
        return True

    def update(self, seat: Seat, newest: Inputs, clock: int, now: float) -> bytes | None:
        """This tick's packet, if any: the decisions that the client lacks, or that a rewind may have changed."""
        room = seat.room
        if not self._budget.tick() and not room.ending:
            return None
        since = newest.final if room.rewound_at > newest.seen else newest.end
        oldest, entries = room.oldest, room.entries
        end = oldest + len(entries)
        if since > end and room.ending:
            # The game was over in the middle of some deferred ticks.
            since = end
        lost = since < oldest or since > end
        entries = [] if lost else entries[since - oldest :]
        if sum(map(len, entries)) > MAX_PAYLOAD:
            entries = self._fitting(entries)
            lost = not entries
        at, tick = self._arrived
        final = room.final.tick
        update = Update(
            clock,
            room.head,
            final,
            None if lost else since,
            entries,
            final if final > seat.slot.next else seat.slot.next,
            newest.stamp,
            int((now - at) * 1000 + 0.5) if now > at else 0,
            clock - tick,
            self.channel.loss,
            room.check if newest.final < room.check_until else None,
            room.ending,
        )
        packet = self.channel.seal(encode(update))
        self._budget.spend(len(packet) + UDP_HEADERS)
        return packet

    def _fitting(self, entries: list[msgspec.Raw]) -> list[msgspec.Raw]:
        """The first entries that fit a packet, and more if the client would otherwise never catch up."""
        sizes = list(itertools.accumulate(map(len, entries)))
        # The next entries are sent only once these are acknowledged, so they must outlast a round trip.
        needed = 2 * self.round_trip + math.ceil(LONGEST_GAP * self._rate)
        count = max(bisect.bisect(sizes, MAX_PAYLOAD), needed)
        return entries[: min(count, bisect.bisect(sizes, MAX_DATAGRAM))]
