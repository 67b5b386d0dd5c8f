"""Thirty minutes under faults

`tetris` and `pong-net` run side by side in real time, as commands, and are recorded. Tetris's worker is killed at
random, about every 10 s, with `heuristic` as its fallback. Pong is one server and two clients on loopback, on a link
with a 150 ms round trip, 30 ms of jitter and 10% loss in bursts. About every 10 s a client is suspended for up to 3 s,
or has its brain's worker killed, or is killed itself and joins again. Memory and handles are those of the Tetris
command and of the server: the medians of the second and of the last tenth of the run. `SOAK_MINUTES` sets the length.
"""

import contextlib
import json
import os
import random
import secrets
import shlex
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from figures import Figure, main

SECONDS = round(float(os.environ.get("SOAK_MINUTES", 30)) * 60)
STARTING_SECONDS = 5
KEY = secrets.token_hex(16)
LINK = "net.link={delay_ms: 75, jitter_ms: 30, loss: 0.1, burst: 3, duplicate: 0.01, reorder: 0.01}"


class Soak:
    def __init__(self, folder: Path) -> None:
        self.folder, self.random = folder, random.Random(1)
        self.known: set[psutil.Process] = set()
        self.faults = {"tetris": 0, "pong-net": 0}
        self.samples = {"tetris": [], "pong-net": []}
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]

    def start(self, name: str, line: str) -> psutil.Popen:
        with (self.folder / f"{name}.json").open("w") as out, (self.folder / f"{name}.log").open("a") as log:
            command = [sys.executable, "-m", "loopengine", *shlex.split(line), "--json"]
            process = psutil.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=out, stderr=log)
        self.known.add(process)
        return process

    def join(self, slot: str) -> psutil.Popen:
        options = f"--key {KEY} --slot {slot} --view none --set brains.{slot}.executor=process"
        return self.start(slot, f"join 127.0.0.1:{self.port} {options}")

    def play(self) -> dict[str, psutil.Popen]:
        tetris = self.start(
            "tetris",
            f"run tetris --seconds {SECONDS} --record tetris/0.rec --view none"
            " --set brains.player.fallback=heuristic --set game.lines_per_level=0",
        )
        server = self.start(
            "pong-net",
            f"serve pong-net --port {self.port} --key {KEY} --ticks {SECONDS * 50} --record pong-net"
            f" --idle 60 --set game.points=1000 --set '{LINK}'",
        )
        end = time.monotonic() + SECONDS
        time.sleep(3)
        self.clients = {slot: self.join(slot) for slot in ("left", "right")}
        # The server opens its recording when the match starts, which would look like a leak in a short run.
        while server.poll() is None and not (self.folder / "pong-net" / "room-0.rec").exists():
            time.sleep(0.1)
        commands = {"tetris": tetris, "pong-net": server}
        while time.monotonic() < end - 10:
            time.sleep(1)
            with contextlib.suppress(psutil.NoSuchProcess):
                self.watch(commands)
                if self.random.random() < 0.1:
                    self.faults["tetris"] += kill_workers(tetris)
                if self.random.random() < 0.1:
                    self.faults["pong-net"] += self.trouble(self.random.choice(list(self.clients)))
        psutil.wait_procs([*commands.values(), *self.clients.values()], timeout=120)
        return commands

    def watch(self, commands: dict[str, psutil.Popen]) -> None:
        self.known.update(psutil.Process().children(recursive=True))
        for name, process in commands.items():
            handles = process.num_handles() if psutil.WINDOWS else process.num_fds()
            self.samples[name].append((process.memory_info().rss / 2**20, handles))

    def trouble(self, slot: str) -> int:
        client, chance = self.clients[slot], self.random.random()
        if chance < 0.6:
            client.suspend()
            time.sleep(self.random.uniform(0.1, 3))
            client.resume()
        elif chance < 0.85:
            return kill_workers(client)
        else:
            client.kill()
            client.wait()
            time.sleep(3)
            self.clients[slot] = self.join(slot)
        return 1

    def survivors(self) -> list[psutil.Process]:
        alive = []
        for process in self.known:
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def figures(self, name: str, process: psutil.Popen, ticks: int) -> list[Figure]:
        whole = json.loads((self.folder / f"{name}.json").read_text() or "{}")
        report = whole.get("rooms", [whole])[0]
        (recording,) = (self.folder / name).iterdir()
        self.start("replay", f"replay {name}/{recording.name} --view none").wait(600)
        replayed = json.loads((self.folder / "replay.json").read_text() or "{}")
        same = "checksum" in report and replayed.get("checksum") == report["checksum"]
        tenth = len(self.samples[name]) // 10
        spans = self.samples[name][tenth : 2 * tenth], self.samples[name][-tenth:]
        (memory, handles), (memory_then, handles_then) = (
            map(statistics.median, zip(*s, strict=True)) for s in spans
        )
        ran = f"exit {process.poll()} after {report.get('ticks', 0):,} ticks, {whole.get('late_ticks')} late"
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


def kill_workers(process: psutil.Process) -> int:
    # A brain that cannot start fails its run, by design, so a command that has only just begun is spared.
    workers = process.children() if time.time() - process.create_time() > STARTING_SECONDS else []
    for worker in workers:
        worker.kill()
    return len(workers)


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        soak = Soak(Path(folder))
        Path(folder, "tetris").mkdir()
        try:
            commands = soak.play()
            orphans = len(soak.survivors())
            figures = [*soak.figures("tetris", commands["tetris"], SECONDS * 60)]
            figures += soak.figures("pong-net", commands["pong-net"], SECONDS * 50)
        finally:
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
                statuses == [0, 0] and not crashes,
            ),
            Figure(f"orphans, of {len(soak.known)} processes", str(orphans), "", "none", not orphans),
        ]


if __name__ == "__main__":
    main(measure, long=True)
