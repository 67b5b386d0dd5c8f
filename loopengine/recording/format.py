"""The file of a recording: blocks of compressed msgpack, each written whole and never touched again.

    MAGIC, version, HEADER, then for each chapter a KEYFRAME and its SPANs, then END

A chapter is one deflate stream, so its spans share a dictionary, and a seek inflates no other chapter.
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

MAGIC = b"\x89loopengine recording\r\n"
VERSION = 1
MAX_FILE_BYTES = 1 << 30
MAX_CHAPTER_BYTES = 64 << 20
MAX_CHAPTER_TICKS = 1000
_FRAME = struct.Struct("<BHI")
_CRC_BYTES = 4
T = TypeVar("T")

Place = tuple[str | int, ...]
"""The parts of a path into the state."""


class Kind(enum.IntEnum):
    HEADER = 1
    KEYFRAME = 2
    SPAN = 3
    END = 4


class Header(msgspec.Struct):
    scene: dict[str, Any]
    seed: int
    tick_rate: Annotated[float, msgspec.Meta(gt=0, le=1e6)]
    places: list[Place]
    """With `digests`, the fingerprint of the state before the first tick."""
    digests: bytes


class Keyframe(msgspec.Struct, array_like=True):
    """The world at the start of a chapter, which only seeking uses."""

    checksum: str
    state: msgspec.Raw
    plans: msgspec.Raw


class Span(msgspec.Struct, array_like=True):
    """Under a second of ticks, by column, since like things compress best together.

    A chapter lists each distinct set of decisions, and each of changed fields, once. Ticks hold indexes.
    """

    new_decisions: list[msgspec.Raw]
    """Each is the data form of a tick's decisions, by slot."""
    new_places: list[list[Place] | None]
    """Each is the fields that changed on a tick, or None for a tick with no fingerprint."""
    decisions: list[Annotated[int, msgspec.Meta(ge=0)]]
    places: list[Annotated[int, msgspec.Meta(ge=0)]]
    digests: bytes
    checksum: bytes
    """Of the world after the last tick. Empty if the run broke off in the middle of the next."""


class Chapter(NamedTuple):
    first_tick: int
    blocks: list[tuple[int, memoryview]]
    """The number of ticks and the compressed bytes of its keyframe and of each span."""


def _block(kind: Kind, ticks: int, body: bytes) -> bytes:
    framed = _FRAME.pack(kind, ticks, len(body)) + body
    return framed + zlib.crc32(framed).to_bytes(_CRC_BYTES, "little")


_END = _block(Kind.END, 0, b"")


class BlockWriter:
    """Hands each block to the operating system at once, so that it outlives a killed process."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._stream = zlib.compressobj(wbits=-zlib.MAX_WBITS)
        self.chapter_bytes = 0
        file.write(MAGIC + bytes([VERSION]))

    def write(self, kind: Kind, content: Header | Keyframe | Span, ticks: int = 0) -> None:
        if kind is Kind.KEYFRAME:
            self._stream, self.chapter_bytes = zlib.compressobj(wbits=-zlib.MAX_WBITS), 0
        raw = msgspec.msgpack.encode(content)
        self.chapter_bytes += len(raw)
        if self.chapter_bytes > MAX_CHAPTER_BYTES:
            raise OSError(
                errno.EFBIG, f"a state or a decision is past the limit of {MAX_CHAPTER_BYTES >> 20} MB"
            )
        self._file.write(
            _block(kind, ticks, self._stream.compress(raw) + self._stream.flush(zlib.Z_SYNC_FLUSH))
        )
        self._file.flush()

    def end(self) -> None:
        self._file.write(_END)
        self._file.flush()


class Recording:
    """An untrusted file, checked block by block and indexed by chapter. Any fault is an InputError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.ticks = 0
        self.cut_short = True
        """Its run was killed, or its disk was full. What is there is sound."""
        self.chapters: list[Chapter] = []
        blocks = self._blocks(_read(path))
        kind, _, body = next(blocks, (None, 0, memoryview(b"")))
        if kind != Kind.HEADER:
            raise InputError(f"{path} is cut short before its first tick, so there is nothing to replay")
        self.header = self.decode(next(self._inflate([body])), Header)
        for kind, ticks, body in blocks:
            if kind == Kind.KEYFRAME and not ticks:
                self.chapters.append(Chapter(self.ticks, []))
            elif kind != Kind.SPAN or not ticks or not self.chapters:
                raise self.damaged("a block is out of place")
            self.chapters[-1].blocks.append((ticks, body))
            self.ticks += ticks
            if self.ticks - self.chapters[-1].first_tick > MAX_CHAPTER_TICKS:
                raise self.damaged(f"a chapter is longer than {MAX_CHAPTER_TICKS} ticks")

    def keyframe(self, chapter: Chapter) -> Keyframe:
        return self.decode(next(self._inflate([chapter.blocks[0][1]])), Keyframe)

    def spans(self, chapter: Chapter) -> Iterator[Span]:
        inflated = self._inflate([body for _, body in chapter.blocks])
        for (ticks, _), raw in zip(chapter.blocks, inflated, strict=True):
            if ticks:
                span = self.decode(raw, Span)
                if not len(span.decisions) == len(span.places) == ticks:
                    raise self.damaged("a block does not hold the ticks that it counts")
                yield span

    def decode(self, raw: bytes | msgspec.Raw, form: type[T]) -> T:
        try:
            return msgspec.msgpack.decode(raw, type=form)
        except (msgspec.DecodeError, RecursionError, ValueError, TypeError, OverflowError) as error:
            raise self.damaged(f"{error!s:.200}") from None

    def damaged(self, why: str) -> InputError:
        return InputError(f"{self.path} is damaged: {why}")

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
            if kind == Kind.END:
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

    def _inflate(self, bodies: list[memoryview]) -> Iterator[bytes]:
        stream, left = zlib.decompressobj(wbits=-zlib.MAX_WBITS), MAX_CHAPTER_BYTES
        for body in bodies:
            try:
                raw = stream.decompress(body, left + 1)
            except zlib.error as error:
                raise self.damaged(str(error)) from None
            if (left := left - len(raw)) < 0:
                raise InputError(
                    f"{self.path} has a chapter of over {MAX_CHAPTER_BYTES >> 20} MB, which is the limit"
                )
            yield raw


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            start = file.read(len(MAGIC) + 1)
            if not start or not MAGIC.startswith(start[: len(MAGIC)]):
                raise InputError(
                    f"{path} is {'not a recording' if start else 'empty'}; `run --record FILE` makes one"
                )
            if len(start) > len(MAGIC) and start[-1] != VERSION:
                raise InputError(
                    f"{path} is a recording of version {start[-1]}; this program reads version {VERSION}"
                )
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 30} GB, which is the limit")
            return start + file.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
