"""From the games of an evaluation to means, ranks and paired comparisons."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..intervals import mean_interval, paired_interval
from .entrants import Entrant

Run = Mapping[str, Any]
_LARGEST = 1e150
"""Past this a variance would overflow."""


def figures_of(run: Run) -> dict[str, float]:
    """A game's numbers by dotted name: its result's, and then the engine's. True counts as 1."""
    found = numbers_in(run["result"])
    counts = numbers_in({key: run[key] for key in ("ticks", "brains", "inputs") if key in run})
    return found | {name: count for name, count in counts.items() if name not in found}


def numbers_in(held: Mapping[str, Any], prefix: str = "") -> dict[str, float]:
    found: dict[str, float] = {}
    for key, value in held.items():
        if isinstance(value, Mapping):
            found |= numbers_in(value, f"{prefix}{key}.")
        elif isinstance(value, int | float) and abs(value) < _LARGEST:
            found[f"{prefix}{key}"] = float(value)
    return found


def summarise(
    entrants: Sequence[Entrant], runs: Sequence[Run], rank: str | None, lowest: bool
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """A row for each entrant, the best first if there is a `rank`, and each compared with the first."""
    own: dict[str, list[Run]] = {entrant.name: [] for entrant in entrants}
    for run in runs:
        own[run["entrant"]].append(run)
    games = {
        name: {run["seed"]: figures_of(run) for run in played if run["status"] == "ok"}
        for name, played in own.items()
    }
    rows = [_row(entrant, own[entrant.name], games[entrant.name]) for entrant in entrants]
    if rank:
        _rank(rows, rank, lowest)
    sound = [row["entrant"] for row in rows if row["status"] == "ok"]
    return rows, [_compare(name, sound[0], games) for name in sound[1:]]


def _row(entrant: Entrant, runs: Sequence[Run], games: Mapping[int, Mapping[str, float]]) -> dict[str, Any]:
    failed = [run for run in runs if run["status"] != "ok"]
    fields = dict.fromkeys(field for figures in games.values() for field in figures)
    samples = {field: [figures[field] for figures in games.values() if field in figures] for field in fields}
    return {
        "entrant": entrant.name,
        "settings": entrant.settings,
        "rank": None,
        "status": "failed" if failed else "ok" if games else "unplayed",
        "games": len(games),
        "failed": len(failed),
        "reason": failed[0]["reason"] if failed else None,
        "means": {field: mean_interval(held)._asdict() | {"n": len(held)} for field, held in samples.items()},
    }


def _rank(rows: list[dict[str, Any]], field: str, lowest: bool) -> None:
    """A game that failed or gave no such number costs the rank: the mean would leave out the hard games."""

    def order(row: dict[str, Any]) -> float:
        if row["status"] != "ok" or row["means"].get(field, {}).get("n") != row["games"]:
            return math.inf
        return float(row["means"][field]["mean"]) * (1 if lowest else -1)

    rows.sort(key=order)
    for place, row in enumerate(rows):
        if order(row) < math.inf:
            tied = place and order(row) == order(rows[place - 1])
            row["rank"] = rows[place - 1]["rank"] if tied else place + 1


def _compare(name: str, other: str, games: Mapping[str, Mapping[int, Mapping[str, float]]]) -> dict[str, Any]:
    pairs: dict[str, list[tuple[float, float]]] = {}
    for seed, ours in games[name].items():
        theirs = games[other].get(seed, {})
        for field in filter(theirs.__contains__, ours):
            pairs.setdefault(field, []).append((ours[field], theirs[field]))
    differences = {
        field: paired_interval(*zip(*both, strict=True))._asdict()
        | {"n": len(both), "higher": sum(a > b for a, b in both), "lower": sum(a < b for a, b in both)}
        for field, both in pairs.items()
    }
    return {"entrant": name, "against": other, "differences": differences}
