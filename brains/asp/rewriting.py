"""Rewrites statements so that an answer set shows which constraints it violates and what each weak one costs.

Each new atom has the number of its statement first:

| atom | holds |
| --- | --- |
| `__violated(N,Values)` | where a constraint, or a bound of a choice, is broken. `Values` are its global variables |
| `__cost(N,Weight,Level,Terms)` | where a weak constraint applies |
| `__on(N)` | an external atom that switches a rule on |
| `__output(Term)` | for each atom or term of which an answer is made |
"""

from collections.abc import Iterable, Sequence

from clingo import Control, ast
from clingo.ast import ASTType, Sign

from .syntax import Node, Signature, parse

_NEGATED = {
    Sign.NoSign: Sign.Negation,
    Sign.Negation: Sign.DoubleNegation,
    Sign.DoubleNegation: Sign.Negation,
}
_AGGREGATES = (ASTType.Aggregate, ASTType.BodyAggregate, ASTType.HeadAggregate)


def rule(head: str, body: Iterable[ast.AST]) -> ast.AST:
    return parse(f"{head} :- #true.")[0].original.update(body=list(body))


def global_variables(parts: Iterable[Node]) -> list[str]:
    """The named variables of a rule's head and literals, without those that are local to a condition."""
    found: set[str] = set()
    for part in parts:
        inner = part.atom if part.ast_type is ASTType.Literal else part
        if inner.ast_type in _AGGREGATES:
            found.update(*(guard.variables for guard in (inner.left_guard, inner.right_guard) if guard))
        elif inner.ast_type is not ASTType.ConditionalLiteral:
            found |= inner.variables
    return sorted(found - {"_"})


def tuple_of(terms: Sequence[str]) -> str:
    return f"({''.join(f'{term},' for term in terms)})"


def restricts(statement: Node) -> bool:
    """Whether a statement is a constraint, or a choice with a bound. Either can only rule answer sets out."""
    if statement.ast_type is not ASTType.Rule:
        return False
    head = statement.head
    if head.ast_type is ASTType.Literal:
        return bool(head.sign != Sign.NoSign or head.atom.ast_type is not ASTType.SymbolicAtom)
    return head.ast_type in _AGGREGATES and bool(head.left_guard or head.right_guard)


def relaxed(number: int, statement: Node) -> list[ast.AST]:
    """For a statement that `restricts`: the same without its restriction, which derives `__violated` instead."""
    head, kept = statement.head.original, []
    if head.ast_type is ASTType.Literal:
        broken = head.update(sign=_NEGATED[Sign(head.sign)])
    else:
        kept = [statement.original.update(head=head.update(left_guard=None, right_guard=None))]
        if head.ast_type is ASTType.HeadAggregate:
            elements = [
                ast.BodyAggregateElement(one.terms, [one.condition.literal, *one.condition.condition])
                for one in head.elements
            ]
            head = ast.BodyAggregate(
                head.location, head.left_guard, head.function, elements, head.right_guard
            )
        broken = ast.Literal(head.location, Sign.Negation, head)
    values = tuple_of(global_variables([statement.head, *statement.body]))
    return [*kept, rule(f"__violated({number},{values})", [*statement.original.body, broken])]


def switchable(number: int, statement: Node) -> list[ast.AST]:
    external, holder = parse(f"#external __on({number}). [free] :- __on({number}).")
    return [
        external.original,
        statement.original.update(body=[*statement.original.body, *holder.original.body]),
    ]


def traced(number: int, statement: Node) -> list[ast.AST]:
    """The rule that derives `__cost` for a weak constraint, or `__output` for a `#show` of a term."""
    if statement.ast_type is ASTType.Minimize:
        terms = tuple_of([term.text for term in statement.terms])
        head = f"__cost({number},{statement.weight.text},{statement.priority.text},{terms})"
        return [rule(head, statement.original.body)]
    if statement.ast_type is ASTType.ShowTerm:
        return [rule(f"__output({statement.term.text})", statement.original.body)]
    return []


def output_rules(signatures: Iterable[Signature]) -> str:
    atoms = (f"{name}({','.join(f'A{n}' for n in range(arity))})" for name, arity in sorted(signatures))
    return "\n".join(f"__output({atom}) :- {atom}." for atom in atoms)


def load(control: Control, statements: Iterable[ast.AST], text: str = "") -> None:
    """Add statements and further text to a Control, and ground it."""
    with ast.ProgramBuilder(control) as builder:
        for statement in statements:
            builder.add(statement)
    control.add(text)
    control.ground()
