"""Non-blocking UDP sockets, on which a failure to send or receive counts as a lost packet."""

import contextlib
import errno
import select
import socket
from collections.abc import Callable
from typing import Self

from ..core.errors import InputError, RunError
from .protocol.wire import MAX_PACKET, Address

LOOPBACK = "127.0.0.1"
MAX_DRAINED, _BATCH = 1024, 128
"""The most packets that one drain takes, so that a flood cannot hold up a tick, and the most that it holds at once."""
_SENDING_BUFFER, _RECEIVING_BUFFER = 1 << 20, 4 << 20


class UdpSocket:
    """A server's socket, if made by `listen`, or a client's, if made by `dial`."""

    def __init__(self, family: int, largest: int) -> None:
        self._socket, self._largest = socket.socket(family, socket.SOCK_DGRAM), largest
        self._socket.setblocking(False)
        self._server: Address = ()
        # macOS sends no datagram that is larger than the buffer, which starts at 9 kB there.
        for option, size in (socket.SO_SNDBUF, _SENDING_BUFFER), (socket.SO_RCVBUF, _RECEIVING_BUFFER):
            with contextlib.suppress(OSError):
                self._socket.setsockopt(socket.SOL_SOCKET, option, size)

    @classmethod
    def listen(cls, host: str, port: int) -> Self:
        family, address = _resolve(host, port)
        # One byte more than is allowed shows that a packet is oversized, without copying all of it.
        made = cls(family, MAX_PACKET + 1)
        try:
            if family == socket.AF_INET6:
                # So that `::` takes IPv4 clients too. On Windows and the BSDs it does not by default.
                made._socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            made._socket.bind(address)
        except OSError as error:
            made.close()
            if error.errno == errno.EADDRINUSE:
                raise RunError(
                    f"port {port} is already in use on {host}; choose another with --port"
                ) from None
            raise InputError(f"cannot listen on {host} port {port}: {error.strerror}") from None
        return made

    @classmethod
    def dial(cls, host: str, port: int) -> Self:
        """A client's socket. It stays unconnected, since a server with several addresses may answer from another."""
        family, address = _resolve(host, port)
        made = cls(family, 1 << 16)
        made._server = address
        try:
            # Connecting sends nothing, and tells which of this machine's addresses faces the server.
            with socket.socket(family, socket.SOCK_DGRAM) as probe:
                probe.connect(address)
                own, _, *scope = probe.getsockname()
            made._socket.bind((own, 0, *scope))
        except OSError as error:
            made.close()
            raise RunError(f"cannot reach {host} port {port}: {error.strerror}") from None
        return made

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    @property
    def number(self) -> int:
        return int(self._socket.getsockname()[1])

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, packet: bytes, address: Address | None = None) -> None:
        # A full buffer or a closed port is one more way to lose a packet.
        try:  # noqa: SIM105
            self._socket.sendto(packet, address or self._server)
        except OSError:
            pass

    def read(self, most: int) -> list[tuple[bytes, Address]]:
        """Up to `most` of the packets that wait, with their senders."""
        receive, largest, packets = self._socket.recvfrom, self._largest, []
        for _ in range(most):
            try:
                packets.append(receive(largest))
            except BlockingIOError:
                break
            except OSError:
                # An earlier packet met a closed port, or on Windows, this one was oversized.
                continue
        return packets

    def drain(self, take: Callable[[bytes, Address], None]) -> None:
        """Packets are read in batches, since a system call between two `take`s would cool the caches."""
        for _ in range(MAX_DRAINED // _BATCH):
            packets = self.read(_BATCH)
            for packet, address in packets:
                take(packet, address)
            if len(packets) < _BATCH:
                return

    def wait(self, seconds: float) -> None:
        """Sleep until a packet comes, or for at most `seconds`."""
        select.select([self._socket], [], [], max(0.0, seconds))


def split_address(text: str) -> tuple[str, int]:
    host, _, port = text.strip().removeprefix("udp://").rstrip("/").rpartition(":")
    if not (host and port.isascii() and port.isdecimal() and len(port) < 6 and 0 < int(port) < 1 << 16):
        raise InputError(f'"{text}" is not HOST:PORT, as in {LOOPBACK}:7777 or [::1]:7777')
    return host.strip("[]"), int(port)


def _resolve(host: str, port: int) -> tuple[int, Address]:
    """IPv4 comes first, so that `localhost` means the same to a server and its clients."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError) as error:
        raise InputError(f'cannot find the host "{host}": {getattr(error, "strerror", error)}') from None
    family, *_, address = min(found, key=lambda one: one[0] != socket.AF_INET)
    return family, address
