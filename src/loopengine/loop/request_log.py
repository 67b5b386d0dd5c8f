"""What became of each request, kept until a recorder takes it. A run that is not recorded has no log."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Set
from typing import Any, Literal

import msgspec

from ..core.actuators import ValidatedDecision
from ..core.frozen import jsonable
from ..core.percept import Decision
from ..core.schema import is_array
from ..core.writes import writes_by_path

MAX_VALUES, MAX_TEXT, _MAX_DEPTH = 1000, 1000, 12
Result = Literal["applied", "stale", "late", "refused", "failed", "unused", "unfinished"]
"""`failed` is a request that got no answer. `unused` is a fallback's answer that came while its slot was covered."""


class LoggedRequest(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """A request, filed under the tick on which its answer came. Its ticks are relative, so most entries are equal."""

    slot: str
    """With `each`, the slot's name and the element's key on the tick of the question."""
    waited: int = 0
    """The ticks from the question to the answer."""
    outcome: Result = "applied"
    fallback: bool = False
    uncovered: bool = False
    """Whether the slot was uncovered once the answer had come."""
    cause: str = ""
    answer: Any = None
    """See `answer_data`. In a file, None for an applied answer means the slot's decision on that tick."""
    cut: int | None = None
    """The ticks from the question until the request was dropped, or missed a soft deadline."""
    proven: bool = True
    lands_in: int = 0
    """The ticks after which the brain was told that its answer would land."""
    own: Any = None
    """Under `anticipate`, what the slot expected to write until then, by the offset in ticks."""
    evidence: Any = None
    files: int | None = None
    """In a file, the number of the evidence's files."""


class RequestLog:
    def __init__(self) -> None:
        self.by_tick: defaultdict[int, list[LoggedRequest]] = defaultdict(list)
        self.swaps: list[tuple[int, Any]] = []
        """The tick on which each new brain came into a slot, and its `SlotSpec`."""

    def refuse(self, tick: int, slot: str, cause: str) -> None:
        """The game has refused what landed for `slot` on this tick."""
        for entry in self.by_tick.get(tick, ()):
            if entry.slot == slot and entry.outcome == "applied":
                entry.outcome, entry.cause = "refused", cause

    def rewind(self, tick: int, slot: str) -> None:
        """Forget a slot's entries from `tick` on, since those ticks will be played again."""
        for at, entries in self.by_tick.items():
            if at >= tick:
                entries[:] = [entry for entry in entries if entry.slot != slot]


def answer_data(answer: Any) -> dict[str, Any]:
    """The parts of a decision that are not empty, as plain data of a bounded size."""
    if isinstance(answer, ValidatedDecision):
        plan = answer.plan
        steps = [(step.action, step.arguments) for step in plan.steps[:MAX_VALUES]] if plan else None
        writes = dict(itertools.islice(writes_by_path(answer.set), MAX_VALUES + 1))
        answer = Decision(writes, steps, answer.restart)
    if not isinstance(answer, Decision):
        return {} if answer is None else {"value": abridged(answer)}
    parts = {"set": answer.set, "plan": answer.plan, "restart": answer.restart, "chunk": answer.chunk}
    shown = {name: abridged(part) for name, part in parts.items() if part is not None}
    return {name: part for name, part in shown.items() if part or name == "plan"}


def abridged(value: Any, values: int = MAX_VALUES) -> Any:
    """Any value as JSON holds it. What follows the first so many `values` is replaced by "..."."""
    left = values

    def convert(held: Any, depth: int) -> Any:
        nonlocal left
        left -= 1
        if held is None or type(held) is bool:
            return held
        if type(held) is float:
            return held if math.isfinite(held) else str(held)
        if type(held) is int:
            return held if abs(held) < 2**63 else f"<integer of {held.bit_length()} bits>"
        if type(held) is str:
            return held[:MAX_TEXT].encode(errors="replace").decode() + "..." * (len(held) > MAX_TEXT)
        if depth > _MAX_DEPTH:
            return "..."
        if is_array(held):
            return convert(held.tolist(), depth) if held.size <= left else f"<array of shape {held.shape}>"
        if isinstance(held, Mapping):
            keys = itertools.takewhile(lambda _: left > 0, held)
            pairs = {str(convert(key, depth + 1)): convert(held[key], depth + 1) for key in keys}
            return pairs | {"...": "..."} if len(pairs) < len(held) else pairs
        if isinstance(held, list | tuple | Set):
            items = [convert(one, depth + 1) for one in itertools.takewhile(lambda _: left > 0, held)]
            return items + ["..."] * (len(items) < len(held))
        try:
            return convert(jsonable(held), depth + 1)
        except Exception:
            return f"<{type(held).__name__}>"

    return convert(value, 0)


def in_words(data: Any) -> str:
    """Abridged data in one line, with six digits to a number."""
    if isinstance(data, dict):
        return "{" + ", ".join(f"{key}: {in_words(held)}" for key, held in data.items()) + "}"
    if isinstance(data, list):
        return f"[{', '.join(map(in_words, data))}]"
    return f"{data:.6g}" if type(data) is float else str(data)


def reading_in_words(data: Any) -> str:
    """Like `in_words`, but a long list of lists gets a line for each, in which a boolean is # or a dot."""
    text = in_words(data)
    if len(text) < 80 or type(data) is not list or not all(type(row) is list for row in data):
        return text
    flags = all(type(cell) is bool for row in data for cell in row)
    rows = ("".join(".#"[cell] for cell in row) if flags else in_words(row) for row in data)
    return "".join(f"\n  {index:>2}: {row}" for index, row in enumerate(rows))


def answer_in_words(answer: Mapping[str, Any]) -> list[str]:
    """`answer_data` as lines: one for each write, each step of its plan and each step of its chunk."""
    lines = []
    for part, held in answer.items():
        if part == "set" and isinstance(held, dict):
            lines += [f"{name} = {in_words(value)}" for name, value in held.items()]
        elif part == "chunk" and isinstance(held, dict):
            lines += [f"chunk +{offset}: {in_words(writes)}" for offset, writes in held.items()]
        elif part == "plan" and isinstance(held, list):
            steps = (
                " ".join(map(in_words, filter(None, one))) if type(one) is list else in_words(one)
                for one in held
            )
            lines += [f"plan {number}: {step}" for number, step in enumerate(steps, 1)] or ["cancel the plan"]
        else:
            lines.append("restart the plan" if part == "restart" else f"{part}: {in_words(held)}")
    return lines or ["no change"]
