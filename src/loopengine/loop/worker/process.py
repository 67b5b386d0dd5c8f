"""A worker in a process of its own, seen from its parent. child.py is the other end."""

import contextlib
import functools
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from time import perf_counter, sleep
from types import FunctionType
from typing import Any

import cloudpickle

from .. import modules
from . import base
from .base import CANCEL_SECONDS, START_SECONDS, Call, S, Worker, WorkerError
from .child import Heartbeat, cannot_pass
from .launch import worker_command
from .process_tree import ProcessTree
from .service import Invocation, Result, Service

_WINDOWS_EXCEPTIONS = 0xC0000000
"""Exit statuses from here up are exceptions, such as 0xC0000005 for an access violation."""


class ProcessWorker(Worker[S]):
    """`make_service` runs in the process. A process that has died is started again for the next call.

    The process is killed when a call exceeds `seconds`, or when it holds over `memory_mb` during a call.
    """

    def __init__(self, make_service: Callable[[], S], *, seconds: float = 10, memory_mb: int = 2048) -> None:
        self._make_service, self._memory_mb = make_service, memory_mb
        self._child: _ChildProcess | None = None
        self._others: list[_ChildProcess] = []
        """Those that are starting to replace `_child`, or exiting after they were replaced."""
        super().__init__(seconds)

    def replace(self, make_service: Callable[[], S] | None = None) -> Call[None]:
        """Start a fresh process beside this one, which answers calls until the new one is ready.

        If the new one cannot start, the old one stays and the returned call has the error.
        """
        call: Call[None] = Call()
        self._tasks.put(functools.partial(self._start_spare, call, make_service or self._make_service))
        return call

    def join(self) -> None:
        self._thread.join(max(0.0, self._kill_at - perf_counter()) + 2)

    def _invoke(self, call: Call[Any], invocation: Invocation) -> Result:
        seconds = call.seconds
        if self._child is None or self._child.dead:
            if self._child:
                self._child.close()
            self._allow(call, max(seconds, START_SECONDS))
            self._child = _ChildProcess()
            if (started := self._child.start(self._make_service))[1]:
                self._child.close()
                return started
        self._allow(call, seconds)
        return self._child.call(call.id, invocation, call.cancelled, self._heartbeat)

    def _pass_on_cancel(self, call: Call[Any]) -> bool:
        return bool(self._child and self._child.cancel(call.id))

    def _exceeded(self, call: Call[Any], now: float) -> WorkerError | None:
        if now > max(call.kill_at, call.started + CANCEL_SECONDS):
            return WorkerError("it hung or ran on past its deadline, and was killed", "overrun")
        if self._child and self._child.tree.memory() > self._memory_mb << 20:
            return WorkerError(f"it took over {self._memory_mb} MB of memory (limits.memory_mb)", "memory")
        return super()._exceeded(call, now)

    def _give_up(self) -> None:
        if self._child:
            self._child.kill()

    def _hasten_exit(self) -> bool:
        if perf_counter() >= self._kill_at:
            self._give_up()
        elif self._child:
            self._child.close_input()
        return True

    def _release(self) -> None:
        if self._child:
            self._child.close(base.EXIT_SECONDS)
        for child in self._others:
            child.close(base.EXIT_SECONDS)

    def _start_spare(self, call: Call[None], make_service: Callable[[], S]) -> None:
        spare = _ChildProcess()
        self._others = [*(other for other in self._others if not other.dead), spare]
        timer = threading.Timer(START_SECONDS, spare.kill)
        timer.daemon = True

        def start() -> None:
            timer.start()
            result = spare.start(make_service)
            timer.cancel()
            self._tasks.put(functools.partial(self._switch_to, spare, call, result))

        threading.Thread(target=start, daemon=True).start()

    def _switch_to(self, spare: "_ChildProcess", call: Call[None], started: Result) -> None:
        leaving: _ChildProcess | None = spare
        if not started[1]:
            self._others.remove(spare)
            self._child, leaving = spare, self._child
            self._others += [leaving] if leaving else []
        if leaving:
            # In the background, so that it can flush its files without holding up a call.
            threading.Thread(target=leaving.close, args=(base.EXIT_SECONDS,), daemon=True).start()
        call.finish(started)


class _ChildProcess:
    """One process and its pipes. On Linux it dies with the thread that made it, so that thread must outlive it."""

    def __init__(self) -> None:
        self.tree = ProcessTree(
            worker_command(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"},
        )
        self._process = self.tree.process
        self._requests: Any = self._process.stdin
        self._replies: Any = self._process.stdout
        self._sending, self._closing = threading.Lock(), threading.Lock()
        self._modules: dict[str, str] = {}
        self._counted = False
        self.dead = False

    def start(self, make_service: Callable[[], Service]) -> Result:
        return self.call(0, (make_service, (), {}), False, lambda *_: None)

    def call(
        self,
        call_id: int,
        invocation: Invocation,
        cancelled: bool,
        heartbeat: Callable[[int, Any, float], None],
    ) -> Result:
        try:
            files = None if self._modules == modules.FILES else dict(modules.FILES)
            message = call_id, cancelled, files, _pack(invocation)
            with self._sending:
                self._send(message)
            self._modules = self._modules if files is None else files
            while type(reply := pickle.load(self._replies)) is Heartbeat:
                heartbeat(*reply)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            return None, WorkerError(self._cause_of_death())
        except Exception as error:
            return None, cannot_pass(error)
        answered, packed = reply
        if answered != call_id:
            self.kill()
            return None, WorkerError(f"its process answered call {answered} in place of call {call_id}")
        if not self._counted:
            # After the start and after the first call, in which a brain starts its solver if it has one.
            self._counted = call_id > 0
            self.tree.recount()
        try:
            result: Result = pickle.loads(packed)
        except Exception as error:
            return None, cannot_pass(error)
        return result

    def cancel(self, call_id: int) -> bool:
        """Say whether it could be sent. It cannot while a call is still being written."""
        if not self._sending.acquire(blocking=False):
            return False
        with contextlib.suppress(OSError, ValueError):
            self._send(call_id)
        self._sending.release()
        return True

    def close_input(self) -> None:
        """The end of its input tells it to exit. That too must wait while a call is being written."""
        if self._sending.acquire(blocking=False):
            with contextlib.suppress(OSError):
                self._requests.close()
            self._sending.release()

    def kill(self) -> None:
        """End it and whatever it has started. Any thread may call this."""
        self.dead = True
        self.tree.kill()

    def close(self, patience: float = 0) -> None:
        with self._closing:
            if patience and not self.dead:
                self.close_input()
                # `Popen.wait` with a timeout would look only every 50 ms.
                until = perf_counter() + patience
                while self._process.poll() is None and perf_counter() < until:
                    sleep(0.003)
            self.kill()
            self.tree.close()
            self._process.wait()
            for pipe in (self._requests, self._replies):
                with contextlib.suppress(OSError):
                    pipe.close()

    def _send(self, message: object) -> None:
        try:
            pickle.dump(message, self._requests)
            self._requests.flush()
        except OSError as error:
            # Windows reports a pipe whose reader has died as EINVAL.
            raise BrokenPipeError from error

    def _cause_of_death(self) -> str:
        self.close(base.EXIT_SECONDS)
        status = self._process.returncode
        if status >= _WINDOWS_EXCEPTIONS:
            return f"its process crashed with the Windows exception 0x{status:X}"
        if status >= 0:
            return f"its process exited with status {status}"
        names = {member.value: member.name for member in signal.Signals}
        return f"its process was killed by {names.get(-status, f'signal {-status}')}"


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType):
            _by_value_unless_importable(obj.__module__)
        return super().reducer_override(obj)


@functools.cache
def _by_value_unless_importable(name: str | None) -> None:
    """Test runners and notebooks load modules from files that a worker could not find by their names."""
    if name in sys.modules and name != "__main__":
        package = name.partition(".")[0]
        if not any(finder.find_spec(package, None) for finder in sys.meta_path):
            cloudpickle.register_pickle_by_value(sys.modules[name])


def _pack(invocation: Invocation) -> bytes:
    packed = io.BytesIO()
    _Pickler(packed).dump(invocation)
    return packed.getvalue()
