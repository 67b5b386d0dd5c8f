"""Checksums and serialises worlds without costing ticks: inline while that is quick, and otherwise in a worker."""

import functools
from collections.abc import Callable
from time import perf_counter, thread_time
from typing import TypeVar

from ..loop.anticipation import world_factory
from ..loop.worker import Call, Service, Worker
from ..loop.world import Snapshot, World
from .protocol.fragmentation import compress
from .protocol.wire import WorldState

T = TypeVar("T")
INLINE_SHARE = 0.2
"""Once one job takes this share of a tick, and over a millisecond, all later jobs go to a worker process."""
_JOB_SECONDS = 60


class _WorldCopy(Service):
    def __init__(self, make_world: Callable[[int], World]) -> None:
        self._make_world = functools.lru_cache(maxsize=1)(make_world)

    def run(self, job: Callable[[World], T], seed: int, snapshot: Snapshot) -> T:
        world = self._make_world(seed)
        world.restore(snapshot)
        return job(world)


class WorldEncoder:
    """Serves all worlds of one game in a process. Under the virtual clock it always works inline."""

    def __init__(self, virtual: bool) -> None:
        self._virtual = virtual
        self._worker: Worker[_WorldCopy] | None = None

    def prepare(self, world: World) -> None:
        """Before the first tick: start the worker if this world already needs one."""
        # The first checksum also fills caches, so only the second is timed.
        world.checksum()
        self.checksum(world)
        self.wait()

    def wait(self) -> None:
        """Wait until the worker has started and has done every job so far."""
        if self._worker:
            self._worker.submit(_WorldCopy.idle).wait()

    def checksum(self, world: World) -> Call[str]:
        return self._run(World.checksum, world)

    def transfer(self, world: World) -> Call[bytes]:
        """The world as a compressed `WorldState`."""
        return self._run(compressed_state, world)

    def close(self) -> None:
        if self._worker:
            self._worker.close(0)

    def _run(self, job: Callable[[World], T], world: World) -> Call[T]:
        if self._worker:
            return self._worker.submit(_WorldCopy.run, job, world.seed, world.snapshot())
        wall, cpu = perf_counter(), thread_time()
        call = Call.completed(job(world))
        # Wall time is too long on a busy machine, and CPU time is too coarse on Windows.
        seconds = min(perf_counter() - wall, thread_time() - cpu)
        if seconds > max(INLINE_SHARE * world.dt, 0.001) and not self._virtual:
            from ..loop.worker import ProcessWorker

            self._worker = ProcessWorker(
                functools.partial(_WorldCopy, world_factory(world)), seconds=_JOB_SECONDS
            )
        return call


def compressed_state(world: World) -> bytes:
    return compress(WorldState(world.tick, world.to_data()))
