"""Plays every bundled scene, and exchanges the recordings between two systems.

every_scene.py record FOLDER    plays each scene for a second in real time, and records 600 ticks of it
every_scene.py replay FOLDER    verifies those recordings, and their last checksums
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

mode, folder = sys.argv[1], Path(sys.argv[2])
folder.mkdir(exist_ok=True)


def loopengine(*arguments: str) -> str:
    command = [sys.executable, "-m", "loopengine", *arguments]
    return subprocess.check_output(command, cwd=folder, stdin=subprocess.DEVNULL, text=True, timeout=600)


def record(scene: str) -> str:
    loopengine("run", scene, "--view", "none", "--seconds", "1")
    options = f"--view none --fast --ticks 600 --seed 1 --record {scene}.rec --json"
    report = json.loads(loopengine("run", scene, *options.split()))
    (folder / f"{scene}.checksum").write_text(report["checksum"])
    return f"{sys.platform} played and recorded {scene}: {report['checksum']}"


def replay(scene: str) -> str:
    replayed = json.loads(loopengine("replay", f"{scene}.rec", "--json"))["checksum"]
    recorded = (folder / f"{scene}.checksum").read_text()
    if replayed != recorded:
        sys.exit(f"{scene} was recorded with the checksum {recorded}, and replays with {replayed}")
    return f"{sys.platform} replayed {folder.name}'s {scene}: {replayed}"


[scenes] = [line for line in loopengine("list").splitlines() if line.startswith("scenes: ")]
with ThreadPoolExecutor(2) as pool:
    for line in pool.map(
        {"record": record, "replay": replay}[mode], scenes.removeprefix("scenes: ").split(", ")
    ):
        print(line, flush=True)
