"""Noticing that a file has been saved, for `--watch`."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from time import perf_counter

NOT_RELOADED = "keeping the last good version: "


class FileWatcher:
    """Looks at its files at most once in `period` seconds."""

    def __init__(self, files: Iterable[Path], period: float = 0.1) -> None:
        self._stamps, self._period, self._looked = stamps(files), period, 0.0

    def add(self, files: Iterable[Path]) -> None:
        self._stamps = stamps(files) | self._stamps

    def saved(self) -> str:
        """The names of the files that have been saved since the last look. It is empty if there are none."""
        if perf_counter() - self._looked < self._period:
            return ""
        before, self._stamps, self._looked = self._stamps, stamps(self._stamps), perf_counter()
        return ", ".join(file.name for file in before if before[file] != self._stamps[file])


def stamps(files: Iterable[Path]) -> dict[Path, tuple[int, int] | None]:
    found: dict[Path, tuple[int, int] | None] = dict.fromkeys(files)
    for file in found:
        # Editors save by renaming, so the file may be missing for a moment.
        with contextlib.suppress(OSError):
            status = file.stat()
            found[file] = status.st_mtime_ns, status.st_size
    return found
