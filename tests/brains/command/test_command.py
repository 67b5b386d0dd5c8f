"""`type: command`, with small Python programs that behave and misbehave."""

import json
import os
import subprocess
import sys
import textwrap
import threading
import time
from dataclasses import dataclass, field

import msgspec
import psutil
import pytest

import loopengine
from loopengine import Context, Decision, Game, InputError, Percept, RunError, load_scene
from loopengine.brains.command.brain import Command
from loopengine.net.negotiation import scene_for, welcome_for
from loopengine.plugin import WorkerError
from loopengine.scene import plugins

PROGRAM = """
import json, os, subprocess, sys, time
with open("pids", "a") as pids:
    print(os.getpid(), file=pids)
def answer(decision): print(json.dumps(decision))
for line in sys.stdin:
    message = json.loads(line)
    with open("calls", "a") as calls:
        calls.write(line)
    if message["call"] == "think":
        tick = message["tick"]
{}
"""
ECHO = "answer({'set': {'push': tick}})"
EXECUTORS = ["inline", "thread", "process"]


@dataclass
class State:
    push: int = -1
    name: str = "Zoë"
    cells: list[int] = field(default_factory=lambda: [0, 0, 0])
    seen: list[int] = field(default_factory=list)


class Counter(Game):
    def reset(self, seed):
        self.state = State()

    def step(self, dt):
        self.state.seen.append(self.state.push)

    def result(self):
        return {"seen": self.state.seen, "cells": self.state.cells}


def write(folder, think):
    (folder / "bot.py").write_text(PROGRAM.format(textwrap.indent(think, " " * 8)))
    return [sys.executable, "bot.py"]


def running(folder):
    """The processes that the programs listed and that are still alive after a generous wait."""
    pids, until = [int(pid) for pid in (folder / "pids").read_text().split()], time.monotonic() + 10
    assert pids

    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    while any(map(alive, pids)) and time.monotonic() < until:
        time.sleep(0.02)
    return list(filter(alive, pids))


def calls(folder):
    return [json.loads(line) for line in (folder / "calls").read_text().splitlines()]


@pytest.fixture
def play(tmp_path):
    def run(think, ticks=3, **keys):
        brain = {"type": "command", "command": write(tmp_path, think), "cwd": str(tmp_path)}
        brain |= {"sensors": ["push", "name"], "actuators": ["push", "cells.*"], **keys}
        report = loopengine.run(
            {"game": {"type": Counter}, "brains": {"p": brain}}, view="none", fast=True, ticks=ticks
        )
        run.slot = report["brains"]["p"]
        return report["result"]

    return run


@pytest.fixture
def start(tmp_path):
    """Starts the brain by itself, with no engine to restart it."""
    started = []

    def brain_for(think=None, command=None, seconds=60):
        brain = Command(command=command or write(tmp_path, think), cwd=tmp_path)
        brain.context = Context(limit_seconds=seconds)
        started.append(brain)
        brain.setup()
        brain.reset(2**40 + 5)
        return brain

    yield brain_for
    for brain in started:
        brain.close()


@pytest.mark.parametrize("executor", EXECUTORS)
def test_it_plays_under_every_executor_and_ends_with_its_children(play, tmp_path, executor):
    child = "print(subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)']).pid, file=open('pids', 'a'))"
    deaf_to_the_end = "if tick == 2: time.sleep(60)"
    assert play(f"if tick == 0: {child}\n{ECHO}\n{deaf_to_the_end}", executor=executor)["seen"] == [0, 1, 2]
    assert running(tmp_path) == []


def test_the_program_is_told_its_place_the_seed_and_when_its_answer_lands(play, tmp_path):
    play("answer(None)", ticks=1, latency_ticks=4, options={"depth": [2]})
    setup, reset, think = calls(tmp_path)
    assert (setup["call"], setup["slot"], setup["options"]) == ("setup", "p", {"depth": [2]})
    assert setup["schema"]["properties"]["set"]["properties"]["push"] == {"type": "integer"}
    assert reset["call"] == "reset"
    assert 0 <= reset["seed"] < 2**31
    assert (think["tick"], think["lands"], think["percept"]) == (0, 4, {"push": -1, "name": "Zoë"})
    assert (tmp_path / "calls").read_bytes().isascii()


def test_a_chunk_and_single_elements_are_written(play):
    think = "answer({'set': {'cells.*': {'1': 7}}, 'chunk': {0: {'push': 5}, 2: {'push': 6}}})"
    assert play(think, ticks=4, trigger={"every": 10}) == {"seen": [5, 5, 6, 6], "cells": [0, 7, 0]}


def test_a_plan_runs(tmp_path):
    brain = {
        "type": "command",
        "command": write(tmp_path, "answer({'plan': [['drop', {'piece': message['percept']['n']}]]})"),
    }
    brain |= {
        "cwd": str(tmp_path),
        "sensors": [{"path": "piece.number", "name": "n"}],
        "actuators": ["move"],
        "trigger": {"changed": "piece.number"},
    }
    report = loopengine.run("tetris", brain={"player": brain}, view="none", fast=True, ticks=40)
    assert report["result"]["pieces"] >= 2


def test_a_refused_value_leaves_the_program_running(play, tmp_path):
    assert play("answer({'set': {'push': 'x' if tick == 1 else tick}})")["seen"] == [0, 0, 2]
    assert len((tmp_path / "pids").read_text().split()) == 1


def test_a_stray_print_restarts_the_program_and_shifts_no_answer(play, tmp_path):
    seen = play(f"if tick == 1: print('thinking...')\n{ECHO}", ticks=12)["seen"]
    assert all(push in (0, tick) for tick, push in enumerate(seen))
    assert (seen[1], seen[11]) == (0, 11)
    assert "thinking..." in str(play.slot["faults"])
    assert [call["call"] for call in calls(tmp_path)].count("setup") == 2
    assert running(tmp_path) == []


@pytest.mark.parametrize(
    ("think", "message"),
    [
        ("print('hello')", "printed 'hello', which is no decision"),
        ("print()", "printed '', which is no decision"),
        ("sys.stdout.buffer.write(b'\\xff\\xfe\\n')", "no decision"),
        ("print('[' * 100000)", "no decision"),
        ("answer([1])", "no decision"),
        ("answer({'sett': {}})", 'did you mean "set"'),
        ("answer({'chunk': {'soon': {}}})", "no decision"),
        ("answer({'tick': 6})", "for tick 6, but tick 0 was asked"),
        ("print('null\\nnull', end='\\n'); time.sleep(0.5)", "more lines than it was asked for"),
        ("while True: print('null')", "more lines than it was asked for"),
        ("while True: sys.stdout.write('x' * 65536)", "exceeds 32 MB"),
        ("sys.exit(3)", "exited with status 3"),
        ("subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)']); sys.exit(0)", "status 0"),
    ],
)
def test_a_fault_ends_the_program_and_shows_its_standard_error(start, tmp_path, think, message):
    brain = start(f"print('\\x1b[2Jmy last words', file=sys.stderr)\n{think}")
    with pytest.raises(WorkerError, match=message) as fault:
        for tick in range(1000):
            assert brain.think(Percept(tick, {})) is None
    assert "my last words" in str(fault.value)
    assert "\x1b" not in str(fault.value)
    assert running(tmp_path) == []


def test_an_endless_standard_error_is_a_fault_but_a_long_one_is_not(start):
    brain = start(f"for _ in range(10**9 if tick else 20): sys.stderr.write('x' * 65536)\n{ECHO}")
    assert brain.think(Percept(0, {})).set == {"push": 0}
    with pytest.raises(WorkerError, match="over 32 MB to its standard error") as fault:
        brain.think(Percept(1, {}))
    assert len(str(fault.value)) < 2500


def test_a_program_that_never_reads_is_given_up_however_large_the_percept(start):
    brain = start(command=[sys.executable, "-c", "import time; time.sleep(60)"], seconds=0.3)
    with pytest.raises(WorkerError, match=r"did not answer within limits\.seconds") as fault:
        brain.think(Percept(0, {"text": "x" * 5_000_000}))
    assert fault.value.kind == "hang"


def test_a_stall_fails_a_virtual_run_with_the_standard_error(play, tmp_path):
    """The limit leaves a busy machine time to start the program."""
    with pytest.raises(RunError, match="waiting for ever"):
        play(
            "print('waiting for ever', file=sys.stderr); time.sleep(60)",
            executor="process",
            limits={"seconds": 8},
        )
    assert running(tmp_path) == []


def test_a_byte_order_mark_and_windows_line_ends_are_taken(start):
    brain = start("""sys.stdout.buffer.write(b'\\xef\\xbb\\xbf{"tick": 0, "proven": false}\\r\\n')""")
    assert brain.think(Percept(0, {})) == Decision(proven=False)


def test_the_answer_to_a_cancelled_request_is_never_given_for_the_next(start, tmp_path):
    brain = start(f"open('asked', 'w')\nwhile not os.path.exists('go'): time.sleep(0.01)\n{ECHO}")

    def cancel():
        while not (tmp_path / "asked").exists():
            time.sleep(0.01)
        brain.request.cancelled = True
        brain.cancel()

    threading.Thread(target=cancel, daemon=True).start()
    assert brain.think(Percept(1, {})) is None
    assert brain.think(Percept(2, {})) is None
    brain.request.cancelled = False
    brain.reset(0)
    (tmp_path / "go").touch()
    assert brain.think(Percept(3, {})).set == {"push": 3}
    assert [call["tick"] for call in calls(tmp_path) if call["call"] == "think"] == [1, 3]


def test_after_a_fault_the_next_think_has_a_fresh_program(start, tmp_path):
    brain = start(f"if tick == 0: sys.exit()\n{ECHO}")
    with pytest.raises(WorkerError):
        brain.think(Percept(0, {}))
    assert brain.think(Percept(1, {})).set == {"push": 1}
    assert [call["seed"] for call in calls(tmp_path) if call["call"] == "reset"] == [5, 5]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["no-such-program"], 'no executable program "no-such-program"'),
        ("node bot.js", r"\[node, bot\.js\]"),
        ([], "command"),
    ],
)
def test_a_wrong_command_is_refused_before_the_first_tick(play, command, message):
    with pytest.raises(InputError, match=message):
        play(ECHO, command=command)


def pong_brain(folder, think="answer({'set': {'left.move': 1}})"):
    folder.mkdir(exist_ok=True)
    brain = {"type": "command", "command": write(folder, think), "actuators": ["left.move"]}
    (folder / "bot.yaml").write_text(json.dumps(brain))
    return folder / "bot.yaml"


def test_the_program_runs_beside_its_file_and_goes_along_with_a_copy(cli, tmp_path):
    cli("new", "copy", "--from", "pong", "--brain", f"left={pong_brain(tmp_path / 'my bot')}")
    (tmp_path / "my bot").rename(tmp_path / "gone")
    report = cli("run", "copy", "--fast", "--view", "none", "--ticks", 5, "--json").json
    assert report["brains"]["left"]["errors"] == 0
    assert [call["call"] for call in calls(next((tmp_path / "copy").rglob("bot.py")).parent)].count(
        "think"
    ) == 5


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS cannot tie a process to its parent")
@pytest.mark.parametrize("executor", ["thread", "process"])
def test_a_stalled_program_does_not_outlive_a_killed_run(tmp_path, executor):
    brain = pong_brain(tmp_path, "open('asked', 'w'); time.sleep(60)")
    options = [
        "--brain",
        f"left={brain}",
        "--set",
        f"brains.left.executor={executor}",
        "--view",
        "none",
        "--seconds",
        "30",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "loopengine", "run", "pong", *options], env=os.environ
    ) as run:
        while run.poll() is None and not (tmp_path / "asked").exists():
            time.sleep(0.02)
        run.kill()
    assert running(tmp_path) == []


@pytest.mark.parametrize(
    "brain",
    [
        {"type": "command"},
        {"type": "Command"},
        {"preset": "command"},
        {"type": "idle", "fallback": {"type": "command", "command": ["x"]}},
    ],
)
def test_an_untrusted_scene_cannot_name_a_program(brain):
    brain = brain if "fallback" in brain else brain | {"command": ["x"]}
    scene = {"game": "pong", "brains": {"left": brain | {"actuators": ["left.move"]}}}
    assert load_scene(scene).brains["left"]
    with pytest.raises(InputError, match="another program"):
        load_scene(scene, trusted=False)


def test_a_server_neither_sends_a_command_nor_gets_one_run(tmp_path, monkeypatch):
    brain = pong_brain(tmp_path)
    welcome = welcome_for(load_scene("pong-net", brain={"left": str(brain)}), "left", 0, 0)
    assert "bot.py" not in str(welcome)
    forged = welcome.scene | {"brains": {"left": json.loads(brain.read_text())}}
    with pytest.raises(InputError, match="another program"):
        scene_for(msgspec.structs.replace(welcome, scene=forged, preset=None), None, None)
    assert scene_for(welcome, None, str(brain)).brains["left"].brain is Command
    monkeypatch.setattr(plugins, "presets", lambda *_: {"bot": brain})
    with pytest.raises(InputError, match="--brain"):
        scene_for(welcome, None, None)


def test_a_recording_replays_without_the_program(cli, tmp_path):
    brain = pong_brain(tmp_path)
    cli(
        "run",
        "pong",
        "--brain",
        f"left={brain}",
        "--fast",
        "--view",
        "none",
        "--ticks",
        20,
        "--record",
        "a.rec",
    )
    (tmp_path / "pids").unlink()
    cli("replay", "a.rec", "--view", "none")
    assert not (tmp_path / "pids").exists()


def test_a_whole_number_is_an_integer_however_the_program_spells_it(play):
    result = play("answer({'set': {'push': [1.0, 0.5, 2.0][tick], 'cells.*': [3.0, -0.0, 1e2]}})")
    assert repr(result) == repr({"seen": [1, 1, 2], "cells": [3, 0, 100]})
