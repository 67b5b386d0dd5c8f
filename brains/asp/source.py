"""Program files as one text: decoded, with `#include` followed and what must not reach clingo refused."""

import bisect
import io
import json
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from loopengine import InputError

MAX_BYTES = 64 << 20
MAX_INCLUDE_DEPTH = 50
LARGEST = 2**31 - 1
STRING = r'"(?:[^"\\\n]|\\["\\n])*+"'
_OPENING = re.compile(rf'{STRING}|"|%\*|%.*|#!.*|#script\b')
_IN_COMMENT = re.compile(r"\*%|%\*|%.*")
_INCLUDE = re.compile(r'#include\s*(" *")\s*\.')
_PLACE = re.compile(r"(<string>|<block>):(\d+):(\d+)(?:-\d+(?::\d+)?)?")
_LONG_NUMBER = re.compile(
    r"[0-9](?<![\w'].)(?:(?<!0)[0-9]{9,}|(?<=0)(?:x[0-9a-fA-F]{8,}|o[0-7]{11,}|b[01]{32,}))"
)
_ASPIF = re.compile(r"\s*asp\s+\d")
_DLV = {
    r"[\w)]\s+v\s+-?[a-z_]": 'DLV\'s "a v b" is "a | b" in clingo',
    r"#int\b": 'DLV\'s "#int(X)" is a range in clingo, such as "X = 0..maxint"',
    r"#maxint\b": 'DLV\'s "#maxint = N." is "#const maxint = N." in clingo, or can be left out',
    r"#succ\b": 'DLV\'s "#succ(X,Y)" is "Y = X+1" in clingo',
    r"\.\s*\[[^\]@:]*:[^\]@]*\]": (
        'DLV\'s "[W:L]" is "[W@L,X,Y]" in clingo; list the rule\'s variables, since equal tuples count once'
    ),
}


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


class Source:
    """`text` is the files one after another. `code` is the same with comments and strings blanked."""

    def __init__(
        self, paths: Sequence[Path], read: Callable[[Path], str] = read_text, loaded: Sequence[Path] = ()
    ) -> None:
        """As in clingo, a file counts once, so those already `loaded` are left out."""
        self._read, self._loaded = read, loaded
        self.files: list[Path] = []
        self._texts: list[str] = []
        self._codes: list[str] = []
        self._starts = [1]
        self._origins: list[tuple[Path, int]] = []
        for path in paths:
            self._add_file(path, 0)
        self.text = "\n".join(self._texts[:-1]).encode(errors="replace").decode()
        self.code = "\n".join(self._codes[:-1])

    def place(self, line: int) -> str:
        """`file:line` for a line of `text`."""
        piece = min(bisect.bisect(self._starts, line), len(self._origins)) - 1
        path, first = self._origins[piece]
        return f"{path}:{first + min(line, self._starts[piece + 1] - 1) - self._starts[piece]}"

    def explain(self, message: str, origin: str = "<string>") -> str:
        """A message of clingo's, with the files and lines that the user knows."""
        message = message.replace("unexpected #program", "unexpected EOF").replace("[#inc_base];", "")
        return _PLACE.sub(
            lambda at: f"{self.place(int(at[2]))}:{at[3]}" if at[1] == origin else at[0], message.strip()
        )

    def dialect_hints(self) -> list[str]:
        """The clingo spelling of each kind of DLV syntax in the files."""
        return [
            f"{self.place(self.code.count(chr(10), 0, found.end()) + 1)}: hint: {hint}"
            for pattern, hint in _DLV.items()
            if (found := re.search(pattern, self.code))
        ]

    def _add_file(self, path: Path, depth: int, asked_by: str = "") -> None:
        if _exists(path) and any(
            _exists(known) and path.samefile(known) for known in (*self._loaded, *self.files)
        ):
            return
        try:
            text = self._read(path)
        except InputError as error:
            raise InputError(f"{asked_by}{error}") from None
        self.files.append(path)
        code = _screen(path, text)
        done, line = 0, 1
        for include in _INCLUDE.finditer(code):
            self._add_piece(path, line, text[done : include.start()], code[done : include.start()])
            line += text.count("\n", done, include.end())
            done = include.end()
            name = re.sub(r"\\(.)", r"\1", text[include.start(1) + 1 : include.end(1) - 1])
            found = next(
                (one for one in (path.parent / name, Path(name)) if _exists(one)), path.parent / name
            )
            if depth >= MAX_INCLUDE_DEPTH:
                raise InputError(f"{path}:{line}: includes nest deeper than {MAX_INCLUDE_DEPTH}")
            self._add_file(found, depth + 1, f"{path}:{line}: cannot include ")
        self._add_piece(path, line, text[done:], code[done:])
        # As in clingo, a file's end closes its `#program` part.
        self._add_piece(path, text.rstrip().count("\n") + 1, "#program base.", "#program base.")

    def _add_piece(self, path: Path, line: int, text: str, code: str) -> None:
        self._texts.append(text)
        self._codes.append(code)
        self._origins.append((path, line))
        self._starts.append(self._starts[-1] + text.count("\n") + 1)


def past_32_bits(code: str) -> re.Match[str] | None:
    """The first integer that clingo would wrap, in a text without strings or comments."""
    for number in _LONG_NUMBER.finditer(code):
        sign = code[number.start() - 1 : number.start()] == "-"
        if len(number[0]) > 40 or int(number[0], 0) > LARGEST + sign:
            return number
    return None


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def _screen(path: Path, text: str) -> str:
    """The text with comments and the insides of strings blanked, or an InputError for what is refused."""

    def refuse(at: int, why: str) -> NoReturn:
        raise InputError(f"{path}:{text.count(chr(10), 0, at) + 1}: {why}")

    if (at := text.find("\0")) >= 0:
        refuse(at, "a NUL character; is this a text file?")
    parts, done = [], 0
    for start, end in _quoted_and_commented(text):
        token = text[start:end]
        if token == "#script":
            refuse(start, "#script is refused: programs are data and never run code")
        if token == '"':
            refuse(start, r"this string is not closed on its line, or has an escape other than \", \\ and \n")
        if end > len(text):
            refuse(start, "this %* comment is never closed by *% (a % inside it hides the rest of its line)")
        if token[0] == '"' and re.search("[\udc80-\udcff]", token):
            refuse(start, "this string is not UTF-8; save the file as UTF-8")
        blank = f'"{" " * (len(token) - 2)}"' if token[0] == '"' else re.sub(".", " ", token)
        parts += [text[done:start], blank]
        done = end
    code = "".join([*parts, text[done:]])
    # clingo quotes half of such a character in its message, and its Python binding then ends the process.
    if odd := re.search(r"[^\t\n\r -~]", code):
        refuse(odd.start(), f"{odd[0]!r} can only stand in a comment or a string")
    # Its parser for rules takes this format too, and silently finds no statement in it.
    if _ASPIF.match(code):
        refuse(0, "this is a ground program in the aspif format; give the rules that it was made from")
    if library := re.search(r"#include(?!\s*\" *\"\s*\.)", code):
        refuse(library.start(), 'an include is written #include "FILE". and names a file of rules')
    if number := past_32_bits(code):
        refuse(number.start(), f"{number[0][:30]} does not fit clingo's 32-bit integers")
    return code


def _quoted_and_commented(text: str) -> Iterator[tuple[int, int]]:
    """Spans by the rules of clingo's lexer. A block comment that is never closed ends past the text."""
    at = 0
    while opening := _OPENING.search(text, at):
        at, depth = opening.end(), int(opening[0] == "%*")
        while depth and (inner := _IN_COMMENT.search(text, at)):
            at, depth = inner.end(), depth + (inner[0] == "%*") - (inner[0] == "*%")
        yield opening.start(), len(text) + 1 if depth else at
