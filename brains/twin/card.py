"""Model cards, which describe a folder of models, and the sizes that training and playing must agree on."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from .layout import RowLayout

TWIN_VERSION, REFERENCE_VERSION = 2, 1
SHIPPED = Path(__file__).parent / "models"
"""It holds a folder of models for each bundled game."""
TWIN, REFERENCE = "twin.json", "reference.json"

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
    continuous: list[int] = []
    """The indexes of a player's commands that take any value in a range. They are 0 in `choices`."""
    units: list[Annotated[float, msgspec.Meta(gt=0)]] = []
    """How far each axis of a path typically moves in a tick. Version 1 has none."""

    def __post_init__(self) -> None:
        seat, effects = self.layout.seats[0], self.effects
        if (
            any(len(choice) != len(seat.commands) for choice in self.choices)
            or (effects is not None and [len(e) for e in effects] != [len(seat.paddle)] * len(self.choices))
            or len(self.scaling.deviation) != len(self.layout.columns)
            or not set(self.continuous) <= set(range(len(seat.commands)))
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


def shipped_folder(game: str) -> Path:
    """The shipped models of a game class. Another game gets Pong's, whose card then says what they were made for."""
    return next((folder for folder in SHIPPED.iterdir() if folder.name == game.lower()), SHIPPED / "pong")
