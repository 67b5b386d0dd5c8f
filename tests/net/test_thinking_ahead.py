"""Anticipation, chunks, latency, shared fields and pulses, across a link that loses packets."""

from dataclasses import dataclass
from typing import Literal

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import loopengine
from loopengine import Action, Brain, Decision, Game, load_scene
from loopengine.recording.replay import open_replay

BAD = {"delay_ms": 60, "jitter_ms": 30, "loss": 0.2, "outages": [{"at_ms": 800, "for_ms": 500}]}


@dataclass
class Ringer:
    x: int = 0
    push: Literal[-1, 0, 1] = 0
    press: bool = False
    rings: int = 0
    ticks_back: int = 0


@dataclass
class Tower:
    a: Ringer
    b: Ringer
    host: Ringer
    clock: int = 0


@dataclass
class Retreat(Action):
    def act(self, state, progress):
        state.a.push = -1
        return progress.acted >= 400


class Bells(Game):
    tick_rate = 50
    actions = {"retreat": Retreat}  # noqa: RUF012

    def reset(self, seed):
        self.state = Tower(Ringer(), Ringer(), Ringer())

    def step(self, dt):
        self.state.clock += 1
        for ringer in (self.state.a, self.state.b, self.state.host):
            ringer.x += ringer.push
            ringer.rings += ringer.press
            ringer.ticks_back += ringer.push == -1

    def result(self):
        return {slot: vars(getattr(self.state, slot)) for slot in ("a", "b", "host")}


class Planner(Brain):
    """Simulates, answers in chunks with a pulse on every tenth tick, and talks through a shared field."""

    def think(self, percept):
        game, chunk = self.simulate(), {}
        assert game.state.clock == percept["clock"] == percept.tick
        for offset in range(25):
            chunk[offset] = {"push": (game.state.clock // 7 + percept["said"]) % 3 - 1}
            chunk[offset] |= {"press": True} if game.state.clock % 10 == 0 else {}
            game.step(0.02)
        return Decision(set={"said": percept.tick}, chunk=chunk)


class Once(Brain):
    def think(self, percept):
        return Decision(set={"press": True}) if percept.tick == 50 else None


def slot(brain, **keys):
    said = {"path": "shared.said", "name": "said"}
    push, press = ({"path": f"{{slot}}.{name}", "name": name} for name in ("push", "press"))
    kind = {"type": brain, "executor": "inline"}
    return kind | {"sensors": ["clock", said], "actuators": [push, press | {"pulse": True}, said], **keys}


def scene(net, **brains):
    idle = {name: slot("idle") for name in ("a", "b")}
    return load_scene(
        {
            "game": {"type": Bells},
            "shared": {"said": 0},
            "brains": idle | brains,
            "net": {"players": ["a", "b"], **net},
        }
    )


def run(scene, **options):
    return loopengine.run(scene, view="none", fast=True, **options)


@settings(max_examples=8, phases=[Phase.generate])
@given(
    timing=st.fixed_dictionaries(
        {
            "anticipate": st.booleans(),
            "in_flight": st.integers(1, 3),
            "latency_ticks": st.sampled_from([0, 6, {"choice": [2, 9]}]),
        }
    ),
    seed=st.integers(0, 99),
)
def test_clients_fallbacks_and_the_servers_brains_think_ahead_and_replay(tmp_path_factory, timing, seed):
    planner, file = slot(Planner, model=True, **timing), tmp_path_factory.mktemp("ahead") / "a.rec"
    played = scene({"link": BAD}, a=planner | {"fallback": planner}, b=planner, host=planner)
    report = run(played, seed=seed, ticks=150, record=file)
    assert report["rooms"][0]["rewinds"] > 0
    for brain in (*report["brains"].values(), report["brains"]["a"]["fallback"]):
        assert brain["errors"] == 0 and brain["decisions"] > 0
    for name, client in report["clients"].items():
        assert client["in_step"] and client["checksum"] == report["checksum"]
        assert report["inputs"][name]["illegal"] == 0 < report["inputs"][name]["substituted"]
    replay = open_replay(file, played)
    writes = [decision.set for _, decisions in replay.play() for decision in decisions.values()]
    assert (replay.world.tick, replay.world.checksum()) == (150, report["checksum"])
    for name, ringer in report["result"].items():
        assert ringer["rings"] == sum(one.get(f"{name}.press", False) for one in writes) > 0


def test_with_every_input_in_time_the_game_is_that_of_no_network():
    planner = slot(Planner, model=True, anticipate=True, latency_ticks=6, in_flight=2)
    played = scene({"link": {"delay_ms": 40}}, a=planner)
    assert (
        run(played, ticks=150)["checksum"]
        == run(load_scene(played, set={"net": None}), ticks=150)["checksum"]
    )


@pytest.mark.parametrize("at_ms", range(880, 1060, 20))
@pytest.mark.parametrize("for_ms", [100, 600])
def test_a_pulse_rings_at_most_once_wherever_an_outage_falls(at_ms, for_ms):
    net = {"link": {"delay_ms": 20}, "up": {"outages": [{"at_ms": at_ms, "for_ms": for_ms}]}}
    rings = run(scene(net, a=slot(Once)), ticks=120)["result"]["a"]["rings"]
    assert rings == 1 if for_ms == 100 or at_ms > 1000 else rings <= 1


@pytest.mark.parametrize("ringer", ["a", "host"])
def test_no_prediction_repeats_anothers_pulse(match, ringer):
    game, predicted = match(scene({"link": {"delay_ms": 100}}, **{ringer: slot(Once)})), set()
    for _ in range(90):
        game.play(1)
        predicted.add(getattr(game.clients["b"].engine.world.game.state, ringer).rings)
    assert predicted == {0, 1}


def test_a_fallbacks_plan_ends_when_the_player_is_back():
    class Right(Brain):
        def think(self, percept):
            return Decision(set={"push": 1})

    class StandIn(Brain):
        def think(self, percept):
            return Decision(plan=["retreat"])

    fallback = {"type": StandIn, "trigger": {"no_plan": True}, "executor": "inline"}
    net = {"clients": {"a": {"link": {"outages": [{"at_ms": 1000, "for_ms": 500}]}}}}
    report = run(scene(net, a=slot(Right, fallback=fallback)), ticks=300)
    assert report["result"]["a"]["ticks_back"] == report["inputs"]["a"]["substituted"] > 5
