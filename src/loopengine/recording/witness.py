"""Digesting a large state in another process, where it costs no frame.

Even to copy such a state takes several frames, and a thread would hold the GIL. So a worker plays the same
game from the same decisions, and digests its own state. The run's last checksum ties the two together.
"""

import contextlib
import io
import time
from pathlib import Path
from typing import Any, NamedTuple

from ..core.brain import Brain, Context
from ..core.errors import RunError
from ..core.percept import Decision, Percept
from ..core.settings import Settings
from ..loop import process as process  # Importing it when a state grows large would cost a frame.
from ..loop.executors import Call, Executor
from ..loop.hosting import Blueprint
from ..loop.spec import Limits
from .fingerprints import Fingerprints
from .format import Kind, Mark, late_block
from .keyframes import keyframe_of
from .replay import Replay, open_replay

_UNLIMITED = Limits(seconds=86_400, memory_mb=1 << 30)
"""The worker needs what the game itself does, and may have a whole run to catch up with."""


class _Stretch(NamedTuple):
    """Ticks that are in the file without digests."""

    first_tick: int
    decisions: list[bytes]
    chapter_start: int
    """Of the chapter that holds its last tick."""
    wants_keyframe: bool


class Witness:
    """The recorder's end, which waits only in `finish`. A worker that falls behind digests fewer ticks."""

    def __init__(self, path: Path, game: Any, first_tick: int) -> None:
        """`game` is the scene's key of that name. The file must hold all ticks before `first_tick`."""
        self._source = {"path": path, "game": game}
        self._next = _Stretch(first_tick, [], first_tick, False)
        self._executor = Executor("process", _UNLIMITED)
        blueprint = Blueprint(_Copy, Settings(), Context(), 0, False, None)
        self._call: Call | None = self._executor.submit("witness", "open", blueprint)
        self._failed = False
        self.checksum: str | None = None
        """Of the worker's state, once it has played all that it was given."""

    def add(self, decisions: list[bytes], chapter_start: int, wants_keyframe: bool) -> None:
        if not self._failed:
            self._next.decisions.extend(decisions)
            self._next = self._next._replace(chapter_start=chapter_start, wants_keyframe=wants_keyframe)

    def collect(self) -> bytes:
        """The blocks that the worker has made since last time. RunError, once, if it cannot follow."""
        blocks = b""
        if self._call:
            if (reply := self._call.reply) is None:
                return blocks
            self._call = None
            if reply.fault:
                self._failed = True
                self._executor.close(wait=False)
                raise RunError(reply.cause)
            if isinstance(reply.value, Decision):
                blocks, self.checksum = reply.value.set["blocks"], reply.value.set["checksum"]
        if (stretch := self._next).decisions and not self._failed:
            percept = Percept(stretch.first_tick, {**self._source, "stretch": stretch})
            self._call, self.checksum = self._executor.submit("witness", "think", (), percept, None), None
            self._next = stretch._replace(
                first_tick=stretch.first_tick + len(stretch.decisions), decisions=[]
            )
        return blocks

    def finish(self, until: float) -> bytes:
        """The blocks that are ready by that time of `time.monotonic`."""
        blocks = self.collect()
        while self._call and self._call.wait(until - time.monotonic()):
            blocks += self.collect()
        return blocks

    def close(self) -> None:
        self._executor.close()


class _Copy(Brain):
    """The worker's end."""

    _replay: Replay | None = None

    def think(self, percept: Percept) -> Decision:
        # What the game prints has been printed once already.
        with contextlib.redirect_stdout(io.StringIO()):
            if self._replay is None:
                self._replay = open_replay(percept["path"], {"game": percept["game"]})
                self._fingerprints = Fingerprints(self._replay.world)
                while self._replay.world.tick < percept.tick:
                    self._replay.step()
            return self._digest(self._replay, percept["stretch"])

    def _digest(self, replay: Replay, stretch: _Stretch) -> Decision:
        world, blocks = replay.world, b""
        for raw in stretch.decisions:
            if world.tick == stretch.chapter_start:
                self._fingerprints.take()
                if stretch.wants_keyframe and world.tick:
                    blocks += late_block(Kind.LATE_KEYFRAME, world.tick, keyframe_of(world, world.checksum()))
            world.advance(replay.decode(raw))
        checksum, fingerprint = world.checksum(), self._fingerprints.take()
        blocks += late_block(Kind.MARK, world.tick, Mark(bytes.fromhex(checksum), *fingerprint))
        return Decision(set={"blocks": blocks, "checksum": checksum})
