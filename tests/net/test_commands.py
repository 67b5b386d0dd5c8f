"""`serve` and `join` as real processes on loopback."""

import json
import re
import shlex
import socket
import subprocess
import sys

import pytest

from loopengine import InputError, load_scene
from loopengine.net.client.joining import join
from loopengine.net.server.serving import serve
from loopengine.recording.replay import open_replay


@pytest.fixture
def start(tmp_path):
    processes = []

    def run(*arguments):
        command = [sys.executable, "-m", "loopengine", *map(str, arguments), "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        processes.append(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.communicate()


def line_of(process, pattern):
    return next(found[0] for line in process.stderr if (found := re.search(pattern, line)))


def finish(process, status=0):
    out, errors = process.communicate(timeout=90)
    assert process.returncode == status, errors
    assert "Traceback" not in errors
    return json.loads(out) if out else None, errors


def test_the_printed_command_joins_a_users_game_and_the_recording_replays(start, orchard, tmp_path):
    server = start("serve", orchard, "--port", 0, "--ticks", 40, "--record", "my games", "--idle", 60)
    command = shlex.split(line_of(server, r"join 127\.0\.0\.1:.*"), posix=sys.platform != "win32")
    (tmp_path / "mine.yaml").write_text("preset: idle")
    clients = [start(*command, "--view", "none", "--brain", "bob=mine.yaml")]
    assert "wrong key" in finish(start(*command[:3], "guess", "--view", "none"), 1)[1]
    clients.append(start(*command, "--view", "none", "--slot", "ann"))
    reports = [finish(client)[0] for client in clients]
    served, _ = finish(server)
    (room,) = served["rooms"]
    assert [report["slot"] for report in reports] == ["bob", "ann"]
    for report in reports:
        assert (report["result"], report["checksum"]) == (room["result"], room["checksum"])
        assert {"rtt_ms", "corrections"} <= report.keys()
    assert room["ticks"] == 40
    assert served["rejected_packets"] >= 1
    replay = open_replay(tmp_path / "my games" / "room-0.rec", orchard)
    assert (len(list(replay.play())), replay.world.checksum()) == (40, room["checksum"])
    labels = [replay.recording.header.scene["brains"][slot]["label"] for slot in ("ann", "bob")]
    assert [label.partition("#")[0] for label in labels] == ["Greedy", "mine"]
    assert len({label.partition("#")[2] for label in labels}) == 2
    with pytest.raises(InputError, match="exists"):
        serve(load_scene(orchard), 0, record=tmp_path / "my games", idle=0)


def test_a_client_reports_a_server_that_vanishes(start):
    server = start("serve", "tetris", "--port", 0, "--brain", "player=random", "--set", "net.timeout_s=1")
    client = start(*shlex.split(line_of(server, "join .*")), "--view", "none")
    line_of(server, "the match starts")
    server.kill()
    report, errors = finish(client, 1)
    assert "the server has not answered for 1 s" in errors
    assert (report["slot"], report["ended"]) == ("player", "failed")


@pytest.mark.skipif(sys.platform == "win32", reason="terminate() cannot be caught there")
def test_a_server_that_is_stopped_reports_and_tells_its_players(start):
    server = start("serve", "pong", "--port", 0, "--rooms", 2)
    command = shlex.split(line_of(server, "join .*"))
    clients = [start(*command, "--view", "none") for _ in range(2)]
    line_of(server, "the match starts")
    server.terminate()
    assert [room["ended"] for room in finish(server)[0]["rooms"]] == ["interrupted", "unplayed"]
    assert [finish(client)[0]["ended"] for client in clients] == ["interrupted"] * 2


def test_a_port_in_use_is_named(cli):
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        assert f"port {port} is already in use" in cli("serve", "pong", "--port", port, status=1).stderr


@pytest.mark.parametrize(
    ("address", "options", "message"),
    [
        ("localhost", {}, "is not HOST:PORT"),
        ("127.0.0.1:7777", {"brain": "left=bot", "slot": "right"}, '--slot asks for "right"'),
    ],
)
def test_a_bad_join_is_refused_before_it_dials(address, options, message):
    with pytest.raises(InputError, match=message):
        join(address, "k", view="none", **options)


def test_a_second_server_is_refused_the_folder_of_the_first(tmp_path):
    def second(_):
        with pytest.raises(InputError, match="another command is writing"):
            serve(load_scene("pong"), 0, record=tmp_path, force=True, idle=0)

    assert (
        serve(load_scene("pong"), 0, record=tmp_path, idle=0, ready=second)["rooms"][0]["ended"] == "unplayed"
    )
