"""Finds the code that a game can run, and a sample of the objects that it holds, without running any of it."""

import collections
import dis
import functools
import gc
import importlib
import logging
import random
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

_LIBRARIES = sys.stdlib_module_names | {
    *(
        "loopengine",
        "numpy",
        "pydantic",
        "msgspec",
        "pymunk",
        "torch",
        "arcade",
        "pyglet",
        "pygame",
        "gymnasium",
    )
}
_PLAIN = frozenset({bool, int, float, str, bytes, type(None)})
_CODE = (FunctionType, type, ModuleType)
_MAX_CODE, _MAX_OBJECTS, _MAX_ELEMENTS = 2000, 3000, 100
"""The search takes milliseconds, however large the state or the libraries are."""


def module_of(held: type | FunctionType) -> str:
    """Some classes written in C name no module."""
    return str(getattr(held, "__module__", "builtins"))


def is_library(held: type | FunctionType) -> bool:
    """Whether a class or function belongs to Python, the engine or a library whose code is not searched."""
    module = module_of(held)
    return module.partition(".")[0] in _LIBRARIES and not module.startswith("loopengine.games.")


def reachable(*roots: Any, seen: dict[int, Any] | None = None) -> Iterator[Any]:
    """Each function, class and object that the roots hold or that their code names, once.

    Methods called `draw` are left out, since drawing changes no game. So is whatever is in `seen`, by id,
    to which the search adds.
    """
    code: collections.deque[Any] = collections.deque()
    objects: collections.deque[Any] = collections.deque()
    seen = {} if seen is None else seen
    room = {True: _MAX_CODE, False: _MAX_OBJECTS}
    found: list[Any] = list(roots)
    while True:
        for held in found:
            if type(held) not in _PLAIN and id(held) not in seen:
                is_code = issubclass(type(held), _CODE)
                if room[is_code]:
                    room[is_code] -= 1
                    seen[id(held)] = held
                    (code if is_code else objects).append(held)
        if not (code or objects):
            return
        yield (held := (code or objects).popleft())
        found = _parts(held)


def _parts(held: Any) -> list[Any]:
    cls = type(held)
    if cls is FunctionType:
        # A library's module that imports `random` may draw for the game, as `arcade.math` does.
        searched = not is_library(held) or (
            held.__globals__.get("random") is random and not module_of(held).startswith("loopengine.")
        )
        named = _named_by(held.__code__, held.__globals__) if searched else []
        return [*named, *(held.__closure__ or ()), held.__defaults__, held.__kwdefaults__]
    if issubclass(cls, type):
        members = () if is_library(held) else vars(held).items()
        own = (
            one for name, one in members if name != "draw" and (name[:2] != "__" or type(one) is FunctionType)
        )
        return [*own, *held.__bases__]
    if issubclass(cls, ModuleType | logging.Logger):
        return []
    parts = gc.get_referents(held)[:_MAX_ELEMENTS]
    if cls is tuple or cls is frozenset:
        # Tables of numbers are most of what a search meets.
        return [one for one in parts if type(one) is not tuple or not _PLAIN.issuperset(map(type, one))]
    return [cls, *parts]


def _named_by(code: CodeType, names: dict[str, Any]) -> list[Any]:
    """The global values that code uses. Of `random.name` that is the member, not the module."""
    found = [names[name] for name in code.co_names if name in names]
    modules = [one for one in found if type(one) is ModuleType]
    if {"random", "numpy.random"}.intersection(code.co_names) or any(
        one.__name__.endswith("random") for one in modules
    ):
        # Only the order of the instructions tells `random.random()` from `random.Random(seed).random()`.
        found = list(_follow_modules(code, names))
    else:
        for module in modules:
            members = [vars(module)[name] for name in code.co_names if name in vars(module)]
            found += members
            modules += [one for one in members if type(one) is ModuleType and one not in modules]
    # A library's class is not searched as a whole, so only the methods that this code names are.
    classes = [one for one in found if issubclass(type(one), type) and is_library(one)]
    found += [vars(one)[name] for one in classes for name in code.co_names if name in vars(one)]
    inner = (one for one in code.co_consts if type(one) is CodeType)
    return found + [held for one in inner for held in _named_by(one, names)]


def _follow_modules(code: CodeType, names: dict[str, Any]) -> Iterator[Any]:
    imported: dict[str, Any] = {}
    value = source = None
    for operation, name in _operations(code):
        if operation == "IMPORT_NAME":
            value = source = _module(name)
        elif operation == "IMPORT_FROM":
            value = member_of(source, name)
            yield None if type(value) is ModuleType else value
        elif type(value) is ModuleType and operation in ("LOAD_ATTR", "LOAD_METHOD"):
            value = member_of(value, name)
        elif source and operation.startswith("STORE_"):
            imported[name], value = value, None
        else:
            yield value
            scope = names if operation == "LOAD_GLOBAL" else imported if operation.startswith("LOAD_") else {}
            value = scope.get(name) if operation != "LOAD_ATTR" and operation != "LOAD_METHOD" else None


@functools.lru_cache(maxsize=1024)
def _operations(code: CodeType) -> list[tuple[str, str]]:
    """Each instruction with the name that it uses. Python 3.13 joins two loads in one: the last name counts."""
    pairs = ((one.opname, one.argval) for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG")
    return [(op, str(arg[-1] if type(arg) is tuple and "FAST" in op else arg)) for op, arg in pairs]


def member_of(module: Any, name: str) -> Any:
    """A module's member, or None. numpy loads `numpy.random` only on first use, so that is imported here."""
    if type(module) is not ModuleType:
        return None
    return (
        _module("numpy.random") if (module.__name__, name) == ("numpy", "random") else vars(module).get(name)
    )


def _module(name: str) -> ModuleType | None:
    return importlib.import_module(name) if name in ("numpy", "numpy.random") else sys.modules.get(name)
