"""What an evaluation's workers do. An entrant's code runs here and nowhere else."""

import hashlib
import inspect
import json
import logging
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...core.errors import RunError
from ...loop.hosting import stamp
from ..jobs.bundles import Bundle, bundle
from ..jobs.processes import Pulse

if TYPE_CHECKING:
    from ...scene.model import Scene

PROCESS_START_SECONDS = 8
_COUNTS = ("decisions", "stale", "missed", "errors", "restarts")


class Survey(NamedTuple):
    """An entrant whose scene loads and whose brains start."""

    bundle: Bundle
    fingerprint: str
    """It changes with anything that could change the entrant's results."""
    stamps: object
    result: dict[str, Any]
    """The game's, before the first tick."""


def survey(source: Any, set: Sequence[str], brain: Sequence[str], hurried: bool, pulse: Pulse) -> Survey:
    """If `hurried`, it gets little more time to start than to decide, lest it keep a whole class waiting."""
    from ...scene.building import build_world
    from ...scene.loading import load_scene

    _quieten()
    scene = load_scene(source, set=set, brain=brain, seed=0)
    if hurried:
        pulse.allow(bundle(scene, with_files=False).seconds + PROCESS_START_SECONDS)
    made = bundle(scene)
    before = stamp(made.files)
    classes: list[type] = [scene.game]
    for spec in scene.brains.values():
        classes += [one.brain for one in (spec, spec.fallback) if one]
    digest = hashlib.blake2b(digest_size=16)
    digest.update(json.dumps([metadata.version("loopengine"), made.data], default=repr).encode())
    for file in sorted({*made.files, *(source for cls in classes for source in _sources(cls))}):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "blake2b").digest())
    return Survey(made, digest.hexdigest(), before, build_world(scene).result())


def play(
    scene: "Scene", seed: int, ticks: int | None, contested: Sequence[str], pulse: Pulse
) -> dict[str, Any]:
    """One game's record, which holds no timing, so that it is the same anywhere.

    In the `contested` slots, a brain that never writes anything fails.
    """
    from ...running import run

    _quieten()
    report = run(scene, view="none", fast=True, ticks=ticks, seed=seed, stop=pulse)
    if report["ended"] == "interrupted":
        raise RunError("its own code interrupted the game")
    brains = {name: slot for name, slot in report.get("brains", {}).items() if "decisions" in slot}
    for name in contested:
        if name in brains and _silent(scene, name, brains[name]):
            raise RunError(
                f'the brain in slot "{name}" never answered: it wrote to no actuator in the whole game'
            )
    return {
        key: report[key] for key in ("checksum", "result", "ticks", "ended", "inputs") if key in report
    } | {"brains": {name: {count: slot[count] for count in _COUNTS} for name, slot in brains.items()}}


def _silent(scene: "Scene", name: str, slot: dict[str, Any]) -> bool:
    spec = scene.brains[name]
    had_its_chance = slot["requests"] and not (slot["stale"] or slot["missed"] or spec.slot.latency_ticks)
    return bool(
        spec.brain.plays and spec.slot.actuators and had_its_chance and slot["decisions"] == slot["empty"]
    )


def _quieten() -> None:
    """Faults reach the report. Logged from every game too, they would bury the progress bar."""
    logging.getLogger("loopengine").disabled = True


def _sources(cls: type) -> list[Path]:
    """An installed game's or brain's code: its package, or else its module."""
    try:
        file = Path(inspect.getfile(cls))
    except (TypeError, OSError):
        return []
    files = file.parent.glob("*.py") if "." in cls.__module__ else [file]
    return [one for one in files if one.is_file()]
