"""Thirty minutes under faults

Four commands run side by side in real time, and each is recorded with its requests.

- `tetris` has `heuristic` as its fallback.
- `ahead` is Pong. On the left, a planner anticipates and answers in chunks, with two requests in flight. On the right,
  a `command` brain aims where a third slot tells it to, through `shared`.
- `pong-net` is a server and two clients on loopback, on a link with a 150 ms round trip, 30 ms of jitter and 10% loss
  in bursts.
- `race-net` is a server on the same link, with three clients and a scripted browser tab that reloads every 20 s.

Each command has a fault about every 10 s. In the first two, a worker or the command brain's program is killed. In the
others, a client is suspended for up to 3 s, or has its brain's worker killed, or is killed itself and joins again.
Memory and handles are those of the four commands: the medians of the second and of the last tenth of the run.
`SOAK_MINUTES` sets the length. The stored run shared both cores with a test suite, which made many ticks late.
"""

import asyncio
import contextlib
import json
import os
import random
import re
import secrets
import shlex
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import psutil
from figures import Figure, main

SECONDS = round(float(os.environ.get("SOAK_MINUTES", 30)) * 60)
STARTING_SECONDS = 5
KEY = secrets.token_hex(16)
LINK = "net.link={delay_ms: 75, jitter_ms: 30, loss: 0.1, burst: 3, duplicate: 0.01, reorder: 0.01}"
TICK_RATES = {"tetris": 60, "ahead": 50, "pong-net": 50, "race-net": 50}
CLIENTS = {"pong-net": ("left", "right"), "race-net": ("blue", "green", "gold")}
RELOAD_SECONDS = 20
FOLLOWER = """
import json, sys
for message in map(json.loads, sys.stdin):
    if message["call"] == "think":
        seen = message["percept"]
        gap = seen["ball.arrival"] + 0.2 * seen["shared.aim"] - seen["right.position.y"]
        print(json.dumps({"set": {"right.move": (gap > 0.1) - (gap < -0.1)}}), flush=True)
"""
AHEAD = {
    "game": {"type": "pong", "points": 100_000},
    "tick_rate": TICK_RATES["ahead"],
    "shared": {"aim": False},
    "brains": {
        "left": {"preset": "planner", "anticipate": True, "in_flight": 2, "latency_ticks": 20},
        "coach": {"type": "random", "actuators": ["shared.aim"], "trigger": {"every": 100}},
        "right": {
            "type": "command",
            "command": [sys.executable, "follower.py"],
            "sensors": ["ball.arrival", "right.position.y", "shared.aim"],
            "actuators": ["right.move"],
            "fallback": "idle",
        },
    },
}


class Soak:
    def __init__(self, folder: Path) -> None:
        self.folder, self.random = folder, random.Random(1)
        self.known: set[psutil.Process] = set()
        self.faults = dict.fromkeys(TICK_RATES, 0)
        self.samples = {name: [] for name in TICK_RATES}
        self.cpu = {name: [] for name in TICK_RATES}
        self.ports = {name: free_port() for name in CLIENTS}
        self.clients: dict[str, psutil.Popen] = {}
        self.tab = Tab()

    def start(self, name: str, line: str) -> psutil.Popen:
        with (self.folder / f"{name}.json").open("w") as out, (self.folder / f"{name}.log").open("a") as log:
            command = [sys.executable, "-m", "loopengine", *shlex.split(line), "--json"]
            process = psutil.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=out, stderr=log)
        self.known.add(process)
        return process

    def run(self, name: str, scene: str) -> psutil.Popen:
        (self.folder / name).mkdir()
        return self.start(name, f"run {scene} --seconds {SECONDS} --record {name}/0.rec --view none")

    def serve(self, name: str, options: str) -> psutil.Popen:
        place = f"--port {self.ports[name]} --key {KEY} --idle 20 --set '{LINK}'"
        return self.start(name, f"serve {name} {place} --ticks {SECONDS * 50} --record {name} {options}")

    def join(self, name: str, slot: str) -> None:
        options = f"--key {KEY} --slot {slot} --view none --set brains.{slot}.executor=process"
        self.clients[slot] = self.start(slot, f"join 127.0.0.1:{self.ports[name]} {options}")

    def play(self, threads: ThreadPoolExecutor) -> dict[str, psutil.Popen]:
        (self.folder / "follower.py").write_text(FOLLOWER)
        (self.folder / "ahead.yaml").write_text(json.dumps(AHEAD))
        commands = {
            "pong-net": self.serve("pong-net", "--set game.points=100000"),
            "race-net": self.serve("race-net", "--web 0 --set game.laps=10000"),
        }
        link = wait_for(lambda: re.search(r"http://\S+", (self.folder / "race-net.log").read_text()))[0]
        browsing = threads.submit(asyncio.run, self.tab.play(link))
        # The tab takes the first seat.
        wait_for(lambda: self.tab.visits)
        for name, slots in CLIENTS.items():
            for slot in slots:
                self.join(name, slot)
        self.wait_until_playing(commands)
        end = time.monotonic() + SECONDS
        commands["tetris"] = self.run(
            "tetris", "tetris --set brains.player.fallback=heuristic --set game.lines_per_level=0"
        )
        commands["ahead"] = self.run("ahead", "ahead.yaml")
        self.wait_until_playing(commands)
        while time.monotonic() < end - 10:
            time.sleep(1)
            with contextlib.suppress(psutil.NoSuchProcess):
                self.watch(commands)
                for name in (name for name in commands if self.random.random() < 0.1):
                    self.faults[name] += self.trouble(name) if name in CLIENTS else self.kill(commands[name])
        psutil.wait_procs(self.clients.values(), timeout=120)
        self.tab.closed = True
        browsing.result()
        psutil.wait_procs(commands.values(), timeout=120)
        return commands

    def wait_until_playing(self, commands: dict[str, psutil.Popen]) -> None:
        """A command opens its recording on its first tick. Its start would look like a leak in a short run."""
        wait_for(lambda: all(any((self.folder / name).glob("*.rec")) for name in commands))

    def watch(self, commands: dict[str, psutil.Popen]) -> None:
        self.known.update(psutil.Process().children(recursive=True))
        for name, process in commands.items():
            handles = process.num_handles() if psutil.WINDOWS else process.num_fds()
            self.samples[name].append((process.memory_info().rss / 2**20, handles))
            self.cpu[name].append((sum(process.cpu_times()[:2]), time.monotonic()))

    def kill(self, process: psutil.Process) -> int:
        """Kill one of the workers or programs that `process` has started."""
        # A brain that cannot start fails its run, by design, so a command that has only just begun is spared.
        begun = time.time() - process.create_time() > STARTING_SECONDS
        workers = process.children(recursive=True) if begun else []
        if workers:
            self.random.choice(workers).kill()
        return bool(workers)

    def trouble(self, name: str) -> int:
        slot = self.random.choice(CLIENTS[name])
        client, chance = self.clients[slot], self.random.random()
        if chance < 0.6:
            client.suspend()
            time.sleep(self.random.uniform(0.1, 3))
            client.resume()
        elif chance < 0.85:
            return self.kill(client)
        else:
            client.kill()
            client.wait()
            time.sleep(3)
            self.join(name, slot)
        return 1

    def survivors(self) -> list[psutil.Process]:
        alive = []
        for process in self.known:
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def figures(self, name: str, process: psutil.Popen) -> list[Figure]:
        ticks = SECONDS * TICK_RATES[name]
        whole = json.loads((self.folder / f"{name}.json").read_text() or "{}")
        report = whole.get("rooms", [whole])[0]
        (recording,) = (self.folder / name).glob("*.rec")
        self.start("replay", f"replay {name}/{recording.name} --view none").wait(900)
        replayed = json.loads((self.folder / "replay.json").read_text() or "{}")
        same = "checksum" in report and replayed.get("checksum") == report["checksum"]
        tenth = max(1, len(self.samples[name]) // 10)
        spans = self.samples[name][tenth : 2 * tenth], self.samples[name][-tenth:]
        (memory, handles), (memory_then, handles_then) = (
            map(statistics.median, zip(*s, strict=True)) for s in spans
        )
        ran = f"exit {process.poll()} after {report.get('ticks', 0):,} ticks, {whole.get('late_ticks')} late"
        (cpu, began), *_, (cpu_then, ended) = self.cpu[name]
        ran += f", {(cpu_then - cpu) / (ended - began):.0%} of a core"
        return [
            Figure(
                f"{name}, with {self.faults[name]} faults",
                ran,
                "",
                "no crash",
                process.poll() == 0 and report.get("ticks") == ticks,
            ),
            Figure(
                f"{name}: memory",
                f"{memory_then:.1f} MB",
                f"early: {memory:.1f} MB",
                "flat: within 5%",
                memory_then < 1.05 * memory,
            ),
            Figure(
                f"{name}: handles",
                f"{handles_then:g}",
                f"early: {handles:g}",
                "flat",
                handles_then <= handles,
            ),
            Figure(f"{name}: replay", "the same checksum" if same else "differs", "", "exact", same),
        ]


class Tab:
    """Sends what the page sends, and presses random keys. It draws nothing."""

    closed = False
    visits = frames = 0

    async def play(self, link: str) -> None:
        async with aiohttp.ClientSession() as session:
            with contextlib.suppress(aiohttp.ClientError, ConnectionError):
                while not self.closed:
                    origin = f"http://{urlsplit(link).netloc}"
                    async with session.ws_connect(f"{link}socket", origin=origin) as websocket:
                        with contextlib.suppress(TimeoutError):
                            await asyncio.wait_for(self.visit(websocket), RELOAD_SECONDS)
                    await asyncio.sleep(0.5)

    async def visit(self, websocket: aiohttp.ClientWebSocketResponse) -> None:
        keys, chance, seated = [], random.Random(self.visits), False
        await websocket.send_json(["play", "scripted"])
        async for received in websocket:
            message = json.loads(received.data)
            if self.closed:
                return
            if message.get("ping"):
                await websocket.send_json(["echo"])
            status = message.get("status", {})
            keys = status.get("keys", keys)
            if "keys" in status and not seated:
                seated, self.visits = True, self.visits + 1
            self.frames += "frame" in message
            if keys and chance.random() < 0.1:
                await websocket.send_json(["key", chance.choice(keys), chance.random() < 0.5])


def free_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds: float = 120):
    until = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > until:
            raise SystemExit(f"the commands did not start in {seconds} s")
        time.sleep(0.1)
    return found


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as threads:
        soak = Soak(Path(folder))
        try:
            commands = soak.play(threads)
            orphans = len(soak.survivors())
            figures = [figure for name in TICK_RATES for figure in soak.figures(name, commands[name])]
        finally:
            soak.tab.closed = True
            for process in soak.survivors():
                process.kill()
        statuses = [client.poll() for client in soak.clients.values()]
        logs = {log.stem: log.read_text() for log in Path(folder).glob("*.log")}
        crashes = sum(text.count("Traceback") for text in logs.values())
        for name, process in (commands | soak.clients).items():
            if process.poll() != 0:
                print(f"The end of {name}'s log:\n{logs[name][-2000:]}", file=sys.stderr)
        return [
            *figures,
            Figure(
                "clients at the end",
                f"exit {statuses}, {crashes} tracebacks",
                "",
                "no crash",
                set(statuses) == {0} and not crashes,
            ),
            Figure(
                "the browser tab",
                f"seated {soak.tab.visits} times, {soak.tab.frames / SECONDS:.0f} frames a second",
                "",
                "seated after each reload",
                soak.tab.visits >= SECONDS // (RELOAD_SECONDS + 1),
            ),
            Figure(f"orphans, of {len(soak.known)} processes", str(orphans), "", "none", not orphans),
        ]


if __name__ == "__main__":
    main(measure, long=True)
