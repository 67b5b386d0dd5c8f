"""What players see."""

import itertools

import pytest

from loopengine import Brain, Decision
from loopengine.net.client.joining import _JoinedMatch
from loopengine.net.client.presenting import Presenter

STRIDE = 0.06
KEYBOARDS = {"left": "keyboard", "right": "keyboard-ws"}


def shape(picture, key):
    return next(one for one in picture.shapes if one.key == key)


def watch(game, presenter, ticks, key):
    heights = []
    for _ in range(ticks):
        game.play(1)
        heights.append(shape(presenter.draw(), key).y)
    return heights


def largest_step(heights):
    return max(abs(after - before) for before, after in itertools.pairwise(heights))


@pytest.mark.parametrize("delay", [0, 75, 500])
def test_your_own_paddle_answers_on_the_next_tick(pong, match, delay):
    game = match(pong({"net.link.delay_ms": delay}, KEYBOARDS))
    presenter = Presenter(game.clients["left"])
    assert watch(game, presenter, 10, "left")[-1] == 0
    game.keys.press("up")
    assert watch(game, presenter, 3, "left") == pytest.approx([STRIDE, 2 * STRIDE, 3 * STRIDE])


@pytest.mark.parametrize(("opponent", "overshoots"), [("interpolate", False), ("predict", True)])
def test_an_interpolated_opponent_is_only_shown_where_it_has_been(pong, match, opponent, overshoots):
    game = match(pong({"net.link": {"delay_ms": 100, "jitter_ms": 20}, "net.opponent": opponent}, KEYBOARDS))
    presenter = Presenter(game.clients["left"])
    heights = watch(game, presenter, 60, "right")
    game.keys.press("w")
    heights += watch(game, presenter, 15, "right")
    game.keys.release("w")
    heights += watch(game, presenter, 70, "right")
    true = game.room.final.game.state.right.position.y
    assert heights[-1] == pytest.approx(true, abs=0.001)
    assert (max(heights) > true + STRIDE) == overshoots
    assert overshoots or largest_step(heights) <= 2.01 * STRIDE


@pytest.mark.parametrize(("smoothing_ms", "jumps"), [(100, False), (0, True)])
def test_a_correction_after_an_outage_is_a_glide(pong, match, smoothing_ms, jumps):
    game = match(pong({"net.smoothing_ms": smoothing_ms}, KEYBOARDS))
    presenter = Presenter(game.clients["left"])
    game.cut("left")
    game.keys.press("up")
    heights = watch(game, presenter, 20, "left")
    game.keys.release("up")
    heights += watch(game, presenter, 20, "left")
    game.cut("left", False)
    heights += watch(game, presenter, 50, "left")
    assert max(heights) > 1
    assert heights[-1] == pytest.approx(0, abs=0.001)
    assert (largest_step(heights) > 0.3) == jumps


@pytest.mark.parametrize("points", [1, 10])
def test_a_goal_that_a_rewind_takes_back_is_never_shown(pong, match, points):
    class LateSave(Brain):
        cheap = True

        def think(self, percept):
            near = percept["ball.position.x"] * percept["x"] > 14
            return Decision(set={"reported": percept["ball.position.y"] if near else 0.0})

    sensors = ["ball.position.x", "ball.position.y", {"path": "{slot}.position.x", "name": "x"}]
    player = {
        "type": LateSave,
        "sensors": sensors,
        "actuators": [{"path": "{slot}.reported", "name": "reported"}],
    }
    changes = {"game.points": points, "game.ball_speed": 2, "net.link.delay_ms": 60}
    changes["net.up.outages"] = [{"at_ms": 400, "for_ms": 200}]
    game = match(pong(changes, {"left": player, "right": player}))
    guessed, shown = set(), set()
    for _ in range(50):
        game.play(1)
        worlds = [game.room.live, *(client.engine.world for client in game.clients.values())]
        guessed |= {world.result()["left"] + world.result()["right"] for world in worlds}
        pictures = [whole := game.draw(), *(inset.picture for inset in whole.insets)]
        shown |= {one.text for picture in pictures for one in picture.shapes if hasattr(one, "text")}
    assert guessed == {0, 1}
    assert shown == {"0", "server", "left's client", "right's client"}
    assert not game.over


def test_keys_change_the_chosen_link_and_the_panel_shows_who_stands_in(pong, match):
    game = match(pong())
    for key in "11139980":
        game.controls()[key].do()
    game.play(100)
    left, right = game.panel()[:2]
    assert (left.state, left.alarm, right.state, right.alarm) == ("playing", False, "repeat stands in", True)
    assert "link: 75 ± 0 ms, 2% lost" in left.lines
    assert right.lines[-2:] == ["up: cut", "down: 75 ± 0 ms, 2% lost"]
    assert any("repeat plays right" in getattr(one, "text", "") for one in game.draw().shapes)


def test_a_player_that_has_not_come_is_shown_as_awaited(pong, hall):
    house = hall(pong())
    visit = _JoinedMatch(house.join(), None)
    house.play(10)
    assert [entry.state for entry in visit.panel()[:2]] == ["waiting", "awaited"]
    house.join()
    house.play(20)
    assert [entry.state for entry in visit.panel()[:2]] == ["playing", "remote"]


def test_a_joined_players_keys_leave_the_link_alone_unless_asked_for(pong, hall):
    client = hall(pong()).join()
    assert not _JoinedMatch(client, None).controls()
    _JoinedMatch(client, None, link_keys=True).controls()["0"].do()
    assert client.connection.up.cut
