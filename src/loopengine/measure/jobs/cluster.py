"""Jobs on a Dask cluster. Each job runs in a subprocess of its Dask worker, so a crash spares that worker."""

import logging
import shutil
import threading
import uuid
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from importlib import metadata
from pathlib import Path
from time import perf_counter
from typing import Any

from ...core.errors import InputError, RunError, explain
from ...core.extras import needs_extra
from .archive import JobArchive
from .bundles import Bundle
from .runner import Runner
from .worker import Job, JobResult, JobWorkers

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 120
_IDLE_SECONDS = 5
_SMALL_BYTES = 1 << 20
_log = logging.getLogger("loopengine")


class DaskRunner(Runner):
    remote = True

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(needs_extra("--scheduler", "cluster")) from None
        super().__init__(1)
        self._address = address
        self._archives: dict[Bundle, Any] = {}
        self._id = uuid.uuid4().hex[:12]
        for name in ("distributed", "distributed.client"):
            # Dask logs a traceback for each fault that is raised below.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        dask: Any = distributed
        try:
            host, port = dask.comm.get_address_host_port(address, strict=False)
        except (ValueError, TypeError, NotImplementedError):
            host = port = None
        # Given a bad address, Dask hangs at exit. Given none, it starts a cluster with an open HTTP port.
        if not (host and port and 0 < port < 2**16):
            raise InputError(f'--scheduler needs an address such as tcp://127.0.0.1:8786, not "{address}"')
        try:
            self._client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise RunError(f"no Dask scheduler answers at {address}: {error}") from None
        self._had_workers = perf_counter()
        self._counted = 0.0
        self._warned = False
        self._count_workers()

    def close(self) -> None:
        # The scheduler cancels a client's tasks when it leaves.
        self._client.close(timeout=2)

    def _submit(self, job: Job) -> Any:
        try:
            if job.scene and job.scene not in self._archives:
                self._archives[job.scene] = self._share(JobArchive(job.scene))
            request = _JobRequest(job._replace(scene=None, key=None), self._id)
            return self._client.submit(_run, request, self._archives.get(job.scene), pure=False)
        except InputError:
            raise
        except Exception as error:
            raise self._lost(error) from None

    def _share(self, archive: JobArchive) -> Any:
        """What to hand to each task that needs the archive."""
        # Dask sends a task to a worker that holds its inputs, even while others are idle.
        if archive.size < _SMALL_BYTES:
            return archive
        # A task's result, unlike scattered data, is made again when the worker that held it dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_keep, archive, pure=False)

    def _result(self, future: Any) -> JobResult:
        from distributed import KilledWorker

        try:
            return super()._result(future)
        except KilledWorker:
            return JobResult(error="each Dask worker that took it died")
        except (CancelledError, OSError) as error:
            raise self._lost(error) from None
        except Exception as error:
            raise RunError(f"a Dask worker cannot play; is loopengine installed there? {error}") from None

    def _count_workers(self) -> None:
        if (now := perf_counter()) - self._counted < 1:
            return
        try:
            threads = sum(self._client.nthreads().values())
        except Exception as error:
            raise self._lost(error) from None
        self._counted, self.workers = now, max(threads, 1)
        if threads:
            self._had_workers, self._warned = now, False
        elif now - self._had_workers > NO_WORKER_SECONDS:
            raise RunError(f"the scheduler at {self._address} has had no worker for {NO_WORKER_SECONDS} s")
        elif not self._warned:
            self._warned = True
            _log.warning("the scheduler at %s has no worker; waiting for one", self._address)

    def _lost(self, error: BaseException) -> RunError:
        cause = "" if isinstance(error, CancelledError) else f" ({explain(error).splitlines()[0]})"
        return RunError(f"lost the Dask scheduler at {self._address}{cause}")


class _JobRequest:
    """A job on its way. It is no tuple, because Dask looks inside tuples and lists for tasks of its own."""

    def __init__(self, job: Job, client: str) -> None:
        self.job, self.client, self.version = job, client, metadata.version("loopengine")


class _DaskHost:
    """What the threads of one Dask worker share: processes, and for each client a folder of its files."""

    def __init__(self) -> None:
        self._pool, self._lock = JobWorkers(), threading.Lock()
        self._folders: set[Path] = set()
        self._running = 0

    def run(
        self, job: Job, archive: JobArchive | None, root: Path, wanted: Callable[[int], bool]
    ) -> JobResult:
        try:
            with self._lock:
                self._running += 1
                self._folders.add(root)
                bundle, folder = archive.unpack(root) if archive else (None, Path())
            outcome = self._pool.run(job._replace(scene=bundle, group=(root, job.group)), wanted, str(folder))
            return outcome._replace(error=outcome.error and outcome.error.replace(str(root), ""))
        finally:
            with self._lock:
                self._running -= 1
            timer = threading.Timer(_IDLE_SECONDS, self._tidy_if_idle)
            timer.daemon = True
            timer.start()

    def _tidy_if_idle(self) -> None:
        with self._lock:
            if not self._running:
                self._pool.close()
                while self._folders:
                    shutil.rmtree(self._folders.pop(), ignore_errors=True)


_host = _DaskHost()


def _keep(archive: JobArchive) -> JobArchive:
    return archive


def _run(request: _JobRequest, archive: JobArchive | None) -> JobResult:
    from distributed import get_worker

    if request.version != (own := metadata.version("loopengine")):
        raise RunError(f"It has version {own}, and this machine {request.version}")
    worker = get_worker()
    key = worker.get_current_task()

    def wanted(_: int) -> bool:
        # Dask cannot stop a task that has begun; it only marks the task.
        state = worker.state.tasks.get(key)
        return state is not None and state.state != "cancelled" and worker.status.name != "closed"

    root = Path(worker.local_directory).resolve() / f"loopengine-{request.client}"
    return _host.run(request.job, archive, root, wanted)
