"""Exports networks to ONNX, and checks each export against PyTorch."""

import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loopengine import RunError

from ...onnx.session import open_session
from ..card import REFERENCE_STEPS
from ..coding import LAGS_MS
from .networks import Behaviour, Dynamics, Reference

SHAPES = ((1, 1), (3, 7), (64, 2))
"""The batch sizes and lengths at which an export is checked."""
Inputs = Callable[[int, int], dict[str, Tensor]]


class _Method(nn.Module):
    def __init__(self, network: nn.Module, name: str) -> None:
        super().__init__()
        self.network, self._name = network, name

    def forward(self, *inputs: Tensor) -> Any:
        return getattr(self.network, self._name)(*inputs)


class Exporter:
    """Turns networks into the bytes of ONNX files, by file name. The checks use rows of the logs."""

    def __init__(self, rows: Tensor) -> None:
        self._rows, self._random = rows, torch.Generator().manual_seed(0)
        self.files: dict[str, bytes] = {}

    def behaviour(self, network: Behaviour) -> None:
        def windows(batch: int, steps: int) -> dict[str, Tensor]:
            return {
                "windows": self._some(batch, steps, len(LAGS_MS)),
                "seat": torch.arange(batch) % network.seats,
            }

        def encoded(batch: int, steps: int) -> dict[str, Tensor]:
            outputs, hidden = network.prior.weight.shape
            widths = {"hidden": hidden, "prior": outputs, "correction": outputs}
            habits = {"habits": self._noise(batch, len(network.gains) + 1)}
            return {name: self._noise(batch, steps, width) for name, width in widths.items()} | habits

        self._export("encoder", network, "encode", windows, ["hidden", "features", "prior"])
        self._export("decoder", network, "decode", encoded, ["path"])

    def dynamics(self, name: str, network: Dynamics) -> None:
        def inputs(batch: int, steps: int) -> dict[str, Tensor]:
            return {"rows": self._some(batch, steps), "memory": self._noise(batch, 2 * network.MEMORY)}

        self._export(name, network, "forward", inputs, ["next", "after"])

    def reference(self, name: str, network: Reference) -> None:
        def inputs(batch: int, _: int) -> dict[str, Tensor]:
            return {"window": self._some(batch, REFERENCE_STEPS)[..., : len(network.mean)]}

        self._export(name, network, "forward", inputs, ["next"])

    def _some(self, *shape: int) -> Tensor:
        return self._rows[torch.randint(len(self._rows), shape, generator=self._random)]

    def _noise(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._random) - 0.5

    def _export(
        self, name: str, network: nn.Module, method: str, inputs: Inputs, outputs: Sequence[str]
    ) -> None:
        module, example = _Method(network.cpu(), method).eval(), inputs(2, 3)
        timed = ("windows", "hidden", "features", "prior", "correction", "path", "rows")
        axes = {
            key: {0: "batch", 1: "steps"} if key in timed else {0: "batch"} for key in (*example, *outputs)
        }
        with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder:
            # The newer exporter needs another package, and this one warns of what the checks below rule out.
            warnings.simplefilter("ignore")
            torch.onnx.export(
                module,
                tuple(example.values()),
                file := str(Path(folder, "model.onnx")),
                input_names=list(example),
                output_names=outputs,
                dynamic_axes=axes,
                opset_version=17,
                dynamo=False,
            )
            model = Path(file).read_bytes()
        session = open_session(model)
        for batch, steps in SHAPES:
            given = inputs(batch, steps)
            with torch.no_grad():
                wanted = module(*given.values())
            got = session.run(None, {key: held.numpy() for key, held in given.items()})
            for ours, theirs in zip(wanted if isinstance(wanted, tuple) else [wanted], got, strict=True):
                tolerance = 1e-4 * max(1.0, ours.abs().max().item())
                if ours.shape != theirs.shape or not np.allclose(ours.numpy(), theirs, 1e-3, tolerance):
                    raise RunError(
                        f"the exported {name} network differs from PyTorch's at batch size {batch}"
                    )
        self.files[f"{name}.onnx"] = model
