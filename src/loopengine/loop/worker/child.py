"""The inside of a worker's process. It only ever reads what its own parent wrote.

The parent sends a call as `(id, cancelled, modules, pickled invocation)`, and a cancellation as the bare id. The
first call makes the service. The answer is `(id, pickled result)`, after any number of heartbeats.
"""

import contextlib
import ctypes
import importlib
import os
import pickle
import queue
import signal
import sys
import threading
import time
from typing import Any, NamedTuple

import cloudpickle

from ...core.errors import RunError, explain
from ...core.imports import lasting_imports
from .. import modules
from ..interrupting import interrupt_main_thread
from ..timer_resolution import request_precise_timers
from .service import Dispatcher, Result, as_loop_error

_PR_SET_PDEATHSIG = 1
_LAST_SECONDS = 1.0


class Heartbeat(NamedTuple):
    call_id: int
    progress: Any
    seconds: float


def cannot_pass(error: Exception) -> RunError:
    """The error for a call or an answer that cannot be pickled or unpickled, at either end of the pipe."""
    return RunError(f"something cannot pass between the game and its process: {explain(error)}")


def serve() -> None:
    """Answer calls from standard input until the parent closes it, and then exit as any program does."""
    if sys.platform == "linux":
        # The listening thread cannot run while a call holds the GIL; the kernel can.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    request_precise_timers()
    _Child().run()


class _Child:
    def __init__(self) -> None:
        self._requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._calls: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        self._dispatcher: Dispatcher | None = None
        self._busy, self._pid = False, os.getpid()
        self._cancelled = -1
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._let_go_of_pipes)

    def run(self) -> None:
        signal.signal(signal.SIGINT, self._interrupt)
        with lasting_imports():
            importlib.import_module("loopengine.loop.host")
        with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
            threading.Thread(target=self._listen, daemon=True).start()
            for call in iter(self._calls.get, ()):
                self._busy = True
                self._answer(*call)
                if self._dispatcher and self._calls.empty():
                    self._dispatcher.service.idle()
                self._busy = False
        if self._dispatcher:
            self._dispatcher.service.close()

    def _answer(self, call_id: int, cancelled: bool, files: dict[str, str] | None, call: bytes) -> None:
        try:
            if files:
                modules.register(files)
            packed = cloudpickle.dumps(self._result(call_id, cancelled, pickle.loads(call)))
        except Exception as error:
            packed = pickle.dumps((None, cannot_pass(error)))
        if os.getpid() != self._pid:
            # The call forked, and this is the copy.
            os._exit(0)
        self._send((call_id, packed))

    def _result(self, call_id: int, cancelled: bool, invocation: Any) -> Result:
        if self._dispatcher:
            if cancelled or self._cancelled == call_id:
                self._dispatcher.cancel(call_id)
            return self._dispatcher.run(call_id, invocation)
        try:
            self._dispatcher = Dispatcher(invocation[0](), lambda *beat: self._send(Heartbeat(*beat)))
        except Exception as error:
            return None, as_loop_error(error)
        return None, None

    def _send(self, message: object) -> None:
        self._replies.write(pickle.dumps(message))
        self._replies.flush()

    def _interrupt(self, *_: object) -> None:
        busy, self._busy = self._busy, False
        if busy:
            raise KeyboardInterrupt

    def _let_go_of_pipes(self) -> None:
        """A forked copy that held them would hide this process's death from the parent."""
        nothing = os.open(os.devnull, os.O_RDWR)
        for pipe in (self._requests, self._replies):
            os.dup2(nothing, pipe.fileno())

    def _listen(self) -> None:
        try:
            while True:
                message = pickle.load(self._requests)
                if not isinstance(message, int):
                    self._calls.put(message)
                    continue
                self._cancelled = message
                if self._dispatcher:
                    self._dispatcher.cancel(message)
        finally:
            self._calls.put(())
            interrupt_main_thread()
            time.sleep(_LAST_SECONDS)
            _exit_with_children()


def _exit_with_children() -> None:
    """The parent would have killed this process by now. So it has gone, and nobody else will end our children."""
    try:
        import psutil

        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
    finally:
        os._exit(0)
