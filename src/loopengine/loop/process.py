"""A worker process, seen from its parent."""

import contextlib
import functools
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import perf_counter, sleep
from types import FunctionType
from typing import Any

import cloudpickle

from . import modules
from .executors import PARTING
from .family import Family
from .hosting import CANNOT_PASS, NOT_RELOADED, RELOADED, Blueprint, Reply, cannot_pass, stamp

_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from loopengine.loop.old_worker import serve; serve()"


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


def _pack(call: object) -> bytes:
    packed = io.BytesIO()
    _Pickler(packed).dump(call)
    return packed.getvalue()


class Worker:
    """One process. On Linux it dies with the thread that made it, so that thread must outlive it."""

    def __init__(self) -> None:
        # In its own session it does not get the terminal's Ctrl-C: the parent decides when it ends.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"},
        )
        self._requests: Any = self._process.stdin
        self._replies: Any = self._process.stdout
        self._family = Family(self._process.pid)
        self._sending = threading.Lock()
        self.opened: set[str] = set()
        self.dead = False

    def call(self, number: int, name: str, method: str, arguments: Sequence[Any]) -> Reply:
        try:
            files = dict(modules.FILES) if method == "open" else None
            message = number, files, _pack((name, method, arguments))
            with self._sending:
                self._send(message)
            packed = pickle.load(self._replies)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            return Reply(None, perf_counter(), "crash", self._ending())
        except Exception as error:
            return cannot_pass(error)
        try:
            reply: Reply = pickle.loads(packed)
        except Exception as error:
            return cannot_pass(error)
        if method == "open" and not reply.fault:
            self.opened.add(name)
            self._family.recount()
        return reply

    def cancel(self, number: int) -> bool:
        """Say whether it could be sent. It cannot while a call is still being written."""
        if not self._sending.acquire(blocking=False):
            return False
        with contextlib.suppress(OSError, ValueError):
            self._send(number)
        self._sending.release()
        return True

    def memory(self) -> int:
        return self._family.memory()

    def dismiss(self) -> None:
        """The end of its input tells it to exit. That too must wait while a call is being written."""
        if self._sending.acquire(blocking=False):
            with contextlib.suppress(OSError):
                self._requests.close()
            self._sending.release()

    def kill(self) -> None:
        """End it and whatever it has started. Any thread may call this."""
        self.dead = True
        self._family.kill()

    def close(self, patience: float = 0) -> None:
        if patience and not self.dead:
            self.dismiss()
            # `Popen.wait` with a timeout would look only every 50 ms.
            until = perf_counter() + patience
            while self._process.poll() is None and perf_counter() < until:
                sleep(0.003)
        self.kill()
        self._family.close()
        self._process.wait()
        for pipe in (self._requests, self._replies):
            with contextlib.suppress(OSError):
                pipe.close()

    def _send(self, message: object) -> None:
        pickle.dump(message, self._requests)
        self._requests.flush()

    def _ending(self) -> str:
        self.close(PARTING)
        status = self._process.returncode
        if status >= 0:
            return f"its process exited with status {status}"
        names = {member.value: member.name for member in signal.Signals}
        return f"its process was killed by {names.get(-status, f'signal {-status}')}"


class Spare(threading.Thread):
    """A worker that opens some brains in the background, to take their own worker's place."""

    def __init__(self, blueprints: Mapping[str, Blueprint], saved: Sequence[Path]) -> None:
        super().__init__(daemon=True)
        self.worker, self._blueprints, self._saved = Worker(), dict(blueprints), saved
        self.notes: list[str] = []
        """How it went, if files were `saved`."""
        self.start()

    def run(self) -> None:
        replies = [self.worker.call(0, name, "open", [one]) for name, one in self._blueprints.items()]
        cause = next((reply.cause.removeprefix(CANNOT_PASS) for reply in replies if reply.fault), None)
        if self._saved:
            names = ", ".join(file.name for file in self._saved)
            self.notes = [NOT_RELOADED + cause if cause else RELOADED + names]


class ProcessVenue:
    """Brains in a worker that is replaced when it dies, is spent, or under --watch has old code.

    One thread makes all the calls.
    """

    killable = True

    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._blueprints: dict[str, Blueprint] = {}
        self._spare: Spare | None = None
        self._leaving: threading.Thread | None = None
        self._code: dict[Path, tuple[int, int] | None] = {}
        self._notes: list[str] = []

    def call(self, number: int, name: str, method: str, arguments: Sequence[Any]) -> Reply:
        if method == "open":
            self._blueprints[name] = blueprint = arguments[0]
            if blueprint.watch and not self._code:
                self._code = stamp(modules.code_of(blueprint.brain))
        elif method == "reset":
            self._blueprints[name] = self._blueprints[name]._replace(seed=arguments[0])
        worker = self._current()
        if method == "close":
            del self._blueprints[name]
            if name not in worker.opened:
                return Reply()
            worker.opened.discard(name)
        elif method != "open" and name not in worker.opened:
            # It shared a worker that died of another brain's fault.
            opening = worker.call(number, name, "open", [self._blueprints[name]])
            if opening.fault:
                return opening
        reply = worker.call(number, name, method, arguments)
        if method == "think":
            self._renew_if_due(reply.spent, self._blueprints[name].context.virtual)
            if self._notes:
                reply.notes, self._notes = [*self._notes, *reply.notes], []
        return reply

    def rest(self, name: str) -> None:
        """The worker sees to that itself."""

    def cancel(self, number: int) -> bool:
        return bool(self._worker and self._worker.cancel(number))

    def memory(self) -> int:
        return self._worker.memory() if self._worker else 0

    def dismiss(self) -> None:
        if self._worker:
            self._worker.dismiss()

    def kill(self) -> None:
        if self._worker:
            self._worker.kill()

    def close(self) -> None:
        if self._spare:
            self._spare.worker.close()
        if self._worker:
            self._worker.close(PARTING)
        if self._leaving:
            self._leaving.join()

    def _renew_if_due(self, spent: bool, virtual: bool) -> None:
        if self._spare or not (spent or self._code):
            return
        before, self._code = self._code, stamp(list(self._code))
        saved = [file for file in before if before[file] != self._code[file]]
        if spent or saved:
            self._spare = Spare(self._blueprints, saved)
            if virtual:
                # The swap must not fall on a call that the wall clock chooses.
                self._spare.join()

    def _current(self) -> Worker:
        if self._spare and not self._spare.is_alive():
            # A spare that could not open, say a program being edited, leaves the old worker in place.
            self._notes += self._spare.notes
            old, spare, self._spare = self._worker, self._spare.worker, None
            if old and spare.opened:
                self._worker, spare = spare, old
            # In the background, so that it can flush its files without holding this call up.
            self._leaving = threading.Thread(target=spare.close, args=(PARTING,), daemon=True)
            self._leaving.start()
        if self._worker is None or self._worker.dead:
            if self._worker:
                self._worker.close()
            self._worker = Worker()
        return self._worker
