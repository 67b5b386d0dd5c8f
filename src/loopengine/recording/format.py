"""The file of a recording: blocks of compressed msgpack, each written whole and never touched again.

    MAGIC, version, HEADER, then for each chapter a KEYFRAME and its SPANs, then END

A chapter is one deflate stream, so its spans share a dictionary, and a seek inflates no other chapter.

Late blocks may stand between any two of these. Each starts with the number of ticks that had run at the moment
it describes, and is deflated by itself. Version 2 wrote them for large states. Version 3 writes them for the
final checksum, a swapped brain, the requests and notes at the end, and a brain's files, which have a number for a tick.
"""

import enum
import errno
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, BinaryIO, NamedTuple, TypeVar

import msgspec

from ..core.errors import InputError
from ..core.frozen import jsonable

MAGIC = b"\x89loopengine recording\r\n"
"""The bytes that every recording begins with."""
VERSION = 3
MAX_FILE_BYTES = 1 << 30
MAX_CHAPTER_BYTES = 64 << 20
MAX_CHAPTER_TICKS = 1000
MAX_SWAPS, _MAX_SMALL_BYTES = 1000, 1 << 20
_FRAME = struct.Struct("<BHI")
_CRC_BYTES = 4
_TICK_BYTES = 8
_NIL = msgspec.Raw(msgspec.msgpack.encode(None))
T = TypeVar("T")

Place = tuple[str | int, ...]
"""The parts of a path into the state."""


class BlockKind(enum.IntEnum):
    HEADER = 1
    KEYFRAME = 2
    SPAN = 3
    END = 4
    MARK = 5
    LATE_KEYFRAME = 6
    SWAP = 7
    FILES = 8
    LAST_REQUESTS = 9
    NOTES = 10


class Header(msgspec.Struct):
    scene: dict[str, Any]
    seed: int
    tick_rate: Annotated[float, msgspec.Meta(gt=0, le=1e6)]
    places: list[Place]
    """With `digests`, the fingerprint of the state before the first tick."""
    digests: bytes
    made_with: str = ""
    sources: dict[str, int] = {}
    arithmetic: dict[str, str] = {}
    """These three are described in `provenance`."""
    has_requests: bool = False
    remote: list[str] = []
    """The slots that were played across a network, whose requests are the server's."""


class Keyframe(msgspec.Struct, array_like=True):
    """The world at the start of a chapter, which only seeking uses."""

    checksum: str
    world: msgspec.Raw
    """The world as data. Before version 3, the game's state alone."""
    plans: msgspec.Raw = _NIL
    """Only before version 3."""
    result: int | None = None
    """A digest of the game's result, here and in the blocks below. None before version 3."""


NO_KEYFRAME = Keyframe("", _NIL)
"""Starts a chapter that has no keyframe, or in version 2, one whose keyframe is in a late block."""


class Span(msgspec.Struct, array_like=True):
    """Less than a second of ticks, stored by column, which compresses best.

    A chapter lists each distinct set of decisions, and each distinct set of changed fields, once. Ticks hold indexes.
    """

    new_decisions: list[msgspec.Raw]
    """Each is the data form of a tick's decisions, by slot."""
    new_places: list[list[Place] | None]
    """Each is the fields that changed on a tick, or None for a tick with no fingerprint."""
    decisions: list[Annotated[int, msgspec.Meta(ge=0)]]
    places: list[Annotated[int, msgspec.Meta(ge=0)]]
    digests: bytes
    checksum: bytes
    """The checksum of the world after the last tick. Empty for a state that is too large."""
    result: int | None = None
    new_requests: list[msgspec.Raw] = []
    """Each is the `LoggedRequest`s whose answers came on a tick."""
    requests: list[Annotated[int, msgspec.Meta(ge=0)]] = []


class Swap(msgspec.Struct, array_like=True):
    """Another brain has come into a slot. `table` is the slot as a scene would give it."""

    slot: str
    table: dict[str, Any]


class StoredFile(msgspec.Struct, array_like=True):
    """A `SourceFile`, with its path from the recording's folder."""

    path: str
    name: str
    digest: str
    text: str | None = None


class Mark(msgspec.Struct, array_like=True):
    """The checksum, and perhaps the fingerprint, of the last tick of an earlier span."""

    checksum: bytes
    places: list[Place] | None = None
    digests: bytes = b""
    result: int | None = None


class Chapter(NamedTuple):
    first_tick: int
    blocks: list[tuple[int, memoryview]]
    """The number of ticks and the compressed bytes of its keyframe and of each span."""


def _block(kind: BlockKind, ticks: int, body: bytes) -> bytes:
    framed = _FRAME.pack(kind, ticks, len(body)) + body
    return framed + zlib.crc32(framed).to_bytes(_CRC_BYTES, "little")


_END = _block(BlockKind.END, 0, b"")


def late_block(kind: BlockKind, tick: int, content: Any) -> bytes:
    deflated = zlib.compress(msgspec.msgpack.encode(content), wbits=-zlib.MAX_WBITS)
    return _block(kind, 0, tick.to_bytes(_TICK_BYTES, "little") + deflated)


class BlockWriter:
    """Hands each block to the operating system at once, so that the block outlives a killed process.

    Nothing is written that `Recording` would refuse: exceeding a limit raises OSError, as a full disk does.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._stream = zlib.compressobj(wbits=-zlib.MAX_WBITS)
        self.chapter_bytes = 0
        self.file_bytes = file.write(MAGIC + bytes([VERSION]))

    def write(self, kind: BlockKind, content: Header | Keyframe | Span, ticks: int = 0) -> None:
        if kind is BlockKind.KEYFRAME:
            self._stream, self.chapter_bytes = zlib.compressobj(wbits=-zlib.MAX_WBITS), 0
        raw = msgspec.msgpack.encode(content)
        self.chapter_bytes += len(raw)
        if self.chapter_bytes > MAX_CHAPTER_BYTES:
            raise OSError(errno.EFBIG, f"a decision exceeds the limit of {MAX_CHAPTER_BYTES >> 20} MB")
        self.append(_block(kind, ticks, self._stream.compress(raw) + self._stream.flush(zlib.Z_SYNC_FLUSH)))

    def append(self, blocks: bytes) -> None:
        if self.file_bytes + len(blocks) > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"it has reached the limit of {MAX_FILE_BYTES >> 30} GB")
        self.file_bytes += self._file.write(blocks)
        self._file.flush()

    def end(self) -> None:
        self.append(_END)


class Recording:
    """An untrusted file, checked block by block and indexed by chapter. Any fault is an InputError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.ticks = 0
        self.cut_short = True
        """The file has no END block: the run was killed, or the disk was full. The blocks before are sound."""
        self.chapters: list[Chapter] = []
        self._late: dict[tuple[int, int], list[memoryview]] = {}
        data = _read(path)
        self.version = int.from_bytes(data[len(MAGIC) : len(MAGIC) + 1])
        blocks = self._blocks(data)
        kind, _, body = next(blocks, (None, 0, memoryview(b"")))
        if kind != BlockKind.HEADER:
            raise InputError(f"{path} is cut short before its first tick, so there is nothing to replay")
        self.header = self._unpack(body, Header)
        for kind, ticks, body in blocks:
            if BlockKind.MARK <= kind <= BlockKind.NOTES:
                tick = int.from_bytes(body[:_TICK_BYTES], "little")
                self._late.setdefault((kind, tick), []).append(body[_TICK_BYTES:])
                continue
            if kind == BlockKind.KEYFRAME and not ticks:
                self.chapters.append(Chapter(self.ticks, []))
            elif kind != BlockKind.SPAN or not ticks or not self.chapters:
                raise self.damaged("a block is out of place")
            self.chapters[-1].blocks.append((ticks, body))
            self.ticks += ticks
            if self.ticks - self.chapters[-1].first_tick > MAX_CHAPTER_TICKS:
                raise self.damaged(f"a chapter is longer than {MAX_CHAPTER_TICKS} ticks")

    def keyframe(self, chapter: Chapter) -> Keyframe:
        late = self._late.get((BlockKind.LATE_KEYFRAME, chapter.first_tick))
        return self._unpack(late[0] if late else chapter.blocks[0][1], Keyframe)

    def marks(self, tick: int) -> list[Mark]:
        """The marks for the moment when `tick` ticks had run. The last tick of version 2 may have two."""
        return [self._unpack(body, Mark) for body in self._late.get((BlockKind.MARK, tick), ())[:2]]

    def swaps(self) -> list[tuple[int, Swap]]:
        """Each swap with the first tick of its brain, in order."""
        found = [
            (tick, one)
            for (kind, tick), bodies in self._late.items()
            if kind == BlockKind.SWAP
            for one in bodies
        ]
        if len(found) > MAX_SWAPS:
            raise InputError(f"{self.path} has over {MAX_SWAPS:,} swaps of a brain, which is the limit")
        return [
            (tick, self._unpack(body, Swap, _MAX_SMALL_BYTES))
            for tick, body in sorted(found, key=lambda one: one[0])
        ]

    def files(self, number: int) -> list[StoredFile]:
        if not (bodies := self._late.get((BlockKind.FILES, number))):
            raise self.damaged("a request refers to files that are not there")
        return self._unpack(bodies[0], list[StoredFile])

    @property
    def notes(self) -> dict[str, Any]:
        """`Recorder.notes`. Empty for a file that is older than version 3, or is cut short."""
        bodies = self._late.get((BlockKind.NOTES, self.ticks))
        return dict(jsonable(self._unpack(bodies[0], dict[str, Any], _MAX_SMALL_BYTES))) if bodies else {}

    def last_requests(self) -> bytes | None:
        """The requests that were left when the run ended, in the form of `Span.new_requests`."""
        bodies = self._late.get((BlockKind.LAST_REQUESTS, self.ticks))
        return next(self._inflate(bodies[:1])) if bodies else None

    def spans(self, chapter: Chapter) -> Iterator[Span]:
        inflated = self._inflate([body for _, body in chapter.blocks])
        for (ticks, _), raw in zip(chapter.blocks, inflated, strict=True):
            if ticks:
                span = self.decode(raw, Span)
                if not len(span.decisions) == len(span.places) == ticks or len(span.requests) not in (
                    0,
                    ticks,
                ):
                    raise self.damaged("a block does not hold the ticks that it counts")
                yield span

    def decode(self, raw: bytes | msgspec.Raw, form: type[T]) -> T:
        try:
            return msgspec.msgpack.decode(raw, type=form)
        except (msgspec.DecodeError, RecursionError, ValueError, TypeError, OverflowError) as error:
            raise self.damaged(f"{error!s:.200}") from None

    def damaged(self, why: str) -> InputError:
        return InputError(f"{self.path} is damaged: {why}")

    def _unpack(self, body: memoryview, form: type[T], limit: int | None = None) -> T:
        return self.decode(next(self._inflate([body], limit)), form)

    def _blocks(self, data: bytes) -> Iterator[tuple[int, int, memoryview]]:
        view, start = memoryview(data), len(MAGIC) + 1
        while start + _FRAME.size <= len(data):
            kind, ticks, size = _FRAME.unpack_from(data, start)
            end = start + _FRAME.size + size
            stored = view[end : end + _CRC_BYTES]
            if stored != zlib.crc32(view[start:end]).to_bytes(_CRC_BYTES, "little"):
                # After a power cut, a file system may show zeros where the last writes were.
                if data.endswith(_END) or len(data.rstrip(b"\0")) >= end + _CRC_BYTES:
                    raise self.damaged(
                        f"the block at byte {start} is not as it was written; {self._sound(start)}"
                    )
                return
            if kind == BlockKind.END:
                if end + _CRC_BYTES < len(data):
                    raise self.damaged(f"something follows its end; {self._sound(end + _CRC_BYTES)}")
                self.cut_short = False
                return
            yield kind, ticks, view[start + _FRAME.size : end]
            start = end + _CRC_BYTES

    def _sound(self, size: int) -> str:
        return (
            f"a copy of its first {size} bytes replays {self.ticks} ticks"
            if self.ticks
            else "no tick is left"
        )

    def _inflate(self, bodies: list[memoryview], limit: int | None = None) -> Iterator[bytes]:
        stream = zlib.decompressobj(wbits=-zlib.MAX_WBITS)
        left = limit = limit or MAX_CHAPTER_BYTES
        for body in bodies:
            try:
                raw = stream.decompress(body, left + 1)
            except zlib.error as error:
                raise self.damaged(str(error)) from None
            if (left := left - len(raw)) < 0:
                raise InputError(f"{self.path} has a chapter of over {limit >> 20} MB, which is the limit")
            yield raw


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            start = file.read(len(MAGIC) + 1)
            if not start or not MAGIC.startswith(start[: len(MAGIC)]):
                raise InputError(
                    f"{path} is {'not a recording' if start else 'empty'}; `run --record FILE` makes one"
                )
            if len(start) > len(MAGIC) and not 1 <= start[-1] <= VERSION:
                raise InputError(
                    f"{path} is a recording of version {start[-1]}; this program reads up to version {VERSION}"
                )
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 30} GB, which is the limit")
            return start + file.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
