"""Reads `--seeds`, `--brain`, `--sweep` and `--variant`: the seeds and entrants that `eval` and `bench` compare."""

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

from ..core.errors import InputError, suggest
from ..scene.document import Origin, plain, read_text
from ..view.report import encodable

MAX_ENTRANTS = 1000
MAX_GAMES = 200_000
_CODE = re.compile(r"\.(py|ya?ml)\b|\w:\w", re.IGNORECASE)
_NUMBER = r"-?\d{1,19}(?:\.\d{1,19})?"
_RANGE = re.compile(
    rf"({_NUMBER}) *\.\. *({_NUMBER})(?: *\.\. *({_NUMBER}))?|(\d{{1,19}}) *[-\u2013] *(\d{{1,19}})"
)
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|(?<!\w)'[^']*'|.""", re.DOTALL)


class Choice(NamedTuple):
    """One value of one varied key, with the `--set` and `--brain` texts that put the value in a scene."""

    key: str
    value: Any
    label: str
    set: tuple[str, ...] = ()
    brain: tuple[str, ...] = ()
    is_file: bool = False


class Entrant(NamedTuple):
    """One combination of choices."""

    name: str
    labels: dict[str, str]
    """The parts of the name, by the key that is varied. Keys that are swept together stand as `a,b`."""
    choices: tuple[Choice, ...]
    set: tuple[str, ...]
    brain: tuple[str, ...]

    @property
    def settings(self) -> dict[str, Any]:
        return {choice.key: choice.value for choice in self.choices}

    @property
    def varied_slots(self) -> list[str]:
        keys = (text for choice in self.choices for text in (choice.key, *choice.set))
        return [found[1] for key in keys if (found := re.match(r"brains\.([\w-]+)", key))]

    @property
    def code(self) -> tuple[str, ...]:
        """The choices that may bring in Python code. Entrants that differ in them never share a process."""
        return tuple(text for one in self.choices for text in (*one.set, *one.brain) if _CODE.search(text))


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


def entrants_of(
    set: Sequence[str], brain: Sequence[str], sweep: Sequence[str] = (), variant: Sequence[str] = ()
) -> list[Entrant]:
    """Every combination of the named variants, the brains given for each slot, and the swept values."""
    steps: list[tuple[Choice, ...]] = [(choice,) for choice in _variants(variant)]
    for text in brain:
        slot, given = _pair(text, "--brain", "SLOT=PRESET_OR_FILE, as in player=heuristic")
        steps += [(_brain(slot, name),) for name in _files(given, f"--brain {text}") or [given]]
    for text in sweep:
        steps += _sweep(text)
    axes: dict[str, dict[tuple[str, ...], tuple[Choice, ...]]] = {}
    for step in steps:
        axes.setdefault(",".join(one.key for one in step), {})[tuple(one.label for one in step)] = step
    keys = [key for axis in axes for key in axis.split(",")]
    if twice := next((key for key in keys if keys.count(key) > 1), None):
        raise InputError(f"{twice} is varied in two ways; give all its values in one --sweep")
    if (count := math.prod(map(len, axes.values()))) > MAX_ENTRANTS:
        raise InputError(f"that makes {count:,} entrants, and the limit is {MAX_ENTRANTS:,}")
    # An axis with one value is left out of the names, unless no axis has more.
    named = [axis for axis, values in axes.items() if len(values) > 1 or axis == "variant"] or list(axes)
    keys = [key for axis in named for key in axis.split(",")]
    entrants = []
    for combination in itertools.product(*(values.values() for values in axes.values())):
        shown = {axis: step for axis, step in zip(axes, combination, strict=True) if axis in named}
        labels = {axis: ", ".join(_label(one, keys) for one in step) for axis, step in shown.items()}
        choices = [one for step in combination for one in step]
        entrants.append(
            Entrant(
                ", ".join(labels.values()),
                labels,
                tuple(one for step in shown.values() for one in step),
                (*set, *(text for choice in choices for text in choice.set)),
                tuple(text for choice in choices for text in choice.brain),
            )
        )
    return entrants


def entrant_named(text: str, entrants: Sequence[Entrant]) -> str:
    """The name that `text` stands for: the name itself, or its values alone, as `bot, 5` for `left=bot, n=5`."""
    names = {",".join(choice.label for choice in one.choices): one.name for one in entrants}
    names |= {one.name: one.name for one in entrants}
    found = names.get(text) or {key.replace(" ", ""): name for key, name in names.items()}.get(
        text.replace(" ", "")
    )
    if found is None:
        raise InputError(f'--against: no entrant "{text}"{suggest(text, [one.name for one in entrants])}')
    return found


def _variants(texts: Sequence[str]) -> list[Choice]:
    changes: dict[str, list[str]] = {}
    for text in texts:
        name, _, change = (part.strip() for part in text.partition(":"))
        if not name or "=" in name or (change and "=" not in change):
            form = "NAME or NAME:KEY=VALUE, as in slow:brains.left.latency_ticks=9"
            raise InputError(f"--variant {text:.80}: write it as {form}")
        if change.partition("=")[0].strip() == "seed":
            raise InputError(f"--variant {text:.80}: all variants play the same seeds")
        changes.setdefault(encodable(name), []).extend([change] if change else [])
    return [Choice("variant", name, name, tuple(own)) for name, own in changes.items()]


def _sweep(text: str) -> list[tuple[Choice, ...]]:
    """The steps of one `--sweep`, each with a choice for each of its keys."""
    listed, values = _pair(text, "--sweep", "KEY=VALUES, as in brains.player.latency_ticks=0,5,10")
    keys, source = [key.strip() for key in listed.split(",")], f"--sweep {text:.80}"
    if "seed" in keys:
        raise InputError("--sweep seed: give seeds with --seeds")
    steps: list[tuple[Choice, ...]] = []
    for item in _items(values):
        one_each = len(keys) > 1 and item.startswith("[") and item.endswith("]")
        parts = _items(item[1:-1]) if one_each else [item] * len(keys)
        if len(parts) != len(keys):
            raise InputError(f"{source}: {item} needs one value for each of the {len(keys)} keys")
        columns = [_choices(key, part, source) for key, part in zip(keys, parts, strict=True)]
        if len({len(column) for column in columns}) > 1:
            lengths = " and ".join(str(len(column)) for column in columns)
            raise InputError(f"{source}: the keys get {lengths} values from {item}; they need as many each")
        steps += zip(*columns, strict=True)
    return steps


def _pair(text: str, option: str, form: str) -> tuple[str, str]:
    key, _, value = (part.strip() for part in text.partition("="))
    if not (key and value):
        raise InputError(f"{option} {text:.80}: write it as {form}")
    return key, value


def _brain(slot: str, name: str) -> Choice:
    label = encodable(name)
    return Choice(f"brains.{slot}", label, label, brain=(f"{slot}={name}",), is_file=_is_file(name))


def _choices(key: str, item: str, source: str) -> list[Choice]:
    """The choices of one item of a sweep: a value, a range or a file pattern."""
    if not (key and item):
        raise InputError(f"{source}: one of its {'values' if key else 'keys'} is empty")
    slot, files = re.fullmatch(r"brains\.([\w-]+)(?:\.preset)?", key), _files(item, source)
    choices = []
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
    # Unlike Path.is_file, this takes any text, however long.
    return isinstance(value, str) and os.path.isfile(_source(value)[0])  # noqa: PTH113


def _files(item: str, source: str) -> list[str] | None:
    """The files that a value names, if it is a file or a pattern."""
    if _is_file(item) and not re.fullmatch(rf"\w+|{_NUMBER}", item):
        return [item]
    if item.startswith(("[", "{", '"', "'")) or not re.search(r"[*?]|\[.+\]", item):
        return None
    pattern, rest = _source(item)
    # Files that come from many machines have suffixes in either letter case.
    pattern = re.sub(
        r"(?<=\.)[A-Za-z]+$", lambda end: "".join(f"[{c.lower()}{c.upper()}]" for c in end[0]), pattern
    )
    found = glob.glob(str(Path(pattern).expanduser()), recursive=True)  # noqa: PTH207
    if not (files := sorted(Path(file).as_posix() + rest for file in found if Path(file).is_file())):
        raise InputError(f"{source}: no file matches {item}")
    return files


def _label(choice: Choice, keys: Sequence[str]) -> str:
    """`KEY=VALUE`, with the shortest end of the key that no other key shares."""
    if choice.key == "variant" or (len(keys) == 1 and (choice.is_file or choice.brain)):
        return choice.label
    parts = choice.key.split(".")
    ends = (".".join(parts[start:]) for start in reversed(range(len(parts))))
    end = next((e for e in ends if sum(f".{key}".endswith(f".{e}") for key in keys) == 1), choice.key)
    return f"{end}={choice.label}"
