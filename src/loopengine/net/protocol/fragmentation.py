"""Fragmentation of messages that exceed a packet: the welcome, and the world's state.

One such message is a transfer. The client pulls it, by asking for the fragments that it lacks.
"""

import math
import zlib
from typing import TypeVar

import msgspec

from ...core.errors import InputError, RunError
from .wire import MALFORMED, MAX_FRAGMENTS_WANTED, MAX_PAYLOAD, Fragment, FragmentRequest, Message, encode

MAX_TRANSFER = 4 << 20
MAX_WELCOME = 1 << 18
M = TypeVar("M", bound=Message)


def compress(message: Message) -> bytes:
    raw = encode(message)
    if len(raw) > MAX_TRANSFER:
        raise InputError(f"the game's state is over {MAX_TRANSFER >> 20} MB, the limit for a networked game")
    return zlib.compress(raw, 1)


def fragments_of(transfer: bytes, want: FragmentRequest) -> list[Fragment]:
    count = math.ceil(len(transfer) / MAX_PAYLOAD)
    wanted = (index for index in want.fragments or range(MAX_FRAGMENTS_WANTED) if index < count)
    return [
        Fragment(want.transfer, i, count, transfer[i * MAX_PAYLOAD : (i + 1) * MAX_PAYLOAD]) for i in wanted
    ]


class Reassembly:
    """Collects the fragments of one transfer."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._fragments: dict[int, bytes] = {}
        self._count = self._next = 0

    def want(self) -> FragmentRequest:
        """The next request. Requests cycle through the missing fragments, so none is asked for while in flight."""
        missing = [index for index in range(self._count) if index not in self._fragments]
        missing = sorted(missing, key=lambda index: index < self._next)[:MAX_FRAGMENTS_WANTED]
        self._next = missing[-1] + 1 if missing else 0
        return FragmentRequest(self.number, missing)

    def add(self, fragment: Fragment) -> bool:
        """Store a fragment, and return whether the transfer is complete."""
        if fragment.count * MAX_PAYLOAD > 2 * MAX_TRANSFER or len(fragment.data) > MAX_PAYLOAD:
            raise RunError(f"the server sent over {MAX_TRANSFER >> 20} MB at once, which is the limit")
        if fragment.transfer != self.number:
            return False
        self._count = self._count or fragment.count
        if fragment.index < self._count:
            self._fragments[fragment.index] = fragment.data
        return len(self._fragments) == self._count

    def decompress(self, form: type[M], limit: int = MAX_TRANSFER) -> M:
        try:
            whole = b"".join(self._fragments[index] for index in range(self._count))
            return msgspec.msgpack.decode(zlib.decompressobj().decompress(whole, limit), type=form)
        except (zlib.error, *MALFORMED) as error:
            what = form.__name__.lower()
            raise RunError(
                f"the server's {what} is damaged or over {limit >> 10} kB: {error!s:.200}"
            ) from None
