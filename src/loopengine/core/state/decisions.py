"""Decisions and running plans as plain data, for recordings and the wire."""

import enum
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from ..actuators import ValidatedDecision
from ..columns import kinds_of
from ..errors import InputError, RefusedError, suggest
from ..fields import is_plain_named_tuple, row_maker
from ..game import Game
from ..paths import split_path
from ..plans import MAX_STEPS, Plan, Step, arguments_of
from ..schema import PLAIN
from ..writes import ElementWrites
from . import from_data, to_data
from .packing import pack

_ELEMENTS, _LIKE = "#elements", "#like"


def decision_to_data(decision: ValidatedDecision) -> list[Any]:
    """`ValidatedDecision`'s fields in order, with the defaults at the end left out."""
    writes = {path: _write_to_data(value) for path, value in decision.set.items()}
    data = [writes, decision.plan and _plan_to_data(decision.plan), decision.restart, decision.stand_in]
    while len(data) > 1 and not data[-1]:
        data.pop()
    return data


def decision_from_data(data: Any, game: Game) -> ValidatedDecision:
    """A decision from untrusted data, or InputError. Whether its slot may write all that is not checked."""
    try:
        plain = msgspec.convert(data, ValidatedDecision)
    except msgspec.ValidationError as error:
        raise InputError(f"this is no decision: {error}") from None
    writes = {path: _write_from_data(path, value, game) for path, value in plain.set.items()}
    return msgspec.structs.replace(plain, set=writes, plan=plain.plan and _revive(plain.plan, game))


def plans_to_data(running: Mapping[str, Plan]) -> dict[str, Any]:
    """The data form of `World.plans.running`."""
    return {slot: _plan_to_data(plan) for slot, plan in running.items()}


def plans_from_data(data: Any, game: Game) -> dict[str, Plan]:
    """Running plans from untrusted data, or InputError."""
    try:
        plans = msgspec.convert(data, dict[str, Plan])
    except msgspec.ValidationError as error:
        raise InputError(f"these are no plans: {error}") from None
    return {slot: _revive(plan, game) for slot, plan in plans.items()}


def _write_to_data(value: Any) -> Any:
    """`ElementWrites` become their columns, the values last. None stands for the keys 0, 1, 2 and so on.

    Values that are short sequences become one column for each index, and the first value tells their class.
    """
    if type(value) is not ElementWrites:
        return to_data(value, typed=True)
    counting = range(len(value.values))
    keys = [None if column == counting else _column_to_data(column) for column in value.keys]
    if not value.items:
        return {_ELEMENTS: [*keys, _column_to_data(value.values, value.kinds)]}
    return {
        _ELEMENTS: [*keys, *map(_column_to_data, value.items)],
        _LIKE: to_data(value.values[0], typed=True),
    }


def _column_to_data(column: Sequence[Any], kinds: frozenset[type] | None = None) -> list[Any]:
    kinds = kinds or frozenset(kinds_of(column))
    if kinds <= PLAIN:
        packable: list[Any] = pack(list(column))[0]
        return packable
    if len(kinds) == 1 and isinstance(column[0], enum.Enum):
        members = dict(zip(map(id, column), column, strict=True))
        forms = {key: to_data(member, typed=True) for key, member in members.items()}
        return list(map(forms.__getitem__, map(id, column)))
    return [to_data(value, typed=True) for value in column]


def _write_from_data(path: str, data: Any, game: Game) -> Any:
    stars = split_path(path).count("*") if "*" in path else 0
    if not stars or type(data) is not dict or _ELEMENTS not in data:
        return value_from_data(data, game)
    like = value_from_data(data[_LIKE], game) if _LIKE in data else None
    rows = type(like) in (list, tuple) or is_plain_named_tuple(type(like))
    try:
        given = msgspec.convert(data[_ELEMENTS], list[list[Any] | None])
    except msgspec.ValidationError:
        given = []
    keys, items = given[:stars], [_column_from_data(column or [], game) for column in given[stars:]]
    sizes = {len(column) for column in (*keys, *items) if column is not None}
    if not items or len(items) != (len(like or ()) if rows else 1) or len(sizes) != 1 or 0 in sizes:
        raise InputError(f'the write to "{path:.200}" needs one key for each `*` and each value')
    values = list(map(row_maker(type(like)), zip(*items, strict=True))) if rows else items[0]
    columns = (range(len(values)) if key is None else _column_from_data(key, game) for key in keys)
    return ElementWrites(tuple(columns), values)


def _column_from_data(column: list[Any], game: Game) -> list[Any]:
    return column if PLAIN.issuperset(map(type, column)) else [value_from_data(one, game) for one in column]


def _plan_to_data(plan: Plan) -> list[Any]:
    steps = [
        [s.action, {name: to_data(held, typed=True) for name, held in s.arguments.items()}]
        for s in plan.steps
    ]
    return [
        steps,
        *(list(held) if type(held) is tuple else held for held in msgspec.structs.astuple(plan)[1:]),
    ]


def _revive(plan: Plan, game: Game) -> Plan:
    if len(plan.steps) > MAX_STEPS or not 0 <= plan.index < max(1, len(plan.steps)):
        raise InputError(f"a plan of {len(plan.steps)} steps cannot be at step {plan.index}")
    steps = []
    for step in plan.steps:
        if step.action not in game.actions:
            raise InputError(
                f'the game has no action "{step.action:.60}"{suggest(step.action[:60], game.actions)}'
            )
        action: Any = game.actions[step.action]
        fields = arguments_of(action)
        try:
            arguments = {
                name: fields[name].check(value_from_data(held, game)) for name, held in step.arguments.items()
            }
            action(**arguments)
        except (KeyError, TypeError, ValueError, RefusedError) as error:
            raise InputError(f'the arguments of action "{step.action}" do not fit: {error!s:.200}') from None
        steps.append(Step(step.action, arguments))
    return msgspec.structs.replace(plan, steps=tuple(steps))


def value_from_data(data: Any, game: Game) -> Any:
    """A value from untrusted, typed `to_data`, built only of the game's classes, or InputError."""
    if data is None or type(data) in (int, float, bool, str):
        return data
    declared = type(game.state), type(game), *game.actions.values()
    try:
        return from_data(data, declared, typed=True)
    except InputError:
        # Only now, since looking through a large state takes long.
        return from_data(data, (game.state, *declared), typed=True)
