"""Decisions and running plans as plain data, for recordings and the wire."""

from collections.abc import Mapping
from typing import Any

import msgspec

from ..actuators import ValidatedDecision
from ..errors import InputError, RefusedError, suggest
from ..game import Game
from ..plans import MAX_STEPS, Plan, Step, arguments_of
from . import from_data, to_data


def decision_to_data(decision: ValidatedDecision) -> list[Any]:
    """`ValidatedDecision`'s fields in order, with the defaults at the end left out."""
    writes = {path: to_data(value, typed=True) for path, value in decision.set.items()}
    data = [writes, decision.plan and _plan_to_data(decision.plan), *msgspec.structs.astuple(decision)[2:]]
    while len(data) > 1 and not data[-1]:
        data.pop()
    return data


def decision_from_data(data: Any, game: Game) -> ValidatedDecision:
    """A decision from untrusted data, or InputError. Whether its slot may write all that is not checked."""
    try:
        plain = msgspec.convert(data, ValidatedDecision)
    except msgspec.ValidationError as error:
        raise InputError(f"this is no decision: {error}") from None
    writes = {path: _value(value, game) for path, value in plain.set.items()}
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
                name: fields[name].check(_value(held, game)) for name, held in step.arguments.items()
            }
            action(**arguments)
        except (KeyError, TypeError, ValueError, RefusedError) as error:
            raise InputError(f'the arguments of action "{step.action}" do not fit: {error!s:.200}') from None
        steps.append(Step(step.action, arguments))
    return msgspec.structs.replace(plan, steps=tuple(steps))


def _value(data: Any, game: Game) -> Any:
    if data is None or type(data) in (int, float, bool, str):
        return data
    declared = type(game.state), type(game), *game.actions.values()
    try:
        return from_data(data, declared, typed=True)
    except InputError:
        # Only now, since looking through a large state takes long.
        return from_data(data, (game.state, *declared), typed=True)
