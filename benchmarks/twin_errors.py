"""The twin's errors on Pong players of kinds that it was not trained on

`predictor score` with the shipped models, for each family apart: 600 outages, spread evenly over 60,000 new rows in
which both players are of that family, from the first tick of each match on. All players are scripted or learned.
The design was chosen with the first five families in view. The last four were scored only once it was fixed. The
best baseline is the best of `repeat`, `decay`, `idle`, `follow` and `goal`, for that family and horizon. Errors are
in field units, and a paddle is 0.9 long.
"""

from figures import Figure, main
from twin_families import family_figures, score_family

from loopengine.brains.scripted.players.families import HELD_OUT, SEALED

PLAYERS = {name: {"preset": "player", "family": name} for name in HELD_OUT | SEALED} | {"ppo": "ppo"}
ROWS, SEED, OUTAGES = 60_000, 900_001, 600


def measure() -> list[Figure]:
    reports = {name: score_family("pong", player, ROWS, OUTAGES, SEED) for name, player in PLAYERS.items()}
    return family_figures(reports)


if __name__ == "__main__":
    main(measure, long=True)
