"""A worker and the processes that its brains start, such as a solver: they are measured and ended together."""

import contextlib
import os
import signal
import sys
from typing import IO

import psutil


class ProcessTree:
    """`pid` leads a process group, where the system has those."""

    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self._members = [self._root]
        self._kill_on_close = _kill_on_close(pid)

    def recount(self) -> None:
        """Look for members, which is too slow to do for each measurement.

        In a virtual environment on Windows the root is only a launcher, and the interpreter is its child.
        """
        with contextlib.suppress(psutil.Error):
            known = [member for member in self._members if member.is_running()]
            self._members = list(dict.fromkeys([*known, *self._root.children(recursive=True)]))

    def memory(self) -> int:
        """The resident bytes of its largest member. A sum would count shared pages again."""
        largest = 0
        for member in self._members:
            with contextlib.suppress(psutil.Error):
                largest = max(largest, member.memory_info().rss)
        return largest

    def kill(self) -> None:
        self.recount()
        for member in self._members:
            with contextlib.suppress(psutil.Error):
                member.kill()

    def close(self) -> None:
        for end in self._kill_on_close:
            end.close()


def _kill_on_close(group: int) -> list[IO[bytes]]:
    """A pipe that has Linux kill a process group when either end closes, as both do however this process ends.

    It reaches what `kill` cannot: the orphans of a worker that has crashed, and everyone after our own SIGKILL.
    """
    ends: list[IO[bytes]] = []
    if sys.platform == "linux":
        import fcntl

        for end, mode in zip(os.pipe(), ("rb", "wb"), strict=True):
            fcntl.fcntl(end, fcntl.F_SETOWN, -group)
            fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
            ends.append(os.fdopen(end, mode, buffering=0))
    return ends
