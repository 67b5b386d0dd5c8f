"""Makes, draws and copies a Gymnasium environment."""

import copy
import importlib
import io
import os
import pickle
import sys
import warnings
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

import cloudpickle
import gymnasium
import numpy
from gymnasium.envs.registration import EnvSpec

from loopengine import InputError
from loopengine.plugin import explain

_FIXED = frozenset(
    {"env", "spec", "_cached_spec", "_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs", "mujoco_renderer"}
    | {prefix + name for prefix in ("", "_") for name in ("action_space", "observation_space", "metadata")}
)
"""Attributes of Gymnasium's own that no step changes."""


class Environment:
    """An environment with its wrappers, which are here called its layers.

    A snapshot holds the attributes of each layer, and is restored in place. Pickling the environment itself would
    not do: one that inherits `EzPickle`, as all of Box2D's and MuJoCo's do, comes back as a new one.
    """

    def __init__(self, id: str, kwargs: Mapping[str, Any], drawn: bool = True) -> None:
        self._id = id
        self._for_drawing: set[tuple[int, str]] = set()
        """The layer and name of each attribute that `render` has set. Snapshots leave these alone."""
        if "render_mode" in kwargs:
            raise InputError("game.kwargs: leave render_mode out; choose where to draw with --view")
        self.env = _make(id, kwargs)
        modes = self.env.metadata.get("render_modes") or ()
        if drawn and (mode := next((mode for mode in ("rgb_array", "ansi") if mode in modes), None)):
            self.env.close()
            self.env = _make(id, {**kwargs, "render_mode": mode})

    def __del__(self) -> None:
        if "env" in vars(self) and not sys.is_finalizing():
            self.env.close()

    def __getstate__(self) -> Any:
        """Keeps an environment out of keyframes and packets, which may build only a game's plain data."""
        raise InputError("a Gymnasium environment cannot be stored as data")

    def render(self) -> Any:
        """An array of pixels, text, or None. Random numbers that `render` draws are put back."""
        if self.env.render_mode is None:
            return None
        bits = self.env.unwrapped.np_random.bit_generator
        before, chance = [dict(vars(layer)) for layer in self._layers()], bits.state
        # pygame draws off screen, but would still look for a display and a sound card.
        unset = [name for name in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER") if name not in os.environ]
        os.environ.update(dict.fromkeys(unset, "dummy"))
        try:
            frame: Any = self.env.render()
        finally:
            bits.state = chance
            for name in unset:
                del os.environ[name]
            for number, layer in enumerate(self._layers()):
                changed = (name for name, held in vars(layer).items() if before[number].get(name) is not held)
                self._for_drawing.update((number, name) for name in changed)
        if isinstance(frame, io.StringIO):
            return frame.getvalue()
        return frame if frame is None or isinstance(frame, str) else numpy.asarray(frame, numpy.uint8)

    def snapshot(self) -> bytes:
        layers = list(self._layers())
        saved = [self._changeable(number, layer) for number, layer in enumerate(layers)]
        try:
            return _dumps(saved, layers)
        except Exception as error:
            name = next((n for one in saved for n, held in one.items() if not _copies(held, layers)), "?")
            raise InputError(
                f'{self._id} cannot be copied, as `anticipate`, `model` and networking need: its "{name}"'
                f" cannot be pickled ({type(error).__name__}: {error!s:.80})"
            ) from None

    def restore(self, snapshot: bytes) -> None:
        layers = list(self._layers())
        for number, saved in enumerate(_LayerUnpickler(snapshot, layers).load()):
            attributes = vars(layers[number])
            for name in self._changeable(number, layers[number]).keys() - saved.keys():
                # What another copy used for drawing is missing from its snapshot, and is None here.
                if attributes[name] is not None:
                    del attributes[name]
            for name, held in saved.items():
                if (number, name) not in self._for_drawing:
                    attributes[name] = held
            if renderer := attributes.get("mujoco_renderer"):
                # MuJoCo's renderer and its viewers hold the data that has just been replaced.
                for holder in (renderer, *renderer._viewers.values()):
                    holder.data = attributes["data"]

    def _layers(self) -> Iterator[Any]:
        yield (layer := self.env)
        while isinstance(layer, gymnasium.Wrapper):
            yield (layer := layer.env)

    def _changeable(self, number: int, layer: Any) -> dict[str, Any]:
        return {
            name: held
            for name, held in vars(layer).items()
            if name not in _FIXED
            and (number, name) not in self._for_drawing
            and type(held).__name__ != "MjModel"
            and not isinstance(held, io.IOBase | FunctionType)
        }


def _make(id: str, kwargs: Mapping[str, Any]) -> gymnasium.Env[Any, Any]:
    module, _, name = id.rpartition(":")
    try:
        found = getattr(importlib.import_module(module.removesuffix(".py")), name, None) if module else None
        is_class = isinstance(found, type) and issubclass(found, gymnasium.Env)
        with warnings.catch_warnings():
            # An old version of an environment is a choice that a recording must be free to repeat.
            warnings.simplefilter("ignore", DeprecationWarning)
            arguments = {"disable_env_checker": True, **copy.deepcopy(dict(kwargs))}
            return gymnasium.make(EnvSpec(name, found) if is_class else name, **arguments)
    except Exception as error:
        raise InputError(f'cannot make the environment "{id:.100}": {explain(error):.400}') from None


def _layer(number: int) -> Any:
    """Stands for a layer that an attribute refers to. `_LayerUnpickler` puts the real one in its place."""
    raise NotImplementedError


def _dumps(value: Any, layers: list[Any]) -> bytes:
    _LayerPickler(file := io.BytesIO(), layers).dump(value)
    return file.getvalue()


def _copies(value: Any, layers: list[Any]) -> bool:
    try:
        _dumps(value, layers)
    except Exception:
        return False
    return True


class _LayerPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, layers: list[Any]) -> None:
        super().__init__(file)
        self._numbers = {id(layer): number for number, layer in enumerate(layers)}

    def reducer_override(self, value: Any) -> Any:
        if id(value) in self._numbers:
            return _layer, (self._numbers[id(value)],)
        if isinstance(value, gymnasium.utils.EzPickle):
            raise TypeError(f"a {type(value).__name__} would come back as a new one")
        return super().reducer_override(value)


class _LayerUnpickler(pickle.Unpickler):
    def __init__(self, data: bytes, layers: list[Any]) -> None:
        super().__init__(io.BytesIO(data))
        self._layers = layers

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._layers.__getitem__ if found is _layer else found
