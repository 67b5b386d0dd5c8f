"""Outages cut from logs, and a fallback brain played through them by the real game."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from loopengine import (
    Brain,
    Checked,
    Crew,
    InputError,
    Rng,
    RunError,
    Scene,
    Slot,
    StatePath,
    World,
    build_engine,
)

from ..layout import Layout
from ..logs.folder import Stretch
from ..logs.spans import rally_breaks, spans
from ..playing.models import Floats
from ..values import numbers_of, sensors_for, value_of

WARM_UP_TICKS = 250
"""What a fallback that observes, but has no snapshot, is shown before each outage."""


class Outage(NamedTuple):
    """`row` is the last that the server had. The player's input is missing from the next tick on."""

    stretch: int
    row: int
    seat: int
    first: int
    """The first row of its rally."""
    logged: int
    """For how many ticks the log goes on, with no stand-in's input."""
    in_rally: int
    """How many of those are of the same rally."""


def draw_outages(layout: Layout, stretches: Sequence[Stretch], count: int, seed: int) -> list[Outage]:
    """Evenly spread over the rows, with seats taking turns."""
    found: list[Outage] = []
    rng = Rng(seed)
    gap = max(1.0, sum(len(stretch.rows) for stretch in stretches) / count)
    position = 0.0
    for index, stretch in enumerate(stretches):
        genuine = np.all(stretch.genuine, 1)
        doubtful = ~genuine[1:] | ~genuine[:-1]
        logged, rallies = spans(doubtful), spans(doubtful | rally_breaks(layout, stretch.rows))
        while position < len(stretch.rows):
            row = math.floor(position + rng.random() * min(gap, len(stretch.rows) - position))
            if rallies.last[row] > row:
                ahead = int(logged.last[row]) - row, int(rallies.last[row]) - row
                found.append(
                    Outage(index, row, len(found) % len(layout.seats), int(rallies.first[row]), *ahead)
                )
            position += gap
        position -= len(stretch.rows)
    return found


def rows_around(stretches: Sequence[Stretch], outages: Sequence[Outage], before: int, after: int) -> Floats:
    """As [outage, row, column]. The rally's first row, and the log's last, are repeated to fill up."""
    offsets = np.arange(1 - before, after + 1)
    return np.stack(
        [stretches[o.stretch].rows[np.clip(o.row + offsets, o.first, o.row + o.logged)] for o in outages]
    )


def _writer(state: Any, path: str) -> Callable[[Any, Any], None]:
    """Sets a logged path, in a frozen object too. A read-only property follows from the others."""
    found = StatePath(state, path)
    if found.member.writable:
        return found.write
    if found.member.computed:
        return lambda state, value: None
    if len(found.parts) == 1:
        raise InputError(f'score sets the game from the logs, and "{path}" cannot be written')
    above = path.rpartition(".")[0]
    peek, write = StatePath(state, above).peek, _writer(state, above)

    def replace(state: Any, value: Any) -> None:
        holder = copy.copy(peek(state))
        object.__setattr__(holder, found.parts[-1], value)
        write(state, holder)

    return replace


class _Absent(Slot):
    """A slot whose player is gone."""

    def __init__(self, spec: Any, world: World, mode: Any) -> None:
        self._crew = Crew(spec.fallback, world, mode, is_fallback=True)
        self.fallback, self.tally = self._crew.fallback(), self._crew.tally

    def thinkers(self) -> Iterator[Any]:
        yield self.fallback.thinker

    def close(self, until: Callable[[], float]) -> None:
        self._crew.close({None: self.fallback.thinker}, until)


class Stage:
    """One seat's fallback, in a world that is set from the logs. The other seats give their logged commands.

    The fallback is driven just as a server drives it. `scene` has that one slot.
    """

    def __init__(self, scene: Scene, layout: Layout, seat: int) -> None:
        self._name = layout.seats[seat].name
        self.engine = build_engine(scene, virtual=True, makers={self._name: _Absent})
        slot, spec = self.engine.slots[self._name], scene.brains[self._name].fallback
        assert isinstance(slot, _Absent) and spec
        self._slot, self._world, self._label = slot, self.engine.world, spec.label
        self._watches = spec.brain.observe is not Brain.observe or any(s.window for s in spec.slot.sensors)
        self._rewinds = spec.brain.snapshot is not Brain.snapshot
        state = self._world.game.state
        sensors = sensors_for(layout, state)
        self._read, self._numbers = sensors.read, numbers_of(sensors.fields, layout.columns)
        self._values = [value_of(sensors.fields[path]) for path in layout.columns]
        self._writers = [_writer(state, path) for path in layout.columns]
        others = [path for path in layout.commands if path not in layout.seats[seat].commands]
        self._others = list(zip(others, layout.places(others), strict=True))
        self._start = self._world.snapshot()

    def play(
        self, stretch: Stretch, outages: Sequence[Outage], ticks: int
    ) -> Iterator[list[tuple[float, ...]]]:
        """For each outage of a stretch, in order, the rows that the game goes through."""
        fallback, rows, seen = self._slot.fallback, stretch.rows.tolist(), 0
        streams = self._watches and self._rewinds
        fallback.reset()
        for outage in outages:
            if not streams:
                fallback.reset()
                seen = max(0, outage.row - WARM_UP_TICKS) if self._watches else outage.row
            self._world.restore(self._start)
            for index in range(seen, outage.row):
                fallback.gather(self._set(rows[index]), stretch.first_tick + index + 1, False)
            seen, before = outage.row, fallback.snapshot()
            self._set(rows[outage.row])
            self._world.tick = stretch.first_tick + outage.row + 1
            played = [
                self._tick(row) for row in rows[outage.row + 1 : outage.row + 1 + min(ticks, outage.logged)]
            ]
            if self._slot.tally.errors:
                raise RunError(f"{self._label} failed as a fallback: {self._slot.tally.last_fault}")
            fallback.restore(before)
            yield played + played[-1:] * (ticks - len(played))

    def _set(self, row: Sequence[float]) -> Any:
        state = self._world.game.state
        for write, value, number in zip(self._writers, self._values, row, strict=True):
            write(state, value(number))
        return state

    def _tick(self, row: Sequence[float]) -> tuple[float, ...]:
        world = self._world
        decisions = {"": Checked({path: self._values[place](row[place]) for path, place in self._others})}
        if decision := self._slot.fallback.gather(world.game.state, world.tick, True):
            decisions[self._name] = decision
        world.advance(decisions)
        return self._numbers(self._read(world.game.state, world.tick))
