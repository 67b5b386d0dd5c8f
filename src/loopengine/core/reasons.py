"""What a brain leaves in a recording, and what it is given later to explain an answer."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .percept import Percept

WIDTH, _MOST_ITEMS = 110, 400


class SourceFile(NamedTuple):
    """A file that an answer came from, as it was at that time."""

    path: Path
    """Read back from a recording, where the file would be if it had moved along with the recording."""
    name: str
    """What explanations call the file. It is unique among the brain's files, and is no absolute path."""
    digest: str
    text: str | None = None
    """A copy, if the file is small enough to keep."""


class Evidence(NamedTuple):
    """What a recording keeps with one answer. Equal `files` are stored once."""

    data: Any = None
    """Plain data, such as JSON holds."""
    files: Sequence[SourceFile] = ()


class Inquiry(NamedTuple):
    """One recorded request that a brain is to explain. Whatever comes from the recording is untrusted."""

    percept: Percept
    lands_in: int = 0
    """The ticks from the percept to the answer's landing."""
    answer: Mapping[str, Any] | None = None
    """The answer's `set`, `plan` and `chunk` as plain data, or None if there was no answer."""
    evidence: Evidence | None = None
    """None if the recording is older than version 3."""
    why_not: str | None = None
    """An alternative that the user asks about."""
    scene_files: Sequence[Path] = ()
    """The files of the scene that the user has named with `--scene`, which can be trusted."""


class Reason(NamedTuple):
    """One section of an explanation."""

    title: str
    lines: Sequence[str] = ()
    inline: bool = False
    """The lines are short items, such as atoms, that may be run together as a paragraph."""

    def as_text(self) -> list[str]:
        """The section's lines for a terminal. Of `inline` items, at most 400 are shown."""
        lines = self.lines
        if self.inline:
            more = [f"... and {len(lines) - _MOST_ITEMS} more; --json lists all"] * (len(lines) > _MOST_ITEMS)
            text = " ".join([*lines[:_MOST_ITEMS], *more])
            lines = textwrap.wrap(text, WIDTH, break_long_words=False, break_on_hyphens=False)
        return [f"{self.title}:" if lines else f"{self.title}.", *(f"  {line}" for line in lines)]
