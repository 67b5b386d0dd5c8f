"""The contract of a game."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from . import snapshots
from .global_random import seed_globals
from .picture import Picture
from .plans import Action
from .rng import reseed_all
from .settings import Configurable


class Game(Configurable):
    """A game needs `reset` and `step`, and keeps everything that can change a result in `self.state`.

    Brains and checksums see only `state`. The game's other attributes are saved and restored along with it,
    unless `caches` names them. `self.settings` is an instance of the nested `Settings` class.
    """

    state: Any
    tick_rate: ClassVar[float] = 60
    """Ticks a second, in scenes that name no rate."""
    actions: ClassVar[Mapping[str, type[Action]]] = {}
    """What plans are made of, by name."""
    caches: ClassVar[Collection[str]] = ()
    """Names of attributes that need no saving, because they never change or never affect a result."""
    assets: ClassVar[Collection[str]] = ()
    """Image and sound files, or glob patterns, that the game's source does not spell out. They are checked before
    the first tick, and copied with the scene."""
    _assigned_over = False

    @classmethod
    def tick_rate_for(cls, settings: Any) -> float:
        """Ticks a second in scenes that name no rate, for a game whose rate depends on its settings."""
        return cls.tick_rate

    @classmethod
    def code_settings(cls, given: Mapping[str, Any]) -> Collection[str]:
        """The keys among unvalidated settings whose values would make the game import or run code.

        A recording or a server may not set these. Only the user's own scene may.
        """
        return ()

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
        seed_globals(self, seed)

    def snapshot(self) -> Any:
        """A copy of the game's progress that later ticks cannot change. It may be sent to a worker process."""
        return snapshots.take(self)

    def restore(self, snapshot: Any) -> None:
        """Go back to a snapshot, which may be restored again later, or into another game of this class."""
        snapshots.restore(self, snapshot)
