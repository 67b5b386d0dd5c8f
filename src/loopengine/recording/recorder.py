"""Writing a run to a file as it happens."""

import contextlib
import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import msgspec

from ..core.errors import InputError, LoopError, RunError
from ..core.outputs import output_file
from ..core.state.decisions import decision_to_data
from ..core.state.packing import pack
from ..loop.request_log import RequestLog
from ..loop.slot import SceneSlot
from ..loop.world import Decisions, World
from ..scene.model import Scene
from . import provenance
from .fingerprints import Fingerprinter, canonical_form
from .format import (
    MAX_CHAPTER_BYTES,
    MAX_FILE_BYTES,
    NO_KEYFRAME,
    BlockKind,
    BlockWriter,
    Header,
    Mark,
    Place,
    Span,
    Swap,
    late_block,
)
from .hazards import replay_hazards
from .keyframes import keyframe_objects, keyframe_of, result_digest
from .requests import RequestEncoder, slot_table
from .round_trip import DecisionChecker, settings_fault

SPAN_SECONDS = 0.8
"""The most that a killed run loses, in game time and in wall time."""
CHAPTER_TICKS = 400
"""A chapter ends with the first span that exceeds this, which bounds what a seek has to play."""
_BATCH_TICKS = 12
"""In real time the processor's caches are cold on each tick, so work that can wait is done in batches."""
_OBJECTS_A_TICK = 400
"""A larger state gets a fingerprint only every few ticks."""
_OBJECTS_A_FRAME = 3200
"""In real time, the most objects that are walked on one tick: about a third of a frame at 60 Hz."""
_WALKS_IN_FULL = 4
"""A tick may need a fingerprint, a checksum, a keyframe and the next chapter's first fingerprint."""
_BYTES_AN_OBJECT = 50
"""How many bytes of a keyframe take as long to make and compress as one object takes to walk."""
_KEYFRAME_BYTES, _KEYFRAME_BYTES_A_TICK = 64 << 20, 1000
"""While the file is larger than these allow, its chapters get no keyframes."""
_encode = msgspec.msgpack.Encoder().encode
_NOTHING = _encode({})
_log = logging.getLogger("loopengine")
T = TypeVar("T")


class _ChapterColumn(Generic[T]):
    """One column of a chapter: its distinct values, and for each tick the index of one."""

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

    The file is reserved at once, and is written from the first tick on. Whatever may keep it from replaying is
    logged as a warning. In `real_time`, a large state gets only the digests that fit in a frame: first the
    fingerprints are left out, then the keyframes, and then all checksums but the last.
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
        self.path, self._world, self._now = Path(path), world, now
        self._budget = _OBJECTS_A_FRAME * min(1, 60 / world.tick_rate) if real_time else math.inf
        self._span_ticks = min(CHAPTER_TICKS, max(1, int(SPAN_SECONDS * world.tick_rate)))
        self._span: list[bytes] = []
        """The decisions of each tick that is not in the file yet."""
        self._forms: list[tuple[Any, int] | None] = []
        """The canonical form of each tick that is not digested yet, or None for a tick with no fingerprint."""
        self._digests = bytearray()
        self._written = self._next_fingerprint = self._span_bytes = 0
        self._due, self._interrupted, self._closed = 0.0, False, False
        self._fingerprinter, self._fingerprinting = Fingerprinter(world), True
        self._warned: set[str] = set()
        self._blocks: BlockWriter | None = None
        first = self._fingerprinter.take()
        self._header = Header(
            _as_data(_without_folders(scene.document, self.path.resolve().parent)),
            world.seed,
            world.tick_rate,
            first.places,
            first.digests,
            *provenance.describe(world.game),
        )
        self.notes: dict[str, Any] = {}
        """Plain data about the run, such as its players' round trips. `close` writes it."""
        self._slots: Mapping[str, SceneSlot] = {}
        self._request_log, self._span_requests = RequestLog(), list[bytes]()
        self._request_encoder = RequestEncoder(
            self.path,
            (file.parent for file in scene.files()),
            lambda number, files: self._open().append(late_block(BlockKind.FILES, number, files)),
        )
        self._decision_checker = DecisionChecker(world)
        self._fit_to_state()
        hazards = replay_hazards(world)
        self._other_objects = math.inf if hazards else keyframe_objects(world)
        """What a keyframe holds besides the state. Infinite for a game that no keyframe can restore."""
        fault = settings_fault(scene, _as_data(scene.data()["game"]))
        self._exits = contextlib.ExitStack()
        self._exits.enter_context(output_file(self.path, overwrite))
        self._warn("will not replay", fault)
        self._warn("may not replay", *hazards)

    def log_requests(self, slots: Mapping[str, SceneSlot], remote: Iterable[str] = ()) -> None:
        """Before the first tick: record the requests of an engine's `slots` too. `remote` names a server's players."""
        self._slots, self._header.has_requests, self._header.remote = slots, True, list(remote)
        for slot in slots.values():
            slot.log_into(self._request_log)

    def record(self, tick: int, decisions: Decisions) -> None:
        """Add the tick that has just run. RunError if the disk takes no more; what is written stays sound."""
        if tick != (expected := self._written + len(self._span)):
            raise ValueError(f"tick {expected} is next in the recording, not {tick}")
        if not self._span:
            self._due = self._now() + SPAN_SECONDS
            with self._writing():
                self._open()
        raw, form = _NOTHING, None
        if decisions:
            raw = _encode({slot: decision_to_data(one) for slot, one in decisions.items()})
            if fault := self._decision_checker.fault(decisions):
                self._warn("will not replay", fault)
        if self._fingerprinting and tick >= self._next_fingerprint:
            form, self._next_fingerprint = canonical_form(self._world), tick + self._stride
        requests = self._take_requests(tick, decisions)
        # Ctrl-C can strike anywhere below, and leave the span half made.
        self._interrupted = True
        self._span.append(raw)
        self._span_requests.append(requests)
        self._span_bytes += len(raw) + len(requests)
        self._forms.append(form)
        if len(self._forms) >= self._batch_ticks or (form and form[1] > _OBJECTS_A_TICK):
            self._digest()
        full = len(self._span) >= self._span_ticks or self._span_bytes > MAX_CHAPTER_BYTES // 8
        if full or self._now() >= self._due:
            with self._writing():
                self._end_span(form is not None)
        elif not self._fingerprinting and len(self._span) == 1 and self._fits(1):
            # No fingerprint tells the size any more, so it is measured on a tick with no other work.
            self._fingerprinter.take()
        self._interrupted = False

    def close(self) -> None:
        try:
            if not self._closed and not self._interrupted:
                with self._writing():
                    self._finish()
        finally:
            self._closed = True
            for slot in self._slots.values():
                slot.log_into(None)
            self._exits.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # A run that fails before its first tick leaves an earlier file of this name as it was.
        self._closed |= kind is not None and self._blocks is None
        self.close()

    def _open(self) -> BlockWriter:
        if self._blocks is None:
            self._blocks = BlockWriter(self._exits.enter_context(self.path.open("wb")))
            self._blocks.write(BlockKind.HEADER, self._header)
            self._start_chapter()
        return self._blocks

    def _take_requests(self, tick: int, decisions: Decisions) -> bytes:
        """The requests whose answers came on this tick. A swap, or a brain's new files, are written at once."""
        log = self._request_log
        try:
            while log.swaps:
                since, spec = log.swaps.pop(0)
                table = _as_data(_without_folders({"game": {}, "slot": slot_table(spec)}, self.path)["slot"])
                self._open().append(late_block(BlockKind.SWAP, since, Swap(spec.name, table)))
            return self._request_encoder.encode(log.by_tick.pop(tick, ()), decisions)
        except OSError:
            # Entering `_writing` on every tick would cost as much as the encoding.
            with self._writing():
                raise

    def _fits(self, walks: int, other_objects: float = 0) -> bool:
        """Whether one tick has time for so many walks of the state, and one of `other_objects`."""
        return walks * self._fingerprinter.objects + other_objects < self._budget

    def _fit_to_state(self) -> None:
        """Choose, by the size of the last state, how often to take a fingerprint."""
        objects = self._fingerprinter.objects
        self._stride = 1 + objects // _OBJECTS_A_TICK
        self._batch_ticks = min(_BATCH_TICKS, _OBJECTS_A_TICK // (1 + objects))
        self._fingerprinting &= self._fits(_WALKS_IN_FULL)

    def _digest(self) -> None:
        for form in self._forms:
            places, digests = self._fingerprinter.digest(form) if form else (None, b"")
            self._places.append(None if places is None else tuple(places))
            self._digests += digests
        self._forms = []
        self._fit_to_state()

    def _end_span(self, fingerprinted: bool) -> None:
        self._digest()
        checksum = self._world.checksum() if self._fits(1 + fingerprinted) else ""
        self._write_span(checksum)
        long = self._written - self._chapter_start >= CHAPTER_TICKS
        if long or self._open().chapter_bytes > MAX_CHAPTER_BYTES // 2:
            self._start_chapter(checksum)
            if self._fingerprinting and not fingerprinted:
                # A replay that starts here takes its first fingerprint of this state, so the recording must too.
                self._fingerprinter.take()

    def _write_span(self, checksum: str) -> None:
        for raw in self._span:
            self._decisions.append(raw)
        (new_decisions, decisions), (new_places, places) = self._decisions.drain(), self._places.drain()
        raws = [*map(msgspec.Raw, new_decisions)]
        lists = [None if one is None else [*one] for one in new_places]
        result = result_digest(self._world) if checksum else None
        span = Span(raws, lists, decisions, places, bytes(self._digests), bytes.fromhex(checksum), result)
        if self._header.has_requests:
            for raw in self._span_requests:
                self._requests.append(raw)
            new_requests, span.requests = self._requests.drain()
            span.new_requests = [*map(msgspec.Raw, new_requests)]
        self._span_requests = []
        self._open().write(BlockKind.SPAN, span, len(decisions))
        self._written += len(decisions)
        self._span, self._span_bytes, self._digests = [], 0, bytearray()

    def _start_chapter(self, checksum: str = "") -> None:
        """A chapter gets a keyframe only if the world's `checksum` is given. The first chapter needs none."""
        blocks, keyframe = self._open(), NO_KEYFRAME
        allowed = min(MAX_FILE_BYTES // 2, _KEYFRAME_BYTES + _KEYFRAME_BYTES_A_TICK * self._written)
        if checksum and blocks.file_bytes < allowed and self._fits(2, self._other_objects):
            keyframe = keyframe_of(self._world, checksum)
            # The attributes beside the state may have grown.
            size = len(keyframe.world) // _BYTES_AN_OBJECT
            self._other_objects = max(self._other_objects, size - self._fingerprinter.objects)
        blocks.write(BlockKind.KEYFRAME, keyframe)
        self._chapter_start = self._written
        self._decisions: _ChapterColumn[bytes] = _ChapterColumn()
        self._requests: _ChapterColumn[bytes] = _ChapterColumn()
        self._places: _ChapterColumn[tuple[Place, ...] | None] = _ChapterColumn()

    def _finish(self) -> None:
        world, blocks = self._world, self._open()
        self._digest()
        if self._span:
            self._write_span("")
        for slot in self._slots.values():
            for member in slot.members():
                member.log_unanswered("the run ended first")
        if self._written in self._request_log.by_tick:
            left = msgspec.Raw(self._take_requests(self._written, {}))
            blocks.append(late_block(BlockKind.LAST_REQUESTS, self._written, left))
        if world.tick == self._written and not world.torn:
            with contextlib.suppress(InputError):
                mark = Mark(bytes.fromhex(world.checksum()), result=result_digest(world))
                blocks.append(late_block(BlockKind.MARK, world.tick, mark))
        if self.notes:
            blocks.append(late_block(BlockKind.NOTES, self._written, _as_data(self.notes)))
        blocks.end()
        # A set that was empty at the start shows only now what it holds.
        self._warn("may not replay", *replay_hazards(world))

    def _warn(self, verdict: str, *causes: str | None) -> None:
        for cause in causes:
            if cause and cause not in self._warned:
                self._warned.add(cause)
                _log.warning("%s %s: %s", self.path, verdict, cause)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._closed = True
            with contextlib.suppress(OSError, LoopError):
                self._exits.close()
            raise RunError(
                f"cannot write {self.path}: {error.strerror}; its first {self._written} ticks can be replayed"
            ) from None


def _without_folders(document: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The scene with no absolute path, since people share recordings.

    A replay needs the files that the game's settings name, so those are given from the recording's `folder`.
    Every other file keeps only its name.
    """

    def strip(value: Any, needed: bool) -> Any:
        if isinstance(value, dict):
            return {key: strip(held, needed) for key, held in value.items()}
        if isinstance(value, list):
            return [strip(held, needed) for held in value]
        if isinstance(value, Path):
            relative = needed and value.anchor == folder.anchor
            return Path(os.path.relpath(value, folder)).as_posix() if relative else value.name
        return (
            Path(value).name if isinstance(value, str) and not needed and Path(value).is_absolute() else value
        )

    game = {key: strip(held, key != "type") for key, held in document["game"].items()}
    return {key: game if key == "game" else strip(held, key == "shared") for key, held in document.items()}


def _as_data(value: Any) -> Any:
    return pack(msgspec.to_builtins(value, enc_hook=_name_of))[0]


def _name_of(value: object) -> str:
    """A scene made in Python may hold classes, and other things that YAML cannot."""
    return f"{value.__module__}:{value.__qualname__}" if isinstance(value, type) else str(value)
