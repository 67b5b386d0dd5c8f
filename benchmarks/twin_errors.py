"""The twin's errors on players that it was not trained on

`predictor score` with the shipped models on 3,000 outages, spread evenly over 400,000 new rows. Each slot of each
match draws `ppo` (one time in four) or a `bot` with a new style; neither `ppo` nor those styles are in the
training logs. A horizon counts where the logged rally reaches it. Paddle error is in field units (a paddle
is 0.9 long), with real physics moving the world. Ball error is the mean of the errors in x and y, with the
networks alone moving it. Intervals are paired, at 95%, over matches.
"""

import tempfile
from pathlib import Path

from figures import Figure, main

from loopengine import load_scene
from loopengine.brains.twin.logs.recording import record
from loopengine.brains.twin.scoring.report import summarise
from loopengine.brains.twin.scoring.run import BASELINES, run_scoring

PLAYERS = ("bot", "bot", "bot", "ppo")
ROWS, SEED, OUTAGES = 400_000, 900_001, 3000


def paddle(report: dict, who: str, judged: bool) -> list[Figure]:
    figures = []
    for ms, most in (("100", 1.1), ("500", 0.5), ("1000", 0.5)):
        errors = report["paddle_mae"][ms]
        rival = "repeat" if ms == "100" else min(BASELINES, key=errors.get)
        ratio, gain = errors["lstm"] / errors[rival], report["paddle_mae_minus_lstm"][ms][rival]
        figures.append(
            Figure(
                f"Paddle MAE at {ms} ms, {who}",
                f"{errors['lstm']:.3f} ({ratio:.2f}x)",
                f"{rival}: {errors[rival]:.3f} ({gain['mean']:+.3f} ± {gain['high'] - gain['mean']:.3f})",
                f"at most {most}x" if judged else "",
                ratio <= most if judged else None,
            )
        )
    return figures


def ball(report: dict, key: str, paddles: str, judged: bool) -> Figure:
    errors = report[key]["1000"]
    ratio = errors["twin"] / min(errors["reference"], errors["dead_reckoning"])
    return Figure(
        f"Ball MAE at 1000 ms, {paddles}",
        f"{errors['twin']:.4f} ({ratio:.3f}x)",
        f"reference network: {errors['reference']:.3f}; dead reckoning: {errors['dead_reckoning']:.3f}",
        "at most 0.1x each" if judged else "",
        ratio <= 0.1 if judged else None,
    )


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        record(load_scene("pong", seed=SEED), ROWS, Path(folder), PLAYERS)
        scoring = run_scoring(Path(folder), count=OUTAGES, seed=SEED)
    learned = [scoring.segments[outage.segment].players[outage.seat] == "ppo" for outage in scoring.outages]
    bots_only = ["ppo" not in scoring.segments[outage.segment].players for outage in scoring.outages]
    report = summarise(scoring)
    same = report["same_outcome"]["1000"]
    return [
        *paddle(report, "all players", True),
        *paddle(summarise(scoring, [not one for one in learned]), "new `bot` styles", False),
        *paddle(summarise(scoring, learned), "`ppo`", False),
        Figure(
            "Rallies that end, or go on, as they did, within a 1000 ms outage",
            f"{same['lstm']:.1%}",
            "; ".join(f"{name}: {same[name]:.1%}" for name in BASELINES),
        ),
        ball(report, "ball_mae", "predicted paddles, all players", True),
        ball(summarise(scoring, bots_only), "ball_mae", "predicted paddles, matches without `ppo`", False),
        ball(report, "ball_mae_true_paddles", "true paddles", False),
    ]


if __name__ == "__main__":
    main(measure, long=True)
