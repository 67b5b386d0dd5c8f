"""What the clients of a local match saw over time, as a CSV file and a page with plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...view.report import Plot, Table, new_figure, plain, write_csv, write_html
from .visible_error import ErrorSample

_LABELS = ("visible error", "correction", "round trip, ms")
_MOST_CURVES = 10


def write_link_report(
    folder: Path, report: Mapping[str, Any], series: Mapping[str, Sequence[ErrorSample]]
) -> None:
    """Write `link.csv` and `link.html`. `series` holds each client's samples, by slot."""
    rows = (
        (slot, *(cell and round(cell, 6) for cell in sample)) for slot in series for sample in series[slot]
    )
    write_csv(folder / "link.csv", ("client", *ErrorSample._fields), rows)
    spreads = [(key, name) for key in ("visible_error", "correction_size") for name in ("mean", "p95")]
    table = Table(
        "Clients",
        [
            "client",
            "round trip, ms",
            "corrections",
            *(f"{key.replace('_', ' ')}, {name}" for key, name in spreads),
        ],
        [
            [slot, one["rtt_ms"], one["corrections"], *(_rounded(one[key][name]) for key, name in spreads)]
            for slot, one in report["clients"].items()
        ],
        "Distances are in the units of the game's picture.",
    )
    write_html(folder / "link.html", f"What the clients saw: {report['scene']}", [table, _plot(series)])


def _rounded(distance: float | None) -> str:
    return "" if distance is None else f"{distance:.3g}"


def _plot(series: Mapping[str, Sequence[ErrorSample]]) -> Plot:
    figure = new_figure(height=6)
    errors, corrections, round_trips = panes = figure.subplots(3, sharex=True)
    for slot in list(series)[:_MOST_CURVES]:
        seconds, error, correction, rtt_ms = (
            np.array(series[slot], float).reshape(-1, len(ErrorSample._fields)).T
        )
        errors.plot(seconds, error, linewidth=0.9, label=plain(f"{slot}'s client"))
        corrections.plot(seconds[correction > 0], correction[correction > 0], ".", markersize=4)
        round_trips.plot(seconds, rtt_ms, linewidth=0.9)
    for axes, label in zip(panes, _LABELS, strict=True):
        axes.set_ylabel(label)
        axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
        axes.grid(alpha=0.25)
    round_trips.set_xlabel("seconds of the match")
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    note = (
        "Visible error is the distance from where a client drew the other players to where they finally were. "
        "A correction is the distance by which news from the server moved a shape."
    )
    return Plot("Over time", figure, note)
