"""Writing a run to a file as it happens."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import msgspec

from ..core.errors import InputError, RunError
from ..core.state import to_data
from ..core.state.decisions import decision_to_data, plans_to_data
from ..core.state.writing import pack
from ..loop.world import Decisions, World
from ..scene.model import Scene
from .fingerprints import Fingerprints, outline
from .format import MAX_CHAPTER_BYTES, BlockWriter, Header, Keyframe, Kind, Place, Span

SPAN_SECONDS = 0.8
"""The most that a killed run loses, both of the game's time and of the wall's."""
CHAPTER_TICKS = 400
"""A chapter ends with the first span past this, which bounds what a seek has to play."""
_BATCH_TICKS = 12
"""In real time the processor's caches are cold on each tick, so work that can wait is done in batches."""
_encode = msgspec.msgpack.Encoder().encode
_NOTHING = _encode({})
T = TypeVar("T")


class _Column(Generic[T]):
    """Numbers the distinct values of a chapter."""

    def __init__(self) -> None:
        self._numbers: dict[T, int] = {}
        self._new: list[T] = []
        self.indexes: list[int] = []

    def append(self, value: T) -> None:
        if (number := self._numbers.get(value)) is None:
            number = self._numbers[value] = len(self._numbers)
            self._new.append(value)
        self.indexes.append(number)

    def drain(self) -> tuple[list[T], list[int]]:
        drained, self._new, self.indexes = (self._new, self.indexes), [], []
        return drained


class Recorder:
    """Records a world from its first tick. Call `record` after each `advance`, and never rewind the world."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        scene: Scene,
        world: World,
        overwrite: bool = False,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        if world.tick:
            raise ValueError(f"a recording starts at tick 0, and this world is at tick {world.tick}")
        self.path, self._world, self._now = Path(path), world, now
        self._span_ticks = min(CHAPTER_TICKS, max(1, int(SPAN_SECONDS * world.tick_rate)))
        self._decisions: _Column[bytes] = _Column()
        self._places: _Column[tuple[Place, ...] | None] = _Column()
        self._digests = bytearray()
        self._waiting: list[tuple[bytes, tuple[Any, int] | None]] = []
        self._ticks = self._written = self._chapter_start = self._next_fingerprint = self._span_bytes = 0
        self._due = 0.0
        self._fingerprints = Fingerprints(world)
        # A state that cannot be recorded is refused before any file is touched.
        plain = msgspec.to_builtins(scene.data(), enc_hook=_name_of)
        header = Header(pack(plain)[0], world.seed, world.tick_rate, *self._fingerprints.take())
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("wb" if overwrite else "xb")
        except OSError as error:
            if isinstance(error, FileExistsError) and self.path.is_file():
                raise InputError(
                    f"{path} exists; name another file, or give --force to overwrite it"
                ) from None
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        self._blocks = BlockWriter(self._file)
        self._write(Kind.HEADER, header)
        self._start_chapter()

    def record(self, tick: int, decisions: Decisions) -> None:
        """Add the tick that has just run. RunError if the disk takes no more; what it took stays sound."""
        if tick != self._ticks:
            raise ValueError(f"tick {self._ticks} is next in the recording, not {tick}")
        if tick == self._written:
            self._due = self._now() + SPAN_SECONDS
        outlined = None
        if tick >= self._next_fingerprint:
            outlined, self._next_fingerprint = outline(self._world), tick + self._fingerprints.stride
        raw = (
            _encode({slot: decision_to_data(one) for slot, one in decisions.items()})
            if decisions
            else _NOTHING
        )
        self._waiting.append((raw, outlined))
        self._span_bytes += len(raw)
        self._ticks += 1
        if len(self._waiting) >= _BATCH_TICKS or self._fingerprints.stride > 1:
            self._catch_up()
        full = self._ticks - self._written >= self._span_ticks or self._span_bytes > MAX_CHAPTER_BYTES // 8
        if full or self._now() >= self._due:
            self._catch_up()
            self._write_span(bytes.fromhex(self._world.checksum()))
            long = self._ticks - self._chapter_start >= CHAPTER_TICKS
            if long or self._blocks.chapter_bytes > MAX_CHAPTER_BYTES // 2:
                self._start_chapter()

    def close(self) -> None:
        if self._file.closed:
            return
        self._catch_up()
        if self._decisions.indexes:
            self._write_span(self._last_checksum())
        try:
            self._blocks.end()
            self._file.close()
        except OSError as error:
            raise self._failed(error.strerror) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _catch_up(self) -> None:
        waiting, self._waiting = self._waiting, []
        for raw, outlined in waiting:
            places, digests = self._fingerprints.develop(outlined) if outlined else (None, b"")
            self._decisions.append(raw)
            self._places.append(None if places is None else tuple(places))
            self._digests += digests

    def _last_checksum(self) -> bytes:
        """Nothing if the world may have moved since the last tick, as it has if the run broke off in the next."""
        with contextlib.suppress(InputError):
            if self._world.tick == self._ticks and not self._fingerprints.take().places:
                return bytes.fromhex(self._world.checksum())
        return b""

    def _write_span(self, checksum: bytes) -> None:
        (new_decisions, decisions), (new_places, places) = self._decisions.drain(), self._places.drain()
        raws, lists = (
            [*map(msgspec.Raw, new_decisions)],
            [None if one is None else [*one] for one in new_places],
        )
        span = Span(raws, lists, decisions, places, bytes(self._digests), checksum)
        self._digests, self._span_bytes = bytearray(), 0
        self._write(Kind.SPAN, span, len(span.decisions))

    def _start_chapter(self) -> None:
        world = self._world
        state, plans = to_data(world.game.state), plans_to_data(world.plans.running)
        self._write(
            Kind.KEYFRAME,
            Keyframe(world.checksum(), msgspec.Raw(_encode(state)), msgspec.Raw(_encode(plans))),
        )
        # A replay that starts here takes its first fingerprint of this state, so the recording must too.
        self._fingerprints.take()
        self._chapter_start, self._decisions, self._places = self._ticks, _Column(), _Column()

    def _write(self, kind: Kind, content: Header | Keyframe | Span, ticks: int = 0) -> None:
        try:
            self._blocks.write(kind, content, ticks)
        except OSError as error:
            raise self._failed(error.strerror) from None
        self._written += ticks

    def _failed(self, why: str | None) -> RunError:
        with contextlib.suppress(OSError):
            self._file.close()
        return RunError(f"cannot write {self.path}: {why}; its first {self._written} ticks can be replayed")


def _name_of(value: object) -> str:
    """A scene made in Python may hold classes, and other things that YAML cannot."""
    return f"{value.__module__}:{value.__qualname__}" if isinstance(value, type) else str(value)
