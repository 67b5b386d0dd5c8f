"""A scene with its files, in a form that another process or another machine can load."""

import contextlib
import dataclasses
import importlib.util
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ...scene.model import Scene

MAX_SHIPPED_MB = 512
_PACKAGES = ("loopengine.games", "loopengine.brains", "loopengine.configs", "loopengine")
STARTING_MB = 512
"""What a process may hold beside its brains."""


@dataclasses.dataclass(frozen=True, eq=False)
class Bundle:
    name: str
    data: Mapping[str, Any]
    folder: Path
    """Where its `module:Class` references are looked up."""
    files: tuple[Path, ...]
    seconds: float
    """The longest that one tick can take with every brain within its limits."""
    memory_mb: int

    def load(self) -> "Scene":
        from ...scene.loading import load_scene

        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        return dataclasses.replace(load_scene(self.data), name=self.name)


def bundle(scene: "Scene", with_files: bool = True) -> Bundle:
    """Finding the files starts the scene's brains, so it raises if one cannot start."""
    from ...scene.copying import all_files

    folder, files = scene.document.origin.folder, []
    if with_files:
        files = all_files(scene)
        folders = [folder, *(file.parent for file in files if file.suffix == ".py")]
        files += own_modules(folders).values()
    limits = [spec.slot.patient_limits() for spec in scene.brains.values()]
    return Bundle(
        scene.name,
        scene.data(),
        folder,
        tuple(dict.fromkeys(files)),
        seconds=max((limit.seconds for limit in limits), default=10) * min(max(len(limits), 1), 4),
        memory_mb=max((limit.memory_mb for limit in limits), default=2048) + STARTING_MB,
    )


def own_modules(folders: list[Path]) -> dict[str, Path]:
    """The loaded modules that were imported from these folders: the user's code, not what is installed."""
    roots, found = {str(folder) for folder in folders}, {}
    for name, module in list(sys.modules.items()):
        source = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(source, str) or name.partition(".")[0] in ("loopengine", "__main__"):
            continue
        if source.endswith(".py") and source.startswith(tuple(roots)):
            file = Path(source)
            depth = name.count(".") + (file.stem == "__init__")
            if depth < len(file.parents) and str(file.parents[depth]) in roots:
                found[name] = file
    return found


@dataclasses.dataclass(frozen=True, eq=False)
class Parcel:
    """A bundle with the contents of its files. Those that come with loopengine are only named."""

    bundle: Bundle
    contents: Mapping[Path, bytes]
    installed: Mapping[Path, tuple[str, str]]

    @classmethod
    def of(cls, bundle: Bundle) -> "Parcel":
        from ...core.errors import InputError

        homes = {package: _home(package) for package in _PACKAGES}
        installed = {}
        for file in bundle.files:
            if package := next((name for name, home in homes.items() if file.is_relative_to(home)), None):
                installed[file] = package, file.relative_to(homes[package]).as_posix()
        own = [file for file in bundle.files if file not in installed]
        if sum(file.stat().st_size for file in own) > MAX_SHIPPED_MB << 20:
            raise InputError(f"the scene's files are over {MAX_SHIPPED_MB} MB, the limit for a cluster")
        return cls(bundle, {file: file.read_bytes() for file in own}, installed)

    @contextlib.contextmanager
    def unpacked(self, scratch: str | None = None) -> Iterator[tuple[Bundle, str]]:
        """The bundle under a temporary root, where files keep their whole paths and so find each other."""
        with tempfile.TemporaryDirectory(prefix="loopengine-", dir=scratch) as made:
            root = Path(made).resolve()
            places = {str(file): _home(home) / rest for file, (home, rest) in self.installed.items()}
            for file, content in self.contents.items():
                places[str(file)] = place = root.joinpath(*file.parts[1:])
                place.parent.mkdir(parents=True, exist_ok=True)
                place.write_bytes(content)
            data, folder = _moved(self.bundle.data, places), root.joinpath(*self.bundle.folder.parts[1:])
            yield dataclasses.replace(self.bundle, data=data, folder=folder), str(root)


def _home(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).resolve().parent


def _moved(value: Any, places: Mapping[str, Path]) -> Any:
    if isinstance(value, Mapping):
        return {key: _moved(held, places) for key, held in value.items()}
    if isinstance(value, list):
        return [_moved(held, places) for held in value]
    if isinstance(value, str):
        file, _, name = value.rpartition(":")
        return f"{places[file]}:{name}" if file in places else str(places.get(value, value))
    return value
