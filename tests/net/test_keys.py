"""Weak keys, the salt, and the throttle on wrong keys."""

import pytest

from loopengine import InputError, load_scene
from loopengine.net.protocol import handshake, keys
from loopengine.net.protocol.handshake import ClientHandshake, ServerHandshake
from loopengine.net.protocol.keys import GUESS_BURST, GuessThrottle, check_strength, new_key
from loopengine.net.server.serving import serve


@pytest.mark.parametrize("key", ["", " ", "a", "hunter2", "password1234", "a" * 100, "abcdefghijklmnopqrst"])
def test_a_server_refuses_a_weak_key(key):
    with pytest.raises(InputError, match="too weak"):
        serve(load_scene("pong"), 0, key=key, idle=0)


def test_random_keys_and_passphrases_are_strong():
    assert [check_strength(key) for key in (new_key(), "Xq7-mT2v_9Lp", "heron mango tuba glacier")] == [
        None
    ] * 3


def attempt(server, key, address, now):
    client = ClientHandshake(key)
    client.hear(server.challenge(client.hello(), address, now)[1])
    return server.challenge(client.hello(), address, now)[0]


def test_another_server_process_stretches_the_same_key_differently(monkeypatch):
    first = ServerHandshake("key")._key
    monkeypatch.setattr(handshake, "_SALT", bytes(16))
    second = ServerHandshake("key")
    assert second._key != first
    assert attempt(second, "key", ("host", 1), 0) is None


def test_a_host_that_guesses_gets_one_try_a_second_and_others_are_unaffected():
    server = ServerHandshake(b"right")
    verdicts = [attempt(server, b"wrong", ("guesser", port), port / 100) for port in range(1000)]
    assert GUESS_BURST <= verdicts.count("wrong_key") <= GUESS_BURST + 10
    assert attempt(server, b"right", ("guesser", 1), 9.99) == "throttled"
    assert attempt(server, b"right", ("other", 1), 9.99) is None
    assert attempt(server, b"right", ("guesser", 1), 11.1) is None


def test_an_ipv6_network_is_one_host_and_the_table_is_bounded(monkeypatch):
    monkeypatch.setattr(keys, "MAX_HOSTS", 5)
    throttle = GuessThrottle()
    for number in range(GUESS_BURST):
        throttle.count_wrong_key((f"2001:db8::{number}", 1), 0)
    assert not throttle.allows(("2001:db8::ffff", 1), 0) and throttle.allows(("2001:db8:1::1", 1), 0)
    for number in range(100):
        throttle.count_wrong_key((f"::ffff:192.0.2.{number}", 1), 0)
    assert len(throttle._forgiven_at) == 6
