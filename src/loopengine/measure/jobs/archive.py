"""A bundle with the contents of its files, for another machine.

An archive holds no `Path`, since Linux cannot unpickle one from Windows, nor the other way round.
"""

import dataclasses
import importlib.util
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from typing import Any

from ...core.errors import InputError
from .bundles import Bundle

MAX_SHIPPED_MB = 512
_PACKAGES = ("loopengine.games", "loopengine.brains", "loopengine.configs", "loopengine")


@dataclasses.dataclass(frozen=True)
class _PortablePath:
    """A path below a package that comes with loopengine, or else below the folder that is unpacked."""

    package: str | None
    parts: tuple[str, ...]
    suffix: str = ""
    """The `:Class` after a file."""

    @classmethod
    def of(cls, path: PurePath) -> "_PortablePath":
        for package in _PACKAGES:
            if path.is_relative_to(home := _home(package)):
                return cls(package, path.relative_to(home).parts)
        drive = "".join(filter(str.isalnum, path.drive))
        return cls(None, (drive, *path.parts[1:]) if drive else path.parts[1:])

    def under(self, root: Path) -> Path:
        return (_home(self.package) if self.package else root).joinpath(*self.parts)


class JobArchive:
    """Files keep their whole paths below the folder that they are unpacked into, and so find each other."""

    def __init__(self, bundle: Bundle) -> None:
        files = {file: _PortablePath.of(file) for file in bundle.files}
        own = {file: place for file, place in files.items() if not place.package}
        self.size = sum(file.stat().st_size for file in own)
        if self.size > MAX_SHIPPED_MB << 20:
            raise InputError(f"the scene's files are over {MAX_SHIPPED_MB} MB, the limit for a cluster")
        self._contents = {place: (file.read_bytes(), file.stat().st_mode) for file, place in own.items()}
        # A setting may also name a folder that files were read from.
        paths = {str(path): path for file in files for path in (file, *file.parents[:-1])}

        def placed(value: Any) -> Any:
            if not isinstance(value, str):
                return value
            file, colon, name = (value, "", "") if value in paths else value.rpartition(":")
            return (
                dataclasses.replace(_PortablePath.of(paths[file]), suffix=colon + name)
                if file in paths
                else value
            )

        self._data = _with_leaves(bundle.data, placed)
        self._folder, self._cwd = _PortablePath.of(bundle.folder), _PortablePath.of(Path.cwd())
        self._name, self._seconds, self._memory_mb = bundle.name, bundle.seconds, bundle.memory_mb

    def unpack(self, root: Path) -> tuple[Bundle, Path]:
        """Write the files that `root` lacks. Returns the bundle there, and the folder to run it in."""
        for place, (content, mode) in self._contents.items():
            if not (file := place.under(root)).exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
                file.chmod(0o600 | mode & 0o100)
        (cwd := self._cwd.under(root)).mkdir(parents=True, exist_ok=True)
        data = _with_leaves(
            self._data,
            lambda one: f"{one.under(root)}{one.suffix}" if isinstance(one, _PortablePath) else one,
        )
        return Bundle(self._name, data, self._folder.under(root), (), self._seconds, self._memory_mb), cwd


def _home(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).resolve().parent


def _with_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_leaves(held, change) for key, held in value.items()}
    if isinstance(value, list):
        return [_with_leaves(held, change) for held in value]
    return change(value)
