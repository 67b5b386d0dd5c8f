"""Hands jobs out and collects their results. `LocalRunner` uses this machine's cores."""

import abc
import queue
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from .bundles import Bundle, bundle_of
from .worker import Job, JobResult, JobWorkers

_AHEAD = 2
"""Jobs handed out for each worker, so that no worker waits for its next job."""


class Runner(abc.ABC):
    """`open_runner` makes one."""

    remote = False
    """Whether the workers need to be sent the scene's files."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.ticks: dict[int, int] = {}
        """How far each running job has come, where that is known."""
        self._bundles: dict[int, tuple[object, Bundle]] = {}

    def run(self, jobs: Iterable[Job], ordered: bool = False) -> Iterator[tuple[Job, JobResult]]:
        """Each job with its result: as they end, or if `ordered`, as given. `jobs` is read lazily."""
        waiting = enumerate(jobs)
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        pending: dict[Any, tuple[int, Job]] = {}
        early: dict[int, tuple[Job, JobResult]] = {}
        turn = 0
        while True:
            # Results that wait for their turn count too, or one slow job would let them pile up.
            while len(pending) + len(early) // 4 < _AHEAD * self.workers and (entry := next(waiting, None)):
                future = self._submit(self._bundled(entry[1]))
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
            early[number if ordered else turn] = job, self._result(future)
            while turn in early:
                yield early.pop(turn)
                turn += 1

    @abc.abstractmethod
    def close(self) -> None:
        """Kill the jobs that have not ended."""

    @abc.abstractmethod
    def _submit(self, job: Job) -> Any:
        """Start a job, and return a future with `add_done_callback` and `result`."""

    def _result(self, future: "Future[JobResult]") -> JobResult:
        return future.result()

    def _count_workers(self) -> None:  # noqa: B027
        """Bring `workers` up to date, where they come and go."""

    def _bundled(self, job: Job) -> Job:
        if job.scene is None or isinstance(job.scene, Bundle):
            return job
        if id(job.scene) not in self._bundles:
            # Holding the scene keeps its id from being reused.
            self._bundles[id(job.scene)] = job.scene, bundle_of(job.scene, with_files=self.remote)
        return job._replace(scene=self._bundles[id(job.scene)][1])


class LocalRunner(Runner):
    """For each core a thread, which waits for a process."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._threads, self._pool = ThreadPoolExecutor(workers), JobWorkers()
        self._open = True

    def close(self) -> None:
        self._open = False
        self._threads.shutdown(cancel_futures=True)
        self._pool.close()

    def _submit(self, job: Job) -> Future[JobResult]:
        return self._threads.submit(self._run, job)

    def _run(self, job: Job) -> JobResult:
        def wanted(ticks: int) -> bool:
            self.ticks[id(job)] = ticks
            return self._open

        try:
            return self._pool.run(job, wanted)
        finally:
            self.ticks.pop(id(job), None)
