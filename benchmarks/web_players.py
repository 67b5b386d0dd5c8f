"""Players in browsers

One `loopengine serve pong-net --web --rooms 10` process, with the scene's own fallback and monitor, plays for 20 s
in each room at 50 Hz, behind a simulated link of 40 ms and 2% loss each way. One other process holds 20 scripted
WebSocket clients on loopback. They send what the page sends and press random keys four times a second, but draw
nothing. Four more clients misbehave as spectators: two never read, and two are hidden. Late ticks are counted over
the server's whole life, joining included.
"""

import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
from urllib.parse import urlsplit

import aiohttp
from figures import Figure, main

from loopengine import Rng

ROOMS, RATE, SECONDS, MOST_SECONDS = 10, 50, 20, 30


async def play(websocket: aiohttp.ClientWebSocketResponse, number: int) -> tuple[float, float]:
    """Play for `SECONDS`, and return its frames and bytes a second."""
    rng, key, frames, size, began, pressed = Rng(number), "up", 0, 0, None, 0.0
    await websocket.send_json(["play", f"scripted {number}"])
    async for received in websocket:
        message, now = json.loads(received.data), time.perf_counter()
        if message.get("ping"):
            await websocket.send_json(["echo"])
        status = message.get("status", {})
        if began and now - began > SECONDS:
            return frames / (now - began), size / (now - began)
        if status.get("keys") and not status["message"]:
            began = began or now
        if began:
            frames, size = frames + ("frame" in message), size + len(received.data)
            if now - pressed >= 0.25:
                await websocket.send_json(["key", key, False])
                key, pressed = rng.choice(["up", "down"]), now
                await websocket.send_json(["key", key, True])
    raise ConnectionError("the server closed a player's connection")


async def crowd(link: str) -> list[tuple[float, float]]:
    origin = f"http://{urlsplit(link).netloc}"
    async with aiohttp.ClientSession() as session, asyncio.timeout(MOST_SECONDS):
        tabs = [await session.ws_connect(f"{link}socket", origin=origin) for _ in range(2 * ROOMS + 4)]
        for hidden in tabs[-2:]:
            await hidden.send_json(["visible", False])
        return await asyncio.gather(*(play(tabs[number], number) for number in range(2 * ROOMS)))


def measure() -> list[Figure]:
    options = f"--web 0 --port 0 --rooms {ROOMS} --idle 10 --json --set game.points=99"
    link = "--set net.link.delay_ms=40 --set net.link.loss=0.02"
    command = [sys.executable, "-m", "loopengine", "serve", "pong-net", *options.split(), *link.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr or () if (found := re.search(r"http://\S+", line)))
            rates = asyncio.run(crowd(url))
        finally:
            server.terminate()
        report = json.loads(server.communicate()[0])
    late = report["late_ticks"] / report["server_ticks"]
    matches = [match for match in report["rooms"] if match["ended"] == "interrupted"]
    trips = [player["rtt_ms"]["browser"]["p50"] for match in matches for player in match["players"].values()]
    frames, size = zip(*rates, strict=True)
    return [
        Figure(
            f"late ticks with {len(trips)} players",
            f"{late:.2%}",
            "",
            "under 1%",
            late < 0.01 and len(trips) == 20,
        ),
        Figure(
            "CPU time a tick, all threads",
            f"{1000 * report['cpu_seconds'] / report['server_ticks']:.1f} ms",
            f"a tick is {1000 / RATE:g} ms",
        ),
        Figure("frames a second, for the player with the fewest", f"{min(frames):.0f}", f"at most {RATE}"),
        Figure("sent to each player", f"{statistics.mean(size) / 1000:.1f} kB/s"),
        Figure("round trip to a client on loopback, median", f"{statistics.median(trips):.1f} ms"),
    ]


if __name__ == "__main__":
    main(measure)
