"""A fixed-timestep sense-compute-act engine with pluggable, asynchronous brains.

Names are imported on first use, so that `--help` and workers start fast.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .attaching import attach as attach
    from .core.actuators import Checked as Checked
    from .core.brain import Brain as Brain
    from .core.brain import Context as Context
    from .core.errors import InputError as InputError
    from .core.errors import LoopError as LoopError
    from .core.errors import RefusedError as RefusedError
    from .core.errors import RunError as RunError
    from .core.errors import ThinkError as ThinkError
    from .core.errors import suggest as suggest
    from .core.fields import StateField as StateField
    from .core.frozen import FrozenDict as FrozenDict
    from .core.frozen import Record as Record
    from .core.game import Game as Game
    from .core.keys import Keys as Keys
    from .core.numeric import Layout as Layout
    from .core.numeric import layout_of as layout_of
    from .core.numeric import leaves as leaves
    from .core.numeric import options as options
    from .core.paths import StatePath as StatePath
    from .core.paths import part_for as part_for
    from .core.paths import split_path as split_path
    from .core.percept import Decision as Decision
    from .core.percept import Percept as Percept
    from .core.picture import Circle as Circle
    from .core.picture import Color as Color
    from .core.picture import Line as Line
    from .core.picture import Picture as Picture
    from .core.picture import Rect as Rect
    from .core.picture import Shape as Shape
    from .core.picture import Text as Text
    from .core.plans import Action as Action
    from .core.plans import Progress as Progress
    from .core.plans import Status as Status
    from .core.plans import arguments_of as arguments_of
    from .core.rng import Rng as Rng
    from .core.rng import derive_seed as derive_seed
    from .core.sensors import Sensors as Sensors
    from .core.sensors import SensorSpec as SensorSpec
    from .core.settings import Settings as Settings
    from .loop.alone import Alone as Alone
    from .loop.alone import HungError as HungError
    from .loop.engine import Engine as Engine
    from .loop.slots import Crew as Crew
    from .loop.slots import Slot as Slot
    from .loop.world import World as World
    from .running import run as run
    from .scene.building import build_engine as build_engine
    from .scene.building import build_world as build_world
    from .scene.building import context_for as context_for
    from .scene.loading import load_scene as load_scene
    from .scene.model import Scene as Scene

_HOMES = {
    "attaching": "attach",
    "core.brain": "Brain Context",
    "core.errors": "InputError LoopError RefusedError RunError ThinkError suggest",
    "core.fields": "StateField",
    "core.frozen": "FrozenDict Record",
    "core.game": "Game",
    "core.keys": "Keys",
    "core.paths": "StatePath part_for split_path",
    "core.percept": "Decision Percept",
    "core.picture": "Circle Color Line Picture Rect Shape Text",
    "core.plans": "Action Progress Status arguments_of",
    "core.rng": "Rng derive_seed",
    "core.settings": "Settings",
    "loop.alone": "Alone HungError",
    "loop.engine": "Engine",
    "loop.world": "World",
    "core.sensors": "Sensors SensorSpec",
    "core.actuators": "Checked",
    "loop.slots": "Crew Slot",
    "core.numeric": "Layout layout_of leaves options",
    "running": "run",
    "scene.building": "build_engine build_world context_for",
    "scene.loading": "load_scene",
    "scene.model": "Scene",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> Any:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'loopengine' has no attribute '{name}'")
        globals()[name] = found = getattr(importlib.import_module(f".{_HOME_OF[name]}", __name__), name)
        return found

    def __dir__() -> list[str]:
        return __all__
