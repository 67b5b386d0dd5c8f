"""Actuators: from a brain's decision to writes that are known to be allowed."""

import dataclasses
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from pydantic import ValidationError

from .errors import InputError, RefusedError, suggest
from .fields import StateField
from .frozen import ATOMS, FrozenDict, is_array
from .moves import moves
from .paths import PathError, StatePath, keys_of, part_for, split_path
from .percept import Decision
from .plans import Action, Plan, check_steps
from .sensors import PathSpec, field_at

MAX_REMEMBERED = 65_536
T = TypeVar("T")
Parts = tuple[str, ...]
RollCall = dict[Parts, list[Any]]
Moved = dict[Parts, dict[int, int | None]]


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
        self._spelled: dict[str, Parts] = {}
        self._resolved: dict[Parts, tuple[StatePath, StateField]] = {}
        self._readers: dict[str, Callable[[Any], Any]] = {}
        self._lists: dict[Parts, Callable[[Any], Any]] = {}
        for spec in specs:
            path = StatePath(state, spec.path)
            if not path.member.writable:
                raise InputError(f'"{spec.path}" is read-only, so it cannot be an actuator')
            field = dataclasses.replace(field_at(path, ranges), example=path.read(state))
            self.fields[spec.name], self._parts[spec.name] = field, path.parts
            if "*" in path.parts:
                self._readers[spec.name] = path.peek
                star = path.parts.index("*")
                # Under `grid.*` or `grid.*.*` an index is a place. Under `units.*.hp` it stands for an object.
                if star and path.parts[star + 1 : star + 2] not in ([], ["*"]):
                    self._lists[tuple(path.parts[:star])] = StatePath(state, ".".join(path.parts[:star])).peek
            else:
                self._targets[spec.name] = path, field
                if field.choices and not path.validated:
                    same = frozenset(choice for choice in field.choices if type(choice) is field.kind)
                    self._sure[spec.name] = spec.path, field.kind, same, None if path.fixed else path.exists

    def roll_call(self, state: Any) -> RollCall:
        """The objects in the lists that it writes into, for `check` to find again when the answer comes."""
        found = ((way, peek(state)) for way, peek in self._lists.items())
        return {way: list(held) for way, held in found if not (held is None or isinstance(held, Mapping))}

    def check(self, state: Any, decision: Decision, asked: RollCall | None = None) -> Checked:
        """The decision by path, with values as the state holds them, or RefusedError.

        A write to an object that has moved in its list since `asked` follows it, and is left out if it has gone.
        """
        if not isinstance(decision, Decision) or not (
            type(decision.set) is dict or isinstance(decision.set, Mapping)
        ):
            raise RefusedError(
                f"think must return Decision(set={{name: value}}) or None, not {decision!r:.80}"
            )
        writes = {}
        moved = self._moved(state, asked) if asked else None
        for name, value in decision.set.items():
            sure = self._sure.get(name)
            if sure and type(value) is sure[1] and value in sure[2] and (not sure[3] or sure[3](state)):
                writes[sure[0]] = value
                continue
            for key, one in self._elements(state, name, value):
                if not (target := (not moved and self._targets.get(key)) or self._find(state, key, moved)):
                    continue
                path, field = target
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

    def _moved(self, state: Any, asked: RollCall) -> Moved:
        now = self.roll_call(state)
        return {way: found for way, before in asked.items() if (found := moves(before, now.get(way, ())))}

    def _elements(self, state: Any, name: Any, value: Any) -> Iterator[tuple[str, Any]]:
        """A write to an actuator with `*`, as one write for each element. One plain value goes to them all."""
        entries = [(name, value)]
        stars = self._parts.get(name, []).count("*")
        if stars and not _is_many(value):
            entries = [(name, _for_all(self._readers[name](state), value, stars))]
        for _ in range(stars):
            deeper = []
            for key, held in entries:
                if not _is_many(held):
                    raise RefusedError(f'"{name}" takes a mapping from indexes to values, or a sequence')
                pairs = held.items() if isinstance(held, Mapping) else enumerate(held)
                deeper += [(f"{key}.{part_for(index)}", one) for index, one in pairs]
            entries = deeper
        return iter(entries)

    def _find(self, state: Any, key: Any, moved: Moved | None) -> tuple[StatePath, StateField] | None:
        """Resolve a write to an element, or give None if that has gone."""
        try:
            parts = self._spelled.get(key) or self._spell(key)
            for way, places in (moved or {}).items():
                at = len(way)
                if parts[:at] == way and len(parts) > at and parts[at].isdecimal():
                    if (place := places.get(int(parts[at]), parts[at])) is None:
                        return None
                    parts = (*way, str(place), *parts[at + 1 :])
            target = self._resolved.get(parts) or self._resolve(state, parts)
        except PathError as error:
            raise RefusedError(str(error)) from None
        if not moved:
            _remember(self._targets, key, target)
        return target

    def _spell(self, key: Any) -> Parts:
        """The path that a key stands for: an actuator's name and then indexes, or the element's own path."""
        given = split_path(str(key))
        for name, parts in self._parts.items():
            if (filled := _fill(parts, split_path(name), given)) is not None:
                return _remember(self._spelled, key, tuple(filled))
        raise RefusedError(f'"{key}" is not an actuator of this slot{suggest(key, self.fields)}')

    def _resolve(self, state: Any, parts: Parts) -> tuple[StatePath, StateField]:
        path = StatePath(state, ".".join(parts))
        if not path.member.writable:
            raise RefusedError(f'"{path.text}" is read-only')
        return _remember(self._resolved, parts, (path, field_at(path, self._ranges)))


def _remember(memory: dict[Any, T], key: Any, value: T) -> T:
    if len(memory) < MAX_REMEMBERED:
        memory[key] = value
    return value


def _is_many(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple) or is_array(value)


def _for_all(reading: Any, value: Any, stars: int) -> Any:
    """`value` in the shape of what an actuator with that many `*` reads now."""
    if not stars:
        return value
    reading = () if reading is None else reading
    return {key: _for_all(reading[key], value, stars - 1) for key in keys_of(reading)}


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
