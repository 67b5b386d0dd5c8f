"""A full server

One `loopengine serve pong-net --rooms 100` process, with the scene's own fallback, plays 1,000 ticks of each
room at 50 Hz over UDP on loopback. One other process holds the 200 clients, each with its own socket, keys
and clock, behind a simulated link of 40 ms and 2% loss each way. They speak the whole protocol, but press
random keys four times a second and simulate no game. Late ticks are counted over the server's whole life,
handshakes included. Bytes include the 28 of the IP and UDP headers. That link hardly ever needs the
fallback, so in a second run of 500 ticks each client also has an outage of 1 s in every 10, at its own time.
A third run does the same with 250 rooms. Its clients need about as much CPU as the server, so on two cores
the CPU time of a tick, out of 20 ms, says more than the share of late ticks.
"""

import json
import math
import re
import subprocess
import sys
import threading
import time

from figures import Figure, main

from loopengine import Rng
from loopengine.net.client.connection import Connection
from loopengine.net.client.link import links_for
from loopengine.net.client.time_sync import TimeSync
from loopengine.net.protocol.wire import Join
from loopengine.net.settings import NetSettings
from loopengine.net.sockets import LOOPBACK, UdpSocket

ROOMS, MANY_ROOMS, TICKS, RATE, KEY = 100, 250, 1000, 50, "rooms-7qx2-benchmark-k9"
LINK = {"delay_ms": 40, "loss": 0.02}


class LightClient:
    def __init__(self, connection: Connection, slot: str, seed: int, outages: bool = False) -> None:
        self.connection, self.slot, self.over = connection, slot, False
        outage = {"at_ms": seed % ROOMS * 100, "for_ms": 1000, "every_ms": 10_000}
        net = NetSettings(link=LINK | {"outages": [outage] * outages})
        connection.up, connection.down = links_for(net, slot, seed)
        self._time_sync, self._rng = TimeSync(RATE, net.lead_ms), Rng(2 * seed + len(slot))
        self._seen = self._final = self._end = self._tick = self._move = 0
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
            self._press(now, connection.welcome.names.index(f"{self.slot}.move"))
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


def play(port: int, rooms: int, outages: bool) -> list[LightClient]:
    ends = []
    for room in range(rooms):
        for slot in ("left", "right"):
            socket = UdpSocket.dial(LOOPBACK, port)
            connection = Connection(KEY, socket.send, Join(room, slot), 10)
            ends.append((socket, LightClient(connection, slot, room, outages)))
    due = time.perf_counter()
    while playing := [end for end in ends if not end[1].over]:
        for socket, client in playing:
            now = time.perf_counter()
            socket.drain(lambda packet, _, client=client, now=now: client.connection.receive(packet, now))
            client.tick(now)
        due = max(due + 1 / RATE, time.perf_counter() - 0.1)
        time.sleep(max(0, due - time.perf_counter()))
    for socket, _ in ends:
        socket.close()
    return [client for _, client in ends]


def serve(ticks: int, outages: bool, rooms: int = ROOMS) -> tuple[dict, list[LightClient]]:
    options = f"serve pong-net --port 0 --key {KEY} --rooms {rooms} --ticks {ticks} --idle 10 --json"
    command = [sys.executable, "-m", "loopengine", *options.split(), "--set", "game.points=1000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        port = next(int(found[1]) for line in server.stderr if (found := re.search(r"join \S+:(\d+)", line)))
        # It logs a line for each client that comes or goes, and would wait on a full pipe.
        threading.Thread(target=server.stderr.read, daemon=True).start()
        clients = play(port, rooms, outages)
        report = json.loads(server.stdout.read())
    assert [room["ticks"] for room in report["rooms"]] == [ticks] * rooms
    return report, clients


def load_of(report: dict, what: str, target: str = "") -> Figure:
    late = report["late_ticks"] / report["server_ticks"]
    cpu = report["cpu_seconds"] / report["server_ticks"] * 1000
    substituted = sum(one["substituted"] for room in report["rooms"] for one in room["inputs"].values())
    share = substituted / sum(2 * room["ticks"] for room in report["rooms"])
    measured = f"{late:.2%} late; {cpu:.1f} ms of CPU a tick; {share:.2%} of inputs substituted"
    return Figure(what, measured, "", target, late < 0.01 if target else None)


def measure() -> list[Figure]:
    (report, clients), (troubled, _) = serve(TICKS, outages=False), serve(TICKS // 2, outages=True)
    up = max(one.connection.bytes_up / (one.ended - one.began) for one in clients) / 1000
    down = max(one.connection.bytes_down / (one.ended - one.began) for one in clients) / 1000
    fallback = report["rooms"][0]["brains"]["left"]["fallback"]["brain"]
    traffic = f"{up:.1f} kB/s up, {down:.1f} down"
    return [
        load_of(report, f"Ticks of {ROOMS} rooms with the fallback `{fallback}`", "under 1% late"),
        load_of(troubled, "The same with outages", "under 1% late"),
        load_of(serve(TICKS // 2, True, MANY_ROOMS)[0], f"{MANY_ROOMS} rooms with outages", "under 1% late"),
        Figure("The busiest client's traffic", traffic, "", "under 8", max(up, down) < 8),
    ]


if __name__ == "__main__":
    main(measure)
