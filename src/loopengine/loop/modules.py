"""Imports the user's Python files, so that this process and its workers find the same modules.

As in plain Python, a file imports the modules that lie beside it. Such a module keeps its name unless a
library or another folder has taken that name; then it gets an alias, such as `helpers_1a2b3c4d`. So two brains
can each have a helpers.py, and a user's statistics.py does not replace Python's for the engine.
"""

import builtins
import functools
import hashlib
import importlib
import importlib.util
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib.machinery import FrozenImporter, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

FILES: dict[str, str] = {}
"""The file, or for a package the folder, of each module that is loaded here. Workers are sent a copy."""
_sources: dict[str, bytes] = {}
"""The source that each module had when it was loaded."""
_folders: set[Path] = set()


class _UserLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        own = Path(FILES[self.name.partition(".")[0]])
        if clashing := _modules_if_clashing(own.parent, own.parent.stat().st_mtime_ns):
            # A brain in random.py that imports `random` cannot mean itself.
            local = {name: place for name, place in clashing.items() if place != Path(self.path)}
            hook = functools.partial(_import_statement, local)
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": hook}
            if self.name in FILES and own.stem in sys.stdlib_module_names:
                vars(module)["__getattr__"] = functools.partial(_missing_attribute, own)
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType:
        # Cached bytecode would hide an edit of the same length made within the same second.
        _sources[fullname] = source = self.get_data(self.path)
        return self.source_to_code(source, self.path)


class _UserFinder:
    """Finds the modules of `FILES`, and the submodules of its packages."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in FILES:
            return None
        if name not in FILES:
            spec = PathFinder.find_spec(name, path)
            if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
                spec.loader = _UserLoader(name, spec.origin)
            return spec
        place = Path(FILES[name])
        file = place / "__init__.py" if place.is_dir() else place
        if not file.exists() and place.is_dir():
            spec = ModuleSpec(name, None)
            spec.submodule_search_locations = [str(place)]
            return spec
        return importlib.util.spec_from_file_location(name, file, loader=_UserLoader(name, str(file)))


def register(files: Mapping[str, str]) -> None:
    """Make these modules, and the ones beside them, importable."""
    if _UserFinder not in sys.meta_path:
        sys.meta_path.insert(0, _UserFinder)
    FILES.update(files)
    for file in files.values():
        add_to_path(Path(file).parent)


def import_file(file: Path) -> ModuleType:
    """Import a file, afresh if it has changed since it was last imported."""
    name = _registered(file.resolve())
    if name in _sources and _sources[name] != file.read_bytes():
        sys.modules.pop(name, None)
    return importlib.import_module(name)


def import_module(name: str, folder: Path) -> ModuleType:
    """Import a dotted name as a file in `folder` would."""
    add_to_path(folder)
    return importlib.import_module(_resolved(name, _modules_in(folder)))


def imported_from(folders: Iterable[Path]) -> dict[str, Path]:
    """The file of each loaded module that lies in one of these folders, or in a package there."""
    roots, found = {str(folder) for folder in folders}, {}
    prefixes = tuple(roots)
    for name, module in list(sys.modules.items()):
        source = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(source, str) or name.partition(".")[0] in ("loopengine", "__main__"):
            continue
        if source.startswith(prefixes) and source.lower().endswith(".py"):
            file = Path(source)
            depth = name.count(".") + (file.stem == "__init__")
            if depth < len(file.parents) and str(file.parents[depth]) in roots:
                found[name] = file
    return found


def code_of(cls: type) -> list[Path]:
    """The file of a class that a scene names by its file, and the imported modules beside that file."""
    own = FILES.get(cls.__module__)
    return list(imported_from([Path(own).parent]).values()) if own else []


def unload() -> None:
    """Forget the user's modules, so that the next import runs their code again."""
    packages = {name.partition(".")[0] for name in imported_from(_folders)}
    for name in [name for name in sys.modules if name.partition(".")[0] in packages] if packages else ():
        del sys.modules[name]


def add_to_path(folder: Path) -> None:
    """Let any code import the modules of a folder."""
    _folders.add(folder)
    # At the end, so that no file of the user's can hide a library from the engine.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _modules_in(folder: Path) -> dict[str, Path]:
    """The modules and packages that an import would find in `folder`, if it came first on `sys.path`."""
    found = {file.stem: file for file in folder.glob("*.py")}
    for name, place in {file.parent.name: file.parent for file in folder.glob("*/*.py")}.items():
        # A folder with no __init__.py yields to any module of its name.
        if (place / "__init__.py").exists() or not (name in found or getattr(_spec(name), "origin", None)):
            found[name] = place
    return {
        name: place
        for name, place in found.items()
        if name.isidentifier()
        and name != "loopengine"
        and not (name.startswith("__") or name in sys.builtin_module_names or FrozenImporter.find_spec(name))
    }


@functools.cache
def _modules_if_clashing(folder: Path, modified: int) -> dict[str, Path]:
    """All modules of a folder if any needs an alias, and otherwise none. `modified` renews the cache."""
    local = _modules_in(folder)
    return local if any(_name_for(place) != name for name, place in local.items()) else {}


def _missing_attribute(place: Path, name: str) -> None:
    raise AttributeError(f'{place} has no "{name}"; it hides Python\'s own "{place.stem}", so rename it')


def _spec(name: str) -> ModuleSpec | None:
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None) or ModuleSpec(name, None, origin="unknown")
    return importlib.util.find_spec(name) if name.isidentifier() else None


def _name_for(place: Path) -> str:
    """The module's own name, or an alias if that name stands for another module."""
    name = re.sub(r"\W", "_", place.stem)
    if (spec := _spec(name)) is None:
        return name
    taken_by = next(iter(spec.submodule_search_locations or ()), spec.origin or "")
    if Path(taken_by).resolve() == place.resolve():
        return name
    return f"{name}_{hashlib.blake2b(bytes(place), digest_size=4).hexdigest()}"


def _registered(place: Path) -> str:
    name = next((name for name, known in FILES.items() if known == str(place)), None) or _name_for(place)
    register({name: str(place)})
    return name


def _resolved(name: str, local: Mapping[str, Path]) -> str:
    top, dot, rest = name.partition(".")
    return _registered(local[top]) + dot + rest if top in local else name


def _import_statement(
    local: Mapping[str, Path],
    name: str,
    globals: Any = None,
    locals: Any = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    """`__import__` for the modules of a folder in which some module needs an alias."""
    return builtins.__import__(name if level else _resolved(name, local), globals, locals, fromlist, level)
