"""For each network, the sampler that draws random windows of the logs, and the loss on those windows."""

from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from loopengine import InputError

from ..card import HABIT_EVERY, HABITS, REACH, REFERENCE_STEPS, STACK, WINDOW
from ..logs.spans import Indexes
from .dataset import TEST, TRAINING, VALIDATION, Dataset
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
    """Cross-entropy on the next change of command, plus the path's absolute error. An anchor is seat * rows + row."""

    name, rate, BATCH = "behaviour", 4e-3, 64
    network: Behaviour

    def __init__(self, data: Dataset, device: torch.device) -> None:
        super().__init__(data, device)
        layout, count = data.layout, len(data.rows)
        limits = [data.windows(own) for own in data.genuine.T]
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
        self.choices, chosen = data.choices()
        paddles = np.stack([data.rows[:, layout.places(seat.paddle)] for seat in layout.seats])
        some = self.anchors[TRAINING][:: len(self.anchors[TRAINING]) // 500_000 + 1].cpu().numpy()
        flat = paddles.reshape(-1, paddles.shape[-1])
        moves, given = _without_leaps(flat[some + 1] - flat[some], chosen.ravel()[some + 1])
        self.effects = _effects(moves, given, len(self.choices))
        stride = np.sqrt((moves.astype(np.float64) ** 2).mean(0)) + 1e-9
        self.network = Behaviour(layout, data.scaling, len(self.choices), stride.tolist())
        self._first, self._last = (self._tensor(np.stack(ends)) for ends in zip(*limits, strict=True))
        self._chosen, self._paddles = self._tensor(chosen), self._tensor(paddles)
        self._match_first = self._tensor(data.matches.first)
        self.steps = min(max(len(self.anchors[TRAINING]) // 5000, 8), 800)

    def loss(self, part: int) -> Tensor:
        network, batch = self.network, self.BATCH
        anchor = self._draw(self.anchors[part], batch)
        seat, row = anchor // len(self.rows), anchor % len(self.rows)
        first, last = (ends[seat, row].long()[:, None] for ends in (self._first, self._last))
        # As in play, a rally begins with its first row repeated.
        start = torch.maximum(row[:, None] - self._below(WINDOW, batch, 1), first - STACK + 1)

        def stacks(places: Tensor) -> Tensor:
            return self.rows[places.clamp(first, last)].reshape(batch, -1, STACK, self.rows.shape[1])

        places, offset = start + self._count(WINDOW), self._below(STACK, batch, 1)
        watched, _ = network.watch(stacks(places), seat, self.rows.new_zeros(batch, 2 * network.MEMORY))
        now = (places + offset)[:, STACK - 1 :: STACK]
        later = now[..., None] + self._count(max(network.ticks, REACH + 1) + 1)
        known = later <= last[..., None]
        index = seat[:, None, None], torch.minimum(later, last[..., None])
        chosen, paddle = self._chosen[index][..., 1 : REACH + 2].long(), self._paddles[index]
        way, logits = network.predict(
            network.features(stacks(places + offset), seat).flatten(0, 1),
            watched.flatten(0, 1),
            self._habits(seat, start).repeat_interleave(now.shape[1], 0),
            chosen[..., 0].flatten(),
        )
        changed = chosen[..., 1:] != chosen[..., :1]
        wait = (changed.cumsum(-1) == 0).sum(-1, keepdim=True).clamp(max=REACH - 1)
        outcome = wait * len(self.choices) + chosen.gather(-1, wait + 1)
        surprise = functional.cross_entropy(logits, outcome.flatten(), reduction="none")
        loss = _mean(surprise, known[..., REACH + 1].flatten())
        if self.effects is None:
            return loss
        true_way = (paddle[:, :, 1 : network.ticks + 1] - paddle[:, :, :1]) / network.stride
        # An error of one stride weighs more on the first tick than on the last.
        misses = (way - true_way.flatten(0, 1)).abs().mean(-1) / self._count(1, network.ticks + 1).sqrt()
        return loss + 3 * _mean(misses, known[..., 1 : network.ticks + 1].flatten(0, 1))

    def _habits(self, seat: Tensor, start: Tensor) -> Tensor:
        """Each player's habits, from single stacks that lie before the window in the same match."""
        ends = start - HABIT_EVERY * self._count(HABITS) - 1
        earliest = self._match_first[(start + STACK - 1).clamp(max=len(self.rows) - 1)]
        present = (ends >= earliest) & (self._count(HABITS) < self._below(6 * HABITS, len(start), 1))
        ends = ends.clamp(min=STACK)
        present &= self._first[seat[:, None], ends] <= ends - STACK + 1
        stacks = self.rows.unfold(0, STACK, 1).transpose(1, 2)[ends - STACK + 1]
        return self.network.habits(stacks, seat, present.float())


def _without_leaps(
    moves: NDArray[np.float32], given: NDArray[np.int8]
) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
    """Drop moves such as a respawn or a wrap round the field's edge, which say nothing of what a command does."""
    lengths = np.linalg.norm(moves, axis=1)
    usual = lengths <= (3 * np.quantile(lengths[lengths > 0], 0.9) if lengths.any() else 0)
    return moves[usual], given[usual]


def _effects(
    moves: NDArray[np.float32], given: NDArray[np.int8], choices: int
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
