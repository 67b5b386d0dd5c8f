"""Finds the places in the state that a decision's keys stand for, and checks the values for those places."""

import contextlib
import functools
import itertools
import numbers
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
from pydantic import ValidationError

from .columns import Column, kinds_of
from .errors import RefusedError, suggest
from .fields import StateField
from .hints import bare
from .identity import Moved, follow, follow_columns
from .paths import (
    MAX_REMEMBERED,
    Parts,
    PathError,
    StatePath,
    fill_stars,
    game_state,
    overlap,
    part_for,
    split_path,
)
from .sensors import field_at
from .writes import (
    IRREGULAR,
    Columns,
    ElementAccess,
    ElementWrites,
    add_rows,
    flatten,
    is_many,
    one_level_down,
)

T = TypeVar("T")
Target = tuple[StatePath, StateField]
NARROW = 16
"""Up to this many elements are checked and kept one by one. More are checked by the column, as `ElementWrites`."""
_BATCH = 10_240
"""Keys that are parsed together. A wrong answer with far more keys is refused before the rest is looked at."""
_MAX_FORMS = 32
"""Forms of key that are looked for in one batch, since each costs a pass over the batch."""
_LINES_TO_COMMAS = bytes.maketrans(b"\n", b",")
_integers = msgspec.json.Decoder(list[int]).decode


class _WildcardWrites(NamedTuple):
    """Many unchecked writes under one path with `*`."""

    pattern: Parts
    rows: ElementWrites
    key_of: Callable[[int], str]
    """The key that would write one row alone."""


class Targets:
    """The places that some actuators reach. `paths` and `fields` go by the actuators' names.

    The `add` methods put checked writes into `writes`, or raise RefusedError. A write to an object that has `moved`
    follows the object, and is left out if the object has gone.
    """

    def __init__(
        self,
        paths: Mapping[str, StatePath],
        fields: Mapping[str, StateField],
        ranges: Mapping[str, tuple[float, float]],
    ) -> None:
        self._paths, self._ranges = paths, ranges
        self._stars = {name: path.parts.count("*") for name, path in paths.items()}
        self._by_key = {name: (path, fields[name]) for name, path in paths.items() if not self._stars[name]}
        self._spelled: dict[str, Parts] = {}
        self._by_parts: dict[Parts, Target] = {}
        self._column_fields: dict[tuple[Parts, Any], StateField] = {}

    def add(self, writes: dict[str, Any], state: Any, key: Any, value: Any, moved: Moved | None) -> None:
        """Check one entry of a decision."""
        if type(value) is ElementWrites:
            pattern = self._allowed(key)
            self._add_column(
                writes, state, _WildcardWrites(pattern, value, _keys_by_path(pattern, value)), moved
            )
        elif self._stars.get(key):
            self._add_star(writes, state, key, value, moved)
        else:
            self._add_one(writes, state, key, value, moved)

    def add_all(
        self, writes: dict[str, Any], state: Any, given: Mapping[Any, Any], moved: Moved | None
    ) -> None:
        """Check a decision with many entries. Keys of one form, such as `units.7.push`, are checked together."""
        all_keys, all_values = iter(given), iter(given.values())
        while keys := list(itertools.islice(all_keys, _BATCH)):
            values, done, forms = list(itertools.islice(all_values, _BATCH)), 0, 0
            while done < len(keys):
                if forms < _MAX_FORMS and (form := self._form_of(keys[done])):
                    forms += 1
                    if found := _split_off(*form, keys[done:], values[done:]):
                        column, keys, values, done = *found, 0
                        self._add_column(writes, state, column, moved)
                        continue
                self.add(writes, state, keys[done], values[done], moved)
                done += 1

    def _add_one(self, writes: dict[str, Any], state: Any, key: Any, value: Any, moved: Moved | None) -> None:
        if not (target := (not moved and self._by_key.get(key)) or self._find(state, key, moved)):
            return
        path, field = target
        if not path.fixed and not path.exists(state):
            raise RefusedError(f'there is no "{path.text}" now')
        writes.pop(path.text, None)
        writes[path.text] = checked = field.check(value)
        if path.validated:
            _try_assignment(path, state, checked)

    def _add_star(
        self, writes: dict[str, Any], state: Any, name: str, value: Any, moved: Moved | None
    ) -> None:
        path, stars = self._paths[name], self._stars[name]
        if is_many(value):
            rows = flatten(name, value, stars, functools.partial(self._limit, state, name, moved))
        else:
            # One plain value is for every element that there is now, so there is nothing to follow.
            keys, moved = self._present(state, name), None
            rows = ElementWrites(keys, [value] * len(keys[0]))

        def key_of(row: int) -> str:
            return ".".join([name, *(part_for(column[row]) for column in rows.keys)])

        self._add_column(writes, state, _WildcardWrites(tuple(path.parts), rows, key_of), moved)

    def _present(self, state: Any, name: str) -> Columns:
        """The keys of all elements that a `*` actuator reaches now."""
        parts = self._paths[name].parts
        last = max(at for at, part in enumerate(parts) if part == "*")
        keys: Columns = ()
        held = [StatePath(state, ".".join(parts[:last])).peek(state) if last else game_state(state)]
        for _ in range(self._stars[name]):
            keys, held = one_level_down(keys, [() if one is None else one for one in held])
        return keys

    def _limit(self, state: Any, name: str, moved: Moved | None, size: int) -> None:
        """Refuse an answer that is far larger than the collection, before the answer is copied."""
        if size > _BATCH:
            present = len(self._present(state, name)[0])
            if size > present + sum(map(len, (moved or {}).values())) + _BATCH:
                raise RefusedError(f'"{name}" has {present:,} elements, but the answer has {size:,} values')

    def _add_column(
        self, writes: dict[str, Any], state: Any, column: _WildcardWrites, moved: Moved | None, start: int = 0
    ) -> None:
        """Rows that do not pass together are halved, until each odd one is checked, or refused, by its own key."""
        pattern, rows, key_of = column
        size = len(rows.values)
        if size <= NARROW:
            for row, value in enumerate(rows.values, start):
                # Among the keys of one form may be the form itself, `units.*.push`.
                key = key_of(row)
                (self.add if key == ".".join(pattern) else self._add_one)(writes, state, key, value, moved)
            return
        try:
            rows = ElementWrites(tuple(map(_as_integers, rows.keys)), rows.values)
            text, checked = self._check_column(state, pattern, rows, moved)
        except (*IRREGULAR, ValueError, RefusedError):
            for first, end in ((0, size // 2), (size // 2, size)):
                self._add_column(
                    writes, state, column._replace(rows=rows.rows(first, end)), moved, start + first
                )
            return
        if checked.values:
            add_rows(writes, text, checked)

    def _check_column(
        self, state: Any, pattern: Parts, rows: ElementWrites, moved: Moved | None
    ) -> tuple[str, ElementWrites]:
        keys, values = rows.keys, rows.values
        if moved:
            followed, keys, values = follow_columns(pattern, keys, values, moved)
            if not followed or not values:
                return "", ElementWrites(keys, [])
            pattern = followed
        access = ElementAccess(state, pattern, keys)
        if self._differs_by_key(state, pattern, access):
            raise LookupError
        return ".".join(pattern), ElementWrites(
            access.keys, self._check_values(state, pattern, access, values)
        )

    def _differs_by_key(self, state: Any, pattern: Parts, access: ElementAccess) -> bool:
        """Whether elements of one class may have different rules: by `Game.ranges`, or as a TypedDict's keys."""
        for bounded in self._ranges:
            parts = split_path(bounded)
            by_index = any(mine == "*" != theirs for mine, theirs in zip(pattern, parts, strict=False))
            if by_index and len(parts) == len(pattern) and overlap(bounded, ".".join(pattern)):
                return True
        if pattern[-1] != "*" or len(pattern) == 1:
            return False
        return typing.is_typeddict(bare(StatePath(state, ".".join(access.first.parts[:-1])).member.hint).hint)

    def _check_values(
        self, state: Any, pattern: Parts, access: ElementAccess, values: Sequence[Any]
    ) -> list[Any]:
        """Check the values of each kind of place together. A kind is the holder's class, and the value's if need be."""
        first, kinds = access.first, kinds_of(access.holders)
        uniform = len(kinds) == 1
        groups: Sequence[Any] = kinds
        if not uniform or first.member.hint is Any or first.steps[-1].kind == "item":
            held = access.read()
            uniform = uniform and len(kinds_of(held)) == 1
            pairs = zip(map(type, access.holders), map(type, held), strict=True)
            groups = [next(pairs)] if uniform else list(pairs)

        def check(group: Any, row: int, given: Sequence[Any]) -> list[Any]:
            path = (
                StatePath(state, ".".join(fill_stars(pattern, [key[row] for key in access.keys])))
                if row
                else first
            )
            if not path.member.writable or path.validated or bool(path.part_of) != bool(first.part_of):
                raise LookupError
            return self._column_field(pattern, group, path).check_all(given)

        if uniform:
            return check(groups[0], 0, values)
        checked = {
            group: iter(
                check(group, groups.index(group), list(itertools.compress(values, map(group.__eq__, groups))))
            )
            for group in dict.fromkeys(groups)
        }
        return list(map(next, map(checked.__getitem__, groups)))

    def _column_field(self, pattern: Parts, group: Any, path: StatePath) -> StateField:
        known = self._column_fields
        # An unannotated float stays a float after the game has set it to a plain 0.
        as_float = type(group) is tuple and group[1] is int and known.get((pattern, (group[0], float)))
        field = as_float or known.get((pattern, group))
        return field or _remember(known, (pattern, group), field_at(path, self._ranges))

    def _allowed(self, key: Any) -> Parts:
        """The parts of a path with `*`, if all that it reaches belongs to one actuator."""
        with contextlib.suppress(PathError):
            parts = split_path(str(key))
            if any(_leads_through(path.parts, parts) for path in self._paths.values()):
                return tuple(parts)
        raise RefusedError(f'"{key!s:.200}" is not an actuator of this slot')

    def _form_of(self, key: Any) -> tuple[Parts, list[str]] | None:
        """For a key with indexes: its path with `*` in their places, and the text before, between and after them."""
        if type(key) is not str or key in self._paths or "\\" in key:
            return None
        given = key.split(".")
        for name, path in self._paths.items():
            if (filled := _fill(path.parts, split_path(name), given)) is None:
                continue
            own = path.parts
            free = [own[at] == "*" if at < len(own) else part.isdecimal() for at, part in enumerate(filled)]
            if not any(free):
                return None
            # By an actuator's name, the indexes and all deeper parts stand at the end of the key.
            sources = [at for at in range(len(filled)) if at >= len(own) or own[at] == "*"]
            in_key = (
                free
                if filled is given
                else [False] * (len(given) - len(sources)) + [free[at] for at in sources]
            )
            text = ".".join("\n" if is_free else part for part, is_free in zip(given, in_key, strict=True))
            pattern = tuple("*" if is_free else part for part, is_free in zip(filled, free, strict=True))
            return pattern, text.split("\n")
        return None

    def _find(self, state: Any, key: Any, moved: Moved | None) -> Target | None:
        try:
            spelled = self._spelled.get(key) or self._spell(key)
            if not (parts := follow(spelled, moved) if moved else spelled):
                return None
            target = self._by_parts.get(parts) or self._resolve(state, parts)
        except PathError as error:
            raise RefusedError(str(error)) from None
        return target if moved else _remember(self._by_key, key, target)

    def _spell(self, key: Any) -> Parts:
        """The path that a key stands for: an actuator's name and then indexes, or the element's own path."""
        given = split_path(str(key))
        for name, path in self._paths.items():
            if (filled := _fill(path.parts, split_path(name), given)) is not None:
                return _remember(self._spelled, key, tuple(filled))
        raise RefusedError(f'"{key}" is not an actuator of this slot{suggest(key, self._paths)}')

    def _resolve(self, state: Any, parts: Parts) -> Target:
        path = StatePath(state, ".".join(parts))
        if not path.member.writable:
            raise RefusedError(f'"{path.text}" is read-only')
        return _remember(self._by_parts, parts, (path, field_at(path, self._ranges)))


def _split_off(
    pattern: Parts, around: list[str], keys: list[Any], values: list[Any]
) -> tuple[_WildcardWrites, list[Any], list[Any]] | None:
    """The entries whose keys have the text `around` their indexes, as a column, and the other keys and values."""
    start, *between, end = around
    other_keys, other_values = [], []
    if len(around) != pattern.count("*") + 1:
        return None
    if (middles := _middles(keys, start, end, not between)) is None:
        mine = [type(key) is str and key.startswith(start) and key.endswith(end) for key in keys]
        others = [not one for one in mine]
        other_keys, other_values = (list(itertools.compress(one, others)) for one in (keys, values))
        keys, values = (list(itertools.compress(one, mine)) for one in (keys, values))
        if (middles := _middles(keys, start, end, not between)) is None:
            return None
    columns: list[Sequence[Any]] = []
    for separator in between:
        before, _, middles = zip(*map(str.partition, middles, itertools.repeat(separator)), strict=True)
        columns.append(before)
    return (
        _WildcardWrites(pattern, ElementWrites((*columns, middles), values), keys.__getitem__),
        other_keys,
        other_values,
    )


def _middles(keys: list[Any], start: str, end: str, indexes: bool) -> Sequence[Any] | None:
    """What stands between `start` and `end` in each key, or None unless all keys have both.

    With `indexes`, middles that all spell integers are given as integers.
    """
    try:
        text = "\n".join(keys)
    except TypeError:
        return None
    if not (text.startswith(start) and text.endswith(end)) or "\\" in text:
        return None
    inner, joint = text[len(start) : len(text) - len(end)], f"{end}\n{start}"
    if indexes and inner.isascii() and inner.count(joint) == len(keys) - 1:
        # Dropping the joint's letters is quicker than replacing it. The length shows that no others were dropped.
        listed = inner.encode().translate(_LINES_TO_COMMAS, f"{end}{start}".encode(errors="replace"))
        whole = len(listed) == len(inner) - (len(keys) - 1) * (len(joint) - 1)
        if whole and (found := _spelled_integers(listed, len(keys))):
            return found
    middles = inner.split(joint)
    return middles if len(middles) == len(keys) == text.count("\n") + 1 else None


def _spelled_integers(digits: bytes, count: int) -> Column | None:
    """The integers in a text that holds exactly `count` of them, with commas between."""
    if not digits.translate(None, b",0123456789"):
        with contextlib.suppress(msgspec.DecodeError):
            if len(found := _integers(b"[%b]" % digits)) == count:
                return Column(found, (int,))
    return None


def _as_integers(keys: Sequence[Any]) -> Sequence[Any]:
    """A column of keys of one type. Numpy's integers, and text that spells integers, become plain integers."""
    if type(keys) is range:
        return keys
    if type(keys[0]) is str:
        keys = _spelled_integers(",".join(keys).encode(errors="replace"), len(keys)) or keys
    else:
        [kind] = kinds_of(keys)
        if kind.__module__ == "numpy" and issubclass(kind, numbers.Integral):
            keys = list(map(int, keys))
        elif kind in (bool, float):
            raise TypeError
    whole = (
        type(keys[0]) is int and (keys[0], keys[-1]) == (0, len(keys) - 1) and keys == _counting(len(keys))
    )
    return range(len(keys)) if whole else Column(keys, (type(keys[0]),))


@functools.lru_cache(maxsize=4)
def _counting(size: int) -> list[int]:
    return list(range(size))


def _keys_by_path(pattern: Parts, rows: ElementWrites) -> Callable[[int], str]:
    return lambda row: ".".join(fill_stars(pattern, [column[row] for column in rows.keys]))


def _try_assignment(path: StatePath, state: Any, value: Any) -> None:
    """Let a pydantic model's validators refuse a value now, on a copy, and not halfway through the writes."""
    assert path.validated
    try:
        setattr(path.validated(state).model_copy(), path.parts[-1], value)
    except ValidationError as error:
        raise RefusedError(f'"{path.text}": {error.errors()[0]["msg"]}') from None


def _remember(memory: dict[Any, T], key: Any, value: T) -> T:
    if len(memory) < MAX_REMEMBERED:
        memory[key] = value
    return value


def _leads_through(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    """Whether `parts` name a place that `pattern` reaches, or a place inside one."""
    return len(parts) >= len(pattern) and all(a in ("*", b) for a, b in zip(pattern, parts, strict=False))


def _fill(pattern: list[str], name: list[str], given: list[str]) -> list[str] | None:
    """The path that the key `given` stands for under an actuator, or None. A key that is a path is returned itself."""
    if given[: len(name)] == name and len(given) - len(name) >= pattern.count("*"):
        rest = iter(given[len(name) :])
        filled = [next(rest) if part == "*" else part for part in pattern] + list(rest)
    elif _leads_through(pattern, given):
        filled = given
    else:
        return None
    return None if "*" in filled else filled
