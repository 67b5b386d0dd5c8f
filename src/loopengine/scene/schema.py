"""The JSON Schema of scenes, for editors."""

from typing import Any

from pydantic.json_schema import models_json_schema

from ..loop.spec import SlotSettings
from . import plugins
from .model import SceneSettings

_TEXT = {"type": "string"}


def scene_schema() -> dict[str, Any]:
    """The schema includes the settings of each installed game, brain and section."""
    games = {name: point.load().Settings for name, point in plugins.installed("games").items()}
    brains = {name: point.load().Settings for name, point in plugins.installed("brains").items()}
    sections = {name: point.load() for name, point in plugins.installed("sections").items()}
    models: dict[Any, None] = dict.fromkeys(
        [SceneSettings, SlotSettings, *games.values(), *brains.values(), *sections.values()]
    )
    references, schema = models_json_schema([(model, "validation") for model in models])
    definitions = schema["$defs"]

    def properties(model: Any) -> dict[str, Any]:
        name = references[model, "validation"]["$ref"].rpartition("/")[2]
        return dict(definitions[name].get("properties", {}))

    def plugin(common: dict[str, Any], installed: dict[str, Any]) -> dict[str, Any]:
        cases = [
            {
                "if": {"properties": {"type": {"const": name}}, "required": ["type"]},
                "then": {
                    "properties": {**dict.fromkeys(["type", *common], True), **properties(model)},
                    "additionalProperties": False,
                },
            }
            for name, model in installed.items()
        ]
        kind = {"anyOf": [{"enum": list(installed)}, {"type": "string", "pattern": ":"}]}
        return {"anyOf": [_TEXT, {"type": "object", "properties": {"type": kind, **common}, "allOf": cases}]}

    for name in definitions.keys() & {"SensorSpec", "ActuatorSpec", "PathSpec"}:
        definitions[name] = {"anyOf": [_TEXT, definitions[name]]}
    brain = {"$ref": "#/$defs/Brain"}
    own = {"preset": _TEXT, "label": _TEXT, "fallback": {"anyOf": [brain, {"type": "null"}]}}
    definitions["Brain"] = plugin({**own, **properties(SlotSettings)}, brains)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "loopengine scene",
        "type": "object",
        "required": ["game"],
        "additionalProperties": False,
        "properties": {
            "game": plugin({}, games),
            **properties(SceneSettings),
            "brains": {"type": "object", "additionalProperties": brain},
            **{name: references[model, "validation"] for name, model in sections.items()},
        },
        "$defs": definitions,
    }
