import pytest

import loopengine


def result(side, latency, opponent="bot-perfect", **changes):
    other = "left" if side == "right" else "right"
    changes = {f"brains.{side}.latency_ticks": latency, "game.serve_delay": 2, **changes}
    brains = {side: "planner", other: opponent}
    scores = loopengine.run("pong", brain=brains, set=changes, fast=True, view="none", ticks=3000, seed=3)[
        "result"
    ]
    return scores[side], scores[other]


@pytest.mark.parametrize(("side", "latency"), [("left", 3), ("left", 50), ("right", 50)])
def test_it_returns_every_ball_that_it_could_have_known_of(side, latency):
    assert result(side, latency) == (0, 0)
    scored, conceded = result(side, latency, "idle")
    assert scored > conceded == 0


def test_it_refuses_another_game():
    brain = {"type": "planner", "model": True, "actuators": ["move"]}
    with pytest.raises(loopengine.InputError, match="plays Pong"):
        loopengine.run("tetris", brain={"player": brain}, fast=True, view="none", ticks=1)
