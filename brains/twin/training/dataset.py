"""All rows of some logs in memory, with the limits that no training window may cross."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from loopengine import InputError
from loopengine.plugin import derive_seed

from ..card import Scaling
from ..layout import RowLayout
from ..logs.folder import Segment, read_logs, read_manifest
from ..logs.spans import Indexes, Spans, rally_breaks, spans

Split = Literal["match", "player"]
TRAINING, VALIDATION, TEST = range(3)
MAX_ROWS = 50_000_000
MAX_CHOICES = 32
LEAST_VALIDATION = 0.05
"""The least share of the rows on which a network is validated."""


class Dataset:
    """Matches, or players, are split into training, validation and test, about 60/20/20 by their rows."""

    def __init__(self, layout: RowLayout, segments: Sequence[Segment], split: Split, seed: int) -> None:
        self.layout = layout
        lengths = [len(segment.rows) for segment in segments]
        self.rows = np.concatenate([segment.rows for segment in segments])
        self.genuine = np.concatenate([segment.genuine for segment in segments])
        ends = np.diff(np.repeat(np.arange(len(lengths)), lengths)) != 0
        self.match_parts = np.repeat(_parts(segments, "match", seed)[:, 0], lengths)
        """Each row's part of the split by match, which the physics and rules networks always use."""
        if np.mean(self.match_parts == VALIDATION) < LEAST_VALIDATION:
            # The other matches are too short to judge a network by, so the end of the training rows helps out.
            training = np.flatnonzero(self.match_parts == TRAINING)
            self.match_parts[training[len(training) - len(training) // 5 :]] = VALIDATION
            ends |= np.diff(self.match_parts) != 0
        self.parts = (
            np.repeat(_parts(segments, split, seed), lengths, 0)
            if split == "player"
            else np.repeat(self.match_parts[:, None], len(layout.seats), 1)
        )
        """The part of the chosen split, by row and seat."""
        starts = self.match_parts[np.cumsum(lengths) - lengths]
        self.training_matches = [
            s.match for s, part in zip(segments, starts, strict=True) if part == TRAINING
        ]
        self.matches = spans(ends)
        self._breaks = ends | rally_breaks(layout, self.rows)
        seen = self.rows[self.match_parts == TRAINING]
        seen = seen[:: len(seen) // 1_000_000 + 1].astype(np.float64)
        deviation = np.where(np.ptp(seen, axis=0) > 0, seen.std(0), 0)
        self.scaling = Scaling(
            *(part.tolist() for part in (seen.mean(0), deviation, seen.min(0), seen.max(0)))
        )

    def windows(self, genuine: NDArray[np.bool_]) -> Spans:
        """Rallies, cut on both sides of each row that is not `genuine`."""
        return spans(self._breaks | ~genuine[1:] | ~genuine[:-1])

    def anchors(self, limits: Spans, parts: NDArray[np.int8], part: int) -> Indexes:
        """The rows of a part that have a next row in their window."""
        return np.flatnonzero((parts == part) & (limits.last > np.arange(len(parts)))).astype(np.int32)

    def choices(self) -> tuple[list[tuple[float, ...]], list[int]]:
        """The commonest combinations of one player's discrete commands, and the indexes of the continuous ones."""
        given = np.stack([self.rows[:, self.layout.places(seat.commands)] for seat in self.layout.seats])
        own = given[self.genuine.T]
        sample = own[:: len(own) // 200_000 + 1].copy()
        continuous = [index for index, column in enumerate(sample.T) if len(np.unique(column)) > MAX_CHOICES]
        sample[:, continuous] = 0
        found, counts = np.unique(sample, axis=0, return_counts=True)
        choices = found[np.sort(np.argsort(-counts, kind="stable")[:MAX_CHOICES])]
        return [tuple(choice) for choice in choices.tolist()], continuous


def load_dataset(folders: Sequence[Path], split: Split, seed: int) -> Dataset:
    layout, segments, rows = read_manifest(folders[0]).layout, [], 0
    for folder in folders:
        if why := read_manifest(folder).layout.differs(layout):
            raise InputError(f"the logs in {folder} were made for {why}")
        for segment in read_logs(folder, layout):
            segments.append(segment)
            if (rows := rows + len(segment.rows)) > MAX_ROWS:
                raise InputError(f"the logs have over {MAX_ROWS:,} rows, which is more than training takes")
    return Dataset(layout, segments, split, seed)


def _parts(segments: Sequence[Segment], split: Split, seed: int) -> NDArray[np.int8]:
    """The part of each segment and seat. Validation and test each take up to a fifth of the rows.

    Counting rows, and not matches or players, keeps a long match in training when the others are short.
    """
    keys = [s.players if split == "player" else (str(s.match),) * len(s.players) for s in segments]
    rows: Counter[str] = Counter()
    for seats, segment in zip(keys, segments, strict=True):
        for key in seats:
            rows[key] += len(segment.rows)
    if len(rows) < 2:
        raise InputError(f"the logs have only one {split}, and training needs another to check itself on")
    order = sorted(rows, key=lambda key: (derive_seed(seed, key), key))
    room = dict.fromkeys((VALIDATION, TEST), rows.total() / 5)
    part_of = {}
    for key in order:
        part_of[key] = part = next((part for part in room if rows[key] <= room[part]), TRAINING)
        if part in room:
            room[part] -= rows[key]
    if VALIDATION not in part_of.values():
        part_of[min(order, key=rows.__getitem__)] = VALIDATION
    return np.array([[part_of[key] for key in seats] for seats in keys], np.int8)
