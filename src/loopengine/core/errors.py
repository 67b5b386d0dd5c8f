"""The errors that users are meant to read."""

import difflib
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any


class LoopError(Exception):
    """An expected failure. Commands print its message, with no traceback, and exit with `status`."""

    status = 1


class InputError(LoopError):
    """A scene, file, option or setting is wrong. Nothing has run."""

    status = 2


class RunError(LoopError):
    """A run could not start or go on."""

    report: dict[str, Any] | None = None
    """The report so far, if there were ticks to report."""


class ThinkError(LoopError):
    """Raised by a brain that has no answer to this percept but is fit for the next one.

    It is reported with the tick and uncovers the slot. Any other exception also restarts the brain.
    """


class RefusedError(LoopError):
    """A decision asks for something that its slot may not do. None of it is applied."""


def suggest(word: object, known: Iterable[object]) -> str:
    """The end of an error message: the closest of `known`, or else the first few of them."""
    names = [str(name) for name in known]
    by_lower = {name.lower(): name for name in names}
    typed = str(word).lower()
    longer = [name for name in by_lower if len(typed) > 2 and name.startswith(typed)]
    if close := difflib.get_close_matches(typed, by_lower, n=1) or longer:
        return f'; did you mean "{by_lower[close[0]]}"?'
    if not names:
        return ""
    return f"; there are: {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}"


def explain(error: BaseException) -> str:
    """An exception in one line, with the innermost place outside the engine where it passed."""
    if isinstance(error, LoopError):
        return str(error)
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    engine = Path(__file__).parents[1]
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = Path(frame.f_code.co_filename)
        if not file.is_relative_to(engine) and not file.name.startswith("<"):
            return f"{text} ({file.name}:{line})"
    return text
