"""Writing a run to a file as it happens."""

import contextlib
import logging
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Generic, Self, TypeVar

import msgspec

from ..core.errors import InputError, RunError
from ..core.state.decisions import decision_to_data
from ..core.state.packing import pack
from ..loop.world import Decisions, World
from ..scene.model import Scene
from .fingerprints import Fingerprints, outline
from .format import (
    MAX_CHAPTER_BYTES,
    MAX_FILE_BYTES,
    NO_KEYFRAME,
    BlockWriter,
    Header,
    Kind,
    Mark,
    Place,
    Span,
    late_block,
    this_python,
)
from .keyframes import keyframe_of
from .losses import LostValues, lost_setting
from .witness import Witness

SPAN_SECONDS = 0.8
"""The most that a killed run loses, both of the game's time and of the wall's."""
CHAPTER_TICKS = 400
"""A chapter ends with the first span past this, which bounds what a seek has to play."""
_BATCH_TICKS = 12
"""In real time the processor's caches are cold on each tick, so work that can wait is done in batches."""
_OBJECTS_A_TICK = 400
"""A larger state gets a fingerprint only every few ticks."""
_LARGE_OBJECTS = 800
"""From here on, a checksum and a keyframe together take a good part of a frame."""
_WITNESS_SECONDS = 0.4
"""How long `close` waits for the witness, within the second that Ctrl-C may take."""
_KEYFRAME_BYTES, _KEYFRAME_BYTES_A_TICK = 64 << 20, 1000
"""While the file is larger than these allow, its chapters get no keyframes."""
_encode = msgspec.msgpack.Encoder().encode
_NOTHING = _encode({})
_log = logging.getLogger("loopengine")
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
    """Records a world from its first tick. Call `record` after each `advance`, and never rewind the world.

    In `real_time` a large state is left to a `Witness`. What would keep the file from replaying is logged.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        scene: Scene,
        world: World,
        overwrite: bool = False,
        now: Callable[[], float] = time.monotonic,
        real_time: bool = True,
    ) -> None:
        if world.tick:
            raise ValueError(f"a recording starts at tick 0, and this world is at tick {world.tick}")
        self.path, self._world, self._now, self._real_time = Path(path), world, now, real_time
        self._source = self.path.absolute(), scene.document["game"]
        self._span_ticks = min(CHAPTER_TICKS, max(1, int(SPAN_SECONDS * world.tick_rate)))
        self._span: list[bytes] = []
        """The decisions of each tick that is not in the file yet."""
        self._outlines: list[tuple[Any, int] | None] = []
        self._digests = bytearray()
        self._written = self._next_fingerprint = self._span_bytes = 0
        self._due, self._interrupted = 0.0, False
        self._witness: Witness | None = None
        self._fingerprints = Fingerprints(world)
        # A state that cannot be recorded is refused before any file is touched.
        stored = pack(msgspec.to_builtins(scene.data(), enc_hook=_name_of))[0]
        header = Header(stored, world.seed, world.tick_rate, *self._fingerprints.take(), this_python())
        self._lost_values = LostValues(world)
        self._fit_to_state()
        self._file = _create(self.path, overwrite)
        self._blocks = BlockWriter(self._file)
        with self._writing():
            self._blocks.write(Kind.HEADER, header)
            self._start_chapter()
        self._warn(lost_setting(scene, stored["game"]))

    def record(self, tick: int, decisions: Decisions) -> None:
        """Add the tick that has just run. RunError if the disk takes no more; what it took stays sound."""
        if tick != (expected := self._written + len(self._span)):
            raise ValueError(f"tick {expected} is next in the recording, not {tick}")
        if not self._span:
            self._due = self._now() + SPAN_SECONDS
        raw, outlined = _NOTHING, None
        if decisions:
            raw = _encode({slot: decision_to_data(one) for slot, one in decisions.items()})
            self._warn(self._lost_values.find(decisions))
        if tick >= self._next_fingerprint and not self._witness:
            outlined, self._next_fingerprint = outline(self._world), tick + self._stride
        # Ctrl-C can strike anywhere below, and leave the span half made.
        self._interrupted = True
        self._span.append(raw)
        self._span_bytes += len(raw)
        self._outlines.append(outlined)
        if len(self._outlines) >= self._batch_ticks or (outlined and outlined[1] > _OBJECTS_A_TICK):
            self._develop()
        full = len(self._span) >= self._span_ticks or self._span_bytes > MAX_CHAPTER_BYTES // 8
        if full or self._needs_witness or self._now() >= self._due:
            with self._writing():
                self._end_span(outlined is not None)
        self._interrupted = False

    def close(self) -> None:
        try:
            if not self._file.closed and not self._interrupted:
                with self._writing():
                    self._finish()
        finally:
            self._file.close()
            if self._witness:
                self._witness.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _wants_keyframe(self) -> bool:
        allowed = min(MAX_FILE_BYTES // 2, _KEYFRAME_BYTES + _KEYFRAME_BYTES_A_TICK * self._written)
        return self._blocks.file_bytes < allowed

    def _fit_to_state(self) -> None:
        """Choose, by the size of the last state, how much of the work a tick can bear."""
        objects = self._fingerprints.objects
        self._stride = 1 + objects // _OBJECTS_A_TICK
        self._batch_ticks = min(_BATCH_TICKS, _OBJECTS_A_TICK // (1 + objects))
        self._needs_witness = objects >= _LARGE_OBJECTS and self._real_time and not self._witness

    def _develop(self) -> None:
        for outlined in self._outlines:
            places, digests = self._fingerprints.develop(outlined) if outlined else (None, b"")
            self._places.append(None if places is None else tuple(places))
            self._digests += digests
        self._outlines = []
        self._fit_to_state()

    def _end_span(self, outlined: bool) -> None:
        self._develop()
        checksum = "" if self._witness or self._needs_witness else self._world.checksum()
        self._write_span(checksum)
        if self._witness:
            self._hear(self._witness.collect)
        long = self._written - self._chapter_start >= CHAPTER_TICKS
        if long or self._needs_witness or self._blocks.chapter_bytes > MAX_CHAPTER_BYTES // 2:
            self._start_chapter(checksum)
            if checksum and not outlined:
                # A replay that starts here takes its first fingerprint of this state, so the recording must too.
                self._fingerprints.take()

    def _write_span(self, checksum: str) -> None:
        for raw in self._span:
            self._decisions.append(raw)
        (new_decisions, decisions), (new_places, places) = self._decisions.drain(), self._places.drain()
        raws = [*map(msgspec.Raw, new_decisions)]
        lists = [None if one is None else [*one] for one in new_places]
        span = Span(raws, lists, decisions, places, bytes(self._digests), bytes.fromhex(checksum))
        self._blocks.write(Kind.SPAN, span, len(decisions))
        if self._witness:
            self._witness.add(self._span, self._chapter_start, self._wants_keyframe)
        self._written += len(decisions)
        self._span, self._span_bytes, self._digests = [], 0, bytearray()

    def _start_chapter(self, checksum: str = "") -> None:
        """It gets a keyframe only if the world's `checksum` is at hand. The first chapter needs none."""
        keyframe = keyframe_of(self._world, checksum) if checksum and self._wants_keyframe else NO_KEYFRAME
        self._blocks.write(Kind.KEYFRAME, keyframe)
        self._chapter_start = self._written
        self._decisions: _Column[bytes] = _Column()
        self._places: _Column[tuple[Place, ...] | None] = _Column()
        if self._needs_witness:
            self._witness, self._needs_witness = Witness(*self._source, self._written), False

    def _finish(self) -> None:
        world, witness, checksum = self._world, self._witness, ""
        until = time.monotonic() + _WITNESS_SECONDS
        self._develop()
        if self._span:
            self._write_span("")
        if witness:
            self._hear(witness.collect)
        if world.tick == self._written and not world.torn:
            with contextlib.suppress(InputError):
                checksum = world.checksum()
        if witness:
            self._hear(lambda: witness.finish(until))
            if checksum and witness.checksum not in (None, checksum):
                self._warn("a second process ends differently; `loopengine check SCENE` looks for the cause")
        if checksum:
            self._blocks.append(late_block(Kind.MARK, world.tick, Mark(bytes.fromhex(checksum))))
        self._blocks.end()
        self._file.close()

    def _hear(self, collect: Callable[[], bytes]) -> None:
        try:
            self._blocks.append(collect())
        except RunError as error:
            _log.warning("%s gets no more checksums or keyframes before its end: %s", self.path, error)

    def _warn(self, why: str | None) -> None:
        if why:
            _log.warning("%s will not replay: %s", self.path, why)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with contextlib.suppress(OSError):
                self._file.close()
            raise RunError(
                f"cannot write {self.path}: {error.strerror}; its first {self._written} ticks can be replayed"
            ) from None


def _create(path: Path, overwrite: bool) -> BinaryIO:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("wb" if overwrite else "xb")
    except OSError as error:
        if isinstance(error, FileExistsError) and path.is_file():
            raise InputError(f"{path} exists; name another file, or give --force to overwrite it") from None
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _name_of(value: object) -> str:
    """A scene made in Python may hold classes, and other things that YAML cannot."""
    return f"{value.__module__}:{value.__qualname__}" if isinstance(value, type) else str(value)
