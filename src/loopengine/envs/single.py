"""The Gymnasium adapter."""

from typing import Any

import gymnasium
from gymnasium.utils import EzPickle

from ..core.errors import RunError
from ..scene.loading import Source
from ..scene.presets import Overrides
from .episodes import RENDER_MODES, Episodes, default_slot, scene_with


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
        self._episodes = Episodes(loaded, [slot or default_slot(loaded)], render_mode, only_first=True)
        (self._agent,) = self._episodes.agents.values()
        self.world = self._episodes.world
        """The game and its state, for wrappers that need more than the observation."""
        self.observation_space, self.action_space = self._agent.observation_space, self._agent.action_space
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": self._episodes.steps_a_second}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin the game that `run --seed` plays with this seed. The info holds the seed."""
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**31)) if seed is None else seed
        self._episodes.reset(seed)
        if not self._episodes.playing():
            raise RunError(f'the game of seed {seed} has no "{self._agent.name}" at its start')
        return self._agent.observation(self.world.root), {"seed": seed}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Give an action, and play until the agent is next asked. The last step's info holds the game's `result`."""
        episodes, agent = self._episodes, self._agent
        try:
            slot = agent.slot
        except AttributeError:
            raise RunError("call reset before step") from None
        if slot.present:
            agent.act(action)
            episodes.play()
        state, terminated, truncated = self.world.root, episodes.over or not slot.present, episodes.truncated
        info = {"result": episodes.result()} if terminated or truncated else {}
        reward = agent.rewards.earned(state, agent.worth, slot.present)
        return agent.observation(state), reward, terminated, truncated, info

    def simulate(self) -> Any:
        """With `model=True`: a private copy of the game as the last observation shows it, with new chance."""
        return self._agent.simulate()

    def render(self) -> Any:
        """The game's picture as an RGB array, under `render_mode="rgb_array"`."""
        return self._episodes.render()

    def close(self) -> None:
        """Stop the brains of the other slots."""
        self._episodes.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes on from where this environment is."""
        own = {
            key: held for key, held in vars(self).items() if key in ("spec", "_np_random", "_np_random_seed")
        }
        return {**EzPickle.__getstate__(self), "progress": self._episodes.progress(), "own": own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        EzPickle.__setstate__(self, state)
        if state["progress"]:
            self._episodes.resume(state["progress"])
        vars(self).update(state["own"])
