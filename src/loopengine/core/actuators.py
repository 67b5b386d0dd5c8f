"""Actuators: from a brain's decision to writes that are known to be allowed."""

import functools
from collections.abc import Container, Mapping, Sequence
from typing import Any

import msgspec

from .errors import InputError, RefusedError
from .fields import StateField, brief
from .frozen import ATOMS, FrozenDict
from .hints import UNKNOWN
from .identity import Moved, TrackedLists
from .paths import Parts, StatePath, overlap, part_for, split_path
from .percept import Decision
from .plans import Action, Plan, check_steps
from .sensors import PathSpec, field_at
from .targets import NARROW, Targets
from .writes import Columns, ElementWrites, keys_under, one_level_down

_UNSURE: tuple[str, None, frozenset[Any], None] = "", None, frozenset(), None


class ActuatorSpec(PathSpec):
    """An actuator as a scene gives it."""

    pulse: bool = False
    """A write holds for one tick. Then the field goes back to its resting value."""


class ValidatedDecision(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A decision that passed its slot's checks: what is logged, and all that `World.advance` needs.

    `set` goes by path, so it means the same whichever brain or fallback it came from. A path has a `*` only where
    its value is `ElementWrites`. Combine two of them with `merge_writes`.
    """

    set: dict[str, Any]
    plan: Plan | None = None
    restart: bool = False
    stand_in: bool = False
    """Whether the slot's fallback made the decision."""


class Actuators:
    """The fields that one brain may write. Each plan of the brain is `blank` with the brain's steps put in."""

    def __init__(
        self,
        specs: Sequence[PathSpec],
        state: Any,
        ranges: Mapping[str, tuple[float, float]] = FrozenDict(),
        actions: Mapping[str, type[Action]] = FrozenDict(),
        blank: Plan = Plan(()),  # noqa: B008
    ) -> None:
        self._actions = actions
        self._blank = msgspec.structs.replace(blank, claims=(*(spec.path for spec in specs), *blank.claims))
        self.fields: dict[str, StateField] = {}
        self._sure: dict[str, tuple[str, type | None, frozenset[Any], Any]] = {}
        """For actuators with few values: the path, the type, the values, and a test that the field exists."""
        pulses = [spec.name for spec in specs if isinstance(spec, ActuatorSpec) and spec.pulse]
        paths = {spec.name: StatePath(state, spec.path) for spec in specs}
        for name, path in paths.items():
            if not path.member.writable:
                raise InputError(f'"{path.text}" is read-only, so it cannot be an actuator')
            field = field_at(path, ranges).changed(example=path.example(state), pulse=name in pulses)
            self.fields[name] = field
            if field.choices and not path.validated and "*" not in path.parts:
                same = frozenset(choice for choice in field.choices if type(choice) is field.kind)
                self._sure[name] = path.text, field.kind, same, None if path.fixed else path.exists
        self._targets = Targets(paths, self.fields, ranges)
        self._pulses = [_Pulse(paths[name], self.fields[name]) for name in pulses]
        self.has_pulses = bool(pulses)
        self.lists = TrackedLists(state, [path.parts for path in paths.values()])

    def check(self, state: Any, decision: Decision, moved: Moved | None = None) -> ValidatedDecision:
        """The decision by path, with values as the state holds them, or RefusedError.

        A write to an object that has `moved` since the brain was asked follows it, and is left out if it has gone.
        """
        if not (
            isinstance(decision, Decision)
            and (type(given := decision.set) is dict or isinstance(given, Mapping))
        ):
            shown = (
                f"Decision(set={brief(decision.set)})" if isinstance(decision, Decision) else brief(decision)
            )
            raise RefusedError(f"think must return Decision(set={{name: value}}) or None, not {shown}")
        writes: dict[str, Any] = {}
        if len(given) > NARROW:
            self._targets.add_all(writes, state, given, moved)
        else:
            for name, value in given.items():
                path, kind, values, exists = self._sure.get(name, _UNSURE)
                if type(value) is kind and value in values and (exists is None or exists(state)):
                    writes[path] = value
                else:
                    self._targets.add(writes, state, name, value, moved)
        if decision.plan is None and not decision.restart:
            return ValidatedDecision(writes)
        if not self.fields:
            raise RefusedError("a slot with no actuators only observes; list those that its plans drive")
        if decision.plan is None:
            return ValidatedDecision(writes, restart=True)
        steps = check_steps(decision.plan, self._actions)
        return ValidatedDecision(writes, msgspec.structs.replace(self._blank, steps=steps))

    def releases(self, writes: Mapping[str, Any]) -> dict[str, Any]:
        """The writes that put each pulse among the validated `writes` back to its resting value."""
        released: dict[str, Any] = {}
        for pulse in self._pulses:
            for path, value in writes.items():
                released |= pulse.releases(path, value)
        return released

    def released(self, kept: Container[str]) -> dict[str, Any]:
        """Writes that give their defaults back to the single-valued actuators whose paths are not `kept`."""
        fields = [f for f in self.fields.values() if f.path not in kept and "*" not in f.path]
        return {field.path: field.default for field in fields if type(field.default) in ATOMS}


class _Pulse:
    """The resting values of a pulse actuator: the declared default, or else each element's value at the start."""

    def __init__(self, path: StatePath, field: StateField) -> None:
        self._path, self._field = path, field
        if field.element or field.members or type(field.default) not in ATOMS:
            raise InputError(f'"{path.text}" is {field.summary}, but a pulse must be a single value')
        if path.member.default is UNKNOWN and path.leaf is UNKNOWN:
            raise InputError(f'the pulse "{path.text}" has no value to go back to; give the field a default')

    def releases(self, path: str, value: Any) -> dict[str, Any]:
        """The writes that undo one validated write, as far as that write is to this actuator."""
        own, field = self._path.parts, self._field
        wide = type(value) is ElementWrites
        if not wide and "*" not in own:
            return {path: field.default} if path == field.path else {}
        parts = split_path(path)
        if not wide:
            keys = keys_under(own, parts)
            return {} if keys is None else {path: self._resting(keys)}
        if parts == own:
            same = self._path.member.default is not UNKNOWN
            rows = zip(*value.keys, strict=True)
            resting = [field.default] * len(value.values) if same else list(map(self._resting, rows))
            return {path: ElementWrites(value.keys, resting)}
        singles = value.by_path(parts) if overlap(path, field.path) else ()
        return dict(entry for row in singles for entry in self.releases(*row).items())

    def _resting(self, keys: Sequence[Any]) -> Any:
        if (
            self._path.member.default is UNKNOWN
            and (start := self._starts.get(tuple(map(part_for, keys)))) is not None
        ):
            return start
        return self._field.default

    @functools.cached_property
    def _starts(self) -> dict[Parts, Any]:
        """The value of each element at the start, by its keys as a path spells them."""
        keys: Columns = ()
        held = [self._field.example]
        for _ in range(self._path.parts.count("*")):
            keys, held = one_level_down(keys, [() if one is None else one for one in held])
        return dict(zip(zip(*(map(part_for, column) for column in keys), strict=True), held, strict=False))
