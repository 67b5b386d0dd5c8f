"""A child process that is spoken to in lines, and that can never block its caller."""

import contextlib
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from loopengine.plugin import ProcessTree

MAX_BYTES = 32 << 20
"""The limit on one answer, and on the standard error written between two answers."""
_SHOWN_BYTES, _SHOWN_LINES = 2000, 20
_EXIT_SECONDS = 0.5


class ProgramError(Exception):
    """The program has broken the protocol or ended. The message has no subject: "exited with status 1"."""


class Program:
    """Each of the three pipes has a thread, since only blocking reads of pipes work on every system.

    The program owes one line for each `ask`. Any other line is a fault, so answers cannot shift to later questions.
    """

    def __init__(self, arguments: Sequence[str], folder: Path, show_stderr: bool = False) -> None:
        self._tree = ProcessTree(
            arguments,
            cwd=folder,
            # A Python program then needs no flush.
            env={"PYTHONUNBUFFERED": "1", **os.environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._process = self._tree.process
        self._to_send: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._changed = threading.Condition()
        self._owed = False
        self._answer: bytes | None = None
        self._fault = ""
        self._output_ended = False
        self._stderr, self._stderr_count = b"", 0
        self._stderr_reader = threading.Thread(target=self._read_stderr, args=(show_stderr,), daemon=True)
        self._stderr_reader.start()
        for work in self._write, self._read_answers:
            threading.Thread(target=work, daemon=True).start()

    def tell(self, line: bytes) -> None:
        """Send a line that is not answered."""
        self._to_send.put(line + b"\n")

    def ask(self, line: bytes) -> None:
        """Send a line that is answered. The answer to the one before must have been taken."""
        with self._changed:
            self._owed, self._stderr_count = True, 0
        self.tell(line)

    def answer(self, seconds: float) -> bytes | None:
        """Take the answer, or None if it has not come within `seconds` or by the time of `wake`."""
        with self._changed:
            if self._answer is None and not (self._fault or self._output_ended):
                self._changed.wait(seconds)
            if self._fault:
                raise ProgramError(self._fault)
            if self._answer is None and (self._output_ended or self._process.poll() is not None):
                # A last answer may still be in the pipe, and a child of the program may hold the pipe open.
                self._changed.wait_for(lambda: self._answer or self._output_ended, _EXIT_SECONDS)
                if self._answer is None:
                    status = self._wait()
                    raise ProgramError("closed its output" if status is None else _ending(status))
            answer, self._answer = self._answer, None
            return answer

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def stop(self, politely: bool = True) -> str:
        """End the program and its descendants, and return the end of its standard error.

        `politely`, it first gets the end of its input, and a moment to save its work.
        """
        self._tree.recount()
        self._to_send.put(b"")
        if politely:
            self._wait()
        self._tree.kill()
        self._tree.close()
        self._process.wait()
        self._stderr_reader.join(_EXIT_SECONDS)
        return "\n".join(self._stderr.decode(errors="replace").strip().splitlines()[-_SHOWN_LINES:])

    def _wait(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        return self._process.returncode

    def _fail(self, fault: str) -> None:
        with self._changed:
            self._fault = self._fault or fault
            self._changed.notify_all()

    def _write(self) -> None:
        pipe: Any = self._process.stdin
        # A program that has closed its input is noticed by its silence or its exit.
        with contextlib.suppress(OSError), pipe:
            while line := self._to_send.get():
                pipe.write(line)
                pipe.flush()

    def _read_answers(self) -> None:
        pipe: Any = self._process.stdout
        with pipe:
            while not self._fault and (line := pipe.readline(MAX_BYTES + 1)):
                with self._changed:
                    if len(line) > MAX_BYTES:
                        self._fail(f"printed a line that exceeds {MAX_BYTES >> 20} MB")
                    elif not self._owed:
                        extra = " and then ".join(quoted(one) for one in (self._answer, line) if one)
                        self._fail(f"printed more lines than it was asked for: {extra}")
                    else:
                        self._owed, self._answer = False, line
                        self._changed.notify_all()
        with self._changed:
            self._output_ended = True
            self._changed.notify_all()

    def _read_stderr(self, show: bool) -> None:
        pipe: Any = self._process.stderr
        with pipe:
            while self._stderr_count <= MAX_BYTES and (block := pipe.read1(1 << 16)):
                self._stderr = (self._stderr + block)[-_SHOWN_BYTES:]
                self._stderr_count += len(block)
                if show:
                    print(block.decode(errors="replace"), end="", file=sys.stderr, flush=True)
                # Many small writes become one read, so a flood leaves the GIL to the game.
                time.sleep(0.001)
            if self._stderr_count > MAX_BYTES:
                self._fail(f"wrote over {MAX_BYTES >> 20} MB to its standard error for one decision")


def quoted(line: bytes) -> str:
    return repr(line[:120].decode(errors="replace").strip()) + ("..." if len(line) > 120 else "")


def _ending(status: int) -> str:
    return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
