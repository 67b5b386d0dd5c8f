"""The frame benchmark, from a scene to its report."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track

from ...core.errors import RunError
from ...core.outputs import output_folder
from ...loop.game_loop import Stop
from ...scene.loading import Source
from ...view.backends import choose_view
from ..provenance import command_line, provenance, scene_data
from .figures import VERSION, figures_of
from .reporting import FILES, write_files
from .rounds import Variant, open_screen, play_rounds, rounds_for, variants_of


def bench(
    scene: Source,
    *,
    seconds: float = 6,
    rounds: int | None = None,
    view: str | None = None,
    out: Path | str | None = None,
    force: bool = False,
    set: Sequence[str] = (),
    brain: Sequence[str] = (),
    variant: Sequence[str] = (),
    executors: Sequence[str] = (),
    seed: int | None = None,
    stop: Stop | None = None,
) -> dict[str, Any]:
    """Do what the `bench` command does, and return the report that its `--json` prints."""
    rounds, view = rounds_for(seconds, rounds), choose_view(view, otherwise="none")
    variants = variants_of(scene, set=set, brain=brain, variant=variant, executors=executors, seed=seed)
    varied = {"set": set, "brain": brain, "variant": variant, "executor": executors, "seed": seed}
    command = command_line("bench", scene, seconds=seconds, rounds=rounds, view=view, **varied, out=out)
    with contextlib.nullcontext() if out is None else output_folder(out, force, FILES) as folder:
        report = _measure(variants, seconds, rounds, view, stop or Stop()) | provenance(command)
        if folder:
            write_files(folder, report, [one for one in variants if one.capped])
    return report


def _measure(
    variants: Sequence[Variant], seconds: float, rounds: int, view: str, stop: Stop
) -> dict[str, Any]:
    first = variants[0].scene
    with open_screen(view, first.name) as (screen, described):
        console = Console(stderr=True)
        steps = play_rounds(variants, screen, seconds, rounds, stop)
        # A bar that refreshes by itself would do so from a thread, in the middle of frames.
        bar = track(steps, "Measuring", rounds * len(variants), False, console=console, transient=True)
        for _ in bar if console.is_terminal and view != "terminal" else steps:
            pass
    stop.heard = True
    variants = [variant for variant in variants if variant.capped]
    if not variants:
        raise RunError("stopped before the end of the first round, so there is nothing to report")
    figures = [figures_of(variant, screen.frame_rate) for variant in variants]
    notes = {
        "Stopped early: only whole rounds count.": stop.requested,
        "The baseline did not end as the game with brains did, so this game does not replay exactly. "
        "`loopengine check` looks for the cause.": not all(variant["same_game"] for variant in figures),
    }
    return {
        "version": VERSION,
        "scene": first.name,
        "seed": first.seed,
        "seeds": [first.seed + number for number in range(max(len(one.capped) for one in variants))],
        "seconds": seconds,
        "rounds": rounds,
        "view": described,
        "frame_rate": screen.frame_rate,
        "baseline": figures[0]["baseline"],
        "brains": figures[0]["brains"],
        "variants": figures,
        "notes": [note for note, holds in notes.items() if holds],
        "scenes": {variant.name: scene_data(variant.scene.data()) for variant in variants},
    }
