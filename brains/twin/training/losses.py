"""For each network, the sampler that draws random windows of the logs, and the loss on those windows."""

from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from loopengine import InputError

from ..card import REFERENCE_STEPS
from ..coding import BLOCK, DOUBT, KEPT, PathCoding
from ..logs.spans import Indexes
from .dataset import TEST, TRAINING, VALIDATION, Dataset
from .muon import Muon
from .networks import Behaviour, Dynamics, Reference
from .regimes import find_regimes

_MOST_TRANSITIONS = 2_000_000


class SampledLoss:
    """A network with its sampler and loss. `anchors` are the rows that windows are drawn around, by split part."""

    name: str
    network: nn.Module
    anchors: dict[int, Tensor]
    steps: int
    """Optimiser steps in an epoch."""
    rate: float
    """The highest learning rate."""
    to_plateau = False
    """True lowers the learning rate when progress stalls. False follows a one-cycle schedule."""

    def __init__(self, data: Dataset, device: torch.device) -> None:
        self._device = device
        self.rows = self._tensor(data.rows)
        self.random = torch.Generator(device).manual_seed(0)

    def loss(self, part: int) -> Tensor:
        """The loss on a fresh batch."""
        raise NotImplementedError

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.network.parameters(), self.rate, fused=True)

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def _keep(self, anchors: dict[int, Indexes]) -> None:
        if not (len(anchors[TRAINING]) and len(anchors[VALIDATION])):
            raise InputError(
                f"the logs have too few rows of players' own play to train {self.name} and check it"
            )
        self.anchors = {part: self._tensor(rows) for part, rows in anchors.items() if len(rows)}

    def _below(self, bound: int, *shape: int) -> Tensor:
        return torch.randint(bound, shape, generator=self.random, device=self._device)

    def _draw(self, among: Tensor, count: int) -> Tensor:
        return among[self._below(len(among), count)].long()

    def _count(self, *bounds: int) -> Tensor:
        return torch.arange(*bounds, device=self._device)


def _mean(losses: Tensor, counted: Tensor) -> Tensor:
    return (losses * counted).sum() / counted.sum().clamp(min=1)


class BehaviourLoss(SampledLoss):
    """The path's absolute error over whole matches, with the player learned block by block as in play.

    An anchor is seat * rows + row.
    """

    name, rate, PLAYERS, MOST_BLOCKS = "behaviour", 5e-3, 6, 30
    network: Behaviour

    def __init__(self, data: Dataset, device: torch.device) -> None:
        super().__init__(data, device)
        count, self._data = len(data.rows), data
        self._limits = limits = [data.windows(own) for own in data.genuine.T]
        self._keep(
            {
                part: np.concatenate(
                    [
                        data.anchors(limit, data.parts[:, s], part) + s * count
                        for s, limit in enumerate(limits)
                    ]
                )
                for part in (TRAINING, VALIDATION, TEST)
            }
        )
        some = self.anchors[TRAINING][:: len(self.anchors[TRAINING]) // 100_000 + 1].cpu().numpy()
        self.coding = coding = _coding(data, some)
        self._positions = [coding.positions(data.rows, seat) for seat in range(len(limits))]
        seat, row = np.divmod(some[:: len(some) // 20_000 + 1], count)
        sample = torch.from_numpy(data.rows[np.maximum(row[:, None, None] - coding.lags, 0)])
        self.network = Behaviour(coding, data.scaling, sample, torch.from_numpy(seat).long())
        usual = np.median(data.matches.last[row] - data.matches.first[row])
        self._blocks = min(int(usual) // (BLOCK * coding.step) + 1, self.MOST_BLOCKS)
        age = self._count(self._blocks)[:, None] - self._count(self._blocks) - 2
        self._earlier = torch.where(age >= 0, KEPT**age, 0)
        """How much each block counts for each later one. The paths of a block reach into the next."""
        self.steps = min(max(len(self.anchors[TRAINING]) // 20_000, 16), 130)

    def optimizer(self) -> torch.optim.Optimizer:
        return Muon(self.network.parameters(), self.rate)

    def loss(self, part: int) -> Tensor:
        anchors = self._draw(self.anchors[part], self.PLAYERS).tolist()
        drawn = zip(*(self._match(*divmod(anchor, len(self.rows))) for anchor in anchors), strict=True)
        places, seat, path, known, own = (self._tensor(np.concatenate(arrays)) for arrays in drawn)
        hidden, features, prior = self.network.encode(self.rows[places], seat)
        weights, habits = self._fit(features * own[..., None], path - prior, own)
        correction = features @ weights
        # Neighbouring steps teach the last stage much the same.
        hidden, prior, correction, path, known = (
            x[:, 1::2] for x in (hidden, prior, correction, path, known)
        )
        loss = _mean((self.network.decode(hidden, prior, correction, habits) - path).abs(), known)
        return loss + 0.2 * _mean((prior + correction - path).abs(), known) if self.network.training else loss

    def _match(self, seat: int, row: int) -> tuple[NDArray[Any], ...]:
        """By block: the windows' rows, the seat, the true paths, where those are known, and the steps to learn from."""
        coding, data = self.coding, self._data
        first, last = int(data.matches.first[row]), int(data.matches.last[row])
        length = self._blocks * BLOCK * coding.step
        start = first + int(self._below(max(last - first - length, coding.step), 1))
        times = start + np.arange(0, length, coding.step).reshape(-1, BLOCK)
        now = np.minimum(times, last)
        ends = self._limits[seat].last[now]
        known = times[..., None] + coding.knots <= ends[..., None]
        expected = coding.expected(data.rows[now.reshape(-1, 1), coding.commands[seat]])
        path = (coding.paths(self._positions[seat], now.ravel(), ends.ravel()) - expected) / coding.scale
        return (
            np.maximum(now[..., None] - coding.lags, first),
            np.full(len(now), seat),
            path.reshape(*now.shape, -1).astype(np.float32),
            known.repeat(coding.scale.shape[1], -1),
            known[..., 0].astype(np.float32),
        )

    def _fit(self, features: Tensor, errors: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
        """For each block, the regression's weights and the habits, as `AdaptiveModel` has them from earlier blocks."""

        def total(each: Tensor) -> Tensor:
            return (self._earlier @ each.reshape(self.PLAYERS, self._blocks, -1)).reshape(each.shape)

        gram = total(features.mT @ features) + torch.eye(features.shape[-1], device=self._device)
        count = total(own.sum(1, keepdim=True))
        habits = torch.cat([total(features.sum(1)), count], -1) / (count + DOUBT)
        return torch.linalg.solve(gram, total(features.mT @ errors)), habits


def _coding(data: Dataset, anchors: Indexes) -> PathCoding:
    """Finds, from the ticks that follow some anchors, whether each command moves the paddle by a steady amount."""
    layout, (choices, continuous) = data.layout, data.choices()
    coding = PathCoding(layout, choices, continuous, None)
    seats, rows = np.divmod(anchors, len(data.rows))
    moves, commands = [], []
    for index, seat in enumerate(layout.seats):
        now, then = (data.rows[rows[seats == index] + ahead] for ahead in (0, 1))
        moves.append((then - now)[:, layout.places(seat.paddle)])
        commands.append(then[:, layout.places(seat.commands)])
    given = np.concatenate(commands)
    steps, chosen = _without_leaps(np.concatenate(moves), coding.nearest(given))
    effects = None if continuous else _effects(steps, chosen, len(choices))
    spreads = np.std(steps if effects else coding.moves(given), 0, np.float64)
    units = np.where(spreads > 1e-6, spreads, 1)
    return PathCoding(layout, choices, continuous, effects, units.tolist())


def _without_leaps(
    moves: NDArray[np.float32], given: NDArray[np.intp]
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Drop moves such as a respawn or a wrap round the field's edge, which say nothing of what a command does."""
    lengths = np.linalg.norm(moves, axis=1)
    usual = lengths <= (3 * np.quantile(lengths[lengths > 0], 0.9) if lengths.any() else 0)
    return moves[usual], given[usual]


def _effects(
    moves: NDArray[np.float32], given: NDArray[np.intp], choices: int
) -> list[tuple[float, ...]] | None:
    """Each choice's median move. None if those explain less than half of the squared movement."""
    effects = np.zeros((choices, moves.shape[1]))
    for choice in np.unique(given):
        effects[choice] = np.median(moves[given == choice], 0)
    explained = ((moves - effects[given]) ** 2).sum() < 0.5 * (moves**2).sum()
    return [tuple(effect) for effect in effects.round(7).tolist()] if explained else None


class DynamicsLoss(SampledLoss):
    """The physics or rules loss. A quarter of the windows end on a rare event, such as a goal, and half on a recent
    error.
    """

    rate, BATCH, LENGTH = 6e-3, 192, 8
    network: Dynamics

    def __init__(self, data: Dataset, device: torch.device, name: Literal["physics", "rules"]) -> None:
        super().__init__(data, device)
        self.name, layout = name, data.layout
        genuine = np.all(data.genuine, 1)
        limits, parts = data.windows(genuine), data.match_parts
        self._keep({part: data.anchors(limits, parts, part) for part in (TRAINING, VALIDATION, TEST)})
        index = np.arange(len(genuine))
        followed = genuine & np.roll(genuine, -1) & (data.matches.last > index)
        # What ends a rally is for the rules to tell. Physics knows nothing of the serve that follows.
        trained = followed if name == "rules" else limits.last > index
        own = layout.places(layout.physics if name == "physics" else layout.rules)
        inputs = layout.places(layout.physics + (layout.commands if name == "physics" else layout.rules))
        ticks = np.flatnonzero(trained & (parts == TRAINING))[:_MOST_TRANSITIONS]
        self._state = len(layout.state)
        paired = np.hstack([data.rows[ticks, : self._state], data.rows[ticks + 1, self._state :]])
        regimes = find_regimes(paired, data.rows[ticks + 1][:, own], own, inputs)
        self.network = Dynamics(data.scaling, inputs, own, regimes)
        # The cause of a goal lies a little before it.
        closing = followed[limits.last] & (limits.last - index < 2 * self.LENGTH)
        endings = np.flatnonzero(trained & closing & (parts == TRAINING))
        self._events = self._tensor(_events(ticks, regimes.first, endings))
        self._first, self._trained = self._tensor(limits.first), self._tensor(trained)
        self._tolerance = self._tensor(regimes.tolerance.astype(np.float32))[:, None]
        self._mistakes = self._draw(self._events, 2048)
        self._carried = self.rows.new_zeros(self.BATCH, 2 * Dynamics.MEMORY)
        self.steps = min(max(len(ticks) // 1000, 25), 600 if name == "physics" else 100)

    def loss(self, part: int) -> Tensor:
        ends, half = self._draw(self.anchors[part], self.BATCH), self.BATCH // 2
        memory = torch.zeros_like(self._carried)
        if self.network.training:
            ends[:half] = self._draw(self._mistakes, half)
            ends[half : half + half // 2] = self._draw(self._events, half // 2)
            # It must work from any state that a run longer than a window can leave it in.
            memory[::2] = self._carried[self._below(self.BATCH, half)].clamp(-20, 20)
        wanted = ends[:, None] + self._count(1 - self.LENGTH, 1)
        places = torch.maximum(wanted, self._first[ends].long()[:, None])
        now, then = self.rows[places], self.rows[places + 1]
        paired = torch.cat([now[..., : self._state], then[..., self._state :]], -1)
        values, logits, after = self.network.judge(paired, memory)
        misses = (values - then[..., self.network.own, None]).abs()
        fits = misses[..., :-1] <= self._tolerance
        fits &= self.network.unused[:, :-1] == 0
        odd = ~fits.any(-1, keepdim=True) & (self.network.unused[:, -1:] == 0)
        right = torch.cat([fits, odd], -1)
        surprise = -logits.log_softmax(-1).masked_fill(~right, -1e4).amax(-1)
        losses = surprise * right.any(-1) + odd[..., 0] * misses[..., -1] / (self.network.spread + 1e-12)
        counted, losses = self._trained[places] & (wanted == places), losses.sum(-1)
        if self.network.training:
            worst = (losses.detach() * counted)[half:].flatten().topk(8).indices
            self._mistakes = torch.cat([places[half:].flatten()[worst], self._mistakes[:-8]])
            self._carried = after.detach()
        return _mean(losses, counted)


def _events(ticks: NDArray[np.intp], first: NDArray[np.int8], endings: NDArray[np.intp]) -> NDArray[np.intp]:
    """A pool of ticks to sample from, in which each kind of rare event has the square root of its count as weight."""
    kinds = [endings, *(ticks[column == regime] for column in first.T for regime in np.unique(column))]
    rare = [kind for kind in kinds if 0 < len(kind) < len(ticks) / 20] or [ticks]
    rng = np.random.default_rng(0)
    return np.concatenate([rng.choice(kind, int(200 * np.sqrt(len(kind)))) for kind in rare])


class ReferenceLoss(SampledLoss):
    """As in the thesis: 20 samples in, the next one out, mean squared error, Adam, batches of 128."""

    rate, to_plateau, BATCH = 1e-3, True, 128
    network: Reference

    def __init__(self, data: Dataset, device: torch.device, hertz: float) -> None:
        super().__init__(data, device)
        self.name, width = f"reference-{hertz:g}", len(data.layout.physics)
        self._stride = data.layout.tick_rate / hertz
        limits = data.windows(np.all(data.genuine, 1))
        roomy = limits._replace(last=limits.last - int(np.ceil(self._stride)) + 1)
        self._keep(
            {part: data.anchors(roomy, data.match_parts, part) for part in (TRAINING, VALIDATION, TEST)}
        )
        self.network, self.rows = Reference(data.scaling, width), self.rows[:, :width].contiguous()
        self._first = self._tensor(limits.first)
        self.steps = min(max(len(self.anchors[TRAINING]) // 1000, 8), 1000)

    def loss(self, part: int) -> Tensor:
        now = self._draw(self.anchors[part], self.BATCH)[:, None]
        times = self._count(1 - REFERENCE_STEPS, 2) * self._stride
        early, late = (
            self.rows[torch.maximum(now + whole.long(), self._first[now])]
            for whole in (times.floor(), times.ceil())
        )
        samples = torch.lerp(early, late, (times - times.floor())[:, None])
        return functional.mse_loss(self.network.guess(samples[:, :-1]), self.network.scaled(samples[:, -1]))
