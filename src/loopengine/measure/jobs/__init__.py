"""Many jobs side by side, on the local cores or on a Dask cluster, with the same results."""

import contextlib
import os

from ...core.errors import InputError
from .runner import LocalRunner, Runner
from .worker import Job, JobResult

__all__ = ["Job", "JobResult", "Runner", "open_runner"]

MAX_WORKERS = 1024


def open_runner(workers: int | None = None, scheduler: str | None = None) -> contextlib.closing[Runner]:
    """A process for each local core, or `workers` of them, or the workers of a Dask scheduler.

    Leaving the `with` block kills the jobs that have not ended.
    """
    if scheduler is None:
        if workers is not None and not 1 <= workers <= MAX_WORKERS:
            raise InputError(f"--workers must be from 1 to {MAX_WORKERS}, not {workers}")
        return contextlib.closing(LocalRunner(workers or _cores()))
    if workers is not None:
        raise InputError("--workers counts local processes; with --scheduler the cluster's workers play")
    from .cluster import DaskRunner

    return contextlib.closing(DaskRunner(scheduler))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
