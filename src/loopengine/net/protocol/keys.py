"""The server's key: making one, refusing a weak one, stretching it, and throttling wrong guesses."""

import functools
import ipaddress
import secrets

from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from ...core.errors import InputError
from .wire import Address

Key = str | bytes
"""Text is a key as users type it. Bytes are a random secret that never leaves the process, and needs no stretching."""

LEAST_GUESSES = 10**10
GUESS_SECONDS, GUESS_BURST = 1.0, 20
"""A host may try `GUESS_BURST` wrong keys at once, and then one every `GUESS_SECONDS`."""
MAX_HOSTS = 4096


def new_key() -> str:
    return secrets.token_hex(16)


def check_strength(key: str) -> None:
    """Refuse a chosen key that zxcvbn, which knows common words and patterns, could guess in `LEAST_GUESSES` tries."""
    import zxcvbn

    # zxcvbn takes at most 72 characters, and no empty text.
    if zxcvbn.zxcvbn(key.strip()[:72] or " ", ["loopengine"])["guesses"] < LEAST_GUESSES:
        raise InputError(
            "the key is too weak: it is short, or a common word or pattern. Use at least 12 random characters or "
            "four unrelated words, or leave out --key and LOOPENGINE_KEY to get a random key"
        )


@functools.lru_cache(maxsize=8)
def stretch(key: Key, salt: bytes) -> bytes:
    """Derive the handshake's secret. It is slow on purpose: whoever overhears a hello can try keys against it."""
    if isinstance(key, bytes):
        return key
    return Scrypt(salt, 32, n=2**15, r=8, p=1).derive(key.strip().encode(errors="surrogateescape"))


class GuessThrottle:
    """Limits the wrong keys of each host. Beyond `MAX_HOSTS` recent offenders, all further hosts count as one."""

    def __init__(self) -> None:
        self._forgiven_at: dict[str, float] = {}
        self._pruned = 0.0

    def allows(self, address: Address, now: float) -> bool:
        if now - self._pruned >= GUESS_SECONDS:
            self._forgiven_at = {host: at for host, at in self._forgiven_at.items() if at > now}
            self._pruned = now
        return self._forgiven_at.get(self._host(address), now) - now <= (GUESS_BURST - 1) * GUESS_SECONDS

    def count_wrong_key(self, address: Address, now: float) -> None:
        host = self._host(address)
        self._forgiven_at[host] = max(now, self._forgiven_at.get(host, now)) + GUESS_SECONDS

    def _host(self, address: Address) -> str:
        host: str = address[0]
        if ":" in host:
            # One IPv6 subscriber has a whole /64 network.
            parsed = ipaddress.IPv6Address(host.partition("%")[0])
            host = str(parsed.ipv4_mapped or parsed.packed[:8].hex())
        return host if host in self._forgiven_at or len(self._forgiven_at) < MAX_HOSTS else ""
