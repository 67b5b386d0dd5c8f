import pytest

from loopengine import Decision, Game, InputError
from loopengine.core.actuators import Actuators, ActuatorSpec
from loopengine.core.paths import StatePath, all_paths
from loopengine.loop.world import World


class Ship:
    def __init__(self, heading):
        self._heading, self._cargo = heading, [1, 2]

    @property
    def heading(self):
        return self._heading.copy()

    @heading.setter
    def heading(self, value):
        self._heading = value

    @property
    def cargo(self):
        return list(self._cargo)


def things():
    arcade, pygame, pymunk = map(pytest.importorskip, ("arcade", "pygame", "pymunk"))
    body = pymunk.Body(1, 1)
    return {
        "sprite": arcade.SpriteSolidColor(4, 4),
        "rect": pygame.Rect(0, 0, 4, 4),
        "ship": Ship(pygame.Vector2(1, 2)),
        "body": body,
        "shape": pymunk.Circle(body, 1),
        "bodies": [pymunk.Body(1, 1) for _ in range(20)],
        "nobody": arcade.SpriteList(lazy=True),
    }


class Things(Game):
    def reset(self, seed):
        self.state = things()

    def step(self, dt):
        pass


def written(path, value):
    world, causes = World(Things(), 0, 60), []
    world.refused = lambda slot, cause: causes.append(cause)
    actuators = Actuators([ActuatorSpec(path=path)], world.root)
    world.advance({"a": actuators.check(world.root, Decision(set={path: value}))})
    return StatePath(world.root, path).read(world.root), causes


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("sprite.color.r", 9),
        ("sprite.color.3", 9),
        ("sprite.position.0", 1.5),
        ("rect.center.0", 8),
        ("rect.size.*", (6, 8)),
        ("ship.heading.x", 0.5),
        ("ship.heading.1", 0.5),
        ("body.position.x", 2.5),
        ("body.velocity.*", (1.5, 2.5)),
        ("shape.filter.group", 3),
        ("bodies.*.position.y", tuple(n / 2 for n in range(20))),
    ],
)
def test_a_part_of_an_immutable_value_or_of_a_copy_can_be_written(path, value):
    assert written(path, value) == (value, [])


def test_a_part_that_its_whole_refuses_is_reported():
    red, [cause] = written("sprite.color.r", 300)
    assert red == 255
    assert "sprite.color.r" in cause


def test_a_write_that_would_be_lost_in_a_copy_is_refused():
    with pytest.raises(InputError, match="read-only"):
        written("ship.cargo.0", 5)


def test_paths_are_listed_past_a_getter_that_fails():
    state = things()
    assert {"sprite.color.*", "body.position.x"} <= {StatePath(state, text).text for text in all_paths(state)}
    assert StatePath(state, "nobody.center").text
