"""From a model's output tensors to values for actuators."""

import bisect
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy

from loopengine import InputError, RefusedError, ThinkError
from loopengine.plugin import StateField, leaves, options, suggest

from .settings import Output
from .shapes import shown

Reader = Callable[[Any], Any]
Writes = dict[str, Any]


class InputAxes(NamedTuple):
    """The lengths of the inputs' batch and window axes, which an output may have too."""

    batch: int
    window: int
    time_last: bool


class OutputDecoder:
    """Turns one tensor, or the part of it that `spec.pick` names, into writes.

    `sample` is the tensor from a trial run, since declared shapes are often vague. `classes` are the model's
    labels, if it is a classifier.
    """

    def __init__(
        self,
        name: str,
        spec: Output,
        actuators: Mapping[str, StateField],
        sample: Any,
        axes: InputAxes,
        classes: Sequence[Any] = (),
    ) -> None:
        self.name, self._spec = name, spec
        for actuator in spec.actuators:
            if actuator not in actuators:
                raise InputError(
                    f'outputs.{name}: this slot has no actuator "{actuator}"{suggest(actuator, actuators)}'
                )
        fields = {key: leaf for one in spec.actuators for key, leaf in leaves(one, actuators[one])}
        self._labels = {key: _labels(field, classes) for key, field in fields.items()}
        is_label = sample.dtype.kind in "iuO" and not (spec.decode or spec.thresholds or spec.values)
        if (sample.dtype.kind == "O" or (is_label and classes)) and not (
            is_label and all(self._labels.values())
        ):
            raise InputError(
                f"outputs.{name}: the model's labels do not fit the actuators: "
                f"its classes are {list(classes)!r:.100}, and the actuators take "
                + "; ".join(field.summary for field in fields.values())
            )
        choices = {key: self._choices(key, field) for key, field in fields.items()}
        if spec.thresholds and not any(choices.values()):
            raise InputError(
                f"outputs.{name}: thresholds need an actuator with choices; list them as `values`"
            )
        scores = sum(len(one) if one else 1 for one in choices.values())
        sizes = [scores] if spec.decode == "argmax" else [len(fields)]
        if not (spec.decode or spec.thresholds) and scores != len(fields):
            sizes.append(scores)
        self._shape, self._axes = sample.shape, axes
        self._places = _Selection(name, spec, sample.shape, axes).places(sizes)
        decode = spec.decode or "value"
        if not spec.decode and self._places.shape[-1] != len(fields):
            decode = "argmax"
        # Unity's outputs of that name are indexes, whatever their type.
        elif not spec.decode and (sample.dtype.kind in "iub" or name.endswith("discrete_actions")):
            decode = "index"
        self._readers: list[tuple[str, int | slice, Reader]] = []
        self._scored: dict[str, Sequence[Any]] = {}
        """The choices of each actuator that gets the one with the highest score."""
        at = 0
        for key, field in fields.items():
            among = choices[key]
            if among and decode == "argmax":
                self._readers.append((key, slice(at, at + len(among)), self._best(among)))
                self._scored[key] = among
                at += len(among)
            else:
                labels = self._labels[key] if is_label else None
                read = self._label(labels) if labels else self._reader(key, field, among, decode)
                self._readers.append((key, at, read))
                at += 1

    def decode(self, tensor: Any, writes: Writes, chunk: dict[int, Writes]) -> None:
        """Add this output's values to `writes`, or to `chunk` if the output has a time axis."""
        if tensor.shape != self._shape:
            # A chunk may have another number of steps each time.
            try:
                places = _Selection(self.name, self._spec, tensor.shape, self._axes).places(
                    self._places.shape[-1:]
                )
            except InputError:
                raise ThinkError(
                    f'the output "{self.name}" changed its shape to {shown(tensor.shape)}'
                ) from None
            self._shape, self._places = tensor.shape, places
        numbers = tensor.take(self._places).tolist()
        if self._places.ndim == 1:
            self._write(numbers, writes)
            return
        for step, row in enumerate(numbers):
            self._write(row, chunk.setdefault(step * self._spec.every, {}))

    def decode_all(self, tensors: Any, columns: dict[str, list[Any]]) -> bool:
        """Add each actuator's values for a tensor of every element. False if they must go through `decode`."""
        if tensors.shape[1:] != self._shape or self._places.ndim > 1:
            return False
        numbers = tensors.reshape(len(tensors), -1)[:, self._places]
        for key, place, read in self._readers:
            held = numbers[:, place]
            finite = held.dtype.kind != "f" or numpy.isfinite(held).all()
            if not (finite or (held.ndim > 1 and numpy.isfinite(held.max(axis=1)).all())):
                return False
            try:
                if held.ndim > 1:
                    # The same as `read`, which takes three times as long.
                    columns[key] = list(map(self._scored[key].__getitem__, held.argmax(axis=1).tolist()))
                else:
                    columns[key] = list(map(read, held.tolist()))
            except ThinkError:
                return False
        return True

    def _write(self, numbers: list[Any], writes: Writes) -> None:
        for key, place, read in self._readers:
            held = numbers[place]
            scores: list[Any] = held if type(held) is list else [held]
            # Minus infinity is how a mask rules out one of several scores.
            if type(held) is not str and (any(map(math.isnan, scores)) or math.isinf(max(scores))):
                raise ThinkError(f'the output "{self.name}" holds NaN or infinity, so nothing was applied')
            writes[key] = read(held)

    def _choices(self, key: str, field: StateField) -> Sequence[Any] | None:
        """The values that the model chooses among for one actuator, in the model's order."""
        spec = self._spec
        try:
            choices: Sequence[Any] | None = [field.check(value) for value in spec.values or ()]
        except RefusedError as error:
            raise InputError(f"outputs.{self.name}.values: {error}") from None
        classes = [] if spec.thresholds or spec.decode in ("index", "value") else self._labels[key].values()
        choices = choices or list(classes) or options(field)
        if not choices and (spec.thresholds or spec.decode == "argmax") and not field.takes_fractions:
            raise InputError(
                f'outputs.{self.name}: "{field.path}" declares no choices; list them as `values`'
            )
        if not choices and field.kind not in (int, float):
            raise InputError(f'outputs.{self.name}: no number can stand for "{field.path}", {field.summary}')
        if choices and spec.thresholds and len(spec.thresholds) != len(choices) - 1:
            raise InputError(
                f'outputs.{self.name}: "{field.path}" has {len(choices)} choices, '
                f"so it takes {len(choices) - 1} thresholds, not {len(spec.thresholds)}"
            )
        return choices

    def _best(self, choices: Sequence[Any]) -> Reader:
        return lambda scores: choices[scores.index(max(scores))]

    def _label(self, labels: Mapping[Any, Any]) -> Reader:
        return lambda label: labels.get(label, label)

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
        elif field.takes_fractions:
            read = lambda number: float(min(max(number, low), high))  # noqa: E731
        else:
            read = lambda number: round(min(max(number, low), high))  # noqa: E731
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


def _labels(field: StateField, classes: Sequence[Any]) -> dict[Any, Any]:
    """The actuator's value for each class of a classifier, or nothing if the classes do not fit it.

    Classes that the actuator takes stand for themselves. Others, such as 0, 1, 2 for -1, 0, 1, are indexes.
    """
    try:
        return {label: field.check(label) for label in classes}
    except RefusedError:
        choices = options(field) or ()
        fits = all(isinstance(label, int) and 0 <= label < len(choices) for label in classes)
        return {label: choices[label] for label in classes} if fits else {}


class _Selection:
    """Finds out which numbers of an output tensor make the answer."""

    def __init__(self, name: str, spec: Output, shape: tuple[int, ...], axes: InputAxes) -> None:
        self._name, self._spec, self._shape, self._axes = name, spec, shape, axes

    def places(self, sizes: Sequence[int]) -> Any:
        """Indexes into the flattened tensor: a row with one of `sizes` as its length, or for a chunk, a row a step."""
        spec, axes, shape = self._spec, self._axes, self._shape
        places = numpy.arange(math.prod(shape)).reshape(shape)
        if copies := [axis for axis, length in enumerate(shape[:2]) if length == axes.batch > 1]:
            places = places.take([0], copies[0])
        long = [axis for axis, length in enumerate(places.shape) if length > 1]
        time_last = spec.time == "last" or axes.time_last
        times = long[::-1] if time_last else [axis for axis in long if spec.chunk or axis < len(shape) - 1]
        if spec.pick is not None:
            along = long[-2 if time_last and len(long) > 1 else -1] if long else -1
            places = self._picked(numpy.atleast_1d(places), along)
            times = [axis for axis in times if axis != along]
        if places.size in sizes and not spec.chunk:
            return places.ravel()
        windows = [axis for axis in times if shape[axis] == axes.window]
        if windows and not spec.chunk:
            places = places.take(-1, windows[0]).ravel()
        elif times and (spec.chunk or (spec.chunk is None and len(shape) > 1 and not axes.time_last)):
            places = numpy.moveaxis(places, times[0], 0).reshape(shape[times[0]], -1)
        else:
            places = places.ravel()
        if places.shape[-1] not in sizes:
            raise self._mismatch(sizes)
        return places

    def _picked(self, places: Any, axis: int) -> Any:
        pick, length = self._spec.pick, places.shape[axis]
        if isinstance(pick, str):
            start, stop = (int(end) if end else None for end in pick.split(":"))
            within = all(abs(end or 0) <= length for end in (start, stop))
            indexes = list(range(length)[start:stop]) if within else []
        else:
            indexes = list(pick or ())
        if not indexes or not all(-length <= index < length for index in indexes):
            raise InputError(
                f"outputs.{self._name}.pick: the output has the shape {shown(self._shape)}, "
                f"so pick among 0 to {length - 1}"
            )
        return places.take(indexes, axis)

    def _mismatch(self, sizes: Sequence[int]) -> InputError:
        spec, count = self._spec, math.prod(self._shape)
        advice = "; its `pick` must name that many numbers" if spec.pick is not None else ""
        if spec.pick is None and count > sizes[0]:
            advice = f'; say which numbers to use, as in pick: "0:{sizes[0]}"'
            advice += ", or set chunk: true if they are steps in time" if sizes[0] == 1 else ""
        return InputError(
            f'the model\'s output "{self._name}" has the shape {shown(self._shape)}, but its actuators '
            f"({', '.join(spec.actuators)}) take {' or '.join(shown((1, one)) for one in sizes)}{advice}"
        )
