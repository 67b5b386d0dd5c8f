"""The recipe of every model that comes with loopengine."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import psutil

from loopengine import InputError, RunError, load_scene

from ..card import REFERENCE, SHIPPED, TWIN, VERSION, ReferenceCard
from ..documents import read_document, write_document
from ..logs.folder import SHARD_ROWS
from ..logs.recording import record

ROWS, SEED = 6_000_000, 1
RATES = (20, 50)
PPO = "pong-ppo.onnx"
PLAYERS: tuple[Any, ...] = (
    *["bot"] * 14,
    {
        "preset": "bot",
        "reaction_ms": 60,
        "glance_ms": 40,
        "aim_error": 0.15,
        "dead_zone": 0.04,
        "anticipation": 1,
    },
    {"preset": "bot", "reaction_ms": 0, "glance_ms": 0, "aim_error": 0.25, "dead_zone": 0, "anticipation": 1},
    {"preset": "bot", "reaction_ms": 0, "glance_ms": 0, "aim_error": 0.1, "dead_zone": 0},
    {"preset": "bot", "reaction_ms": 450, "aim_error": 0.9},
    {"preset": "bot", "glance_ms": 600, "aim_error": 0.6},
    "bot-perfect",
    "follow",
    "random",
    "idle",
)
"""Mostly the `bot` family, and players better and worse than any of it. `ppo` is kept for scoring."""


def rebuild(work: Path, install: bool, progress: Callable[[str, int, int], object]) -> None:
    logs, models = work / "logs", work / "models"
    ours = len(list(logs.glob("game_state-*.csv"))) == ROWS // SHARD_ROWS
    if not ours and (taken := next((folder for folder in (logs, models) if folder.exists()), None)):
        raise InputError(f"{taken} is not from a rebuild; name another folder")
    if not ours:
        unfinished = work / "logs.unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        record(load_scene("pong", seed=SEED), ROWS, unfinished, PLAYERS, progress=progress)
        unfinished.rename(logs)
    train = ["loopengine", "predictor", "train", str(logs), "--resume", "--out"]
    cards = {rate: work / f"reference-{rate}" / REFERENCE for rate in RATES}
    commands = {
        card: [*train, str(card.parent), "--architecture", "reference", "--rate", str(rate)]
        for rate, card in cards.items()
    }
    commands[models / TWIN] = [*train, str(models)]
    commands[models / PPO] = ["loopengine.brains.ppo.train", "--out", str(models / PPO)]
    models.mkdir(exist_ok=True)
    _side_by_side(command for made, command in commands.items() if not made.exists())
    _keep_better(cards, models)
    if install:
        for file in (*models.glob("*.onnx"), models / TWIN, models / REFERENCE):
            shutil.copy(file, SHIPPED.parents[1] / "onnx" / "models" if file.name == PPO else SHIPPED)


def _keep_better(files: Mapping[int, Path], models: Path) -> None:
    cards = {rate: read_document(file, ReferenceCard, VERSION) for rate, file in files.items()}
    networks = {name: held for card in cards.values() for name, held in card.training["networks"].items()}
    better = min(cards, key=lambda rate: networks[f"reference-{rate}"]["ball_mae_1000"])
    cards[better].training["networks"] = networks
    shutil.copy(files[better].with_suffix(".onnx"), models)
    write_document(models / REFERENCE, cards[better])


def _side_by_side(modules: Iterable[list[str]]) -> None:
    """Run Python modules in parallel processes. Networks this small train faster on a core each than on all cores."""
    threads = {"OMP_NUM_THREADS": str(min(max((psutil.cpu_count() or 2) // 4, 1), 4))}
    with contextlib.ExitStack() as stack:
        running = []
        for module in modules:
            running.append(
                stack.enter_context(
                    subprocess.Popen([sys.executable, "-m", *module], env=threads | dict(os.environ))
                )
            )
            stack.callback(running[-1].terminate)
        if any([process.wait() for process in running]):  # noqa: C419
            raise RunError("a model could not be rebuilt; the cause is above")
