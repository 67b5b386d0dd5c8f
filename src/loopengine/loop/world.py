"""The second half of the tick: all that replay, prediction and rewind need."""

import copy
import itertools
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from ..core.actuators import ValidatedDecision
from ..core.errors import InputError, RunError, explain
from ..core.frozen import ATOMS, fields_of, jsonable
from ..core.game import Game
from ..core.paths import MAX_REMEMBERED, PathError, StatePath
from ..core.picture import Picture, Text
from ..core.plans import Plan, Plans
from ..core.state import checksum

Decisions = Mapping[str, ValidatedDecision]
"""What lands on one tick, by slot, in scene order."""


class Snapshot(NamedTuple):
    tick: int
    game: Any
    plans: Mapping[str, Plan]
    over: bool | None = None
    """Only for a game that assigns to `over`, which then lies outside its state."""


class World:
    """A game and its running plans. Its next state depends only on its state and on the decisions given."""

    def __init__(self, game: Game, seed: int, tick_rate: float) -> None:
        self.game, self.tick_rate, self.dt = game, tick_rate, 1 / tick_rate
        over = type(game).over
        self._over_is_method = callable(over)
        self._over_is_set = over is vars(Game)["over"] or isinstance(over, bool)
        self._paths: dict[str, StatePath] = {}
        self._writers: dict[str, Callable[[Any, Any], None]] = {}
        """For the paths whose writes cannot fail."""
        self.refused: Callable[[str, str], None] = lambda slot, cause: None
        """Told when a property's setter refuses a slot's decision."""
        self.reset(seed)

    def reset(self, seed: int) -> None:
        self.seed = seed
        self.tick = 0
        """How many ticks have run, which is also the number of the next."""
        self.torn = False
        """A tick broke off half way, by Ctrl-C or a fault, and left a state that belongs to no tick."""
        self.plans = Plans(self.game.actions)
        if self._over_is_set:
            self.game.over = False
        self.game.reset(seed)
        if not hasattr(self.game, "state"):
            raise InputError(f"{type(self.game).__name__}.reset must set self.state")

    @property
    def over(self) -> bool:
        game: Any = self.game
        return bool(game.over() if self._over_is_method else game.over)

    def advance(self, decisions: Decisions) -> None:
        """Run one tick: `apply`, then `step`."""
        self.apply(decisions)
        self.step()

    def apply(self, decisions: Decisions) -> None:
        """Write the decisions into the state and move the plans on. `step` must follow."""
        state, plans, writers = self.game.state, self.plans, self._writers
        self.torn = True
        if plans.running:
            # First, since such a clean-up may reach an element that another slot writes to on this tick.
            for slot, decision in decisions.items():
                if decision.moved_to:
                    plans.cancel_at(state, slot, decision.moved_to)
        for slot, decision in decisions.items():
            for path in decision.set:
                if path not in writers:
                    self._apply_or_undo(state, slot, decision)
                    break
            else:
                if decision.plan is not None or decision.restart:
                    self._replan(state, slot, decision)
                for path, value in decision.set.items():
                    # The log must not share a list with a state that goes on to change it.
                    writers[path](state, value if type(value) in ATOMS else copy.deepcopy(value))
        if plans.running:
            plans.move_on(state)

    def step(self) -> None:
        """Step the game, which ends the tick that `apply` began."""
        self.game.step(self.dt)
        self.tick += 1
        self.torn = False

    def snapshot(self) -> Snapshot:
        return Snapshot(
            self.tick, self.game.snapshot(), self.plans.running, self.over if self._over_is_set else None
        )

    def restore(self, snapshot: Snapshot) -> None:
        self.tick, game, self.plans.running, over = snapshot
        if over is not None:
            self.game.over = over
        self.game.restore(game)
        self.torn = False

    def checksum(self) -> str:
        """A digest of the state and the running plans that is the same in every process."""
        running = self.plans.running
        return checksum((self.game.state, running) if running else self.game.state)

    def result(self) -> dict[str, Any]:
        """The game's result as JSON holds it."""
        return dict(jsonable(self.game.result() or {}))

    def draw(self) -> Picture:
        """The game's picture. For a game that draws none, its result, or else its state, as text."""
        if (picture := self.game.draw()) is not None:
            if not isinstance(picture, Picture) or not isinstance(picture.shapes, Iterable):
                raise RunError(
                    f"draw must return Picture(width, height, shapes), not {reprlib.repr(picture)}"
                )
            return msgspec.structs.replace(picture, shapes=tuple(picture.shapes))
        state = self.game.state
        shown = self.game.result() or (state if isinstance(state, Mapping) else fields_of(state))
        lines = [f"{name}: {reprlib.repr(value)}" for name, value in itertools.islice(shown.items(), 16)]
        rows = enumerate([f"tick: {self.tick}", *lines])
        return Picture(32, 18, tuple(Text(1, 17 - row, line, 0.6, align="left") for row, line in rows))

    def _replan(self, state: Any, slot: str, decision: ValidatedDecision) -> None:
        if decision.plan is not None:
            self.plans.replace(state, slot, decision.plan)
        elif decision.restart:
            self.plans.restart(state, slot)

    def _apply_or_undo(self, state: Any, slot: str, decision: ValidatedDecision) -> None:
        """Only a setter knows what it refuses, and trying one beforehand would be a change that no log holds."""
        done: list[tuple[StatePath, Any]] = []
        plan = self.plans.running.get(slot)
        self._replan(state, slot, decision)
        for text, value in decision.set.items():
            if not (path := self._paths.get(text) or self._resolve(text)):
                continue
            before = path.peek(state)
            try:
                path.write(state, value if type(value) in ATOMS else copy.deepcopy(value))
            except Exception as error:
                for written, old in reversed(done):
                    written.write(state, old)
                if self.plans.running.get(slot) is not plan:
                    self.plans.take_back(state, slot, plan)
                self.refused(slot, f'"{text}" does not take {reprlib.repr(value)}: {explain(error)}')
                return
            done.append((path, before))

    def _resolve(self, text: str) -> StatePath | None:
        try:
            path = StatePath(self.game.state, text)
        except PathError:
            # After a rewind, a logged decision may name an element that no longer came to be.
            return None
        if len(self._paths) < MAX_REMEMBERED:
            self._paths[text] = path
            if not path.guarded:
                self._writers[text] = path.write
        return path
