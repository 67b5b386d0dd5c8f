"""Shortens the start and the exit of a process that belongs to the engine: a command or a worker."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def lasting_imports() -> Iterator[None]:
    """Import modules that stay until the end, so that no garbage collection, even at exit, need look at them.

    Import none of the user's code here: a file that one of its classes holds would never be flushed.
    """
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()
