"""Turns a run's request log into what a recording stores, with no absolute path in it."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ..core.actuators import ValidatedDecision
from ..core.reasons import Evidence, SourceFile
from ..core.state.decisions import decision_to_data
from ..loop.request_log import MAX_TEXT, LoggedRequest, abridged, answer_data
from ..loop.spec import SlotSpec
from ..loop.world import Decisions
from ..scene import plugins
from .format import StoredFile

MAX_EVIDENCE_BYTES = 1 << 18
"""Larger evidence is left out, since compressing it would cost frames."""
_FOLDERS = re.compile(r"""(?<![\w.:/\\)\]])(?:[A-Za-z]:)?(?:[/\\]+[^/\\\s"']+)+[/\\]+(?=[^/\\\s])""")
_encode = msgspec.msgpack.Encoder().encode


class RequestEncoder:
    """`store_files` writes one set of source files under a number. `folders` are those that messages may name."""

    def __init__(
        self, recording: Path, folders: Iterable[Path], store_files: Callable[[int, list[StoredFile]], None]
    ) -> None:
        self._folder, self._store_files = recording.resolve().parent, store_files
        known = {*folders, self._folder, Path.cwd()}
        self._known = sorted((f"{one}{os.sep}" for one in known if one.name), key=len, reverse=True)
        self._files: dict[tuple[SourceFile, ...], int] = {}
        self._without_folders = functools.lru_cache(256)(self._strip_folders)

    def encode(self, entries: Sequence[LoggedRequest], decisions: Decisions) -> bytes:
        """The entries of one tick, on which `decisions` landed."""
        for entry in entries:
            answer, landed = entry.answer, decisions.get(entry.slot)
            applied = entry.outcome == "applied"
            if type(answer) is ValidatedDecision:
                same = applied and landed and landed.set is answer.set and landed.plan is answer.plan
                entry.answer = None if same else answer_data(answer)
            elif answer is None and applied and landed:
                entry.answer = {}
            if entry.cause:
                entry.cause = self._without_folders(entry.cause)
            if entry.own:
                entry.own = [(offset, decision_to_data(one)) for offset, one in entry.own.items()]
            if entry.evidence is not None:
                entry.evidence, entry.files = self._evidence(entry.evidence)
        return _encode(entries)

    def _evidence(self, evidence: Any) -> tuple[msgspec.Raw | None, int | None]:
        if not isinstance(evidence, Evidence):
            return None, None
        data, files = None, tuple(evidence.files)
        # Evidence that cannot be stored must not end the run.
        with contextlib.suppress(TypeError, ValueError, OverflowError, RecursionError):
            raw = _encode(evidence.data)
            data = msgspec.Raw(raw) if len(raw) <= MAX_EVIDENCE_BYTES else None
        if files and files not in self._files:
            number = self._files[files] = len(self._files)
            self._store_files(number, [StoredFile(self._place(one.path), *one[1:]) for one in files])
        return data, self._files.get(files)

    def _place(self, file: Path) -> str:
        """The way from the recording to a file. If that would spell out a home or a top folder, the name alone."""
        shared = next((folder for folder in file.parents if self._folder.is_relative_to(folder)), None)
        if shared is None or not shared.name or shared == Path(os.path.expanduser("~")).parent:  # noqa: PTH111
            return file.name
        return Path(os.path.relpath(file, self._folder)).as_posix()

    def _strip_folders(self, message: str) -> str:
        # The known folders go first, since the pattern cannot tell a space in a name from the end of a path.
        for folder in self._known:
            message = re.sub(rf"(?<![\w.]){re.escape(folder)}", "", message)
        return str(abridged(_FOLDERS.sub("", message[: 2 * MAX_TEXT])))


def slot_table(spec: SlotSpec) -> dict[str, Any]:
    """A slot as a scene would give it, for a brain that was swapped in."""
    cls = spec.brain
    installed = (
        name
        for name, point in plugins.installed("brains").items()
        if point.attr == cls.__name__ and cls.__module__.startswith(point.module)
    )
    table = {"type": next(installed, cls), "label": spec.label}
    for model in (spec.settings, spec.slot):
        table |= model.model_dump(
            mode="json", exclude_unset=True, by_alias=True, warnings=False, fallback=str
        )
    return table | ({"fallback": slot_table(spec.fallback)} if spec.fallback else {})
