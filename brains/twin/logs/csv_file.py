"""Reading columns of a CSV file as spreadsheets leave it, a block of rows at a time."""

import codecs
import csv
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from loopengine import InputError
from loopengine.plugin import suggest

BLOCK = 20_000
MAX_LINE = 65_536
MAX_TITLE_LINES = 20
_WORDS = {"true": 1.0, "false": 0.0}
_NO_DATA = ' \t\r\n;,"'


class CsvFile:
    """A file whose header is the early line that holds most of the `wanted` names, in any letter case."""

    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        names = {name.casefold() for name in wanted}
        with self._open() as file:
            lines = list(itertools.islice(self._lines(file), MAX_TITLE_LINES))
        readings = [
            ([cell.strip().casefold() for cell in self._cells(line, mark)], mark, number)
            for number, line in enumerate(lines, 1)
            for mark in ";,\t"
        ]
        if not readings:
            raise InputError(f"{path} is empty")
        self.header, self._mark, self._skipped = max(
            readings, key=lambda reading: (len(names.intersection(reading[0])), len(reading[0]), -reading[2])
        )

    def has(self, name: str) -> bool:
        return name.casefold() in self.header

    def blocks(
        self, numbers: Sequence[str], texts: Sequence[str] = ()
    ) -> Iterator[tuple[NDArray[np.float64], NDArray[Any]]]:
        """Those columns of up to `BLOCK` rows, as finite numbers and as text. Empty rows are left out."""
        for name in (*numbers, *texts):
            if not self.has(name):
                raise InputError(f'{self.path} has no column "{name}"{suggest(name, self.header)}')
            if self.header.count(name.casefold()) > 1:
                raise InputError(f'{self.path} has the column "{name}" twice')
        places = [self.header.index(name.casefold()) for name in (*numbers, *texts)]
        kind = np.dtype([("numbers", "f8", (len(numbers),)), ("texts", "O", (len(texts),))])
        with self._open() as file:
            numbered = itertools.islice(enumerate(self._lines(file), 1), self._skipped, None)
            filled = (pair for pair in numbered if pair[1].lstrip(_NO_DATA))
            while block := list(itertools.islice(filled, BLOCK)):
                rows = self._quickly([line for _, line in block], places, kind)
                if rows is None:
                    rows = np.array(list(self._slowly(block, places, len(numbers))), kind)
                yield rows["numbers"], rows["texts"]

    def _quickly(self, lines: list[str], places: list[int], kind: np.dtype[Any]) -> NDArray[Any] | None:
        """None unless the rows are as a program writes them, or have decimal commas throughout."""
        if any(line.rstrip(_NO_DATA).count(self._mark) >= len(self.header) for line in lines):
            return None
        if self._mark != "," and not any("." in line for line in lines):
            lines = [line.replace(",", ".") for line in lines]
        try:
            rows = np.loadtxt(
                lines, kind, comments=None, delimiter=self._mark, usecols=places, ndmin=1, quotechar='"'
            )
        except ValueError:
            return None
        return rows if len(rows) == len(lines) and np.isfinite(rows["numbers"]).all() else None

    def _slowly(
        self, block: Sequence[tuple[int, str]], places: list[int], count: int
    ) -> Iterator[tuple[list[float], list[str]]]:
        """Row by row, so that an error can name its line. The first `count` places hold numbers."""
        first_with: dict[str, str] = {}
        for number, line in block:
            cells, where = self._cells(line, self._mark), f"{self.path}:{number}"
            if len(cells) <= max(places) or any(cell.strip() for cell in cells[len(self.header) :]):
                raise InputError(f"{where}: {len(cells)} cells under a header of {len(self.header)}")
            values = []
            for place in places[:count]:
                values.append(_number(cell := cells[place]))
                if not math.isfinite(values[-1]):
                    raise InputError(f'{where}: "{self.header[place]}" holds {cell!r:.40}, not a number')
                if sign := "," if "," in cell else "." if "." in cell else None:
                    first_with.setdefault(sign, cell)
            if len(first_with) > 1:
                raise InputError(
                    f"{where}: the file has both {first_with['.']!r:.40} and {first_with[',']!r:.40}; "
                    "save it with one decimal sign, and no thousands separators"
                )
            yield values, [cells[place] for place in places[count:]]

    def _cells(self, line: str, mark: str) -> list[str]:
        return next(csv.reader([line], delimiter=mark), [])

    def _open(self) -> TextIO:
        with self.path.open("rb") as file:
            wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        # Only players' names can be other than ASCII, and they need only stay apart.
        return self.path.open(encoding="utf-16" if wide else "utf-8-sig", errors="backslashreplace")

    def _lines(self, file: TextIO) -> Iterator[str]:
        while line := file.readline(MAX_LINE):
            if len(line) == MAX_LINE or "\0" in line:
                raise InputError(
                    f"{self.path} is not CSV text, or has a line of over {MAX_LINE:,} characters"
                )
            yield line


def _number(cell: str) -> float:
    text = cell.strip().casefold()
    try:
        return _WORDS[text] if text in _WORDS else float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return math.nan
