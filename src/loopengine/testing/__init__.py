"""Checks for the authors of games and brains. Each returns what passed, in words, or raises `CheckError`."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.brain import Brain
from ..core.errors import InputError, LoopError, explain, suggest
from ..core.game import Game
from ..scene.loading import Source, load_scene
from ..scene.model import Scene
from .brains import check_executors, check_fallbacks
from .games import check_replays
from .probing import KEYS, invented_scene, probe
from .runs import CheckError, play_under

__all__ = ["CheckError", "check_brain", "check_game", "check_scene"]


def check_game(
    game: type[Game] | Game | Source,
    brains: Mapping[str, Any] | None = None,
    *,
    ticks: int | None = None,
    seed: int | None = None,
) -> list[str]:
    """Check that a game replays and rewinds exactly. `game` is a class, an instance or a scene.

    `brains`, as in a scene, play it meanwhile, which reaches the rules that only input reaches.
    """
    scene = load_scene(_source(game), seed=seed, set={f"brains.{k}": v for k, v in (brains or {}).items()})
    with _as_faults():
        return check_replays(scene, play_under(scene, [], "", ticks)[1])


def check_brain(
    brain: type[Brain] | Brain | str | Mapping[str, Any] | Scene,
    game: type[Game] | Game | Source | None = None,
    *,
    slot: str | None = None,
    ticks: int | None = None,
    seed: int | None = None,
    **keys: Any,
) -> list[str]:
    """Check that a brain works, and decides alike, under each executor.

    `brain` is a class, an instance, a preset or a mapping, and `keys` are more keys of its slot, such as
    `sensors` or its settings. It takes `slot`, or the first, of the scene `game`. Where no sensors or actuators
    are named, it gets those that it asks for. With no game it senses random numbers. A scene alone checks its own.
    """
    is_scene = isinstance(brain, Scene | str) or (isinstance(brain, Mapping) and "game" in brain)
    if game is None and is_scene:
        scene = load_scene(brain, seed=seed)  # type: ignore[arg-type]
        slots = [_slot(scene, slot)] if slot else list(scene.brains)
    else:
        scene, slots = _seated(brain, game, slot, seed, keys)
    with _as_faults():
        return check_executors(scene, slots, *play_under(scene, slots, "process", ticks))


def check_scene(scene: Source, *, ticks: int | None = None) -> list[str]:
    """Check a scene's game, as its brains play it, those brains, and their fallbacks."""
    loaded = load_scene(scene)
    with _as_faults():
        slots = list(loaded.brains)
        engine, run = play_under(loaded, slots, "process", ticks)
        # A fault of the game would also make its brains seem to differ, so the game comes first.
        return (
            check_replays(loaded, run) + check_executors(loaded, slots, engine, run) + check_fallbacks(loaded)
        )


@contextlib.contextmanager
def _as_faults() -> Iterator[None]:
    try:
        yield
    except LoopError:
        raise
    except Exception as error:
        raise CheckError(f"the game fails: {explain(error)}") from error


def _source(game: type[Game] | Game | Source) -> Source:
    return {"game": _mapping(game)} if isinstance(game, type | Game) else game


def _mapping(plugin: Any) -> dict[str, Any]:
    if isinstance(plugin, Game | Brain):
        settings = plugin.settings.model_dump(exclude_unset=True) if hasattr(plugin, "settings") else {}
        return {"type": type(plugin), **settings}
    return (
        dict(plugin)
        if isinstance(plugin, Mapping)
        else {"preset" if isinstance(plugin, str) else "type": plugin}
    )


def _slot(scene: Scene, slot: str | None) -> str:
    if slot is not None and scene.brains and slot not in scene.brains:
        raise InputError(f'the scene has no slot "{slot}"{suggest(slot, scene.brains)}')
    return slot or next(iter(scene.brains), "brain")


def _seated(
    brain: Any,
    game: type[Game] | Game | Source | None,
    slot: str | None,
    seed: int | None,
    keys: dict[str, Any],
) -> tuple[Scene, list[str]]:
    """A scene with the brain in a slot, and that slot's name."""
    mapping = _mapping(brain) | keys
    if game is None:
        return load_scene(invented_scene(mapping), seed=seed), ["brain"]
    scene = load_scene(_source(game), seed=seed)
    name = _slot(scene, slot)
    if name in scene.brains:
        scene = load_scene(scene, brain={name: mapping})
    else:
        scene = load_scene(scene, set={f"brains.{name}": mapping})
    if "sensors" not in mapping or "actuators" not in mapping:
        # What the brain raises in the probe it raises again in the check, which reports it better.
        table, found = scene.document["brains"][name], probe(scene, name).names
        sensors, actuators = (list(table.get(key) or ()) for key in KEYS)
        paths = {"sensors": sensors + found["sensors"], "actuators": actuators or found["actuators"]}
        scene = load_scene(
            scene, set={f"brains.{name}.{key}": paths[key] for key in KEYS if key not in mapping}
        )
    return scene, [name]
