"""A model connected to a slot's sensors and actuators, and tried once before the first tick."""

import functools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy

from loopengine import Context, InputError, Percept, ThinkError
from loopengine.plugin import WorkerError, suggest

from .inputs import SensedInput, constant
from .model_file import read_model
from .outputs import InputAxes, OutputDecoder, Writes
from .session import open_session, reason, run_within, shared_session
from .settings import Input, OnnxSettings, Output, RecurrentState
from .shapes import Fit, check_size, concrete, dtype_of, shown

Tensors = dict[str, Any]


class Policy:
    """Maps sensor readings to writes. It keeps nothing of a game: `run` takes and returns the recurrent state."""

    def __init__(self, settings: OnnxSettings, context: Context) -> None:
        self._settings = settings
        self.model = model = read_model(settings.model)
        self._session = shared_session(model, settings.device)
        self.provider: str = self._session.get_providers()[0]
        self._limit = context.limit_seconds if model.loops else None
        self.files: list[Path] = [settings.model, *(settings.model.parent / name for name in model.weights)]
        required = {tensor.name: tensor for tensor in self._session.get_inputs()}
        takes = {tensor.name: tensor for tensor in self._session.get_overridable_initializers()} | required
        gives = {tensor.name: tensor for tensor in self._session.get_outputs()}
        self.input_specs, outputs = _complete(settings, context, required, takes, gives, bool(model.classes))
        self.inputs = [
            SensedInput(takes[name], spec, settings, context.sensors)
            for name, spec in self.input_specs.items()
            if spec.sensors
        ]
        batch = max((one.fit.batch for one in self.inputs), default=1)
        self.window = max((one.window for one in self.inputs), default=1)
        self.constants = {
            name: constant(takes[name], spec.constant, batch)
            for name, spec in self.input_specs.items()
            if not spec.sensors
        }
        self.start: Tensors = {
            name: _first_state(takes[name], gives[memory.output], memory, batch)
            for name, memory in settings.state.items()
        }
        self.wanted = list(dict.fromkeys([*outputs, *(memory.output for memory in settings.state.values())]))
        self._feeds = {name: self.wanted.index(memory.output) for name, memory in settings.state.items()}
        for name in self.wanted:
            if not (name in outputs and gives[name].type == "tensor(string)"):
                dtype_of(gives[name])
        first = Percept(0, {name: field.example for name, field in context.sensors.items()})
        rows = [numpy.nan_to_num(one.row(first)) for one in self.inputs]
        for one in self.inputs:
            if len(one.fits) > 1:
                one.fit = max(one.fits, key=functools.partial(self._merit, one, rows))
        samples = self._try([[row] for row in rows])
        time_last = any(spec.time == "last" for spec in self.input_specs.values())
        axes = InputAxes(batch, self.window, time_last)
        self._decoders = [
            (index, OutputDecoder(name, part, context.actuators, samples[index], axes, model.classes))
            for index, (name, parts) in enumerate(outputs.items())
            for part in parts
        ]
        self.written = set(_actuators_of(outputs))

    def seed(self, seed: int) -> None:
        """A model that samples its actions, as Unity's do, takes its seed only when it is opened."""
        if self.model.samples:
            self._session = open_session(self.model, self._settings.device, seed)

    def run(self, rows: Sequence[Sequence[Any]], state: Tensors) -> tuple[Writes, dict[int, Writes], Tensors]:
        """The writes, the chunk and the next state. `rows` holds the window of each of `inputs`."""
        return self.decode(self.infer(self._feed(rows, state)))

    def infer(self, feed: Tensors) -> Any:
        """The `wanted` outputs, or ThinkError."""
        try:
            return self._infer(feed)
        except WorkerError:
            raise
        except Exception as error:
            raise ThinkError(f"the model failed: {reason(error)}") from None

    def decode(self, results: Sequence[Any]) -> tuple[Writes, dict[int, Writes], Tensors]:
        writes: Writes = {}
        chunk: dict[int, Writes] = {}
        for index, decoder in self._decoders:
            decoder.decode(results[index], writes, chunk)
        after = {}
        for name, index in self._feeds.items():
            if not numpy.isfinite(results[index]).all():
                raise ThinkError(
                    f'the state "{self.wanted[index]}" holds NaN or infinity, so nothing was applied'
                )
            after[name] = (
                results[index].reshape(self.start[name].shape).astype(self.start[name].dtype, copy=False)
            )
        return writes, chunk, after

    def decode_all(
        self, results: Sequence[Any], state: Tensors
    ) -> tuple[dict[str, list[Any]], Tensors] | None:
        """For results and a state with a first axis of elements: each actuator's values, and the next state.

        None if the rows must go through `decode`, because one is faulty or they hold chunks.
        """
        columns: dict[str, list[Any]] = {}
        decoded = all(decoder.decode_all(results[index], columns) for index, decoder in self._decoders)
        if not (decoded and all(numpy.isfinite(results[index]).all() for index in self._feeds.values())):
            return None
        return columns, {
            name: results[index].reshape(state[name].shape).astype(state[name].dtype, copy=False)
            for name, index in self._feeds.items()
        }

    def _infer(self, feed: Tensors) -> Any:
        # Under the virtual clock the brain runs inline, where nothing else could stop an endless loop.
        if self._limit:
            return run_within(self._limit, self._session, self.wanted, feed)
        return self._session.run(self.wanted, feed)

    def _feed(self, rows: Sequence[Sequence[Any]], state: Tensors) -> Tensors:
        feed = self.constants | state
        for one, past in zip(self.inputs, rows, strict=True):
            feed[one.name] = one.tensor(past)
        return feed

    def _merit(self, one: SensedInput, rows: Sequence[Any], fit: Fit) -> tuple[float, bool]:
        """Ranks one way to read an input's axes: the higher, the likelier that the window is on the time axis.

        A model that takes the window for a batch gives more answers, and earlier ticks do not change the last.
        """
        one.fit = fit
        try:
            answers = [
                self._try([[*[row + shift] * (self.window - 1), row] for row in rows])[0] for shift in (0, 1)
            ]
        except InputError:
            return -math.inf, False
        newest = [answer.ravel()[-max(1, answer.size // one.window) :] for answer in answers]
        return -answers[0].size, not numpy.array_equal(*newest)

    def _try(self, rows: Sequence[Sequence[Any]]) -> list[Any]:
        feed = self._feed(rows, self.start)
        try:
            samples: list[Any] = self._infer(feed)
        except Exception as error:
            given = ", ".join(f'"{name}" {shown(tensor.shape)}' for name, tensor in feed.items())
            raise InputError(f"the model does not run on the shapes {given}: {reason(error)}") from None
        for name, index in self._feeds.items():
            before, after = self.start[name].shape, samples[index].shape
            if [dim for dim in before if dim != 1] != [dim for dim in after if dim != 1]:
                raise InputError(
                    f'the state "{name}" has the shape {shown(before)}, '
                    f'but the output "{self.wanted[index]}" that feeds it has {shown(after)}'
                )
        return samples


def _complete(
    settings: OnnxSettings,
    context: Context,
    required: Tensors,
    takes: Tensors,
    gives: Tensors,
    classifier: bool,
) -> tuple[Mapping[str, Input], Mapping[str, Sequence[Output]]]:
    """Check the scene's tensor names against the model's, and fill in the inputs and outputs left out."""
    fed_back = [memory.output for memory in settings.state.values()]
    for key, names, kind, known in (
        ("inputs", settings.inputs, "input", takes),
        ("state", settings.state, "input", takes),
        ("outputs", settings.outputs, "output", gives),
        ("state", fed_back, "output", gives),
    ):
        if unknown := [name for name in names if name not in known]:
            raise InputError(f'{key}: the model has no {kind} "{unknown[0]}"{suggest(unknown[0], known)}')
    if twice := settings.inputs.keys() & settings.state.keys():
        raise InputError(f'"{min(twice)}" is under both inputs and state')
    inputs, outputs = settings.inputs, settings.outputs
    unfed = [name for name in required if name not in inputs and name not in settings.state]
    if not inputs and len(unfed) == 1 and context.sensors:
        inputs = {unfed.pop(): Input.model_validate({"sensors": list(context.sensors)})}
    if unfed:
        raise InputError(
            f"nothing feeds the model's input {_listing(unfed, takes)}; under inputs give it sensors or a "
            "constant (1 for a mask that allows all), or under state the output that feeds it"
        )
    if not outputs:
        free = [name for name in gives if name not in fed_back]
        if not context.actuators:
            raise InputError("this slot has no actuators for the model to write")
        # A classifier's first output is its label.
        if len(free) != 1 and not (classifier and free):
            raise InputError(
                f"under outputs, say which of these writes which actuators: {_listing(free, gives)}"
            )
        outputs = {free[0]: (Output(actuators=tuple(context.actuators)),)}
    written = _actuators_of(outputs)
    if repeated := [actuator for actuator in written if written.count(actuator) > 1]:
        raise InputError(f'outputs: the actuator "{repeated[0]}" is written twice')
    return inputs, outputs


def _actuators_of(outputs: Mapping[str, Sequence[Output]]) -> list[str]:
    return [actuator for parts in outputs.values() for part in parts for actuator in part.actuators]


def _listing(names: Sequence[str], tensors: Tensors) -> str:
    return ", ".join(f'"{name}" {shown(tensors[name].shape)}' for name in names)


def _first_state(taken: Any, given: Any, memory: RecurrentState, batch: int) -> Any:
    declared = list(taken.shape or given.shape)
    if len(declared) == len(given.shape):
        pairs = zip(declared, given.shape, strict=True)
        declared = [
            other if isinstance(other, int) and not isinstance(own, int) else own for own, other in pairs
        ]
    check_size(shape := memory.shape or concrete(declared, batch))
    return numpy.full(shape, memory.start, dtype_of(taken))
