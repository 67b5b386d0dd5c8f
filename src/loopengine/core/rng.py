"""Randomness that fits in a game's state."""

import bisect
import gc
import hashlib
import itertools
import logging
import math
import random
import sys
import types
from collections.abc import Iterator, MutableSequence, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")
GLOBAL_MODULES = ("random", "numpy.random")
"""The modules that have a global generator."""
_MASK = (1 << 64) - 1
_PLAIN = frozenset({bool, int, float, str, bytes, type(None)})
_PROCESS_WIDE = (type, types.ModuleType, types.FrameType, logging.Logger)


@dataclass(slots=True)
class Rng:
    """SplitMix64. Its whole state is one integer, so copying, sending and comparing it cost nothing."""

    state: int = 0

    def bits(self) -> int:
        """64 random bits."""
        self.state = z = (self.state + 0x9E3779B97F4A7C15) & _MASK
        z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
        z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & _MASK
        return z ^ (z >> 31)

    def random(self) -> float:
        """A float from 0 up to, and without, 1."""
        return (self.bits() >> 11) * 2.0**-53

    def below(self, bound: int) -> int:
        """An integer from 0 up to, and without, `bound`."""
        return (self.bits() * bound) >> 64

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        """One of `range(start, stop, step)`, or of `range(start)`."""
        return self.choice(range(0, start, step) if stop is None else range(start, stop, step))

    def randint(self, low: int, high: int) -> int:
        """An integer from `low` up to, and with, `high`."""
        return self.randrange(low, high + 1)

    def uniform(self, low: float, high: float) -> float:
        """A float from `low` to `high`."""
        return low + (high - low) * self.random()

    def gauss(self, mean: float = 0.0, deviation: float = 1.0) -> float:
        """A normally distributed float."""
        radius = math.sqrt(-2.0 * math.log(1.0 - self.random()))
        return mean + deviation * radius * math.cos(math.tau * self.random())

    def choice(self, options: Sequence[T]) -> T:
        """One element of a sequence."""
        if not len(options):
            raise IndexError(f"there is nothing to choose from in {options!r}")
        return options[self.below(len(options))]

    def choices(self, options: Sequence[T], weights: Sequence[float] | None = None, *, k: int = 1) -> list[T]:
        """`k` of the options, which may repeat."""
        if weights is None:
            return [self.choice(options) for _ in range(k)]
        if len(weights) != len(options) or not 0 < sum(weights) < math.inf or min(weights) < 0:
            raise ValueError(
                f"each option needs a weight of 0 or more, and one must be above 0: {weights!r:.80}"
            )
        sums = list(itertools.accumulate(weights))
        return [options[bisect.bisect(sums, self.random() * sums[-1], hi=len(sums) - 1)] for _ in range(k)]

    def sample(self, options: Sequence[T], k: int) -> list[T]:
        """`k` of the options, none of them twice."""
        if not 0 <= k <= len(options):
            raise ValueError(f"cannot take {k} of {len(options)} options")
        # The first steps of a shuffle that keeps only what has moved, so a huge range costs nothing.
        moved: dict[int, int] = {}
        taken = []
        for first in range(k):
            other = first + self.below(len(options) - first)
            taken.append(options[moved.get(other, other)])
            moved[other] = moved.get(first, first)
        return taken

    def shuffle(self, items: MutableSequence[T]) -> None:
        """Shuffle in place."""
        for last in range(len(items) - 1, 0, -1):
            other = self.below(last + 1)
            items[last], items[other] = items[other], items[last]


def derive_seed(seed: int, name: str) -> int:
    """A seed for `name` that is the same in every process. It has 31 bits, which every library takes."""
    return int.from_bytes(hashlib.blake2b(f"{seed}/{name}".encode(), digest_size=4).digest()) >> 1


def reseed_all(root: object, seed: int) -> None:
    """Give a new seed to each `Rng`, `random.Random` and numpy generator that `root` holds, however deeply.

    The new seeds depend only on `seed` and on the order in which the generators are found.
    """
    numpy = sys.modules.get("numpy.random")
    kinds: Any = (Rng, random.Random, *((numpy.BitGenerator, numpy.RandomState) if numpy else ()))
    seeds = Rng(seed & _MASK)
    for held in objects_in(root):
        if not isinstance(held, kinds):
            continue
        if isinstance(held, Rng):
            held.state = seeds.bits()
        elif isinstance(held, random.Random):
            held.seed(seeds.bits())
        elif numpy and isinstance(held, numpy.RandomState):
            # Its bit generator is found by itself. This drops the normal deviate that it has drawn ahead.
            held.set_state(held.get_state(legacy=False) | {"has_gauss": 0, "gauss": 0.0})
        else:
            held.state = type(held)(seeds.bits()).state


def objects_in(root: object) -> Iterator[Any]:
    """Each object that `root` holds, once, depth first. Classes, modules and loggers are not entered."""
    array = getattr(sys.modules.get("numpy"), "ndarray", ())
    waiting: list[Any] = [root]
    seen: dict[int, Any] = {}
    while waiting:
        held = waiting.pop()
        if id(held) in seen or isinstance(held, _PROCESS_WIDE):
            continue
        seen[id(held)] = held
        yield held
        if isinstance(held, types.FunctionType):
            parts = [held.__closure__, held.__defaults__]
        elif isinstance(held, array):
            parts = list(held.flat) if held.dtype == object else []
        else:
            parts = gc.get_referents(held)
        waiting += [part for part in parts if type(part) not in _PLAIN]
