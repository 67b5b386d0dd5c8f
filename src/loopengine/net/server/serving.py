"""`serve`: a server on a real socket, in real time."""

import contextlib
import gc
import math
import os
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...core.errors import InputError
from ...core.keys import Keys
from ...core.outputs import output_folder
from ...core.picture import Picture
from ...ending import concluded, play
from ...loop.game_loop import Control, GameLoop, PanelEntry, Stop
from ...scene.model import Scene
from ..protocol.keys import check_strength, new_key
from ..sockets import LOOPBACK, UdpSocket
from .server import Server

MAX_ROOMS = 1000
_GATHERING = 0.001
"""Packets are read at most this often. Waking for each would double a full server's work."""


class _ServedMatches:
    """A server and its socket, in the form that a `GameLoop` drives."""

    def __init__(self, scene: Scene, server: Server, port: UdpSocket, idle: float) -> None:
        self.title, self.tick_rate, self.keys = scene.name, scene.tick_rate, Keys()
        self._server, self._port, self._idle = server, port, idle
        self._busy = self._now = time.perf_counter()

    @property
    def over(self) -> bool:
        return self._server.over or self._now - self._busy > self._idle

    def tick(self) -> None:
        self._listen()
        self._server.tick(self._now)
        if self._server.has_clients:
            self._busy = self._now

    def sleep(self, seconds: float) -> None:
        time.sleep(min(seconds, _GATHERING))
        if seconds > _GATHERING:
            self._port.wait(seconds - 2 * _GATHERING)
            self._listen()

    def draw(self) -> Picture:
        return self._server.rooms[0].live.draw()

    def panel(self) -> Sequence[PanelEntry]:
        return ()

    def controls(self) -> Mapping[str, Control]:
        return {}

    def _listen(self) -> None:
        receive, now = self._server.receive, time.perf_counter
        self._port.drain(lambda packet, address: receive(packet, address, now()))
        self._now = now()


def serve(
    scene: Scene,
    port: int,
    *,
    host: str = LOOPBACK,
    key: str | None = None,
    rooms: int = 1,
    ticks: int | None = None,
    idle: float | None = None,
    record: str | os.PathLike[str] | None = None,
    force: bool = False,
    stop: Stop | None = None,
    ready: Callable[[str], None] = print,
    say: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Serve until every room has played its match, and give the report. `ready` gets the command to join."""
    if not 1 <= rooms <= MAX_ROOMS:
        raise InputError(f"a server has 1 to {MAX_ROOMS} rooms, not {rooms}")
    if key is not None:
        check_strength(key)
    secret = new_key() if key is None else key
    names = [f"room-{number}.rec" for number in range(rooms)]
    with (
        contextlib.nullcontext() if record is None else output_folder(record, force, names) as folder,
        UdpSocket.listen(host, port) as listening,
    ):
        files = [folder / name for name in names] if folder else []
        server = Server(
            scene,
            secret,
            listening.send,
            rooms=rooms,
            ticks=ticks,
            stop=stop,
            say=say,
            recordings=files,
            overwrite=force,
        )
        with server:
            service = _ServedMatches(scene, server, listening, math.inf if idle is None else idle)
            game_loop = GameLoop(service, stop=stop, sleep=service.sleep)
            # A full collection walks every room's objects, and takes longer than a tick.
            gc.freeze()
            ready(_join_command(scene, host, listening.number, secret if key is None else "KEY"))
            began = time.process_time()
            cause = play(game_loop, "none")
            gc.unfreeze()
            server.end(time.perf_counter())
            load = {"server_ticks": game_loop.ticks, "cpu_seconds": round(time.process_time() - began, 3)}
    return concluded(
        {"scene": scene.name, **server.report(), **game_loop.report(), **load}, server.failure() or cause
    )


def _join_command(scene: Scene, host: str, port: int, key: str) -> str:
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    words = ["loopengine", "join", f"{name}:{port}", "--key", key]
    if ":" in str(scene.document["game"]["type"]):
        words += ["--scene", scene.document.origin.source]
    # The shells of Windows know no single quotes.
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
