"""Rebuilding the shipped models on two cores (extrapolated)

This is not a whole run. It takes the CPU time, on one thread, of recording and reading a shard and of 20 training
steps of each network. It multiplies them by the rows and steps that the shipped models took on a GPU, adds a twentieth
for validation, and halves the sum. Training `ppo`, which is short and runs beside them, is left out.
"""

import json
import tempfile
from pathlib import Path
from time import process_time

import torch
from figures import Figure, main

from loopengine import load_scene
from loopengine.brains.twin.card import REFERENCE, SHIPPED, TWIN
from loopengine.brains.twin.logs.folder import SHARD_ROWS, LogWriter
from loopengine.brains.twin.logs.recording import play_shard
from loopengine.brains.twin.logs.section import layout_of
from loopengine.brains.twin.training.dataset import TRAINING, load_dataset
from loopengine.brains.twin.training.lessons import BehaviourLesson, DynamicsLesson, ReferenceLesson
from loopengine.brains.twin.training.rebuilding import RATES, ROWS

STEPS = 20


def step_seconds(lesson) -> float:
    optimizer, stamps = torch.optim.Adam(lesson.network.parameters(), fused=True), []
    for _ in range(STEPS + 3):
        optimizer.zero_grad()
        lesson.loss(TRAINING).backward()
        optimizer.step()
        stamps.append(process_time())
    return (stamps[-1] - stamps[2]) / STEPS


def measure() -> list[Figure]:
    torch.set_num_threads(1)
    scene, cpu = load_scene("pong"), torch.device("cpu")
    with tempfile.TemporaryDirectory() as folder:
        writer, began = LogWriter(Path(folder), scene.data()["game"], layout_of(scene)), process_time()
        writer.write(0, play_shard(scene, 0, SHARD_ROWS, 10_000)[1])
        recorded = process_time()
        data = load_dataset([Path(folder)], "match", 0)
        recording, reading = recorded - began, process_time() - recorded
    lessons = [
        BehaviourLesson(data, cpu),
        *(DynamicsLesson(data, cpu, name) for name in ("physics", "rules")),
        *(ReferenceLesson(data, cpu, rate) for rate in RATES),
    ]
    cards = [json.loads((SHIPPED / card).read_text())["training"]["networks"] for card in (TWIN, REFERENCE)]
    minutes = {"logs": (recording + 3 * reading) * ROWS / SHARD_ROWS / 60}
    for lesson in lessons:
        minutes[lesson.name] = 1.05 * step_seconds(lesson) * (cards[0] | cards[1])[lesson.name]["steps"] / 60
    total = max(sum(minutes.values()) / 2, *minutes.values())
    size = sum(file.stat().st_size for file in SHIPPED.parents[1].glob("*/models/*")) / 1e6
    parts = ", ".join(f"{name} {cost:.0f}" for name, cost in minutes.items())
    return [
        Figure(
            "Recording, and reading, on one core",
            f"{SHARD_ROWS / recording:,.0f} and {SHARD_ROWS / reading:,.0f} rows/s",
        ),
        Figure(
            "A rebuild, extrapolated",
            f"{total:.0f} min (core-minutes: {parts})",
            "",
            "under 60 min",
            total < 60,
        ),
        Figure("All shipped models", f"{size:.1f} MB", "", "under 3 MB", size < 3),
    ]


if __name__ == "__main__":
    main(measure)
