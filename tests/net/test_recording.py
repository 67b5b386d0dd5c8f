"""`join --record`."""

import pytest

from loopengine import RunError
from loopengine.net.client.recording import ClientRecorder
from loopengine.recording.replay import open_replay


def replayed(file):
    replay = open_replay(file)
    list(replay.play())
    return replay.world


def test_a_clients_recording_replays_to_the_servers_checksum(tmp_path, pong, hall):
    link = {"delay_ms": 40, "loss": 0.1, "outages": [{"at_ms": 1000, "for_ms": 600}]}
    house = hall(pong({"net.link": link}, {"left": "random", "right": "random"}), rooms=2, ticks=450)
    with ClientRecorder(tmp_path / "a.rec", house.join(room=1), False):
        house.join(room=1)
        house.play(520)
    world = replayed(tmp_path / "a.rec")
    assert (world.tick, world.checksum()) == (450, house.server.rooms[1].ending.checksum)


def test_a_recording_ends_soundly_where_the_client_fetches_the_state_again(tmp_path, pong, hall, caplog):
    house = hall(pong())
    with ClientRecorder(tmp_path / "a.rec", client := house.join(), False):
        house.join()
        house.play(80)
        client.connection.fetch_state()
        house.play(80)
    assert 40 < replayed(tmp_path / "a.rec").tick < 80
    assert "lost step" in caplog.text


def test_a_match_that_is_under_way_is_refused_and_leaves_no_file(tmp_path, pong, hall):
    house = hall(pong())
    house.join(), house.join()
    house.play(60)
    house.clients.pop().connection.leave()
    with (
        pytest.raises(RunError, match="starts at tick 0"),
        ClientRecorder(tmp_path / "a.rec", house.join(), False),
    ):
        house.play(30)
    assert not list(tmp_path.iterdir())
