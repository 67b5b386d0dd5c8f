"""What the columns of logs and models mean, and the game that they are from."""

import enum
import functools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any

import msgspec

from loopengine import (
    InputError,
    Scene,
    Sensors,
    SensorSpec,
    StateField,
    build_world,
    part_for,
    suggest,
)

from .settings import PredictorSettings

SLOT_KEYS = {"sensors", "actuators", "vars"}


class Seat(msgspec.Struct, frozen=True):
    """One player's slot, with the paths of the `predictor:` section expanded for it."""

    name: str
    commands: tuple[str, ...]
    behaviour: tuple[str, ...]
    paddle: tuple[str, ...]
    sees: tuple[str, ...]
    mirrored: tuple[str, ...]
    conceded: tuple[str, ...]
    """One path, or none."""
    slot: dict[str, Any]
    """What a fallback inherits from the slot: `SLOT_KEYS`."""


class Layout(msgspec.Struct, frozen=True, dict=True):
    """A row is the state after a tick, followed by the commands of that tick."""

    game: str
    settings: dict[str, Any]
    """Those of the game that matter."""
    tick_rate: Annotated[float, msgspec.Meta(ge=0.1, le=10_000)]
    physics: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    rules: tuple[str, ...]
    seats: Annotated[tuple[Seat, ...], msgspec.Meta(min_length=1)]
    ball: tuple[str, ...]
    velocity: dict[str, str]
    rally: tuple[str, ...]

    def __post_init__(self) -> None:
        if twice := next((path for path in self.columns if self.columns.count(path) > 1), None):
            raise ValueError(f'"{twice}" stands twice among physics, rules and commands')
        first = self.seats[0]
        for seat in self.seats:
            _within("behaviour", seat.behaviour, "physics", self.physics)
            _within("paddle", seat.paddle, "physics", self.physics)
            _within("sees", seat.sees, "physics, rules or commands", self.columns)
            _within("conceded", seat.conceded, "rally", self.rally)
            _within("mirror", seat.mirrored, "sees", seat.sees)
            if not seat.commands or len(seat.commands) != len(first.commands):
                raise ValueError(f'"{seat.name}" needs commands, and as many as "{first.name}" has')
        _within("ball", self.ball, "physics", self.physics)
        _within("velocity", (*self.velocity, *self.velocity.values()), "physics", self.physics)
        _within("rally", self.rally, "physics or rules", self.state)

    @functools.cached_property
    def state(self) -> tuple[str, ...]:
        return self.physics + self.rules

    @functools.cached_property
    def commands(self) -> tuple[str, ...]:
        return tuple(path for seat in self.seats for path in seat.commands)

    @functools.cached_property
    def columns(self) -> tuple[str, ...]:
        return self.state + self.commands

    @functools.cached_property
    def behaviour(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for seat in self.seats for path in seat.behaviour))

    def places(self, paths: Iterable[str]) -> list[int]:
        return [self.columns.index(path) for path in paths]

    def ticks(self, ms: float) -> int:
        return max(1, round(ms * self.tick_rate / 1000))

    def misfit(self, game: str, settings: Mapping[str, Any], tick_rate: float) -> str | None:
        """How another game differs from this one, in words that follow "made for"."""
        if game != self.game:
            return f"{self.game}, not {game}"
        if tick_rate != self.tick_rate:
            return f"tick_rate {self.tick_rate:g}, not {tick_rate:g}"
        for key, value in self.settings.items():
            if settings.get(key) != value:
                return f"game.{key} = {value}, not {settings.get(key)}"
        return None

    def differs(self, other: "Layout") -> str | None:
        """Like `misfit`, for logs or models, whose columns must be the same too."""
        columns = None if other.columns == self.columns else "other paths in `predictor:`"
        return self.misfit(other.game, other.settings, other.tick_rate) or columns


def _within(key: str, paths: Iterable[str], whole: str, known: Sequence[str]) -> None:
    for path in paths:
        if path not in known:
            raise ValueError(f'"{path}" is in `{key}` but not in {whole}{suggest(path, known)}')


def layout_of(scene: Scene) -> Layout:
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
        bodies = _bodies(commands, physics)
        settings = scene.settings.model_dump(mode="json")
        layout = Layout(
            scene.game.__name__,
            {key: value for key, value in settings.items() if key not in section.any_settings},
            scene.tick_rate,
            physics,
            section.rules,
            tuple(_seat(scene, name, section, commands[name], physics, bodies[name]) for name in players),
            section.ball or physics,
            section.velocity,
            section.rally,
        )
        numbers_of(sensors_for(layout, state).fields, layout.columns)
    except (ValueError, InputError) as error:
        raise InputError(f"{scene.name}: predictor: {error}") from None
    return layout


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
    """What moves beside each player's commands. Its opponent, replayed exactly, would flatter any error."""
    bodies = {}
    for name, paths in commands.items():
        owners = tuple(path.rpartition(".")[0] + "." for path in paths)
        bodies[name] = tuple(path for path in physics if path.startswith(owners))
    # One network serves all players, so their bodies must be alike.
    alike = len(set(map(len, bodies.values()))) == 1 and all(bodies.values())
    return bodies if alike else dict.fromkeys(commands, physics)


def _seat(
    scene: Scene,
    name: str,
    section: PredictorSettings,
    commands: tuple[str, ...],
    physics: tuple[str, ...],
    body: tuple[str, ...],
) -> Seat:
    paddle, behaviour, sees, mirrored = (
        _expanded(scene, name, paths)
        for paths in (section.paddle, section.behaviour, section.sees, section.mirror.get(name, ()))
    )
    slot = scene.brains[name].slot.model_dump(mode="json", include=SLOT_KEYS, exclude_defaults=True)
    conceded = _expanded(scene, name, [section.conceded] if section.conceded else [])
    return Seat(
        name, commands, behaviour or paddle, paddle or body, sees or physics, mirrored, conceded, slot
    )


def _floats(state: Any) -> Iterable[str]:
    """The paths of a state's floats, through objects alone."""

    def under(field: StateField) -> Iterable[str]:
        if field.kind is float and not field.optional:
            yield field.path
        for member in field.members.values():
            yield from under(member)

    names = state if isinstance(state, Mapping) else getattr(state, "__dict__", None) or state.__slots__
    specs = [SensorSpec(path=part_for(name)) for name in names if not str(name).startswith("_")]
    for field in Sensors(specs, state).fields.values():
        yield from under(field)


def sensors_for(layout: Layout, state: Any) -> Sensors:
    """A sensor for each column, named by its path."""
    return Sensors([SensorSpec(path=path) for path in layout.columns], state)


def pick(keys: Sequence[Any]) -> Callable[[Any], tuple[Any, ...]]:
    """`operator.itemgetter` that gives a tuple for one key, or none, too."""
    if len(keys) == 1:
        key = keys[0]
        return lambda row: (row[key],)
    return operator.itemgetter(*keys) if keys else lambda row: ()


def numbers_of(
    fields: Mapping[str, StateField], names: Sequence[str]
) -> Callable[[Mapping[str, Any]], tuple[Any, ...]]:
    """From a percept to the readings of those sensors as numbers. A choice that is none becomes its index."""
    indexes: list[dict[Any, int] | None] = []
    for field in (fields[name] for name in names):
        numeric = field.kind is not None and issubclass(field.kind, int | float)
        if "*" in field.path:
            raise InputError(
                f'"{field.path}" is many values; name each element, as in "{field.path.replace("*", "0")}"'
            )
        if field.optional or not (numeric or field.choices):
            raise InputError(
                f'"{field.path}" is {field.summary}; only single numbers and choices can be logged'
            )
        indexes.append(None if numeric else {choice: i for i, choice in enumerate(field.choices or ())})
    readings = pick(names)
    if not any(indexes):
        return readings
    return lambda percept: tuple(
        [index[held] if index else held for index, held in zip(indexes, readings(percept), strict=True)]
    )


def value_of(field: StateField) -> Callable[[float], Any]:
    """The way back: from a number to the nearest value that the field may hold."""
    if choices := field.choices:
        plain = [c.value if isinstance(c, enum.Enum) else c for c in choices]
        known = dict(
            zip(plain if isinstance(choices[0], int | float) else range(len(plain)), choices, strict=True)
        )
        return lambda x: known[x] if x in known else known[min(known, key=lambda near: abs(near - x))]
    kind: Callable[[float], Any] = round if field.kind is int else float
    if field.low is None and field.high is None:
        return kind
    low, high = (-float("inf") if field.low is None else field.low), field.high
    return lambda x: kind(max(low, x if high is None else min(high, x)))
