"""A player across the network, as the source of a slot."""

import dataclasses
from typing import Any

import msgspec

from ...core.actuators import ActuatorSpec, ValidatedDecision
from ...core.errors import InputError, RefusedError
from ...core.percept import Decision
from ...core.writes import merge_writes
from ...loop.slot import Slot
from ...loop.source import NO_ANSWER, NO_CHANGE, Question, Reply, Source
from ...loop.spec import Mode, SlotSpec
from ...loop.world import World
from ..protocol.wire import MAX_HELD, UNCOVERED, Inputs, NameTable, encode

ORIGINS = ("on_time", "rewound", "substituted")
SHORTEST_OUTAGE, KEPT_OUTAGES = 0.1, 16
_AS_VALIDATED = Decision()
_SHARED_VALUE = encode({"#same": 0})[:-1]


@dataclasses.dataclass(slots=True)
class LinkStats:
    """What the server knows of a player's link. Observers read it from `percept["link"]`."""

    origin: str = "on_time"
    """Of the input for the tick that is about to become final."""
    handed_back: bool = False
    connected: bool = False
    on_time: int = 0
    rewound: int = 0
    substituted: int = 0
    illegal: int = 0
    last_illegal: str = ""
    far_future: int = 0
    rejected: int = 0
    lead_ticks: int = 0
    clock_gain_ms: float = 0.0
    clock_rate: float = 1.0
    outages: tuple[tuple[int, int], ...] = ()
    """The first tick and the length of the last finished runs of substituted ticks that lasted 0.1 s or more."""


class RemotePlayer(Source):
    """Answers each tick with the player's input, and has no answer where that is missing. A rewind asks again."""

    def __init__(self, names: NameTable, spec: SlotSpec, world: World, mode: Mode) -> None:
        self.name, self._names, self._world = spec.name, names, world
        # The client's slot has applied the timing. Inputs go by path, since its brain has names of its own.
        by_path = {one.path: ActuatorSpec(path=one.path, pulse=one.pulse) for one in spec.slot.actuators}
        untimed = spec.untimed()
        slot = untimed.slot.model_copy(update={"actuators": tuple(by_path.values())})
        self.slot = Slot(dataclasses.replace(untimed, slot=slot), world, mode, self)
        self.answer_now = self.ask
        self._actuators = self.slot.wiring.actuators
        self.stand_in = spec.fallback.label if spec.fallback else "the last input"
        self.evidence = LinkStats()
        self.next = 0
        """Every earlier tick has its input, or will never have one."""
        self.inputs: dict[int, Inputs | None] = {-1: None}
        """By tick, the packet that brought its input, or None where that is "no change" and cannot be a hand-back.

        The tick before the first counts as covered.
        """
        self._last_unchanged = -1
        """The newest tick whose input was "no change". That is never refused, so the next is no hand-back."""
        self.steady = False
        """The slot and its fallback are at rest, so a tick with no change will have no decision of theirs."""
        self._late: set[int] = set()
        self._outage_began = 0

    def take(self, packet: Inputs, final: int, head: int) -> int | None:
        """Keep the inputs that are new and not too late, and return the tick of the first."""
        start, end = self.next, packet.first + len(packet.inputs)
        if start < packet.first or start < final:
            start = max(packet.first, final)
        if start >= end:
            return None
        inputs, given, first = self.inputs, packet.inputs, packet.first
        for tick in range(start, end):
            if given[tick - first] is None:
                inputs[tick] = None if self._last_unchanged == tick - 1 else packet
                self._last_unchanged = tick
            else:
                inputs[tick] = packet
        if start < head:
            self._late.update(range(start, min(end, head)))
        self.next = end
        return start

    def is_unchanged(self, tick: int) -> bool:
        """Whether the player's input for this tick has come, and says that nothing changes."""
        inputs = self.inputs
        if tick not in inputs:
            return False
        packet = inputs[tick]
        return packet is None or (packet.inputs[tick - packet.first] is None and tick - 1 in inputs)

    def ask(self, question: Question) -> Reply:
        tick = question.lands
        if tick not in self.inputs:
            return NO_ANSWER
        if self.is_unchanged(tick):
            return NO_CHANGE
        decision = self._input(self._world.root, tick)
        if decision is UNCOVERED or decision is None:
            del self.inputs[tick]
            return NO_ANSWER
        return Reply(_AS_VALIDATED, validated=decision)

    def gather(self, state: Any, tick: int, decisions: dict[str, ValidatedDecision]) -> None:
        """The slot's decision, marked on every tick on which it is uncovered, so that clients can tell."""
        if self.is_unchanged(tick) and self.slot.skip(state, tick):
            self.steady = True
            return
        self.slot.gather(state, tick, decisions)
        self.steady &= not (self.slot.uncovered or self._actuators.has_pulses)
        if self.slot.uncovered:
            decision = decisions.get(self.name, UNCOVERED)
            decisions[self.name] = (
                decision if decision.stand_in else msgspec.structs.replace(decision, stand_in=True)
            )

    def settle(self, tick: int) -> None:
        """Count a tick that has become final."""
        evidence, was_covered = self.evidence, self.inputs.pop(tick - 1, False) is not False
        covered, late = tick in self.inputs, tick in self._late
        evidence.handed_back = covered and not was_covered
        if late:
            self._late.remove(tick)
        if not covered and was_covered:
            self._outage_began = tick
        elif evidence.handed_back and tick - self._outage_began >= SHORTEST_OUTAGE * self._world.tick_rate:
            outage = self._outage_began, tick - self._outage_began
            evidence.outages = (*evidence.outages[1 - KEPT_OUTAGES :], outage)
        if not covered:
            evidence.origin, evidence.substituted = "substituted", evidence.substituted + 1
        elif late:
            evidence.origin, evidence.rewound = "rewound", evidence.rewound + 1
        else:
            evidence.origin, evidence.on_time = "on_time", evidence.on_time + 1

    def _input(self, state: Any, tick: int) -> ValidatedDecision | None:
        packet, decision = self.inputs[tick], None
        assert packet
        if (data := packet.inputs[tick - packet.first]) is not None:
            try:
                given = self._unpack(data)
                if given.stand_in:
                    return UNCOVERED
                decision = self._checked(state, given)
            except (InputError, RefusedError) as error:
                self.evidence.illegal += 1
                self.evidence.last_illegal = f"{error!s:.200}"
                return UNCOVERED
        if tick - 1 in self.inputs:
            return decision
        return self._handed_back(state, packet, tick, decision or ValidatedDecision({}))

    def _unpack(self, data: Any) -> ValidatedDecision:
        # A few bytes of references can stand for millions of values, and no checked decision has any.
        if _SHARED_VALUE in encode(data):
            raise InputError("an input cannot refer to a value twice")
        return self._names.unpack(data, self._world.game)

    def _checked(self, state: Any, given: ValidatedDecision) -> ValidatedDecision:
        """Only the writes and the steps are the client's to give. Priority and the like are the slot's."""
        steps = given.plan.steps if given.plan else None
        return self._actuators.check(state, Decision(given.set, steps, given.restart))

    def _handed_back(
        self, state: Any, packet: Inputs, tick: int, decision: ValidatedDecision
    ) -> ValidatedDecision:
        """The first decision after a substitution. It rewrites all that the player holds, so no lost write jams a
        key.
        """
        held = dict(packet.held)
        for data in packet.inputs[: tick - packet.first]:
            if type(data) is list and data and type(data[0]) is dict:
                held |= data[0]
        writes: dict[str, Any] = {}
        for path, value in list(held.items())[:MAX_HELD]:
            try:
                writes |= self._checked(state, self._unpack([{path: value}])).set
            except (InputError, RefusedError):
                # The game itself may leave an actuator at a value that no player could write.
                continue
        # A pulse that was lost stays lost.
        writes |= self._actuators.releases(writes)
        return ValidatedDecision(merge_writes(writes, decision.set), decision.plan, decision.restart)
