"""A Gymnasium vector environment that steps many games of one scene with no engine around them."""

import contextlib
import copy
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium
import numpy
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space, iterate

from ..core.actuators import ValidatedDecision
from ..core.errors import InputError, RefusedError, RunError
from ..loop.stats import SlotStats
from ..loop.wiring import Wiring
from ..loop.world import World
from ..scene.building import build_world
from ..scene.loading import Source
from ..scene.presets import Overrides
from .episodes import MAX_TICKS_A_STEP, NEVER_DUE, Episodes, default_slot, scene_with

_GYMNASIUM_KEYWORDS = frozenset({"render_mode", "max_episode_steps", "disable_env_checker"})


class NeedsEngineError(InputError):
    """The scene has something that only a slot can play, such as another brain or a latency."""


def make_vector_env(num_envs: int, **keywords: Any) -> VectorEnv[Any, Any, Any]:
    """For `gymnasium.make_vec`: a `SceneVectorEnv` where that can play the scene, and otherwise Gymnasium's own."""
    if keywords.get("render_mode") is None:
        keywords.pop("render_mode", None)
    if _GYMNASIUM_KEYWORDS.isdisjoint(keywords):
        with contextlib.suppress(NeedsEngineError):
            return SceneVectorEnv(num_envs, **keywords)
    spec = EnvSpec("loopengine/Scene-v0", "loopengine.envs:SceneEnv")
    return SyncVectorEnv([functools.partial(gymnasium.make, spec, **keywords)] * num_envs)


class _SubEnv:
    """All that one game of the vector environment does not share with the others."""

    __slots__ = ("ended", "restarts", "seeds", "wiring", "world", "worth")

    def __init__(self, world: World, wiring: Wiring) -> None:
        # A shallow copy shares the compiled paths, and has its own memory for the trigger.
        self.world, self.wiring = world, copy.copy(wiring)
        self.seeds = _seeds(seeding.np_random()[0])
        self.worth: list[Any] = []
        self.ended = False
        """The game ended before the agent was first due."""
        self.restarts = False
        """The last step ended the episode, so the next one begins a new game."""


class SceneVectorEnv(VectorEnv[Any, Any, Any]):
    """Gives exactly what a `SyncVectorEnv` of `SceneEnv`s gives, several times as fast.

    The agent must be alone in the scene, and its actions must land on the tick on which they are given. Then a
    slot has nothing to judge, so each action goes straight to `World.advance`, as a logged decision does.
    The keywords are those of `SceneEnv`, without `render_mode`.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int,
        scene: Source,
        slot: str | None = None,
        *,
        set: Overrides = (),
        brain: Overrides = (),
        **env: Any,
    ) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs must be at least 1, not {num_envs}")
        loaded = scene_with(scene, set, brain, env)
        self._episodes = Episodes(loaded, [slot or default_slot(loaded)], None, only_first=True)
        (self._agent,) = self._episodes.agents.values()
        if cause := self._episodes.why_engine_is_needed():
            raise NeedsEngineError(f"the scene has {cause}, so use Gymnasium's SyncVectorEnv of SceneEnvs")
        self.num_envs = num_envs
        self.single_observation_space = self._agent.observation_space
        self.single_action_space = self._agent.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.worlds = [build_world(loaded) for _ in range(num_envs)]
        """Each game and its state, for wrappers that need more than the observations."""
        self._wiring = Wiring(self._agent.spec, self._episodes.world)
        self._envs = [_SubEnv(world, self._wiring) for world in self.worlds]
        self._began = False
        stats = SlotStats(self._agent.name)
        for world in self.worlds:
            world.writer = self._episodes.world.writer
            world.refused = lambda _, cause, world=world: stats.refuse(world.tick, cause)  # type: ignore[misc]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Game i gets `seed + i`, or the i-th of a list. `options["reset_mask"]` chooses some of the games."""
        count = self.num_envs
        if seed is None or isinstance(seed, int):
            seed = [None] * count if seed is None else range(seed, seed + count)
        mask = (options or {}).get("reset_mask", [True] * count)
        if not len(seed) == len(mask) == count:
            raise ValueError(
                f"a list of seeds or a reset_mask needs {count} entries, one for each environment"
            )
        infos = {}
        for index, (env, given, chosen) in enumerate(zip(self._envs, seed, mask, strict=True)):
            if chosen:
                env.seeds = env.seeds if given is None else _seeds(seeding.np_random(given)[0])
                infos[index] = self._begin(env, given)
        self._began = self._began or len(infos) == count
        percepts = [self._wiring.read(world.root, world.tick) for world in self.worlds]
        return self._agent.observations.encode_all(percepts), self._batch_infos(infos)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Give each game its action. A game that ended on the last step ignores its action, and begins anew."""
        if not self._began:
            raise RunError("call reset before step")
        name, earned, last_tick = self._agent.name, self._agent.rewards.earned, self._episodes.max_ticks
        rewards, terminated, truncated = [], *numpy.zeros((2, self.num_envs), bool)
        begun, results, percepts, read = {}, {}, [], self._wiring.read
        for index, (env, decision) in enumerate(zip(self._envs, self._decode(actions), strict=True)):
            world = env.world
            if decision is None:
                begun[index] = self._begin(env)
            elif env.ended or self._play(env, {name: decision}):
                env.restarts, results[index] = True, self._episodes.result(world)
                terminated[index], truncated[index] = world.over, world.tick == last_tick
            state = world.root
            rewards.append(0.0 if decision is None else earned(state, env.worth))
            percepts.append(read(state, world.tick))
        infos = self._batch_infos(begun)
        if results:
            infos |= {"result": self._batch_infos(results), "_result": terminated | truncated}
        return (
            self._agent.observations.encode_all(percepts),
            numpy.array(rewards),
            terminated,
            truncated,
            infos,
        )

    def _begin(self, env: _SubEnv, seed: int | None = None) -> dict[str, Any]:
        """Begin a game, play it until the agent is due, and give its info."""
        world, seed = env.world, next(env.seeds) if seed is None else seed
        world.reset(seed)
        env.wiring.begin_game()
        env.worth, env.restarts = self._agent.rewards.read(world.root), False
        env.ended = world.over or (not env.wiring.fires(world.root, 0) and self._play(env, {}))
        return {"seed": seed}

    def _play(self, env: _SubEnv, decisions: dict[str, ValidatedDecision]) -> bool:
        """Run ticks until the agent is due again, and say whether the episode has ended first."""
        world, first = env.world, env.world.tick
        while True:
            world.advance(decisions)
            if world.over or world.tick == self._episodes.max_ticks:
                return True
            if env.wiring.fires(world.root, world.tick):
                return False
            if world.tick - first == MAX_TICKS_A_STEP:
                raise RunError(NEVER_DUE)
            decisions = {}

    def _decode(self, actions: Any) -> list[ValidatedDecision | None]:
        """The decision for each game, or None for one that restarts. A bad action is refused before any game moves."""
        decoder, actuators = self._agent.actions, self._wiring.actuators
        each, are_indexes = self._split(actions)
        known = decoder.known if are_indexes else {}
        decisions: list[ValidatedDecision | None] = []
        for env, action in zip(self._envs, each, strict=True):
            if env.restarts:
                decisions.append(None)
                continue
            reply = (known and known.get(action)) or decoder.decode(actuators, env.world.root, action)
            decisions.append(reply.validated or actuators.check(env.world.root, reply.value))
        return decisions

    def _split(self, actions: Any) -> tuple[list[Any], bool]:
        """Each game's action, and whether they are plain integers or tuples of them."""
        if isinstance(self.single_action_space, spaces.Discrete | spaces.MultiDiscrete):
            array = numpy.asarray(actions)
            if array.shape == self.action_space.shape and array.dtype.kind in "iu":
                return array.tolist() if array.ndim == 1 else list(map(tuple, array.tolist())), True
        each = list(iterate(self.action_space, actions))
        if len(each) != self.num_envs:
            raise RefusedError(f"{self.num_envs} environments need as many actions, not {len(each)}")
        return each, False

    def _batch_infos(self, infos: dict[int, dict[str, Any]]) -> dict[str, Any]:
        """The infos of some environments, by their indexes, as Gymnasium's arrays and masks."""
        batched: dict[str, Any] = {}
        indexes, rows = list(infos), list(infos.values())
        columns = {key: [row.get(key) for row in rows] for key in rows[0]} if rows else {}
        numbers = all({*map(type, column)} in ({int}, {float}, {bool}) for column in columns.values())
        if not numbers or any(len(row) != len(columns) for row in rows):
            for index, info in infos.items():
                batched = self._add_info(batched, info, index)
            return batched
        for key, column in columns.items():
            batched[key] = numpy.zeros(self.num_envs, type(column[0]))
            batched[f"_{key}"] = numpy.zeros(self.num_envs, bool)
            batched[key][indexes], batched[f"_{key}"][indexes] = column, True
        return batched


def _seeds(generator: numpy.random.Generator) -> Iterator[int]:
    """The seeds that a `SceneEnv` draws from its `np_random`, one for each reset that is given none."""
    while True:
        yield from generator.integers(2**31, size=32).tolist()
