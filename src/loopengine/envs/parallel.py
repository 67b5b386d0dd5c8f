"""The PettingZoo adapter."""

from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium.spaces import Space
from gymnasium.utils import EzPickle, seeding
from pettingzoo import ParallelEnv

from ..core.errors import RefusedError, suggest
from ..scene.loading import Source
from ..scene.presets import Overrides
from .episodes import RENDER_MODES, Episodes, playable_slots, scene_with

ByAgent = dict[str, Any]


class ParallelSceneEnv(ParallelEnv, EzPickle):  # type: ignore[misc]
    """Slots of a scene as the agents of a PettingZoo environment: by default, all that have actuators.

    A step runs until any agent's trigger fires. An agent that is given no action changes nothing. The
    keywords are those of `SceneEnv`.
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
        self._seats, self.world = self._episodes.seats, self._episodes.world
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": self._episodes.steps_a_second}
        self._random, _ = seeding.np_random()

    def observation_space(self, agent: str) -> Space[Any]:
        return self._seats[agent].observation_space

    def action_space(self, agent: str) -> Space[Any]:
        return self._seats[agent].action_space

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        if seed is None:
            seed = int(self._random.integers(2**31))
        else:
            self._random, _ = seeding.np_random(seed)
        self._episodes.reset(seed)
        self.agents = [name for name, seat in self._seats.items() if seat.present]
        observations = {name: self._seats[name].observation() for name in self.agents}
        return observations, {name: {"seed": seed} for name in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        episodes, seats = self._episodes, {name: self._seats[name] for name in self.agents}
        for name, action in actions.items():
            if name not in self._seats:
                raise RefusedError(f'there is no agent "{name}"{suggest(name, self._seats)}')
            if name in seats:
                seats[name].act(action)
        episodes.play()
        terminated = {name: episodes.over or not seat.present for name, seat in seats.items()}
        self.agents = [name for name in seats if not (terminated[name] or episodes.truncated)]
        infos: ByAgent = {name: {} for name in seats}
        for name in seats.keys() - set(self.agents):
            infos[name]["result"] = episodes.result()
            episodes.leave(seats[name])
        return (
            {name: seat.observation() for name, seat in seats.items()},
            {name: seat.reward() for name, seat in seats.items()},
            terminated,
            dict.fromkeys(seats, episodes.truncated),
            infos,
        )

    def render(self) -> Any:
        return self._episodes.render()

    def close(self) -> None:
        self._episodes.close()
