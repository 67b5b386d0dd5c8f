"""The twin as a fallback brain."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import loopengine
from loopengine import Brain, Context, Decision, InputError, Percept, Shape
from loopengine.plugin import StateField

from ...onnx.session import Device
from ..card import WARM_UP
from ..values import numbers_of, value_of
from .batcher import InferenceBatcher, shared_batcher
from .forecast import Rollout
from .imitator import Imitator
from .models import load_models
from .overlay import ForecastOverlay

JUMP = 0.1
"""A takeover restarts from the game's state when a value is this many standard deviations from its prediction."""


class Twin(Brain):
    """Stands in for a player by giving the commands that the player would have given."""

    class Settings(loopengine.Settings):
        models: Path | None = None
        """A folder from `predictor train`. By default, the models for Pong that come with loopengine."""
        any_settings: tuple[str, ...] = ()
        """Settings of the game that may differ from those that the models were trained with."""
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
        """The dearest think is an outage's second, in which the LSTM catches up. A GPU's delay is unknown."""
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
        self._decisions = (
            self._for_each_choice(layout.seats[self._seat].commands) if context.actuators else []
        )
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
        self._imitator = Imitator(self._models, self._seat, batcher, seed)
        self._paths = ForecastOverlay(self._models)
        self._rollout: Rollout | None = None
        self._row: tuple[float, ...] = ()
        self._tick = self._thought = -2
        self._works_ahead = False

    def observe(self, percept: Percept) -> None:
        imitator, tick = self._imitator, percept.tick
        if tick <= self._tick:
            # In a thread or a process, a rewind comes with no `restore`.
            imitator.forget(self._tick + 1 - tick, tick)
            self._thought, self._rollout = min(self._thought, tick - 1), None
        self._tick = tick
        self._row = row = self._numbers(percept)
        # Inline, it is asked on every uncovered tick, so a tick without a request had the player's input.
        if imitator.began is not None and self._thought < tick - 1 and not self._works_ahead:
            self._hand_back()
        rally = imitator.rally
        imitator.see(row, tick)
        if self._rollout:
            self._rollout = self._moved_on(self._rollout, row) if rally == imitator.rally else None

    def think(self, percept: Percept) -> Decision | None:
        if not self._decisions:
            return None
        self._thought = tick = percept.tick
        if self.request.ahead:
            self._works_ahead = True
            self._hand_back()
            return self._decisions[self._imitator.held(self._row)]
        decision = self._decisions[self._imitator.choose(self._row, tick)]
        if not self._taken_over:
            return decision
        self._rollout = self._rollout or Rollout(self._models, self._imitator.recent(WARM_UP)[None])
        state = self._rollout.state[0].tolist()
        predicted = {name: value(state[place]) for name, place, value in self._taken_over}
        return Decision(set={**predicted, **decision.set})

    def overlay(self) -> Sequence[Shape]:
        wanted = (
            self.settings.draw and self._row and (self._imitator.began is not None or not self._decisions)
        )
        return self._paths.shapes(self._imitator, self._tick) if wanted else ()

    def snapshot(self) -> tuple[Any, ...]:
        return self._imitator.snapshot(), self._rollout, self._row, self._tick, self._thought

    def restore(self, snapshot: Any) -> None:
        imitator, self._rollout, self._row, self._tick, self._thought = snapshot
        self._imitator.restore(imitator)

    def files(self) -> Sequence[Path]:
        return self._models.files() if self.settings.models else ()

    def close(self) -> None:
        self._hand_back()

    def _hand_back(self) -> None:
        self._imitator.hand_back(self._tick)
        self._rollout = None

    def _moved_on(self, rollout: Rollout, row: Sequence[float]) -> Rollout | None:
        """The rollout one tick later. None after a jump that the networks did not predict, such as a respawn."""
        rollout = copy.copy(rollout)
        state = rollout.step(np.array([row[len(self._models.layout.state) :]], np.float32))[0]
        return None if any(abs(row[place] - state[place]) > far for place, far in self._jumps) else rollout

    def _for_each_choice(self, commands: Sequence[str]) -> list[Decision]:
        actuators = self.context.actuators
        names = _names(actuators, commands, "actuator")
        # Such as a position that the client reports: left as it is, it would pin the paddle.
        released = {
            name: None for name, field in actuators.items() if field.optional and field.default is None
        }
        return [
            Decision(
                set=released
                | {name: value_of(actuators[name])(x) for name, x in zip(names, choice, strict=True)}
            )
            for choice in self._models.card.choices
        ]


def _names(fields: Mapping[str, StateField], paths: Sequence[str], kind: str) -> list[str]:
    name_of = {field.path: name for name, field in fields.items()}
    if missing := [path for path in paths if path not in name_of]:
        raise InputError(
            f'the twin lacks the {kind} "{missing[0]}"; start from `preset: lstm`, or from the lstm.yaml '
            "beside your own models, in a slot that has the player's actuators"
        )
    return [name_of[path] for path in paths]
