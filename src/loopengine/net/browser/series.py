"""One room's matches, one after another, and the people who hold its seats.

Whatever is slow, such as starting and closing brains, runs on the `background` thread, so other rooms lose no tick.
"""

import json
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.outputs import writing
from ...core.picture import Picture
from ...loop.engine import HASTY_SECONDS
from ...loop.timings import Timings
from ...scene.model import Scene
from ...view.web.tab import Tab
from ..protocol.wire import DROPPED_AFTER, Disconnect
from ..server.room import Room
from ..server.server import Server
from ..server.session import Seat
from .proxy import ProxyClient
from .study import StudySchedule, without_folders

RESULT_SECONDS = 3
"""How long spectators see a result before a room that its players have left opens again."""
KEPT_SECONDS = 10
"""How long a closed tab keeps its seat between matches. During a match, a seat is kept to the end."""


@dataclass(eq=False)
class Player:
    """A person with a seat."""

    name: str
    tab: Tab
    seen: float
    """When the tab was last open."""
    ready: bool = True
    """Wants to play the room's next match."""
    proxy: ProxyClient | None = None
    coming: Future[ProxyClient] | None = None


@dataclass
class PlayerRecord:
    """Who has played a slot in a match, and the round trips that were measured."""

    name: str
    browser: Timings = field(default_factory=Timings)
    link: Timings = field(default_factory=Timings)

    def data(self) -> dict[str, Any]:
        parts = {"browser": self.browser, "link": self.link}
        return {"name": self.name, "rtt_ms": {key: one.summary() for key, one in parts.items() if one.count}}


@dataclass(frozen=True)
class Hosting:
    """What all the rooms of a server share."""

    server: Server
    schedule: StudySchedule
    keyboards: Mapping[tuple[str | None, str], Scene]
    """By condition and slot, the scene of a proxy."""
    background: Executor
    folder: Path | None
    say: Callable[[str], None]


class Series:
    def __init__(self, hosting: Hosting, room: Room) -> None:
        self._hosting, self._server, self.number = hosting, hosting.server, room.number
        self.players: dict[str, Player] = {}
        self.match = self.step = 1
        self.reports: list[Future[dict[str, Any]]] = []
        self.failure: str | None = None
        self.finished = False
        """No match follows this one."""
        self._next: Future[Room] | None = None
        self._last_picture: Picture | None = None
        self._begin(room)

    @property
    def seats(self) -> list[Seat]:
        return self._server.seats[self.room]

    @property
    def running(self) -> bool:
        return self.room.head is not None and not self.room.ending

    def free_slots(self) -> list[str]:
        """A running match has none, since its recording already names its players."""
        if self.running or self.finished:
            return []
        taken = [seat.slot.name for seat in self.seats if seat.session and not self.room.ending]
        return [slot for slot in self.room.players if slot not in (*self.players, *taken)]

    def seat(self, slot: str, player: Player) -> None:
        self.players[slot] = player
        self._reserve_seats()
        self._hosting.say(f"room {self.number}: {player.name} takes {slot}")

    def unseat(self, slot: str) -> None:
        self._drop_proxy(self.players.pop(slot))
        if not self.room.ending:
            self._server.dismiss(self._seat_of(slot).session, Disconnect("this player has left"))
            self.records.pop(slot, None)
        self._reserve_seats()

    def play(self, now: float) -> None:
        """Run the proxies' tick."""
        for player in self.players.values():
            if player.proxy:
                # Outside a study, one person can try a game with two tabs, of which only one is visible.
                strict = self.running or self._hosting.schedule.study
                playing = player.tab.present if strict else player.tab.answering
                self.room.attempt(player.proxy.tick, now, player.tab, playing)

    def picture(self, player: Player | None) -> Picture:
        """What a player sees, or a spectator. Neither sees a fallback's overlay, which would betray a condition."""
        if self.room.ending:
            self._last_picture = self._last_picture or self.room.final.draw()
            return self._last_picture
        if player and player.proxy and self.running:
            return player.proxy.draw()
        return self.room.live.draw()

    def review(self, now: float) -> None:
        """Free the seats of those who have gone, seat proxies, and go from one match to the next."""
        for slot, player in list(self.players.items()):
            player.seen = now if player.tab.open else player.seen
            if not self.running and now - player.seen > KEPT_SECONDS:
                self.unseat(slot)
        if not self.room.ending:
            self._join_proxies(now)
            self._measure()
        elif self.ended_at is None:
            self._conclude(now)
        elif self._next and self._next.done() and self._may_go_on(now - self.ended_at, now):
            upcoming, self._next = self._next.result(), None
            self.step += self.room.ending.ended != "abandoned"
            self.match += 1
            folder = self._hosting.folder
            self._server.replace_room(upcoming, folder and folder / f"{self._stem()}.rec")
            self._begin(upcoming)
        if self.reports and self.reports[-1].done():
            self.reports[-1].result()

    def close(self, now: float) -> None:
        """Call this once the server has ended its matches."""
        self.finished = True
        if self.ended_at is None:
            self._conclude(now)
        if (upcoming := self._next) and not upcoming.cancel():
            self._hosting.background.submit(lambda: upcoming.result().engine.close(HASTY_SECONDS))

    def _begin(self, room: Room) -> None:
        schedule = self._hosting.schedule
        self.room, self._condition = room, schedule.condition_of(self.number, self.step)
        self.ended_at: float | None = None
        self._last_picture = None
        self.records = records = dict[str, PlayerRecord]()
        about: dict[str, Any] = {"match": self.match}
        if schedule.study and self._condition is not None:
            about |= {
                "condition": self._condition,
                "set": without_folders(schedule.study.conditions[self._condition] or {}),
            }
        room.describe = lambda: about | {"players": {slot: one.data() for slot, one in records.items()}}
        self._reserve_seats()

    def _reserve_seats(self) -> None:
        for seat in self.seats:
            seat.reserved = seat.slot.name in self.players

    def _seat_of(self, slot: str) -> Seat:
        return next(seat for seat in self.seats if seat.slot.name == slot)

    def _join_proxies(self, now: float) -> None:
        for slot, player in self.players.items():
            if not (player.proxy or player.coming):
                scene = self._hosting.keyboards[self._condition, slot]
                player.coming = self._hosting.background.submit(
                    ProxyClient, scene, slot, self.room.final.seed
                )
            elif player.coming and player.coming.done():
                player.proxy, player.coming = player.coming.result(), None
                player.proxy.join(self._server, self._seat_of(slot), player.name, now)
                self.records[slot] = PlayerRecord(player.name)
                player.tab.forget()

    def _measure(self) -> None:
        for seat in self.seats:
            slot, session = seat.slot.name, seat.session
            if (player := self.players.get(slot)) and player.proxy:
                player.tab.add_round_trips(self.records[slot].browser)
                player.proxy.add_round_trip(self.records[slot].link)
            elif session and not player:
                name = self._server.label(seat, session)
                if slot not in self.records or (self.records[slot].name != name and not self.running):
                    self.records[slot] = PlayerRecord(name)
                if session.round_trip:
                    self.records[slot].link.add(session.round_trip / self.room.scene.tick_rate)

    def _conclude(self, now: float) -> None:
        room, hosting, self.ended_at = self.room, self._hosting, now
        assert room.ending
        for player in self.players.values():
            player.ready = False
            self._drop_proxy(player)
        file = hosting.folder / f"{self._stem()}.json" if hosting.folder and room.recorder else None
        self.reports.append(hosting.background.submit(self._close_and_report, room, file))
        step = self.step + (room.ending.ended != "abandoned")
        self.finished |= bool(room.error) or step > (hosting.schedule.length or step)
        if not self.finished:
            scene = hosting.schedule.scene_of(self.number, step, self.match + 1)
            self._next = hosting.background.submit(self._started_room, scene)

    def _may_go_on(self, waited: float, now: float) -> bool:
        """The next match opens once all players want it, and UDP clients have heard that this one is over."""
        leaving = (seat.session for seat in self.seats if seat.session and seat.session.player is None)
        if waited < self._server.net.timeout_s and any(now - one.heard < DROPPED_AFTER for one in leaving):
            return False
        return all(one.ready for one in self.players.values()) if self.players else waited > RESULT_SECONDS

    def _drop_proxy(self, player: Player) -> None:
        proxy, coming, player.proxy, player.coming = player.proxy, player.coming, None, None
        if proxy:
            self._hosting.background.submit(proxy.close)
        if coming:
            self._hosting.background.submit(lambda: coming.result().close())

    def _stem(self) -> str:
        return f"room-{self.number}-match-{self.match}"

    def _started_room(self, scene: Scene) -> Room:
        room = self._server.new_room(scene, self.number)
        room.engine.start()
        return room

    def _close_and_report(self, room: Room, file: Path | None) -> dict[str, Any]:
        room.engine.close()
        self.failure = self.failure or room.error or room.engine.failure()
        report = room.report()
        if file:
            with writing(file):
                file.write_text(
                    json.dumps(report | {"recording": f"{file.stem}.rec"}, indent=1) + "\n", "utf-8"
                )
        return report
