"""A brain that runs anyone's ONNX model."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

from loopengine import Brain, Decision, Percept, ThinkError

from .settings import OnnxSettings


class _ModelBrain(Brain):
    """Opens the model, and tells the engine about it."""

    Settings = OnnxSettings
    settings: OnnxSettings

    @classmethod
    def bounded(cls, settings: Any) -> bool:
        return True

    def setup(self) -> None:
        # Here, so that loading a scene does not import numpy.
        from .policy import Policy

        self._policy = Policy(self.settings, self.context)

    def reset(self, seed: int) -> None:
        self._seed = seed

    def report(self) -> dict[str, Any]:
        return {"provider": self._policy.provider}

    def check(self) -> Sequence[str]:
        used = {source.sensor for spec in self._policy.input_specs.values() for source in spec.sensors}
        return [
            f'no input takes the sensor "{name}"' for name in self.context.sensors if name not in used
        ] + [
            f'no output writes the actuator "{name}"'
            for name in self.context.actuators
            if name not in self._policy.written
        ]

    def files(self) -> Sequence[Path]:
        return self._policy.files

    def reload(self) -> None:
        self.setup()
        self.reset(self._seed)


class Onnx(_ModelBrain):
    """Feeds sensors to a neural network, and writes its outputs to actuators."""

    @classmethod
    def batched(cls, settings: Any) -> type[Brain]:
        windows = [settings.window, *(one.window or 1 for one in settings.inputs.values())]
        return ObservingBatchOnnx if max(windows) > 1 and settings.every != "decision" else BatchOnnx

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._policy.seed(seed)
        self._state = self._policy.start
        every = self.settings.every
        self._stride = 1 if every == "decision" else every
        self._observes = self._policy.window > 1 and every != "decision"
        self._past: deque[tuple[int, list[Any]]] = deque(maxlen=(self._policy.window - 1) * self._stride + 1)
        self._foreseen: list[tuple[int, list[Any]]] = []

    def observe(self, percept: Percept) -> None:
        if self._observes:
            self._past.append((percept.tick, self._rows(percept)))

    def observe_ahead(self, percept: Percept) -> None:
        if self._observes:
            self._foreseen.append((percept.tick, self._rows(percept)))

    def think(self, percept: Percept) -> Decision:
        began = perf_counter()
        windows = (
            self._windows(percept) if self._policy.window > 1 else [(row,) for row in self._rows(percept)]
        )
        try:
            writes, chunk, self._state = self._policy.run(windows, self._state)
        except ThinkError:
            # A recurrent state that has diverged would spoil every later answer too.
            self._state = self._policy.start
            raise
        return Decision(
            set=writes,
            chunk=chunk or None,
            phases={"inference": (perf_counter() - began) * 1000},
        )

    def snapshot(self) -> tuple[Any, ...]:
        return self._state, tuple(self._past)

    def restore(self, snapshot: Any) -> None:
        self._state = snapshot[0]
        self._past = deque(snapshot[1], self._past.maxlen)

    def _windows(self, percept: Percept) -> Sequence[Sequence[Any]]:
        """For each input, its rows up to this percept, oldest first."""
        foreseen, self._foreseen = self._foreseen, []
        if not self._observes:
            self._past.append((percept.tick, self._rows(percept)))
        # Foreseen ticks serve this decision only: the real ones will be observed.
        readings = [*self._past, *foreseen]
        if not readings or readings[-1][0] != percept.tick:
            readings.append((percept.tick, self._rows(percept)))
        past = [rows for _, rows in readings[:: -self._stride][: self._policy.window][::-1]]
        return list(zip(*past, strict=True))

    def _rows(self, percept: Percept) -> list[Any]:
        return [one.row(percept) for one in self._policy.inputs]


class BatchOnnx(_ModelBrain):
    """`Onnx` for all the elements of a slot with `each`."""

    def setup(self) -> None:
        from .batch import BatchPolicy

        super().setup()
        self._batch = BatchPolicy(self._policy, self.settings)

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._batch.reset()

    def think(self, percept: Any) -> Decision:
        return self._batch.think(percept)


class ObservingBatchOnnx(BatchOnnx):
    """For a window of ticks. Only a brain that has `observe` is sent the ticks on which it is not asked."""

    def observe(self, percept: Any) -> None:
        self._batch.observe(percept)
