"""The PettingZoo adapter."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy
from gymnasium.spaces import Space, Tuple, flatdim, flatten, flatten_space
from gymnasium.utils import EzPickle, seeding
from pettingzoo import ParallelEnv

from ..core.errors import RefusedError, suggest
from ..scene.loading import Source
from ..scene.presets import Overrides
from .episodes import RENDER_MODES, Episodes, playable_slots, scene_with

ByAgent = dict[str, Any]


class ParallelSceneEnv(ParallelEnv, EzPickle):  # type: ignore[misc]
    """Slots of a scene as the agents of a PettingZoo environment: by default, all that have actuators.

    A step runs until any agent is due, which its info says under `due`. The action of one that is not due is
    ignored, and one that is given no action changes nothing. The keywords are those of `SceneEnv`.
    """

    metadata: dict[str, Any] = {"name": "loopengine_v0", "render_modes": list(RENDER_MODES)}  # noqa: RUF012

    def __init__(
        self,
        scene: Source,
        slots: Sequence[str] | None = None,
        *,
        set: Overrides = (),
        brain: Overrides = (),
        render_mode: str | None = None,
        **env: Any,
    ) -> None:
        EzPickle.__init__(self, scene, slots, set=set, brain=brain, render_mode=render_mode, **env)
        loaded = scene_with(scene, set, brain, env)
        places = [slots] if isinstance(slots, str) else slots or playable_slots(loaded)
        self._episodes = Episodes(loaded, places, render_mode)
        self._by_name, self.world = self._episodes.agents, self._episodes.world
        self.possible_agents = list(self._by_name)
        self.agents: list[str] = []
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": self._episodes.steps_a_second}
        self._random, _ = seeding.np_random()
        self._all = Tuple(agent.observation_space for agent in self._by_name.values())
        self.state_space = flatten_space(self._all)

    def observation_space(self, agent: str) -> Space[Any]:
        return self._by_name[agent].observation_space

    def action_space(self, agent: str) -> Space[Any]:
        return self._by_name[agent].action_space

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        if seed is None:
            seed = int(self._random.integers(2**31))
        else:
            self._random, _ = seeding.np_random(seed)
        self._episodes.reset(seed)
        self.agents = [agent.name for agent in self._episodes.playing()]
        observations = {name: self._by_name[name].observation(self.world.root) for name in self.agents}
        return observations, {name: {"seed": seed, "due": self._by_name[name].due} for name in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        episodes, agents = self._episodes, {name: self._by_name[name] for name in self.agents}
        for name in actions.keys() - self._by_name.keys():
            raise RefusedError(f'there is no agent "{name}"{suggest(name, self._by_name)}')
        for name in actions.keys() & agents.keys():
            agents[name].act(actions[name])
        episodes.play()
        terminated = {name: episodes.over or not agent.present for name, agent in agents.items()}
        self.agents = [name for name in agents if not (terminated[name] or episodes.truncated)]
        infos: ByAgent = {name: {"due": agent.due} for name, agent in agents.items()}
        for name in agents.keys() - set(self.agents):
            infos[name]["result"] = episodes.result()
        return (
            {name: agent.observation(self.world.root) for name, agent in agents.items()},
            {
                name: agent.rewards.earned(self.world.root, agent.worth, agent.present)
                for name, agent in agents.items()
            },
            terminated,
            dict.fromkeys(agents, episodes.truncated),
            infos,
        )

    def state(self) -> Any:
        """For a central critic: the last observations of all possible agents in order, as one array."""
        parts: list[Any] = [
            numpy.zeros(flatdim(one.observation_space))
            if one.last is None
            else flatten(one.observation_space, one.last)
            for one in self._by_name.values()
        ]
        return numpy.concatenate(parts, dtype=numpy.float32)

    def render(self) -> Any:
        return self._episodes.render()

    def close(self) -> None:
        self._episodes.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes on from where this environment is."""
        return {
            **EzPickle.__getstate__(self),
            "progress": self._episodes.progress(),
            "own": {"agents": self.agents, "_random": self._random},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        EzPickle.__setstate__(self, state)
        if state["progress"]:
            self._episodes.resume(state["progress"])
        self.__dict__.update(state["own"])
