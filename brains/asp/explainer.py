"""The reasons for one answer of a program: its atoms and costs, a conflict, or why an atom does not hold."""

import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import clingo
from clingo import Symbol, SymbolType
from clingo.ast import ASTType

from loopengine import InputError
from loopengine.plugin import Reason

from .conflicts import MAX_CONFLICTS, Conflict, ConflictFinder, assume
from .derivations import DerivationFinder
from .program import LogicProgram
from .rewriting import load, output_rules, traced
from .syntax import Signature, is_data, parse_term

_MOST_TIES, _MOST_OBSTACLES = 1000, 40


class GivenAnswer(NamedTuple):
    """How a search ended, which is what is to be explained."""

    status: str
    atoms: Sequence[str] = ()
    cost: Sequence[tuple[int, int]] = ()
    """Each level with its cost. Only an answer that is not optimal needs it."""


class _Model(NamedTuple):
    atoms: Sequence[Symbol]
    shown: Sequence[Symbol]
    paid: Mapping[tuple[int, int], int]
    """By level and by the number of a weak constraint, the sum of its weights."""
    proven: bool

    def cost(self, level: int) -> int:
        return sum(weight for (at, _), weight in self.paid.items() if at == level)


class Explainer:
    """`outputs` are the predicates of which an answer is made. By default they are those that the program shows."""

    def __init__(self, program: LogicProgram, outputs: Collection[Signature] | None = None) -> None:
        self._program, self._conflicts = program, ConflictFinder(program)
        shows = [one for one in program.rules if one.ast_type is ASTType.ShowSignature]
        self._all_are_outputs = outputs is None and not shows
        shown = [("-" * (not one.positive) + one.name, one.arity) for one in shows if one.name]
        self._output_rules = output_rules(shown if outputs is None else outputs)
        self._statements = [
            new
            for number, one in enumerate(program.statements)
            for new in (one.original, *traced(number, one))
        ]

    def explain(
        self, facts: Sequence[str], given: GivenAnswer, why_not: Symbol | None = None
    ) -> Iterator[Reason]:
        if given.status == "unsat":
            if conflict := self._conflicts.find(facts):
                yield from self._blame("No answer set. These rules conflict", conflict, facts)
            else:
                yield Reason("No answer set, and no conflict was found within the search budget")
        elif given.status == "timeout":
            yield Reason("The search was stopped before it had found an answer set")
        else:
            yield from self._explain_answer(facts, given, why_not)
            return
        if why_not is not None:
            yield Reason(f"Why not {why_not}: there was no answer set for it to be in")

    def best_answer(self, facts: Sequence[str], accept: Callable[[list[Symbol]], bool]) -> GivenAnswer | None:
        """One of the best answers whose outputs `accept` takes."""
        control = self._ground(facts, "#project __output/1.", "--opt-mode=optN", "--project", "--models=0")
        with control.solve(yield_=True) as handle:
            best = (model for model in handle if model.optimality_proven or not model.cost)
            for model in itertools.islice(best, _MOST_TIES):
                atoms = [one.arguments[0] for one in model.symbols(atoms=True) if one.match("__output", 1)]
                if accept(atoms):
                    return GivenAnswer("optimal", [*map(str, atoms)])
        return None

    def _explain_answer(
        self, facts: Sequence[str], given: GivenAnswer, why_not: Symbol | None
    ) -> Iterator[Reason]:
        # An answer that was not optimal may share its outputs with a cheaper one, which is not the one to explain.
        floors = "".join(
            f":- __exact, #sum {{ W,T : __cost(_,W,{level},T) }} < {cost}."
            for level, cost in (given.cost if given.status != "optimal" else ())
            if abs(cost) < 2**31
        )
        control = self._ground(facts, f"#external __exact. [free] {floors}")
        exact, atoms = assume(control, clingo.Function("__exact")), set(given.atoms)
        outputs = self._outputs(control)
        same = [literal if name in atoms else -literal for name, literal in outputs]
        model = self._solve(control, exact + same) if atoms <= dict(outputs).keys() else None
        if model is None:
            yield Reason("Answer atoms", sorted(atoms), inline=True)
            yield Reason(
                "No answer set with these atoms was found for these facts, so their cost is not known"
            )
            return
        yield Reason("Shown atoms", sorted(atoms | (set(map(str, model.shown)) - set(facts))), inline=True)
        if given.cost or model.paid:
            levels = {level for level, _ in (*given.cost, *model.paid)}
            title = "Cost" if given.status == "optimal" else "Cost, which was not proven to be the least"
            yield Reason(title, [*self._cost_lines(levels, model)])
        if why_not is None:
            return
        title = f"Why not {why_not}"
        if why_not in model.atoms or str(why_not) in atoms:
            yield Reason(f"{title}: it does hold in this answer set")
        elif other := self._solve(control, [-exact[0], *assume(control, why_not)]):
            yield from self._compare(title, model, other)
        elif (conflict := self._conflicts.find(facts, why_not)) is None:
            yield Reason(f"{title}: no answer set with it was found within the search budget")
        elif conflict.instances:
            yield from self._blame(f"{title}: these rules forbid it", conflict, facts, why_not)
        else:
            obstacles = DerivationFinder(self._program, model.atoms).obstacles(str(why_not))
            yield Reason(
                f"{title}: no rule can derive it from these facts",
                [*itertools.islice(obstacles, _MOST_OBSTACLES)],
            )

    def _blame(
        self, title: str, conflict: Conflict, facts: Sequence[str], wanted: Symbol | None = None
    ) -> Iterator[Reason]:
        if not conflict.instances:
            yield Reason(
                "No answer set, even without the constraints: the facts or the choices contradict each other"
            )
            return
        doubt = " (the search for a smaller set was cut short)" * (not conflict.minimal)
        yield Reason(title + doubt, [*self._conflicts.describe(conflict)])
        involved = self._conflicts.facts_involved(conflict, facts, wanted) if facts else ()
        if lines := [f"{place}  {' '.join(found)}" for place, found in involved if found]:
            yield Reason("Facts involved", lines)

    def _compare(self, title: str, model: _Model, other: _Model) -> Iterator[Reason]:
        levels = sorted({level for level, _ in (*model.paid, *other.paid)}, reverse=True)
        level = next((level for level in levels if other.cost(level) != model.cost(level)), None)
        if level is None:
            verdict = "it costs the same, and the solver took another answer set"
        elif (more := other.cost(level) - model.cost(level)) > 0:
            verdict = f"it would cost {'' if other.proven else 'at most '}{more} more at level {level}"
        else:
            verdict = f"it would cost {-more} less at level {level}, but the search had not found that"
        yield Reason(f"{title}: {verdict}", [*self._cost_lines(levels, other, model)])
        ours, theirs = set(map(str, model.shown)), set(map(str, other.shown))
        if theirs - ours:
            yield Reason("Shown atoms that it would add", sorted(theirs - ours), True)
        if ours - theirs:
            yield Reason("Shown atoms that it would remove", sorted(ours - theirs), True)

    def _cost_lines(
        self, levels: Collection[int], model: _Model, base: _Model | None = None
    ) -> Iterator[str]:
        """Each level, and below it each weak constraint that adds to it. With `base`, the differences from that."""
        source, paid = self._program.source, Counter(model.paid)
        paid.subtract(base.paid if base else {})
        for level in sorted(levels, reverse=True):
            yield f"level {level}: {model.cost(level)}" + (f" instead of {base.cost(level)}" if base else "")
            for (at, number), weight in sorted(paid.items()):
                if at == level and weight:
                    statement = self._program.statements[number]
                    amount = f"{weight:+}" if base else weight
                    yield f"  {amount:>8}  {source.place(statement.line)}  {source.quote(statement)}"

    def _ground(self, facts: Sequence[str], text: str, *options: str) -> clingo.Control:
        arguments = [*self._program.explaining_options, f"--solve-limit={MAX_CONFLICTS}", *options]
        control = clingo.Control(arguments, lambda *_: None)
        control.enable_cleanup = False
        load(
            control, self._statements, "\n".join([self._output_rules, text, *(f"{fact}." for fact in facts)])
        )
        return control

    def _outputs(self, control: clingo.Control) -> list[tuple[str, int]]:
        """Each atom that an answer could hold, with its literal."""
        atoms = control.symbolic_atoms
        found = [(str(one.symbol.arguments[0]), one.literal) for one in atoms.by_signature("__output", 1)]
        if self._all_are_outputs:
            own = [(str(one.symbol), one.literal) for one in atoms if not _is_added(one.symbol)]
            names = dict(own)
            found = own + [one for one in found if one[0] not in names]
        return [one for one in found if one[1]]

    def _solve(self, control: clingo.Control, assumptions: Sequence[int]) -> _Model | None:
        found: list[Any] = []
        result = control.solve(
            assumptions,
            on_last=lambda model: found.extend([model.symbols(atoms=True), model.symbols(shown=True)]),
        )
        if not found:
            return None
        paid, counted = Counter[tuple[int, int]](), set[tuple[Symbol, ...]]()
        for number, weight, level, terms in sorted(
            one.arguments for one in found[0] if one.match("__cost", 4)
        ):
            # As in clingo, equal tuples count once. They are charged to the first weak constraint that has them.
            if weight.type is level.type is SymbolType.Number and (weight, level, terms) not in counted:
                counted.add((weight, level, terms))
                paid[level.number, number.number] += weight.number
        atoms, shown = ([one for one in symbols if not _is_added(one)] for symbols in found)
        return _Model(atoms, shown, paid, result.exhausted or not paid)


def _is_added(symbol: Symbol) -> bool:
    return symbol.type is SymbolType.Function and symbol.name in ("__cost", "__output", "__exact")


def parse_atom(text: str) -> Symbol:
    """The ground atom that a user asks about, or InputError."""
    try:
        printed = parse_term(text.strip().removesuffix(".")).text
        if is_data(f"{printed}."):
            return clingo.parse_term(printed, lambda *_: None)
    except (RuntimeError, ValueError):
        pass
    raise InputError(
        f"--why-not takes one atom with no variable, such as 'set(move(left))', not {text[:80]!r}."
        " A name that begins with a capital is a variable"
    )
