"""The `predictor:` section of a scene."""

from typing import Annotated

from pydantic import Field

import loopengine

MAX_PATHS = 256
_Paths = Annotated[tuple[str, ...], Field(max_length=MAX_PATHS)]


class PredictorSettings(loopengine.Settings):
    """Which paths feed which network. `{slot}` and a slot's `vars` expand in those that describe a player."""

    physics: _Paths = ()
    """What moves. By default, every float of the state that is no command."""
    rules: _Paths = ()
    """What counts and switches: scores, phases."""
    players: _Paths = ()
    """The slots to learn from. By default, all that have actuators."""
    commands: _Paths = ()
    """A player's inputs. By default, the slot's actuators."""
    behaviour: _Paths = ()
    """The part of `physics` that is a player's own body. By default, `paddle`."""
    paddle: _Paths = ()
    """That body's position, where a stand-in's error is measured. By default, the `physics` beside its commands."""
    sees: _Paths = ()
    """What a player looks at, beside its own commands. By default, all of `physics`, its own body first."""
    mirror: dict[str, _Paths] = {}  # noqa: RUF012
    """By slot, the paths in `sees` that change sign, so that all players seem to sit on the same side."""
    ball: _Paths = ()
    """Where the closed-loop error is measured. By default, all of `physics`."""
    velocity: dict[str, str] = {}  # noqa: RUF012
    """The velocity of each position, for dead reckoning. Other paths go on changing as they last did."""
    rally: _Paths = ()
    """Counts that change when play starts anew. No prediction reaches across a change."""
    conceded: str | None = None
    """The count, among `rally`, of rallies that a player has lost. A stand-in never beats that record."""
    any_settings: _Paths = ()
    """Settings of the game that change nothing that a model has learned."""
