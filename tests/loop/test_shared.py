import pickle
from dataclasses import dataclass

import msgspec
import pytest

from loopengine import Brain, Decision, Game, InputError, RefusedError, build_engine, load_scene
from loopengine.core.actuators import Actuators, ActuatorSpec
from loopengine.core.paths import all_paths
from loopengine.core.sensors import Sensors, SensorSpec
from loopengine.loop.world import World

START = {"goal": 0.0, "mode": "hunt", "count": 0, "route": [1, 2], "note": None}


@dataclass(slots=True)
class Slotted:
    x: int = 0
    state: int = 7


def world_of(make=Slotted, shared=START):
    class Still(Game):
        def reset(self, seed):
            self.state = make()

        def step(self, dt):
            pass

    return World(Still(), 0, 60, shared)


def write(world, **values):
    writes = {name if name == "x" else f"shared.{name}": value for name, value in values.items()}
    actuators = Actuators([ActuatorSpec(path=path) for path in writes], world.root)
    world.advance({"a": actuators.check(world.root, Decision(set=writes))})


@pytest.mark.parametrize("make", [Slotted, lambda: {"x": 0, "state": 7}])
def test_shared_fields_are_paths_beside_the_games_own(make):
    world = world_of(make)
    paths = ["shared.goal", "shared.route.*", "x", "state"]
    sensors = Sensors([SensorSpec(path=path) for path in paths], world.root)
    write(world, goal=2, route=(5, 6, 7), x=3)
    assert repr(list(sensors.read(world.root, 1).values())) == "[2.0, (5, 6, 7), 3, 7]"
    assert set(paths) <= set(all_paths(world.root))
    world.reset(1)
    assert vars(world.shared) == START


@pytest.mark.parametrize("wrong", [{"goal": "far"}, {"mode": 1}, {"count": 0.5}, {"route": ["a"]}])
def test_start_values_give_the_types(wrong):
    with pytest.raises(RefusedError):
        write(world_of(), **wrong)


def test_shared_fields_are_rewound_checksummed_and_sent():
    world, other = world_of(), world_of()
    start, snapshot = world.checksum(), pickle.loads(pickle.dumps(world.snapshot()))
    write(world, note={"at": (1, 2)}, **{"route.0": 9})
    other.load_data(msgspec.msgpack.decode(msgspec.msgpack.encode(world.to_data())), world.tick)
    assert (vars(other.shared), other.tick) == (vars(world.shared), 1)
    assert other.checksum() == world.checksum() != start
    world.restore(snapshot)
    assert (vars(world.shared), world.checksum()) == (START, start)


@pytest.mark.parametrize(
    "damage",
    [{"shared": None}, {"state": 3}, {"plans": 1}, {"moved": [1]}, {"shared": {"#dict": [["goal"], [1]]}}],
)
def test_wrong_data_leaves_the_world_as_it_was(damage):
    world, source = world_of(), world_of()
    write(source, x=4, goal=1)
    before = world.checksum()
    with pytest.raises(InputError):
        world.load_data(source.to_data() | damage, 9)
    assert (world.checksum(), world.tick) == (before, 0)


def test_a_game_keeps_its_own_shared_field_unless_the_scene_has_the_key():
    world = world_of(lambda: {"shared": {"goal": 1}}, None)
    write(world, goal=2)
    assert world.game.state == {"shared": {"goal": 2}}
    with pytest.raises(InputError, match='field "shared" of its own'):
        world_of(lambda: {"shared": None})


@pytest.mark.parametrize("start", [{"a.b": 1}, {"_a": 1}, {"class": 1}, {3: 1}, {"a": {1, 2}}])
def test_a_field_that_no_path_or_file_could_hold_is_refused(start):
    with pytest.raises(InputError):
        world_of(shared=start)


class Swarm(Game):
    def reset(self, seed):
        self.state = {"units": [{"push": 0, "fire": False} for _ in range(30)], "pushed": 0, "shots": 0}

    def step(self, dt):
        self.state["pushed"] = sum(unit["push"] for unit in self.state["units"])
        self.state["shots"] += sum(unit["fire"] for unit in self.state["units"])

    def result(self):
        return {name: self.state[name] for name in ("pushed", "shots")}


class Counter(Brain):
    def think(self, percept):
        return Decision(set={"shared.count": percept["shared.count"] + 1})


class Driver(Brain):
    def think(self, percept):
        return Decision(set={"units.*.push": percept["shared.count"], "units.*.fire": True})


def test_one_brain_steers_another_through_a_shared_field():
    actuators = ["units.*.push", {"path": "units.*.fire", "pulse": True}]
    reads = {"sensors": ["shared.count"], "executor": "inline"}
    brains = {
        "counter": {"type": Counter, "actuators": ["shared.count"], **reads},
        "driver": {"type": Driver, "actuators": actuators, "trigger": {"every": 5}, **reads},
    }
    scene = load_scene({"game": Swarm, "shared": {"count": 0}, "brains": brains})
    with build_engine(scene, virtual=True) as engine:
        for _ in range(8):
            engine.tick()
    assert engine.world.result() == {"pushed": 5 * 30, "shots": 2 * 30}
