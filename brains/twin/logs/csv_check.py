"""Checks imported rows against the real game, to catch other units and commands in the wrong row."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from loopengine import InputError

from ..layout import RowLayout
from ..logged_game import LoggedGame
from .folder import Segment
from .spans import rally_breaks

SAMPLES, FEWEST = 200, 8
"""How many ticks are checked. Fewer than `FEWEST` prove nothing."""
MOST_MISSED = 0.2
"""Rows fit the game if at most this share of the checked ticks goes otherwise in the game."""
_PLAYED_TICKS = 3000
_SHIFTS = (1, -1, 2, -2)


def check_against_game(
    file: Path, game: LoggedGame, layout: RowLayout, segments: Callable[[int], Iterable[Segment]]
) -> list[str]:
    """Raise InputError if an option of `import` would make the rows fit the game; otherwise return notes.

    `segments(n)` gives the file's segments with the commands moved n rows down. A misfit with no such cause is only
    a note, since a game may hold state that its logs do not.
    """
    rows, follows = _first_rows(layout, segments(0))
    missed = _missed_share(game, layout, rows, _sample(follows))
    units = _other_units(game, layout, rows) if missed > MOST_MISSED else None
    if units:
        raise InputError(
            f"{file} is not in the game's units: {units}. Convert with --scale PATH=FACTOR and --offset PATH=NUMBER; "
            "if commands stand a row early, add --shift 1. --no-check imports the rows as they are"
        )
    if (missed_turns := _missed_turns(game, layout, rows, follows)) > MOST_MISSED:
        for shift in _SHIFTS:
            shifted, joined = _first_rows(layout, segments(shift))
            # In a game with a hidden clock, a shift can mend the turns by chance and leave the other ticks wrong.
            if (
                _missed_turns(game, layout, shifted, joined) < missed_turns / 3
                and _missed_share(game, layout, shifted, _sample(joined)) <= MOST_MISSED / 4
            ):
                raise InputError(
                    f"{file}: the commands stand {abs(shift)} {'row' if abs(shift) == 1 else 'rows'} "
                    f"{'early' if shift > 0 else 'late'}. A row must hold the commands that led to its state, so add "
                    f"{shift} to --shift. --no-check imports the rows as they are"
                )
    if missed <= MOST_MISSED:
        return []
    return [
        f"{file}: on {missed:.0%} of the checked ticks, the game does not get from one row to the next, so `score` "
        "may refuse these logs. Check --scale, --offset, --shift, --rate and the game's settings."
    ]


def _first_rows(
    layout: RowLayout, segments: Iterable[Segment]
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The first rows of a file, and for each but the last, whether the next row is its rally's next tick."""
    parts: list[NDArray[np.float32]] = []
    room = 10 * _PLAYED_TICKS
    for segment in segments:
        parts.append(segment.rows[:room])
        if not (room := room - len(parts[-1])):
            break
    follows = [np.append(~rally_breaks(layout, part), False) for part in parts]
    return np.concatenate(parts), np.concatenate(follows)[:-1]


def _sample(wanted: NDArray[np.bool_]) -> Sequence[int]:
    return list(np.random.default_rng(0).permutation(np.flatnonzero(wanted))[:SAMPLES])


def _missed_share(
    game: LoggedGame, layout: RowLayout, rows: NDArray[np.float32], starts: Sequence[int]
) -> float:
    """The share of `starts` from which one tick of the game misses the next row by over half a usual step."""
    if len(starts) < FEWEST:
        return 0.0
    places = layout.places(layout.scored)
    steps = np.abs(np.diff(rows[:, places], axis=0)).T
    tolerance = [np.median(step[step > 0]) / 2 if step.any() else np.inf for step in steps]
    missed = 0
    for start in starts:
        game.begin(None)
        game.set(rows[start].tolist())
        played = game.play_through([rows[start + 1].tolist()])
        missed += not len(played) or not (np.abs(played[0] - rows[start + 1])[places] <= tolerance).all()
    return missed / len(starts)


def _missed_turns(
    game: LoggedGame, layout: RowLayout, rows: NDArray[np.float32], follows: NDArray[np.bool_]
) -> float:
    """`_missed_share` around the ticks on which a command changes: only there does a wrong row show."""
    changes = np.diff(rows[:, len(layout.state) :], axis=0).any(1)
    return _missed_share(game, layout, rows, _sample(follows & (changes | np.roll(changes, -1))))


def _other_units(game: LoggedGame, layout: RowLayout, rows: NDArray[np.float32]) -> str | None:
    """Describe the path whose range differs most from that in a game with the same commands, if it differs much."""
    rows = rows[:_PLAYED_TICKS]
    game.begin(None)
    if len(played := game.play_through(rows.tolist())) < FEWEST:
        return None
    found = []
    for path, place in zip(layout.scored, layout.places(layout.scored), strict=True):
        theirs, ours = rows[:, place], played[:, place]
        if np.ptp(theirs) and np.ptp(ours):
            ratio = np.ptp(theirs) / np.ptp(ours)
            distance = abs(theirs.max() + theirs.min() - ours.max() - ours.min()) / np.ptp(ours)
            ranges = (f"from {one.min():.4g} to {one.max():.4g}" for one in (theirs, ours))
            found.append(
                (max(ratio, 1 / ratio, 4 * distance), f'"{path}" runs ' + ", and in the game ".join(ranges))
            )
    factor, text = max(found, default=(0, ""))
    return text if factor > 3 else None
