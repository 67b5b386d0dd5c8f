"""The twin as a fallback brain."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import loopengine
from loopengine import Brain, Context, Decision, InputError, Percept, Rng, Shape
from loopengine.plugin import StateField

from ...onnx.session import Device
from ...scripted.ranges import at_rest
from ..card import WARM_UP
from ..values import numbers_of, pick, value_of
from .batcher import InferenceBatcher, shared_batcher
from .forecast import Rollout
from .history import History
from .imitator import Commands
from .models import load_models
from .overlay import ForecastOverlay
from .stand_in import StandIn

JUMP = 0.1
"""A takeover restarts from the game's state when a value is this many standard deviations from its prediction."""
LONGEST_GAP_MS = 500
"""Ticks that the twin was not shown, as on a client, are interpolated up to this long."""


class Twin(Brain):
    """Stands in for a player by giving the commands that the player would have given."""

    class Settings(loopengine.Settings):
        models: Path | None = None
        """A folder from `predictor train`. By default, the shipped models for this game."""
        any_settings: tuple[str, ...] = ()
        """Settings of the game that may differ from those that the models were trained with."""
        fair: bool = True
        """Never do better than the player has shown. False always imitates, even a player who has shown nothing."""
        returned: str | None = None
        """A sensor that counts the player's successes, such as `{slot}.hits`. The losses are `predictor.conceded`."""
        takeover: bool = False
        """During an outage, also write the predicted state to every actuator that it has a prediction for."""
        draw: bool = True
        """Draw the ball's predicted path against its true one."""
        device: Device = "cpu"

    settings: Settings
    cheap = True
    plays = False

    @classmethod
    def cost_ms(cls, settings: Any, context: Context) -> float | None:
        """The dearest think is an outage's second, in which the network runs. A GPU's delay is unknown."""
        return 1.5 if settings.device == "cpu" else None

    def setup(self) -> None:
        context, settings = self.context, self.settings
        self._models = models = load_models(settings.models, context, settings.any_settings, settings.device)
        layout = models.layout
        self._numbers = numbers_of(context.sensors, _names(context.sensors, layout.columns, "sensor"))
        seats = [seat.name for seat in layout.seats]
        if context.actuators and context.slot not in seats:
            raise InputError(
                f'the twin\'s models know the slots {", ".join(seats)}, and not "{context.slot}"'
            )
        self._seat = seats.index(context.slot) if context.actuators else 0
        self._commands_of = pick(models.coding.commands[self._seat])
        names = (
            _names(context.actuators, layout.seats[self._seat].commands, "actuator")
            if context.actuators
            else []
        )
        self._values = {name: value_of(context.actuators[name]) for name in names}
        # Such as a position that the client reports: left as it is, it would pin the paddle.
        self._released = {
            name: None
            for name, field in context.actuators.items()
            if field.optional and field.default is None
        }
        self._decisions = {commands: self._decision(commands) for commands in models.card.choices if names}
        self._rest = Decision(set=self._released | {name: at_rest(context.actuators[name]) for name in names})
        returned = settings.returned.replace("{slot}", context.slot) if settings.returned and names else None
        self._returned = returned if returned in context.sensors else None
        if returned and not self._returned:
            self.say(f'the twin has no sensor "{returned}" for `returned`, so it counts attempts by time')
        # The game's own rules end a rally, so a wrong guess can never cost a point outright.
        self._taken_over = [
            (name, layout.state.index(field.path), value_of(field))
            for name, field in context.actuators.items()
            if self.settings.takeover and field.path in layout.state and field.path not in layout.rally
        ]
        self._jumps = [
            (place, JUMP * deviation)
            for place, deviation in enumerate(models.card.scaling.deviation[: len(layout.physics)])
            if deviation and layout.physics[place] not in layout.velocity.values()
        ]

    def reset(self, seed: int) -> None:
        # A batch's size can change the last bit of a result, and under the virtual clock nothing may.
        batcher = InferenceBatcher(self._models) if self.context.virtual else shared_batcher(self._models)
        history = History(self._models, self._seat, Rng(seed).random(), batcher.learner)
        self._stand_in = StandIn(self._models, history, batcher, self.settings.fair)
        self._paths = ForecastOverlay(self._models)
        self._rollout: Rollout | None = None
        self._row: tuple[float, ...] = ()
        self._tick = self._thought = -2
        self._works_ahead = False

    def observe(self, percept: Percept) -> None:
        stand_in, tick, row = self._stand_in, percept.tick, self._numbers(percept)
        if tick != self._tick + 1:
            self._jump_to(row, tick)
        self._tick, self._row = tick, row
        # Inline, it is asked on every uncovered tick, so a tick without a request had the player's input.
        if stand_in.began is not None and self._thought < tick - 1 and not self._works_ahead:
            self._hand_back()
        stand_in.see(row, tick, percept[self._returned] if self._returned else None)
        if self._rollout:
            self._rollout = self._moved_on(self._rollout, row) if stand_in.rally_began < tick else None

    def think(self, percept: Percept) -> Decision | None:
        if not self._values:
            return None
        self._thought = tick = percept.tick
        if self.request.ahead:
            self._works_ahead = True
            self._hand_back()
            return self._decision(self._commands_of(self._row))
        commands = self._stand_in.choose(self._row, tick)
        decision = (
            self._rest if commands is None else self._decisions.get(commands) or self._decision(commands)
        )
        if not self._taken_over:
            return decision
        if not self._rollout:
            count = min(WARM_UP, tick + 1 - self._stand_in.rally_began)
            self._rollout = Rollout(self._models, self._stand_in.history.newest(count)[None])
        state = self._rollout.state[0].tolist()
        predicted = {name: value(state[place]) for name, place, value in self._taken_over}
        return Decision(set={**predicted, **decision.set})

    def overlay(self) -> Sequence[Shape]:
        stand_in = self._stand_in
        wanted = self.settings.draw and self._row and (stand_in.began is not None or not self._values)
        return self._paths.shapes(stand_in.history, stand_in.rally_began, self._tick) if wanted else ()

    def snapshot(self) -> tuple[Any, ...]:
        return self._stand_in.snapshot(), self._rollout, self._row, self._tick, self._thought

    def restore(self, snapshot: Any) -> None:
        stand_in, self._rollout, self._row, self._tick, self._thought = snapshot
        self._stand_in.restore(stand_in)

    def files(self) -> Sequence[Path]:
        return self._models.files() if self.settings.models else ()

    def close(self) -> None:
        self._hand_back()

    def _hand_back(self) -> None:
        self._stand_in.hand_back()
        self._rollout = None

    def _jump_to(self, row: Sequence[float], tick: int) -> None:
        """Bring the history to the tick before `tick`."""
        layout, ticks, self._rollout = self._models.layout, tick - self._tick, None
        if ticks <= 0:
            # In a thread or a process, a rewind comes with no `restore`.
            self._stand_in.forget(1 - ticks, tick)
            self._thought = min(self._thought, tick - 1)
        elif self._row and ticks <= layout.ticks(LONGEST_GAP_MS):
            moving = list(zip(self._row[: len(layout.physics)], row, strict=False))
            for step in range(1, ticks):
                physics = [old + (new - old) * step / ticks for old, new in moving]
                self._stand_in.history.add([*physics, *row[len(physics) :]])

    def _moved_on(self, rollout: Rollout, row: Sequence[float]) -> Rollout | None:
        """The rollout one tick later. None after a jump that the networks did not predict, such as a respawn."""
        rollout = copy.copy(rollout)
        state = rollout.step(np.array([row[len(self._models.layout.state) :]], np.float32))[0]
        return None if any(abs(row[place] - state[place]) > far for place, far in self._jumps) else rollout

    def _decision(self, commands: Commands) -> Decision:
        values = zip(self._values.items(), commands, strict=True)
        return Decision(set=self._released | {name: value(number) for (name, value), number in values})


def _names(fields: Mapping[str, StateField], paths: Sequence[str], kind: str) -> list[str]:
    name_of = {field.path: name for name, field in fields.items()}
    if missing := [path for path in paths if path not in name_of]:
        raise InputError(
            f'the twin lacks the {kind} "{missing[0]}"; start from `preset: lstm`, or from the lstm.yaml '
            "beside your own models, in a slot that has the player's actuators"
        )
    return [name_of[path] for path in paths]
