"""A program that is parsed once, and the Controls that are made from it."""

import bisect
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import clingo
from clingo import ast

from loopengine import InputError
from loopengine.plugin import suggest

from . import native
from .source import STRING, Source, past_32_bits

Signature = tuple[str, int]
MAX_ERRORS = 5
_SHOW = re.compile(r"#show\s+(_*[a-z][\w']*)\s*/\s*(\d+)\s*\.")
_CALL = re.compile(r"@\s*(?:[_a-z]|$)")
_CONST = re.compile(r"#const\s+([\w']+)")
_PLACE_IN_CPP = re.compile(r"In context .*?: |^.*\)(?: const)?@\d+: ")
_WORD = re.compile(r"\b_*[a-z][\w']*")


class Program:
    """Raises InputError, with file and line, for whatever can be known to be wrong without grounding.

    With `outputs`, models show those predicates in place of the ones that `#show` names. `inputs` are the
    predicates that facts will supply. `say` gets each of clingo's infos once.
    """

    def __init__(
        self,
        source: Source,
        constants: Mapping[str, int | str],
        options: Sequence[str],
        say: Callable[[str], None],
        inputs: Collection[Signature] = (),
        outputs: Collection[Signature] | None = None,
    ) -> None:
        self.source = source
        self.options = options
        self.statements: list[ast.AST] = []
        self._say = say
        self._heard: set[str] = set()
        self._errors: list[str] = []
        self._grounding = False
        self._added: Source | None = None
        try:
            ast.parse_string(self.source.text, self.statements.append, logger=self._log)
        except RuntimeError as error:
            raise InputError(self.failure(error)) from None
        _refuse_calls(source)
        self.definitions = [self._definition(name, value) for name, value in constants.items()]
        self._arguments = [*options, *(f"--const={definition}" for definition in self.definitions)]
        self._loaded = self._to_load(inputs, outputs)
        try:
            control = self.control(checked=True)
        except RuntimeError as error:
            raise InputError(self.failure(error)) from None
        names = {*constants, *_CONST.findall(source.code), *re.findall(r"[\w']+(?==)", " ".join(options))}
        names |= {name.removeprefix("c") for name in names}  # The option `-cn=3`.
        self.constants = {
            name: str(value) for name in names if (value := control.get_const(name)) is not None
        }
        """The value of each `#const`, however it was set."""
        solve: Any = control.configuration.solve
        self.threads = int(solve.parallel_mode.partition(",")[0])
        if solve.opt_mode.startswith("enum") or solve.enum_mode in ("brave", "cautious", "query"):
            raise InputError(
                "options: a decision is one best answer set, so listing them or their consequences is refused"
            )

    def control(self, more: Source | None = None, checked: bool = False) -> clingo.Control:
        """A Control with the rules and those of `more`. If `checked`, it has also rewritten them, ready to ground."""
        self._errors.clear()
        self._added = more
        control = clingo.Control(self._arguments, self._log)
        native.add_statements(control, self._loaded)
        if more:
            control.add(more.text)
            _refuse_calls(more)
        if checked:
            control.ground([])
        return control

    def ground(self, control: clingo.Control) -> None:
        self._grounding = True
        try:
            native.ground(control)
        finally:
            self._grounding = False

    def refuse_conditional_externals(self) -> None:
        """The grounder alone reads an `#external`'s body, so a fact that is merely possible would satisfy it."""
        for one in self.statements if "#external" in self.source.code else ():
            if one.ast_type is ast.ASTType.External and one.body and str(one.external_type) != "false":
                raise InputError(
                    f'{self.source.place(one.location.begin.line)}: under "ground: once" this #external would'
                    " ignore its condition; write it as a rule or a choice"
                )

    def failure(self, error: RuntimeError) -> str:
        """Why clingo raised `error`. The reasons go to its logger, and the exception only says "failed"."""
        lines = list(dict.fromkeys(self._errors))[:MAX_ERRORS]
        if any("syntax error" in line or "lexer error" in line for line in lines):
            lines += (self._added or self.source).dialect_hints()
        return "\n".join(lines) or f"clingo: {_PLACE_IN_CPP.sub('', str(error)).strip()}"

    def _log(self, code: clingo.MessageCode, message: str) -> None:
        # An ignored tuple is quoted with its values, so an info is known by its first line alone.
        place = message.partition("\n")[0]
        # Until the rules are grounded, clingo takes shown and projected predicates for missing.
        if place in self._heard or (code is clingo.MessageCode.AtomUndefined and not self._grounding):
            return
        explained = self.source.explain(message)
        if self._added:
            explained = self._added.explain(explained, "<block>")
        if code is clingo.MessageCode.RuntimeError:
            self._errors.append(explained)
        else:
            self._heard.add(place)
            self._say(" ".join(explained.split()))

    def _definition(self, name: str, value: int | str) -> str:
        if name not in (words := set(_WORD.findall(self.source.code))):
            declared = _CONST.findall(self.source.code)
            raise InputError(f'the program has no constant "{name}"{suggest(name, declared or words)}')
        return f"{name}={parse_term(str(value), f'constant {name}')}"

    def _to_load(self, inputs: Collection[Signature], outputs: Collection[Signature] | None) -> list[ast.AST]:
        """The statements for each Control. Every one takes time there, so none is added that cannot matter."""
        code, left_out = self.source.code, {ast.ASTType.Comment}
        words = Counter(_WORD.findall(code))
        if outputs is None:
            # Before grounding clingo reports each shown predicate as missing, which costs a call into Python.
            shown = [(name, int(arity)) for name, arity in _SHOW.findall(code) if words[name] > 1]
            added = []
        else:
            left_out.add(ast.ASTType.ShowSignature)
            shown = [one for one in sorted(outputs) if one[0].lstrip("-") in words or one in inputs]
            added = [f"#show {name}/{arity}." for name, arity in shown] or ["#show."]
        defined = [one for one in sorted(inputs) if one[0].lstrip("-") in words]
        added += [f"#defined {name}/{arity}." for name, arity in (*shown, *defined)]
        loaded = [statement for statement in self.statements if statement.ast_type not in left_out]
        if added:
            ast.parse_string(" ".join(added), loaded.append)
        return loaded


def _refuse_calls(source: Source) -> None:
    # Walking a syntax tree from Python is slow, so only lines that may hold a call are looked at.
    lines = [n for n, line in enumerate(source.code.split("\n"), 1) if "@" in line and _CALL.search(line)]

    def look_at(statement: ast.AST) -> None:
        where = statement.location
        if bisect.bisect_left(lines, where.begin.line) < bisect.bisect(lines, where.end.line):
            for node in nodes(statement):
                if node.ast_type is ast.ASTType.Function and node.external:
                    raise InputError(
                        f"{source.place(node.location.begin.line)}: @{node.name} is refused:"
                        " programs never run code, and clingo would silently drop the rule"
                    )

    if lines:
        ast.parse_string(source.text, look_at)


def parse_term(text: str, what: str) -> clingo.Symbol:
    """A ground term that the user wrote outside a program, or InputError."""
    bare = re.sub(STRING, "", text)
    try:
        # The term parser does not check a modulo for zero, which ends the process.
        if past_32_bits(bare) or "\0" in text or "\\" in bare:
            raise ValueError
        return clingo.parse_term(text)
    except (RuntimeError, ValueError):
        raise InputError(
            f'{what}: {text[:80]!r} is not a clingo term (32-bit integers, lower_case names, "strings")'
        ) from None


def nodes(root: ast.AST) -> Iterator[ast.AST]:
    """A syntax tree's nodes, parents first."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        for key in node.child_keys:
            child = getattr(node, key)
            waiting += [child] if isinstance(child, ast.AST) else child or ()
