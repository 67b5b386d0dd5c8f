import subprocess
import sys
import time

import pytest
from PIL import Image

from loopengine.recording.format import Recording


def test_a_real_time_run_with_a_late_brain_replays_without_it(cli, cart, tmp_path):
    scene = cart()
    (tmp_path / "slow.py").write_text(
        "import random, time, loopengine\n"
        "class Slow(loopengine.Brain):\n"
        "    def think(self, percept):\n"
        "        time.sleep(random.random() / 20)\n"
        "        return loopengine.Decision(set={'push': random.randint(-9, 9)})\n"
    )
    slow = ["--set", "brains.driver.type=slow.py:Slow", "--set", "brains.driver.executor=process"]
    run = cli("run", scene, *slow, "--view", "none", "--ticks", 50, "--record", "é t.rec", "--json").json
    (tmp_path / "slow.py").unlink()
    again = cli("replay", "é t.rec", "--scene", scene, "--json").json
    assert run["brains"]["driver"]["decisions"] > 0
    assert [again[key] for key in ("ticks", "checksum", "result")] == [50, run["checksum"], run["result"]]
    changed = cli("replay", "é t.rec", "--scene", cart("state.lamp = state.ticks > 20"), status=1)
    assert 'tick 20 in "lamp"' in changed.stderr


def test_a_killed_run_replays_with_a_note(cli, tmp_path):
    path = tmp_path / "a.rec"
    command = [sys.executable, "-m", "loopengine", "run", "pong", "--view", "none", "--seconds", "60"]
    with subprocess.Popen([*command, "--record", path]) as run:
        while run.poll() is None and not (path.exists() and path.stat().st_size and Recording(path).ticks):
            time.sleep(0.05)
        run.kill()
    done = cli("replay", path, "--json")
    assert "cut short" in done.stderr
    assert done.json["cut_short"] and done.json["ticks"] > 0


@pytest.mark.skipif(sys.platform == "win32", reason="it fills the disk by a limit on file size")
def test_a_full_disk_stops_the_run_and_loses_under_a_second(cli, tmp_path):
    program = (
        "import resource, loopengine as le; scene = le.load_scene('pong')\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))\n"
        "try: le.run(scene, view='none', fast=True, record='a.rec')\n"
        "except le.RunError as error: print(error.report['ticks'], error)"
    )
    ticks, message = subprocess.check_output([sys.executable, "-Bc", program], cwd=tmp_path, text=True).split(
        " ", 1
    )
    kept = cli("replay", "a.rec", "--json").json["ticks"]
    assert 0 < int(ticks) - kept <= 50
    assert f"first {kept} ticks can be replayed" in message


def test_images_are_exported_and_never_overwrite_unasked(cli, record, tmp_path):
    path, _ = record("pong", 600)
    export = ["replay", path, "--start", 500, "--seconds", 1, "--width", 200, "--png", "a.png"]
    assert cli(*export, "--gif", "a.gif", "--json").json["ticks"] == 550
    with Image.open(tmp_path / "a.gif") as gif, Image.open(tmp_path / "a.png") as png:
        assert (gif.n_frames, gif.width, png.width) == (26, 200, 200)
    assert "--force" in cli(*export, status=2).stderr
    assert "the recording itself" in cli("replay", path, "--gif", path, "--force", status=2).stderr
