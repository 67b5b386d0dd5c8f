"""Rewards: the weighted changes of some numbers in the state."""

from collections.abc import Callable, Sequence
from typing import Any

Term = tuple[Callable[[Any], Any], float]
"""A function that reads one number from a state, and the weight of that number."""


class Rewards:
    def __init__(self, terms: Sequence[Term]) -> None:
        self._terms = [(index, read, weight) for index, (read, weight) in enumerate(terms)]

    def read(self, state: Any) -> list[Any]:
        return [read(state) for _, read, _ in self._terms]

    def earned(self, state: Any, last: list[Any]) -> float:
        """The reward since the numbers were `last`. That list is brought up to date."""
        earned = 0.0
        for index, read, weight in self._terms:
            now, before = read(state), last[index]
            if now != before:
                last[index] = now
                if now is not None and before is not None:
                    earned += weight * (float(now) - float(before))
        return earned
