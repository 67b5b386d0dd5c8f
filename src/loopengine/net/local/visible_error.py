"""Measures how far a client's picture is from what finally happened."""

import math
import statistics
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from ...core.picture import Shape
from ...loop.timings import Timings
from ...loop.world import Decisions, World
from ..client.client import Client
from ..client.presenting import CAMERA, Presenter, distance, owner_of

SAMPLES_A_SECOND = 5
_GOLDEN = (math.sqrt(5) - 1) / 2
"""Its multiples vary the gaps between samples, so that no player's rhythm falls in step with them."""


class ErrorSample(NamedTuple):
    """A row of a client's time series. Distances are in the picture's units."""

    seconds: float
    visible_error: float | None
    """The mean over the other players, or None if no shape could be compared."""
    correction: float
    """The largest correction since the row before."""
    rtt_ms: float


class VisibleErrorMeter:
    """Keeps the shapes that a client shows on some ticks, and compares them with the final world's on the same ticks.

    Call `tick` after each tick of the client and its presenter.
    """

    def __init__(self, client: Client, presenter: Presenter, keep_series: bool) -> None:
        self._client, self._presenter = client, presenter
        self._stride = client.scene.tick_rate / SAMPLES_A_SECOND
        self._due = self._samples = 0
        self._pending: dict[int, tuple[Mapping[Hashable, Shape], ErrorSample]] = {}
        self._errors, self._corrections, self._largest = Timings(), Timings(), 0.0
        self.series: list[ErrorSample] | None = [] if keep_series else None
        client.before_final_tick.append(self._compare)
        presenter.jump_listeners.append(self._add_correction)

    def tick(self) -> None:
        client, world = self._client, self._client.engine.world
        if world.tick < self._due or not client.playing or client.ending or world.over:
            return
        self._samples += 1
        self._due = world.tick + max(1, round(self._stride * (0.5 + self._samples * _GOLDEN % 1)))
        rtt_ms = round((client.connection.round_trip or 0) * 1000, 1)
        sample = ErrorSample(world.tick / world.tick_rate, None, self._largest, rtt_ms)
        self._pending[world.tick], self._largest = (self._presenter.others_shapes(), sample), 0.0

    def report(self) -> dict[str, Any]:
        """A figure is None if nothing was measured. Without a correction, their size is 0."""
        errors = _spread(self._errors)
        return {
            "visible_error": errors if self._errors.count else dict.fromkeys(errors),
            "correction_size": _spread(self._corrections),
        }

    def _add_correction(self, size: float) -> None:
        self._corrections.add(size)
        self._largest = max(self._largest, size)

    def _compare(self, final: World, _: Decisions) -> None:
        if final.tick not in self._pending:
            return
        shown, sample = self._pending.pop(final.tick)
        errors = self._errors_between(shown, self._presenter.keyed_shapes_of(final)) if shown else []
        for error in errors:
            self._errors.add(error)
        if self.series is not None:
            self.series.append(sample._replace(visible_error=statistics.fmean(errors) if errors else None))

    def _errors_between(self, shown: Mapping[Hashable, Shape], true: Mapping[Hashable, Shape]) -> list[float]:
        """For each other player, the mean distance of its shapes. If no shape names a player, the largest distance."""
        others = self._presenter.others
        common = [key for key in shown if key in true and key is not CAMERA]
        by_player: dict[str, list[float]] = {}
        for key in common:
            if (owner := owner_of(key)) in others:
                by_player.setdefault(owner, []).append(distance(shown[key], true[key]))
        errors = [sum(distances) / len(distances) for distances in by_player.values()]
        if others and not errors and all(owner_of(key) != self._client.slot for key in common):
            errors = sorted(distance(shown[key], true[key]) for key in common)[-1:]
        return [error for error in errors if math.isfinite(error)]


def _spread(distances: Timings) -> dict[str, float]:
    figures = {"mean": distances.mean, "p95": distances.percentile(0.95), "max": distances.percentile(1)}
    return {name: round(figure, 6) for name, figure in figures.items()}
