"""Estimates how much open facts would enlarge the joins whose grounding cannot be stopped.

A trial is ended by counting its rules. But clingo gives no rule until it has listed every instance of a condition,
a `#show` term or an `#external`, and five sensors with twenty values each have three million combinations.
"""

from collections.abc import Iterator, Mapping, Sequence

from clingo.ast import ASTType

from .syntax import Node, Signature, derived, functions, positive_atom

_WITHOUT_RULES = (ASTType.ShowTerm, ASTType.External, ASTType.Edge, ASTType.ProjectAtom)
_WITH_ELEMENTS = (ASTType.Aggregate, ASTType.BodyAggregate, ASTType.HeadAggregate, ASTType.Disjunction)


def join_growth(statements: Sequence[Node], growth: Mapping[Signature, float]) -> float:
    """By how many times the worst such join grows, if these predicates have `growth` times as many atoms."""
    joins = [atoms for one in statements for join in _joins(one) if len(atoms := _atoms(join)) > 1]
    if not joins:
        return 1
    growth = _with_derived(statements, growth)
    worst = 1.0
    for atoms in joins:
        product, bound = 1.0, set[str]()
        for atom in atoms:
            # An atom whose variables all have values only filters.
            if not atom.variables <= bound:
                product *= _growth_of(atom, growth)
            bound |= atom.variables - {"_"}
        worst = max(worst, product)
    return worst


def _joins(statement: Node) -> Iterator[Sequence[Node]]:
    if statement.ast_type in _WITHOUT_RULES:
        yield statement.body
    parts = [
        *getattr(statement, "body", ()),
        *([statement.head] if statement.ast_type is ASTType.Rule else ()),
    ]
    for part in parts:
        inner = part.atom if part.ast_type is ASTType.Literal else part
        for one in inner.elements if inner.ast_type in _WITH_ELEMENTS else [inner]:
            element = one.condition if one.ast_type is ASTType.HeadAggregateElement else one
            if element.ast_type in (ASTType.ConditionalLiteral, ASTType.BodyAggregateElement):
                yield element.condition


def _with_derived(statements: Sequence[Node], given: Mapping[Signature, float]) -> dict[Signature, float]:
    """A derived predicate is taken to grow like the fastest of the atoms that give it a variable."""
    sources = [
        (signature, source)
        for rule in statements
        if rule.ast_type is ASTType.Rule
        for head, condition in derived(rule)
        for source in _atoms([*rule.body, *condition])
        if head.variables & source.variables
        for signature, _ in functions(head)
    ]
    growth, before = dict(given), None
    while growth != before:
        before = dict(growth)
        for signature, source in sources:
            growth[signature] = max(growth.get(signature, 1), _growth_of(source, growth))
    return growth


def _atoms(literals: Sequence[Node]) -> list[Node]:
    return [atom for literal in literals if (atom := positive_atom(literal))]


def _growth_of(atom: Node, growth: Mapping[Signature, float]) -> float:
    return max((growth.get(signature, 1) for signature, _ in functions(atom)), default=1)
