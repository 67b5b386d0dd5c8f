"""Jobs on this machine: for each core a thread, which watches a process."""

from concurrent.futures import Future, ThreadPoolExecutor

from .processes import Processes
from .runner import Runner
from .task import Outcome, Task


class LocalCores(Runner):
    ships = False

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._threads = ThreadPoolExecutor(workers)
        self._processes = Processes()
        self._open = True

    def close(self) -> None:
        self._open = False
        self._threads.shutdown(cancel_futures=True)
        self._processes.close()

    def _submit(self, task: Task) -> Future[Outcome]:
        return self._threads.submit(self._do, task)

    def _outcome(self, future: Future[Outcome]) -> Outcome:
        return future.result()

    def _do(self, task: Task) -> Outcome:
        def wanted(ticks: int) -> bool:
            self.ticks[id(task)] = ticks
            return self._open

        try:
            return self._processes.do(task, wanted)
        finally:
            self.ticks.pop(id(task), None)
