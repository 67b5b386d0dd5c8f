"""Which executor a brain gets. Only code that has shown itself cheap runs inside a tick in real time."""

import inspect
from collections import deque
from typing import Literal, NamedTuple

from ..core.brain import Brain, Context
from .spec import Executor, SlotSpec

CHEAP_SECONDS = 0.002
"""What one answer inside the tick may cost, and how long a tick waits for a brain that is on trial."""
TRIAL_ANSWERS = 5
OVERRUNS, OVERRUN_WINDOW = 3, 10
"""An inline brain is moved to a process after this many overruns in this many seconds."""


class Placement(NamedTuple):
    executor: Executor
    probation: bool = False
    """It only claims to be cheap. It is tried on a thread first, and its calls are timed for good."""
    note: str = ""


def place(
    spec: SlotSpec, context: Context | None, mid_game: bool = False, global_random: bool = False
) -> Placement:
    """`context` is None for a slot with `each` that has no element yet. `global_random` says that the game draws
    from the generators of `random` or `numpy.random`, which a brain on a thread could disturb.
    """
    slot, brain = spec.slot, spec.brain
    virtual = bool(context and context.virtual)
    limits = slot.limits.model_fields_set
    unenforced = {"inline": limits, "thread": limits - {"seconds"}, "process": set(), None: set()}[
        slot.executor
    ]
    if unenforced and not brain.reads_keys:
        return Placement(
            "process", note=f"it runs in a process, since `{slot.executor}` cannot keep its limits"
        )
    if slot.executor == "thread" and global_random and not brain.reads_keys:
        return Placement(
            "process", note="it runs in a process, since on a thread it could change the game's chance"
        )
    if slot.executor:
        return Placement(slot.executor)
    if brain.reads_keys:
        return Placement("thread" if limits or not (brain.cheap or _cost(spec, context)) else "inline")
    if limits or inspect.iscoroutinefunction(brain.think):
        return Placement("process")
    cost = _cost(spec, context)
    known_cheap = cost is not None and cost <= CHEAP_SECONDS * 1000
    claims_cheap = brain.cheap and cost is None
    if virtual:
        return Placement(
            "inline" if cost is not None or brain.cheap or brain.bounded(spec.settings) else "process"
        )
    if slot.anticipate or slot.model or (mid_game and not claims_cheap and brain.setup is not Brain.setup):
        return Placement("process")
    return Placement("inline", claims_cheap) if known_cheap or claims_cheap else Placement("process")


def _cost(spec: SlotSpec, context: Context | None) -> float | None:
    """What `cost_ms` says, unless a subclass has replaced the `think` that it was measured on."""
    owner = next(cls for cls in spec.brain.__mro__ if "cost_ms" in vars(cls) or "think" in vars(cls))
    return spec.brain.cost_ms(spec.settings, context) if context and "cost_ms" in vars(owner) else None


class Probation:
    """Judges a brain's claim to be cheap by the time that its calls take."""

    def __init__(self, tick_rate: float) -> None:
        self._limit = max(2 * CHEAP_SECONDS, 0.5 / tick_rate)
        self._window = OVERRUN_WINDOW * tick_rate
        self._overruns: deque[int] = deque(maxlen=OVERRUNS)
        self._quick = 0

    def judge(self, seconds: float, tick: int) -> Literal["cheap", "slow", "undecided"]:
        if seconds <= self._limit:
            self._quick += 1
            return "cheap" if self._quick >= TRIAL_ANSWERS else "undecided"
        self._quick = 0
        self._overruns.append(tick)
        often = len(self._overruns) == OVERRUNS and tick - self._overruns[0] <= self._window
        return "slow" if often else "undecided"
