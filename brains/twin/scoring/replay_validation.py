"""Which outages the game can be taken to, and by which way. The logged commands must give the logged path."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from loopengine import InputError, Scene, build_world
from loopengine.plugin import Sensors, SensorSpec

from ..layout import RowLayout
from ..logs.folder import Manifest, Segment
from .logged_game import LoggedGame
from .outages import SampledOutage, by_segment

EXACT, NEAR = 0.001, 0.1
"""How far a path may be from the logged one, in standard deviations: to be the same, and to be of use."""
ROUNDED, FEW = 0.01, 20
"""The share of outages that may go otherwise just because logs keep seven digits, unless they are few."""
MOST_ASTRAY = 0.25
"""If more outages than this share leave the logged path, the rest are taken to keep to it by luck."""


def validate_outages(
    game: Scene,
    manifest: Manifest,
    segments: Sequence[Segment],
    outages: Sequence[SampledOutage],
    ticks: int,
    sensed: Mapping[str, str | None],
) -> tuple[list[SampledOutage], list[str]]:
    """The outages that can be scored, and notes on the others.

    `sensed` has the paths that fallbacks sense, each with the name of a predictor of the user's that needs it.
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
    """Plays the logged commands of all seats, and compares."""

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
        self._scored = layout.places(
            dict.fromkeys([*layout.ball, *(path for seat in layout.seats for path in seat.paddle)])
        )

    def from_row(self, outage: SampledOutage) -> tuple[float, str]:
        """How far the game strays within the rally when it is set from the logs, and in which path."""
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
        """Those outages of one segment through which its match, played again, goes as logged."""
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
        """As [tick, column of the state], in standard deviations. It is cut short where the game fails."""
        played, width = [], len(self._layout.state)
        # A game may well fail in a state that it never was in.
        with contextlib.suppress(Exception):
            for row in rows:
                self._game.play(row)
                played.append(self._game.row()[:width])
        gaps = np.array(played, float).reshape(-1, width) - np.array(rows)[: len(played), :width]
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
