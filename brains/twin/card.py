"""What a folder of models says about itself, and the shapes that training and playing agree on."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from .layout import RowLayout

VERSION = 1
SHIPPED = Path(__file__).parent / "models"
TWIN, REFERENCE = "twin.json", "reference.json"

STACK = 5
"""Rows that the behaviour network takes in one step."""
WINDOW = 50 * STACK
"""The most rows of a rally that it looks back on. When they are reached, the older half is dropped."""
HABITS, HABIT_EVERY = 192, 20
"""How many stacks of a player's own play it is given as habits, and the ticks from one to the next."""
HABIT_DOUBT = 8
"""Habits are a sum divided by the count of stacks plus this, so they shrink where little is known."""
REACH = 10
"""Ticks within which it foretells the next change of command."""
STEERED_MS = 1000
"""For how long it foretells the paddle's path."""
WARM_UP = 8
"""Rows that the physics and rules networks see before they run on their own."""
REFERENCE_STEPS = 20


class Scaling(msgspec.Struct):
    """By column. The networks apply it themselves, so they take and give plain values."""

    mean: list[float]
    deviation: list[float]
    low: list[float] = []
    high: list[float] = []
    """The range that the networks saw, and clip their inputs to. Models without it do not clip."""


class TwinCard(msgspec.Struct):
    version: int
    layout: RowLayout
    scaling: Scaling
    choices: Annotated[list[tuple[float, ...]], msgspec.Meta(min_length=1)]
    """The combinations of a player's commands that the behaviour network chooses among."""
    effects: list[tuple[float, ...]] | None
    """How far each choice moves the paddle in a tick, where the choice alone explains that."""
    training: dict[str, Any]
    matches: list[int] = []
    """Some of those that it was trained on, by which `score` knows its own logs."""

    def __post_init__(self) -> None:
        seat, effects = self.layout.seats[0], self.effects
        if (
            any(len(choice) != len(seat.commands) for choice in self.choices)
            or (effects is not None and [len(e) for e in effects] != [len(seat.paddle)] * len(self.choices))
            or len(self.scaling.deviation) != len(self.layout.columns)
        ):
            raise ValueError("its choices, effects or scaling do not fit its layout")


class ReferenceCard(msgspec.Struct):
    version: int
    layout: RowLayout
    scaling: Scaling
    rate: Annotated[float, msgspec.Meta(ge=0.1, le=10_000)]
    """The sample rate that did better."""
    training: dict[str, Any]


def path_ticks(layout: RowLayout) -> int:
    return min(max(layout.ticks(STEERED_MS), 2), 128)
