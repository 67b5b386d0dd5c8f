"""The recipe of every model that comes with loopengine."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from loopengine import InputError, RunError, load_scene

from ...scripted.players.families import TRAINED
from ..card import REFERENCE, SHIPPED, TWIN
from ..logs.folder import SHARD_ROWS
from ..logs.recording import record
from .pipeline import TrainingOptions, train

SEED, LONGEST_MATCH = 1, 4000
"""Short matches give more players for the same rows."""
PPO = SHIPPED.parents[1] / "onnx" / "models" / "pong-ppo.onnx"


class Recipe(NamedTuple):
    rows: int
    behaviour_epochs: int
    physics_epochs: int
    players: Sequence[Any]
    """Each slot of each match draws one. The families that are missing here are kept for scoring."""


RECIPES = {
    "pong": Recipe(
        4_000_000,
        8,
        30,
        [
            *({"preset": "player", "family": family} for family in (*TRAINED, *["mixed"] * 11)),
            *("bot", "bot", "bot", "goal", "follow", "random", "idle"),
        ],
    ),
    "race": Recipe(
        800_000,
        8,
        2,
        [*("pursuit", "racing-line", "bang-bang", "late", "follower", "overtaker", "weaver") * 3, "random"],
    ),
}


def rebuild(work: Path, install: bool, progress: Callable[..., object], players_only: bool = False) -> None:
    """Record and train in `work`/GAME. With `players_only`, all but the behaviour networks stay as shipped."""
    for game, recipe in RECIPES.items():
        logs, models = work / game / "logs", work / game / "models"
        _record(game, recipe, logs, models, progress)
        if not (models / TWIN).exists():
            kept = SHIPPED / game if players_only else None
            options = TrainingOptions(
                epochs=recipe.physics_epochs,
                resume=True,
                behaviour_epochs=recipe.behaviour_epochs,
                physics_from=kept,
            )
            train([logs], models, options, progress)
    logs, models, ppo = work / "pong" / "logs", work / "pong" / "models", work / PPO.name
    if not (players_only or (models / REFERENCE).exists()):
        train([logs], models, TrainingOptions("reference", resume=True), progress)
    command = [sys.executable, "-m", "loopengine.brains.ppo.train", "--out", str(ppo)]
    if not (players_only or ppo.exists()) and subprocess.run(command, check=False).returncode:
        raise RunError("ppo could not be rebuilt; the cause is above")
    if install:
        for game in RECIPES:
            for file in (work / game / "models").iterdir():
                if file.suffix in (".onnx", ".json"):
                    shutil.copy(file, SHIPPED / game)
        if ppo.exists():
            shutil.copy(ppo, PPO)


def _record(game: str, recipe: Recipe, logs: Path, models: Path, progress: Callable[..., object]) -> None:
    if len(list(logs.glob("game_state-*.csv"))) == recipe.rows // SHARD_ROWS:
        return
    if taken := next((folder for folder in (logs, models) if folder.exists()), None):
        raise InputError(f"{taken} is not from a rebuild; name another folder")
    unfinished = logs.with_suffix(".unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    scene = load_scene(game, seed=SEED)
    record(scene, recipe.rows, unfinished, recipe.players, longest=LONGEST_MATCH, progress=progress)
    unfinished.rename(logs)
