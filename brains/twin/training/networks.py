"""The networks in PyTorch. Each takes rows in the game's units, and picks and scales its own columns."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..card import HABIT_DOUBT, REACH, STACK, Scaling, path_ticks
from ..layout import RowLayout
from .regimes import Regimes


def _layers(*widths: int) -> nn.Sequential:
    pairs = itertools.pairwise(widths)
    return nn.Sequential(*(part for pair in pairs for part in (nn.Linear(*pair), nn.ReLU())))


def _remember(lstm: nn.LSTM, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """Run an LSTM whose hidden and cell states are concatenated in `memory`."""
    size = lstm.hidden_size
    outputs, after = lstm(inputs, (memory[None, :, :size].contiguous(), memory[None, :, size:].contiguous()))
    return outputs, torch.cat(after, -1)[0]


class Dispatcher(nn.Module):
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
    """What a player will do: an LSTM over the rally, and an average over moments of its earlier play."""

    MEMORY, HABIT, WIDE = 64, 32, 192
    paddles: Tensor
    stride: Tensor

    def __init__(self, layout: RowLayout, scaling: Scaling, choices: int, stride: Sequence[float]) -> None:
        super().__init__()
        views = [(layout.places(s.sees + s.commands), layout.places(s.mirrored)) for s in layout.seats]
        self.dispatcher, self.ticks = Dispatcher(scaling, views), path_ticks(layout)
        self.register_buffer("paddles", torch.tensor([layout.places(seat.paddle) for seat in layout.seats]))
        self.register_buffer("stride", torch.tensor(stride))
        features = STACK * self.dispatcher.width
        self.encoder = _layers(features, 96, 64)
        self.lstm = nn.LSTM(64, self.MEMORY, batch_first=True)
        self.habit = _layers(features, 48, 48, self.HABIT)
        self.trunk = _layers(features + 64 + self.MEMORY + self.HABIT, self.WIDE, self.WIDE)
        self.speeds = nn.Linear(self.WIDE, self.ticks * len(stride))
        self.given, self.change = nn.Embedding(choices, 64), nn.Linear(self.WIDE, 64)
        self.outcomes = nn.Linear(64, REACH * choices)

    def features(self, stacks: Tensor, seat: Tensor) -> Tensor:
        """From [player, step, row, column] to [player, step, feature]."""
        seen: Tensor = self.dispatcher(stacks.flatten(1, 2), seat)
        return seen.reshape(stacks.shape[0], -1, STACK * self.dispatcher.width)

    def habits(self, stacks: Tensor, seat: Tensor, present: Tensor) -> Tensor:
        total: Tensor = (present[:, None] @ self.habit(self.features(stacks, seat)))[:, 0]
        return 4 * total / (present.sum(1, keepdim=True) + HABIT_DOUBT)

    def watch(self, stacks: Tensor, seat: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return _remember(self.lstm, self.encoder(self.features(stacks, seat)), memory)

    def predict(
        self, features: Tensor, watched: Tensor, habits: Tensor, choice: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The paddle's median path from here, in strides, and the logits of the next change of command.

        Outcome `wait * choices + c` means: keep `choice` for `wait` more ticks, then give `c`.
        """
        trunk = self.trunk(torch.cat([features, self.encoder(features), watched, habits], -1))
        way = self.speeds(trunk).reshape(-1, self.ticks, len(self.stride)).cumsum(1)
        return way, self.outcomes(torch.relu(self.change(trunk) + self.given(choice)))

    def remember(self, stacks: Tensor, seat: Tensor, memory: Tensor) -> Tensor:
        return self.watch(stacks, seat, memory)[1]

    def intent(
        self, stack: Tensor, seat: Tensor, memory: Tensor, habits: Tensor, choice: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Where the paddle is after each tick but the coming one, and the cumulative odds of the outcomes."""
        features = self.dispatcher(stack, seat).flatten(1)
        way, logits = self.predict(features, memory[:, : self.MEMORY], habits, choice)
        here = stack[:, -1].gather(1, self.paddles[seat])
        return here[:, None] + way[:, 1:] * self.stride, logits.softmax(-1).cumsum(-1)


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
        self.dispatcher = Dispatcher(scaling, [(inputs, ())])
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
