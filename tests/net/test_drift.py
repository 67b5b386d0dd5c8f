"""`in_step`, games that keep things beside their state, and the checksums of large states."""

from dataclasses import dataclass, field

import pytest

import loopengine
from loopengine import Brain, Game, build_world, load_scene
from loopengine.net import encoding
from loopengine.net.encoding import WorldEncoder, compressed_state
from loopengine.net.protocol.handshake import VERSION


@dataclass
class Track:
    x: float = 0.0
    a: bool = False
    b: bool = False
    stones: list[float] = field(default_factory=list)


class Hidden(Game):
    def reset(self, seed):
        self.state, self.body = Track(), 0.0

    def step(self, dt):
        self.body += 1
        self.state.x = self.body


class Undeclared(Hidden):
    caches = ("body",)


class Watch(Brain):
    gap = 0

    def think(self, percept):
        self.gap = max(self.gap, abs(percept["x"] - percept.tick))

    def report(self):
        return {"gap": self.gap}


def scene(game, other="random"):
    watch = {"type": Watch, "sensors": ["x"], "actuators": ["a"], "executor": "inline"}
    brains = {"a": watch, "b": {"type": other, "actuators": ["b"]}}
    return load_scene({"game": {"type": game}, "brains": brains, "net": {"link": {"delay_ms": 50}}})


def test_an_attribute_beside_the_state_is_predicted_and_rewound_too():
    report = loopengine.run(scene(Hidden), view="none", fast=True, ticks=300)
    assert report["brains"]["a"]["findings"]["gap"] == 0
    assert report["clients"]["a"]["in_step"] and report["clients"]["a"]["corrections"] > 0


def test_a_prediction_that_goes_its_own_way_is_not_in_step(caplog):
    report = loopengine.run(scene(Undeclared), view="none", fast=True, ticks=300)
    assert report["brains"]["a"]["findings"]["gap"] > 0
    assert not report["clients"]["a"]["in_step"]
    assert "`caches`" in caplog.text


def test_a_client_that_drifted_and_recovered_was_not_in_step(pong, match):
    game = match(pong(), ticks=200)
    game.play(20)
    game.clients["left"].prediction.final.game.state.score.left = 7
    game.play(200)
    assert [client.report()["in_step"] for client in game.clients.values()] == [False, True]


def test_a_late_joiner_gets_the_attributes_too(hall):
    played = scene(Hidden)
    house = hall(played)
    house.join(scene=played), house.join(scene=played)
    house.play(100)
    house.clients.pop().connection.leave()
    late = house.join(scene=played)
    house.play(200)
    assert late.report()["in_step"] and late.resyncs == 0


@pytest.fixture
def large():
    world = build_world(scene(Hidden))
    world.game.state.stones = [Track(float(number)) for number in range(5000)]
    return world


def test_a_large_world_is_summed_and_packed_in_a_worker(large, monkeypatch):
    monkeypatch.setattr(encoding, "INLINE_SHARE", 0)
    encoder, wanted = WorldEncoder(virtual=False), (large.checksum(), compressed_state(large))
    try:
        encoder.prepare(large)
        calls = encoder.checksum(large), encoder.transfer(large)
        large.advance({})
        assert encoder._worker and tuple(call.result() for call in calls) == wanted
    finally:
        encoder.close()


def test_a_local_match_waits_for_the_worker_to_send_a_large_state(monkeypatch):
    class Large(Hidden):
        def reset(self, seed):
            super().reset(seed)
            self.state.stones = [[number / 2, number] for number in range(5000)]

    monkeypatch.setattr(encoding, "INLINE_SHARE", 0)
    report = loopengine.run(scene(Large, "idle"), view="none", ticks=5)
    assert [client["in_step"] for client in report["clients"].values()] == [True, True]


def test_a_checksum_that_comes_late_still_finds_a_drift(pong, match, monkeypatch):
    game, pending = match(pong()), []

    def slowly(world):
        call = WorldEncoder(virtual=True).checksum(world)
        call.done = False
        pending.append(call)
        return call

    monkeypatch.setattr(game.room.encoder, "checksum", slowly)
    game.clients["left"].prediction.final.game.state.score.left = 7
    game.play(130)
    assert game.clients["left"].resyncs == 0
    pending[0].done = True
    game.play(30)
    assert [client.resyncs for client in game.clients.values()] == [1, 0]


def test_a_server_says_once_that_a_client_has_another_version(pong, hall):
    said = []
    server = hall(pong(), say=said.append).server
    for _ in range(3):
        server.receive(b"LOOP\1\0" + bytes(64), ("old", 1), 0)
    assert said == [f"refused a client of another release: it speaks protocol version 1, not {VERSION}"]
