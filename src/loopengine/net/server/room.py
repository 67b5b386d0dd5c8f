"""One match on a server: a live world that late inputs rewind, and a final world that follows it."""

import contextlib
import copy
import dataclasses
import math
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from ...core.actuators import ValidatedDecision
from ...core.errors import LoopError, explain
from ...core.frozen import FrozenDict
from ...loop.slot import Slot
from ...loop.spec import Mode, SlotSpec
from ...loop.worker import Call
from ...loop.world import Decisions, Snapshot, World
from ...recording.recorder import Recorder
from ...scene.building import SlotMaker, build_engine, build_world
from ...scene.model import Scene
from ..encoding import WorldEncoder
from ..protocol.wire import MAX_PAYLOAD, Inputs, MatchEnd, encode, in_order, is_check_tick
from ..roles import names_of, observers_of, players_of
from ..settings import NetSettings
from .observing import Observers
from .remote import ORIGINS, RemotePlayer

HISTORY_SECONDS = 10
"""How far back a client can ask for decisions. One that is further behind fetches the state."""
_NOTHING = msgspec.Raw(encode({}))


class Room:
    """On each tick the server calls `rewind` if it is `outdated`, `step` until `lag` is 1, and then `finish_tick`."""

    # Past 30 attributes, Python looks them up more slowly without slots.
    __slots__ = (
        "_answers", "_checking", "_in_step", "_limit", "_log", "_names", "_own", "_remote", "_result",
        "_rewind_to", "_second", "_snapshots", "_window", "check", "check_until", "describe", "encoder",
        "ending", "engine", "entries", "error", "final", "head", "kicked", "listeners", "live", "number",
        "observers", "oldest", "players", "recorder", "rewinds", "rewound_at", "scene",
    )  # fmt: skip

    def __init__(
        self, scene: Scene, number: int, mode: Mode, encoder: WorldEncoder, ticks: int | None = None
    ) -> None:
        self.number, self.scene, self.encoder = number, scene, encoder
        seed = (scene.seed + number) % 2**63
        self.live, self.final = build_world(scene, seed), build_world(scene, seed)
        self._names = names_of(scene)
        players, observers = players_of(scene), observers_of(scene)
        self.players: dict[str, RemotePlayer] = {}
        self.observers = Observers(self.final, self.players)
        makers: dict[str, SlotMaker] = dict.fromkeys(players, self._add_player)
        makers |= dict.fromkeys(observers, self.observers.add)
        self.engine = build_engine(
            scene,
            virtual=mode.virtual,
            watch=mode.watch,
            trace=mode.trace,
            makers=makers,
            world=self.live,
            keys=mode.keys,
        )
        self._remote = list(self.players.values())
        self._own = [slot for name, slot in self.engine.slots.items() if name not in makers]
        self._window = math.floor(scene.section("net", NetSettings).rewind_ms * scene.tick_rate / 1000 + 1e-9)
        self._second = math.ceil(scene.tick_rate)
        self._limit = 2**48 if ticks is None else ticks
        self._log: deque[dict[str, ValidatedDecision]] = deque()
        """The decisions from the final tick to the live one."""
        self._answers: dict[int, dict[str, ValidatedDecision]] = {}
        """Those of the server's own brains, which a rewind does not ask again."""
        self._snapshots: dict[int, tuple[Snapshot, list[Any]]] = {}
        self._rewind_to: int | None = None
        self._in_step = False
        """Every tick that has run is final, and only the players can decide the next, which is not the last."""
        self.recorder: Recorder | None = None
        self.listeners: list[Callable[[int, Decisions], None]] = []
        """Each is called after a tick has become final, with its number and its decisions."""
        self.describe: Callable[[], dict[str, Any]] = dict
        """Gives what the match's recording and report say besides, such as its condition and its players."""
        self.head: int | None = None
        """How many ticks are due: below 0 in the countdown, and None before it."""
        self.entries: list[msgspec.Raw] = []
        self.oldest = 0
        """`entries` are the decisions from this tick on, as they travel. Deferred ticks take them past the live one."""
        self.rewound_at = self.rewinds = 0
        self.check: tuple[int, str] | None = None
        self.check_until = 0
        """`check` is the newest final tick with a checksum. A client has got it once its final tick is this one."""
        self._checking: tuple[int, Call[str]] | None = None
        self.ending: MatchEnd | None = None
        self._result: dict[str, Any] = {}
        self.kicked: dict[str, str] = {}
        self.error: str | None = None

    def record(self, path: Path, overwrite: bool, labels: Mapping[str, str] = FrozenDict()) -> None:
        """`labels` say who plays in a slot, where that is not the scene's own brain."""
        document = copy.copy(self.scene.document)
        document["brains"] = brains = copy.copy(document["brains"])
        for slot, label in labels.items():
            brains[slot] = copy.copy(brains[slot])
            brains[slot]["label"] = label
        # The notes are written last, so a recording that is cut short has only this copy of them.
        if description := self.describe():
            document["match"] = description
        scene = dataclasses.replace(self.scene, document=document)
        real_time = not self.engine.mode.virtual
        self.recorder = Recorder(path, scene, self.final, overwrite=overwrite, real_time=real_time)
        self.listeners.append(self.recorder.record)
        self.recorder.log_requests(self.engine.slots, remote=self.players)

    def take(self, slot: RemotePlayer, packet: Inputs) -> None:
        first = slot.take(packet, self.final.tick, self.head or 0)
        if first is not None and first < self.live.tick:
            self._rewind_to = first if self._rewind_to is None else min(first, self._rewind_to)

    @property
    def outdated(self) -> bool:
        """An input has come for a tick that has run."""
        return self._rewind_to is not None

    def rewind(self, clock: int) -> None:
        """Go back to the oldest tick whose input has come since it ran."""
        if (tick := self._rewind_to) is None:
            return
        for _ in range(tick, self.live.tick):
            self._log.pop()
        del self.entries[tick - self.oldest :]
        world, memories = self._snapshots[tick]
        self.live.restore(world)
        for player, memory in zip(self._remote, memories, strict=True):
            player.slot.restore(memory)
        self._rewind_to, self.rewound_at, self.rewinds = None, clock, self.rewinds + 1

    @property
    def lag(self) -> int:
        """How many ticks the live world has to run."""
        lag = min(self.head or 0, self._limit) - self.live.tick
        return lag if lag > 0 and not self.live.over else 0

    def step(self) -> None:
        state, tick = self.live.root, self.live.tick
        decisions: dict[str, ValidatedDecision] = {}
        # Only to a tick that lacks an input can a rewind come back.
        for slot in self._remote:
            if slot.next <= tick:
                self._snapshots[tick] = self.live.snapshot(), [one.slot.snapshot() for one in self._remote]
                break
        for slot in self._remote:
            slot.gather(state, tick, decisions)
        if self._own:
            decisions = in_order(decisions | self._own_decisions(state, tick), list(self.scene.brains))
        self.live.advance(decisions)
        self._log.append(decisions)
        self.entries.append(msgspec.Raw(encode(self._names.pack_all(decisions))) if decisions else _NOTHING)

    def defer(self, batch: int) -> bool:
        """Instead of `finish_tick`: announce the newest tick and play it later, if it can hold no decision.

        Clients need only the decisions. With many rooms, ticks are cheaper when one room plays several in a row,
        since its objects stay in the processor's cache. One tick in every `batch` is never deferred.
        """
        tick = self.oldest + len(self.entries)
        if not (self._in_step and tick + 1 == self.head and (tick + self.number) % batch):
            return False
        for player in self._remote:
            if not (player.steady and player.is_unchanged(tick)):
                return False
        self.entries.append(_NOTHING)
        self._in_step = tick + 2 < self._limit
        return True

    def finish_tick(self) -> None:
        """Run the newest tick, and make final those that have all their inputs or are older than `rewind_ms`."""
        live, head = self.live, self.head or 0
        self._play_deferred()
        while live.tick < head and live.tick < self._limit and not live.over:
            self.step()
        until, expired = live.tick, head - self._window
        for slot in self._remote:
            if slot.next < until and expired < until:
                until = max(slot.next, expired)
        self._make_final(until)
        self._in_step = not (self._log or self._own) and head + 1 < self._limit
        if not self._log and head > 0 and (live.tick >= self._limit or live.over):
            self.end("over" if live.over else "stopped")

    def end(self, how: str) -> None:
        """End the match on its live tick."""
        self._play_deferred()
        self.rewind(2**48)
        while self.lag:
            self.step()
        self._make_final(self.live.tick)
        self._close_recording()
        self._result = result = self.final.result()
        self._set_ending(self.final.checksum(), result if _fits(result) else {}, how)

    def attempt(self, work: Callable[..., None], *arguments: Any) -> None:
        """Call `work` unless the match has ended. An exception ends this room alone."""
        try:
            if not self.ending:
                work(*arguments)
        except Exception as error:
            where = "" if isinstance(error, LoopError) else f"the game failed on tick {self.live.tick}: "
            self.error = where + explain(error)
            self._break_off("failed")
        except KeyboardInterrupt:
            self._break_off("interrupted")
            raise

    def report(self) -> dict[str, Any]:
        """Call it once the room has ended and is closed."""
        assert self.ending
        counts = (*ORIGINS, "illegal", "far_future")
        brains = {name: slot.report() for name, slot in self.engine.slots.items()}
        for name in self.players:
            # A player's own brain is for its client to report on.
            brains[name] = {key: held for key, held in brains[name].items() if key == "fallback"}
        for name in observers_of(self.scene):
            # That is only a request. `kicked` says what came of it.
            brains[name]["findings"].pop("kick", None)
        return {
            "room": self.number,
            **self.describe(),
            "seed": self.final.seed,
            **msgspec.structs.asdict(self.ending),
            "result": self._result,
            "inputs": {
                name: {count: getattr(slot.evidence, count) for count in counts}
                for name, slot in self.players.items()
            },
            "rewinds": self.rewinds,
            "kicked": self.kicked,
            "brains": brains,
            **({"recording": str(self.recorder.path)} if self.recorder else {}),
            **({"error": self.error} if self.error else {}),
        }

    def _add_player(self, spec: SlotSpec, world: World, mode: Mode) -> Slot:
        self.players[spec.name] = RemotePlayer(self._names, spec, world, mode)
        return self.players[spec.name].slot

    def _set_ending(self, checksum: str, result: dict[str, Any], how: str) -> None:
        self.ending, self._in_step = MatchEnd(self.final.tick, checksum, result, how), False

    def _break_off(self, how: str) -> None:
        self._set_ending("", {}, how)
        # The first cause is the one worth reporting.
        with contextlib.suppress(Exception):
            self._close_recording()

    def _close_recording(self) -> None:
        if self.recorder:
            self.recorder.notes |= self.describe()
            self.recorder.close()

    def _play_deferred(self) -> None:
        live, until = self.live, self.oldest + len(self.entries)
        if live.tick < until:
            del self.entries[live.tick - self.oldest :]
            try:
                while live.tick < until and not live.over:
                    self.step()
            finally:
                # If the game fails, its recording must still lead up to that tick.
                self._make_final(live.tick)

    def _own_decisions(self, state: Any, tick: int) -> dict[str, ValidatedDecision]:
        if tick not in self._answers:
            self._answers[tick] = {}
            for slot in self._own:
                slot.gather(state, tick, self._answers[tick])
        return self._answers[tick]

    def _make_final(self, until: int) -> None:
        final = self.final
        for tick in range(final.tick, until):
            for slot in self._remote:
                slot.settle(tick)
            self.observers.watch()
            decisions = self._log.popleft()
            final.advance(decisions)
            for listener in self.listeners:
                listener(tick, decisions)
            if self._snapshots or self._answers:
                self._snapshots.pop(tick, None)
                self._answers.pop(tick, None)
            if is_check_tick(final.tick, self.number, self._second):
                self._checking = self._checking or (final.tick, self.encoder.checksum(final))
                forgotten = max(0, final.tick - HISTORY_SECONDS * self._second - self.oldest)
                del self.entries[:forgotten]
                self.oldest += forgotten
        if self._checking and self._checking[1].done:
            (tick, call), self._checking = self._checking, None
            if not call.error:
                self.check, self.check_until = (tick, call.value), final.tick + 1


def _fits(result: dict[str, Any]) -> bool:
    try:
        return len(encode(result)) <= MAX_PAYLOAD
    except (OverflowError, UnicodeError):
        # MessagePack has no integers past 64 bits, and no text with half a surrogate pair.
        return False
