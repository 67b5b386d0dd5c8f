"""Playing a recording again, and verifying every tick of it."""

import bisect
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..core.actuators import MAX_REMEMBERED, Checked
from ..core.errors import InputError, LoopError, RunError, explain
from ..core.game import Game
from ..core.paths import PathError, StatePath
from ..core.sensors import field_at
from ..core.state import from_data
from ..core.state.decisions import decision_from_data, plans_from_data
from ..loop.world import Decisions
from ..scene.building import build_world
from ..scene.loading import Source, load_scene
from ..scene.model import Scene
from ..scene.presets import Overrides
from .fingerprints import Fingerprint, Fingerprints
from .format import Place, Recording

_SHORT_DECISIONS = 256
"""Decisions of up to this many bytes are decoded once, however often they come."""


class _Entry(NamedTuple):
    """All that a recording holds on one tick."""

    decisions: bytes
    fingerprint: Fingerprint | None
    checksum: bytes


def open_replay(path: str | os.PathLike[str], scene: Source | None = None, set: Overrides = ()) -> "Replay":
    """Open an untrusted recording. Only an installed game is loaded, unless `scene` names another.

    The game's settings, the seed and the tick rate are the recording's. `set` changes them, to see what differs.
    """
    recording = Recording(Path(path))
    header = recording.header
    game = header.scene.get("game")
    if not isinstance(game, dict):
        raise recording.damaged("its scene has no game")
    if scene is not None:
        # Code and files are where the given scene says: the recording may come from another machine.
        given = load_scene(scene, set={"brains": None}).document["game"]
        game = game | {key: held for key, held in given.items() if key == "type" or isinstance(held, Path)}
    try:
        source = {"game": game, "seed": header.seed, "tick_rate": header.tick_rate}
        return Replay(recording, load_scene(source, set=set, trusted=scene is not None))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class Replay:
    """A world that follows a recording. `RunError` says where the game does not do what it did then."""

    def __init__(self, recording: Recording, scene: Scene) -> None:
        self.recording, self.scene = recording, scene
        """`scene` has no brains. The whole scene of the run is plain data in `recording.header.scene`."""
        self.ticks, self.cut_short = recording.ticks, recording.cut_short
        self.world = build_world(scene)
        self.standing_in: set[str] = set()
        """The slots whose newest decision, since the start or the last seek, came from a fallback."""
        self.verified = 0
        """How many ticks, from the first on with none skipped, have been found the same."""
        self._fingerprints = Fingerprints(self.world)
        self._agreed = -1
        self._decoded: dict[bytes, Decisions] = {}
        self._starts = [chapter.first_tick for chapter in recording.chapters]
        self._entries: Iterator[_Entry] = iter(())
        header = recording.header
        self._compare(Fingerprint(header.places, header.digests))

    def step(self) -> Decisions:
        """Play the next tick, and give the decisions that landed on it."""
        world, tick = self.world, self.world.tick
        entry = next(self._entries, None) or self._enter_chapter()
        try:
            if (decisions := self._decoded.get(entry.decisions)) is None:
                decisions = self._decode(entry.decisions)
            world.advance(decisions)
        except Exception as error:
            raise RunError(
                f"{self.recording.path}: the game now fails on tick {tick}: {explain(error)}"
            ) from error
        if entry.fingerprint:
            self._compare(entry.fingerprint)
        if entry.checksum and entry.checksum.hex() != world.checksum():
            raise self._differs("its checksum")
        for slot, decision in decisions.items():
            (self.standing_in.add if decision.stand_in else self.standing_in.discard)(slot)
        self.verified += self.verified == tick
        return decisions

    def play(self) -> Iterator[tuple[int, Decisions]]:
        """Play to the end. After each tick, give its number and its decisions."""
        while (tick := self.world.tick) < self.ticks:
            yield tick, self.step()

    def seek(self, tick: int) -> None:
        """Go to where `tick` ticks have run, forwards or back, from the nearest keyframe before it."""
        tick = max(0, min(tick, self.ticks))
        index = bisect.bisect_right(self._starts, tick) - 1
        if index >= 0 and not self._starts[index] <= self.world.tick <= tick:
            before = self.world.tick
            if not (index and self._load_keyframe(index)) and before > tick:
                self.world.reset(self.world.seed)
            if self.world.tick != before:
                self._entries, self._agreed = iter(()), self.world.tick - 1
                self.standing_in.clear()
        while self.world.tick < tick:
            self.step()

    def report(self) -> dict[str, Any]:
        world = self.world
        return {
            "ticks": world.tick,
            "seed": world.seed,
            "checksum": world.checksum(),
            "result": world.result(),
            "recorded_ticks": self.ticks,
            "verified_ticks": self.verified,
            "cut_short": self.cut_short,
        }

    def _enter_chapter(self) -> _Entry:
        if self.world.tick >= self.ticks:
            raise IndexError(f"the recording has only {self.ticks} ticks")
        self._fingerprints.take()
        self._entries = self._read(bisect.bisect_right(self._starts, self.world.tick) - 1)
        return next(self._entries)

    def _read(self, index: int) -> Iterator[_Entry]:
        decisions: list[bytes] = []
        changed: list[list[Place] | None] = []
        for span in self.recording.spans(self.recording.chapters[index]):
            decisions += map(bytes, span.new_decisions)
            changed += span.new_places
            if max(span.decisions) >= len(decisions) or max(span.places) >= len(changed):
                raise self.recording.damaged("a tick refers to something that is not there")
            end, last = 0, len(span.places) - 1
            for offset, number in enumerate(span.places):
                fingerprint = None
                if (places := changed[number]) is not None:
                    start, end = end, end + len(places) + 1
                    fingerprint = Fingerprint(places, span.digests[start:end])
                yield _Entry(decisions[span.decisions[offset]], fingerprint, span.checksum * (offset == last))

    def _decode(self, raw: bytes) -> Decisions:
        game = self.world.game
        data = self.recording.decode(raw, dict[str, Any])
        decisions = {slot: decision_from_data(one, game) for slot, one in data.items()}
        for decision in decisions.values():
            _check_types(decision, game)
        if len(raw) <= _SHORT_DECISIONS and len(self._decoded) < MAX_REMEMBERED:
            self._decoded[raw] = decisions
        return decisions

    def _compare(self, recorded: Fingerprint) -> None:
        now = self._fingerprints.take()
        if now != recorded:
            raise self._differs(self._fingerprints.explain(recorded, now))
        self._agreed = self.world.tick - 1

    def _differs(self, what: str) -> RunError:
        tick = self.world.tick - 1
        when = (
            f"first on tick {tick}"
            if self._agreed + 1 >= tick
            else f"on one of ticks {self._agreed + 1} to {tick}"
        )
        when = "at its start, before tick 0," if tick < 0 else when
        return RunError(
            f"{self.recording.path}: the game has changed: it differs from the recording {when} in {what}"
        )

    def _load_keyframe(self, index: int) -> bool:
        """False, with the world as it was, for a state that data cannot rebuild exactly."""
        world, chapter = self.world, self.recording.chapters[index]
        keyframe, before = self.recording.keyframe(chapter), world.snapshot()
        try:
            state = from_data(self.recording.decode(keyframe.state, object), world.game.state)
            plans = plans_from_data(self.recording.decode(keyframe.plans, object), world.game)
            world.game.state = state
            # A game may rebuild its caches in `restore`.
            world.restore(
                world.snapshot()._replace(
                    tick=chapter.first_tick, plans=plans, over=None if before.over is None else False
                )
            )
            if world.checksum() == keyframe.checksum:
                return True
        except (LoopError, AttributeError, LookupError, TypeError, ValueError):
            pass
        world.restore(before)
        return False


def _check_types(decision: Checked, game: Game) -> None:
    """Refuse a value that the annotation at its path rules out, so a file can do no more than a brain could."""
    for text, value in decision.set.items():
        try:
            path = StatePath(game.state, text)
        except PathError:
            continue
        if path.member.hint is not Any and (field := field_at(path, game.ranges())).kind in (
            bool,
            int,
            float,
            str,
        ):
            field.check(value)
