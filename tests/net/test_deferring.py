"""A server with many rooms announces ticks that hold no decision, and plays several of them at a time."""

import functools

import pytest

OUTAGES = {"net.link.delay_ms": 40, "net.link.outages": [{"at_ms": 900, "for_ms": 500, "every_ms": 2100}]}


def played(house, ticks=450):
    """The room's report, and the most ticks by which its live world was behind its announcements."""
    clients, room, behind = [house.join(), house.join()], house.server.rooms[0], 0
    for _ in range(ticks):
        house.play(1)
        behind = max(behind, room.oldest + len(room.entries) - room.live.tick)
    assert room.ending and not room.error
    for client in clients:
        assert client.over and client.report()["in_step"] and not client.resyncs
    return {key: room.report()[key] for key in ("ticks", "checksum", "result", "ended", "inputs")}, behind


@pytest.mark.parametrize("seed", range(3))
def test_a_game_that_is_over_between_two_batches_ends_on_the_same_tick(pong, hall, seed):
    scene = pong({"game.points": 1, "game.ball_speed": 4 + seed / 7}, seed=seed)
    (plain, never), (batched, behind) = (played(hall(scene, batch=batch)) for batch in (1, 7))
    assert batched == plain and plain["ended"] == "over"
    assert (never, behind) == (0, 6)


def test_outages_and_a_limit_on_ticks_give_the_same_match(pong, hall):
    scene = pong(OUTAGES | {"brains.left.fallback": "lstm", "game.points": 100})
    (plain, _), (batched, behind) = (played(hall(scene, ticks=303, batch=batch)) for batch in (1, 5))
    assert batched == plain and behind == 4
    assert plain["ticks"] == 303 and plain["inputs"]["left"]["substituted"] > 30


def test_a_server_that_is_behind_skips_updates_and_loses_no_input(pong, hall):
    house = hall(pong({"game.points": 100}), ticks=200, batch=5)
    house.server.tick = functools.partial(house.server.tick, behind=True)
    report, _ = played(house, 260)
    assert 50 < house.server.skipped_updates <= 200
    assert [inputs["on_time"] for inputs in report["inputs"].values()] == [200, 200]


def test_a_match_that_is_interrupted_plays_its_deferred_ticks_first(pong, hall):
    house = hall(pong(), batch=50)
    house.join(), house.join()
    house.play(40)
    room = house.server.rooms[0]
    for _ in range(50):
        house.play(room.live.tick == room.head)
    assert room.live.tick < room.head
    house.server.end(house.network.now)
    assert room.ending.ticks == room.head


def test_a_game_that_fails_in_a_batch_keeps_the_ticks_before(pong, hall, monkeypatch):
    house = hall(pong(), batch=50)
    house.join(), house.join()
    room = house.server.rooms[0]
    for _ in range(200):
        house.play((room.head or 0) < room.live.tick + 3)
    failing, advance = room.head - 1, type(room.live).advance
    assert room.final.tick < failing

    def fail(world, decisions):
        if world is room.live and world.tick == failing:
            raise ValueError("a worm")
        advance(world, decisions)

    monkeypatch.setattr(type(room.live), "advance", fail)
    house.play(60)
    assert (room.ending.ended, room.ending.ticks) == ("failed", failing)
    assert all(client.over for client in house.clients)
