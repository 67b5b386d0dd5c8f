"""`net.opponent: twin`: the other players' fallbacks run on the client, and predict where those players are now."""

from collections.abc import Iterator, Sequence

from ...core.actuators import ValidatedDecision
from ...core.errors import InputError
from ...loop.engine import Engine
from ...loop.placement import place
from ...loop.schedule import combined
from ...loop.slot import Slot
from ...loop.source import LogSource
from ...loop.spec import Mode, SlotSpec
from ...loop.world import Decisions, World
from ..protocol.wire import in_order
from .prediction import Prediction


class OpponentForecast:
    """Each fallback watches its player's final ticks, and plays the ticks that the client has no news of.

    The forecast is only drawn. It runs in a `world` of its own, so it changes neither the game nor an input.
    """

    def __init__(self, world: World, players: Sequence[SlotSpec]) -> None:
        # Under the virtual clock an answer never depends on another brain's timing.
        self._world, self._source, mode = world, LogSource(), Mode(virtual=True)
        self._slots = [Slot(spec.untimed(), world, mode, self._source) for spec in players if spec.fallback]
        self.engine = Engine(world, {slot.name: slot for slot in self._slots}, mode)
        """Starts and stops the fallbacks."""
        if not self._slots:
            raise InputError("net.opponent: twin runs the other players' fallbacks, and none of them has one")
        for fallback in filter(None, (slot.fallback for slot in self._slots)):
            if place(fallback.spec, fallback.wiring.context(Mode())).executor != "inline":
                raise InputError(
                    f"net.opponent: twin runs {fallback.name}'s fallback many times in each frame, and"
                    f' "{fallback.spec.label}" is not a brain that runs inline; choose another, or `predict`'
                )

    def observe(self, final: World, decisions: Decisions) -> None:
        """Show the fallbacks a final world, and who plays its next tick."""
        for slot in self._slots:
            self._gather(slot, final, _is_present(slot, decisions), {})

    def play(self, prediction: Prediction) -> Iterator[World]:
        """Yield the world on each tick from the final to the predicted one. The fallbacks then forget those ticks."""
        world, memories = self._world, [slot.snapshot() for slot in self._slots]
        world.restore(prediction.final.snapshot())
        yield world
        while world.tick < prediction.world.tick and not world.over:
            known, decisions = world.tick < prediction.end, prediction.applied.get(world.tick, {})
            guesses: dict[str, ValidatedDecision] = {}
            for slot in self._slots:
                self._gather(slot, world, known and _is_present(slot, decisions), guesses)
            if world.tick > prediction.end:
                # There the prediction only repeats these players' last writes.
                decisions = {name: one for name, one in decisions.items() if name not in self.engine.slots}
            if guesses and not known:
                for name in guesses.keys() & decisions.keys():
                    guesses[name] = combined(decisions[name], guesses[name])
                decisions = in_order({**decisions, **guesses}, prediction.order)
            world.advance(decisions)
            yield world
        for slot, memory in zip(self._slots, memories, strict=True):
            slot.restore(memory)

    def _gather(self, slot: Slot, world: World, present: bool, guesses: dict[str, ValidatedDecision]) -> None:
        self._source.entries = {world.tick: None} if present else {}
        slot.gather(world.root, world.tick, guesses)


def _is_present(slot: Slot, decisions: Decisions) -> bool:
    return not (slot.name in decisions and decisions[slot.name].stand_in)
