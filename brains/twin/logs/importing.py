"""Logs from recordings, and from other programs' CSV files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from loopengine import InputError, Scene, load_scene
from loopengine.plugin import MAGIC, Replay, open_replay, suggest

from ..layout import SLOT_KEYS, RowLayout
from .csv_import import CsvImporter, CsvOptions
from .folder import SHARD_ROWS, LogWriter, Segment, match_of, open_logs, shard_text
from .recording import RowLogger
from .section import layout_of


class ImportOptions(NamedTuple):
    scene: str | None = None
    set: Sequence[str] = ()
    players: Mapping[str, str] = {}
    """By slot, who played."""
    append: bool = False
    csv: CsvOptions = CsvOptions()


class _ImportedFile(NamedTuple):
    file: Path
    scene: Scene
    layout: RowLayout
    segments: Iterator[Segment]
    seeds: Mapping[int, int] = {}
    """By match. CSV files have none."""


def import_files(files: Sequence[Path], out: Path, options: ImportOptions) -> dict[str, Any]:
    """Import all the files or none: after an error, the logs are as they were."""
    for file in files:
        if not file.is_file():
            raise InputError(f"there is no file {file}")
    files = list({file.resolve(): file for file in files}.values())
    notes: list[str] = []
    sources = [_recording(file, options, notes) for file in files if _is_recording(file)]
    sources += _csv_files([file for file in files if not _is_recording(file)], options, notes)
    layout, seats = sources[0].layout, [seat.name for seat in sources[0].layout.seats]
    for source in sources:
        if why := source.layout.differs(layout):
            raise InputError(f"{source.file} was made for {why} as {sources[0].file} was")
    if stray := next((slot for slot in options.players if slot not in seats), None):
        raise InputError(f'--player: there is no player\'s slot "{stray}"{suggest(stray, seats)}')
    with open_logs(out, sources[0].scene, layout, options.append) as writer:
        return {"out": str(out), **_write(writer, layout, sources), "notes": notes}


def _write(writer: LogWriter, layout: RowLayout, sources: Sequence[_ImportedFile]) -> dict[str, int]:
    rows, matches, shards = 0, set(), 0
    try:
        for shards, segments in enumerate(_shards(s for source in sources for s in source.segments), 1):
            writer.write(shards - 1, shard_text(layout, segments))
            rows += sum(len(segment.rows) for segment in segments)
            matches |= {segment.match for segment in segments}
    except BaseException:
        writer.take_back(shards)
        raise
    if not rows:
        raise InputError(f"there are no rows in {', '.join(str(source.file) for source in sources)}")
    seeds = {match: seed for source in sources for match, seed in source.seeds.items()}
    writer.note_sources(seeds, foreign=not all(source.seeds for source in sources))
    return {"rows": rows, "matches": len(matches), "shards": shards}


def _shards(segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    shard, room = [], SHARD_ROWS
    for segment in segments:
        while len(segment.rows):
            rows, genuine = segment.rows, segment.genuine
            shard.append(segment._replace(rows=rows[:room], genuine=genuine[:room]))
            segment = segment._replace(
                first_tick=segment.first_tick + room, rows=rows[room:], genuine=genuine[room:]
            )
            if not (room := room - len(shard[-1].rows)):
                yield shard
                shard, room = [], SHARD_ROWS
    if shard:
        yield shard


def _is_recording(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(MAGIC)) == MAGIC or file.suffix.lower() == ".rec"


def _recording(file: Path, options: ImportOptions, notes: list[str]) -> _ImportedFile:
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
    unnamed = [labels.get(seat.name) for seat in layout.seats if seat.name not in options.players]
    if "net" in recorded:
        # Clients are different players, even where the recording gives them one label.
        labels = {
            slot: f"{label}-{slot}" if unnamed.count(label) > 1 else label for slot, label in labels.items()
        }
    players = [{**labels, **options.players}.get(seat.name, seat.name) for seat in layout.seats]
    notes += (
        [f"{file} is cut short; its first {replay.ticks} ticks are imported."] if replay.cut_short else []
    )
    match = match_of(file)
    return _ImportedFile(
        file, scene, layout, _replayed(replay, layout, match, players), {match: replay.world.seed}
    )


def _replayed(replay: Replay, layout: RowLayout, match: int, players: Sequence[str]) -> Iterator[Segment]:
    logger = RowLogger(layout, replay.world)
    for tick, decisions in replay.play():
        logger.note(tick, decisions)
        if len(logger) == SHARD_ROWS or tick == replay.ticks - 1:
            yield logger.take(match, players)


def _csv_files(files: Sequence[Path], options: ImportOptions, notes: list[str]) -> Iterator[_ImportedFile]:
    if files:
        scene = load_scene(options.scene or "pong", set=options.set)
        layout = layout_of(scene)
        importer = CsvImporter(scene, layout, options.csv, options.players)
        for sheets in importer.side_by_side(files):
            yield _ImportedFile(sheets[0].path, scene, layout, importer.segments(sheets, notes))
