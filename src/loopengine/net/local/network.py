"""A server and its clients in one process, on one clock, joined in memory or by UDP on loopback."""

import contextlib
import functools
import math
from collections.abc import Callable

from ..client.connection import Connection
from ..protocol.keys import Key
from ..protocol.wire import Address, Join
from ..server.server import Server
from ..sockets import LOOPBACK, UdpSocket


class MemoryNetwork:
    """Passes packets in memory. It runs on game time, so links keep their delays when a run is paused or sped up."""

    server: Server
    """Set it to a server that sends by `send`."""

    def __init__(self, key: Key) -> None:
        self.key, self.now = key, 0.0
        self.connections: dict[Address, Connection] = {}

    def connect(self, join: Join, timeout: float = math.inf) -> Connection:
        address = "memory", len(self.connections)
        send = functools.partial(self._to_server, address)
        self.connections[address] = connection = Connection(self.key, send, join, timeout)
        return connection

    def send(self, packet: bytes, address: Address) -> None:
        if connection := self.connections.get(address):
            connection.receive(packet, self.now)

    def pass_time(self, until: float) -> None:
        """Advance to `until`, giving the server each packet at the moment when it has crossed its link."""
        for connection in self.connections.values():
            began = self.now
            while (due := connection.up.due) <= until:
                self.now = max(due, began)
                connection.pump(self.now)
                self.deliver()
            self.now = began
        self.now = until

    def deliver(self) -> None:
        """Hand over what has been sent."""

    def close(self) -> None:
        pass

    def _to_server(self, address: Address, packet: bytes) -> None:
        self.server.receive(packet, address, self.now)


class LoopbackNetwork(MemoryNetwork):
    """Passes the packets through real UDP sockets on loopback."""

    def __init__(self, key: Key) -> None:
        super().__init__(key)
        self._stack = contextlib.ExitStack()
        self._port = self._stack.enter_context(UdpSocket.listen(LOOPBACK, 0))
        self._ends: list[tuple[UdpSocket, Callable[[bytes, Address], None]]] = [
            (self._port, lambda packet, address: self.server.receive(packet, address, self.now))
        ]

    def connect(self, join: Join, timeout: float = math.inf) -> Connection:
        port = self._stack.enter_context(UdpSocket.dial(LOOPBACK, self._port.number))
        self.connections[LOOPBACK, port.number] = connection = Connection(self.key, port.send, join, timeout)
        self._ends.append((port, lambda packet, _: connection.receive(packet, self.now)))
        return connection

    def send(self, packet: bytes, address: Address) -> None:
        self._port.send(packet, address)

    def deliver(self) -> None:
        for port, take in self._ends:
            port.drain(take)

    def close(self) -> None:
        self._stack.close()
