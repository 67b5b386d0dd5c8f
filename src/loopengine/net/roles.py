"""Which slots of a scene clients fill, and which stay on the server."""

from ..core.actuators import ActuatorSpec
from ..core.errors import suggest
from ..scene.model import Scene
from ..scene.validation import fault
from .protocol.wire import NameTable
from .settings import NetSettings

SLOWEST, FASTEST = 2, 1000


def players_of(scene: Scene) -> list[str]:
    """The slots that clients fill. Raises InputError if the scene cannot be played over a network."""
    net, document = scene.section("net", NetSettings), scene.document
    if not SLOWEST <= scene.tick_rate <= FASTEST:
        limits = f"a networked game runs at {SLOWEST} to {FASTEST} ticks a second"
        raise fault(document, "", ("tick_rate",), f"{limits}, not {scene.tick_rate:g}")
    fit = [name for name, spec in scene.brains.items() if spec.slot.actuators and not spec.slot.each]
    rule = "a client fills a slot that has actuators and no `each`"
    for name in net.players or ():
        if name not in fit:
            raise fault(document, "", ("net", "players"), f'{rule}, not "{name}"{suggest(name, fit)}')
    players = [name for name in fit if net.players is None or name in net.players]
    if not players:
        raise fault(document, "", ("brains",), f"{rule}, and there is no such player")
    for name in net.clients:
        if name not in players:
            raise fault(document, "", ("net", "clients", name), f"no such player{suggest(name, players)}")
    return players


def observers_of(scene: Scene) -> list[str]:
    return [name for name, spec in scene.brains.items() if not spec.slot.actuators]


def pulses_of(scene: Scene) -> list[str]:
    """The paths of the pulse actuators of all slots and fallbacks."""
    return list(dict.fromkeys(one.path.replace("{key}", "*") for one in _actuators(scene) if one.pulse))


def names_of(scene: Scene) -> NameTable:
    """The table of the scene's slots and actuator paths, which travel as numbers."""
    return NameTable(list(dict.fromkeys([*scene.brains, *(one.path for one in _actuators(scene))])))


def _actuators(scene: Scene) -> list[ActuatorSpec]:
    specs = [spec for own in scene.brains.values() for spec in (own, own.fallback) if spec]
    return [actuator for spec in specs for actuator in spec.slot.actuators]
