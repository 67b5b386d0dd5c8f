"""The figures of a frame benchmark, as its JSON holds them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..intervals import Interval, mean_interval, paired_interval
from .rounds import Pair, Variant
from .trial import Trial

VERSION = 2
LATE = 1.5
"""A frame is late when it takes this many times as long as a frame should."""
PARTS = ("sense", "think", "act", "step", "draw")
NETWORK_PARTS = ("server", "client", "think", "draw")
NETWORK_COUNTS = ("rewinds", "rewound", "substituted", "corrections")
COUNTS = ("decisions", "stale", "missed", "errors", "restarts")


def figures_of(variant: Variant, frame_rate: float) -> dict[str, Any]:
    pairs = [*variant.capped, *variant.uncapped]
    trials = [pair.brains for pair in variant.capped]
    return {
        "name": variant.name,
        "rounds": len(trials),
        **_compare(variant.capped, frame_rate),
        "uncapped": _compare(variant.uncapped, frame_rate),
        "slots": _slots(trials),
        "same_game": all(pair.baseline.checksum == pair.brains.checksum for pair in pairs),
        **({"network": {"client": variant.client, **_network(trials)}} if variant.client else {}),
    }


def pooled_latencies(trials: Sequence[Trial]) -> dict[str, dict[str, list[float]]]:
    """Seconds by slot and phase, over all rounds. A slot that never answered is left out."""
    pooled: dict[str, dict[str, list[float]]] = {}
    for trial in trials:
        for slot, phases in trial.latencies.items():
            for phase, seconds in phases.items():
                if seconds:
                    pooled.setdefault(slot, {}).setdefault(phase, []).extend(seconds)
    return dict(sorted(pooled.items()))


def _compare(pairs: Sequence[Pair], frame_rate: float) -> dict[str, Any]:
    baselines, brains = [pair.baseline for pair in pairs], [pair.brains for pair in pairs]
    fps = mean_interval([100 * (_fps(pair.brains) / _fps(pair.baseline) - 1) for pair in pairs])
    p99 = paired_interval([_p99(trial) for trial in brains], [_p99(trial) for trial in baselines])
    return {
        "baseline": _side(baselines, frame_rate),
        "brains": _side(brains, frame_rate),
        "difference": {"fps_percent": _rounded(fps), "p99_ms": _rounded(p99)},
    }


def _side(trials: Sequence[Trial], frame_rate: float) -> dict[str, Any]:
    seconds = np.sort([frame.seconds for trial in trials for frame in trial.frames])
    costs = {part: [cost for trial in trials for cost in trial.costs[part]] for part in trials[0].costs}
    costs["draw"] = [frame.draw for trial in trials for frame in trial.frames]
    fps = _rounded(mean_interval([_fps(trial) for trial in trials]))
    return {
        "fps": fps["mean"],
        "fps_interval": [fps["low"], fps["high"]],
        "fps_1_percent_low": round(1 / float(seconds[-math.ceil(len(seconds) / 100) :].mean()), 4),
        "frame_ms": _spread(seconds),
        "frames": len(seconds),
        "late_frames": int((seconds > LATE / frame_rate).sum()),
        "ticks": sum(len(trial.log) for trial in trials),
        "late_ticks": sum(trial.late_ticks for trial in trials),
        "cost_ms": {part: _spread(spent) for part, spent in costs.items()},
    }


def _network(trials: Sequence[Trial]) -> dict[str, Any]:
    """Counts are summed over the rounds, and the other figures are averaged."""
    figures: dict[str, Any] = {key: sum(trial.network[key] for trial in trials) for key in NETWORK_COUNTS}
    for key in ("rtt_ms", "visible_error"):
        known = [trial.network[key] for trial in trials if trial.network[key] is not None]
        figures[key] = round(sum(known) / len(known), 4) if known else None
    return figures


def _slots(trials: Sequence[Trial]) -> dict[str, Any]:
    latencies = pooled_latencies(trials)

    def slot(reports: list[dict[str, Any]], name: str) -> dict[str, Any]:
        phases = {phase: _spread(seconds) for phase, seconds in latencies.get(name, {}).items()}
        figures = {key: reports[0][key] for key in ("brain", "executor")}
        figures |= {key: sum(report[key] for report in reports) for key in COUNTS}
        return figures | {"latency_ms": phases.pop("total", None), "phases_ms": phases}

    slots = {}
    for name, first in trials[0].slots.items():
        slots[name] = slot([trial.slots[name] for trial in trials], name)
        if "fallback" in first:
            fallback = f"{name}'s fallback"
            slots[fallback] = slot([trial.slots[name]["fallback"] for trial in trials], fallback)
    return slots


def _fps(trial: Trial) -> float:
    return len(trial.frames) / math.fsum(frame.seconds for frame in trial.frames)


def _p99(trial: Trial) -> float:
    return _spread([frame.seconds for frame in trial.frames])["p99"]


def _spread(seconds: Any) -> dict[str, float]:
    """The mean and the percentiles of some durations, in milliseconds."""
    figures = np.mean(seconds), *np.percentile(seconds, [50, 95, 99, 100])
    names = "mean", "p50", "p95", "p99", "max"
    return {name: round(1000 * float(figure), 4) for name, figure in zip(names, figures, strict=True)}


def _rounded(interval: Interval) -> dict[str, float | None]:
    return {name: value and round(value, 4) for name, value in interval._asdict().items()}
