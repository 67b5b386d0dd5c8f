import json
from dataclasses import dataclass, field

import pytest

import loopengine
from loopengine import Action, Brain, Decision, Game
from loopengine.core.state.decisions import decision_from_data, decision_to_data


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


class Carry(Action):
    def act(self, state, progress):
        progress.element.orders.append("lift")
        return False

    def clean_up(self, state, progress):
        if progress.element:
            progress.element.orders.append("drop")


class Pause(Action):
    def act(self, state, progress):
        return False


class Hill(Game):
    actions = {"obey": Obey, "carry": Carry, "pause": Pause}  # noqa: RUF012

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


def hill(**slots):
    return loopengine.build_engine(loopengine.load_scene({"game": Hill, "brains": slots}), virtual=True)


def test_a_newcomer_does_not_get_the_write_for_one_that_left_its_place_a_tick_before():
    sensors, actuators = (
        [{"path": "ants.*.name", "name": "names"}],
        [{"path": "ants.*.orders", "name": "orders"}],
    )
    with hill(
        herald={"type": Herald, "sensors": sensors, "actuators": actuators, "latency_ticks": 2}
    ) as engine:
        ants = engine.world.game.state["ants"]
        engine.tick()
        ants.pop()
        engine.tick()
        ants.append(Ant("d"))
        engine.tick()
    assert [ant.orders for ant in ants] == [["a"], ["b"], []]


def test_one_late_value_for_all_reaches_every_element_that_is_there_when_it_lands():
    class Renamer(Brain):
        cheap = True

        def think(self, percept):
            return Decision(set={"ants.*.name": "z"})

    with hill(all={"type": Renamer, "actuators": ["ants.*.name"], "latency_ticks": 1}) as engine:
        ants = engine.world.game.state["ants"]
        engine.tick()
        ants.pop(0)
        engine.tick()
    assert [ant.name for ant in ants] == ["z", "z"]


class Named(Brain):
    cheap = True

    def reset(self, seed):
        self.name = None

    def think(self, percept):
        self.name = self.name or percept["name"]
        return Decision(plan=["carry"]) if self.name != "b" else None

    def report(self):
        return {"name": self.name}


NAMED = {
    "type": Named,
    "each": "ants",
    "sensors": [{"path": "ants.{key}.name", "name": "name", "static": True}],
    "actuators": ["ants.{key}.orders"],
    "trigger": {"no_plan": True},
}


@pytest.mark.parametrize("change", [lambda ants: ants.pop(0), lambda ants: ants.pop(1), list.reverse])
def test_a_plan_cleans_up_where_its_element_has_gone_and_replays_so(change):
    log = []
    with hill(ant=NAMED) as engine:
        engine.listeners.append(lambda _, decisions: log.append(json.dumps(data_of(decisions))))
        engine.tick()
        change(engine.world.game.state["ants"])
        engine.tick()
    ants = engine.world.game.state["ants"]
    assert next(ant.orders for ant in ants if ant.name == "c") == ["lift", "drop", "lift"]
    assert not any(ant.orders for ant in ants if ant.name == "b")

    again = hill().world
    again.advance(decisions_of(json.loads(log[0]), again.game))
    change(again.game.state["ants"])
    again.advance(decisions_of(json.loads(log[1]), again.game))
    assert again.checksum() == engine.world.checksum()


def data_of(decisions):
    return {slot: decision_to_data(decision) for slot, decision in decisions.items()}


def decisions_of(data, game):
    return {slot: decision_from_data(decision, game) for slot, decision in data.items()}


@pytest.mark.parametrize("executor", ["inline", "thread"])
def test_the_findings_of_an_element_that_has_gone_are_kept(executor):
    with hill(ant=NAMED | {"executor": executor}) as engine:
        engine.tick()
        engine.world.game.state["ants"].pop()
        engine.tick()
    assert [found["name"] for _, found in sorted(engine.report()["brains"]["ant"]["findings"].items())] == [
        *"abc"
    ]


class Bossy(Brain):
    cheap = True

    def think(self, percept):
        return Decision(plan=["pause"]) if self.context.key in (None, 1) else None


@pytest.mark.parametrize(
    ("boss", "working"),
    [
        ({"actuators": ["ants.*.orders"]}, ""),
        ({"actuators": ["ants"]}, ""),
        ({"actuators": ["ants.0"]}, "bc"),
        ({"actuators": ["ants.*.name"]}, "abc"),
        ({"actuators": ["ants.{key}"], "each": "ants"}, "ac"),
        ({"actuators": ["ants.*.orders"], "priority": -1}, "abc"),
    ],
)
def test_a_plan_is_held_by_one_that_reaches_its_actuator_by_another_path(boss, working):
    sensors = [{"path": "ants.{key}.name", "name": "names"}]
    with hill(
        ant=NAMED | {"type": Commander, "sensors": sensors}, boss={"type": Bossy, "priority": 1} | boss
    ) as engine:
        engine.tick()
    assert "".join(ant.name for ant in engine.world.game.state["ants"] if ant.orders) == working
