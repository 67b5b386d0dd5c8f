"""States that hold objects of arcade, pygame and pymunk."""

import math
import types

import pymunk
import pytest

from loopengine import Decision, InputError, RefusedError
from loopengine.core.actuators import Actuators
from loopengine.core.paths import StatePath
from loopengine.core.sensors import PathSpec
from loopengine.core.state import checksum, from_data, hidden_state, to_data


def pile(ticks):
    space = pymunk.Space()
    space.gravity = 0, -10
    space.add(pymunk.Segment(space.static_body, (-20, 0), (20, 0), 0.1))
    for level in range(6):
        body = pymunk.Body(1, 1)
        body.position = level / 10, 0.6 + level
        space.add(body, pymunk.Poly.create_box(body, (1, 1)))
    for _ in range(ticks):
        space.step(1 / 60)
    return space


def test_equal_spaces_have_one_checksum_wherever_their_shapes_lie_in_memory():
    spaces = [pile(60) for _ in range(5)]
    assert len(set(map(checksum, spaces))) == 1
    assert checksum(pile(61)) != checksum(spaces[0])


def test_a_space_is_named_as_what_no_copy_reproduces():
    assert hidden_state({"level": [pile(0)]}) == "Space"
    assert hidden_state({"level": [pymunk.Vec2d(0, 0)]}) is None


@pytest.fixture
def state():
    arcade, pygame = pytest.importorskip("arcade"), pytest.importorskip("pygame")
    body = pymunk.Body(1, 1)
    return types.SimpleNamespace(
        rect=pygame.Rect(0, 0, 4, 4),
        vector=pygame.Vector2(),
        color=pygame.Color(0, 0, 0),
        sprite=arcade.SpriteSolidColor(4, 4),
        tint=arcade.color.RED,
        body=body,
        shape=pymunk.Circle(body, 1),
        motor=pymunk.SimpleMotor(body, pymunk.Body(1, 1), 1),
    )


def write(state, path, value):
    """Check a value, pass it through the form that recordings hold, and write it."""
    checked = Actuators([PathSpec(path=path)], state).check(state, Decision(set={path: value})).set[path]
    StatePath(state, path).write(state, from_data(to_data(checked, typed=True), state, typed=True))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("rect", (1, 2, 3, 4)),
        ("rect.center", (7, 8)),
        ("rect.x", 5),
        ("vector", (0.5, 2)),
        ("vector.x", 0.25),
        ("color", (1, 2, 3, 4)),
        ("tint", (1, 2, 3, 4)),
        ("sprite.color", (1, 2, 3, 4)),
        ("sprite.position", (0.5, 2)),
        ("sprite.position", pymunk.Vec2d(0.5, 2)),
        ("sprite.velocity", (0.5, 2)),
        ("sprite.change_x", 0.25),
        ("body.velocity", (0.5, 2)),
        ("shape.filter", (1, 2, 3)),
        ("motor.max_force", math.inf),
        ("motor.collide_bodies", 0),
    ],
)
def test_a_reading_can_be_written_and_the_field_keeps_its_class(state, path, value):
    holder = path.partition(".")[0]
    before = type(getattr(state, holder))
    write(state, path, value)
    assert StatePath(state, path).read(state) == value
    assert type(getattr(state, holder)) is before


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("rect.x", 0.5),
        ("rect.center", (0.5, 1)),
        ("rect", (0.5, 0, 1, 1)),
        ("vector", (1,)),
        ("color", (0, 0, 300)),
        ("body.mass", 0),
        ("shape.friction", -1),
    ],
)
def test_a_value_that_the_library_would_alter_or_abort_on_is_refused(state, path, value):
    with pytest.raises(RefusedError):
        write(state, path, value)


def test_the_mass_of_a_static_body_is_read_only(state):
    state.body.body_type = pymunk.Body.STATIC
    with pytest.raises(InputError, match="read-only"):
        write(state, "body.mass", 2.0)
