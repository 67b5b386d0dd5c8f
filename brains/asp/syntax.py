"""clingo's syntax trees (`clingo.ast`), and the questions that the other modules ask of them."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from clingo import MessageCode, SymbolType, ast
from clingo.ast import ASTType

Signature = tuple[str, int]
"""A predicate's name, with `-` in front if it is classically negated, and its arity."""
MAX_INT = 2**31 - 1
MIN_INT = -(2**31)
STRING = r'"(?:[^"\\\n]|\\["\\n])*+"'
_DATA = re.compile(
    rf"-?[a-z](?:[(),;]|(?<=[(,;.])-(?!-|\()|\.\.|(?<!\w)[a-z0-9]\w*+|(?<=\w)\w++|{STRING})*+\."
)
LONG_INTEGER = re.compile(r"0x[0-9a-fA-F]{8,}|0o[0-7]{11,}|0b[01]{32,}|[1-9][0-9]{9,}")
_CHILD_KEYS: dict[ASTType, list[str]] = {}


class Node:
    """A node of `clingo.ast` that remembers its attributes, since clingo takes microseconds to read each one."""

    def __init__(self, original: ast.AST) -> None:
        self.original = original

    def __getattr__(self, key: str) -> Any:
        value = getattr(self.original, key)
        if isinstance(value, ast.AST):
            value = Node(value)
        elif isinstance(value, ast.ASTSequence):
            value = [Node(one) for one in value]
        setattr(self, key, value)
        return value

    @cached_property
    def text(self) -> str:
        """The node as clingo prints it."""
        return str(self.original)

    @property
    def line(self) -> int:
        return int(self.location.begin.line)

    @property
    def is_data(self) -> bool:
        return is_data(self.text)

    @property
    def keys(self) -> list[str]:
        """The attributes that hold a child, a list of children, or None."""
        if self.ast_type not in _CHILD_KEYS:
            _CHILD_KEYS[self.ast_type] = self.original.child_keys
        return _CHILD_KEYS[self.ast_type]

    @cached_property
    def children(self) -> list["Node"]:
        held = [getattr(self, key) or [] for key in self.keys]
        return [child for one in held for child in (one if isinstance(one, list) else [one])]

    def find(self, kind: ASTType) -> Iterator["Node"]:
        """The nodes of one type in this tree, from left to right."""
        waiting = [self]
        while waiting:
            if (node := waiting.pop()).ast_type is kind:
                yield node
            waiting += reversed(node.children)

    @property
    def depth(self) -> int:
        level, depth = [self], 0
        while level := [child for node in level for child in node.children]:
            depth += 1
        return depth

    @cached_property
    def variables(self) -> set[str]:
        return {node.name for node in self.find(ASTType.Variable)}


def is_data(printed: str) -> bool:
    """Whether a statement, as clingo prints it, is a fact with no variable or arithmetic."""
    return bool(_DATA.fullmatch(printed))


def parse(
    text: str, line: int = 1, logger: Callable[[MessageCode, str], None] = lambda *_: None
) -> list[Node]:
    """The statements of `text`, which starts on `line`, or RuntimeError. Beware that clingo follows `#include`."""
    found: list[ast.AST] = []
    ast.parse_string("\n" * (line - 1) + text, found.append, logger=logger)
    # clingo begins every text with `#program base.`
    return [Node(statement) for statement in found[1:]]


def masked(text: str) -> str:
    """`text` made safe to parse, with every character in its place and every error kept.

    `#include "FILE".` becomes a `#show` of the file's name, so clingo opens no file. Characters outside ASCII
    become backticks: clingo quotes half of one in its messages, and its Python binding then ends the process.
    """
    ascii_only = text if text.isascii() else re.sub("[^\0-\x7f]", "`", text)
    return ascii_only.replace("#include", "#show   ").replace("\0", "`")


def parse_term(text: str) -> Node:
    """The tree of one term that the user wrote outside a program, or ValueError. Column 1 is the term's start."""
    try:
        (statement,) = parse(f"#show\n{masked(text)}\n.")
        if statement.ast_type is ASTType.ShowTerm and not statement.body and "\0" not in text:
            term: Node = statement.term
            if not any(wrapped_integers(term, [b"", *masked(text).encode().split(b"\n")])):
                return term
    except (RuntimeError, ValueError):
        pass
    raise ValueError(f'{text[:80]!r} is not a clingo term (32-bit integers, lower_case names, "strings")')


def exceeds_32_bits(digits: str, negated: bool = False) -> bool:
    return len(digits) > 40 or int(digits, 0) > MAX_INT + negated


def wrapped_integers(root: Node, lines: list[bytes], first_line: int = 1) -> Iterator[tuple[int, str]]:
    """The line and the digits of each integer literal that clingo has wrapped. `lines` are the parsed text's."""
    negated = {id(one.argument) for one in root.find(ASTType.UnaryOperation) if one.text[0] == "-"}
    for node in root.find(ASTType.SymbolicTerm):
        if node.symbol.type is SymbolType.Number:
            begin, end = node.location
            digits = lines[begin.line - first_line][begin.column - 1 : end.column - 1].decode()
            # A missing priority is a 0 that stands at the place of the weight.
            if LONG_INTEGER.fullmatch(digits) and exceeds_32_bits(digits, id(node) in negated):
                yield begin.line, digits


def unpooled(statement: Node) -> list[Node]:
    """The statements that one with pools such as `p(1;2)` stands for."""
    # clingo prints a space after every other semicolon.
    has_pool = ";" in statement.text.replace("; ", "")
    return [Node(one) for one in statement.original.unpool()] if has_pool else [statement]


def functions(term: Node, sign: str = "") -> Iterator[tuple[Signature, list[Node]]]:
    """The signature and the arguments of each atom that a term stands for. A pool stands for several."""
    if term.ast_type is ASTType.Function:
        yield (sign + term.name, len(term.arguments)), term.arguments
    elif term.ast_type is ASTType.Pool:
        for one in term.arguments:
            yield from functions(one, sign)
    elif term.ast_type is ASTType.UnaryOperation:
        yield from functions(term.argument, "" if sign else "-")
    elif term.ast_type is ASTType.SymbolicTerm and term.symbol.type is SymbolType.Function:
        yield (sign + term.symbol.name, 0), []


def positive_atom(literal: Node) -> Node | None:
    """The term of a literal that is a plain atom with no `not`."""
    is_positive = literal.ast_type is ASTType.Literal and literal.sign == ast.Sign.NoSign
    return literal.atom.symbol if is_positive and literal.atom.ast_type is ASTType.SymbolicAtom else None


def derived(statement: Node) -> list[tuple[Node, list[Node]]]:
    """The term of each atom that a statement can make true or show, with that atom's own condition."""
    if statement.ast_type is ASTType.External:
        return [(statement.atom.symbol, [])]
    if statement.ast_type is ASTType.ShowTerm:
        return [(statement.term, [])]
    if statement.ast_type is not ASTType.Rule:
        return []
    head = statement.head
    elements = () if head.ast_type is ASTType.Literal else head.find(ASTType.ConditionalLiteral)
    literals = [(one.literal, one.condition) for one in elements] or [(head, [])]
    return [(atom, condition) for literal, condition in literals if (atom := positive_atom(literal))]
