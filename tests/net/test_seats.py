"""Rooms, and clients that come and go."""

import pytest

from loopengine import Brain, InputError, RunError, load_scene
from loopengine.net.client.connection import DisconnectedError, ServerTimeoutError


def test_clients_fill_room_after_room_and_then_the_server_is_full(pong, hall):
    house = hall(pong(), rooms=2)
    clients = [house.join() for _ in range(4)]
    assert [(one.connection.welcome.room, one.slot) for one in clients] == [
        (room, slot) for room in (0, 1) for slot in ("left", "right")
    ]
    with pytest.raises(DisconnectedError, match="the server is full"):
        house.join()


def test_ticks_count_from_a_rooms_own_start_and_each_room_has_its_seed(pong, hall):
    house = hall(pong(), rooms=2, ticks=60)
    house.join(), house.join()
    house.play(100)
    assert not house.server.over
    house.join(), house.join()
    house.play(100)
    assert house.server.over
    rooms = house.server.report()["rooms"]
    assert [(room["seed"], room["ticks"], room["inputs"]["left"]["on_time"]) for room in rooms] == [
        (1, 60, 60),
        (2, 60, 60),
    ]
    assert [one.report()["checksum"] for one in house.clients[::2]] == [room["checksum"] for room in rooms]


@pytest.mark.parametrize(
    ("asked", "message"), [({"slot": "lefd"}, 'mean "left"'), ({"room": 3}, "no room 3")]
)
def test_asking_for_a_seat_that_does_not_exist(pong, hall, asked, message):
    with pytest.raises(DisconnectedError, match=message):
        hall(pong()).join(**asked)


@pytest.mark.parametrize("says_so", [True, False])
def test_a_dropped_player_rejoins_the_same_slot_at_once(pong, hall, says_so):
    house = hall(pong(), ticks=300)
    house.join()
    gone = house.join()
    house.play(60)
    house.clients.remove(gone)
    if says_so:
        gone.connection.leave()
    back = house.join()
    house.play(300)
    room = house.server.report()["rooms"][0]
    assert (back.slot, back.report()["checksum"]) == ("right", room["checksum"])
    assert room["inputs"]["right"]["on_time"] > 200
    assert room["inputs"]["left"]["on_time"] == 300


def test_a_dropped_seat_is_filled_before_an_empty_room_and_its_old_client_is_told(pong, hall):
    house = hall(pong(), rooms=2)
    gone = house.join()
    house.join()
    house.play(40)
    house.clients.remove(gone)
    house.play(90)
    assert house.knock().welcome.room == 0
    house.clients.append(gone)
    with pytest.raises(DisconnectedError, match="another has taken its seat"):
        house.play(5)


def test_a_player_that_is_back_at_once_gets_its_own_seat_and_not_an_empty_room(pong, hall):
    house = hall(pong(), rooms=2)
    house.join()
    gone = house.join()
    house.play(40)
    house.clients.remove(gone)
    house.play(25)
    welcome = house.knock().welcome
    assert (welcome.room, welcome.slot) == (0, "right")


def test_a_newcomer_gets_an_empty_room_once_a_lagging_player_is_heard_again(pong, hall):
    house = hall(pong({"net.clients.left.up.outages": [{"at_ms": 0, "for_ms": 1300}]}), rooms=2)
    house.join(), house.join()
    house.play(45)
    assert house.knock().welcome.room == 1


def test_an_empty_seat_goes_before_that_of_a_stalled_player(pong, hall):
    house = hall(pong())
    stalled = house.join()
    house.play(10)
    house.clients.remove(stalled)
    house.play(100)
    assert house.join().slot == "right"


def test_a_client_that_died_while_loading_can_join_again(pong, hall):
    house = hall(pong())
    house.join()
    house.knock()
    assert house.join().slot == "right"


def test_a_short_timeout_does_not_break_a_slow_handshake(pong, match):
    game = match(pong({"net.timeout_s": 0.5, "net.link.delay_ms": 400}))
    assert game.room.head == 0


def test_a_rejoining_keyboard_does_not_inherit_a_held_key(pong, hall):
    house = hall(pong())
    gone = house.join(brain="keyboard")
    house.join()
    gone.engine.keys.press("up")
    house.play(40)
    house.clients.remove(gone)
    assert house.server.rooms[0].final.game.state.left.move == 1
    house.join(brain="keyboard")
    house.play(30)
    assert house.server.rooms[0].final.game.state.left.move == 0


def test_a_match_that_all_have_left_ends(pong, hall):
    house = hall(pong({"net.abandon_s": 1, "net.timeout_s": 1}))
    house.join(), house.join()
    house.play(40)
    house.clients.clear()
    house.play(150)
    assert house.server.over
    assert house.server.report()["rooms"][0]["ended"] == "abandoned"


def test_a_client_gives_up_a_silent_server(pong, hall):
    house = hall(pong())
    client = house.join()
    house.play(20)
    client.connection.down.cut = True
    house.play(240)
    with pytest.raises(ServerTimeoutError, match="has not answered for 5 s"):
        house.play(20)


def test_a_large_state_arrives_over_a_bad_link(orchard, hall):
    scene = load_scene(orchard, set={"game.bark": 10_000, "net.link": {"delay_ms": 50, "loss": 0.3}})
    house = hall(scene)
    client = house.join(scene=scene)
    house.play(150)
    assert client.prediction.final.game.state.bark == house.server.rooms[0].final.game.state.bark
    assert house.server.rooms[0].players["ann"].evidence.connected


def test_a_game_that_breaks_ends_its_own_room_alone(orchard, hall):
    house = hall(load_scene(orchard, set={"game.breaks_on": 6}), rooms=2, ticks=50)
    house.join(scene=orchard), house.join(scene=orchard)
    house.join(scene=orchard, brain="idle"), house.join(scene=orchard, brain="idle")
    for client in house.clients[2:]:
        client.engine.world.game.seed = 0
    house.play(100)
    assert [room["ended"] for room in house.server.report()["rooms"]] == ["stopped", "failed"]
    assert "room 1: the game failed on tick 1: ZeroDivisionError: a worm" in house.server.failure()
    assert [client.ending.ended for client in house.clients] == ["stopped"] * 2 + ["failed"] * 2


def test_rooms_replay_their_rewinds_in_rounds(pong, hall):
    ticks = []

    class Watcher(Brain):
        def observe(self, percept):
            ticks.append(percept.tick)

    house = hall(pong({"brains.left.fallback": {"type": Watcher, "executor": "inline"}}), rooms=3)
    lefts = [house.join() for _ in range(6)][::2]
    house.play(40)
    for cut, length in ((True, 6), (False, 1)):
        ticks.clear()
        for client in lefts:
            client.connection.up.cut = cut
        house.play(length)
    heads = [room.head for room in house.server.rooms]
    assert len(ticks) > 9
    assert ticks[-9:] == [head - back for back in (3, 2, 1) for head in heads]


def test_a_clients_own_bad_input_is_not_blamed_on_the_servers_game(pong, hall, monkeypatch):
    def gather():
        raise InputError("no such sensor")

    house = hall(pong())
    monkeypatch.setattr(house.join().engine, "gather", gather)
    house.join()
    with pytest.raises(InputError, match=r"^no such sensor"):
        house.play(40)


def test_a_wrong_key_is_named(pong, hall):
    house = hall(pong())
    house.network.key = "another"
    with pytest.raises(RunError, match="wrong key"):
        house.join()
    assert house.server.rejected["wrong_key"] >= 1
