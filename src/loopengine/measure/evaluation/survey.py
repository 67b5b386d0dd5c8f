"""Finding out, in a job's process, whether an entrant starts and what its results depend on."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import json
import os
import re
import sys
import uuid
from collections.abc import Iterable, Iterator
from importlib import metadata
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ...loop.hosting import stamp
from ...loop.slots import Slot
from ...loop.spec import SlotSpec
from ...scene.building import build_engine, build_world
from ...scene.loading import Source, load_scene
from ..jobs.bundles import Bundle, bundle_of, own_modules
from ..jobs.task import Pulse
from .entrants import Entrant
from .playing import quieten

PROCESS_START_SECONDS = 8
_NOT_OWN = re.compile(r"^\.|\.(egg|dist)-info$|^site-packages$")
_listeners: list[dict[Path, bool]] = []
"""An audit hook cannot be removed, so there is one, which serves whoever is in this list."""


class Survey(NamedTuple):
    """An entrant whose scene loads and whose brains start."""

    bundle: Bundle
    fingerprint: str
    """It changes with anything that could change the entrant's results."""
    stamps: object
    result: dict[str, Any]
    """The game's, before the first tick."""

    @property
    def has_own_code(self) -> bool:
        return any(file.suffix.lower() == ".py" for file in self.bundle.files)

    @property
    def outdated(self) -> bool:
        """Whether one of its files has been saved since."""
        return bool(stamp(self.bundle.files) != self.stamps)


def survey(source: Source, entrant: Entrant, script: str | None, hurried: bool, pulse: Pulse) -> Survey:
    """If `hurried`, it gets little more time to start than to decide, lest it keep a whole class waiting.

    `script` is the program that called `evaluate`, where classes that came without a module are written.
    """
    quieten()
    scene = load_scene(source, set=entrant.set, brain=entrant.brain, seed=0)
    if hurried:
        pulse.allow(bundle_of(scene, with_files=False).seconds + PROCESS_START_SECONDS)
    bundle = bundle_of(scene)
    stamps = stamp(bundle.files)
    classes: list[type] = [scene.game]
    for spec in scene.brains.values():
        classes += [one.brain for one in (spec, spec.fallback) if one]
    sources = [_sources(cls, script) for cls in classes]
    fingerprint = _digest([metadata.version("loopengine"), bundle.data], chain(bundle.files, *sources))
    if not all(sources):
        # Nothing would show that a notebook's class has been edited, so its games are never reused.
        fingerprint = uuid.uuid4().hex
    world, result = build_world(scene), {}
    # A result may well divide by the ticks played.
    with contextlib.suppress(Exception):
        result = world.result()
    return Survey(bundle, fingerprint, stamps, result)


def rehearse(known: Survey, pulse: Pulse) -> Survey:
    """The survey with the files that the user's code opens or imports, up to the end of the first tick."""
    quieten()
    bundle, path = known.bundle, list(sys.path)
    folders = {Path.cwd(), bundle.folder, *(file.parent for file in bundle.files)}
    # What goes wrong here is for the games to report.
    with _noting_opened_files() as opened, contextlib.suppress(Exception):
        scene = bundle.load()
        inline = {f"brains.{slot}.executor": "inline" for slot in scene.brains}
        # Installed brains list their own files, and a logic program that explodes would only waste time here.
        vacant = {slot: _Vacant for slot, spec in scene.brains.items() if not _is_coded(spec, bundle)}
        with build_engine(load_scene(scene, set=inline), virtual=True, makers=vacant) as engine:
            pulse.allow(bundle.seconds)
            engine.tick()
    read = [file for file, written in opened.items() if not written and _is_own(file, folders)]
    imported = own_modules([*folders, *(Path(added) for added in sys.path if added not in path)]).values()
    if not (more := sorted({*read, *imported} - {*bundle.files})):
        return known
    bundle = dataclasses.replace(bundle, files=(*bundle.files, *more))
    return Survey(bundle, _digest(known.fingerprint, more), stamp(bundle.files), known.result)


class _Vacant(Slot):
    def __init__(self, *_: object) -> None:
        pass

    def gather(self, state: Any, tick: int, decisions: dict[str, Any]) -> None:
        pass


def _is_coded(spec: SlotSpec, bundle: Bundle) -> bool:
    """Whether the slot's brain or its fallback is in one of the user's files."""
    sources = (file for one in (spec, spec.fallback) if one for file in _sources(one.brain, None))
    return any(file.resolve() in bundle.files or file in bundle.files for file in sources)


def _digest(data: object, files: Iterable[Path]) -> str:
    digest = hashlib.blake2b(json.dumps(data, default=repr).encode(), digest_size=16)
    for file in sorted({*files}):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "blake2b").digest())
    return digest.hexdigest()


def _sources(cls: type, script: str | None) -> list[Path]:
    """A game's or brain's code: its package, or else its module."""
    try:
        file = Path(inspect.getfile(cls))
    except (TypeError, OSError):
        file = Path(script if script and cls.__module__ == "__main__" else "")
        return [file] if file.is_file() else []
    files = file.parent.rglob("*.py") if "." in cls.__module__ else [file]
    return [one for one in files if one.is_file()]


@contextlib.contextmanager
def _noting_opened_files() -> Iterator[dict[Path, bool]]:
    """Fills with the files that Python opens, and whether each was opened for writing."""
    _add_audit_hook()
    _listeners.append({})
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


@functools.cache
def _add_audit_hook() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _listeners and not isinstance(arguments[0], int):
            name, _, flags = arguments
            file, opened = Path(os.path.abspath(os.fsdecode(name))), _listeners[-1]  # noqa: PTH100
            opened[file] = opened.get(file, False) or bool(flags & (os.O_WRONLY | os.O_RDWR))

    sys.addaudithook(note)


def _is_own(file: Path, folders: Iterable[Path]) -> bool:
    """Below one of the folders, and no part of Python, a library, its caches or its hidden settings."""
    if file.suffix in (".py", ".pyc") or any(map(file.is_relative_to, (sys.prefix, sys.base_prefix))):
        return False
    below = (file.relative_to(one) for one in folders if one.name and file.is_relative_to(one))
    return any(not any(map(_NOT_OWN.search, rest.parts)) for rest in below) and file.is_file()
