"""Python files that scenes name, as modules that this process and its workers can both import."""

import hashlib
import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Container
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

FILES: dict[str, str] = {}
"""Module name to file. It mirrors `sys.modules`, so like that it is one for the whole process."""
_loaded: dict[str, bytes] = {}
_folders: set[str] = set()


class _FromSource(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        prefer(Path(self.path).parent)
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType:
        # Cached bytecode would hide an edit of the same length made within the same second.
        _loaded[fullname] = source = self.get_data(self.path)
        return self.source_to_code(source, self.path)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in FILES:
            return None
        return importlib.util.spec_from_file_location(
            name, FILES[name], loader=_FromSource(name, FILES[name])
        )


def register(files: dict[str, str]) -> None:
    """Make these modules importable."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    FILES.update(files)
    _folders.update(str(Path(file).parent) for file in files.values())


def prefer(folder: Path) -> None:
    """Let a folder's modules be imported, ahead of those of other scenes' and brains' folders.

    Two entrants may each have a helpers.py. One that was imported from elsewhere is forgotten, so the next import
    finds this folder's; whoever holds the other keeps it.
    """
    _folders.add(own := str(folder))
    if own not in sys.path:
        sys.path.append(own)
    first = min(sys.path.index(other) for other in _folders if other in sys.path)
    sys.path.remove(own)
    sys.path.insert(first, own)
    others = tuple(other + os.sep for other in _folders - {own})
    for name, module in list(sys.modules.items()) if others else ():
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        if file.startswith(others) and name not in (*FILES, "__main__"):
            top, home = (
                name.partition(".")[0],
                Path(file).parents[name.count(".") + file.endswith("__init__.py")],
            )
            if f"{home}{os.sep}" in others and (
                (folder / f"{top}.py").exists() or (folder / top / "__init__.py").exists()
            ):
                del sys.modules[name]


def siblings(folders: Container[Path]) -> list[Path]:
    """The files of the imported modules that lie in these folders."""
    sources = (
        getattr(one, "__file__", None) for name, one in list(sys.modules.items()) if name != "__main__"
    )
    return [Path(source) for source in sources if source and Path(source).parent in folders]


def code_of(cls: type) -> list[Path]:
    """The file of a class that a scene names by its file, and the imported ones beside it."""
    return siblings({Path(FILES[cls.__module__]).parent}) if cls.__module__ in FILES else []


def import_file(file: Path) -> ModuleType:
    """Import a file afresh if it has changed. It goes by its own name unless another module has that."""
    file = file.resolve()
    prefer(file.parent)
    name = re.sub(r"\W", "_", file.stem)
    spec = (
        getattr(sys.modules[name], "__spec__", None)
        if name in sys.modules
        else importlib.util.find_spec(name)
    )
    taken = spec is not None or name in sys.modules
    if taken and not (spec and spec.origin and Path(spec.origin).resolve() == file):
        name += "_" + hashlib.blake2b(bytes(file), digest_size=4).hexdigest()
    register({name: str(file)})
    if name in _loaded and _loaded[name] != file.read_bytes():
        sys.modules.pop(name, None)
    return importlib.import_module(name)
