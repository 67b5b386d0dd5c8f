"""What the brain leaves in a recording, and its explanation of a recorded request."""

import functools
import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from clingo import Symbol, Tuple_

from loopengine import Context, InputError, ThinkError
from loopengine.plugin import Inquiry, Reason, SourceFile, jsonable

from . import native
from .answers import AnswerDecoder
from .facts import LANDS_IN, FactEncoder
from .program import LogicProgram, safe_options
from .settings import SHIPPED, AspSettings
from .source import ProgramSource, read_text, repaired
from .syntax import Signature

if TYPE_CHECKING:
    from .explainer import Explainer

MAX_COPIED = 128_000
"""A recording holds a copy of a program of up to so many characters. Of a longer one it holds only digests."""
_BUNDLED = "bundled/"


class RecordedSearch(NamedTuple):
    """The `data` of the brain's evidence."""

    status: str
    atoms: list[str]
    cost: list[tuple[int, int]]
    floats: dict[str, bool]
    """`FactEncoder.turned_out_float`, which earlier percepts have decided."""


def source_files(source: ProgramSource) -> tuple[SourceFile, ...]:
    names = Counter(path.name for path in source.texts)
    small = sum(map(len, source.texts.values())) <= MAX_COPIED
    files = []
    for number, (given, text) in enumerate(source.texts.items(), 1):
        path, name = given.resolve(), given.name if names[given.name] == 1 else f"{number}/{given.name}"
        if path.parent == SHIPPED:
            path, name = Path(path.name), f"{_BUNDLED}{path.name}"
        files.append(SourceFile(path, name, _digest(source.originals[given]), text if small else None))
    return tuple(files)


def explain_request(settings: AspSettings, context: Context, inquiry: Inquiry) -> Iterator[Reason]:
    from .explainer import GivenAnswer, parse_atom

    why_not = None if inquiry.why_not is None else parse_atom(inquiry.why_not)
    evidence, search = inquiry.evidence, None
    if evidence and evidence.data is not None:
        try:
            search = msgspec.convert(evidence.data, RecordedSearch)
        except msgspec.ValidationError as error:
            raise InputError(f"the recorded answer is damaged: {error}") from None
    encoder = FactEncoder(settings, context, lambda _: None)
    encoder.turned_out_float.update(search.floats if search else {})
    decoder = AnswerDecoder(settings, context, lambda _: None, encoder.turned_out_float)
    encoder.read_static(inquiry.percept)
    facts = encoder.sense(inquiry.percept).all()
    notes: list[str] = []
    files = _old_files(settings, inquiry, notes) if evidence is None else _recorded_files(inquiry, notes)
    if not files or (evidence and not search):
        yield Reason("Facts", facts, inline=True)
        yield Reason(
            "No reasons can be given",
            notes or ["the search did not end, or its answer was too large to keep"],
        )
        return
    program, explainer = _load(
        files,
        tuple(settings.constants.items()),
        tuple(safe_options(settings.options)),
        frozenset(decoder.shown),
    )
    if program.wants_landing(encoder.signatures):
        facts.append(f"{LANDS_IN[0]}({inquiry.lands_in})")
    yield from map(Reason, notes)
    yield Reason("Facts", facts, inline=True)
    given = GivenAnswer(search.status, search.atoms, search.cost) if search else None
    if given is None:
        decoder.infer_floats(program)
        given = explainer.best_answer(
            facts, functools.partial(_decides, decoder, context, inquiry.answer or {})
        )
    if given is None:
        yield Reason("None of the best answer sets for these facts gives the recorded decision")
    else:
        yield from explainer.explain(facts, given, why_not)


def copied_program(
    files: Sequence[SourceFile], constants: Mapping[str, Any], options: Sequence[str]
) -> LogicProgram:
    """The program of `files`, whose texts have no `#include`. Nothing is read from a disk."""
    texts = {Path(file.name): file.text for file in files}

    def read(path: Path) -> str:
        if (text := texts.get(path)) is None:
            raise InputError(f"{path}: this file is not in the recording")
        return text

    source = ProgramSource(list(texts), read)
    return LogicProgram(source, source.statements, constants, options, lambda _: None)


@functools.lru_cache(4)
def _load(
    files: tuple[SourceFile, ...],
    constants: tuple[tuple[str, Any], ...],
    options: tuple[str, ...],
    outputs: frozenset[Signature],
) -> tuple[LogicProgram, "Explainer"]:
    from .explainer import Explainer

    if all(file.text is not None for file in files):
        program = copied_program(files, dict(constants), options)
    else:
        source = ProgramSource([file.path for file in files], functools.partial(_read_recorded, files))
        program = LogicProgram(source, source.statements, dict(constants), options, lambda _: None)
    return program, Explainer(program, outputs)


def _read_recorded(files: Sequence[SourceFile], path: Path) -> str:
    if _digest(text := read_text(path)) not in {file.digest for file in files}:
        raise InputError(f"{path.name} is not a file of the recorded program")
    return text


def _recorded_files(inquiry: Inquiry, notes: list[str]) -> tuple[SourceFile, ...]:
    """The recorded files, each at the path where it is now. Empty if one has no copy and is not found unchanged."""
    assert inquiry.evidence
    located, changed, lost = [], [], []
    for file in inquiry.evidence.files:
        named = [one for one in inquiry.scene_files if one.name == file.path.name]
        beside = [one.parent / file.path.name for one in inquiry.scene_files]
        paths = [*named, file.path, *beside, Path(file.path.name)]
        if file.name.startswith(_BUNDLED):
            paths = [SHIPPED / file.path.name]
        digests = {path: digest for path in paths if (digest := _digest_now(path))}
        path = next(iter(digests), None)
        if path is None:
            lost.append(file)
        elif digests[path] != file.digest:
            changed.append(file)
        located.append(file._replace(path=path or file.path))
    usable = all(file.text is not None for file in (*changed, *lost))
    then = (
        "The reasons are those of the recorded program"
        if usable
        else "It was too large for the recording to copy"
    )
    if changed:
        notes.append(
            f"The program has changed since the recording, in {', '.join(one.name for one in changed)}. {then}"
        )
    if lost:
        notes.append(
            f"{', '.join(one.name for one in lost)} cannot be found to compare with the recording. {then}"
        )
    return tuple(located) if usable else ()


def _old_files(settings: AspSettings, inquiry: Inquiry, notes: list[str]) -> tuple[SourceFile, ...]:
    """For a recording with no digests: the programs of the user's own scene, or else the bundled ones, by name."""
    trusted = {path.name: path for path in inquiry.scene_files}
    for path in settings.programs:
        if path.parent.parts[-2:] == SHIPPED.parts[-2:] and (SHIPPED / path.name).is_file():
            trusted.setdefault(path.name, SHIPPED / path.name)
    if missing := [path.name for path in settings.programs if path.name not in trusted]:
        notes.append(f"the recording does not hold {', '.join(missing)}; name its scene with --scene")
        return ()
    notes.append(
        "The recording does not hold the program, so these reasons are those of its files as they are now"
    )
    return source_files(ProgramSource([trusted[path.name] for path in settings.programs]))


def _decides(
    decoder: AnswerDecoder, context: Context, recorded: Mapping[str, Any], atoms: list[Symbol]
) -> bool:
    """Whether these atoms give a recorded decision, which names its writes by path."""
    try:
        answer = decoder.read(native.arguments(Tuple_(atoms)))
    except ThinkError:
        return False
    writes = {}
    for key, value in answer.set.items():
        name = max((name for name in context.actuators if f"{key}.".startswith(f"{name}.")), key=len)
        path, parts = context.actuators[name].path, key[len(name) :].split(".")[1:]
        while "*" in path and parts:
            path = path.replace("*", parts.pop(0), 1)
        writes[".".join([path, *parts])] = value
    return bool(jsonable(writes) == recorded.get("set", {}) and jsonable(answer.plan) == recorded.get("plan"))


def _digest(text: str) -> str:
    return hashlib.sha256(repaired(text).encode()).hexdigest()


@functools.lru_cache(256)
def _digest_now(path: Path) -> str | None:
    try:
        return _digest(read_text(path))
    except InputError:
        return None
