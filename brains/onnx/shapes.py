"""Fitting the numbers that a scene gives into the shape that a model declares."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy

from loopengine import InputError

Dims = Sequence[int | str | None]
"""As onnxruntime gives a shape: a free axis is a name or None."""
MAX_NUMBERS = 50_000_000
_TIME = re.compile(r"seq|time|step|len|window|^[tl]$", re.IGNORECASE)
_BATCH = re.compile(r"batch|^[nb]$", re.IGNORECASE)
_DTYPES = {"float": "float32", "double": "float64", "float16": "float16", "bool": "bool"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


class Fit(NamedTuple):
    """A declared shape with a length for each free axis."""

    shape: tuple[int, ...]
    """With 1 on the batch axis."""
    batch: int = 1
    """A model whose batch size is fixed gets that many copies."""
    axis: int = 0

    def fill(self, numbers: Any) -> Any:
        tensor = numbers.reshape(self.shape)
        return tensor if self.batch == 1 else tensor.repeat(self.batch, self.axis)


def fit(declared: Dims, cores: Sequence[tuple[int, ...]], window: int = 1) -> Fit | None:
    """Fit the first possible shape of `cores` into `declared`, which may add a batch axis and axes of length 1."""
    if not declared:
        # onnxruntime shows a scalar and an unknown rank alike.
        return Fit(() if math.prod(cores[0]) == 1 else (1, *cores[0]))
    dims = [1 if _is_batch(declared, axis) else dim for axis, dim in enumerate(declared)]
    for core in cores:
        if shape := _match(dims, core):
            return Fit(shape)
    time_first = window > 1 and len(dims) > 2 and (dims[0] == window or not isinstance(dims[0], int))
    for axis in (0, 1) if time_first else (0,) if len(dims) > 1 else ():
        for core in cores:
            batch = dims[axis]
            if isinstance(batch, int) and (shape := _match([*dims[:axis], 1, *dims[axis + 1 :]], core)):
                check_size((batch, *shape))
                return Fit(shape, batch, axis)
    return None


def concrete(declared: Dims, batch: int) -> tuple[int, ...]:
    """A shape whose batch axis is `batch` long, and any other free axis 1."""
    free = [axis for axis, dim in enumerate(declared) if not isinstance(dim, int)]
    named = [axis for axis in free if _BATCH.search(str(declared[axis]))]
    batch_axis = (named or free)[:1]
    return tuple(
        d if isinstance(d, int) else batch if [i] == batch_axis else 1 for i, d in enumerate(declared)
    )


def check_size(shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_NUMBERS:
        raise InputError(f"a tensor of shape {shown(shape)} exceeds the limit of {MAX_NUMBERS:,} numbers")


def shown(dims: Dims) -> str:
    return f"[{', '.join('?' if dim is None else str(dim) for dim in dims)}]"


def dtype_of(tensor: Any) -> numpy.dtype[Any]:
    name = tensor.type.removeprefix("tensor(").removesuffix(")")
    if name not in _DTYPES:
        raise InputError(f'"{tensor.name}" is {tensor.type}; only tensors of plain numbers can be used')
    return numpy.dtype(_DTYPES[name])


def _is_batch(declared: Dims, axis: int) -> bool:
    """Exporters name free axes as they like, so the first is the batch unless the names say otherwise."""
    dim = declared[axis]
    if isinstance(dim, int) or len(declared) == 1:
        return False
    if axis or _BATCH.search(str(dim)):
        return bool(_BATCH.search(str(dim)))
    return not (_TIME.search(str(dim)) or _BATCH.search(str(declared[1])))


def _match(dims: Dims, core: tuple[int, ...]) -> tuple[int, ...] | None:
    """`dims` with a length for each free axis, such that the lengths over 1 are those of `core`, in order."""
    if not dims:
        return () if math.prod(core) == 1 else None
    last = dims[-1]
    tries = (
        [(dims[:-1], core[:-1], core[-1])] if core and (last == core[-1] or not isinstance(last, int)) else []
    )
    if last == 1 or not isinstance(last, int):
        tries.append((dims[:-1], core, 1))
    for fewer, rest, length in tries:
        if (start := _match(fewer, rest)) is not None:
            return (*start, length)
    return _match(dims, core[:-1]) if core and core[-1] == 1 else None
