"""From `--seeds`, `--brain` and `--sweep` to the games of an evaluation."""

import glob
import itertools
import json
import math
import os
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import InputError
from ...scene.document import Origin, plain, read_text
from ..report import encodable

MAX_ENTRANTS = 1000
MAX_GAMES = 200_000
_NUMBER = r"-?\d{1,19}(?:\.\d{1,19})?"
_RANGE = re.compile(
    rf"({_NUMBER}) *\.\. *({_NUMBER})(?: *\.\. *({_NUMBER}))?|(\d{{1,19}}) *[-\u2013] *(\d{{1,19}})"
)
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|(?<!\w)'[^']*'|.""", re.DOTALL)


class Choice(NamedTuple):
    """One value of one thing that is varied."""

    key: str
    value: Any
    label: str
    set: tuple[str, ...] = ()
    brain: tuple[str, ...] = ()
    is_file: bool = False


class Entrant(NamedTuple):
    name: str
    choices: tuple[Choice, ...]
    set: tuple[str, ...]
    brain: tuple[str, ...]

    @property
    def settings(self) -> dict[str, Any]:
        return {choice.key: choice.value for choice in self.choices}


def seeds_of(text: str) -> list[int]:
    """`1-30`, `7` or `1,2,10-12`."""
    seeds: dict[int, None] = {}
    for item in map(str.strip, text.split(",")):
        numbers = _numbers(item, "--seeds", MAX_GAMES) or [item]
        if not all(re.fullmatch(r"[0-9]{1,19}", number) and int(number) < 2**63 for number in numbers):
            raise InputError(f"--seeds {text:.60}: write whole numbers from 0, as in 1-30 or 1,2,7")
        seeds.update(dict.fromkeys(map(int, numbers)))
        if len(seeds) > MAX_GAMES:
            raise InputError(f"--seeds: over {MAX_GAMES:,} seeds")
    return list(seeds)


def entrants_of(set: Sequence[str], brain: Sequence[str], sweep: Sequence[str]) -> list[Entrant]:
    """Every combination of the brains given for each slot and of the swept values."""
    axes: dict[str, dict[str, Choice]] = {}
    for text in brain:
        slot, given = _pair(text, "--brain", "SLOT=PRESET_OR_FILE, as in player=heuristic")
        for name in _files(given, f"--brain {text}") or [given]:
            axes.setdefault(f"brains.{slot}", {})[name] = _brain(slot, name)
    for text in sweep:
        key, values = _pair(text, "--sweep", "KEY=VALUES, as in brains.player.latency_ticks=0,5,10")
        if key == "seed":
            raise InputError("--sweep seed: give seeds with --seeds")
        for choice in _choices(key, values, f"--sweep {text:.80}"):
            axes.setdefault(choice.key, {})[choice.label] = choice
    if (count := math.prod(map(len, axes.values()))) > MAX_ENTRANTS:
        raise InputError(f"that makes {count:,} entrants, and the limit is {MAX_ENTRANTS:,}")
    swept = [key for key, axis in axes.items() if len(axis) > 1] or list(axes)
    entrants = []
    for choices in itertools.product(*(axis.values() for axis in axes.values())):
        shown = tuple(choice for choice in choices if choice.key in swept)
        entrants.append(
            Entrant(
                ", ".join(_label(choice, swept) for choice in shown),
                shown,
                (*set, *(text for choice in choices for text in choice.set)),
                tuple(text for choice in choices for text in choice.brain),
            )
        )
    return entrants


def _pair(text: str, option: str, form: str) -> tuple[str, str]:
    key, _, value = (part.strip() for part in text.partition("="))
    if not (key and value):
        raise InputError(f"{option} {text:.80}: write it as {form}")
    return key, value


def _brain(slot: str, name: str) -> Choice:
    label = encodable(name)
    return Choice(f"brains.{slot}", label, label, brain=(f"{slot}={name}",), is_file=_is_file(name))


def _choices(key: str, values: str, source: str) -> list[Choice]:
    slot = re.fullmatch(r"brains\.([\w-]+)(?:\.preset)?", key)
    choices = []
    for item in _items(values):
        if not item:
            raise InputError(f"{source}: one of its values is empty")
        files = _files(item, source)
        for text in files or _numbers(item, source, MAX_ENTRANTS) or [item]:
            value = text if files else plain(read_text(text, Origin(source, Path.cwd())))
            if slot and isinstance(value, str):
                choices.append(_brain(slot[1], value))
                continue
            written = encodable(json.dumps(text, ensure_ascii=False)) if files else text
            named = _is_file(value) or (isinstance(value, list) and any(map(_is_file, value)))
            value, label = (encodable(value),) * 2 if isinstance(value, str) else (value, text)
            choices.append(Choice(key, value, label, (f"{key}={written}",), is_file=named))
    return choices


def _items(values: str) -> list[str]:
    """Split at the commas that stand outside brackets and quotes."""
    if _is_file(values):
        return [values]
    items, depth = [""], 0
    for token in _TOKEN.findall(values):
        depth += (token in "[{") - (token in "]}")
        if token == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items]


def _numbers(item: str, source: str, limit: int) -> list[str] | None:
    if not (found := _RANGE.fullmatch(item)):
        return None
    first, last, step = map(Decimal, (found[1] or found[4], found[2] or found[5], found[3] or "1"))
    if step <= 0 or last < first:
        raise InputError(f"{source}: the range {item} is empty; write the smaller number first")
    if (last - first) / step >= limit:
        raise InputError(f"{source}: the range {item} has over {limit:,} values")
    return [f"{first + index * step:f}" for index in range(int((last - first) // step) + 1)]


def _source(text: str) -> tuple[str, str]:
    """The file of a `file.py:Class`, and the rest."""
    found = re.fullmatch(r"(.*\.py)(:\w+)", text, re.IGNORECASE)
    return (found[1], found[2]) if found else (text, "")


def _is_file(value: object) -> bool:
    # Unlike Path.is_file, it takes any text, however long.
    return isinstance(value, str) and os.path.isfile(_source(value)[0])  # noqa: PTH113


def _files(item: str, source: str) -> list[str] | None:
    """The files that a value names, if it is a file or a pattern."""
    if _is_file(item) and not re.fullmatch(rf"\w+|{_NUMBER}", item):
        return [item]
    if item.startswith(("[", "{", '"', "'")) or not re.search(r"[*?]|\[.+\]", item):
        return None
    pattern, rest = _source(item)
    # Files that come from many machines have endings in either case.
    pattern = re.sub(
        r"(?<=\.)[A-Za-z]+$", lambda end: "".join(f"[{c.lower()}{c.upper()}]" for c in end[0]), pattern
    )
    found = glob.glob(str(Path(pattern).expanduser()), recursive=True)  # noqa: PTH207
    if not (files := sorted(Path(file).as_posix() + rest for file in found if Path(file).is_file())):
        raise InputError(f"{source}: no file matches {item}")
    return files


def _label(choice: Choice, keys: Sequence[str]) -> str:
    """The value, after as much of its key's end as tells it from the other keys."""
    if len(keys) == 1 and (choice.is_file or choice.brain):
        return choice.label
    parts = choice.key.split(".")
    ends = (".".join(parts[start:]) for start in reversed(range(len(parts))))
    end = next((e for e in ends if sum(f".{key}".endswith(f".{e}") for key in keys) == 1), choice.key)
    return f"{end}={choice.label}"
