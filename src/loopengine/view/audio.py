"""Decides which of a picture's sounds start on a frame. Needs no audio device."""

import time
from collections.abc import Callable, Hashable, Iterable

from ..core.errors import RunError
from ..core.picture import Sound

REWIND_SECONDS = 1.0
"""A count that falls and rises again within this time was rewound, and is not played twice."""


class SoundTracker:
    """Compares the counts of each frame's sounds with those of the frame before.

    The first frame is silent, since its counts are of events in the past.
    """

    def __init__(self, now: Callable[[], float] = time.perf_counter) -> None:
        self._now, self._silent = now, True
        self._counts: dict[Hashable, int] = {}
        self._played: dict[tuple[Hashable, int], float] = {}
        """When each count of each sound was played."""

    def skip(self) -> None:
        """Make the next frame silent, after a jump in time."""
        self._silent = True

    def started(self, sounds: Iterable[Sound]) -> list[Sound]:
        """The sounds to start on this frame. Events that share a frame are heard as one, and loops are left out."""
        now, starting, present = self._now(), [], set()
        self._played = {event: at for event, at in self._played.items() if now - at < REWIND_SECONDS}
        if self._silent:
            self._counts, self._played = {}, {}
        for sound in sounds:
            if not isinstance(sound, Sound):
                raise RunError(f"cannot play {sound!r:.80}: a picture's sounds are of the class Sound")
            if sound.loop:
                continue
            present.add(name := (sound.file, sound.key))
            before, self._counts[name] = self._counts.get(name, 0), sound.count
            if sound.count > before and not self._silent and (name, sound.count) not in self._played:
                recent = range(int(max(before, sound.count - 16)) + 1, int(sound.count))
                self._played |= {(name, count): now for count in (*recent, sound.count)}
                starting.append(sound)
        # A sound that has left the picture counts as 0, so it plays again when it returns.
        self._counts = {name: self._counts[name] for name in present}
        self._silent = False
        return starting
