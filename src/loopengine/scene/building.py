"""From a scene to a world and an engine."""

import functools
import logging
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..core.brain import Context
from ..core.errors import InputError, LoopError, RunError, explain, suggest
from ..core.hints import class_of, is_collection
from ..core.keys import Keys
from ..core.paths import StatePath, keys_of
from ..loop.each import brain_slot
from ..loop.engine import Engine
from ..loop.game_loop import Control
from ..loop.slot import SceneSlot
from ..loop.spec import Mode, SlotSpec
from ..loop.wiring import Wiring
from ..loop.world import World
from . import plugins
from .loading import load_scene
from .model import Scene
from .slots import expand, paths_in
from .validation import fault

log = logging.getLogger("loopengine")
SlotMaker = Callable[[SlotSpec, World, Mode], SceneSlot]


def build_world(scene: Scene, seed: int | None = None) -> World:
    """The scene's game at its start, with no brains."""
    try:
        seed = scene.seed if seed is None else seed
        world = World(scene.game.create(scene.settings), seed, scene.tick_rate, scene.shared)
        world.load_media()
    except LoopError:
        raise
    except Exception as error:
        raise RunError(f"{scene.game.__name__} cannot start: {explain(error)}") from error
    game = world.game
    taken = {
        "settings": game.settings is not scene.settings,
        "tick_rate": game.tick_rate not in (type(game).tick_rate, scene.tick_rate),
        "actions": not isinstance(game.actions, Mapping),
    }
    if name := next((name for name, clashes in taken.items() if clashes), None):
        raise InputError(
            f'{scene.game.__name__} uses "{name}" for its own ends, but it is part of Game; rename it'
        )
    return world


def build_engine(
    scene: Scene,
    *,
    virtual: bool = False,
    watch: bool = False,
    trace: Path | None = None,
    makers: Mapping[str, SlotMaker] | None = None,
    world: World | None = None,
    keys: Keys | None = None,
) -> Engine:
    """An engine whose brains are not started yet.

    `makers` give some slots other sources than their brains. Engines that are given the same `keys` share a keyboard.
    """
    world = world or build_world(scene)
    check_paths(scene, world)
    mode = Mode(virtual, watch, trace, keys or Keys())
    engine = Engine(world, {}, mode, scene.name)
    for name, spec in scene.brains.items():
        try:
            engine.slots[name] = (makers or {}).get(name, brain_slot)(spec, world, mode)
        except BaseException as error:
            engine.close()
            if isinstance(error, InputError):
                raise fault(scene.document["brains"], "brains", (name,), str(error)) from None
            raise
    swappable = [name for name in engine.slots if name not in (makers or ())]
    for key, name in zip("123456789", swappable, strict=False):
        engine.bindings[key] = Control(f"swap {name}", functools.partial(_next_preset, scene, engine, name))
    return engine


def context_for(scene: Scene, slot: str) -> Context:
    """What the brain in a slot would be told, without starting it. With `each`, that of the first element."""
    if slot not in scene.brains:
        raise InputError(f'the scene has no slot "{slot}"{suggest(slot, scene.brains)}')
    spec, world = scene.brains[slot], build_world(scene)
    check_paths(scene, world)
    key: Any = None
    if spec.slot.each:
        state = world.root
        key = next(iter(keys_of(StatePath(state, spec.slot.each).peek(state) or ())), 0)
    return Wiring(spec, world, key).context(Mode())


def check_paths(scene: Scene, world: World) -> None:
    """Raise for the first path that the state lacks, with the line that names it."""
    state, owner = world.root, f"{scene.game.__name__}'s"
    for name, table in scene.document["brains"].items():
        for at, brain, above in ((name, table, None), (f"{name}.fallback", table.get("fallback"), table)):
            if brain is None:
                continue
            expanded, _ = expand(name, brain, at, above)
            for keys, holder, key in paths_in(expanded):
                try:
                    path = StatePath(state, holder[key].replace("{key}", "*"), owner)
                    if keys[0] == "actuators" and not path.member.writable:
                        raise InputError(f'"{path.text}" is read-only, so it cannot be an actuator')
                    cls = class_of(path.leaf, path.member.hint)
                    if keys[0] == "each" and ("*" in path.parts or (cls and not is_collection(cls))):
                        raise InputError(f'"{path.text}" is not one list or mapping')
                except Exception as error:
                    raise fault(expanded, f"brains.{at}", keys, explain(error)) from None


def _next_preset(scene: Scene, engine: Engine, name: str) -> None:
    """Swap a slot to the next preset that fits it: the user's own first. After the last comes the scene's own brain."""
    own = scene.brains[name].label
    labels = list(dict.fromkeys([own, *plugins.presets(scene.game_name, scene.document.origin.folder)]))
    start = labels.index(engine.slots[name].spec.label) + 1
    untried = labels[start:] + labels[: start - 1]

    def load() -> None:
        while untried:
            label = untried.pop(0)
            try:
                changed = scene if label == own else load_scene(scene, brain={name: label})
            except InputError as error:
                log.info("%s does not fit %s: %s", label, name, error)
                continue
            if changed.brains[name].brain.plays or label == own:
                engine.before_next_tick.append(functools.partial(swap, changed))
                return

    def swap(changed: Scene) -> None:
        try:
            check_paths(changed, engine.world)
            engine.swap(name, brain_slot(changed.brains[name], engine.world, engine.mode))
        except InputError as error:
            log.info("%s does not fit %s: %s", changed.brains[name].label, name, error)
            load_aside()

    def load_aside() -> None:
        # Reading a preset and importing its brain can take many frames.
        (loading := threading.Thread(target=load, daemon=True)).start()
        if engine.mode.virtual:
            loading.join()

    load_aside()
