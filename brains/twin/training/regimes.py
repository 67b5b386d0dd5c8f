"""Finding the few linear rules by which a quantity changes from tick to tick, from logs alone."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_REGIMES = 7
_SAMPLE, _TRIALS, _FEWEST, _MAX_PARTNERS = 384, 16, 6, 24
Doubles = NDArray[np.float64]


class Regimes(NamedTuple):
    """By quantity and regime, the next value is `weight @ row + bias`. The last regime is the catch-all."""

    weight: Doubles
    bias: Doubles
    used: NDArray[np.bool_]
    tolerance: Doubles
    """By quantity, how near a regime must come to explain a tick."""
    spread: Doubles
    """By quantity, how far off the catch-all is on the ticks that only it explains."""
    limit: Doubles
    """By quantity, the greatest change in a tick."""
    first: NDArray[np.int8]
    """By tick and quantity, the first regime that explains it."""


def find_regimes(
    rows: NDArray[np.float32], after: NDArray[np.float32], places: Sequence[int], inputs: Sequence[int]
) -> Regimes:
    """`after` holds the next value of each of the columns `places`. Regimes draw on the columns `inputs`."""
    count, rng = len(places), np.random.default_rng(0)
    weight = np.zeros((count, MAX_REGIMES + 1, rows.shape[1] + 1))
    used = np.zeros((count, MAX_REGIMES + 1), bool)
    tolerance, spread, limit = np.zeros((3, count))
    first = np.full((len(rows), count), MAX_REGIMES, np.int8)
    padded = np.hstack([rows, np.ones((len(rows), 1), np.float32)])
    for quantity, place in enumerate(places):
        change = after[:, quantity].astype(np.float64) - rows[:, place]
        tolerance[quantity] = 1e-3 * change.std() + 1e-5 * np.abs(rows[:, place]).max() + 1e-12
        limit[quantity], left = np.abs(change).max(), np.arange(len(rows))
        for regime in range(MAX_REGIMES):
            sample = rng.permutation(left)[:_SAMPLE] if len(left) < 10_000 else rng.choice(left, _SAMPLE)
            rule = _best_rule(
                padded[sample].astype(np.float64), change[sample], place, inputs, tolerance[quantity], rng
            )
            if rule is None:
                break
            terms = np.flatnonzero(rule)
            fits = np.abs(padded[:, terms][left] @ rule[terms] - change[left]) <= tolerance[quantity]
            weight[quantity, regime], used[quantity, regime], first[left[fits], quantity] = rule, True, regime
            left = left[~fits]
        if len(left):
            sample, terms = rng.choice(left, min(len(left), 20_000)), np.array([*inputs, -1])
            # A line through a few odd ticks would be wild everywhere else.
            if len(left) > len(rows) / 10:
                weight[quantity, -1, terms] = _fit(padded[sample][:, terms], change[sample])
            spread[quantity] = (change[sample] - padded[sample] @ weight[quantity, -1]).std() + tolerance[
                quantity
            ]
            used[quantity, -1] = True
        weight[quantity, :, place] += 1
    return Regimes(weight[..., :-1], weight[..., -1], used, tolerance, spread, limit, first)


def _fit(terms: NDArray[np.floating], change: Doubles) -> Doubles:
    return np.asarray(np.linalg.lstsq(terms.astype(np.float64), change, rcond=1e-6)[0])


def _best_rule(
    rows: Doubles,
    change: Doubles,
    own: int,
    inputs: Sequence[int],
    tolerance: float,
    rng: np.random.Generator,
) -> Doubles | None:
    """RANSAC over rules of up to three terms. Of those that explain about as many ticks, the simplest wins."""
    if len(rows) < _FEWEST:
        return None
    best, best_score = np.zeros(rows.shape[1]), float((np.abs(change) <= tolerance).sum())
    for terms in _forms(rows, change, own, inputs):
        if best_score >= len(rows) * (1 - 0.02 * len(terms)):
            continue
        chosen, points = rows[:, terms], rng.integers(len(rows), size=(_TRIALS, len(terms)))
        trials = (np.linalg.pinv(chosen[points], 1e-6) @ change[points, None])[..., 0]
        fits = np.abs(trials @ chosen.T - change) <= tolerance
        fit = fits[fits.sum(1).argmax()]
        if (score := fit.sum() * (1 - 0.02 * len(terms)) - len(terms)) > best_score:
            best, best_score = np.zeros(rows.shape[1]), score
            best[terms] = _fit(chosen[fit], change[fit])
    return best if best_score >= max(_FEWEST, len(rows) / 10) else None


def _forms(rows: Doubles, change: Doubles, own: int, inputs: Sequence[int]) -> Iterator[list[int]]:
    """A constant (the last column), the quantity itself, and one other column, in every combination."""
    others = [place for place in inputs if place != own and np.ptp(rows[:, place]) > 0]
    if len(others) > _MAX_PARTNERS:
        likeness = np.abs((change - change.mean()) @ (rows - rows.mean(0))) / (rows.std(0) + 1e-12)
        others = sorted(others, key=lambda place: -likeness[place])[:_MAX_PARTNERS]
    for partner, base in itertools.product(
        [[], *([other] for other in others)], ([], [-1], [own], [own, -1])
    ):
        if terms := partner + base:
            yield terms
