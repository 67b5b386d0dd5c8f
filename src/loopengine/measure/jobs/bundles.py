"""A scene with a list of its files, in a form that another process can load."""

import dataclasses
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...loop.spec import Limits

if TYPE_CHECKING:
    from ...scene.model import Scene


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


def bundle_of(scene: "Scene", with_files: bool = True) -> Bundle:
    """Finding the files starts the scene's brains, so it raises if one cannot start."""
    from ...scene.copying import all_files

    folder, files = scene.document.origin.folder, []
    if with_files:
        files = all_files(scene)
        folders = [folder, *(file.parent for file in files if file.suffix == ".py")]
        files += own_modules(folders).values()
    limits = [spec.slot.patient_limits() for spec in scene.brains.values()] or [Limits()]
    return Bundle(
        scene.name,
        scene.data(),
        folder,
        tuple(dict.fromkeys(files)),
        seconds=max(limit.seconds for limit in limits) * min(len(limits), 4),
        memory_mb=max(limit.memory_mb for limit in limits),
    )


def own_modules(folders: Iterable[Path]) -> dict[str, Path]:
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
