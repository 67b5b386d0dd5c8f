"""Playing a recording again, and verifying every tick of it."""

import bisect
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import InputError, RunError, explain
from ..core.paths import MAX_REMEMBERED
from ..core.state.decisions import decision_from_data
from ..loop.world import Decisions
from ..scene.building import build_world
from ..scene.document import Origin, locate
from ..scene.loading import Source, load_scene
from ..scene.model import Scene
from ..scene.presets import Overrides
from . import provenance
from .fingerprints import Fingerprint, Fingerprinter
from .format import Place, Recording
from .hazards import replay_hazards
from .keyframes import load_keyframe, result_digest

_SHORT_DECISIONS = 256
"""Decisions of up to this many bytes are decoded once, however often they come."""


class _Entry(NamedTuple):
    """All that a recording holds on one tick."""

    decisions: bytes
    fingerprint: Fingerprint | None
    checksum: bytes = b""
    result: int | None = None


def open_replay(path: str | os.PathLike[str], scene: Source | None = None, set: Overrides = ()) -> "Replay":
    """Open an untrusted recording. Only an installed game is loaded, unless `scene` names another.

    The game's settings, the seed and the tick rate are the recording's. `set` changes them, to see what differs.
    """
    recording = Recording(Path(path))
    header = recording.header
    game = header.scene.get("game")
    if not isinstance(game, dict):
        raise recording.damaged("its scene has no game")
    recorded, other = _game_name(game), None
    if scene is not None:
        # Code and files are where the given scene says: the recording may come from another machine.
        own = load_scene(scene, set={"brains": None})
        given = own.document["game"]
        other = _game_name(given) if _game_name(given).casefold() != recorded.casefold() else None
        for key in own.game.code_settings(game):
            if game[key] != given.get(key):
                raise InputError(
                    f"{path} has the setting {key}: {game[key]!r:.80}, which could run code, and the scene does not."
                    " Give the scene that it was recorded with."
                )
        game = game | {key: held for key, held in given.items() if key == "type" or _names_file(held)}
    try:
        game = locate(game, Origin("scene", recording.path.resolve().parent))
        source = {"game": game, "seed": header.seed, "tick_rate": header.tick_rate}
        source |= {"shared": shared} if (shared := header.scene.get("shared")) else {}
        return Replay(recording, load_scene(source, set=set, trusted=scene is not None), altered=bool(set))
    except (InputError, RunError) as error:
        # Names alone refuse nothing, since a game that has only been renamed still replays.
        if other:
            raise InputError(
                f"{path} is a recording of {recorded!r:.80}, but the scene's game is {other!r}. "
                "Give the scene that it was recorded with."
            ) from None
        if isinstance(error, RunError):
            raise
        raise InputError(f"{path}: {error}") from None


def _names_file(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_names_file, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Path)


def _game_name(game: Mapping[str, Any]) -> str:
    kind = game.get("type")
    return kind.__name__ if isinstance(kind, type) else str(kind).rpartition(":")[2]


class Replay:
    """A world that follows a recording. `RunError` says where the game differs from the recording, and why."""

    def __init__(self, recording: Recording, scene: Scene, altered: bool = False) -> None:
        """`altered` says that the settings in `scene` are not the recorded ones."""
        self._altered = altered
        self.recording, self.scene = recording, scene
        """`scene` has no brains. The whole scene of the run is plain data in `recording.header.scene`."""
        self.ticks, self.cut_short = recording.ticks, recording.cut_short
        self.world = build_world(scene)
        if recording.version < 3 and self.world.global_random.used:
            # Such a run drew from the process's own generators, which the game's module may have seeded.
            self.world.global_random.seeded = False
            self.world.reset(self.world.seed)
        self.standing_in: set[str] = set()
        """The slots whose newest decision, since the start or the last seek, came from a fallback."""
        self.verified = 0
        """How many ticks, from the first on with none skipped, have been found the same."""
        self.result_differs = False
        """At the last checksum the state was the recorded one, but the game's result was not."""
        self._played = 0
        """How many ticks, from the first on with none skipped, have been played."""
        self._fingerprinter = Fingerprinter(self.world)
        self._fingerprinted = self._summed = 0
        """How many ticks had run when a fingerprint, and a checksum, last agreed."""
        self._on_keyframe = False
        self._trusts_keyframes = True
        self._decoded: dict[bytes, Decisions] = {}
        self._starts = [chapter.first_tick for chapter in recording.chapters]
        self._entries: Iterator[_Entry] = iter(())
        header = recording.header
        self._compare(Fingerprint(header.places, header.digests))

    @property
    def compared(self) -> int:
        """How many ticks had run when the world last agreed with the recording. A large state has gaps."""
        return max(self._fingerprinted, self._summed)

    def step(self) -> Decisions:
        """Play the next tick, and give the decisions that landed on it."""
        tick = self.world.tick
        try:
            return self._step()
        except RunError:
            if not self._on_keyframe:
                raise
        # A keyframe lacks what no checksum covers, such as the order of a set or that two arrays share memory.
        self._trusts_keyframes = False
        self._restart()
        self.seek(tick)
        return self._step()

    def play(self) -> Iterator[tuple[int, Decisions]]:
        """Play to the end. After each tick, give its number and its decisions."""
        while (tick := self.world.tick) < self.ticks:
            yield tick, self.step()

    def seek(self, tick: int) -> None:
        """Go to where `tick` ticks have run, forwards or back, from the nearest keyframe before it."""
        tick = max(0, min(tick, self.ticks))
        if not self._jump_towards(tick) and self.world.tick > tick:
            self._restart()
        while self.world.tick < tick:
            self.step()

    def report(self) -> dict[str, Any]:
        """The result so far, and how much of it was verified, as `replay --json` prints them."""
        world = self.world
        return {
            "ticks": world.tick,
            "seed": world.seed,
            "checksum": world.checksum(),
            "result": world.result(),
            "recorded_ticks": self.ticks,
            "verified_ticks": self.verified,
            "compared_tick": self.compared,
            "result_differs": self.result_differs,
            "cut_short": self.cut_short,
            **({"notes": notes} if (notes := self.recording.notes) else {}),
        }

    def decode(self, raw: bytes) -> Decisions:
        """A tick's decisions, from the form in which the file holds them."""
        if (decisions := self._decoded.get(raw)) is None:
            data = self.recording.decode(raw, dict[str, Any])
            decisions = {slot: decision_from_data(one, self.world.game) for slot, one in data.items()}
            if len(raw) <= _SHORT_DECISIONS and len(self._decoded) < MAX_REMEMBERED:
                self._decoded[raw] = decisions
        return decisions

    def _step(self) -> Decisions:
        world, tick = self.world, self.world.tick
        entry = next(self._entries, None) or self._enter_chapter()
        try:
            if self.recording.version < 3:
                self._tell_moves(entry.decisions)
            world.advance(decisions := self.decode(entry.decisions))
        except Exception as error:
            raise RunError(
                f"{self.recording.path}: the game now fails on tick {tick}: {explain(error)}"
            ) from error
        if entry.fingerprint:
            self._compare(entry.fingerprint)
        if entry.checksum:
            if entry.checksum.hex() != world.checksum():
                raise self._differs("its checksum", self._summed)
            self._summed = world.tick
            self.result_differs = entry.result not in (None, result_digest(world))
            if self.result_differs and self._on_keyframe:
                raise RunError("the keyframe lacks something that the result depends on")
        for slot, decision in decisions.items():
            (self.standing_in.add if decision.stand_in else self.standing_in.discard)(slot)
        self._played += self._played == tick
        # Version 1 stored no last checksum, so its final ticks may have nothing to be compared with.
        covered = (
            entry.fingerprint or entry.checksum or (self.recording.version == 1 and world.tick == self.ticks)
        )
        if covered and self.verified < world.tick <= self._played:
            self.verified = world.tick
        return decisions

    def _tell_moves(self, raw: bytes) -> None:
        """Before version 3 a decision's fifth item said where its plan's element had moved, which worlds now track."""
        plans = self.world.plans
        plans.tracks_elements = False
        data = self.recording.decode(raw, dict[str, list[Any]]) if plans.running else {}
        plans.moved = {slot: str(one[4]) for slot, one in data.items() if len(one) > 4 and one[4]}

    def _jump_towards(self, tick: int) -> bool:
        """Load the last keyframe up to `tick`, unless the world is nearer already. Returns whether it moved."""
        chapters = self.recording.chapters[1 : bisect.bisect_right(self._starts, tick)]
        for chapter in reversed(chapters if self._trusts_keyframes else ()):
            if chapter.first_tick <= self.world.tick <= tick:
                break
            if (keyframe := self.recording.keyframe(chapter)).checksum:
                if load_keyframe(self.world, self.recording, keyframe, chapter.first_tick):
                    self._arrive(on_keyframe=True)
                else:
                    self._trusts_keyframes = False
                    self._restart()
                return True
        return False

    def _restart(self) -> None:
        self.world.reset(self.world.seed)
        self._arrive(on_keyframe=False)

    def _arrive(self, on_keyframe: bool) -> None:
        self._entries, self._on_keyframe = iter(()), on_keyframe
        self._fingerprinted = self._summed = self.world.tick
        self.standing_in.clear()

    def _enter_chapter(self) -> _Entry:
        if self.world.tick >= self.ticks:
            raise IndexError(f"the recording has only {self.ticks} ticks")
        self._fingerprinter.take()
        self._entries = self._read(bisect.bisect_right(self._starts, self.world.tick) - 1)
        return next(self._entries)

    def _read(self, index: int) -> Iterator[_Entry]:
        decisions: list[bytes] = []
        changed: list[list[Place] | None] = []
        tick = self._starts[index]
        for span in self.recording.spans(self.recording.chapters[index]):
            decisions += map(bytes, span.new_decisions)
            changed += span.new_places
            if max(span.decisions) >= len(decisions) or max(span.places) >= len(changed):
                raise self.recording.damaged("a tick refers to something that is not there")
            entries, end = [], 0
            for decided, number in zip(span.decisions, span.places, strict=True):
                fingerprint = None
                if (places := changed[number]) is not None:
                    start, end = end, end + len(places) + 1
                    fingerprint = Fingerprint(places, span.digests[start:end])
                entries.append(_Entry(decisions[decided], fingerprint))
            tick += len(entries)
            last = entries.pop()._replace(checksum=span.checksum, result=span.result)
            for mark in self.recording.marks(tick):
                marked = None if mark.places is None else Fingerprint(mark.places, mark.digests)
                last = _Entry(last.decisions, marked or last.fingerprint, mark.checksum, mark.result)
            yield from (*entries, last)

    def _compare(self, recorded: Fingerprint) -> None:
        now = self._fingerprinter.take()
        if now != recorded:
            raise self._differs(self._fingerprinter.explain(recorded, now), self._fingerprinted)
        self._fingerprinted = self.world.tick

    def _differs(self, what: str, earliest: int) -> RunError:
        tick = self.world.tick - 1
        when = f"on one of ticks {earliest} to {tick}" if earliest < tick else f"first on tick {tick}"
        when = "at its start, before tick 0," if tick < 0 else when
        verdict, *causes = self._diagnosis()
        first = f"{self.recording.path}: {verdict}: it differs from the recording {when} in {what}"
        return RunError("\n".join([first, *causes]))

    def _diagnosis(self) -> list[str]:
        """A verdict on why the game differs from the recording, and then the evidence."""
        header, here = self.recording.header, provenance.this_python()
        if self._altered:
            return ["the game has changed", "--set has changed its settings."]
        sources = provenance.source_digests(self.world.game)
        common = sorted(sources.keys() & header.sources.keys())
        if changed := [name for name in common if sources[name] != header.sources[name]]:
            return ["the game has changed", f"These files are not as they were: {', '.join(changed)}."]
        if hazards := replay_hazards(self.world):
            return ["the game does not repeat itself", *(f"{hazard}." for hazard in hazards)]
        now = provenance.arithmetic(header.arithmetic)
        causes = [
            f"{name} computes differently: {header.arithmetic[name]!r:.60} there, {found!r} here."
            for name, found in now.items()
            if found != header.arithmetic[name]
        ]
        if header.made_with and header.made_with != here:
            causes.append(f"It was recorded with {header.made_with!r:.80}, and this is {here!r}.")
        check = "`loopengine check SCENE` looks for what keeps a game from replaying."
        if causes and common:
            return ["the game's code is the same, but its arithmetic differs between machines", *causes]
        if causes:
            return ["either the game's code or this machine's arithmetic differs", *causes]
        if common:
            return ["the game's code is the same, but it reads a file or something else that is not", check]
        return ["the game has changed", f"If its code is the same, {check}"]
