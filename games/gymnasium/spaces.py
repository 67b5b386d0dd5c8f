"""Values of Gymnasium's spaces as a state holds them.

| space | in the state |
| --- | --- |
| Discrete, and a Box of no dimensions | a number |
| Box, MultiDiscrete, MultiBinary | a numpy array |
| Dict | a dict |
| Tuple | a list, so that one of its parts can be written |
| any other | as the environment has it |
"""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy
from gymnasium import spaces

_MAX_BOUNDS = 1000
"""A larger array gets one range for all its elements."""


def to_state(space: spaces.Space[Any], value: Any) -> Any:
    """A copy, since an environment may go on to change the array that it returned."""
    if isinstance(space, spaces.Dict):
        return {key: to_state(part, value[key]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return [to_state(part, held) for part, held in zip(space, value, strict=True)]
    if _bounds(space) is None:
        return copy.deepcopy(value)
    array = numpy.array(value, space.dtype)
    return array if space.shape else array.item()


def to_env(space: spaces.Space[Any], value: Any) -> Any:
    """A copy within the space's bounds. An environment may change or keep the action that it gets."""
    if isinstance(space, spaces.Dict):
        return {key: to_env(part, value[key]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(to_env(part, held) for part, held in zip(space, value, strict=True))
    if isinstance(space, spaces.Discrete):
        return int(value)
    bounds = _bounds(space)
    return copy.deepcopy(value) if bounds is None else numpy.array(numpy.clip(value, *bounds), space.dtype)


def at_rest(space: spaces.Space[Any]) -> Any:
    """The action until a brain writes one: zero, or the bound that is nearest to zero."""
    if isinstance(space, spaces.Dict):
        return {key: at_rest(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return [at_rest(part) for part in space]
    if bounds := _bounds(space):
        return to_state(space, numpy.clip(0, *bounds))
    (seeded := copy.deepcopy(space)).seed(0)
    return seeded.sample()


def ranges(space: spaces.Space[Any], path: str) -> Iterator[tuple[str, tuple[float, float]]]:
    """The finite bounds of the paths at and below `path`, as `Game.ranges` gives them."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from ranges(part, f"{path}.{key}")
    elif (bounds := _bounds(space)) and bounds[0].size:
        low, high = bounds
        each = numpy.ndindex(low.shape) if low.ndim > 0 and low.size <= _MAX_BOUNDS else ()
        found = [(".".join([path, *map(str, at)]), low[at], high[at]) for at in each]
        found += [(path + ".*" * depth, low.min(), high.max()) for depth in range(low.ndim + 1)]
        for name, least, most in found:
            if math.isfinite(least) and math.isfinite(most):
                yield name, (least.item(), most.item())


def _bounds(space: spaces.Space[Any]) -> tuple[Any, Any] | None:
    """The least and the greatest value of each element, for a space of numbers."""
    if isinstance(space, spaces.Box):
        return space.low, space.high
    if isinstance(space, spaces.Discrete):
        return numpy.array(space.start), numpy.array(space.start + space.n - 1)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    if isinstance(space, spaces.MultiBinary):
        return numpy.zeros(space.shape, space.dtype), numpy.ones(space.shape, space.dtype)
    return None
