"""An evaluation's tables, plots and files."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..intervals import Interval
from ..machine import machine
from ..report import Plot, Table, new_figure, plain, write_csv, write_html
from .store import REPORTS
from .summary import figures_of, numbers_in

Report = Mapping[str, Any]
MAX_COLUMNS, MAX_PLOTTED, MAX_LINES = 6, 60, 10
_TROUBLE = ("stale", "missed", "errors", "substituted")
_BLUE = "#2b6cb0"


def tables(report: Report) -> Iterator[Table]:
    rows, fields, rank = report["summary"], _fields(report), report["rank"]
    digits = {field: _digits([row["means"].get(field) for row in rows]) for field in fields}
    title = f"{report['scene']}: {_count(len(rows), 'entrant')} on {_count(len(report['seeds']), 'seed')}"
    note = "Means with 95% intervals."
    if cut := sum(run.get("ended") == "stopped" for run in report["runs"]):
        note += f" {_count(cut, 'game')} stopped at --ticks."
    yield Table(
        title + (f", ranked by {rank}" if rank else ""),
        ["entrant", *(["rank"] if rank else []), "games", *fields],
        [
            [
                row["entrant"],
                *([row["rank"] or "-"] if rank else []),
                f"{row['games']}, {row['failed']} failed" if row["failed"] else row["games"],
                *(_text(row["means"].get(field), digits[field]) for field in fields),
            ]
            for row in rows
        ],
        note,
    )
    if compared := report["comparisons"]:
        yield Table(
            f"Differences from {compared[0]['against']}, seed by seed",
            ["entrant", *fields, f"{fields[0]}: higher/equal/lower"],
            [
                [
                    one["entrant"],
                    *(_difference(one["differences"].get(field), digits[field]) for field in fields),
                    _tally(one["differences"].get(fields[0])),
                ]
                for one in compared
            ],
            "* The 95% interval leaves out 0.",
        )


def failures(report: Report) -> list[str]:
    """A line for each entrant that failed, with its first reason."""
    lines = []
    for row in report["summary"]:
        if row["failed"]:
            own = (run for run in report["runs"] if run["entrant"] == row["entrant"])
            first = next(run["seed"] for run in own if run["status"] != "ok")
            where = f" on {_count(row['failed'], 'seed')}, first on {first}" if row["games"] else ""
            reason = "".join(
                c if c.isprintable() else " " for c in f"{row['entrant']} failed{where}: {row['reason']}"
            )
            lines.append(reason[:1000])
    return lines


def write_reports(report: Report, folder: Path) -> None:
    as_json, as_csv, as_html = (folder / name for name in REPORTS)
    as_json.write_text(json.dumps(report) + "\n", encoding="utf-8")
    settings = {row["entrant"]: row["settings"] for row in report["summary"]}
    keys, own = list(report["summary"][0]["settings"]), ("entrant", "seed", "status", "reason", "checksum")
    figures = [figures_of(run) if run["status"] == "ok" else {} for run in report["runs"]]
    fields = list(dict.fromkeys(field for one in figures for field in one))
    write_csv(
        as_csv,
        [*own, *keys, *fields],
        (
            [
                *map(run.get, own),
                *map(settings[run["entrant"]].get, keys),
                *(_whole(one.get(f)) for f in fields),
            ]
            for run, one in zip(report["runs"], figures, strict=True)
        ),
    )
    first, *others = tables(report)
    sections: list[Table | Plot | str] = [first, *failures(report), *others, *_plots(report)]
    write_html(
        as_html,
        f"Evaluation of {report['scene']}",
        [
            *sections,
            Table("The machine that ran the command", list(about := machine()), [list(about.values())]),
        ],
    )


def _fields(report: Report) -> list[str]:
    """What the tables show: the rank, the result, and the engine's counts of trouble where there was any."""
    played = [run for run in report["runs"] if run["status"] == "ok"]
    results = dict.fromkeys(field for run in played[:1000] for field in numbers_in(run["result"]))
    trouble = dict.fromkeys(
        field
        for row in report["summary"]
        for field, mean in row["means"].items()
        if field.rpartition(".")[2] in _TROUBLE and mean["mean"]
    )
    fields = dict.fromkeys([*filter(None, [report["rank"]]), *(results or ["ticks"]), *trouble])
    return list(fields)[:MAX_COLUMNS]


def _digits(means: Sequence[Mapping[str, float] | None]) -> int:
    largest = max((abs(mean["mean"]) for mean in means if mean), default=0)
    return min(max(2 - math.floor(math.log10(largest)), 0), 8) if largest else 0


def _text(mean: Mapping[str, Any] | None, digits: int) -> str:
    return Interval(mean["mean"], mean["low"], mean["high"]).text(digits) if mean else ""


def _difference(mean: Mapping[str, Any] | None, digits: int) -> str:
    clear = mean and mean["low"] is not None and (mean["low"] > 0 or mean["high"] < 0)
    return ("* " if clear else "") + _text(mean, digits)


def _tally(mean: Mapping[str, Any] | None) -> str:
    return f"{mean['higher']}/{mean['n'] - mean['higher'] - mean['lower']}/{mean['lower']}" if mean else ""


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _whole(number: float | None) -> float | None:
    return int(number) if number is not None and number.is_integer() and abs(number) < 2**53 else number


def _plots(report: Report) -> Iterator[Plot]:
    rows = [row for row in report["summary"] if row["status"] == "ok"]
    keys = [
        key
        for key in (rows[0]["settings"] if rows else ())
        if all(type(row["settings"][key]) in (int, float) for row in rows)
        and len({row["settings"][key] for row in rows}) > 1
    ]
    for field in _fields(report)[:3]:
        if having := [row for row in rows if field in row["means"]]:
            yield from (_against(having, field, key) for key in keys[:2])
            if not keys or report["rank"] == field:
                yield _by_entrant(having[:MAX_PLOTTED], field, report["runs"])


def _half(mean: Mapping[str, Any]) -> float:
    return 0.0 if mean["high"] is None else float(mean["high"] - mean["mean"])


def _against(rows: Sequence[Mapping[str, Any]], field: str, key: str) -> Plot:
    lines: dict[str, list[tuple[float, float, float]]] = {}
    for row in rows:
        label = ", ".join(f"{other}={held}" for other, held in row["settings"].items() if other != key)
        mean = row["means"][field]
        lines.setdefault(label, []).append((row["settings"][key], mean["mean"], _half(mean)))
    figure = new_figure(height=3.6)
    axes = figure.subplots()
    for label, points in list(lines.items())[:MAX_LINES]:
        xs, ys, halves = zip(*sorted(points), strict=True)
        (line,) = axes.plot(xs, ys, marker="o", label=plain(label))
        lows, highs = ([y + sign * half for y, half in zip(ys, halves, strict=True)] for sign in (-1, 1))
        axes.fill_between(xs, lows, highs, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set(xlabel=plain(key), ylabel=plain(field))
    axes.grid(alpha=0.3)
    if len(lines) > 1:
        axes.legend(fontsize="small")
    more = f" The first {MAX_LINES} of {len(lines)} lines." if len(lines) > MAX_LINES else ""
    return Plot(f"{field} against {key}", figure, f"Means with 95% intervals.{more}")


def _by_entrant(rows: Sequence[Mapping[str, Any]], field: str, runs: Sequence[Mapping[str, Any]]) -> Plot:
    places = {row["entrant"]: place for place, row in enumerate(rows)}
    games = [(figures_of(run).get(field), places[run["entrant"]]) for run in runs if run["entrant"] in places]
    figure = new_figure(height=1 + 0.32 * len(rows))
    axes = figure.subplots()
    xs, ys = zip(*(game for game in games if game[0] is not None), strict=True)
    axes.scatter(xs, [y + 0.25 for y in ys], s=14, color=_BLUE, alpha=0.25)
    means = [row["means"][field] for row in rows]
    halves = [_half(mean) for mean in means]
    axes.errorbar(
        [m["mean"] for m in means], range(len(rows)), xerr=halves, fmt="D", color="black", capsize=4
    )
    axes.set_yticks(range(len(rows)), [plain(name[-50:]) for name in places])
    axes.set(xlabel=plain(field), ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="x", alpha=0.3)
    return Plot(f"{field} by entrant", figure, "Each dot is a game. The bar is the mean's 95% interval.")
