"""`run` for a scene with a `net:` section: a server and all its clients in one process."""

import contextlib
import math
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, Self

from ...core.errors import RunError
from ...core.picture import Picture
from ...loop.game_loop import Control, PanelEntry, Stop
from ...loop.spec import Mode
from ...scene.model import Scene
from ..client.cheating import client_for
from ..client.connection import DisconnectedError
from ..client.presenting import Presenter
from ..negotiation import alone
from ..protocol.wire import Join
from ..server.server import Server
from .network import LoopbackNetwork, MemoryNetwork
from .overview import Overview
from .visible_error import VisibleErrorMeter

CONNECTING_SECONDS = 60
"""Game time in which the clients must get through their simulated links."""
_KEY = secrets.token_bytes(32)


class LocalMatch:
    """Use it in a `with` block, which starts all brains and brings the match to its first tick."""

    def __init__(self, scene: Scene, mode: Mode, ticks: int | None = None, stop: Stop | None = None) -> None:
        self.title, self.tick_rate, self._stack = scene.name, scene.tick_rate, contextlib.ExitStack()
        self.network = network = MemoryNetwork(_KEY) if mode.virtual else LoopbackNetwork(_KEY)
        self._stack.callback(network.close)
        try:
            self.server = network.server = Server(
                scene, _KEY, network.send, ticks=ticks, mode=mode, stop=stop
            )
            self.room = self.server.rooms[0]
            self.clients = {
                slot: client_for(alone(scene, slot), network.connect(Join(0, slot)), mode, stop)
                for slot in self.room.players
            }
            self.presenters = {
                slot: Presenter(client, [scene.brains[other] for other in self.clients if other != slot])
                for slot, client in self.clients.items()
            }
        except BaseException:
            network.close()
            raise
        # Its clients are in this process, and no outage makes them give up.
        self.server.net = self.server.net.model_copy(update={"abandon_s": math.inf})
        self.keys = mode.keys
        self.meters = {
            slot: VisibleErrorMeter(client, self.presenters[slot], keep_series=mode.trace is not None)
            for slot, client in self.clients.items()
        }
        self._ticks = 0
        self._overview: Overview | None = None

    def __enter__(self) -> Self:
        try:
            self._stack.enter_context(self.server)
            for slot, client in self.clients.items():
                self._stack.enter_context(client)
                self._stack.enter_context(self.presenters[slot])
            while self.room.head is None or self.room.head < 0:
                if self.network.now > CONNECTING_SECONDS:
                    raise RunError(f"the clients did not get through their links in {CONNECTING_SECONDS} s")
                self._untimed_tick()
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    def tick(self) -> None:
        network = self.network
        self._ticks += 1
        network.pass_time(self._ticks / self.tick_rate)
        for slot in self.clients:
            self._tick_client(slot)
        network.deliver()
        self.server.tick(network.now)
        network.deliver()

    def finish(self) -> None:
        """End the match if it runs, and let the clients hear of it."""
        self.server.end(self.network.now)
        until = self.network.now + self.server.net.timeout_s
        while self.network.now < until and not all(client.over for client in self.clients.values()):
            self._untimed_tick()

    def _tick_client(self, slot: str) -> None:
        client = self.clients[slot]
        try:
            client.tick(self.network.now)
        except DisconnectedError:
            client.over = True
        self.presenters[slot].catch_up()
        self.meters[slot].tick()

    def _untimed_tick(self) -> None:
        """A tick before or after the match. No clock paces these, so game time would outrun the server's worker."""
        self.tick()
        self.server.encoder.wait()

    @property
    def over(self) -> bool:
        return self.room.ending is not None

    def draw(self) -> Picture:
        return self._view().draw()

    def panel(self) -> Sequence[PanelEntry]:
        return self._view().panel()

    def controls(self) -> Mapping[str, Control]:
        return self._view().controls()

    def report(self) -> dict[str, Any]:
        served = self.server.report()
        room = served["rooms"][0]
        brains = dict(room["brains"])
        for slot, client in self.clients.items():
            brains[slot] = client.engine.slots[slot].report() | brains[slot]
        return {
            "scene": self.title,
            **{key: room[key] for key in ("ticks", "seed", "checksum", "result", "ended", "inputs")},
            "brains": brains,
            **served,
            "clients": {
                slot: client.report() | self.meters[slot].report() for slot, client in self.clients.items()
            },
        }

    def failure(self) -> str | None:
        causes = (self.server.failure(), *(client.engine.failure() for client in self.clients.values()))
        return next(filter(None, causes), None)

    def _view(self) -> Overview:
        self._overview = self._overview or Overview(self.room, self.clients, self.presenters)
        return self._overview
