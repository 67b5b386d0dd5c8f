"""Outages cut from logs, and a fallback brain played through them by the real game."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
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


def starting_worlds(
    game: Scene, layout: RowLayout, segments: Sequence[Segment], outages: Sequence[SampledOutage]
) -> dict[SampledOutage, Any]:
    """A snapshot of the world at each outage's row. All predictors share them, so a match is replayed only once."""
    logged, starts = LoggedGame(build_world(game), layout), {}
    for index, group in by_segment(outages):
        segment, replayed = segments[index], None
        for outage in group:
            logged.begin(outage.seed)
            if outage.seed is None:
                logged.set(segment.rows[outage.row].tolist())
                logged.world.tick = segment.first_tick + outage.row + 1
            else:
                if replayed:
                    logged.world.restore(replayed)
                for row in segment.rows[logged.world.tick : outage.row + 1].tolist():
                    logged.play(row)
                replayed = logged.world.snapshot()
            starts[outage] = logged.world.snapshot()
    return starts


def held_commands(game: Scene, layout: RowLayout, starts: Iterable[Any], ticks: int) -> Floats:
    """The game's own steps while every player holds its last command, as [outage, tick, column]."""
    logged, played = LoggedGame(build_world(game), layout), []
    for start in starts:
        logged.world.restore(start)
        row = logged.row()
        steps = np.vstack([row, logged.play_through([row] * ticks)])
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
        self, segment: Segment, starts: Mapping[SampledOutage, Any], ticks: int
    ) -> Iterator[list[tuple[float, ...]]]:
        """For each outage of a segment, in order, the rows that the game goes through from its starting world."""
        slot, previous = self._slot, None
        for outage, start in starts.items():
            if not (previous and self._watches and self._rewinds):
                slot.reset()
                previous = None
            if self._watches:
                seen = (
                    previous.row if previous else 0 if self._rewinds else max(0, outage.row - WARM_UP_TICKS)
                )
                self._watch(
                    segment,
                    outage,
                    seen,
                    starts[previous] if previous and previous.seed == outage.seed else None,
                )
            self._world.restore(start)
            previous, before = outage, slot.snapshot()
            rows = segment.rows[outage.row + 1 : outage.row + 1 + min(ticks, outage.logged)]
            played = [self._tick(row) for row in rows.tolist()]
            if self._stats.errors:
                raise RunError(f"{self._label} failed as a fallback: {self._stats.last_fault}")
            slot.restore(before)
            yield played + played[-1:] * (ticks - len(played))

    def _watch(self, segment: Segment, outage: SampledOutage, first: int, at_first: Any) -> None:
        """Show the fallback the rows from `first` up to the outage's. `at_first` is the world there, if known."""
        world, game = self._world, self._game
        game.begin(outage.seed)
        if at_first:
            world.restore(at_first)
        for index, row in enumerate(segment.rows[first : outage.row].tolist(), first):
            if outage.seed is None:
                game.set(row)
                world.tick = segment.first_tick + index + 1
            else:
                for earlier in segment.rows[world.tick : index + 1].tolist():
                    game.play(earlier)
            self._log.entries = {world.tick: None}
            self._slot.gather(world.game.state, world.tick, {})
        self._log.entries = {}

    def _make_slot(self, spec: Any, world: World, mode: Any) -> Slot:
        self._slot = Slot(spec.untimed(), world, mode, self._log)
        return self._slot

    def _tick(self, row: Row) -> tuple[float, ...]:
        world = self._world
        decisions = {"": self._game.commands(row, self._others)}
        self._slot.gather(world.game.state, world.tick, decisions)
        world.advance(decisions)
        return self._game.row()
