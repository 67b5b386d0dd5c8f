from dataclasses import dataclass, field

import pytest

import loopengine
from loopengine import Action, Brain, Decision, Game


@dataclass
class Ant:
    name: str
    orders: list[str] = field(default_factory=list)


@dataclass
class Obey(Action):
    meant_for: str

    def act(self, state, progress):
        progress.element.orders.append(self.meant_for)
        return False


class Hill(Game):
    actions = {"obey": Obey}  # noqa: RUF012

    def reset(self, seed):
        self.state = {"ants": [Ant(name) for name in "abc"]}

    def step(self, dt):
        pass


class Commander(Brain):
    cheap = True

    def think(self, percept):
        return Decision(plan=[Obey("".join(sorted(set(percept["names"]))))])


@pytest.mark.parametrize("latency", [0, 3])
@pytest.mark.parametrize("when", [2, 6])
@pytest.mark.parametrize(
    "change", [lambda ants: ants.pop(0), lambda ants: ants.insert(0, Ant("d")), list.reverse]
)
def test_no_plan_answer_or_window_passes_to_another_element_of_a_list(change, when, latency):
    slot = {
        "type": Commander,
        "each": "ants",
        "sensors": [{"path": "ants.{key}.name", "name": "names", "window": 4}],
        "actuators": ["ants.{key}.orders"],
        "trigger": {"no_plan": True},
        "latency_ticks": latency,
    }
    scene = loopengine.load_scene({"game": Hill, "brains": {"ant": slot}})
    with loopengine.build_engine(scene, virtual=True) as engine:
        ants = engine.world.game.state["ants"]
        for tick in range(15):
            if tick == when:
                change(ants)
            engine.tick()
    assert [set(ant.orders) for ant in ants] == [{ant.name} for ant in ants]


class Herald(Brain):
    cheap = True

    def think(self, percept):
        return Decision(set={"orders": [[name] for name in percept["names"]]})


@pytest.mark.parametrize(
    "change",
    [lambda ants: ants.pop(0), list.pop, list.reverse, lambda ants: (ants.pop(0), ants.append(Ant("d")))],
)
def test_a_late_write_to_all_elements_follows_each_one(change):
    slot = {
        "type": Herald,
        "sensors": [{"path": "ants.*.name", "name": "names"}],
        "actuators": [{"path": "ants.*.orders", "name": "orders"}],
        "latency_ticks": 1,
    }
    scene = loopengine.load_scene({"game": Hill, "brains": {"herald": slot}})
    with loopengine.build_engine(scene, virtual=True) as engine:
        ants = engine.world.game.state["ants"]
        engine.tick()
        change(ants)
        engine.tick()
        assert [ant.orders for ant in ants] == [[] if ant.name == "d" else [ant.name] for ant in ants]
        engine.tick()
    assert [ant.orders for ant in ants] == [[ant.name] for ant in ants]
