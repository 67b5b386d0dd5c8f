"""From a brain's resolved mapping to the specification of its slot."""

import dataclasses
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from ..core.actuators import ActuatorSpec
from ..core.brain import Brain
from ..core.errors import InputError, suggest
from ..loop.spec import SlotSettings, SlotSpec
from . import plugins
from .document import YamlList, YamlMapping, locate
from .presets import KEPT_IF_UNSAID
from .validation import fault, validate

T = TypeVar("T")
OWN_KEYS = ("type", "label", "preset", "fallback")
_BRAINS_FIRST = {"anticipate", "model", "in_flight"}
"""Keys of a slot that belong to its brain if that has a setting of the same name, as `onnx` has `model`."""
_VARIABLE = re.compile(r"\{(\w+)\}")


def class_in(table: YamlMapping, at: str, kind: str, base: type[T], trusted: bool) -> type[T]:
    """The class that `type` names. A file's path becomes absolute in `table`."""
    if table.get("type") is None:
        near = next(
            (key for key in table if key != "type" and "mean" in suggest(key, ["type", "preset"])), None
        )
        hint = f'; is "{near}" a misspelling?' if near else ""
        raise fault(table, at, (near,) if near else (), f"a {kind} needs a `type`{hint}")
    reference, folder = table["type"], table.where("type").folder
    try:
        found = plugins.find_class(reference, kind, base, folder, trusted)
    except InputError as error:
        raise fault(table, at, ("type",), str(error)) from error.__cause__
    if file := plugins.file_of(reference, folder):
        table["type"] = f"{file}:{reference.rpartition(':')[2]}"
    return found


def slot_spec(
    name: str, rank: int, table: YamlMapping, trusted: bool, above: YamlMapping | None = None
) -> SlotSpec:
    """`above` is the slot's mapping, when `table` is that of its fallback."""
    at = f"brains.{name}" + (".fallback" if above is not None else "")
    brain = class_in(table, at, "brain", Brain, trusted)
    if brain.think is Brain.think and brain.observe is Brain.observe:
        raise fault(table, at, ("type",), f"{brain.__name__} has no think(self, percept) method")
    if inspect.isgeneratorfunction(brain.think) or inspect.isasyncgenfunction(brain.think):
        why = "must return its decision, not yield it; answer with a chunk or a plan to act over many ticks"
        raise fault(table, at, ("type",), f"{brain.__name__}.think {why}")
    own = _BRAINS_FIRST & brain.Settings.model_fields.keys()
    engine_keys = tuple(key for key in SlotSettings.model_fields if key not in own)
    if clash := next((key for key in brain.Settings.model_fields if key in (*engine_keys, *OWN_KEYS)), None):
        raise fault(
            table, at, ("type",), f'{brain.__name__} cannot have a setting "{clash}": the slot has that key'
        )
    # File paths are made absolute in the scene's own table. Variables stay there, for the next swap.
    settings = validate(brain.Settings, table, at, (*engine_keys, *OWN_KEYS))
    expanded, renamed = expand(name, table, at, above)
    if renamed and _rename(expanded, renamed, (*engine_keys, *OWN_KEYS)):
        settings = validate(brain.Settings, expanded, at, (*engine_keys, *OWN_KEYS))
    slot = validate(SlotSettings, expanded, at, [key for key in expanded if key not in engine_keys])
    if isinstance(table.get("latency_ticks"), YamlMapping):
        table["latency_ticks"] = expanded["latency_ticks"]
    for key, specs in (("sensors", slot.sensors), ("actuators", slot.actuators)):
        seen: set[str] = set()
        for index, spec in enumerate(specs):
            if spec.name in seen:
                raise fault(expanded, at, (key, index), f'"{spec.name}" stands twice; give one a `name`')
            seen.add(spec.name)
    fallback = table.get("fallback") if above is None else None
    label = table.get("label") or (brain.__name__ if ":" in str(table["type"]) else table["type"])
    return SlotSpec(
        name,
        label.__name__ if isinstance(label, type) else str(label),
        brain,
        settings,
        slot,
        None if fallback is None else slot_spec(name, rank, fallback, trusted, table),
        rank,
    )


def with_rivals(specs: Sequence[SlotSpec]) -> dict[str, SlotSpec]:
    """The slots by name, each told whose plans can hold its own, or be held by them, and of the others' pulses."""
    brains = [brain for spec in specs for brain in (spec, spec.fallback) if brain]
    written = {
        (brain.name, one.path): brain.slot.priority for brain in brains for one in brain.slot.actuators
    }
    rivals = {
        priority: tuple(actuator for actuator, other in written.items() if other != priority)
        for priority in {brain.slot.priority for brain in brains}
    }
    pulses = [
        (brain.name, ActuatorSpec(path=one.path.replace("{key}", "*"), pulse=True))
        for brain in brains
        for one in brain.slot.actuators
        if one.pulse
    ]

    def told(spec: SlotSpec) -> SlotSpec:
        fallback = spec.fallback and told(spec.fallback)
        copies = spec.slot.anticipate
        others = tuple(pulse for name, pulse in pulses if copies and (name != spec.name or spec.slot.each))
        return dataclasses.replace(spec, rivals=rivals[spec.slot.priority], pulses=others, fallback=fallback)

    return {spec.name: told(spec) for spec in specs}


def expand(
    name: str, table: YamlMapping, at: str, above: YamlMapping | None = None
) -> tuple[YamlMapping, dict[str, str]]:
    """A copy with what it inherits and with variables expanded in its paths, and what each path became."""
    copy: YamlMapping = locate(table, table.origin)
    variables: dict[Any, Any] = {"slot": name}
    for source in (copy, above):
        if source is not None and isinstance(source.get("vars"), dict):
            variables.update(source["vars"])
    for key in above or ():
        if above and (key in ("each", "priority") or (key in KEPT_IF_UNSAID and key not in copy)):
            copy.put(key, locate(above[key], above.origin), above.where(key))
    if copy.get("each"):
        variables["key"] = "{key}"
    for key in ("sensors", "actuators"):
        if key in copy and not isinstance(copy[key], YamlList):
            copy[key] = locate([] if copy[key] is None else [copy[key]], copy.where(key))
    renamed = {}
    for keys, holder, key in paths_in(copy, names=True):
        for variable in _VARIABLE.findall(holder[key]):
            if variable not in variables:
                raise fault(
                    copy, at, keys, f'no variable "{variable}" in `vars`{suggest(variable, variables)}'
                )
        text = _VARIABLE.sub(lambda match: str(variables[match[1]]), holder[key])
        if text != holder[key]:
            renamed[holder[key]], holder[key] = text, text
    return copy, renamed


def paths_in(table: YamlMapping, names: bool = False) -> Iterator[tuple[tuple[Any, ...], Any, Any]]:
    """Each path of a slot: its keys from the slot down, and the holder and key that it can be read by."""
    places: list[tuple[tuple[Any, ...], Any, tuple[Any, ...]]] = [((), table, ("each",))]
    for key in ("sensors", "actuators"):
        items = table.get(key) or ()
        for index, item in enumerate(items):
            places += [
                ((key,), items, (index,)),
                ((key, index), item, ("path", "name") if names else ("path",)),
            ]
    places += [
        ((key,), table.get(key), ("changed", "when", "unchanged")) for key in ("trigger", "valid_while")
    ]
    for keys, holder, inner in places:
        for key in inner:
            if (
                isinstance(holder, YamlMapping | YamlList)
                and key in holder.origins
                and isinstance(holder[key], str)
            ):
                yield (*keys, key), holder, key


def _rename(value: Any, renamed: Mapping[str, str], skip: tuple[str, ...] = ()) -> bool:
    """Where a brain's setting names a sensor or actuator by a path with variables, expand it likewise."""
    changed = False
    for key in [
        key for key in value.origins if key not in skip and (isinstance(value, YamlList) or key in value)
    ]:
        held = value[key]
        if isinstance(held, YamlMapping | YamlList):
            changed |= _rename(held, renamed)
        elif isinstance(held, str) and held in renamed:
            value[key], changed = renamed[held], True
        if key in renamed:
            value.put(renamed[key], value.pop(key), value.where(key))
            changed = True
    return changed
