"""Sealed packets: encrypted, authenticated, and accepted only once."""

import struct

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

SEALED = 0xE1
"""The first byte of a sealed packet. Its counter follows, in 4 bytes."""
OVERHEAD = 21
WINDOW = 256
_ALL = (1 << WINDOW) - 1
_RECENT = 100
_RECENT_BITS = (1 << _RECENT) - 1
_PADDING = bytes(7)
_counter_of = struct.Struct(">xI").unpack_from


class Channel:
    """One end of a session. Each direction has its own key, and a packet's header is its nonce."""

    __slots__ = ("_decrypt", "_encrypt", "_header", "_highest", "_seen")

    def __init__(self, sending_key: bytes, receiving_key: bytes) -> None:
        self._encrypt = ChaCha20Poly1305(sending_key).encrypt
        self._decrypt = ChaCha20Poly1305(receiving_key).decrypt
        self._header = SEALED << 32
        self._highest = 0
        self._seen = 1
        """Bit n is set if packet `_highest` - n has come."""

    def seal(self, message: bytes) -> bytes:
        self._header += 1
        header = self._header.to_bytes(5, "big")
        return header + self._encrypt(header + _PADDING, message, None)

    def open(self, packet: bytes) -> bytes | str:
        """The decrypted message, or as text the reason for dropping the packet."""
        if len(packet) <= OVERHEAD or packet[0] != SEALED:
            return "junk"
        age = self._highest - _counter_of(packet)[0]
        if age >= WINDOW or (age >= 0 and self._seen >> age & 1):
            return "replayed"
        try:
            message = self._decrypt(packet[:5] + _PADDING, packet[5:], None)
        except InvalidTag:
            return "forged"
        if age > 0:
            self._seen |= 1 << age
        else:
            self._highest -= age
            self._seen = (self._seen << -age | 1) & _ALL if -age < WINDOW else 1
        return message

    @property
    def loss(self) -> int:
        """How many of the other end's last 100 packets have not come."""
        expected = self._highest + 1 if self._highest < _RECENT else _RECENT
        return expected - (self._seen & _RECENT_BITS).bit_count()
