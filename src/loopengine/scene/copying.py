"""Lists the files that a scene needs, and copies the scene with them into a folder."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import Any

from ..core.outputs import output_folder, writing
from ..loop.modules import imported_from
from . import plugins
from .building import build_engine
from .document import to_yaml
from .model import Scene


def all_files(scene: Scene) -> list[Path]:
    """The files that a scene names, those that its game and brains read, and the user's modules that they import."""
    files = scene.files()
    with build_engine(scene, virtual=True) as engine:
        files += [file for runner in engine.runners() for file in runner.wait_for("files")]
        files += engine.world.load_media()
    files += imported_from(scene.code_folders()).values()
    return list(dict.fromkeys(file.resolve() for file in files if file.is_file()))


def copy_scene(scene: Scene, folder: Path, force: bool = False) -> list[Path]:
    """Write scene.yaml and the scene's files into a folder, and list them, scene.yaml first."""
    with output_folder(folder, force):
        files = all_files(scene)
        holding = [named for named in scene.files() if any(named in file.parents for file in files)]
        places = _places(files, holding)
        for file in files:
            with writing(copy := folder / places[file]), contextlib.suppress(shutil.SameFileError):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
                # A program stays executable, but a read-only file does not stay read-only.
                copy.chmod(copy.stat().st_mode | file.stat().st_mode & 0o111)
        text = to_yaml({"version": 1} | _relative(scene.document, places))
        with writing(folder / "scene.yaml"):
            (folder / "scene.yaml").write_text(text, encoding="utf-8")
    return [folder / "scene.yaml", *(folder / places[file] for file in files)]


def _places(files: list[Path], folders: list[Path]) -> dict[Path, Path]:
    """Where each file and folder goes. Files under one folder keep their layout, and so find each other."""
    roots: list[Path] = []
    for parent in sorted({*folders, *(file.parent for file in files)}):
        near = next(
            (root for root in roots if parent.is_relative_to(root) or parent.parent == root.parent), None
        )
        if near:
            roots[roots.index(near)] = Path(os.path.commonpath([near, parent]))
        else:
            roots.append(parent)
    places: dict[Path, Path] = {}
    for number, root in enumerate(roots):
        paths = (path for path in (*files, *folders) if path.is_relative_to(root) and path not in places)
        own = {path: path.relative_to(root) for path in paths}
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
