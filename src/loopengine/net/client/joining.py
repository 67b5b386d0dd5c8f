"""`join`: a client on a real socket, in real time."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.errors import InputError, RunError
from ...core.outputs import output_file
from ...core.picture import Picture
from ...ending import concluded, play
from ...loop.game_loop import Control, GameLoop, PanelEntry, Stop
from ...scene.loading import Source, load_scene
from ...scene.presets import Overrides
from ...view.backends import choose_view
from ..negotiation import others_for, scene_for
from ..protocol.wire import Join, Welcome
from ..sockets import UdpSocket, split_address
from .cheating import client_for
from .client import Client
from .connection import RETRY_SECONDS, Connection, ServerTimeoutError
from .dashboard import LinkControls, link_entry
from .presenting import Presenter
from .recording import ClientRecorder

FIRST_ANSWER_SECONDS = 8
"""Enough for a server that was started at the same time, on a busy machine."""


class _ClientSocket:
    """A connection with its socket."""

    def __init__(self, port: UdpSocket, connection: Connection) -> None:
        self._port, self.connection = port, connection

    def listen(self) -> float:
        """Take in what has come, and give the time."""
        self._port.drain(lambda packet, _: self.connection.receive(packet, time.perf_counter()))
        self.connection.pump(now := time.perf_counter())
        return now

    def sleep(self, seconds: float) -> None:
        self._port.wait(min(seconds, self.connection.up.due - time.perf_counter()))
        self.listen()


class _JoinedMatch:
    """A client, in the form that a `GameLoop` and a view drive."""

    def __init__(
        self, client: Client, line: _ClientSocket, link_keys: bool = False, presenter: Presenter | None = None
    ) -> None:
        self._client, self._line = client, line
        self.title, self.tick_rate = f"{client.scene.name}: {client.slot}", client.scene.tick_rate
        self.keys = client.engine.keys
        self._controls = LinkControls([client]) if link_keys else None
        self._presenter = presenter

    @property
    def over(self) -> bool:
        return self._client.over

    def tick(self) -> None:
        self._client.tick(self._line.listen())

    def draw(self) -> Picture:
        self._presenter = self._presenter or Presenter(self._client)
        return self._presenter.draw()

    def panel(self) -> Sequence[PanelEntry]:
        client, welcome = self._client, self._client.connection.welcome
        absent = client.prediction.standing_in if client.prediction else set()
        state = "remote" if client.playing else "awaited"
        others = [
            PanelEntry(slot, "stood in for" if slot in absent else state, alarm=slot in absent)
            for slot in (welcome.players if welcome else ())
            if slot != client.slot
        ]
        return [
            link_entry(client, "fallback" if client.slot in absent else None),
            *others,
            *client.engine.panel(),
        ]

    def controls(self) -> Mapping[str, Control]:
        return self._controls.controls() if self._controls else {}


def join(
    address: str,
    key: str,
    *,
    brain: str | None = None,
    scene: Source | None = None,
    set: Overrides = (),
    room: int | None = None,
    slot: str | None = None,
    view: str | None = None,
    link_keys: bool = False,
    record: Path | None = None,
    force: bool = False,
    stop: Stop | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Play one match on a server, and return the report. `link_keys` lets digit keys worsen the link."""
    host, number = split_address(address)
    own, view, stop = None if scene is None else load_scene(scene), choose_view(view), stop or Stop()
    if brain and "=" in brain and not Path(brain).exists():
        named, _, brain = brain.partition("=")
        if slot not in (None, named):
            raise InputError(f'--brain is for the slot "{named}", but --slot asks for "{slot}"')
        slot = named
    request = Join(room, slot and slot[:500], brain and Path(brain).stem[:500])
    with contextlib.ExitStack() as stack, contextlib.ExitStack() as reservation:
        if record:
            reservation.enter_context(output_file(record, force))
        port = stack.enter_context(UdpSocket.dial(host, number))
        connection = Connection(key, port.send, request, FIRST_ANSWER_SECONDS)
        stack.callback(connection.leave)
        line = _ClientSocket(port, connection)
        welcome = _enter(line, address, stop)
        client = client_for(scene_for(welcome, own, brain, set), connection, stop=stop)
        connection.timeout = client.net.timeout_s
        if record:
            # The recorder reserves the file itself, but needs the server's scene first.
            reservation.close()
            stack.enter_context(ClientRecorder(record, client, force))
        presenter = None
        if client.net.opponent == "twin" and view != "none":
            presenter = stack.enter_context(Presenter(client, others_for(welcome, own, client.scene)))
        say(f"playing {client.slot} in room {welcome.room}, once all its players are there")
        game_loop = GameLoop(_JoinedMatch(client, line, link_keys, presenter), stop=stop, sleep=line.sleep)
        stack.enter_context(client)
        cause = play(game_loop, view, pausable=False)
    ended = client.ending.ended if client.ending else "interrupted"
    failures = {
        "failed": "the game failed on the server",
        "unplayed": "the server stopped before the match began",
    }
    report = {
        "scene": client.scene.name,
        **client.report(),
        **game_loop.report(),
        "ended": ended,
        "brains": {client.slot: client.engine.slots[client.slot].report()},
        **({"recording": str(record)} if record else {}),
    }
    return concluded(report, cause or failures.get(ended) or client.engine.failure())


def _enter(line: _ClientSocket, address: str, stop: Stop) -> Welcome:
    connection = line.connection
    try:
        while connection.welcome is None and not stop.requested:
            connection.poll(line.listen())
            line.sleep(RETRY_SECONDS)
    except ServerTimeoutError:
        if connection.handshake.throttled:
            raise RunError(
                "the server has had too many wrong keys from this machine; try again later"
            ) from None
        asks = "is a server running there, and is its UDP port open?"
        raise RunError(
            f"no answer from the server at {address} in {FIRST_ANSWER_SECONDS} s; {asks}"
        ) from None
    if connection.welcome is None:
        stop.heard = True
        raise RunError("interrupted before the server gave a seat")
    return connection.welcome
