"""Decides, for each outage, whether the logs can restore the game's state or the match must be replayed."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from loopengine import InputError, Scene, build_world
from loopengine.plugin import Sensors, SensorSpec

from ..layout import RowLayout
from ..logged_game import LoggedGame
from ..logs.folder import Manifest, Segment
from .outages import SampledOutage, by_segment

EXACT, NEAR = 0.001, 0.1
"""Distances from the logged path, in standard deviations: up to `EXACT` is equal, and up to `NEAR` is usable."""
ROUNDED, FEW = 0.01, 20
"""With at least `FEW` outages, this share may differ only because logs keep seven digits."""
MOST_ASTRAY = 0.25
"""If more than this share of outages leave the logged path, the others are assumed to match by luck."""


def validate_outages(
    game: Scene,
    manifest: Manifest,
    segments: Sequence[Segment],
    outages: Sequence[SampledOutage],
    ticks: int,
    sensed: Mapping[str, str | None],
) -> tuple[list[SampledOutage], list[str]]:
    """Return the outages that can be scored, and notes on the others.

    `sensed` maps each path that a fallback senses to the name of the user's predictor that needs it, or to None.
    """
    validator = _ReplayValidator(game, manifest.layout, segments, ticks, list(sensed))
    strays = {outage: validator.from_row(outage) for outage in outages}
    seeds: dict[SampledOutage, int] = {}
    for index, group in by_segment(outages):
        if (seed := manifest.seed_of(segments[index])) is not None:
            seeds |= dict.fromkeys(validator.from_seed(seed, group), seed)
    excused = math.ceil(ROUNDED * len(outages)) if len(outages) >= FEW else 0
    if not validator.unlogged and sum(far > EXACT for far, _ in strays.values()) <= excused:
        return list(outages), []
    rest = [outage for outage in outages if outage not in seeds]
    lost, cause = [outage for outage in rest if strays[outage][0] > NEAR], ""
    if lost:
        paths = [strays[outage][1] for outage in lost]
        cause = (
            f"in {len(lost)} of them the logged commands do not give the logged path, "
            f'most often of "{max(paths, key=paths.count)}"'
        )
    if len(lost) > MOST_ASTRAY * len(rest):
        lost = rest
    elif path := next((path for path in validator.unlogged if sensed[path]), None):
        lost, cause = rest, f'--predictor {sensed[path]} senses "{path}", which the logs do not hold'
    why = (
        f"Their matches cannot be played again from a seed, so the game is set from the logged paths, and {cause}. "
        "Causes: state, or a slot's input, that is not under `predictor:`; a command that the game clears; "
        "a changed game; or rows from another program. If they are from recordings, import those again."
    )
    if len(lost) == len(outages):
        raise InputError(f"none of the {len(outages)} outages can be scored. {why}")
    left_out = set(lost)
    kept = [outage._replace(seed=seeds.get(outage)) for outage in outages if outage not in left_out]
    return kept, [f"{len(lost)} of {len(outages)} outages are left out. {why}"] if lost else []


class _ReplayValidator:
    """Plays all seats' logged commands in the real game, and compares the result with the logs."""

    def __init__(
        self, game: Scene, layout: RowLayout, segments: Sequence[Segment], ticks: int, sensed: Sequence[str]
    ) -> None:
        self._layout, self._segments, self._ticks = layout, segments, ticks
        self._game, self._other = (LoggedGame(build_world(game), layout) for _ in range(2))
        self._other_seed = game.seed + 1
        """What a seed lays out at the start, such as a maze, is not in the logs either."""
        specs = [SensorSpec(path=path, name=path) for path in sensed if path not in layout.columns]
        self._read = Sensors(specs, self._game.world.game.state).read
        self._sensed = [spec.path for spec in specs]
        self.unlogged: dict[str, None] = {}
        """The sensed paths that have been found not to follow from a row."""
        rows = np.concatenate([segment.rows[:, : len(layout.state)] for segment in segments])
        # A column that never changes is still rounded.
        self._scale = rows.std(0, dtype=np.float64) + 1e-3 * np.abs(rows).max(0) + 1e-9
        self._scored = layout.places(layout.scored)

    def from_row(self, outage: SampledOutage) -> tuple[float, str]:
        """Set the game from the outage's row and play on. Return the largest distance from the logs, and its path."""
        layout, game = self._layout, self._game
        # One tick more, since hidden state may show only in how the rally ends.
        count = min(self._ticks, outage.logged, outage.in_rally + 1)
        first, *rows = self._segments[outage.segment].rows[outage.row : outage.row + 1 + count].tolist()
        game.begin(None)
        game.set(first)
        misses = self._misses(rows)
        if len(misses) < count:
            return math.inf, layout.state[self._scored[0]]
        self._look_for_unlogged()
        for path, place in zip(layout.rally, layout.places(layout.rally), strict=True):
            if misses[-1, place] > EXACT:
                return math.inf, path
        means = misses[: outage.in_rally, self._scored].mean(0)
        return float(means.max()), layout.state[self._scored[means.argmax()]]

    def from_seed(self, seed: int, outages: Sequence[SampledOutage]) -> list[SampledOutage]:
        """Replay one segment's match from its seed. Return the outages up to whose end it matches the logs."""
        rows, played = self._segments[outages[0].segment].rows.tolist(), 0
        ends = {outage: outage.row + 1 + min(self._ticks, outage.logged) for outage in outages}
        self._game.begin(seed)
        for end in sorted(set(ends.values())):
            misses = self._misses(rows[played:end])
            if len(misses) < end - played or misses.max() > EXACT:
                break
            played = end
            self._look_for_unlogged()
        return [outage for outage in outages if ends[outage] <= played]

    def _misses(self, rows: Sequence[Sequence[float]]) -> Any:
        """The distances from `rows` in standard deviations, as [tick, column]. They end early if the game fails."""
        played, width = self._game.play_through(rows), len(self._layout.state)
        gaps = played[:, :width] - np.array(rows)[: len(played), :width]
        return np.nan_to_num(np.abs(gaps) / self._scale, nan=math.inf, posinf=math.inf)

    def _look_for_unlogged(self) -> None:
        if not (paths := [path for path in self._sensed if path not in self.unlogged]):
            return
        self._other.begin(self._other_seed)
        self._other.set(self._game.row())
        real, rebuilt = (self._read(one.world.game.state, 0) for one in (self._game, self._other))
        self.unlogged |= dict.fromkeys(path for path in paths if not _same(real[path], rebuilt[path]))


def _same(one: Any, other: Any) -> bool:
    try:
        return bool(np.all(one == other))
    except ValueError:
        # Arrays inside a reading.
        return repr(one) == repr(other)
