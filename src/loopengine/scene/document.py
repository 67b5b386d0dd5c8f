"""YAML as plain data that remembers where each entry was written."""

import functools
import io
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from ..core.errors import InputError

MAX_BYTES = 1 << 18
MAX_NODES = 50_000
"""The most values in a document, counted with every alias expanded."""
MAX_DEPTH = 32


class Origin(NamedTuple):
    """Where an entry comes from, and the folder that its file paths are relative to."""

    source: str
    folder: Path
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.source}:{self.line}" if self.line else self.source


class YamlMapping(dict[Any, Any]):
    """A YAML mapping that knows where it was written, and where each of its keys was."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.origins: dict[Any, Origin] = {}

    def put(self, key: Any, value: Any, origin: Origin) -> None:
        self[key], self.origins[key] = value, origin

    def take(self, other: "YamlMapping", key: Any) -> None:
        self.put(key, other[key], other.origins[key])

    def where(self, key: Any) -> Origin:
        return self.origins.get(key, self.origin)


class YamlList(list[Any]):
    """A YAML sequence that knows where each of its items was written."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.origins: dict[Any, Origin] = {}

    def where(self, index: Any) -> Origin:
        return self.origins.get(index, self.origin)


def read_file(file: Path) -> Any:
    try:
        with file.open("rb") as stream:
            text = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{file} is over {MAX_BYTES >> 10} kB, the limit for a scene or preset")
    origin = Origin(str(file), file.resolve().parent)
    return locate(_parsed(text, origin), origin)


@functools.lru_cache(maxsize=128)
def _parsed(text: bytes, origin: Origin) -> Any:
    """Parsing is most of the cost of loading a scene, and evaluations load the same presets for every game."""
    return read_text(text, origin, lines=True)


def read_text(text: bytes | str, origin: Origin, lines: bool = False) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = 2 * MAX_DEPTH
    try:
        node = yaml.compose(text)
        if node is None:
            return None
        _check_size(node, origin, 0, [0])
        return locate(yaml.constructor.construct_document(node), origin, node if lines else None)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        where = origin._replace(line=mark.line + 1) if mark and lines else origin
        problem = (error.problem or error.context or "").split(" with value ")[0]
        if "'\\t'" in problem:
            problem = "a tab; YAML is indented with spaces"
        elif "maximum depth" in problem:
            problem = f"nested more than {MAX_DEPTH} deep"
        elif "unhashable key" in problem or "but got '<scalar>'" in problem or "but got '{'" in problem:
            problem += '; inside [ ] or { }, a path with {braces} needs quotes: "{slot}.move"'
        elif "alphabetic or numeric" in problem or "undefined alias" in problem:
            problem += '; text that starts with * needs quotes: "*.x"'
        raise InputError(f"{where}: not valid YAML: {problem}") from None
    except (YAMLError, ValueError, TypeError, RecursionError, AssertionError) as error:
        reason = "nested too deeply" if isinstance(error, RecursionError) else str(error).splitlines()[0]
        raise InputError(f"{origin}: not valid YAML in UTF-8 or UTF-16: {reason}") from None


def locate(value: Any, origin: Origin, node: Any = None, depth: int = 0) -> Any:
    """A copy of plain data in which each entry knows its origin. Line numbers come from the YAML `node`."""
    if depth > MAX_DEPTH:
        raise InputError(f"{origin}: nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict):
        pairs = node.value if isinstance(node, MappingNode) else ()
        nodes = {key.value: (key, held) for key, held in pairs if isinstance(key.value, str)}
        table = YamlMapping(value.origin if isinstance(value, YamlMapping) else origin)
        for key, held in value.items():
            key_node, held_node = nodes.get(str(key), (None, None))
            where = value.where(key) if isinstance(value, YamlMapping) else _at(origin, key_node)
            table.put(key, locate(held, where, held_node, depth + 1), where)
        return table
    if isinstance(value, list | tuple):
        items = YamlList(value.origin if isinstance(value, YamlList) else origin)
        for index, held in enumerate(value):
            held_node = node.value[index] if isinstance(node, SequenceNode) else None
            items.origins[index] = (
                value.where(index) if isinstance(value, YamlList) else _at(origin, held_node)
            )
            items.append(locate(held, items.origins[index], held_node, depth + 1))
        return items
    return value


def plain(value: Any) -> Any:
    """A copy made of dicts and lists, with file paths as text."""
    if isinstance(value, dict):
        return {key: plain(held) for key, held in value.items()}
    if isinstance(value, list):
        return [plain(held) for held in value]
    return str(value) if isinstance(value, Path) else value


def to_yaml(data: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style, yaml.width = None, 110
    yaml.dump(data, text)
    return text.getvalue()


def where_in(value: Any, keys: tuple[Any, ...]) -> Origin:
    """The origin of the deepest entry that exists along `keys`."""
    origin: Origin = value.origin
    for key in keys:
        if isinstance(value, YamlMapping | YamlList) and key in value.origins:
            origin, value = value.where(key), value[key]
    return origin


def _at(origin: Origin, node: Any) -> Origin:
    return origin if node is None else origin._replace(line=node.start_mark.line + 1)


def _check_size(node: Any, origin: Origin, depth: int, count: list[int]) -> None:
    count[0] += 1
    if depth > MAX_DEPTH:
        raise InputError(f"{origin}: nested more than {MAX_DEPTH} deep, or an alias holds itself")
    if count[0] > MAX_NODES:
        raise InputError(f"{origin}: over {MAX_NODES:,} values once its aliases are expanded")
    if isinstance(node, MappingNode | SequenceNode):
        for child in node.value:
            for part in child if isinstance(node, MappingNode) else (child,):
                _check_size(part, origin, depth + 1, count)
