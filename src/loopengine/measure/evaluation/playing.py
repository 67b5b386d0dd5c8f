"""One game of an evaluation, in a job's process."""

import logging
from collections.abc import Sequence
from typing import Any

from ...core.errors import RunError
from ...running import run
from ...scene.model import Scene
from ..jobs.task import Pulse

_COUNTS = ("decisions", "stale", "missed", "errors", "restarts")


def play(
    scene: Scene, seed: int, ticks: int | None, contested: Sequence[str], pulse: Pulse
) -> dict[str, Any]:
    """One game's record, which holds no timing, so that it is the same anywhere.

    In the `contested` slots, a brain that never writes anything fails.
    """
    quieten()
    report = run(scene, view="none", fast=True, ticks=ticks, seed=seed, stop=pulse)
    if report["ended"] == "interrupted":
        raise RunError("its own code interrupted the game")
    slots = {name: slot for name, slot in report.get("brains", {}).items() if "decisions" in slot}
    for name in contested:
        if name in slots and _silent(scene, name, slots[name]):
            raise RunError(
                f'the brain in slot "{name}" never answered: it wrote to no actuator in the whole game'
            )
    record = {key: report[key] for key in ("checksum", "result", "ticks", "ended", "inputs") if key in report}
    return record | {"brains": {name: {key: slot[key] for key in _COUNTS} for name, slot in slots.items()}}


def quieten() -> None:
    """Faults reach the report. Logged from every game too, they would bury the progress bar."""
    logging.getLogger("loopengine").disabled = True


def _silent(scene: Scene, name: str, slot: dict[str, Any]) -> bool:
    spec = scene.brains[name]
    had_its_chance = slot["requests"] and not (slot["stale"] or slot["missed"] or spec.slot.latency_ticks)
    return bool(
        spec.brain.plays and spec.slot.actuators and had_its_chance and slot["decisions"] == slot["empty"]
    )
