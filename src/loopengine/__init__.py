"""A fixed-timestep sense-compute-act engine with pluggable, asynchronous brains.

Names are imported on first use, so that `--help` and workers start fast.
"""

from typing import TYPE_CHECKING

from .core.exports import lazy_exports

if TYPE_CHECKING:
    from .attaching import attach as attach
    from .core.brain import Brain as Brain
    from .core.brain import Context as Context
    from .core.decision_schema import decision_schema as decision_schema
    from .core.errors import InputError as InputError
    from .core.errors import LoopError as LoopError
    from .core.errors import RefusedError as RefusedError
    from .core.errors import RunError as RunError
    from .core.errors import ThinkError as ThinkError
    from .core.frozen import Record as Record
    from .core.game import Game as Game
    from .core.keys import Keys as Keys
    from .core.percept import Decision as Decision
    from .core.percept import Percept as Percept
    from .core.picture import Circle as Circle
    from .core.picture import Color as Color
    from .core.picture import Inset as Inset
    from .core.picture import Line as Line
    from .core.picture import Picture as Picture
    from .core.picture import Pixels as Pixels
    from .core.picture import Polygon as Polygon
    from .core.picture import Rect as Rect
    from .core.picture import Shape as Shape
    from .core.picture import Sound as Sound
    from .core.picture import Sprite as Sprite
    from .core.picture import Text as Text
    from .core.plans import Action as Action
    from .core.plans import Progress as Progress
    from .core.plans import Status as Status
    from .core.rng import Rng as Rng
    from .core.settings import Settings as Settings
    from .explaining.explanation import explain_tick as explain_tick
    from .explaining.inspector import inspect_recording as inspect_recording
    from .loop.engine import Engine as Engine
    from .loop.worker.launch import freeze_support as freeze_support
    from .loop.world import World as World
    from .running import run as run
    from .scene.building import build_engine as build_engine
    from .scene.building import build_world as build_world
    from .scene.loading import load_scene as load_scene
    from .scene.model import Scene as Scene
else:
    __all__, __getattr__, __dir__ = lazy_exports(
        globals(),
        {
            "attaching": "attach",
            "core.brain": "Brain Context",
            "core.decision_schema": "decision_schema",
            "core.errors": "InputError LoopError RefusedError RunError ThinkError",
            "core.frozen": "Record",
            "core.game": "Game",
            "core.keys": "Keys",
            "core.percept": "Decision Percept",
            "core.picture": "Circle Color Inset Line Picture Pixels Polygon Rect Shape Sound Sprite Text",
            "core.plans": "Action Progress Status",
            "core.rng": "Rng",
            "core.settings": "Settings",
            "explaining.explanation": "explain_tick",
            "explaining.inspector": "inspect_recording",
            "loop.engine": "Engine",
            "loop.worker.launch": "freeze_support",
            "loop.world": "World",
            "running": "run",
            "scene.building": "build_engine build_world",
            "scene.loading": "load_scene",
            "scene.model": "Scene",
        },
    )
