import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import loopengine


def test_the_command_and_the_function_report_alike(cli):
    report = cli("run", "tetris", "--fast", "--view", "none", "--ticks", 200, "--seed", 3, "--json").json
    same = loopengine.run("tetris", fast=True, view="none", ticks=200, seed=3)
    keys = ("ticks", "seed", "checksum", "result", "late_ticks")
    assert [report[key] for key in keys] == [same[key] for key in keys]
    assert report["brains"]["player"]["decisions"] > 0
    assert set(report["brains"]["player"]["latency_ms"]) == {"p50", "p99", "max"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tetirs"], 'did you mean "tetris"'),
        (["pong", "--brain", "lfet=bot"], 'did you mean "left"'),
        (["pong", "--brain", "bot"], "SLOT=PRESET_OR_FILE"),
        (["pong", "--set", "seed"], "KEY=VALUE"),
        (["pong", "--seconds", "nan"], "seconds"),
    ],
)
def test_bad_input_exits_2_and_leaves_standard_output_empty(cli, arguments, message):
    done = cli("run", *arguments, "--view", "none", "--json", status=2)
    assert (done.stdout, message in done.stderr) == ("", True)


def test_a_brain_that_only_fails_exits_1_with_a_clean_report(cli, tmp_path):
    (tmp_path / "bad.py").write_text(
        "import loopengine\nprint('loading')\n"
        "class Bad(loopengine.Brain):\n    def think(self, percept):\n        print('noise')\n        1 / 0\n"
    )
    flags = "--fast", "--ticks", 20, "--view", "none", "--json"
    done = cli("run", "pong", "--brain", "left=bad.py:Bad", *flags, status=1)
    assert done.json["ticks"] == 20
    assert "ZeroDivisionError: division by zero (bad.py:6)" in done.stderr


def test_list_and_paths_tell_what_there_is(cli):
    listed = cli("list", "--json").json
    assert {"tetris", "pong", "pong-net"} <= set(listed["scenes"])
    assert "asp-strong" in listed["presets"]["tetris"]
    rows = {row["path"]: row for row in cli("paths", "pong", "--json").json}
    assert (rows["left.move"]["type"], rows["ball.arrival"]["writable"]) == ("one of -1, 0, 1", False)


def test_the_schema_knows_the_plugins_settings(cli):
    schema = json.loads(cli("schema").stdout)
    games = {
        case["if"]["properties"]["type"]["const"]: case
        for case in schema["properties"]["game"]["anyOf"][1]["allOf"]
    }
    assert "randomizer" in games["tetris"]["then"]["properties"]


@pytest.mark.parametrize("scene", ["tetris", "pong-net"])
def test_a_new_scene_stands_alone_plays_the_same_and_overwrites_nothing(cli, tmp_path, scene):
    cli("new", "mine", "--from", scene)
    copy = loopengine.load_scene(tmp_path / "mine/scene.yaml")
    assert all(file.is_relative_to(tmp_path) and file.exists() for file in copy.files())
    first, second = (loopengine.run(one, fast=True, view="none", ticks=150) for one in (scene, copy))
    assert first["checksum"] == second["checksum"]
    (tmp_path / "mine/scene.yaml").write_text("edited")
    cli("new", "mine", "--from", scene, status=2)
    assert (tmp_path / "mine/scene.yaml").read_text() == "edited"


def test_check_passes_a_good_scene_and_names_the_fault_of_a_bad_one(cli):
    assert cli("check", "pong", "--json").json["passed"]
    assert "ball.position" in cli("check", "pong", "--set", "brains.left.sensors=[ball.pos]", status=2).stderr


@pytest.mark.parametrize("module", ["typer", "loopengine.scene.loading"])
def test_ctrl_c_during_an_import_gives_one_line(module):
    """Like many a C extension, this import turns the interrupt into an error of its own."""
    code = f"""
import signal, sys
class Slow:
    def find_spec(name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise ImportError from None
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Slow)
import loopengine.__main__
"""
    done = subprocess.run([sys.executable, "-c", code, "paths", "pong"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "interrupted\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("command", [["list"], ["list", "--json"], ["schema"]])
def test_standard_output_on_a_full_disk_gives_one_line(command):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "loopengine", *command], stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (
        1,
        b"error: cannot write standard output: No space left on device\n",
    )


def test_a_copy_keeps_a_folder_setting_and_an_executable_program(cli, tmp_path):
    (tmp_path / "old/bin").mkdir(parents=True)
    (tmp_path / "old/bin/bot").touch(0o555)
    (tmp_path / "old/s.yaml").write_text("game: pong\nbrains: {left: {type: 'b.py:B'}}")
    (tmp_path / "old/b.py").write_text(
        "import pathlib, loopengine\nclass B(loopengine.Brain):\n"
        "    class Settings(loopengine.Settings): cwd: pathlib.Path = pathlib.Path('.')\n"
        "    def think(self, percept): pass\n"
        "    def files(self): return [self.settings.cwd / 'bin/bot']\n"
    )
    cli("new", "copy", "--from", "old/s.yaml")
    assert loopengine.load_scene(tmp_path / "copy").brains["left"].settings.cwd == tmp_path / "copy"
    assert os.access(tmp_path / "copy/bin/bot", os.X_OK | os.W_OK)
