"""Finds a minimal set of rules that leave a program no answer set, and the facts that those rules depend on.

Constraints and the bounds of choices are relaxed, and then assumed to hold. The solver's core is shrunk by deletion:
first to rules, then to their ground instances. The other rules stay in force, since they define the atoms. They are
suspected only if there is no answer set even without any constraint, as with `a :- not a`.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

import clingo
from clingo import Symbol, ast
from clingo.ast import ASTType

from .program import LogicProgram
from .rewriting import global_variables, load, relaxed, restricts, switchable, traced
from .syntax import Node, derived, functions, unpooled

MAX_CONFLICTS = 200_000
"""The budget of one search. A rule whose search runs out of it stays in the set."""
_MOST_SHRUNK, _MOST_SHOWN = 300, 4
K = TypeVar("K")


class Conflict(NamedTuple):
    instances: dict[int, list[Symbol]]
    """By the number of a rule, its `__violated` atoms, or its `__on` atom. Empty if no rule is to blame."""
    minimal: bool


class _GroundRules(clingo.Observer):
    def __init__(self) -> None:
        self.rules: list[tuple[Sequence[int], Sequence[int]]] = []

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        self.rules.append((head, body))

    def weight_rule(
        self, choice: bool, head: Sequence[int], lower_bound: int, body: Sequence[tuple[int, int]]
    ) -> None:
        self.rules.append((head, [literal for literal, _ in body]))

    def acyc_edge(self, node_u: int, node_v: int, condition: Sequence[int]) -> None:
        self.rules.append(((), condition))


class ConflictFinder:
    """`seconds` bounds the shrinking of each set. `wanted`, in each method, is an atom that must hold."""

    def __init__(
        self, program: LogicProgram, seconds: float = math.inf, conflicts: int = MAX_CONFLICTS
    ) -> None:
        self._program, self._seconds, self._conflicts = program, seconds, conflicts
        self._rules = [one for one in program.statements if one.ast_type is not ASTType.Minimize]
        self._minimal = True

    def find(self, facts: Sequence[str], wanted: Symbol | None = None) -> Conflict | None:
        """None unless the solver proves that there is no answer set."""
        text = "".join(f"{fact}." for fact in facts)
        control = self._ground(text)
        conflict = self._shrink(control, "__violated", 2, wanted)
        if conflict and not conflict.instances and wanted is None:
            return self._shrink(self._ground(text, self._suspects(control)), "__on", 1, None)
        return conflict

    def describe(self, conflict: Conflict) -> Iterator[str]:
        """Each rule with its file and line, and the values of its variables."""
        source = self._program.source
        for number, atoms in sorted(conflict.instances.items()):
            statement = self._rules[number]
            yield f"{source.place(statement.line)}  {source.quote(statement)}"
            names = (
                global_variables([statement.head, *statement.body]) if atoms[0].name == "__violated" else []
            )
            rows = [atom.arguments[1].arguments for atom in sorted(atoms)] if names else []
            bindings = [", ".join(map("{}={}".format, names, row)) for row in rows if len(row) == len(names)]
            if bindings:
                more = f"; and {len(bindings) - _MOST_SHOWN} more" * (len(bindings) > _MOST_SHOWN)
                yield f"    with {'; '.join(bindings[:_MOST_SHOWN])}{more}"

    def places(self, conflict: Conflict) -> list[str]:
        return [self._program.source.place(self._rules[number].line) for number in sorted(conflict.instances)]

    def facts_involved(
        self, conflict: Conflict, facts: Sequence[str], wanted: Symbol | None = None
    ) -> Iterator[tuple[str, list[str]]]:
        """Each rule's place, with its share of a minimal set of facts that are enough for the conflict."""
        opened = "".join(f"{fact} :- __given({number})." for number, fact in enumerate(facts))
        switched = [number for number, atoms in conflict.instances.items() if atoms[0].name == "__on"]
        ground = _GroundRules()
        control = self._ground(f"#external __given(0..{len(facts) - 1}). [free] {opened}", switched, ground)
        given = {
            one.symbol.arguments[0].number: one.literal
            for one in control.symbolic_atoms.by_signature("__given", 1)
        }
        roots = {
            number: [one.literal for atom in atoms if (one := control.symbolic_atoms[atom]) and one.literal]
            for number, atoms in conflict.instances.items()
        }
        fixed = [
            one if number in switched else -one for number, literals in roots.items() for one in literals
        ]
        fixed += assume(control, wanted)
        needed = self._minimal_core(control, {number: [one] for number, one in given.items()}, fixed) or []
        depends: dict[int, list[int]] = defaultdict(list)
        switches = {one for number in switched for one in roots[number]}
        for head, body in ground.rules:
            for atom in (*head, *switches.intersection(body)):
                depends[atom] += map(abs, body)
        for place, number in zip(self.places(conflict), sorted(roots), strict=True):
            reached = _reachable(roots[number], depends)
            yield place, [facts[one] for one in needed if given[one] in reached]

    @cached_property
    def _relaxed(self) -> list[list[ast.AST]]:
        return [
            [new for one in unpooled(rule) for new in relaxed(number, one)]
            if restricts(rule)
            else [rule.original, *traced(number, rule)]
            for number, rule in enumerate(self._rules)
        ]

    def _ground(self, text: str, switched: Collection[int] = (), observer: Any = None) -> clingo.Control:
        control = clingo.Control(
            [*self._program.explaining_options, f"--solve-limit={self._conflicts}"], lambda *_: None
        )
        control.enable_cleanup = False
        if observer:
            control.register_observer(observer)
        statements = [
            switchable(number, rule) if number in switched else self._relaxed[number]
            for number, rule in enumerate(self._rules)
        ]
        load(control, (one for same in statements for one in same), text)
        return control

    def _suspects(self, control: clingo.Control) -> set[int]:
        """Rules that can contradict each other: their atoms are not all facts, or have a classical negation."""
        atoms = control.symbolic_atoms
        signatures = {(name, arity, positive) for name, arity, positive in atoms.signatures}
        open_ = {
            ("-" * (not positive) + name, arity)
            for name, arity, positive in signatures
            if (name, arity, not positive) in signatures
            or not all(atom.is_fact for atom in atoms.by_signature(name, arity, positive))
        }

        def suspect(rule: Node) -> bool:
            heads = (signature for atom, _ in derived(rule) for signature, _ in functions(atom))
            return rule.ast_type is ASTType.Rule and not restricts(rule) and not open_.isdisjoint(heads)

        return {n for n, rule in enumerate(self._rules) if rule.ast_type is ASTType.Edge or suspect(rule)}

    def _shrink(
        self, control: clingo.Control, name: str, arity: int, wanted: Symbol | None
    ) -> Conflict | None:
        sign, self._minimal = (-1 if name == "__violated" else 1), True
        atoms: dict[int, dict[Symbol, int]] = defaultdict(dict)
        for atom in control.symbolic_atoms.by_signature(name, arity):
            if atom.literal:
                atoms[atom.symbol.arguments[0].number][atom.symbol] = sign * atom.literal
        fixed = assume(control, wanted)
        rules = self._minimal_core(
            control, {number: [*atoms[number].values()] for number in sorted(atoms)}, fixed
        )
        if rules is None:
            return None
        minimal = self._minimal
        candidates = {atom: [one] for number in rules for atom, one in atoms[number].items()}
        instances: dict[int, list[Symbol]] = defaultdict(list)
        for symbol in self._minimal_core(control, candidates, fixed) or candidates:
            instances[symbol.arguments[0].number].append(symbol)
        return Conflict(dict(instances), minimal)

    def _minimal_core(
        self, control: clingo.Control, groups: Mapping[K, Sequence[int]], fixed: Sequence[int]
    ) -> list[K] | None:
        """Groups of assumptions that admit no answer set together with `fixed`, while any fewer of them do."""

        def core_of(keys: list[K]) -> list[K] | None:
            found: set[int] = set()
            result = control.solve(
                [*fixed, *(one for key in keys for one in groups[key])], on_core=found.update
            )
            self._minimal &= not result.unknown
            return (
                [key for key in keys if not found.isdisjoint(groups[key])] if result.unsatisfiable else None
            )

        until, needed = perf_counter() + self._seconds, set[K]()
        core = core_of(list(groups))
        while core and (untried := [key for key in core if key not in needed]):
            if perf_counter() > until or len(needed) > _MOST_SHRUNK:
                self._minimal = False
                break
            smaller = core_of([key for key in core if key != untried[-1]])
            if smaller is None:
                needed.add(untried[-1])
            else:
                core = smaller
        return core


def assume(control: clingo.Control, wanted: Symbol | None) -> list[int]:
    """Literals that make an atom, or a shown term, hold. They contradict each other if nothing can derive it."""
    if wanted is None:
        return []
    found = (control.symbolic_atoms[one] for one in (wanted, clingo.Function("__output", [wanted])))
    return next(([one.literal] for one in found if one and one.literal), [1, -1])


def _reachable(roots: Sequence[int], edges: Mapping[int, Sequence[int]]) -> set[int]:
    reached, waiting = set(roots), list(roots)
    while waiting:
        new = set(edges.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached
