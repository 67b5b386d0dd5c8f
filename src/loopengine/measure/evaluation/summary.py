"""Works out means, ranks, thinking times and paired comparisons from the games of an evaluation."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from ...core.errors import InputError, suggest
from ...core.frozen import jsonable
from ..entrants import Entrant
from ..intervals import mean_interval, paired_interval
from .store import Thinking

Run = Mapping[str, Any]
_LARGEST = 1e150
"""The variance of larger numbers would overflow."""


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
    entrants: Sequence[Entrant],
    runs: Sequence[Run],
    thinking: Mapping[str, Sequence[Mapping[str, Thinking]]],
    rank: str | None,
    lowest: bool,
    baselines: Sequence[str] = (),
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """A row for each entrant, the best first if there is a `rank`, and comparisons with each baseline.

    The default baseline is the first entrant that failed no game.
    """
    own: dict[str, list[Run]] = {entrant.name: [] for entrant in entrants}
    for run in runs:
        own[run["entrant"]].append(run)
    games = {name: _figures_by_seed(played) for name, played in own.items()}
    rows = [
        _row(one, own[one.name], games[one.name], _pooled(thinking.get(one.name, ()))) for one in entrants
    ]
    if rank:
        _rank(rows, rank, lowest)
    sound = [row["entrant"] for row in rows if row["status"] == "ok"]
    pairs = [(name, other) for other in dict.fromkeys(baselines or sound[:1]) for name in sound]
    return rows, [_compare(name, other, games) for name, other in pairs if name != other and games[other]]


def compare(report: Mapping[str, Any], entrant: str, against: str) -> dict[str, Any]:
    """The seed-by-seed differences between any two entrants of a report, in the form of its `comparisons`."""
    names = [row["entrant"] for row in report["summary"]]
    games = {}
    for name in (entrant, against):
        if name not in names:
            raise InputError(f'the report has no entrant "{name}"{suggest(name, names)}')
        games[name] = _figures_by_seed([run for run in report["runs"] if run["entrant"] == name])
    return _compare(entrant, against, games)


def _figures_by_seed(runs: Sequence[Run]) -> dict[int, dict[str, float]]:
    return {run["seed"]: figures_of(run) for run in runs if run["status"] == "ok"}


def _row(
    entrant: Entrant,
    runs: Sequence[Run],
    games: Mapping[int, Mapping[str, float]],
    thinking: Mapping[str, Thinking],
) -> dict[str, Any]:
    failed = [run for run in runs if run["status"] != "ok"]
    fields = dict.fromkeys(field for figures in games.values() for field in figures)
    samples = {field: [figures[field] for figures in games.values() if field in figures] for field in fields}
    return {
        "entrant": entrant.name,
        "labels": entrant.labels,
        "settings": jsonable(entrant.settings),
        "rank": None,
        "status": "failed" if failed else "ok" if games else "unplayed",
        "games": len(games),
        "failed": len(failed),
        "reason": failed[0]["reason"] if failed else None,
        "means": {field: mean_interval(held)._asdict() | {"n": len(held)} for field, held in samples.items()},
        "thinking": msgspec.to_builtins(thinking),
        "warnings": [
            f'in slot "{slot}", {warning}'
            for slot, own in thinking.items()
            for warning in _timing_warnings(own, sum(samples.get(f"brains.{slot}.missed", ())))
        ],
    }


def _pooled(games: Sequence[Mapping[str, Thinking]]) -> dict[str, Thinking]:
    """Each slot's thinking over all games."""
    pooled = {}
    for slot in dict.fromkeys(slot for game in games for slot in game):
        own = [game[slot] for game in games if slot in game]
        thinks = sum(one.thinks for one in own)
        pooled[slot] = msgspec.structs.replace(
            own[0],
            thinks=thinks,
            mean_ms=round(sum(one.mean_ms * one.thinks for one in own) / (thinks or 1), 4),
            max_ms=max(one.max_ms for one in own),
            overruns=sum(one.overruns for one in own),
            landed=sum(one.landed for one in own),
        )
    return pooled


def _timing_warnings(thinking: Thinking, missed: float) -> Iterator[str]:
    """The virtual clock waits for every answer, so a score alone can hide a brain that is too slow."""
    thinks, overruns, deadline = thinking.thinks, thinking.overruns, thinking.deadline_ms
    if thinking.charged:
        yield "latency_ticks is measured, so the results depend on this machine and its load"
    if thinks and not thinking.landed:
        cause = f"met its deadline of {deadline:g} ms" if missed and deadline else "landed"
        yield f"no answer {cause}, so the brain never played"
    elif overruns:
        late = "no answer met" if overruns >= thinks else f"{overruns:,} of {thinks:,} answers missed"
        took = f"thinking took {thinking.mean_ms:,.1f} ms on average and {thinking.max_ms:,.1f} at most"
        effect = "that time is charged as latency" if thinking.charged else "the virtual clock waited for it"
        yield f"{late} its deadline of {deadline:g} ms: {took}; {effect}"


def _rank(rows: list[dict[str, Any]], field: str, lowest: bool) -> None:
    """An entrant with a game that failed or lacks `field` gets no rank: its mean leaves out the hard games."""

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
