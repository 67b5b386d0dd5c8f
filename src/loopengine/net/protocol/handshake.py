"""The handshake: turns a shared key into a channel. The server keeps no state until the client's address is proven."""

import enum
import hmac
import secrets

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from ...core.errors import InputError, RunError
from .channel import Channel
from .keys import GuessThrottle, Key, stretch
from .wire import Address

MAGIC = b"LOOP"
VERSION = 2
COOKIE_SECONDS = 10
_HELLO_BYTES = 70
_REPLY_HEAD = 14
_SALT = secrets.token_bytes(16)
"""New in each server process, so that no table of stretched keys can be made in advance."""


class HandshakeKind(enum.IntEnum):
    HELLO = 0
    OTHER_VERSION = 1
    COOKIE = 2
    WRONG_KEY = 3
    ACCEPT = 4
    THROTTLED = 5


def public_key_of(hello: bytes) -> bytes:
    """The public key in a hello, which is new for each attempt to join."""
    return hello[6:38]


class ServerHandshake:
    """The server's side. No reply is longer than the packet that it answers, so it cannot amplify a flood."""

    def __init__(self, key: Key) -> None:
        self._key, self._secret = stretch(key, _SALT), secrets.token_bytes(32)
        self._throttle = GuessThrottle()

    def challenge(self, hello: bytes, address: Address, now: float) -> tuple[str | None, bytes | None]:
        """Return the reason for rejecting a packet, and the reply to send. If both are None, call `accept`."""
        if len(hello) < _REPLY_HEAD or not hello.startswith(MAGIC) or hello[5] != HandshakeKind.HELLO:
            return "junk", None
        if hello[4] != VERSION:
            return "version", _reply(HandshakeKind.OTHER_VERSION, hello)
        if len(hello) != _HELLO_BYTES:
            return "junk", None
        period, given = int(now // COOKIE_SECONDS), hello[38:54]
        fresh, old = (_mac(self._secret, f"{address}{period - age}".encode() + hello[:38]) for age in (0, 1))
        if not (hmac.compare_digest(given, fresh) or hmac.compare_digest(given, old)):
            return "cookie" if any(given) else None, _reply(HandshakeKind.COOKIE, hello) + fresh + _SALT
        # Even the right key is not looked at, or the answer would still tell right from wrong.
        if not self._throttle.allows(address, now):
            return "throttled", _reply(HandshakeKind.THROTTLED, hello)
        if not hmac.compare_digest(hello[54:], _mac(self._key, hello[:54])):
            self._throttle.count_wrong_key(address, now)
            return "wrong_key", _reply(HandshakeKind.WRONG_KEY, hello)
        return None, None

    def accept(self, hello: bytes) -> tuple[Channel, bytes]:
        """The channel and the answer for a hello that passed `challenge`. ValueError for a weak public key."""
        private = X25519PrivateKey.generate()
        public = private.public_key().public_bytes_raw()
        up, down, proof = _derive(self._key, private, public_key_of(hello), public_key_of(hello) + public)
        return Channel(down, up), _reply(HandshakeKind.ACCEPT, hello) + public + proof


class ClientHandshake:
    """The client's side: send `hello` until `hear` gives a channel."""

    def __init__(self, key: Key) -> None:
        if not key.strip():
            raise InputError("the key is empty")
        self._given, self._private = key, X25519PrivateKey.generate()
        self._key = b""
        """The stretched key, once the server has sent its salt."""
        self.throttled = False
        """The server has said that this host has tried too many wrong keys."""
        self._public = self._private.public_key().public_bytes_raw()
        self._cookie = bytes(16)

    def hello(self) -> bytes:
        start = MAGIC + bytes([VERSION, HandshakeKind.HELLO]) + self._public + self._cookie
        return start + _mac(self._key, start)

    def hear(self, packet: bytes) -> Channel | None:
        if not packet.startswith(MAGIC) or packet[6:_REPLY_HEAD] != self._public[:8]:
            return None
        kind, body = packet[5], packet[_REPLY_HEAD:]
        if packet[4] != VERSION:
            raise RunError(
                f"the server speaks protocol version {packet[4]} and this program version {VERSION};"
                " use the same release of loopengine on both"
            )
        if kind == HandshakeKind.WRONG_KEY:
            raise RunError(
                "wrong key: the server refused it; use the key in the command that `serve` printed"
            )
        self.throttled |= kind == HandshakeKind.THROTTLED
        if kind == HandshakeKind.COOKIE and len(body) == len(self._cookie) + len(_SALT):
            self._cookie, self._key = body[:16], stretch(self._given, body[16:])
        elif kind == HandshakeKind.ACCEPT and self._key:
            try:
                up, down, proof = _derive(self._key, self._private, body[:32], self._public + body[:32])
            except ValueError:
                return None
            if hmac.compare_digest(body[32:], proof):
                return Channel(up, down)
        return None


def _derive(key: bytes, own: X25519PrivateKey, other: bytes, both: bytes) -> tuple[bytes, bytes, bytes]:
    """The keys up and down, and the server's proof that it has them."""
    shared = own.exchange(X25519PublicKey.from_public_bytes(other))
    made = HKDF(SHA256(), 80, key, MAGIC + bytes([VERSION]) + both).derive(shared)
    return made[:32], made[32:64], made[64:]


def _mac(key: bytes, message: bytes) -> bytes:
    return hmac.digest(key, message, "sha256")[:16]


def _reply(kind: HandshakeKind, hello: bytes) -> bytes:
    return MAGIC + bytes([VERSION, kind]) + hello[6:_REPLY_HEAD]
