"""A player's end of a match: a brain, a predicted world and a connection. The time is handed in."""

import logging
import math
from collections.abc import Callable
from typing import Any

from ...core.actuators import Checked
from ...core.errors import InputError, RunError
from ...core.frozen import jsonable
from ...loop.spec import Mode
from ...scene.building import build_engine, build_world
from ...scene.document import locate
from ...scene.model import Scene
from ...scene.validation import validate
from ..protocol.wire import MAX_AHEAD, UNCOVERED, Ending, Names, Update, Welcome
from ..settings import Misbehaviour, NetSettings
from .connection import Connection, Dismissal, Silence
from .link import links_for
from .pace import Pace
from .prediction import Prediction

log = logging.getLogger("loopengine")


class Client:
    """`scene` has one slot, this player's. Start `engine`, then call `tick` at the game's rate."""

    def __init__(self, scene: Scene, connection: Connection, mode: Mode | None = None) -> None:
        self.scene, self.connection = scene, connection
        (self.slot,) = scene.brains
        self.net = scene.section("net", NetSettings)
        mode = mode or Mode()
        self.engine = build_engine(scene, virtual=mode.virtual, watch=mode.watch, trace=mode.trace)
        self._thinker = next(self.engine.slots[self.slot].thinkers())
        connection.up, connection.down = links_for(self.net, self.slot, scene.seed)
        self._pace = Pace(scene.tick_rate, self.net.lead_ms)
        self._cheat = _misbehaviour(scene, self.slot, self.net)
        self.prediction: Prediction | None = None
        self.newest: Update | None = None
        self.ending: Ending | None = None
        self.over = False
        self.corrections = self.resyncs = 0
        self.correcting: Callable[[Callable[[], None]], None] = lambda correct: correct()
        """A view puts its own function here, to see the picture before and after each correction."""
        self._names = Names(())
        self._loaded = self._started = self._drifted = False
        self._first = self._last = 0.0
        self._lost_since = math.inf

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
        except (Silence, Dismissal):
            if not self.ending:
                raise
            self.over = True
        self._last = now
        connection.pump(now)

    def report(self) -> dict[str, Any]:
        """The result is the server's. `in_step` says whether this client's own world came to the same."""
        connection, ending, seconds = self.connection, self.ending, max(self._last - self._first, 1.0)
        final = self.prediction.final if self.prediction else self.engine.world
        checksum = final.checksum()
        in_step = ending is None or ending.checksum == checksum
        return {
            "slot": self.slot,
            "room": connection.welcome.room if connection.welcome else None,
            "ticks": ending.ticks if ending else final.tick,
            "checksum": checksum,
            "result": jsonable(ending.result) if ending and not in_step else final.result(),
            "in_step": in_step,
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
        self._names, self._first = Names(welcome.names), now
        self.connection.bytes_up = self.connection.bytes_down = 0
        world = self.engine.world
        self.prediction = Prediction(world, build_world(self.scene), self.slot, welcome.order, self._names)
        for field in self._thinker.wiring.actuators.fields.values():
            # A number that the brain has not written may be one that the game moves, such as a score.
            if "*" not in field.path and field.choices is not None:
                self.prediction.follow(field.path, rests=True)
            if not any(
                f"{field.path}.".startswith(f"{path.partition('*')[0]}") for path in welcome.actuators
            ):
                log.warning(
                    'the server does not let %s write "%s", and refuses inputs that do', self.slot, field.path
                )
        self.connection.fetch_state()
        return self.prediction

    def _play(self, prediction: Prediction, now: float) -> None:
        connection = self.connection
        try:
            if state := connection.state:
                if prediction.diverged and not self._drifted:
                    self._drifted = True
                    log.warning(
                        "%s's world drifted from the server's by tick %d, and was fetched again; is it the "
                        "same version of the game, and does it pass `loopengine check`?",
                        self.slot,
                        prediction.final.tick,
                    )
                connection.state, self.resyncs = None, self.resyncs + self._loaded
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
        connection.report(now, prediction.seen, prediction.final.tick, prediction.end)
        if self._cheat and self._cheat.ahead_ticks and self._cheats_on(prediction.world.tick):
            connection.report(
                now, prediction.seen, prediction.final.tick, prediction.end, self._cheat.ahead_ticks
            )

    def _learn(self, prediction: Prediction, now: float) -> None:
        connection = self.connection
        for sent, clock in connection.timings:
            self._pace.learn(sent, clock)
        for update in connection.updates:
            prediction.learn(update)
            self.newest, self.ending = update, update.ending
            lost = update.since is None or update.since > prediction.end
            self._lost_since = min(self._lost_since, now) if lost else math.inf
        connection.timings.clear()
        connection.updates.clear()
        if (ending := self.ending) and prediction.final.tick >= ending.ticks:
            prediction.diverged = prediction.final.checksum() != ending.checksum
            self.over = not prediction.diverged or self.resyncs > 0
        self.over |= bool(ending and ending.ended == "failed")
        # Updates that were on their way when a state was loaded take a round trip to clear.
        if prediction.diverged or now - self._lost_since > 0.1 + 2 * (connection.round_trip or 0):
            connection.fetch_state()
        if prediction.wrong:
            self.correcting(lambda: self._reconcile(prediction))

    def _reconcile(self, prediction: Prediction) -> None:
        before = prediction.world.checksum() if self._started else None
        prediction.reconcile()
        self.corrections += before is not None and before != prediction.world.checksum()

    def _keep_pace(self, prediction: Prediction, start: int, now: float) -> None:
        """Run as many ticks as keep this client just ahead. `start` is the server's clock at tick 0."""
        connection, world, rate = self.connection, prediction.world, self.scene.tick_rate
        steps = self._pace.steps(connection.time(now), start + world.tick, self._started)
        if steps and not self._started:
            self._started = True
            connection.up.epoch = connection.down.epoch = epoch = now - world.tick / rate
            if self._cheat:
                connection.speeding = self._cheat.clock, max(now, epoch + self._cheat.after_ms / 1000)
        for _ in range(min(steps, prediction.end + math.ceil(MAX_AHEAD * rate) - world.tick)):
            self._step(prediction)

    def _step(self, prediction: Prediction) -> None:
        tick = prediction.world.tick
        decision = None if prediction.world.over else self.engine.gather().get(self.slot)
        if self._thinker.uncovered:
            decision = UNCOVERED
        held = self._names.pack(Checked(prediction.step(decision)))[0]
        data = self._names.pack(decision) if decision else None
        if self._cheat and self._cheat.writes and self._cheats_on(tick):
            data = data or [{}]
            data[0] |= {path.replace("{slot}", self.slot): one for path, one in self._cheat.writes.items()}
        self.connection.submit(tick, data, held)

    def _cheats_on(self, tick: int) -> bool:
        assert self._cheat
        began = tick * 1000 >= self._cheat.after_ms * self.scene.tick_rate
        return self._started and began and tick % self._cheat.every == 0


def _misbehaviour(scene: Scene, slot: str, net: NetSettings) -> Misbehaviour | None:
    """That of the scene, or else that of a brain with a setting of the same name."""
    if slot in net.clients and net.clients[slot].misbehave:
        return net.clients[slot].misbehave
    given = scene.brains[slot].settings.model_dump(include={"misbehave"}).get("misbehave")
    if not isinstance(given, dict) or not given:
        return None
    origin = scene.document["brains"][slot].where("misbehave")
    return validate(Misbehaviour, locate(given, origin), f"brains.{slot}.misbehave")
