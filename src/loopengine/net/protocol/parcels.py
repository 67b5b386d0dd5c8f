"""What is too large for a packet, fetched piece by piece: the welcome, and the state."""

import math
import zlib
from typing import TypeVar

import msgspec

from ...core.errors import InputError, RunError
from .wire import MALFORMED, MAX_PAYLOAD, MAX_PIECES_WANTED, Message, Piece, Want, encode

MAX_PARCEL = 4 << 20
MAX_WELCOME = 1 << 18
M = TypeVar("M", bound=Message)


def wrap(message: Message) -> bytes:
    raw = encode(message)
    if len(raw) > MAX_PARCEL:
        raise InputError(f"the game's state is over {MAX_PARCEL >> 20} MB, the limit for a networked game")
    return zlib.compress(raw, 1)


def pieces_of(parcel: bytes, want: Want) -> list[Piece]:
    count = math.ceil(len(parcel) / MAX_PAYLOAD)
    wanted = (index for index in want.pieces or range(MAX_PIECES_WANTED) if index < count)
    return [Piece(want.parcel, i, count, parcel[i * MAX_PAYLOAD : (i + 1) * MAX_PAYLOAD]) for i in wanted]


class Fetch:
    """One parcel on its way in."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._pieces: dict[int, bytes] = {}
        self._count = self._next = 0

    def want(self) -> Want:
        """The next request. It goes round the missing pieces, so that none is asked for while in flight."""
        missing = [index for index in range(self._count) if index not in self._pieces]
        missing = sorted(missing, key=lambda index: index < self._next)[:MAX_PIECES_WANTED]
        self._next = missing[-1] + 1 if missing else 0
        return Want(self.number, missing)

    def add(self, piece: Piece) -> bool:
        """Take a piece, and say whether the parcel is whole."""
        if piece.count * MAX_PAYLOAD > 2 * MAX_PARCEL or len(piece.data) > MAX_PAYLOAD:
            raise RunError(f"the server sent over {MAX_PARCEL >> 20} MB at once, which is the limit")
        if piece.parcel != self.number:
            return False
        self._count = self._count or piece.count
        if piece.index < self._count:
            self._pieces[piece.index] = piece.data
        return len(self._pieces) == self._count

    def unwrap(self, form: type[M], limit: int = MAX_PARCEL) -> M:
        try:
            whole = b"".join(self._pieces[index] for index in range(self._count))
            return msgspec.msgpack.decode(zlib.decompressobj().decompress(whole, limit), type=form)
        except (zlib.error, *MALFORMED) as error:
            what = form.__name__.lower()
            raise RunError(
                f"the server's {what} is damaged or over {limit >> 10} kB: {error!s:.200}"
            ) from None
