"""Clean loopback, and junk

`loopengine serve pong-net` and two `loopengine join` processes play 500 ticks in real time on loopback, with
seeded random keys, twice. During the second match, 64 sockets send the server 100,000 datagrams: random
bytes, empty and oversized ones, imitations of sealed packets, and hellos with false cookies and versions.
The baseline checksum is that of the same players with no network. Memory is the server's resident size,
after the first 10,000 datagrams and after the last. Its baseline is the clean match at the same two times, since
the twin loads more code when it first learns a player.
"""

import contextlib
import json
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable

import psutil
from figures import Figure, main

import loopengine
from loopengine.net.protocol.handshake import MAGIC, VERSION
from loopengine.net.sockets import LOOPBACK, UdpSocket

TICKS, JUNK, SECONDS = 500, 100_000, 8
PLAYERS = {"left": "random", "right": "random"}


def start(line: str) -> subprocess.Popen:
    command = [sys.executable, "-m", "loopengine", *line.split(), "--key", "junk-7qx2-benchmark-k9", "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def play(meanwhile: Callable[[int, psutil.Process], None]) -> dict:
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(start(f"serve pong-net --port 0 --ticks {TICKS} --idle 15"))
        port = next(int(found[1]) for line in server.stderr if (found := re.search(r"join \S+:(\d+)", line)))
        for _ in PLAYERS:
            stack.enter_context(start(f"join {LOOPBACK}:{port} --brain random --view none"))
        next(line for line in server.stderr if "the match starts" in line)
        meanwhile(port, psutil.Process(server.pid))
        return json.loads(server.communicate()[0])


def junk(rng: random.Random) -> bytes:
    start, length = rng.choice(
        [
            (b"", rng.randrange(200)),
            (b"", 1400),
            (b"\xe1", 60),
            (MAGIC + bytes([VERSION, 0]), 64),
            (MAGIC + bytes([VERSION, 0]), 20),
            (b"LOOP\7\0", 64),
        ]
    )
    return start + rng.randbytes(length)


def measure() -> list[Figure]:
    sizes, clean_sizes = [], []

    def watch(_: int, server: psutil.Process) -> None:
        for share in 0.1, 0.9:
            time.sleep(share * SECONDS)
            clean_sizes.append(server.memory_info().rss / 1e6)

    def flood(port: int, server: psutil.Process) -> None:
        rng, began = random.Random(1), time.perf_counter()
        with contextlib.ExitStack() as stack:
            sockets = [stack.enter_context(UdpSocket.dial(LOOPBACK, port)) for _ in range(64)]
            for count in range(1, JUNK + 1):
                sockets[count % len(sockets)].send(junk(rng))
                if count % 100 == 0:
                    time.sleep(max(0, began + SECONDS * count / JUNK - time.perf_counter()))
                if count in (JUNK // 10, JUNK):
                    sizes.append(server.memory_info().rss / 1e6)

    clean, flooded = play(watch), play(flood)
    alone = loopengine.run("pong", brain=PLAYERS, view="none", fast=True, ticks=TICKS)["checksum"]
    substituted = sum(counts["substituted"] for counts in clean["rooms"][0]["inputs"].values())
    checksums = [report["rooms"][0]["checksum"] for report in (clean, flooded)]
    cost = (flooded["cpu_seconds"] - clean["cpu_seconds"]) / flooded["rejected_packets"] * 1e6
    return [
        Figure(
            f"Inputs substituted on clean loopback, of {2 * TICKS:,}",
            str(substituted),
            "",
            "none",
            not substituted,
        ),
        Figure(
            f"Checksum without junk, and with {flooded['rejected_packets']:,} datagrams rejected",
            ", ".join(checksums),
            alone,
            "the same",
            set(checksums) == {alone} and flooded["rejected_packets"] >= JUNK,
        ),
        Figure(
            "The server's memory",
            f"{sizes[0]:.1f} MB, then {sizes[1]:.1f}",
            f"{clean_sizes[0]:.1f} MB, then {clean_sizes[1]:.1f}",
            "junk adds under 1 MB",
            (sizes[1] - sizes[0]) - (clean_sizes[1] - clean_sizes[0]) < 1,
        ),
        Figure("The server's CPU time for a junk datagram", f"{cost:.0f} µs"),
    ]


if __name__ == "__main__":
    main(measure)
