"""A game's state and the attributes beside it as plain data, for keyframes and the network."""

from types import FunctionType
from typing import Any

from .errors import InputError
from .game import Game
from .rng import objects_in
from .snapshots import attributes_of, beside_state, may_be_state, put_attributes
from .state import from_data, hidden_state, to_data


class GameData:
    """Turns one game into data and back. An attribute that data cannot rebuild is opaque, and is left out."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._is_data: dict[tuple[str, type], bool] = {}

    def attributes(self) -> dict[str, Any]:
        """Those beside the state that are not opaque."""
        return {name: held for name, held in beside_state(self._game).items() if self._survives(name, held)}

    def opaque(self) -> list[str]:
        return [name for name, held in beside_state(self._game).items() if not self._survives(name, held)]

    def save(self) -> tuple[Any, list[str]]:
        """The data, and the names of the attributes in it. One pass keeps what they share with the state."""
        state, attributes = self._game.state, self.attributes()
        return to_data([state, *attributes.values()], typed=True) if attributes else to_data(state), [
            *attributes
        ]

    def load(self, data: Any, names: list[str]) -> None:
        """Take what `save` gave, from an untrusted source. On an InputError the game is as it was."""
        game, own = self._game, self.attributes()
        if names:
            parts = from_data(data, (game.state, own, type(game)), typed=True)
            if (
                type(parts) is not list
                or len(parts) != 1 + len(names)
                or type(parts[0]) is not type(game.state)
            ):
                raise InputError("the data does not fit this game's state and attributes")
            state, *values = parts
        else:
            state, values = from_data(data, game.state), []
        for name in names:
            if not self._may_be_data(name) or (name not in own and name in attributes_of(game)):
                raise InputError(f"the data would replace the game's {name!r:.60}")
        game.state = state
        for name in own.keys() - names:
            delattr(game, name)
        put_attributes(game, dict(zip(names, values, strict=True)))

    def _may_be_data(self, name: str) -> bool:
        """Data is untrusted, so it never replaces a method."""
        game = self._game
        return may_be_state(game, name) and not isinstance(getattr(type(game), name, None), FunctionType)

    def _survives(self, name: str, value: Any) -> bool:
        key = name, type(value)
        if key not in self._is_data:
            game = self._game
            try:
                # Data names a function, but does not hold the variables that it has captured.
                whole = not any(
                    held is game or (type(held) is FunctionType and held.__closure__)
                    for held in objects_in(value)
                )
                whole = whole and self._may_be_data(name) and not hidden_state(value)
                if whole:
                    from_data(to_data(value, typed=True), (value, type(game)), typed=True)
            except Exception:
                whole = False
            self._is_data[key] = whole
        return self._is_data[key]
