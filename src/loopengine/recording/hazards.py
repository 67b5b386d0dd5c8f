"""Names what may keep a game from repeating, by reading its code and its state. No step is run."""

import ast
import collections
import datetime
import functools
import inspect
import linecache
import os
import random
import re
import sys
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import FunctionType, MemberDescriptorType, SimpleNamespace
from typing import Any, NamedTuple

from ..core import snapshots
from ..core.game import Game
from ..core.global_random import generators_used_by
from ..core.reach import is_library, member_of, reachable
from ..core.rng import Rng
from ..core.state import hidden_state
from ..loop.world import World

_CLOCKS = (
    *(getattr(time, name + unit) for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")),
    *(time.process_time, datetime.datetime.now, datetime.datetime.today, datetime.date.today),
)
_ENTROPY = (os.urandom, uuid.uuid1, uuid.uuid4, random.SystemRandom)
_KEEPS_ORDER = frozenset(
    {"list", "tuple", "iter", "enumerate", "zip", "deque", "map", "filter", "join", "extend"}
)
_IGNORES_ORDER = frozenset({"sorted", "set", "frozenset", "any", "all", "sum", "min", "max", "len"})
_REMOVES = frozenset({"pop", "popleft", "popitem", "remove"})
_ADDS = frozenset({"append", "appendleft", "add", "extend", "insert"})
_TEXT_SET = re.compile(r"\b(frozen)?set\[(tuple\[[^]]*)?(str|bytes)\b", re.IGNORECASE)
_CONTAINERS = (list, dict, set, collections.deque)
_MAX_HAZARDS = 5
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
"""The fields of a syntax tree that hold statements."""


class _Finding(NamedTuple):
    """What one line of a game's code does: a key of `_SENTENCES`, "seeds", "reads", "assigns" or "iterates".

    "iterates as set" is a loop over `set(name)`.
    """

    kind: str
    name: str
    where: str


_SENTENCES = {
    "clock": "reads the clock by {name} ({where}); count ticks instead",
    "entropy": "takes random values from the system by {name} ({where}); use a generator made from `seed`",
    "unseeded": "has a random generator with no seed, from {name} ({where}); give it the `seed` of reset",
    "global": 'changes "{name}" ({where}), which belongs to a module or a class; keep it in `state`',
    "adds": 'changes "{name}" ({where}), which belongs to a module or a class; keep it in `state`',
    "set": 'takes the members of the set "{name}" in turn ({where}), and their order differs between processes;'
    " use sorted(...)",
    "rewound set": 'takes the members of the set "{name}" in turn ({where}), and a rewind can change their order;'
    " use sorted(...)",
    "hash": "takes the {name} of text ({where}), which differs between processes; use zlib.crc32",
}


def replay_hazards(world: World, networked: bool = False) -> list[str]:
    """Sentences that name what may make another run of this game, with the same decisions, end differently.

    With `networked` they also name what cannot be rewound or sent to a client. This takes a few milliseconds.
    """
    game = world.game
    found = list(reachable(game))
    functions = own_functions(game, found)
    findings = [one for function in functions for one in _read(function)]
    causes = [_SENTENCES[one.kind].format(**one._asdict()) for one in _harmful(findings, found, networked)]
    if type(game).__init__ is not Game.__init__ and generators_used_by(type(game).__init__):
        causes.append("draws random numbers in __init__, before there is a seed; draw them in reset")
    if networked:
        causes += _network_causes(game, functions, world.game_data.opaque())
    return [f"{type(game).__name__} {cause}" for cause in list(dict.fromkeys(causes))[:_MAX_HAZARDS]]


def _network_causes(game: Game, functions: list[FunctionType], opaque: list[str]) -> Iterator[str]:
    if hidden := hidden_state(game.state):
        yield f"has a {hidden} in `state`, of which no copy is exact, so players will see corrections"
    restore = type(game).restore
    if restore is Game.restore or "super" in restore.__code__.co_names:
        lost = snapshots.uncopyable(game)
    else:
        playing = (one for one in functions if one.__name__ not in ("__init__", "reset", "restore"))
        assigned = {found.name for one in playing for found in _read(one) if found.kind == "assigns"}
        lost = {name for name in snapshots.beside_state(game) if f"self.{name}" in assigned}
        lost -= set(restore.__code__.co_names)
    for name in sorted({*lost, *opaque}):
        effect = "no rewind restores" if name in lost else "cannot be sent to a player who joins late"
        yield (
            f'keeps "{name}" beside `state`, which {effect};'
            " keep plain data in `state`, or name it in `caches` if no result depends on it"
        )


def own_functions(game: Game, found: Iterable[Any]) -> list[FunctionType]:
    """Those of the `found` functions that are the user's, or in the same installed package as the game."""
    package = type(game).__module__.partition(".")[0]
    return [
        one
        for one in found
        if type(one) is FunctionType
        and not is_library(one)
        and (str(one.__module__).partition(".")[0] == package or not _is_installed(one.__code__.co_filename))
    ]


@functools.cache
def _is_installed(file: str) -> bool:
    """Whether a file lies in a folder of `sys.path` that pip has installed packages into."""
    return any(str(folder) in sys.path and any(folder.glob("*.dist-info")) for folder in Path(file).parents)


def _harmful(findings: list[_Finding], found: list[Any], networked: bool) -> Iterator[_Finding]:
    """Leaves out the findings that the rest of the code, or the state, shows to be harmless."""
    seeded = {one.name for one in findings if one.kind == "seeds"}
    read = {one.name for one in findings if one.kind == "reads"}
    # An attribute of an instance hides the class's of that name.
    assigned = {one.name for one in findings if one.kind == "assigns"}
    findings = [one for one in findings if one.name.partition("[")[0] not in assigned]
    iterated = {one.name for one in findings if one.kind.startswith("iterates")}
    looped = [pair for owner in found for pair in _collections(owner, iterated)]
    sets = {name for name, held in looped if type(held) in (set, frozenset)}
    varying = {name for name, held in looped if not _has_fixed_hash(next(iter(held), 0))}
    for one in findings:
        if one.kind.startswith("iterates"):
            if one.name in varying and (one.name in sets or one.kind == "iterates as set"):
                yield one._replace(kind="set")
            elif networked and one.name in sets:
                # A set's order depends on what was added and removed, which a copy does not keep.
                yield one._replace(kind="rewound set")
        elif one.kind == "adds":
            # A list that the game only appends to is a log.
            if one.name in read:
                yield one
        elif one.kind == "unseeded":
            # A default factory is harmless where the game passes a seeded generator in its place.
            if "later" not in seeded and not (one.name == "default_factory" and seeded):
                yield one
        elif one.kind in _SENTENCES:
            yield one


def _collections(owner: Any, names: set[str]) -> list[tuple[str, Any]]:
    """The collections that `owner` holds under any of `names`. A class that declares a set of text gives a sample."""
    # By `type`, since `isinstance` runs the code of proxies.
    cls = type(owner)
    if issubclass(cls, type):
        hints = vars(owner).get("__annotations__")
        return (
            [(n, {"text"}) for n in names & hints.keys() if _TEXT_SET.search(str(hints[n]))]
            if type(hints) is dict
            else []
        )
    if cls is dict:
        fields = owner
    elif cls is SimpleNamespace or not is_library(cls):
        slots = {
            n: getattr(owner, n, None) for n in names if type(getattr(cls, n, None)) is MemberDescriptorType
        }
        fields = {**getattr(owner, "__dict__", {}), **slots}
    else:
        return []
    return [
        (name, fields[name]) for name in names if type(fields.get(name)) in (*_CONTAINERS, tuple, frozenset)
    ]


def _has_fixed_hash(value: Any) -> bool:
    """Whether a value has the same hash in every process, as numbers do and text and objects do not."""
    if isinstance(value, tuple | frozenset):
        return all(map(_has_fixed_hash, value))
    if getattr(getattr(value, "__dataclass_params__", None), "eq", False):
        return all(_has_fixed_hash(getattr(value, name)) for name in value.__dataclass_fields__)
    return isinstance(value, int | float) or type(value).__module__ == "numpy"


@functools.lru_cache(maxsize=2048)
def _read(function: FunctionType) -> list[_Finding]:
    code = function.__code__
    if code.co_filename.startswith("<"):
        # The constructor that `dataclass` writes holds its default factories in its closure.
        factories = inspect.getclosurevars(function).nonlocals.values()
        owner = function.__qualname__.removesuffix(".__init__")
        return [_Finding("unseeded", "default_factory", owner) for one in factories if _makes_generator(one)]
    linecache.checkcache(code.co_filename)
    definitions = _definitions("".join(linecache.getlines(code.co_filename)))
    node = definitions.get((code.co_name, code.co_firstlineno))
    return list(_FunctionReader(function, node).findings()) if node else []


@functools.lru_cache(maxsize=32)
def _definitions(source: str) -> Mapping[tuple[str, int], ast.AST]:
    """A file's functions by name and first line."""
    try:
        nodes = _walk(ast.parse(source), None if "lambda" in source else _BLOCKS)
    except SyntaxError:
        # The file has been edited since it was imported.
        return {}
    named = (one for one in nodes if isinstance(one, ast.FunctionDef))
    return {
        **{("<lambda>", one.lineno): one for one in nodes if isinstance(one, ast.Lambda)},
        **{
            (one.name, min([one.lineno, *(part.lineno for part in one.decorator_list)])): one for one in named
        },
    }


def _walk(tree: ast.AST, fields: Sequence[str] | None = None) -> list[ast.AST]:
    """A quicker `ast.walk`: without `Load` and `Store`, and only through `fields` if they are given."""
    nodes = [tree]
    for node in nodes:
        for name in fields or node._fields:
            held = getattr(node, name, None)
            if type(held) is list:
                nodes += [one for one in held if isinstance(one, ast.AST)]
            elif name != "ctx" and isinstance(held, ast.AST):
                nodes.append(held)
    return nodes


def _makes_generator(value: Any) -> bool:
    numpy = sys.modules.get("numpy.random")
    return any(
        value is one for one in (random.Random, *((numpy.default_rng, numpy.RandomState) if numpy else ()))
    )


def _is_generator(value: Any) -> bool:
    numpy = sys.modules.get("numpy.random")
    return isinstance(value, (Rng, random.Random, *((numpy.Generator, numpy.RandomState) if numpy else ())))


def _is_text(node: ast.AST) -> bool:
    match node:
        case ast.JoinedStr() | ast.Constant(str()) | ast.Call(ast.Name("str")):
            return True
    return False


class _FunctionReader:
    """Finds the hazards in the syntax tree of one function."""

    def __init__(self, function: FunctionType, tree: ast.AST) -> None:
        code = function.__code__
        self._nodes, self._file = _walk(tree), Path(code.co_filename).name
        local = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
        self._names = {name: held for name, held in function.__globals__.items() if name not in local}
        for node in self._nodes:
            if isinstance(node, ast.Import):
                self._names |= {one.asname or one.name: sys.modules.get(one.name) for one in node.names}
            elif isinstance(node, ast.ImportFrom):
                module = sys.modules.get(node.module or "")
                self._names |= {one.asname or one.name: member_of(module, one.name) for one in node.names}
        # A default argument lasts from call to call, as a global variable does.
        defaults = zip(
            code.co_varnames[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1], strict=False
        )
        self._names |= {name: held for name, held in defaults if isinstance(held, _CONTAINERS)}
        self._class = self._names.get(function.__qualname__.partition(".")[0])
        self._accounted: set[ast.AST] = set()
        """Nodes whose use is known from their parent, which `_walk` gives first."""

    def findings(self) -> Iterator[_Finding]:
        for node in self._nodes:
            if isinstance(node, ast.Name) and node.id not in self._names:
                # Most nodes are local variables.
                continue
            for kind, name in self._in(node):
                yield _Finding(kind, name, f"{self._file}:{getattr(node, 'lineno', '?')}")

    def _in(self, node: ast.AST) -> Iterator[tuple[str, str]]:
        if node in self._accounted:
            return
        match node:
            case ast.Global(names):
                yield from (("global", name) for name in names)
            case ast.AugAssign(ast.Attribute(owner) | ast.Subscript(owner)) if self._is_shared(owner):
                yield "global", ast.unparse(node.target)
            case ast.Assign([ast.Attribute(owner) as target]) if self._is_shared(owner):
                yield "adds", ast.unparse(target)
            case ast.Assign([ast.Subscript(owner, ast.Constant())]) if self._is_shared(owner):
                # A key that is computed is left out, since that is how a cache is filled.
                self._accounted.add(owner)
                yield "adds", ast.unparse(owner)
            case ast.Attribute(ast.Name("self"), ctx=ast.Store()):
                yield "assigns", ast.unparse(node)
            case ast.For(_, source):
                yield from self._iterates(source)
            case ast.ListComp(_, loops) | ast.GeneratorExp(_, loops) | ast.DictComp(_, _, loops):
                for loop in loops:
                    yield from self._iterates(loop.iter)
            case ast.Call():
                yield from self._in_call(node)
            case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()) if self._is_shared(node):
                yield "reads", ast.unparse(node)

    def _in_call(self, call: ast.Call) -> Iterator[tuple[str, str]]:
        called, text = self._value(call.func), ast.unparse(call.func)
        name = text.rpartition(".")[2]
        given = [*call.args, *(one.value for one in call.keywords)]
        seeded = any(not (isinstance(one, ast.Constant) and one.value is None) for one in given)
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        if callable(called) and called in _CLOCKS:
            yield "clock", text
        elif callable(called) and (called in _ENTROPY or text.startswith("secrets.")):
            yield "entropy", text
        elif _makes_generator(called):
            yield ("seeds", "at once") if seeded else ("unseeded", f"{text}()")
        elif owner and _is_generator(self._value(owner)):
            yield "global", ast.unparse(owner)
        elif owner and name in ("seed", "setstate", "set_state"):
            yield ("seeds", "later") if seeded else ("entropy", f"{text}()")
        elif owner and name in _REMOVES | _ADDS and isinstance(self._value(owner), _CONTAINERS):
            self._accounted.add(owner)
            yield "adds" if name in _ADDS else "global", ast.unparse(owner)
        elif name == "next" and given and isinstance(self._value(given[0]), Iterator):
            yield "global", ast.unparse(given[0])
        elif text == "hash" and any(map(_is_text, ast.walk(call))):
            yield "hash", text
        elif name in _IGNORES_ORDER:
            self._accounted.update(one for one in given if isinstance(one, ast.GeneratorExp | ast.ListComp))
        elif name in _KEEPS_ORDER:
            for one in given:
                yield from self._iterates(one)
        elif owner and name == "pop" and not given:
            yield from self._iterates(owner)

    def _iterates(self, source: ast.expr) -> Iterator[tuple[str, str]]:
        match source:
            case ast.Set([ast.Constant(str()), _, *_]):
                yield "set", ast.unparse(source)
            case ast.Name() if type(held := self._value(source)) in (set, frozenset):
                if not all(map(_has_fixed_hash, held)):
                    yield "set", source.id
            case ast.Name(name) | ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
                yield "iterates", name
            case ast.Call(ast.Name("set" | "frozenset"), [ast.Name(name) | ast.Attribute(_, name)]):
                yield "iterates as set", name
            case ast.BinOp(inner) | ast.Call(ast.Attribute(inner, "copy" | "union" | "difference")):
                yield from self._iterates(inner)

    def _is_shared(self, node: ast.expr) -> bool:
        """Whether an expression is a global variable or a class, or lies within one."""
        while self._value(node) is None and isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        return self._value(node) is not None

    def _value(self, node: ast.expr) -> Any:
        """What a global name, or a member of a module or class, stands for. None if only running could tell."""
        match node:
            case ast.Name(name):
                return self._names.get(name)
            case ast.Call(ast.Name("type"), [ast.Name("self")]) | ast.Attribute(
                ast.Name("self"), "__class__"
            ):
                return self._class
            case ast.Attribute(ast.Name("self"), name):
                held = getattr(self._class, name, None)
                return held if _is_generator(held) or isinstance(held, (*_CONTAINERS, Iterator)) else None
            case ast.Attribute(inner, name):
                owner = self._value(inner)
                return getattr(owner, name, None) if isinstance(owner, type) else member_of(owner, name)
        return None
