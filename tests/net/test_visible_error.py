import csv
import dataclasses
import itertools
import statistics

import pytest

import loopengine
from loopengine import Brain, Circle, Decision, Game, InputError, Picture
from loopengine.net.client.presenting import Presenter
from loopengine.net.negotiation import others_for


@dataclasses.dataclass
class Track:
    a: float = 0.0
    b: float = 0.0
    a_speed: float = 0.0
    b_speed: float = 0.0


class Walk(Game):
    tick_rate = 50
    keys = ("a", (("b", 0), "body"))

    def reset(self, seed):
        self.state = Track()

    def step(self, dt):
        self.state.a += self.state.a_speed
        self.state.b += self.state.b_speed

    def draw(self):
        places = zip((self.state.a, self.state.b), self.keys, strict=True)
        return Picture(1000, 1000, tuple(Circle(x, 0, 1, key=key) for x, key in places))


class Zigzag(Brain):
    """Turns round every 20 ticks, so as a fallback it is a perfect twin of itself."""

    cheap = True

    def think(self, percept):
        return Decision(set={"speed": 1.0 if percept.tick // 20 % 2 else -1.0})


def walk(opponent="predict", game=Walk, **slot):
    player = {"type": Zigzag, "actuators": [{"path": "{slot}_speed", "name": "speed"}]}
    player |= {"fallback": {"type": Zigzag}} | slot
    net = {"link": {"delay_ms": 100}, "opponent": opponent}
    return loopengine.load_scene({"game": {"type": game}, "brains": {"a": player, "b": player}, "net": net})


def run(scene, **options):
    return loopengine.run(scene, view="none", fast=True, ticks=200, **options)


def test_a_perfect_twin_has_no_error_and_changes_only_the_picture():
    twin, predict, interpolate = (run(walk(one)) for one in ("twin", "predict", "interpolate"))
    assert twin["checksum"] == predict["checksum"] == interpolate["checksum"]
    for slot in "ab":
        assert twin["clients"][slot]["visible_error"]["p95"] == 0
        assert twin["clients"][slot]["correction_size"]["max"] == 0
        assert 11 <= interpolate["clients"][slot]["visible_error"]["p95"] <= 17
        # Twice the ticks for which the turn was unknown.
        assert 22 <= predict["clients"][slot]["correction_size"]["p95"] <= 34


@pytest.mark.parametrize("opponent", ["interpolate", "predict", "twin"])
def test_the_error_is_that_of_the_picture_which_a_view_shows(match, opponent):
    game = match(walk(opponent, fallback="repeat"))
    drawn, true = {}, {}
    game.clients["a"].before_final_tick.append(lambda final, _: true.update({final.tick: final.game.state.b}))
    for _ in range(800):
        game.play(1)
        drawn[game.clients["a"].engine.world.tick] = game.presenters["a"].draw().shapes[1].x
    expected = statistics.fmean(abs(drawn[tick] - true[tick]) for tick in drawn.keys() & true.keys())
    assert game.meters["a"].report()["visible_error"]["mean"] == pytest.approx(expected, rel=0.1)


def test_a_twin_that_is_wrong_is_corrected_in_a_glide(match):
    game, places = match(walk("twin", fallback="repeat")), []
    for _ in range(150):
        game.play(1)
        places.append(game.presenters["a"].draw().shapes[1].x)
    assert game.meters["a"].report()["correction_size"]["max"] > 20
    steps = sorted(abs(after - before) for before, after in itertools.pairwise(places))
    assert 2 < steps[-1] < 10


def test_a_game_whose_keys_name_no_slot_reports_the_shape_that_is_furthest_off():
    class Numbered(Walk):
        keys = (1, 2)

    named, numbered = (run(walk(game=game))["clients"]["a"]["visible_error"] for game in (Walk, Numbered))
    assert numbered == named
    assert named["mean"] > 1


def test_a_run_with_no_view_survives_a_game_that_cannot_draw(caplog):
    class Blind(Walk):
        def draw(self):
            raise OSError("no font")

    assert run(walk(game=Blind))["clients"]["a"]["visible_error"]["mean"] is None
    assert "no font" in caplog.text


@pytest.mark.parametrize(
    ("fallback", "cause"),
    [(None, "none of them has one"), ({"type": Zigzag, "executor": "process"}, "inline")],
)
def test_the_twin_needs_a_fallback_that_runs_inside_a_frame(fallback, cause):
    with pytest.raises(InputError, match=cause):
        run(walk("twin", fallback=fallback))


def test_trace_writes_the_time_series_and_its_plot(tmp_path):
    report = run(walk(), trace=tmp_path)
    with (tmp_path / "link.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["client"] == "a"]
    mean = statistics.fmean(float(row["visible_error"]) for row in rows)
    assert mean == pytest.approx(report["clients"]["a"]["visible_error"]["mean"], abs=1e-4)
    assert max(float(row["correction"]) for row in rows) > 20
    assert "<img" in (tmp_path / "link.html").read_text()


def test_a_joined_client_runs_the_fallback_that_the_server_names(pong, hall):
    changes = {"net.opponent": "twin", "net.link.delay_ms": 100, "brains.right.fallback": "idle"}
    house = hall(pong(changes, {"left": "idle", "right": "random"}))
    client = house.join(slot="left")
    with Presenter(client, others_for(client.connection.welcome, None, client.scene)) as presenter:
        house.join()
        for _ in range(150):
            house.play(1)
            presenter.draw()
        # An idle twin stands where the server's news end.
        known = client.final.game.state.right.position.y
        assert presenter.others_shapes()["right"].y == pytest.approx(known, abs=0.13)


def test_a_fallback_that_names_a_file_is_not_taken_from_a_server(tmp_path, pong, hall):
    client = hall(pong()).join(slot="left")
    welcome = client.connection.welcome
    for fallback in None, {"type": "twin", "models": str(tmp_path)}:
        welcome.scene["others"]["right"]["fallback"] = fallback
        with pytest.raises(InputError, match="--scene"):
            others_for(welcome, None, client.scene)
