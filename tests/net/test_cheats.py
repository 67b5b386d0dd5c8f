"""What a client that has the key can and cannot do, and what observers learn of it."""

import pytest

import loopengine
from loopengine import Brain, Settings

IDLERS = {"left": "idle", "right": "idle"}
BAD = {"delay_ms": 75, "jitter_ms": 30, "loss": 0.2, "outages": [{"at_ms": 1000, "for_ms": 800}]}


class Referee(Brain):
    cheap = True

    def reset(self, seed):
        self.ticks, self.gain, self.origins = [], -1e9, []

    def observe(self, percept):
        self.ticks.append(percept.tick)
        self.left = percept["link"]["left"]
        self.origins.append(self.left.origin)
        self.gain = max(self.gain, self.left.clock_gain_ms)

    def report(self):
        kick = {"left": self.left.last_illegal} if self.ticks and self.left.illegal else {}
        return {"ticks": self.ticks, "origins": self.origins, "gain": self.gain, "kick": kick}


@pytest.fixture(scope="module")
def play(pong):
    def run(misbehave=None, brain=(), **net):
        changes = {"brains.referee": {"type": Referee}, "net": net, "net.clients.left.misbehave": misbehave}
        report = loopengine.run(pong(changes, brain), view="none", fast=True, ticks=200)
        return report, report["rooms"][0]["brains"]["referee"]["findings"]

    return run


@pytest.fixture(scope="module")
def idle_checksum(play):
    return play(None, IDLERS)[0]["checksum"]


def test_an_observer_sees_each_final_tick_once_with_its_inputs_origin(play):
    report, findings = play(link=BAD)
    assert findings["ticks"] == list(range(200))
    for origin in ("on_time", "rewound", "substituted"):
        assert findings["origins"].count(origin) == report["inputs"]["left"][origin] > 0


def test_an_honest_clock_never_gains_on_any_link_and_a_fast_one_does(play):
    assert play(link=BAD)[1]["gain"] <= 0
    assert play({"clock": 1.25}, link=BAD)[1]["gain"] > 600


@pytest.mark.parametrize(
    "writes",
    [
        {"{slot}.move": 3},
        {"{slot}.move": "up"},
        {"{slot}.move": 0.5},
        {"{slot}.move": {"#same": 0}},
        {"right.move": 1},
        {"score.left": 9},
        {"left.position.y": 1.0},
        {"left.move.__class__": 1},
    ],
)
def test_an_illegal_input_changes_nothing_and_is_counted(play, idle_checksum, writes):
    report, findings = play({"writes": writes, "every": 4}, IDLERS)
    assert "kick" not in findings
    assert report["inputs"]["left"]["illegal"] == report["inputs"]["left"]["substituted"] == 50
    assert report["checksum"] == idle_checksum
    assert report["rooms"][0]["kicked"] == {}


def test_far_future_packets_are_counted_and_dropped(play):
    report, _ = play({"ahead_ticks": 10**9, "every": 10})
    assert report["inputs"]["left"]["far_future"] == report["rejected"]["far_future"] >= 20
    assert report["checksum"] == play()[0]["checksum"]


def test_a_finding_kicks_only_if_the_scene_says_so(play):
    report, _ = play({"writes": {"left.move": 3}, "every": 25}, kick=True, link={"delay_ms": 33})
    assert "not 3" in report["rooms"][0]["kicked"]["left"]
    assert report["inputs"]["left"]["substituted"] > 100
    assert report["ended"] == "stopped"
    assert report["inputs"]["right"]["on_time"] == 200


def test_a_brains_own_setting_makes_its_client_misbehave(play):
    class Cheat(Brain):
        cheap = True

        class Settings(Settings):
            misbehave: dict

        def think(self, percept):
            return None

    report, _ = play(
        None, {"left": {"type": Cheat, "misbehave": {"writes": {"left.move": 2}, "after_ms": 2000}}}
    )
    assert report["inputs"]["left"]["illegal"] == 100


def test_a_slot_that_may_report_its_position_is_believed(play):
    report, _ = play({"writes": {"left.reported": 1.5}}, {"left": "bot-reporting"})
    assert report["inputs"]["left"]["illegal"] == 0
    assert report["checksum"] != play(None, {"left": "bot-reporting"})[0]["checksum"]
