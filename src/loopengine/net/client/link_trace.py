"""Reads a recorded link: the output of `ping`, a Mahimahi trace, or a CSV file."""

import bisect
import csv
import functools
import itertools
import json
import math
import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError

MAX_BYTES = 20_000_000
MAX_DELAY_MS = 60_000
MAX_PINGS = 1_000_000
COLUMNS = ("time_ms", "delay_ms", "loss")
_FORMATS = (
    "a trace is the output of `ping` with at least one reply, a Mahimahi trace (a time in ms on each line),"
    " or a CSV file with the columns time_ms, delay_ms and loss"
)
# The word for "time" differs by language, and the unit may be in a code page that is unknown here.
_ROUND_TRIP = re.compile(
    r"[=<](\d{1,9}(?:[.,]\d+)?)(?:\W?(?:ms?\b|мс|毫秒|ミリ秒)|[^\x00-\x7f\s]{1,4}(?: |$))"
)
_SEQUENCE = re.compile(r"(?:seq|icmp_req)[= ](\d{1,9})")
_TIMESTAMP = re.compile(r"\[(\d{1,12}[.,]\d+)\]")
_SUMMARY = re.compile(r"(\d{1,9})\D[^%]{0,200}%(?:\D{0,80}(\d{1,12}) ?\D{1,3}$)?")
_SEQUENCE_WRAP = 2**16
# In "1,000" the comma may mark either the thousands or the fraction.
_NUMBER = re.compile(r"\+?(\d+(?:\.\d*|,(?!\d{3}$)\d+)?|0,\d+|\.\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
Lines = Sequence[tuple[int, str]]
"""The lines that are not blank, each with its number."""


class DelayTrace(NamedTuple):
    """One-way delay and loss that hold from each of `starts` to the next, and begin again after `period`. In ms."""

    starts: Sequence[float]
    delays: Sequence[float]
    losses: Sequence[float]
    period: float

    def at(self, ms: float) -> tuple[float, float]:
        """The delay and the share of packets lost."""
        index = bisect.bisect(self.starts, ms % self.period) - 1
        return self.delays[index], self.losses[index]


class DeliveryTrace(NamedTuple):
    """Mahimahi's model: the times in ms at which the link can deliver 1,500 bytes. They repeat after the last."""

    times: Sequence[int]

    def first_from(self, ms: float) -> int:
        """The number of the first delivery at or after a time, counted through all repetitions."""
        rounds = max(0, math.ceil(ms / self.times[-1]) - 1)
        return rounds * len(self.times) + bisect.bisect_left(self.times, ms - rounds * self.times[-1])

    def time_of(self, delivery: int) -> float:
        rounds, index = divmod(delivery, len(self.times))
        return rounds * self.times[-1] + self.times[index]


def read_trace(file: Path) -> DelayTrace | DeliveryTrace:
    try:
        status = file.stat()
        if status.st_size > MAX_BYTES or not file.is_file():
            raise InputError(f"the link trace {file} must be a file of at most {MAX_BYTES // 10**6} MB")
        return _read_once(file, status.st_mtime_ns)
    except OSError as error:
        raise InputError(f"cannot read the link trace {file}: {error.strerror}") from None


@functools.lru_cache(8)
def _read_once(file: Path, _saved: int) -> DelayTrace | DeliveryTrace:
    data = file.read_bytes()
    return parse_trace(data.decode(json.detect_encoding(data), "replace"), file.name)


def parse_trace(text: str, name: str) -> DelayTrace | DeliveryTrace:
    """Raises InputError, which names the file as `name`."""
    numbered = enumerate(map(str.strip, _COLOUR.sub("", text).splitlines()), 1)
    lines = [(number, line) for number, line in numbered if line]
    for at, (_, line) in enumerate(lines[:20]):
        named = sum(column in _column_name(line[:1000]) for column in COLUMNS)
        if named >= 2 and (table := _read_csv(lines[at:], name)):
            return table
    lines = [(number, line) for number, line in lines if not line.startswith("#")]
    if lines and lines[0][1].isdecimal():
        return _read_mahimahi(lines, name)
    if any(_round_trip(line) is not None for _, line in lines):
        return _read_ping([line for _, line in lines], name)
    raise InputError(f"{name} is not a link trace: {_FORMATS}")


def _read_mahimahi(lines: Lines, name: str) -> DeliveryTrace:
    times: list[int] = []
    for number, line in lines:
        if not line.isdecimal() or len(line) > 9:
            raise InputError(f'{name}:{number}: "{line:.40}" is not whole ms since the start; {_FORMATS}')
        times.append(int(line))
        if len(times) > 1 and times[-1] < times[-2]:
            raise InputError(f"{name}:{number}: the times of a Mahimahi trace never fall; {_FORMATS}")
    if not times[-1]:
        raise InputError(f"{name}: a Mahimahi trace must last longer than 0 ms")
    return DeliveryTrace(times)


def _read_csv(lines: Lines, name: str) -> DelayTrace | None:
    """None if the first line is a title that only mentions the columns."""
    separator = next((mark for mark in ";\t|," if mark in lines[0][1]), " ")

    def cells(number: int, line: str) -> list[str]:
        try:
            return [
                one.strip() for one in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
        except csv.Error as error:
            raise InputError(f"{name}:{number}: {error}") from None

    header = [_column_name(cell) for cell in cells(*lines[0])]
    if not {*header} & {*COLUMNS}:
        return None
    if wrong := [column for column in COLUMNS if header.count(column) != 1]:
        raise InputError(f'{name}:{lines[0][0]}: one column must be named "{wrong[0]}"; {_FORMATS}')
    rows: list[tuple[float, float | None, float]] = []
    for number, line in lines[1:]:
        row, where = cells(number, line), f"{name}:{number}"
        if not any(row) or line.startswith("#"):
            continue
        if any(row[len(header) :]):
            raise InputError(f"{where}: the row has more cells than the header; write fractions with a point")
        time, delay, loss = (dict(zip(header, row, strict=False)).get(column, "") for column in COLUMNS)
        if separator == ";" and (unclear := next(filter(_THOUSANDS.fullmatch, (time, delay)), None)):
            raise InputError(
                f'{where}: the point in "{unclear}" may mark thousands; save the file without those'
            )
        percent = 100 if loss.endswith("%") else 1
        share = _number(loss.rstrip("% "), percent, where, "loss (a share, or a percentage with %)") / percent
        ms = None if share == 1 and not delay else _number(delay, MAX_DELAY_MS, where, "delay_ms")
        rows.append((_number(time, 10**15, where, "time_ms"), ms, share))
        if len(rows) > 1 and rows[-1][0] < rows[-2][0]:
            raise InputError(f"{where}: time_ms is {time}, less than in the row before; sort the rows")
    if not rows:
        raise InputError(f"{name} has a header and no rows")
    return _delay_trace(rows)


def _column_name(cell: str) -> str:
    """A header's cell in the spelling of `COLUMNS`, so that "Time (ms)" counts as "time_ms"."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _number(cell: str, most: float, where: str, column: str) -> float:
    if _NUMBER.fullmatch(cell) and (value := float(cell.replace(",", "."))) <= most:
        return value
    raise InputError(f'{where}: {column} must be a plain number from 0 to {most:,}, not "{cell:.40}"')


def _delay_trace(rows: Sequence[tuple[float, float | None, float]]) -> DelayTrace:
    """Each row is a time, a delay and a loss. The last row lasts as long as the one before."""
    starts = [time - rows[0][0] for time, _, _ in rows]
    first = next((delay for _, delay, _ in rows if delay is not None), 0.0)
    last_gap = starts[-1] - next((start for start in reversed(starts) if start < starts[-1]), -1000)
    delays = [first if delay is None else delay for _, delay, _ in rows]
    return DelayTrace(starts, delays, [loss for _, _, loss in rows], starts[-1] + last_gap)


def _round_trip(line: str) -> float | None:
    """The ms in a reply's line."""
    found = _ROUND_TRIP.findall(line[:500])
    return float(found[-1].replace(",", ".")) if found else None


def _read_ping(lines: Sequence[str], name: str) -> DelayTrace:
    """Each direction gets half a round trip. Without a reply, all is lost until the next ping."""
    rows: list[tuple[float, float | None, float]] = []
    now = 0.0
    numbered = any(_SEQUENCE.search(line) for line in lines)
    for run in _split(lines, r"PING6?\b" if numbered else r".*[:\uff1a]$"):
        if all(_round_trip(line) is None for line in run):
            continue
        trips, interval = _numbered_pings(run, name) if numbered else _windows_pings(run)
        for trip in trips:
            rows.append((now, None, 1) if trip is None else (now, min(trip / 2, MAX_DELAY_MS), 0))
            now += interval
        if len(rows) > MAX_PINGS:
            raise InputError(f"{name} has over {MAX_PINGS:,} pings")
    return _delay_trace(rows)


def _split(lines: Iterable[str], heading: str) -> list[list[str]]:
    """The lines in groups, each of which begins at a line that matches `heading`."""
    groups: list[list[str]] = [[]]
    for line in lines:
        if re.match(heading, line):
            groups.append([])
        groups[-1].append(line)
    return groups


def _windows_pings(run: Sequence[str]) -> tuple[list[float | None], float]:
    """Windows prints one line for each ping, between two lines that end in a colon."""
    pings = (line for line in run if not re.search(r"[:\uff1a]$|^\^C|^#|:\\.*>", line))
    return [_round_trip(line) for line in pings], 1000


def _numbered_pings(run: Sequence[str], name: str) -> tuple[list[float | None], float]:
    """Linux and macOS number their pings. The result is their round trips, and the ms from one to the next."""
    trips: dict[int, float | None] = {}
    stamps: list[tuple[int, float]] = []
    newest = None
    for line in run:
        if not (found := _SEQUENCE.search(line)):
            continue
        sequence, trip = int(found[1]), _round_trip(line)
        if newest is not None:
            sequence += round((newest - sequence) / _SEQUENCE_WRAP) * _SEQUENCE_WRAP
        newest = sequence
        # A late reply follows its own timeout, and a duplicate follows its first copy.
        if trips.get(sequence) is None:
            trips[sequence] = trip
            if trip is not None and (stamp := _TIMESTAMP.match(line)):
                stamps.append((sequence, float(stamp[1].replace(",", ".")) * 1000 - trip))
    if not trips:
        raise InputError(f"{name} mixes the output of different `ping` programs")
    first, last = min(trips), max(trips)
    sent, took = _ping_summary(run)
    if run[0].startswith("PING") and first < (sent or 60):
        # The heading of Linux's ping, which counts from 1, has a size such as "56(84)" or an IPv6 address.
        first = min(first, 1 if took or re.search(r"\d\(\d+\)|\) \d+ data bytes", run[0]) else 0)
    count = max(last + 1 - first, sent if run[0].startswith("PING") else 0)
    if count > MAX_PINGS:
        raise InputError(f"{name} has over {MAX_PINGS:,} pings")
    gaps = [(end - start) / (b - a) for (a, start), (b, end) in itertools.pairwise(stamps)]
    interval = statistics.median(gaps) if gaps else took / (sent - 1) if took and sent > 1 else 1000
    return [trips.get(first + number) for number in range(count)], max(interval, 0.01)


def _ping_summary(run: Sequence[str]) -> tuple[int, int]:
    """How many pings were sent, and in how many ms. Each is 0 if the output does not say."""
    for heading, line in itertools.pairwise(run):
        if heading.endswith("---") and (found := _SUMMARY.match(line)):
            return int(found[1]), int(found[2] or 0)
    return 0, 0
