"""The inside of a worker process. It only ever reads what its own parent wrote."""

import contextlib
import ctypes
import gc
import os
import pickle
import queue
import signal
import sys
import threading
import time
from typing import IO, Any

import cloudpickle

from . import modules
from .hosting import Host, cannot_pass
from .interrupting import interrupt_main_thread

_PR_SET_PDEATHSIG = 1
_LAST_SECONDS = 1.0
Calls = queue.SimpleQueue[tuple[Any, ...]]


def serve() -> None:
    """Answer calls from standard input until the parent closes it, and then exit as any program does."""
    if sys.platform == "linux":
        # The thread below cannot run while a brain holds the GIL; the kernel can.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    host, calls = Host(), Calls()
    signal.signal(signal.SIGINT, lambda *_: host.break_in())
    # What is imported so far stays, so no collection need look at it, the ones at exit included.
    gc.freeze()
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        threading.Thread(target=_listen, args=(requests, calls, host), daemon=True).start()
        _answer(calls, host, replies)
    host.close()


def _answer(calls: Calls, host: Host, replies: IO[bytes]) -> None:
    for number, files, call in iter(calls.get, ()):
        name = method = ""
        try:
            if files:
                modules.register(files)
            name, method, arguments = pickle.loads(call)
            packed = cloudpickle.dumps(host.call(number, name, method, arguments))
        except Exception as error:
            packed = pickle.dumps(cannot_pass(error))
        pickle.dump(packed, replies)
        replies.flush()
        if method == "think" and calls.empty():
            host.rest(name)


def _listen(requests: IO[bytes], calls: Calls, host: Host) -> None:
    try:
        while True:
            message = pickle.load(requests)
            if isinstance(message, int):
                host.cancel(message)
            else:
                calls.put(message)
    finally:
        calls.put(())
        interrupt_main_thread()
        time.sleep(_LAST_SECONDS)
        _leave()


def _leave() -> None:
    """The parent would have killed it by now, so it has gone, and nobody else will end what the brains started."""
    try:
        import psutil

        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
    finally:
        os._exit(0)
