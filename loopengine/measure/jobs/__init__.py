"""Many jobs side by side, on the local cores or on a Dask cluster, with the same results."""

import contextlib
import os
import queue
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

from ...core.errors import InputError
from .bundles import Bundle, bundle
from .processes import Outcome as Outcome
from .processes import Processes, Task

if TYPE_CHECKING:
    from ...scene.model import Scene

MAX_WORKERS = 1024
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
    """The function also takes `pulse`, a playback's `stop`, and is killed if its ticks cease."""


class Runner:
    """The local cores. `open_runner` makes one."""

    ships = False

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.ticks: dict[int, int] = {}
        """How far each running job has come, where that is known."""
        self._threads = ThreadPoolExecutor(workers)
        self._processes = Processes()
        self._bundles: dict[int, tuple[Scene, Bundle]] = {}
        self._pending: dict[Any, tuple[int, Job]] = {}

    def run(self, jobs: Iterable[Job], ordered: bool = False) -> Iterator[tuple[Job, Outcome]]:
        """Each job with its outcome, as they end. `jobs` is read lazily, and leaving early kills the rest."""
        waiting = enumerate(jobs)
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        pending: dict[Any, tuple[int, Job]] = {}
        early: dict[int, tuple[Job, Outcome]] = {}
        turn = 0
        self._abandon()
        self._pending = pending
        while True:
            # Outcomes that wait for their turn count too, or one slow job would let them pile up.
            while len(pending) + len(early) // 4 < _AHEAD * self.workers and (entry := next(waiting, None)):
                job = entry[1]
                future = self._submit(Task(job.function, self._bundle(job), job.arguments, job.watched))
                pending[future] = entry
                future.add_done_callback(ended.put)
            if not pending:
                return
            try:
                future = ended.get(timeout=0.2)
            except queue.Empty:
                self._waited()
                continue
            number, job = pending.pop(future)
            early[number if ordered else turn] = job, self._outcome(future)
            while turn in early:
                yield early.pop(turn)
                turn += 1

    def close(self) -> None:
        self._abandon()
        self._threads.shutdown(cancel_futures=True)
        self._processes.close()

    def _abandon(self) -> None:
        for future in self._pending:
            future.cancel()
        self._pending.clear()
        self._round = object()

    def _bundle(self, job: Job) -> Bundle | None:
        if job.scene is None or isinstance(job.scene, Bundle):
            return job.scene
        if id(job.scene) not in self._bundles:
            self._bundles[id(job.scene)] = job.scene, bundle(job.scene, with_files=self.ships)
        return self._bundles[id(job.scene)][1]

    def _submit(self, task: Task) -> Any:
        own_round = self._round

        def wanted(ticks: int) -> bool:
            self.ticks[id(task)] = ticks
            return self._round is own_round

        def do() -> Outcome:
            try:
                return self._processes.do(task, wanted)
            finally:
                self.ticks.pop(id(task), None)

        return self._threads.submit(do)

    def _outcome(self, future: Any) -> Outcome:
        outcome: Outcome = future.result()
        return outcome

    def _waited(self) -> None:
        """Nothing has ended for a moment."""


@contextlib.contextmanager
def open_runner(workers: int | None = None, scheduler: str | None = None) -> Iterator[Runner]:
    """A process for each local core, or `workers` of them, or the workers of a Dask scheduler."""
    if scheduler is not None and workers is not None:
        raise InputError("--workers counts local processes; with --scheduler the cluster's workers play")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {MAX_WORKERS}, not {workers}")
    if scheduler is None:
        runner = Runner(workers or _cores())
    else:
        from .cluster import Cluster

        runner = Cluster(scheduler)
    try:
        yield runner
    finally:
        runner.close()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
