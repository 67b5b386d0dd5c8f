"""The training loop: a learning-rate plan, early stopping, and a checkpoint after each epoch."""

import copy
import json
import math
import zipfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import torch

from loopengine import InputError, RunError
from loopengine.plugin import derive_seed

from .dataset import TEST, TRAINING, VALIDATION
from .losses import SampledLoss

PATIENCE = 12
"""Epochs without a better validation loss, after which training stops."""
_STALL = 4
"""On the way to a plateau, the rate is halved after each so many of those."""
_BETTER = 0.995


class Trainer:
    """One network's training. `purpose` names the logs and options, which a checkpoint must share."""

    def __init__(
        self, objective: SampledLoss, epochs: int, seed: int, checkpoint: Path, purpose: str
    ) -> None:
        self._objective, self._epochs, self._seed = objective, epochs, seed
        self._checkpoint, self._purpose = checkpoint, purpose
        self._network = objective.network.to(objective.rows.device)
        self._optimizer = torch.optim.Adam(self._network.parameters(), objective.rate, fused=True)
        self._best = copy.deepcopy(self._network.state_dict())
        self.curve: list[dict[str, float]] = []
        if checkpoint.exists():
            self._resume()

    def run(self, progress: Callable[[str, int, int, float], object]) -> dict[str, Any]:
        """Train, and leave the network with the weights of its best epoch."""
        objective = self._objective
        while len(self.curve) < self._epochs and self._stalls()[-1] < PATIENCE:
            began, training = perf_counter(), self._epoch()
            validation = self._loss_on(VALIDATION)
            if not math.isfinite(validation):
                raise RunError(f"training {objective.name} diverged in epoch {len(self.curve) + 1}")
            if all(validation < epoch["validation"] for epoch in self.curve):
                self._best = copy.deepcopy(self._network.state_dict())
            self.curve.append(
                {"training": training, "validation": validation, "seconds": perf_counter() - began}
            )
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

    def _stalls(self) -> list[int]:
        """Before the first epoch and after each, how many in a row have brought no progress."""
        stalls, best = [0], math.inf
        for epoch in self.curve:
            better = epoch["validation"] < best * _BETTER
            stalls.append(0 if better else stalls[-1] + 1)
            best = epoch["validation"] if better else best
        return stalls

    def _rate(self, step: int) -> float:
        if self._objective.to_plateau:
            return 0.5 ** sum(stall > 0 and stall % _STALL == 0 for stall in self._stalls())
        done = (len(self.curve) + (step + 1) / self._objective.steps) / self._epochs
        return min(done / 0.03, 1.005 - done)

    def _epoch(self) -> float:
        objective, seed = (
            self._objective,
            derive_seed(self._seed, f"{self._objective.name} {len(self.curve)}"),
        )
        objective.random.manual_seed(seed)
        torch.manual_seed(seed)
        self._network.train()
        total = torch.zeros((), device=objective.rows.device)
        for step in range(objective.steps):
            self._optimizer.param_groups[0]["lr"] = objective.rate * self._rate(step)
            self._optimizer.zero_grad()
            loss = objective.loss(TRAINING)
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
            self._optimizer.step()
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
        groups = {
            "now": self._network.state_dict(),
            "best": self._best,
            **self._optimizer.state_dict()["state"],
        }
        arrays = {
            f"{group}/{key}": held.cpu().numpy() for group in groups for key, held in groups[group].items()
        }
        self._checkpoint.parent.mkdir(parents=True, exist_ok=True)
        with (partial := self._checkpoint.with_suffix(".partial")).open("wb") as file:
            np.savez(file, about=json.dumps([self._purpose, self.curve]), **arrays)
        partial.replace(self._checkpoint)

    def _resume(self) -> None:
        groups: dict[str, dict[str, torch.Tensor]] = {}
        try:
            with np.load(self._checkpoint, allow_pickle=False) as arrays:
                purpose, self.curve = json.loads(str(arrays["about"]))
                if purpose != self._purpose:
                    raise ValueError(f"it is from {purpose}, and this is {self._purpose}")
                for name in arrays.keys() - {"about"}:
                    group, key = name.split("/")
                    groups.setdefault(group, {})[key] = torch.from_numpy(arrays[name])
            self._network.load_state_dict(groups.pop("now"))
            self._best = groups.pop("best")
            moments = {int(index): held for index, held in groups.items()}
            self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
        except (ValueError, KeyError, RuntimeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot resume from {self._checkpoint}: {error}; --force starts anew") from None
