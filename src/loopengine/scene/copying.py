"""A scene with all its files, as a folder that stands alone."""

import contextlib
import io
import os
import shutil
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ..core.outputs import output_folder, writing
from ..loop.modules import imported_from
from . import plugins
from .building import build_engine
from .model import Scene


def all_files(scene: Scene) -> list[Path]:
    """The files that a scene names, those that its brains read, and the user's modules that they import."""
    files = scene.files()
    files += imported_from(scene.code_folders()).values()
    with build_engine(scene, virtual=True) as engine:
        files += [file for thinker in engine.thinkers() for file in thinker.lifeline.ask("files")]
    return list(dict.fromkeys(file.resolve() for file in files if file.is_file()))


def copy_scene(scene: Scene, folder: Path, force: bool = False) -> list[Path]:
    """Write scene.yaml and the scene's files into a folder, and list them, scene.yaml first."""
    with output_folder(folder, force):
        places = _places(all_files(scene))
        for file, place in places.items():
            with writing(folder / place), contextlib.suppress(shutil.SameFileError):
                (folder / place).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / place)
        yaml, text = YAML(), io.BytesIO()
        yaml.default_flow_style, yaml.width = None, 110
        yaml.dump({"version": 1} | _relative(scene.document, places), text)
        with writing(folder / "scene.yaml"):
            (folder / "scene.yaml").write_bytes(text.getvalue())
    return [folder / "scene.yaml", *(folder / place for place in places.values())]


def _places(files: list[Path]) -> dict[Path, Path]:
    """Where each file goes. Files under one folder keep their layout, so that they still find each other."""
    roots: list[Path] = []
    for parent in sorted({file.parent for file in files}):
        near = next(
            (root for root in roots if parent.is_relative_to(root) or parent.parent == root.parent), None
        )
        if near:
            roots[roots.index(near)] = Path(os.path.commonpath([near, parent]))
        else:
            roots.append(parent)
    places: dict[Path, Path] = {}
    for number, root in enumerate(roots):
        own = {
            file: file.relative_to(root) for file in files if file.is_relative_to(root) and file not in places
        }
        clash = not set(own.values()).isdisjoint(places.values())
        places |= {
            file: Path(f"{root.name}-{number}") / place if clash else place for file, place in own.items()
        }
    return places


def _relative(value: Any, places: dict[Path, Path], key: Any = None) -> Any:
    if isinstance(value, dict):
        return {name: _relative(held, places, name) for name, held in value.items() if name != "label"}
    if isinstance(value, list):
        return [_relative(held, places) for held in value]
    if key == "type" and (file := plugins.file_of(value, Path.cwd())):
        return f"{places[file].as_posix()}:{value.rpartition(':')[2]}"
    return places.get(value, value).as_posix() if isinstance(value, Path) else value
