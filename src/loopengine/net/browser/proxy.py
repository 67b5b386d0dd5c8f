"""The client that a server runs for a player in a browser. It reads the tab's keys, and draws the tab's pictures."""

import contextlib
import dataclasses
import itertools
import math

from ...core.errors import InputError
from ...core.picture import Picture
from ...loop.timings import Timings
from ...scene.building import build_engine
from ...scene.loading import load_scene
from ...scene.model import Scene
from ...view.web.tab import Tab
from ..client.client import Client
from ..client.connection import Connection, DisconnectedError
from ..client.presenting import Presenter
from ..negotiation import alone
from ..protocol.wire import Join
from ..roles import players_of
from ..server.server import Server
from ..server.session import Seat

_numbers = itertools.count()


def keyboard_scene(scene: Scene, slot: str) -> Scene:
    """The scene of a slot's proxy: its brain is the slot's own if that reads keys, or else the preset `keyboard`."""
    try:
        if not scene.brains[slot].brain.reads_keys:
            scene = load_scene(scene, brain={slot: "keyboard"})
        with build_engine(alone(scene, slot)):
            pass
    except InputError as error:
        raise InputError(
            f"a browser cannot play {slot}: give it a keyboard brain with --brain {slot}=FILE, or leave it out of"
            f" net.players ({error})"
        ) from None
    ProxyClient(scene, slot, scene.seed).close()
    return scene


class ProxyClient:
    """Plays one match. Its packets cross the simulated link as those of `join` do, but stay in memory.

    The link runs on game time. Otherwise a server that has stalled would find all its proxies' inputs late, and
    the rewinds would stall it further.
    """

    def __init__(self, scene: Scene, slot: str, seed: int) -> None:
        self._address = f"browser-{next(_numbers)}", 0
        self._server: Server | None = None
        self._ticks, self._now = 0, 0.0
        self._epoch = 0.0
        """The server's time minus game time."""
        self._connection = Connection("unused", self._to_server, Join(), math.inf)
        own = dataclasses.replace(alone(scene, slot), seed=seed)
        others = [scene.brains[other] for other in players_of(scene) if other != slot]
        with contextlib.ExitStack() as stack:
            self._client = stack.enter_context(Client(own, self._connection))
            self._presenter = stack.enter_context(Presenter(self._client, others))
            self._stack = stack.pop_all()
        self.keys = self._client.engine.keys
        self.dismissal: str | None = None
        """Why the server has sent this client away."""

    def join(self, server: Server, seat: Seat, player: str, now: float) -> None:
        connection, self._server = self._connection, server
        connection.channel = server.admit(
            seat, player, self._address, lambda packet, _: connection.receive(packet, self._now), now
        )

    def tick(self, now: float, tab: Tab, playing: bool) -> None:
        """Unless the tab is `playing`, the link to the server is cut, so the slot's fallback stands in."""
        connection = self._connection
        for name, down in tab.key_events(self.keys):
            if name in self.keys.claimed:
                (self.keys.press if down else self.keys.release)(name)
        connection.up.cut = not playing
        self._ticks += 1
        game_time = self._ticks / self._client.scene.tick_rate
        self._epoch = now - game_time
        while connection.up.due <= game_time:
            self._now = connection.up.due
            connection.pump(self._now)
        self._now = game_time
        try:
            self._client.tick(game_time)
        except DisconnectedError as error:
            self.dismissal = str(error)

    def release_keys(self) -> None:
        for name in list(self.keys.held):
            self.keys.release(name)

    def add_round_trip(self, timings: Timings) -> None:
        if self._connection.round_trip is not None:
            timings.add(self._connection.round_trip)

    def draw(self) -> Picture:
        return self._presenter.draw()

    def close(self) -> None:
        self._stack.close()

    def _to_server(self, packet: bytes) -> None:
        assert self._server
        self._server.receive(packet, self._address, self._epoch + self._now)
