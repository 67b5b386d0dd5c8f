import json
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=HealthCheck,
)
settings.load_profile("quick")
PRESS_CTRL_C = """
import ctypes, sys
kernel32 = ctypes.WinDLL("kernel32")
kernel32.FreeConsole()
assert kernel32.AttachConsole(int(sys.argv[1])) and kernel32.SetConsoleCtrlHandler(None, True)
assert kernel32.GenerateConsoleCtrlEvent(0, 0)
"""


@pytest.fixture
def ctrl_c():
    """Sends Ctrl-C as a terminal does, to a process that has a session, or on Windows a console, of its own."""

    def press(process):
        if sys.platform == "win32":
            subprocess.run([sys.executable, "-c", PRESS_CTRL_C, str(process.pid)], check=True)
        else:
            os.killpg(process.pid, signal.SIGINT)

    return press


@pytest.fixture
def cli(tmp_path):
    """Runs `loopengine ARGS` in `tmp_path` and checks its exit status. With --json, `.json` is its output."""

    def run(*arguments, status=0, env=None, timeout=120):
        done = subprocess.run(
            [sys.executable, "-m", "loopengine", *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, "LOOPENGINE_TRACEBACK": "1", **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        if "--json" in arguments and done.stdout.strip():
            done.json = json.loads(done.stdout)
        return done

    return run
