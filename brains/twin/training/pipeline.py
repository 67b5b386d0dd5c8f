"""The training pipeline: loads logs, trains each network, and exports a folder of models."""

import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import torch

from loopengine import InputError
from loopengine.plugin import Plot, new_figure, output_folder, write_html

from ..card import REFERENCE, REFERENCE_VERSION, TWIN, TWIN_VERSION, ReferenceCard, TwinCard
from ..documents import write_document
from ..layout import RowLayout
from ..playing.models import open_models
from ..playing.network import TwinNetwork
from ..scoring.baselines import ReferenceModel
from .dataset import TRAINING, VALIDATION, Dataset, Split, load_dataset
from .exporting import Exporter
from .losses import BehaviourLoss, DynamicsLoss, ReferenceLoss, SampledLoss
from .trainer import Progress, Trainer

L = TypeVar("L", bound=SampledLoss)
EPOCHS = {"twin": 30, "reference": 200}
THESIS_RATE = 20
_KNOWN_MATCHES = 1000


@dataclass(frozen=True)
class TrainingOptions:
    architecture: Literal["twin", "reference"] = "twin"
    split: Split = "match"
    epochs: int | None = None
    seed: int = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    resume: bool = False
    force: bool = False
    rates: Sequence[float] = ()
    """The reference's sample rates. By default, the thesis' and the game's."""
    behaviour_epochs: int | None = None
    """For the behaviour network, if not `epochs`."""
    physics_from: Path | None = None
    """A folder of models whose physics and rules networks are kept, so that only the players are learned."""


def train(
    folders: Sequence[Path],
    out: Path,
    options: TrainingOptions,
    progress: Progress = lambda *_: None,
) -> dict[str, Any]:
    """Train one architecture on the logs in `folders`, write the models to `out`, and return the report."""
    names = (TWIN, "lstm.yaml", "takeover.yaml") if options.architecture == "twin" else (REFERENCE,)
    unfinished = any(_checkpoints(out, options))
    with output_folder(out, options.force or unfinished, names):
        if unfinished and not (options.resume or options.force):
            raise InputError(
                f"{out} holds an unfinished training; go on with --resume, or start anew with --force"
            )
        return _train(folders, out / names[0], options, progress)


def _checkpoints(out: Path, options: TrainingOptions) -> list[Path]:
    return list(out.glob(f"{options.architecture}.*.pt"))


def _train(
    folders: Sequence[Path], card_file: Path, options: TrainingOptions, progress: Progress
) -> dict[str, Any]:
    out, is_twin = card_file.parent, options.architecture == "twin"
    device = _device(options.device)
    data = load_dataset(folders, options.split, options.seed)
    pipeline = _Pipeline(data, out, options, device, progress)
    for checkpoint in () if options.resume else _checkpoints(out, options):
        checkpoint.unlink()
    card = pipeline.twin() if is_twin else pipeline.reference()
    # Without its card, a folder that is half old and half new is never loaded.
    card_file.unlink(missing_ok=True)
    for name, content in pipeline.exporter.files.items():
        (out / name).write_bytes(content)
    write_document(card_file, card)
    curves = out / f"{options.architecture}-curves.html"
    write_html(curves, "Training curves", pipeline.plots)
    for checkpoint in _checkpoints(out, options):
        checkpoint.unlink()
    if is_twin:
        _write_presets(out, card.layout)
    places = {"out": str(out), "curves": str(curves)}
    return {"architecture": options.architecture, **places, **card.training, "notes": _unused_commands(data)}


def _unused_commands(data: Dataset) -> list[str]:
    deviations = data.scaling.deviation[len(data.layout.state) :]
    return [
        f'"{path}" never changes in the logs. If the game clears it within its tick, the twin cannot learn it.'
        for path, deviation in zip(data.layout.commands, deviations, strict=True)
        if not deviation
    ]


def _device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda was asked for, but PyTorch finds no GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


class _Pipeline:
    """Trains and exports the networks of one architecture, one after another."""

    def __init__(
        self,
        data: Dataset,
        out: Path,
        options: TrainingOptions,
        device: torch.device,
        progress: Progress,
    ) -> None:
        self._data, self._out, self._options = data, out, options
        self._device, self._progress = device, progress
        self._epochs = options.epochs or EPOCHS[options.architecture]
        self._purpose = (
            f"{len(data.rows)} rows ({zlib.crc32(data.rows.data):08x}) with --epochs {self._epochs} "
            f"--split {options.split} --seed {options.seed}"
        )
        self._networks: dict[str, dict[str, Any]] = {}
        self._summary = {
            "rows": len(data.rows),
            "training_rows": int(np.any(data.parts == TRAINING, 1).sum()),
            "split": options.split,
            "seed": options.seed,
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
            "networks": self._networks,
        }
        self.exporter = Exporter(torch.from_numpy(data.rows))
        self.plots: list[Plot] = []

    def twin(self) -> TwinCard:
        data, names = self._data, ("physics", "rules") if self._data.layout.rules else ("physics",)
        if folder := self._options.physics_from:
            models = open_models(folder)
            if why := models.layout.differs(data.layout):
                raise InputError(f"--physics-from: the models in {folder} were made for {why}")
            self.exporter.files |= {f"{name}.onnx": (folder / f"{name}.onnx").read_bytes() for name in names}
        behaviour = self._train(BehaviourLoss, epochs=self._options.behaviour_epochs)
        self.exporter.behaviour(behaviour.network)
        for name in () if folder else names:
            self.exporter.dynamics(name, self._train(DynamicsLoss, name).network)
        coding = behaviour.coding
        return TwinCard(
            TWIN_VERSION,
            data.layout,
            data.scaling,
            [tuple(choice) for choice in coding.choices],
            [tuple(effect) for effect in coding.effects] if coding.effects else None,
            self._summary,
            list(dict.fromkeys(data.training_matches))[:_KNOWN_MATCHES],
            coding.continuous,
            coding.units,
        )

    def reference(self) -> ReferenceCard:
        """Train at each sample rate, and keep the network with the least ball error after a second."""
        data, fastest, found = self._data, self._data.layout.tick_rate, []
        for rate in sorted({min(rate, fastest) for rate in self._options.rates or (THESIS_RATE, fastest)}):
            objective = self._train(ReferenceLoss, rate)
            self.exporter.reference("reference", objective.network)
            model = self.exporter.files["reference.onnx"]
            self._networks[objective.name]["ball_mae_1000"] = error = _ball_error(data, model, rate)
            found.append((error, rate, model))
        _, rate, self.exporter.files["reference.onnx"] = min(found)
        return ReferenceCard(
            REFERENCE_VERSION, data.layout, data.scaling, rate, self._summary | {"rate": rate}
        )

    def _train(self, kind: Callable[..., L], *arguments: Any, epochs: int | None = None) -> L:
        torch.manual_seed(self._options.seed)
        objective = kind(self._data, self._device, *arguments)
        checkpoint = self._out / f"{self._options.architecture}.{objective.name}.pt"
        trainer = Trainer(objective, epochs or self._epochs, self._options.seed, checkpoint, self._purpose)
        self._networks[objective.name] = trainer.run(self._progress)
        figure = new_figure()
        axes = figure.subplots()
        for key in ("training", "validation"):
            axes.plot(
                range(1, len(trainer.curve) + 1), [epoch[key] + 1e-9 for epoch in trainer.curve], label=key
            )
        axes.set(xlabel="epoch", ylabel="loss", yscale="log")
        axes.legend()
        self.plots.append(Plot(objective.name, figure))
        return objective


def _ball_error(data: Dataset, model: bytes, rate: float) -> float:
    """The ball's mean closed-loop error on validation rows, after a second or at the end of a shorter rally."""
    layout, limits = data.layout, data.windows(np.all(data.genuine, 1))
    reference = ReferenceModel(TwinNetwork(model, {"window": None}), layout, rate)
    starts = np.random.default_rng(0).choice(data.anchors(limits, data.match_parts, VALIDATION), 1000)
    past = np.maximum(starts[:, None] + np.arange(1 - reference.rows_needed, 1), limits.first[starts, None])
    ticks = np.minimum(layout.ticks(1000), limits.last[starts] - starts)
    guessed = reference.forecast(data.rows[past], layout.ticks(1000))[np.arange(len(starts)), ticks - 1]
    ball = layout.places(layout.ball)
    return float(np.abs(guessed[:, ball] - data.rows[starts + ticks][:, ball]).mean())


def _write_presets(out: Path, layout: RowLayout) -> None:
    """Write lstm.yaml and takeover.yaml. Lists are written as JSON, which is YAML and quotes every path."""
    base = f"type: twin\nmodels: .\nsensors: {json.dumps(layout.columns)}\n"
    written = layout.commands + layout.physics
    (out / "lstm.yaml").write_text(base, encoding="utf-8")
    (out / "takeover.yaml").write_text(
        f"{base}takeover: true\nactuators: {json.dumps(written)}\n", encoding="utf-8"
    )
