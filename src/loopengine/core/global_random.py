"""Gives each world a seeded stream of its own from the global generators of `random` and `numpy.random`.

While a game's code runs, the world's state of a generator is swapped in, and afterwards the process gets its own
back. So brains, other worlds and the host program neither see nor disturb the game's stream.
"""

import pickle
import random
import sys
import threading
import weakref
from collections.abc import Mapping
from typing import Any

from .reach import reachable
from .rng import derive_seed

MODULES = ("random", "numpy.random")
_SWAPPING = threading.RLock()
_USED: weakref.WeakKeyDictionary[type, set[str]] = weakref.WeakKeyDictionary()
"""For each class of game, the modules whose global generator it draws from."""


def generators_used_by(*roots: Any) -> set[str]:
    """The modules whose global generator the code of these objects, classes or functions can reach."""
    found = {id(held) for held in reachable(*roots)}
    loaded = {name: sys.modules[name] for name in MODULES if name in sys.modules}
    return {name for name, module in loaded.items() if {id(module), id(module.seed.__self__)} & found}


def seed_globals(game: object, seed: int) -> None:
    """Seed the process's own generators, for a copy of a game that is stepped with no world around it."""
    with _SWAPPING:
        for name in _USED.get(type(game), ()):
            sys.modules[name].seed(derive_seed(seed, name))


class GlobalRandom:
    """A world's streams. Run the game's code inside `with`, whenever `needed` is true.

    A search of the game's code finds the generators that it uses. The first reset and the first tick also
    watch the others, for a library that draws on the game's behalf. After that, a game that uses none pays nothing.
    """

    def __init__(self, game: object) -> None:
        self._used = _USED.setdefault(type(game), set())
        self._trials = 2
        self._seed: int | None = None
        self._outer: dict[str, Any] = {}
        self._untouched: dict[str, bytes] = {}
        self.states: Mapping[str, Any] = {}
        """By module. The mapping is replaced and never changed, so a snapshot may keep it."""
        self.needed = True
        self.search(game)

    def search(self, game: object) -> None:
        self._used |= generators_used_by(game)

    def seed(self, seed: int | None) -> None:
        """Start the streams again. With None they start from where the process's own generators are."""
        self._seed, self.states = seed, {}

    def restore(self, states: Mapping[str, Any]) -> None:
        self.states = states
        if states:
            self._used.update(states)
            self.needed = True

    def __enter__(self) -> None:
        _SWAPPING.acquire()
        names = [name for name in MODULES if name in self._used or (self._trials and name in sys.modules)]
        self._outer = {name: _get(name) for name in names}
        for name in names:
            if name in self.states:
                _set(name, self.states[name])
            elif self._seed is not None:
                sys.modules[name].seed(derive_seed(self._seed, name))
        self._untouched = {name: pickle.dumps(_get(name)) for name in names if name not in self._used}

    def __exit__(self, *_: object) -> None:
        try:
            states = {name: _get(name) for name in self._outer}
            for name, outer in self._outer.items():
                _set(name, outer)
            self._used.update(n for n, before in self._untouched.items() if pickle.dumps(states[n]) != before)
            self.states = {name: state for name, state in states.items() if name in self._used}
            self._trials = max(0, self._trials - 1)
            self.needed = bool(self._trials or self._used)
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


def as_states(generators: list[Any]) -> dict[str, Any]:
    """The inverse of `as_generators`. Anything but those generators raises AttributeError or ValueError."""
    states = {}
    for one in generators:
        if type(one) is random.Random:
            states["random"] = one.getstate()
        elif (state := one.get_state(legacy=False))["bit_generator"] == "MT19937":
            states["numpy.random"] = state
        else:
            raise ValueError("numpy's global generator is a Mersenne Twister")
    return states


def _get(name: str) -> Any:
    return random.getstate() if name == "random" else sys.modules[name].get_state(legacy=False)


def _set(name: str, state: Any) -> None:
    (random.setstate if name == "random" else sys.modules[name].set_state)(state)
