"""`serve` and `join` as real processes on loopback."""

import json
import re
import shlex
import socket
import subprocess
import sys

import pytest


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


def test_the_printed_command_joins_a_users_game_and_the_recording_replays(start, cli, orchard):
    server = start("serve", orchard, "--port", 0, "--ticks", 40, "--record", "my games", "--idle", 60)
    command = shlex.split(line_of(server, r"join 127\.0\.0\.1:.*"))
    assert "wrong key" in finish(start(*command[:3], "guess", "--view", "none"), 1)[1]
    clients = [start(*command, "--view", "none", *more) for more in ((), ("--brain", "idle"))]
    reports = [finish(client)[0] for client in clients]
    served, _ = finish(server)
    (room,) = served["rooms"]
    assert sorted(report["slot"] for report in reports) == ["ann", "bob"]
    for report in reports:
        assert (report["result"], report["checksum"]) == (room["result"], room["checksum"])
        assert {"rtt_ms", "corrections"} <= report.keys()
    assert room["ticks"] == 40
    assert served["rejected_packets"] >= 1
    replayed = cli("replay", "my games/room-0.rec", "--scene", orchard, "--view", "none", "--json")
    assert replayed.json["checksum"] == room["checksum"]
    assert "exists" in cli("serve", orchard, "--port", 0, "--record", "my games", status=2).stderr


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


def test_an_address_needs_its_port(cli):
    assert "is not HOST:PORT" in cli("join", "localhost", "--key", "k", status=2).stderr
