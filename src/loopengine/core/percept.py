"""What a brain is given, and what it answers."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import msgspec

from .errors import suggest
from .frozen import FrozenDict


class Percept(FrozenDict):
    """An immutable copy of one tick: `percept[name]` is the reading of the sensor of that name."""

    __slots__ = ("tick",)
    tick: int
    """The tick that the readings show, counted from 0."""

    def __init__(self, tick: int, readings: Mapping[str, Any]) -> None:
        dict.update(self, readings)
        set_tick(self, tick)

    def __missing__(self, name: str) -> NoReturn:
        raise KeyError(f'this slot has no sensor "{name}"{suggest(name, self)}')

    def __reduce__(self) -> tuple[Any, ...]:
        return Percept, (self.tick, dict(self))


class Sensed(Percept):
    """A percept made from its readings alone, with no Python call, and then given its tick by `set_tick`."""

    __slots__ = ()
    __init__ = dict.__init__


class Batch(Percept):
    """One tick for many elements of a slot with `each`: `batch[name]` is a tuple with a reading for each element."""

    __slots__ = ("elements", "ids", "seeds")
    elements: tuple[Any, ...]
    """The index or key that each element has on this tick."""
    ids: tuple[int, ...]
    """A number for each element that stays with it when it moves, and that no other element ever gets."""
    seeds: tuple[int, ...]
    """The seed that each element's own brain would have been given."""

    def __init__(
        self,
        tick: int,
        readings: Mapping[str, Any],
        elements: tuple[Any, ...],
        ids: tuple[int, ...],
        seeds: tuple[int, ...],
    ) -> None:
        super().__init__(tick, readings)
        for name, value in ("elements", elements), ("ids", ids), ("seeds", seeds):
            vars(Batch)[name].__set__(self, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, (self.tick, dict(self), self.elements, self.ids, self.seeds)


set_tick = vars(Percept)["tick"].__set__


class Decision(msgspec.Struct, frozen=True):
    """A brain's answer. It is applied whole or not at all.

    `set` maps actuator names to values. One element of a collection is `"cells.3"`; an actuator with a `*`
    also takes a mapping from indexes to values, a sequence, or one plain value for every element.

    `plan` replaces the slot's running plan; an empty one cancels it. A step is an action's name, a pair
    `(name, arguments)` or an instance of the action. `restart` sends the running plan back to its first step.

    `chunk` is timed writes: by the offset in ticks after `percept.tick`, a mapping like `set`. Steps whose tick has
    passed when the answer lands collapse into one. A newer chunk replaces the rest of this one.

    `proven` is false for the best answer so far of a search that was cut short. `phases` says where the
    thinking time went, in milliseconds by phase. Both only reach the report.
    """

    set: Mapping[str, Any] = {}
    plan: Sequence[Any] | None = None
    restart: bool = False
    proven: bool = True
    phases: Mapping[str, float] | None = None
    chunk: Mapping[int, Mapping[str, Any]] | None = None


class BatchDecision(Decision, frozen=True):
    """The answer to a `Batch`. In `set` and in each step of `chunk`, an actuator takes `{element: value}`.

    Each element's writes are applied or refused by themselves. `faults` says why some elements got none.
    """

    faults: Mapping[Any, str] = {}
