"""Likely mistakes in a program, found without grounding it."""

from collections.abc import Iterator

from clingo import SymbolType, ast

from loopengine.plugin import suggest

from .answers import PLAN_ATOMS, Answers
from .facts import Facts
from .program import Program, Signature, nodes

_Type = ast.ASTType


def likely_mistakes(program: Program, facts: Facts, answers: Answers) -> Iterator[str]:
    derived: set[Signature] = set()
    used: dict[Signature, int] = {}
    for statement in program.statements:
        if statement.ast_type is _Type.Defined:
            derived.add(("-" * (not statement.positive) + statement.name, statement.arity))
        if statement.ast_type is _Type.ShowTerm:
            derived.update(_signatures(statement.term))
        derived.update(signature for atom in _heads(statement) for signature in _signatures(atom.symbol))
        for node in nodes(statement):
            if node.ast_type is _Type.SymbolicAtom:
                for signature in _signatures(node.symbol):
                    used.setdefault(signature, statement.location.begin.line)
    supplied = derived | facts.signatures
    # With no annotation and no first element, nothing tells what such a sensor's atoms will be.
    unknown = tuple(place.signature[0] for place in facts.places if place.unknown)
    for (name, arity), line in used.items():
        if (name, arity) not in supplied and not name.startswith(unknown):
            hint = suggest(f"{name}/{arity}", sorted(f"{n}/{a}" for n, a in supplied))
            where = program.source.place(line)
            yield f"{where}: {name}/{arity} is used, but no sensor or rule supplies it{hint}"
    if answers.places and not derived & (answers.signatures | PLAN_ATOMS):
        yield f"no rule derives {answers.places[0].written()} or any other answer, so the brain never acts"


def _heads(statement: ast.AST) -> list[ast.AST]:
    """The atoms that a statement can make true."""
    if statement.ast_type is _Type.External:
        return [statement.atom]
    if statement.ast_type is not _Type.Rule:
        return []
    head = statement.head
    if head.ast_type in (_Type.Aggregate, _Type.Disjunction):
        literals = [element.literal for element in head.elements]
    elif head.ast_type is _Type.HeadAggregate:
        literals = [element.condition.literal for element in head.elements]
    else:
        literals = [head] if head.ast_type is _Type.Literal else []
    return [
        one.atom
        for one in literals
        if one.sign == ast.Sign.NoSign and one.atom.ast_type is _Type.SymbolicAtom
    ]


def _signatures(term: ast.AST) -> list[Signature]:
    if term.ast_type is _Type.Function:
        return [(term.name, len(term.arguments))]
    if term.ast_type is _Type.Pool:
        return [signature for one in term.arguments for signature in _signatures(one)]
    if term.ast_type is _Type.UnaryOperation:
        return [(f"-{name}".removeprefix("--"), arity) for name, arity in _signatures(term.argument)]
    if term.ast_type is _Type.SymbolicTerm and term.symbol.type is SymbolType.Function:
        return [(term.symbol.name, len(term.symbol.arguments))]
    return []
