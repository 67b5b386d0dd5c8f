"""Logs from recordings, and from other programs' CSV files."""

import contextlib
import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loopengine import InputError, Scene, build_world, load_scene, suggest
from loopengine.recording.format import MAGIC
from loopengine.recording.replay import Replay, open_replay

from ..layout import SLOT_KEYS, Layout
from ..values import sensors_for
from .folder import SHARD_ROWS, LogWriter, Stretch, shard_text, single_precision
from .recording import Scribe
from .section import layout_of
from .sheets import Sheet
from .spans import runs


class Options(NamedTuple):
    scene: str | None = None
    set: Sequence[str] = ()
    columns: Mapping[str, str] = {}
    """By path, or `match`: a header, or a number that stands for a constant column."""
    rate: float | None = None
    players: Mapping[str, str] = {}
    append: bool = False


class _Source(NamedTuple):
    file: Path
    scene: Scene
    layout: Layout
    stretches: Iterator[Stretch]


def import_files(files: Sequence[Path], out: Path, options: Options) -> dict[str, Any]:
    """A bad file leaves the logs as they were."""
    for file in files:
        if not file.is_file():
            raise InputError(f"there is no file {file}")
    files = list({file.resolve(): file for file in files}.values())
    notes: list[str] = []
    sources = [_recording(file, options, notes) for file in files if _is_recording(file)]
    sources += _sheets([file for file in files if not _is_recording(file)], options)
    layout, seats = sources[0].layout, [seat.name for seat in sources[0].layout.seats]
    for source in sources:
        if why := source.layout.differs(layout):
            raise InputError(f"{source.file} was made for {why} as {sources[0].file} was")
    if stray := next((slot for slot in options.players if slot not in seats), None):
        raise InputError(f'--player: there is no player\'s slot "{stray}"{suggest(stray, seats)}')
    writer = LogWriter(out, sources[0].scene.data()["game"], layout, options.append)
    rows, matches, shards = 0, set(), 0
    try:
        for shards, stretches in enumerate(_shards(s for source in sources for s in source.stretches), 1):
            writer.write(shards - 1, shard_text(layout, stretches))
            rows += sum(len(stretch.rows) for stretch in stretches)
            matches |= {stretch.match for stretch in stretches}
    except BaseException:
        writer.take_back(shards)
        raise
    if not rows:
        raise InputError(f"there are no rows in {', '.join(map(str, files))}")
    return {"out": str(out), "rows": rows, "matches": len(matches), "shards": shards, "notes": notes}


def _shards(stretches: Iterable[Stretch]) -> Iterator[list[Stretch]]:
    shard, room = [], SHARD_ROWS
    for stretch in stretches:
        while len(stretch.rows):
            rows, genuine = stretch.rows, stretch.genuine
            shard.append(stretch._replace(rows=rows[:room], genuine=genuine[:room]))
            stretch = stretch._replace(
                first_tick=stretch.first_tick + room, rows=rows[room:], genuine=genuine[room:]
            )
            if not (room := room - len(shard[-1].rows)):
                yield shard
                shard, room = [], SHARD_ROWS
    if shard:
        yield shard


def _is_recording(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(MAGIC)) == MAGIC or file.suffix.lower() == ".rec"


def _match_of(file: Path) -> int:
    """By content, so that a match imported twice cannot land on both sides of a split."""
    with file.open("rb") as opened:
        return int(hashlib.file_digest(opened, "sha256").hexdigest()[:8], 16) >> 1


def _recording(file: Path, options: Options, notes: list[str]) -> _Source:
    replay = open_replay(file, options.scene)
    recorded, brains = replay.recording.header.scene, replay.recording.header.scene.get("brains")
    brains = (
        {slot: held for slot, held in brains.items() if isinstance(held, dict)}
        if isinstance(brains, dict)
        else {}
    )
    if options.scene:
        given = load_scene(options.scene, set=options.set).data()
        data = given | {"game": replay.scene.data()["game"], "tick_rate": replay.scene.tick_rate}
    else:
        # Only the slots' wiring is wanted. Their brains may be code, which a recording must never bring in.
        wired = {slot: {key: held[key] for key in SLOT_KEYS & held.keys()} for slot, held in brains.items()}
        data = replay.scene.data() | {
            "brains": {slot: wiring | {"type": "idle"} for slot, wiring in wired.items()},
            "predictor": recorded.get("predictor"),
        }
    scene = load_scene(data, set=() if options.scene else options.set, trusted=options.scene is not None)
    layout = layout_of(scene)
    labels = {slot: str(held.get("label") or held.get("type")) for slot, held in brains.items()}
    players = [{**labels, **options.players}.get(seat.name, seat.name) for seat in layout.seats]
    notes += (
        [f"{file} is cut short; its first {replay.ticks} ticks are imported."] if replay.cut_short else []
    )
    return _Source(file, scene, layout, _replayed(replay, layout, _match_of(file), players))


def _replayed(replay: Replay, layout: Layout, match: int, players: Sequence[str]) -> Iterator[Stretch]:
    scribe = Scribe(layout, replay.world)
    for tick, decisions in replay.play():
        scribe.note(tick, decisions)
        if len(scribe) == SHARD_ROWS or tick == replay.ticks - 1:
            yield scribe.take(match, players)


def _sheets(files: Sequence[Path], options: Options) -> Iterator[_Source]:
    """Files follow one another, or stand side by side until they hold every column between them."""
    if not files:
        return
    scene = load_scene(options.scene or "pong", set=options.set)
    layout = layout_of(scene)
    known = [*layout.columns, "match", *(f"{seat.name}.origin" for seat in layout.seats)]
    if stray := next((path for path in options.columns if path not in known), None):
        raise InputError(f'--column: "{stray}" is not logged{suggest(stray, known)}')
    headers = {path: options.columns.get(path, path) for path in known}
    group: list[Sheet] = []
    for file in files:
        group.append(Sheet(file, list(headers.values())))
        homes = {path: next((s for s in group if s.has(header)), None) for path, header in headers.items()}
        wanted = [*layout.columns, *options.columns]
        missing = [path for path in wanted if not homes[path] and _constant(headers[path]) is None]
        if not missing:
            yield _Source(group[0].path, scene, layout, _resampled(scene, layout, homes, headers, options))
            group = []
    if group:
        raise InputError(
            f'{", ".join(str(sheet.path) for sheet in group)}: not a recording, and no column "{headers[missing[0]]}"; '
            f"give --column {missing[0]}=HEADER{suggest(headers[missing[0]], [n for s in group for n in s.header])}"
        )


def _constant(header: str) -> float | None:
    with contextlib.suppress(ValueError):
        return float(header) if math.isfinite(float(header)) else None
    return None


def _columns(homes: Mapping[str, Sheet | None], headers: Mapping[str, str]) -> dict[str, NDArray[Any]]:
    found: dict[str, NDArray[Any]] = {}
    lengths = {}
    for sheet in dict.fromkeys(filter(None, homes.values())):
        paths = [path for path, home in homes.items() if home is sheet]
        texts = [path for path in paths if path == "match" or path.endswith(".origin")]
        numbers = [path for path in paths if path not in texts]
        if not (blocks := list(sheet.blocks([headers[p] for p in numbers], [headers[p] for p in texts]))):
            raise InputError(f"{sheet.path} has no rows")
        for names, parts in zip((numbers, texts), zip(*blocks, strict=True), strict=True):
            found |= zip(names, np.concatenate(parts).T, strict=True)
        lengths[str(sheet.path)] = len(found[paths[0]])
    if len(set(lengths.values())) != 1:
        raise InputError(f"files that share the columns must have as many rows each, not {lengths}")
    return found


def _resampled(
    scene: Scene,
    layout: Layout,
    homes: Mapping[str, Sheet | None],
    headers: Mapping[str, str],
    options: Options,
) -> Iterator[Stretch]:
    found = _columns(homes, headers)
    file, count = next(filter(None, homes.values())).path, len(next(iter(found.values())))
    rows = np.stack([found.get(path, np.full(count, _constant(headers[path]))) for path in layout.columns], 1)
    origins = [found.get(f"{seat.name}.origin", ["player"] * count) for seat in layout.seats]
    genuine = np.array([[text.strip().casefold() == "player" for text in seat] for seat in origins]).T
    fields = sensors_for(layout, build_world(scene).game.state).fields
    smooth = np.array([fields[path].kind is float and path in layout.physics for path in layout.columns])
    smooth[layout.places(layout.velocity.values())] = False
    marks = rows[:, layout.places(layout.rally)]
    # Without a column for the match, a new one begins where a count of rallies falls.
    breaks = (
        found["match"][1:] != found["match"][:-1] if "match" in found else (marks[1:] < marks[:-1]).any(1)
    )
    players = tuple(options.players.get(seat.name, f"{file.stem}-{seat.name}") for seat in layout.seats)
    first_match, step = _match_of(file), (options.rate or layout.tick_rate) / layout.tick_rate
    for number, (start, end) in enumerate(runs(np.asarray(breaks))):
        times = start + np.arange(int((end - 1 - start) / step + 1e-9) + 1) * step
        early, late = np.floor(times + 1e-9).astype(int), np.ceil(times - 1e-9).astype(int)
        same_rally = (marks[early] == marks[late]).all(1)
        # A row's commands and velocities are those that led up to it, so between rows it is the later one's.
        between = np.where(
            smooth, rows[early] + (times - early)[:, None] * (rows[late] - rows[early]), rows[late]
        )
        ticks = single_precision(np.where(same_rally[:, None], between, rows[early]), file)
        yield Stretch(first_match + number, 0, players, ticks, genuine[late])
