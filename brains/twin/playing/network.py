"""One of the twin's ONNX networks."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopengine import InputError

from ...onnx.session import Device, open_session

Floats = NDArray[np.float32]


class TwinNetwork:
    """A session, checked against the inputs that the twin gives it."""

    def __init__(self, path: Path | bytes, inputs: dict[str, int | None], device: Device = "cpu") -> None:
        """`inputs` are those that it must have, each with the size of its last axis where that is known."""
        session = open_session(path, device)
        self.widths: dict[str, Any] = {tensor.name: tensor.shape[-1] for tensor in session.get_inputs()}
        if self.widths.keys() != inputs.keys() or any(
            n not in (None, self.widths[k]) for k, n in inputs.items()
        ):
            raise InputError(f"{path!s} does not belong with the other files of its folder; train them again")
        self.run = functools.partial(session.run, [tensor.name for tensor in session.get_outputs()])
