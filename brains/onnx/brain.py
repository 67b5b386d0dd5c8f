"""A brain that runs anyone's ONNX model."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

from loopengine import Brain, Decision, Percept, ThinkError

from .settings import OnnxSettings


class Onnx(Brain):
    """Feeds sensors to a neural network, and writes its outputs to actuators."""

    Settings = OnnxSettings
    settings: OnnxSettings

    @classmethod
    def bounded(cls, settings: Any) -> bool:
        return True

    def setup(self) -> None:
        # Here, so that loading a scene does not import numpy.
        from .network import Network

        self._network = Network(self.settings, self.context)

    def reset(self, seed: int) -> None:
        self._seed = seed
        self._network.seed(seed)
        self._state = self._network.start
        self._past: deque[tuple[int, list[Any]]] = deque(
            maxlen=(self._network.window - 1) * self.settings.every + 1
        )

    def observe(self, percept: Percept) -> None:
        if self._network.window > 1:
            self._remember(percept)

    def think(self, percept: Percept) -> Decision:
        began = perf_counter()
        if self._network.window == 1 or not self._past or self._past[-1][0] != percept.tick:
            self._remember(percept)
        past = [rows for _, rows in self._past][:: -self.settings.every][::-1]
        try:
            writes, self._state = self._network.run(list(zip(*past, strict=True)), self._state)
        except ThinkError:
            # The state may be what has blown up, and would then spoil every later answer too.
            self._state = self._network.start
            raise
        return Decision(set=writes, phases={"inference": (perf_counter() - began) * 1000})

    def report(self) -> dict[str, Any]:
        return {"provider": self._network.provider}

    def snapshot(self) -> tuple[Any, ...]:
        return self._state, tuple(self._past)

    def restore(self, snapshot: Any) -> None:
        self._state = snapshot[0]
        self._past = deque(snapshot[1], self._past.maxlen)

    def check(self) -> Sequence[str]:
        used = {source.sensor for spec in self._network.input_specs.values() for source in spec.sensors}
        return [
            f'no input takes the sensor "{name}"' for name in self.context.sensors if name not in used
        ] + [
            f'no output writes the actuator "{name}"'
            for name in self.context.actuators
            if name not in self._network.written
        ]

    def files(self) -> Sequence[Path]:
        return self._network.files

    def reload(self) -> None:
        self.setup()
        self.reset(self._seed)

    def _remember(self, percept: Percept) -> None:
        self._past.append((percept.tick, [one.row(percept) for one in self._network.inputs]))
