"""The ball's baselines: the thesis' network in closed loop, and dead reckoning."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..card import REFERENCE, REFERENCE_STEPS, REFERENCE_VERSION, ReferenceCard
from ..documents import read_document
from ..layout import RowLayout
from ..playing.network import Floats, TwinNetwork


class ReferenceModel:
    """It steps at its own sample rate, so rows are interpolated on the way in and out."""

    def __init__(self, network: TwinNetwork, layout: RowLayout, rate: float) -> None:
        self.network, self.layout, self.rate = network, layout, rate
        self._stride = layout.tick_rate / rate
        self.rows_needed = int(np.ceil((REFERENCE_STEPS - 1) * self._stride)) + 1

    def forecast(self, past: Floats, ticks: int, future: Floats | None = None) -> Floats:
        """The physics of the next ticks, as [world, tick, column]. `future` gives the true paddles."""
        width, bodies = len(self.layout.physics), self.layout.places(self.layout.behaviour)
        window = _at(past[..., :width], past.shape[1] - 1 + np.arange(1 - REFERENCE_STEPS, 1) * self._stride)
        samples = [window[:, -1]]
        for step in range(1, int(np.ceil(ticks / self._stride)) + 1):
            samples += self.network.run({"window": window})
            newest = samples[-1].copy()
            if future is not None:
                newest[:, bodies] = _at(future, [step * self._stride - 1])[:, 0, bodies]
            window = np.concatenate([window[:, 1:], newest[:, None]], 1)
        return _at(np.stack(samples, 1), np.arange(1, ticks + 1) / self._stride)


def open_reference(folder: Path) -> ReferenceModel:
    card = read_document(folder / REFERENCE, ReferenceCard, REFERENCE_VERSION)
    network = TwinNetwork(folder / "reference.onnx", {"window": len(card.layout.physics)})
    return ReferenceModel(network, card.layout, card.rate)


def _at(rows: Floats, times: "Sequence[float] | np.ndarray") -> Floats:
    """Rows at fractional places along the second axis."""
    places = np.clip(times, 0, rows.shape[1] - 1)
    early, late = np.floor(places).astype(int), np.ceil(places).astype(int)
    share = (places - early).astype(np.float32)[:, None]
    return np.asarray(rows[:, early] * (1 - share) + rows[:, late] * share)


def dead_reckoning(layout: RowLayout, past: Floats, ticks: int) -> Floats:
    """Positions go on at their velocity, velocities stay, and all else goes on changing as it last did."""
    now = past[:, -1, : len(layout.physics)]
    change = now - past[:, -2, : len(layout.physics)]
    change[:, layout.places(layout.velocity.values())] = 0
    change[:, layout.places(layout.velocity)] = (
        now[:, layout.places(layout.velocity.values())] / layout.tick_rate
    )
    return now[:, None] + change[:, None] * np.arange(1, ticks + 1, dtype=np.float32)[:, None]
