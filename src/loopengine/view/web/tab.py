"""One browser tab's connection: what the page may send, and what waits to be sent to it.

The site's thread calls `hear` and `outgoing`. The game loop's thread uses the rest, and never waits for the tab.
"""

import math
import time
from collections import deque
from typing import Annotated, Any

import msgspec

from ...core.keys import Keys
from ...core.picture import Picture
from ...loop.timings import Timings
from ..viewer import KeyEvent
from .encoding import PictureEncoder

MESSAGES_A_SECOND, MESSAGE_BURST = 400, 800
PING_SECONDS = 0.25
MAX_BACKLOG = 0.3
"""Pictures are skipped while a ping's answer is this many seconds later than the quickest answer was."""
SILENT_AFTER = 1.0
"""A tab whose answer is this many seconds late counts as absent."""
_Word = Annotated[str, msgspec.Meta(max_length=100)]
_Unit = Annotated[float, msgspec.Meta(ge=-1, le=1)]


class _Tagged(msgspec.Struct, frozen=True, array_like=True, tag=str.lower):
    """A page's message is a JSON array that starts with its kind, such as ["key", "up", true]."""


class Key(_Tagged, frozen=True):
    name: _Word
    down: bool


class Pointer(_Tagged, frozen=True):
    across: _Unit
    up: _Unit


class Axis(_Tagged, frozen=True):
    name: _Word
    value: _Unit


class Echo(_Tagged, frozen=True):
    """Answers the oldest ping."""


class Visible(_Tagged, frozen=True):
    visible: bool


class Play(_Tagged, frozen=True):
    """Asks for a seat."""

    name: _Word


class Watch(_Tagged, frozen=True):
    """Gives up the seat, and chooses a room to watch."""

    room: Annotated[int, msgspec.Meta(ge=0)]


class Rematch(_Tagged, frozen=True):
    """Asks for the room's next match."""


Wish = Play | Watch | Rematch
_decode = msgspec.json.Decoder(Key | Pointer | Axis | Echo | Visible | Wish).decode
_encode = msgspec.json.Encoder().encode


class Tab:
    def __init__(self, token: str) -> None:
        self.token = token
        """A random word that the page keeps when it is reloaded."""
        self.open = self.visible = True
        self.picture: Picture | None = None
        self.status: dict[str, Any] | None = None
        """The newest `picture` and `status` are sent. Replace them, and never change them in place."""
        self.wishes: deque[Wish] = deque(maxlen=8)
        self.round_trips: deque[float] = deque(maxlen=64)
        """Seconds from each recent ping to its answer."""
        self._inputs: deque[Key | Axis] = deque(maxlen=MESSAGE_BURST)
        self._pointer: Pointer | None = None
        self._held: set[str] = set()
        self._tilted: set[str] = set()
        self._encoder = PictureEncoder()
        self._sent_picture: Picture | None = None
        self._sent_status: dict[str, Any] | None = None
        self._pings: deque[float] = deque()
        self._pinged, self._quickest, self._answer_due = -math.inf, math.inf, math.inf
        self._credit, self._paid = float(MESSAGE_BURST), -math.inf

    @property
    def answering(self) -> bool:
        """The tab is open, has answered a ping, and is not late with the next answer."""
        late = time.perf_counter() - self._answer_due
        return self.open and self._quickest < math.inf and late < SILENT_AFTER

    @property
    def present(self) -> bool:
        return self.visible and self.answering

    def key_events(self, keys: Keys) -> list[KeyEvent]:
        """The key events since the last call. Moves the axes in `keys`, and lets go of all if the tab is absent."""
        events = []
        while self._inputs:
            message = self._inputs.popleft()
            if isinstance(message, Axis):
                if message.name in keys.claimed:
                    self._tilted.add(message.name)
                    keys.move(message.name, message.value)
            elif message.down != (message.name in self._held) and (len(self._held) < 32 or not message.down):
                self._held ^= {message.name}
                events.append(KeyEvent(message.name, message.down))
        if self._pointer and self.picture:
            keys.point(self.picture, self._pointer.across, self._pointer.up)
        if not self.present:
            events += [KeyEvent(name, False) for name in self._held]
            for axis in self._tilted:
                keys.move(axis, 0)
            self._held, self._tilted = set(), set()
        return events

    def forget(self) -> None:
        """Drop the keys and round trips that have come so far, which belong to no match."""
        self._inputs.clear()
        self._held.clear()
        self.round_trips.clear()

    def add_round_trips(self, timings: Timings) -> None:
        """Move the round trips that were measured since the last call to `timings`."""
        while self.round_trips:
            timings.add(self.round_trips.popleft())

    def hear(self, text: str, now: float) -> bool:
        """Take a message. Returns False if it is malformed, or exceeds the rate limit."""
        self._credit = min(MESSAGE_BURST, self._credit + (now - self._paid) * MESSAGES_A_SECOND) - 1
        self._paid = now
        try:
            message = _decode(text)
        except msgspec.DecodeError:
            return False
        if isinstance(message, Key | Axis):
            self._inputs.append(message)
        elif isinstance(message, Pointer):
            self._pointer = message
        elif isinstance(message, Visible):
            self.visible = message.visible
        elif not isinstance(message, Echo):
            self.wishes.append(message)
        elif self._pings:
            self.round_trips.append(seconds := now - self._pings.popleft())
            self._quickest = min(self._quickest, seconds)
            self._answer_due = self._pings[0] + self._quickest if self._pings else math.inf
        return self._credit >= 0

    def outgoing(self, now: float) -> bytes | None:
        """The next message for the page, if there is anything to send."""
        message: dict[str, Any] = {}
        picture, status = self.picture, self.status
        if now - self._answer_due < MAX_BACKLOG:
            if status != self._sent_status:
                message["status"] = self._sent_status = status
            if picture is not self._sent_picture and picture and self.visible:
                self._sent_picture = picture
                if frame := self._encoder.encode(picture):
                    message["frame"] = frame
        if now - self._pinged >= PING_SECONDS and len(self._pings) < 16:
            if not self._pings:
                self._answer_due = now + min(self._quickest, SILENT_AFTER)
            message["ping"], self._pinged = True, now
            self._pings.append(now)
        return _encode(message) if message else None
