"""Writes decisions as files that plain clingo can solve again."""

import contextlib
import hashlib
import itertools
import shlex
from collections.abc import Sequence
from pathlib import Path

from loopengine.plugin import writing

from . import native
from .grounding import GroundProgram
from .native import SolveResult
from .program import LogicProgram

_OUTCOMES = {
    "applied": "applied",
    "stale": "stale: dropped, because the world had changed",
    "late": "late: dropped, because it missed its deadline",
    "refused": "refused: dropped, because it is no valid decision",
    "unfinished": "unfinished: dropped, because the run ended first",
}


class TraceWriter:
    """Writes the facts of each decision and each version of the program, and overwrites no earlier trace."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._program: LogicProgram | None = None

    def begin(self, tick: int, program: LogicProgram, facts: Sequence[str]) -> None:
        """Write the facts before grounding, so that they are there if grounding explodes."""
        if program is not self._program:
            self._program, self._copy = program, self._keep(program)
        for again in itertools.count():
            self._path = self._file(tick, again)
            command = shlex.join(["python", "-m", "clingo", *program.options, self._copy, self._path.name])
            lines = [f"% tick {tick}. To solve it again, in this folder: {' '.join(command.splitlines())}"]
            lines += [f"#const {definition}. [override]" for definition in program.definitions]
            # Another brain of this slot may have been asked about the same tick.
            with writing(self._path), contextlib.suppress(FileExistsError):
                self._path.touch(exist_ok=False)
                break
        _write(self._path, "a", [*lines, *(f"{fact}." for fact in facts)])

    def end(self, ground: GroundProgram, result: SolveResult) -> None:
        cost = native.true_cost(ground.control, result)
        # With facts left open, a level that only other facts would give still has its place in the cost.
        levels = zip(cost, result.priorities, strict=True) if ground.assumptions else ()
        lines = [f":~ . [0@{level}]" for paid, level in levels if not paid]
        atoms = " ".join(map(str, sorted(map(native.wrap, result.symbols))))
        lines += [f"% status: {result.status}", f"% cost: {' '.join(map(str, cost))}", f"% answer: {atoms}"]
        _write(self._path, "a", lines)

    def outcome(self, tick: int, outcome: str) -> None:
        """Say on the second line of the tick's newest file what became of its answer."""
        files = list(
            itertools.takewhile(Path.exists, (self._file(tick, again) for again in itertools.count()))
        )
        if files:
            first, _, rest = files[-1].read_bytes().decode().partition("\n")
            _write(files[-1], "w", [first, f"% outcome: {_OUTCOMES.get(outcome, outcome)}", rest[:-1]])

    def _file(self, tick: int, again: int) -> Path:
        return self._directory / f"tick-{tick:06}{f'-{again}' if again else ''}.lp"

    def _keep(self, program: LogicProgram) -> str:
        text = program.source.text.encode()
        copy = self._directory / f"program-{hashlib.blake2b(text, digest_size=4).hexdigest()}.lp"
        if not copy.exists():
            _write(copy, "w", [program.source.text])
        return copy.name


def _write(path: Path, mode: str, lines: Sequence[str]) -> None:
    with writing(path), path.open(mode, encoding="utf-8", newline="\n") as file:
        file.write("\n".join([*lines, ""]))
