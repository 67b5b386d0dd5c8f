"""An evaluation's tables and files."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.outputs import writing
from ...view.report import Section, Table, printable, write_csv, write_html
from ..intervals import Interval
from ..provenance import provenance_sections
from .plots import plots
from .store import REPORTS
from .summary import figures_of, numbers_in

Report = Mapping[str, Any]
MAX_COLUMNS = 6
_FAULT_COUNTS = ("stale", "missed", "errors", "substituted")


def tables(report: Report) -> Iterator[Table]:
    rows, fields, rank = report["summary"], _fields(report), report["rank"]
    digits = {field: _digits([row["means"].get(field) for row in rows]) for field in fields}
    title = f"{report['scene']}: {_count(len(rows), 'entrant')} on {_count(len(report['seeds']), 'seed')}"
    note = "Means with 95% intervals."
    if cut := sum(run.get("ended") == "stopped" for run in report["runs"]):
        note += f" {_count(cut, 'game')} stopped at --ticks."
    if any(row["warnings"] for row in rows):
        note += " (!) See its warning."
    yield Table(
        title + (f", ranked by {rank}" if rank else ""),
        ["entrant", *(["rank"] if rank else []), "games", *fields],
        [
            [
                row["entrant"] + (" (!)" if row["warnings"] else ""),
                *([row["rank"] or "-"] if rank else []),
                f"{row['games']}, {row['failed']} failed" if row["failed"] else row["games"],
                *(_mean(row["means"].get(field), digits[field], row["games"]) for field in fields),
            ]
            for row in rows
        ],
        note,
    )
    for baseline, compared in itertools.groupby(report["comparisons"], lambda one: one["against"]):
        yield Table(
            f"Differences from {baseline}, seed by seed",
            ["entrant", *fields, f"{fields[0]}: higher/equal/lower"],
            [
                [
                    one["entrant"],
                    *(_difference(one["differences"].get(field), digits[field]) for field in fields),
                    _wins(one["differences"].get(fields[0])),
                ]
                for one in compared
            ],
            "* The 95% interval leaves out 0.",
        )
    yield from _thinking_table(rows)


def _thinking_table(rows: Sequence[Report]) -> Iterator[Table]:
    slowest: dict[str, float] = {}
    for row in rows:
        for slot, thinking in row["thinking"].items():
            slowest[slot] = max(slowest.get(slot, 0), thinking["mean_ms"])
    shown = sorted(slowest, key=slowest.__getitem__)[-MAX_COLUMNS:]
    if slots := [slot for slot in slowest if slot in shown]:
        yield Table(
            "Thinking time in ms: mean / longest",
            ["entrant", *slots],
            [
                [row["entrant"], *(_thinking(row["thinking"].get(slot)) for slot in slots)]
                for row in rows
                if row["games"]
            ],
            "Wall time for one answer. It costs no game time, unless the slot has latency_ticks: measured.",
        )


def _thinking(thinking: Report | None) -> str:
    return (
        f"{thinking['mean_ms']:,.3f} / {thinking['max_ms']:,.1f}" if thinking and thinking["thinks"] else ""
    )


def remarks(report: Report) -> list[str]:
    """A line for each entrant that failed or has no rank, and for each warning."""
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
        lines += [f"warning: {name}: {warning}" for warning in row["warnings"]]
    lines += [f"warning: {warning}" for warning in report["warnings"]]
    return [printable(line[:1000]) for line in lines]


def write_reports(report: Report, folder: Path) -> None:
    as_json, as_csv, as_html = (folder / name for name in REPORTS)
    with writing(as_json):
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
    sections: list[Section] = [
        first,
        *remarks(report),
        *others,
        *plots(report, _fields(report)),
        *provenance_sections(report),
    ]
    write_html(as_html, f"Evaluation of {report['scene']}", sections)


def _fields(report: Report) -> list[str]:
    """The fields that tables show: the ranked one, the result's, and those fault counts that are not 0."""
    played = [run for run in report["runs"] if run["status"] == "ok"]
    results = dict.fromkeys(field for run in played[:1000] for field in numbers_in(run["result"]))
    faults = dict.fromkeys(
        field
        for row in report["summary"]
        for field, mean in row["means"].items()
        if field.rpartition(".")[2] in _FAULT_COUNTS and mean["mean"]
    )
    fields = dict.fromkeys([*filter(None, [report["rank"]]), *(results or ["ticks"]), *faults])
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


def _wins(mean: Mapping[str, Any] | None) -> str:
    return f"{mean['higher']}/{mean['n'] - mean['higher'] - mean['lower']}/{mean['lower']}" if mean else ""


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _whole(number: float | None) -> float | None:
    return int(number) if number is not None and number.is_integer() and abs(number) < 2**53 else number
