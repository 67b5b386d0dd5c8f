"""Rebuilds what brains sensed, by running their slots' sensors beside a replay. No brain is started."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import msgspec

from ..core.brain import Context
from ..core.percept import Percept
from ..core.state.decisions import decision_from_data
from ..loop.anticipation import Forecast, Simulator, world_factory
from ..loop.each import EachSlot, brain_slot
from ..loop.slot import SceneSlot
from ..loop.spec import Limits, Mode, SlotSpec
from ..loop.wiring import Wiring
from ..loop.world import Decisions
from ..recording.replay import Replay
from .history import RecordedRequest, RunHistory, UnloadedBrain

MAX_ANTICIPATION = 100_000
"""The most ticks that a copy of the game is played on for one percept."""
_BATCH_ELEMENTS = 20
_MODE = Mode(virtual=True)


class PerceptRebuilder:
    """Follows the slots `names` from the tick `first` on. `percept` reads the tick that `step` will play next."""

    def __init__(self, replay: Replay, history: RunHistory, names: Collection[str], first: int) -> None:
        self._replay, self._history, self._world = replay, history, replay.world
        self._slots: dict[str, SceneSlot] = {}
        self._swaps = {(tick, name): spec for name in names for tick, spec in history.slots[name]}
        self._wirings: dict[tuple[str, bool], Wiring] = {}
        self._simulators: dict[tuple[str, bool], Simulator] = {}
        start = min((self._needed_from(name, first) for name in names), default=first)
        for name in names:
            # Static sensors, and the examples that brains infer types from, are read when a slot is made.
            since, spec = history.spec_at(name, start)
            replay.seek(since)
            self._slots[name] = brain_slot(_sensing_only(spec), self._world, _MODE)
        replay.seek(start)
        self._names = names
        self._sense()
        while self._world.tick < first:
            self.step()

    def step(self) -> Decisions:
        decisions = self._replay.step()
        self._sense()
        return decisions

    def percept(self, request: RecordedRequest) -> Percept | None:
        """What the brain was given for a request of the present tick. None if its element is not there."""
        world, entry = self._world, request.entry
        if (wiring := self._wiring(request)) is None:
            return self._batch_percept(request.slot) if self._history.is_batch(request) else None
        present, spec = wiring.read(world.root, world.tick), self._history.spec_of(request)
        if not (spec.slot.anticipate and entry.lands_in):
            return present
        recording = self._history.recording
        try:
            steps = msgspec.convert(entry.own or [], list[tuple[int, Any]])
        except msgspec.ValidationError as error:
            raise recording.damaged(str(error)) from None
        if entry.lands_in > MAX_ANTICIPATION:
            raise recording.damaged(f"a request looks over {MAX_ANTICIPATION:,} ticks ahead")
        own = {world.tick + offset: decision_from_data(data, world.game) for offset, data in steps}
        forecast = Forecast(world.snapshot(), world.seed, world.tick + entry.lands_in, own, wiring.snapshot())
        key = request.slot, entry.fallback
        if key not in self._simulators:
            self._simulators[key] = Simulator(world_factory(world), spec, wiring.key, 0)
        self._simulators[key].key = wiring.key
        return self._simulators[key].anticipate(forecast, present)[0]

    def context(self, request: RecordedRequest) -> Context | None:
        wiring = self._wiring(request)
        return wiring.context(_MODE) if wiring else None

    def _batch_percept(self, slot: str) -> Percept:
        """Each sensor's readings by the key of the element, for the first few elements."""
        world, columns = self._world, defaultdict[str, dict[Any, Any]](dict)
        for member in self._slots[slot].members()[:_BATCH_ELEMENTS]:
            for name, reading in dict.items(member.wiring.read(world.root, world.tick)):
                columns[name][member.wiring.key] = reading
        return Percept(world.tick, columns)

    def _wiring(self, request: RecordedRequest) -> Wiring | None:
        name = request.entry.slot
        return self._wirings.get((name, request.entry.fallback)) or self._wirings.get((name, False))

    def _needed_from(self, name: str, first: int) -> int:
        """The tick from which a slot must be followed, so that its windows are full on the tick `first`."""
        since, spec = self._history.spec_at(name, first)
        sensors = [sensor for one in (spec, spec.fallback) if one for sensor in one.slot.sensors]
        memory = max((((sensor.window or 1) + 1) * sensor.every for sensor in sensors), default=0)
        return since if spec.slot.each else max(since, first - memory)

    def _sense(self) -> None:
        state, tick = self._world.root, self._world.tick
        self._wirings = {}
        for name in self._names:
            if spec := self._swaps.get((tick, name)):
                self._slots[name] = brain_slot(_sensing_only(spec), self._world, _MODE)
                self._simulators.clear()
            if isinstance(slot := self._slots[name], EachSlot):
                slot.follow(state)
            for member in slot.members():
                for is_fallback, wiring in enumerate(member.wirings()):
                    wiring.sensors.sample(state, tick)
                    self._wirings[wiring.name, bool(is_fallback)] = wiring


def _sensing_only(spec: SlotSpec) -> SlotSpec:
    """The slot with nothing left that would start a worker or read a file."""
    inert = {"executor": "inline", "limits": Limits(), "latency_ticks": 0, "in_flight": 1}
    return dataclasses.replace(
        spec,
        brain=UnloadedBrain,
        slot=spec.slot.model_copy(update=inert),
        fallback=spec.fallback and _sensing_only(spec.fallback),
    )
