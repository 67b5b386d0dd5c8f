"""How many ticks an answer takes: what `latency_ticks` charges, and what recent answers lead us to expect."""

import csv
import functools
import json
import math
import re
import statistics
from collections import deque
from pathlib import Path

from ..core.errors import InputError
from ..core.rng import Rng
from .spec import MAX_LATENCY, SlotSettings, VaryingLatency

RECENT = 20
"""How many answers the expected latency is taken from."""
MAX_FILE_BYTES = 20_000_000
_COLUMN = re.compile("laten|delay|wait", re.IGNORECASE)
_IN_MS = re.compile(r"(?<![a-z])(ms|msec|milliseconds?)(?![a-z])", re.IGNORECASE)
_IN_SECONDS = re.compile(r"(?<![a-z'])(s|secs?|seconds?)(?![a-z])", re.IGNORECASE)


class Latency:
    """The latencies of one slot's requests, in ticks. They may have fractions; an answer lands on the next tick."""

    def __init__(self, slot: SlotSettings, tick_rate: float, seed: int) -> None:
        given = slot.latency_ticks
        varying = given if isinstance(given, VaryingLatency) else None
        self.measured = given == "measured"
        self._fixed = given if isinstance(given, int) else 0
        self._choices = varying.choice if varying else None
        self._sequence = read_latencies(varying.file, tick_rate) if varying and varying.file else None
        self._rng, self._drawn = Rng(seed), 0
        self._recent: deque[float] = deque(maxlen=RECENT)
        self._in_flight, self._next_request = slot.in_flight, 0.0

    def draw(self) -> float:
        """The least latency of the next request."""
        if self._choices:
            return self._rng.choice(self._choices)
        if self._sequence:
            self._drawn += 1
            return self._sequence[(self._drawn - 1) % len(self._sequence)]
        return self._fixed

    def add(self, ticks: float) -> None:
        """Count the latency that an answer really had."""
        self._recent.append(ticks)

    def usual(self) -> float:
        """The latency that nine in ten of the recent answers did not exceed, or 0 before the first."""
        recent = sorted(self._recent)
        return recent[math.ceil(0.9 * len(recent)) - 1] if recent else 0

    def has_turn(self, tick: int) -> bool:
        """With several in flight: whether the last request is long enough ago for them to be evenly spread."""
        return tick >= self._next_request - 1e-9

    def take_turn(self, tick: int, expected: float) -> None:
        mean = statistics.fmean(map(whole_ticks, self._recent)) if self._recent else expected
        # The fraction of a tick that is carried over keeps the mean gap exact.
        self._next_request = max(self._next_request, tick - 0.999) + mean / self._in_flight


def whole_ticks(ticks: float) -> int:
    return math.ceil(ticks - 1e-9)


def read_latencies(file: Path, tick_rate: float) -> tuple[float, ...]:
    """A file's column of latencies, in ticks. They are in ticks unless the column's name says `ms` or `s`."""
    try:
        status = file.stat()
        if status.st_size > MAX_FILE_BYTES or not file.is_file():
            raise InputError(f"{file} must be a file of at most {MAX_FILE_BYTES // 10**6} MB")
        return _read_once(file, tick_rate, status.st_mtime_ns)
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"cannot read the latencies in {file}: {error}") from None


@functools.lru_cache(16)
def _read_once(file: Path, tick_rate: float, _saved: int) -> tuple[float, ...]:
    data = file.read_bytes()
    return parse_latencies(data.decode(json.detect_encoding(data), "replace"), file.name, tick_rate)


def parse_latencies(text: str, name: str, tick_rate: float) -> tuple[float, ...]:
    separator = next((mark for mark in ";\t|" if mark in text), ",")
    table = enumerate(csv.reader(text.splitlines(), delimiter=separator, skipinitialspace=True), 1)
    rows = [(line, [cell.strip() for cell in row]) for line, row in table if "".join(row).strip()]
    first = next((at for at, (_, row) in enumerate(rows) if any(map(_is_number, row))), None)
    if first is None:
        raise InputError(f"{name} holds no latencies; write one number of ticks on each line")
    header, rows = rows[first - 1][1] if first else [], rows[first:]
    filled = sorted({at for _, row in rows for at, cell in enumerate(row) if cell})
    named = [at for at in filled if at < len(header) and _COLUMN.search(header[at])]
    if len(filled) > 1 and (len(named) != 1 or filled[-1] >= len(header)):
        raise InputError(
            f"{name} has several columns: name one of them `latency_ticks` or `latency_ms` in a header,"
            " or keep only that one, with a point and not a comma in its fractions"
        )
    (column,) = named if len(filled) > 1 else filled
    title = header[column] if column < len(header) else ""
    scale = tick_rate / 1000 if _IN_MS.search(title) else tick_rate if _IN_SECONDS.search(title) else 1
    latencies = []
    for line, row in rows:
        cell = row[column] if column < len(row) else ""
        if not (_is_number(cell) and 0 <= (ticks := float(cell.replace(",", ".")) * scale) <= MAX_LATENCY):
            raise InputError(f'{name}:{line}: "{cell:.40}" is not a latency of 0 to {MAX_LATENCY:,} ticks')
        latencies.append(ticks)
    return tuple(latencies)


def _is_number(cell: str) -> bool:
    # In "1,000" the comma may mark either the thousands or the fraction.
    return bool(re.fullmatch(r"[-+]?(\d+(\.\d*|,(?!\d{3}$)\d+)?|\.\d+)([eE][-+]?\d+)?", cell))
