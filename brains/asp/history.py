"""Which facts have repeated over a series of percepts, and which will probably come next."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .syntax import MAX_INT

COUNTER_HORIZON = 256
"""How many coming values of a counter are expected."""
_FEW = 16
"""Counters are looked for only among so few new facts."""
_LAST_INTEGER = re.compile(r'([^"]*[(,])(-?\d+)(\)+)')

Template = tuple[str, str]
"""The text of a fact before and after its last argument, which is an integer."""


class _Progression(NamedTuple):
    value: int
    step: int = 0
    confirmed: bool = False


class FactHistory:
    """Facts are clingo's symbols as integers. Those are addresses, so nothing here depends on the order of a set.

    A *counter* is a fact such as `tick(7)`, which is new in each percept and grows by a steady step.
    """

    def __init__(self) -> None:
        self._seen: dict[int, None] = {}
        self._constant: set[int] = set()
        self._progressions: dict[Template, _Progression] = {}

    def __contains__(self, fact: int) -> bool:
        """A counter's facts are not kept."""
        return fact in self._seen

    def add(self, facts: Sequence[int], texts: Sequence[str]) -> bool:
        """Whether these facts were expected: each has been seen or is a counter's next, and no constant is missing."""
        seen, given = self._seen, set(facts)
        pairs = () if given <= seen.keys() else zip(facts, texts, strict=True)
        new = {fact: text for fact, text in pairs if fact not in seen}
        if not seen or len(seen) + len(new) > 4 * len(given) + 256:
            # These facts repeat too little, or the game has moved on.
            self._seen, self._constant, self._progressions = dict.fromkeys(facts), given, {}
            return False
        unexpected = self._without_counters(new) if len(new) <= _FEW else list(new)
        seen.update(dict.fromkeys(unexpected))
        if given >= self._constant:
            return not unexpected
        self._constant &= given
        return False

    def constant(self) -> list[int]:
        """The facts of every percept so far."""
        return [fact for fact in self._seen if fact in self._constant]

    def changing(self) -> list[int]:
        """The facts of some percepts, without the counters."""
        return [fact for fact in self._seen if fact not in self._constant]

    def counters(self) -> Iterator[str]:
        """The text of each counter's present and coming facts."""
        for (before, after), (value, step, confirmed) in self._progressions.items():
            for coming in range(value, value + step * COUNTER_HORIZON, step) if confirmed else ():
                if abs(coming) <= MAX_INT:
                    yield f"{before}{coming}{after}"

    def _without_counters(self, new: Mapping[int, str]) -> list[int]:
        others, progressions = [], {}
        for fact, text in new.items():
            now = None
            if (parts := _LAST_INTEGER.fullmatch(text)) and (parts[1], parts[3]) not in progressions:
                value, last = int(parts[2]), self._progressions.get((parts[1], parts[3]))
                step = value - last.value if last else 0
                now = _Progression(value, step, bool(last and step and step == last.step))
                progressions[parts[1], parts[3]] = now
            if not (now and now.confirmed):
                others.append(fact)
        self._progressions = progressions
        return others
