"""Observers on a server: brains with no actuators, which see final ticks and the players' links."""

import operator
from collections.abc import Mapping

from ...core.frozen import FrozenDict, Record
from ...loop.each import brain_slot
from ...loop.slot import SceneSlot, Slot
from ...loop.source import Reply
from ...loop.spec import Mode, SlotSpec
from ...loop.worker import Call
from ...loop.world import World
from .remote import LinkStats, RemotePlayer

_FIELDS = LinkStats.__slots__
_values = operator.attrgetter(*_FIELDS)


class Observers:
    """Runs the observers' slots on the `final` world, with the players' link statistics in each percept."""

    def __init__(self, final: World, players: Mapping[str, RemotePlayer]) -> None:
        self._final, self._players = final, players
        self.slots: list[SceneSlot] = []
        self._waiting: dict[SceneSlot, Slot | None] = {}
        """The slots that have nothing to do before their triggers fire."""
        self._asked: list[Call[Reply]] = []

    def add(self, spec: SlotSpec, _live: World, mode: Mode) -> SceneSlot:
        self.slots.append(brain_slot(spec, self._final, mode, {"link": self._links}))
        return self.slots[-1]

    def watch(self) -> None:
        state, tick = self._final.root, self._final.tick
        for slot in self.slots:
            if waiting := self._waiting.get(slot):
                if not waiting.wiring.fires(state, tick):
                    continue
                waiting.wanted = True
            slot.gather(state, tick, {})
            self._waiting[slot] = slot if type(slot) is Slot and _waits_for_trigger(slot) else None

    def kicks(self) -> dict[str, str]:
        """By slot, the reasons under `kick` in the observers' findings. Never waits for a brain."""
        if not self._asked:
            self._asked = [
                one.request_findings() for slot in self.slots for one in slot.runners() if one.ready
            ]
        if not all(call.done for call in self._asked):
            return {}
        findings, self._asked = [call.value.value or {} for call in self._asked if not call.error], []
        named = [found["kick"] for found in findings if isinstance(found.get("kick"), Mapping)]
        return {slot: str(why) for kick in named for slot, why in kick.items()}

    def _links(self) -> FrozenDict:
        players = self._players.items()
        return FrozenDict(
            {name: Record(zip(_FIELDS, _values(one.evidence), strict=True)) for name, one in players}
        )


def _waits_for_trigger(slot: Slot) -> bool:
    if (
        slot.always_due
        or slot.wanted
        or slot.fallback
        or slot.wiring.remembers
        or slot.spec.slot.trigger.no_plan
    ):
        return False
    sources_rest = all(source.ready and source.immediate and not source.observes for source in slot.sources)
    return sources_rest and slot.activity == "ready"
