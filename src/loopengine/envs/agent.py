"""A learning agent as the source of a slot: what it observes, how its actions become answers, and what it earns."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy
from gymnasium import spaces

from ..core.errors import RunError
from ..core.percept import Percept
from ..core.rng import derive_seed
from ..loop.anticipation import Simulator, world_factory
from ..loop.slot import Slot
from ..loop.source import NO_CHANGE, Question, Reply, Source
from ..loop.spec import MAX_LATENCY, SlotSpec
from ..loop.wiring import Wiring
from ..loop.world import World
from ..scene.env import EnvSettings
from .actions import Actions
from .observations import Observations
from .rewards import Rewards


class Agent(Source):
    """`key` names its element in a slot with `each`. The slot asks it for the action that `act` has just given."""

    slot: Slot

    def __init__(
        self, spec: SlotSpec, world: World, env: EnvSettings, reward: Mapping[str, float], key: Any = None
    ) -> None:
        self.spec, self._world, self._weights, self.first_key = spec, world, reward, key
        slot, wiring = spec.slot, Wiring(spec, world, key)
        self.name = wiring.name
        self.observations = Observations(
            [sensor.model_copy(update={"path": wiring.expand(sensor.path)}) for sensor in slot.sensors],
            wiring.sensors.fields,
            world.root,
            world.game.ranges(),
            env.lengths,
            by_name=env.observation == "dict",
        )
        self.actions = Actions(wiring.actuators, env.chunk, fixed=key is None)
        self.observation_space, self.action_space = self.observations.space, self.actions.space
        self._given: dict[int, Any] | None = {} if env.pending_actions else None
        """By the tick on which it was given, each action that may still be on its way, as numbers."""
        if env.pending_actions:
            self.observation_space = _with_pending(self.observation_space, self.action_space, slot.in_flight)
        simulates = slot.anticipate or slot.model
        self._simulator = Simulator(world_factory(world), spec, key, 0) if simulates else None
        self.rewards = self._rewards_for(wiring)
        self._reply, self.answer_now = NO_CHANGE, self.ask
        self.history: dict[int, Any] | None = None
        """By tick, the actions of this episode. They are kept only if a copy of the environment needs them."""
        self.last: Any = None
        """Its last observation."""
        self._unchanged: Any = None
        self.due = False
        """Whether its slot will ask it on this tick. An action that is given at another time is ignored."""

    @property
    def present(self) -> bool:
        """False once its element has gone."""
        return self.slot.present

    def sit(self, slot: Slot) -> None:
        """An episode begins."""
        self.slot, self._reply = slot, NO_CHANGE
        self._given = None if self._given is None else {}
        if self.first_key is not None:
            self.rewards = self._rewards_for(slot.wiring)
        self.worth = self.rewards.read(self._world.root)
        """What each path of the reward held when the reward was last given."""
        if self._simulator:
            self._simulator.key = self.first_key
            self._simulator.reset(derive_seed(self._world.seed, self.name))

    def moved(self, key: Any) -> None:
        self.rewards = self._rewards_for(self.slot.wiring)
        if self._simulator:
            self._simulator.key = key

    def act(self, action: Any) -> None:
        reply = self.actions.known.get(action) if type(action) is int else None
        reply = reply or self.actions.decode(self.slot.wiring.actuators, self._world.root, action)
        if self.due:
            self._reply = reply
            if self.history is not None:
                # The caller may fill the same array with its next action.
                self.history[self._world.tick] = action if type(action) is int else _own_copy(action)
            if self._given is not None:
                self._given[self._world.tick] = spaces.flatten(self.action_space, action)

    def ask(self, question: Question) -> Reply:
        reply, self._reply = self._reply, NO_CHANGE
        if self._simulator:
            return Reply(reply.value, validated=reply.validated, unchanged=self._unchanged)
        return reply

    def observation(self, state: Any) -> Any:
        """Once its element has gone, the last that it had: its paths may now lead to a neighbour."""
        slot = self.slot
        if slot.present:
            ahead = self._simulator and self.due
            percept = self._anticipated() if ahead else slot.percept(state, self._world.tick)
            self.last = self.observations.encode(percept)
            if self._given is not None:
                self.last = self._add_pending(self.last, self._given)
        return self.last

    def simulate(self) -> Any:
        if not (self._simulator and self.spec.slot.model and self.due):
            raise RunError("simulate() needs `model=True`, and an episode in which the agent is due")
        return self._simulator.simulate()

    def _anticipated(self) -> Percept:
        question = self.slot.question(self._world.root, self._world.tick)
        assert self._simulator and question.forecast
        percept, self._unchanged = self._simulator.anticipate(question.forecast, question.percept)
        return percept

    def _add_pending(self, observation: Any, given: dict[int, Any]) -> Any:
        """A row for each action that is not yet in the state, oldest first. Rows that are left over are 0.

        A row holds 1 plus the ticks until the action lands, and then the action, with choices one-hot.
        """
        rows = numpy.zeros((self.spec.slot.in_flight, 1 + spaces.flatdim(self.action_space)), numpy.float32)
        pending = {asked: lands for asked, lands in self.slot.pending(self._world.tick) if asked in given}
        self._given = {asked: given[asked] for asked in pending}
        for row, (asked, lands) in zip(rows, pending.items(), strict=False):
            row[0], row[1:] = 1 + lands - self._world.tick, given[asked]
        if isinstance(observation, dict):
            return observation | {"pending": rows}
        return numpy.concatenate([observation, rows.ravel()])

    def _rewards_for(self, wiring: Wiring) -> Rewards:
        return Rewards(self._weights, self._world.root, wiring.expand)


def _own_copy(action: Any) -> Any:
    if isinstance(action, numpy.ndarray | numpy.generic):
        return action.tolist()
    return copy.deepcopy(action)


def _with_pending(
    observations: spaces.Space[Any], actions: spaces.Space[Any], count: int
) -> spaces.Space[Any]:
    action: Any = spaces.flatten_space(actions)
    low = numpy.tile([0, *numpy.minimum(action.low, 0)], (count, 1)).astype(numpy.float32)
    high = numpy.tile([MAX_LATENCY, *numpy.maximum(action.high, 0)], (count, 1)).astype(numpy.float32)
    if isinstance(observations, spaces.Dict):
        return spaces.Dict([*observations.items(), ("pending", spaces.Box(low, high))])
    assert isinstance(observations, spaces.Box)
    return spaces.Box(numpy.append(observations.low, low), numpy.append(observations.high, high))
