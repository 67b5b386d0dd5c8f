"""Plans: sequences of a game's actions that run over many ticks."""

import copy
import dataclasses
import enum
import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from .errors import RefusedError, suggest
from .fields import StateField, brief, describe
from .frozen import ATOMS
from .hints import UNKNOWN, annotations_of
from .identity import moves
from .paths import game_state, peek_once

MAX_STEPS = 10_000
GONE = "."
"""Stands for the path of an element that has left its list."""


class Status(enum.Enum):
    """What an action says before each tick of its work."""

    READY = "ready"
    WAIT = "wait"
    SKIP = "skip"
    ABORT = "abort"


class Progress(NamedTuple):
    """How far an action has come."""

    slot: str
    acted: int
    """The ticks on which it has acted so far."""
    waited: int
    """The ticks that it has waited in a row."""
    element: Any
    """The live element, in a slot with `each`. None in the `clean_up` of an element that has gone."""


class Action:
    """Subclass it as a dataclass: the fields are the action's typed arguments.

    An action keeps nothing between ticks. It is a function of the state, its arguments and its progress,
    which is what lets a running plan be saved and restored.
    """

    def check(self, state: Any, progress: Progress) -> Status:
        """READY to act on this tick, WAIT a tick, SKIP to the next action at once, or ABORT the plan."""
        return Status.READY

    def act(self, state: Any, progress: Progress) -> bool:
        """Do one tick's work, and say whether the action is finished."""
        raise NotImplementedError

    def clean_up(self, state: Any, progress: Progress) -> None:
        """Undo what `act` left switched on.

        Called once after an action that has acted stops for any reason. A finished action is cleaned up on
        the next tick, so that the game's step still sees what it wrote.
        """


class Step(msgspec.Struct, frozen=True, array_like=True):
    action: str
    arguments: dict[str, Any]


class Plan(msgspec.Struct, frozen=True, array_like=True):
    """A validated plan and how far it has run, as plain data."""

    steps: tuple[Step, ...]
    rank: int = 0
    """Its slot's place in the scene."""
    priority: int = 0
    claims: tuple[str, ...] = ()
    """The slot's actuators and overlaps with other slots. The plan pauses while a higher priority claims one."""
    element: str | None = None
    """The path of its element, in a slot with `each`."""
    index: int = 0
    acted: int = 0
    waited: int = 0
    finished: bool = False
    """The current action is done, and waits for its clean-up."""


@functools.cache
def arguments_of(action: type) -> dict[str, StateField]:
    """The typed arguments of an action."""
    hints = annotations_of(action)
    fields = dataclasses.fields(action) if dataclasses.is_dataclass(action) else ()
    return {f.name: describe(f.name, UNKNOWN, hints.get(f.name, Any), f.default) for f in fields}


def check_steps(given: Sequence[Any], actions: Mapping[str, type[Action]]) -> tuple[Step, ...]:
    """The steps of `Decision.plan` in one form with checked arguments, or RefusedError."""
    if not isinstance(given, list | tuple) or len(given) > MAX_STEPS:
        raise RefusedError(f"a plan is a list of at most {MAX_STEPS} steps")
    return tuple(_check_step(step, actions) for step in given)


def _check_step(step: Any, actions: Mapping[str, type[Action]]) -> Step:
    match step:
        case str(name):
            arguments: Mapping[str, Any] = {}
        case (str(name), Mapping() as arguments) | Step(name, arguments):
            pass
        case Action():
            own: type = type(step)
            name = next((name for name, cls in actions.items() if cls is own), own.__name__)
            arguments = {key: getattr(step, key) for key in arguments_of(own)}
        case _:
            raise RefusedError(
                f"a step is an action's name, (name, arguments) or an action, not {brief(step)}"
            )
    if name not in actions:
        raise RefusedError(f'the game has no action "{name}"{suggest(name, actions)}')
    cls: type = actions[name]
    fields = arguments_of(cls)
    for key in arguments:
        if key not in fields:
            raise RefusedError(f'action "{name}" has no argument "{key}"{suggest(key, fields)}')
    try:
        checked = {key: fields[key].check(value) for key, value in arguments.items()}
        cls(**checked)
    except (RefusedError, TypeError, ValueError) as error:
        raise RefusedError(f'action "{name}": {error}') from None
    return Step(name, checked)


class Plans:
    """The running plans of a world, by slot. What `running` holds between two ticks never changes.

    A plan of an `each` slot belongs to an object, not to an index. If the object moves in its list or leaves it,
    the plan ends at the start of the next tick and cleans up where the object is then.
    """

    def __init__(self, actions: Mapping[str, type[Action]]) -> None:
        self._actions = actions
        self.running: Mapping[str, Plan] = {}
        self._draft: dict[str, Plan] = {}
        """`running`, from a tick's first change until `move_on`: one copy and one sort serve all its changes."""
        self.tracks_elements = True
        """False in the replay of a recording that was made without this tracking, or that lists the moves itself."""
        self.moved: Mapping[str, str] = {}
        """Moves known from elsewhere, such as a snapshot: by slot, the new path of its plan's element, or `GONE`."""
        self._lists: dict[str, list[Any]] = {}
        """By path, the objects that each list with running plans held at the start of the last tick."""

    def restore(self, state: Any, running: Mapping[str, Plan], moved: Mapping[str, str]) -> None:
        """Go on from saved plans, in a state that has been restored already."""
        self.running, self.moved = running, moved
        self._lists = self._lists_of(state, running.values()) if running else {}

    def moved_elements(self, state: Any) -> Mapping[str, str]:
        """By slot, the new path of each running plan's element that has moved since the last tick began."""
        found = dict(self.moved)
        for path, before in self._lists.items():
            if places := moves(before, _listed(state, path)):
                for slot, plan in self.running.items():
                    held_in, _, key = (plan.element or "").rpartition(".")
                    if held_in == path and key.isdecimal() and int(key) in places:
                        place = places[int(key)]
                        found.setdefault(slot, GONE if place is None else f"{path}.{place}")
        return found

    def end_moved(self, state: Any) -> None:
        """End the plans whose elements have moved. Call it before a tick's writes, which no clean-up may undo."""
        for slot, element in self.moved_elements(state).items():
            if old := self._take(slot):
                self._stop(state, slot, msgspec.structs.replace(old, element=element))
        self.restore(state, self.running, {})

    def replace(self, state: Any, slot: str, plan: Plan) -> None:
        """Clean up the slot's plan and start this one. A plan with no steps only cancels."""
        if old := self._take(slot):
            self._stop(state, slot, old)
        if plan.steps:
            if not self._draft:
                self._lists, self.moved = {}, {}
            self._draft[slot] = plan
            if plan.element and plan.element.rpartition(".")[0] not in self._lists:
                self._lists |= self._lists_of(state, [plan])

    def take_back(self, state: Any, slot: str, replaced: Plan | None) -> None:
        """Undo a `replace`. The old plan has cleaned up by now, so it goes on as one that was held does."""
        self.replace(state, slot, _stopped(replaced) if replaced else Plan(()))

    def restart(self, state: Any, slot: str) -> None:
        if plan := self.running.get(slot):
            self.replace(
                state, slot, msgspec.structs.replace(plan, index=0, acted=0, waited=0, finished=False)
            )

    def move_on(self, state: Any) -> None:
        """Give each plan one tick. All clean-ups of stopped actions come first, so none undoes new work."""
        if self.running is self._draft:
            self.running = dict(sorted(self._draft.items(), key=lambda entry: (entry[1].rank, entry[0])))
        plans = {}
        for slot, plan in self.running.items():
            gone = plan.element is not None and _element(state, plan) is None
            if plan.finished or gone:
                plan = self._stop(state, slot, plan)
            if not gone and plan.index < len(plan.steps):
                plans[slot] = plan
        held = _held(plans)
        for slot in held:
            plans[slot] = self._stop(state, slot, plans[slot])
        moved = {slot: plan if slot in held else self._run(state, slot, plan) for slot, plan in plans.items()}
        self.running = {slot: plan for slot, plan in moved.items() if plan}

    def _lists_of(self, state: Any, plans: Iterable[Plan]) -> dict[str, list[Any]]:
        paths = dict.fromkeys(plan.element.rpartition(".")[0] for plan in plans if plan.element)
        return {path: _listed(state, path) for path in paths if self.tracks_elements}

    def _take(self, slot: str) -> Plan | None:
        # A tick that leaves no plan does not call `move_on`, so an empty draft may be an earlier tick's.
        if self.running is not self._draft or not self._draft:
            self.running = self._draft = dict(self.running)
        return self._draft.pop(slot, None)

    def _run(self, state: Any, slot: str, plan: Plan) -> Plan | None:
        while plan.index < len(plan.steps):
            action, progress = self._current(state, slot, plan)
            status = Status(action.check(game_state(state), progress))
            if status is Status.READY:
                finished = bool(action.act(game_state(state), progress))
                return msgspec.structs.replace(plan, acted=plan.acted + 1, waited=0, finished=finished)
            if status is Status.WAIT:
                return msgspec.structs.replace(plan, waited=plan.waited + 1)
            plan = self._stop(state, slot, msgspec.structs.replace(plan, finished=True))
            if status is Status.ABORT:
                break
        return None

    def _stop(self, state: Any, slot: str, plan: Plan) -> Plan:
        """Clean up the current action, if it has acted."""
        if plan.acted:
            action, progress = self._current(state, slot, plan)
            action.clean_up(game_state(state), progress)
        return _stopped(plan)

    def _current(self, state: Any, slot: str, plan: Plan) -> tuple[Action, Progress]:
        step = plan.steps[plan.index]
        arguments = step.arguments
        if not ATOMS.issuperset(map(type, arguments.values())):
            arguments = copy.deepcopy(arguments)
        action = self._actions[step.action](**arguments)
        return action, Progress(slot, plan.acted, plan.waited, _element(state, plan))


def _stopped(plan: Plan) -> Plan:
    """A stopped plan goes on after its current action if that finished, or else from that action's start."""
    return msgspec.structs.replace(plan, index=plan.index + plan.finished, acted=0, waited=0, finished=False)


def _listed(state: Any, path: str) -> list[Any]:
    """The elements of the list at a path. A mapping gives none, since its elements keep their keys."""
    held = peek_once(state, path)
    return list(held) if isinstance(held, Collection) and not isinstance(held, Mapping) else []


def _element(state: Any, plan: Plan) -> Any:
    return None if plan.element is None else peek_once(state, plan.element)


def _held(plans: Mapping[str, Plan]) -> dict[str, None]:
    """The slots, in order, that share an actuator with a plan of higher priority."""
    highest: dict[str, int] = {}
    for plan in plans.values():
        for claim in plan.claims:
            highest[claim] = max(plan.priority, highest.get(claim, plan.priority))
    return {
        slot: None for slot, plan in plans.items() if any(highest[c] > plan.priority for c in plan.claims)
    }
