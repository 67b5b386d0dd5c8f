import pytest

from loopengine.measure.entrants import entrants_of
from loopengine.measure.evaluation.reporting import remarks
from loopengine.measure.evaluation.summary import summarise


def test_comparisons_pair_the_seeds_and_a_failed_game_costs_the_rank():
    entrants = entrants_of((), (), ["k=1,2,3"])
    played = {"k=1": [10, 20, 90], "k=2": [11, 22, 93], "k=3": [999, 999, None]}
    runs = [
        {"entrant": name, "seed": seed, "status": "ok" if x else "failed", "reason": "?", "result": {"x": x}}
        for name, xs in played.items()
        for seed, x in enumerate(xs)
    ]
    rows, (compared,) = summarise(entrants, runs, {}, "x", lowest=False)
    assert [(row["entrant"], row["rank"]) for row in rows] == [("k=2", 1), ("k=1", 2), ("k=3", None)]
    half = 4.3027 / 3**0.5
    expected = {"mean": -2, "low": -2 - half, "high": -2 + half, "n": 3, "higher": 0, "lower": 3}
    assert compared["differences"]["x"] == pytest.approx(expected)
    assert summarise(entrants, runs, {}, "x", lowest=True)[0][0]["entrant"] == "k=1"


def test_a_game_without_the_ranked_number_costs_the_rank():
    played = {"k=1": [1, None], "k=2": [9, 9]}
    runs = [
        {"entrant": name, "seed": seed, "status": "ok", "result": {"finish": tick}}
        for name, ticks in played.items()
        for seed, tick in enumerate(ticks)
    ]
    rows, _ = summarise(entrants_of((), (), ["k=1,2"]), runs, {}, "finish", lowest=True)
    assert [(row["entrant"], row["rank"]) for row in rows] == [("k=2", 1), ("k=1", None)]
    said = remarks({"warnings": [], "runs": runs, "summary": rows, "rank": "finish"})
    assert said == ["k=1 has no rank: 1 of its 2 games gave no finish"]
