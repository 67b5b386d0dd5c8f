import os

import psutil
import pytest

import loopengine
from loopengine import RunError
from loopengine.recording import recorder as recorder_module
from loopengine.recording.recorder import Recorder
from loopengine.recording.replay import open_replay

GROWING = "state.wheels += [Wheel() for _ in range(1000 * (state.ticks == {}))]; state.wheels[-1].turned += 1"


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Records as in real time, without the waiting. `then(engine, recorder)` runs after the last tick."""
    monkeypatch.setattr(recorder_module, "_WITNESS_SECONDS", 60)

    def run(source, ticks, then=lambda engine, recorder: None):
        scene = loopengine.load_scene(source)
        with (
            loopengine.build_engine(scene, virtual=True) as engine,
            Recorder(tmp_path / "a.rec", scene, engine.world, now=lambda: 0) as recorder,
        ):
            engine.listeners.append(recorder.record)
            for _ in range(ticks):
                engine.tick()
            then(engine, recorder)
        return tmp_path / "a.rec", engine.world.checksum()

    return run


def test_a_state_that_grows_large_is_no_longer_walked_by_the_loop_and_loses_nothing(play, cart, caplog):
    class Untouchable:
        def __getattr__(self, name):
            raise AssertionError("the recorder looked at the state")

    def more_ticks(engine, recorder):
        engine.listeners.clear()
        for _ in range(900):
            engine.advance(decisions := engine.gather())
            game, engine.world.game = engine.world.game, Untouchable()
            recorder.record(engine.world.tick - 1, decisions)
            engine.world.game = game

    scene, before = cart(GROWING.format(60)), set(psutil.Process().children())
    path, checksum = play(scene, 100, more_ticks)
    assert not caplog.text
    assert set(psutil.Process().children()) <= before
    sought, played = open_replay(path, scene), open_replay(path, scene)
    sought.seek(1000)
    assert (sought.world.checksum(), sought.verified) == (checksum, 0)
    assert len(list(played.play())) == 1000
    change = "if state.ticks == 999: state.wheels[77].turned = 5"
    changed = open_replay(path, cart(f"{GROWING.format(60)}\n        {change}"))
    with pytest.raises(RunError, match=r'to 999 in "wheels.77.turned"'):
        list(changed.play())


def test_a_large_game_that_does_not_replay_is_told_at_its_end(play, cart, caplog):
    play(cart(f"{GROWING.format(1)}; state.x += (state.ticks == 50) * __import__('os').getpid()"), 60)
    assert "will not replay: a second process ends differently" in caplog.text


def test_a_witness_that_dies_leaves_a_file_that_replays(play, cart, caplog):
    dying = f"state.ticks == 50 and __import__('os').getpid() != {os.getpid()} and __import__('os')._exit(3)"
    scene = cart(f"{GROWING.format(1)}; {dying}")
    path, checksum = play(scene, 200)
    replay = open_replay(path, scene)
    replay.seek(200)
    assert "no more checksums or keyframes before its end: its process exited" in caplog.text
    assert (replay.world.checksum(), replay.cut_short) == (checksum, False)


def test_a_witness_that_hangs_holds_nothing_up(play, cart, monkeypatch):
    monkeypatch.setattr(recorder_module, "_WITNESS_SECONDS", 0)
    large = GROWING.format(1)
    path, _ = play(
        cart(f"{large}; __import__('os').getpid() == {os.getpid()} or __import__('time').sleep(999)"), 200
    )
    with pytest.raises(RunError, match="to 199 in its checksum"):
        list(open_replay(path, cart(f"{large}; state.x += state.ticks == 100")).play())
