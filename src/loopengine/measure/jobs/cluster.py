"""Jobs on a Dask cluster. Each runs in a subprocess of its Dask worker, which so survives it."""

import logging
import threading
import warnings
from concurrent.futures import CancelledError
from importlib import metadata
from time import perf_counter
from typing import Any

from ...core.errors import InputError, RunError, explain
from ...core.extras import needs_extra
from .bundles import Bundle
from .parcels import Parcel
from .processes import Processes
from .runner import Runner
from .task import Outcome, Task

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 120
_IDLE_SECONDS = 5
_SMALL_BYTES = 1 << 20
_log = logging.getLogger("loopengine")
_processes = Processes()
"""On a Dask worker: shared by its threads, and by the jobs that follow each other there."""


class Cluster(Runner):
    ships = True

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(needs_extra("--scheduler", "cluster")) from None
        super().__init__(1)
        self._address = address
        self._parcels: dict[Bundle, Any] = {}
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
        self._staffed = perf_counter()
        self._counted = 0.0
        self._warned = False
        self._count_workers()

    def close(self) -> None:
        # The scheduler cancels a client's tasks when it leaves.
        self._client.close(timeout=2)

    def _submit(self, task: Task) -> Any:
        try:
            if task.bundle and task.bundle not in self._parcels:
                self._parcels[task.bundle] = self._share(Parcel(task.bundle))
            parcel = task.bundle and self._parcels[task.bundle]
            sealed = _Sealed(task._replace(bundle=None))
            return self._client.submit(_do, sealed, parcel, metadata.version("loopengine"), pure=False)
        except InputError:
            raise
        except Exception as error:
            raise self._lost(error) from None

    def _share(self, parcel: Parcel) -> Any:
        """What to hand to each task that needs the parcel."""
        # Dask sends a task to a worker that holds its inputs, even while others are idle.
        if parcel.size < _SMALL_BYTES:
            return parcel
        # A task's result, unlike scattered data, is made again when the worker that held it dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_keep, parcel, pure=False)

    def _outcome(self, future: Any) -> Outcome:
        from distributed import KilledWorker

        try:
            outcome: Outcome = future.result()
        except KilledWorker:
            return Outcome(error="each Dask worker that took it died")
        except (CancelledError, OSError) as error:
            raise self._lost(error) from None
        except Exception as error:
            raise RunError(f"a Dask worker cannot play; is loopengine installed there? {error}") from None
        return outcome

    def _count_workers(self) -> None:
        if (now := perf_counter()) - self._counted < 1:
            return
        try:
            threads = sum(self._client.nthreads().values())
        except Exception as error:
            raise self._lost(error) from None
        self._counted, self.workers = now, max(threads, 1)
        if threads:
            self._staffed, self._warned = now, False
        elif now - self._staffed > NO_WORKER_SECONDS:
            raise RunError(f"the scheduler at {self._address} has had no worker for {NO_WORKER_SECONDS} s")
        elif not self._warned:
            self._warned = True
            _log.warning("the scheduler at %s has no worker; waiting for one", self._address)

    def _lost(self, error: BaseException) -> RunError:
        cause = "" if isinstance(error, CancelledError) else f" ({explain(error).splitlines()[0]})"
        return RunError(f"lost the Dask scheduler at {self._address}{cause}")


class _Sealed:
    """Dask looks inside tuples and lists for tasks of its own, but not inside this."""

    def __init__(self, task: Task) -> None:
        self.task = task


def _keep(parcel: Parcel) -> Parcel:
    return parcel


def _do(sealed: _Sealed, parcel: Parcel | None, version: str) -> Outcome:
    from distributed import get_worker

    if version != (own := metadata.version("loopengine")):
        raise RunError(f"It has version {own}, and this machine {version}")
    worker = get_worker()
    key = worker.get_current_task()

    def wanted(_: int) -> bool:
        # Dask cannot stop a task that has begun; it only marks it.
        state = worker.state.tasks.get(key)
        return state is not None and state.state != "cancelled" and worker.status.name != "closed"

    def tidy() -> None:
        if not worker.state.executing:
            _processes.close()

    try:
        if parcel is None:
            return _processes.do(sealed.task, wanted)
        with parcel.unpacked(sealed.task, worker.local_directory) as (task, root):
            outcome = _processes.do(task, wanted)
        return outcome._replace(error=outcome.error and outcome.error.replace(str(root), ""))
    finally:
        timer = threading.Timer(_IDLE_SECONDS, tidy)
        timer.daemon = True
        timer.start()
