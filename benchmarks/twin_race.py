"""The twin's errors on race drivers of kinds that it was not trained on

`predictor score` with the shipped models, for each family apart: 300 outages, spread evenly over 30,000 new rows in
which all four drivers are of that family. All drivers are scripted, and these four share no steering law with those
in training. The design was chosen with the first two in view. The error is the mean of those in x and y, in metres.
"""

from statistics import geometric_mean

from figures import Figure, main
from twin_families import error_figures, ratio, score_family

FAMILIES = ("pid", "stanley", "rays", "sampler")
ROWS, SEED, OUTAGES = 30_000, 900_001, 300


def measure() -> list[Figure]:
    reports = {name: score_family("race", name, ROWS, OUTAGES, SEED) for name in FAMILIES}
    figures = []
    for baseline, most in (("repeat", 0.5), ("goal", 1)):
        for ms in ("500", "1000"):
            ratios = [ratio(report, ms, baseline) for report in reports.values()]
            mean = geometric_mean(ratios)
            what = f"Error at {ms} ms over that of `{baseline}`, geometric mean of {len(ratios)} families"
            figures.append(
                Figure(what, f"{mean:.2f}x (worst {max(ratios):.2f}x)", "", f"under {most}x", mean < most)
            )
    return figures + error_figures(reports)


if __name__ == "__main__":
    main(measure, long=True)
