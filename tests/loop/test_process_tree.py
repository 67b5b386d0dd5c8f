"""Workers as the system sees them. `.ci/run` runs this file under Wine too."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from loopengine import RunError
from loopengine.loop.worker import ProcessWorker, Service, WorkerError, process_tree

BRAIN = """
import os, re, subprocess, sys
from loopengine import Brain

class Idle(Brain):
    def think(self, percept):
        with open("pids.tmp", "w") as file:
            file.write(self.pids())
        os.replace("pids.tmp", f"{os.getpid()}.pids")
        self.think = lambda percept: None
    def pids(self):
        return str(os.getpid())

class Stuck(Idle):
    def think(self, percept):
        super().think(percept)
        re.match("(a*)*b", "a" * 99)  # Holds the GIL, so no thread of the worker can notice anything.
    def pids(self):
        code = "import os, time; print(os.getpid(), flush=True); time.sleep(200)"
        solver = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE)
        return f"{os.getpid()} {int(solver.stdout.readline())}"
"""
MAIN = "import os; print(os.getpid(), file=open('parent', 'w')); from loopengine.cli.main import main; main()"
AS_ON_MACOS = "import loopengine.loop.worker.process_tree as t; t._kill_by_kernel = t._kill_by_shell; "


def eventually(condition):
    until = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < until, "it never happened"
        time.sleep(0.05)
    return found


def gone(pid):
    try:
        return not psutil.pid_exists(pid) or (os.name == "posix" and psutil.Process(pid).status() == "zombie")
    except psutil.NoSuchProcess:
        return True


class Run:
    """`loopengine run pong` on a console of its own, with a brain that writes down its process ids."""

    def __init__(self, folder, brain, prelude):
        self.folder = folder
        (folder / "b.py").write_text(BRAIN)
        (folder / "b.yaml").write_text(
            f"type: b.py:{brain}\nexecutor: process\nactuators: [left.move]\nlimits: {{seconds: 150}}"
        )
        arguments = "run pong --brain left=b.yaml --view none --seconds 150 --json --set game.points=999"
        self.process = subprocess.Popen(
            [sys.executable, "-c", prelude + MAIN, *arguments.split()],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def pids(self, at_least):
        def written():
            assert self.process.poll() is None, self.process.stderr.read()
            pids = [int(pid) for file in self.folder.glob("*.pids") for pid in file.read_text().split()]
            return pids if len(pids) >= at_least else None

        return eventually(written)

    def parent(self):
        """In a virtual environment on Windows, `process` is only the interpreter's launcher."""
        return int((self.folder / "parent").read_text())

    def report(self):
        output, errors = self.process.communicate(timeout=90)
        assert "Traceback" not in errors
        return json.loads(output)


@pytest.fixture
def start(tmp_path):
    runs = []
    yield lambda brain, prelude="": runs.append(Run(tmp_path, brain, prelude)) or runs[-1]
    for run in runs:
        run.process.kill()
        run.process.communicate()


def test_ctrl_c_reaches_only_the_parent_which_reports(start, ctrl_c):
    run = start("Idle")
    [worker] = run.pids(1)
    ctrl_c(run.process)
    report = run.report()
    left = report["brains"]["left"]
    assert (report["ended"], left["errors"], left["restarts"]) == ("interrupted", 0, 0)
    assert eventually(lambda: gone(worker))


def test_a_killed_worker_is_replaced_and_the_game_goes_on(start, ctrl_c):
    run = start("Idle")
    psutil.Process(*run.pids(1)).kill()
    run.pids(2)
    ctrl_c(run.process)
    assert run.report()["brains"]["left"]["restarts"] == 1


@pytest.mark.parametrize("prelude", ["", AS_ON_MACOS][: 2 if sys.platform == "linux" else 1], ids=len)
def test_a_stuck_worker_and_its_solver_die_with_a_killed_parent(start, prelude):
    run = start("Stuck", prelude)
    pids = run.pids(2)
    psutil.Process(run.parent()).kill()
    assert eventually(lambda: all(map(gone, pids)))


def test_the_memory_limit_holds_while_the_service_is_made():
    def hoard():
        kept = b"x" * (300 << 20)
        time.sleep(100)
        return kept

    with ProcessWorker(hoard, memory_mb=200) as worker, pytest.raises(WorkerError) as caught:
        worker.submit(Service.idle).result()
    assert caught.value.kind == "memory"


def test_a_worker_that_died_between_calls_is_a_crash():
    with ProcessWorker(Service) as worker:
        psutil.Process(pid := worker.submit(lambda _: os.getpid()).result()).kill()
        eventually(lambda: gone(pid))
        with pytest.raises(WorkerError, match="its process"):
            worker.submit(Service.idle).result()


def test_a_program_that_exits_at_once_can_be_measured_and_closed():
    tree = process_tree.ProcessTree([sys.executable, "-c", "raise SystemExit(3)"])
    assert (tree.process.wait(), tree.memory()) == (3, 0)
    tree.kill()
    tree.close()
    tree.kill()


def test_a_frozen_program_does_not_start_itself_unprepared(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with ProcessWorker(Service) as worker, pytest.raises(RunError, match="freeze_support"):
        worker.submit(Service.idle).result()


@pytest.mark.skipif(sys.platform == "win32", reason="a script with #! stands in for the executable")
def test_a_frozen_program_is_its_own_worker(tmp_path):
    (game := tmp_path / "game").write_text(f"""#!{sys.executable}
import sys, loopengine
from loopengine.plugin import ProcessWorker, Service
sys.frozen, sys.executable = True, __file__
loopengine.freeze_support()
with ProcessWorker(Service) as worker:
    print(worker.submit(lambda _: sys.argv[1]).result())
""")
    game.chmod(0o755)
    assert subprocess.check_output([game], text=True, timeout=100) == "--loopengine-worker\n"
