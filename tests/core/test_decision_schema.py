import enum
from dataclasses import dataclass, field
from typing import Annotated, Literal

import pytest
from pydantic import Field

from loopengine import Game, decision_schema, load_scene
from loopengine.plugin import context_for


class Gear(enum.Enum):
    LOW = "low"
    HIGH = "high"


@dataclass
class Lights:
    left: bool = False


@dataclass
class Car:
    steer: Literal[-1, 0, 1] = 0
    gear: Gear = Gear.LOW
    throttle: Annotated[float, Field(ge=0, le=1)] = 0.0
    lane: int | None = None
    lights: Lights = field(default_factory=Lights)
    mirror: tuple[bool, str] = (False, "")
    windows: Annotated[list[int], Field(ge=0, le=2)] = field(default_factory=lambda: [0, 0])
    seats: dict[str, bool] = field(default_factory=lambda: {"front": False})


class Road(Game):
    def reset(self, seed):
        self.state = Car()

    def step(self, dt):
        pass


def schema(actuators, **options):
    scene = load_scene({"game": {"type": Road}, "brains": {"p": {"type": "idle", "actuators": actuators}}})
    return decision_schema(context_for(scene, "p"), **options)


BOOL = {"type": "boolean"}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("steer", {"type": "integer", "enum": [-1, 0, 1]}),
        ("gear", {"type": "string", "enum": ["low", "high"]}),
        ("throttle", {"type": "number", "minimum": 0, "maximum": 1}),
        ("lane", {"anyOf": [{"type": "integer"}, {"type": "null"}]}),
        (
            "lights",
            {
                "type": "object",
                "properties": {"left": BOOL},
                "required": ["left"],
                "additionalProperties": False,
            },
        ),
        (
            "mirror",
            {"type": "array", "prefixItems": [BOOL, {"type": "string"}], "minItems": 2, "maxItems": 2},
        ),
        ("windows", {"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": 2}}),
        ("seats", {"type": "object", "additionalProperties": BOOL}),
        (
            "seats.*",
            {
                "anyOf": [
                    BOOL,
                    {"type": "array", "items": BOOL},
                    {"type": "object", "additionalProperties": BOOL},
                ]
            },
        ),
    ],
)
def test_each_actuator_has_its_type_and_range(path, expected):
    assert schema([path], strict=True)["properties"]["set"]["properties"] == {path: expected}


def test_only_a_strict_schema_requires_every_actuator():
    strict, full = schema(["steer", "gear"], strict=True), schema(["steer", "gear"])
    assert (strict["required"], strict["properties"]["set"]["required"]) == (["set"], ["steer", "gear"])
    assert list(strict["properties"]) == ["set"]
    assert "required" not in str(full)
    assert "chunk" in full["properties"]
    assert "plan" not in full["properties"]


def test_a_game_with_actions_takes_plans_of_them():
    context = context_for(load_scene("tetris", brain={"player": "heuristic"}), "player")
    steps = decision_schema(context)["properties"]["plan"]["items"]["anyOf"]
    assert [step["const"] for step in steps if "const" in step] == list(context.actions) != []
