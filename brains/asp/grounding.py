"""The two ways from facts to a ground program: afresh each time, or once with the facts left open."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import clingo

from loopengine import ThinkError

from . import native
from .answers import ERROR_ATOM, text_of
from .program import Program
from .source import Source

MAX_CONTROLS = 64


class Ground(NamedTuple):
    """What is ready to be solved."""

    control: clingo.Control
    assumptions: Sequence[int] = ()


class Afresh:
    """A new Control for each set of facts. `rest` does the work that needs no facts ahead of time."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._next: clingo.Control | None = None
        self._last: clingo.Control | None = None

    def ground(self, facts: Iterable[int], more: Source | None = None) -> Ground:
        control, self._next, self._last = self._next, None, None
        if more or not control:
            control = self._program.control(more)
        # Freeing it takes time too, so that is left to `rest`.
        self._last = control
        native.add_facts(control, facts)
        self._program.ground(control)
        return Ground(control)

    def rest(self) -> None:
        self._last = None
        self._next = self._next or self._program.control(checked=True)


class _Open(NamedTuple):
    control: clingo.Control
    switches: dict[str, int]
    """For each fact of the domain, the free atom that derives it."""


class Once:
    """Controls that are solved again and again, one for each set of `fixed` facts.

    Each fact of the domain is derived from a free atom of its own, so rules may derive it too. Every free
    atom is assumed true or false on every solve, or the solver would invent facts.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._symbols = native.Symbols(program.constants)
        self._controls: dict[tuple[str, ...], _Open] = {}
        self._last: clingo.Control | None = None

    def assume(self, fixed: Sequence[str], facts: Iterable[str]) -> Ground | None:
        """None if this was not grounded, or some fact lies outside the domain that was."""
        found = self._controls.get(tuple(fixed))
        true = set(facts)
        if not found or not found.switches.keys() >= true:
            return None
        self.rest()
        self._last = found.control
        return Ground(found.control, [on if fact in true else -on for fact, on in found.switches.items()])

    def ground(self, fixed: Sequence[str], domain: Sequence[str]) -> None:
        self._controls.pop(tuple(fixed), None)
        if len(self._controls) >= MAX_CONTROLS:
            del self._controls[next(iter(self._controls))]
        control = self._program.control()
        control.enable_cleanup = False
        # Only facts may go through the backend: of other atoms from there, `p(_)` would see just the first.
        control.add(_opening_rules(map(native.wrap, self._symbols.parse(domain))))
        listed = [f"__domain({number},{fact})" for number, fact in enumerate(domain)]
        native.add_facts(control, self._symbols.parse([*fixed, *listed]))
        self._program.ground(control)
        for error in control.symbolic_atoms.by_signature(*ERROR_ATOM):
            if error.is_fact:
                raise ThinkError(text_of(error.symbol.arguments[0]))
        free = control.symbolic_atoms.by_signature("__holds", 1)
        switches = {domain[atom.symbol.arguments[0].number]: atom.literal for atom in free}
        # The first solve preprocesses, which takes several times as long as a decision. This one only does that.
        native.solve(control, [1, -1])
        self._controls[tuple(fixed)] = _Open(control, switches)

    def rest(self) -> None:
        """Have clingo begin the next step of the Control last used, which it would otherwise do in `solve`."""
        if self._last:
            native.add_facts(self._last, ())
            self._last = None


def _opening_rules(domain: Iterable[clingo.Symbol]) -> str:
    rules = ["#defined __domain/2. #external __holds(N) : __domain(N,F). [free]"]
    for sign, name, arity in sorted(
        {("-" * fact.negative, fact.name, len(fact.arguments)) for fact in domain}
    ):
        atom = f"{sign}{name}({','.join(f'A{n}' for n in range(arity))})"
        rules.append(f"{atom} :- __domain(N,{atom}), __holds(N).")
    return "\n".join(rules)
