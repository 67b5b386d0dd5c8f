"""A frame benchmark's plots."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...view.report import Plot, new_figure, plain
from .figures import pooled_latencies
from .rounds import Pair, Variant

AVERAGED = 25
_MOST_CURVES = 10


def plots(variant: Variant, frame_rate: float) -> Iterator[Plot]:
    yield _frame_rates(variant, frame_rate)
    latencies = pooled_latencies([pair.brains for pair in variant.capped])
    curves = [(f"{slot}: {phase}", s) for slot, phases in latencies.items() for phase, s in phases.items()]
    if curves:
        yield _latencies(variant.name, curves, frame_rate)


def _frame_rates(variant: Variant, frame_rate: float) -> Plot:
    figure = new_figure(height=4.6)
    for index, axes in enumerate(figure.subplots(2, sharex=True, sharey=True)):
        frames = np.array([frame for pair in variant.capped for frame in pair[index].frames])
        _, seconds, _, sensed, acted = frames.T
        at, sums = np.cumsum(seconds), np.cumsum([0, *seconds])
        axes.plot(at, 1 / seconds, color="#9db8e8", linewidth=0.7, label="each frame")
        average = AVERAGED / (sums[AVERAGED:] - sums[:-AVERAGED])
        axes.plot(at[AVERAGED - 1 :], average, color="#1d4fa8", label=f"{AVERAGED}-frame average")
        for marks, height, color, label in (
            (sensed, 0.13, "#e08a00", "sensing"),
            (acted, 0.05, "#1a8f55", "acting"),
        ):
            when = at[marks > 0]
            heights = np.full(len(when), height)
            axes.plot(when, heights, "|", color=color, label=label, transform=axes.get_xaxis_transform())
        axes.set(ylabel=f"{Pair._fields[index]}, fps", ylim=(0, 1.5 * frame_rate))
    axes.set_xlabel("seconds, one round after another")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return Plot(f"Frame rate: {variant.name}", figure)


def _latencies(name: str, curves: Sequence[tuple[str, list[float]]], frame_rate: float) -> Plot:
    figure = new_figure()
    axes = figure.subplots()
    for label, samples in curves[:_MOST_CURVES]:
        axes.ecdf(np.maximum(np.array(samples) * 1000, 1e-3), label=plain(label))
    axes.axvline(1000 / frame_rate, color="grey", linestyle=":", label="one frame")
    axes.set(xscale="log", xlabel="ms", ylabel="share of answers within")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right upper", frameon=False)
    note = f"The first {_MOST_CURVES} of {len(curves)} curves." if len(curves) > _MOST_CURVES else ""
    return Plot(f"Latency: {name}", figure, note)
