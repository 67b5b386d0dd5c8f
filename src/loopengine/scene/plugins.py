"""Finding games, brains, scenes and presets: installed ones by entry point, others by module or file."""

import functools
import logging
from collections.abc import Collection, Mapping
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from ..core.errors import InputError, explain, suggest
from ..loop.modules import import_file, import_module

T = TypeVar("T")
YAML_SUFFIXES = (".yaml", ".yml")
ALLOW_CODE = "to allow that, name its scene with --scene"


@functools.cache
def _all_entry_points() -> Any:
    return entry_points()


@functools.cache
def installed(kind: str) -> Mapping[str, EntryPoint]:
    """The entry points of `games`, `brains`, `configs`, `sections` or `commands`, by name."""
    return {point.name: point for point in _all_entry_points().select(group=f"loopengine.{kind}")}


def known_spelling(name: str, known: Collection[str]) -> str:
    """`name` in the letter case that `known` has it in, or unchanged if `known` lacks it."""
    return name if name in known else next((one for one in known if one.lower() == name.lower()), name)


@functools.cache
def config_folders() -> tuple[Path, ...]:
    """The installed folders of scenes. Each keeps its presets under brains/."""
    folders: list[Path] = []
    for point in installed("configs").values():
        try:
            folders += map(Path, point.load().__path__)
        except Exception as error:
            logging.getLogger("loopengine").warning(
                'the scenes of the plugin "%s" cannot load: %s', point.name, error
            )
    return tuple(folders)


def yaml_files(folders: list[Path]) -> dict[str, Path]:
    """The YAML files of some folders by name. An earlier folder hides a later one."""
    found: dict[str, Path] = {}
    for folder in folders:
        for file in sorted(folder.glob("*")):
            if file.suffix.lower() in YAML_SUFFIXES:
                found.setdefault(file.stem, file)
    return found


def scenes() -> dict[str, Path]:
    return yaml_files(list(config_folders()))


def presets(game: str, beside: Path | None = None, namesake: bool = False) -> dict[str, Path]:
    """The presets for a game: those in the scene's folder `beside`, and then the installed ones.

    For a `namesake`, which only has the name of an installed game, the presets that fit any game come first.
    """
    own = [
        root / "brains" / part
        for root in ([beside / "configs", beside] if beside else [])
        for part in (game, "")
    ]
    parts = ("", game) if namesake else (game, "")
    return yaml_files(own + [root / "brains" / part for root in config_folders() for part in parts])


def file_of(reference: Any, folder: Path) -> Path | None:
    """The file of a `file.py:Class`."""
    source = reference.rpartition(":")[0] if isinstance(reference, str) else ""
    return (folder / Path(source).expanduser()).resolve() if source.lower().endswith(".py") else None


def find_class(reference: Any, kind: str, base: type[T], folder: Path, trusted: bool = True) -> type[T]:
    """The class that an installed name stands for, or if `trusted`, also `module:Class` or `file.py:Class`."""
    found = reference
    if isinstance(reference, str):
        if ":" in reference and not trusted:
            raise InputError(
                f'"{reference}" is not an installed {kind}; to run its code, name its scene with --scene'
            )
        try:
            found = _load(reference, kind, folder)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f'cannot load "{reference}": {explain(error)}') from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(
            f'"{reference}" is not a {kind}: it must be a subclass of loopengine.{base.__name__}'
        )
    if not trusted and getattr(found, "external", False):
        raise InputError(f'"{reference}" runs another program; {ALLOW_CODE}')
    settings = getattr(found, "Settings", None)
    if not (isinstance(settings, type) and issubclass(settings, BaseModel)):
        raise InputError(
            f"{found.__name__}.Settings must be a subclass of loopengine.Settings or pydantic.BaseModel"
        )
    return found


def _load(reference: str, kind: str, folder: Path) -> Any:
    source, colon, name = reference.rpartition(":")
    if not colon:
        known = installed(f"{kind}s")
        if reference.lower().endswith(".py"):
            raise InputError(f'name the class too: "{reference}:ClassName"')
        if (reference := known_spelling(reference, known)) not in known:
            raise InputError(f'no {kind} "{reference}" is installed{suggest(reference, known)}')
        return known[reference].load()
    if file := file_of(reference, folder):
        if not file.is_file():
            raise InputError(
                f"there is no file {file}{suggest(file.name, (f.name for f in file.parent.glob('*.py')))}"
            )
        module = import_file(file)
    else:
        module = import_module(source, folder)
    if not hasattr(module, name):
        classes = (key for key, held in vars(module).items() if isinstance(held, type))
        raise InputError(f'{source} has no "{name}"{suggest(name, classes)}')
    return getattr(module, name)
