from collections import namedtuple

import pytest

import loopengine
from loopengine import Action, Brain, Decision, Game

Point = namedtuple("Point", "x y")


class Sprite:
    at: tuple[float, float] | Point

    def __init__(self):
        self.speed, self.at, self.aim, self._scale = 0, (1, 2), Point(3, 4), (1.0, 1.0)

    @property
    def scale(self) -> tuple[float, float]:
        return self._scale

    @scale.setter
    def scale(self, value: tuple[float, float] | float):
        pair = value if isinstance(value, tuple) else (value, value)
        if min(pair) <= 0:
            raise ValueError("too small")
        self._scale = pair


class Hurry(Action):
    def act(self, state, progress):
        state.speed += 1


class Still(Game):
    actions = {"hurry": Hurry}  # noqa: RUF012

    def reset(self, seed):
        self.state = Sprite()

    def step(self, dt):
        pass


def after(writes, plans=(None, None)):
    class Writer(Brain):
        cheap = True

        def think(self, percept):
            return Decision(set={} if plans[percept.tick] == ["hurry"] else writes, plan=plans[percept.tick])

    scene = {"game": Still, "brains": {"pen": {"type": Writer, "actuators": list(writes)}}}
    with loopengine.build_engine(loopengine.load_scene(scene), virtual=True) as engine:
        engine.tick()
        engine.tick()
    return engine.world.game.state, engine.report()["brains"]["pen"]


@pytest.mark.parametrize(("value", "held"), [(2, (2, 2)), (1.5, (1.5, 1.5)), ([2, 3], (2, 3))])
def test_a_property_takes_what_its_setter_is_annotated_to_take(value, held):
    sprite, report = after({"scale": value})
    assert (sprite.scale, report["errors"]) == (held, 0)


@pytest.mark.parametrize(
    "writes", [{"scale": -1}, {"scale.1": -1}, {"scale": "big"}, {"scale": float("nan")}]
)
def test_a_value_that_a_setter_refuses_undoes_the_decision_and_the_game_goes_on(writes):
    sprite, report = after({"speed": 5, **writes})
    assert (sprite.speed, sprite.scale, report["errors"]) == (0, (1, 1), 2)
    assert "decision refused" in report["faults"][0]["cause"]


def test_a_place_in_a_tuple_is_written_by_replacing_the_tuple():
    sprite, _ = after({"at.-1": 7.5, "aim.x": 8, "aim.1": 9, "scale.0": 2})
    assert repr((sprite.at, sprite.aim, sprite.scale)) == "((1, 7.5), Point(x=8, y=9), (2.0, 1.0))"


@pytest.mark.parametrize(("plans", "speed"), [((["hurry"] * 2, None), 0), ((["hurry"], []), 2)])
def test_a_refused_decision_neither_starts_nor_cancels_a_plan(plans, speed):
    assert after({"scale": -1}, plans)[0].speed == speed
