"""A study's file, and the scene of each match that a server plays."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ...core.errors import InputError
from ...core.rng import Rng, derive_seed
from ...core.settings import Settings
from ...scene.document import YamlMapping, read_file
from ...scene.loading import load_scene
from ...scene.model import Scene
from ...scene.validation import fault, validate
from ..roles import players_of
from ..settings import NetSettings


class StudySettings(Settings):
    conditions: Annotated[dict[str, dict[str, Any] | None], Field(min_length=1, max_length=200)]
    """By name, the keys of the scene that differ, as `--set` takes them."""
    order: Literal["listed", "shuffled"] = "listed"
    rounds: Annotated[int, Field(ge=1, le=10_000)] = 1
    """How many times each room plays all the conditions."""


class StudySchedule:
    """Each room's steps, numbered from 1. Without a study's `file`, they go on for ever with the same scene.

    A step is one match, or more if a match is abandoned and so is played again.
    """

    def __init__(self, scene: Scene, rooms: int, file: Path | None = None) -> None:
        self.scene, self._rooms = scene, rooms
        self.study: StudySettings | None = None
        self.scenes: dict[str | None, Scene] = {None: scene}
        """By condition."""
        if file is not None:
            table = read_file(file)
            if not isinstance(table, YamlMapping):
                raise InputError(f"{file}: a study's file holds a mapping with `conditions`")
            if isinstance(named := table.get("conditions"), YamlMapping):
                # YAML reads the name `100` as a number.
                for name in list(named):
                    named.put(str(name), named.pop(name), named.where(name))
            self.study = validate(StudySettings, table, "")
            self.scenes = {
                name: _scene_under(scene, table["conditions"], name) for name in self.study.conditions
            }
        self.length = len(self.scenes) * self.study.rounds if self.study else None

    def condition_of(self, room: int, step: int) -> str | None:
        turn, place = divmod(step - 1, len(self.scenes))
        names = list(self.scenes)
        if self.study and self.study.order == "shuffled":
            Rng(derive_seed(self.scene.seed, f"study/{room}/{turn}")).shuffle(names)
        return names[place]

    def scene_of(self, room: int, step: int, match: int) -> Scene:
        """A room adds its number to the scene's seed, so no two matches have the same seed."""
        scene = self.scenes[self.condition_of(room, step)]
        return dataclasses.replace(scene, seed=(scene.seed + (match - 1) * self._rooms) % 2**63)


def without_folders(value: Any) -> Any:
    """A condition's keys with each absolute path cut down to its name, since people share recordings."""
    if isinstance(value, dict):
        return {key: without_folders(held) for key, held in value.items()}
    if isinstance(value, list):
        return [without_folders(held) for held in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _scene_under(scene: Scene, conditions: YamlMapping, name: str) -> Scene:
    changed = load_scene(scene, set=conditions[name] or ())
    before, after = _fixed_parts(scene), _fixed_parts(changed)
    if key := next((key for key in before if before[key] != after[key]), None):
        raise fault(
            conditions, "conditions", (name,), f"{key} is the same in all matches; set it in the scene"
        )
    return changed


def _fixed_parts(scene: Scene) -> dict[str, Any]:
    net = scene.section("net", NetSettings)
    return {
        "game.type": scene.game,
        "tick_rate": scene.tick_rate,
        "net.players": players_of(scene),
        **{f"net.{key}": getattr(net, key) for key in ("timeout_s", "abandon_s", "kick")},
    }
