"""The command `python -m loopengine.brains.ppo.train`."""

import importlib.util
from pathlib import Path
from typing import Annotated

import typer


def main(
    out: Annotated[Path, typer.Option(dir_okay=False, help="The ONNX file to write.")],
    steps: Annotated[int, typer.Option(min=1, help="Environment steps, of four ticks each.")] = 300_000,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Train a Pong paddle against `bot` with PPO, and export it to ONNX."""
    if out.exists() and not overwrite:
        raise typer.BadParameter(f"{out} exists; give --overwrite to replace it")
    if not out.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {out.parent}")
    if not all(map(importlib.util.find_spec, ("stable_baselines3", "onnx"))):
        typer.echo(
            'error: training needs Stable-Baselines3 and onnx: pip install "loopengine[train]"', err=True
        )
        raise typer.Exit(2)
    from .learning import export, train

    out.write_bytes(export(train(steps, seed, verbose=True)))
    typer.echo(f"wrote {out}")


if __name__ == "__main__":
    typer.run(main)
