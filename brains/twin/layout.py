"""The meaning of each column in logs and models, and the game that they come from."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath, PureWindowsPath
from typing import Annotated, Any

import msgspec

from loopengine.plugin import suggest

SLOT_KEYS = {"sensors", "actuators", "vars"}


class PlayerColumns(msgspec.Struct, frozen=True):
    """The columns of one player's slot: the `predictor:` section with `{slot}` expanded."""

    name: str
    commands: tuple[str, ...]
    behaviour: tuple[str, ...]
    paddle: tuple[str, ...]
    sees: tuple[str, ...]
    mirrored: tuple[str, ...]
    conceded: tuple[str, ...]
    """One path, or none."""
    slot: dict[str, Any]
    """What a fallback inherits from the slot: `SLOT_KEYS`."""


class RowLayout(msgspec.Struct, frozen=True, dict=True):
    """The columns of a row: the state after a tick (physics, then rules), then each player's commands on that tick."""

    game: str
    settings: dict[str, Any]
    """The game's settings, without those listed under `any_settings`."""
    tick_rate: Annotated[float, msgspec.Meta(ge=0.1, le=10_000)]
    physics: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    rules: tuple[str, ...]
    seats: Annotated[tuple[PlayerColumns, ...], msgspec.Meta(min_length=1)]
    ball: tuple[str, ...]
    velocity: dict[str, str]
    rally: tuple[str, ...]

    def __post_init__(self) -> None:
        if twice := next((path for path in self.columns if self.columns.count(path) > 1), None):
            raise ValueError(f'"{twice}" stands twice among physics, rules and commands')
        first = self.seats[0]
        for seat in self.seats:
            _within("behaviour", seat.behaviour, "physics", self.physics)
            _within("paddle", seat.paddle, "physics", self.physics)
            _within("sees", seat.sees, "physics, rules or commands", self.columns)
            _within("conceded", seat.conceded, "rally", self.rally)
            _within("mirror", seat.mirrored, "sees", seat.sees)
            if not seat.commands or len(seat.commands) != len(first.commands):
                raise ValueError(
                    f'"{seat.name}" needs commands, and as many as "{first.name}" has; name like slots under `players`'
                )
        _within("ball", self.ball, "physics", self.physics)
        _within("velocity", (*self.velocity, *self.velocity.values()), "physics", self.physics)
        _within("rally", self.rally, "physics or rules", self.state)

    @functools.cached_property
    def state(self) -> tuple[str, ...]:
        return self.physics + self.rules

    @functools.cached_property
    def commands(self) -> tuple[str, ...]:
        return tuple(path for seat in self.seats for path in seat.commands)

    @functools.cached_property
    def columns(self) -> tuple[str, ...]:
        return self.state + self.commands

    @functools.cached_property
    def behaviour(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for seat in self.seats for path in seat.behaviour))

    @functools.cached_property
    def scored(self) -> tuple[str, ...]:
        """The paths on which errors are measured: the ball's, and each player's position."""
        return tuple(dict.fromkeys([*self.ball, *(path for seat in self.seats for path in seat.paddle)]))

    def places(self, paths: Iterable[str]) -> list[int]:
        """The column index of each path."""
        return [self.columns.index(path) for path in paths]

    def ticks(self, ms: float) -> int:
        return max(1, round(ms * self.tick_rate / 1000))

    def misfit(self, game: str, settings: Mapping[str, Any], tick_rate: float) -> str | None:
        """How the given game differs from the logged one, as text that follows "made for". None if they match."""
        if game != self.game:
            return f"{self.game}, not {game}"
        if tick_rate != self.tick_rate:
            return f"tick_rate {self.tick_rate:g}, not {tick_rate:g}"
        if key := self.other_setting(game, settings):
            return f"game.{key} = {self.settings[key]}, not {settings.get(key)}"
        return None

    def other_setting(self, game: str, settings: Mapping[str, Any]) -> str | None:
        """The name of the first setting that differs. None if all match, or if the game itself differs."""
        others = (
            key for key, held in self.settings.items() if _portable(settings.get(key)) != _portable(held)
        )
        return next(others, None) if game == self.game else None

    def differs(self, other: "RowLayout") -> str | None:
        """Like `misfit`, for logs or models, whose columns must be the same too."""
        columns = None if other.columns == self.columns else "other paths in `predictor:`"
        # A setting that the other lacks was among its `any_settings`.
        return self.misfit(other.game, self.settings | other.settings, other.tick_rate) or columns


def _portable(setting: Any) -> Any:
    """Reduce an absolute path to its file name, so that models still fit after their project has moved."""
    is_path = isinstance(setting, PurePath | str) and PureWindowsPath(setting).root
    return PureWindowsPath(setting).name if is_path else setting


def _within(key: str, paths: Iterable[str], whole: str, known: Sequence[str]) -> None:
    for path in paths:
        if path not in known:
            raise ValueError(f'"{path}" is in `{key}` but not in {whole}{suggest(path, known)}')
