"""Gives the commands that one player would have given, during an outage."""

import math
from collections.abc import Sequence
from operator import add, sub
from typing import Any

from ..values import pick
from .batcher import InferenceBatcher, PathRequest
from .history import History
from .models import Models

SLACK = 0.7
"""The command changes once the paddle is this many steps off its path. The margin prevents jitter."""
REPLAN_MS = 200
"""A path of commands is predicted anew this often, since nothing else corrects its drift."""
Commands = tuple[float, ...]


class Imitator:
    """Follows the predicted median path, which has the least absolute error.

    On an outage's first tick it repeats the last command, which leaves a tick to gather a batch. So a single lost
    packet costs no inference.
    """

    def __init__(self, models: Models, history: History, batcher: InferenceBatcher) -> None:
        coding, seat = models.coding, history.seat
        self.history, self._batcher, self._choices = history, batcher, models.choices
        self._commands_of, self._paddle_of = pick(coding.commands[seat]), pick(coding.paddles[seat])
        self._paddle = coding.paddles[seat]
        self._targets = [pick(places) for places in models.simple.targets[seat]]
        self._continuous, self._slack = coding.continuous, SLACK * models.choices.step
        scaling, places = models.card.scaling, [coding.commands[seat][index] for index in coding.continuous]
        self._ranges = [(scaling.low[place], scaling.high[place]) for place in places]
        self._points = int(coding.knots[-1]) + 1
        self._ticks = models.behaviour.reach
        if not coding.effects:
            self._ticks = min(self._ticks, models.layout.ticks(REPLAN_MS))
        self._request: PathRequest | None = None
        self._asked = self._choice = 0
        self._origin: Sequence[float] = ()
        """Where a paddle's path starts. For a path of commands, the running sums of those given so far."""

    def choose(self, row: Sequence[float], tick: int) -> Commands:
        """The commands for `tick`, whose `row` is the history's newest. Ticks may be skipped."""
        request, step = self._request, tick - self._asked
        if request is None or step >= self._ticks:
            commands = self._commands_of(row)
            self._choice = self._choices.nearest(commands)
            self._ask(row, tick, commands)
        elif (chased := request.block.knowledge.chased) is not None:
            commands = self._steer(tuple(map(sub, self._targets[chased](row), self._paddle_of(row))))
        else:
            path = request.path or self._batcher.answer(self, request)
            axes = len(path) // self._points
            point = path[(step + 1) * axes : (step + 2) * axes]
            if axes == 1 and self._choices.effects:
                # The usual paddle, at half the cost of the next branch.
                commands = self._steer((self._origin[0] + point[0] - row[self._paddle[0]],))
            elif self._choices.effects:
                commands = self._steer(tuple(map(sub, map(add, self._origin, point), self._paddle_of(row))))
            else:
                commands = self._commands(point)
            if step + 1 == self._ticks:
                self._ask(row, tick, commands)
        return commands

    def stop(self) -> None:
        """Drop the path, because the player is back or the game has jumped."""
        self._batcher.waiting.pop(self, None)
        self._request = None

    def snapshot(self) -> tuple[Any, ...]:
        return self._request, self._asked, self._choice, self._origin

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        self._batcher.waiting.pop(self, None)
        self._request, self._asked, self._choice, self._origin = snapshot

    def _ask(self, row: Sequence[float], tick: int, commands: Commands) -> None:
        history = self.history
        self._request = PathRequest(history.seat, history.rows, len(history.rows), history.block)
        self._batcher.waiting[self], self._asked = self._request, tick
        history.block.queue()
        self._origin = self._paddle_of(row) if self._choices.effects else self._move(commands)

    def _steer(self, gap: Sequence[float]) -> Commands:
        choices = self._choices
        if math.dist(gap, choices.effects[self._choice]) > self._slack:
            self._choice = choices.steer(self._choice, gap)
        return tuple(choices.commands[self._choice])

    def _commands(self, point: Sequence[float]) -> Commands:
        """The commands that bring their running sums to `point`. The choice is the one that is furthest behind."""
        gap = list(map(sub, point, self._origin))
        if behind := gap[len(self._continuous) :]:
            self._choice = behind.index(max(behind))
        commands = list(self._choices.commands[self._choice])
        for index, missing, (low, high) in zip(self._continuous, gap, self._ranges, strict=False):
            commands[index] = min(max(missing, low), high)
        self._origin = tuple(map(add, self._origin, self._move(commands)))
        return tuple(commands)

    def _move(self, commands: Sequence[float]) -> Sequence[float]:
        """What a tick adds to the running sums."""
        counts = (index == self._choice for index in range(len(self._choices.commands)))
        return (*(commands[index] for index in self._continuous), *counts)
