"""The contract of a game."""

import copy
import pickle
from collections.abc import Mapping
from typing import Any, ClassVar

from .picture import Picture
from .plans import Action
from .rng import reseed_all
from .settings import Configurable


class Game(Configurable):
    """A game needs `reset` and `step`, and keeps everything that can change a result in `self.state`.

    Anything else on the object is a cache. `self.settings` is an instance of the nested `Settings` class.
    """

    state: Any
    tick_rate: ClassVar[float] = 60
    """Ticks a second, in scenes that name no rate."""
    actions: ClassVar[Mapping[str, type[Action]]] = {}
    """What plans are made of, by name."""
    _assigned_over = False

    def reset(self, seed: int) -> None:
        """Make `self.state` the start of a game. The same seed must give the same state."""
        raise NotImplementedError

    def step(self, dt: float) -> None:
        """Move the state on by one tick of `dt` seconds, using nothing but the state and the settings."""
        raise NotImplementedError

    @property
    def over(self) -> bool:
        """Whether the game has ended. A plain method or attribute does as well."""
        return self._assigned_over

    @over.setter
    def over(self, over: bool) -> None:
        self._assigned_over = over

    def result(self) -> dict[str, Any]:
        """The figures of the game so far, for the report."""
        return {}

    def draw(self) -> Picture | None:
        """What the state looks like. With None, views list the result instead."""
        return None

    def ranges(self) -> Mapping[str, tuple[float, float]]:
        """Inclusive bounds, by path, for fields whose range depends on the settings."""
        return {}

    def reseed(self, seed: int) -> None:
        """Make the future of a copy unlike the real game's, so that a simulation reveals no chance.

        Seeds anew every random generator in `state` and on the game. A game that holds chance which is drawn
        but still hidden, such as a shuffled deck, calls `super().reseed(seed)` and then draws that again.
        """
        reseed_all(self, seed)

    def snapshot(self) -> Any:
        """A copy of the state that later ticks cannot change. It never leaves the process."""
        try:
            return pickle.dumps(self.state, pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, AttributeError, TypeError):
            # Pickling is ten times faster, but cannot name a lambda or a class defined in a function.
            return [copy.deepcopy(self.state)]

    def restore(self, snapshot: Any) -> None:
        """Go back to a snapshot, which may be restored again later."""
        self.state = pickle.loads(snapshot) if type(snapshot) is bytes else copy.deepcopy(snapshot[0])
