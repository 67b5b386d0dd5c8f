"""Software OpenGL for the benchmarks that need a window."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def software_display() -> Iterator[None]:
    """An Xvfb of our own, so that every machine draws by Mesa's software driver."""
    if not shutil.which("Xvfb"):
        sys.exit("this benchmark needs Xvfb and Mesa")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x720x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        assert server.stdout
        os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"
        try:
            yield
        finally:
            server.terminate()
