"""Trained networks, loaded once for all rooms of a process. Threads may share them: a session keeps no state."""

import functools
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopengine import Context, InputError
from loopengine.plugin import suggest

from ...onnx.session import Device, open_session
from ..card import SHIPPED, TWIN, VERSION, TwinCard
from ..documents import read_document
from .choices import Choices

Floats = NDArray[np.float32]
Memory = dict[str, Floats]
"""The state of the physics and rules LSTMs. It starts empty."""


class TwinNetwork:
    """One ONNX network, checked against the inputs that the twin gives it."""

    def __init__(self, path: Path | bytes, inputs: dict[str, int | None], device: Device = "cpu") -> None:
        """`inputs` are those that it must have, each with the size of its last axis where that is known."""
        session = open_session(path, device)
        self.widths: dict[str, Any] = {tensor.name: tensor.shape[-1] for tensor in session.get_inputs()}
        if self.widths.keys() != inputs.keys() or any(
            n not in (None, self.widths[k]) for k, n in inputs.items()
        ):
            raise InputError(f"{path!s} does not belong with the other files of its folder; train them again")
        self.run = functools.partial(session.run, [tensor.name for tensor in session.get_outputs()])


class Models:
    """A folder's networks. `step` runs the physics and rules networks and joins their outputs into a state."""

    def __init__(self, folder: Path, device: Device) -> None:
        self.folder, self._device = folder, device
        self.card = read_document(folder / TWIN, TwinCard, VERSION)
        self.layout = layout = self.card.layout
        self.choices = Choices(self.card.choices, self.card.effects or [])
        width = len(layout.columns)
        self.habits = self._open("habits", stacks=width, seat=None, present=None)
        self.behaviour = self._open("behaviour", stacks=width, seat=None, memory=None)
        self.intent = self._open("intent", stack=width, seat=None, memory=None, habits=None, choice=None)
        self._dynamics = {
            name: self._open(name, rows=width, memory=None)
            for name, paths in (("physics", layout.physics), ("rules", layout.rules))
            if paths
        }
        self.local = threading.local()
        """Holds each thread's shared `InferenceBatcher`."""

    def files(self) -> list[Path]:
        names = ("habits", "behaviour", "intent", *self._dynamics)
        return [self.folder / TWIN, *(self.folder / f"{name}.onnx" for name in names)]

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
        return TwinNetwork(self.folder / f"{name}.onnx", inputs, self._device)


def open_models(folder: Path | None, device: Device = "cpu") -> Models:
    """The models in a folder, or the shipped ones."""
    card = (folder or SHIPPED) / TWIN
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
    """Like `open_models`, but refuses models that were made for another game."""
    models, settings = open_models(folder, device), dict(context.game_settings)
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
