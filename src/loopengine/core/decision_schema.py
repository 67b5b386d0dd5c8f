"""The JSON Schema of a decision, for brains that answer in JSON: other programs and language models."""

from collections.abc import Mapping
from typing import Any

from .brain import Context
from .fields import StateField
from .frozen import jsonable
from .paths import split_path
from .plans import arguments_of

Json = dict[str, Any]
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


def decision_schema(context: Context, strict: bool = False) -> Json:
    """The JSON Schema of the decisions that a slot takes, made from its actuators and the game's actions.

    A `strict` schema has only `set`, and requires every actuator. That suits a language model's structured output.
    """
    values = {name: _actuator(field, strict) for name, field in context.actuators.items()}
    if strict:
        return _object({"set": _object(values, required=True)}, required=True)
    # One element of a collection is written under a key of its own, such as "cells.3".
    divisible = any(one.element or one.members or "*" in one.path for one in context.actuators.values())
    writes = _object(values) | {"additionalProperties": divisible}
    fields: dict[str, Json] = {
        "set": writes,
        "chunk": {"type": "object", "patternProperties": {"^[0-9]+$": writes}, "additionalProperties": False},
        "proven": {"type": "boolean"},
        "phases": {"type": "object", "additionalProperties": {"type": "number"}},
    }
    if context.actions:
        steps = [form for name, action in context.actions.items() for form in _step_forms(name, action)]
        fields |= {"plan": {"type": "array", "items": {"anyOf": steps}}, "restart": {"type": "boolean"}}
    return _object(fields)


def _object(properties: Mapping[str, Json], required: bool = False) -> Json:
    schema: Json = {"type": "object", "properties": dict(properties), "additionalProperties": False}
    return schema | {"required": list(properties)} if required else schema


def _actuator(field: StateField, strict: bool) -> Json:
    """Each `*` in the path takes one value for all elements, a list, or a mapping from indexes or keys."""
    one = schema = _value(field, strict)
    for _ in range(split_path(field.path).count("*")):
        forms = [{"type": "array", "items": schema}, {"type": "object", "additionalProperties": schema}]
        forms = forms[:1] if strict and not isinstance(field.example, Mapping) else forms
        schema = {"anyOf": forms if field.element or field.members else [one, *forms]}
    return schema


def _value(field: StateField, strict: bool) -> Json:
    schema: Json = {}
    if field.kind is bool:
        schema = {"type": "boolean"}
    elif field.choices:
        choices = jsonable(field.choices)
        kinds = {_TYPES.get(type(choice)) for choice in choices}
        schema = {"enum": choices} | ({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {})
    elif field.kind in _TYPES:
        bounds = {"minimum": field.low, "maximum": field.high}
        schema = {"type": "number" if field.takes_fractions else _TYPES[field.kind]}
        schema |= {key: bound for key, bound in bounds.items() if jsonable(bound) is not None}
    elif field.members:
        members = {name: _value(member, strict) for name, member in field.members.items()}
        schema = _object(members, required=strict)
    elif field.places:
        schema = _tuple([_value(place, strict) for place in field.places])
    elif element := field.element:
        if field.low is not None or field.high is not None:
            element = element.bounded(field.low, field.high)
        is_mapping = field.kind is not None and issubclass(field.kind, Mapping)
        kind, key = ("object", "additionalProperties") if is_mapping else ("array", "items")
        schema = {"type": kind, key: _value(element, strict)}
    return {"anyOf": [schema, {"type": "null"}]} if field.optional and schema else schema


def _tuple(items: list[Json]) -> Json:
    return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}


def _step_forms(name: str, action: type) -> list[Json]:
    """A step is `[name, arguments]`, or the name alone."""
    arguments = {key: _value(field, strict=False) for key, field in arguments_of(action).items()}
    return [{"const": name}, _tuple([{"const": name}, _object(arguments)])]
