import json
import subprocess
import sys
import time

import psutil
import pytest

import loopengine
from loopengine.testing import CheckError, check_scene

UNTIL_IT_RECOVERS = {"ticks": 3000, "fast": False, "game": {"until": 7}, "fallback": True}


@pytest.mark.parametrize(
    ("how", "slot", "cause"),
    [
        ("raise", {"executor": "inline"}, "ValueError: boom (cart.py:"),
        ("quit", {"executor": "inline"}, "SystemExit: 4"),
        ("cancelled", {"executor": "inline"}, "CancelledError"),
        ("raise", {"executor": "thread"}, "ValueError: boom"),
        ("raise", {}, "ValueError: boom"),
        ("exit", {}, "exited with status 3"),
        ("kill", {}, "exited with status" if sys.platform == "win32" else "killed by SIGKILL"),
        ("hang", {"limits": {"seconds": 0.5}}, "hung"),
        ("gil", {"deadline": {"ms": 300}}, "past its deadline"),
        ("hoard", {"limits": {"memory_mb": 150}}, "150 MB"),
    ],
)
def test_a_failed_brain_is_reported_stood_in_for_and_restarted(play, tmp_path, how, slot, cause):
    trail, report = play("Faulty", how=how, once=tmp_path / "once", **slot, **UNTIL_IT_RECOVERS)
    assert trail[-2:] == [-1, 7]
    assert report["restarts"] >= 1
    assert cause in report["faults"][0]["cause"]


@pytest.mark.parametrize(
    ("how", "cause"),
    [("shrug", "no answer set"), ("trespass", '"tick" is not an actuator'), ("junk", "Decision")],
)
def test_a_bad_answer_is_reported_with_its_tick_and_needs_no_restart(play, tmp_path, how, cause):
    trail, report = play("Faulty", how=how, once=tmp_path / "once", executor="inline", **UNTIL_IT_RECOVERS)
    assert (trail, report["errors"], report["restarts"], report["faults"][0]["tick"]) == ([-1, 7], 1, 0, 0)
    assert cause in report["faults"][0]["cause"]


def test_a_brain_that_heeds_cancellation_is_not_killed(play, tmp_path):
    slot = {"executor": "thread", "deadline": {"ms": 200}}
    trail, report = play("Faulty", how="polite", once=tmp_path / "once", **slot, **UNTIL_IT_RECOVERS)
    assert (trail[-1], report["restarts"], 1 in trail) == (7, 0, False)
    assert report["missed"] >= 1


@pytest.mark.parametrize(("kind", "trail"), [("firm", [-1, -1]), ("soft", [1, 1])])
def test_an_inline_overrun_is_dropped_if_firm_and_applied_if_soft(play, kind, trail):
    slot = {"executor": "inline", "deadline": {"ms": 5, "kind": kind}, "fallback": True}
    found, report = play("Faulty", 2, False, how="slow", **slot)
    assert (found, report["missed"]) == (trail, 2)


def test_a_fallback_in_a_worker_has_its_answer_ready(play):
    slot = {"deadline": {"ms": 500}, "fallback": {"executor": "process", "push": 7}, "game": {"until": 7}}
    trail, report = play("Faulty", 3000, False, how="hang", **slot)
    assert set(trail[:-1]) == {0}
    assert report["fallback"]["decisions"] > 1


def test_restarts_back_off(play):
    with pytest.raises(loopengine.RunError, match=r"only ever failed.*boom") as caught:
        play("Faulty", 1000, how="raise", executor="inline")
    assert caught.value.report["ticks"] == 1000
    assert 5 <= caught.value.report["brains"]["driver"]["restarts"] <= 10


def test_a_spent_worker_is_replaced_without_a_miss(play):
    trail, report = play("Leaky", **UNTIL_IT_RECOVERS)
    assert (trail[-1], -1 in trail, report["errors"]) == (7, False, 0)


@pytest.mark.parametrize("executor", ["inline", "process"])
def test_a_brain_that_cannot_start_fails_the_run_before_the_first_tick(play, executor):
    before = set(psutil.Process().children())
    with pytest.raises(loopengine.RunError, match=r"cannot start.*no licence") as caught:
        play("Faulty", how="start", executor=executor)
    assert caught.value.report is None
    assert set(psutil.Process().children()) <= before


def test_a_fault_in_the_game_names_its_tick_and_line(play):
    with pytest.raises(loopengine.RunError, match=r"tick 2: ZeroDivisionError: the game broke \(cart.py:"):
        play("Echo", executor="inline", game={"breaks_at": 2})


def test_brains_defined_in_an_unguarded_script_run_in_a_worker(tmp_path):
    (tmp_path / "script.py").write_text(
        "import loopengine\n"
        "class Up(loopengine.Brain):\n"
        "    def think(self, percept): return loopengine.Decision(set={'left.move': 1})\n"
        "scene = {'game': 'pong', 'brains': {'left': {'type': Up, 'actuators': ['left.move']}}}\n"
        "left = loopengine.run(scene, view='none', fast=True, ticks=5)['brains']['left']\n"
        "print(left['executor'], left['decisions'])\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert done.stdout == "process 5\n", done.stderr


@pytest.fixture
def stuck(scene, tmp_path):
    """Starts a command whose brain is stuck, and gives it with the process that the brain is in."""
    started = []

    def start(*flags, **slot):
        pid_file = tmp_path / "pid"
        (tmp_path / "s.yaml").write_text(json.dumps(scene("Faulty", pid_file=str(pid_file), **slot)))
        command = [sys.executable, "-m", "loopengine", "run", "s.yaml", "--view", "none", "--json", *flags]
        apart = {"start_new_session": True, "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0)}
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, **apart))
        give_up = time.monotonic() + 60
        while not (pid_file.exists() and pid_file.read_text().endswith("\n")):
            assert time.monotonic() < give_up
            time.sleep(0.02)
        return started[0], psutil.Process(int(pid_file.read_text()))

    yield start
    for process in started:
        process.kill()
        process.communicate()


def ended(process):
    give_up = time.monotonic() + 5
    while time.monotonic() < give_up:
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    process.kill()
    return False


@pytest.mark.parametrize("flags", [(), ("--fast",)])
@pytest.mark.parametrize("executor", ["inline", "thread", "process"])
def test_ctrl_c_ends_a_stuck_run_and_still_reports(stuck, ctrl_c, executor, flags):
    command, brain = stuck(*flags, how="hang", executor=executor, limits={"seconds": 100})
    ctrl_c(command)
    output, _ = command.communicate(timeout=20)
    assert (command.returncode, json.loads(output)["ended"]) == (0, "interrupted")
    assert ended(brain)


@pytest.mark.parametrize("solver", [False, True])
@pytest.mark.parametrize("how", ["hang", "gil"])
def test_no_worker_nor_what_it_started_outlives_a_killed_parent(stuck, how, solver):
    command, process = stuck(how=how, solver=solver)
    command.kill()
    assert ended(process)


def test_what_a_crashed_worker_started_is_ended(play, tmp_path):
    pid_file = tmp_path / "pid"
    play("Faulty", how="kill", solver=True, pid_file=pid_file, once=tmp_path / "once", **UNTIL_IT_RECOVERS)
    pid = int(pid_file.read_text())
    assert not psutil.pid_exists(pid) or ended(psutil.Process(pid))


def test_a_brain_that_always_had_to_be_killed_only_ever_failed(scene):
    loaded = loopengine.load_scene(scene("Faulty", how="hang", deadline={"ms": 20}))
    with loopengine.build_engine(loaded) as engine:
        give_up = time.monotonic() + 60
        while not engine.failure() and time.monotonic() < give_up:
            engine.tick()
            time.sleep(0.01)
        assert "was killed" in engine.failure()


def test_a_game_that_cannot_give_its_result_is_still_reported():
    class Mute(loopengine.Game):
        def reset(self, seed):
            self.state = {}

        def step(self, dt):
            pass

        def result(self):
            raise KeyError("score")

    with pytest.raises(loopengine.RunError, match="no result: KeyError") as caught:
        loopengine.run({"game": Mute}, view="none", fast=True, ticks=3)
    assert caught.value.report["ticks"] == 3


@pytest.mark.parametrize("drawn", [[], loopengine.Picture(1, 1, loopengine.Circle(0, 0, 1))])
def test_a_draw_that_gives_no_picture_is_named(scene, drawn):
    world = loopengine.build_world(loopengine.load_scene(scene("Echo")))
    world.game.draw = lambda: drawn
    with pytest.raises(loopengine.RunError, match="draw must return Picture"):
        world.draw()


def test_a_step_that_ctrl_c_broke_into_has_no_checksum():
    class Interrupted(loopengine.Game):
        def reset(self, seed):
            self.state = {"x": 0}

        def step(self, dt):
            self.state["x"] += 1
            if self.state["x"] == 3:
                raise KeyboardInterrupt

    report = loopengine.run({"game": Interrupted}, view="none", fast=True)
    assert (report["ended"], report["ticks"], report["checksum"]) == ("interrupted", 2, None)


def test_a_fallback_that_only_ever_failed_fails_the_run_and_shows_in_its_summary(scene, tmp_path, cli):
    slot = {"executor": "inline", "latency_ticks": 2, "deadline": {"ms": 5}}
    (tmp_path / "s.yaml").write_text(
        json.dumps(scene("Echo", fallback={"type": "Faulty", "how": "raise"}, **slot))
    )
    done = cli("run", tmp_path / "s.yaml", "--fast", "--view", "none", "--ticks", "3", status=1)
    assert "driver's fallback (Faulty, inline): 0 decisions, 0 stale, 0 missed, 1 errors" in done.stdout
    assert 'the fallback in slot "driver" only ever failed' in done.stderr


def test_a_check_asks_a_fallback_that_no_run_would(scene):
    with pytest.raises(CheckError, match="driver's fallback fails on tick 0: ValueError: boom"):
        check_scene(scene("Echo", fallback={"type": "Faulty", "how": "raise"}), ticks=2)
