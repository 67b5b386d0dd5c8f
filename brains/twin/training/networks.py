"""The networks in PyTorch. Each takes rows in the game's units, and picks and scales its own columns."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..card import Scaling
from ..coding import LAGS_MS, PathCoding
from .regimes import Regimes


def _layers(*widths: int) -> nn.Sequential:
    pairs = itertools.pairwise(widths)
    return nn.Sequential(*(part for pair in pairs for part in (nn.Linear(*pair), nn.ReLU())))


def _remember(lstm: nn.LSTM, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """Run an LSTM whose hidden and cell states are concatenated in `memory`."""
    size = lstm.hidden_size
    outputs, after = lstm(inputs, (memory[None, :, :size].contiguous(), memory[None, :, size:].contiguous()))
    return outputs, torch.cat(after, -1)[0]


class ColumnDispatcher(nn.Module):
    """Picks and standardises columns. Each view is a list of columns, and those of them that change sign."""

    weight: Tensor
    shift: Tensor
    low: Tensor
    high: Tensor

    def __init__(self, scaling: Scaling, views: Sequence[tuple[Sequence[int], Sequence[int]]]) -> None:
        super().__init__()
        signs = torch.zeros(len(views), len(scaling.mean), len(views[0][0]))
        for view, (places, mirrored) in enumerate(views):
            for feature, place in enumerate(places):
                signs[view, place, feature] = -1 if place in mirrored else 1
        # All views share one scale, or the same situation would look different from each seat.
        deviation = (torch.tensor(scaling.deviation) @ signs.abs()).mean(0)
        deviation = torch.where(deviation > 0, 1 / deviation, 0)
        self.register_buffer("weight", signs * deviation)
        self.register_buffer("shift", (torch.tensor(scaling.mean) @ signs).mean(0) * deviation)
        # No part of a checkpoint, since they come from the logs alone.
        self.register_buffer("low", torch.tensor(scaling.low), persistent=False)
        self.register_buffer("high", torch.tensor(scaling.high), persistent=False)
        self.width = signs.shape[-1]

    def forward(self, rows: Tensor, view: Tensor | None = None) -> Tensor:
        # A clock or a count runs past all that the logs hold, and would drown every other input.
        rows = torch.minimum(torch.maximum(rows, self.low), self.high)
        return rows @ (self.weight[0] if view is None else self.weight[view]) - self.shift


class Behaviour(nn.Module):
    """Predicts a player's path in three stages, which are trained together.

    1. `encode`: an LSTM over the last moments gives features, and the path of an unknown player.
    2. A ridge regression on those features is fitted to the errors of that path on this player's earlier play.
    3. `decode` weighs the regression's correction, given the player's average features, which show its habits.

    So the features become those with which a new player is learned quickest. playing/behaviour.py has stage 2.
    """

    MEMORY, FEATURES, WIDE = 64, 72, 160
    whitening: Tensor

    def __init__(self, coding: PathCoding, scaling: Scaling, sample: Tensor, seat: Tensor) -> None:
        """`sample` holds windows like those of `encode`, from which the inputs' correlations are measured."""
        super().__init__()
        layout, outputs = coding.layout, coding.scale.size
        views = [(layout.places(s.sees + s.commands), layout.places(s.mirrored)) for s in layout.seats]
        self.dispatcher, self.seats = ColumnDispatcher(scaling, views), len(views)
        seen = self._seen(sample, seat).flatten(0, 1)
        # Consecutive rows are nearly equal, and what matters is their difference.
        variances, axes = torch.linalg.eigh(seen.T @ seen / len(seen))
        self.register_buffer("whitening", axes * (variances + 0.03).rsqrt() @ axes.T)
        width = self.dispatcher.width
        self.trends = 0 if coding.effects else 2 * width
        """How many whitened inputs the regression gets too. Steering is often linear in how the inputs change."""
        inputs, features = seen.shape[1] + width, self.FEATURES + width + self.trends
        self.encoder = _layers(inputs, 128, 80)
        self.lstm = nn.LSTM(80, self.MEMORY, batch_first=True)
        self.features = _layers(80 + self.MEMORY, self.FEATURES)
        self.gains = nn.Parameter(torch.full((features,), -1.5))
        """The logarithm of each feature's scale, which sets how strongly the regression shrinks its weight."""
        self.prior = nn.Linear(80 + self.MEMORY + features, outputs)
        self.habits = nn.Sequential(nn.LayerNorm(features + 1), nn.Linear(features + 1, self.WIDE))
        self.moment = nn.Linear(80 + self.MEMORY + features + 2 * outputs, self.WIDE)
        self.head = nn.Sequential(nn.ReLU(), _layers(self.WIDE, 128), nn.Linear(128, 2 * outputs))

    def encode(self, windows: Tensor, seat: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From [player, step, lag, column] to each step's hidden values, features and path."""
        seen = self._seen(windows, seat)
        now = seen[..., : self.dispatcher.width]
        whitened = seen @ self.whitening
        encoded = self.encoder(torch.cat([whitened, 2 * now], -1))
        zero = torch.zeros_like(encoded[None, :, 0, : self.MEMORY])
        hidden = torch.cat([encoded, self.lstm(encoded, (zero, zero))[0]], -1)
        features = torch.cat([self.features(hidden), now, whitened[..., : self.trends]], -1)
        hidden = torch.cat([hidden, features], -1)
        return hidden, features * self.gains.exp(), self.prior(hidden)

    def decode(self, hidden: Tensor, prior: Tensor, correction: Tensor, habits: Tensor) -> Tensor:
        """The median path, as [player, step, output]. `habits` are the mean features, and then their weight."""
        habits = torch.cat([habits[:, :-1] * (-self.gains).exp(), habits[:, -1:]], -1)
        moment = self.moment(torch.cat([hidden, prior + correction, correction], -1))
        shift, gate = self.head(moment + self.habits(habits)[:, None]).chunk(2, -1)
        path: Tensor = shift + (1 + gate) * (prior + correction)
        return path

    def _seen(self, windows: Tensor, seat: Tensor) -> Tensor:
        seen: Tensor = self.dispatcher(windows.flatten(1, 2), seat)
        return seen.reshape(windows.shape[0], -1, len(LAGS_MS) * self.dispatcher.width)


class Dynamics(nn.Module):
    """Physics or rules: an LSTM picks, for each quantity, one of the linear regimes that the logs show.

    So steady motion never drifts, and a bounce is never averaged with its absence. The last regime of each
    quantity is for what no other explains, and the network adds to it freely.
    """

    MEMORY = 32
    weight: Tensor
    bias: Tensor
    unused: Tensor
    spread: Tensor
    limit: Tensor
    own: Tensor

    def __init__(self, scaling: Scaling, inputs: Sequence[int], own: Sequence[int], regimes: Regimes) -> None:
        super().__init__()
        self.dispatcher = ColumnDispatcher(scaling, [(inputs, ())])
        self.quantities, self.count = regimes.bias.shape
        self.register_buffer("weight", torch.tensor(regimes.weight).flatten(0, 1).T.contiguous().float())
        self.register_buffer("bias", torch.tensor(regimes.bias).flatten().float())
        self.register_buffer("unused", -1e4 * torch.tensor(~regimes.used).float())
        self.register_buffer("spread", torch.tensor(regimes.spread).float())
        self.register_buffer("limit", 2 * torch.tensor(regimes.limit).float())
        self.register_buffer("own", torch.tensor(own))
        self.encoder = _layers(len(inputs), 128, 96, 64)
        self.lstm = nn.LSTM(64, self.MEMORY, batch_first=True)
        self.head = nn.Sequential(
            _layers(64 + self.MEMORY, 64), nn.Linear(64, self.quantities * (self.count + 1))
        )

    def judge(self, rows: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each regime's next value and its logit, as [game, tick, quantity, regime], and the new memory."""
        encoded = self.encoder(2 * self.dispatcher(rows))
        watched, after = _remember(self.lstm, encoded, memory)
        shape = (rows.shape[0], rows.shape[1], self.quantities, -1)
        head = self.head(torch.cat([encoded, watched], -1)).reshape(shape)
        values = (rows @ self.weight + self.bias).reshape(shape)
        free = values[..., -1:] + head[..., -1:] * self.spread[:, None]
        return torch.cat([values[..., :-1], free], -1), head[..., :-1] + self.unused, after

    def forward(self, rows: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        values, logits, after = self.judge(rows, memory)
        chosen, now = (
            values.gather(-1, logits.argmax(-1, keepdim=True))[..., 0],
            rows.index_select(-1, self.own),
        )
        # A regime that is picked far from where it holds would fling the world away.
        return torch.maximum(torch.minimum(chosen, now + self.limit), now - self.limit), after


class Reference(nn.Module):
    """The thesis' physics network: three LSTM layers of 50 with dropout, and a dense output."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, scaling: Scaling, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(scaling.mean[:width]))
        self.register_buffer("deviation", torch.tensor(scaling.deviation[:width]))
        self.lstm = nn.LSTM(width, 50, 3, batch_first=True, dropout=0.2)
        self.dense = nn.Sequential(nn.Dropout(0.2), nn.Linear(50, width))

    def scaled(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) / torch.where(self.deviation > 0, self.deviation, 1)

    def guess(self, window: Tensor) -> Tensor:
        guessed: Tensor = self.dense(self.lstm(self.scaled(window))[0][:, -1])
        return guessed

    def forward(self, window: Tensor) -> Tensor:
        return self.guess(window) * self.deviation + self.mean
