"""Rewards: the weighted changes of some numbers in the state."""

from collections.abc import Callable, Mapping
from typing import Any

from ..core.errors import InputError
from ..core.paths import StatePath, compile_source
from ..core.sensors import field_at


class Rewards:
    """`weights` goes by path, and `expand` puts the key of the agent's element into a path."""

    def __init__(self, weights: Mapping[str, float], state: Any, expand: Callable[[str], str]) -> None:
        paths = [StatePath(state, expand(text)) for text in weights]
        for path in paths:
            if "*" in path.parts or field_at(path, {}).kind not in (int, float, bool):
                raise InputError(f'env.reward needs one number at each path, and "{path.text}" is not one')
        self._terms = [(weight, "{key}" in text) for text, weight in weights.items()]
        keys: list[Any] = []
        source = f"[{', '.join(path.source(keys, frozen=False) for path in paths)}]"
        self.read: Callable[[Any], list[Any]] = compile_source(
            "s", source, keys, lambda state: [path.peek(state) for path in paths]
        )
        """Gives the number at each path of a state."""

    def earned(self, state: Any, last: list[Any], present: bool = True) -> float:
        """The reward since the numbers were `last`, which is brought up to date.

        Unless the element is `present`, its own paths earn nothing, since they may lead to a neighbour.
        """
        earned, numbers = 0.0, self.read(state)
        if numbers != last:
            for (weight, own), now, before in zip(self._terms, numbers, last, strict=True):
                if now != before and now is not None and before is not None and (present or not own):
                    earned += weight * (float(now) - float(before))
            last[:] = numbers
        return earned
