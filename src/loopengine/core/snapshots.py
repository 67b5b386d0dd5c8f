"""The default snapshot of a game: its `state`, and the attributes that it keeps beside `state`.

Both are copied in one pass, so an attribute that refers into the state, such as `self.player`, still does so in
the copy. References to the game itself are kept as references. A lambda is copied with the variables that it has
captured, so that after a restore it acts on the restored state.
"""

import copy
import copyreg
import functools
import gc
import importlib
import io
import logging
import marshal
import os
import pickle
import sys
import threading
from types import BuiltinFunctionType, CellType, FunctionType, MethodType, ModuleType
from typing import Any

from .rng import GLOBAL_MODULES
from .schema import schema_of
from .state import from_data, to_data

ENGINE_ATTRIBUTES = frozenset({"state", "settings", "tick_rate", "actions", "_assigned_over", "_uncopyable"})
_RESOURCES = (
    io.IOBase,
    os.PathLike,
    logging.Logger,
    threading.Thread,
    type(threading.Lock()),
    type(threading.RLock()),
    ModuleType,
)
"""Kinds of attribute that are no part of a game's progress."""


def attributes_of(game: Any) -> dict[str, Any]:
    """All that the game holds by name, in its `__dict__` and in its `__slots__`."""
    own: dict[str, Any] = vars(game)
    slots = schema_of(type(game)).slots
    return own | {name: getattr(game, name) for name in slots if hasattr(game, name)} if slots else own


def put_attributes(game: Any, attributes: dict[str, Any]) -> None:
    """The inverse of `attributes_of`. No `__setattr__` of the game's runs."""
    slots = schema_of(type(game)).slots
    for name, held in attributes.items():
        if name in slots:
            object.__setattr__(game, name, held)
        else:
            vars(game)[name] = held


def beside_state(game: Any) -> dict[str, Any]:
    """The game's own attributes by name, without its `caches`, its cached properties, files and locks."""
    return {
        name: held
        for name, held in attributes_of(game).items()
        if may_be_state(game, name) and not isinstance(held, _RESOURCES) and not _wraps_resource(held)
    }


def _wraps_resource(held: Any) -> bool:
    """Whether this is a function around a file, a lock or a global generator: `log.write`, or a lambda that calls it.

    A world saves its global generators by itself. A copy of `random.uniform` would draw from another.
    """
    if isinstance(held, BuiltinFunctionType | MethodType):
        owner = held.__self__
        modules = filter(None, map(sys.modules.get, GLOBAL_MODULES))
        is_global = any(owner is module.random.__self__ for module in modules)
        return is_global or (isinstance(owner, _RESOURCES) and not isinstance(owner, ModuleType))
    return type(held) is FunctionType and any(
        isinstance(captured, _RESOURCES) and not isinstance(captured, ModuleType | os.PathLike)
        for captured in gc.get_referents(*held.__closure__ or ())
    )


def may_be_state(game: Any, name: str) -> bool:
    """Whether an attribute of this name can be part of the game's progress."""
    if name in ENGINE_ATTRIBUTES or name in type(game).caches or name.startswith("__"):
        return False
    return not isinstance(getattr(type(game), name, None), functools.cached_property)


def uncopyable(game: Any) -> set[str]:
    """The names of the attributes that snapshots leave out because no copy of them can be made."""
    return {name for name, held in beside_state(game).items() if not _can_copy(game, held)}


def take(game: Any) -> Any:
    """A snapshot: a pickled state. With attributes: a pickle in a tuple, copies in a list, or data in a dict."""
    if _has_only_state(game):
        try:
            return pickle.dumps(game.state, pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, AttributeError, TypeError, RecursionError):
            pass
    try:
        return _copy_out(game)
    except RecursionError:
        # A long chain of linked objects. The data form is slower, but takes any depth.
        return {"data": to_data([game.state, _copied(game)], typed=True)}
    except Exception:
        game._uncopyable = uncopyable(game)
        return _copy_out(game)


def restore(game: Any, snapshot: Any) -> None:
    attributes: dict[str, Any] = {}
    if type(snapshot) is bytes:
        game.state = pickle.loads(snapshot)
    elif type(snapshot) is tuple:
        game.state, attributes = _Unpickler(snapshot[0], game).load()
    elif type(snapshot) is dict:
        game.state, attributes = from_data(
            snapshot["data"], (game.state, _copied(game), type(game)), typed=True
        )
    else:
        marker, held = snapshot
        game.state, attributes = copy.deepcopy(held, {id(marker): game})
    if not _has_only_state(game):
        for name, held in _copied(game).items():
            if name not in attributes and _can_copy(game, held):
                delattr(game, name)
    if attributes:
        put_attributes(game, attributes)


def _has_only_state(game: Any) -> bool:
    return ENGINE_ATTRIBUTES.issuperset(game.__dict__) and not hasattr(game, "__slots__")


def _copied(game: Any) -> dict[str, Any]:
    left_out = vars(game).get("_uncopyable", ())
    return {name: held for name, held in beside_state(game).items() if name not in left_out}


def _copy_out(game: Any) -> Any:
    held = game.state, _copied(game)
    for kind in (pickle.Pickler, _ClosurePickler):
        try:
            return (_dumps(kind, game, held),)
        except (pickle.PicklingError, AttributeError, TypeError):
            pass
    # Pickling is ten times faster, but cannot name a class defined in a function.
    marker = _TheGame()
    return [marker, copy.deepcopy(held, {id(game): marker})]


def _can_copy(game: Any, value: Any) -> bool:
    try:
        copy.deepcopy(value, {id(game): game})
    except Exception:
        return False
    return True


class _TheGame:
    """Stands for the game inside a snapshot, which may be restored into another game of the same class."""


class _ClosurePickler(pickle.Pickler):
    """Also copies lambdas and nested functions, at the cost of one Python call for each object.

    cloudpickle would copy their global variables too, which must stay those of their module.
    """

    def reducer_override(self, held: Any) -> Any:
        if type(held) is CellType:
            return _empty_cell, (), gc.get_referents(held), None, None, _fill_cell
        if type(held) is ModuleType:
            return importlib.import_module, (held.__name__,)
        if type(held) is FunctionType and "<" in held.__qualname__:
            module = sys.modules.get(held.__globals__.get("__name__", ""))
            if module and vars(module) is held.__globals__:
                parts = marshal.dumps(held.__code__), module, held.__closure__
                names = "__defaults__", "__kwdefaults__", "__name__", "__qualname__"
                return _function, parts, (vars(held), {name: getattr(held, name) for name in names})
        return NotImplemented


def _empty_cell() -> CellType:
    return CellType()


def _fill_cell(cell: CellType, contents: list[Any]) -> None:
    if contents:
        (cell.cell_contents,) = contents


def _function(code: bytes, module: ModuleType, closure: tuple[CellType, ...] | None) -> FunctionType:
    return FunctionType(marshal.loads(code), vars(module), closure=closure)


def _dumps(kind: type[pickle.Pickler], game: Any, value: Any) -> bytes:
    pickler = kind(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    # Unlike `persistent_id`, a dispatch table costs no Python call for each object.
    table: Any = copyreg.dispatch_table | {
        type(game): lambda one: (_TheGame, ()) if one is game else one.__reduce_ex__(4)
    }
    pickler.dispatch_table = table
    pickler.dump(value)
    return file.getvalue()


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, game: Any) -> None:
        super().__init__(io.BytesIO(data))
        self._game = game

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return (lambda: self._game) if found is _TheGame else found
