"""The default snapshot of a game: its `state`, and the attributes that it keeps beside `state`.

Both are copied in one pass, so an attribute that refers into the state, such as `self.player`, still does so in
the copy. References to the game itself are kept as references.
"""

import copy
import copyreg
import functools
import io
import logging
import os
import pickle
import threading
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from .state import from_data, to_data

ENGINE_ATTRIBUTES = frozenset({"state", "settings", "tick_rate", "actions", "_assigned_over", "_uncopyable"})
_RESOURCES = (
    *(
        io.IOBase,
        os.PathLike,
        logging.Logger,
        threading.Thread,
        type(threading.Lock()),
        type(threading.RLock()),
    ),
    *(ModuleType, FunctionType, BuiltinFunctionType),
)
"""Kinds of attribute that are no part of a game's progress."""


def beside_state(game: Any) -> dict[str, Any]:
    """The game's own attributes by name, without its `caches`, its cached properties, files, locks and functions."""
    return {
        name: held
        for name, held in vars(game).items()
        if may_be_state(game, name) and not isinstance(held, _RESOURCES)
    }


def may_be_state(game: Any, name: str) -> bool:
    """Whether an attribute of this name can be part of the game's progress."""
    if name in ENGINE_ATTRIBUTES or name in type(game).caches or name.startswith("__"):
        return False
    return not isinstance(getattr(type(game), name, None), functools.cached_property | FunctionType)


def uncopyable(game: Any) -> set[str]:
    """The names of the attributes that snapshots leave out because no copy of them can be made."""
    return {name for name, held in beside_state(game).items() if not _can_copy(game, held)}


def take(game: Any) -> Any:
    """A snapshot: a pickled state. With attributes: a pickle in a tuple, copies in a list, or data in a dict."""
    if ENGINE_ATTRIBUTES.issuperset(vars(game)):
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
    if not ENGINE_ATTRIBUTES.issuperset(vars(game)):
        for name, held in _copied(game).items():
            if name not in attributes and _can_copy(game, held):
                delattr(game, name)
    vars(game).update(attributes)


def _copied(game: Any) -> dict[str, Any]:
    left_out = vars(game).get("_uncopyable", ())
    return {name: held for name, held in beside_state(game).items() if name not in left_out}


def _copy_out(game: Any) -> Any:
    held = game.state, _copied(game)
    try:
        return (_dumps(game, held),)
    except (pickle.PicklingError, AttributeError, TypeError):
        # Pickling is ten times faster, but cannot name a lambda or a class defined in a function.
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


def _dumps(game: Any, value: Any) -> bytes:
    pickler = pickle.Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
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
