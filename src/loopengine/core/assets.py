"""Finds a game's image and sound files, by reading the source of the game."""

import ast
import functools
import glob
import inspect
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType

import msgspec

from .errors import InputError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp")
SOUND_SUFFIXES = (".wav", ".ogg", ".flac", ".mp3")
_ENGINE = ("loopengine.core.", "builtins", "typing", "abc")
"""The modules of the base classes that every game has."""
_FILE_ARGUMENTS = {"Sprite": (4, "image"), "Sound": (0, "file")}
"""The position and the keyword of the argument that names a file."""


class Assets(msgspec.Struct, frozen=True):
    """Where a game's image and sound files are. Without `folders`, paths are used as they are given."""

    folders: tuple[str, ...] = ()
    """The folders of the game's own file and of its base classes' files."""
    named: frozenset[str] = frozenset()
    """The absolute paths of the files that the game's code names."""
    used: bool = False
    """Whether the game's code makes sprites or sounds."""

    def path(self, name: str | Path) -> Path:
        """The file of a sprite or a sound.

        A name can come from the game's state or settings, and so from a recording or a server. It may therefore
        lead out of the game's folder only to a file that the game's code names.
        """
        return _allowed_path(self, name) if self.folders else Path(name).absolute()


@functools.lru_cache(maxsize=4096)
def _allowed_path(assets: Assets, name: str | Path) -> Path:
    paths = [Path(os.path.normpath(Path(folder, name))) for folder in assets.folders]
    allowed = [
        path for path in paths if str(path) in assets.named or any(map(path.is_relative_to, assets.folders))
    ]
    if not allowed:
        raise InputError(
            f"{os.fspath(name)!r:.200} is outside the game's folder: move the file there, or list it in the "
            "game's `assets`"
        )
    return next(filter(os.path.exists, allowed), allowed[0])


@functools.lru_cache(maxsize=64)
def assets_of(game: type) -> Assets:
    """The files that a game lists in `assets` or names in its source, whether or not they exist."""
    modules = [
        module
        for base in game.__mro__
        if (module := sys.modules.get(base.__module__)) and not base.__module__.startswith(_ENGINE)
    ]
    files = [Path(file).resolve() for module in modules if (file := _file_of(module))]
    folders = tuple(dict.fromkeys(str(file.parent) for file in files)) or (str(Path.cwd()),)
    declared = getattr(game, "assets", ())
    declared = [declared] if isinstance(declared, str) else declared
    listed = _strings_in(declared) if isinstance(declared, list | tuple | set | frozenset) else ()
    required, optional = [name for name in listed if _is_media(name)], list[str]()
    sources = [_Source(module) for module in _with_neighbours(modules, folders)]
    used = bool(required) or any(source.makes_media for source in sources)
    for source in sources if used else ():
        source.collect(required, optional)
    named = {path for pattern in optional for path in _matches(pattern, folders)}
    for pattern in required:
        named.update(_matches(pattern, folders) or [os.path.normpath(Path(folders[0], pattern))])
    return Assets(folders, frozenset(named), used)


class _Source:
    """The file names in one module's source."""

    def __init__(self, module: ModuleType) -> None:
        self._globals = vars(module)
        try:
            self._text = Path(str(_file_of(module))).read_bytes()
        except OSError:
            self._text = b""
        # Another library's `Sprite`, such as arcade's, has paths of its own.
        self.makes_media = any(
            getattr(self._globals.get(name), "__module__", "") == "loopengine.core.picture"
            or f"loopengine.{name}(".encode() in self._text
            for name in _FILE_ARGUMENTS
        )
        self._assigned: dict[str, list[ast.expr]] = defaultdict(list)

    def collect(self, required: list[str], optional: list[str]) -> None:
        """Add the names given to a `Sprite` or `Sound` to `required`, and other names and patterns to `optional`."""
        nodes = list(ast.walk(ast.parse(self._text)))
        for node in nodes:
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    self._assigned[name].append(value)
                case ast.Constant(str(text)) if _is_media(text):
                    optional.append(glob.escape(text))
        for node in nodes if self.makes_media else ():
            for argument in _file_arguments(node):
                for name in filter(_is_media, self._values(argument)):
                    (optional if "*" in name else required).append(name)

    def _values(self, node: ast.expr, depth: int = 6) -> list[str]:
        """The strings that an expression can give, with `*` for a part that is known only at run time."""

        def values(*nodes: ast.expr) -> list[str]:
            return [value for one in nodes for value in self._values(one, depth - 1)][:1000]

        match node if depth else None:
            case ast.Constant(str(text)):
                return [text]
            case ast.Name(name) if name in self._globals:
                return list(_strings_in(self._globals[name])) or ["*"]
            case ast.Name(name) | ast.Attribute(ast.Name("self"), name) if name in self._assigned:
                return values(*self._assigned[name])
            case ast.IfExp(_, first, second):
                return values(first, second)
            case ast.Tuple(items) | ast.List(items) | ast.Dict(_, items):
                return values(*items)
            case ast.Subscript(inner) | ast.Call(ast.Name("str" | "Path"), [inner]):
                return values(inner)
            case ast.Attribute(ast.Call(ast.Name("Path"), [ast.Name("__file__")]), "parent"):
                return [str(Path(self._globals["__file__"]).resolve().parent)]
            case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
                joint = "/" if isinstance(operator, ast.Div) else ""
                return [start + joint + end for start in values(left) for end in values(right)]
            case ast.JoinedStr(parts):
                return ["".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in parts)]
        return ["*"]


def _file_arguments(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("loopengine"), name)) if (
            name in _FILE_ARGUMENTS
        ):
            position, keyword = _FILE_ARGUMENTS[name]
            return node.args[position : position + 1] + [k.value for k in node.keywords if k.arg == keyword]
    return []


def _with_neighbours(modules: list[ModuleType], folders: tuple[str, ...]) -> list[ModuleType]:
    """These modules, and those in the game's folders that they import, directly or not."""
    found = list(dict.fromkeys(modules))
    for module in found:
        for value in list(vars(module).values()):
            has_module = inspect.isclass(value) or inspect.isfunction(value)
            other = sys.modules.get(value.__module__) if has_module else value
            if isinstance(other, ModuleType) and other not in found and _lies_in(other, folders):
                found.append(other)
    return found


def _lies_in(module: ModuleType, folders: tuple[str, ...]) -> bool:
    """Whether a module lies in one of the folders or in a package there, unlike a library in a `.venv` there."""
    file = _file_of(module)
    parents = Path(file).parents[: module.__name__.count(".") + 2] if file else ()
    return not module.__name__.startswith(_ENGINE) and any(str(parent) in folders for parent in parents)


def _file_of(module: ModuleType) -> str | None:
    file = vars(module).get("__file__")
    return file if isinstance(file, str) and file.endswith(".py") else None


def _strings_in(value: object, depth: int = 3) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif depth and isinstance(value, Mapping | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings_in(item, depth - 1)


def _is_media(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES + SOUND_SUFFIXES) and name.isprintable()


def _matches(pattern: str, folders: tuple[str, ...]) -> list[str]:
    """The existing files of a name or a glob pattern, in the first folder that has any."""
    for folder in folders:
        exact = os.path.exists(Path(folder, pattern))  # noqa: PTH110
        if found := [pattern] if exact else glob.glob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207
            return [os.path.normpath(Path(folder, name)) for name in found]
    return []
