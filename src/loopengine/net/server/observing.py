"""Observers on a server: brains with no actuators, which see final ticks and the players' links."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from ...core.frozen import FrozenDict, Record
from ...core.percept import Percept
from ...loop.executors import Call
from ...loop.slots import BrainSlot
from .remote import Evidence

_FIELDS = Evidence.__slots__
_values = operator.attrgetter(*_FIELDS)


class Observers:
    def __init__(self, slots: list[BrainSlot], evidence: Mapping[str, Evidence]) -> None:
        self._slots, self._evidence = slots, evidence
        self._asked: list[Call] = []
        for slot in slots:
            for thinker in slot.thinkers():
                sensors = thinker.wiring.sensors
                sensors.read = self._with_link(sensors.read)

    def watch(self, state: Any, tick: int) -> None:
        for slot in self._slots:
            slot.gather(state, tick, {})

    def kicks(self) -> dict[str, str]:
        """The reasons, by slot, under `kick` in their findings. It never waits for a brain."""
        if not self._asked:
            lifelines = (thinker.lifeline for slot in self._slots for thinker in slot.thinkers())
            self._asked = [lifeline.call("report") for lifeline in lifelines if lifeline.up]
        replies = [call.reply for call in self._asked]
        if not all(replies):
            return {}
        self._asked = []
        named = [reply.value.get("kick") for reply in replies if reply and isinstance(reply.value, Mapping)]
        return {slot: str(why) for kick in named if isinstance(kick, Mapping) for slot, why in kick.items()}

    def _with_link(self, read: Callable[[Any, int], Percept]) -> Callable[[Any, int], Percept]:
        def read_both(state: Any, tick: int) -> Percept:
            link = {
                slot: Record(zip(_FIELDS, _values(one), strict=True)) for slot, one in self._evidence.items()
            }
            return Percept(tick, {"link": FrozenDict(link), **read(state, tick)})

        return read_both
