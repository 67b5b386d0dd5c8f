"""An evaluation's folder. Each game is a line of results.jsonl from the moment it ends."""

from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from ...core.errors import InputError

VERSION = 1
RESULTS = "results.jsonl"
REPORTS = ("report.json", "runs.csv", "report.html")
MAX_LINE = 1 << 24


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


class _Game(msgspec.Struct):
    checksum: str
    result: dict[str, Any]
    ticks: int
    ended: str
    brains: dict[str, dict[str, int]]
    inputs: dict[str, dict[str, Any]] | msgspec.UnsetType = msgspec.UNSET


class _Line(msgspec.Struct):
    entrant: str
    seed: int
    key: str
    game: _Game | None = None
    reason: str | None = None


_HEADER = _Header("loopengine eval", VERSION)


class Store:
    """With no folder it keeps nothing. Lines are only ever added, so no game that was played is lost.

    It writes only inside its `with` block.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._file: BinaryIO | None = None
        self._games: dict[tuple[str, int], _Game] = {}
        self._start = msgspec.json.encode(_HEADER) + b"\n"
        if folder is None:
            return
        if folder.exists() and not folder.is_dir():
            raise InputError(f"--out {folder} is a file; name a folder")
        results = folder / RESULTS
        if results.exists() and results.stat().st_size:
            self._read(results)
        elif others := [name for name in REPORTS if (folder / name).exists()]:
            raise InputError(
                f"{folder / others[0]} is not from `eval` and would be overwritten; name another folder"
            )

    def game(self, key: str, seed: int) -> dict[str, Any] | None:
        """A game that was played to its end under this key. Failures are not kept for reuse."""
        found = self._games.get((key, seed))
        return msgspec.to_builtins(found) if found else None

    def __enter__(self) -> None:
        if self._folder is not None:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                self._file = (self._folder / RESULTS).open("ab", buffering=0)
                self._file.write(self._start)
            except OSError as error:
                raise InputError(f"cannot write to {self._folder}: {error.strerror}") from None

    def add(self, entrant: str, seed: int, key: str, game: dict[str, Any] | None, reason: str) -> None:
        if self._file:
            ending = {"game": game} if game else {"reason": reason}
            line = {"entrant": entrant, "seed": seed, "key": key} | ending
            self._file.write(msgspec.json.encode(line) + b"\n")

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def _read(self, results: Path) -> None:
        with results.open("rb") as file:
            line = file.readline(MAX_LINE).removeprefix(b"\xef\xbb\xbf")
            header = _decode(line, _Header)
            if not header or header.format != _HEADER.format:
                raise InputError(f"{results} is not from `eval`, or is no longer UTF-8; name another folder")
            if header.version != VERSION:
                raise InputError(
                    f"{results} has version {header.version}, not {VERSION}; name another folder"
                )
            while following := file.readline(MAX_LINE):
                line = following
                # A line that was cut short or damaged costs that one game.
                if (stored := _decode(line, _Line)) and stored.game:
                    self._games[stored.key, stored.seed] = stored.game
        self._start = b"" if line.endswith(b"\n") else b"\n"


def _decode(line: bytes, kind: Any) -> Any:
    try:
        return msgspec.json.decode(line, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
