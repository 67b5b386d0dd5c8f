"""Bulk calls into clingo's C API, on symbols as the plain integers that it knows them by.

The Python API wraps every symbol in an object and every call in three more. For a few hundred facts that
costs more than grounding them. This is the only module that touches clingo's private names.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import clingo
from clingo import _internal, ast

T = TypeVar("T")
MAX_CACHED = 20_000
_lib: Any = vars(_internal)["_lib"]
_ffi: Any = vars(_internal)["_ffi"]
_check: Callable[[bool], None] = _internal._handle_error

wrap: Callable[[int], clingo.Symbol] = clingo.Symbol


class Cache(dict[int, T]):
    """What `work` makes of each symbol. It forgets everything when full, so its memory is bounded."""

    def __init__(self, work: Callable[[clingo.Symbol], T]) -> None:
        self._work = work

    def __missing__(self, symbol: int) -> T:
        if len(self) >= MAX_CACHED:
            self.clear()
        self[symbol] = made = self._work(wrap(symbol))
        return made


class Symbols:
    """Turns ground atoms from text into symbols. It uses the term parser, which knows no rules."""

    def __init__(self, refused: re.Pattern[str] | None = None) -> None:
        self._refused = refused
        self._known: dict[str, int] = {}

    def parse(self, atoms: Sequence[str]) -> list[int]:
        """Raises RuntimeError or ValueError unless each text is one term in which `refused` finds nothing."""
        known = self._known
        if len(known) >= MAX_CACHED:
            known.clear()
        if new := [atom for atom in atoms if atom not in known]:
            text = f"({','.join(new)},)"
            if self._refused and self._refused.search(text):
                raise ValueError("not plain atoms")
            together: Any = clingo.parse_term(text)
            parts, size = _ffi.new("clingo_symbol_t**"), _ffi.new("size_t*")
            _check(_lib.clingo_symbol_arguments(together._rep, parts, size))
            if size[0] != len(new):
                raise ValueError("not a list of atoms")
            known.update(zip(new, _ffi.unpack(parts[0], size[0]), strict=True))
        return [known[atom] for atom in atoms]


def add_statements(control: clingo.Control, statements: Iterable[Any]) -> None:
    builder: Any = ast.ProgramBuilder(control)
    add, handle = _lib.clingo_program_builder_add, builder._rep
    with builder:
        for statement in statements:
            if not add(handle, statement._rep):
                _check(False)


def add_facts(control: clingo.Control, symbols: Iterable[int]) -> None:
    symbol, atom, no_body = _ffi.new("clingo_symbol_t*"), _ffi.new("clingo_atom_t*"), _ffi.NULL
    add_atom, add_rule = _lib.clingo_backend_add_atom, _lib.clingo_backend_rule
    backend: Any = control.backend()
    handle = backend._rep
    with backend:
        for symbol[0] in symbols:
            if not (add_atom(handle, symbol, atom) and add_rule(handle, False, atom, 1, no_body, 0)):
                _check(False)


def shown(model: Any) -> list[int]:
    symbols = model.symbols(shown=True)._p_symbols
    return list(_ffi.unpack(symbols, len(symbols)))
