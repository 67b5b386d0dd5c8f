"""`serve`: a server on a real socket, in real time."""

import contextlib
import gc
import math
import os
import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from ...core.keys import Keys
from ...core.outputs import output_folder
from ...core.picture import Picture
from ...core.shell import shell_join
from ...ending import concluded, play
from ...loop.game_loop import Control, GameLoop, PanelEntry, Stop
from ...scene.model import Scene
from ...view.web.address import WebAddress
from ..browser.study import StudySchedule
from ..protocol.keys import check_strength, new_key
from ..sockets import LOOPBACK, UdpSocket
from .server import Server

if TYPE_CHECKING:
    from ..browser.lobby import Lobby

MAX_ROOMS = 1000
MANY_ROOMS, BATCH_SECONDS = 50, 0.1
"""From this many rooms on, each may defer ticks for this long. See `Room.defer`."""
_YOUNG_OBJECTS = 10_000
"""The garbage collector's threshold. The default, 700, is reached by the packets of one tick."""
_GATHERING = 0.001
"""Packets are read at most this often. Waking for each would double a full server's work."""


class _ServedMatches:
    """A server with its UDP socket, its lobby for browsers, or both, in the form that a `GameLoop` drives."""

    def __init__(
        self, scene: Scene, server: Server, port: UdpSocket | None, lobby: "Lobby | None", idle: float
    ) -> None:
        self.title, self.tick_rate, self.keys = scene.name, scene.tick_rate, Keys()
        self._server, self._port, self._lobby, self._idle = server, port, lobby, idle
        self._busy = self._now = time.perf_counter()
        self._slept = True

    @property
    def over(self) -> bool:
        return (self._lobby or self._server).over or self._now - self._busy > self._idle

    def tick(self) -> None:
        self._listen()
        if self._lobby:
            self._lobby.tick(self._now)
        else:
            self._server.tick(self._now, behind=not self._slept)
        self._slept = False
        if self._server.has_clients or (self._lobby and self._lobby.has_visitors):
            self._busy = self._now

    def sleep(self, seconds: float) -> None:
        self._slept = True
        if self._lobby and self._lobby.draw(until=time.perf_counter() + seconds):
            return
        time.sleep(min(seconds, _GATHERING) if self._port else seconds)
        if self._port and seconds > _GATHERING:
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
        if self._port:
            self._port.drain(lambda packet, address: receive(packet, address, now()))
        self._now = now()


def serve(
    scene: Scene,
    port: int,
    *,
    host: str = LOOPBACK,
    key: str | None = None,
    web: int | None = None,
    public_url: str | None = None,
    study: str | os.PathLike[str] | None = None,
    rooms: int = 1,
    ticks: int | None = None,
    idle: float | None = None,
    record: str | os.PathLike[str] | None = None,
    force: bool = False,
    stop: Stop | None = None,
    ready: Callable[[str], None] = print,
    web_ready: Callable[[str], None] = print,
    say: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Serve until every room has played its match, and give the report. `ready` gets the command to join.

    With the port `web`, browsers can play too, rooms play rematches, and `web_ready` gets the link.
    """
    if not 1 <= rooms <= MAX_ROOMS:
        raise InputError(f"a server has 1 to {MAX_ROOMS} rooms, not {rooms}")
    if key is not None:
        check_strength(key)
    if web is None and (study or public_url):
        raise InputError("--study and --public-url need --web PORT")
    secret = new_key() if key is None else key
    schedule = StudySchedule(scene, rooms, None if study is None else Path(study))
    names = [f"room-{number}{'' if web is None else '-match-1'}.rec" for number in range(rooms)]
    lobby = None
    with contextlib.ExitStack() as stack:
        # Nobody knows how many matches browsers will play, so their folder must be empty.
        folder = (
            None
            if record is None
            else stack.enter_context(output_folder(record, force, names if web is None else None))
        )
        # A UDP client simulates its own link, so its player could see and change a study's condition.
        listening = None if study else stack.enter_context(UdpSocket.listen(host, port))
        server = Server(
            scene,
            secret,
            listening.send if listening else lambda *_: None,
            scenes=[schedule.scene_of(number, 1, 1) for number in range(rooms)],
            ticks=ticks,
            stop=stop,
            say=say,
            recordings=[folder / name for name in names] if folder else [],
            overwrite=force,
            # Browsers are sent pictures of the live worlds, which must therefore be up to date.
            batch=int(BATCH_SECONDS * scene.tick_rate) if rooms >= MANY_ROOMS and web is None else 1,
        )
        stack.enter_context(server)
        if web is not None:
            from ..browser.lobby import open_lobby

            address = WebAddress(host, web, public_url)
            lobby = stack.enter_context(open_lobby(server, schedule, address, folder, say))
        service = _ServedMatches(scene, server, listening, lobby, math.inf if idle is None else idle)
        game_loop = GameLoop(service, stop=stop, sleep=service.sleep)
        stack.enter_context(_rare_collections())
        if listening:
            ready(_join_command(scene, host, listening.number, secret if key is None else "KEY"))
        if lobby:
            web_ready(lobby.link)
        began = time.process_time()
        cause = play(game_loop, "none")
        server.end(time.perf_counter())
        load = {
            "server_ticks": game_loop.ticks,
            "cpu_seconds": round(time.process_time() - began, 3),
            "skipped_updates": server.skipped_updates,
        }
    report = {"scene": scene.name, **(lobby or server).report(), **game_loop.report(), **load}
    return concluded(report, (lobby or server).failure() or cause)


@contextlib.contextmanager
def _rare_collections() -> Iterator[None]:
    """A full garbage collection would walk every room's objects, and take longer than a tick."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


def _join_command(scene: Scene, host: str, port: int, key: str) -> str:
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    words = ["loopengine", "join", f"{name}:{port}", "--key", key]
    if ":" in str(scene.document["game"]["type"]):
        words += ["--scene", scene.document.origin.source]
    return shell_join(words)
