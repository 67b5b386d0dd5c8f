"""Finds out whether a model can answer many elements in one call, and along which axes."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy

Tensors = dict[str, Any]
TRIAL_ROWS = 37
"""A prime, so that no other axis is likely to have this length."""
MAX_GUESSES = 32


class StackedModel(NamedTuple):
    """Runs a model on tensors that have one more axis in front, for the elements."""

    session: Any
    wanted: list[str]
    axes: Mapping[str, int | None]
    """The batch axis of each input, or None for a constant that all elements share."""
    shapes: Sequence[tuple[int, ...]]
    """The shape of each wanted output for one element."""

    def run(self, feed: Tensors, count: int) -> list[Any]:
        folded = {
            name: feed[name][0]
            if axis is None
            else numpy.ascontiguousarray(feed[name].swapaxes(0, axis + 1)[0])
            for name, axis in self.axes.items()
        }
        results = self.session.run(self.wanted, folded)
        return [_unfolded(result, shape, count) for result, shape in zip(results, self.shapes, strict=True)]


def find_stacking(
    session: Any, wanted: list[str], feed: Tensors, answers: Sequence[Any], constants: Mapping[str, Any]
) -> StackedModel | None:
    """The first choice of batch axes with which one call on `feed` gives `answers`, which were found row by row.

    Declared shapes cannot be trusted for this: a model may take a batch and still mix its rows.
    """
    choices = [
        [
            *(axis for axis, length in enumerate(tensor.shape[1:]) if length == 1),
            *[None] * (name in constants),
        ]
        for name, tensor in feed.items()
    ]
    shapes = [answer.shape[1:] for answer in answers]
    for axes in itertools.islice(itertools.product(*choices), MAX_GUESSES):
        model = StackedModel(session, wanted, dict(zip(feed, axes, strict=True)), shapes)
        try:
            results = model.run(feed, TRIAL_ROWS)
        except Exception:
            continue
        if all(map(_agree, results, answers)):
            return model
    return None


def _unfolded(result: Any, shape: tuple[int, ...], count: int) -> Any:
    """An output with its batch axis, the one that differs from `shape`, moved to the front."""
    differing = [
        axis for axis, pair in enumerate(zip(result.shape, shape, strict=False)) if pair == (count, 1)
    ]
    return (numpy.moveaxis(result, differing[0], 0) if differing else result).reshape(count, *shape)


def _agree(result: Any, answer: Any) -> bool:
    if answer.dtype.kind == "f":
        return numpy.allclose(result, answer, rtol=1e-4, atol=1e-5)
    return numpy.array_equal(result, answer)
