"""Plays the twin, its baselines and users' fallbacks through the same outages, and collects their predictions."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from loopengine import InputError, Scene, load_scene

from ..card import REFERENCE, WARM_UP, shipped_folder
from ..layout import SLOT_KEYS, RowLayout
from ..logs.folder import Manifest, Segment, read_logs, read_manifest
from ..playing.forecast import forecast, forecast_with_paddles
from ..playing.history import History
from ..playing.models import Models, open_models
from ..playing.network import Floats
from ..settings import PredictorSettings
from .baselines import ReferenceModel, dead_reckoning, open_reference
from .outages import (
    OutagePlayer,
    SampledOutage,
    by_segment,
    draw_outages,
    held_commands,
    rows_around,
    starting_worlds,
)
from .replay_validation import validate_outages

HORIZONS = (100, 200, 500, 1000, 2000)
MAX_ROWS = 500_000
BASELINES = ("repeat", "decay", "idle", "follow", "goal")
_BATCH = 256
"""Outages that are forecast at once, which bounds the memory."""


@dataclass
class ScoringRun:
    """All predictions as [outage, tick, column], with the logs' own in `truth`."""

    layout: RowLayout
    segments: Sequence[Segment]
    outages: Sequence[SampledOutage]
    truth: Floats
    fallbacks: dict[str, Floats] = field(default_factory=dict)
    forecasts: dict[str, Floats | None] = field(default_factory=dict)
    """Of the ball, with the paddles predicted too. None where there is no such model."""
    with_paddles: dict[str, Floats | None] = field(default_factory=dict)
    """Given the players' true bodies. Empty if `ball` is nothing but those."""
    notes: list[str] = field(default_factory=list)


def run_scoring(
    folder: Path,
    models_folder: Path | None = None,
    predictors: Mapping[str, str] | None = None,
    *,
    scene: str | None = None,
    count: int = 600,
    seed: int = 0,
    progress: Callable[[str, int, int], object] = lambda *_: None,
) -> ScoringRun:
    manifest = read_manifest(folder)
    layout = manifest.layout
    models = open_models(models_folder or shipped_folder(layout.game))
    waived = _waived(models.layout, layout, folder, scene)
    game = _game(manifest, folder, scene)
    lstm = {"type": "twin", "models": models.folder, "sensors": list(layout.columns), "any_settings": waived}
    fallbacks = _fallback_scenes(
        game, layout, {"lstm": lstm, **{name: name for name in BASELINES}}, predictors or {}
    )
    segments, has_more = _first_rows(read_logs(folder, layout))
    if not (outages := draw_outages(layout, segments, count, seed)):
        raise InputError(f"the logs in {folder} have no two rows in a row of players' own play")
    ticks = layout.ticks(HORIZONS[-1])
    outages, notes = validate_outages(
        game, manifest, segments, outages, ticks, _sensed(fallbacks, predictors or {})
    )
    scoring = ScoringRun(layout, segments, outages, rows_around(segments, outages, 0, ticks), notes=notes)
    if has_more:
        scoring.notes.append(f"Only the first {MAX_ROWS:,} rows of the logs are scored.")
    if known := {segment.match for segment in segments}.intersection(models.card.matches):
        scoring.notes.append(
            f"The twin was trained on {len(known)} of these matches, which flatters it. "
            "Record others with another --seed."
        )
    starts = starting_worlds(game, layout, segments, outages)
    for done, (name, scenes) in enumerate(fallbacks.items()):
        progress("scoring", done, len(fallbacks) + 1)
        scoring.fallbacks[name] = _stand_in(scoring, scenes, starts, ticks)
    progress("scoring", len(fallbacks), len(fallbacks) + 1)
    _forecast(scoring, models, _reference(scoring, models_folder), ticks)
    scoring.forecasts["physics"] = held_commands(game, layout, starts.values(), ticks)
    return scoring


def _waived(trained: RowLayout, logged: RowLayout, folder: Path, scene: str | None) -> list[str]:
    """The models' settings that may differ, according to the logs or the scene. InputError if another one differs."""
    named = load_scene(scene).section("predictor", PredictorSettings).any_settings if scene else ()
    waived = [key for key in trained.settings if key in named or key not in logged.settings]
    settings = logged.settings | {key: trained.settings[key] for key in waived}
    if why := trained.differs(msgspec.structs.replace(logged, settings=settings)):
        key = trained.other_setting(logged.game, settings)
        advice = (
            f"If {key} makes no difference to play, give a --scene with `any_settings: [{key}]` under `predictor:`. "
            "Otherwise retrain"
            if key
            else "Retrain"
        )
        raise InputError(
            f"the twin's models were made for {why}. {advice}: `loopengine predictor train {folder} --out models`, "
            "and then give --models models"
        )
    return waived


def _game(manifest: Manifest, folder: Path, scene: str | None) -> Scene:
    """The scene to score in, with no brains. Logs are data, so without `scene` only an installed game is loaded."""
    source = {"game": manifest.game, "tick_rate": manifest.layout.tick_rate}
    if scene is None:
        try:
            return load_scene(source, trusted=False)
        except InputError as error:
            raise InputError(f"{folder}: {error}") from None
    given, layout = load_scene(scene), manifest.layout
    # As in a replay, the settings are those of the logs, and code and files are where the scene says.
    logged = {
        f"game.{key}": layout.settings[key]
        for key, held in given.settings
        if key in layout.settings and not isinstance(held, Path)
    }
    if why := layout.misfit(given.game.__name__, layout.settings, layout.tick_rate):
        raise InputError(f"the logs in {folder} were made for {why}")
    given = load_scene(given, set=logged | {"tick_rate": layout.tick_rate})
    return load_scene(given, set={f"brains.{slot}": None for slot in given.brains})


def _fallback_scenes(
    game: Scene, layout: RowLayout, ours: Mapping[str, Any], theirs: Mapping[str, str]
) -> dict[str, list[Scene]]:
    """For each fallback's name, one scene a seat in which it is that seat's fallback."""
    if taken := theirs.keys() & {*ours, "twin", "reference", "dead_reckoning", "physics"}:
        raise InputError(f'--predictor: the name "{taken.pop()}" is taken by one of ours')
    fallbacks = {}
    for name, brain in {**ours, **theirs}.items():
        preset = str(Path(brain).resolve()) if name in theirs and Path(brain).is_file() else brain
        try:
            fallbacks[name] = [_fallback_scene(game, seat.name, seat.slot, preset) for seat in layout.seats]
        except InputError as error:
            if name in theirs:
                cause = re.sub(r"^--set \S+ ", "", str(error))
                raise InputError(f"--predictor {name}: {cause}") from None
            # Only some games have these presets.
            if name not in ("follow", "goal"):
                raise
    return fallbacks


def _fallback_scene(game: Scene, name: str, slot: Mapping[str, Any], fallback: Any) -> Scene:
    inherited = {key: held for key, held in slot.items() if key in SLOT_KEYS}
    changes = {f"brains.{name}": {**inherited, "type": "idle", "fallback": fallback}}
    # Only a brain in this thread can be rewound.
    return load_scene(game, set=changes | {f"brains.{name}.fallback.executor": "inline"})


def _sensed(fallbacks: Mapping[str, Sequence[Scene]], theirs: Container[str]) -> dict[str, str | None]:
    """Each path that a fallback senses, with the user's predictor that needs it. Our baselines need none."""
    return {
        sensor.path: name if name in theirs else None
        for name, scenes in fallbacks.items()
        for scene in scenes
        for spec in scene.brains.values()
        if spec.fallback
        for sensor in spec.fallback.slot.sensors
    }


def _first_rows(segments: Iterable[Segment]) -> tuple[list[Segment], bool]:
    """The segments of the first `MAX_ROWS` rows, and whether more rows follow."""
    first, left = [], MAX_ROWS
    for segment in segments:
        if left:
            first.append(segment._replace(rows=segment.rows[:left], genuine=segment.genuine[:left]))
        if (left := left - len(segment.rows)) < 0:
            return first, True
    return first, False


def _stand_in(
    scoring: ScoringRun, scenes: Sequence[Scene], starts: Mapping[SampledOutage, Any], ticks: int
) -> Floats:
    played = {}
    for seat, scene in enumerate(scenes):
        player = OutagePlayer(scene, scoring.layout, seat)
        with player.engine:
            for index, outages in by_segment(outage for outage in scoring.outages if outage.seat == seat):
                own = {outage: starts[outage] for outage in outages}
                for outage, rows in zip(own, player.play(scoring.segments[index], own, ticks), strict=True):
                    played[outage] = np.array(rows, np.float32)
    return np.stack([played[outage] for outage in scoring.outages])


def _reference(scoring: ScoringRun, folder: Path | None) -> ReferenceModel | None:
    if folder and (folder / REFERENCE).is_file():
        reference = open_reference(folder)
        if why := reference.layout.differs(scoring.layout):
            raise InputError(f"the reference network in {folder} was made for {why}")
        return reference
    shipped = shipped_folder(scoring.layout.game)
    if (shipped / REFERENCE).is_file() and not (reference := open_reference(shipped)).layout.differs(
        scoring.layout
    ):
        scoring.notes += [f"{folder} has no reference network, so the shipped one is used."] if folder else []
        return reference
    scoring.notes.append(
        "There is no reference network for this game; train one with --architecture reference."
    )
    return None


def _forecast(scoring: ScoringRun, models: Models, reference: ReferenceModel | None, ticks: int) -> None:
    before = max(WARM_UP, reference.rows_needed if reference else 0)
    past, histories = rows_around(scoring.segments, scoring.outages, before, 0), _histories(scoring, models)
    layout, truth, recent = scoring.layout, scoring.truth, past[:, -WARM_UP:]

    def batched(predict: Callable[[slice], Floats]) -> Floats:
        return np.concatenate([predict(slice(at, at + _BATCH)) for at in range(0, len(past), _BATCH)])

    reckoned = dead_reckoning(layout, past, ticks)
    scoring.forecasts = {
        "twin": batched(lambda part: forecast(models, recent[part], list(islice(histories, _BATCH)), ticks)),
        "reference": batched(lambda part: reference.forecast(past[part], ticks)) if reference else None,
        "dead_reckoning": reckoned,
    }
    if set(layout.ball) <= set(layout.behaviour):
        return
    scoring.with_paddles = {
        "twin": batched(lambda part: forecast_with_paddles(models, recent[part], truth[part])),
        "reference": batched(lambda part: reference.forecast(past[part], ticks, truth[part]))
        if reference
        else None,
        "dead_reckoning": reckoned,
    }


def _histories(scoring: ScoringRun, models: Models) -> Iterator[list[History]]:
    """What the twin has seen of each player when each outage begins."""
    for index, outages in by_segment(scoring.outages):
        seats, seen = [History(models, seat) for seat in range(len(scoring.layout.seats))], 0
        for outage in outages:
            for row in scoring.segments[index].rows[seen : outage.row + 1].tolist():
                for history in seats:
                    history.add(row)
            yield [history.copy(history.seat) for history in seats]
            seen = outage.row + 1
