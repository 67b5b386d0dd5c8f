"""A folder of logs: `logs.json`, and shards of five CSV files each."""

import contextlib
import hashlib
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from loopengine import InputError, Scene
from loopengine.plugin import output_folder

from ..documents import read_document, write_document
from ..layout import RowLayout
from ..values import absent
from .csv_file import CsvFile
from .spans import runs

VERSION = 1
MANIFEST = "logs.json"
SHARD_ROWS = 50_000
LOGS = ("game_state", "physics", "behaviour", "rules", "commands")
ORIGINS = ("substituted", "player")
_DIGITS = 7


class Manifest(msgspec.Struct, omit_defaults=True):
    """The contents of logs.json."""

    version: int
    game: dict[str, Any]
    """The `game:` of the scene."""
    layout: RowLayout
    seeds: dict[str, int] = {}
    """By match, for imported recordings. A match of `predictor record` has its seed as its number."""
    foreign: bool = False
    """Some matches are from CSV files, and their numbers are no seeds."""

    def seed_of(self, segment: "Segment") -> int | None:
        """The seed from which a segment can be replayed. None if it is unknown, or the segment starts mid-match."""
        seed = self.seeds.get(str(segment.match), None if self.foreign else segment.match)
        return None if segment.first_tick else seed


class Segment(NamedTuple):
    """Consecutive ticks of one match."""

    match: int
    first_tick: int
    players: tuple[str, ...]
    """By seat."""
    rows: NDArray[np.float32]
    genuine: NDArray[np.bool_]
    """By row and seat: whether the command was the player's own, and no stand-in's."""


def shard_text(layout: RowLayout, segments: Sequence[Segment]) -> dict[str, bytes]:
    """The contents of a shard's five files, by the log's name."""
    who = [f"{seat.name}.{key}" for seat in layout.seats for key in ("player", "origin")]
    groups = (layout.state, layout.physics, layout.behaviour, layout.rules, layout.commands)
    texts = {}
    for log, paths in zip(LOGS, groups, strict=True):
        about_players = log in ("behaviour", "commands")
        lines = [";".join(["match", "tick", *paths, *(who if about_players else ())]).encode()]
        for segment in segments:
            count = len(segment.rows)
            keys = [np.full(count, segment.match), segment.first_tick + np.arange(count)]
            columns = [*keys, *(_short(segment.rows[:, place]) for place in layout.places(paths))]
            # JSON is by far the quickest way to the shortest text of a million floats.
            numbers = msgspec.json.encode(list(zip(*(column.tolist() for column in columns), strict=True)))
            rows = numbers[2:-2].replace(b",", b";").split(b"];[")
            lines += map(bytes.__add__, rows, _origins(segment)) if about_players else rows
        texts[log] = b"\n".join(lines) + b"\n"
    return texts


def match_of(file: Path) -> int:
    """An imported match's number: a hash of the file, so a file imported twice stays on one side of a split."""
    with file.open("rb") as opened:
        return int(hashlib.file_digest(opened, "sha256").hexdigest()[:8], 16) >> 1


def _short(column: NDArray[np.float32]) -> NDArray[Any]:
    values = column.astype(np.float64)
    if (values == values.round()).all() and np.abs(values).max() < 2**53:
        return values.astype(np.int64)
    scale = 10.0 ** np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(values) + 1e-30)), 0, 12)
    return np.asarray((values * scale).round() / scale + 0.0)


def _origins(segment: Segment) -> Iterator[bytes]:
    # No separator, and nothing that a spreadsheet would run.
    names = [re.sub(r"^\W|[^\w#. -]", "_", name) for name in segment.players]
    cells = [[f";{name};{origin}".encode() for origin in ORIGINS] for name in names]
    by_seat = (
        [both[own] for own in seat] for both, seat in zip(cells, segment.genuine.T.tolist(), strict=True)
    )
    return map(b"".join, zip(*by_seat, strict=True))


class LogWriter:
    """Adds shards to a folder that holds no logs yet, or with `append`, logs of the same game."""

    def __init__(self, folder: Path, game: dict[str, Any], layout: RowLayout, append: bool = False) -> None:
        self.folder, self._manifest = folder, Manifest(VERSION, game, layout)
        known = _shards(folder)
        if known and not append:
            raise InputError(
                f"{folder} already holds logs; add to them with --append, or name another folder"
            )
        if known and (why := read_manifest(folder).layout.differs(layout)):
            raise InputError(f"the logs in {folder} were made for {why}")
        self.first_shard = max(known, default=-1) + 1
        self._is_new = not known

    def write(self, number: int, texts: dict[str, bytes]) -> None:
        """Write this writer's `number`th shard, from 0. Readers ignore a shard until its last file exists."""
        if self._is_new:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_document(self.folder / MANIFEST, self._manifest)
            self._is_new = False
        for log in reversed(LOGS):
            path = _file(self.folder, log, self.first_shard + number)
            (partial := path.with_suffix(".partial")).write_bytes(texts[log])
            partial.replace(path)

    def note_sources(self, seeds: Mapping[int, int], foreign: bool) -> None:
        """After an import, add what it knows of its matches to the manifest."""
        manifest = read_manifest(self.folder)
        manifest.seeds |= {str(match): seed for match, seed in seeds.items()}
        manifest.foreign |= foreign
        write_document(self.folder / MANIFEST, manifest)

    def take_back(self, count: int) -> None:
        """Remove the first `count` shards of this writer."""
        for number, log in itertools.product(range(count), LOGS):
            _file(self.folder, log, self.first_shard + number).unlink(missing_ok=True)


@contextlib.contextmanager
def open_logs(folder: Path, scene: Scene, layout: RowLayout, append: bool) -> Iterator[LogWriter]:
    """Lock a folder of logs and give its writer. Without the lock, two commands would number their shards alike."""
    with output_folder(folder, names=()):
        yield LogWriter(folder, scene.data()["game"], layout, append)


def _file(folder: Path, log: str, shard: int) -> Path:
    return folder / f"{log}-{shard:04}.csv"


def _shards(folder: Path) -> list[int]:
    found = (re.fullmatch(r"game_state-([0-9]{4,9})\.csv", path.name) for path in folder.glob("*.csv"))
    return sorted(int(match[1]) for match in found if match)


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} holds no logs (no {MANIFEST}); make some with `loopengine predictor record`"
        )
    return read_document(folder / MANIFEST, Manifest, VERSION)


def read_logs(folder: Path, layout: RowLayout) -> Iterator[Segment]:
    """Yield the segments in order. Only one is held in memory at a time."""
    pieces: list[Segment] = []
    for shard in _shards(folder):
        for piece in _read_shard(folder, shard, layout):
            if pieces and piece[:3] != (
                pieces[-1].match,
                pieces[-1].first_tick + len(pieces[-1].rows),
                pieces[-1].players,
            ):
                yield _joined(pieces)
                pieces = []
            pieces.append(piece)
    if not pieces:
        raise InputError(f"the logs in {folder} have no rows")
    yield _joined(pieces)


def _joined(pieces: Sequence[Segment]) -> Segment:
    rows, genuine = np.concatenate([p.rows for p in pieces]), np.concatenate([p.genuine for p in pieces])
    return pieces[0]._replace(rows=rows, genuine=genuine)


def _read_shard(folder: Path, shard: int, layout: RowLayout) -> Iterator[Segment]:
    """Read `game_state` and `commands`. The other three files only repeat parts of those."""
    who = [f"{seat.name}.{key}" for key in ("player", "origin") for seat in layout.seats]
    state_names, command_names = ("match", "tick", *layout.state), ("match", "tick", *layout.commands)
    states = CsvFile(_file(folder, "game_state", shard), state_names)
    commands = CsvFile(_file(folder, "commands", shard), command_names)
    command_blocks, seats = commands.blocks(command_names, who), len(layout.seats)
    apart = InputError(f"{states.path} and {commands.path.name} no longer hold the same matches and ticks")
    for state, _ in states.blocks(state_names):
        given, texts = next(command_blocks, (state[:0], state[:0]))
        if not np.array_equal(state[:, :2], given[:, :2]):
            raise apart
        rows = single_precision(np.hstack([state[:, 2:], given[:, 2:]]), layout, states.path)
        genuine = genuine_of(texts[:, seats:], commands.path)
        breaks = (np.diff(state[:, 0]) != 0) | (np.diff(state[:, 1]) != 1)
        for start, end in runs(breaks | (texts[1:, :seats] != texts[:-1, :seats]).any(1)):
            players = tuple(name.strip() for name in texts[start, :seats])
            yield Segment(
                int(state[start, 0]), int(state[start, 1]), players, rows[start:end], genuine[start:end]
            )
    if next(command_blocks, None):
        raise apart


def genuine_of(origins: NDArray[Any], path: Path) -> NDArray[np.bool_]:
    """For each cell of a file's origin columns, whether the command was the player's own."""
    meanings = {}
    for text in set(origins.ravel().tolist()):
        if (origin := text.strip().casefold()) not in ORIGINS:
            raise InputError(f'{path}: an origin is "player" or "substituted", not {text!r:.40}')
        meanings[text] = origin == "player"
    return np.array([meanings[text] for text in origins.ravel().tolist()]).reshape(origins.shape)


def single_precision(rows: Any, layout: RowLayout, source: object) -> NDArray[np.float32]:
    values = np.asarray(rows, np.float64)
    if len(odd := np.argwhere(~(np.abs(values) < 1e15))):
        row, place = odd[0]
        path, held = layout.columns[place], rows[row][place]
        cause = absent(path) if held is None else f'"{path}" is {held:g}; logs hold only numbers below 1e15'
        raise InputError(f"{source}: {cause}")
    return values.astype(np.float32)
