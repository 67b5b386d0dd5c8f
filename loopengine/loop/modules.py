"""Python files that scenes name, as modules that this process and its workers can both import."""

import hashlib
import importlib
import importlib.util
import re
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

FILES: dict[str, str] = {}
"""Module name to file. It mirrors `sys.modules`, so like that it is one for the whole process."""
_loaded: dict[str, bytes] = {}


class _FromSource(SourceFileLoader):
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
    """Make these modules importable, and their siblings too."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    FILES.update(files)
    sys.path.extend({str(Path(file).parent) for file in files.values()}.difference(sys.path))


def import_file(file: Path) -> ModuleType:
    """Import a file afresh if it has changed. It goes by its own name unless another module has that."""
    file = file.resolve()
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
