"""`join --record`: records a client's final world, which holds the same ticks as the server's."""

import logging
from pathlib import Path
from typing import Self

from ...core.errors import RunError
from ...loop.world import Decisions, World
from ...recording.recorder import Recorder
from .client import Client

log = logging.getLogger("loopengine")


class ClientRecorder:
    """Use it in a `with` block, from before the client's first tick."""

    def __init__(self, path: Path, client: Client, overwrite: bool) -> None:
        real_time = not client.engine.mode.virtual
        self._recorder = Recorder(path, client.scene, client.final, overwrite, real_time=real_time)
        self._client, self._ticks = client, 0
        client.load_listeners.append(self._before_load)
        client.after_final_tick.append(self._record)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # A match that never began leaves no file, and an earlier file of this name as it was.
        self._recorder.__exit__(kind or (None if self._ticks else RunError))

    def _record(self, final: World, decisions: Decisions) -> None:
        self._recorder.record(final.tick - 1, decisions)
        self._ticks += 1

    def _before_load(self, tick: int) -> None:
        """The final world is about to jump to the server's at `tick`, which a recording cannot follow."""
        if self._ticks:
            self._client.load_listeners.remove(self._before_load)
            self._client.after_final_tick.remove(self._record)
            self._recorder.close()
            path = self._recorder.path
            log.warning(
                "%s ends after %d ticks, where this client lost step with the server", path, self._ticks
            )
        elif tick:
            raise RunError(
                f"cannot record: a recording starts at tick 0, and this match is at tick {tick};"
                " join again without --record. `serve --record` records whole matches"
            )
