"""An evaluation's folder. Each game is a line of results.jsonl from the moment it ends."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from ...core.errors import InputError
from ...core.outputs import output_folder, writing

T = TypeVar("T")
VERSION = 1
RESULTS = "results.jsonl"
REPORTS = ("report.json", "runs.csv", "report.html")
MAX_LINE = 1 << 24


class GameRecord(msgspec.Struct):
    """How a game came out. It holds no timing, so it is the same on any machine."""

    checksum: str
    result: dict[str, Any]
    ticks: int
    ended: str
    brains: dict[str, dict[str, int]]
    inputs: dict[str, dict[str, Any]] | msgspec.UnsetType = msgspec.UNSET


class Thinking(msgspec.Struct):
    """The wall time that one slot's brain spent in `think`."""

    thinks: int
    mean_ms: float
    max_ms: float
    deadline_ms: float | None
    overruns: int
    """Thinks that took longer than the deadline."""
    landed: int
    """Answers that were applied."""
    charged: bool
    """Whether the slot has `latency_ticks: measured`."""


class PlayedGame(NamedTuple):
    record: GameRecord
    thinking: dict[str, Thinking]


class _ResultsHeader(msgspec.Struct):
    format: str = ""
    version: int = 0


class _ResultLine(msgspec.Struct, omit_defaults=True):
    entrant: str
    seed: int
    key: str
    game: GameRecord | None = None
    reason: str | None = None
    thinking: dict[str, Thinking] = {}


_HEADER = _ResultsHeader("loopengine eval", VERSION)


class Store:
    """Keeps games in `file`, or with no file, nowhere. Lines are only ever added, so no game is lost."""

    def __init__(self, file: Path | None = None, begun: bool = False) -> None:
        self._file, self._begun = file, begun
        self._games: defaultdict[str, dict[int, PlayedGame]] = defaultdict(dict)

    def game(self, key: str, seed: int) -> PlayedGame | None:
        """A game that was played to its end under this key, once `read` has been called."""
        return self._games[key].get(seed)

    def add(self, entrant: str, seed: int, key: str, played: PlayedGame | None, reason: str | None) -> None:
        if self._file is None:
            return
        record, thinking = played or (None, {})
        line = msgspec.json.encode(_ResultLine(entrant, seed, key, record, reason, thinking))
        with writing(self._file), self._file.open("r+b" if self._begun else "wb") as file:
            if self._begun:
                file.seek(-1, os.SEEK_END)
                start = b"" if file.read() == b"\n" else b"\n"
            else:
                start = msgspec.json.encode(_HEADER) + b"\n"
            file.write(start + line + b"\n")
        self._begun = True

    def read(self) -> None:
        """A line that was cut short or damaged costs that one game."""
        if not (self._file and self._begun):
            return
        with self._file.open("rb") as file:
            for text in iter(lambda: file.readline(MAX_LINE), b""):
                if not (line := _decode(text, _ResultLine)):
                    continue
                games = self._games[line.key]
                earlier = games.pop(line.seed, None)
                if line.game:
                    if earlier and earlier.record != line.game:
                        # Something that the key does not cover has changed, so no earlier game counts.
                        games.clear()
                    games[line.seed] = PlayedGame(line.game, line.thinking)


@contextlib.contextmanager
def open_store(folder: Path | None, resume: bool, force: bool) -> Iterator[Store]:
    """Lock the folder. Files of an earlier evaluation are added to or replaced; others need `force`."""
    if folder is None:
        yield Store()
        return
    results = folder / RESULTS
    # If it cannot be read, `output_folder` says why.
    header = None
    with contextlib.suppress(OSError), results.open("rb") as file:
        header = _decode(file.readline(MAX_LINE).removeprefix(b"\xef\xbb\xbf"), _ResultsHeader)
        if resume and header != _HEADER:
            raise InputError(f"cannot resume: {results} is not in `eval`'s format {VERSION}, or not in UTF-8")
    with output_folder(folder, force or header == _HEADER, (RESULTS, *REPORTS)):
        store = Store(results, header == _HEADER)
        if resume:
            store.read()
        yield store


def _decode(line: bytes, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(line, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
