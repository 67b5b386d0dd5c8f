"""Loading a scene: read it, resolve presets, apply overrides, validate."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.errors import InputError, suggest
from ..core.game import Game
from ..core.shared import check_shared
from ..loop.modules import add_to_path
from . import plugins
from .document import Origin, YamlMapping, locate, read_file
from .model import MAX_SLOTS, Scene, SceneSettings
from .presets import Overrides, PresetResolver, assign, pairs
from .slots import class_in, slot_spec, with_rivals
from .validation import fault, validate

Source = str | os.PathLike[str] | Mapping[str, Any] | Scene
"""A bundled scene's name, a YAML file, the same as a mapping, or a loaded scene."""


def load_scene(
    source: Source,
    *,
    set: Overrides = (),
    brain: Overrides = (),
    seed: int | None = None,
    trusted: bool = True,
) -> Scene:
    """Load a scene, with the overrides of `--set`, `--brain` and `--seed`.

    A scene that is not `trusted`, such as one from a recording or a server, can name only installed games
    and brains. It cannot read a preset's file, import a module or run another program.
    """
    name, document = _read(source)
    if document.get("version", 1) != 1:
        message = f"this loopengine reads scenes of version 1, not {document['version']!r:.20}"
        raise fault(document, "", ("version",), message)
    changes = pairs(set, "--set", "KEY=VALUE, as in game.width=8")
    if seed is not None:
        changes.append(("seed", seed, Origin("--seed", Path.cwd())))
    _expand_short_forms(document)
    for key, value, origin in changes:
        if not key.startswith("brains."):
            assign(document, key, value, origin)
            _expand_short_forms(document)
    game = class_in(document["game"], "game", "game", Game, trusted)
    for key in game.code_settings(document["game"]):
        if not trusted:
            raise fault(document["game"], "game", (key,), f'"{key}" would import code; {plugins.ALLOW_CODE}')
        add_to_path(document["game"].where(key).folder)
    reference = document["game"]["type"]
    game_name = reference if isinstance(reference, str) and ":" not in reference else game.__name__.lower()
    installed = plugins.installed("games").get(game_name)
    namesake = installed is not None and not issubclass(game, installed.load())
    brains = _resolve_brains(
        document, PresetResolver(game_name, document.origin.folder, trusted, namesake), brain, changes
    )
    sections = plugins.installed("sections")
    top = validate(SceneSettings, document, "", ("game", "brains", *sections))
    settings = validate(game.Settings, document["game"], "game", ("type",))
    try:
        shared = check_shared(top.shared)
    except InputError as error:
        raise fault(document, "", ("shared",), str(error)) from None
    return Scene(
        name=name or game_name,
        game=game,
        game_name=game_name,
        settings=settings,
        seed=top.seed,
        tick_rate=top.tick_rate or game.tick_rate_for(settings),
        brains=with_rivals(
            [slot_spec(slot, rank, brains[slot], trusted) for rank, slot in enumerate(brains)]
        ),
        sections={
            key: validate(point.load(), _table(document, key), key)
            for key, point in sections.items()
            if key in document
        },
        document=document,
        shared=shared,
    )


def _read(source: Source) -> tuple[str, YamlMapping]:
    if isinstance(source, Scene):
        return source.name, locate(source.document, source.document.origin)
    if isinstance(source, Mapping):
        return "", locate(source if isinstance(source, dict) else dict(source), Origin("scene", Path.cwd()))
    file, bundled = Path(source).expanduser(), plugins.scenes()
    if str(source) in bundled:
        file = bundled[str(source)]
    elif (file / "scene.yaml").is_file():
        file /= "scene.yaml"
    elif (name := plugins.known_spelling(str(source), bundled)) in bundled and not file.is_file():
        file = bundled[name]
    elif not file.exists():
        near = [*bundled, *(str(other) for other in plugins.yaml_files([file.parent]).values())]
        raise InputError(f'no scene or file "{source}"{suggest(source, near)}')
    document = read_file(file)
    if not isinstance(document, YamlMapping):
        found = "is empty" if document is None else "is not a mapping"
        raise InputError(f"{file} {found}; a scene needs at least `game: NAME`")
    return file.stem, document


def _expand_short_forms(document: YamlMapping) -> None:
    """Make `game` and `brains` mappings, as `game: pong` is short for `game: {type: pong}`."""
    if document.get("game") is None:
        near = next((key for key in document if key != "game" and "mean" in suggest(key, ["game"])), None)
        hint = f'; is "{near}" a misspelling?' if near else ""
        raise fault(document, "", (near,) if near else (), f"a scene needs a `game`{hint}")
    if not isinstance(document["game"], YamlMapping):
        document["game"] = locate({"type": document["game"]}, document.where("game"))
    if isinstance(name := document["game"].get("type"), str):
        document["game"]["type"] = plugins.known_spelling(name, plugins.installed("games"))
    _table(document, "brains")


def _table(document: YamlMapping, key: str) -> YamlMapping:
    if document.get(key) is None:
        document.put(key, YamlMapping(document.where(key)), document.where(key))
    if not isinstance(found := document[key], YamlMapping):
        raise fault(document, "", (key,), f"should be a mapping, not {found!r:.60}")
    return found


def _resolve_brains(
    document: YamlMapping, resolver: PresetResolver, swaps: Overrides, changes: list[tuple[str, Any, Origin]]
) -> YamlMapping:
    brains: YamlMapping = document["brains"]
    if len(brains) > MAX_SLOTS:
        raise fault(
            document, "", ("brains",), f"over {MAX_SLOTS} slots; let one serve a collection with `each`"
        )
    for slot in brains:
        brains[slot] = resolver.resolve(brains[slot], brains.where(slot))
    for slot, given, origin in pairs(swaps, "--brain", "SLOT=PRESET_OR_FILE, as in player=heuristic"):
        brains[slot] = resolver.swap(_slot(brains, slot, origin), given, origin)
    for key, value, origin in changes:
        if not key.startswith("brains."):
            continue
        _, slot, *rest = key.split(".")
        if rest == ["preset"]:
            brains[slot] = resolver.swap(_slot(brains, slot, origin), value, origin)
            continue
        if rest and rest != ["type"]:
            _slot(brains, slot, origin)
        assign(document, key, value, origin)
        if brains[slot] is None:
            del brains[slot]
            continue
        brains[slot] = resolver.resolve(brains[slot], origin)
        if rest == ["type"]:
            brains[slot].pop("label", None)
    for slot in brains:
        if not (isinstance(slot, str) and re.fullmatch(r"[\w-]+", slot)):
            raise fault(brains, "brains", (slot,), "a slot's name is text made of letters, digits, _ and -")
    return brains


def _slot(brains: YamlMapping, slot: str, origin: Origin) -> YamlMapping:
    if slot not in brains:
        raise InputError(f'{origin}: the scene has no slot "{slot}"{suggest(slot, brains)}')
    found: YamlMapping = brains[slot]
    return found
