import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import loopengine
from loopengine import InputError, RunError
from loopengine.recording import provenance
from loopengine.recording.format import Recording
from loopengine.recording.replay import open_replay
from loopengine.recording.viewing import ReplayPlayer


def checksums(replay):
    return [replay.world.checksum(), *(replay.world.checksum() for _ in replay.play())]


@pytest.mark.parametrize(("scene", "brain"), [("pong", "left=random"), ("tetris", "player=heuristic")])
def test_a_replay_ends_as_the_run_did(record, scene, brain):
    path, report = record(scene, 900, brain=[brain], seed=3)
    replay = open_replay(path)
    assert checksums(replay)[-1] == report["checksum"]
    assert (replay.verified, replay.cut_short, replay.world.result()) == (900, False, report["result"])


def test_seeking_reaches_the_states_of_playing_with_plans_running(record, cart):
    path, _ = record(cart(), 1400)
    expected, replay = checksums(open_replay(path, cart())), open_replay(path, cart())

    @given(st.integers(0, 1400) | st.sampled_from([0, 431, 432, 433, 864, 1400]))
    def seek(tick):
        replay.seek(tick)
        assert (replay.world.tick, replay.world.checksum()) == (tick, expected[tick])

    seek()


def test_a_seek_plays_only_from_the_keyframe_before_it(record, monkeypatch):
    replay, steps = open_replay(record("pong", 2000)[0]), []
    step = type(replay.world.game).step
    monkeypatch.setattr(type(replay.world.game), "step", lambda game, dt: steps.append(step(game, dt)))
    replay.seek(1990)
    assert len(steps) == 390
    assert replay.verified == 0


def test_seeking_plays_from_the_start_where_data_cannot_rebuild_the_state(record, cart):
    scene = cart("state.rule = abs if state.ticks > 100 else None")
    path, report = record(scene, 600)
    replay = open_replay(path, scene)
    replay.seek(600)
    assert (replay.world.checksum(), replay.verified) == (report["checksum"], 600)


@pytest.mark.parametrize(
    ("start", "step"),
    [
        ("state.v = set()", "state.v.add(state.ticks * 7919 % 1000); len(state.v) > 20 and state.v.pop()"),
        ("state.v = numpy.zeros((3, 2)); state.row = state.v[0]", "state.row += 1"),
    ],
    ids=["the order of a set", "a view of an array"],
)
def test_seeking_plays_from_the_start_where_a_keyframe_goes_astray(record, cart, start, step):
    scene = cart(f"import numpy\n        if state.ticks == 1: {start}\n        {step}")
    path, report = record(scene, 500)
    replay = open_replay(path, scene)
    replay.seek(500)
    assert (replay.world.checksum(), replay.verified) == (report["checksum"], 500)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("state.x += 1e-12 * (state.ticks > 517)", 'on tick 517 in "x" '),
        ("state.wheels[1].turned += state.ticks == 78", r'on tick 77 in "wheels.1.turned" \(now 1.0\)\n'),
        ("state.lamp = state.ticks == 6", r'on tick 5 in "lamp" \(now True\)\n'),
        ("state.ticks == 30 and state.rng.random()", 'on tick 29 in "rng"\n'),
        ("state.ticks == 30 and state.wheels.pop()", 'on tick 29 in "wheels"\n'),
        ("state.fuel = 1", 'on tick 0 in "fuel"'),
        ("1 / (state.ticks - 9)", r"fails on tick 8: ZeroDivisionError.*cart.py"),
    ],
)
def test_a_changed_game_names_the_first_tick_and_field(record, cart, change, message):
    path, _ = record(cart(), 600)
    with pytest.raises(RunError, match=message):
        checksums(open_replay(path, cart(change)))


def test_a_changed_start_is_named(record):
    with pytest.raises(RunError, match=r'before tick 0, in "ball\.velocity'):
        open_replay(record("pong", 5)[0], set=["game.ball_speed=2"])


def test_nan_is_no_difference(record, cart):
    scene = cart("state.wheels[1].turned = float('nan'); state.seen = {float('nan')}")
    path, report = record(scene, 60)
    assert checksums(open_replay(path, scene))[-1] == report["checksum"]


def test_a_large_state_is_followed_every_few_ticks(record, cart):
    big = "state.cargo = bytes(300_000)"
    path, report = record(cart(big), 500)
    replay = open_replay(path, cart(big))
    replay.seek(500)
    assert replay.world.checksum() == report["checksum"]
    with pytest.raises(RunError, match='one of ticks 17 to 20 in "x"'):
        checksums(open_replay(path, cart(f"{big}; state.x += state.ticks == 19")))


def test_the_last_tick_of_a_large_state_is_verified(record, cart):
    big = "state.cargo = bytes(300_000)"
    path, _ = record(cart(big), 20)
    with pytest.raises(RunError, match="ticks 0 to 19 in its checksum"):
        checksums(open_replay(path, cart(f"{big}; state.x += state.ticks == 20")))


def test_a_run_that_breaks_off_within_a_tick_replays_up_to_it(record, cart, tmp_path):
    scene = cart("1 / (state.ticks - 71)")
    with pytest.raises(RunError, match="tick 70"):
        record(scene, 100)
    assert len(checksums(open_replay(tmp_path / "run.rec", scene))) == 71


def test_a_game_that_is_not_installed_is_not_loaded(record, cart, tmp_path):
    path, _ = record(cart(), 5)
    (tmp_path / "cart.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="--scene"):
        open_replay(path)
    assert not (tmp_path / "ran").exists()


def test_settings_are_the_recordings_even_with_a_scene(record):
    path, report = record("pong", 50, set=["game.ball_speed=3"], seed=9)
    assert checksums(open_replay(path, "pong"))[-1] == report["checksum"]


def differing(path, scene, **options):
    with pytest.raises(RunError) as failure:
        checksums(open_replay(path, scene, **options))
    return str(failure.value)


def test_other_arithmetic_is_not_called_a_changed_game(record, cart, monkeypatch):
    scene, sin = cart("import math; state.x += math.sin(state.ticks)"), math.sin
    path, _ = record(scene, 5)
    monkeypatch.setattr(math, "sin", lambda x: math.nextafter(sin(x), 2))
    monkeypatch.setattr(provenance, "_describe", provenance._describe.__wrapped__)
    message = differing(path, scene)
    assert "arithmetic differs between machines" in message and "math computes differently" in message
    assert "has changed" not in message


def test_changed_code_is_named_on_any_machine(record, cart, monkeypatch):
    path, _ = record(cart(), 5)
    monkeypatch.setattr(provenance, "this_python", lambda: "Python 3.0 on sun4")
    message = differing(path, cart("state.x += 1"))
    assert "the game has changed" in message and "not as they were: cart.py" in message


def test_a_recording_holds_no_absolute_path_and_finds_its_files_after_a_move(tmp_path):
    (folder := tmp_path / "mine" / "maps").mkdir(parents=True)
    (folder / "one.txt").write_text("7")
    (folder / "game.py").write_text(
        "import pathlib, loopengine\n"
        "class Map(loopengine.Game):\n"
        "    class Settings(loopengine.Settings):\n"
        "        file: pathlib.Path\n"
        "    def reset(self, seed): self.state = {'map': self.settings.file.read_text()}\n"
        "    def step(self, dt): pass\n"
    )
    (folder / "map.yaml").write_text("game: {type: 'game.py:Map', file: one.txt}")
    for name, scene in (("map", folder / "map.yaml"), ("asp", "tetris")):
        loopengine.run(scene, view="none", fast=True, ticks=1, record=folder.parent / f"{name}.rec")
        assert not re.search(r"['\"](/|[A-Z]:)", str(Recording(folder.parent / f"{name}.rec").header.scene))
    moved = folder.parent.rename(tmp_path / "moved")
    replay = open_replay(moved / "map.rec", moved / "maps" / "map.yaml")
    assert replay.recording.header.scene["game"] == {"type": "game.py:Map", "file": "maps/one.txt"}


def test_keys_seek_both_ways_and_keep_the_view_open(record):
    replay = open_replay(record("pong", 1000)[0])
    watched, reached = ReplayPlayer(replay, 1000), []
    for key in ["right", "right", "left", ",", "end", "home", "up"]:
        watched.controls()[key].do()
        reached.append(replay.world.tick)
    assert reached == [250, 500, 250, 249, 1000, 0, 1000]
    watched.tick()
    assert not watched.over
    assert watched.panel()[0].state == "0:20 of 0:20"


def test_thinking_time_is_a_reproducible_experiment():
    def play(latency):
        changes = {"brains.left.latency_ticks": latency}
        return loopengine.run("pong", view="none", fast=True, ticks=600, set=changes)["checksum"]

    assert play(12) == play(12) != play(0)


def test_another_games_recording_names_both_games(record, cart):
    path, _ = record("pong", 5)
    for scene in ("tetris", cart()):
        with pytest.raises(
            InputError, match=r"a recording of 'pong', but the scene's game is '(tetris|Cart)'"
        ):
            open_replay(path, scene)


def test_a_renamed_game_still_replays(record, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from loopengine.games.pong.game import Pong\nclass Tennis(Pong): pass\n"
    )
    replay = open_replay(record("pong", 5)[0], {"game": {"type": f"{tmp_path / 'mine.py'}:Tennis"}})
    assert len(list(replay.play())) == 5
