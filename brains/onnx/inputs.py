"""From percepts to a model's input tensors."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy

from loopengine import InputError, Percept, RunError, ThinkError
from loopengine.plugin import Layout, StateField, flatten_all, layout_of, options, suggest

from .settings import Input, InputSensor, OnnxSettings
from .shapes import Fit, check_size, concrete, dtype_of, fit, shown


class SensedInput:
    """An input tensor that is filled from sensors."""

    def __init__(
        self, tensor: Any, spec: Input, settings: OnnxSettings, sensors: Mapping[str, StateField]
    ) -> None:
        self.name: str = tensor.name
        self.window = spec.window or settings.window
        self._dtype = dtype_of(tensor)
        self._time_last = spec.time == "last" and self.window > 1
        self._zeros = settings.pad == "zeros"
        self._parts: list[tuple[str, Layout, slice]] = []
        self.size = 0
        for source in spec.sensors:
            layout = _layout(self.name, source, sensors)
            self._parts.append((source.sensor, layout, slice(self.size, self.size + len(layout.low))))
            self.size += len(layout.low)
        self._plain = [name for name, layout, _ in self._parts if layout.plain]
        check_size((self.window, self.size))
        for key, numbers in ("mean", spec.mean), ("scale", spec.scale):
            if len(numbers) not in (1, self.size):
                raise InputError(
                    f"inputs.{self.name}.{key} has {len(numbers)} numbers, but its sensors give {self.size}"
                )
        self._scaled = (spec.mean, spec.scale) != ((0,), (1,))
        self._mean, self._scale, self._clip = numpy.array(spec.mean), numpy.array(spec.scale), spec.clip
        self.fit = self._fit(tensor.shape, spec.time == "first")
        self._channels_last = self.window == 1 and _channels_last(
            [one for _, one, _ in self._parts], self.fit
        )
        unnamed = len(tensor.shape) > 2 and not any(isinstance(dim, int) for dim in tensor.shape[:2])
        self.fits = [self.fit]
        """Every way to read the declared shape, since an exporter need not say which free axis is the batch."""
        if unnamed and self.window > 1 and not spec.time and self.fit.shape[:2] == (1, self.window):
            self.fits.append(self._fit(tensor.shape, time_first=True))

    def row(self, percept: Percept) -> Any:
        """The numbers of one tick."""
        if len(self._plain) == len(self._parts) and None not in (held := [percept[n] for n in self._plain]):
            row = numpy.array(held, numpy.float64)
        else:
            row = numpy.empty(self.size)
            try:
                for name, layout, place in self._parts:
                    row[place] = layout.flatten(percept[name])
            except RunError as error:
                raise ThinkError(str(error)) from None
        return self._normalised(row)

    def rows(self, columns: Mapping[str, Sequence[Any]], count: int, faults: dict[int, str]) -> Any:
        """`row` for `count` elements. One that cannot be read gets zeros, and an entry in `faults`."""
        rows = numpy.zeros((count, self.size))
        try:
            for name, layout, place in self._parts:
                rows[:, place] = flatten_all(layout, columns[name])
        except RunError:
            for at in range(count):
                try:
                    rows[at] = self.row(Percept(0, {name: held[at] for name, held in columns.items()}))
                except ThinkError as error:
                    faults[at] = str(error)
            return rows
        return self._normalised(rows)

    def tensor(self, rows: Sequence[Any]) -> Any:
        """The tensor for the newest rows, oldest first. There may be fewer than the window holds."""
        if self.window == 1:
            numbers = rows[-1]
        else:
            before = numpy.zeros(self.size) if self._zeros else rows[0]
            numbers = numpy.concatenate([*[before] * (self.window - len(rows)), *rows[-self.window :]])
        # A model that takes its own argmax would hide a NaN behind a valid index. `argmax` stops at a NaN, and
        # unlike `dot` it wakes no BLAS threads, which would spin between ticks.
        if math.isnan(numbers[at := numbers.argmax()]):
            raise ThinkError(self._not_a_number(at))
        return self.fit.fill(self._in_order(numbers))

    def tensors(self, readings: Sequence[Any], known: Any, faults: dict[int, str]) -> Any:
        """`tensor` for many elements, from their `rows`, newest first. Element i is in `known[i]` of the readings."""
        count, numbers = len(known), readings[0]
        if self.window > 1:
            back = numpy.arange(self.window)[::-1]
            numbers = numpy.stack(readings)[
                numpy.minimum(back, known[:, None] - 1), numpy.arange(count)[:, None]
            ]
            if self._zeros:
                numbers[back >= known[:, None]] = 0
            numbers = numbers.reshape(count, -1)
        if (missing := numpy.isnan(numbers)).any():
            for row in numpy.flatnonzero(missing.any(axis=1)).tolist():
                faults.setdefault(row, self._not_a_number(missing[row].argmax()))
            numbers = numpy.where(missing, 0, numbers)
        tensors = self._in_order(numbers).reshape(count, *self.fit.shape)
        return tensors if self.fit.batch == 1 else tensors.repeat(self.fit.batch, self.fit.axis + 1)

    def _normalised(self, rows: Any) -> Any:
        if self._scaled:
            rows = (rows - self._mean) / self._scale
        return rows.clip(-self._clip, self._clip) if self._clip else rows

    def _in_order(self, numbers: Any) -> Any:
        """The numbers of the last axis in the model's order and type."""
        if self._time_last or self._channels_last:
            outer = self.window if self._time_last else len(self._parts)
            numbers = numbers.reshape(*numbers.shape[:-1], outer, -1).swapaxes(-1, -2)
        return numbers.astype(self._dtype, order="C")

    def _not_a_number(self, at: int) -> str:
        name = next(name for name, _, place in self._parts if at % self.size < place.stop)
        return f'the sensor "{name}" is NaN, so the model was not run'

    def _fit(self, declared: Sequence[Any], time_first: bool) -> Fit:
        size, window = self.size, self.window
        own = self._parts[0][1].shape if len(self._parts) == 1 else ()
        steps = [own, (size,)] if len(own) > 1 else [(size,)]
        if window == 1:
            fixed = tuple(dim for dim in declared if isinstance(dim, int))
            # Numbers with no shape of their own may fill any shape of their size.
            loose = [one for one in (fixed, fixed[1:]) if len(own) < 2 and one and math.prod(one) == size]
            cores = steps + loose
        elif self._time_last:
            cores = [(*step, window) for step in steps]
        else:
            cores = [(window, *step) for step in steps] + [(window * size,)]
        if time_first and len(declared) > 2:
            swapped = [
                dim if isinstance(dim, int) else None for dim in (declared[1], declared[0], *declared[2:])
            ]
            if (found := fit(swapped, cores)) and found.shape[0] == 1:
                return Fit((found.shape[1], 1, *found.shape[2:]), found.batch, axis=1)
        elif found := fit(declared, cores, window):
            return found
        names = ", ".join(name for name, _, _ in self._parts)
        over = f" over a window of {window}" if window > 1 else ""
        advice = ""
        if len(declared) > 2 and declared[-1] == size and isinstance(declared[-2], int):
            advice = f"; it seems to need window: {declared[-2]}, or if that is its batch, time: first"
        elif list(declared[-2:]) == [size, window]:
            advice = "; if it takes the ticks on its last axis, set time: last on this input"
        raise InputError(
            f'the model\'s input "{self.name}" has the shape {shown(declared)}, '
            f"but its sensors ({names}){over} give {shown((1, *cores[0]))}{advice}"
        )


def constant(tensor: Any, given: Any, batch: int) -> Any:
    """The input tensor for a constant of the scene."""
    try:
        numbers = numpy.array(given, numpy.float64)
    except (TypeError, ValueError):
        numbers = numpy.array(math.nan)
    if numpy.isnan(numbers).any():
        raise InputError(
            f"inputs.{tensor.name}: a constant is a number or an even list of them, not {given!r:.60}"
        )
    if not numbers.ndim:
        check_size(shape := concrete(tensor.shape, batch))
        return numpy.full(shape, numbers, dtype_of(tensor))
    if not (found := fit(tensor.shape, [numbers.shape])):
        raise InputError(
            f'the model\'s input "{tensor.name}" has the shape {shown(tensor.shape)}, '
            f"but its constant has {shown(numbers.shape)}"
        )
    return found.fill(numbers.astype(dtype_of(tensor)))


def _channels_last(layouts: Sequence[Layout], found: Fit) -> bool:
    """Whether several sensors of one shape go into that shape with one more axis at its end, as Keras has it."""
    own, count = [dim for dim in layouts[0].shape if dim != 1], len(layouts)
    alike = all(layout.shape == layouts[0].shape for layout in layouts)
    return alike and [dim for dim in found.shape if dim != 1] == [*own, count] != [count, *own]


def _layout(tensor: str, source: InputSensor, sensors: Mapping[str, StateField]) -> Layout:
    name = source.sensor
    if name not in sensors:
        raise InputError(f'inputs.{tensor}: this slot has no sensor "{name}"{suggest(name, sensors)}')
    field = sensors[name]
    if not source.one_hot:
        return layout_of(field, f"{{sensor: {name}, length: N}}", field.window, source.length)
    choices = options(field)
    if not choices or "*" in field.path:
        raise InputError(
            f'inputs.{tensor}: one_hot needs one value with declared choices, which "{name}" is not'
        )
    check_size((count := len(choices),))
    return Layout((count,), [0] * count, [1] * count, lambda value: [value == one for one in choices])
