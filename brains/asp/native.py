"""Bulk calls into clingo's C API, on symbols as the plain integers that it knows them by.

The Python API wraps every symbol in an object and every call in three more. For a few hundred facts that costs
more than grounding them. This is the only module that touches clingo's private names, and
benchmarks/asp_native.py times each of its functions beside a version on the public API.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import clingo
from clingo import _internal

_lib: Any = vars(_internal)["_lib"]
_ffi: Any = vars(_internal)["_ffi"]
_check: Callable[[bool], None] = _internal._handle_error
wrap: Callable[[int], clingo.Symbol] = clingo.Symbol


class SolveResult(NamedTuple):
    """How a search ended, with the shown symbols of its last answer set.

    `sat` is an answer set with nothing to optimise, or one not proven optimal. `timeout` has none.
    """

    status: Literal["optimal", "sat", "unsat", "timeout"]
    symbols: Sequence[int] = ()
    cost: Sequence[int] = ()
    priorities: Sequence[int] = ()
    """The level of each cost."""
    interrupted: bool = False

    @property
    def proven(self) -> bool:
        return self.status in ("optimal", "unsat") or (self.status == "sat" and not self.cost)


def arguments(symbol: Any) -> list[int]:
    """The arguments of a `clingo.Symbol`."""
    parts, size = _ffi.new("clingo_symbol_t**"), _ffi.new("size_t*")
    _check(_lib.clingo_symbol_arguments(symbol._rep, parts, size))
    return list(_ffi.unpack(parts[0], size[0]))


def texts(symbols: Sequence[int]) -> list[str]:
    """`str` of each symbol. They are printed as one tuple, separated by a name that no other symbol can hold."""
    if len(symbols) < 4:
        return [str(wrap(symbol)) for symbol in symbols]
    parts = [_call("clingo_symbol_t", _lib.clingo_symbol_create_id, b"\n", True)] * (2 * len(symbols) + 1)
    parts[1::2] = symbols
    together = _call("clingo_symbol_t", _lib.clingo_symbol_create_function, b"", parts, len(parts), True)
    return str(wrap(together))[3:-3].split(",\n,")


def add_facts(control: Any, symbols: Iterable[int]) -> None:
    symbol, atom, no_body = _ffi.new("clingo_symbol_t*"), _ffi.new("clingo_atom_t*"), _ffi.NULL
    add_atom, add_rule = _lib.clingo_backend_add_atom, _lib.clingo_backend_rule
    backend = _call("clingo_backend_t*", _lib.clingo_control_backend, control._rep)
    _check(_lib.clingo_backend_begin(backend))
    for symbol[0] in symbols:
        if not (add_atom(backend, symbol, atom) and add_rule(backend, False, atom, 1, no_body, 0)):
            _check(False)
    _check(_lib.clingo_backend_end(backend))


def solve(control: Any, assumptions: Sequence[int], first_only: bool = False) -> SolveResult:
    """Search with no callback, so that the search never waits for the interpreter."""
    mode = _lib.clingo_solve_mode_yield if first_only else 0
    given = control._rep, mode, list(assumptions), len(assumptions), _ffi.NULL, _ffi.NULL
    handle = _call("clingo_solve_handle_t*", _lib.clingo_control_solve, *given)
    try:
        model = _call("clingo_model_t*", _lib.clingo_solve_handle_model, handle) if first_only else None
        ending = 0 if model else _call("clingo_solve_result_bitset_t", _lib.clingo_solve_handle_get, handle)
        model = model or _call("clingo_model_t*", _lib.clingo_solve_handle_last, handle)
        interrupted = bool(ending & _lib.clingo_solve_result_interrupted)
        exhausted = bool(ending & _lib.clingo_solve_result_exhausted)
        if not model:
            return SolveResult(
                "unsat" if exhausted and not interrupted else "timeout", interrupted=interrupted
            )
        shown = model, _lib.clingo_show_type_shown
        symbols = _list(
            "clingo_symbol_t[]", _lib.clingo_model_symbols_size, _lib.clingo_model_symbols, *shown
        )
        cost = _list("int64_t[]", _lib.clingo_model_cost_size, _lib.clingo_model_cost, model)
        if not cost:
            return SolveResult("sat", symbols)
        levels = _list("clingo_weight_t[]", _lib.clingo_model_cost_size, _lib.clingo_model_priority, model)
        return SolveResult("optimal" if exhausted else "sat", symbols, cost, levels)
    finally:
        _check(_lib.clingo_solve_handle_close(handle))


def true_cost(control: Any, result: SolveResult) -> list[int]:
    """The cost of the last search. clingo optimises in 64 bits, but only its statistics report more than 32."""
    if not result.cost:
        return []
    statistics, key = _entry(control, "summary", "costs")
    levels = [
        _call("uint64_t", _lib.clingo_statistics_array_at, statistics, key, n)
        for n in range(len(result.cost))
    ]
    return [int(_call("double", _lib.clingo_statistics_value_get, statistics, level)) for level in levels]


def statistic(control: Any, *path: str) -> int:
    """One number of `Control.statistics`, which would copy them all."""
    return int(_call("double", _lib.clingo_statistics_value_get, *_entry(control, *path)))


def _entry(control: Any, *path: str) -> tuple[Any, int]:
    statistics = _call("clingo_statistics_t*", _lib.clingo_control_statistics, control._rep)
    key = _call("uint64_t", _lib.clingo_statistics_root, statistics)
    for name in path:
        key = _call("uint64_t", _lib.clingo_statistics_map_at, statistics, key, name.encode())
    return statistics, key


def _call(kind: str, function: Any, *given: Any) -> Any:
    """Call a function whose last parameter receives its result."""
    result = _ffi.new(f"{kind}*")
    if not function(*given, result):
        _check(False)
    return result[0]


def _list(kind: str, count: Any, fill: Any, *given: Any) -> list[int]:
    size = _call("size_t", count, *given)
    array = _ffi.new(kind, size)
    _check(fill(*given, array, size))
    return list(array)
