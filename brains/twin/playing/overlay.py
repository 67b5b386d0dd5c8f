"""Draws the twin's prediction beside what then happened."""

import itertools
from collections.abc import Iterator

import numpy as np

from loopengine import Circle, Color, Line, Shape

from ..card import WARM_UP
from ..layout import RowLayout
from .forecast import unfold
from .history import History
from .models import Models
from .network import Floats

PREDICTED: Color = (255, 184, 64)
TRUE: Color = (120, 220, 160)
_EVERY = 2
_TICKS_A_FRAME = 5
"""Ticks that are predicted for each frame. Predicting a whole second at once would cost a frame."""


class ForecastOverlay:
    """Dots for a one-second forecast, and a line for the true path so far. Nothing is computed until `shapes`."""

    def __init__(self, models: Models) -> None:
        self._models, self._ticks = models, min(max(models.layout.ticks(1000), 2), 128)
        self._began = -1
        self._predicted: list[Floats] = []
        self._coming: Iterator[Floats] = iter(())

    def shapes(self, history: History, rally_began: int, tick: int) -> list[Shape]:
        bodies = list(_bodies(self._models.layout))
        if not bodies:
            return []
        size = max(self._models.card.scaling.deviation[place] for place in bodies[0]) / 90
        if not (self._predicted and rally_began <= self._began <= tick < self._began + self._ticks):
            self._begin(history, min(WARM_UP, tick + 1 - rally_began), tick)
        wanted = max(_TICKS_A_FRAME, tick - self._began + 2 - len(self._predicted))
        self._predicted += [state[0] for state in itertools.islice(self._coming, wanted)]
        dots = [
            Circle(x, y, size, PREDICTED) for x, y in np.array(self._predicted)[::_EVERY, bodies[0]].tolist()
        ]
        true = history.newest(tick - self._began + 1)[:, bodies[0]].tolist()
        lines = [Line(a[0], a[1], b[0], b[1], size * 0.8, TRUE) for a, b in itertools.pairwise(true)]
        # The picture is of the state after the tick whose percept it last saw.
        now = self._predicted[tick - self._began + 1]
        ghosts = [Circle(float(now[x]), float(now[y]), 2.5 * size, PREDICTED) for x, y in bodies]
        return [*lines, *dots, *ghosts]

    def _begin(self, history: History, rows: int, tick: int) -> None:
        models, past = self._models, history.newest(rows)[None]
        seats = [history.copy(seat) for seat in range(len(models.layout.seats))]
        self._coming = unfold(models, past, [seats], self._ticks)
        self._predicted = [past[0, -1, : len(models.layout.state)]]
        self._began = tick


def _bodies(layout: RowLayout) -> Iterator[list[int]]:
    """The x and y columns of the ball, if `ball` is such a pair, and then of the players' bodies."""
    if len(layout.ball) == 2:
        yield layout.places(layout.ball)
        for path in (path for seat in layout.seats for path in seat.paddle):
            pair = f"{path[:-1]}x", f"{path[:-1]}y"
            if path in pair and set(pair) <= set(layout.physics):
                yield layout.places(pair)
