"""Makes clingo report arithmetic that leaves 32 bits, which it would otherwise wrap in silence.

A term T that might overflow becomes `T*(0**(TEST&-2147483648))`, where TEST is negative exactly if T overflows.
The factor is then 0**0, which is 1, or else 0 to a negative power, which clingo logs as undefined with its line.
Terms that intervals.py proves safe stay as they are, so most programs ground exactly as they were written.
"""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from clingo import Symbol, ast
from clingo.ast import ASTType, BinaryOperator, UnaryOperator

from .intervals import SUMS, Bindings, IntervalAnalysis, assigned
from .syntax import MAX_INT, MIN_INT, Node, parse, positive_atom, unpooled

SUM_OVERFLOWED = "__sum_overflowed"
"""A `#sum` is no term, so a rule of its own derives this atom, with the line, if the sum leaves 32 bits."""
_OPERATOR = re.compile(r"[+*|]|(?<!:)-|#sum")
_SIZES = (2, 4, 7)
_TO_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_ARITHMETIC = (ASTType.BinaryOperation, ASTType.UnaryOperation)
_MODULAR = (BinaryOperator.Plus, BinaryOperator.Minus, BinaryOperator.Multiplication)
_SIGNS = {BinaryOperator(n): sign for n, sign in enumerate(["^", "?", "&", "+", "-", "*", "/", "\\", "**"])}
_ROOTS = {int(MAX_INT ** (1 / exponent)): exponent for exponent in range(31, 1, -1)}
"""For a base above each key, the least exponent at which the power overflows."""


def integer_bound(text: str) -> int:
    """A bound on the integers in `text`. It has one of four values, so a program is analysed at most four times."""
    zeros = text.encode().translate(_TO_ZEROS)
    return next((10**digits - 1 for digits in _SIZES if b"0" * (digits + 1) not in zeros), MAX_INT + 1)


def reports_overflow(message: str) -> bool:
    """Whether a message of clingo's comes from a guard."""
    term = message.partition("\n")[2].strip()
    return term.startswith("(0**") and term.rstrip(")").endswith("2147483648")


def guarded(
    statements: Sequence[Node], constants: Mapping[str, Symbol], largest: int
) -> dict[Node, list[ast.AST]]:
    """What replaces each statement that might overflow, given facts whose integers are within `±largest`."""
    risky = [one for one in statements if _may_compute(one)]
    if not risky:
        return {}
    rules = {one: unpooled(one) for one in statements}
    analysis = IntervalAnalysis(list(itertools.chain(*rules.values())), constants, largest)
    replaced = {}
    for statement in risky:
        guards = [_GuardWriter(analysis, rule) for rule in rules[statement]]
        if any(one.needed for one in guards):
            replaced[statement] = [rule for one in guards for rule in one.statements]
    return replaced


class _GuardWriter:
    """Rewrites one statement. New parts are written as text and parsed, on the line of the part they guard."""

    def __init__(self, analysis: IntervalAnalysis, statement: Node) -> None:
        self._analysis = analysis
        self._ranges: dict[Node, str] = {}
        rewritten, *more = statement.original, *self._sum_guards(statement)
        if statement.ast_type is ASTType.Definition:
            # clingo evaluates a constant only where it is used, so a rule that never holds evaluates it here.
            if text := self._guarded_text(statement.value, {}, []):
                more.append(parse(f":- {text} = #sup.", statement.line)[0].original)
        else:
            rewritten = self._rewrite(statement, {}, [])
        self.statements = [rewritten, *more]
        self.needed = bool(more) or rewritten is not statement.original

    def _rewrite(self, node: Node, bound: Bindings, added: list[str]) -> ast.AST:
        """`added` collects literals for the body or condition that `node` is in."""
        if not _may_compute(node):
            return node.original
        kind = node.ast_type
        if kind in _ARITHMETIC and not _is_negated_function(node):
            text = self._guarded_text(node, bound, added)
            return parse(f"#show {text}.", node.line)[0].term.original if text else node.original
        if kind is ASTType.HeadAggregateElement:
            # Its terms belong to the condition of its literal.
            added = []
            terms = [
                self._rewrite(one, self._analysis.bind(node.condition.condition, bound), added)
                for one in node.terms
            ]
            condition = self._rewrite(node.condition, bound, [])
            if condition is node.condition.original and all(
                a is b.original for a, b in zip(terms, node.terms, strict=True)
            ):
                return node.original
            condition = condition.update(
                condition=[*_literals(added, node.terms, False), *condition.condition]
            )
            return node.original.update(terms=terms, condition=condition)
        scope = next((key for key in ("body", "condition") if key in node.keys), None)
        if scope:
            bound, added = self._analysis.bind(getattr(node, scope), bound), []
        changes: dict[str, list[ast.AST] | ast.AST] = {}
        for key in node.keys:
            old = getattr(node, key) or []
            olds = old if isinstance(old, list) else [old]
            news = [self._rewrite(one, bound, added) for one in olds]
            if any(new is not one.original for new, one in zip(news, olds, strict=True)):
                changes[key] = news if isinstance(old, list) else news[0]
        if scope and added:
            kept = changes.get(scope) or getattr(node.original, scope)
            changes[scope] = [*_literals(added, [node], scope == "body"), *kept]
        return node.original.update(**changes) if changes else node.original

    def _guarded_text(self, term: Node, bound: Bindings, added: list[str]) -> str | None:
        """The text of a term with its guard, or None if the term stays as it is."""
        risks = list(self._risks(term, bound))
        if not risks or "_" in term.variables:
            return None
        if term.text[0] == "-" and term.argument.ast_type is ASTType.Variable:
            # -X may negate a name, on which a guard would be undefined, so only the one bad number reaches it.
            added.append(
                f"#count {{ 0**(__N&{MIN_INT}) : __N = {term.argument.name}, __N = {MIN_INT} }} >= 0"
            )
            return None
        # Each copy of a range such as 1..N would take its values apart, so a variable takes them for all.
        for one in term.find(ASTType.Interval):
            self._ranges[one] = f"__Range{len(self._ranges)}"
        for one in term.find(ASTType.Interval):
            added.append(f"{self._ranges[one]} = {self._text(one.left)}..{self._text(one.right)}")
        factor = f"(0**(({'?'.join(self._test(one, bound) for one in risks)})&{MIN_INT}))"
        if term.variables <= bound.keys():
            return f"{self._text(term)}*{factor}"
        # clingo finds X from p(X+1) only if the term stays linear, so the guard becomes a literal beside it.
        added.append(f"{factor} = 1")
        return self._text(term)

    def _risks(self, term: Node, bound: Bindings, cancelled: bool = False) -> Iterator[Node]:
        """The operations that might overflow. Those inside a sum or product that fits cancel out, as in 2**31-1."""
        binary = term.ast_type is ASTType.BinaryOperation
        negation = term.ast_type is ASTType.UnaryOperation and term.operator_type == UnaryOperator.Minus
        modular = negation or (binary and term.operator_type in _MODULAR)
        fits = term.ast_type not in _ARITHMETIC or self._analysis.of(term, bound).fits
        power = binary and term.operator_type == BinaryOperator.Power
        if not fits and not (cancelled and (modular or power)) and (modular or not binary or power):
            yield term
        for child in term.children:
            yield from self._risks(child, bound, modular and (fits or cancelled))

    def _test(self, operation: Node, bound: Bindings) -> str:
        """A term that is negative exactly if the operation overflows, given operands that did not."""
        result = self._text(operation)
        if operation.ast_type is ASTType.UnaryOperation:
            return f"({self._text(operation.argument)}&{result})"
        a, b = self._text(operation.left), self._text(operation.right)
        match BinaryOperator(operation.operator_type):
            case BinaryOperator.Plus:
                return f"(({a}^{result})&({b}^{result}))"
            case BinaryOperator.Minus:
                return f"(({a}^{b})&({a}^{result}))"
            case BinaryOperator.Multiplication:
                return f"({MAX_INT}/(|{a}|+0**(|{a}|&{MAX_INT}))-|{b}|)"
        highest = max(self._analysis.of(operation.right, bound).high, 2)
        return "?".join(f"(({n - 1}-{b})&({root}-|{a}|))" for root, n in _ROOTS.items() if n <= highest)

    def _text(self, term: Node) -> str:
        if term in self._ranges:
            return self._ranges[term]
        if term.ast_type is ASTType.BinaryOperation:
            return f"({self._text(term.left)}{_SIGNS[BinaryOperator(term.operator_type)]}{self._text(term.right)})"
        if term.ast_type is ASTType.UnaryOperation:
            return ["(-{})", "(~{})", "(|{}|)"][int(term.operator_type)].format(self._text(term.argument))
        return "2147483648" if term.text == str(MIN_INT) else str(term.text)

    def _sum_guards(self, statement: Node) -> Iterator[ast.AST]:
        """For each `S = #sum {...}` that might overflow, rules that test the sum where the rest of the body holds."""
        body = statement.body if "#sum" in statement.text and "body" in statement.keys else []
        for literal in body:
            total = literal.atom if literal.ast_type is ASTType.Literal else literal
            target = (
                assigned(total)
                if total.ast_type is ASTType.BodyAggregate and total.function in SUMS
                else None
            )
            if target and not self._analysis.of_aggregate(total, self._analysis.bind(body, {})).fits:
                rest = [one.original for one in _independent(body, literal, target.variables)]
                # clingo takes a bound at the very end of the integers for no bound.
                for test in (f"{MAX_INT - 1} <", f"{MIN_INT + 1} >"):
                    rule = parse(f"{SUM_OVERFLOWED}({literal.line}) :- {test} #sum {{}}.", literal.line)[
                        0
                    ].original
                    exceeds = total.original.update(left_guard=rule.body[0].atom.left_guard, right_guard=None)
                    yield rule.update(body=[*rest, rule.body[0].update(atom=exceeds)])


def _independent(body: list[Node], literal: Node, results: set[str]) -> list[Node]:
    """The rest of a body, without the literals that need the `results` of `literal`, or what follows from them."""
    rest, unknown = [one for one in body if one is not literal], set[str]()
    while True:
        matched = {
            name
            for one in rest
            if positive_atom(one) and not one.variables & unknown
            for name in one.variables
        }
        unknown |= results - matched
        dropped = [one for one in rest if one.variables & unknown]
        if not dropped:
            return rest
        rest = [one for one in rest if one not in dropped]
        results = {name for one in dropped for name in one.variables}


def _literals(texts: list[str], beside: list[Node], aggregates: bool) -> list[ast.AST]:
    """Parses literals on the line of `beside`. A body may hold `aggregates`, and a condition may not."""
    texts = [text for text in texts if aggregates or not text.startswith("#count")]
    if not texts:
        return []
    line = next(beside[0].find(ASTType.Variable), None) or next(beside[0].find(ASTType.SymbolicTerm))
    return [one.original for one in parse(f":- {', '.join(texts)}.", line.line)[0].body]


def _may_compute(node: Node) -> bool:
    """Reading a node's text is quicker than walking its tree."""
    return bool(_OPERATOR.search(node.text))


def _is_negated_function(term: Node) -> bool:
    return term.ast_type is ASTType.UnaryOperation and term.argument.ast_type is ASTType.Function
