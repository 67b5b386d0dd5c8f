"""The real game, put into the state that a row of the logs describes."""

import contextlib
import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopengine import InputError, World
from loopengine.plugin import StatePath, ValidatedDecision

from .layout import RowLayout
from .values import numbers_of, sensors_for, value_of

Row = Sequence[float]


class LoggedGame:
    """Brings a world to a logged row in one of two ways.

    `begin(seed)` and `play` replay a match from its commands, which gives the whole state. `begin(None)` and `set`
    write the logged paths over a new game, which needs no seed but misses state that is not logged.
    """

    def __init__(self, world: World, layout: RowLayout) -> None:
        self.world, self._layout = world, layout
        state = world.game.state
        sensors = sensors_for(layout, state)
        self._read, self._numbers = sensors.read, numbers_of(sensors.fields, layout.columns)
        self._values = {path: value_of(sensors.fields[path]) for path in layout.columns}
        self._places = {path: place for place, path in enumerate(layout.columns)}
        self._writers = [(_writer(state, path), self._values[path]) for path in layout.columns]
        self._starts: dict[int | None, Any] = {None: world.snapshot()}

    def begin(self, seed: int | None) -> None:
        world = self.world
        if seed is not None and seed not in self._starts:
            # Brains take their seeds from the world's, and a stand-in must not be told the player's.
            kept = world.seed
            world.reset(seed)
            world.seed = kept
            self._starts = {None: self._starts[None], seed: world.snapshot()}
        world.restore(self._starts[seed])

    def set(self, row: Row) -> None:
        state = self.world.game.state
        for (write, value), number in zip(self._writers, row, strict=True):
            write(state, value(number))

    def commands(self, row: Row, paths: Iterable[str]) -> ValidatedDecision:
        return ValidatedDecision({path: self._values[path](row[self._places[path]]) for path in paths})

    def play(self, row: Row) -> None:
        """One tick, with the commands of that row."""
        self.world.advance({"": self.commands(row, self._layout.commands)})

    def play_through(self, rows: Iterable[Row]) -> NDArray[np.float64]:
        """Play the commands of `rows`, and return the rows that result. They end early if the game fails."""
        played = []
        # A game may well fail in a state that it never was in.
        with contextlib.suppress(Exception):
            for row in rows:
                self.play(row)
                played.append(self.row())
        return np.array(played, float).reshape(-1, len(self._layout.columns))

    def row(self) -> tuple[float, ...]:
        return self._numbers(self._read(self.world.game.state, self.world.tick))


def _writer(state: Any, path: str) -> Callable[[Any, Any], None]:
    """A function that sets a logged path, even inside a frozen object. It skips read-only properties."""
    found = StatePath(state, path)
    if found.member.writable:
        return found.write
    if found.member.computed:
        return lambda state, value: None
    if len(found.parts) == 1:
        raise InputError(f'the game is set from the logs, and "{path}" cannot be written')
    above = path.rpartition(".")[0]
    peek, write = StatePath(state, above).peek, _writer(state, above)

    def replace(state: Any, value: Any) -> None:
        holder = copy.copy(peek(state))
        object.__setattr__(holder, found.parts[-1], value)
        write(state, holder)

    return replace
