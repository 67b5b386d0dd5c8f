"""An agent's place in a slot."""

import copy
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from ..core.actuators import ValidatedDecision
from ..core.errors import InputError
from ..core.moves import Roster
from ..core.paths import StatePath
from ..core.sensors import field_at
from ..loop.slots import BrainSlot, Slot
from ..loop.spec import Mode, SlotSpec
from ..loop.wiring import NEVER, Wiring
from ..loop.world import World
from ..scene.env import EnvSettings
from .actions import Actions
from .observations import Observations


class Seat(Slot):
    """What one agent senses, does and earns. `key` names its element in a slot with `each`."""

    def __init__(
        self, spec: SlotSpec, world: World, env: EnvSettings, reward: Mapping[str, float], key: Any = None
    ) -> None:
        self._spec, self._world, self._weights = spec, world, reward
        self.first_key = key
        self._wire(key)
        slot, wiring = spec.slot, self.wiring
        self.name, self.trigger = wiring.name, slot.trigger
        self._observations = Observations(
            [sensor.model_copy(update={"path": wiring.expand(sensor.path)}) for sensor in slot.sensors],
            wiring.sensors.fields,
            world.game.state,
            world.game.ranges(),
            env.lengths,
            by_name=env.observation == "dict",
        )
        self._actions = Actions(wiring.actuators)
        self.observation_space, self.action_space = self._observations.space, self._actions.space
        self._always = slot.trigger.every == 1 or bool(slot.trigger.no_plan)
        self._latency = slot.latency_ticks
        self._remembers = wiring.sensors.sampled or any(sensor.static for sensor in slot.sensors)
        self._on_the_way: deque[tuple[int, Any, ValidatedDecision, Any]] = deque()
        """The tick on which each lands, the action, its decision, and what `valid_while` read at the time."""
        self.present = True
        """False once its element has gone."""

    def reset(self) -> None:
        self._on_the_way.clear()
        if self.present and (self._remembers or self.key != self.first_key):
            self.move(self.first_key)
        self.wiring.last = NEVER
        self._worth = [read(self._world.game.state) for read, _ in self._terms]

    def move(self, key: Any) -> None:
        """Go with its element to another index. Its sensors' windows begin afresh."""
        last = self.wiring.last
        self._wire(key)
        self.wiring.last = last
        self._actions.rewire(self.wiring.actuators)
        decode, state = self._actions.decode, self._world.game.state
        self._on_the_way = deque(
            (tick, action, decode(state, action), before) for tick, action, _, before in self._on_the_way
        )

    def is_due(self, state: Any, tick: int) -> bool:
        """Whether the trigger fires. Call it once before each tick, since it also feeds the sensors' windows."""
        wiring = self.wiring
        if wiring.sensors.sampled:
            wiring.sensors.sample(state, tick)
        return not self.present or self._always or wiring.fires(state, tick)

    def act(self, action: Any) -> None:
        state, unchanged = self._world.game.state, self.wiring.unchanged
        decision, before = self._actions.decode(state, action), unchanged and unchanged(state)
        # The caller may fill the same array with its next action.
        kept = None if self.key is None else copy.deepcopy(action)
        self._on_the_way.append((self._world.tick + self._latency, kept, decision, before))

    def gather(self, state: Any, tick: int, decisions: dict[str, ValidatedDecision]) -> None:
        while self._on_the_way and self._on_the_way[0][0] <= tick:
            _, _, decision, before = self._on_the_way.popleft()
            if self.wiring.holds(state, before):
                decisions[self.wiring.name] = decision

    def observation(self) -> Any:
        return self._observations.encode(self.wiring.sensors.read(self._world.game.state, self._world.tick))

    def reward(self) -> float:
        """What it has earned since it was last asked."""
        state, worth, earned = self._world.game.state, self._worth, 0.0
        for index, (read, weight) in enumerate(self._terms):
            now, before = read(state), worth[index]
            if now != before:
                worth[index] = now
                if now is not None and before is not None:
                    earned += weight * (float(now) - float(before))
        return earned

    def _wire(self, key: Any) -> None:
        self.key, self.wiring = key, Wiring(self._spec, self._world, key)
        self._terms = [(self._reader(path), weight) for path, weight in self._weights.items()]

    def _reader(self, text: str) -> Callable[[Any], Any]:
        path = StatePath(self._world.game.state, self.wiring.expand(text))
        if "*" in path.parts or field_at(path, {}).kind not in (int, float, bool):
            raise InputError(f'env.reward needs one number at each path, and "{path.text}" is not one')
        if "{key}" not in text:
            return path.peek
        # Once its element has gone, the path may lead to a neighbour.
        return lambda state: path.peek(state) if self.present else None


class SharedSlot(BrainSlot):
    """A slot with `each` in which agents sit for some elements. The others keep their brains."""

    def __init__(self, spec: SlotSpec, world: World, mode: Mode, seats: Sequence[Seat]) -> None:
        super().__init__(spec, world, mode)
        assert spec.slot.each
        self._seats = seats
        self._roster = Roster(world.game.state, spec.slot.each)
        """Its own, since it looks after a tick, and the brains' one before the next."""

    def gather(self, state: Any, tick: int, decisions: dict[str, ValidatedDecision]) -> None:
        super().gather(state, tick, decisions)
        for seat in self._seats:
            if seat.present:
                name = seat.wiring.name
                dropped = decisions.pop(name, None)
                seat.gather(state, tick, decisions)
                if dropped and dropped.moved_to:
                    # It ends the plan of the element that had this index before.
                    own = decisions.get(name, ValidatedDecision({}))
                    decisions[name] = msgspec.structs.replace(own, moved_to=dropped.moved_to)

    def reset(self) -> None:
        super().reset()
        keys = set(self._roster.look(self._world.game.state)[0])
        for seat in self._seats:
            seat.present = seat.first_key in keys
            seat.reset()

    def follow_elements(self, *_: object) -> None:
        """After a tick, keep each agent with its element, even in a list that has closed a gap."""
        keys, moved = self._roster.look(self._world.game.state)
        present = set(keys)
        for seat in self._seats:
            key = moved.get(seat.key, seat.key)
            seat.present = seat.present and key in present
            if seat.present and key != seat.key:
                seat.move(key)
