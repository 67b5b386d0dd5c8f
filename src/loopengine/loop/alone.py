"""A brain in a worker with no game around it, for tools that put questions to it one by one."""

from time import perf_counter
from typing import Self

from pydantic import BaseModel

from ..core.brain import Brain, Context
from ..core.errors import InputError, RunError, ThinkError
from ..core.percept import Decision, Percept
from .executors import Executor
from .hosting import Blueprint, Reply
from .spec import Limits


class HungError(RunError):
    """The brain gave no answer within its time limit, and was killed."""


class Alone:
    """Use it in a `with` block. After a failure the brain is started again for the next question."""

    def __init__(
        self,
        brain: type[Brain],
        settings: BaseModel,
        context: Context,
        *,
        seconds: float = 10,
        memory_mb: int = 2048,
    ) -> None:
        self._blueprint = Blueprint(brain, settings, context, 0, False, None)
        self._executor = Executor("process", Limits(seconds=seconds, memory_mb=memory_mb))
        self._up = False
        self.notes: list[str] = []
        """What the brain has said so far, each note once."""

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self._executor.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.close()

    def start(self) -> None:
        """Make sure that the brain is running, so that the next `ask` does not include its start."""
        if not self._up:
            self._call("open", self._blueprint)

    def ask(self, percept: Percept, seconds: float | None = None) -> Decision | None:
        """The brain's answer. `seconds` sets its `due`; what kills it is the limit given at the start."""
        self.start()
        due = None if seconds is None else perf_counter() + seconds
        decision: Decision | None = self._call("think", (), percept, due).value
        return decision

    def _call(self, method: str, *arguments: object) -> Reply:
        reply = self._executor.submit("alone", method, *arguments).result()
        self.notes += [note for note in reply.notes if note not in self.notes]
        self._up = reply.fault in (None, "no answer")
        if reply.fault:
            errors = {"no answer": ThinkError, "bad input": InputError, "hang": HungError}
            raise errors.get(reply.fault, RunError)(reply.cause)
        return reply
