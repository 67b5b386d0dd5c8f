"""Gives each tab a seat or a room to watch, its pictures, and the words around them."""

import contextlib
import itertools
import math
import time
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.picture import Picture
from ...view.rasterizer import one_line
from ...view.web.address import WebAddress
from ...view.web.site import Site
from ...view.web.tab import Play, Tab, Watch, Wish
from ..roles import players_of
from ..server.server import Server
from .proxy import keyboard_scene
from .series import KEPT_SECONDS, RESULT_SECONDS, Hosting, Player, Series
from .study import StudySchedule

MAX_NAME = 24
LEAST_DRAWING = 0.1
"""The share of a tick that goes to pictures when the tick before has left no time for any."""
_REVIEW_SECONDS = 0.1


@dataclass(eq=False)
class Visitor:
    """An open tab. Without a `player`, it watches."""

    tab: Tab
    series: Series
    player: Player | None = None
    refusal: str = ""


@contextlib.contextmanager
def open_lobby(
    server: Server,
    schedule: StudySchedule,
    address: WebAddress,
    folder: Path | None,
    say: Callable[[str], None],
) -> Iterator["Lobby"]:
    """A lobby for a started server. End the server's matches before the block ends."""
    slots = players_of(schedule.scene)
    keyboards = {
        (condition, slot): keyboard_scene(scene, slot)
        for condition, scene in schedule.scenes.items()
        for slot in slots
    }
    # A condition whose brains cannot start must not fail a study half-way.
    for scene in schedule.scenes.values() if schedule.study else ():
        with server.new_room(scene, 0).engine:
            pass
    with Site(address) as site, ThreadPoolExecutor(1, "loopengine-lobby") as background:
        lobby = Lobby(Hosting(server, schedule, keyboards, background, folder, say), site)
        try:
            yield lobby
        finally:
            lobby.close(time.perf_counter())


class Lobby:
    """Call `tick` in place of the server's own, and `draw` in the time that is left before the next."""

    def __init__(self, hosting: Hosting, site: Site) -> None:
        self._server, self._schedule, self._site, self.link = (
            hosting.server,
            hosting.schedule,
            site,
            site.link,
        )
        self._series = [Series(hosting, room) for room in self._server.rooms]
        self._visitors: list[Visitor] = []
        self._turns: deque[Visitor] = deque()
        """The visitors, with the one who has waited longest for a picture first."""
        self._undrawn = 0
        self._watched: dict[Series, Picture] = {}
        self._reviewed = self._visited = -math.inf
        self.over = False

    @property
    def has_visitors(self) -> bool:
        return bool(self._visitors)

    def tick(self, now: float) -> None:
        if self._undrawn == len(self._turns):
            self.draw(until=now + LEAST_DRAWING / self._schedule.scene.tick_rate)
        for series in self._series:
            series.play(now)
        self._server.tick(now)
        if now - self._reviewed >= _REVIEW_SECONDS:
            self._review(now)
        self._undrawn, self._watched = len(self._turns), {}

    def draw(self, until: float) -> bool:
        """Draw this tick's pictures, at least one, until the time `until`. Returns False if none was left."""
        if not self._undrawn:
            return False
        while self._undrawn:
            self._undrawn -= 1
            visitor = self._turns[0]
            self._turns.rotate(-1)
            if visitor.tab.present:
                self._draw_for(visitor)
                if time.perf_counter() >= until:
                    break
        self._site.flush()
        return True

    def close(self, now: float) -> None:
        self._server.end(now)
        for series in self._series:
            series.close(now)
        for visitor in self._visitors:
            visitor.tab.status = self._status(visitor)

    def report(self) -> dict[str, Any]:
        """As the server's, but `rooms` has an entry for each match. Call this once the lobby is closed."""
        matches = [
            report.result()
            for series in self._series
            for number, report in enumerate(series.reports)
            if not report.exception() and (not number or report.result()["ended"] != "unplayed")
        ]
        return self._server.report() | {"rooms": matches}

    def failure(self) -> str | None:
        for series in self._series:
            errors = (report.exception() for report in series.reports)
            if cause := series.failure or next(filter(None, errors), None):
                return f"room {series.number}: " * (len(self._series) > 1) + str(cause)
        return None

    def _draw_for(self, visitor: Visitor) -> None:
        series = visitor.series
        if series.room.error:
            return
        if visitor.player:
            visitor.tab.picture = series.picture(visitor.player)
        else:
            if series not in self._watched:
                self._watched[series] = series.picture(None)
            visitor.tab.picture = self._watched[series]

    def _review(self, now: float) -> None:
        self._reviewed = now
        for tab in self._site.new_tabs():
            self._greet(tab)
        self._visitors = [visitor for visitor in self._visitors if visitor.tab.open]
        self._turns = deque(one for one in dict.fromkeys([*self._turns, *self._visitors]) if one.tab.open)
        for visitor in self._visitors:
            while visitor.tab.wishes:
                visitor.refusal = self._grant(visitor, visitor.tab.wishes.popleft(), now) or ""
        for series in self._series:
            series.review(now)
        vacant = any(series.free_slots() for series in self._series) or any(
            not player.tab.open for _, player in self._players()
        )
        for visitor in self._visitors:
            visitor.tab.status = self._status(visitor, vacant)
        self._visited = now if self._visitors else self._visited
        self.over = all(self._is_done(series, now) for series in self._series)

    def _is_done(self, series: Series, now: float) -> bool:
        """A study goes on to its last match. Other rooms are done once they have played, and everyone has gone."""
        if series.finished:
            return series.ended_at is not None and now - series.ended_at > RESULT_SECONDS
        unused = series.room.head is None and not any(seat.session for seat in series.seats)
        deserted = now - self._visited > KEPT_SECONDS and series.match > 1 and unused
        return deserted and not self._schedule.study

    def _greet(self, tab: Tab) -> None:
        """A reloaded tab gets its seat back. A new one watches the busiest room."""
        visitor = Visitor(tab, max(self._series, key=lambda series: (series.running, len(series.players))))
        self._visitors.append(visitor)
        for series, player in self._players():
            if player.tab.token == tab.token:
                self._hand_over(series, player, visitor)

    def _players(self) -> list[tuple[Series, Player]]:
        return [(series, player) for series in self._series for player in series.players.values()]

    def _hand_over(self, series: Series, player: Player, visitor: Visitor) -> None:
        for other in self._visitors:
            if other.player is player:
                other.player = None
        if player.proxy:
            player.proxy.release_keys()
        visitor.series, visitor.player, player.tab = series, player, visitor.tab

    def _grant(self, visitor: Visitor, wish: Wish, now: float) -> str | None:
        """Do what a tab asks for, or return why not."""
        series, player = visitor.series, visitor.player
        if isinstance(wish, Play):
            return None if player else self._seat(visitor, _clean(wish.name), now)
        if not isinstance(wish, Watch):
            if player:
                player.ready = True
        elif not (player and series.running) and wish.room < len(self._series):
            if player:
                series.unseat(_slot_of(series, player))
            visitor.series, visitor.player = self._series[wish.room], None
        return None

    def _seat(self, visitor: Visitor, name: str, now: float) -> str | None:
        if not name and self._schedule.study:
            return "Enter your name, or the code that you were given."
        named = {player.name.casefold(): (series, player) for series, player in self._players()}
        if name.casefold() in named:
            series, player = named[name.casefold()]
            if player.tab.open:
                return "Somebody with that name is playing."
            self._hand_over(series, player, visitor)
            return None
        vacant = [series for series in self._series if series.free_slots()]
        if not vacant:
            return "Every seat is taken."
        series = min(vacant, key=lambda one: (len(one.free_slots()), one is not visitor.series))
        name = name or next(f"Player {n}" for n in itertools.count(1) if f"player {n}" not in named)
        visitor.series, visitor.player = series, Player(name, visitor.tab, now)
        series.seat(series.free_slots()[0], visitor.player)
        return None

    def _status(self, visitor: Visitor, vacant: bool = False) -> dict[str, Any]:
        """All that the page shows beside the picture. In a study, none of it depends on the condition."""
        series, player, schedule = visitor.series, visitor.player, self._schedule
        room, count = series.room, len(self._series)
        place = [f"room {series.number}"] * (count > 1)
        place += [f"match {series.step} of {schedule.length}" if schedule.study else f"match {series.match}"]
        status = {
            "title": one_line(schedule.scene.name),
            "detail": " · ".join(place),
            "badge": f"you play {_slot_of(series, player)}" if player else "watching",
            "period": 1 / schedule.scene.tick_rate,
            "cards": self._cards(series, player),
            "message": self._message(series, player),
            "named": bool(schedule.study),
            "refusal": visitor.refusal,
            "room": series.number,
        }
        if room.ending:
            status["result"] = _result_line(series)
        if not player:
            status["rooms"] = count
            status["offer"] = "play" if vacant else None
            return status
        status["keys"] = sorted(player.proxy.keys.claimed) if player.proxy else []
        status["offer"] = None if series.running or series.finished else "leave"
        if room.ending and not player.ready and not series.finished:
            status["rematch"] = "Next match" if schedule.study else "Rematch"
        return status

    def _cards(self, series: Series, own: Player | None) -> list[list[Any]]:
        cards = []
        for seat in series.seats:
            slot = seat.slot.name
            if player := series.players.get(slot):
                name, away = player.name + " (you)" * (player is own), not player.tab.present
                state = "away" if away else "ready" if player.ready and series.room.ending else ""
            elif slot in series.records and (seat.session or series.running):
                name, away = series.records[slot].name, series.running and not seat.slot.evidence.connected
                state = "away" if away else ""
            else:
                name, away, state = "Free seat", True, ""
            cards.append([name, f"{slot} · {state}" if state else slot, [], away])
        return cards

    def _message(self, series: Series, player: Player | None) -> str:
        room = series.room
        if room.error:
            return "The game failed on the server."
        if series.finished:
            return "That was the last match. Thank you!" if self._schedule.study else ""
        if room.ending:
            slow = [one.name for one in series.players.values() if not one.ready]
            return (
                f"Waiting for {', '.join(slow)}…"
                if player and player.ready and slow
                else "The match is over."
            )
        if player and player.proxy and player.proxy.dismissal:
            return "The server has taken you out of this match."
        if series.running:
            return ""
        missing = len(series.free_slots())
        return f"Waiting for {missing} more player{'s' * (missing > 1)}…" if missing else "Get ready…"


def _result_line(series: Series) -> str:
    """The result's numbers and words, with players' names in place of their slots."""
    names = {slot: record.name for slot, record in series.records.items()}
    result = series.room.ending.result if series.room.ending else {}
    shown = {key: value for key, value in result.items() if type(value) in (int, float, str)}
    return one_line(" · ".join(f"{names.get(key, key)}: {value}" for key, value in shown.items()))


def _slot_of(series: Series, player: Player) -> str:
    return next(slot for slot, one in series.players.items() if one is player)


def _clean(name: str) -> str:
    """A name with no control characters, and in one Unicode form, so that a person has one name in all matches."""
    return " ".join(one_line(unicodedata.normalize("NFC", name)).split())[:MAX_NAME].strip()
