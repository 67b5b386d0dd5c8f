"""One slot's program, made ready for each percept in the way that its settings ask."""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

from . import native
from .facts import Facts
from .grounding import MAX_CONTROLS, Afresh, Ground, Once
from .program import Program
from .settings import MAX_DOMAIN, AspSettings

_OFTEN = 20


class Reasoner:
    """Grounds afresh for every percept."""

    def __init__(self, program: Program, facts: Facts) -> None:
        self._facts, self._afresh = facts, Afresh(program)
        self._symbols = native.Symbols(program.constants)
        self.rest()

    def sense(self, readings: Mapping[str, Any]) -> list[str]:
        """All the facts of a percept. Call it before `ground`."""
        self._sensed = self._facts.static + self._facts.of(readings, self._facts.changing)
        return self._sensed

    def ground(self) -> Ground:
        return self._afresh.ground(self._symbols.parse(self._sensed))

    def rest(self) -> None:
        self._afresh.rest()

    def reset(self) -> None:
        """Forget whatever could make a later game differ from a first one."""


class ReusingReasoner(Reasoner):
    """Grounds for the declared domains at the start, and again only for a fact outside them."""

    def __init__(
        self, program: Program, facts: Facts, settings: AspSettings, say: Callable[[str], None]
    ) -> None:
        program.refuse_conditional_externals()
        self._program, self._facts, self._say = program, facts, say
        self._split = [name for name in facts.changing if name in settings.split]
        self._open = [name for name in facts.changing if name not in settings.split]
        self._used, self._widened = False, 0
        self._domain: dict[str, None] = {}
        self._start()

    def sense(self, readings: Mapping[str, Any]) -> list[str]:
        self._readings = readings
        self._fixed = self._facts.static + self._facts.of(readings, self._split)
        self._sensed = self._facts.of(readings, self._open)
        return self._fixed + self._sensed

    def ground(self) -> Ground:
        self._used = True
        if ground := self._once.assume(self._fixed, self._sensed):
            return ground
        self._widen()
        self._once.ground(self._fixed, list(self._domain))
        ground = self._once.assume(self._fixed, self._sensed)
        assert ground
        return ground

    def rest(self) -> None:
        self._once.rest()

    def reset(self) -> None:
        if self._used:
            self._start()

    def _start(self) -> None:
        facts = self._facts
        self._once, self._used, self._widened = Once(self._program), False, 0
        self._domain = dict.fromkeys(facts.domain(facts.examples, self._open))
        self._largest = len(self._domain) + MAX_DOMAIN // 10
        values = [facts.values(facts.roots[name]) or [facts.examples[name]] for name in self._split]
        if math.prod(map(len, values)) > MAX_CONTROLS:
            values = [[facts.examples[name]] for name in self._split]
        for chosen in itertools.product(*values):
            fixed = facts.static + facts.of(dict(zip(self._split, chosen, strict=True)), self._split)
            self._once.ground(fixed, list(self._domain))

    def _widen(self) -> None:
        facts, readings = self._facts, self._readings
        for name in self._open:
            if not all(fact in self._domain for fact in facts.of(readings, [name])):
                self._widened += 1
                if self._widened >= _OFTEN:
                    self._say(
                        f'sensor "{name}" keeps leaving the grounded domain, and each time the program is grounded'
                        " again; declare its domain, or ground afresh"
                    )
        needed = dict.fromkeys(facts.domain(readings, self._open))
        self._domain |= needed
        if len(self._domain) > max(self._largest, 2 * len(needed)):
            self._domain = needed
