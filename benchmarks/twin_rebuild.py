"""Rebuilding the shipped models

A whole `predictor rebuild`, with no GPU. Then the rebuilt and the shipped models are scored on the same 100,000 rows of
new `bot` games.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from figures import Figure, main

from loopengine.brains.twin.card import SHIPPED


def predictor(*arguments: object) -> str:
    command = [sys.executable, "-m", "loopengine", "predictor", *map(str, arguments)]
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=hidden).stdout


def errors(*arguments: object) -> str:
    scores = json.loads(predictor("score", *arguments, "--json"))
    paddle, ball = scores["paddle_mae"]["1000"], scores["ball_mae"]["1000"]
    return (
        f"paddle {paddle['lstm']:.3f}, ball {ball['twin']:.3f}, the reference's ball {ball['reference']:.3f}"
    )


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        work, fresh, began = Path(folder, "work"), Path(folder, "fresh"), perf_counter()
        predictor("rebuild", "--out", work)
        wall, cpu = (
            (perf_counter() - began) / 60,
            (os.times().children_user + os.times().children_system) / 60,
        )
        predictor("record", "pong", "--rows", 100_000, "--seed", 920_001, "--out", fresh)
        rebuilt, shipped = errors(fresh, "--models", work / "pong" / "models"), errors(fresh)
    size = sum(file.stat().st_size for file in SHIPPED.parents[1].glob("*/models/**/*.*")) / 1e6
    return [
        Figure(
            "A rebuild",
            f"{cpu:.0f} min of CPU; {wall:.0f} as it was run",
            target="under 60 min on two cores",
            met=cpu < 120,
        ),
        Figure("Error at 1 s of the rebuilt models", rebuilt, f"shipped: {shipped}"),
        Figure("All shipped models", f"{size:.1f} MB", "", "under 5 MB", size < 5),
    ]


if __name__ == "__main__":
    main(measure, long=True)
