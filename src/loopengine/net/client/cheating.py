"""A client that misbehaves on purpose, for trying a server's defences."""

from typing import Any

from ...scene.document import locate
from ...scene.model import Scene
from ...scene.validation import validate
from ..settings import Misbehaviour, NetSettings


class Cheat:
    def __init__(self, scene: Scene, slot: str) -> None:
        self.settings = _misbehaviour(scene, slot)
        self._writes = {path.replace("{slot}", slot): value for path, value in self.settings.writes.items()}
        self._first = self.settings.after_ms * scene.tick_rate / 1000

    def tampered(self, tick: int, decision: list[Any] | None) -> list[Any] | None:
        """A decision as it travels, with the unchecked writes added."""
        if not (self._writes and self._acts_on(tick)):
            return decision
        writes, *rest = decision or [{}]
        return [writes | self._writes, *rest]

    def ahead(self, tick: int) -> int:
        """For how many ticks later the inputs are sent a second time, or 0."""
        return self.settings.ahead_ticks if self._acts_on(tick) else 0

    def _acts_on(self, tick: int) -> bool:
        return tick >= self._first and tick % self.settings.every == 0


def _misbehaviour(scene: Scene, slot: str) -> Misbehaviour:
    """That of the scene, or else that of a brain with a setting of the same name, or else none at all."""
    client = scene.section("net", NetSettings).clients.get(slot)
    if client and client.misbehave:
        return client.misbehave
    given = scene.brains[slot].settings.model_dump(include={"misbehave"}).get("misbehave")
    if not isinstance(given, dict) or not given:
        return Misbehaviour()
    origin = scene.document["brains"][slot].where("misbehave")
    return validate(Misbehaviour, locate(given, origin), f"brains.{slot}.misbehave")
