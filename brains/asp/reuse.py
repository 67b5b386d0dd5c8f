"""`ground: auto`: ground afresh until the facts repeat, and then reuse one ground program while that is cheaper.

Every choice here follows from counts and never from a clock, so the same facts always take the same way.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import clingo
from clingo.ast import ASTType

from . import native
from .grounding import (
    OWN_ATOMS,
    FreshGrounder,
    GroundProgram,
    begin_step,
    free_atoms,
    open_control,
    true_or_free_externals,
)
from .history import FactHistory
from .intervals import SUMS, assigned
from .joins import join_growth
from .native import SolveResult
from .program import LogicProgram
from .syntax import Signature

FIRST_TRIAL_AFTER = 24
"""Percepts that brought nothing new and were still grounded afresh."""
TRIAL_MICROSECONDS_A_RULE = 10
RETRIAL_AFTER = 500
"""As `FIRST_TRIAL_AFTER`, once reuse has turned out to be dearer."""
TRIAL_LASTS = 6
"""Decisions that are grounded afresh while the trial runs on its own thread."""
SAMPLES = 4
MAX_RULES = 50_000
"""Of a fresh ground program. It bounds a trial's time and memory."""
MAX_GROWTH = 8
"""A trial is given up at this many times the rules of a fresh ground program."""
MAX_JOIN_GROWTH = 100_000
"""No trial begins if `join_growth` is above this."""
MAX_NEW_FACTS, MAX_NEW_ATOMS = 100_000, 2_000_000
LEAST_GAIN = 1.3
"""How many times cheaper reuse must be by the estimates, which are rough."""


class _Sample(NamedTuple):
    """One percept, and what a fresh Control made of it."""

    facts: Sequence[int]
    result: SolveResult
    rules: int
    variables: int
    conflicts: int

    @property
    def microseconds(self) -> float:
        """An estimate. Its factors, and those of `_OpenProgram.microseconds`, are fitted to measured times."""
        return 250 + 1.6 * self.rules + _search_microseconds(self.variables, self.conflicts)


class _OpenProgram(NamedTuple):
    """A ground program in which the constant facts are facts, and each changing one has a free atom."""

    control: clingo.Control
    constant: frozenset[int]
    free: dict[int, int]
    renew_after: int
    """A wider program is worth grounding once this many percepts have fallen outside. By then they have cost more."""

    def assumptions(self, facts: Sequence[int]) -> list[int] | None:
        """None unless the program was grounded for these facts."""
        given = set(facts)
        changing = given - self.constant
        if len(given) - len(changing) < len(self.constant) or not changing <= self.free.keys():
            return None
        return [atom if fact in changing else -atom for fact, atom in self.free.items()]

    def microseconds(self, rules: int) -> float:
        """An estimate for the last search."""
        return 100 + 0.11 * rules + _search_microseconds(*_effort(self.control))


class _RuleCounter(clingo.Observer):
    """Ends a grounding that exceeds `most` rules. Only an exception from a callback can do that."""

    def __init__(self, most: int) -> None:
        self.rules, self.most = 0, most

    def rule(self, *_: Any) -> None:
        self.rules += 1
        if self.rules > self.most:
            raise RuntimeError("too many rules")

    def weight_rule(self, *_: Any) -> None:
        self.rule()


class AdaptiveGrounder(FreshGrounder):
    """If `repeatable`, a decision waits for a trial that is due. Otherwise it goes ahead without."""

    def __init__(self, program: LogicProgram, example: Sequence[str] = (), repeatable: bool = True) -> None:
        self._repeatable = repeatable
        self._open: _OpenProgram | None = None
        self._used: clingo.Control | None = None
        self._trial: tuple[Future[_OpenProgram | None], _RuleCounter] | None = None
        self._new_facts = self._new_atoms = 0
        super().__init__(program, example)
        self.reset()

    @staticmethod
    def suits(program: LogicProgram) -> bool:
        """Whether leaving facts open keeps the program's meaning, and its grounding can be stopped in time."""
        # A #heuristic chooses among answer sets, and what a solver has learned would disturb that.
        # An #external loses its value to any rule for it, even to one that needs a fact which does not hold.
        if program.words["heuristic"] or true_or_free_externals(program):
            return False
        if any(atom.rstrip("(") in program.words for atom in OWN_ATOMS):
            return False
        # `S = #sum {...}` over n open atoms has up to 2**n values, which clingo lists before it gives any rule.
        sums = (
            one for rule in program.rules if "#sum" in rule.text for one in rule.find(ASTType.BodyAggregate)
        )
        return not any(one.function in SUMS and assigned(one) for one in sums)

    def spent(self, repeatable: bool) -> bool:
        # A new process breaks ties differently, and the measured size would not choose the same moment twice.
        if repeatable:
            return self._new_facts > MAX_NEW_FACTS or self._new_atoms > MAX_NEW_ATOMS
        return super().spent(repeatable)

    def reset(self) -> None:
        self.close()
        self._history, self._open, self._used = FactHistory(), None, None
        self._levels: set[tuple[int, ...]] = set()
        """The cost levels of each fresh answer so far."""
        self._samples: list[_Sample] = []
        self._until_trial, self._until_verdict = FIRST_TRIAL_AFTER, 0
        self._fresh: tuple[Sequence[int], bool] | None = None
        """The facts that were last grounded afresh, and whether they were expected."""

    def close(self) -> None:
        if self._trial:
            self._trial[1].most, self._trial = 0, None

    def ground_facts(self, facts: Sequence[str], symbols: Sequence[int]) -> GroundProgram:
        expected = self._history.add(symbols, facts)
        self._take_verdict()
        self._begin_step()
        if self._open and (assumptions := self._open.assumptions(symbols)) is not None:
            self._used = self._open.control
            return GroundProgram(self._used, assumptions)
        ground = super().ground_facts(facts, symbols)
        self._fresh = symbols, expected
        return ground

    def accepts(self, ground: GroundProgram, result: SolveResult) -> bool:
        if ground.control is self._used:
            if not result.proven:
                self._open, self._until_trial, self._samples = None, RETRIAL_AFTER, []
            return result.proven
        if not self._fresh:
            return True
        (symbols, expected), self._fresh = self._fresh, None
        if self.parser.parsed > self._new_facts:
            self._new_facts = self.parser.parsed
            self._new_atoms += len(ground.control.symbolic_atoms)
        if result.status in ("optimal", "sat"):
            self._levels.add(tuple(result.priorities))
        if expected and not self._trial:
            self._until_trial -= 1
            if self._until_trial < SAMPLES:
                rules = native.statistic(ground.control, "problem", "lp", "rules")
                self._samples.append(_Sample(symbols, result, rules, *_effort(ground.control)))
            if self._until_trial == 0:
                self._begin_trial()
        return True

    def rest(self) -> None:
        self._begin_step()
        super().rest()

    def _begin_step(self) -> None:
        if self._used:
            begin_step(self._used)
            self._used = None

    def _begin_trial(self) -> None:
        samples, self._samples = self._samples, []
        self._until_trial, self._until_verdict = RETRIAL_AFTER, TRIAL_LASTS
        rules = max(sample.rules for sample in samples)
        # An open program lists every level that any facts would give, so only then is its cost the same list.
        if rules > MAX_RULES or len(self._levels) > 1 or not all(sample.result.proven for sample in samples):
            return
        constant = self._history.constant()
        counters = [fact for sample in samples for fact in sample.facts if fact not in self._history]
        coming = self.parser.parse(list(self._history.counters()))
        changing = list(dict.fromkeys([*self._history.changing(), *counters, *coming]))
        now, possible = _count(samples[-1].facts), _count([*constant, *changing])
        growth = {signature: count / max(now[signature], 1) for signature, count in possible.items()}
        if join_growth(self._program.rules, growth) > MAX_JOIN_GROWTH:
            return
        # clingo's syntax trees are not safe to share between threads, so the Control is made on this one.
        program, counter = self._program.silent(), _RuleCounter(MAX_GROWTH * rules + 3 * len(changing))
        control = open_control(program, self.parser, native.texts(constant), native.texts(changing))
        control.register_observer(counter)
        thread = ThreadPoolExecutor(1, "asp grounding")
        self._trial = thread.submit(_tried, program, control, counter, constant, changing, samples), counter
        thread.shutdown(wait=False)

    def _take_verdict(self) -> None:
        self._until_verdict -= 1
        if self._trial and (self._until_verdict < 0 if self._repeatable else self._trial[0].done()):
            (verdict, _), self._trial = self._trial, None
            if found := verdict.result():
                self._open, self._until_trial = found, found.renew_after


def _tried(
    program: LogicProgram,
    control: clingo.Control,
    counter: _RuleCounter,
    constant: Sequence[int],
    changing: Sequence[int],
    samples: Sequence[_Sample],
) -> _OpenProgram | None:
    """The open program, if it solves the samples to the same cost and more cheaply."""
    configuration: Any = control.configuration
    configuration.solve.solve_limit = str(10 * max(sample.conflicts for sample in samples) + 200)
    fresh = sum(sample.microseconds for sample in samples)
    budget = fresh / LEAST_GAIN
    try:
        program.ground(control)
        free = dict(zip(changing, free_atoms(control), strict=True))
        price = TRIAL_MICROSECONDS_A_RULE * counter.rules * len(samples) / fresh
        found = _OpenProgram(control, frozenset(constant), free, SAMPLES + round(2 * price))
        for sample in samples:
            if (assumptions := found.assumptions(sample.facts)) is None:
                return None
            result, wanted = native.solve(control, assumptions), sample.result
            budget -= found.microseconds(counter.rules)
            same = (result.status, result.cost, result.priorities) == (
                wanted.status,
                wanted.cost,
                wanted.priorities,
            )
            if budget < 0 or not same:
                return None
    except RuntimeError:
        # The program is too large, or facts that never hold together overflow together.
        return None
    return found


def _count(facts: Iterable[int]) -> Counter[Signature]:
    return Counter(("-" * one.negative + one.name, len(one.arguments)) for one in map(native.wrap, facts))


def _search_microseconds(variables: int, conflicts: int) -> float:
    return conflicts * (5 + 0.005 * variables)


def _effort(control: clingo.Control) -> tuple[int, int]:
    """The variables and the conflicts of the last search."""
    return (
        native.statistic(control, "problem", "generator", "vars"),
        native.statistic(control, "solving", "solvers", "conflicts"),
    )
