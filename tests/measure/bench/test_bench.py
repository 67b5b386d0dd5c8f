import csv
import json
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from loopengine import Brain, Decision, Game, InputError, RunError
from loopengine.loop.game_loop import Stop
from loopengine.measure.bench import bench
from loopengine.measure.bench.figures import figures_of
from loopengine.measure.bench.reporting import tables
from loopengine.measure.bench.rounds import Pair, Variant, rounds_for, variants_of
from loopengine.measure.bench.trial import Frame, Trial

SAMPLE = Path(__file__).parent / "bench-1.json"


@dataclass
class State:
    x: float = 0.0
    push: int = 0


class Cart(Game):
    def reset(self, seed):
        self.state = State()

    def step(self, dt):
        self.state.x += self.state.push * dt


class Shaky(Cart):
    def step(self, dt):
        self.state.x += time.perf_counter()


class Dozing(Brain):
    def think(self, percept):
        time.sleep(0.05)
        return Decision(set={"push": 1 + percept.tick}, phases={"doze": 50.0})


class Broken(Brain):
    def think(self, percept):
        raise ValueError("no idea")


def quick(game=Cart, brain=Dozing, **options):
    driver = {"type": brain, "actuators": ["push"], "executor": "inline", "trigger": {"every": 4}}
    return bench({"game": {"type": game}, "brains": {"driver": driver}}, seconds=0.25, view="none", **options)


def trial_of(*milliseconds):
    costs = {part: [0.001] for part in ("sense", "think", "act", "step")}
    return Trial([Frame(0, ms / 1000, 0.002, False, False) for ms in milliseconds], costs)


def keys_of(data):
    return {key: keys_of(value) for key, value in data.items()} if isinstance(data, dict) else None


def test_figures_follow_from_the_frames():
    pair = Pair(trial_of(*[10] * 200), trial_of(*[10] * 198, 30, 90))
    figures = figures_of(Variant("a", None, [pair], [pair]), 60)
    brains = figures["brains"]
    assert (brains["fps"], brains["fps_1_percent_low"]) == pytest.approx((200 / 2.1, 1000 / 60), abs=1e-3)
    assert (brains["late_frames"], brains["frame_ms"]["p50"], brains["frame_ms"]["max"]) == (2, 10, 90)
    assert figures["baseline"]["late_frames"] == 0
    assert figures["difference"]["fps_percent"]["mean"] == pytest.approx(100 * (2 / 2.1 - 1), abs=1e-3)


def test_the_loop_pays_for_an_inline_brain_and_not_for_one_in_a_thread():
    inline, thread = quick(executors=["inline", "thread"])["variants"]
    assert inline["brains"]["cost_ms"]["think"]["max"] >= 50
    assert inline["brains"]["late_frames"] > 0
    assert thread["brains"]["cost_ms"]["think"]["max"] == inline["baseline"]["cost_ms"]["think"]["max"] == 0
    assert inline["slots"]["driver"]["phases_ms"]["doze"]["p50"] == 50
    assert (inline["same_game"], thread["same_game"]) == (True, True)


def test_a_game_that_does_not_replay_is_pointed_out():
    assert "does not replay exactly" in quick(Shaky)["notes"][0]


def test_a_brain_that_only_fails_gives_no_figures():
    with pytest.raises(RunError, match="no idea"):
        quick(brain=Broken)


def test_a_game_that_is_over_at_once_cannot_be_timed():
    with pytest.raises(RunError, match="too soon"):
        quick(type("Over", (Cart,), {"over": lambda _: True}))


def test_stopping_before_a_whole_round_gives_no_figures():
    stop = Stop()
    stop.requested = True
    with pytest.raises(RunError, match="first round"):
        quick(stop=stop)


def test_brains_given_for_one_slot_are_compared_and_those_for_others_combined():
    variants = variants_of(
        "pong", brain=["left=bot", "right=random", "left=bot-perfect"], executors=["thread"]
    )
    assert [variant.name for variant in variants] == ["bot, random (thread)", "bot-perfect, random (thread)"]
    assert {spec.slot.executor for variant in variants for spec in variant.scene.brains.values()} == {
        "thread"
    }


def test_variants_go_by_their_names():
    variants = variants_of("pong", variant=["plain", "late:brains.left.latency_ticks=5"])
    assert {one.name: one.scene.brains["left"].slot.latency_ticks for one in variants} == {
        "plain": 0,
        "late": 5,
    }


def test_a_networked_scene_is_timed_on_its_link_for_each_client():
    link = "net.clients.right.up={outages: [{at_ms: 0, for_ms: 9000}]}"
    report = bench("pong-net", seconds=0.5, rounds=1, view="none", set=["net.link.delay_ms=40", link])
    assert [one["network"]["client"] for one in report["variants"]] == ["left", "right"]
    for one in report["variants"]:
        assert one["same_game"]
        assert one["network"]["rtt_ms"] >= 70
        assert one["network"]["substituted"] >= 15
        assert one["slots"]["right's fallback"]["latency_ms"]["max"] > 0
        assert min(one["brains"]["cost_ms"][part]["mean"] for part in ("server", "client", "draw")) > 0
    assert "The link" in [table.title for table in tables(report)]


def test_a_stored_report_of_version_2_still_gives_its_tables():
    assert len(tables(json.loads(SAMPLE.with_name("bench-2.json").read_text()))) == 6


def test_a_stored_report_of_version_1_still_gives_its_tables():
    assert len(tables(json.loads(SAMPLE.read_text()))) == 5


@pytest.mark.parametrize(
    ("seconds", "rounds"), [(0, None), (float("nan"), None), (1e9, None), (1, 0), (1, 50)]
)
def test_absurd_lengths_are_refused(seconds, rounds):
    with pytest.raises(InputError, match="seconds"):
        rounds_for(seconds, rounds)


def test_the_command_writes_its_files_and_never_over_earlier_ones(cli, tmp_path):
    arguments = ["bench", "tetris", "--brain", "player=heuristic", "--seconds", 0.5, "--view", "none"]
    report, out = cli(*arguments, "--out", "né w", "--json").json, tmp_path / "né w"
    assert json.loads((out / "bench.json").read_text()) == report
    sample = json.loads(SAMPLE.read_text())
    assert (report["version"], sample["version"]) == (2, 1)
    assert keys_of(report).items() >= keys_of(sample).items()
    assert keys_of(report["variants"][0]) == keys_of(sample["variants"][0])
    assert (report["seeds"], report["scenes"]["heuristic"]["game"]["type"]) == (
        [report["seed"] + n for n in (0, 1)],
        "tetris",
    )
    assert len([*out.glob("report-*.svg")]) == 2
    with (out / "frames.csv").open() as file:
        frames = [row for row in csv.DictReader(file) if (row["mode"], row["side"]) == ("capped", "brains")]
    assert len(frames) == report["brains"]["frames"]
    assert {row["sensed"] for row in frames} == {"0", "1"}
    assert (out / "report.html").read_text(encoding="utf-8").count("<img") == 2
    assert "--force" in cli(*arguments, "--out", "né w", status=2).stderr


def test_the_command_prints_tables(cli):
    printed = cli("bench", "pong", "--seconds", 0.25, "--view", "none").stdout
    assert all(word in printed for word in ("baseline", "uncapped", "1% low", "sense", "left: bot"))
