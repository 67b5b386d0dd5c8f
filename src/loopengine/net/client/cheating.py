"""A client that misbehaves on purpose, for trying a server's defences."""

import math
from typing import Any

from msgspec.structs import replace

from ...loop.game_loop import Stop
from ...loop.spec import Mode
from ...scene.document import locate
from ...scene.model import Scene
from ...scene.validation import validate
from ..protocol.wire import Writes
from ..settings import Misbehaviour, NetSettings
from .client import Client
from .connection import Connection, SessionClock
from .prediction import Prediction


class SkewedClock(SessionClock):
    """A clock that runs at `rate` times the true speed from the time `since` on."""

    def __init__(self, honest: SessionClock, rate: float, since: float) -> None:
        self.opened, self._rate, self._since = honest.opened, rate, since

    def elapsed(self, now: float) -> float:
        return super().elapsed(now) + max(0.0, now - self._since) * (self._rate - 1)


class CheatingClient(Client):
    """Skews its clock, adds unchecked writes to its inputs, or sends inputs for the far future."""

    def __init__(
        self, scene: Scene, connection: Connection, mode: Mode | None, stop: Stop | None, cheats: Misbehaviour
    ) -> None:
        super().__init__(scene, connection, mode, stop)
        self._cheats = cheats
        self._writes = {path.replace("{slot}", self.slot): value for path, value in cheats.writes.items()}
        self._first_tick = math.inf

    def _start(self, epoch: float, now: float) -> None:
        super()._start(epoch, now)
        delay = self._cheats.after_ms / 1000
        self._first_tick = delay * self.scene.tick_rate
        self.connection.clock = SkewedClock(
            self.connection.clock, self._cheats.clock, max(now, epoch + delay)
        )

    def _submit(self, tick: int, data: list[Any] | None, held: Writes) -> None:
        if self._writes and self._cheats_on(tick):
            writes, *rest = data or [{}]
            data = [writes | self._writes, *rest]
        super()._submit(tick, data, held)

    def _send(self, prediction: Prediction, now: float) -> None:
        super()._send(prediction, now)
        if self._cheats.ahead_ticks and self._cheats_on(prediction.world.tick):
            packet = self.connection.inputs(now, prediction.seen, prediction.final.tick, prediction.end)
            self.connection.send(replace(packet, first=packet.first + self._cheats.ahead_ticks), now)

    def _cheats_on(self, tick: int) -> bool:
        return tick >= self._first_tick and tick % self._cheats.every == 0


def client_for(
    scene: Scene, connection: Connection, mode: Mode | None = None, stop: Stop | None = None
) -> Client:
    """An honest client, unless the scene or the slot's brain has a `misbehave` setting."""
    ((slot, spec),) = scene.brains.items()
    own = scene.section("net", NetSettings).clients.get(slot)
    cheats = own.misbehave if own else None
    given = spec.settings.model_dump(include={"misbehave"}).get("misbehave")
    if cheats is None and given and isinstance(given, dict):
        origin = scene.document["brains"][slot].where("misbehave")
        cheats = validate(Misbehaviour, locate(given, origin), f"brains.{slot}.misbehave")
    return (
        CheatingClient(scene, connection, mode, stop, cheats)
        if cheats
        else Client(scene, connection, mode, stop)
    )
