"""A player's end of a match: a brain, a predicted world and a connection. The time is handed in."""

import contextlib
import logging
import math
from collections.abc import Callable
from typing import Any, Protocol, Self

from msgspec.structs import replace

from ...core.actuators import Actuators, ActuatorSpec, ValidatedDecision
from ...core.errors import InputError, RefusedError, RunError
from ...core.frozen import jsonable
from ...core.percept import Decision
from ...core.writes import merge_writes
from ...loop.game_loop import Stop
from ...loop.spec import Mode
from ...scene.building import build_engine, build_world
from ...scene.model import Scene
from ..encoding import WorldEncoder
from ..negotiation import pulses_in
from ..protocol.budget import SendBudget
from ..protocol.wire import (
    MAX_AHEAD,
    MAX_PAYLOAD,
    UNCOVERED,
    MatchEnd,
    Update,
    Welcome,
    Writes,
    encode,
)
from ..settings import NetSettings
from .connection import Connection, DisconnectedError, ServerTimeoutError
from .drift import DriftDetector
from .link import links_for
from .prediction import FinalListener, Prediction
from .time_sync import TimeSync

log = logging.getLogger("loopengine")
LONGEST_GAP = 0.04
"""Seconds between two packets of inputs, however large they are."""


class CorrectionListener(Protocol):
    """Is told when the predicted world is replayed, so that a view can smooth the jump."""

    def before_correction(self) -> None: ...

    def after_correction(self) -> None: ...


class Client:
    """`scene` has one slot, this player's. Inside a `with` block, call `tick` at the game's rate."""

    # Past 30 attributes, Python looks them up more slowly without slots.
    __slots__ = (
        "_budget", "_by_path", "_drifted", "_encoder", "_first", "_last", "_loaded", "_lost_since",
        "_most_ahead", "_own", "_skipped_since", "_started", "_stop", "_time_sync", "_waited", "_warned",
        "after_final_tick", "before_final_tick", "connection", "correction_listeners", "corrections",
        "ending", "engine", "final", "load_listeners", "net", "newest", "over", "prediction", "resyncs",
        "scene", "slot",
    )  # fmt: skip

    def __init__(
        self, scene: Scene, connection: Connection, mode: Mode | None = None, stop: Stop | None = None
    ) -> None:
        self.scene, self.connection, self._stop = scene, connection, stop
        (self.slot,) = scene.brains
        self.net = scene.section("net", NetSettings)
        mode = mode or Mode()
        self.engine = build_engine(
            scene, virtual=mode.virtual, watch=mode.watch, trace=mode.trace, keys=mode.keys
        )
        (self._own,) = self.engine.slots[self.slot].members()
        paths = dict.fromkeys(one.path for one in self._own.spec.slot.actuators)
        self._by_path = Actuators([ActuatorSpec(path=path) for path in paths], self.engine.world.root)
        connection.up, connection.down = links_for(self.net, self.slot, scene.seed)
        self._time_sync = TimeSync(scene.tick_rate, self.net.lead_ms)
        self._most_ahead = math.ceil(MAX_AHEAD * scene.tick_rate)
        self._budget = SendBudget(scene.tick_rate, LONGEST_GAP)
        self._skipped_since, self._waited = math.inf, 0.0
        """For how many seconds the budget held back the oldest input of the last packet."""
        self.final = build_world(scene)
        """The world as the server has settled it."""
        self.before_final_tick: list[FinalListener] = []
        self.after_final_tick: list[FinalListener] = []
        self.load_listeners: list[Callable[[int], None]] = []
        """Each gets the tick of a state from the server, before that state replaces the final world."""
        self.prediction: Prediction | None = None
        self.newest: Update | None = None
        self.ending: MatchEnd | None = None
        self.over = False
        self.corrections = self.resyncs = 0
        self.correction_listeners: list[CorrectionListener] = []
        self._encoder = WorldEncoder(mode.virtual)
        self._drifted = False
        self._loaded = self._started = False
        self._warned: set[str] = set()
        self._first = self._last = 0.0
        self._lost_since = math.inf

    def __enter__(self) -> Self:
        self.engine.start()
        self._encoder.prepare(self.engine.world)
        return self

    def __exit__(self, *_: object) -> None:
        self._encoder.close()
        self.engine.close(stop=self._stop)

    @property
    def playing(self) -> bool:
        """All the room's players have come."""
        return self.newest is not None and self.newest.head is not None

    def tick(self, now: float) -> None:
        connection = self.connection
        if self.over:
            return
        connection.pump(now)
        try:
            if connection.welcome:
                self._play(self.prediction or self._begin(connection.welcome, now), now)
            connection.poll(now)
        except (ServerTimeoutError, DisconnectedError):
            if not self.ending:
                raise
            self.over = True
        self._last = now
        connection.pump(now)

    def report(self) -> dict[str, Any]:
        """The result is the server's. `in_step` is true if every checksum that was compared has agreed."""
        connection, ending, seconds = self.connection, self.ending, max(self._last - self._first, 1.0)
        final = self.final
        checksum = final.checksum()
        agrees = ending is None or ending.checksum == checksum
        return {
            "slot": self.slot,
            "room": connection.welcome.room if connection.welcome else None,
            "ticks": ending.ticks if ending else final.tick,
            "checksum": checksum,
            "result": jsonable(ending.result) if ending and not agrees else final.result(),
            "in_step": agrees and self._loaded and not self._drifted,
            "rtt_ms": round((connection.round_trip or 0) * 1000, 1),
            "corrections": self.corrections,
            "resyncs": self.resyncs,
            "rejected_packets": connection.rejected,
            "bytes_a_second": {
                "up": round(connection.bytes_up / seconds),
                "down": round(connection.bytes_down / seconds),
            },
        }

    def _begin(self, welcome: Welcome, now: float) -> Prediction:
        self._first = now
        self.connection.bytes_up = self.connection.bytes_down = 0
        world = self.engine.world
        pulses = Actuators(pulses_in(welcome), world.root)
        drift = DriftDetector(self._encoder, welcome.room, self.scene.tick_rate)
        self.prediction = Prediction(world, self.final, welcome, pulses, drift)
        self.prediction.before_final_tick = self.before_final_tick
        self.prediction.after_final_tick = self.after_final_tick
        allowed = tuple(path.partition("*")[0] for path in welcome.actuators)
        for field in self._own.wiring.actuators.fields.values():
            # A number that the brain has not written may be one that the game moves, such as a score.
            if field.choices is not None:
                self.prediction.follow(field.path, rests=True)
            if not f"{field.path}.".startswith(allowed):
                log.warning(
                    'the server does not let %s write "%s", and refuses inputs that do', self.slot, field.path
                )
        self.connection.fetch_state()
        return self.prediction

    def _play(self, prediction: Prediction, now: float) -> None:
        connection = self.connection
        try:
            if state := connection.state:
                connection.state, self.resyncs = None, self.resyncs + self._loaded
                for listener in list(self.load_listeners):
                    listener(state.tick)
                prediction.load(state)
                self._loaded, self._lost_since = True, math.inf
            if not self._loaded:
                return
            self._learn(prediction, now)
        except InputError as error:
            raise RunError(f"the server's game is not the same as this one: {error}") from None
        if self.over:
            connection.leave()
            return
        if self.newest and self.newest.head is not None and not self.ending:
            self._keep_pace(prediction, self.newest.clock - self.newest.head, now)
        self._send(prediction, now)

    def _learn(self, prediction: Prediction, now: float) -> None:
        connection, drift = self.connection, prediction.drift
        for sent, clock in connection.timings:
            # An input waits for its packet, and as long again for the next if that one is lost.
            self._time_sync.learn(sent - 2 * self._waited, clock)
        for update in connection.updates:
            prediction.learn(update)
            self.newest, self.ending = update, update.ending
            lost = update.since is None or update.since > prediction.end
            self._lost_since = min(self._lost_since, now) if lost else math.inf
        connection.timings.clear()
        connection.updates.clear()
        if (ending := self.ending) and prediction.final.tick >= ending.ticks:
            drift.diverged = bool(ending.checksum) and prediction.final.checksum() != ending.checksum
            self.over = not drift.diverged or self.resyncs > 0
        self._note_drift(drift, prediction.final.tick)
        self.over |= bool(ending and not ending.checksum)
        # Updates that were on their way when a state was loaded take a round trip to clear.
        if drift.diverged or now - self._lost_since > 0.1 + 2 * (connection.round_trip or 0):
            connection.fetch_state()
        if prediction.wrong:
            self._reconcile(prediction)

    def _note_drift(self, drift: DriftDetector, tick: int) -> None:
        drift.compare()
        self._drifted |= drift.diverged or drift.mispredicts
        if drift.diverged:
            self._warn_once(
                "%s's world drifted from the server's by tick %d, and is fetched again; is it the "
                "same version of the game, and does it pass `loopengine check`?",
                tick,
            )
        elif drift.mispredicts:
            self._warn_once(
                "%s sees another game than the server's by tick %d: the game keeps something that `restore` does "
                "not bring back, such as an attribute under `caches`. `loopengine check` names it",
                tick,
            )

    def _reconcile(self, prediction: Prediction) -> None:
        for listener in self.correction_listeners:
            listener.before_correction()
        self.corrections += prediction.reconcile() and self._started
        for listener in self.correction_listeners:
            listener.after_correction()

    def _keep_pace(self, prediction: Prediction, start: int, now: float) -> None:
        """Run as many ticks as keep this client just ahead. `start` is the server's clock at tick 0."""
        connection, world = self.connection, prediction.world
        steps = self._time_sync.steps(connection.clock.elapsed(now), start + world.tick, self._started)
        if steps and not self._started:
            self._start(now - world.tick / self.scene.tick_rate, now)
        allowed = prediction.end + self._most_ahead - world.tick
        for _ in range(steps if steps < allowed else allowed):
            self._step(prediction)

    def _start(self, epoch: float, now: float) -> None:
        """Begin to play. `epoch` is the time of the match's first tick."""
        self._started = True
        self.connection.up.epoch = self.connection.down.epoch = epoch

    def _step(self, prediction: Prediction) -> None:
        tick = prediction.world.tick
        decision = None if prediction.world.over else self.engine.gather().get(self.slot)
        if self._own.uncovered:
            decision = UNCOVERED
        elif prediction.lost_writes:
            decision = self._with_lost_writes(prediction, decision or ValidatedDecision({}))
        data = prediction.names.pack(decision) if decision else None
        if data and len(encode(data)) > MAX_PAYLOAD:
            self._warn_once(
                "%s's decision for tick %d is over %d bytes, the limit for an input, so the fallback plays "
                "that tick and any like it; make its plans or its values shorter",
                tick,
                MAX_PAYLOAD,
            )
            decision, data = UNCOVERED, prediction.names.pack(UNCOVERED)
        held = prediction.names.pack(ValidatedDecision(prediction.step(decision)))[0]
        self._submit(tick, data, held)

    def _with_lost_writes(self, prediction: Prediction, decision: ValidatedDecision) -> ValidatedDecision:
        """The decision, after as many lost writes as fit into half an input. The rest wait for the next tick."""
        lost, root = prediction.lost_writes, prediction.world.root
        for count, path in enumerate(list(lost)):
            more = replace(decision, set=merge_writes({path: lost[path]}, decision.set))
            if len(encode(prediction.names.pack(more))) > (MAX_PAYLOAD / 2 if count else MAX_PAYLOAD):
                break
            # A write to an element that has gone meanwhile would make the whole input illegal.
            with contextlib.suppress(RefusedError):
                self._by_path.check(root, Decision({path: lost.pop(path)}))
                decision = more
        return decision

    def _submit(self, tick: int, data: list[Any] | None, held: Writes) -> None:
        self.connection.submit(tick, data, held)

    def _send(self, prediction: Prediction, now: float) -> None:
        connection, known = self.connection, (prediction.seen, prediction.final.tick, prediction.end)
        if now < self._skipped_since:
            self._skipped_since = now
        # An input that waits must still be sent several times before newer ones crowd it out.
        if self._budget.tick() or connection.unsent > 1 / 8:
            self._budget.spend(connection.send(connection.inputs(now, *known), now))
            self._waited, self._skipped_since = now - self._skipped_since, math.inf

    def _warn_once(self, message: str, *values: object) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message, self.slot, *values)
