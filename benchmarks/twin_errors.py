"""The twin's errors on Pong players of kinds that it was not trained on

`predictor score` with the shipped models, for each family apart: 600 outages, spread evenly over 60,000 new rows in
which both players are of that family, from the first tick of each match on. All players are scripted or learned.
The design was chosen with the first five families in view. The last four were scored only once it was fixed. The
best baseline is the best of `repeat`, `decay`, `idle`, `follow` and `goal`, for that family and horizon. Errors are
in field units, and a paddle is 0.9 long.
"""

from statistics import fmean

from figures import Figure, main
from twin_families import error_figures, mean_figures, outcome_figures, score_family

from loopengine.brains.scripted.players.families import HELD_OUT, SEALED

PLAYERS = {name: {"preset": "player", "family": name} for name in HELD_OUT | SEALED} | {"ppo": "ppo"}
ROWS, SEED, OUTAGES = 60_000, 900_001, 600


def measure() -> list[Figure]:
    reports = {name: score_family("pong", player, ROWS, OUTAGES, SEED) for name, player in PLAYERS.items()}
    balls = [report["ball_mae"]["1000"] for report in reports.values()]
    ball = {name: f"{fmean(errors[name] for errors in balls):.3f}" for name in balls[0]}
    return [
        *mean_figures(reports),
        *error_figures(reports),
        *outcome_figures(reports),
        Figure(
            "Ball error at 1000 ms with the paddles predicted too, mean of the families",
            ball.pop("twin"),
            ", ".join(f"{name} {error}" for name, error in ball.items()),
        ),
    ]


if __name__ == "__main__":
    main(measure, long=True)
