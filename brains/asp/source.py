"""Reads program files into statements: decodes them, follows `#include`, and refuses what clingo would misread."""

import bisect
import io
import json
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from clingo.ast import ASTType

from loopengine import InputError

from .syntax import LONG_INTEGER, Node, exceeds_32_bits, masked, parse, wrapped_integers

MAX_BYTES = 64 << 20
MAX_INCLUDE_DEPTH = 50
MAX_TERM_DEPTH = 200
MAX_ERRORS = 5
_LOCATION = re.compile(r"<string>:(\d+):(\d+)(?:-\d+(?::\d+)?)?")
_UNDECODED = re.compile("[\ud800-\udfff]")
_HINTS = {
    r"[\w)]\s+v\s+-?[a-z_]": 'DLV\'s "a v b" is "a | b" in clingo',
    r"#int\b": 'DLV\'s "#int(X)" is a range in clingo, such as "X = 0..maxint"',
    r"#maxint\b": 'DLV\'s "#maxint = N." is "#const maxint = N." in clingo, or can be left out',
    r"#succ\b": 'DLV\'s "#succ(X,Y)" is "Y = X+1" in clingo',
    r"\[[^\]@:]*:[^\]@]*\]": (
        'DLV\'s "[W:L]" is "[W@L,X,Y]" in clingo; list the rule\'s variables, since equal tuples count once'
    ),
    "#include": 'an include is written #include "FILE". and names a file of rules',
}
"""What to suggest when a line that has a syntax error matches the pattern."""
_IN_ANY_PART = (ASTType.Definition, ASTType.ShowSignature, ASTType.Defined, ASTType.TheoryDefinition)


def read_text(path: Path | str) -> str:
    """A file in UTF-8, -16 or -32. Other bytes stay as surrogates, since they do no harm in a comment."""
    try:
        status = os.stat(path)  # noqa: PTH116  Making a Path takes a twentieth of a small solve.
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: not a file")
        if status.st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB")
        with io.FileIO(path) as file:
            data = file.readall()
        text = data.decode(json.detect_encoding(data), "surrogateescape")
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from None
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def repaired(text: str) -> str:
    """The result of `read_text` with a replacement character for each byte that could not be decoded."""
    return text if text.isascii() else _UNDECODED.sub("\ufffd", text)


def split_location(message: str) -> tuple[int, str]:
    """The line that a message of clingo's is about, or 0, and the rest of the message."""
    at = _LOCATION.match(message)
    return (int(at[1]), message[at.end() :]) if at else (0, message)


class ProgramSource:
    """The statements of some files and of those that they include. As in clingo, a file counts once.

    Lines are numbered on through all files, and `place` turns such a number into `file:line`. With `after`,
    the numbers go on from that source's, and its files count as read.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        read: Callable[[Path], str] = read_text,
        after: "ProgramSource | None" = None,
    ) -> None:
        self._read = read
        self._files: list[Path] = [*after._files] if after else []
        self._first_lines: list[int] = [*after._first_lines] if after else [1]
        self.statements: list[Node] = []
        self.notes: list[str] = []
        self.originals: dict[Path, str] = {**after.originals} if after else {}
        self.texts: dict[Path, str] = {**after.texts} if after else {}
        """Each file's text with spaces in place of its `#include`s. Together they make the same program."""
        self.text = "".join(self._add_file(path) for path in paths)
        """All files as one, with each `#include` replaced by its file."""

    def place(self, line: int) -> str:
        index = min(bisect.bisect(self._first_lines, line), len(self._files)) - 1
        return f"{self._files[index]}:{line - self._first_lines[index] + 1}"

    def quote(self, statement: Node) -> str:
        """A statement in one line, as its file has it. An element of a `#minimize` is given as a weak constraint."""
        begin, end = statement.location
        index = min(bisect.bisect(self._first_lines, begin.line), len(self._files)) - 1
        first = self._first_lines[index]
        lines = (
            self.texts[self._files[index]].encode().split(b"\n")[begin.line - first : end.line - first + 1]
        )
        lines[-1] = lines[-1][: end.column - 1]
        lines[0] = lines[0][begin.column - 1 :]
        text = " ".join(line.strip().decode(errors="replace") for line in lines)
        return text if text.endswith((".", "]")) and "%" not in text else statement.text

    def located(self, message: str) -> str:
        """A message of clingo's, with the files and lines that the user knows."""
        message = message.strip().replace("[#inc_base];", "")
        return _LOCATION.sub(lambda at: f"{self.place(int(at[1]))}:{at[2]}", message)

    def _add_file(self, path: Path, depth: int = 0, asked_by: str = "") -> str:
        if _exists(path) and any(_exists(known) and path.samefile(known) for known in self._files):
            return ""
        try:
            original = self._read(path)
        except InputError as error:
            raise InputError(f"{asked_by}{error}") from None
        text = repaired(original)
        first = self._first_lines[-1]
        self._files.append(path)
        self.originals[path] = self.texts[path] = text
        self._first_lines.append(first + text.count("\n") + 1)
        whole, done = [], 0
        for statement, include in self._parse(path, text, first, undecoded=text != original):
            if not include:
                self.statements.append(statement)
                continue
            where = self.place(statement.line)
            if depth >= MAX_INCLUDE_DEPTH:
                raise InputError(f"{where}: includes nest deeper than {MAX_INCLUDE_DEPTH}")
            found = self._included(path, statement.term.symbol.string, where)
            included = self._add_file(found, depth + 1, f"{where}: cannot include ")
            whole += [text[done : include.start], "\n", included]
            done, held = include.stop, self.texts[path]
            self.texts[path] = held[: include.start] + re.sub(".", " ", held[include]) + held[done:]
        return "".join([*whole, text[done:], "\n"])

    def _included(self, path: Path, name: str, where: str) -> Path:
        beside, here = path.parent / name, Path(name)
        if not _exists(here):
            return beside
        if not _exists(beside):
            return here
        if not beside.samefile(here):
            self.notes.append(
                f"{where}: includes {beside}; plain clingo would take {name} in the current folder"
            )
        return beside

    def _parse(
        self, path: Path, text: str, first: int, undecoded: bool
    ) -> Iterator[tuple[Node, slice | None]]:
        """The statements of one file. An `#include` comes as a `#show` of the name, with its span in `text`."""
        if "\0" in text:
            raise InputError(
                f"{path}:{text.partition(chr(0))[0].count(chr(10)) + 1}: a NUL; is this a text file?"
            )
        if re.match(r"\s*asp\s+\d", text):
            raise InputError(
                f"{path}:1: this is a ground program in the aspif format; give the rules that it was made from"
            )
        safe, lines, errors = masked(text), text.split("\n"), list[str]()
        try:
            statements = parse(safe, first, lambda _, message: errors.append(message))
        except RuntimeError:
            raise InputError(_syntax_errors(path, errors, lines, first)) from None
        includes = {}
        if safe != text:
            includes = dict(_includes(statements, lines, first))
            real = text
            for span in includes.values():
                real = real[: span.start] + real[span.start :].replace("#include", "#show   ", 1)
            statements, lines = parse(real, first), real.split("\n")
        long_lines = [
            n for n, line in enumerate(lines, first) if any(map(exceeds_32_bits, LONG_INTEGER.findall(line)))
        ]
        encoded = [line.encode() for line in lines] if long_lines else []
        part = None
        for index, statement in enumerate(statements):
            kind = statement.ast_type
            if kind is ASTType.Program:
                part = None if statement.text == "#program base." else statement
            elif kind is not ASTType.Comment:
                if part and kind not in _IN_ANY_PART:
                    raise InputError(
                        f'{self.place(part.line)}: "{part.text}" is refused: a decision grounds only the base part,'
                        " so the rules under it would never be used. Give them a variable for each parameter"
                    )
                if undecoded and "\ufffd" in statement.text:
                    raise InputError(
                        f"{self.place(statement.line)}: this string is not UTF-8; save the file as UTF-8"
                    )
                if index in includes and (not statement.text.startswith('#show "') or statement.body):
                    raise InputError(f"{self.place(statement.line)}: {_HINTS['#include']}")
                for line, why in _refusals(statement, encoded, first, long_lines):
                    raise InputError(f"{self.place(line)}: {why}")
                yield statement, includes.get(index)


def _includes(statements: list[Node], lines: list[str], first: int) -> Iterator[tuple[int, slice]]:
    """The index and the span of each statement that was an `#include` before it was masked."""
    for index, statement in enumerate(statements):
        if statement.ast_type in (ASTType.ShowTerm, ASTType.ShowSignature):
            begin, end = statement.location
            if lines[begin.line - first].startswith("#include", begin.column - 1):
                start, stop = (
                    sum(len(line) + 1 for line in lines[: at.line - first]) + at.column - 1
                    for at in (begin, end)
                )
                yield index, slice(start, stop)


def _refusals(
    statement: Node, lines: list[bytes], first: int, long_lines: list[int]
) -> Iterator[tuple[int, str]]:
    """What clingo would drop or alter in silence. Walking a tree is slow, so its text first rules most out."""
    text = statement.text
    if statement.ast_type is ASTType.Script:
        yield statement.line, "#script is refused: programs are data and never run code"
    if text.count("@") > (statement.ast_type in (ASTType.Minimize, ASTType.Heuristic)):
        for call in (one for one in statement.find(ASTType.Function) if one.external):
            yield call.line, f"@{call.name} is refused: programs are data and never run code"
    for atom in statement.find(ASTType.TheoryAtom) if "&" in text else ():
        yield atom.line, f"the theory atom &{atom.term.text} is refused: no theory solver runs"
    if text.count("(") > MAX_TERM_DEPTH and not statement.is_data and statement.depth > MAX_TERM_DEPTH:
        yield statement.line, f"a term nests deeper than {MAX_TERM_DEPTH}; split it over several variables"
    if long_lines:
        begin, end = statement.location
        if bisect.bisect_left(long_lines, begin.line) < bisect.bisect(long_lines, end.line):
            for line, digits in wrapped_integers(statement, lines, first):
                yield line, f"{digits[:30]} does not fit clingo's 32-bit integers"


def _syntax_errors(path: Path, messages: list[str], lines: list[str], first: int) -> str:
    errors, hints = [], []
    for at in filter(None, map(_LOCATION.match, messages[:MAX_ERRORS])):
        row, column = min(int(at[1]) - first, len(lines) - 1), int(at[2])
        where, line, rest = f"{path}:{row + 1}", lines[row], at.string[at.end() :].rstrip()
        character = line[column - 1 : column]
        if "lexer error, unexpected <EOF>" in rest:
            errors.append(
                f"{where}: a %* comment is never closed by *% (a % inside it hides the rest of its line)"
            )
        elif "lexer error" in rest and character == '"':
            errors.append(
                rf"{where}: this string is not closed on its line, or has an escape other than \", \\ and \n"
            )
        elif "lexer error" in rest and not " " <= character <= "~":
            errors.append(f"{where}: {character!r} can only stand in a comment or a string")
        else:
            errors.append(f"{where}:{column}{rest}")
        hints += [f"{where}: hint: {hint}" for pattern, hint in _HINTS.items() if re.search(pattern, line)]
    return "\n".join(dict.fromkeys(errors + hints)) or f"{path}:1: syntax error"


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False
