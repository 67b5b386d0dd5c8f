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
"""Refusals of the handshake. They are not sealed, so a single one may come of a damaged packet."""


class Connection:
    """It gets a `welcome` by itself. After that, its owner takes `updates` and `state`, and submits inputs."""

    def __init__(self, key: str, send: Callable[[bytes], None], join: Join, timeout: float) -> None:
        self._handshake, self._send, self._join, self.timeout = ClientHandshake(key), send, join, timeout
        self.up, self.down = Link(), Link()
        self.channel: Channel | None = None
        self.welcome: Welcome | None = None
        self.state: WorldState | None = None
        self.updates: list[Update] = []
        self.timings: list[tuple[float, int]] = []
        """For `TimeSync.learn`. Like `updates`, they are the owner's to clear."""
        self.round_trip: float | None = None
        self.bytes_up = self.bytes_down = self.rejected = 0
        self.speeding = 1.0, math.inf
        """A cheat's clock: its rate, and the time from which it has it."""
        self._reassembly: Reassembly | None = None
        self._transfers = self._clock = self._echo = self._refusals = 0
        self._opened = 0.0
        self._asked = self._polled = self.heard = -math.inf
        self._disconnect: str | None = None
        self._refused: float | None = None
        self._outbox: deque[tuple[msgspec.Raw, Writes]] = deque(maxlen=MAX_INPUTS)
        self._next = 0
        """The tick after the newest in `_outbox`."""
        self.unsent = 0.0
        """The share of a packet that is taken by inputs that have not been sent once."""

    def time(self, now: float) -> float:
        """This client's seconds since the handshake."""
        rate, since = self.speeding
        return now - self._opened + ((now - since) * (rate - 1) if now > since else 0)

    def receive(self, packet: bytes, now: float) -> None:
        self.down.put(packet, now)

    def pump(self, now: float) -> None:
        """Pass on the packets that have crossed the simulated links."""
        while self.up.due <= now:
            self._send(self.up.take()[0])
        while self.down.due <= now:
            self._hear(*self.down.take())

    def poll(self, now: float) -> None:
        """Repeat the request that is open. RunError if the server is silent for too long, or has said disconnect."""
        if self._disconnect is not None:
            raise DisconnectedError(self._disconnect)
        if now - self._polled > self.timeout / 2:
            # It is this process that was away, loading or suspended.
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
            self.up.put(self._handshake.hello(), now)
        else:
            self._say(self._reassembly.want() if self._reassembly else self._join, now)

    def fetch_state(self) -> None:
        if not self._reassembly:
            self._transfers += 1
            self._reassembly, self._asked = Reassembly(self._transfers), -math.inf

    def submit(self, tick: int, data: list[Any] | None, held: Writes) -> None:
        """Queue a tick's input, and the actuators before it."""
        if tick != self._next:
            self._outbox.clear()
        raw = encode(data)
        self._outbox.append((msgspec.Raw(raw), held if len(raw) + len(encode(held)) <= MAX_PAYLOAD else {}))
        self._next = tick + 1
        self.unsent += max(len(raw) / MAX_PAYLOAD, 1 / MAX_INPUTS)

    def report(self, now: float, seen: int, final: int, end: int, ahead: int = 0) -> int:
        """Send what the client knows, and the newest of its inputs that are not acknowledged. Give the bytes."""
        outbox, self.unsent = self._outbox, 0.0
        inputs = [raw for raw, _ in outbox]
        while len(inputs) > 1 and sum(map(len, inputs)) + len(encode(outbox[0][1])) > MAX_PAYLOAD:
            outbox.popleft()
            del inputs[0]
        stamp, first = max(0, int(self.time(now) * 1000)), self._next - len(inputs) + ahead
        return self._say(Inputs(stamp, seen, final, end, first, outbox[0][1] if outbox else {}, inputs), now)

    def leave(self) -> None:
        """Give up the seat. Nothing will be sent again, so it is said thrice, and past the simulated link."""
        if self.channel and self.welcome:
            for _ in range(3):
                self._send(self.channel.seal(encode(Leave())))

    def _say(self, message: Message, now: float) -> int:
        assert self.channel
        packet = self.channel.seal(encode(message))
        self.up.put(packet, now)
        self.bytes_up += (size := len(packet) + UDP_HEADERS)
        return size

    def _hear(self, packet: bytes, now: float) -> None:
        self.bytes_down += len(packet) + UDP_HEADERS
        if self.channel is None:
            self._shake_hands(packet, now)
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
            self._note(message, now)
        elif isinstance(message, Fragment):
            self._collect(message)
        else:
            self._heed(message, now)

    def _shake_hands(self, packet: bytes, now: float) -> None:
        try:
            self.channel = self._handshake.hear(packet)
        except RunError:
            self._refusals += 1
            if self._refusals >= BELIEVED_AFTER:
                raise
        if self.channel:
            self._opened = self.heard = now

    def _note(self, update: Update, now: float) -> None:
        if update.echo > self._echo:
            self._echo, sent = update.echo, update.echo / 1000
            self.timings.append((sent, update.clock - update.waited))
            sample = max(0.0, self.time(now) - sent - update.held_ms / 1000)
            self.round_trip = sample if self.round_trip is None else 0.95 * self.round_trip + 0.05 * sample
        if update.clock > self._clock:
            self._clock = update.clock
            self.updates.append(update)
            while self._outbox and self._next - len(self._outbox) < update.acked:
                self._outbox.popleft()

    def _collect(self, fragment: Fragment) -> None:
        if self.welcome is None:
            self._reassembly = self._reassembly or Reassembly(0)
        if (fetch := self._reassembly) and fetch.add(fragment):
            self._reassembly = None
            if self.welcome is None:
                self.welcome = fetch.decompress(Welcome, MAX_WELCOME)
            else:
                self.state = fetch.decompress(WorldState)

    def _heed(self, disconnect: Disconnect, now: float) -> None:
        if disconnect.patience:
            self._refused = now if self._refused is None else self._refused
            if self.welcome or self._reassembly or now - self._refused < disconnect.patience:
                return
        self._disconnect = "".join(filter(str.isprintable, disconnect.reason))


class ServerTimeoutError(RunError):
    """The server does not answer."""


class DisconnectedError(RunError):
    """The server has refused this client, or sent it away."""
