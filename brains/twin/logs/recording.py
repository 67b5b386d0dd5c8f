"""Writes logs by playing new games."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from loopengine import InputError, Rng, RunError, Scene, World, build_engine, load_scene
from loopengine.plugin import Job, ValidatedDecision, derive_seed, open_runner

from ..layout import RowLayout
from ..values import numbers_of, sensors_for
from .folder import SHARD_ROWS, Segment, open_logs, shard_text, single_precision
from .section import layout_of

LONGEST_MATCH = 10_000
_CANDIDATE = "_player-"


class RowLogger:
    """An engine listener that collects a row after each tick."""

    def __init__(self, layout: RowLayout, world: World) -> None:
        self._world, self._layout = world, layout
        sensors = sensors_for(layout, world.game.state)
        self._read, self._numbers = sensors.read, numbers_of(sensors.fields, layout.columns)
        self._own = {seat.name: True for seat in layout.seats}
        self._rows: list[tuple[Any, ...]] = []
        self._genuine: list[bool] = []

    def __len__(self) -> int:
        return len(self._rows)

    def note(self, tick: int, decisions: Mapping[str, ValidatedDecision]) -> None:
        own = self._own
        for slot, decision in decisions.items():
            if slot in own:
                own[slot] = not decision.stand_in
        self._rows.append(self._numbers(self._read(self._world.game.state, tick)))
        self._genuine += own.values()

    def take(self, match: int, players: Sequence[str]) -> Segment:
        """The rows since the last call."""
        rows = single_precision(self._rows, self._layout, f"{self._layout.game}'s state")
        genuine = np.array(self._genuine).reshape(len(rows), -1)
        self._rows, self._genuine = [], []
        return Segment(match, self._world.tick - len(rows), tuple(players), rows, genuine)


def record(
    scene: Scene,
    rows: int,
    out: Path,
    players: Sequence[Any] = (),
    *,
    append: bool = False,
    longest: int = LONGEST_MATCH,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str, int, int], object] = lambda *_: None,
) -> dict[str, Any]:
    """Play until there are that many rows. With `players`, each seat of each match draws one of them.

    A match is cut off after `longest` ticks.
    """
    layout = layout_of(scene)
    pooled = with_pool(scene, layout.seats[0].name, players)
    # Even small logs need enough matches to hold some out.
    longest = min(longest, max(rows // 10, 200))
    sizes = [min(SHARD_ROWS, rows - done) for done in range(0, rows, SHARD_ROWS)]
    matches = 0
    with (
        open_logs(out, scene, layout, append) as writer,
        open_runner(workers=workers, scheduler=scheduler) as runner,
    ):
        jobs = (
            Job(play_shard, pooled, (writer.first_shard + number, size, longest), number)
            for number, size in enumerate(sizes)
        )
        for job, outcome in runner.run(jobs, ordered=True):
            count, texts = outcome.result()
            writer.write(job.key, texts)
            matches += count
            progress("recording", job.key + 1, len(sizes))
    return {"out": str(out), "rows": rows, "matches": matches, "shards": len(sizes), "seed": scene.seed}


def with_pool(scene: Scene, seat: str, players: Sequence[Any]) -> Scene:
    """The scene plus one slot for each player, wired like `seat`. As slots, their files travel to a cluster."""
    slots = {}
    for index, player in enumerate(players):
        brain = load_scene(scene, brain={seat: player}).data()["brains"][seat]
        brain.pop("fallback", None)
        slots[f"brains.{_CANDIDATE}{index}"] = brain | {"vars": {**brain.get("vars", {}), "slot": seat}}
    return load_scene(scene, set=slots)


def play_shard(pooled: Scene, shard: int, rows: int, longest: int) -> tuple[int, dict[str, bytes]]:
    """Play one shard's matches. Return their count and the shard's files."""
    data = pooled.data()
    pool = [data["brains"].pop(name) for name in pooled.brains if name.startswith(_CANDIDATE)]
    for brain in pool:
        del brain["vars"]["slot"]
    scene = load_scene(data)
    layout = layout_of(scene)
    segments = list(_matches(scene, layout, pool, derive_seed(scene.seed, f"shard {shard}"), rows, longest))
    return len(segments), shard_text(layout, segments)


def _matches(
    scene: Scene, layout: RowLayout, pool: Sequence[Any], shard_seed: int, rows: int, longest: int
) -> Iterator[Segment]:
    names, line_up = [seat.name for seat in layout.seats], None
    with contextlib.ExitStack() as running:
        for number in itertools.count():
            seed = derive_seed(shard_seed, f"match {number}")
            draw = Rng(seed)
            drawn = {name: draw.choice(pool) for name in names if pool}
            if drawn != line_up:
                running.close()
                line_up, cast = drawn, load_scene(scene, brain=drawn)
                engine = running.enter_context(build_engine(cast, virtual=True))
            engine.reset(seed)
            logger = RowLogger(layout, engine.world)
            engine.listeners[:] = [logger.note]
            for _ in range(min(longest, rows)):
                if engine.over:
                    break
                engine.tick()
            if failure := engine.failure():
                raise RunError(failure)
            if not logger:
                raise InputError(f"{layout.game} is over before its first tick")
            rows -= len(logger)
            yield logger.take(seed, [_player(cast, name, seed) for name in names])
            if not rows:
                return


def _player(scene: Scene, slot: str, seed: int) -> str:
    """A player's name. A brain with a `style` setting is another player for each style, such as `bot#3`."""
    spec = scene.brains[slot]
    if "style" not in type(spec.settings).model_fields or not isinstance(
        style := vars(spec.settings)["style"], int | None
    ):
        return spec.label
    return f"{spec.label}#{derive_seed(seed, slot) if style is None else style}"
