"""The service behind `asp solve`, which makes one decision for each file of facts."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

from loopengine import InputError
from loopengine.plugin import Reason, Service

from . import native
from .grounding import OWN_ATOMS, FreshGrounder, GroundProgram
from .overflow import integer_bound
from .program import LogicProgram
from .reuse import AdaptiveGrounder
from .search import Search
from .source import ProgramSource, read_text
from .syntax import LONG_INTEGER, MAX_INT, STRING, exceeds_32_bits

if TYPE_CHECKING:
    from .explainer import Explainer

_STATEMENT = re.compile(
    rf"""(\s*+)(?:
        ([a-z_](?:[\w(),\ ']++|(?<=[(,])-|(?<=[(,]\ )-|{STRING})*+)\.(?!\.)
        | (%.*|(?:[^".%]++|\.\.|{STRING}|%.*)*+\.|(?s:.+))
        | \Z
    )""",
    re.VERBOSE | re.ASCII,
)
"""The space before a statement, and then either what looks like a ground fact, or anything else.

It only picks out the facts, for clingo's term parser, which is ten times as fast as `clingo.ast`."""
_CHANGES_FACTS = re.compile(r"#(?:const|program|include|script|theory|!)|%\*|&")
_OTHER_BASE = re.compile("0[xob]")
_NOT = re.compile(r"not(?<![\w']not)(?![\w'])")


def _misread(text: str) -> bool:
    """Whether the term parser might wrap a long integer, or take `not` for a name."""
    wraps = integer_bound(text) > MAX_INT and any(map(exceeds_32_bits, LONG_INTEGER.findall(text)))
    return wraps or bool(_OTHER_BASE.search(text) or _NOT.search(text))


class FileResult(NamedTuple):
    line: dict[str, Any]
    """The file's line of `--json` output."""
    notes: list[str]
    spent: bool
    """The process has grown enough to be replaced."""


class FileSolver(Service):
    def __init__(
        self,
        programs: Sequence[Path],
        constants: Mapping[str, str],
        options: Sequence[str],
        afresh: bool = False,
    ) -> None:
        self._constants, self._options = constants, options
        self._notes: list[str] = []
        source = ProgramSource(programs)
        self._program = LogicProgram(source, source.statements, constants, options, self._notes.append)
        reuse = not afresh and AdaptiveGrounder.suits(self._program)
        try:
            self._grounder = (AdaptiveGrounder if reuse else FreshGrounder)(self._program)
        except RuntimeError as error:
            raise InputError(self._program.failure(error)) from None
        self._search = Search()
        self._explainer: tuple[LogicProgram, Explainer] | None = None

    def ready(self) -> None:
        """Does nothing, so that the caller can wait for the start."""

    def solve(self, file: str | None, seconds: float) -> FileResult:
        """Raises InputError for a fault in the file, or for one that its facts bring out in the program."""
        began = perf_counter()
        self._used, due = self._program, began + seconds
        try:
            while True:
                ground = self._ground(file)
                result = self._search.run(ground, due, due, self._program.core_guided)
                if self._grounder.accepts(ground, result) or perf_counter() >= due:
                    break
        except RuntimeError as error:
            raise InputError(self._used.failure(error)) from None
        atoms, cost = sorted(set(native.texts(result.symbols))), native.true_cost(ground.control, result)
        if ground.assumptions:
            atoms = [atom for atom in atoms if not atom.startswith(OWN_ATOMS)]
        ms = (perf_counter() - began) * 1000
        line = {"file": file, "atoms": atoms, "cost": cost, "status": result.status, "ms": ms}
        self._solved = result.status, atoms, list(zip(result.priorities, cost, strict=True))
        notes, self._notes[:] = self._notes[:], []
        return FileResult(line, notes, self._grounder.spent(repeatable=True))

    def explain(self, why_not: str | None) -> None:
        """Begin the reasons for the last `solve`, which `next_reason` then gives one by one."""
        from .explainer import Explainer, GivenAnswer, parse_atom

        program, given = self._used, GivenAnswer(*self._solved)
        if self._explainer is None or self._explainer[0] is not program:
            self._explainer = program, Explainer(program)
        reasons = self._explainer[1].explain(
            self._facts, given, None if why_not is None else parse_atom(why_not)
        )
        self._reasons = itertools.chain(
            [Reason("Facts", self._facts, inline=True)] * bool(self._facts), reasons
        )

    def next_reason(self) -> Reason | None:
        return next(self._reasons, None)

    def close(self) -> None:
        self._search.close()
        self._grounder.close()

    def _ground(self, file: str | None) -> GroundProgram:
        program = self._program
        self._facts: list[str] = []
        if file is None:
            return self._grounder.ground_symbols([], program.bound([]))
        facts, symbols, rest = self._split(read_text(file))
        self._facts = facts
        if not rest:
            return self._grounder.ground_facts(facts, symbols)
        source = ProgramSource(
            [Path(file)], lambda path: rest if path == Path(file) else read_text(path), program.source
        )
        if all(one.is_data for one in source.statements):
            self._facts = [*facts, *(one.text[:-1] for one in source.statements)]
            return self._grounder.ground_symbols(symbols, program.bound(self._facts), source.statements)
        statements = [*program.statements, *source.statements]
        self._used = program = LogicProgram(
            source, statements, self._constants, self._options, self._notes.append
        )
        control = program.control(program.bound(facts))
        native.add_facts(control, symbols)
        program.ground(control)
        return GroundProgram(control)

    def _split(self, text: str) -> tuple[list[str], list[int], str]:
        """A file's plain facts, their symbols, and its text with those facts blanked: "" if nothing else is in it."""
        statements = _STATEMENT.findall(text)
        facts = [fact for _, fact, _ in statements if fact]
        others = [other for _, _, other in statements if other]
        if _CHANGES_FACTS.search(" ".join(others)) or _misread(text):
            return [], [], text
        try:
            symbols = self._grounder.parser.parse(facts)
        except (RuntimeError, ValueError):
            return [], [], text
        if all(other[0] == "%" for other in others):
            return facts, symbols, ""
        return (
            facts,
            symbols,
            "".join([space + " " * len(fact and f"{fact}.") + other for space, fact, other in statements]),
        )
