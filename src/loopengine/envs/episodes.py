"""A scene that agents step through, under the virtual clock. Both adapters are thin layers over it."""

import contextlib
import dataclasses
import functools
import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..core.actuators import ValidatedDecision
from ..core.errors import InputError, RunError, suggest
from ..core.game import Game
from ..core.paths import StatePath, keys_of, part_for
from ..loop.each import EachSlot
from ..loop.engine import Engine
from ..loop.latency import read_latencies
from ..loop.slot import SceneSlot, Slot
from ..loop.spec import Mode, SlotSettings, SlotSpec, VaryingLatency
from ..loop.world import Snapshot, World
from ..scene.building import build_engine, build_world, check_paths
from ..scene.document import Origin, YamlMapping, locate
from ..scene.env import EnvSettings
from ..scene.loading import Source, load_scene
from ..scene.model import Scene
from ..scene.presets import Overrides, assign
from ..scene.slots import expand
from .agent import Agent

MAX_TICKS_A_STEP = 1_000_000
NEVER_DUE = f"the agent's trigger did not fire in {MAX_TICKS_A_STEP:,} ticks"
RENDER_MODES = ("rgb_array",)


def scene_with(source: Source, set: Overrides, brain: Overrides, env: Mapping[str, Any]) -> Scene:
    """The scene with the overrides of `--set` and `--brain`, and with keys of its `env` section replaced."""
    scene = load_scene(source, set=set, brain=brain)
    given = [key for key, value in env.items() if value is not None]
    return _changed(scene, [(f"env.{key}", env[key], Origin(f"{key}=", Path.cwd())) for key in given])


def _changed(scene: Scene, changes: Sequence[tuple[str, Any, Origin]]) -> Scene:
    """Like `--set`, but a fault in a value is put down to where that value came from."""
    if not changes:
        return scene
    document = locate(scene.document, scene.document.origin)
    for key, value, origin in changes:
        assign(document, key, value, origin)
    return load_scene(dataclasses.replace(scene, document=document))


def playable_slots(scene: Scene) -> list[str]:
    """The slots that have actuators, or all of them if none has."""
    if not scene.brains:
        raise InputError("the scene has no slot for an agent; add one under `brains`")
    return [name for name, spec in scene.brains.items() if spec.slot.actuators] or list(scene.brains)


def default_slot(scene: Scene) -> str:
    """The slot of a Gymnasium agent that names none."""
    return scene.section("env", EnvSettings).slot or playable_slots(scene)[0]


class _OptionalInt(int):
    """A vector environment starts an integer array for a plain int, and then fails on another game's None."""


class EpisodeProgress(NamedTuple):
    """How far an episode has come."""

    seed: int
    history: Mapping[str, Mapping[int, Any]] | None
    snapshot: Snapshot
    memory: Mapping[str, Any]
    truncated: bool


def _assigns_over(game: type) -> bool:
    methods = (held for cls in game.__mro__ if cls is not Game for held in vars(cls).values())
    return any("over" in method.__code__.co_names for method in methods if hasattr(method, "__code__"))


class Episodes:
    """Agents sit in `places`: slots, or single elements of a slot with `each`, written `SLOT.KEY`.

    A slot with `each` stands for all its elements, or `only_first`.
    The other slots' brains start with the first episode.
    """

    def __init__(
        self, scene: Scene, places: Sequence[str], render_mode: str | None, only_first: bool = False
    ) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f'there is no render mode "{render_mode}"{suggest(render_mode, RENDER_MODES)}')
        self.scene, self._env = scene, scene.section("env", EnvSettings)
        self._given: YamlMapping = scene.document.get("env") or YamlMapping(scene.document.origin)
        self.world, self.max_ticks = build_world(scene), self._env.max_ticks
        self.agents = {one.name: one for place in places for one in self._agents_at(place, only_first)}
        self._playing = list(self.agents.values())
        self._slots: list[SceneSlot] = []
        self._each: list[EachSlot] = []
        self._always_due = self._replays = False
        self._render_mode = render_mode
        self._engine: Engine | None = None
        self._camera: Any = None
        self.over = self.truncated = False
        self._optional: set[str] = set()
        # A result may well divide by the ticks played.
        with contextlib.suppress(Exception):
            self._optional = {name for name, value in self.world.result().items() if value is None}
        if not self._env.reward:
            logging.getLogger("loopengine").warning("the scene has no env.reward, so every reward is 0")
        if type(self.world.game).over is Game.over and not (self._env.max_ticks or _assigns_over(scene.game)):
            logging.getLogger("loopengine").warning(
                "the game has no `over`, so no episode ends; set env.max_ticks"
            )

    def reset(self, seed: int) -> None:
        """Begin the game that `--seed` would give, and play it until an agent is due."""
        if self._engine is None:
            slots = {name.partition(".")[0] for name in self.agents}
            makers = {slot: functools.partial(self._fill, slot) for slot in slots}
            engine = build_engine(self.scene, virtual=True, makers=makers, world=self.world)
            engine.start()
            self._engine, self._slots = engine, list(engine.slots.values())
        self._engine.reset(seed)
        self._playing = []
        for agent in self.agents.values():
            own = self._engine.slots[agent.spec.name]
            slot = own.by_key.get(agent.first_key) if isinstance(own, EachSlot) else own
            if isinstance(slot, Slot):
                agent.sit(slot)
                self._playing.append(agent)
        self._replays = self._remembers(self._engine)
        for agent in self._playing:
            agent.history, agent.due = {} if self._replays else None, True
        self._always_due = not self._each and all(agent.slot.always_due for agent in self._playing)
        self.over, self.truncated = self.world.over, False
        if self._playing and not self._poll():
            self.play()

    def play(self) -> None:
        """Run at least one tick, and stop when an agent is due or the episode has ended."""
        engine, world, last = self._engine, self.world, self.max_ticks
        if engine is None:
            raise RunError("call reset before step")
        if self.over or self.truncated:
            return
        first = world.tick
        while True:
            # Not `engine.tick()`: nothing listens to this engine or swaps its slots, and that costs a tenth of a step.
            decisions: dict[str, ValidatedDecision] = {}
            state, tick = world.root, world.tick
            for slot in self._slots:
                slot.gather(state, tick, decisions)
            world.advance(decisions)
            due = self._always_due or self._poll()
            if world.over or world.tick == last:
                self.over, self.truncated = world.over, world.tick == last
                # Results against an opponent that never played must not pass for real ones.
                if failure := engine.failure():
                    raise RunError(failure)
                return
            if due:
                return
            if world.tick - first == MAX_TICKS_A_STEP:
                raise RunError(NEVER_DUE)

    def playing(self) -> list[Agent]:
        """The agents whose elements are still there."""
        return self._playing

    def why_engine_is_needed(self) -> str | None:
        """None if a lone agent's actions can go straight to the world, because its slot has nothing to judge."""
        (agent,) = self.agents.values()
        slot, env = agent.spec.slot, self._env
        causes = {
            "other slots": len(self.scene.brains) > 1,
            "`each`": slot.each,
            "a latency": slot.latency_ticks or slot.in_flight > 1 or env.pending_actions,
            "`anticipate` or `model`": slot.anticipate or slot.model,
            "`valid_while`": slot.valid_while,
            "the trigger `no_plan`": slot.trigger.no_plan,
            "chunks or pulses": env.chunk or any(one.pulse for one in slot.actuators),
            "sensors that keep readings": any(
                one.window or one.every > 1 or one.static for one in slot.sensors
            ),
        }
        return next((cause for cause, applies in causes.items() if applies), None)

    def progress(self) -> EpisodeProgress | None:
        """What `resume` needs to bring another environment of this scene to the same point."""
        if self._engine is None:
            return None
        history = {name: one.history or {} for name, one in self.agents.items()} if self._replays else None
        memory = {
            name: (one.worth, one.last, one.slot.wiring.snapshot())
            for name, one in self.agents.items()
            if hasattr(one, "slot")
        }
        return EpisodeProgress(self.world.seed, history, self.world.snapshot(), memory, self.truncated)

    def resume(self, progress: EpisodeProgress) -> None:
        """Brains cannot be copied, so they are brought to the same point by playing the episode again."""
        self.reset(progress.seed)
        while (
            progress.history
            and self.world.tick < progress.snapshot.tick
            and not (self.over or self.truncated)
        ):
            for agent in self._playing:
                # Under `anticipate`, observing draws from the agent's random generator.
                agent.observation(self.world.root)
                if self.world.tick in progress.history[agent.name]:
                    agent.act(progress.history[agent.name][self.world.tick])
            self.play()
        if progress.history is None or self.world.snapshot() != progress.snapshot:
            # The caller may have changed the state by hand.
            self.world.restore(progress.snapshot)
        self.over, self.truncated = self.world.over, progress.truncated
        for name in progress.memory:
            agent = self.agents[name]
            agent.slot.forget_percept()
            # This also brings `simulate` to the present.
            agent.observation(self.world.root)
            agent.worth, agent.last, wiring = progress.memory[name]
            if progress.history is None:
                agent.slot.wiring.restore(wiring)

    @property
    def steps_a_second(self) -> float:
        """In game time, for videos. With a trigger other than `every`, it is the most there can be."""
        return self.scene.tick_rate / min(one.spec.slot.trigger.every or 1 for one in self.agents.values())

    def result(self, world: World | None = None) -> dict[str, Any]:
        """The result of its own world, or of another world of the same scene."""
        return {
            name: _OptionalInt(value) if name in self._optional and type(value) is int else value
            for name, value in (world or self.world).result().items()
        }

    def render(self) -> Any:
        if self._render_mode is None:
            return None
        if self._camera is None:
            from ..view.capture import Camera

            self._camera = Camera()
        return self._camera.array(self.world.draw())

    def close(self) -> None:
        engine, self._engine = self._engine, None
        self._each = []
        if engine:
            engine.close()

    def _poll(self) -> bool:
        """Whether an agent is due on the next tick, or has just lost its element."""
        state, tick, due = self.world.root, self.world.tick, False
        for each in self._each:
            each.follow(state)
            due = due or not all(agent.present for agent in self._playing)
        if due:
            self._playing = [agent for agent in self._playing if agent.present]
        for agent in self._playing:
            agent.due = agent.slot.poll(state, tick)
            due |= agent.due
        return due

    def _remembers(self, engine: Engine) -> bool:
        """Whether anything outside the world has a past, other than the agents' triggers."""
        slots = [(agent.spec.slot, agent.slot.wiring) for agent in self._playing]
        take_turns = len(slots) > 1 and not all(agent.slot.always_due for agent in self._playing)
        return bool(engine.runners() or self._each or self._env.chunk or take_turns) or any(
            slot.latency_ticks or slot.model or wiring.remembers or wiring.actuators.has_pulses
            for slot, wiring in slots
        )

    def _fill(self, slot: str, spec: SlotSpec, world: World, mode: Mode) -> SceneSlot:
        agents = [agent for agent in self.agents.values() if agent.spec.name == slot]
        if not spec.slot.each:
            return Slot(agents[0].spec, world, mode, agents[0])
        self._each.append(
            EachSlot(spec, world, mode, {agent.first_key: (agent, agent.spec) for agent in agents})
        )
        return self._each[-1]

    def _agents_at(self, place: str, only_first: bool) -> list[Agent]:
        slot = place.partition(".")[0]
        if slot not in self.scene.brains:
            raise InputError(f'the scene has no slot "{slot}"{suggest(slot, self.scene.brains)}')
        spec, state = self._agents_view_of(slot), self.world.root
        names = [sensor.name for sensor in spec.slot.sensors]
        for name in self._env.lengths.keys() - set(names):
            raise InputError(f'env.lengths: there is no sensor "{name}"{suggest(name, names)}')
        keys: dict[str, Any] = {slot: None}
        if spec.slot.each:
            collection = StatePath(state, spec.slot.each).peek(state) or ()
            keys = {f"{slot}.{part_for(key)}": key for key in keys_of(collection)}
        chosen = [key for name, key in keys.items() if place in (slot, name)][: 1 if only_first else None]
        if not chosen:
            raise InputError(f'there is no "{place}" at the start of the game{suggest(place, keys)}')
        return [Agent(spec, self.world, self._env, self._reward_of(slot), key) for key in chosen]

    def _agents_view_of(self, slot: str) -> SlotSpec:
        """The slot with the keys of `env` in place of its own, expanded and checked as any slot is."""
        given = self._given
        keys = ("sensors", "actuators", "trigger", "latency_ticks", "in_flight", "anticipate", "model")
        changes = [
            (f"brains.{slot}.{key}", given[key], given.where(key))
            for key in keys
            if given.get(key) is not None
        ]
        own = self.scene.brains[slot]
        # No brain will run here, and one with no settings leaves all the keys to the slot.
        table = self.scene.document["brains"][slot]
        brains_own = own.brain.Settings.model_fields.keys() - {"type"}
        rules = YamlMapping(table.origin)
        for key in table.keys() & {*SlotSettings.model_fields, "fallback"} - brains_own:
            rules.take(table, key)
        rules.put("type", "idle", table.origin)
        scene = _changed(self.scene, [(f"brains.{slot}", rules, table.origin), *changes])
        check_paths(scene, self.world)
        spec, update = scene.brains[slot], dict[str, Any]()
        if {one.path for one in spec.slot.actuators} != {one.path for one in own.slot.actuators}:
            # The brain's conditions were about its own decisions.
            update |= {"valid_while": None, "deadline": None}
        if self._env.latency_ticks is not None:
            update["deadline"] = None
            update["in_flight"] = self._env.in_flight or max(1, self._longest(self._env.latency_ticks))
        rules_now = spec.slot.model_copy(update=update)
        validity = rules_now.valid_while
        if validity and validity.unchanged and not (rules_now.latency_ticks or rules_now.anticipate):
            # Nothing changes between a question and an answer of the same tick.
            rules_now = rules_now.model_copy(update={"valid_while": None})
        can_miss = rules_now.deadline and rules_now.latency_ticks
        return dataclasses.replace(spec, slot=rules_now, fallback=own.fallback if can_miss else None)

    def _longest(self, latency: Any) -> int:
        if not isinstance(latency, VaryingLatency):
            return latency if isinstance(latency, int) else 0
        return math.ceil(
            max(read_latencies(latency.file, self.scene.tick_rate) if latency.file else latency.choice or ())
        )

    def _reward_of(self, slot: str) -> dict[str, float]:
        table = self.scene.document["brains"][slot]
        as_sensors = {"vars": table.get("vars"), "each": table.get("each"), "sensors": list(self._env.reward)}
        try:
            expanded, _ = expand(slot, locate(as_sensors, self._given.where("reward")), "env")
        except InputError as error:
            raise InputError(str(error).replace("env.sensors", "env.reward", 1)) from None
        return dict(zip(expanded["sensors"], self._env.reward.values(), strict=True))
