"""A full server

One `loopengine serve pong-net --rooms N` process, with the scene's own fallback and monitor, plays 1,000 ticks of
each room at 50 Hz over UDP on loopback. One other process holds the clients, each with its own socket, keys and
clock, behind a simulated link of 40 ms and 2% loss each way. Each client also has an outage of 1 s in every 10, so
the LSTM always plays in a tenth of the rooms. The clients speak the whole protocol, but press random keys four
times a second and simulate no game. Late ticks are counted over the server's whole life, handshakes included.
A server that is behind its clock skips some updates that hold no decision, and their share is given. If 250 rooms
are too many, the count is lowered by 25 until it holds. Bytes include the 28 of the IP and UDP headers.
"""

import contextlib
import gc
import itertools
import json
import math
import random
import re
import selectors
import subprocess
import sys
import threading
import time
from collections import deque
from typing import NamedTuple

from figures import Figure, main

from loopengine.net.client.connection import Connection
from loopengine.net.client.time_sync import TimeSync
from loopengine.net.protocol.wire import Join
from loopengine.net.settings import NetSettings
from loopengine.net.sockets import LOOPBACK, UdpSocket

ROOMS, MANY_ROOMS, TICKS, RATE, KEY = 100, 250, 1000, 50, "rooms-7qx2-benchmark-k9"
STEP, LATE = 25, 0.01
DELAY, LOSS, OUTAGE, OUTAGE_EVERY = 0.04, 0.02, 1, 10


class LightLink:
    """One direction of a client's link. With 500 clients, the full simulator would take too much of their core."""

    def __init__(self, seed: str, outage_at: float) -> None:
        self._random, self._outage_at = random.Random(seed).random, outage_at
        self._flying: deque[tuple[bytes, float]] = deque()
        self.epoch = self.due = math.inf

    def put(self, packet: bytes, now: float) -> None:
        since = now - self.epoch - self._outage_at
        if self._random() >= LOSS and not (since >= 0 and since % OUTAGE_EVERY < OUTAGE):
            self._flying.append((packet, now + DELAY))
            self.due = self._flying[0][1]

    def take(self) -> tuple[bytes, float]:
        arrival = self._flying.popleft()
        self.due = self._flying[0][1] if self._flying else math.inf
        return arrival


class LightClient:
    def __init__(self, connection: Connection, slot: str, seed: int) -> None:
        self.connection, self.slot, self.over = connection, slot, False
        outage_at = seed % ROOMS / ROOMS * OUTAGE_EVERY
        connection.up, connection.down = (
            LightLink(f"{seed} {slot} {way}", outage_at) for way in ("up", "down")
        )
        self._time_sync, self._rng = TimeSync(RATE, NetSettings().lead_ms), random.Random(f"{seed} {slot}")
        self._seen = self._final = self._end = self._tick = self._move = self._path = 0
        self._start: int | None = None
        self.began = self.ended = math.inf

    def tick(self, now: float) -> None:
        connection = self.connection
        connection.pump(now)
        connection.poll(now)
        if connection.welcome is None:
            return
        for sent, clock in connection.timings:
            self._time_sync.learn(sent, clock)
        for update in connection.updates:
            self._seen, self._final, self._end = (
                update.clock,
                update.final,
                update.since + len(update.entries),
            )
            self._start = None if update.head is None else update.clock - update.head
            self.over = update.ending is not None
        connection.timings.clear()
        connection.updates.clear()
        if self.over:
            self.ended = now
            connection.leave()
            return
        if self._start is not None:
            self._path = self._path or connection.welcome.names.index(f"{self.slot}.move")
            self._press(now, self._path)
        connection.send(connection.inputs(now, self._seen, self._final, self._end), now)

    def _press(self, now: float, path: int) -> None:
        connection = self.connection
        for _ in range(
            self._time_sync.steps(connection.clock.elapsed(now), self._start + self._tick, self._tick > 0)
        ):
            if not self._tick:
                self.began, connection.bytes_up, connection.bytes_down = now, 0, 0
                connection.up.epoch = connection.down.epoch = now
            held, decision = {path: self._move}, None
            if self._rng.random() < 4 / RATE:
                self._move = self._rng.choice([move for move in (-1, 0, 1) if move != self._move])
                decision = [{path: self._move}]
            connection.submit(self._tick, decision, held)
            self._tick += 1


def play(port: int, rooms: int) -> list[LightClient]:
    clients = []
    with selectors.DefaultSelector() as selector, contextlib.ExitStack() as sockets:
        for room, slot in itertools.product(range(rooms), ("left", "right")):
            socket = sockets.enter_context(UdpSocket.dial(LOOPBACK, port))
            clients.append(LightClient(Connection(KEY, socket.send, Join(room, slot), 10), slot, room))
            selector.register(socket.fileno(), selectors.EVENT_READ, (socket, clients[-1].connection))
        gc.freeze()
        due = time.perf_counter()
        while playing := [client for client in clients if not client.over]:
            while ready := selector.select(0):
                now = time.perf_counter()
                for key, _ in ready:
                    socket, connection = key.data
                    for packet, _ in socket.read(1):
                        connection.receive(packet, now)
            for client in playing:
                client.tick(time.perf_counter())
            due = max(due + 1 / RATE, time.perf_counter() - 0.1)
            time.sleep(max(0, due - time.perf_counter()))
        gc.unfreeze()
    return clients


class Load(NamedTuple):
    report: dict
    clients: list[LightClient]
    clients_cpu: float

    @property
    def late(self) -> float:
        return self.report["late_ticks"] / self.report["server_ticks"]

    def __str__(self) -> str:
        report, inputs = self.report, len(self.clients) * self.report["rooms"][0]["ticks"]
        substituted = sum(one["substituted"] for room in report["rooms"] for one in room["inputs"].values())
        ours, theirs = (
            1000 * cpu / report["server_ticks"] for cpu in (report["cpu_seconds"], self.clients_cpu)
        )
        return (
            f"{self.late:.2%} late; {ours:.1f} ms of CPU a tick (the clients: {theirs:.1f}); "
            f"{substituted / inputs:.1%} of inputs substituted; "
            f"{report['skipped_updates'] / inputs:.1%} of updates skipped"
        )


def serve(rooms: int, ticks: int = TICKS) -> Load:
    options = f"serve pong-net --port 0 --key {KEY} --rooms {rooms} --ticks {ticks} --idle 10 --json"
    command = [sys.executable, "-m", "loopengine", *options.split(), "--set", "game.points=1000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        port = next(int(found[1]) for line in server.stderr if (found := re.search(r"join \S+:(\d+)", line)))
        # It logs a line for each client that comes or goes, and would wait on a full pipe.
        threading.Thread(target=server.stderr.read, daemon=True).start()
        began = time.process_time()
        clients = play(port, rooms)
        spent = time.process_time() - began
        report = json.loads(server.stdout.read())
    assert [room["ticks"] for room in report["rooms"]] == [ticks] * rooms
    return Load(report, clients, spent)


def measure() -> list[Figure]:
    loads = {rooms: serve(rooms) for rooms in (ROOMS, MANY_ROOMS)}
    fallback = loads[ROOMS].report["rooms"][0]["brains"]["left"]["fallback"]["brain"]
    figures = [
        Figure(
            f"{rooms} rooms with outages and the fallback `{fallback}`",
            str(load),
            "",
            "under 1% late",
            load.late < LATE,
        )
        for rooms, load in loads.items()
    ]
    for rooms in range(MANY_ROOMS - STEP, ROOMS, -STEP) if loads[MANY_ROOMS].late >= LATE else ():
        if (load := serve(rooms)).late < LATE:
            figures.append(Figure("The most rooms with under 1% late", f"{rooms}: {load}"))
            break
    clients = loads[ROOMS].clients
    up = max(one.connection.bytes_up / (one.ended - one.began) for one in clients) / 1000
    down = max(one.connection.bytes_down / (one.ended - one.began) for one in clients) / 1000
    traffic = f"{up:.1f} kB/s up, {down:.1f} down"
    return [*figures, Figure("The busiest client's traffic", traffic, "", "under 8", max(up, down) < 8)]


if __name__ == "__main__":
    main(measure, long=True)
