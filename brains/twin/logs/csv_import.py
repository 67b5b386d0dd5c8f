"""Other programs' CSV files: their columns mapped to paths, joined, and resampled to the tick rate."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopengine import InputError, Scene, build_world
from loopengine.plugin import suggest

from ..layout import RowLayout
from ..values import choices_by_number, sensors_for
from .csv_file import CsvFile
from .folder import Segment, genuine_of, match_of, single_precision
from .spans import runs

_SLIVER = 1e-9
"""Keeps a time that falls on a row from being rounded off it."""


class CsvImporter:
    """`columns` gives, by path, `match` or `SLOT.origin`, a header or a number that stands for a constant."""

    def __init__(
        self,
        scene: Scene,
        layout: RowLayout,
        columns: Mapping[str, str],
        rate: float | None,
        players: Mapping[str, str],
    ) -> None:
        self._layout, self._players = layout, players
        self._step = (rate or layout.tick_rate) / layout.tick_rate
        self._fields = sensors_for(layout, build_world(scene).game.state).fields
        self._origins = [f"{seat.name}.origin" for seat in layout.seats]
        known = [*layout.columns, "match", *self._origins]
        if stray := next((path for path in columns if path not in known), None):
            raise InputError(f'--column: "{stray}" is not logged{suggest(stray, known)}')
        self._headers = {path: columns.get(path, path) for path in known}
        self._needed = [
            path for path in (*layout.columns, *columns) if _constant(self._headers[path]) is None
        ]

    def side_by_side(self, files: Sequence[Path]) -> list[Sequence[CsvFile]]:
        """A file with every column stands alone. Of the others, the first of each kind go together, and so on."""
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

    def segments(self, sheets: Sequence[CsvFile]) -> Iterator[Segment]:
        layout, file, found = self._layout, sheets[0].path, self._columns(sheets)
        count = len(next(iter(found.values())))
        rows = np.stack([self._numbers(path, found, count, file) for path in layout.columns], 1)
        own = np.full(count, "player")
        genuine = genuine_of(np.stack([found.get(origin, own) for origin in self._origins], 1), file)
        marks = rows[:, layout.places(layout.rally)]
        # Without a column for the match, a new one begins where a count of rallies falls.
        matches = found.get("match")
        breaks = (marks[1:] < marks[:-1]).any(1) if matches is None else matches[1:] != matches[:-1]
        players = tuple(self._players.get(seat.name, f"{file.stem}-{seat.name}") for seat in layout.seats)
        for match, (start, end) in enumerate(runs(np.asarray(breaks)), match_of(file)):
            ticks, late = self._resampled(rows[start:end])
            yield Segment(match, 0, players, single_precision(ticks, layout, file), genuine[start:end][late])

    def _columns(self, sheets: Sequence[CsvFile]) -> dict[str, NDArray[Any]]:
        """By path, from files that must agree on every column that they share."""
        found: dict[str, NDArray[Any]] = {}
        for sheet in sheets:
            paths = [path for path, header in self._headers.items() if sheet.has(header)]
            numbers = [path for path in paths if path in self._fields]
            texts = [path for path in paths if path not in numbers]
            texts += ["tick"] if len(sheets) > 1 and sheet.has("tick") and "tick" not in paths else []
            headers = ([self._headers.get(path, path) for path in part] for part in (numbers, texts))
            if not (paths and (blocks := list(sheet.blocks(*headers)))):
                raise InputError(f"{sheet.path} has no rows under the names that are logged")
            for names, parts in zip((numbers, texts), zip(*blocks, strict=True), strict=True):
                for path, column in zip(names, np.concatenate(parts).T, strict=True):
                    if len(column) != len(next(iter(found.values()), column)):
                        raise InputError(f"{sheet.path} goes beside {sheets[0].path}, and needs as many rows")
                    if not _agree(found.setdefault(path, column), column):
                        raise InputError(f'{sheet.path} goes beside {sheets[0].path}, but "{path}" differs')
        return found

    def _numbers(self, path: str, found: Mapping[str, NDArray[Any]], count: int, file: Path) -> NDArray[Any]:
        column = found[path] if path in found else np.full(count, _constant(self._headers[path]))
        known = list(choices_by_number(self._fields[path]))
        if known and len(odd := column[~np.isin(column, known)]):
            raise InputError(
                f'{file}: "{self._headers[path]}" holds {odd[0]:g}, but {path} is {self._fields[path].summary}, '
                f"which are logged as {', '.join(f'{number:g}' for number in known)}"
            )
        return column

    def _resampled(self, rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """A row for each tick of a match, and the index of the given row that is at or after it."""
        layout = self._layout
        smooth = np.array([self._fields[path].kind is float for path in layout.columns])
        smooth[len(layout.physics) :] = smooth[layout.places(layout.velocity.values())] = False
        times = np.arange(int((len(rows) - 1) / self._step + _SLIVER) + 1) * self._step
        early, late = np.floor(times + _SLIVER).astype(int), np.ceil(times - _SLIVER).astype(int)
        before, after, marks = rows[early], rows[late], layout.places(layout.rally)
        # A row's commands and velocities are those that led up to it, so between rows it is the later one's.
        between = np.where(smooth, before + (times - early)[:, None] * (after - before), after)
        same_rally = (before[:, marks] == after[:, marks]).all(1, keepdims=True)
        return np.where(same_rally, between, before), late


def _agree(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """Numbers may have been saved with fewer digits."""
    return np.array_equal(one, other) if one.dtype == object else np.allclose(one, other, 0.01, 0.01)


def _constant(header: str) -> float | None:
    with contextlib.suppress(ValueError):
        return float(header) if math.isfinite(float(header)) else None
    return None
