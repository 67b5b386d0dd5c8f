"""Checks, during the run, that settings and decisions come back from their stored form."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..core.errors import InputError
from ..core.schema import PLAIN
from ..core.state import checksum, from_data, to_data
from ..core.state.classes import kinds_in
from ..core.writes import ElementWrites
from ..loop.world import Decisions, World
from ..scene.loading import load_scene
from ..scene.model import Scene


def settings_fault(scene: Scene, stored: Mapping[str, Any]) -> str | None:
    """Why a replay would not get the game's settings back from their `stored` form."""
    try:
        back = dict(load_scene({"game": {**stored, "type": scene.game}}).settings)
        changed = [name for name, held in scene.settings if checksum(held) != checksum(back.get(name))]
    except InputError as error:
        return f"the game's settings cannot be stored: {error}"
    if changed:
        return f'the setting "{changed[0]}" changes when stored; give it a type that YAML can spell'
    return None


class DecisionChecker:
    """Finds values in decisions that a replay cannot rebuild, since it loads the game and no brain."""

    def __init__(self, world: World) -> None:
        game = world.game
        self._game_classes = tuple(kinds_in((game.state, type(game), *game.actions.values())))
        self._tried: set[frozenset[Any]] = set()

    def fault(self, decisions: Decisions) -> str | None:
        """Why these decisions would not replay. Each mix of classes is tried once."""
        for slot, decision in decisions.items():
            if decision.plan is None and PLAIN.issuperset(map(type, decision.set.values())):
                continue
            steps = decision.plan.steps if decision.plan else ()
            for name, value in _objects(decision.set, *(step.arguments for step in steps)):
                if (kinds := kinds_in(value)) in self._tried:
                    continue
                self._tried.add(kinds)
                try:
                    from_data(to_data(value, typed=True), self._game_classes, typed=True)
                except InputError as error:
                    return (
                        f'what slot "{slot}" gives for "{name}" cannot be rebuilt without its brain ({error});'
                        " use plain data, or a class of the game's"
                    )
        return None


def _objects(*mappings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The values that are not plain. Of a write to many elements, one value of each class stands for all."""
    for name, held in (item for one in mappings for item in one.items()):
        if type(held) is ElementWrites:
            if not held.kinds <= PLAIN:
                yield name, list({type(value): value for value in held.values}.values())
        elif type(held) not in PLAIN:
            yield name, held
