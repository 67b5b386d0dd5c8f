"""What a recording notes about the code and the machine that made it, to explain a replay that differs."""

import functools
import math
import os
import struct
import sys
import sysconfig
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from zlib import crc32

from ..core.game import Game
from ..core.reach import module_of, reachable
from .hazards import own_functions

_NO_ARITHMETIC = sys.stdlib_module_names | {"loopengine", "pydantic", "pydantic_core", "msgspec"}
_Description = tuple[str, dict[str, int], dict[str, str]]
_DESCRIBED: weakref.WeakKeyDictionary[type, tuple[Any, _Description]] = weakref.WeakKeyDictionary()
_INPUTS = [step * 0.37 + 0.011 for step in range(300)]


def this_python() -> str:
    return f"Python {sys.version_info.major}.{sys.version_info.minor} on {sysconfig.get_platform()}"


def describe(game: Game) -> _Description:
    """The `made_with`, `sources` and `arithmetic` of a header. A server's later matches reuse the first's."""
    settings, found = _DESCRIBED.get(type(game), (None, None))
    if found is None or settings is not game.settings:
        used = list(reachable(game))
        found = this_python(), source_digests(game, used), arithmetic(_libraries_of(used))
        _DESCRIBED[type(game)] = game.settings, found
    return found


def source_digests(game: Game, used: Iterable[Any] | None = None) -> dict[str, int]:
    """By name, a digest of each loaded Python file in the folders of the game's code. `used` is `reachable(game)`."""
    files = {one.__code__.co_filename for one in own_functions(game, used or reachable(game))}
    folders = tuple({f"{Path(file).parent}{os.sep}" for file in files if not file.startswith("<")})
    loaded = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    files |= {
        f
        for f in loaded
        if type(f) is str and f.startswith(folders) and f"{Path(f).parent}{os.sep}" in folders
    }
    digests: dict[str, int] = {}
    for file in filter(Path.is_file, map(Path, files)):
        # Git may change the ends of lines between machines.
        digests[file.name] = digests.get(file.name, 0) ^ crc32(file.read_bytes().replace(b"\r", b""))
    return digests


def _libraries_of(used: Iterable[Any]) -> set[str]:
    """The packages of the functions and objects that a game has `used`, and Python's own `math` and `sum`."""
    owners = (held if isinstance(held, type) else type(held) for held in used)
    return {module_of(one).partition(".")[0] for one in owners} - _NO_ARITHMETIC | {"math", "sum"}


def arithmetic(libraries: Iterable[str]) -> dict[str, str]:
    """For each library that is loaded, its version and a digest of some fixed calculations. Nothing is imported."""
    described = {name: _describe(name) for name in sorted(libraries) if name == "sum" or name in sys.modules}
    return {name: text for name, text in described.items() if text}


@functools.cache
def _describe(name: str) -> str:
    members = getattr(sys.modules.get(name), "__dict__", {})
    version = next((held for key in ("__version__", "version") if type(held := members.get(key)) is str), "")
    if name not in _PROBES:
        return version
    values = _PROBES[name](sys.modules.get(name))
    return f"{version} #{crc32(struct.pack(f'<{len(values)}d', *values)):08x}".strip()


def _probe_math(_: Any) -> list[float]:
    functions = (math.sin, math.cos, math.tan, math.exp, math.log, math.atan, math.tanh)
    pairs = (math.atan2, math.pow, math.hypot)
    return [one(x) for one in functions for x in _INPUTS] + [one(x, 1.7) for one in pairs for x in _INPUTS]


def _probe_numpy(numpy: Any) -> list[float]:
    found: list[float] = []
    for x in (numpy.array(_INPUTS), numpy.array(_INPUTS, numpy.float32)):
        square = x[:64].reshape(8, 8)
        for values in (numpy.sin(x), numpy.exp(-x / 4), numpy.log(x), x.sum(), square @ square):
            found += values.ravel().tolist()
    return found


def _probe_pymunk(pymunk: Any) -> list[float]:
    """A tilted box falls on a slope."""
    space, body = pymunk.Space(), pymunk.Body(1.3, 0.7)
    space.gravity, body.position, body.angle = (0.3, -9.7), (0.1, 0.9), 0.3
    space.add(
        body,
        pymunk.Poly.create_box(body, (1.1, 0.9)),
        pymunk.Segment(space.static_body, (-9, -1), (9, 1), 0.1),
    )
    for _ in range(60):
        space.step(1 / 60)
    return [*body.position, body.angle]


_PROBES: dict[str, Callable[[Any], list[float]]] = {
    "math": _probe_math,
    "sum": lambda _: [sum(_INPUTS), sum([0.1] * 10)],
    "numpy": _probe_numpy,
    "pymunk": _probe_pymunk,
}
