"""The command that starts a worker's process, from an ordinary Python or from a frozen program."""

import sys

from ...core.errors import RunError

_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from loopengine.loop.worker.child import serve; serve()"
_WORKER_FLAG = "--loopengine-worker"
_freeze_supported = False


def freeze_support() -> None:
    """Call this first in a frozen program, whose own executable is started as each worker.

    In a worker, this function answers calls and then exits. Anywhere else it returns at once. PyInstaller's builds
    call it by themselves.
    """
    global _freeze_supported
    _freeze_supported = True
    if getattr(sys, "frozen", False) and sys.argv[1:2] == [_WORKER_FLAG]:
        from .child import serve

        sys.path[:] = sys.argv[2:]
        serve()
        sys.exit()


def worker_command() -> list[str]:
    path = [str(entry) for entry in sys.path]
    if not getattr(sys, "frozen", False):
        return [sys.executable, "-P", "-c", _BOOT, *path]
    if not _freeze_supported:
        raise RunError(
            "this frozen program would start itself in place of a worker; "
            "call loopengine.freeze_support() on its first line"
        )
    return [sys.executable, _WORKER_FLAG, *path]
