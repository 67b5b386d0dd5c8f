"""Shows a replay in a view, or as the frames of a GIF."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence

from ..core.keys import Keys
from ..core.picture import Picture
from ..loop.game_loop import Control, PanelEntry
from .replay import Replay

GIF_FPS = 25
_JUMPS = (
    ("left", -5, "seek 5 s"),
    ("right", 5, "seek 5 s"),
    ("down", -60, "seek 1 min"),
    ("up", 60, "seek 1 min"),
)


class ReplayPlayer:
    """A `Playable` that plays up to tick `last` and ends. After a key has been used to seek, it stays open there."""

    def __init__(self, replay: Replay, last: int) -> None:
        self._replay, self._world, self._last = replay, replay.world, last
        self.title, self.tick_rate, self.keys = replay.recording.path.name, replay.world.tick_rate, Keys()
        self._has_sought = False
        jumps = [(key, round(seconds * self.tick_rate), label) for key, seconds, label in _JUMPS]
        jumps += [
            (",", -1, "seek a tick"),
            (".", 1, "seek a tick"),
            ("home", -last, "start, end"),
            ("end", last, "start, end"),
        ]
        self._controls = {key: Control(label, functools.partial(self._jump, by)) for key, by, label in jumps}

    @property
    def over(self) -> bool:
        return self._world.tick >= self._last and not self._has_sought

    def tick(self) -> None:
        if self._world.tick < self._last:
            self._replay.step()

    def draw(self) -> Picture:
        return self._world.draw()

    def panel(self) -> Sequence[PanelEntry]:
        replay, tick = self._replay, self._world.tick
        lines = [
            f"tick {tick} of {replay.ticks}",
            *(f"{slot}: fallback" for slot in sorted(replay.standing_in)),
        ]
        lines += ["the file is cut short"] * replay.cut_short
        return [PanelEntry("Replay", f"{self._clock(tick)} of {self._clock(replay.ticks)}", lines)]

    def controls(self) -> Mapping[str, Control]:
        return self._controls

    def _jump(self, by: int) -> None:
        self._has_sought = True
        self._replay.seek(min(self._world.tick + by, self._last))

    def _clock(self, tick: int) -> str:
        return "{}:{:02}".format(*divmod(int(tick / self.tick_rate), 60))


def gif_frames(replay: Replay, last: int, speed: float = 1) -> tuple[Iterator[Picture], float]:
    """Pictures from the present tick to tick `last` for a GIF, and how many of them make a second."""
    world = replay.world
    every = math.ceil(world.tick_rate * speed / GIF_FPS - 0.5) or 1

    def pictures() -> Iterator[Picture]:
        yield world.draw()
        while world.tick < last:
            for _ in range(min(every, last - world.tick)):
                replay.step()
            yield world.draw()

    return pictures(), world.tick_rate * speed / every
