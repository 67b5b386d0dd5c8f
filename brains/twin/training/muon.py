"""The Muon optimiser: momentum, with each weight matrix's update made orthogonal.

PyTorch's own takes only matrices, and works in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _DECAY, _SIZE = 0.9, 0.05, 0.25
"""`_SIZE` is an update's root mean square before the learning rate, about as in Adam."""


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], rate: float) -> None:
        super().__init__(parameters, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                average = self.state[weights].setdefault("average", torch.zeros_like(weights))
                update = weights.grad.lerp(average.lerp_(weights.grad, 1 - _MOMENTUM), _MOMENTUM)
                if weights.dim() == 2:
                    update = _orthogonal(update)
                    weights *= 1 - group["lr"] * _DECAY
                weights -= update * (group["lr"] * _SIZE / (update.square().mean().sqrt() + 1e-12))


def _orthogonal(matrix: Tensor) -> Tensor:
    """Brings all singular values near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return matrix
