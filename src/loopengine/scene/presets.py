"""Resolves a preset's name or file to a brain's full mapping, and applies `--brain` and `--set`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..core.errors import InputError, suggest
from . import plugins
from .document import Origin, YamlList, YamlMapping, locate, read_file, read_text

MAX_CHAIN = 16
KEPT_ON_SWAP = ("vars", "fallback", "priority", "latency_ticks")
KEPT_IF_UNSAID = ("sensors", "actuators", "each", "workers")
"""A brain that fits any game, such as `random`, names none of these keys, and takes them from its slot."""
_TIMING = ("anticipate", "in_flight")
"""On a swap these stay with the slot too, unless the new brain sets them."""
_REPLACED_WHOLE = ("trigger", "valid_while", "latency_ticks")
"""Mappings that hold one of several alternatives, so that two of them are never merged."""

Overrides = Mapping[str, Any] | Iterable[str]
"""`KEY=VALUE` texts, as the command line gives them, or a mapping."""


class PresetResolver:
    """Resolves brains against the presets of one game. Unless `trusted`, it reads no file."""

    def __init__(self, game: str, folder: Path, trusted: bool = True, namesake: bool = False) -> None:
        self.presets = plugins.presets(game, folder, namesake) if trusted else {}
        self._trusted = trusted

    def resolve(self, brain: Any, origin: Origin, chain: tuple[Path, ...] = ()) -> YamlMapping:
        """The brain as a mapping with `type`. Neither it nor its fallback has a `preset` left."""
        if isinstance(brain, Path):
            brain = str(brain)
        if isinstance(brain, str | type):
            return self._named(brain, origin, chain)
        if not isinstance(brain, YamlMapping):
            raise InputError(f"{origin}: a brain is a mapping, a preset's name or a file, not {brain!r:.60}")
        own = locate(brain, origin)
        if isinstance(own.get("type"), str):
            own["type"] = plugins.known_spelling(own["type"], plugins.installed("brains"))
        if own.get("fallback") is not None:
            own["fallback"] = self.resolve(own["fallback"], own.where("fallback"), chain)
        if "preset" not in own:
            return own  # type: ignore[no-any-return]
        return _merge(self.resolve(own.pop("preset"), own.where("preset"), chain), own)

    def swap(self, old: YamlMapping, brain: Any, origin: Origin) -> YamlMapping:
        """The slot `old` with another brain in it, as `--brain` asks."""
        new = self.resolve(locate(brain, origin), origin)
        for key in old:
            if key in KEPT_ON_SWAP or (key in (*KEPT_IF_UNSAID, *_TIMING) and key not in new):
                both = (
                    key == "vars"
                    and isinstance(new.get(key), YamlMapping)
                    and isinstance(old[key], YamlMapping)
                )
                new.put(key, _merge(new[key], old[key]) if both else old[key], old.where(key))
        if isinstance(fallback := new.get("fallback"), YamlMapping) and "fallback" in old:
            # The fallback inherited the old brain's sensors and actuators, and still needs them.
            new["fallback"] = fallback = locate(fallback, fallback.origin)
            for key in ("sensors", "actuators"):
                if key in old and key not in fallback and not _fits_any(fallback):
                    fallback.take(old, key)
        return new

    def _named(self, name: str | type, origin: Origin, chain: tuple[Path, ...]) -> YamlMapping:
        file = None
        if isinstance(name, str):
            name = plugins.known_spelling(name, [*self.presets, *plugins.installed("brains")])
        if isinstance(name, str) and self._trusted:
            is_file = name.lower().endswith(plugins.YAML_SUFFIXES)
            file = origin.folder / Path(name).expanduser() if is_file else self.presets.get(name)
        if file and file.resolve() in chain and isinstance(name, str) and name in plugins.installed("brains"):
            file = None
        if file is None:
            known = plugins.installed("brains")
            if isinstance(name, str) and ":" not in name and name not in known:
                if self._trusted and Path(name).suffix:
                    forms = "a YAML file with its `type`, settings, sensors and actuators, or FILE.py:Class"
                    raise InputError(f'{origin}: "{name}" is not a brain by itself; give {forms}')
                raise InputError(
                    f'{origin}: no preset or brain "{name}"{suggest(name, {**self.presets, **known})}'
                )
            return locate({"type": name}, origin)  # type: ignore[no-any-return]
        if file.resolve() in chain or len(chain) >= MAX_CHAIN:
            names = " > ".join(link.stem for link in (*chain, file))
            raise InputError(f"{origin}: presets form a cycle, or a chain of over {MAX_CHAIN}: {names}")
        if not file.is_file():
            raise InputError(f"{origin}: there is no file {file}")
        brain = read_file(file)
        if not isinstance(brain, YamlMapping):
            raise InputError(f"{file}: a brain's file holds a mapping with `type` or `preset`")
        resolved = self.resolve(brain, brain.origin, (*chain, file.resolve()))
        resolved.put("label", file.stem, origin)
        return resolved


def _fits_any(brain: YamlMapping) -> bool:
    """An installed brain with no settings, such as `idle`, works on whatever its slot has."""
    return (
        isinstance(brain.get("type"), str) and ":" not in brain["type"] and brain.keys() <= {"type", "label"}
    )


def _merge(base: YamlMapping, over: YamlMapping) -> YamlMapping:
    merged: YamlMapping = locate(base, over.origin)
    merged.origin = over.origin
    for key, value in over.items():
        deep = isinstance(value, YamlMapping) and isinstance(merged.get(key), YamlMapping)
        if deep and key not in (*_REPLACED_WHOLE, "fallback"):
            merged.put(key, _merge(merged[key], value), over.where(key))
        else:
            merged.take(over, key)
    return merged


def pairs(overrides: Overrides, option: str, form: str) -> list[tuple[str, Any, Origin]]:
    """Each override's key, value and origin. Only `--set` reads its values as YAML."""
    if isinstance(overrides, YamlMapping):
        return [(key, value, overrides.where(key)) for key, value in overrides.items()]
    if isinstance(overrides, Mapping):
        return [(key, value, Origin(f"{option} {key}", Path.cwd())) for key, value in overrides.items()]
    found = []
    for text in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = (part.strip() for part in text.partition("="))
        origin = Origin(f"{option} {text:.80}", Path.cwd())
        if not (equals and key):
            raise InputError(f"{origin}: write it as {form}")
        found.append((key, read_text(value, origin) if option == "--set" else value, origin))
    return found


def assign(document: YamlMapping, key: str, value: Any, origin: Origin) -> None:
    """Set a dotted key, making the mappings on the way."""
    holder: Any = document
    parts = key.split(".")
    while True:
        name, parts = _next_key(holder, parts, origin)
        if not parts:
            break
        held = holder.get(name) if isinstance(holder, YamlMapping) else holder[name]
        other_form = name in _REPLACED_WHOLE and not (isinstance(held, YamlMapping) and parts[0] in held)
        if isinstance(holder, YamlMapping) and (held is None or other_form):
            holder.put(name, YamlMapping(origin), origin)
        elif isinstance(holder, YamlList) and isinstance(holder[name], str):
            holder[name] = locate({"path": holder[name]}, holder.where(name))
        elif not isinstance(holder[name], YamlMapping | YamlList):
            raise InputError(f'{origin}: "{name}" is {holder[name]!r:.40}, which has no keys')
        holder = holder[name]
    holder[name], holder.origins[name] = locate(value, origin), origin


def _next_key(holder: YamlMapping | YamlList, parts: list[str], origin: Origin) -> tuple[Any, list[str]]:
    if isinstance(holder, YamlList):
        if not (parts[0].isdecimal() and int(parts[0]) < len(holder)):
            raise InputError(f'{origin}: "{parts[0]}" is not an index of a list of {len(holder)}')
        return int(parts[0]), parts[1:]
    # An existing key may itself contain dots, as a sensor's name does.
    length = next((n for n in range(len(parts), 1, -1) if ".".join(parts[:n]) in holder), 1)
    return ".".join(parts[:length]), parts[length:]
