"""Validated writes by path: their wide form, merging them, and putting them into a state."""

import contextlib
import copy
import dataclasses
import functools
import operator
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from .columns import Column, kinds_of, transposed
from .errors import RefusedError, explain
from .fields import brief, is_plain_named_tuple
from .frozen import ATOMS
from .paths import (
    ABSENT,
    MAX_REMEMBERED,
    Parts,
    PathError,
    StatePath,
    fill_stars,
    is_name,
    keys_of,
    split_path,
)
from .schema import is_array

Columns = tuple[Sequence[Any], ...]
"""For each `*` of a path, the index or key of every element, row by row."""


@dataclasses.dataclass(frozen=True)
class ElementWrites:
    """Writes to many elements, kept as one value under a path with `*`, so that no element costs a Python call.

    `{"units.*.push": ElementWrites(([4, 7],), [1, -1])}` means `{"units.4.push": 1, "units.7.push": -1}`.
    """

    keys: Columns
    values: Sequence[Any] = dataclasses.field(repr=False)

    @functools.cached_property
    def kinds(self) -> frozenset[type]:
        """The types of the values."""
        return frozenset(kinds_of(self.values))

    @functools.cached_property
    def items(self) -> Sequence[Sequence[Any]]:
        """Where the values are lists or tuples of one class and length that hold atoms: a column for each index."""
        kind = type(self.values[0])
        rows = len(self.kinds) == 1 and (kind in (list, tuple) or is_plain_named_tuple(kind))
        if not rows:
            return []
        columns = (type(self.values) is Column and self.values.items) or transposed(self.values)
        return columns if all(ATOMS.issuperset(kinds_of(column)) for column in columns) else []

    def copied_values(self) -> Sequence[Any]:
        """The values, sharing nothing mutable with these writes."""
        if self.kinds <= ATOMS or (self.items and list not in self.kinds):
            return self.values
        return list(map(list if self.items else own_copy, self.values))

    def by_path(self, pattern: Sequence[str]) -> Iterator[tuple[str, Any]]:
        """Each write with its own path."""
        rows = zip(zip(*self.keys, strict=True), self.values, strict=True)
        return ((".".join(fill_stars(pattern, keys)), value) for keys, value in rows)

    def rows(self, start: int, end: int) -> "ElementWrites":
        """The writes from `start` up to, but not including, `end`."""
        return ElementWrites(tuple(column[start:end] for column in self.keys), self.values[start:end])


def is_many(value: Any) -> bool:
    """Whether a value written under a `*` holds one value for each element."""
    return isinstance(value, Mapping | list | tuple) or (is_array(value) and value.ndim > 0)


def flatten(name: str, value: Any, stars: int, limit: Callable[[int], None] | None = None) -> ElementWrites:
    """Sequences or mappings, nested `stars` deep, as columns. `limit` sees each level's size before it is copied."""
    keys: Columns = ()
    rows: Sequence[Any] = [value]
    for _ in range(stars):
        if not all(map(is_many, dict(zip(map(type, rows), rows, strict=True)).values())):
            raise RefusedError(f'"{name}" takes a mapping from indexes to values, or a sequence')
        if limit:
            limit(sum(map(len, rows)))
        keys, rows = one_level_down(keys, rows)
    return ElementWrites(keys, rows)


def one_level_down(keys: Columns, collections: Sequence[Any]) -> tuple[Columns, list[Any]]:
    """The elements of all `collections`, whose own keys are `keys`, with one more column of keys."""
    if not keys:
        [only] = collections
        values = _values(only)
        column = list(only) if isinstance(only, Mapping) else range(len(only))
        return (column,), values if type(values) is list else list(values)
    sizes = list(map(len, collections))
    outer = (_repeated(column, sizes) for column in keys)
    if {list, tuple}.issuperset(map(type, collections)):
        counting = list(range(max(sizes, default=0)))
        return (*outer, Column(_joined(counting[:size] for size in sizes), (int,))), _joined(collections)
    inner = list(chain.from_iterable(map(keys_of, collections)))
    return (*outer, inner), list(chain.from_iterable(map(_values, collections)))


def _repeated(column: Sequence[Any], sizes: Sequence[int]) -> list[Any]:
    repeated = _joined([key] * size for key, size in zip(column, sizes, strict=True))
    return Column(repeated, kinds_of(column)) if all(sizes) else repeated


def _joined(parts: Iterable[Sequence[Any]]) -> list[Any]:
    joined: list[Any] = functools.reduce(operator.iadd, parts, [])
    return joined


def _values(collection: Any) -> Iterable[Any]:
    if is_array(collection) and collection.ndim == 1:
        collection = collection.tolist()
    return collection.values() if isinstance(collection, Mapping) else collection


def merge_writes(older: Mapping[str, Any], newer: Mapping[str, Any]) -> dict[str, Any]:
    """Validated writes that have the effect of `older` and then `newer`."""
    merged = dict(older)
    for path, value in newer.items():
        before = merged.pop(path, None)
        if type(before) is type(value) is ElementWrites and before.keys != value.keys:
            # The elements that only `older` writes would now come after its later entries, so those go again.
            later = list(older)[list(older).index(path) + 1 :]
            rows = dict(zip(zip(*before.keys, strict=True), before.values, strict=True))
            for key in later:
                if (row := _row_of(split_path(path), key, rows)) is not None:
                    del rows[row]
            rows.update(zip(zip(*value.keys, strict=True), value.values, strict=True))
            value = ElementWrites(tuple(map(list, zip(*rows, strict=True))), list(rows.values()))
        merged[path] = value
    return merged


def add_rows(writes: dict[str, Any], path: str, many: ElementWrites) -> None:
    """Add to validated `writes`, so that `many` counts over all that is there. A path keeps its one entry."""
    if earlier := writes.get(path):
        # Single writes that stand after that entry would otherwise undo the new rows.
        if later := list(writes)[list(writes).index(path) + 1 :]:
            pattern, rows = split_path(path), set(zip(*many.keys, strict=True))
            for key in later:
                if _row_of(pattern, key, rows) is not None:
                    del writes[key]
        keys = tuple([*old, *new] for old, new in zip(earlier.keys, many.keys, strict=True))
        many = ElementWrites(keys, [*earlier.values, *many.values])
    writes[path] = many


def _row_of(pattern: Sequence[str], path: str, rows: Container[tuple[Any, ...]]) -> tuple[Any, ...] | None:
    """The row of `rows` that writes to `path`, if there is one."""
    keys = keys_under(pattern, split_path(path))
    if keys is None:
        return None
    numbered = tuple(int(key) if key.isdecimal() else key for key in keys)
    return next((row for row in (numbered, keys) if row in rows), None)


def keys_under(pattern: Sequence[str], parts: Sequence[str]) -> Parts | None:
    """What stands in `parts` for each `*` of `pattern`, or None if the two do not match."""
    if len(parts) != len(pattern) or any(a not in ("*", b) for a, b in zip(pattern, parts, strict=True)):
        return None
    return tuple(part for own, part in zip(pattern, parts, strict=True) if own == "*")


def writes_by_path(writes: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Validated writes with every element under its own path, for logs and listings."""
    for path, value in writes.items():
        yield from value.by_path(split_path(path)) if type(value) is ElementWrites else [(path, value)]


class ElementAccess:
    """Reads and writes the places that a path with `*` and columns of keys lead to, a whole column at a time.

    The way to the first place serves for all. Where it does not fit, or a place is missing, one of
    `IRREGULAR` is raised before anything is written, and the caller goes element by element.
    """

    def __init__(self, state: Any, pattern: Sequence[str], keys: Columns) -> None:
        self.first = StatePath(state, ".".join(fill_stars(pattern, [column[0] for column in keys])))
        steps, outermost = self.first.steps, self.first
        stars = [len(steps) - len(pattern) + at for at, part in enumerate(pattern) if part == "*"]
        while outermost.part_of:
            outermost = outermost.part_of.whole
        by_item = all(steps[at].kind == "item" for at in stars)
        if not (self.first.resolved and by_item) or stars[-1] >= len(outermost.steps):
            raise LookupError(self.first.text)
        # A mapping's keys may be text that looks like numbers.
        self.keys: Columns = tuple(
            list(map(str, column)) if type(steps[at].key) is str and type(column[0]) is int else column
            for at, column in zip(stars, keys, strict=True)
        )
        self._columns = dict(zip(stars, self.keys, strict=True))
        """By the number of the step that each column gives the keys for."""
        self._state, self._size = state, len(keys[0])
        self.holders = self._follow(len(steps) - 1)
        """The object or collection that holds each place."""

    def read(self) -> list[Any]:
        """The live value at each place."""
        return self._step_down(self.holders, len(self.first.steps) - 1)

    def write(self, values: Sequence[Any]) -> None:
        path, holders = self.first, self.holders
        while path.part_of:
            values, path = list(map(path.part_of.put, holders, values)), path.part_of.whole
            holders = self._follow(len(path.steps) - 1)
        kind, key = path.steps[-1]
        if kind == "attribute":
            _attribute_loops(key)[1](holders, values)
            return
        for holder, item, value in zip(
            holders, self._columns.get(len(path.steps) - 1) or repeat(key), values, strict=False
        ):
            holder[item] = value

    def _follow(self, steps: int) -> list[Any]:
        held, star = [self._state], min(self._columns)
        for at in range(min(steps, star)):
            held = self._step_down(held, at)
        if steps > star and type(whole := held[0]) is list:
            column, star = self._columns[star], star + 1
            held = whole[:] if column == range(len(whole)) else [whole[key] for key in column]
        else:
            held *= self._size
        for at in range(star, steps):
            held = self._step_down(held, at)
        return held

    def _step_down(self, holders: list[Any], at: int) -> list[Any]:
        kind, key = self.first.steps[at]
        if at in self._columns:
            return list(map(operator.getitem, holders, self._columns[at]))
        return _attribute_loops(key)[0](holders) if kind == "attribute" else [one[key] for one in holders]


@functools.lru_cache(maxsize=1024)
def _attribute_loops(name: str) -> tuple[Callable[[Any], list[Any]], Callable[[Any, Any], None]]:
    """Loops that read and write one attribute of many objects. Compiled, they take half the time of `map`."""
    if not is_name(name):
        raise LookupError(name)
    scope: dict[str, Any] = {}
    read = f"def read(holders): return [one.{name} for one in holders]"
    write = f"def write(holders, values):\n for one, value in zip(holders, values): one.{name} = value"
    exec(compile(f"{read}\n{write}", "<path>", "exec"), scope)
    return scope["read"], scope["write"]


IRREGULAR = (*ABSENT, PathError)


def own_copy(value: Any) -> Any:
    """A copy for the state, since the log must not share a list with a state that goes on to change it."""
    if type(value) in (list, tuple) and ATOMS.issuperset(map(type, value)):
        return value[:]
    return value if type(value) in ATOMS else copy.deepcopy(value)


class StateWriter:
    """Puts validated writes into the states of one game. A place that is not there any more is skipped."""

    def __init__(self) -> None:
        self._paths: dict[str, StatePath] = {}
        self.direct: dict[str, Callable[[Any, Any], None]] = {}
        """For the paths met so far whose writes cannot fail, the function that writes."""

    def write_all(self, state: Any, writes: Mapping[str, Any]) -> None:
        """Write all of `writes`, or undo them and raise RefusedError.

        Only a property's setter knows what it refuses, and trying it beforehand would be a change that no log holds.
        """
        undo: list[Callable[[], None]] = []
        try:
            for text, value in writes.items():
                self._write(state, text, value, undo)
        except RefusedError:
            for step in reversed(undo):
                step()
            raise

    def _write(self, state: Any, text: str, value: Any, undo: list[Callable[[], None]]) -> None:
        if "*" in text and "*" in (pattern := split_path(text)):
            many = value if type(value) is ElementWrites else flatten(text, value, pattern.count("*"))
            self._write_elements(state, pattern, many, undo)
        elif path := self._paths.get(text) or self._resolve(state, text):
            before = path.peek(state)
            try:
                path.write(state, own_copy(value))
            except Exception as error:
                raise RefusedError(f'"{text}" does not take {brief(value)}: {explain(error)}') from None
            undo.append(functools.partial(path.write, state, before))

    def _write_elements(
        self, state: Any, pattern: Sequence[str], many: ElementWrites, undo: list[Callable[[], None]]
    ) -> None:
        try:
            access = ElementAccess(state, pattern, many.keys)
            before = access.read()
        except IRREGULAR:
            for text, value in many.by_path(pattern):
                self._write(state, text, value, undo)
            return
        values = many.copied_values()
        try:
            access.write(values)
        except Exception as error:
            _put_back(access, before)
            raise RefusedError(f'"{".".join(pattern)}" does not take a value: {explain(error)}') from None
        undo.append(functools.partial(access.write, before))

    def _resolve(self, state: Any, text: str) -> StatePath | None:
        try:
            path = StatePath(state, text)
        except PathError:
            # After a rewind, a logged decision may name an element that no longer came to be.
            return None
        if len(self._paths) < MAX_REMEMBERED:
            self._paths[text] = path
            if not path.guarded:
                self.direct[text] = path.write
        return path


def _put_back(access: ElementAccess, before: Sequence[Any]) -> None:
    """Undo a column that broke off. A setter that refuses every value stops this at the same element."""
    with contextlib.suppress(Exception):
        access.write(before)
