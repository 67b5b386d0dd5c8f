"""Says why no rule derives an atom: for each rule that could, the first part of its body that does not hold."""

import re
from collections.abc import Iterator, Mapping, Sequence

import clingo
from clingo import Symbol
from clingo.ast import ASTType

from .program import LogicProgram
from .rewriting import global_variables, tuple_of
from .syntax import STRING, Node, derived, functions, parse, parse_term, positive_atom, unpooled

_MAX_DEPTH = 5
_VARIABLE = re.compile(rf"{STRING}|(?<![\w'])_*[A-Z][\w']*")


class DerivationFinder:
    """`model` holds all atoms of the answer set in which the bodies are tried."""

    def __init__(self, program: LogicProgram, model: Sequence[Symbol]) -> None:
        self._program, self._model = program, model
        self._seen: set[str] = set()

    def obstacles(self, atom: str, depth: int = 0) -> Iterator[str]:
        """Lines about an atom, whose arguments may be variables, and then about each atom that its rules lack."""
        indent, source = "    " * depth, self._program.source
        self._seen.add(atom)
        (signature, wanted), *_ = functions(parse_term(atom))
        known = [at for at, argument in enumerate(wanted) if not argument.variables]
        found = False
        for statement in self._program.statements:
            for rule in unpooled(statement) if signature[0].lstrip("-") in statement.text else ():
                for head, condition in derived(rule):
                    for arguments in (arguments for same, arguments in functions(head) if same == signature):
                        sides = (tuple_of([terms[at].text for at in known]) for terms in (arguments, wanted))
                        match = parse(":- {} = {}.".format(*sides))[0].body[0]
                        if (failing := self._first_failing(match, [*rule.body, *condition])) is None:
                            continue
                        found, (literals, values) = True, failing
                        yield f"{indent}{source.place(statement.line)}  {source.quote(statement)}"
                        texts = [_substituted(one.text, values) for one in literals]
                        if match in literals:
                            yield f"{indent}    gives no atom that matches"
                            continue
                        if not texts:
                            yield f"{indent}    allows it, but the answer set does not choose it"
                            continue
                        yield f"{indent}    needs {', '.join(texts)}, which does not hold"
                        single = len(texts) == 1 and positive_atom(literals[0])
                        if single and depth < _MAX_DEPTH and texts[0] not in self._seen:
                            yield from self.obstacles(texts[0], depth + 1)
        if not found:
            yield f"{indent}{atom} is no fact, and the head of no rule matches it"

    def _first_failing(self, match: Node, body: list[Node]) -> tuple[list[Node], dict[str, str]] | None:
        """The first literals that cannot hold, and the variables that have one value by then. None if `match` fails.

        Literals are tried one more at a time. One whose variables are not yet bound is tried with those after it.
        """
        literals = [match, *sorted(body, key=lambda one: positive_atom(one) is None)]
        probes = {
            count: probe
            for count in range(1, len(literals) + 1)
            if self._is_safe(probe := _probe(literals[:count]))
        }
        control = self._control()
        with control.backend() as backend:
            for symbol in self._model:
                backend.add_rule([backend.add_atom(symbol)])
        control.add("\n".join(probes.values()))
        control.ground()
        reached = [atom.symbol.arguments for atom in control.symbolic_atoms.by_signature("__reached", 2)]
        held, values = 0, dict[str, str]()
        for count in probes:
            rows = [row.arguments for number, row in reached if number.number == count]
            if not rows:
                return None if count == 1 else (literals[held:count], values)
            columns = zip(global_variables(literals[:count]), zip(*rows, strict=True), strict=True)
            held, values = count, {name: str(column[0]) for name, column in columns if len(set(column)) == 1}
        return [], values

    def _is_safe(self, probe: str) -> bool:
        try:
            control = self._control()
            control.add(probe)
            control.ground()
        except RuntimeError:
            return False
        return True

    def _control(self) -> clingo.Control:
        control = clingo.Control(self._program.explaining_options, lambda *_: None)
        control.add(" ".join(one.text for one in self._program.rules if one.ast_type is ASTType.Definition))
        return control


def _probe(literals: Sequence[Node]) -> str:
    body = "; ".join(one.text for one in literals)
    return f"__reached({len(literals)},{tuple_of(global_variables(literals))}) :- {body}."


def _substituted(text: str, values: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda found: values.get(found[0], found[0]), text)
