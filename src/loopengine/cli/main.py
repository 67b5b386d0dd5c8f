"""The `loopengine` command: its start, and how it ends on an error or Ctrl-C.

Nothing slow is imported at the top, so that `main` handles a Ctrl-C that comes just after the launch.
"""

import io
import os
import signal
import sys

INTERRUPTED = 130
"""The exit status that shells give to a command that Ctrl-C has ended."""


class _Interrupt:
    """The handler of Ctrl-C. It remembers the signal, because C extensions turn it into other errors."""

    received = False
    loading = True
    """Nothing needs tidying up until the commands are loaded."""

    def __call__(self, *_: object) -> None:
        self.received = True
        if self.loading:
            os.write(2, b"interrupted\n")
            os._exit(INTERRUPTED)
        raise KeyboardInterrupt

    def if_swallowed(self, unraisable: "sys.UnraisableHookArgs") -> None:
        """Python prints and then ignores an exception in a callback, such as those of its import locks."""
        if unraisable.exc_type is KeyboardInterrupt:
            import threading

            threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
        else:
            sys.__unraisablehook__(unraisable)


def main() -> None:
    interrupt = _Interrupt()
    # A shell starts background commands with the signal ignored.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
        sys.unraisablehook = interrupt.if_swallowed
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from ..core.errors import LoopError, RunError, explain
    from .app import build_app

    app = build_app()
    try:
        try:
            interrupt.loading = False
            app(prog_name="loopengine")
        finally:
            # Python's shutdown would print a traceback for a Ctrl-C.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) or (interrupt.received and not isinstance(error, RunError)):
            print("interrupted", file=sys.stderr)
            sys.exit(INTERRUPTED)
        expected = isinstance(error, LoopError | OSError)
        if not isinstance(error, Exception) or (os.environ.get("LOOPENGINE_TRACEBACK") and not expected):
            raise
        # Most faults that are no LoopError lie in a user's game or brain, and `explain` names their line.
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        print(f"error: {named or explain(error)}", file=sys.stderr)
        sys.exit(error.status if isinstance(error, LoopError) else 1)
