"""Scores the shipped twin on one family of players at a time. The twin's benchmarks share it."""

import tempfile
from pathlib import Path
from statistics import geometric_mean

from figures import Figure

from loopengine import load_scene
from loopengine.brains.twin.logs.recording import record
from loopengine.brains.twin.scoring.report import summarise
from loopengine.brains.twin.scoring.run import run_scoring


def score_family(scene: str, player: object, rows: int, outages: int, seed: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        record(load_scene(scene, seed=seed), rows, Path(folder), [player], workers=1)
        return summarise(run_scoring(Path(folder), count=outages, seed=seed))


def best_baseline(report: dict, ms: str) -> str:
    errors = report["paddle_mae"][ms]
    return min(errors.keys() - {"lstm"}, key=lambda name: (errors[name], name))


def ratio(report: dict, ms: str, baseline: str | None = None) -> float:
    errors = report["paddle_mae"][ms]
    return errors["lstm"] / errors[baseline or best_baseline(report, ms)]


def mean_figures(reports: dict[str, dict]) -> list[Figure]:
    figures = []
    for ms in ("500", "1000"):
        mean = geometric_mean(ratio(report, ms) for report in reports.values())
        what = f"Error at {ms} ms over the best baseline's, geometric mean of {len(reports)} families"
        figures.append(Figure(what, f"{mean:.2f}x", "", "at most 0.5x", mean <= 0.5))
    return figures


def error_figures(reports: dict[str, dict]) -> list[Figure]:
    figures = []
    for name, report in reports.items():
        errors = report["paddle_mae"]
        best = {ms: best_baseline(report, ms) for ms in errors}
        figures.append(
            Figure(
                f"`{name}`: error at {', '.join(errors)} ms",
                ", ".join(f"{errors[ms]['lstm']:.3f} ({ratio(report, ms):.2f}x)" for ms in errors),
                ", ".join(f"{best[ms]} {errors[ms][best[ms]]:.3f}" for ms in errors),
                "at most 1.1x",
                all(ratio(report, ms) <= 1.1 for ms in errors),
            )
        )
    return figures


def outcome_figures(reports: dict[str, dict]) -> list[Figure]:
    figures = []
    for name, report in reports.items():
        same = {ms: (report["same_outcome"][ms], best_baseline(report, ms)) for ms in ("500", "1000", "2000")}
        figures.append(
            Figure(
                f"`{name}`: rallies that end, or go on, as they did, at {', '.join(same)} ms",
                ", ".join(f"{shares['lstm']:.1%}" for shares, _ in same.values()),
                ", ".join(f"{best} {shares[best]:.1%}" for shares, best in same.values()),
                "no fewer",
                all(shares["lstm"] >= shares[best] for shares, best in same.values()),
            )
        )
    return figures
