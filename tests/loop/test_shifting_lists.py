"""Chunks, pulses, copies and seeds, while elements leave a list."""

from dataclasses import dataclass, field

import pytest

import loopengine
from loopengine import Brain, Decision, Game, Settings
from loopengine.envs import SceneEnv
from loopengine.loop.each import brain_slot


@dataclass
class Unit:
    name: int
    told: int = 0
    fire: bool = False
    shots: int = 0
    on: bool = False


@dataclass
class Line:
    units: list[Unit] = field(default_factory=lambda: [Unit(name) for name in (1, 2, 3)])
    tick: int = 0
    alarm: bool = False
    alarms: int = 0


class Queue(Game):
    """The first unit leaves on ticks 2 and 5, and a new one joins each time."""

    def reset(self, seed):
        self.state = Line()

    def step(self, dt):
        state = self.state
        state.tick, state.alarms = state.tick + 1, state.alarms + state.alarm
        for unit in state.units:
            unit.shots += unit.fire
        if state.tick in (2, 5):
            state.units[:] = [*state.units[1:], Unit(10 + state.tick)]


class Says(Brain):
    cheap = True

    class Settings(Settings):
        answer: object = None

    def reset(self, seed):
        self.seed = seed

    def think(self, percept):
        return self.settings.answer(self, percept)


def engine_of(answer, **slot):
    scene = {"game": Queue, "brains": {"p": {"type": Says, "answer": answer, **slot}}}
    return loopengine.build_engine(loopengine.load_scene(scene), virtual=True)


def play(ticks, answer, **slot):
    with engine_of(answer, **slot) as engine:
        for _ in range(ticks):
            engine.tick()
    return engine.world.game.state


def own(*names):
    return [{"path": f"units.{{key}}.{name}", "name": name} for name in names]


def test_an_anticipating_brain_senses_its_own_element_where_that_will_be():
    slot = {"each": "units", "sensors": own("name"), "actuators": own("told"), "anticipate": True}
    state = play(4, lambda _, percept: Decision({"told": percept["name"]}), latency_ticks=3, **slot)
    assert [(unit.name, unit.told) for unit in state.units[:2]] == [(2, 2), (3, 3)]


def test_a_newer_write_stays_with_its_element_against_an_older_chunk():
    answers = {0: Decision(chunk={3: {"units.*.told": [9, 9, 9]}}), 1: Decision({"units.1.told": 5})}
    state = play(4, lambda _, percept: answers.get(percept.tick), actuators=["units.*.told"])
    assert [(unit.name, unit.told) for unit in state.units] == [(2, 5), (3, 9), (12, 0)]


def test_the_last_pulse_of_an_element_that_leaves_is_released():
    def rings(_, percept):
        return Decision({"alarm": True}) if (percept["name"], percept.tick) == (1, 1) else None

    slot = {"each": "units", "sensors": own("name"), "actuators": [{"path": "alarm", "pulse": True}]}
    assert play(6, rings, **slot).alarms == 1


def test_a_swap_releases_the_old_brains_pulses():
    actuators = [{"path": "units.*.fire", "pulse": True}]
    idle = loopengine.load_scene({"game": Queue, "brains": {"p": "idle"}}).brains["p"]
    with engine_of(lambda *_: Decision({"units.*.fire": True}), actuators=actuators) as engine:
        engine.tick()
        engine.swap("p", brain_slot(idle, engine.world, engine.mode))
        for _ in range(3):
            engine.tick()
    assert [unit.shots for unit in engine.world.game.state.units] == [1, 1, 0]


def test_newcomers_at_one_index_get_seeds_of_their_own():
    state = play(7, lambda brain, _: Decision({"told": brain.seed}), each="units", actuators=own("told"))
    assert len({unit.told for unit in state.units}) == 3


@pytest.mark.parametrize("place", ["p.0", "p.1"])
def test_an_agent_observes_only_its_own_element_to_the_end(place):
    slot = {"type": "idle", "each": "units", "sensors": own("shots"), "actuators": own("on")}
    env = SceneEnv({"game": Queue, "brains": {"p": slot}}, place, sensors=own("name"), max_ticks=9)
    seen, ended = {env.reset(seed=0)[0].item()}, False
    while not ended:
        observation, _, ended, *_ = env.step(1)
        seen.add(observation.item())
    assert seen == {int(place[-1]) + 1}
