"""Gives each world a seeded stream of its own from the global generators of `random` and `numpy.random`.

While a game's code runs, the world's state of a generator is swapped in, and afterwards the process gets its own
back. So brains, other worlds and the host program neither see nor disturb the game's stream.
"""

import importlib
import random
import sys
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .errors import InputError
from .frozen import comparable
from .reach import reachable
from .rng import GLOBAL_MODULES, derive_seed
from .snapshots import attributes_of

_SWAPPING = threading.RLock()


@dataclass
class _Usage:
    """What is known of a class of game. Simulations make many worlds, and only the first needs to find out."""

    modules: set[str] = field(default_factory=set)
    """The modules whose global generator the game draws from."""
    settled_for: Any = None
    """The settings with which a world has been searched and watched."""


_USAGE: weakref.WeakKeyDictionary[type, _Usage] = weakref.WeakKeyDictionary()


def generators_used_by(*roots: Any, seen: dict[int, Any] | None = None) -> set[str]:
    """The modules whose global generator the code of these objects, classes or functions can reach."""
    found = {id(held) for held in reachable(*roots, seen=seen)}
    return {
        name for name, one in _loaded().items() if {id(one), id(one.seed), id(one.random.__self__)} & found
    }


def _loaded() -> dict[str, Any]:
    """`import_module` waits for an import that another thread has begun."""
    return {name: importlib.import_module(name) for name in GLOBAL_MODULES if name in sys.modules}


def seed_globals(game: object, seed: int) -> None:
    """Seed the process's own generators, for a copy of a game that is stepped with no world around it."""
    with _SWAPPING:
        for name in _USAGE.get(type(game), _Usage()).modules:
            sys.modules[name].seed(derive_seed(seed, name))


class GlobalRandom:
    """A world's streams. Run the game's code inside `with`, whenever `needed` is true.

    A search of the game's code finds the generators that it uses. The first reset and the first ticks also
    watch the others, for a library that draws on the game's behalf. After that, a game that uses none pays nothing.
    """

    def __init__(self, game: Any) -> None:
        self._usage, self._settings = _USAGE.setdefault(type(game), _Usage()), getattr(game, "settings", game)
        self.used = self._usage.modules
        self.seeded = True
        """If false, the streams start from where the process's own generators are."""
        self._trials = 0 if self._usage.settled_for is self._settings else 3
        self._seed = 0
        self._searched: dict[int, Any] = {}
        self._outer: dict[str, Any] = {}
        self._untouched: dict[str, Any] = {}
        self.states: Mapping[str, Any] = {}
        """By module. The mapping is replaced and never changed, so a snapshot may keep it."""
        self.needed = bool(self._trials)
        """False while the streams are swapped in, and for a game that uses none."""
        self.search(game)

    def search(self, game: object) -> None:
        """Call this again after the first reset, for the objects that the game has made."""
        if self._trials:
            self.used |= generators_used_by(type(game), *attributes_of(game).values(), seen=self._searched)
        self.needed |= bool(self.used)

    def seed(self, seed: int) -> None:
        """Start the streams again."""
        self._seed, self.states, self._untouched = seed, {}, {}
        self.needed |= bool(self.used)

    def restore(self, states: Mapping[str, Any]) -> None:
        self.states = states
        if states:
            self.used.update(states)
            self.needed = True

    def __enter__(self) -> None:
        _SWAPPING.acquire()
        self.needed = False
        names = _loaded() if self._trials else self.used
        self._outer = {name: _get(name) for name in names}
        for name in names:
            if name in self.states:
                _set(name, self.states[name])
            elif self.seeded:
                sys.modules[name].seed(derive_seed(self._seed, name))
        # A stream that the game does not use starts every trial from the same seed.
        known = self._untouched if self.seeded else {}
        self._untouched = {name: known.get(name) or _get(name) for name in names if name not in self.used}

    def __exit__(self, *_: object) -> None:
        try:
            states = {name: _get(name) for name in self._outer}
            for name, outer in self._outer.items():
                _set(name, outer)
            self.used.update(n for n, before in self._untouched.items() if _differ(states[n], before))
            self.states = {name: state for name, state in states.items() if name in self.used}
            if self._trials == 1:
                self._usage.settled_for, self._searched = self._settings, {}
            self._trials = max(0, self._trials - 1)
            self.needed = bool(self._trials or self.used)
        finally:
            _SWAPPING.release()


def as_generators(states: Mapping[str, Any]) -> list[Any]:
    """`GlobalRandom.states` as generator objects, which have a data form that is checked on reading."""
    generators = []
    for name, state in states.items():
        one = random.Random(0) if name == "random" else sys.modules[name].RandomState(0)
        (one.setstate if name == "random" else one.set_state)(state)  # type: ignore[union-attr]
        generators.append(one)
    return generators


def as_states(generators: Any) -> dict[str, Any]:
    """The inverse of `as_generators`, for untrusted values. Raises InputError for anything else."""
    states = {}
    listed: list[Any] = generators if type(generators) is list else [None]
    for one in listed:
        if type(one) is random.Random:
            states["random"] = one.getstate()
        elif type(one) is getattr(sys.modules.get("numpy.random"), "RandomState", None) and "MT19937" in str(
            one
        ):
            states["numpy.random"] = one.get_state(legacy=False)
        else:
            raise InputError("the data holds no state of a global random generator")
    return states


def _differ(state: Any, other: Any) -> bool:
    """`random`'s state is a tuple of numbers, and numpy's a mapping that holds an array."""
    return bool(state != other if type(state) is tuple else comparable(state) != comparable(other))


def _get(name: str) -> Any:
    return random.getstate() if name == "random" else sys.modules[name].get_state(legacy=False)


def _set(name: str, state: Any) -> None:
    if name == "random":
        random.setstate(state)
        return
    if state["bit_generator"] == "MT19937":
        # numpy reads the key one number at a time, which is four times as fast from a list.
        state = state | {"state": state["state"] | {"key": state["state"]["key"].tolist()}}
    sys.modules[name].set_state(state)
