"""`loopengine asp`: tools for people who write rules."""

import functools
import glob
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from loopengine.plugin import (
    BrainOption,
    JsonOption,
    SceneArgument,
    SeedOption,
    SetOption,
    print_json,
    scene_from,
    stdout_kept_for_json,
)

if TYPE_CHECKING:
    from loopengine.plugin import ProcessWorker

    from .batch import FileSolver

app = typer.Typer(help="Tools for answer set programs.", no_args_is_help=True, rich_markup_mode=None)
_NO_FACTS = re.compile(r"\..*|program-[0-9a-f]{8}\.lp")
"""Hidden files, and the copy of the program that `--trace` writes beside its facts."""
_GRACE = 1.0
"""Seconds past --timeout before a worker that is still grounding is ended."""


@app.command()
def template(
    scene: SceneArgument,
    slot: Annotated[str | None, typer.Option("--slot", help="Only this slot.")] = None,
    set: SetOption = None,
    brain: BrainOption = None,
    seed: SeedOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the atoms that each ASP brain of a scene gets and gives. Its program need not exist yet."""
    from loopengine import InputError
    from loopengine.plugin import context_for, suggest

    from .listing import as_comments, atoms_of
    from .settings import AspSettings

    with stdout_kept_for_json(as_json):
        loaded = scene_from(scene, set, brain, seed)
        slots = {
            name: spec.settings
            for name, spec in loaded.brains.items()
            if isinstance(spec.settings, AspSettings)
        }
        if not slots:
            raise InputError(
                'no slot of this scene has a brain of "type: asp"; --brain SLOT=PRESET puts one in'
            )
        if slot is not None and slot not in slots:
            raise InputError(f'no ASP brain in slot "{slot}"{suggest(slot, slots)}')
        found = {
            name: atoms_of(settings, context_for(loaded, name))
            for name, settings in slots.items()
            if slot in (None, name)
        }
    if as_json:
        print_json({"slots": found})
    else:
        print("\n\n".join(as_comments(name, atoms) for name, atoms in found.items()))


class _SolveCommand(TyperCommand):
    """Refuses `--facts a.lp b.lp`, as a shell makes of `--facts *.lp`, where b.lp would count as a program."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from loopengine import InputError

        words = [
            word
            for given in args
            for word in (given.split("=", 1) if given.startswith("--facts=") else [given])
        ]
        left = super().parse_args(ctx, args)
        for option, first, second in zip(words, words[1:], words[2:], strict=False):
            if option == "--facts" and not second.startswith("-") and len(ctx.params["programs"]) > 1:
                raise InputError(
                    f"--facts takes one file, so {second} would be read as a program. For more facts, give a folder,"
                    f" quote the pattern, or repeat the option: --facts {first} --facts {second}. If it is a program,"
                    " put it before --facts"
                )
        return left


@app.command(cls=_SolveCommand)
def solve(
    programs: Annotated[list[Path], typer.Argument(metavar="PROGRAM...", help="Files of rules.")],
    facts: Annotated[
        list[Path] | None,
        typer.Option(
            "--facts",
            metavar="FILE",
            help="Decide on a file, a folder's .lp files or a quoted pattern. Repeatable.",
        ),
    ] = None,
    const: Annotated[
        list[str] | None,
        typer.Option("--const", "-c", metavar="NAME=VALUE", help="Set a #const. Repeatable."),
    ] = None,
    option: Annotated[
        list[str] | None, typer.Option("--option", metavar="OPTION", help="An option for clingo. Repeatable.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(help="Seconds for each file, after which its best answer so far counts.")
    ] = 10,
    conflicts: Annotated[
        int | None, typer.Option(min=1, max=2**31 - 1, help="Stop each search after this many conflicts.")
    ] = None,
    memory_mb: Annotated[int, typer.Option(min=1, help="Stop a file whose solver grows past this.")] = 2048,
    afresh: Annotated[
        bool, typer.Option("--afresh", help="Ground each file by itself, even where the facts repeat.")
    ] = False,
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Give the cost of each weak constraint, or the rules that conflict."),
    ] = False,
    why_not: Annotated[
        str | None,
        typer.Option(metavar="ATOM", help="Explain, and say what forbids this atom or what it would cost."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make one decision for each file of facts, with the brain's own solver."""
    from loopengine import InputError
    from loopengine.plugin import ProcessWorker

    from .batch import FileSolver

    if not 0 < timeout <= 86_000:
        raise InputError(f"--timeout is above 0 and at most 86000 seconds, not {timeout:g}")
    for given in const or ():
        if "=" not in given:
            raise InputError(f'--const takes NAME=VALUE, not "{given}"')
    files = [file for given in facts or () for file in _facts_files(given, programs)]
    if why_not is not None:
        from .explainer import parse_atom

        parse_atom(why_not)
    constants = {name: value for name, _, value in (given.partition("=") for given in const or ())}
    options = [*(option or ()), *([f"--solve-limit={conflicts}"] if conflicts else ())]
    start = functools.partial(FileSolver, programs, constants, options, afresh)
    status, said = 0, set[str]()
    with ProcessWorker(start, seconds=timeout + _GRACE, memory_mb=memory_mb) as worker:
        # A fault in the program ends the command here, and is not repeated for each file.
        worker.submit(FileSolver.ready).result()
        for name in map(str, files) if files else [None]:
            line, failure = _decide(worker, name, timeout, said, explain or why_not is not None, why_not)
            status = max(status, failure)
            if line and as_json:
                print_json(line)
            elif line:
                print(f"{name or programs[0]}: {_in_words(line)}", flush=True)
    raise typer.Exit(status)


def _facts_files(given: Path, programs: list[Path]) -> list[Path]:
    """A file, or in order of name a folder's `.lp` files or a pattern's matches, without the programs themselves."""
    from loopengine import InputError

    if given.is_file():
        return [given]
    if given.is_dir():
        found, nothing = (
            [one for one in given.iterdir() if one.suffix.lower() == ".lp"],
            "holds no .lp file of facts",
        )
    elif given.exists() or glob.escape(str(given)) == str(given):
        raise InputError(f"{given}: {'not a file' if given.exists() else 'no such file'}")
    else:
        found, nothing = [*map(Path, glob.glob(str(given), recursive=True))], "matches no file of facts"  # noqa: PTH207
    own = {program.resolve() for program in programs}
    files = [
        one
        for one in found
        if one.is_file() and one.resolve() not in own and not _NO_FACTS.fullmatch(one.name)
    ]
    if not files:
        raise InputError(f"{given}: {nothing}")
    return sorted(files)


def _in_words(line: dict[str, Any]) -> str:
    from loopengine.plugin import Reason

    cost = f", cost {' '.join(map(str, line['cost']))}" if line["cost"] else ""
    first = f"{line['status']}{cost}, {line['ms']:.1f} ms: {' '.join(line['atoms'])}".removesuffix(": ")
    return "\n  ".join(
        [first, *(text for one in line.get("reasons", ()) for text in Reason(**one).as_text())]
    )


def _reasons(worker: "ProcessWorker[FileSolver]", why_not: str | None) -> list[dict[str, Any]]:
    """The reasons for the last file, as far as they are found within the worker's limits."""
    from loopengine import LoopError
    from loopengine.plugin import Reason

    from .batch import FileSolver

    found = []
    try:
        worker.submit(FileSolver.explain, why_not).result()
        while reason := worker.submit(FileSolver.next_reason).result():
            found.append(reason)
    except LoopError as error:
        found.append(Reason("No more reasons", [str(error).replace("limits.seconds", "--timeout")]))
    return [reason._asdict() for reason in found]


def _decide(
    worker: "ProcessWorker[FileSolver]",
    file: str | None,
    timeout: float,
    said: set[str],
    explain: bool,
    why_not: str | None,
) -> tuple[dict[str, Any], int]:
    """One file's line and exit status. A file that fails does not stop those after it."""
    from loopengine import InputError
    from loopengine.plugin import WorkerError

    from .batch import FileSolver

    call = worker.submit(FileSolver.solve, file, timeout)
    try:
        line, notes, spent = call.result()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return {}, 2
    except WorkerError as error:
        print(f"{file or 'the program'}: stopped while grounding or preprocessing: {error}", file=sys.stderr)
        ms = (call.finished - call.started) * 1000
        return {"file": file, "atoms": [], "cost": [], "status": "timeout", "ms": ms}, int(
            error.kind != "hang"
        )
    for note in notes:
        if note not in said:
            said.add(note)
            print(note, file=sys.stderr)
    if explain:
        line["reasons"] = _reasons(worker, why_not)
    if spent:
        worker.replace().result()
    return line, 0
