"""A bundle with the contents of its files, for another machine.

It holds no `Path`, since Linux cannot unpickle one from Windows, nor the other way round.
"""

import contextlib
import dataclasses
import importlib.util
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

from ...core.errors import InputError
from .bundles import Bundle
from .task import Task

MAX_SHIPPED_MB = 512
_PACKAGES = ("loopengine.games", "loopengine.brains", "loopengine.configs", "loopengine")


@dataclasses.dataclass(frozen=True)
class _Place:
    """A path below a package that comes with loopengine, or else below the folder that is unpacked."""

    package: str | None
    parts: tuple[str, ...]
    suffix: str = ""
    """The `:Class` after a file."""

    @classmethod
    def of(cls, path: PurePath) -> "_Place":
        for package in _PACKAGES:
            if path.is_relative_to(home := _home(package)):
                return cls(package, path.relative_to(home).parts)
        drive = "".join(filter(str.isalnum, path.drive))
        return cls(None, (drive, *path.parts[1:]) if drive else path.parts[1:])

    def under(self, root: Path) -> Path:
        return (_home(self.package) if self.package else root).joinpath(*self.parts)


class Parcel:
    """Files keep their whole paths below the folder that they are unpacked into, and so find each other."""

    def __init__(self, bundle: Bundle) -> None:
        files = {file: _Place.of(file) for file in bundle.files}
        own = {file: place for file, place in files.items() if not place.package}
        self.size = sum(file.stat().st_size for file in own)
        if self.size > MAX_SHIPPED_MB << 20:
            raise InputError(f"the scene's files are over {MAX_SHIPPED_MB} MB, the limit for a cluster")
        self._contents = {place: file.read_bytes() for file, place in own.items()}
        # A setting may also name a folder that files were read from.
        paths = {str(path): path for file in files for path in (file, *file.parents[:-1])}

        def placed(value: Any) -> Any:
            if not isinstance(value, str):
                return value
            file, colon, name = (value, "", "") if value in paths else value.rpartition(":")
            return (
                dataclasses.replace(_Place.of(paths[file]), suffix=colon + name) if file in paths else value
            )

        self._data = _with_leaves(bundle.data, placed)
        self._folder, self._cwd = _Place.of(bundle.folder), _Place.of(Path.cwd())
        self._name, self._seconds, self._memory_mb = bundle.name, bundle.seconds, bundle.memory_mb

    @contextlib.contextmanager
    def unpacked(self, task: Task, scratch: str) -> Iterator[tuple[Task, Path]]:
        """The task with its files in a temporary folder below `scratch`, and that folder."""
        with tempfile.TemporaryDirectory(
            prefix="loopengine-", dir=scratch, ignore_cleanup_errors=True
        ) as made:
            root = Path(made).resolve()
            for place, content in self._contents.items():
                place.under(root).parent.mkdir(parents=True, exist_ok=True)
                place.under(root).write_bytes(content)
            (cwd := self._cwd.under(root)).mkdir(parents=True, exist_ok=True)
            data = _with_leaves(
                self._data, lambda one: f"{one.under(root)}{one.suffix}" if isinstance(one, _Place) else one
            )
            bundle = Bundle(self._name, data, self._folder.under(root), (), self._seconds, self._memory_mb)
            yield task._replace(bundle=bundle, cwd=str(cwd)), root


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
