"""The game whose rules are a Gymnasium environment."""

import copy
import logging
import pickle
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import loopengine
from loopengine import Game, InputError, Picture, Pixels, Text
from loopengine.plugin import explain, needs_extra

try:
    from . import spaces
    from .environment import Environment
except ModuleNotFoundError as error:
    raise InputError(needs_extra("a Gymnasium game", "gym")) from error


@dataclass(slots=True)
class GymnasiumState:
    observation: Any
    action: Any
    """The environment gets this on every tick, until a brain writes another."""
    reward: float = 0.0
    """The reward of the last tick."""
    total: float = 0.0
    """The sum of the rewards so far."""
    steps: int = 0
    terminated: bool = False
    truncated: bool = False


class GymnasiumGame(Game):
    """One episode is one game, and one step of the environment is one tick."""

    class Settings(loopengine.Settings):
        id: str
        """A registered id such as CartPole-v1, or `module:Name` for an id or a class that the module defines."""
        kwargs: dict[str, Any] = {}  # noqa: RUF012
        """Keyword arguments for `gymnasium.make`."""
        options: dict[str, Any] | None = None
        """The `options` of the environment's `reset`."""

    settings: Settings
    state: GymnasiumState
    caches = ("_draws", "_steps")
    _draws = True

    @classmethod
    def tick_rate_for(cls, settings: Settings) -> float:
        rate = Environment(settings.id, settings.kwargs, drawn=False).env.metadata.get("render_fps")
        return float(rate or cls.tick_rate)

    @classmethod
    def code_settings(cls, given: Mapping[str, Any]) -> Collection[str]:
        """Some environments pass an argument on to `gymnasium.make`, or open it as a file."""
        patterns = {"id": ":", "kwargs": r"[:/\\]", "options": r"[:/\\]"}
        return [key for key, pattern in patterns.items() if _mentions(given.get(key), pattern)]

    def reset(self, seed: int) -> None:
        # A new one for each game, since some keep traces of the episode before, as Box2D's do.
        self.environment = Environment(self.settings.id, self.settings.kwargs)
        self._steps = 0
        """How many steps the environment has made. A state that came as data may be of another step."""
        env = self.environment.env
        observation, _ = env.reset(seed=seed, options=copy.deepcopy(self.settings.options))
        self.state = GymnasiumState(
            spaces.to_state(env.observation_space, observation), spaces.at_rest(env.action_space)
        )

    def step(self, dt: float) -> None:
        if self.over:
            return
        state, env = self.state, self.environment.env
        observation, reward, terminated, truncated, _ = env.step(
            spaces.to_env(env.action_space, state.action)
        )
        state.observation = spaces.to_state(env.observation_space, observation)
        state.reward, state.terminated, state.truncated = float(reward), bool(terminated), bool(truncated)
        state.total += state.reward
        state.steps = self._steps = state.steps + 1

    @property  # type: ignore[misc]
    def over(self) -> bool:
        return self.state.terminated or self.state.truncated

    def result(self) -> dict[str, Any]:
        return {"return": self.state.total, "over": self.over}

    def ranges(self) -> Mapping[str, tuple[float, float]]:
        env = self.environment.env
        return {
            **dict(spaces.ranges(env.observation_space, "observation")),
            **dict(spaces.ranges(env.action_space, "action")),
        }

    def draw(self) -> Picture | None:
        try:
            frame = self.environment.render() if self._draws else None
        except Exception as error:
            self._draws, frame = False, None
            logging.getLogger("loopengine").warning("%s has no picture: %s", self.settings.id, explain(error))
        if frame is None:
            return None
        if isinstance(frame, str):
            lines = re.sub(r"\x1b\[[\d;]*m", "", frame).splitlines()
            width, height = max([16, *map(len, lines)]) + 2, len(lines) + 2
            texts = (Text(1, height - 1.5 - row, line, 0.8, align="left") for row, line in enumerate(lines))
            return Picture(width, height, tuple(texts))
        height, width = frame.shape[:2]
        return Picture(width, height, (Pixels.from_array(width / 2, height / 2, width, height, frame),))

    def snapshot(self) -> tuple[bytes, Any]:
        if self.state.steps != self._steps:
            raise InputError("an episode that has begun cannot be joined, since an environment is never sent")
        return pickle.dumps(self.state), self.environment.snapshot()

    def restore(self, snapshot: tuple[bytes, Any]) -> None:
        self.state = pickle.loads(snapshot[0])
        self._steps = self.state.steps
        self.environment.restore(snapshot[1])


def _mentions(value: Any, pattern: str) -> bool:
    if isinstance(value, Mapping):
        return _mentions(list(value.items()), pattern)
    if isinstance(value, list | tuple):
        return any(_mentions(held, pattern) for held in value)
    return re.search(pattern, str(value)) is not None
