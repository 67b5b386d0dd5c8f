"""Trained networks, loaded once for all rooms of a process. Threads may share them: a session keeps no state."""

import functools
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from loopengine import Context, InputError
from loopengine.plugin import suggest

from ...onnx.session import Device
from ..card import TWIN, TWIN_VERSION, TwinCard, shipped_folder
from ..coding import PathCoding
from ..documents import read_document
from .behaviour import AdaptiveModel, BehaviourModel
from .choices import Choices
from .network import Floats, TwinNetwork
from .simple import SimpleStandIns
from .version_1 import Version1Model

Memory = dict[str, Floats]
"""The state of the physics and rules LSTMs. It starts empty."""


class Models:
    """A folder's networks. `step` runs the physics and rules networks and joins their outputs into a state."""

    def __init__(self, folder: Path, device: Device) -> None:
        self._files = [folder / TWIN]
        self.folder, self._device = folder, device
        self.card = card = read_document(folder / TWIN, TwinCard, TWIN_VERSION)
        self.layout = layout = card.layout
        self.choices = Choices(card.choices, card.effects or [])
        self.coding = PathCoding(layout, card.choices, card.continuous, card.effects, card.units)
        self.simple = SimpleStandIns(self.coding, card.scaling, self.choices.rest)
        kind = Version1Model if card.version == 1 else AdaptiveModel
        self.behaviour: BehaviourModel = kind(self.coding, self._open)
        width = len(layout.columns)
        self._dynamics = {
            name: self._open(name, rows=width, memory=None)
            for name, paths in (("physics", layout.physics), ("rules", layout.rules))
            if paths
        }
        self.local = threading.local()
        """Holds each thread's shared `InferenceBatcher`."""

    def files(self) -> list[Path]:
        return self._files

    def step(self, rows: Floats, memory: Memory) -> tuple[Floats, Memory]:
        """Predict the next state from each row: a state, then the coming tick's commands. Shape [game, tick,
        column].
        """
        parts, after = [], {}
        for name, network in self._dynamics.items():
            before = memory[name] if memory else np.zeros((len(rows), network.widths["memory"]), np.float32)
            part, after[name] = network.run({"rows": rows, "memory": before})
            parts.append(part)
        return np.concatenate(parts, -1), after

    def paired(self, rows: Floats) -> Floats:
        """Consecutive rows of logs as `step` takes them: each state with the commands of the next row."""
        width = len(self.layout.state)
        return np.concatenate([rows[..., :-1, :width], rows[..., 1:, width:]], -1)

    def _open(self, name: str, **inputs: int | None) -> TwinNetwork:
        self._files.append(self.folder / f"{name}.onnx")
        return TwinNetwork(self._files[-1], inputs, self._device)


def open_models(folder: Path, device: Device = "cpu") -> Models:
    card = folder / TWIN
    if not card.is_file():
        raise InputError(
            f"{card.parent} holds no twin (no {TWIN}); make one with `loopengine predictor train`"
        )
    return _opened(card.parent.resolve(), card.stat().st_mtime_ns, device)


@functools.lru_cache(maxsize=8)
def _opened(folder: Path, _saved: int, device: Device) -> Models:
    return Models(folder, device)


def load_models(
    folder: Path | None, context: Context, any_settings: Sequence[str] = (), device: Device = "cpu"
) -> Models:
    """The models in a folder, or the shipped ones. Models that were made for another game are refused."""
    models = open_models(folder or shipped_folder(context.game), device)
    settings = dict(context.game_settings)
    layout = models.layout
    for name in any_settings:
        if name not in settings:
            raise InputError(f'any_settings: the game has no setting "{name}"{suggest(name, settings)}')
        settings[name] = layout.settings.get(name)
    if why := layout.misfit(context.game, settings, context.tick_rate):
        key = layout.other_setting(context.game, settings)
        waived = ", ".join([*any_settings, key or ""])
        advice = (
            f"If {key} makes no difference to play, give this brain `any_settings: [{waived}]`. Otherwise use"
            if key
            else "Use"
        )
        raise InputError(
            f"the twin's models{f' in {folder}' if folder else ''} were made for {why}. {advice} another fallback, "
            "such as repeat, or retrain: `loopengine predictor record SCENE --rows 100000 --out logs` with "
            "these settings, `loopengine predictor train logs --out models`, then `fallback: models/lstm.yaml`"
        )
    return models
