"""From a model's output tensors to values for actuators."""

import bisect
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from loopengine import InputError, RefusedError, ThinkError
from loopengine.plugin import StateField, leaves, options, suggest

from .settings import Output
from .shapes import shown

Reader = Callable[[Any], Any]


class Axes(NamedTuple):
    """What the inputs have beside their numbers, and an output may have too."""

    batch: int
    window: int
    time_last: bool


class Decoder:
    """Reads one tensor. `sample` is what a trial run gave, since declared shapes are often vague."""

    def __init__(
        self,
        name: str,
        spec: Output,
        actuators: Mapping[str, StateField],
        sample: Any,
        axes: Axes,
    ) -> None:
        self.name, self._spec = name, spec
        for actuator in spec.actuators:
            if actuator not in actuators:
                raise InputError(
                    f'outputs.{name}: this slot has no actuator "{actuator}"{suggest(actuator, actuators)}'
                )
        fields = {key: leaf for one in spec.actuators for key, leaf in leaves(one, actuators[one])}
        choices = {key: self._choices(field) for key, field in fields.items()}
        scores = sum(len(one) if one else 1 for one in choices.values())
        sizes = [scores] if spec.decode == "argmax" else [len(fields)]
        if not (spec.decode or spec.thresholds) and scores != len(fields):
            sizes.append(scores)
        self._pick, self._size = self._select(sample, sizes, axes)
        decode = spec.decode or "value"
        if not spec.decode and self._size != len(fields):
            decode = "argmax"
        # Unity's outputs of that name are indexes, whatever their type.
        elif not spec.decode and (sample.dtype.kind in "iub" or name.endswith("discrete_actions")):
            decode = "index"
        self._readers: list[tuple[str, int | slice, Reader]] = []
        at = 0
        for key, field in fields.items():
            among = choices[key]
            if among and decode == "argmax":
                self._readers.append((key, slice(at, at + len(among)), self._best(among)))
                at += len(among)
            else:
                self._readers.append((key, at, self._reader(key, field, among, decode)))
                at += 1

    def write(self, tensor: Any, writes: dict[str, Any]) -> None:
        numbers = (tensor[self._pick] if self._pick else tensor).ravel().tolist()
        if len(numbers) != self._size:
            raise ThinkError(f'the output "{self.name}" changed its shape to {shown(tensor.shape)}')
        for key, place, read in self._readers:
            held = numbers[place]
            scores = held if type(held) is list else [held]
            # Minus infinity is how a mask rules out one of several scores.
            if any(map(math.isnan, scores)) or math.isinf(max(scores)):
                raise ThinkError(f'the output "{self.name}" holds NaN or infinity, so nothing was applied')
            writes[key] = read(held)

    def _choices(self, field: StateField) -> Sequence[Any] | None:
        thresholds = self._spec.thresholds
        try:
            choices = [field.check(value) for value in self._spec.values or ()] or options(field)
        except RefusedError as error:
            raise InputError(f"outputs.{self.name}.values: {error}") from None
        if not choices and (thresholds or (self._spec.decode == "argmax" and field.kind is not float)):
            raise InputError(
                f'outputs.{self.name}: "{field.path}" declares no choices; list them as `values`'
            )
        if not choices and field.kind not in (int, float):
            raise InputError(f'outputs.{self.name}: no number can stand for "{field.path}", {field.summary}')
        if choices and thresholds and len(thresholds) != len(choices) - 1:
            raise InputError(
                f'outputs.{self.name}: "{field.path}" has {len(choices)} choices, '
                f"so it takes {len(choices) - 1} thresholds, not {len(thresholds)}"
            )
        return choices

    def _select(self, sample: Any, sizes: list[int], axes: Axes) -> tuple[tuple[Any, ...], int]:
        """The index of the batch's first copy and, if there is an answer for each tick, of the newest."""
        shape = sample.shape
        pick: list[Any] = [slice(None)] * len(shape)
        places = range(len(shape))
        if copies := [axis for axis in places[:2] if shape[axis] == axes.batch > 1]:
            pick[copies[0]] = 0
        ticks = [
            axis
            for axis in (places[::-1] if axes.time_last else places[:-1])
            if shape[axis] == axes.window > 1 and pick[axis] == slice(None)
        ]
        if ticks and sample[tuple(pick)].size not in sizes:
            pick[ticks[0]] = -1
        picked = tuple(pick) if any(isinstance(one, int) for one in pick) else ()
        size: int = sample[picked].size
        if size not in sizes:
            raise InputError(
                f'the model\'s output "{self.name}" has the shape {shown(shape)}, but its actuators '
                f"({', '.join(self._spec.actuators)}) take {' or '.join(shown((1, one)) for one in sizes)}"
            )
        return picked, size

    def _best(self, choices: Sequence[Any]) -> Reader:
        return lambda scores: choices[scores.index(max(scores))]

    def _reader(self, key: str, field: StateField, choices: Sequence[Any] | None, decode: str) -> Reader:
        if choices and (thresholds := self._spec.thresholds):
            return lambda number: choices[bisect.bisect_right(thresholds, number)]
        numeric = isinstance(choices, range) or all(isinstance(one, int | float) for one in choices or ())
        if choices and (decode == "index" or not numeric):
            return lambda number: choices[self._index(key, number, len(choices))]
        low = -math.inf if field.low is None else field.low
        high = math.inf if field.high is None else field.high
        if choices and not isinstance(choices, range):
            ordered = sorted(choices)
            low, high = ordered[0], ordered[-1]
            middles = [(a + b) / 2 for a, b in itertools.pairwise(ordered)]
            read: Reader = lambda number: ordered[bisect.bisect_right(middles, number)]  # noqa: E731
        elif field.kind is int:
            read = lambda number: round(min(max(number, low), high))  # noqa: E731
        else:
            read = lambda number: float(min(max(number, low), high))  # noqa: E731
        if not self._spec.rescale:
            return read
        if math.isinf(high - low):
            raise InputError(f'outputs.{self.name}: rescale needs a range, and "{field.path}" declares none')
        return lambda number: read(low + (number + 1) / 2 * (high - low))

    def _index(self, key: str, number: float, count: int) -> int:
        if not 0 <= (index := round(number)) < count:
            raise ThinkError(
                f'the output "{self.name}" is {number:g}, which is no index into the {count} choices of '
                f'"{key}"; if it is the value itself, set decode: value on this output'
            )
        return index
