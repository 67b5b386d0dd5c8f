import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopengine import InputError, load_scene
from loopengine.net.client.link import Link
from loopengine.net.client.link_trace import parse_trace
from loopengine.net.negotiation import scene_for, welcome_for
from loopengine.net.settings import LinkSettings

LINUX = """PING host (192.0.2.1) 56(84) bytes of data.
64 bytes from 192.0.2.1: icmp_seq=1 ttl=57 time=40.0 ms
From 192.0.2.9 icmp_seq=2 Destination Host Unreachable
64 bytes from 192.0.2.1: icmp_seq=3 ttl=57 time=100 ms
64 bytes from 192.0.2.1: icmp_seq=3 ttl=57 time=180 ms (DUP!)

--- host ping statistics ---
4 packets transmitted, 2 received, +1 duplicates, 50% packet loss, time 3000ms
rtt min/avg/max/mdev = 40.0/70.0/100.0/30.0 ms
"""
MACOS = """PING host (192.0.2.1): 56 data bytes
64 bytes from 192.0.2.1: icmp_seq=0 ttl=57 time=40.000 ms
Request timeout for icmp_seq 1
Request timeout for icmp_seq 2
64 bytes from 192.0.2.1: icmp_seq=2 ttl=57 time=100.000 ms
^C
--- host ping statistics ---
4 packets transmitted, 2 packets received, 50.0% packet loss
round-trip min/avg/max/stddev = 40.000/70.000/100.000/30.000 ms
"""


def windows(heading, reply, timeout, summary):
    lines = ["", heading, reply.format(40), timeout, reply.format(100), timeout, "", *summary]
    return "\r\n".join(lines)


ENGLISH = windows(
    "Pinging 192.0.2.1 with 32 bytes of data:",
    "Reply from 192.0.2.1: bytes=32 time={}ms TTL=57",
    "Request timed out.",
    [
        "Ping statistics for 192.0.2.1:",
        "    Packets: Sent = 4, Received = 2, Lost = 2 (50% loss),",
        "Approximate round trip times in milli-seconds:",
        "    Minimum = 40ms, Maximum = 100ms, Average = 70ms",
    ],
)
FRENCH = windows(
    "Envoi d'une requête 'Ping'  192.0.2.1 avec 32 octets de données\xa0:",
    "Réponse de 192.0.2.1\xa0: octets=32 temps={} ms TTL=57",
    "Délai d'attente de la demande dépassé.",
    ["Statistiques Ping pour 192.0.2.1:", "    Minimum = 40ms, Maximum = 100ms, Moyenne = 70ms"],
)
RUSSIAN = windows(
    "Обмен пакетами:", "Ответ от 192.0.2.1: число байт=32 время={}мс TTL=57", "Превышен интервал.", []
)
CHINESE = windows(
    "正在 Ping 192.0.2.1 具有 32 字节的数据:",
    "来自 192.0.2.1 的回复: 字节=32 时间={}ms TTL=57",
    "请求超时。",
    ["192.0.2.1 的 Ping 统计信息:", "    最短 = 40ms"],
)
FILES = {
    "linux": LINUX.encode(),
    "linux in german": LINUX.replace("time=40.0", "Zeit=40,0").replace("time ", "Zeit ").encode(),
    "macos": MACOS.encode(),
    "windows": ENGLISH.encode(),
    "powershell": ENGLISH.encode("utf-16"),
    "ipv6": ENGLISH.replace(" TTL=57", "").replace("bytes=32 ", "").encode(),
    "french": FRENCH.encode("cp850"),
    "russian": RUSSIAN.encode("cp866"),
    "russian in utf-8": RUSSIAN.encode("utf-8-sig"),
    "chinese": CHINESE.encode("gbk"),
    "csv": b"time_ms,delay_ms,loss\n0,20,0\n1000,,1\n2000,50,0\n3000,50,1\n",
    "spreadsheet": b"My link\nLoss;Time (ms);Delay ms\n0%;500;20,0\n100%;1500;9\n;;\n0%;2500;50\n100%;3500;9\n",
}


def delays(file, times, size=72):
    """For a packet sent at each of some ms, its delay in ms, or None if it is lost."""
    link = Link(LinkSettings(trace=file))
    link.epoch, found = 0, {}
    for number, ms in enumerate(times):
        link.put(b"%d" % number + b" " * (size - 1), ms / 1000)
    while link.due < 1e9:
        packet, at = link.take()
        found[int(packet)] = round(at * 1000 - times[int(packet)], 3)
    return [found.get(number) for number in range(len(times))]


@pytest.mark.parametrize("kind", FILES)
def test_every_form_of_one_link_gives_the_same_delays_and_losses(tmp_path, kind):
    (file := tmp_path / "link.txt").write_bytes(FILES[kind])
    assert delays(file, [500, 1500, 2500, 3500, 4500]) == [20, None, 50, None, 20]


def test_pings_keep_their_own_interval_and_their_order_when_the_numbers_wrap():
    assert parse_trace(LINUX.replace("3000ms", "600ms"), "x").starts == [0, 200, 400, 600]
    lines = [f"[{9 + n / 4:.3f}] 64 bytes: icmp_seq={(65534 + n) % 65536} time=8 ms" for n in (0, 1, 3)]
    trace = parse_trace("\n".join(lines), "x")
    assert (trace.starts, trace.losses) == ([0, 250, 500, 750], [0, 0, 1, 0])


@pytest.mark.parametrize(
    "text", [LINUX.replace("icmp_seq=1 ttl=57 time=40.0 ms", ""), MACOS.replace("seq=0", "")]
)
def test_a_first_ping_that_left_no_line_is_lost(text):
    assert parse_trace(text, "x").losses == [1, 1, 0, 1]


def test_under_a_mahimahi_trace_packets_queue_for_its_deliveries(tmp_path):
    (file := tmp_path / "cell.up").write_text("10\n50\n50\n2000\n")
    assert delays(file, [0, 0, 0, 20, 60, 1990, 2005], size=722) == [10, 10, 50, 30, None, 10, 5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a link trace.*ping.*Mahimahi.*CSV"),
        ("game: pong", "not a link trace"),
        ("Pinging host:\nRequest timed out.", "at least one reply"),
        ("23\n25\n22", "x:3: .*never fall"),
        ("0\n0", "longer than 0 ms"),
        ("time_ms,delay_ms\n0,1", 'named "loss"'),
        ("time_ms,delay_ms,loss\n0,20,5", "x:2: loss"),
        ("time_ms,delay_ms,loss\n0,nan,0", "x:2: delay_ms"),
        ("time_ms,delay_ms,loss\n0,20,5,0", "more cells"),
        ("time_ms,delay_ms,loss\n9,1,0\n3,1,0", "x:3: .*sort"),
        ("time_ms,delay_ms,loss", "no rows"),
        ("time_ms;delay_ms;loss\n2.000;20,5;0", "thousands"),
    ],
)
def test_other_files_are_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_trace(text, "x")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from([LINUX, MACOS, ENGLISH, FILES["csv"].decode(), "1\n5\n9"]), st.data())
def test_a_damaged_trace_is_read_or_refused(text, data):
    start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(text))] * 2)))
    try:
        trace = parse_trace(text[:start] + data.draw(st.text("0159.,=\n-²ms", max_size=4)) + text[end:], "x")
    except InputError:
        return
    assert trace.time_of(trace.first_from(77)) >= 77 if len(trace) == 1 else trace.at(77)[0] >= 0


def test_a_match_follows_a_trace_beside_its_scene(tmp_path, match):
    (tmp_path / "link.csv").write_text("time_ms,delay_ms,loss\n0,60,0\n1000,60,1\n1600,60,0\n9000,60,0\n")
    (tmp_path / "s.yaml").write_text("game: pong\nbrains: {left: random}\nnet: {link: {trace: link.csv}}")
    game = match(load_scene(tmp_path / "s.yaml"))
    game.play(200)
    assert game.clients["left"].connection.round_trip == pytest.approx(0.12, abs=0.025)
    ((first, length),) = game.room.players["left"].evidence.outages
    assert 50 <= first <= 60
    assert 15 <= length <= 30


@pytest.mark.parametrize("key", ["link", "up", "clients.left.down"])
@pytest.mark.parametrize("has_scene", [False, True])
def test_a_client_reads_no_trace_for_a_server(tmp_path, pong, caplog, key, has_scene):
    scene = pong({f"net.{key}.trace": str(tmp_path / "link.csv")})
    welcome = welcome_for(scene, "left", 0, 1)
    assert str(tmp_path) not in str(welcome.scene)
    welcome.scene["net"] = scene.data()["net"]
    assert not scene_for(welcome, "pong" if has_scene else None, None).files()
    assert "--set net.link.trace=FILE" in caplog.text
