import socket

import pytest

from loopengine import InputError
from loopengine.net.protocol.wire import MAX_DATAGRAM
from loopengine.net.sockets import LOOPBACK, UdpSocket, split_address


def heard(port):
    packets = []
    port.wait(10)
    port.drain(lambda *packet: packets.append(packet))
    return packets[0]


def test_a_client_hears_the_largest_answer_even_from_another_address_than_it_dialled():
    with (
        UdpSocket.listen(LOOPBACK, 0) as front,
        UdpSocket.listen(LOOPBACK, 0) as back,
        UdpSocket.dial(LOOPBACK, front.number) as client,
    ):
        client.send(b"hello")
        back.send(bytes(MAX_DATAGRAM), heard(front)[1])
        assert heard(client)[0] == bytes(MAX_DATAGRAM)


def test_a_client_of_a_local_server_listens_on_loopback_alone():
    with UdpSocket.listen(LOOPBACK, 0) as server, UdpSocket.dial(LOOPBACK, server.number) as client:
        assert client._socket.getsockname()[0] == LOOPBACK


@pytest.mark.parametrize(("text", "host"), [(" udp://pong.test:77/ ", "pong.test"), ("[::1]:77", "::1")])
def test_an_address_is_read_as_people_paste_it(text, host):
    assert split_address(text) == (host, 77)


@pytest.mark.parametrize("text", [":77", "host:0", "host:65536", "host:port"])
def test_a_bad_address_is_named(text):
    with pytest.raises(InputError, match="is not HOST:PORT"):
        split_address(text)


def test_an_ipv6_server_does_not_shut_out_ipv4(monkeypatch):
    # Binding would open the port to other machines, and the option shows without it.
    monkeypatch.setattr(socket.socket, "bind", lambda own, _: None)
    original = UdpSocket.__init__

    def as_on_windows(made, *arguments):
        original(made, *arguments)
        made._socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)

    monkeypatch.setattr(UdpSocket, "__init__", as_on_windows)
    try:
        server = UdpSocket.listen("::", 0)
    except (OSError, InputError):
        pytest.skip("this machine has no IPv6")
    with server:
        assert server._socket.getsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY) == 0
