"""An agent's place in a slot."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.actuators import Checked
from ..core.errors import InputError
from ..core.paths import StatePath, keys_of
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
        self._spec, self._world, self._key = spec, world, key
        self._wiring = wiring = Wiring(spec, world, key)
        self.name = wiring.name
        slot, state, ranges = spec.slot, world.game.state, world.game.ranges()
        self._observations = Observations(
            [sensor.model_copy(update={"path": self._wiring.expand(sensor.path)}) for sensor in slot.sensors],
            wiring.sensors.fields,
            state,
            ranges,
            env.lengths,
            by_name=env.observation == "dict",
        )
        self._actions = Actions(wiring.actuators)
        self.observation_space, self.action_space = self._observations.space, self._actions.space
        self._terms = [(self._number(state, path).peek, weight) for path, weight in reward.items()]
        self._each = StatePath(state, slot.each).peek if slot.each else None
        self._always, self._latency = (
            slot.trigger.every == 1 or bool(slot.trigger.no_plan),
            slot.latency_ticks,
        )
        self._remembers = wiring.sensors.sampled or any(sensor.static for sensor in slot.sensors)
        self._on_the_way: deque[tuple[int, Checked, Any]] = deque()

    def reset(self) -> None:
        if self._remembers and self.present:
            self._wiring = Wiring(self._spec, self._world, self._key)
        self._on_the_way.clear()
        self._wiring.last = NEVER
        self._worth = [read(self._world.game.state) for read, _ in self._terms]

    @property
    def present(self) -> bool:
        """False once its element has gone."""
        return self._each is None or self._key in keys_of(self._each(self._world.game.state) or ())

    def is_due(self, state: Any, tick: int) -> bool:
        """Whether the trigger fires. Call it once before each tick, since it also feeds the sensors' windows."""
        wiring = self._wiring
        if wiring.sensors.sampled:
            wiring.sensors.sample(state, tick)
        return not self.present or self._always or wiring.fires(state, tick)

    def act(self, action: Any) -> None:
        state, unchanged = self._world.game.state, self._wiring.unchanged
        decision = self._actions.decode(state, action)
        self._on_the_way.append((self._world.tick + self._latency, decision, unchanged and unchanged(state)))

    def gather(self, state: Any, tick: int, decisions: dict[str, Checked]) -> None:
        while self._on_the_way and self._on_the_way[0][0] <= tick:
            _, decision, before = self._on_the_way.popleft()
            if self._wiring.holds(state, before):
                decisions[self.name] = decision

    def observation(self) -> Any:
        return self._observations.encode(self._wiring.sensors.read(self._world.game.state, self._world.tick))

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

    def _number(self, state: Any, text: str) -> StatePath:
        path = StatePath(state, self._wiring.expand(text))
        field = field_at(path, {})
        if "*" in path.parts or field.kind not in (int, float, bool):
            raise InputError(f'env.reward needs one number at each path, and "{path.text}" is not one')
        return path


class SharedSlot(BrainSlot):
    """A slot with `each` in which agents sit for some elements. The others keep their brains."""

    def __init__(self, spec: SlotSpec, world: World, mode: Mode, seats: Sequence[Seat]) -> None:
        super().__init__(spec, world, mode)
        self._seats = seats

    def gather(self, state: Any, tick: int, decisions: dict[str, Checked]) -> None:
        super().gather(state, tick, decisions)
        for seat in self._seats:
            decisions.pop(seat.name, None)
            seat.gather(state, tick, decisions)

    def reset(self) -> None:
        super().reset()
        for seat in self._seats:
            seat.reset()
