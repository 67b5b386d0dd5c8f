"""Closed-loop errors of the twin, its baselines and any other fallback, on the same outages."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from loopengine import InputError, Scene, load_scene

from ..card import REFERENCE, SHIPPED, WARM_UP
from ..layout import SLOT_KEYS, Layout
from ..logs.folder import Manifest, Stretch, read_logs, read_manifest
from ..playing.forecast import forecast, forecast_with_paddles
from ..playing.imitator import Imitator
from ..playing.models import Floats, Models, open_models
from ..playing.questions import Queue
from ..settings import PredictorSettings
from .baselines import ReferenceModel, dead_reckoning, open_reference
from .outages import Outage, Stage, by_stretch, draw_outages, rows_around
from .vetting import vet

HORIZONS = (100, 200, 500, 1000, 2000)
MAX_ROWS = 500_000
BASELINES = ("repeat", "decay", "idle", "follow")
_BATCH = 256
"""Outages that are forecast at once, which bounds the memory."""


@dataclass
class Trial:
    """All predictions as [outage, tick, column], with the logs' own in `truth`."""

    layout: Layout
    stretches: Sequence[Stretch]
    outages: Sequence[Outage]
    truth: Floats
    fallbacks: dict[str, Floats] = field(default_factory=dict)
    forecasts: dict[str, Floats | None] = field(default_factory=dict)
    """Of the ball, with the paddles predicted too. None where there is no such model."""
    with_paddles: dict[str, Floats | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def run_trial(
    folder: Path,
    models_folder: Path | None = None,
    predictors: Mapping[str, str] | None = None,
    *,
    scene: str | None = None,
    count: int = 600,
    seed: int = 0,
    progress: Callable[[str, int, int], object] = lambda *_: None,
) -> Trial:
    manifest, models = read_manifest(folder), open_models(models_folder)
    layout = manifest.layout
    waived = _waived(models.layout, layout, folder, scene)
    game = _game(manifest, folder, scene)
    lstm = {"type": "twin", "models": models.folder, "sensors": list(layout.columns), "any_settings": waived}
    casts = _casts(game, layout, {"lstm": lstm, **{name: name for name in BASELINES}}, predictors or {})
    stretches = list(_first_rows(read_logs(folder, layout)))
    if not (outages := draw_outages(layout, stretches, count, seed)):
        raise InputError(f"the logs in {folder} have no two rows in a row of players' own play")
    ticks = layout.ticks(HORIZONS[-1])
    outages, notes = vet(game, manifest, stretches, outages, ticks, _sensed(casts, predictors or {}))
    trial = Trial(layout, stretches, outages, rows_around(stretches, outages, 0, ticks), notes=notes)
    if known := {stretch.match for stretch in stretches}.intersection(models.card.matches):
        trial.notes.append(
            f"The twin was trained on {len(known)} of these matches, which flatters it. "
            "Record others with another --seed."
        )
    for done, (name, scenes) in enumerate(casts.items()):
        progress("scoring", done, len(casts) + 1)
        trial.fallbacks[name] = _stand_in(trial, scenes, ticks)
    progress("scoring", len(casts), len(casts) + 1)
    _forecast(trial, models, _reference(trial, models_folder), ticks)
    return trial


def _waived(trained: Layout, logged: Layout, folder: Path, scene: str | None) -> list[str]:
    """The models' settings that make no difference, by the logs or the scene. InputError if the rest do not fit."""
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
    """Logs are data, so by themselves they can name only an installed game."""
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


def _casts(
    game: Scene, layout: Layout, ours: Mapping[str, Any], theirs: Mapping[str, str]
) -> dict[str, list[Scene]]:
    """For each fallback, a scene for each seat."""
    if taken := theirs.keys() & {*ours, "twin", "reference", "dead_reckoning"}:
        raise InputError(f'--predictor: the name "{taken.pop()}" is taken by one of ours')
    casts = {}
    for name, brain in {**ours, **theirs}.items():
        preset = str(Path(brain).resolve()) if name in theirs and Path(brain).is_file() else brain
        try:
            casts[name] = [_cast(game, seat.name, seat.slot, preset) for seat in layout.seats]
        except InputError as error:
            if name in theirs:
                cause = re.sub(r"^--set \S+ ", "", str(error))
                raise InputError(f"--predictor {name}: {cause}") from None
            # Only some games have a ball to follow.
            if name != "follow":
                raise
    return casts


def _cast(game: Scene, name: str, slot: Mapping[str, Any], fallback: Any) -> Scene:
    inherited = {key: held for key, held in slot.items() if key in SLOT_KEYS}
    changes = {f"brains.{name}": {**inherited, "type": "idle", "fallback": fallback}}
    # Only a brain in this thread can be rewound.
    return load_scene(game, set=changes | {f"brains.{name}.fallback.executor": "inline"})


def _sensed(casts: Mapping[str, Sequence[Scene]], theirs: Container[str]) -> dict[str, str | None]:
    """Our baselines inherit the player's sensors and do not look at them. The user's predictors come last."""
    return {
        sensor.path: name if name in theirs else None
        for name, scenes in casts.items()
        for scene in scenes
        for spec in scene.brains.values()
        if spec.fallback
        for sensor in spec.fallback.slot.sensors
    }


def _first_rows(stretches: Iterable[Stretch]) -> Iterator[Stretch]:
    left = MAX_ROWS
    for stretch in stretches:
        yield stretch._replace(rows=stretch.rows[:left], genuine=stretch.genuine[:left])
        if (left := left - len(stretch.rows)) <= 0:
            return


def _stand_in(trial: Trial, scenes: Sequence[Scene], ticks: int) -> Floats:
    played = {}
    for seat, scene in enumerate(scenes):
        stage = Stage(scene, trial.layout, seat)
        with stage.engine:
            for index, outages in by_stretch(outage for outage in trial.outages if outage.seat == seat):
                for outage, rows in zip(
                    outages, stage.play(trial.stretches[index], outages, ticks), strict=True
                ):
                    played[outage] = np.array(rows, np.float32)
    return np.stack([played[outage] for outage in trial.outages])


def _reference(trial: Trial, folder: Path | None) -> ReferenceModel | None:
    if folder and (folder / REFERENCE).is_file():
        reference = open_reference(folder)
        if why := reference.layout.differs(trial.layout):
            raise InputError(f"the reference network in {folder} was made for {why}")
        return reference
    if not (reference := open_reference(SHIPPED)).layout.differs(trial.layout):
        trial.notes += [f"{folder} has no reference network, so the shipped one is used."] if folder else []
        return reference
    trial.notes.append(
        "There is no reference network for this game; train one with --architecture reference."
    )
    return None


def _forecast(trial: Trial, models: Models, reference: ReferenceModel | None, ticks: int) -> None:
    before = max(WARM_UP, reference.rows_needed if reference else 0)
    past, histories = rows_around(trial.stretches, trial.outages, before, 0), _histories(trial, models)
    truth, recent = trial.truth, past[:, -WARM_UP:]

    def batched(predict: Callable[[slice], Floats]) -> Floats:
        return np.concatenate([predict(slice(at, at + _BATCH)) for at in range(0, len(past), _BATCH)])

    reckoned = dead_reckoning(trial.layout, past, ticks)
    trial.forecasts = {
        "twin": batched(lambda part: forecast(models, recent[part], histories[part], ticks)),
        "reference": batched(lambda part: reference.forecast(past[part], ticks)) if reference else None,
        "dead_reckoning": reckoned,
    }
    trial.with_paddles = {
        "twin": batched(lambda part: forecast_with_paddles(models, recent[part], truth[part])),
        "reference": batched(lambda part: reference.forecast(past[part], ticks, truth[part]))
        if reference
        else None,
        "dead_reckoning": reckoned.copy(),
    }
    # `ball` may include the players' bodies, and then all are given them alike.
    bodies = trial.layout.places(trial.layout.behaviour)
    for rows in trial.with_paddles.values():
        if rows is not None:
            rows[..., bodies] = truth[..., bodies]


def _histories(trial: Trial, models: Models) -> list[Any]:
    """What a twin has seen when each outage begins."""
    histories = []
    for index, outages in by_stretch(trial.outages):
        watcher, stretch, seen = Imitator(models, 0, Queue(models)), trial.stretches[index], 0
        for outage in outages:
            rows = stretch.rows[seen : outage.row + 1].tolist()
            for tick, row in enumerate(rows, stretch.first_tick + seen + 1):
                watcher.see(row, tick)
            histories.append(watcher.snapshot())
            seen = outage.row + 1
    return histories
