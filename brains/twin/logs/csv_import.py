"""Imports other programs' CSV files: maps columns to paths, joins files, converts units and resamples to ticks."""

import contextlib
import fnmatch
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loopengine import InputError, Scene, build_world
from loopengine.plugin import suggest

from ..layout import RowLayout
from ..logged_game import LoggedGame
from ..values import choices_by_number, sensors_for
from .csv_check import check_against_game
from .csv_file import CsvFile
from .folder import Segment, genuine_of, match_of, single_precision
from .spans import runs

BRIDGED_MS = 100
"""Rows that are further apart than this, and than twice the usual step, are not interpolated: the gap stays."""
_EPSILON = 1e-6
"""Keeps a tick that falls on a row from being rounded off that row."""
Columns = dict[str, NDArray[Any]]


class CsvOptions(NamedTuple):
    """How to read the files. A key of `scale`, `offset` or `shift` is a path, or a pattern such as `*.move`."""

    columns: Mapping[str, str] = {}
    """By path, `match`, `tick` or `SLOT.origin`: a header, or a number that stands for a constant column."""
    rate: float | None = None
    """Rows a second."""
    scale: Mapping[str, float] = {}
    offset: Mapping[str, float] = {}
    """The logged value is `cell * scale + offset`."""
    shift: Mapping[str, float] = {}
    """How many rows down a column is moved."""
    check: bool = True


class CsvImporter:
    """Turns CSV files into segments of logs for one scene."""

    def __init__(
        self, scene: Scene, layout: RowLayout, options: CsvOptions, players: Mapping[str, str]
    ) -> None:
        self._layout, self._options, self._players = layout, options, players
        world = build_world(scene)
        self._fields = sensors_for(layout, world.game.state).fields
        self._game = LoggedGame(world, layout) if options.check else None
        self._origins = [f"{seat.name}.origin" for seat in layout.seats]
        known = [*layout.columns, "match", "tick", *self._origins]
        if stray := next((path for path in options.columns if path not in known), None):
            raise InputError(f'--column: "{stray}" is not logged{suggest(stray, known)}')
        self._headers = {path: options.columns.get(path, path) for path in known}
        self._needed = [
            path for path in (*layout.columns, *options.columns) if _constant(self._headers[path]) is None
        ]
        self._scale = self._by_column("--scale", options.scale, 1, layout.physics)
        self._offset = self._by_column("--offset", options.offset, 0, layout.physics)
        self._shift = self._by_column("--shift", options.shift, 0, layout.commands)
        if (self._shift % 1).any() or np.abs(self._shift).max() > 1000:
            raise InputError("--shift takes a whole number of rows, from -1000 to 1000")

    def side_by_side(self, files: Sequence[Path]) -> list[Sequence[CsvFile]]:
        """Group the files that together hold all columns.

        A file with every column is a group. The others are sorted into kinds by their columns: the first file of
        each kind forms one group, the second the next, and so on.
        """
        groups: list[Sequence[CsvFile]] = []
        kinds: dict[frozenset[str], list[CsvFile]] = defaultdict(list)
        for file in files:
            sheet = CsvFile(file, list(self._headers.values()))
            held = frozenset(path for path in self._needed if sheet.has(self._headers[path]))
            if held.issuperset(self._needed):
                groups.append([sheet])
            else:
                kinds[held].append(sheet)
        firsts = [sheets[0] for sheets in kinds.values()]
        names = ", ".join(str(sheet.path) for sheet in firsts)
        if kinds and (lost := [path for path in self._needed if not any(path in held for held in kinds)]):
            header, there = self._headers[lost[0]], [name for sheet in firsts for name in sheet.header]
            raise InputError(
                f'{names}: not a recording, and no column "{header}"; '
                f"give --column {lost[0]}=HEADER{suggest(header, there)}"
            )
        if len({len(sheets) for sheets in kinds.values()}) > 1:
            raise InputError(
                f"files that share the columns go side by side: give as many like each of {names}"
            )
        return [*groups, *zip(*kinds.values(), strict=True)]

    def segments(self, sheets: Sequence[CsvFile], notes: list[str]) -> Iterator[Segment]:
        """The segments of one group of files. Doubts about them are added to `notes`."""
        layout, file, found = self._layout, sheets[0].path, _in_time_order(self._columns(sheets))
        count = len(next(iter(found.values())))
        rows = np.stack([self._numbers(path, found, count, file) for path in layout.columns], 1)
        own = np.full(count, "player")
        genuine = genuine_of(np.stack([found.get(origin, own) for origin in self._origins], 1), file)
        players = tuple(self._players.get(seat.name, f"{file.stem}-{seat.name}") for seat in layout.seats)
        if "match" in found:
            new_match = found["match"][1:] != found["match"][:-1]
        else:
            marks = rows[:, layout.places(layout.rally)]
            new_match = (marks[1:] < marks[:-1]).any(1) | (np.diff(found.get("tick", np.arange(count))) < 0)
        times, gaps = self._times(found.get("tick"), new_match, file)
        matches = match_of(file) + np.concatenate([[0], np.cumsum(new_match)])
        is_command = np.arange(len(layout.columns)) >= len(layout.state)

        def resample(command_shift: int) -> Iterator[Segment]:
            shift = self._shift.astype(int) + command_shift * is_command
            for start, end in runs(new_match | gaps):
                part = rows[start:end]
                if shift.any():
                    part = np.take_along_axis(
                        part, (np.arange(len(part))[:, None] - shift).clip(0, len(part) - 1), 0
                    )
                first = round(times[start])
                ticks, later = self._resampled(part, times[start:end] - times[start])
                values = single_precision(ticks, layout, file)
                yield Segment(int(matches[start]), first, players, values, genuine[start:end][later])

        if self._game:
            notes += check_against_game(file, self._game, layout, resample)
        yield from resample(0)

    def _by_column(
        self, option: str, given: Mapping[str, float], default: float, usual: Sequence[str]
    ) -> NDArray[np.float64]:
        """An option's number for each column. The empty key stands for the `usual` paths, and later keys win."""
        columns = self._layout.columns
        numbers = np.full(len(columns), float(default))
        for pattern, number in given.items():
            paths = [p for p in columns if fnmatch.fnmatchcase(p, pattern)] if pattern else usual
            if not paths:
                raise InputError(f'{option}: "{pattern}" is not logged{suggest(pattern, columns)}')
            numbers[self._layout.places(paths)] = number
        return numbers

    def _columns(self, sheets: Sequence[CsvFile]) -> Columns:
        """The columns by path. Files of a group must agree on every column that they share."""
        found: Columns = {}
        for sheet in sheets:
            paths = [path for path, header in self._headers.items() if sheet.has(header)]
            numbers = [path for path in paths if path in self._fields or path == "tick"]
            texts = [path for path in paths if path not in numbers]
            headers = ([self._headers[path] for path in part] for part in (numbers, texts))
            if not (paths and (blocks := list(sheet.blocks(*headers)))):
                raise InputError(f"{sheet.path} has no rows under the names that are logged")
            for names, parts in zip((numbers, texts), zip(*blocks, strict=True), strict=True):
                for path, column in zip(names, np.concatenate(parts).T, strict=True):
                    if len(column) != len(next(iter(found.values()), column)):
                        raise InputError(f"{sheet.path} goes beside {sheets[0].path}, and needs as many rows")
                    other = found.setdefault(path, column)
                    # One file may have been saved with fewer digits.
                    rounded = path in self._fields and np.allclose(other, column, 0.01, 0.01)
                    if not (rounded or np.array_equal(other, column)):
                        raise InputError(f'{sheet.path} goes beside {sheets[0].path}, but "{path}" differs')
        return found

    def _numbers(self, path: str, found: Columns, count: int, file: Path) -> NDArray[Any]:
        """A path's column in the game's units. A constant is given in those units already."""
        place, field = self._layout.columns.index(path), self._fields[path]
        if path in found:
            column = found[path] * self._scale[place] + self._offset[place]
        else:
            column = np.full(count, _constant(self._headers[path]))
        known = list(choices_by_number(field))
        if known and len(odd := column[~np.isin(column, known)]):
            raise InputError(
                f'{file}: "{self._headers[path]}" holds {odd[0]:g}, but {path} is {field.summary}, '
                f"which are logged as {', '.join(f'{number:g}' for number in known)}; "
                "--scale and --offset convert a column"
            )
        return np.asarray(column)

    def _times(
        self, ticks: NDArray[Any] | None, new_match: NDArray[np.bool_], file: Path
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Each row's time in the game's ticks, and after each row but the last, whether a gap follows."""
        layout, rate = self._layout, self._options.rate
        step = layout.tick_rate / (rate or layout.tick_rate)
        if ticks is None:
            times = np.concatenate([np.arange(end - start) for start, end in runs(new_match)]) * step
            return times, np.zeros_like(new_match)
        name, steps = f'{file}: the column "{self._headers["tick"]}"', np.diff(ticks)
        advice = "give its rows a second with --rate, or ignore the column with --column tick=0"
        if (repeated := (steps <= 0) & ~new_match).any():
            raise InputError(
                f"{name} holds {ticks[repeated.argmax()]:.15g} twice in one match; "
                "remove one of the rows, or ignore the column with --column tick=0"
            )
        if np.count_nonzero(steps < 0) > max(1, len(steps) / 2):
            raise InputError(f"{name} falls on most rows; sort the rows by time")
        within = steps[~new_match]
        usual = float(np.median(within)) if len(within) else step
        if not rate and ((ticks % 1).any() or usual > max(layout.tick_rate, 1)):
            raise InputError(f"{name} rises by {usual:g} a row, so it is not in the game's ticks; {advice}")
        # With a rate, the column may count the game's ticks, or else the other program's frames or seconds.
        regular = within[within <= 2 * usual]
        in_ticks = not rate or not len(regular) or math.isclose(regular.mean(), step, rel_tol=0.02)
        unit = 1.0 if in_ticks else step / usual
        times = (ticks - min(ticks.min(), 0)) * unit
        if times.max() >= 2**48:
            raise InputError(
                f"{name} holds {ticks.max():g}, which is no tick; ignore it with --column tick=0"
            )
        return times, steps * unit > max(2 * usual * unit, layout.ticks(BRIDGED_MS)) + _EPSILON

    def _resampled(self, rows: NDArray[Any], times: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """A row for each tick, and the index of the given row that is at or after that tick. `times` start at 0."""
        layout = self._layout
        smooth = np.array([self._fields[path].kind is float for path in layout.columns])
        smooth[len(layout.physics) :] = smooth[layout.places(layout.velocity.values())] = False
        places = np.interp(np.arange(int(times[-1] + _EPSILON) + 1), times, np.arange(len(times)))
        earlier, later = np.floor(places + _EPSILON).astype(int), np.ceil(places - _EPSILON).astype(int)
        before, after, marks = rows[earlier], rows[later], layout.places(layout.rally)
        # A row's commands and velocities are those that led up to it, so a tick between rows takes the later row's.
        between = np.where(smooth, before + (places - earlier)[:, None] * (after - before), after)
        same_rally = (before[:, marks] == after[:, marks]).all(1, keepdims=True)
        return np.where(same_rally, between, before), later


def _in_time_order(found: Columns) -> Columns:
    """Sort the rows by match and tick, if the files name both. Matches keep the order in which they first appear."""
    if "match" not in found or "tick" not in found:
        return found
    _, first_row, match = np.unique(found["match"], return_index=True, return_inverse=True)
    order = np.lexsort((found["tick"], first_row[match]))
    return {path: column[order] for path, column in found.items()}


def _constant(header: str) -> float | None:
    with contextlib.suppress(ValueError):
        return float(header) if math.isfinite(float(header)) else None
    return None
