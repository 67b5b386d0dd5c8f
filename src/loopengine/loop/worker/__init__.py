"""Workers: typed calls to an object that lives on another thread or in another process, within limits.

Brains, `eval`'s games and `asp solve` all run on them.
"""

from typing import TYPE_CHECKING

from ...core.exports import lazy_exports

if TYPE_CHECKING:
    from .base import START_SECONDS as START_SECONDS
    from .base import Call as Call
    from .base import Worker as Worker
    from .base import WorkerError as WorkerError
    from .process import ProcessWorker as ProcessWorker
    from .service import Service as Service
    from .thread import ThreadWorker as ThreadWorker
else:
    __all__, __getattr__, __dir__ = lazy_exports(
        globals(),
        {
            "loop.worker.base": "START_SECONDS Call Worker WorkerError",
            "loop.worker.process": "ProcessWorker",
            "loop.worker.service": "Service",
            "loop.worker.thread": "ThreadWorker",
        },
    )
