"""The two jobs of an evaluation, which run in worker processes: preparing an entrant, and playing a game."""

import contextlib
import hashlib
import inspect
import json
import logging
import uuid
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import RunError
from ...loop.worker import START_SECONDS
from ...recording.hazards import replay_hazards
from ...running import run
from ...scene.building import build_world
from ...scene.loading import Source, load_scene
from ...scene.model import Scene
from ..entrants import Entrant
from ..jobs.bundles import Bundle, bundle_of
from ..jobs.worker import Heartbeat
from .store import GameRecord, PlayedGame, Thinking

RANKED_START_SECONDS = 8
"""In a tournament, the time to start beyond `limits.seconds`. One hung entrant must not hold up a class."""
_COUNTS = ("decisions", "stale", "missed", "errors", "restarts")


class PreparedEntrant(NamedTuple):
    """An entrant whose scene loads and whose brains start."""

    bundle: Bundle
    fingerprint: str
    """A digest of the resolved scene, its declared files, and the code of its game and brains."""
    saved: list[tuple[int, int] | None]
    start_seconds: float
    result: dict[str, Any]
    """The game's result before the first tick."""
    hazards: list[str]
    """Why the game may not repeat."""

    @property
    def edited(self) -> bool:
        """Whether one of the files has been saved since the fingerprint was taken."""
        return [*map(_last_saved, self.bundle.files)] != self.saved


def prepare(
    source: Source, entrant: Entrant, script: str | None, ranked: bool, heartbeat: Heartbeat
) -> PreparedEntrant:
    """`script` is the program that called `evaluate`, which holds the classes of the module `__main__`."""
    _silence_log()
    scene = load_scene(source, set=entrant.set, brain=entrant.brain, seed=0)
    seconds = bundle_of(scene, with_files=False).seconds + (RANKED_START_SECONDS if ranked else START_SECONDS)
    heartbeat(0, seconds)
    bundle = bundle_of(scene)
    saved = [*map(_last_saved, bundle.files)]
    brains = [one.brain for spec in scene.brains.values() for one in (spec, spec.fallback) if one]
    code = [_source_files(cls, script) for cls in (scene.game, *brains)]
    digest = hashlib.blake2b(digest_size=16)
    digest.update(json.dumps([metadata.version("loopengine"), bundle.data], default=repr).encode())
    for file in sorted({*bundle.files}.union(*code)):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "blake2b").digest())
    # Nothing would show that a notebook's class has been edited, so its games are never reused.
    fingerprint = digest.hexdigest() if all(code) else uuid.uuid4().hex
    world, result = build_world(scene), {}
    # A result may well divide by the ticks played.
    with contextlib.suppress(Exception):
        result = world.result()
    return PreparedEntrant(bundle, fingerprint, saved, seconds, result, replay_hazards(world))


def play(
    scene: Scene,
    seed: int,
    ticks: int | None,
    contested: Sequence[str],
    seconds: tuple[float, float],
    heartbeat: Heartbeat,
) -> PlayedGame:
    """`seconds` are the limits for the start and for a tick. In the `contested` slots a brain has to act."""
    _silence_log()
    heartbeat(0, seconds[0])
    report = run(
        scene,
        view="none",
        fast=True,
        ticks=ticks,
        seed=seed,
        on_tick=lambda done: heartbeat(done, seconds[1]),
    )
    if report["ended"] == "interrupted":
        raise RunError("its own code interrupted the game")
    slots = {name: slot for name, slot in report["brains"].items() if "decisions" in slot}
    for name, slot in slots.items():
        for brain in filter(None, (slot, slot.get("fallback"))):
            # The brain was restarted without its memory, so the score is not the one that this seed gives.
            if brain["lost_workers"]:
                cause = next(
                    (one["cause"] for one in brain["faults"] if "process" in one["cause"]), "its process died"
                )
                raise RunError(f'the brain in slot "{name}" was lost: {cause}')
        if name in contested and _never_acted(scene, name, slot):
            raise RunError(
                f'the brain in slot "{name}" never answered: it wrote to no actuator in the whole game'
            )
    record = GameRecord(
        **{key: report[key] for key in ("checksum", "result", "ticks", "ended", "inputs") if key in report},
        brains={name: {key: slot[key] for key in _COUNTS} for name, slot in slots.items()},
    )
    return PlayedGame(record, {name: _thinking(scene, name, slot) for name, slot in slots.items()})


def _thinking(scene: Scene, name: str, slot: dict[str, Any]) -> Thinking:
    settings, ms = scene.brains[name].slot, slot["thinking_ms"]
    return Thinking(
        thinks=slot["thinks"],
        mean_ms=ms["mean"],
        max_ms=ms["max"],
        deadline_ms=settings.deadline.ms if settings.deadline else None,
        overruns=slot["overruns"],
        landed=slot["landed"],
        charged=settings.latency_ticks == "measured",
    )


def _never_acted(scene: Scene, name: str, slot: dict[str, Any]) -> bool:
    spec = scene.brains[name]
    had_its_chance = slot["requests"] and not (slot["stale"] or slot["missed"] or spec.slot.latency_ticks)
    return bool(
        spec.brain.plays and spec.slot.actuators and had_its_chance and slot["decisions"] == slot["empty"]
    )


def _silence_log() -> None:
    """Faults reach the report. If every game logged them too, they would bury the progress bar."""
    logging.getLogger("loopengine").disabled = True


def _last_saved(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _source_files(cls: type, script: str | None) -> list[Path]:
    """A game's or brain's code: its package, or else its module."""
    try:
        file = Path(inspect.getfile(cls))
    except (TypeError, OSError):
        file = Path(script if script and cls.__module__ == "__main__" else "")
        return [file] if file.is_file() else []
    files = file.parent.rglob("*.py") if "." in cls.__module__ else [file]
    return [one for one in files if one.is_file()]
