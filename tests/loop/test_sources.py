"""The same answers make the same game, whichever source gives them."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from hypothesis import given, settings
from hypothesis import strategies as st

import loopengine
from loopengine import Action, Brain, Decision, Game, Settings, ThinkError
from loopengine.envs import SceneEnv
from loopengine.loop.spec import Mode
from loopengine.net.protocol.wire import UNCOVERED, Inputs
from loopengine.net.roles import names_of
from loopengine.net.server.remote import RemotePlayer
from loopengine.plugin import LogSource, Slot

TICKS = 40


@dataclass
class State:
    tick: int = 0
    phase: int = 0
    push: Literal[0, 1, 2, 3] = 0
    trail: list[int] = field(default_factory=list)


class Retreat(Action):
    def act(self, state, progress):
        state.push = 3


class Track(Game):
    tick_rate = 100
    actions: ClassVar = {"retreat": Retreat}

    def reset(self, seed):
        self.state = State()

    def step(self, dt):
        state = self.state
        state.trail.append(state.push)
        state.tick += 1
        state.phase = state.tick // 7

    def over(self):
        return self.state.tick == TICKS


class Script(Brain):
    cheap = True

    class Settings(Settings):
        pushes: list[int | None]

    def think(self, percept):
        if (push := self.settings.pushes[percept.tick]) is None:
            raise ThinkError("no answer")
        return Decision(set={"push": push})


class Retreater(Brain):
    cheap = True

    def think(self, percept):
        return Decision(plan=["retreat"])


def trail(scene, maker=None):
    with loopengine.build_engine(scene, virtual=True, makers={"p": maker} if maker else None) as engine:
        while not engine.over:
            engine.tick()
    return engine.world.game.state.trail


def by_log(scene, pushes):
    log = LogSource({tick: Decision({"push": push}) for tick, push in enumerate(pushes) if push is not None})
    return trail(scene, lambda spec, world, mode: Slot(spec, world, mode, log))


def by_agent(scene, pushes):
    env = SceneEnv(scene)
    env.reset(seed=0)
    while not env.world.over:
        env.step(pushes[env.world.tick])
    env.close()
    return env.world.game.state.trail


def by_remote_player(scene):
    """The client's slot has the brain and the timing, and the server's has the fallback."""
    world, names = loopengine.build_world(scene), names_of(scene)
    player = RemotePlayer(names, scene.brains["p"], world, Mode(virtual=True))
    alone = loopengine.load_scene(scene, set={"brains.p.fallback": None})
    with (
        loopengine.build_engine(alone, virtual=True, world=world) as client,
        loopengine.build_engine(scene, virtual=True, world=world, makers={"p": lambda *_: player.slot}),
    ):
        while not world.over:
            decision, decisions = client.gather().get("p"), {}
            decision = UNCOVERED if client.slots["p"].uncovered else decision
            sent = dict.fromkeys(Inputs.__struct_fields__, 0)
            sent |= {"first": world.tick, "inputs": [decision and names.pack(decision)], "held": {}}
            player.take(Inputs(**sent), world.tick, world.tick)
            player.gather(world.game.state, world.tick, decisions)
            world.advance(decisions)
    return world.game.state.trail


RULES = st.fixed_dictionaries(
    {},
    optional={
        "trigger": st.sampled_from([{"every": 2}, {"every": 5}, {"changed": "phase"}]),
        "valid_while": st.just({"unchanged": "phase"}),
        "latency_ticks": st.sampled_from([1, 4, {"choice": [0, 1, 6]}]),
        "deadline": st.sampled_from([{"ms": 25}, {"ms": 25, "kind": "soft"}]),
        "in_flight": st.just(3),
        "fallback": st.just({"type": Retreater, "trigger": {"no_plan": True}}),
    },
)


@settings(max_examples=150)
@given(
    RULES,
    st.lists(st.sampled_from([0, 1, 2]), min_size=TICKS, max_size=TICKS),
    st.sets(st.integers(0, TICKS)),
)
def test_a_brain_a_log_a_remote_player_and_an_agent_obey_the_same_rules(rules, pushes, gaps):
    def scene_of(answers):
        slot = {"type": Script, "pushes": answers, "sensors": ["tick"], "actuators": ["push"], **rules}
        return loopengine.load_scene({"game": Track, "brains": {"p": slot}, "env": {"reward": {"tick": 1}}})

    # An agent always has an answer; the others may have none.
    assert by_agent(scene_of(pushes), pushes) == trail(scene_of(pushes))
    scene = scene_of(answers := [None if tick in gaps else push for tick, push in enumerate(pushes)])
    assert by_log(scene, answers) == by_remote_player(scene) == trail(scene)
