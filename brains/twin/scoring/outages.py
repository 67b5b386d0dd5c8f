"""Outages cut from logs, and a fallback brain played through them by the real game."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from loopengine import Brain, Rng, RunError, Scene, World, build_engine, build_world
from loopengine.plugin import LogSource, Slot

from ..layout import RowLayout
from ..logged_game import LoggedGame, Row
from ..logs.folder import Segment
from ..logs.spans import rally_breaks, spans
from ..playing.network import Floats

WARM_UP_TICKS = 10_000
"""Each fallback that observes sees the match before an outage. One with no snapshot must be shown it anew each
time, and sees at most this many ticks: as long a match as `predictor record` plays."""


class SampledOutage(NamedTuple):
    """`row` is the last that the server had. The player's input is missing from the next tick on."""

    segment: int
    row: int
    seat: int
    first: int
    """The first row of its rally."""
    logged: int
    """For how many ticks the log goes on, with no stand-in's input."""
    in_rally: int
    """How many of those are of the same rally."""
    seed: int | None = None
    """Of its match, if that must be played again to get to the row."""


def draw_outages(
    layout: RowLayout, segments: Sequence[Segment], count: int, seed: int
) -> list[SampledOutage]:
    """Evenly spread over the rows, with seats taking turns."""
    found: list[SampledOutage] = []
    rng = Rng(seed)
    gap = max(1.0, sum(len(segment.rows) for segment in segments) / count)
    position = 0.0
    for index, segment in enumerate(segments):
        genuine = np.all(segment.genuine, 1)
        doubtful = ~genuine[1:] | ~genuine[:-1]
        logged, rallies = spans(doubtful), spans(doubtful | rally_breaks(layout, segment.rows))
        while position < len(segment.rows):
            place = position + rng.random() * min(gap, len(segment.rows) - position)
            # Rounding can put it just past the end.
            row = min(math.floor(place), len(segment.rows) - 1)
            if rallies.last[row] > row:
                ahead = int(logged.last[row]) - row, int(rallies.last[row]) - row
                found.append(
                    SampledOutage(index, row, len(found) % len(layout.seats), int(rallies.first[row]), *ahead)
                )
            position += gap
        position -= len(segment.rows)
    return found


def by_segment(outages: Iterable[SampledOutage]) -> Iterator[tuple[int, list[SampledOutage]]]:
    return (
        (index, list(group)) for index, group in itertools.groupby(outages, lambda outage: outage.segment)
    )


def rows_around(
    segments: Sequence[Segment], outages: Sequence[SampledOutage], before: int, after: int
) -> Floats:
    """As [outage, row, column]. The rally's first row, and the log's last, are repeated to fill up."""
    offsets = np.arange(1 - before, after + 1)
    return np.stack(
        [segments[o.segment].rows[np.clip(o.row + offsets, o.first, o.row + o.logged)] for o in outages]
    )


def held_commands(
    game: Scene, layout: RowLayout, segments: Sequence[Segment], outages: Sequence[SampledOutage], ticks: int
) -> Floats:
    """The game's own steps while every player holds its last command, as [outage, tick, column]."""
    logged, played = LoggedGame(build_world(game), layout), []
    for index, group in by_segment(outages):
        rows, replayed = segments[index].rows.tolist(), None
        for outage in group:
            logged.begin(outage.seed)
            if outage.seed is None:
                logged.set(rows[outage.row])
            else:
                if replayed:
                    logged.world.restore(replayed)
                for row in rows[logged.world.tick : outage.row + 1]:
                    logged.play(row)
                replayed = logged.world.snapshot()
            steps = np.vstack([rows[outage.row], logged.play_through([rows[outage.row]] * ticks)])
            played.append(steps[np.minimum(np.arange(1, ticks + 1), len(steps) - 1)].astype(np.float32))
    return np.stack(played)


class OutagePlayer:
    """One seat's fallback, in a world that follows the logs. The other seats give their logged commands.

    The fallback is driven just as a server drives it. `scene` has that one slot.
    """

    def __init__(self, scene: Scene, layout: RowLayout, seat: int) -> None:
        self._name = layout.seats[seat].name
        self._log = LogSource()
        self.engine = build_engine(scene, virtual=True, makers={self._name: self._make_slot})
        spec = scene.brains[self._name].fallback
        assert spec and self._slot.fallback
        self._world, self._label, self._stats = self.engine.world, spec.label, self._slot.fallback.pool.stats
        self._watches = spec.brain.observe is not Brain.observe or any(s.window for s in spec.slot.sensors)
        self._rewinds = spec.brain.snapshot is not Brain.snapshot
        self._game = LoggedGame(self._world, layout)
        self._others = [path for path in layout.commands if path not in layout.seats[seat].commands]

    def play(
        self, segment: Segment, outages: Sequence[SampledOutage], ticks: int
    ) -> Iterator[list[tuple[float, ...]]]:
        """For each outage of a segment, in order, the rows that the game goes through."""
        slot, world, game = self._slot, self._world, self._game
        rows, seen, streams = segment.rows.tolist(), 0, self._watches and self._rewinds
        replayed = None
        for number, outage in enumerate(outages):
            game.begin(outage.seed)
            if not (streams and number):
                slot.reset()
            if not streams:
                seen = max(0, outage.row - WARM_UP_TICKS) if self._watches else outage.row
            if outage.seed is not None:
                if replayed:
                    world.restore(replayed)
                for row in rows[world.tick : seen]:
                    game.play(row)
                replayed = world.snapshot()
            for index in range(seen, outage.row + 1):
                if outage.seed is None:
                    game.set(rows[index])
                else:
                    game.play(rows[index])
                world.tick = segment.first_tick + index + 1
                if index < outage.row:
                    self._log.entries = {world.tick: None}
                    slot.gather(world.game.state, world.tick, {})
            self._log.entries = {}
            seen, before = outage.row, slot.snapshot()
            played = [
                self._tick(row) for row in rows[outage.row + 1 : outage.row + 1 + min(ticks, outage.logged)]
            ]
            if self._stats.errors:
                raise RunError(f"{self._label} failed as a fallback: {self._stats.last_fault}")
            slot.restore(before)
            yield played + played[-1:] * (ticks - len(played))

    def _make_slot(self, spec: Any, world: World, mode: Any) -> Slot:
        self._slot = Slot(spec.untimed(), world, mode, self._log)
        return self._slot

    def _tick(self, row: Row) -> tuple[float, ...]:
        world = self._world
        decisions = {"": self._game.commands(row, self._others)}
        self._slot.gather(world.game.state, world.tick, decisions)
        world.advance(decisions)
        return self._game.row()
