"""The Gymnasium adapter."""

from typing import Any

import gymnasium
from gymnasium.utils import EzPickle

from ..scene.env import EnvSettings
from ..scene.loading import Source
from ..scene.presets import Overrides
from .episodes import RENDER_MODES, Episodes, playable_slots, scene_with


class SceneEnv(gymnasium.Env[Any, Any], EzPickle):
    """One slot of a scene as a Gymnasium environment. The other slots keep their brains.

    `set` and `brain` are the overrides of `--set` and `--brain`. Other keywords replace keys of the scene's
    `env` section, such as `latency_ticks`.
    """

    metadata = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012

    def __init__(
        self,
        scene: Source,
        slot: str | None = None,
        *,
        set: Overrides = (),
        brain: Overrides = (),
        render_mode: str | None = None,
        **env: Any,
    ) -> None:
        EzPickle.__init__(self, scene, slot, set=set, brain=brain, render_mode=render_mode, **env)
        loaded = scene_with(scene, set, brain, env)
        place = slot or loaded.section("env", EnvSettings).slot or playable_slots(loaded)[0]
        self._episodes = Episodes(loaded, [place], render_mode, only_first=True)
        (self._seat,) = self._episodes.seats.values()
        self.world = self._episodes.world
        """The game and its state, for wrappers that need more than the observation."""
        self.observation_space, self.action_space = self._seat.observation_space, self._seat.action_space
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": self._episodes.steps_a_second}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**31)) if seed is None else seed
        self._episodes.reset(seed)
        return self._seat.observation(), {"seed": seed}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        episodes, seat = self._episodes, self._seat
        if seat.present:
            seat.act(action)
            episodes.play()
        terminated, truncated = episodes.over or not seat.present, episodes.truncated
        info = {"result": episodes.result()} if terminated or truncated else {}
        return seat.observation(), seat.reward(), terminated, truncated, info

    def render(self) -> Any:
        return self._episodes.render()

    def close(self) -> None:
        self._episodes.close()
