"""Interval analysis: bounds on the integers that each variable of a program can take, found without grounding.

The bounds may be too wide, and are never too narrow. overflow.py guards the arithmetic that they do not prove safe.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from clingo import Symbol, SymbolType
from clingo.ast import AggregateFunction, ASTType, BinaryOperator, ComparisonOperator, Sign, UnaryOperator

from .syntax import MAX_INT, MIN_INT, Node, Signature, derived, functions, positive_atom

MAX_TUPLES = 2**27
"""More tuples than an aggregate can have in any machine's memory."""
_EXACT_STEPS = 4
"""After an argument has grown this often, its bounds are rounded outwards, so that recursion ends quickly."""
SUMS = (AggregateFunction.Sum, AggregateFunction.SumPlus)


class IntRange(NamedTuple):
    """The bounds of an integer, or of all the integers inside a term such as `f(1,g(2))`."""

    low: int
    high: int

    @property
    def fits(self) -> bool:
        return self.low >= MIN_INT and self.high <= MAX_INT

    @property
    def magnitude(self) -> int:
        return max(abs(self.low), abs(self.high))

    def within(self, other: "IntRange") -> "IntRange":
        return IntRange(max(self.low, other.low), min(self.high, other.high))


ANY = IntRange(MIN_INT, MAX_INT)
Bindings = dict[str, IntRange]
"""The variables that a positive atom or an assignment gives a value."""
_Argument = tuple[Signature, int]


class IntervalAnalysis:
    """Analyses `rules`, which hold no pools, for facts of any predicate whose integers are within `±largest`."""

    def __init__(self, rules: Sequence[Node], constants: Mapping[str, Symbol], largest: int) -> None:
        self._constants = constants
        self._arguments: dict[_Argument, IntRange] = defaultdict(lambda: IntRange(-largest, largest))
        self._read: set[_Argument] = set()
        readers: dict[_Argument, dict[Node, None]] = defaultdict(dict)
        steps: Counter[_Argument] = Counter()
        waiting = dict.fromkeys(rules)
        while waiting:
            batch, waiting = waiting, {}
            for rule in batch:
                self._read.clear()
                heads = list(self._heads(rule))
                for argument in self._read:
                    readers[argument][rule] = None
                for argument, found in heads:
                    old = self._arguments[argument]
                    if (new := hull(old, found.within(ANY))) != old:
                        steps[argument] += 1
                        self._arguments[argument] = (
                            new if steps[argument] <= _EXACT_STEPS else _widened(old, new)
                        )
                        waiting |= readers[argument]

    def bind(self, literals: Sequence[Node], outer: Bindings) -> Bindings:
        """The variables of a body or a condition, where all its literals hold."""
        bound = dict(outer)
        matches = [
            ((signature, index), term)
            for atom in filter(None, map(positive_atom, literals))
            for signature, terms in functions(atom)
            for index, term in enumerate(terms)
        ]
        for argument, term in matches:
            self._read.add(argument)
            _match(term, self._arguments[argument], bound)
        tests = [one.atom for one in literals if one.ast_type is ASTType.Literal and one.sign == Sign.NoSign]
        while True:
            known = len(bound)
            for argument, term in matches:
                self._narrow_offset(term, self._arguments[argument], bound)
            for test in tests:
                if test.ast_type is ASTType.Comparison:
                    self._compare(test, bound)
                elif target := assigned(test):
                    _match(target, self.of_aggregate(test, bound).within(ANY), bound)
            if len(bound) == known:
                return bound

    def of(self, term: Node, bound: Bindings) -> IntRange:
        """The true value of a term, which may not fit. Its operands count as fitting, or else are refused."""
        kind = term.ast_type
        if kind is ASTType.Variable:
            return bound.get(term.name, ANY)
        if kind is ASTType.SymbolicTerm:
            # The literal in -2147483648 has wrapped, and the minus will wrap it back.
            return IntRange(2**31, 2**31) if term.text == str(MIN_INT) else self._of_symbol(term.symbol, True)
        parts = [self.of(child, bound) for child in term.children]
        if kind is ASTType.BinaryOperation:
            return _binary(BinaryOperator(term.operator_type), *parts)
        if kind is ASTType.UnaryOperation:
            low, high = parts[0]
            if term.operator_type == UnaryOperator.Absolute:
                return IntRange(0, parts[0].magnitude)
            complement = term.operator_type == UnaryOperator.Negation
            return IntRange(-high - complement, -low - complement)
        return hull(*parts)

    def of_aggregate(self, aggregate: Node, bound: Bindings) -> IntRange:
        if aggregate.ast_type is ASTType.Aggregate or aggregate.function == AggregateFunction.Count:
            return IntRange(0, MAX_TUPLES)
        weights = [
            self.of(one.terms[0], self.bind(one.condition, bound)) for one in aggregate.elements if one.terms
        ]
        low, high = hull(*weights)
        return (
            hull(IntRange(0, 0), IntRange(low * MAX_TUPLES, high * MAX_TUPLES))
            if aggregate.function in SUMS
            else IntRange(low, high)
        )

    def is_number(self, term: Node) -> bool:
        """Whether a term is surely no name, string or function. Those compare above every number."""
        if term.ast_type is ASTType.SymbolicTerm:
            return bool(self._constants.get(term.text, term.symbol).type is SymbolType.Number)
        if term.ast_type is ASTType.UnaryOperation and term.operator_type == UnaryOperator.Minus:
            return self.is_number(term.argument)
        return term.ast_type in (ASTType.UnaryOperation, ASTType.BinaryOperation, ASTType.Interval)

    def _heads(self, rule: Node) -> Iterator[tuple[_Argument, IntRange]]:
        if heads := derived(rule):
            body = self.bind(rule.body, {})
            for atom, condition in heads:
                bound = self.bind(condition, body) if condition else body
                for signature, terms in functions(atom):
                    yield from (((signature, n), self.of(term, bound)) for n, term in enumerate(terms))

    def _of_symbol(self, symbol: Symbol, may_be_constant: bool = False) -> IntRange:
        if symbol.type is SymbolType.Number:
            return IntRange(symbol.number, symbol.number)
        if symbol.type is not SymbolType.Function:
            return IntRange(0, 0)
        if may_be_constant and symbol.name in self._constants:
            return self._of_symbol(self._constants[symbol.name])
        return hull(*map(self._of_symbol, symbol.arguments))

    def _narrow_offset(self, term: Node, argument: IntRange, bound: Bindings) -> None:
        """In `p(Y-1)`, the bounds of p's argument also bound Y."""
        if term.ast_type is ASTType.BinaryOperation and _name(term.left) in bound:
            inverse = {BinaryOperator.Plus: BinaryOperator.Minus, BinaryOperator.Minus: BinaryOperator.Plus}
            if operator := inverse.get(BinaryOperator(term.operator_type)):
                values = _binary(operator, argument, self.of(term.right, bound))
                if values.fits:
                    _match(term.left, values, bound)

    def _compare(self, comparison: Node, bound: Bindings) -> None:
        terms = [comparison.term, *(guard.term for guard in comparison.guards)]
        for (left, right), guard in zip(pairwise(terms), comparison.guards, strict=True):
            operator = ComparisonOperator(guard.comparison)
            less = operator in (ComparisonOperator.LessThan, ComparisonOperator.LessEqual)
            for one, other, below in ((left, right, less), (right, left, not less)):
                if operator is ComparisonOperator.NotEqual or not other.variables <= bound.keys():
                    continue
                values = self.of(other, bound).within(ANY)
                if operator is ComparisonOperator.Equal:
                    _match(one, values, bound)
                elif _name(one) in bound and self.is_number(other):
                    strict = operator in (ComparisonOperator.LessThan, ComparisonOperator.GreaterThan)
                    side = (
                        IntRange(MIN_INT, values.high - strict)
                        if below
                        else IntRange(values.low + strict, MAX_INT)
                    )
                    _match(one, side, bound)


def assigned(atom: Node) -> Node | None:
    """The `N` of an aggregate such as `N = #count {...}`."""
    if atom.ast_type in (ASTType.BodyAggregate, ASTType.Aggregate):
        for guard in filter(None, (atom.left_guard, atom.right_guard)):
            if guard.comparison == ComparisonOperator.Equal and guard.term.variables:
                term: Node = guard.term
                return term
    return None


def hull(*intervals: IntRange) -> IntRange:
    ends = [end for interval in intervals for end in interval] or [0]
    return IntRange(min(ends), max(ends))


def _name(term: Node) -> str | None:
    return term.name if term.ast_type is ASTType.Variable else None


def _match(pattern: Node, values: IntRange, bound: Bindings) -> None:
    """Bind or narrow each variable that stands in `pattern` outside arithmetic."""
    if pattern.ast_type is ASTType.Variable and pattern.name != "_":
        bound[pattern.name] = bound.get(pattern.name, ANY).within(values)
    elif pattern.ast_type is ASTType.Function:
        for argument in pattern.arguments:
            _match(argument, values, bound)


def _binary(operator: BinaryOperator, a: IntRange, b: IntRange) -> IntRange:
    if operator is BinaryOperator.Plus:
        return IntRange(a.low + b.low, a.high + b.high)
    if operator is BinaryOperator.Minus:
        return IntRange(a.low - b.high, a.high - b.low)
    if operator is BinaryOperator.Multiplication:
        return hull(*(IntRange(x * b.low, x * b.high) for x in a))
    if operator is BinaryOperator.Power:
        # Any base from 2 on has left 64 bits by the exponent 64.
        size = max(a.magnitude, 1) ** min(max(b.high, 0), 64)
        exact = a.low == a.high > 0 and 0 <= b.low == b.high <= 64
        return IntRange(size if exact else 0 if a.low >= 0 else -size, size)
    if operator is BinaryOperator.Division:
        size = a.magnitude // max(b.low, -b.high, 1)
    elif operator is BinaryOperator.Modulo:
        size = min(a.magnitude, b.magnitude)
    else:
        size = (1 << max(a.magnitude, b.magnitude).bit_length()) - (min(a.low, b.low) >= 0)
    return IntRange(0 if min(a.low, b.low) >= 0 else -size, size).within(ANY)


def _widened(old: IntRange, new: IntRange) -> IntRange:
    def rounded(end: int) -> int:
        return int(math.copysign(2 << abs(end).bit_length(), end))

    low, high = (end if end == before else rounded(end) for before, end in zip(old, new, strict=True))
    return IntRange(low, high).within(ANY)
