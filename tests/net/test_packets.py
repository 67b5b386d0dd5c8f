"""Packets that no honest peer sends."""

import contextlib
import itertools
import zlib

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from loopengine import RunError
from loopengine.core.actuators import ValidatedDecision
from loopengine.core.state.decisions import decision_to_data
from loopengine.net.protocol import handshake
from loopengine.net.protocol.channel import WINDOW, Channel
from loopengine.net.protocol.fragmentation import MAX_TRANSFER, Reassembly
from loopengine.net.protocol.handshake import ClientHandshake, ServerHandshake
from loopengine.net.protocol.wire import (
    MALFORMED,
    Disconnect,
    Fragment,
    Inputs,
    NameTable,
    Update,
    WorldState,
    encode,
    from_server,
)
from loopengine.scene.building import build_world

STRANGER = ("stranger", 1)
ATOMS = (
    st.none()
    | st.booleans()
    | st.integers(-2, 4)
    | st.integers(0, 2**63)
    | st.floats()
    | st.binary(max_size=3)
)
WORDS = st.sampled_from(
    ["left.move", "right.move", "score.left", "", "*", "#range", "#list", "__class__", "ball"]
)
DATA = st.recursive(
    ATOMS | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS | st.integers(0, 5), inner, max_size=2),
    max_leaves=8,
)
DECISIONS = DATA | st.tuples(st.dictionaries(WORDS | st.integers(0, 5), DATA, max_size=2))


@pytest.fixture(scope="module")
def idlers(pong):
    return pong(brain={"left": "idle", "right": "idle"})


def ends():
    return Channel(b"a" * 32, b"b" * 32), Channel(b"b" * 32, b"a" * 32)


@given(st.lists(st.integers(0, 399), max_size=60))
def test_a_packet_is_taken_once_and_only_within_the_window(order):
    sender, receiver = ends()
    packets = [sender.seal(b"%d" % number) for number in range(400)]
    taken = set()
    for number in order:
        fresh = number not in taken and number > max(taken, default=0) - WINDOW
        assert receiver.open(packets[number]) == (b"%d" % number if fresh else "replayed")
        taken |= {number} if fresh else set()


def test_a_changed_cut_or_reflected_packet_is_refused_and_spoils_nothing():
    sender, receiver = ends()
    packet = sender.seal(b"a secret message")
    assert b"secret" not in packet
    assert sender.open(packet) == "forged"
    for at in range(len(packet)):
        assert isinstance(receiver.open(packet[:at]), str)
        assert isinstance(receiver.open(packet[:at] + bytes([packet[at] ^ 0x40]) + packet[at + 1 :]), str)
    assert receiver.open(packet) == b"a secret message"


def test_a_cookie_is_good_for_one_address_and_a_short_time():
    server, client = ServerHandshake("key"), ClientHandshake("key")
    client.hear(server.challenge(client.hello(), STRANGER, 0)[1])
    assert server.challenge(client.hello(), STRANGER, 15) == (None, None)
    assert server.challenge(client.hello(), ("stranger", 2), 0)[0] == "cookie"
    assert server.challenge(client.hello(), STRANGER, 25)[0] == "cookie"
    assert len(server.accept(client.hello())[1]) <= len(client.hello())


def test_a_server_without_the_key_is_not_believed():
    client = ClientHandshake("key")
    client.hear(ServerHandshake("key").challenge(client.hello(), STRANGER, 0)[1])
    assert client.hear(ServerHandshake("another").accept(client.hello())[1]) is None
    assert client.hear(ServerHandshake("key").accept(client.hello())[1])


def test_a_public_key_that_makes_the_secret_zero_is_refused():
    hello = ClientHandshake("key").hello()
    with pytest.raises(ValueError, match="shared key"):
        ServerHandshake("key").accept(hello[:6] + bytes(32) + hello[38:])


def test_a_message_may_gain_a_last_field_within_a_version():
    assert from_server(encode([6, "bye"])) == Disconnect("bye", 0)
    assert from_server(encode([6, "bye", 2, "new"])) == Disconnect("bye", 2)


@pytest.mark.parametrize("entries", [b"\x91" * 59_000 + b"\0", b"\xdd\xff\xff\xff\xff"], ids=["deep", "long"])
def test_a_message_cannot_exhaust_the_stack_or_the_memory(entries):
    with pytest.raises(MALFORMED):
        from_server(encode(Update(1, 1, 0, 0, msgspec.Raw(entries), 0, 0, 0, 0, 0, None, None)))


def test_another_version_is_named(monkeypatch):
    server, client = ServerHandshake("key"), ClientHandshake("key")
    hello = client.hello()
    with monkeypatch.context() as patch:
        patch.setattr(handshake, "VERSION", 3)
        fault, answer = server.challenge(hello, STRANGER, 0)
    assert (fault, answer[5]) == ("version", 1)
    assert server.challenge(answer, STRANGER, 0) == ("junk", None)
    with pytest.raises(RunError, match="version 3 and this program version 2"):
        client.hear(answer)


@pytest.mark.parametrize("at", [4, 69])
def test_one_damaged_handshake_packet_is_not_taken_for_another_version_or_a_wrong_key(pong, hall, at):
    house, count = hall(pong()), itertools.count()
    receive, send = house.server.receive, house.network.send

    def damaged(packet):
        return packet[:at] + bytes([packet[at] ^ 4]) + packet[at + 1 :]

    if at == 4:
        house.server._send = lambda packet, to: send(packet if next(count) else damaged(packet), to)
    else:
        house.server.receive = lambda packet, *rest: receive(
            damaged(packet) if next(count) == 1 else packet, *rest
        )
    assert house.knock().welcome.slot == "left"


def test_strangers_leave_no_state_and_get_no_more_than_they_send(pong, hall):
    server, answers = hall(pong()).server, []
    server._send = lambda packet, _: answers.append(packet)

    @given(
        st.sampled_from([b"", b"LOOP", b"LOOP\2\0", b"LOOP\7\0", b"\xe1"]),
        st.binary() | st.binary(min_size=64, max_size=64),
    )
    @settings(max_examples=300)
    def check(start, rest):
        answers.clear()
        server.receive(start + rest, STRANGER, 0)
        assert sum(map(len, answers)) <= len(start + rest)
        assert not server._sessions

    check()


def test_replayed_cut_and_oversized_packets_are_counted_and_change_no_checksum(pong, match):
    quiet, noisy = match(pong(), ticks=100), match(pong(), ticks=100)
    receive = noisy.server.receive

    def with_noise(packet, address, now):
        for one in (packet[:-1], packet, packet, packet[:9], packet + bytes(1200)):
            receive(one, address, now)
        receive(packet, STRANGER, now)

    noisy.server.receive = with_noise
    for game in (quiet, noisy):
        game.play(100)
    assert noisy.room.ending.checksum == quiet.room.ending.checksum
    assert noisy.server.rejected == {"forged": 200, "replayed": 200, "junk": 400, "oversized": 200}


def test_a_flood_from_a_player_is_cut_off(pong, match):
    game = match(pong())
    connection = game.clients["left"].connection
    for _ in range(1000):
        connection.send(connection.inputs(game.network.now, 0, 0, 0), game.network.now)
    game.play(30)
    assert game.server.rejected["flood"] > 750
    assert game.room.players["right"].evidence.substituted == 0


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(messages=st.lists(st.tuples(DATA, st.lists(DECISIONS, max_size=4), DATA), min_size=5, max_size=10))
def test_whatever_a_player_seals_moves_only_its_own_paddle(idlers, match, messages):
    game = match(idlers)
    channel, slot = game.clients.pop("left").connection.channel, game.room.players["left"]
    for held, inputs, other in messages:
        packet = Inputs(10**6, 1, 0, 0, slot.next + 1, held if isinstance(held, dict) else {}, inputs)
        for message in (
            packet,
            other,
            [1, 5, [other]],
            [2, other, 0, 0, 0, 0, {}, []],
            [2, 10**6, 0, 2**40, 2**40, 0, {}, []],
        ):
            game.server.receive(channel.seal(encode(message)), ("memory", 0), game.network.now)
        game.play(4)
    state = game.room.live.game.state
    assert game.room.error is None
    assert state.left.move in (-1, 0, 1)
    assert (state.right.position.y, state.score.left, state.score.right) == (0, 0, 0)


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(
    entries=st.lists(DATA | st.dictionaries(st.integers(0, 2), DECISIONS, max_size=2), max_size=3),
    numbers=st.lists(st.integers(0, 3) | st.integers(0, 2**47), min_size=3, max_size=3),
)
def test_whatever_a_server_seals_costs_a_client_bounded_work(idlers, match, entries, numbers):
    game = match(idlers)
    client, session = game.clients["left"], game.server._sessions["memory", 0]
    head, final, waited = numbers
    session.send(Update(10**6, head, final, 0, entries, 0, 10**6, 0, waited, 0, None, None))
    # A value of the wrong type breaks the game's own step, which ends the client as any fault of a game does.
    with contextlib.suppress(RunError, TypeError, AttributeError, ValueError, OverflowError):
        for _ in range(3):
            client.tick(game.network.now)
    assert client.engine.world.tick < 30
    assert type(client.engine.world.game.state).__name__ == "State"


@pytest.mark.parametrize(
    "path", ["ball.__class__.planted", "rng.bits.__func__.__globals__.planted", "rng.bits"]
)
def test_a_servers_decisions_reach_nothing_but_the_state(pong, match, path):
    game = match(pong())
    client, session = game.clients["left"], game.server._sessions["memory", 0]
    session.send(Update(10**6, 1, 1, 0, [{1: [{path: 1, "right.hits": 7}]}], 0, 0, 0, 0, 0, None, None))
    client.tick(game.network.now)
    state = client.prediction.final.game.state
    assert state.right.hits == 7
    assert not hasattr(state.ball, "planted")
    assert "planted" not in state.rng.bits.__func__.__globals__


def test_a_transfer_cannot_inflate_past_its_limit():
    bomb, fetch = zlib.compress(msgspec.msgpack.encode([0, bytes(3 * MAX_TRANSFER), {}])), Reassembly(1)
    fragments = [bomb[at : at + 1000] for at in range(0, len(bomb), 1000)]
    assert [fetch.add(Fragment(1, index, len(fragments), data)) for index, data in enumerate(fragments)][-1]
    with pytest.raises(RunError, match="over 4096 kB"):
        fetch.decompress(WorldState)
    with pytest.raises(RunError, match="the limit"):
        Reassembly(1).add(Fragment(1, 0, 10**9, b""))


@pytest.mark.parametrize("value", [0, -1, True, None, 0.5, 2**63, -(2**70), "up", (1, 2), [0.5]])
@pytest.mark.parametrize(("restart", "stand_in"), [(False, False), (False, True), (True, False)])
def test_a_decision_travels_in_the_form_that_recordings_store(pong, value, restart, stand_in):
    names, decision = NameTable(["a"]), ValidatedDecision({"a": 1, "b": value}, None, restart, stand_in)
    writes, *rest = decision_to_data(decision)
    assert encode(names.pack(decision)) == encode([{0: 1, "b": writes["b"]}, *rest])
    assert names.unpack(names.pack(decision), build_world(pong()).game) == decision
