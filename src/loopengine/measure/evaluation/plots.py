"""An evaluation's plots."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...view.report import Plot, new_figure, plain
from .summary import figures_of

MAX_FIELDS, MAX_KEYS, MAX_PLOTTED, MAX_LINES = 3, 2, 60, 10
_BLUE = "#2b6cb0"


def plots(report: Mapping[str, Any], fields: Sequence[str]) -> Iterator[Plot]:
    """Each field against the swept numbers, or where there are none, by entrant."""
    rows = [row for row in report["summary"] if row["status"] == "ok"]
    # Of keys that are swept together, one stands for all.
    keys = [
        numeric[0]
        for axis in (rows[0]["labels"] if rows else ())
        if (numeric := [key for key in axis.split(",") if _is_swept_number(rows, key)])
    ]
    varying = [field for field in fields if _varies(rows, field)] or fields[:1]
    for field in varying[:MAX_FIELDS]:
        if having := [row for row in rows if field in row["means"]]:
            yield from (_against(having, field, key) for key in keys[:MAX_KEYS])
            if not keys or report["rank"] == field:
                yield _by_entrant(having, field, report["runs"])


def _is_swept_number(rows: Sequence[Mapping[str, Any]], key: str) -> bool:
    values = [row["settings"][key] for row in rows]
    return all(type(value) in (int, float) for value in values) and len(set(values)) > 1


def _varies(rows: Sequence[Mapping[str, Any]], field: str) -> bool:
    means = [row["means"][field] for row in rows if field in row["means"]]
    return len({mean["mean"] for mean in means}) > 1 or any(map(_half, means))


def _half(mean: Mapping[str, Any]) -> float:
    return 0.0 if mean["high"] is None else float(mean["high"] - mean["mean"])


def _against(rows: Sequence[Mapping[str, Any]], field: str, key: str) -> Plot:
    lines: dict[str, list[tuple[float, float, float]]] = {}
    for row in rows:
        label = ", ".join(label for axis, label in row["labels"].items() if key not in axis.split(","))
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
    axes.locator_params("x", integer=all(type(row["settings"][key]) is int for row in rows))
    axes.grid(alpha=0.3)
    if len(lines) > 1:
        axes.legend(fontsize="small")
    more = f" The first {MAX_LINES} of {len(lines)} lines." if len(lines) > MAX_LINES else ""
    return Plot(f"{field} against {key}", figure, f"Means with 95% intervals.{more}")


def _shortened(name: str) -> str:
    return name if len(name) <= 60 else f"{name[:20]}…{name[-39:]}"


def _by_entrant(rows: Sequence[Mapping[str, Any]], field: str, runs: Sequence[Mapping[str, Any]]) -> Plot:
    more = f" The first {MAX_PLOTTED} of {len(rows)} entrants." if len(rows) > MAX_PLOTTED else ""
    rows = rows[:MAX_PLOTTED]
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
    # The rank also ties a line to the table where matplotlib's font lacks the letters of its name.
    labels = [_shortened(row["entrant"]) + (f"  #{row['rank']}" if row["rank"] else "") for row in rows]
    axes.set_yticks(range(len(rows)), [plain(label) for label in labels])
    axes.set(xlabel=plain(field), ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="x", alpha=0.3)
    return Plot(
        f"{field} by entrant", figure, f"Each dot is a game. The bar is the mean's 95% interval.{more}"
    )
