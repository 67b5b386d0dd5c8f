"""Reads columns of a CSV file as spreadsheets save it, a block of rows at a time."""

import codecs
import contextlib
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


class _UnclosedQuoteError(InputError):
    pass


class CsvFile:
    """A CSV file. Its header is the one of its first lines that holds most `wanted` names, in any letter case."""

    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        names = {name.casefold() for name in wanted}
        readings = []
        for mark in ";,\t":
            # A quote that is unclosed under one separator may be sound under another.
            with self._open() as file, contextlib.suppress(_UnclosedQuoteError):
                for number, record in itertools.islice(self._records(file, mark), MAX_TITLE_LINES):
                    readings.append(
                        ([cell.strip().casefold() for cell in _cells(record, mark)], mark, number)
                    )
        if not readings:
            raise InputError(f"{path} is empty, or starts with a quote that is never closed")
        self.header, self._mark, self._header_line = max(
            readings, key=lambda reading: (len(names.intersection(reading[0])), len(reading[0]), -reading[2])
        )

    def has(self, name: str) -> bool:
        return name.casefold() in self.header

    def blocks(
        self, numbers: Sequence[str], texts: Sequence[str] = ()
    ) -> Iterator[tuple[NDArray[np.float64], NDArray[Any]]]:
        """Yield up to `BLOCK` rows at a time: the `numbers` columns, all finite, and the `texts`. Skip empty rows."""
        for name in (*numbers, *texts):
            if not self.has(name):
                raise InputError(f'{self.path} has no column "{name}"{suggest(name, self.header)}')
            if self.header.count(name.casefold()) > 1:
                raise InputError(f'{self.path} has the column "{name}" twice')
        places = [self.header.index(name.casefold()) for name in (*numbers, *texts)]
        kind = np.dtype([("numbers", "f8", (len(numbers),)), ("texts", "O", (len(texts),))])
        with self._open() as file:
            records = self._records(file, self._mark)
            filled = (pair for pair in records if pair[0] > self._header_line and pair[1].lstrip(_NO_DATA))
            while block := list(itertools.islice(filled, BLOCK)):
                rows = self._parse_block([line for _, line in block], places, kind)
                if rows is None:
                    rows = np.array(list(self._parse_rows(block, places, len(numbers))), kind)
                yield rows["numbers"], rows["texts"]

    def _parse_block(self, lines: list[str], places: list[int], kind: np.dtype[Any]) -> NDArray[Any] | None:
        """The fast path, by numpy. None if any row is irregular, which `_parse_rows` then handles or reports."""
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

    def _parse_rows(
        self, block: Sequence[tuple[int, str]], places: list[int], count: int
    ) -> Iterator[tuple[list[float], list[str]]]:
        """Row by row, so that an error can name its line. The first `count` places hold numbers."""
        first_with: dict[str, str] = {}
        for number, line in block:
            cells, where = _cells(line, self._mark), f"{self.path}:{number}"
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

    def _records(self, file: TextIO, mark: str) -> Iterator[tuple[int, str]]:
        """Each record as one line, with its line number. A line break inside a quoted cell becomes a space."""
        lines = enumerate(self._lines(file), 1)
        for number, line in lines:
            # An open quote takes the line break into the last cell.
            while '"' in line and _cells(line.rstrip("\n") + "\n", mark)[-1].endswith("\n"):
                _, more = next(lines, (0, None))
                # A closing quote that does not end its cell belongs to another row.
                if more is None or len(line) + len(more) > MAX_LINE or _closes_mid_cell(more, mark):
                    raise _UnclosedQuoteError(f"{self.path}:{number}: a quote is never closed")
                line = line.rstrip("\n") + " " + more
            yield number, line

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


def _cells(line: str, mark: str) -> list[str]:
    return next(csv.reader([line], delimiter=mark), [])


def _closes_mid_cell(line: str, mark: str) -> bool:
    """For a line that starts inside a quoted cell: whether text follows the quote that closes the cell."""
    return line.replace('""', "").partition('"')[2][:1] not in ("", "\n", mark)


def _number(cell: str) -> float:
    text = cell.strip().casefold()
    try:
        return _WORDS[text] if text in _WORDS else float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return math.nan
