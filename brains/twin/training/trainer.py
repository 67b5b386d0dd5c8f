"""The training loop of one network, with early stopping and a checkpoint after each epoch."""

import copy
import math
import pickle
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import torch
from torch.optim.lr_scheduler import OneCycleLR, ReduceLROnPlateau

from loopengine import InputError, RunError
from loopengine.plugin import derive_seed

from .dataset import TEST, TRAINING, VALIDATION
from .losses import SampledLoss

PATIENCE = 12
"""Training stops after this many epochs in which the validation loss has not fallen by `_IMPROVEMENT`."""
_IMPROVEMENT = 0.005
Progress = Callable[[str, int, int, float], object]
"""Is given a network's name, its epoch, the most epochs, and the validation loss."""


class Trainer:
    """Trains one network. `purpose` describes the logs and options; a checkpoint with another one is refused."""

    def __init__(
        self, objective: SampledLoss, epochs: int, seed: int, checkpoint: Path, purpose: str
    ) -> None:
        self._objective, self._epochs, self._seed = objective, epochs, seed
        self._checkpoint, self._purpose = checkpoint, purpose
        self._network = objective.network.to(objective.rows.device)
        self._optimizer = optimizer = objective.optimizer()
        self._scheduler: ReduceLROnPlateau | OneCycleLR
        if objective.to_plateau:
            self._scheduler = ReduceLROnPlateau(optimizer, factor=0.5, patience=3, threshold=_IMPROVEMENT)
        else:
            ramps: dict[str, Any] = {"pct_start": 0.03, "anneal_strategy": "linear", "final_div_factor": 8}
            steps = epochs * objective.steps
            self._scheduler = OneCycleLR(optimizer, objective.rate, steps, cycle_momentum=False, **ramps)
        self._stateful: dict[str, Any] = {
            "network": self._network,
            "optimizer": optimizer,
            "scheduler": self._scheduler,
        }
        self._best = copy.deepcopy(self._network.state_dict())
        self.curve: list[dict[str, float]] = []
        if checkpoint.exists():
            self._resume()

    def run(self, progress: Progress) -> dict[str, Any]:
        """Train, and leave the network with the weights of its best epoch."""
        objective = self._objective
        while len(self.curve) < self._epochs and not self._stalled():
            began, training = perf_counter(), self._epoch()
            validation = self._loss_on(VALIDATION)
            if not math.isfinite(validation):
                raise RunError(f"training {objective.name} diverged in epoch {len(self.curve) + 1}")
            if all(validation < epoch["validation"] for epoch in self.curve):
                self._best = copy.deepcopy(self._network.state_dict())
            self.curve.append(
                {"training": training, "validation": validation, "seconds": perf_counter() - began}
            )
            if isinstance(self._scheduler, ReduceLROnPlateau):
                self._scheduler.step(validation)
            self._save()
            progress(objective.name, len(self.curve), self._epochs, validation)
        self._network.load_state_dict(self._best)
        return {
            "parameters": sum(weights.numel() for weights in self._network.parameters()),
            "epochs": len(self.curve),
            "steps": len(self.curve) * objective.steps,
            "stopped_early": len(self.curve) < self._epochs,
            "seconds": round(sum(epoch["seconds"] for epoch in self.curve), 1),
            "validation_loss": min(epoch["validation"] for epoch in self.curve),
            "test_loss": self._loss_on(TEST) if TEST in objective.anchors else None,
        }

    def _stalled(self) -> bool:
        losses = [epoch["validation"] for epoch in self.curve]
        return min(losses[-PATIENCE:], default=0) >= min(losses[:-PATIENCE], default=math.inf) * (
            1 - _IMPROVEMENT
        )

    def _epoch(self) -> float:
        objective, seed = (
            self._objective,
            derive_seed(self._seed, f"{self._objective.name} {len(self.curve)}"),
        )
        objective.random.manual_seed(seed)
        torch.manual_seed(seed)
        self._network.train()
        total = torch.zeros((), device=objective.rows.device)
        for _ in range(objective.steps):
            self._optimizer.zero_grad()
            loss = objective.loss(TRAINING)
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
            self._optimizer.step()
            if isinstance(self._scheduler, OneCycleLR):
                self._scheduler.step()
            total += loss.detach()
        return total.item() / objective.steps

    def _loss_on(self, part: int) -> float:
        """Always on the same windows, so that epochs can be compared."""
        self._objective.random.manual_seed(self._seed)
        self._network.eval()
        with torch.no_grad():
            batches = max(4, self._objective.steps // 8)
            return torch.stack([self._objective.loss(part) for _ in range(batches)]).mean().item()

    def _save(self) -> None:
        saved = {name: part.state_dict() for name, part in self._stateful.items()}
        with (partial := self._checkpoint.with_suffix(".partial")).open("wb") as file:
            torch.save(saved | {"best": self._best, "curve": self.curve, "purpose": self._purpose}, file)
        partial.replace(self._checkpoint)

    def _resume(self) -> None:
        try:
            saved = torch.load(self._checkpoint, "cpu", weights_only=True)
            if saved["purpose"] != self._purpose:
                raise ValueError(f"it is from {saved['purpose']}, and this is {self._purpose}")
            for name, part in self._stateful.items():
                part.load_state_dict(saved[name])
            self._best, self.curve = saved["best"], saved["curve"]
        except (ValueError, LookupError, RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise InputError(
                f"cannot resume from {self._checkpoint}: {error!s:.300}; --force starts anew"
            ) from None
