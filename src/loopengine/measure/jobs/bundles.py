"""A scene with a list of its files, in a form that another process can load."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...loop.spec import Limits

if TYPE_CHECKING:
    from ...scene.model import Scene

_DEFAULT_LIMITS = Limits()
DEFAULT_MEMORY_MB = _DEFAULT_LIMITS.memory_mb


@dataclasses.dataclass(frozen=True, eq=False)
class Bundle:
    name: str
    data: Mapping[str, Any]
    folder: Path
    """Where the scene's `module:Class` references are looked up."""
    files: tuple[Path, ...]
    seconds: float
    """The longest that one tick can take with every brain within its limits."""
    memory_mb: int

    def load(self) -> "Scene":
        from ...scene.document import Origin, locate
        from ...scene.loading import load_scene

        scene = load_scene(locate(self.data, Origin(self.name, self.folder)))
        return dataclasses.replace(scene, name=self.name)


def bundle_of(scene: "Scene", with_files: bool = True) -> Bundle:
    """Finding the files starts the scene's brains, and so raises if a brain cannot start."""
    from ...scene.copying import all_files

    limits = [spec.slot.patient_limits() for spec in scene.brains.values()] or [_DEFAULT_LIMITS]
    return Bundle(
        scene.name,
        scene.data(),
        scene.document.origin.folder,
        tuple(all_files(scene)) if with_files else (),
        seconds=max(limit.seconds for limit in limits) * min(len(limits), 4),
        memory_mb=max(limit.memory_mb for limit in limits),
    )
