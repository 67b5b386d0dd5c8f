"""Bulk calls into clingo's C API, on symbols as the plain integers that it knows them by.

The Python API wraps every symbol in an object and every call in three more. For a few hundred facts that
costs more than grounding them. This is the only module that touches clingo's private names.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import clingo
from clingo import _internal

from .source import STRING

T = TypeVar("T")
MAX_CACHED = 20_000
_lib: Any = vars(_internal)["_lib"]
_ffi: Any = vars(_internal)["_ffi"]
_check: Callable[[bool], None] = _internal._handle_error

_BASE_NAME = _ffi.new("char[]", b"base")
_BASE = _ffi.new("clingo_part_t*", {"name": _BASE_NAME})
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
    """Turns ground atoms from text into symbols. It uses the term parser, which knows no rules.

    A name among the arguments that is one of `constants` becomes its value, as it would in a file of facts.
    """

    def __init__(self, constants: Mapping[str, str], refused: Callable[[str], bool] | None = None) -> None:
        self._constants, self._refused = constants, refused
        # A pattern that starts with the name is many times faster than one that starts by looking behind.
        names = "|".join(rf"{name}(?<=[(,\s-]{name})" for name in constants)
        name = rf"({names})(?:\(\))?(?=\s*[),-])"
        self._any_constant, self._constant = re.compile(name), re.compile(f"{STRING}|{name}")
        self._known: dict[str, int] = {}

    def parse(self, atoms: Sequence[str]) -> list[int]:
        """Raises RuntimeError or ValueError unless each text is one term, and none is `refused`."""
        known = self._known
        if len(known) >= MAX_CACHED:
            known.clear()
        if new := [atom for atom in atoms if atom not in known]:
            text = f"({','.join(new)},)"
            if self._refused and self._refused(text):
                raise ValueError("not plain atoms")
            if self._constants and self._any_constant.search(text):
                text = f"({','.join(map(self._substituted, new))},)"
            together: Any = clingo.parse_term(text)
            parts, size = _ffi.new("clingo_symbol_t**"), _ffi.new("size_t*")
            _check(_lib.clingo_symbol_arguments(together._rep, parts, size))
            if size[0] != len(new):
                raise ValueError("not a list of atoms")
            known.update(zip(new, _ffi.unpack(parts[0], size[0]), strict=True))
        return [known[atom] for atom in atoms]

    def _substituted(self, atom: str) -> str:
        return self._constant.sub(lambda at: f"({self._constants[at[1]]})" if at[1] else at[0], atom)


class Solved(NamedTuple):
    """How a solve call ended. `symbols` are the shown ones of its last answer set, if it found any."""

    exhausted: bool
    interrupted: bool
    symbols: list[int] | None
    cost: list[int]
    priorities: list[int]
    """The level of each cost."""


def texts(symbols: Sequence[int]) -> list[str]:
    """`str` of each symbol. They are printed as one tuple, parted by a name that no other symbol can hold."""
    if len(symbols) < 4:
        return [str(wrap(symbol)) for symbol in symbols]
    parts = [_made("clingo_symbol_t", _lib.clingo_symbol_create_id, b"\n", True)] * (2 * len(symbols) + 1)
    parts[1::2] = symbols
    together = _made("clingo_symbol_t", _lib.clingo_symbol_create_function, b"", parts, len(parts), True)
    return str(wrap(together))[3:-3].split(",\n,")


def add_statements(control: Any, statements: Iterable[Any]) -> None:
    builder = _made("clingo_program_builder_t*", _lib.clingo_program_builder_init, control._rep)
    _check(_lib.clingo_program_builder_begin(builder))
    _check(all(map(_lib.clingo_program_builder_add, repeat(builder), [one._rep for one in statements])))
    _check(_lib.clingo_program_builder_end(builder))


def add_facts(control: Any, symbols: Iterable[int]) -> None:
    symbol, atom, no_body = _ffi.new("clingo_symbol_t*"), _ffi.new("clingo_atom_t*"), _ffi.NULL
    add_atom, add_rule = _lib.clingo_backend_add_atom, _lib.clingo_backend_rule
    backend = _made("clingo_backend_t*", _lib.clingo_control_backend, control._rep)
    _check(_lib.clingo_backend_begin(backend))
    for symbol[0] in symbols:
        if not (add_atom(backend, symbol, atom) and add_rule(backend, False, atom, 1, no_body, 0)):
            _check(False)
    _check(_lib.clingo_backend_end(backend))


def ground(control: Any) -> None:
    _check(_lib.clingo_control_ground(control._rep, _BASE, 1, _ffi.NULL, _ffi.NULL))


def solve(control: Any, assumptions: Sequence[int], first_only: bool = False) -> Solved:
    """Search with no callback, so that it never waits for the interpreter."""
    mode = _lib.clingo_solve_mode_yield if first_only else 0
    given = control._rep, mode, list(assumptions), len(assumptions), _ffi.NULL, _ffi.NULL
    handle = _made("clingo_solve_handle_t*", _lib.clingo_control_solve, *given)
    try:
        model = _made("clingo_model_t*", _lib.clingo_solve_handle_model, handle) if first_only else None
        ending = 0 if model else _made("clingo_solve_result_bitset_t", _lib.clingo_solve_handle_get, handle)
        model = model or _made("clingo_model_t*", _lib.clingo_solve_handle_last, handle)
        exhausted = bool(ending & _lib.clingo_solve_result_exhausted)
        interrupted = bool(ending & _lib.clingo_solve_result_interrupted)
        if not model:
            return Solved(exhausted, interrupted, None, [], [])
        shown = model, _lib.clingo_show_type_shown
        symbols = _listed(
            "clingo_symbol_t[]", _lib.clingo_model_symbols_size, _lib.clingo_model_symbols, *shown
        )
        cost = _listed("int64_t[]", _lib.clingo_model_cost_size, _lib.clingo_model_cost, model)
        priorities = (
            _listed("clingo_weight_t[]", _lib.clingo_model_cost_size, _lib.clingo_model_priority, model)
            if cost
            else []
        )
        return Solved(exhausted, interrupted, symbols, cost, priorities)
    finally:
        _check(_lib.clingo_solve_handle_close(handle))


def _made(kind: str, function: Any, *arguments: Any) -> Any:
    """Call a function whose last parameter receives its result."""
    result = _ffi.new(f"{kind}*")
    if not function(*arguments, result):
        _check(False)
    return result[0]


def _listed(kind: str, count: Any, fill: Any, *arguments: Any) -> list[int]:
    size = _made("size_t", count, *arguments)
    array = _ffi.new(kind, size)
    _check(fill(*arguments, array, size))
    return list(array)
