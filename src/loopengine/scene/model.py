"""A loaded scene."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field

from ..core.game import Game
from ..core.settings import Settings
from ..loop.spec import SlotSpec
from . import plugins
from .document import YamlMapping, plain

M = TypeVar("M", bound=BaseModel)
MAX_SLOTS = 1000


class SceneSettings(Settings):
    """The keys at the top of a scene, beside `game`, `brains` and the sections that plugins add."""

    version: Literal[1] = 1
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    tick_rate: Annotated[float, Field(ge=0.1, le=10_000)] | None = None
    shared: dict[str, Any] = {}  # noqa: RUF012
    """Fields for brains to talk through, as the paths shared.NAME, with their start values."""


@dataclass(frozen=True)
class Scene:
    """A valid scene with presets resolved. `load_scene` makes a scene, or a changed copy of one."""

    name: str
    game: type[Game]
    game_name: str
    """The name that presets are looked up under: the installed one, or the class's name in lower case."""
    settings: BaseModel
    seed: int
    tick_rate: float
    brains: Mapping[str, SlotSpec]
    sections: Mapping[str, BaseModel]
    """The sections that the scene has, such as `net`."""
    document: YamlMapping
    shared: Mapping[str, Any]
    """The start values of the shared fields."""

    def data(self) -> dict[str, Any]:
        """The scene as plain data with absolute paths, which `load_scene` takes back from any folder."""
        return dict(plain(self.document))

    def section(self, name: str, model: type[M]) -> M:
        """A section's settings, or its defaults if the scene leaves it out."""
        found = self.sections.get(name)
        return found if isinstance(found, model) else model()

    def files(self) -> list[Path]:
        """The files and folders that the scene names. Brains may read more, and list those in `Brain.files`."""
        return list(dict.fromkeys(_files(self.document)))

    def code_folders(self) -> list[Path]:
        """The folders that the user's own modules are imported from. Empty if no game or brain is the user's."""
        folders = [file.parent for file in self.files() if file.suffix.lower() == ".py"]
        brains = [one for slot in self.document["brains"].values() for one in (slot, slot.get("fallback"))]
        for table in filter(None, [self.document["game"], *brains]):
            reference = table["type"]
            if isinstance(reference, type) or (":" in reference and not plugins.file_of(reference, Path())):
                folders.append(table.where("type").folder)
        game = self.document["game"]
        folders += [game.where(key).folder for key in self.game.code_settings(game)]
        return list(dict.fromkeys(folders))


def _files(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list):
        if isinstance(value, dict) and (file := plugins.file_of(value.get("type"), Path.cwd())):
            yield file
        for held in value.values() if isinstance(value, dict) else value:
            yield from _files(held)
