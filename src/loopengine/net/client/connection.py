"""A client's side of the protocol, with no game in it. Packets and the time are handed in."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

import msgspec

from ...core.errors import RunError
from ..protocol.channel import Channel
from ..protocol.fragmentation import MAX_WELCOME, Reassembly
from ..protocol.handshake import ClientHandshake
from ..protocol.keys import Key
from ..protocol.wire import (
    MALFORMED,
    MAX_INPUTS,
    MAX_PAYLOAD,
    UDP_HEADERS,
    Disconnect,
    Fragment,
    Inputs,
    Join,
    Leave,
    Message,
    Update,
    Welcome,
    WorldState,
    Writes,
    encode,
    from_server,
)
from .link import Link

RETRY_SECONDS = 0.05
BELIEVED_AFTER = 3
"""The client gives up after this many handshake refusals. They are not sealed, so one may be a damaged packet."""
_NOTHING_HELD: tuple[Writes, int] = {}, len(encode({}))


class SessionClock:
    """The client's own time, which it stamps on its inputs."""

    opened = 0.0

    def elapsed(self, now: float) -> float:
        """Seconds since the handshake."""
        return now - self.opened


class Connection:
    """Performs the handshake and fetches the `welcome`. The owner then reads `updates` and `state`, and submits
    inputs.
    """

    # Past 30 attributes, Python looks them up more slowly without slots. Tests replace methods, in `__dict__`.
    __slots__ = (
        "__dict__", "_asked", "_disconnect", "_echo", "_held", "_join", "_next", "_outbox", "_polled",
        "_reassembly", "_refusals", "_refused", "_server_clock", "_transfers", "_transmit", "bytes_down",
        "bytes_up", "channel", "clock", "down", "handshake", "heard", "rejected", "round_trip", "state",
        "timeout", "timings", "unsent", "up", "updates", "welcome",
    )  # fmt: skip

    def __init__(self, key: Key, send: Callable[[bytes], None], join: Join, timeout: float) -> None:
        self.handshake, self._transmit, self._join, self.timeout = ClientHandshake(key), send, join, timeout
        self.up, self.down = Link(), Link()
        self.channel: Channel | None = None
        self.welcome: Welcome | None = None
        self.state: WorldState | None = None
        self.updates: list[Update] = []
        self.timings: list[tuple[float, int]] = []
        """For `TimeSync.learn`. Like `updates`, they are the owner's to clear."""
        self.round_trip: float | None = None
        self.bytes_up = self.bytes_down = self.rejected = 0
        self.clock = SessionClock()
        self._reassembly: Reassembly | None = None
        self._transfers = self._server_clock = self._echo = self._refusals = 0
        self._asked = self._polled = self.heard = -math.inf
        self._disconnect: str | None = None
        self._refused: float | None = None
        self._outbox: deque[msgspec.Raw] = deque(maxlen=MAX_INPUTS)
        self._held: deque[tuple[Writes, int]] = deque(maxlen=MAX_INPUTS)
        """For each input in `_outbox`, the actuators before it, and the bytes that they take."""
        self._next = 0
        """The tick after the newest in `_outbox`."""
        self.unsent = 0.0
        """The share of a packet that is taken by inputs that have not been sent once."""

    def receive(self, packet: bytes, now: float) -> None:
        self.down.put(packet, now)

    def pump(self, now: float) -> None:
        """Pass on the packets that have crossed the simulated links."""
        while self.up.due <= now:
            self._transmit(self.up.take()[0])
        while self.down.due <= now:
            self._on_packet(*self.down.take())

    def poll(self, now: float) -> None:
        """Repeat any open request. Raise if the server has been silent for too long, or has disconnected this
        client.
        """
        if self._disconnect is not None:
            raise DisconnectedError(self._disconnect)
        if now - self._polled > self.timeout / 2:
            # This process was loading or suspended, so the silence is not the server's.
            self.heard = now
        self._polled = now
        if now - self.heard > self.timeout:
            raise ServerTimeoutError(
                f"lost the connection: the server has not answered for {self.timeout:g} s"
            )
        if now - self._asked < RETRY_SECONDS or (self.welcome and not self._reassembly):
            return
        self._asked = now
        if self.channel is None:
            self.up.put(self.handshake.hello(), now)
        else:
            self.send(self._reassembly.want() if self._reassembly else self._join, now)

    def fetch_state(self) -> None:
        if not self._reassembly:
            self._transfers += 1
            self._reassembly, self._asked = Reassembly(self._transfers), -math.inf

    def submit(self, tick: int, data: list[Any] | None, held: Writes) -> None:
        """Queue a tick's input, with the values of the actuators before that tick."""
        if tick != self._next:
            self._forget(len(self._outbox))
        raw, size = encode(data), len(encode(held))
        self._outbox.append(msgspec.Raw(raw))
        self._held.append((held, size) if len(raw) + size <= MAX_PAYLOAD else _NOTHING_HELD)
        self._next, share = tick + 1, len(raw) / MAX_PAYLOAD
        self.unsent += share if share > 1 / MAX_INPUTS else 1 / MAX_INPUTS

    def inputs(self, now: float, seen: int, final: int, end: int) -> Inputs:
        """The next packet: what the client knows, and its newest inputs that the server has not acknowledged."""
        outbox, held, self.unsent = self._outbox, self._held, 0.0
        while len(outbox) > 1 and sum(map(len, outbox)) + held[0][1] > MAX_PAYLOAD:
            self._forget(1)
        stamp, first = int(self.clock.elapsed(now) * 1000), self._next - len(outbox)
        return Inputs(
            stamp if stamp > 0 else 0, seen, final, end, first, held[0][0] if held else {}, [*outbox]
        )

    def leave(self) -> None:
        """Give up the seat. Nothing is resent after this, so three copies go out, bypassing the simulated link."""
        if self.channel and self.welcome:
            for _ in range(3):
                self._transmit(self.channel.seal(encode(Leave())))

    def send(self, message: Message, now: float) -> int:
        """Send a message through the simulated link, and return its size on the wire."""
        assert self.channel
        packet = self.channel.seal(encode(message))
        self.up.put(packet, now)
        self.bytes_up += (size := len(packet) + UDP_HEADERS)
        return size

    def _forget(self, count: int) -> None:
        """Drop up to this many of the oldest inputs."""
        while count > 0 and self._outbox:
            self._outbox.popleft()
            self._held.popleft()
            count -= 1

    def _on_packet(self, packet: bytes, now: float) -> None:
        self.bytes_down += len(packet) + UDP_HEADERS
        if self.channel is None:
            self._on_handshake(packet, now)
            return
        try:
            opened = self.channel.open(packet)
            message = None if isinstance(opened, str) else from_server(opened)
        except MALFORMED:
            message = None
        if message is None:
            self.rejected += 1
            return
        self.heard = now
        if type(message) is Update:
            self._on_update(message, now)
        elif isinstance(message, Fragment):
            self._on_fragment(message)
        else:
            self._on_disconnect(message, now)

    def _on_handshake(self, packet: bytes, now: float) -> None:
        try:
            self.channel = self.handshake.hear(packet)
        except RunError:
            self._refusals += 1
            if self._refusals >= BELIEVED_AFTER:
                raise
        if self.channel:
            self.clock.opened = self.heard = now

    def _on_update(self, update: Update, now: float) -> None:
        if update.echo > self._echo:
            self._echo, sent = update.echo, update.echo / 1000
            self.timings.append((sent, update.clock - update.waited))
            sample = self.clock.elapsed(now) - sent - update.held_ms / 1000
            sample = sample if sample > 0 else 0.0
            self.round_trip = sample if self.round_trip is None else 0.95 * self.round_trip + 0.05 * sample
        if update.clock > self._server_clock:
            self._server_clock = update.clock
            self.updates.append(update)
            self._forget(update.acked - self._next + len(self._outbox))

    def _on_fragment(self, fragment: Fragment) -> None:
        if self.welcome is None:
            self._reassembly = self._reassembly or Reassembly(0)
        if (fetch := self._reassembly) and fetch.add(fragment):
            self._reassembly = None
            if self.welcome is None:
                self.welcome = fetch.decompress(Welcome, MAX_WELCOME)
            else:
                self.state = fetch.decompress(WorldState)

    def _on_disconnect(self, disconnect: Disconnect, now: float) -> None:
        if disconnect.patience:
            self._refused = now if self._refused is None else self._refused
            if self.welcome or self._reassembly or now - self._refused < disconnect.patience:
                return
        self._disconnect = "".join(filter(str.isprintable, disconnect.reason))


class ServerTimeoutError(RunError):
    """The server does not answer."""


class DisconnectedError(RunError):
    """The server has refused this client, or sent it away."""
