"""Actuators: from a brain's decision to writes that are known to be allowed."""

import dataclasses
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from pydantic import ValidationError

from .errors import InputError, RefusedError, suggest
from .fields import StateField
from .frozen import ATOMS, FrozenDict, is_array
from .paths import PathError, StatePath, part_for, split_path
from .percept import Decision
from .plans import Action, Plan, check_steps
from .sensors import PathSpec, field_at

MAX_REMEMBERED = 65_536


class Checked(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A decision that passed its slot's checks: what is logged, and all that `World.advance` needs.

    `set` goes by path, with no `*`, so it means the same whichever brain or fallback it came from.
    """

    set: dict[str, Any]
    plan: Plan | None = None
    restart: bool = False
    stand_in: bool = False
    """It came from the slot's fallback."""


class Actuators:
    """All that one brain may write. `blank` is the plan, without steps, that its plans are stamped from."""

    def __init__(
        self,
        specs: Sequence[PathSpec],
        state: Any,
        ranges: Mapping[str, tuple[float, float]] = FrozenDict(),
        actions: Mapping[str, type[Action]] = FrozenDict(),
        blank: Plan = Plan(()),  # noqa: B008
    ) -> None:
        self._ranges, self._actions = ranges, actions
        self._blank = msgspec.structs.replace(blank, claims=tuple(spec.path for spec in specs))
        self.fields: dict[str, StateField] = {}
        self._parts: dict[str, list[str]] = {}
        self._targets: dict[str, tuple[StatePath, StateField]] = {}
        self._sure: dict[str, tuple[str, type | None, frozenset[Any], Any]] = {}
        for spec in specs:
            path = StatePath(state, spec.path)
            if not path.member.writable:
                raise InputError(f'"{spec.path}" is read-only, so it cannot be an actuator')
            field = dataclasses.replace(field_at(path, ranges), example=path.read(state))
            self.fields[spec.name], self._parts[spec.name] = field, path.parts
            if "*" not in path.parts:
                self._targets[spec.name] = path, field
                if field.choices and not path.validated:
                    same = frozenset(choice for choice in field.choices if type(choice) is field.kind)
                    self._sure[spec.name] = spec.path, field.kind, same, None if path.fixed else path.exists

    def check(self, state: Any, decision: Decision) -> Checked:
        """The decision by path, with values as the state holds them, or RefusedError."""
        if not isinstance(decision, Decision) or not (
            type(decision.set) is dict or isinstance(decision.set, Mapping)
        ):
            raise RefusedError(
                f"think must return Decision(set={{name: value}}) or None, not {decision!r:.80}"
            )
        writes = {}
        for name, value in decision.set.items():
            sure = self._sure.get(name)
            if sure and type(value) is sure[1] and value in sure[2] and (not sure[3] or sure[3](state)):
                writes[sure[0]] = value
                continue
            for key, one in self._elements(name, value):
                path, field = self._targets.get(key) or self._find(state, key)
                if not path.fixed and not path.exists(state):
                    raise RefusedError(f'there is no "{path.text}" now')
                writes[path.text] = field.check(one)
                if path.validated:
                    _try_assignment(path, state, writes[path.text])
        if decision.plan is None and not decision.restart:
            return Checked(writes)
        if not self.fields:
            raise RefusedError("a slot with no actuators only observes; list those that its plans drive")
        if decision.plan is None:
            return Checked(writes, restart=True)
        steps = check_steps(decision.plan, self._actions)
        return Checked(writes, msgspec.structs.replace(self._blank, steps=steps))

    def released(self, kept: Container[str]) -> dict[str, Any]:
        """Writes that give their defaults back to the single-valued actuators whose paths are not `kept`."""
        fields = [f for f in self.fields.values() if f.path not in kept and "*" not in f.path]
        return {field.path: field.default for field in fields if type(field.default) in ATOMS}

    def _elements(self, name: Any, value: Any) -> Iterator[tuple[str, Any]]:
        """A write to an actuator with `*`, as one write for each element."""
        entries = [(name, value)]
        for _ in range(self._parts.get(name, []).count("*")):
            deeper = []
            for key, held in entries:
                if not (isinstance(held, Mapping | list | tuple) or is_array(held)):
                    raise RefusedError(f'"{name}" takes a mapping from indexes to values, or a sequence')
                pairs = held.items() if isinstance(held, Mapping) else enumerate(held)
                deeper += [(f"{key}.{part_for(index)}", one) for index, one in pairs]
            entries = deeper
        return iter(entries)

    def _find(self, state: Any, key: Any) -> tuple[StatePath, StateField]:
        """Resolve a write to an element: an actuator's name and then indexes, or the element's own path."""
        try:
            given = split_path(str(key))
            for name, parts in self._parts.items():
                if (filled := _fill(parts, split_path(name), given)) is not None:
                    path = StatePath(state, ".".join(filled))
                    if not path.member.writable:
                        raise RefusedError(f'"{path.text}" is read-only')
                    if len(self._targets) < MAX_REMEMBERED:
                        self._targets[key] = path, field_at(path, self._ranges)
                    return self._targets.get(key) or (path, field_at(path, self._ranges))
        except PathError as error:
            raise RefusedError(str(error)) from None
        raise RefusedError(f'"{key}" is not an actuator of this slot{suggest(key, self.fields)}')


def _try_assignment(path: StatePath, state: Any, value: Any) -> None:
    """Let a pydantic model's validators refuse a value now, on a copy, and not halfway through the writes."""
    assert path.validated
    try:
        setattr(path.validated(state).model_copy(), path.parts[-1], value)
    except ValidationError as error:
        raise RefusedError(f'"{path.text}": {error.errors()[0]["msg"]}') from None


def _fill(pattern: list[str], name: list[str], given: list[str]) -> list[str] | None:
    """The path that `given` stands for under an actuator, or None."""
    if given[: len(name)] == name and len(given) - len(name) >= pattern.count("*"):
        rest = iter(given[len(name) :])
        filled = [next(rest) if part == "*" else part for part in pattern] + list(rest)
    elif len(given) >= len(pattern) and all(a in ("*", b) for a, b in zip(pattern, given, strict=False)):
        filled = given
    else:
        return None
    return None if "*" in filled else filled
