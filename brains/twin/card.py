"""Model cards, which describe a folder of models, and the sizes that training and playing must agree on."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from .layout import RowLayout

VERSION = 1
SHIPPED = Path(__file__).parent / "models"
TWIN, REFERENCE = "twin.json", "reference.json"

STACK = 5
"""A stack is this many consecutive rows: the behaviour network's input for one step."""
WINDOW = 50 * STACK
"""The most rows of a rally that the behaviour network looks back on. At the limit, the older half is dropped."""
HABITS, HABIT_EVERY = 192, 20
"""A player's habits are computed from its last `HABITS` stacks, sampled every `HABIT_EVERY` ticks."""
HABIT_DOUBT = 8
"""habits = sum / (number of stacks + HABIT_DOUBT), so habits are near zero while little is known."""
REACH = 10
"""The behaviour network predicts the next change of command up to this many ticks ahead."""
STEERED_MS = 1000
"""How far ahead the behaviour network predicts the paddle's path."""
WARM_UP = 8
"""Rows that the physics and rules networks see before they run on their own."""
REFERENCE_STEPS = 20


class Scaling(msgspec.Struct):
    """Statistics of each column. The networks scale their own inputs, so they take and give the game's values."""

    mean: list[float]
    deviation: list[float]
    low: list[float] = []
    high: list[float] = []
    """The range that the networks saw, and clip their inputs to. Models without it do not clip."""


class TwinCard(msgspec.Struct):
    """The contents of twin.json."""

    version: int
    layout: RowLayout
    scaling: Scaling
    choices: Annotated[list[tuple[float, ...]], msgspec.Meta(min_length=1)]
    """The combinations of a player's commands that the behaviour network chooses among."""
    effects: list[tuple[float, ...]] | None
    """How far each choice moves the paddle in a tick, where the choice alone explains that."""
    training: dict[str, Any]
    matches: list[int] = []
    """The numbers of up to 1,000 training matches, so that `score` can warn when it meets one."""

    def __post_init__(self) -> None:
        seat, effects = self.layout.seats[0], self.effects
        if (
            any(len(choice) != len(seat.commands) for choice in self.choices)
            or (effects is not None and [len(e) for e in effects] != [len(seat.paddle)] * len(self.choices))
            or len(self.scaling.deviation) != len(self.layout.columns)
        ):
            raise ValueError("its choices, effects or scaling do not fit its layout")


class ReferenceCard(msgspec.Struct):
    """The contents of reference.json."""

    version: int
    layout: RowLayout
    scaling: Scaling
    rate: Annotated[float, msgspec.Meta(ge=0.1, le=10_000)]
    """The sample rate at which the network was trained and must run."""
    training: dict[str, Any]


def path_ticks(layout: RowLayout) -> int:
    """The length of a predicted path, in ticks."""
    return min(max(layout.ticks(STEERED_MS), 2), 128)
