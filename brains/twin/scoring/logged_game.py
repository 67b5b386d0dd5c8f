"""The real game, put where a row of the logs has it."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from loopengine import InputError, World
from loopengine.plugin import StatePath, ValidatedDecision

from ..layout import RowLayout
from ..values import numbers_of, sensors_for, value_of

Row = Sequence[float]


class LoggedGame:
    """There are two ways to a row.

    With a match's seed, it is played again from its logged commands, which gives the whole state. Without one,
    the logged paths are written over the start of a game.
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

    def row(self) -> tuple[float, ...]:
        return self._numbers(self._read(self.world.game.state, self.world.tick))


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
