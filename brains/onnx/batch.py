"""A model that plays all the elements of a slot with `each`. Every array here has a first axis for the elements."""

import copy
from collections import deque
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy

from loopengine import ThinkError
from loopengine.plugin import Batch, BatchDecision

from .model_file import with_free_axes
from .outputs import Writes
from .policy import Policy, Tensors
from .session import open_session
from .settings import OnnxSettings
from .stacking import TRIAL_ROWS, StackedModel, find_stacking

Faults = dict[int, str]
"""By row, why an element gets no answer."""


class BatchPolicy:
    """Keeps each element's recurrent state and window, and gives the decisions that a brain for each would."""

    def __init__(self, policy: Policy, settings: OnnxSettings) -> None:
        self._policy, self._settings = policy, settings
        self._stride = 1 if settings.every == "decision" else settings.every
        self._stacked = self._stack_model()
        self.reset()

    def reset(self) -> None:
        policy = self._policy
        self._ids: Sequence[int] = ()
        self._state = {name: start[None][:0] for name, start in policy.start.items()}
        self._past: deque[list[Any]] = deque(maxlen=(policy.window - 1) * self._stride + 1)
        """The rows of each input for the last readings, oldest first."""
        self._ages = numpy.zeros(0, int)
        """How many readings have been taken of each element."""
        self._tick = -1
        self._unread: Faults = {}
        self._samplers: dict[int, Policy] = {}
        """For a model that draws random numbers: by id, a policy with the element's own seed."""

    def observe(self, batch: Batch) -> None:
        if batch.ids != self._ids:
            self._follow(batch)
        self._tick, self._unread = batch.tick, {}
        self._past.append([one.rows(batch, len(batch.ids), self._unread) for one in self._policy.inputs])
        self._ages += 1

    def think(self, batch: Batch) -> BatchDecision:
        began, policy, count = perf_counter(), self._policy, len(batch.ids)
        if batch.tick != self._tick:
            self.observe(batch)
        faults, feed = dict(self._unread), self._constants(count) | self._state
        readings = list(self._past)[:: -self._stride]
        known = -(-self._ages // self._stride)
        for index, one in enumerate(policy.inputs):
            feed[one.name] = one.tensors([rows[index] for rows in readings[: one.window]], known, faults)
        results = self._run_together(feed, count)
        answer = policy.decode_all(results, self._state) if results else None
        writes: dict[str, dict[Any, Any]]
        chunk: dict[int, Writes] = {}
        if answer:
            columns, self._state = answer
            writes = {
                name: dict(zip(batch.elements, values, strict=True)) for name, values in columns.items()
            }
            for row in faults:
                for values in writes.values():
                    del values[batch.elements[row]]
                for name, start in policy.start.items():
                    self._state[name][row] = start
        else:
            writes = self._one_by_one(batch, feed, results, chunk, faults)
        return BatchDecision(
            set=writes,
            chunk=chunk or None,
            phases={"inference": (perf_counter() - began) * 1000},
            faults={batch.elements[row]: cause for row, cause in faults.items()},
        )

    def _follow(self, batch: Batch) -> None:
        """Put all that is remembered in the order of `batch`. A newcomer takes a blank row, added at the end."""
        rows = {id: row for row, id in enumerate(self._ids)}
        order = numpy.array([rows.get(id, -1) for id in batch.ids])

        def reordered(array: Any, blank: Any = 0) -> Any:
            return numpy.concatenate([array, numpy.full((1, *array.shape[1:]), blank, array.dtype)])[order]

        self._ids, self._ages = batch.ids, reordered(self._ages)
        self._state = {name: reordered(held, self._policy.start[name]) for name, held in self._state.items()}
        for reading in self._past:
            reading[:] = map(reordered, reading)
        if self._policy.model.samples:
            self._samplers = {
                id: self._samplers.get(id) or self._sampler(seed)
                for id, seed in zip(batch.ids, batch.seeds, strict=True)
            }

    def _sampler(self, seed: int) -> Policy:
        policy = copy.copy(self._policy)
        policy.seed(seed)
        return policy

    def _constants(self, count: int) -> Tensors:
        return {
            name: numpy.broadcast_to(one, (count, *one.shape)) for name, one in self._policy.constants.items()
        }

    def _run_together(self, feed: Tensors, count: int) -> list[Any] | None:
        try:
            return self._stacked.run(feed, count) if self._stacked else None
        except Exception:
            # Running the rows one by one finds the element that it fails on.
            return None

    def _one_by_one(
        self, batch: Batch, feed: Tensors, results: list[Any] | None, chunk: dict[int, Writes], faults: Faults
    ) -> dict[str, dict[Any, Any]]:
        """Decode each row of `results` by itself. With no results, run the model on each row first."""
        writes: dict[str, dict[Any, Any]] = {}
        for row, (element, id) in enumerate(zip(batch.elements, batch.ids, strict=True)):
            policy = self._samplers.get(id, self._policy)
            state = policy.start
            try:
                if row not in faults:
                    own = [one[row, ...] for one in results] if results else policy.infer(_row_of(feed, row))
                    values, steps, state = policy.decode(own)
                    for into, step in [
                        (writes, values),
                        *((chunk.setdefault(at, {}), steps[at]) for at in steps),
                    ]:
                        for name, value in step.items():
                            into.setdefault(name, {})[element] = value
            except ThinkError as error:
                faults[row] = str(error)
            for name, held in state.items():
                self._state[name][row] = held
        return writes

    def _stack_model(self) -> StackedModel | None:
        """Try the model on random rows, one by one and then together."""
        policy, random = self._policy, numpy.random.default_rng(0)
        if policy.model.samples or policy.model.loops:
            return None
        feed = self._constants(TRIAL_ROWS)
        for name, start in policy.start.items():
            feed[name] = random.uniform(0, 1, (TRIAL_ROWS, *start.shape)).astype(start.dtype)
        for one in policy.inputs:
            # Small and not negative, in case they are indexes.
            readings = random.uniform(0, 2, (one.window, TRIAL_ROWS, one.size))
            feed[one.name] = one.tensors(list(readings), numpy.full(TRIAL_ROWS, one.window), {})
        try:
            rows = [policy.infer(_row_of(feed, row)) for row in range(TRIAL_ROWS)]
            answers = [numpy.stack(column) for column in zip(*rows, strict=True)]
            session = open_session(with_free_axes(policy.model), self._settings.device)
        except Exception:
            return None
        return find_stacking(session, policy.wanted, feed, answers, policy.constants)


def _row_of(feed: Tensors, row: int) -> Tensors:
    return {name: tensor[row, ...] for name, tensor in feed.items()}
