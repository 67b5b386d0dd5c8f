"""From a scene's `predictor:` section to the layout of its logs."""

from collections.abc import Iterable, Mapping
from typing import Any

from loopengine import InputError, Scene, build_world
from loopengine.plugin import Sensors, SensorSpec, StateField, fields_of, part_for, suggest

from ..layout import SLOT_KEYS, PlayerColumns, RowLayout
from ..settings import PredictorSettings
from ..values import numbers_of, sensors_for


def layout_of(scene: Scene) -> RowLayout:
    """The scene's `predictor:` section with its defaults filled in, checked against the game's state."""
    section, state = scene.section("predictor", PredictorSettings), build_world(scene).game.state
    try:
        for name in (*section.players, *section.mirror):
            if name not in scene.brains:
                raise ValueError(f'the scene has no slot "{name}"{suggest(name, scene.brains)}')
        players = section.players or [name for name, spec in scene.brains.items() if spec.slot.actuators]
        if not players:
            raise ValueError("no slot has actuators, so there is no player to learn from")
        commands = {name: _commands(scene, name, section) for name in players}
        taken = {*section.rules, *(path for paths in commands.values() for path in paths)}
        physics = section.physics or tuple(path for path in _floats(state) if path not in taken)
        if not physics:
            raise ValueError("the state has no floats; list the numbers that move under `physics`")
        named = {name: _expanded(scene, name, section.paddle) for name in players}
        bodies = _bodies(commands, physics) or (named if section.paddle else {})
        settings = scene.settings.model_dump(mode="json")
        layout = RowLayout(
            scene.game.__name__,
            {key: value for key, value in settings.items() if key not in section.any_settings},
            scene.tick_rate,
            physics,
            section.rules,
            tuple(_seat(scene, name, section, commands[name], physics, bodies) for name in players),
            section.ball or physics,
            section.velocity,
            section.rally,
        )
        _check_columns(layout, state)
    except (ValueError, InputError) as error:
        raise InputError(f"{scene.name}: predictor: {error}") from None
    return layout


def _check_columns(layout: RowLayout, state: Any) -> None:
    fields = sensors_for(layout, state).fields
    numbers_of(fields, layout.state)
    try:
        numbers_of(fields, layout.commands)
    except InputError as error:
        raise InputError(f"{error}; list a player's inputs under `commands`") from None


def _expanded(scene: Scene, name: str, paths: Iterable[str]) -> tuple[str, ...]:
    try:
        return tuple(path.format_map({"slot": name, **scene.brains[name].slot.vars}) for path in paths)
    except (LookupError, AttributeError) as error:
        raise ValueError(f'the slot "{name}" has no variable {error} in `vars`') from None


def _commands(scene: Scene, name: str, section: PredictorSettings) -> tuple[str, ...]:
    if scene.brains[name].slot.each:
        raise ValueError(f'the slot "{name}" has `each`; name single slots under `players`')
    own = tuple(actuator.path for actuator in scene.brains[name].slot.actuators)
    return _expanded(scene, name, section.commands) or own


def _bodies(commands: Mapping[str, tuple[str, ...]], physics: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """Each player's physics paths: those in the same object as its commands. Empty unless all players have as many."""
    bodies = {}
    for name, paths in commands.items():
        owners = tuple(path.rpartition(".")[0] + "." for path in paths)
        bodies[name] = tuple(path for path in physics if path.startswith(owners))
    # One network serves all players, so their bodies must be alike.
    alike = len(set(map(len, bodies.values()))) == 1 and all(bodies.values())
    return bodies if alike else {}


def _seat(
    scene: Scene,
    name: str,
    section: PredictorSettings,
    commands: tuple[str, ...],
    physics: tuple[str, ...],
    bodies: Mapping[str, tuple[str, ...]],
) -> PlayerColumns:
    paddle, behaviour, sees, mirrored = (
        _expanded(scene, name, paths)
        for paths in (section.paddle, section.behaviour, section.sees, section.mirror.get(name, ()))
    )
    slot = scene.brains[name].slot.model_dump(mode="json", include=SLOT_KEYS, exclude_defaults=True)
    conceded = _expanded(scene, name, [section.conceded] if section.conceded else [])
    own = bodies.get(name, ())
    # One network serves all players, so each must find its own body in the same place.
    view = (*own, *(path for body in bodies.values() for path in body), *physics)
    sees = sees or tuple(dict.fromkeys(view))
    return PlayerColumns(
        name, commands, behaviour or paddle or own, paddle or own or physics, sees, mirrored, conceded, slot
    )


def _floats(state: Any) -> Iterable[str]:
    """The paths of a state's floats, through objects alone."""

    def under(field: StateField) -> Iterable[str]:
        if field.kind is float and not field.optional:
            yield field.path
        for member in field.members.values():
            yield from under(member)

    names = state if isinstance(state, Mapping) else fields_of(state)
    specs = [SensorSpec(path=part_for(name)) for name in names if not str(name).startswith("_")]
    for field in Sensors(specs, state).fields.values():
        yield from under(field)
