"""Finds runs of rows. In a `breaks` array, item i says whether a run ends after row i."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..layout import RowLayout

Indexes = NDArray[np.int32]


class Spans(NamedTuple):
    """For each row, the first and last row that a window through it may hold."""

    first: Indexes
    last: Indexes


def spans(breaks: NDArray[np.bool_]) -> Spans:
    starts = np.concatenate([[0], np.flatnonzero(breaks) + 1]).astype(np.int32)
    lengths = np.diff(starts, append=len(breaks) + 1)
    return Spans(np.repeat(starts, lengths), np.repeat(starts + lengths - 1, lengths).astype(np.int32))


def runs(breaks: NDArray[np.bool_]) -> Iterable[tuple[int, int]]:
    """The start and end of each run of rows."""
    edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(breaks) + 1]
    return itertools.pairwise(edges)


def rally_breaks(layout: RowLayout, rows: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Whether the next row is of another rally."""
    marks = rows[:, layout.places(layout.rally)]
    return np.asarray((marks[1:] != marks[:-1]).any(1))
