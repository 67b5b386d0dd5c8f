"""The command `python -m loopengine.brains.ppo.train`."""

import importlib.util
from pathlib import Path
from typing import Annotated

import typer

from loopengine import InputError, LoopError
from loopengine.plugin import needs_extra, output_file, writing


def main(
    out: Annotated[Path, typer.Option(dir_okay=False, help="The ONNX file to write.")],
    steps: Annotated[int, typer.Option(min=1, help="Environment steps, of four ticks each.")] = 300_000,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    force: Annotated[
        bool, typer.Option("--force", "--overwrite", help="Replace the file if it exists.")
    ] = False,
) -> None:
    """Train a Pong paddle against `bot` with PPO, and export it to ONNX."""
    try:
        if not importlib.util.find_spec("stable_baselines3"):
            raise InputError(needs_extra("training", "train"))
        with output_file(out, force):
            from .learning import export, train

            model = export(train(steps, seed, verbose=True))
            with writing(out):
                out.write_bytes(model)
    except LoopError as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(error.status) from None
    typer.echo(f"wrote {out}")


if __name__ == "__main__":
    typer.run(main)
