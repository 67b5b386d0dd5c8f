import contextlib
from pathlib import Path

import pytest

from loopengine import load_scene
from loopengine.loop.spec import Mode
from loopengine.net.client.cheating import client_for
from loopengine.net.local.match import LocalMatch
from loopengine.net.local.network import MemoryNetwork
from loopengine.net.negotiation import scene_for
from loopengine.net.protocol.wire import Join
from loopengine.net.server.server import Server

HERE = Path(__file__).parent
REPEAT = {"brains.left.fallback": "repeat", "brains.right.fallback": "repeat"}


@pytest.fixture(scope="session")
def orchard():
    """The scene of a game that is not installed."""
    return HERE / "orchard" / "scene.yaml"


@pytest.fixture(scope="session")
def pong():
    """Variants of `pong-net`. They share one reading of its files, which takes as long as a short match."""
    scene = load_scene("pong-net", set=REPEAT, seed=1)

    def load(set=None, brain=(), seed=1):
        return load_scene(scene, set=set or {}, brain=brain, seed=seed)

    return load


class Match(LocalMatch):
    def play(self, ticks):
        for _ in range(ticks):
            self.tick()

    def cut(self, slot, cut=True, directions=("up", "down")):
        for direction in directions:
            getattr(self.clients[slot].connection, direction).cut = cut


@pytest.fixture
def match():
    """Starts a scene's match in memory."""
    with contextlib.ExitStack() as stack:
        yield lambda scene, ticks=None: stack.enter_context(Match(scene, Mode(virtual=True), ticks))


class Hall:
    """A server in memory, whose clients come and go as those of `join` do."""

    def __init__(self, stack, scene, **options):
        self._stack, self._rate, self.network, self.clients = stack, scene.tick_rate, MemoryNetwork("key"), []
        self.server = stack.enter_context(
            Server(scene, "key", self.network.send, mode=Mode(virtual=True), **options)
        )
        self.network.server = self.server

    def knock(self, room=None, slot=None):
        connection = self.network.connect(Join(room, slot), 5)
        while not connection.welcome:
            connection.poll(self.network.now)
            self.play(1)
            connection.pump(self.network.now)
        return connection

    def join(self, room=None, slot=None, brain=None, scene=None):
        connection = self.knock(room, slot)
        client = client_for(scene_for(connection.welcome, scene, brain), connection, Mode(virtual=True))
        self._stack.enter_context(client)
        self.clients.append(client)
        return client

    def play(self, ticks):
        network = self.network
        for _ in range(ticks):
            network.pass_time(network.now + 1 / self._rate)
            for client in self.clients:
                client.tick(network.now)
            self.server.tick(network.now)


@pytest.fixture
def hall():
    with contextlib.ExitStack() as stack:
        yield lambda scene, **options: Hall(stack, scene, **options)
