"""The `run` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.imports import lasting_imports
from . import options

_RARE_COUNTS = {
    "skipped": "skipped",
    "overruns": "thought past the deadline",
    "lost_workers": "processes lost",
}
"""The counts of a slot's report that are shown only when they are not 0."""


def run(
    scene: options.SceneArgument,
    view: options.LiveViewOption = None,
    host: Annotated[
        str | None, typer.Option(help="For --view web: the address to listen on. By default 127.0.0.1.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="For --view web: the port. By default any free one.")
    ] = None,
    public_url: options.PublicUrlOption = None,
    fast: Annotated[
        bool, typer.Option("--fast", help="Use the virtual clock: no waiting, same result.")
    ] = False,
    ticks: options.TicksOption = None,
    seconds: options.SecondsOption = None,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Record the run, for `replay`.")] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Reload a brain's files when they are saved.")
    ] = False,
    trace: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write what explains each decision.")
    ] = None,
    force: options.ForceOption = False,
    set: options.SetOption = None,
    brain: options.BrainOption = None,
    seed: options.SeedOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Play a scene."""
    with lasting_imports():
        from .. import running

    def work() -> dict[str, Any]:
        return running.run(
            options.scene_from(scene, set, brain, seed),
            view=view,
            host=host,
            port=port,
            public_url=public_url,
            fast=fast,
            ticks=ticks,
            seconds=seconds,
            record=record,
            force=force,
            watch=watch,
            trace=trace,
            stop=options.stop_on_signals(),
        )

    options.report_on(work, as_json, show_report)


def show_report(report: dict[str, Any]) -> None:
    print(
        f"{report['scene']}: {report['ticks']} ticks in {report['seconds']:.1f} s, {report['late_ticks']} late;"
        f" seed {report['seed']}, checksum {report['checksum']}"
    )
    options.print_result(report["result"])
    for name, slot in report["brains"].items():
        if "latency_ms" in slot:
            _show_brain(name, slot)
        if (fallback := slot.get("fallback")) and (fallback["requests"] or fallback["errors"]):
            _show_brain(f"{name}'s fallback", fallback)
    if "clients" in report:
        from .net import show_link

        show_link(report)


def _show_brain(name: str, brain: dict[str, Any]) -> None:
    counts = [f"{brain[key]} {key}" for key in ("decisions", "stale", "missed", "errors", "restarts")]
    if brain["decisions"] == brain["empty"] > 0:
        counts[0] += " (all empty: none wrote to an actuator)"
    counts += [f"{brain[key]} {words}" for key, words in _RARE_COUNTS.items() if brain[key]]
    print(f"{name} ({brain['brain']}, {brain['executor']}): {', '.join(counts)}")
    for kind in ("latency", "thinking"):
        if (spread := brain[f"{kind}_ms"])["max"]:
            print(f"  {kind} in ms: " + ", ".join(f"{key} {ms:.2f}" for key, ms in spread.items()))
    for finding, value in brain["findings"].items():
        print(f"  {finding}: {value}")
