"""`run --view web`: every open tab shows the game with its panel, and its keys act as the window's do."""

import time
from collections.abc import Iterable
from typing import Any

from ..rasterizer import one_line
from ..viewer import KeyEvent, Screen, Viewer
from .address import WebAddress
from .site import Site
from .tab import Tab

_STATUS_SECONDS = 0.1
_MOST_ENTRIES, _MOST_LINES = 100, 20


def play_in_browser(viewer: Viewer, address: WebAddress, waits: bool) -> None:
    with Site(address) as site:
        screen, waits = WebScreen(site, viewer), waits and bool(viewer.playable.keys.claimed)
        print(f"Open this link in a browser{' to start the game' * waits}:\n  {site.link}", flush=True)
        if waits:
            screen.wait_for_tab()
        viewer.play(screen)
        screen.finish()


class WebScreen(Screen):
    def __init__(self, site: Site, viewer: Viewer) -> None:
        self._site, self._viewer = site, viewer
        self._tabs: list[Tab] = []
        self._status: dict[str, Any] = {}
        self._status_due = 0.0

    def wait_for_tab(self) -> None:
        while not (self._viewer.game_loop.stop.requested or any(tab.present for tab in self._tabs)):
            time.sleep(0.05)
            self._tabs = [tab for tab in self._tabs + self._site.new_tabs() if tab.open]

    def poll(self) -> Iterable[KeyEvent]:
        keys, closed = self._viewer.playable.keys, [tab for tab in self._tabs if not tab.open]
        events = [event for tab in self._tabs for event in tab.key_events(keys)]
        self._tabs = [tab for tab in self._tabs if tab not in closed] + self._site.new_tabs()
        known = {*keys.claimed, *self._viewer.controls(), "+", "escape"} if events else ()
        return [event for event in events if event.name in known]

    def present(self, viewer: Viewer) -> None:
        if not any(tab.visible for tab in self._tabs):
            return
        if (now := time.perf_counter()) >= self._status_due:
            self._status, self._status_due = self._describe(viewer), now + _STATUS_SECONDS
        picture = viewer.picture()
        for tab in self._tabs:
            tab.picture, tab.status = picture, self._status
        self._site.flush()

    def finish(self) -> None:
        """Show the last tick."""
        self._status_due = 0
        self.present(self._viewer)

    def _describe(self, viewer: Viewer) -> dict[str, Any]:
        game_loop = viewer.game_loop
        late = f" · {game_loop.late_ticks:,} late" if game_loop.late_ticks else ""
        cards = [
            [
                one_line(entry.title),
                one_line(entry.state),
                [*map(one_line, entry.lines[:_MOST_LINES])],
                bool(entry.alarm),
            ]
            for entry in viewer.entries()[:_MOST_ENTRIES]
        ]
        return {
            "title": one_line(viewer.playable.title),
            "detail": f"{game_loop.ticks:,} ticks{late}",
            "badge": viewer.speed_label(),
            "period": 1 / self.frame_rate,
            "keys": sorted(viewer.playable.keys.claimed),
            "controls": viewer.help(),
            "cards": cards if viewer.panel_shown else [],
        }
