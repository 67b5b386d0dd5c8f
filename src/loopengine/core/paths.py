"""Dotted paths into a state, resolved once and compiled to plain attribute and index access."""

import contextlib
import copy
import enum
import functools
import keyword
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import GenericAlias
from typing import Any, Literal, NamedTuple

from .errors import InputError, suggest
from .frozen import ATOMS, FrozenDict, freeze
from .hints import (
    UNKNOWN,
    bare,
    class_of,
    element_hint,
    first_element,
    is_collection,
    place_in_union,
)
from .schema import Member, members, schema_of

MAX_PARTS = 32
MAX_REMEMBERED = 65_536
"""Resolved paths that one cache keeps."""
_PART = re.compile(r"(?:\\.|[^.\\])+", re.DOTALL)
_INDEX = re.compile(r"-?[0-9]{1,18}")
ABSENT = (AttributeError, LookupError, TypeError)
"""What compiled access raises when a path runs into None or a missing element."""
Parts = tuple[str, ...]


class PathError(InputError):
    """A path names nothing in the state."""


class Root(NamedTuple):
    """What paths start from in a scene with `shared`. A path that does not begin with `shared` leads into `state`."""

    state: Any
    shared: Any


def game_state(root: Any) -> Any:
    """The game's own state, from that state or a `Root`."""
    return root.state if type(root) is Root else root


class Access(NamedTuple):
    """One step of a resolved path. "unknown" is looked up on every use, since nothing was there to resolve."""

    kind: Literal["attribute", "item", "each", "each_value", "unknown"]
    key: Any


class PartOf(NamedTuple):
    """How to write a part of a tuple or of a property's copy: make a changed whole, and write that."""

    whole: "StatePath"
    put: Callable[[Any, Any], Any]
    """From the whole and the part's new value to the new whole."""


def split_path(path: str) -> list[str]:
    """The parts of a path, still escaped. A backslash keeps a dot or a star inside a mapping's key."""
    parts = _PART.findall(path) if "\\" in path else path.split(".")
    if "" in parts or ".".join(parts) != path or not 0 < len(parts) <= MAX_PARTS:
        raise PathError(f'"{path[:200]}" is not a path: give 1 to {MAX_PARTS} names with single dots between')
    return parts


def part_for(key: object) -> str:
    """How a collection's index or key is written in a path."""
    if type(key) is int:
        return str(key)
    return re.sub(r"([.\\*])", r"\\\1", key.name if isinstance(key, enum.Enum) else str(key))


def fill_stars(pattern: Sequence[str], keys: Iterable[Any]) -> Parts:
    """The parts of a path, with one of `keys` for each `*`."""
    rest = iter(keys)
    return tuple(part_for(next(rest)) if part == "*" else part for part in pattern)


def overlap(one: str, other: str) -> bool:
    """Whether two paths can reach the same place: by a `*`, or because one leads on from the other."""
    pairs = zip(split_path(one), split_path(other), strict=False)
    return all(mine == theirs or "*" in (mine, theirs) for mine, theirs in pairs)


def is_name(text: str) -> bool:
    """Whether code can spell an attribute as `one.text`."""
    return text.isidentifier() and not keyword.iskeyword(text)


def keys_of(collection: Any) -> Iterable[Any]:
    return collection if isinstance(collection, Mapping) else range(len(collection))


class StatePath:
    """A path resolved against a state, which serves for any later state of the same shape.

    `state` may be a `Root`. Where the path leads through None or a missing element, `read` gives None.
    """

    def __init__(self, state: Any, text: str, owner: str = "the") -> None:
        self.text = text
        self.parts = split_path(text)
        self.steps: list[Access] = []
        self.leaf = state
        """The live value at the end of the path (the first element's, after a `*`), or UNKNOWN."""
        if type(state) is Root and self.parts[0] != "shared":
            self.leaf = state.state
            self.steps.append(Access("attribute", "state"))
        self.member = Member(type(self.leaf), writable=False)
        self.fixed = True
        """Whether the place always exists: the path passes no element, and no object that may be None."""
        in_copy = False
        for index, part in enumerate(self.parts):
            holder, above = self.leaf, self.member
            self.fixed = self.fixed and _always_there(holder, above.hint)
            found = _resolve(holder, above.hint, part)
            if isinstance(found, list):
                raise self._not_found(index, found, owner)
            step, self.member, self.leaf = found
            # Compiled access would make a defaultdict bring back a key that has gone.
            if (self.steps and self.steps[-1].kind == "unknown") or (
                step.kind == "item" and hasattr(holder, "__missing__")
            ):
                step = Access("unknown", part)
            self.steps.append(step)
            self.fixed &= step.kind == "attribute"
            if index < len(self.parts) - 1:
                in_copy = self.member.computed and _gives_copies(holder, part, self.leaf)
        self.validated: Callable[[Any], Any] | None = None
        """Gives the pydantic model that holds the field, if that model validates assignments."""
        if getattr(type(holder), "model_config", {}).get("validate_assignment"):
            self.validated = lambda state: _walk(state, self.parts[:-1], False)
        self.guarded: bool = self.member.computed
        """Whether a write runs a setter or a constructor, which may refuse the value."""
        self.part_of: PartOf | None = None
        if len(self.parts) > 1 and (in_copy or isinstance(holder, tuple)):
            self._write_through_whole(StatePath(state, ".".join(self.parts[:-1])), holder, found[0])

    def _not_found(self, index: int, names: list[Any], owner: str) -> PathError:
        hint = suggest(self.parts[index], names)
        if close := re.search(r'mean "(.*)"', hint):
            hint = f'; did you mean "{".".join([*self.parts[:index], close[1], *self.parts[index + 1 :]])}"?'
        elif index == 0 and self.parts[0] == "shared":
            hint = ", and the scene has no `shared` key"
        return PathError(f'no "{self.text}" in {owner} state{hint}')

    def _write_through_whole(self, whole: "StatePath", holder: Any, step: Access) -> None:
        """Make a part such as pymunk's `velocity.x` writable where its whole is."""
        writable, takes = self.member.writable, self.member.takes
        put: Callable[[Any, Any], Any] = functools.partial(_put_in_copy, step)
        if isinstance(holder, tuple):
            index = _index_in_tuple(holder, step)
            writable, put = index is not None, functools.partial(_put_in_tuple, index or 0)
            takes = place_in_union(whole.member.hint, index or 0)
        self.member = self.member._replace(writable=writable and whole.member.writable, takes=takes)
        if self.member.writable:
            self.part_of = PartOf(whole, put)
            self.guarded = whole.guarded or type(holder) is not tuple

    def example(self, state: Any) -> Any:
        """`read` for the state that the path was resolved against, without compiling where the value is plain."""
        plain = type(self.leaf) in (int, float, bool, str) and "*" not in self.parts
        return self.leaf if plain else self.read(state)

    def source(self, keys: list[Any], frozen: bool = True) -> str:
        """A Python expression that reads the path from the state `s`. Keys are added to `keys`, never to the code."""
        usual = type(self.leaf).__name__ if type(self.leaf) in (int, float, bool, str) else None
        test = f"is {usual}" if usual else "in ATOMS"
        return _source("s", self.steps, keys, frozen and test)

    @functools.cached_property
    def read(self) -> Callable[[Any], Any]:
        """Gives an immutable copy of the value in a state."""
        return self._reader(frozen=True)

    @functools.cached_property
    def peek(self) -> Callable[[Any], Any]:
        """Gives the live value in a state."""
        return self._reader(frozen=False)

    @functools.cached_property
    def write(self) -> Callable[[Any, Any], None]:
        """Sets the value in a state, for a path without `*`. An element that has gone is left gone."""
        *way, last = self.steps
        if self.part_of:
            return self._write_part
        if not self.resolved:
            return self._write_slowly
        keys = [last.key]
        holder = _source("s", way, keys, False)
        if last.kind != "attribute":
            line = f"replace({holder}, k[0], v)"
        else:
            line = f"{holder}.{last.key} = v" if is_name(last.key) else f"setattr({holder}, k[0], v)"
        return _maker("s, v", line, ("replace",))(keys, self._write_slowly, _replace)

    @functools.cached_property
    def exists(self) -> Callable[[Any], bool]:
        """Tells whether there is something to write to in a state."""

        def slowly(state: Any) -> bool:
            return self._place(state) is not None

        keys: list[Any] = []
        return (
            compile_source("s", f"({self.source(keys, False)}, True)[1]", keys, slowly)
            if self.resolved
            else slowly
        )

    @property
    def resolved(self) -> bool:
        """Whether every step is known, so that access needs no look-up by name."""
        return all(step.kind != "unknown" for step in self.steps)

    def _write_part(self, state: Any, value: Any) -> None:
        assert self.part_of
        whole, put = self.part_of
        if self.exists(state):
            whole.write(state, put(whole.peek(state), value))

    def _place(self, state: Any) -> tuple[Any, Access] | None:
        holder = _walk(state, self.parts[:-1], False)
        found = [] if holder is None else _resolve(holder, Any, self.parts[-1], strict=True)
        return None if isinstance(found, list) else (holder, found[0])

    def _write_slowly(self, state: Any, value: Any) -> None:
        if place := self._place(state):
            holder, step = place
            (setattr if step.kind == "attribute" else _replace)(holder, step.key, value)

    def _reader(self, frozen: bool) -> Callable[[Any], Any]:
        def slowly(state: Any) -> Any:
            return _walk(state, self.parts, frozen)

        keys: list[Any] = []
        return compile_source("s", self.source(keys, frozen), keys, slowly)


def peek_once(state: Any, text: str) -> Any:
    """The live value at a path, or None if there is none, without the cost of compiling it."""
    try:
        return _walk(state, split_path(text), False)
    except PathError:
        return None


def compile_source(
    arguments: str, expression: str, keys: list[Any], slowly: Any, **names: Any
) -> Callable[..., Any]:
    """A function of `arguments` that gives `expression`, or `slowly(arguments)` if a part is absent."""
    return _maker(arguments, f"return {expression}", tuple(names))(keys, slowly, *names.values())


def all_paths(value: Any, hint: Any = Any, prefix: str = "", above: tuple[type, ...] = ()) -> Iterator[str]:
    """Every path under a state. Elements are `*`, except under the few text keys of a mapping."""
    if type(value) is Root:
        yield from all_paths(value.state)
        value, prefix = value.shared, "shared."
    cls = class_of(value, hint)
    if cls is None or len(above) >= 8 or (cls in above and not is_collection(cls)):
        return
    parts = list(members(value, cls))
    if is_collection(cls) and not hasattr(cls, "_fields"):
        named = isinstance(value, Mapping) and 0 < len(value) <= 64 and all(type(k) is str for k in value)
        parts = [part_for(key) for key in value] if named else ["*"]
    for part in parts:
        found = _resolve(value, hint, part)
        if not isinstance(found, list):
            yield prefix + part
            if found[1].writable or not isinstance(value, tuple | enum.Enum):
                yield from all_paths(found[2], found[1].hint, f"{prefix}{part}.", (*above, cls))


def _resolve(
    value: Any, hint: Any, part: str, strict: bool = False
) -> tuple[Access, Member, Any] | list[Any]:
    """Resolve one part to its access, member and value. If the part names nothing, give the names that exist.

    Unless `strict`, any key resolves in an empty collection, since elements may come later.
    """
    cls = class_of(value, hint)
    live = value is not UNKNOWN and value is not None
    if cls is None:
        return Access("unknown", part), Member(), UNKNOWN
    if is_collection(cls):
        mapping, writable = issubclass(cls, Mapping), hasattr(cls, "__setitem__")
        if part == "*":
            step = Access("each_value" if mapping else "each", None)
            return step, Member(element_hint(value, hint), writable=writable), first_element(value)
        if live and (key := _key(value, part)) is not UNKNOWN:
            return Access("item", key), Member(element_hint(value, hint, key), writable=writable), value[key]
        if not strict and not (live and len(value)) and (mapping or _INDEX.fullmatch(part)):
            return Access("unknown", part), Member(element_hint(value, hint), writable=writable), UNKNOWN
        if mapping and live:
            return [part_for(key) for key in value]
    known = members(value, cls, part)
    if part in known:
        return Access("attribute", part), known[part], _attribute(value, part) if live else UNKNOWN
    if live and not is_collection(cls) and hasattr(cls, "__getitem__") and hasattr(cls, "__contains__"):
        # Such as arcade's Scene, which finds sprite lists by name.
        with contextlib.suppress(TypeError, LookupError):
            return Access("item", part), Member(writable=False), value[part]
    return [*known, "*", f"0 to {len(value) - 1}"] if live and is_collection(cls) else list(known)


def _always_there(value: Any, hint: Any) -> bool:
    inner, _, optional = (hint, (), False) if type(hint) in (type, GenericAlias) else bare(hint)
    return value is not None and inner is not Any and not optional


def _attribute(holder: Any, name: str) -> Any:
    """UNKNOWN where a getter fails for now, as the `center` of an empty arcade `SpriteList` does."""
    try:
        return getattr(holder, name)
    except Exception:
        return UNKNOWN


def _gives_copies(holder: Any, name: str, value: Any) -> bool:
    """Whether a property makes a new value on each reading, so that a change to that value alone would be lost.

    A new object that is no collection or vector is taken for a view, whose own setters reach the original.
    """
    plain = isinstance(value, list | dict) or schema_of(type(value)).vector or hasattr(value, "flags")
    if not (plain or schema_of(type(value)).fields):
        return False
    return _attribute(holder, name) is not value and getattr(value, "base", None) is None


def _index_in_tuple(holder: tuple[Any, ...], step: Access) -> int | None:
    """The index that a step reads in a tuple. A name may be a field, or a property such as arcade's `Color.r`."""
    if step.kind != "attribute":
        return step.key or 0
    markers = [object() for _ in holder]
    found = _attribute(tuple.__new__(type(holder), markers), step.key)
    return next((index for index, marker in enumerate(markers) if marker is found), None)


def _put_in_tuple(index: int, whole: tuple[Any, ...], value: Any) -> Any:
    items = list(whole)
    items[index] = value
    return schema_of(type(whole)).build(items)


def _put_in_copy(step: Access, whole: Any, value: Any) -> Any:
    whole = copy.copy(whole)
    (setattr if step.kind == "attribute" else _replace)(whole, step.key, value)
    return whole


def _replace(collection: Any, key: Any, value: Any) -> None:
    """Assign to an element that is there, so that a late write never brings back one that has gone."""
    collection[key]
    collection[key] = value


def _key(collection: Any, part: str) -> Any:
    index = int(part) if _INDEX.fullmatch(part) else None
    if type(collection) is list or not isinstance(collection, Mapping):
        inside = index is not None and -len(collection) <= index < len(collection)
        return index if inside and hasattr(collection, "__getitem__") else UNKNOWN
    if part in collection:
        return part
    if index is not None and index in collection:
        return index
    return next((key for key in collection if part_for(key) == part), UNKNOWN)


def _walk(value: Any, parts: Sequence[str], frozen: bool) -> Any:
    """Follow a path by looking each part up, for where compiled access does not fit."""
    if type(value) is Root and (not parts or parts[0] != "shared"):
        value = value.state
    for index, part in enumerate(parts):
        if value is None:
            return None
        if part == "*":
            rest = parts[index + 1 :]
            if isinstance(value, Mapping):
                return FrozenDict({key: _walk(held, rest, frozen) for key, held in value.items()})
            return tuple(_walk(held, rest, frozen) for held in value)
        found = _resolve(value, Any, part, strict=True)
        if isinstance(found, list):
            return None
        # Read again, so that an error inside a property is not taken for absence.
        value = getattr(value, part) if found[2] is UNKNOWN else found[2]
    return freeze(value) if frozen else value


def _source(code: str, steps: Sequence[Access], keys: list[Any], frozen: str | Literal[False]) -> str:
    """`frozen` is the test of a value's type that lets it pass uncopied, or False to copy nothing."""
    for index, (kind, key) in enumerate(steps):
        if kind == "attribute" and is_name(key):
            code = f"{code}.{key}"
        elif kind in ("each", "each_value"):
            rest = _source("e", steps[index + 1 :], keys, frozen)
            if kind == "each":
                return f"tuple([{rest} for e in {code}])"
            return f"FrozenDict({{i: {rest} for i, e in {code}.items()}})"
        elif kind == "unknown":
            keys.append([part.key for part in steps[index:]])
            return f"walk({code}, k[{len(keys) - 1}], {bool(frozen)})"
        else:
            keys.append(key)
            form = "{}[k[{}]]" if kind == "item" else "getattr({}, k[{}])"
            code = form.format(code, len(keys) - 1)
    return f"(v if type(v := {code}) {frozen} else freeze(v))" if frozen else code


@functools.lru_cache(maxsize=4096)
def _maker(arguments: str, statement: str, names: tuple[str, ...]) -> Callable[..., Callable[..., Any]]:
    """Paths of one shape share their code and its globals, and differ only in a closure."""
    lines = [
        f"def make(k, slowly, {', '.join(names)}):",
        f" def access({arguments}):",
        f"  try: {statement}",
        f"  except ABSENT: return slowly({arguments})",
        " return access",
    ]
    scope: dict[str, Any] = dict(_SCOPE)
    exec(compile("\n".join(lines), "<path>", "exec"), scope)
    make: Callable[..., Callable[..., Any]] = scope["make"]
    return make


_SCOPE = {"ABSENT": ABSENT, "ATOMS": ATOMS, "FrozenDict": FrozenDict, "freeze": freeze, "walk": _walk}
