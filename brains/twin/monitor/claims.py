"""Compares the values that clients report with those that the twin predicts."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from loopengine import Context, InputError, Percept
from loopengine.plugin import suggest

from ..card import WARM_UP
from ..playing.models import Models
from ..playing.network import Floats
from ..values import numbers_of, pick

LEAK_SECONDS = 3
"""A claimed position's lead over the prediction shrinks by one `tolerance` in this time."""
SETTLING_SECONDS = 1
"""For this long after an outage, a client may jump to where it went meanwhile."""
EVENT_MS = 200
"""How much earlier than the twin expects it a change of the rules' state may come."""
_USUAL = 2
"""Standard deviations to which the twin's view of a player's body is clipped."""


class ClaimPredictor:
    """Keeps the newest rows of a game, and predicts from them for the checks."""

    def __init__(
        self, models: Models, context: Context, claims: Mapping[str, Sequence[str]], tolerance: float
    ) -> None:
        self.models = models
        self.layout = layout = self.models.layout
        self.tolerance, self._claims = tolerance, claims
        if missing := [path for path in layout.columns if path not in context.sensors]:
            raise InputError(f"the twin needs these sensors, named by their paths: {', '.join(missing)}")
        seats = [seat.name for seat in layout.seats]
        for slot, paths in claims.items():
            if slot not in seats:
                raise InputError(f'claims: the twin knows no player "{slot}"{suggest(slot, seats)}')
            if unknown := [path for path in paths if path not in layout.state]:
                raise InputError(
                    f'claims: the twin does not predict "{unknown[0]}"{suggest(unknown[0], layout.state)}'
                )
        self._numbers, self._rally = (
            numbers_of(context.sensors, layout.columns),
            pick(layout.places(layout.rally)),
        )
        claimed = {path for paths in claims.values() for path in paths}
        self._unclaimed = layout.places(
            path for path in layout.ball if path not in {*claimed, *layout.behaviour}
        )
        self._bodies = layout.places(layout.behaviour)
        scaling = self.models.card.scaling
        mean, spread = (
            np.array(scaling.mean)[self._bodies],
            _USUAL * np.array(scaling.deviation)[self._bodies],
        )
        self._usual = mean - spread, mean + spread

    def start(self) -> Iterator[tuple[str, "MotionCheck | EventCheck"]]:
        """Forget the last game, and give a check for each claim."""
        self.rows: deque[tuple[float, ...]] = deque(maxlen=WARM_UP + 1)
        self.link: Mapping[str, Mapping[str, object]] = {}
        """As it was for the input that led to the newest row."""
        self._last: Percept | None = None
        for slot, paths in self._claims.items():
            for path in paths:
                yield slot, (MotionCheck if path in self.layout.physics else EventCheck)(self, slot, path)

    def see(self, percept: Percept) -> None:
        rows, last = self.rows, self._last
        if last is None or percept.tick != last.tick + 1:
            rows.clear()
        elif len(rows) > 1 and self._rally(rows[-1]) != self._rally(rows[-2]):
            self.rows = rows = deque([rows[-1]], rows.maxlen)
        rows.append(self._numbers(percept))
        self.link, self._last = last.get("link", {}) if last else {}, percept

    def has_jumped(self) -> bool:
        """Whether a value that no client decides has just jumped, as the ball does at a serve."""
        before, after, deviation = self.rows[-2], self.rows[-1], self.models.card.scaling.deviation
        return any(abs(after[place] - before[place]) > deviation[place] for place in self._unclaimed)

    def changes(self, ticks: int) -> Floats:
        """How the state should have changed, tick by tick, from the row before the newest on."""
        rows = np.array(self.rows, np.float32)
        # One player's impossible speed would leave the networks guessing about the other player too.
        rows[:, self._bodies] = rows[:, self._bodies].clip(*self._usual)
        given, width = self.models.paired(rows)[None], len(self.layout.state)
        memory: dict[str, Floats] = {}
        changes = []
        for _ in range(ticks):
            states, memory = self.models.step(given, memory)
            changes.append(states[0, -1] - given[0, -1, :width])
            given = np.concatenate([states[:, -1:], given[:, -1:, width:]], -1)
        return np.array(changes)


class MotionCheck:
    """Flags a position that moves further than the player's commands allow. Moving less gains nothing."""

    def __init__(self, predictor: ClaimPredictor, slot: str, path: str) -> None:
        layout, card = predictor.layout, predictor.models.card
        seat = next(seat for seat in layout.seats if seat.name == slot)
        self._predictor, self._slot, self._path, self._place = (
            predictor,
            slot,
            path,
            layout.columns.index(path),
        )
        self._commands = pick(layout.places(seat.commands))
        self._effects: dict[tuple[float, ...], float] = {}
        if card.effects and path in seat.paddle:
            moves = (abs(effect[seat.paddle.index(path)]) for effect in card.effects)
            self._effects = dict(zip(card.choices, moves, strict=True))
        self._stride = max(self._effects.values(), default=0.0)
        self._leak = predictor.tolerance / (LEAK_SECONDS * layout.tick_rate)
        self._settling = SETTLING_SECONDS * layout.tick_rate
        self._lead = self._moved = self._predicted = self._owed = 0.0
        self._since = self._covered = 0

    def judge(self, percept: Percept) -> str | None:
        predictor, rows = self._predictor, self._predictor.rows
        if len(rows) < 2:
            return None
        moved = abs(rows[-1][self._place] - rows[-2][self._place])
        # Where a command alone decides the step, the twin has learned that exactly, and needs no network.
        predicted = self._effects.get(self._commands(rows[-1]))
        if predicted is None:
            predicted = abs(float(predictor.changes(1)[0, self._place]))
            self._stride = max(self._stride, predicted)
        if self._slot in predictor.link and predictor.link[self._slot]["origin"] == "substituted":
            # The client went its own way meanwhile, perhaps the other way, and will jump there.
            self._owed, self._covered = self._owed + self._stride + moved, percept.tick
            return None
        if percept.tick - self._covered > self._settling:
            self._owed = 0.0
        beyond = moved - predicted if moved > predicted else 0.0
        excused = beyond if beyond < self._owed else self._owed
        self._owed -= excused
        self._lead += beyond - excused - self._leak
        self._moved, self._predicted = self._moved + moved - excused, self._predicted + predicted
        if self._lead <= 0:
            self._lead = self._moved = self._predicted = 0.0
            self._since = percept.tick
        if self._lead <= predictor.tolerance:
            return None
        return (
            f"{self._path} moved {self._moved:.2f} since tick {self._since}, "
            f"where the twin predicts {self._predicted:.2f} from its commands"
        )


class EventCheck:
    """Flags a count that changes when the twin sees no cause, such as a score with no goal."""

    def __init__(self, predictor: ClaimPredictor, slot: str, path: str) -> None:
        self._predictor, self._path, self._place = predictor, path, predictor.layout.columns.index(path)
        self._rally = predictor.layout.places(predictor.layout.rally)

    def judge(self, percept: Percept) -> str | None:
        predictor, rows, place = self._predictor, self._predictor.rows, self._place
        if len(rows) < 2 or rows[-2][place] == rows[-1][place]:
            return None
        expected = predictor.changes(predictor.layout.ticks(EVENT_MS)).round()
        actual = (np.array(rows[-1]) - rows[-2])[: expected.shape[1]]
        came_true = ((expected == actual) & (actual != 0)).any(0)
        # Goals are rare in logs, so the twin misses some. One that it missed is no evidence of anything.
        missed = predictor.has_jumped() and not (expected[:, place].any() or came_true[self._rally].any())
        if came_true[place] or missed:
            return None
        before, change = rows[-2][place], next((change for change in expected[:, place] if change), 0)
        return f"{self._path} went from {before:g} to {rows[-1][place]:g}, where the twin predicts {before + change:g}"
