"""Handing jobs out and collecting their outcomes, wherever they run."""

import abc
import queue
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .bundles import Bundle, bundle_of
from .task import Outcome, Task

if TYPE_CHECKING:
    from ...scene.model import Scene

_AHEAD = 2
"""Jobs handed out for each worker, so that none waits for its next."""


class Job(NamedTuple):
    """`function(scene, *arguments)` in another process, or with no scene, `function(*arguments)`."""

    function: Callable[..., Any]
    scene: "Scene | Bundle | None"
    arguments: Sequence[Any] = ()
    key: Any = None
    """For the caller, to tell its jobs apart."""
    watched: bool = False
    """The function also takes `pulse`, a game loop's `stop`, and is killed if its ticks cease."""


class Runner(abc.ABC):
    """`open_runner` makes one."""

    ships: bool
    """Whether its workers need to be sent the scene's files."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.ticks: dict[int, int] = {}
        """How far each running job has come, where that is known."""
        self._bundles: dict[int, tuple[Scene, Bundle]] = {}

    def run(self, jobs: Iterable[Job], ordered: bool = False) -> Iterator[tuple[Job, Outcome]]:
        """Each job with its outcome: as they end, or if `ordered`, as given. `jobs` is read lazily."""
        waiting = enumerate(jobs)
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        pending: dict[Any, tuple[int, Job]] = {}
        early: dict[int, tuple[Job, Outcome]] = {}
        turn = 0
        while True:
            # Outcomes that wait for their turn count too, or one slow job would let them pile up.
            while len(pending) + len(early) // 4 < _AHEAD * self.workers and (entry := next(waiting, None)):
                job = entry[1]
                future = self._submit(Task(job.function, self._bundle(job), job.arguments, job.watched))
                pending[future] = entry
                future.add_done_callback(ended.put)
            if not pending:
                return
            self._count_workers()
            try:
                # Short waits let Ctrl-C through on Windows.
                future = ended.get(timeout=0.2)
            except queue.Empty:
                continue
            number, job = pending.pop(future)
            early[number if ordered else turn] = job, self._outcome(future)
            while turn in early:
                yield early.pop(turn)
                turn += 1

    @abc.abstractmethod
    def close(self) -> None:
        """Kill the jobs that have not ended."""

    @abc.abstractmethod
    def _submit(self, task: Task) -> Any:
        """A future with `add_done_callback`."""

    @abc.abstractmethod
    def _outcome(self, future: Any) -> Outcome: ...

    def _count_workers(self) -> None:  # noqa: B027
        """Bring `workers` up to date, where they come and go."""

    def _bundle(self, job: Job) -> Bundle | None:
        if job.scene is None or isinstance(job.scene, Bundle):
            return job.scene
        if id(job.scene) not in self._bundles:
            # Holding the scene keeps its id from being reused.
            self._bundles[id(job.scene)] = job.scene, bundle_of(job.scene, with_files=self.ships)
        return self._bundles[id(job.scene)][1]
