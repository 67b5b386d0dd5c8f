"""The second half of the tick: all that replay, prediction and rewind need."""

import contextlib
import itertools
import reprlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..core.actuators import ValidatedDecision
from ..core.assets import assets_of
from ..core.errors import InputError, RefusedError, RunError, explain
from ..core.frozen import ATOMS, FrozenDict, jsonable
from ..core.game import Game
from ..core.game_data import GameData
from ..core.global_random import GlobalRandom, as_generators, as_states
from ..core.media import load_media
from ..core.paths import Root
from ..core.picture import Picture, Text
from ..core.plans import Plan, Plans
from ..core.schema import fields_of
from ..core.shared import check_shared, make_shared, shared_from_data
from ..core.state import checksum, from_data, to_data
from ..core.state.decisions import plans_from_data, plans_to_data, value_from_data
from ..core.writes import StateWriter, own_copy

Decisions = Mapping[str, ValidatedDecision]
"""What lands on one tick, by slot, in scene order."""


class Snapshot(NamedTuple):
    """A world between two ticks, for `World.restore`."""

    tick: int
    game: Any
    plans: Mapping[str, Plan]
    over: bool | None = None
    """Only for a game that assigns to `over`, which then lies outside its state."""
    shared: Mapping[str, Any] | None = None
    moved: Mapping[str, str] = FrozenDict()
    """See `Plans.moved`."""
    random: Mapping[str, Any] = FrozenDict()
    """See `GlobalRandom.states`."""


class _WorldData(msgspec.Struct):
    """The keys of `World.to_data`."""

    state: Any
    plans: Any = {}
    over: bool | None = None
    shared: Any = None
    moved: dict[str, str] = {}
    attributes: list[str] = []
    """The names of the game's attributes that `state` holds as well."""
    random: Any = None


class World:
    """A game, its running plans and the scene's shared fields. Only they and the decisions determine the next tick."""

    def __init__(
        self, game: Game, seed: int, tick_rate: float, shared: Mapping[str, Any] | None = None
    ) -> None:
        self.game, self.tick_rate, self.dt = game, tick_rate, 1 / tick_rate
        self.shared_start = check_shared(shared or {})
        """The scene's `shared` key."""
        over = type(game).over
        self._over_is_method = callable(over)
        self._over_is_set = over is vars(Game)["over"] or isinstance(over, bool)
        self.writer = StateWriter()
        game_class: type = type(game)
        self.assets = assets_of(game_class)
        self.refused: Callable[[str, str], None] = lambda slot, cause: None
        """Called when a property's setter refuses a slot's decision."""
        self.global_random, self.game_data = GlobalRandom(game), GameData(game)
        self.reset(seed)
        self.global_random.search(game)

    def reset(self, seed: int) -> None:
        """Begin the game of this seed, at tick 0."""
        self.seed = seed
        self.tick = 0
        """How many ticks have run, which is also the number of the next."""
        self.torn = False
        """A tick broke off half way, by Ctrl-C or a fault, and left a state that belongs to no tick."""
        self.plans = Plans(self.game.actions)
        if self._over_is_set:
            self.game.over = False
        self.global_random.seed(seed)
        with self.global_random if self.global_random.needed else contextlib.nullcontext():
            self.game.reset(seed)
        if not hasattr(self.game, "state"):
            raise InputError(f"{type(self.game).__name__}.reset must set self.state")
        self.shared = make_shared(self.shared_start, self.game.state) if self.shared_start else None
        """An object with the shared fields as attributes, or None in a scene without any."""

    def reseed(self, seed: int) -> None:
        """Give a copy of a world a future of its own, so that a simulation reveals no chance."""
        self.game.reseed(seed)
        self.global_random.seed(seed)

    @property
    def root(self) -> Any:
        """What paths start from: the game's state, together with the shared fields if there are any."""
        return self.game.state if self.shared is None else Root(self.game.state, self.shared)

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        game: Any = self.game
        return bool(game.over() if self._over_is_method else game.over)

    def advance(self, decisions: Decisions) -> None:
        """Run one tick: `apply`, then `step`."""
        if self.global_random.needed:
            with self.global_random:
                return self.advance(decisions)
        if decisions or self.plans.running:
            self.apply(decisions)
        self.torn = True
        return self.step()

    def apply(self, decisions: Decisions) -> None:
        """Write the decisions into the state and move the plans on. `step` must follow."""
        if self.global_random.needed and (decisions or self.plans.running):
            with self.global_random:
                return self.apply(decisions)
        root = self.game.state if self.shared is None else self.root
        plans, direct = self.plans, self.writer.direct
        self.torn = True
        if plans.running:
            plans.end_moved(root)
        for slot, decision in decisions.items():
            for path in decision.set:
                if path not in direct:
                    self._apply_or_undo(root, slot, decision)
                    break
            else:
                if decision.plan is not None or decision.restart:
                    self._replan(root, slot, decision)
                for path, value in decision.set.items():
                    direct[path](root, value if type(value) in ATOMS else own_copy(value))
        if plans.running:
            plans.move_on(root)
        return None

    def step(self) -> None:
        """Step the game, which ends the tick that `apply` began."""
        if self.global_random.needed:
            with self.global_random:
                self.game.step(self.dt)
        else:
            self.game.step(self.dt)
        self.tick += 1
        self.torn = False

    def snapshot(self) -> Snapshot:
        """A copy of the game, its running plans and its shared fields, for `restore`."""
        plans = self.plans
        parts = (
            self.tick,
            self.game.snapshot(),
            plans.running,
            self.over if self._over_is_set else None,
            self.shared and _copy_values(vars(self.shared)),
            plans.moved_elements(self.root) if plans.running else {},
            self.global_random.states,
        )
        return tuple.__new__(Snapshot, parts)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot, which may be restored again later."""
        self.tick, game, running, over, shared, moved, random = snapshot
        self.global_random.restore(random)
        if over is not None:
            self.game.over = over
        self.game.restore(game)
        if shared:
            vars(self.shared).update(_copy_values(shared))
        self.plans.restore(self.root, running, moved)
        self.torn = False

    def to_data(self) -> dict[str, Any]:
        """The whole world but its tick, as plain data for msgpack. Parts that are empty are left out."""
        state, attributes = self.game_data.save()
        streams = as_generators(self.global_random.states)
        parts = {
            "attributes": attributes,
            "random": streams and to_data(streams, typed=True),
            "plans": plans_to_data(self.plans.running),
            "over": self._over_is_set and self.over,
            "shared": self.shared and to_data(vars(self.shared), typed=True),
            "moved": self.plans.moved_elements(self.root),
        }
        return {"state": state} | {name: part for name, part in parts.items() if part}

    def load_data(self, data: Any, tick: int) -> None:
        """Become the world of untrusted `to_data` at `tick`, or raise InputError and stay unchanged."""
        try:
            given = msgspec.convert(data, _WorldData)
        except msgspec.ValidationError as error:
            raise InputError(f"this is no world: {error}") from None
        game, before = self.game, self.snapshot()
        plans = plans_from_data(given.plans, game)
        shared = self.shared and shared_from_data(value_from_data(given.shared, game), self.shared)
        over = bool(given.over) if self._over_is_set else None
        streams = as_states(from_data(given.random or [], (), typed=True))
        self.game_data.load(given.state, given.attributes)
        try:
            # Through a snapshot, since a game may rebuild its caches in `restore`.
            self.restore(Snapshot(tick, game.snapshot(), plans, over, shared, given.moved, streams))
        except Exception as error:
            self.restore(before)
            raise InputError(f"the game cannot take this state: {explain(error)}") from None

    def checksum(self) -> str:
        """A digest of the state, the running plans and the shared fields that is the same in every process."""
        state, running = self.game.state, self.plans.running
        if self.shared is not None:
            return checksum((state, running, vars(self.shared)))
        return checksum((state, running) if running else state)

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
            return msgspec.structs.replace(
                picture,
                shapes=tuple(picture.shapes),
                hud=tuple(picture.hud),
                sounds=tuple(picture.sounds),
                assets=self.assets,
            )
        state = self.game.state
        shown = self.game.result() or (state if isinstance(state, Mapping) else fields_of(state))
        lines = [f"{name}: {reprlib.repr(value)}" for name, value in itertools.islice(shown.items(), 16)]
        rows = enumerate([f"tick: {self.tick}", *lines])
        return Picture(32, 18, tuple(Text(1, 17 - row, line, 0.6, align="left") for row, line in rows))

    def load_media(self) -> list[Path]:
        """Load the game's images and sounds, and list their files. A missing or broken one raises InputError."""
        return load_media(self.draw()) if self.assets.used else []

    def _replan(self, root: Any, slot: str, decision: ValidatedDecision) -> None:
        if decision.plan is not None:
            self.plans.replace(root, slot, decision.plan)
        elif decision.restart:
            self.plans.restart(root, slot)

    def _apply_or_undo(self, root: Any, slot: str, decision: ValidatedDecision) -> None:
        plan = self.plans.running.get(slot)
        self._replan(root, slot, decision)
        try:
            self.writer.write_all(root, decision.set)
        except RefusedError as error:
            if self.plans.running.get(slot) is not plan:
                self.plans.take_back(root, slot, plan)
            self.refused(slot, str(error))


def _copy_values(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: own_copy(value) for name, value in fields.items()}
