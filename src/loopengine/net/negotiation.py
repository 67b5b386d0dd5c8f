"""Scene negotiation: what a server sends of its scene, and how a client builds its own from that.

The scene travels as data. A client never takes code, a command or a file's path from a server.
"""

import dataclasses
import logging
from pathlib import Path
from typing import Any

from ..core.actuators import ActuatorSpec
from ..core.brain import Brain
from ..core.errors import InputError
from ..core.frozen import jsonable
from ..core.percept import Percept
from ..loop.spec import SlotSettings, SlotSpec
from ..scene import plugins
from ..scene.document import plain
from ..scene.loading import Source, load_scene
from ..scene.model import Scene
from ..scene.presets import Overrides
from .protocol.wire import Welcome
from .roles import names_of, players_of, pulses_of
from .settings import NetSettings

log = logging.getLogger("loopengine")
_WIRING = ("sensors", "actuators", "vars", "priority")
_TIMING = {"trigger", "valid_while", "deadline", "latency_ticks", "anticipate", "model", "in_flight"}
"""The keys of a slot that also apply to a brain that is sent only as the name of a preset."""


class _PlaceholderBrain(Brain):
    """Fills the slot until the client has chosen its brain."""

    def think(self, percept: Percept) -> None:
        return None


def welcome_for(scene: Scene, slot: str, room: int, seed: int) -> Welcome:
    document, spec = scene.document, scene.brains[slot]
    # The server's folders are none of a client's business.
    game = {key: held for key, held in document["game"].items() if not _names_a_file(held)}
    game["type"] = document["game"]["type"] if _is_installed(document["game"]) else None
    brain = {key: held for key, held in document["brains"][slot].items() if key != "fallback"}
    portable, players = _is_portable(brain, spec), players_of(scene)
    offered = {
        "game": game,
        "seed": seed,
        "tick_rate": scene.tick_rate,
        "brains": {slot: brain if portable else {key: brain[key] for key in _WIRING if key in brain}},
        "timing": _file_names(spec.slot.model_dump(include=_TIMING, exclude_unset=True)),
        "others": {name: _with_fallback(scene, name) for name in players if name != slot},
        "net": _file_names(document.get("net") or {}),
        "shared": document.get("shared") or {},
    }
    return Welcome(
        room,
        slot,
        names_of(scene).names,
        jsonable(plain(offered)),
        scene.name[:500],
        scene.game.__name__,
        None if portable else spec.label[:500],
        players,
        list(scene.brains),
        [actuator.path for actuator in spec.slot.actuators],
        pulses_of(scene),
    )


def scene_for(welcome: Welcome, own: Source | None, brain: str | None, set: Overrides = ()) -> Scene:
    """The client's scene, which has only its own slot. Code and files come only from `own`, `brain` and `set`."""
    slot = welcome.slot
    try:
        game, table = dict(welcome.scene["game"]), dict(welcome.scene["brains"][slot])
        timing = SlotSettings(**welcome.scene["timing"]).model_dump(include=_TIMING, exclude_unset=True)
        rules = {key: welcome.scene[key] for key in ("seed", "tick_rate", "net", "shared")}
        rules["net"], traces = _without_traces(rules["net"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError("the server's scene is damaged") from None
    if own is not None:
        scene = _own_scene(load_scene(own), welcome, game, rules)
    elif game.get("type") is None:
        raise InputError(
            f"the server's game {welcome.game!r} is not an installed one, and a server cannot send code;"
            " name your copy of its scene with --scene"
        )
    else:
        if brain is not None or welcome.preset is not None:
            table = {key: table[key] for key in _WIRING if key in table} | {"type": _PlaceholderBrain}
        table.pop("fallback", None)
        scene = load_scene({"game": game, "brains": {slot: table}, **rules}, trusted=False)
        if scene.files() or (brain is None and _names_a_file(timing)):
            raise InputError(
                "the server's scene names a file, and a client reads none for a server; "
                "choose a brain with --brain, or name your copy of the scene with --scene"
            )
        if brain is None and welcome.preset is not None:
            changes = {f"brains.{slot}.{key}": held for key, held in timing.items()}
            scene = load_scene(_with_preset(scene, slot, welcome.preset), set=changes)
    swapped = load_scene(scene, brain={slot: brain} if brain else (), set=set)
    if any(
        getattr(swapped, key) != getattr(scene, key) for key in ("game", "settings", "tick_rate", "shared")
    ):
        raise InputError("--set: the game and its settings are the server's; a client can set net and brains")
    net = swapped.section("net", NetSettings)
    if traces and not (net.link_of(slot, "up").trace or net.link_of(slot, "down").trace):
        log.warning(
            "the server's scene has the link trace %.60r, and a client reads no file for a server;"
            " to play on your copy of it, give --set net.link.trace=FILE",
            traces[0],
        )
    spec = dataclasses.replace(swapped.brains[slot], pulses=pulses_in(welcome))
    return alone(dataclasses.replace(swapped, name=welcome.title, brains={slot: spec}), slot)


def others_for(welcome: Welcome, own: Source | None, scene: Scene) -> list[SlotSpec]:
    """The other players' slots with their fallbacks, for `net.opponent: twin`. `scene` is from `scene_for`."""
    names = [name for name in welcome.players if name != welcome.slot]
    if own is not None:
        whole = load_scene(scene)
    else:
        try:
            tables = {name: dict(welcome.scene["others"][name]) for name in names}
        except (KeyError, TypeError, ValueError):
            raise InputError("the server's scene is damaged") from None
        brains = {name: table | {"type": _PlaceholderBrain} for name, table in tables.items()}
        whole = load_scene(scene.data() | {"brains": brains, "net": {}}, trusted=False)
        if whole.files() or any(table.get("fallback", True) is None for table in tables.values()):
            raise InputError(
                "net.opponent: twin runs the other players' fallbacks, and the server's are made of files, which a"
                " server cannot send; name your copy of its scene with --scene, or give --set net.opponent=predict"
            )
    return [whole.brains[name] for name in names if name in whole.brains]


def pulses_in(welcome: Welcome) -> tuple[ActuatorSpec, ...]:
    try:
        return tuple(ActuatorSpec(path=path, pulse=True) for path in welcome.pulses)
    except ValueError:
        raise InputError("the server's scene is damaged") from None


def alone(scene: Scene, slot: str) -> Scene:
    """The scene with one slot, and without that slot's fallback, which is the server's."""
    return dataclasses.replace(scene, brains={slot: dataclasses.replace(scene.brains[slot], fallback=None)})


def _own_scene(own: Scene, welcome: Welcome, game: dict[str, Any], rules: dict[str, Any]) -> Scene:
    if own.game.__name__ != welcome.game:
        raise InputError(f"--scene plays {own.game.__name__}, but the server plays {welcome.game!r}")
    own_game = plain(own.document["game"])
    if code := [key for key in own.game.code_settings(game) if game[key] != own_game.get(key)]:
        raise InputError(f"the server's game.{code[0]} would run code that --scene does not name")
    if welcome.slot not in own.brains:
        raise InputError(f"--scene has no slot {welcome.slot!r}, which the server gave this client")
    private = {
        key: held for key, held in own.document["game"].items() if key == "type" or _names_a_file(held)
    }
    scene = load_scene(
        own, set={**rules, "game": game | private, "net": own.document.get("net") or rules["net"]}
    )
    if not {*scene.files()} <= {*own.files()}:
        raise InputError("the server's scene names a file on this machine that --scene does not")
    return scene


def _with_preset(scene: Scene, slot: str, label: str) -> Scene:
    """The scene with an installed preset in the slot. A preset that runs another program does not count."""
    file = plugins.presets(scene.game_name).get(label)
    if file is None or (scene := load_scene(scene, brain={slot: str(file)})).brains[slot].brain.external:
        raise InputError(
            f"the server's brain for this slot, {label!r}, is not an installed preset, and a server cannot"
            " send code; choose a brain with --brain, or name your copy of its scene with --scene"
        )
    return scene


def _with_fallback(scene: Scene, slot: str) -> dict[str, Any]:
    """A slot without its brain. Its `fallback` is None if it has one that cannot be sent."""
    table, spec = scene.document["brains"][slot], scene.brains[slot].fallback
    wiring = {key: table[key] for key in _WIRING if key in table}
    if spec is None:
        return wiring
    return wiring | {"fallback": table["fallback"] if _is_portable(table["fallback"], spec) else None}


def _without_traces(links: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
    """A `net` section without the traces of its links, and those traces."""
    kept, traces = {}, [links["trace"]] if links.get("trace") else []
    for key, held in links.items():
        if key == "clients":
            clients = {slot: _without_traces(one) for slot, one in held.items()}
            kept[key] = {slot: one for slot, (one, _) in clients.items()}
            traces += [trace for _, found in clients.values() for trace in found]
        elif key in ("link", "up", "down"):
            kept[key], found = _without_traces(held)
            traces += found
        elif key != "trace":
            kept[key] = held
    return kept, traces


def _is_portable(table: dict[str, Any], spec: SlotSpec) -> bool:
    """Whether a client can build this brain from its table alone."""
    return _is_installed(table) and not _names_a_file(table) and not spec.brain.external


def _is_installed(table: dict[str, Any]) -> bool:
    return isinstance(table["type"], str) and ":" not in table["type"]


def _file_names(value: Any) -> Any:
    """The value with each file's path cut down to its name."""
    if isinstance(value, dict):
        return {key: _file_names(held) for key, held in value.items()}
    return value.name if isinstance(value, Path) else value


def _names_a_file(value: Any) -> bool:
    """Whether a value holds a file's path at any depth."""
    if isinstance(value, dict | list):
        return any(map(_names_a_file, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Path)
