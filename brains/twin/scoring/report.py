"""Turns a scoring run into figures, tables and plots."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopengine.plugin import Plot, Table, mean_interval, new_figure, plain, write_csv, write_html

from ..playing.network import Floats
from .run import HORIZONS, ScoringRun

FILES = ("score.html", "score.csv", "score.json")


def summarise(scoring: ScoringRun, chosen: Sequence[bool] | None = None) -> dict[str, Any]:
    """The report, on all outages or on those `chosen`.

    An outage whose logged rally ends before a horizon counts there with its error on the rally's last tick.
    """
    layout, outages = scoring.layout, scoring.outages
    wanted = np.ones(len(outages), bool) if chosen is None else np.array(chosen)
    in_rally, logged = np.array([(o.in_rally, o.logged) for o in outages]).T
    matches = np.array([scoring.segments[o.segment].match for o in outages])
    paddle = np.array([layout.places(layout.seats[o.seat].paddle) for o in outages])
    ball = np.tile(layout.places(layout.ball), (len(outages), 1))
    # The forecasts that are given the players' bodies cannot miss those.
    places = layout.places(path for path in layout.ball if path not in layout.behaviour)
    others = np.tile(np.array(places, int), (len(outages), 1))
    report: dict[str, Any] = {}
    for ms in HORIZONS:
        tick = np.minimum(layout.ticks(ms), in_rally) - 1
        counted = wanted & ((logged >= layout.ticks(ms)) | (logged > in_rally))
        paddles, balls, with_paddles = (
            _misses(scoring, predictions, tick, columns, counted)
            for predictions, columns in (
                (scoring.fallbacks, paddle),
                (scoring.forecasts, ball),
                (scoring.with_paddles, others),
            )
        )
        figures = {
            "outages": int(counted.sum()),
            "paddle_mae": _means(paddles),
            "ball_mae": _means(balls),
            "ball_mae_true_paddles": _means(with_paddles),
            "paddle_mae_minus_lstm": _paired(paddles, "lstm", matches[counted]),
            "ball_mae_minus_twin": _paired(balls, "twin", matches[counted]),
            "same_outcome": _same_outcome(scoring, layout.ticks(ms) - 1, counted),
            "errors": _per_quantity(scoring, tick, counted),
        }
        for key, figure in figures.items():
            report.setdefault(key, {})[str(ms)] = figure
    return report | {"matches": len(set(matches[wanted])), "notes": scoring.notes}


def _at(rows: Floats, tick: NDArray[Any]) -> Floats:
    """Each outage's row at its own tick."""
    return np.asarray(rows[np.arange(len(rows)), tick])


def _misses(
    scoring: ScoringRun,
    predictions: Mapping[str, Floats | None],
    tick: NDArray[Any],
    columns: NDArray[Any],
    counted: NDArray[Any],
) -> dict[str, Floats | None]:
    """Each counted outage's absolute error, averaged over its columns."""
    truth = np.take_along_axis(_at(scoring.truth, tick), columns, 1)
    return {
        name: None
        if rows is None or not counted.any()
        else np.abs(np.take_along_axis(_at(rows, tick), columns, 1) - truth).mean(1)[counted]
        for name, rows in predictions.items()
    }


def _means(misses: Mapping[str, Floats | None]) -> dict[str, float | None]:
    return {name: None if values is None else _plain(values.mean()) for name, values in misses.items()}


def _plain(number: Any) -> float | None:
    """A closed loop can run away, and JSON has no infinity."""
    return float(f"{number:.6g}") if number is not None and np.isfinite(number) else None


def _paired(misses: Mapping[str, Floats | None], ours: str, matches: NDArray[Any]) -> dict[str, Any]:
    """Each predictor's error minus ours, with an interval over matches: outages of one match are correlated."""
    _, match, counts = np.unique(matches, return_inverse=True, return_counts=True)
    found = {}
    for name, values in misses.items():
        if name != ours and values is not None and (own := misses[ours]) is not None:
            gaps = (values - own).astype(np.float64)
            shares = gaps.mean() + (np.bincount(match, gaps) - gaps.mean() * counts) / counts.mean()
            found[name] = {
                key: _plain(held) for key, held in mean_interval(shares.tolist())._asdict().items()
            }
    return found


def _same_outcome(scoring: ScoringRun, tick: int, counted: NDArray[Any]) -> dict[str, float | None]:
    """The share of outages within which the rally ends as in the logs, or goes on as in the logs."""
    marks = scoring.layout.places(scoring.layout.rally)
    if not (marks and counted.any()):
        return dict.fromkeys(scoring.fallbacks)
    truth = scoring.truth[counted, tick][:, marks]
    return {
        name: _plain((rows[counted, tick][:, marks] == truth).all(1).mean())
        for name, rows in scoring.fallbacks.items()
    }


def _per_quantity(scoring: ScoringRun, tick: NDArray[Any], counted: NDArray[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, rows in {**scoring.fallbacks, **scoring.forecasts}.items():
        if rows is not None and counted.any():
            paths = scoring.layout.state[: rows.shape[2]]
            gaps = (_at(rows, tick)[:, : len(paths)] - _at(scoring.truth, tick)[:, : len(paths)])[counted]
            gaps = gaps.astype(np.float64)
            found[name] = {
                path: {"mae": _plain(mae), "rmse": _plain(mse**0.5), "mse": _plain(mse)}
                for path, mae, mse in zip(paths, np.abs(gaps).mean(0), (gaps**2).mean(0), strict=True)
            }
    return found


def tables(report: Mapping[str, Any]) -> Iterator[Table]:
    header = ["", *(f"{ms} ms" for ms in report["outages"])]
    counts = f"Outages by horizon: {', '.join(map(str, report['outages'].values()))}, in {report['matches']} matches."

    def table(title: str, key: str, note: str = "") -> Table:
        figures = (pair for by_name in report[key].values() for pair in by_name.items())
        names = dict.fromkeys(name for name, figure in figures if figure is not None)
        rows = [[name, *(_text(by_name.get(name)) for by_name in report[key].values())] for name in names]
        return Table(title, header, rows, note)

    paired = "Paired on the same outages, with 95% intervals over matches."
    yield table(
        "Stand-ins: MAE of the missing player's position", "paddle_mae", " ".join([counts, *report["notes"]])
    )
    yield table("Stand-ins: MAE minus that of lstm", "paddle_mae_minus_lstm", paired)
    if any(share is not None for shares in report["same_outcome"].values() for share in shares.values()):
        yield table("Share of rallies that end, or go on, as they did", "same_outcome")
    yield table("Forecasts: MAE in closed loop, players predicted too", "ball_mae")
    yield table("Forecasts: MAE minus that of the twin", "ball_mae_minus_twin", paired)
    if any(report["ball_mae_true_paddles"].values()):
        yield table("Forecasts: MAE in closed loop, with the true players", "ball_mae_true_paddles")


def _text(figure: Any) -> str:
    if not isinstance(figure, dict):
        return "-" if figure is None else f"{figure:.3f}"
    return _text(figure["mean"]) + (
        "" if figure["high"] is None else f" ± {figure['high'] - figure['mean']:.3f}"
    )


def write_files(folder: Path, scoring: ScoringRun, report: Mapping[str, Any]) -> None:
    page, sheet, data = (folder / name for name in FILES)
    errors = _error_table(report)
    write_html(page, "Prediction errors", [*_plots(scoring, report), *tables(report), errors])
    write_csv(sheet, errors.header, errors.rows)
    data.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")


def _error_table(report: Mapping[str, Any]) -> Table:
    rows = [
        [name, path, int(ms), *errors.values()]
        for ms, by_name in report["errors"].items()
        for name, by_path in by_name.items()
        for path, errors in by_path.items()
    ]
    return Table(
        "Errors by quantity",
        ["predictor", "quantity", "ms", "mae", "rmse", "mse"],
        sorted(rows, key=lambda row: row[:3]),
    )


def _some(paths: Sequence[str]) -> str:
    return textwrap.shorten(", ".join(dict.fromkeys(paths)), 36, placeholder=" ...")


def _plots(scoring: ScoringRun, report: Mapping[str, Any]) -> Iterator[Plot]:
    figure, layout = new_figure(), scoring.layout
    colours = {name: f"C{index}" for index, name in enumerate([*scoring.forecasts, *scoring.fallbacks])}
    titles = {
        "paddle_mae": f"Stand-ins: {_some([path for seat in layout.seats for path in seat.paddle])}",
        "ball_mae": f"Forecasts: {_some(layout.ball)}",
    }
    for axes, (key, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for name in report[key][str(HORIZONS[0])]:
            errors = [by_name[name] for by_name in report[key].values()]
            if any(error is not None for error in errors):
                axes.plot(HORIZONS, errors, "o-", color=colours[name], label=plain(name))
        axes.set(xlabel="ms", ylabel="MAE", title=plain(title))
        axes.legend()
    yield Plot("Error by horizon", figure)
    index = max(
        range(len(scoring.outages)), key=lambda at: min(scoring.outages[at].in_rally, scoring.truth.shape[1])
    )
    paths = list(dict.fromkeys([*layout.ball, *(layout.velocity.get(path, path) for path in layout.ball)]))[
        :4
    ]
    figure, times = new_figure(), np.arange(1, scoring.truth.shape[1] + 1) * 1000 / layout.tick_rate
    for axes, path in zip(figure.subplots(1, len(paths), squeeze=False)[0], paths, strict=True):
        axes.plot(
            times,
            scoring.truth[index, :, layout.columns.index(path)],
            color="0.75",
            linewidth=5,
            label="true",
        )
        for name, rows in scoring.forecasts.items():
            if rows is not None:
                # Dashes, so that a baseline cannot hide the twin where they agree.
                style = "-" if name == "twin" else "--"
                axes.plot(
                    times, rows[index, :, layout.columns.index(path)], style, color=colours[name], label=name
                )
        axes.set(xlabel="ms", title=plain(path))
    figure.axes[0].legend(fontsize="small")
    yield Plot(
        "Predicted against true paths", figure, "The first outage whose rally lasts to the last horizon."
    )
