"""The two ways from facts to a ground program: afresh for each percept, or once with the facts left open.

reuse.py chooses between the two by itself.
"""

import contextlib
import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import clingo
from clingo import Symbol, SymbolType
from clingo.ast import ASTType

from loopengine import InputError, ThinkError

from . import native
from .answers import ERROR_ATOM, text_of
from .facts import FactEncoder, SensedFacts
from .growth import MemoryGrowth
from .native import SolveResult
from .program import LogicProgram, words
from .settings import MAX_DOMAIN
from .syntax import Node, Signature, derived, functions

MAX_CACHED_FACTS = 20_000
MAX_CONTROLS = 64
OWN_ATOMS = ("__domain(", "__holds(")
"""How the atoms begin that `open_control` adds to a program."""
_WIDENINGS_BEFORE_NOTE = 20


class GroundProgram(NamedTuple):
    control: clingo.Control
    assumptions: Sequence[int] = ()


class FactParser:
    """Turns ground atoms from text into symbols with clingo's term parser, which knows no rules.

    A name among the arguments that is one of `constants` becomes its value, as it would in a file of facts.
    """

    def __init__(self, constants: Mapping[str, Symbol]) -> None:
        self._constants = constants
        self._known: dict[str, int] = {}
        self.parsed = 0
        """How many texts were new."""

    def parse(self, atoms: Sequence[str]) -> list[int]:
        """Raises RuntimeError or ValueError unless each text is one term."""
        known = self._known
        if len(known) >= MAX_CACHED_FACTS:
            known.clear()
        if new := [atom for atom in atoms if atom not in known]:
            self.parsed += len(new)
            text = f"({','.join(new)},)"
            together = clingo.parse_term(text, lambda *_: None)
            if any(name in text for name in self._constants) and not self._constants.keys().isdisjoint(
                words(text)
            ):
                together = clingo.Tuple_([self._with_constants(atom) for atom in together.arguments])
            known.update(zip(new, native.arguments(together), strict=True))
        return [known[atom] for atom in atoms]

    def _with_constants(self, function: Symbol) -> Symbol:
        return clingo.Function(function.name, [*map(self._value, function.arguments)], function.positive)

    def _value(self, term: Symbol) -> Symbol:
        if term.type is not SymbolType.Function:
            return term
        if term.arguments or term.name not in self._constants:
            return self._with_constants(term)
        value = self._constants[term.name]
        return clingo.parse_term(f"-({value})") if term.negative else value


class Grounder(ABC):
    """Turns the facts of each percept into a ground program."""

    def __init__(self) -> None:
        self._growth = MemoryGrowth()

    @abstractmethod
    def ground(self, sensed: SensedFacts) -> GroundProgram: ...

    @abstractmethod
    def rest(self) -> None:
        """Do the work that needs no facts, between two decisions."""

    def accepts(self, ground: GroundProgram, result: SolveResult) -> bool:
        """Takes note of a search. False if grounding the same facts again may give a better result."""
        return True

    def spent(self, repeatable: bool) -> bool:
        """Whether the process is worth replacing. Ask once a decision. If `repeatable`, that must change no answer."""
        return self._growth.too_large()

    def reset(self) -> None:  # noqa: B027
        """Forget the last game."""

    def close(self) -> None:  # noqa: B027
        """End any work in the background."""


class FreshGrounder(Grounder):
    """Makes a new Control for each set of facts."""

    def __init__(self, program: LogicProgram, example: Sequence[str] = ()) -> None:
        super().__init__()
        self._program, self.parser = program, FactParser(program.constants)
        self._bound = program.bound(example)
        self._next: clingo.Control | None = None
        self._last: clingo.Control | None = None
        self.rest()

    def ground(self, sensed: SensedFacts) -> GroundProgram:
        facts = sensed.all()
        return self.ground_facts(facts, self.parser.parse(facts))

    def ground_facts(self, facts: Sequence[str], symbols: Sequence[int]) -> GroundProgram:
        return self.ground_symbols(symbols, self._program.bound(facts))

    def ground_symbols(self, facts: Iterable[int], bound: int, data: Sequence[Node] = ()) -> GroundProgram:
        """`data` are further facts as statements, and `bound` is `LogicProgram.bound` of all of them."""
        program = self._program
        control, self._next, self._last = self._next, None, None
        if data or not control or program.variant(bound) is not program.variant(self._bound):
            control = program.control(bound, data)
        # Freeing a Control takes time too, so that is left to `rest`.
        self._last, self._bound = control, bound
        native.add_facts(control, facts)
        program.ground(control)
        return GroundProgram(control)

    def rest(self) -> None:
        self._last = None
        self._next = self._next or self._program.control(self._bound, checked=True)


class DomainGrounder(Grounder):
    """Grounds for every fact of the sensors' domains, and again only for a fact outside them.

    There is one Control for each value of the `split` sensors.
    """

    def __init__(
        self, program: LogicProgram, facts: FactEncoder, split: Sequence[str], say: Callable[[str], None]
    ) -> None:
        _refuse_misread_externals(program, facts.signatures)
        super().__init__()
        self._program, self._facts, self._say = program, facts, say
        self._parser = FactParser(program.constants)
        self._split = [name for name in facts.changing if name in split]
        self._open = [name for name in facts.changing if name not in split]
        self._controls: dict[tuple[str, ...], tuple[clingo.Control, dict[str, int]]] = {}
        """By the facts that are fixed in it: a Control, and the free atom of each fact of its domain."""
        self._last: clingo.Control | None = None
        self._used = True
        self.reset()

    def ground(self, sensed: SensedFacts) -> GroundProgram:
        self._used = True
        fixed = (*sensed.static, *(fact for name in self._split for fact in sensed.by_sensor[name]))
        true = set(sensed.timing).union(*(sensed.by_sensor[name] for name in self._open))
        if fixed not in self._controls or not self._controls[fixed][1].keys() >= true:
            self._widen(fixed, sensed)
        self.rest()
        control, switches = self._controls[fixed]
        self._last = control
        return GroundProgram(control, [on if fact in true else -on for fact, on in switches.items()])

    def rest(self) -> None:
        if self._last:
            begin_step(self._last)
            self._last = None

    def spent(self, repeatable: bool) -> bool:
        # A new process would break ties differently from a reused solver.
        return not repeatable and super().spent(repeatable)

    def reset(self) -> None:
        """Start with new Controls, since what a solver has learned would break a later game's ties differently."""
        if not self._used:
            return
        facts = self._facts
        self._controls.clear()
        self._used, self._widenings, self._last = False, 0, None
        self._domain = dict.fromkeys(facts.domain(facts.examples, self._open))
        self._largest = len(self._domain) + MAX_DOMAIN // 10
        values: list[Sequence[Any]] = [
            facts.values(facts.roots[name]) or [facts.examples[name]] for name in self._split
        ]
        if math.prod(map(len, values)) > MAX_CONTROLS:
            values = [[facts.examples[name]] for name in self._split]
        for chosen in itertools.product(*values):
            fixed = facts.of(dict(zip(self._split, chosen, strict=True)), self._split)
            self._ground((*facts.static, *fixed), list(self._domain))

    def _widen(self, fixed: tuple[str, ...], sensed: SensedFacts) -> None:
        for name in self._open:
            if not all(fact in self._domain for fact in sensed.by_sensor[name]):
                self._widenings += 1
                if self._widenings >= _WIDENINGS_BEFORE_NOTE:
                    self._say(
                        f'sensor "{name}" keeps leaving the grounded domain, and each time the program is grounded'
                        " again; declare its domain, or ground afresh"
                    )
        needed = dict.fromkeys([*self._facts.domain(sensed.readings, self._open), *sensed.timing])
        wider = self._domain | needed
        if len(wider) <= max(self._largest, 2 * len(needed)):
            # Facts that never hold together may overflow together. The facts of this percept then go alone.
            with contextlib.suppress(RuntimeError):
                self._ground(fixed, list(wider))
                self._domain = wider
                return
        self._ground(fixed, list(needed))
        self._domain = needed

    def _ground(self, fixed: tuple[str, ...], domain: list[str]) -> None:
        self._controls.pop(fixed, None)
        if len(self._controls) >= MAX_CONTROLS:
            del self._controls[next(iter(self._controls))]
        control = open_control(self._program, self._parser, fixed, domain)
        self._program.ground(control)
        for error in control.symbolic_atoms.by_signature(*ERROR_ATOM):
            if error.is_fact:
                raise ThinkError(text_of(error.symbol.arguments[0]))
        switches = dict(zip(domain, free_atoms(control), strict=True))
        # The first solve preprocesses, which takes several times as long as a decision. This one only does that.
        native.solve(control, [1, -1])
        self._controls[fixed] = control, switches


def open_control(
    program: LogicProgram, parser: FactParser, fixed: Sequence[str], domain: Sequence[str]
) -> clingo.Control:
    """A Control, not yet grounded, in which the `fixed` facts hold and those of `domain` are left open.

    Each open fact is derived from a free atom of its own, so rules may derive it too. Every free atom must be
    assumed true or false on every solve, or the solver would invent facts.
    """
    control = program.control(program.bound([*fixed, *domain]))
    control.enable_cleanup = False
    # Only facts may go through the backend: of other atoms from there, `p(_)` would see just the first.
    control.add(_opening_rules(tuple(parser.parse(domain))))
    numbered = [f"__domain({number},{_as_term(fact)})" for number, fact in enumerate(domain)]
    native.add_facts(control, parser.parse([*fixed, *numbered]))
    return control


def free_atoms(control: clingo.Control) -> list[int]:
    """Those of a grounded `open_control`. clingo lists them in the order of the domain."""
    return [atom.literal for atom in control.symbolic_atoms.by_signature("__holds", 1)]


def begin_step(control: clingo.Control) -> None:
    """Have clingo prepare for the next search now, which it would otherwise do in `solve`."""
    control.ground([])


def true_or_free_externals(program: LogicProgram) -> list[Node]:
    statements = program.statements if program.words["external"] else ()
    return [
        one for one in statements if one.ast_type is ASTType.External and one.external_type.text != "false"
    ]


def _refuse_misread_externals(program: LogicProgram, sensed: Collection[Signature]) -> None:
    """To the grounder an open fact is true enough: it satisfies an #external's body, and a rule replaces its value."""
    externals = true_or_free_externals(program)
    rules = [one for one in program.rules if externals and one.ast_type is ASTType.Rule]
    defined = {*sensed, *(found for one in rules for atom, _ in derived(one) for found, _ in functions(atom))}
    for external in externals:
        if external.body or any(found in defined for found, _ in functions(external.atom.symbol)):
            effect = "ignore its condition" if external.body else "lose its value to a rule or a sensor"
            raise InputError(
                f'{program.source.place(external.line)}: under "ground: once" this #external would {effect};'
                " write it as a rule or a choice"
            )


@functools.lru_cache(1)
def _opening_rules(domain: tuple[int, ...]) -> str:
    """Rules that derive fact number N of the domain from the free atom `__holds(N)`."""
    rules = ["#defined __domain/2. #external __holds(N) : __domain(N,F). [free]"]
    for sign, name, arity in sorted(
        {("-" * fact.negative, fact.name, len(fact.arguments)) for fact in map(native.wrap, domain)}
    ):
        atom = sign + name + (f"({','.join(f'A{n}' for n in range(arity))})" if arity else "")
        rules.append(f"{atom} :- __domain(N,{_as_term(atom)}), __holds(N).")
    return "\n".join(rules)


def _as_term(atom: str) -> str:
    """An atom without arguments is quoted, since as a term a `#const` of its name would replace it."""
    return atom if atom.endswith(")") else f'"{atom}"'
