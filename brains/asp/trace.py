"""Decisions as files that plain clingo can solve again."""

import hashlib
import itertools
import shlex
from collections.abc import Sequence
from pathlib import Path

from . import native
from .program import Program
from .search import Outcome


class Trace:
    """Writes the facts of each decision and each version of the program, and overwrites nothing."""

    def __init__(self, directory: Path, grounded_once: bool) -> None:
        self._directory, self._grounded_once = directory, grounded_once
        self._program: Program | None = None

    def begin(self, tick: int, program: Program, facts: Sequence[str]) -> None:
        """Write the facts before grounding, so that they are there if it explodes."""
        if program is not self._program:
            self._program, self._copy = program, self._keep(program)
        for again in itertools.count():
            self._path = self._directory / f"tick-{tick:06}{f'-{again}' if again else ''}.lp"
            if not self._path.exists():
                break
        command = shlex.join(["clingo", *program.options, self._copy, self._path.name])
        lines = [f"% tick {tick}. To solve it again, in this folder: {' '.join(command.splitlines())}"]
        lines += [f"#const {definition}. [override]" for definition in program.definitions]
        with self._path.open("x", encoding="utf-8", newline="\n") as file:
            file.write("\n".join([*lines, *(f"{fact}." for fact in facts), ""]))

    def end(self, outcome: Outcome) -> None:
        atoms = " ".join(map(str, sorted(map(native.wrap, outcome.symbols))))
        with self._path.open("a", encoding="utf-8", newline="\n") as file:
            # A level that only other facts would give still has its place in the cost.
            for cost, level in zip(outcome.cost, outcome.priorities, strict=True):
                if self._grounded_once and not cost:
                    file.write(f":~ . [0@{level}]\n")
            file.write(
                f"% status: {outcome.status}\n% cost: {' '.join(map(str, outcome.cost))}\n% answer: {atoms}\n"
            )

    def _keep(self, program: Program) -> str:
        text = f"{program.source.text}\n".encode()
        copy = self._directory / f"program-{hashlib.blake2b(text, digest_size=4).hexdigest()}.lp"
        if not copy.exists():
            copy.write_bytes(text)
        return copy.name
