"""The web server's checks and limits, tried on a site of the test's own, on loopback."""

import asyncio
import json
import socket
from urllib.parse import urlsplit

import aiohttp
import pytest

from loopengine import Circle, InputError, Picture, RunError
from loopengine.core.keys import Keys
from loopengine.view.web import site as site_module
from loopengine.view.web.address import WebAddress
from loopengine.view.web.site import Site
from loopengine.view.web.tab import MESSAGE_BURST, Tab


@pytest.fixture
def site():
    with Site(WebAddress()) as opened:
        yield opened


def origin_of(site):
    return "http://" + urlsplit(site.link).netloc


def with_session(work):
    async def run():
        async with aiohttp.ClientSession() as session, asyncio.timeout(30):
            return await work(session)

    return asyncio.run(run())


def status_of(url, **headers):
    async def get(session):
        async with session.get(url, headers=headers) as response:
            return response.status

    return with_session(get)


def test_the_page_needs_the_secret_and_a_known_host(site):
    assert [status_of(site.link), status_of(site.link.rstrip("/"))] == [200, 200]
    assert status_of(site.link, Host="localhost:9000") == 200
    wrong = [origin_of(site) + path for path in ("/", "/socket", "/wrong/", "/é/")]
    assert {status_of(url) for url in wrong} == {403}
    assert status_of(site.link, Host="rebound.example") == 403
    assert status_of(site.link + "page.js", Origin=origin_of(site)) == 404


@pytest.mark.parametrize("origin", [None, "null", "http://other.example", "http://127.0.0.1:1"])
def test_only_the_page_itself_may_connect(site, origin):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        with_session(lambda session: session.ws_connect(site.link + "socket", origin=origin))
    assert site.new_tabs() == []


def test_hosts_and_origins_of_a_public_server():
    address = WebAddress("0.0.0.0", 80, "https://games.example/pong")
    allowed = [
        address.allows_host(host) for host in ("192.0.2.7:80", "GAMES.example", "other.example", "[", "")
    ]
    assert allowed == [True, True, False, False, False]
    assert not WebAddress().allows_host("192.0.2.7")
    assert address.allows_origin("https://games.example", "127.0.0.1")
    assert not address.allows_origin("https://games.example.org", "127.0.0.1")


@pytest.mark.parametrize(
    "messages",
    [["x" * 5000], ["{"], ['["pointer", 7, 0]'], ['["set", "net.link.delay_ms", 0]'], ['["echo"]'] * 20_000],
)
def test_a_tab_that_breaks_a_limit_is_closed(site, messages):
    async def send(session):
        async with session.ws_connect(site.link + "socket", origin=origin_of(site)) as websocket:
            try:
                for message in messages:
                    await websocket.send_str(message)
            except ConnectionError:
                return True
            async for _ in websocket:
                pass
            return websocket.close_code != 1000

    assert with_session(send)
    assert status_of(site.link) == 200


def test_tabs_and_idle_connections_are_bounded(site, monkeypatch):
    monkeypatch.setattr(site_module, "MAX_TABS", 2)
    monkeypatch.setattr(site_module, "MAX_PENDING", 3)
    monkeypatch.setattr(site_module, "PENDING_SECONDS", 600)
    idle = [socket.create_connection(("127.0.0.1", urlsplit(site.link).port), 30) for _ in range(4)]
    assert idle[0].recv(1) == b""

    async def connect(session):
        tabs = [await session.ws_connect(site.link + "socket", origin=origin_of(site)) for _ in range(2)]
        with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
            await session.ws_connect(site.link + "socket", origin=origin_of(site))
        return [await tab.receive_json() for tab in tabs]

    assert with_session(connect) == [{"ping": True}] * 2
    for connection in idle:
        connection.close()


def test_an_address_that_cannot_be_used_is_named(site):
    with pytest.raises(RunError, match="already in use"):
        Site(WebAddress(port=urlsplit(site.link).port))
    with pytest.raises(InputError, match="--public-url"):
        Site(WebAddress(public_url="games.example"))


def test_a_slow_tab_skips_pictures_and_then_gets_the_newest():
    tab, frames = Tab("slow"), 0
    for tick in range(500):
        tab.picture = Picture(4, 3, (Circle(tick, 0, 1),))
        frames += "frame" in json.loads(tab.outgoing(tick / 50) or "{}")
        if tick == 0:
            tab.hear('["echo"]', 0.01)
    assert frames < 40
    for _ in range(16):
        tab.hear('["echo"]', 10)
    assert json.loads(tab.outgoing(10))["frame"] == {"shapes": [[0, 2, 499]]}


def test_keys_are_let_go_when_a_tab_closes():
    tab, keys = Tab("closing"), Keys()
    keys.claimed.add("pad_left_x")
    tab.outgoing(0)
    for message in ['["echo"]', '["key", "up", true]', '["key", "up", true]', '["axis", "pad_left_x", 0.5]']:
        tab.hear(message, 0)
    assert (tab.key_events(keys), keys.axes) == ([("up", True)], {"pad_left_x": 0.5})
    tab.open = False
    assert (tab.key_events(keys), keys.axes) == ([("up", False)], {"pad_left_x": 0})


def test_the_rate_limit_allows_a_burst_and_no_more():
    tab = Tab("quick")
    assert sum(tab.hear('["echo"]', 5) for _ in range(2 * MESSAGE_BURST)) == MESSAGE_BURST
