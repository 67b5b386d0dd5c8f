"""A program that is parsed once, and the Controls that are made from it."""

import copy
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import clingo
from clingo import ast
from clingo.ast import ASTType

from loopengine import InputError
from loopengine.plugin import suggest

from .facts import LANDS_IN
from .overflow import SUM_OVERFLOWED, guarded, integer_bound, reports_overflow
from .source import MAX_ERRORS, ProgramSource, split_location
from .syntax import Node, Signature, derived, functions, parse, parse_term

_PLACE_IN_CPP = re.compile(r"In context .*?: |^(?:.*\)(?: const)?|\w+(?:::\w+)+)@\d+: (?:value too large: )?")
_CONST_OPTION = re.compile(r"\0(?:-c|--const)[\0= ]?([\w']+)=([^\0]*)")
_SEPARATORS = str.maketrans(dict.fromkeys('!"#$%&()*+,-./:;<=>?@[\\]^`{|}~', " "))
_SOLVER_OVERFLOWS = {"Integer overflow": "#sum", "weight too large": ":~"}
_OVERFLOW = "leaves clingo's 32-bit integers. Divide earlier, or give the sensors a smaller `scale`"


def words(text: str) -> list[str]:
    """Every name in `text`, among other words such as numbers and the insides of strings."""
    return text.translate(_SEPARATORS).split()


def safe_options(options: Sequence[str]) -> list[str]:
    """The options that set a constant or guide the search. A recording must not give others, since some name files."""
    constants = [
        f"--const={name}={value}" for name, value in _CONST_OPTION.findall("\0".join(["", *options]))
    ]
    return [*constants, *(one for one in options if re.fullmatch(r"--heuristic=[\w,]+", one))]


class LogicProgram:
    """Raises InputError, with file and line, for every fault that shows without grounding.

    `inputs` are the predicates that facts will supply. With `outputs`, models show those predicates in place of
    the ones that `#show` names. `say` gets each of clingo's infos once.
    """

    def __init__(
        self,
        source: ProgramSource,
        statements: Sequence[Node],
        constants: Mapping[str, int | str],
        options: Sequence[str],
        say: Callable[[str], None],
        inputs: Collection[Signature] = (),
        outputs: Collection[Signature] | None = None,
    ) -> None:
        self.source, self.statements, self.options, self._say = source, statements, options, say
        self._heard: set[tuple[int, str]] = set()
        self._errors: dict[str, None] = {}
        self._grounding = False
        for note in source.notes:
            say(note)
        self.rules = [one for one in statements if not one.is_data]
        self.words = Counter(words(" ".join([one.text for one in statements])))
        declared = [one.name for one in self.rules if one.ast_type is ASTType.Definition]
        for name in constants.keys() - self.words:
            raise InputError(f'the program has no constant "{name}"{suggest(name, declared or self.words)}')
        self.definitions = [f"{name}={_value(name, str(value))}" for name, value in constants.items()]
        in_options = dict(_CONST_OPTION.findall("\0".join(["", *options])))
        for name, value in in_options.items():
            _value(name, value)
        self.explaining_options = [*safe_options(options), *(f"--const={one}" for one in self.definitions)]
        self._arguments = [*options, *(f"--const={definition}" for definition in self.definitions)]
        self._loaded = self._to_load(inputs, outputs)
        self._variants = {0: [one.original for one in self._loaded]}
        """The statements for each bound on the integers in the facts. All that need no guard share this list."""
        try:
            control = self.control(0, checked=True)
        except RuntimeError as error:
            raise InputError(self.failure(error)) from None
        self.constants: dict[str, clingo.Symbol] = {
            name: value for name in (*declared, *constants, *in_options) if (value := control.get_const(name))
        }
        """The value of each `#const`, however it was set."""
        self._large = {
            name: size for name, value in self.constants.items() if (size := integer_bound(str(value))) > 99
        }
        self._least_bound = 0
        self._least_bound = self.bound([one.text for one in statements if one.is_data])
        configuration: Any = control.configuration
        self.threads = int(configuration.solve.parallel_mode.partition(",")[0])
        self.core_guided: bool = configuration.solver.opt_strategy.startswith("usc")
        modes = configuration.solve.opt_mode.partition(",")[0], configuration.solve.enum_mode
        if not {"enum", "brave", "cautious", "query"}.isdisjoint(modes):
            raise InputError(
                "options: a decision is one best answer set, so listing them or their consequences is refused"
            )

    def silent(self) -> "LogicProgram":
        """A copy that keeps its errors apart and says nothing, for grounding on another thread."""
        other = copy.copy(self)
        other._say, other._heard, other._errors = lambda _: None, set(), {}
        return other

    def bound(self, facts: Sequence[str]) -> int:
        """A bound on the integers in these facts and the program's own, which decides the overflow guards."""
        text = " ".join(facts)
        named = [size for name, size in self._large.items() if name in text]
        return max(integer_bound(text), self._least_bound, *named)

    def variant(self, bound: int) -> list[ast.AST]:
        """The statements to ground, with the overflow guards that facts within `bound` need."""
        if bound not in self._variants:
            replaced = guarded(self.rules, self.constants, bound)
            self._variants[bound] = (
                [new for one in self._loaded for new in replaced.get(one, [one.original])]
                if replaced
                else self._variants[0]
            )
        return self._variants[bound]

    def control(self, bound: int, data: Sequence[Node] = (), checked: bool = False) -> clingo.Control:
        """A Control with the program and `data`. If `checked`, clingo has also checked and rewritten them."""
        self._errors.clear()
        statements = self.variant(bound)
        if statements is self._variants[0]:
            control = clingo.Control(self._arguments, self._log)
        else:
            control = clingo.Control([*self._arguments, "--warn=operation-undefined"], self._log, 2**31)
        with ast.ProgramBuilder(control) as builder:
            for statement in [*statements, *(one.original for one in data)]:
                builder.add(statement)
        if checked:
            control.ground([])
            if self._errors:
                raise RuntimeError
        return control

    def ground(self, control: clingo.Control) -> None:
        """Raises RuntimeError, which `failure` explains."""
        self._grounding = True
        try:
            control.ground()
        finally:
            self._grounding = False
        for atom in control.symbolic_atoms.by_signature(SUM_OVERFLOWED, 1) if self.words["sum"] else ():
            self._errors[f"{self.source.place(atom.symbol.arguments[0].number)}: a #sum {_OVERFLOW}"] = None
        if self._errors:
            raise RuntimeError

    def derives(self) -> set[Signature]:
        """The predicates that rules, facts, `#external`, `#show` and `#defined` account for."""
        declared = [one for one in self.rules if one.ast_type is ASTType.Defined]
        atoms = [atom for one in self.statements for atom, _ in derived(one)]
        return {signature for atom in atoms for signature, _ in functions(atom)} | {
            ("-" * (not one.positive) + one.name, one.arity) for one in declared
        }

    def wants_landing(self, sensed: Collection[Signature]) -> bool:
        """Whether the program uses the fact `landsIn`. One that has it from a sensor or a rule keeps its own."""
        return LANDS_IN[0] in self.words and LANDS_IN not in {*sensed, *self.derives()}

    def mentions(self) -> dict[Signature, int]:
        """The predicates of the atoms in rules, each with the line where it first stands."""
        found: dict[Signature, int] = {}
        for rule in self.rules:
            for atom in rule.find(ASTType.SymbolicAtom):
                for signature, _ in functions(atom.symbol):
                    found.setdefault(signature, rule.line)
        return found

    def failure(self, error: RuntimeError) -> str:
        """Why clingo raised `error`. The reasons go to its logger, and the exception only says "failed"."""
        if self._errors:
            return "\n".join(list(self._errors)[:MAX_ERRORS])
        message = _PLACE_IN_CPP.sub("", str(error)).strip()
        # The solver adds up weights too, and does not know which rule they came from.
        mark = next((mark for cause, mark in _SOLVER_OVERFLOWS.items() if cause in message), None)
        places = dict.fromkeys(self.source.place(one.line) for one in self.rules if mark and mark in one.text)
        return f"clingo: {message}" + (
            f" (weights exceed 32 bits at one of {', '.join(places)})" if places else ""
        )

    def _log(self, code: clingo.MessageCode, message: str) -> None:
        line, about = split_location(message)
        if code is clingo.MessageCode.OperationUndefined:
            if reports_overflow(message):
                self._errors[f"{self.source.place(line)}: a sum, product or power {_OVERFLOW}"] = None
                return
            # These quote values, and a guard repeats them, so each line has one info of each kind.
            about = about.partition("\n")[0]
        # Until the rules are grounded, clingo takes shown and projected predicates for missing.
        if (line, about) in self._heard or (code is clingo.MessageCode.AtomUndefined and not self._grounding):
            return
        if code is clingo.MessageCode.RuntimeError:
            self._errors[self.source.located(message)] = None
        else:
            self._heard.add((line, about))
            self._say(" ".join(self.source.located(message).split()))

    def _to_load(self, inputs: Collection[Signature], outputs: Collection[Signature] | None) -> list[Node]:
        """The statements for each Control. Each costs time there, so none is added that cannot matter."""
        shows = [one for one in self.rules if one.ast_type is ASTType.ShowSignature]
        if outputs is None:
            # Before grounding clingo reports each shown predicate as missing, which costs a call into Python.
            shown = [(one.name, one.arity) for one in shows if one.positive and self.words[one.name] > 1]
            shows, added = [], []
        else:
            shown = [one for one in sorted(outputs) if one[0].lstrip("-") in self.words or one in inputs]
            added = [f"#show {name}/{arity}." for name, arity in shown] or ["#show."]
        defined = [one for one in sorted(inputs) if one[0].lstrip("-") in self.words]
        added += [f"#defined {name}/{arity}." for name, arity in (*shown, *defined)]
        return [one for one in self.statements if one not in shows] + parse(" ".join(added))


def _value(name: str, text: str) -> clingo.Symbol:
    """The value that the user gave a constant, or InputError."""
    try:
        term = parse_term(text)
        # clingo's term parser does not check a modulo for zero, which ends the process.
        modulo = any(
            one.operator_type == ast.BinaryOperator.Modulo for one in term.find(ASTType.BinaryOperation)
        )
        if modulo or guarded(parse(f"#const c = {term.text}."), {}, 0):
            raise RuntimeError
        return clingo.parse_term(text, lambda *_: None)
    except (RuntimeError, ValueError):
        raise InputError(
            f'constant {name}: {text[:80]!r} is not a clingo term (32-bit integers, lower_case names, "strings")'
        ) from None
