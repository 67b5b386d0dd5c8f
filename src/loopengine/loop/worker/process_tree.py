"""Starts a process so that it and all its descendants, such as a solver, are measured and ended together."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

import psutil


class ProcessTree:
    """A new `process`, which gets no Ctrl-C from the terminal. `options` go to `subprocess.Popen`.

    The whole tree is killed by `kill`, by `close`, and by the end of this process, even by SIGKILL.
    """

    def __init__(self, arguments: Sequence[str], **options: Any) -> None:
        if sys.platform == "win32":
            from .job_object import JobObject

            self._group = JobObject(arguments, options)
        else:
            self._group = _ProcessGroup(arguments, options)
        self.process: subprocess.Popen[bytes] = self._group.process

    def recount(self) -> None:
        """Look for new descendants. Except on Windows, that is too slow to do for each measurement."""
        self._group.recount()

    def memory(self) -> int:
        """The resident bytes of the largest member. A sum would count shared pages again."""
        largest = 0
        for member in self._group.members():
            with contextlib.suppress(psutil.Error):
                largest = max(largest, member.memory_info().rss)
        return largest

    def kill(self) -> None:
        """Kill the process and all that it has started."""
        self._group.kill()

    def close(self) -> None:
        self._group.close()


class _ProcessGroup:
    """The POSIX tree: a new session, and the descendants that were seen, since those may leave the session."""

    def __init__(self, arguments: Sequence[str], options: dict[str, Any]) -> None:
        self.process = subprocess.Popen(arguments, start_new_session=True, **options)
        self._root = psutil.Process(self.process.pid)
        self._members = [self._root]
        self._on_close = (_kill_by_kernel if sys.platform == "linux" else _kill_by_shell)(self.process.pid)

    def members(self) -> list[psutil.Process]:
        return self._members

    def recount(self) -> None:
        with contextlib.suppress(psutil.Error):
            known = [member for member in self._members if member.is_running()]
            self._members = list(dict.fromkeys([*known, *self._root.children(recursive=True)]))

    def kill(self) -> None:
        self.recount()
        for member in self._members:
            with contextlib.suppress(psutil.Error):
                member.kill()

    def close(self) -> None:
        self._on_close.close()


def _kill_by_kernel(group: int) -> contextlib.ExitStack:
    """A pipe that has Linux kill a process group when either end closes, as both do however this process ends.

    That reaches what `kill` cannot: the orphans of a worker that has crashed, and everyone after our own SIGKILL.
    """
    ends = contextlib.ExitStack()
    if sys.platform == "linux":
        import fcntl

        for end, mode in zip(os.pipe(), ("rb", "wb"), strict=True):
            fcntl.fcntl(end, fcntl.F_SETOWN, -group)
            fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
            ends.enter_context(os.fdopen(end, mode, buffering=0))
    return ends


def _kill_by_shell(group: int) -> contextlib.ExitStack:
    """The same for macOS, which lacks F_SETSIG: a shell waits for the pipe to close, and then kills the group."""
    command = ["/bin/sh", "-c", f"read line; kill -s KILL -- -{group}"]
    quiet = subprocess.DEVNULL
    shell = contextlib.ExitStack()
    shell.enter_context(
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
    )
    return shell
