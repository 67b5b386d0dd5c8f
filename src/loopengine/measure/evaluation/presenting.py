"""An evaluation's tables and files."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..intervals import Interval
from ..machine import machine
from ..report import Plot, Table, printable, write_csv, write_html
from .plots import plots
from .store import REPORTS
from .summary import figures_of, numbers_in

Report = Mapping[str, Any]
MAX_COLUMNS = 6
_TROUBLE = ("stale", "missed", "errors", "substituted")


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
                *(_mean(row["means"].get(field), digits[field], row["games"]) for field in fields),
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
    """A line for each entrant that failed, with its first reason, or that has no rank for another cause."""
    first = {run["entrant"]: run["seed"] for run in reversed(report["runs"]) if run["status"] != "ok"}
    lines, rank = [], report["rank"]
    for row in report["summary"]:
        name, games = row["entrant"], row["games"]
        if row["failed"]:
            where = f" on {_count(row['failed'], 'seed')}, first on {first[name]}" if games else ""
            lines.append(f"{name} failed{where}: {row['reason']}")
        elif rank and games and not row["rank"]:
            lacking = games - row["means"].get(rank, {}).get("n", 0)
            lines.append(f"{name} has no rank: {lacking} of its {_count(games, 'game')} gave no {rank}")
    return [printable(line[:1000]) for line in lines]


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
    sections: list[Table | Plot | str] = [first, *failures(report), *others, *plots(report, _fields(report))]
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


def _mean(mean: Mapping[str, Any] | None, digits: int, games: int) -> str:
    return _text(mean, digits) + (f" (in {mean['n']:,})" if mean and mean["n"] < games else "")


def _difference(mean: Mapping[str, Any] | None, digits: int) -> str:
    clear = mean and mean["low"] is not None and (mean["low"] > 0 or mean["high"] < 0)
    return ("* " if clear else "") + _text(mean, digits)


def _tally(mean: Mapping[str, Any] | None) -> str:
    return f"{mean['higher']}/{mean['n'] - mean['higher'] - mean['lower']}/{mean['lower']}" if mean else ""


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _whole(number: float | None) -> float | None:
    return int(number) if number is not None and number.is_integer() and abs(number) < 2**53 else number
