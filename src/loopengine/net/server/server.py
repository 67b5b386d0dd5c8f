"""The authoritative server. It owns no socket and no clock: packets and the time are handed in."""

import logging
import math
import re
import secrets
from collections import Counter
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Any, Self

from ...core.errors import LoopError
from ...loop.engine import CLOSING_SECONDS, HASTY_SECONDS
from ...loop.game_loop import Stop
from ...loop.spec import Mode
from ...loop.worker import Call
from ...recording.hazards import replay_hazards
from ...scene.model import Scene
from ..encoding import WorldEncoder, compressed_state
from ..negotiation import welcome_for
from ..protocol.channel import SEALED, Channel
from ..protocol.fragmentation import compress
from ..protocol.handshake import VERSION, ServerHandshake, public_key_of
from ..protocol.keys import Key
from ..protocol.wire import (
    DROPPED_AFTER,
    MALFORMED,
    MAX_AHEAD,
    MAX_PACKET,
    Address,
    Disconnect,
    FragmentRequest,
    Inputs,
    Join,
    Leave,
    from_client,
)
from ..settings import NetSettings
from .room import Room
from .seating import choose_seat, kick_notice
from .session import Seat, Send, Session

log = logging.getLogger("loopengine")
MAX_UNSEATED = 1024
UNSEATED_SECONDS = 30
"""The most sessions that are kept without a seat, and the silence after which one is dropped."""
COUNTDOWN = 0.2
"""Seconds from a full room to its first tick, beyond two round trips."""
MAX_STARTS = 20
"""The most matches that start in one review of the seats, since a room's first tick costs several."""


class Server:
    """Each room plays one match. Use it in a `with` block, which starts and stops the rooms' brains.

    `scenes` gives each room a scene of its own, with the same game, tick rate and players as `scene`.
    A room may play up to `batch` ticks at a time, as `Room.defer` describes.
    """

    def __init__(
        self,
        scene: Scene,
        key: Key,
        send: Send,
        *,
        rooms: int = 1,
        scenes: Sequence[Scene] = (),
        ticks: int | None = None,
        mode: Mode | None = None,
        stop: Stop | None = None,
        say: Callable[[str], None] = lambda _: None,
        recordings: Sequence[Path] = (),
        overwrite: bool = False,
        batch: int = 1,
    ) -> None:
        self._scene, self._handshake, self._send, self._say = scene, ServerHandshake(key), send, say
        self._stop, self._batch = stop, batch
        self.net, self._rate = scene.section("net", NetSettings), scene.tick_rate
        self._mode, self._ticks, self._timeout = mode or Mode(), ticks, self.net.timeout_s
        self.encoder = WorldEncoder(self._mode.virtual)
        self._encoders = [((scene.settings, scene.shared), self.encoder)]
        """An encoder's worker makes worlds of one kind, so each kind has an encoder."""
        self.rooms = [self.new_room(one, number) for number, one in enumerate(scenes or [scene] * rooms)]
        self.seats: dict[Room, list[Seat]] = {}
        self._list_seats()
        # What cannot be sent is refused now, and a crowd of clients that comes at once costs no ticks.
        compressed_state(self.rooms[0].final)
        for seat in self._all_seats:
            self._welcome(seat)
        self._sessions: dict[Address, Session] = {}
        self._running: list[Room] = []
        self._attended: dict[Room, float] = {}
        self._ended: dict[Room, float] = {}
        self._reviewed, self._heard, self._judged = -1.0, -math.inf, -math.inf
        self._recordings, self._overwrite = dict(enumerate(recordings)), overwrite
        """Each room's file, if matches are recorded."""
        self.clock = self.skipped_updates = 0
        self.rejected: Counter[str] = Counter()
        self.over = False
        """Every match has ended, and its players have had time to hear of it."""

    def __enter__(self) -> Self:
        try:
            for room in self.rooms:
                room.engine.start()
            self.rooms[0].encoder.prepare(self.rooms[0].final)
            for hazard in replay_hazards(self.rooms[0].final, networked=True):
                log.warning("%s", hazard)
        except BaseException:
            self.close(HASTY_SECONDS)
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(CLOSING_SECONDS if kind is None else HASTY_SECONDS)

    def close(self, seconds: float) -> None:
        self._interrupt()
        for _, encoder in self._encoders:
            encoder.close()
        for room in self.rooms:
            room.engine.close(seconds, self._stop)

    def new_room(self, scene: Scene, number: int) -> Room:
        """A room whose brains are not started. Another thread may call this while the server ticks."""
        kind = scene.settings, scene.shared
        encoder = next((encoder for known, encoder in self._encoders if known == kind), None)
        if encoder is None:
            self._encoders.append((kind, encoder := WorldEncoder(self._mode.virtual)))
        return Room(scene, number, self._mode, encoder, self._ticks)

    def replace_room(self, room: Room, recording: Path | None) -> None:
        """Put a started room in place of the ended one with its number. The caller closes the old one's engine."""
        old, self.rooms[room.number] = self.rooms[room.number], room
        for seat in self.seats[old]:
            self.dismiss(seat.session, Disconnect("the match is over"))
        self._attended.pop(old, None)
        self._ended.pop(old, None)
        self._list_seats()
        if recording:
            self._recordings[room.number] = recording

    def admit(self, seat: Seat, player: str, address: Address, send: Send, now: float) -> Channel:
        """Seat a client in this process, which needs no handshake. Returns the client's end of the channel."""
        up, down = secrets.token_bytes(32), secrets.token_bytes(32)
        session = self._sessions[address] = Session(
            address, Channel(down, up), (b"", b""), send, now, self._rate
        )
        session.player = player
        self._give(seat, session)
        return Channel(up, down)

    def dismiss(self, session: Session | None, disconnect: Disconnect) -> None:
        if session:
            if session.seat:
                session.seat.session = None
            session.seat, session.disconnect = None, disconnect

    def label(self, seat: Seat, session: Session) -> str:
        """A player's name, or else a client's brain with a number that tells it from other clients."""
        brain = session.brain or self._scene.brains[seat.slot.name].label
        return session.player or re.sub(r"[^\w.-]", "_", brain[:40]) + "#" + session.public_key[:3].hex()

    @property
    def has_clients(self) -> bool:
        return self._heard >= self._reviewed - DROPPED_AFTER

    def receive(self, packet: bytes, address: Address, now: float) -> None:
        session = self._sessions.get(address)
        if len(packet) > MAX_PACKET:
            fault: str | None = "oversized"
        elif session and packet and packet[0] == SEALED:
            opened = session.channel.open(packet)
            fault = opened if isinstance(opened, str) else self._hear(session, opened, now)
        else:
            fault = self._greet(packet, address, session, now)
        if fault:
            self.rejected[fault] += 1

    def tick(self, now: float, behind: bool = False) -> None:
        """A server that is `behind` its clock saves time: it sends only every other update of deferred ticks."""
        self.clock += 1
        running = self._running = [room for room in self._running if not room.ending]
        self._replay(running)
        batch, skipped = self._batch, set()
        for room in running:
            if not (batch > 1 and room.defer(batch)):
                room.attempt(room.finish_tick)
            elif behind and (self.clock + room.number) % 2:
                skipped.add(room)
        self.skipped_updates += sum(len(room.players) for room in skipped) if skipped else 0
        # Seats change slowly, and with many rooms a look at each on every tick would show.
        if now - self._reviewed >= 0.1:
            self._review(now)
        self._update(now, skipped)

    def end(self, now: float) -> None:
        """End every match now, and tell its players. Nothing is resent after this, so three copies go out."""
        self._interrupt()
        for _ in range(3):
            self.clock += 1
            self._update(now)

    def report(self) -> dict[str, Any]:
        return {
            "rooms": [room.report() for room in self.rooms],
            "rejected_packets": self.rejected.total(),
            "rejected": dict(self.rejected),
        }

    def failure(self) -> str | None:
        causes = ((room, room.error or room.engine.failure()) for room in self.rooms)
        several = len(self.rooms) > 1
        return next((f"room {room.number}: " * several + cause for room, cause in causes if cause), None)

    def _list_seats(self) -> None:
        self.seats = {
            room: self.seats.get(room) or [Seat(room, slot) for slot in room.players.values()]
            for room in self.rooms
        }
        self._all_seats = [seat for seats in self.seats.values() for seat in seats]

    def _interrupt(self) -> None:
        for room in self.rooms:
            room.attempt(room.end, "unplayed" if room.head is None else "interrupted")

    def _replay(self, running: Sequence[Room]) -> None:
        """Make a new tick due, and bring the rooms that must rewind back to the tick before it.

        They play in rounds, a tick of each, so that fallbacks can batch what they queued in the round before.
        """
        rounds: dict[int, list[Room]] = {}
        for room in running:
            room.head = (room.head or 0) + 1
            if room.outdated:
                room.attempt(room.rewind, self.clock)
                rounds.setdefault(room.lag, []).append(room)
        playing: list[Room] = []
        for lag in range(max(rounds, default=0), 1, -1):
            playing = [room for room in playing if not room.ending and room.lag] + rounds.get(lag, [])
            for room in playing:
                room.attempt(room.step)

    def _update(self, now: float, skipped: Container[Room] = ()) -> None:
        """Send each client its update. All are made first, since a system call between two would cool the caches."""
        oldest, clock = now - self._timeout, self.clock
        updates = [
            (session, session.update(seat, session.newest, clock, now))
            for seat in self._all_seats
            if (session := seat.session)
            and session.newest
            and session.heard > oldest
            and seat.room not in skipped
        ]
        for session, packet in updates:
            if packet:
                session.transmit(packet, session.address)

    def _review(self, now: float) -> None:
        """Start matches whose players are all present, end abandoned ones, and apply observers' kicks."""
        self._reviewed, timeout, over = now, self.net.timeout_s, True
        self._sessions = {
            address: one
            for address, one in self._sessions.items()
            if one.seat or now - one.heard <= UNSEATED_SECONDS
        }
        judging = self.net.kick and now - self._judged >= 1
        if judging:
            self._judged = now
        most_running = len(self._running) + MAX_STARTS
        for room, seats in self.seats.items():
            present = [session for seat in seats if (session := self._present(seat, now))]
            if room.ending:
                if room not in self._ended:
                    self._ended[room] = now
                    self._say(f"room {room.number}: {room.error or room.ending.ended}")
                waiting = any(seat.session and now - seat.session.heard < timeout for seat in seats)
                over &= not waiting or now - self._ended[room] > timeout
                continue
            over = False
            if room.head is None and len(present) == len(seats) and len(self._running) < most_running:
                room.attempt(self._start, room, max(session.round_trip for session in present))
            if present:
                self._attended[room] = now
            elif room.head is not None and now - self._attended[room] > self.net.abandon_s:
                room.attempt(room.end, "abandoned")
            if judging and room.observers:
                self._kick(room, room.observers.kicks())
        self.over = over

    def _present(self, seat: Seat, now: float) -> Session | None:
        session, evidence = seat.session, seat.slot.evidence
        present = bool(
            session and session.newest and session.newest.seen and now - session.heard < DROPPED_AFTER
        )
        if present != evidence.connected and not seat.room.ending:
            self._say(f"room {seat.room.number}: {seat.slot.name} {'is here' if present else 'dropped'}")
        evidence.connected = present
        return session if present else None

    def _start(self, room: Room, round_trip: int) -> None:
        if self._recordings:
            labels = {
                seat.slot.name: self.label(seat, seat.session) for seat in self.seats[room] if seat.session
            }
            room.record(self._recordings[room.number], self._overwrite, labels)
        room.head = -math.ceil(min(COUNTDOWN * self._rate + 2 * round_trip, MAX_AHEAD * self._rate))
        self._running.append(room)
        self._say(f"room {room.number}: the match starts")

    def _kick(self, room: Room, reasons: dict[str, str]) -> None:
        for seat in self.seats[room]:
            if (name := seat.slot.name) in reasons and name not in room.kicked:
                room.kicked[name] = reasons[name]
                log.warning("room %d: %s is kicked: %s", room.number, name, reasons[name])
                self.dismiss(seat.session, kick_notice(reasons[name]))

    def _greet(self, packet: bytes, address: Address, old: Session | None, now: float) -> str | None:
        """Handle a handshake packet. Return the reason if it is rejected."""
        fault, answer = self._handshake.challenge(packet, address, now)
        if answer:
            self._send(answer, address)
        if fault == "version" and not self.rejected[fault]:
            self._say(
                f"refused a client of another release: it speaks protocol version {packet[4]}, not {VERSION}"
            )
        if fault or answer:
            return fault
        if old and old.public_key == public_key_of(packet):
            self._send(old.acceptance, address)
            return None
        if old and old.seat and now - old.heard < DROPPED_AFTER:
            return "replayed"
        if len(self._sessions) >= len(self._all_seats) + MAX_UNSEATED:
            return "flood"
        try:
            channel, answer = self._handshake.accept(packet)
        except ValueError:
            return "malformed"
        self.dismiss(old, Disconnect("another client has this address"))
        self._sessions[address] = Session(
            address, channel, (public_key_of(packet), answer), self._send, now, self._rate
        )
        self._send(answer, address)
        return None

    def _hear(self, session: Session, raw: bytes, now: float) -> str | None:
        """Handle a decrypted message. Return the reason if it is rejected."""
        seat = session.seat
        session.heard = self._heard = now
        try:
            message = from_client(raw) if session.pay(now) else None
        except MALFORMED:
            message, fault = None, "malformed"
        else:
            fault = "flood"
        if message is None:
            if seat:
                seat.slot.evidence.rejected += 1
            return fault
        if seat and type(message) is Inputs:
            return None if session.take(seat, message, self.clock, now) else "far_future"
        if isinstance(message, Leave):
            self.dismiss(session, Disconnect("this client has left"))
        elif session.disconnect:
            session.send(session.disconnect)
        elif isinstance(message, Join):
            if seat := seat or self._seat(session, message, now):
                session.serve(seat, FragmentRequest(0, []), now)
        elif seat is None:
            return "malformed"
        elif isinstance(message, FragmentRequest):
            try:
                session.serve(seat, message, now)
            except LoopError as error:
                self.dismiss(session, Disconnect(f"the server cannot send its state: {error!s:.400}"))
        return None

    def _seat(self, session: Session, join: Join, now: float) -> Seat | None:
        seat = choose_seat(self._all_seats, join, session, now, self.net.timeout_s)
        if isinstance(seat, Disconnect):
            session.send(seat)
            return None
        session.brain = join.brain
        self._give(seat, session)
        return seat

    def _give(self, seat: Seat, session: Session) -> None:
        self.dismiss(seat.session, Disconnect("this client was silent, and another has taken its seat"))
        seat.session, session.seat = session, seat
        session.transfer = 0, Call.completed(self._welcome(seat))

    def _welcome(self, seat: Seat) -> bytes:
        if not seat.welcome:
            room = seat.room
            seat.welcome = compress(welcome_for(room.scene, seat.slot.name, room.number, room.final.seed))
        return seat.welcome
