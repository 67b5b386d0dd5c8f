"""A stand-in is never better than what its player has shown."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import loopengine
from loopengine.brains.twin.playing.fairness import Ledger
from loopengine.recording.replay import open_replay


def match(player, outage, seed=1, **options):
    changes = {"net.clients.left.up.outages": [outage]}
    return loopengine.run(
        "pong-net", brain={"left": player}, set=changes, seed=seed, fast=True, view="none", **options
    )


@pytest.mark.parametrize(
    "outage",
    [
        {"at_ms": 0, "for_ms": 1100, "every_ms": 1200},
        {"at_ms": 0, "for_ms": 1000, "every_ms": 2000},
        {"at_ms": 5000, "for_ms": 60_000},
    ],
)
def test_a_player_who_presses_nothing_gets_nothing(outage):
    connected = match("idle", {"at_ms": 10**6, "for_ms": 1}, ticks=700)
    assert match("idle", outage, ticks=700)["result"] == connected["result"]


def test_a_good_player_is_covered_and_then_loses_in_the_end():
    def conceded(ticks):
        return match("goal", {"at_ms": 20_000, "for_ms": 10**6}, ticks=ticks)["result"]["right"]

    assert conceded(1400) == 0 < conceded(4500)


def test_a_player_who_leaves_is_imitated_for_no_longer_than_it_played(tmp_path):
    match("follow", {"at_ms": 6000, "for_ms": 10**6}, ticks=900, record=tmp_path / "a.rec")
    replay = open_replay(tmp_path / "a.rec")
    moves = [replay.world.game.state.left.move for _ in replay.play()]
    assert any(moves[350:550]) and not any(moves[720:])


@given(st.integers(0, 30), st.integers(0, 30), st.integers(1, 200))
def test_a_perfect_stand_in_that_rests_when_it_owes_loses_at_the_players_rate(returns, losses, attempts):
    ledger = Ledger(returns + losses, losses)
    for _ in range(attempts):
        ledger = ledger.plus(assisted=True, lost=ledger.owes)
    rate = losses / (returns + losses) if returns + losses else 1
    assert ledger.assisted_losses >= rate * attempts - 1.3
    assert ledger.assisted_losses <= (losses + 0.5) / (returns + losses + 0.5) * attempts + 1
