"""Models here are built by hand in the shapes that the common exporters write."""

import enum
import math
import os
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

import loopengine
from loopengine import Context, Game, InputError, Percept, RunError
from loopengine.brains.onnx.brain import Onnx
from loopengine.brains.onnx.model_file import read_model
from loopengine.brains.onnx.session import open_session
from loopengine.brains.onnx.shapes import fit
from loopengine.plugin import StateField, WorkerError


class Gear(enum.Enum):
    LOW = "low"
    HIGH = "high"


@dataclass
class State:
    tick: int = 0
    a: float = 1.0
    b: float = 2.0
    c: float = 3.0
    grid: list[list[int]] = field(default_factory=lambda: [[1, 2, 3], [4, 5, 6]])
    other: list[list[int]] = field(default_factory=lambda: [[7, 8, 9], [10, 11, 12]])
    move: Literal[-1, 0, 1] = 0
    fire: bool = False
    gear: Gear = Gear.LOW
    lane: Annotated[int, Field(ge=2, le=5)] = 2
    steer: Annotated[float, Field(ge=0, le=10)] = 0.0
    out: float = 0.0
    pair: tuple[float, float] = (0.0, 0.0)
    six: list[float] = field(default_factory=lambda: [0.0] * 6)


class Board(Game):
    class Settings(loopengine.Settings):
        watch: str = "out"
        a: list[str] = []  # noqa: RUF012

    def reset(self, seed):
        self.state, self.seen = State(), []

    def step(self, dt):
        state = self.state
        held = [getattr(state, name) for name in self.settings.watch.split()]
        held = [list(one) if isinstance(one, list) else getattr(one, "value", one) for one in held]
        self.seen.append(held[0] if len(held) == 1 else held)
        if state.tick < len(self.settings.a):
            state.a = float(self.settings.a[state.tick])
        state.tick += 1

    def result(self):
        return {"seen": self.seen}


@pytest.fixture
def play(tmp_path):
    def run(model, sensors, actuators, ticks=1, seed=0, a=(), **settings):
        file = tmp_path / "my modèle.onnx"
        if model:
            onnx.save(
                onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 3]> {model}'),
                file,
            )
        brain = {"type": "onnx", "model": str(file), "sensors": sensors, "actuators": actuators, **settings}
        game = {"type": Board, "watch": " ".join(actuators), "a": list(a)}
        run.report = loopengine.run(
            {"game": game, "brains": {"net": brain}}, view="none", fast=True, ticks=ticks, seed=seed
        )
        return run.report["result"]["seen"]

    return run


def answers(kind, numbers):
    values = ", ".join(map(str, numbers))
    tensor = f"{kind}[1,{len(numbers)}]"
    return f"g (float[N,1] x) => ({tensor} y) {{ y = Constant<value={tensor} {{{values}}}>() }}"


def echo(shape):
    return f"g (float[{shape}] x) => (float[1,M] y) {{ y = Flatten<axis=0>(x) }}"


UNITY = """g (float[batch,3] obs_0, float[batch,3] action_masks, float[batch,1,3] recurrent_in)
    => (float[1] version_number, int64[batch,1] discrete_actions,
        int64[D,1] deterministic_discrete_actions, float[R,1,3] recurrent_out) {
    version_number = Constant<value=float[1] {3}>()
    scores = Mul(obs_0, action_masks)
    discrete_actions = Multinomial<dtype=7>(action_masks)
    deterministic_discrete_actions = ArgMax<axis=1>(scores)
    recurrent_out = Add(recurrent_in, obs_0)
}"""
UNITY_WIRING = {"state": {"recurrent_in": "recurrent_out"}, "sensors": ["a", "b", "c"], "actuators": ["move"]}
SUMS = """g (float[N,1] x, float[{0}] h_in) => (float[1,1] y, float[{0}] h_out) {{
    h_out = Add(h_in, x)
    y = ReduceMax(h_out)
}}"""


@pytest.mark.parametrize(("mask", "move"), [(1, 1), ([1, 1, 0], 0), ([[1, 0, 0]], -1), (True, 1)])
def test_a_unity_model_plays_by_index_under_its_mask(play, mask, move):
    inputs = {"obs_0": ["a", "b", "c"], "action_masks": mask}
    outputs = {"deterministic_discrete_actions": ["move"]}
    assert play(UNITY, inputs=inputs, outputs=outputs, **UNITY_WIRING) == [move]
    assert play.report["brains"]["net"]["findings"] == {"provider": "CPUExecutionProvider"}


def test_a_model_that_samples_follows_the_seed(play):
    wiring = {
        "inputs": {"obs_0": ["a", "b", "c"], "action_masks": 1},
        "outputs": {"discrete_actions": "move"},
    }
    first, again, other = (play(UNITY, ticks=30, seed=seed, **wiring, **UNITY_WIRING) for seed in (1, 1, 2))
    assert first == again != other
    assert set(first) == {-1, 0, 1}


def test_a_stable_baselines_model_leaves_its_other_outputs_unused(play):
    model = """g (float[1,3] input) => (int64[1] action, float[1,1] value, float[1] log_prob) {
        action = ArgMin<axis=1, keepdims=0>(input)
        value = ReduceMax<axes=[1]>(input)
        log_prob = ReduceMin<axes=[1], keepdims=0>(input) }"""
    assert play(model, ["a", "b", "c"], ["move"], outputs={"action": ["move"]}) == [-1]
    with pytest.raises(InputError, match=r'which of these.*"action" \[1\], "value"'):
        play(model, ["a", "b", "c"], ["move"])


@pytest.mark.parametrize(
    ("kind", "numbers", "actuators", "options", "written"),
    [
        ("float", [0.1, 0.2, 0.7], ["move"], {}, 1),
        ("float", [0.9, 0, 0, 0, 1, 0, 0, 3, 0], ["move", "fire", "lane"], {}, [-1, True, 4]),
        ("float", [0, 1, 0, 12.5], ["move", "steer"], {}, [0, 10.0]),
        ("float", [-0.8, 0.6, 3.4], ["move", "fire", "lane"], {}, [-1, True, 3]),
        ("float", [0.4, 0.4], ["move", "fire"], {}, [0, False]),
        ("int64", [0, 1, 1, 3], ["move", "fire", "gear", "lane"], {}, [-1, True, "high", 5]),
        ("int64", [-1], ["move"], {"decode": "value"}, -1),
        ("float", [2], ["move"], {"decode": "index"}, 1),
        ("int64", [2], ["move"], {"values": [0, 1, -1]}, -1),
        ("float", [1, 0], ["move"], {"values": [1, -1]}, 1),
        ("float", [0.2], ["move"], {"thresholds": [-0.1, 0.1]}, 1),
        ("float", [0.2], ["fire"], {"thresholds": 0}, True),
        ("float", [0.5], ["steer"], {"rescale": True}, 7.5),
        ("float", [0.3, 0.5], ["fire", "out"], {"thresholds": [0]}, [True, 0.5]),
        ("float", [0.5, 0.25, -2, -2], ["out", "steer"], {"pick": "0:2"}, [0.5, 0.25]),
        ("float", [0.5, 0.25, -2, 3], ["out", "steer"], {"pick": [-1, 0]}, [3, 0.5]),
        ("float", [9, 0, 0, 1], ["move"], {"pick": "1:"}, 1),
        ("float", [1, 2], ["pair"], {}, [1, 2]),
        ("float", [1, 2, 3, 4, 5, 6], ["six"], {}, [1, 2, 3, 4, 5, 6]),
    ],
)
def test_outputs_are_decoded_by_size_type_and_range(play, kind, numbers, actuators, options, written):
    outputs = {"y": {"actuators": actuators, **options}}
    assert play(answers(kind, numbers), ["a"], actuators, outputs=outputs) == [written]


def test_each_part_of_an_output_is_decoded_in_its_own_way(play):
    parts = [
        {"actuators": "fire", "pick": 0, "thresholds": 0},
        {"actuators": "steer", "pick": 1, "rescale": True},
        {"actuators": "move", "pick": "2:5"},
    ]
    model = answers("float", [0.3, 0.5, 1, 0, 0, 7])
    assert play(model, ["a"], ["fire", "steer", "move"], outputs={"y": parts}) == [[True, 7.5, -1]]


@pytest.mark.parametrize(("shape", "time", "number"), [("N,3,2", None, 2), ("N,2,3", "last", 2)])
def test_a_part_is_picked_from_the_newest_tick_of_a_window(play, shape, time, number):
    model = f"g (float[{shape}] x) => (float[{shape}] y) {{ y = Identity(x) }}"
    wiring = {"inputs": {"x": {"sensors": ["c", "tick"], "time": time}}, "window": 3, "ticks": 3}
    assert (
        play(model, ["c", "tick"], ["out"], outputs={"y": {"actuators": "out", "pick": 1}}, **wiring)[2]
        == number
    )


def steps(shape, numbers):
    tensor = f"float[{shape}]"
    return f"g (float[N,1] x) => ({tensor} y) {{ y = Constant<value={tensor} {{{str(numbers)[1:-1]}}}>() }}"


@pytest.mark.parametrize(
    ("shape", "numbers", "actuator", "options", "written"),
    [
        ("1,3,1", [4, 5, 6], "out", {}, [4, 5, 6, 6]),
        ("3,1,1", [4, 5, 6], "out", {}, [4, 5, 6, 6]),
        ("1,3", [4, 5, 6], "out", {"chunk": True}, [4, 5, 6, 6]),
        ("1,2,1", [4, 5], "out", {"every": 3}, [4, 4, 4, 5]),
        ("1,2,3", [0, 0, 1, 1, 0, 0], "move", {}, [1, -1, -1, -1]),
        ("1,3,2", [0, 1, 0, 0, 1, 0], "move", {"time": "last"}, [1, -1, -1, -1]),
        ("1,3,1", [1, 0, -1], "move", {"chunk": True}, [1, 0, -1, -1]),
        ("1,3,2", [1, 2, 3, 4, 5, 6], "out", {"pick": 1}, [2, 4, 6, 6]),
    ],
)
def test_an_output_with_a_time_axis_is_a_chunk(play, shape, numbers, actuator, options, written):
    outputs = {"y": {"actuators": actuator, **options}}
    assert (
        play(steps(shape, numbers), ["a"], [actuator], ticks=4, outputs=outputs, trigger={"every": 9})
        == written
    )


def test_a_late_chunk_starts_at_the_step_of_its_landing(play):
    assert play(steps("1,4,1", [4, 5, 6, 7]), ["a"], ["out"], ticks=4, latency_ticks=2) == [0, 0, 6, 7]


def test_an_anticipating_window_runs_on_to_the_landing_tick(play):
    seen = play(echo("N,6"), ["tick"], ["six"], ticks=13, window=6, anticipate=True, latency_ticks=3)
    assert seen[12] == [*range(7, 13)]


def test_a_float_that_starts_as_zero_is_not_rounded(play, tmp_path):
    play(answers("float", [0.25]), ["a"], ["out"])
    boat = type("Boat", (), {})()
    boat.throttle = boat.knots = 0
    brain = {
        "type": "onnx",
        "model": next(tmp_path.glob("*.onnx")),
        "sensors": "knots",
        "actuators": "throttle",
    }
    with loopengine.attach(boat, {"p": brain}, fast=True) as brains:
        brains.tick()
    assert boat.throttle == 0.25


def classifier(kind, labels):
    """It answers with the last class, in the form that sklearn-onnx gives a linear model."""
    return f"""g (float[N,1] x) => ({kind}[N] label, float[N,3] probabilities) {{
        label, probabilities = ai.onnx.ml.LinearClassifier
            <classlabels_{"ints" if kind == "int64" else "strings"} = {labels}, coefficients = [0.0, 1.0, 2.0],
             intercepts = [0.0, 0.0, 0.0]> (x) }}"""


@pytest.mark.parametrize("outputs", [None, "label", "probabilities"])
@pytest.mark.parametrize(
    ("kind", "labels", "actuator", "written"),
    [
        ("int64", "[-1, 0, 1]", "move", 1),
        ("int64", "[1, -1, 0]", "move", 0),
        ("int64", "[0, 1, 2]", "move", 1),
        ("int64", "[5, 2, 3]", "lane", 3),
        ("string", '["low", "LOW", "high"]', "gear", "high"),
    ],
)
def test_a_classifiers_label_is_the_class_itself(play, kind, labels, actuator, written, outputs):
    named = {outputs: actuator} if outputs else {}
    assert play(classifier(kind, labels), ["a"], [actuator], outputs=named) == [written]


def test_a_label_that_is_looked_up_in_a_table_is_a_class_too(play):
    model = """g (float[N,3] x) => (int64[1,1] label) <int32[3] classes = {-1, 0, 1}> {
        best = ArgMax<axis=1>(x)
        found = ai.onnx.ml.ArrayFeatureExtractor(classes, best)
        label = Cast<to=7>(found) }"""
    assert play(model, ["a", "c", "b"], ["move"]) == [0]


@pytest.mark.parametrize(("kind", "labels"), [("string", '["a", "b", "c"]'), ("int64", "[1, 2, 3]")])
def test_labels_that_the_actuator_does_not_take_are_refused(play, kind, labels):
    with pytest.raises(InputError, match=r"classes are \[.*one of -1, 0, 1"):
        play(classifier(kind, labels), ["a"], ["move"])


def test_a_window_of_decisions_stacks_as_vec_frame_stack_does(play):
    wiring = {"window": 6, "every": "decision", "pad": "zeros", "trigger": {"changed": "a"}}
    assert play(echo("N,6"), ["tick"], ["six"], ticks=8, a="1221333", **wiring)[7] == [0, 0, 0, 2, 4, 5]


def test_only_a_real_operator_makes_a_model_random_even_in_a_branch(tmp_path):
    def samples(body):
        model = onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["": 17]> g (bool c) => (float y) {{{body}}}'
        )
        model.doc_string = '"\x0bMultinomial'
        onnx.save(model, tmp_path / "m.onnx")
        return read_model(tmp_path / "m.onnx").samples

    branch = "b () => (float z) { z = RandomUniform<shape=[1]>() }"
    assert samples(f"y = If(c) <then_branch = {branch}, else_branch = {branch}>")
    assert not samples("y = Cast<to=1>(c)")


def test_a_runtime_that_does_not_load_on_windows_names_what_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(RunError, match=r"Visual C\+\+"):
        open_session(b"")


@pytest.mark.parametrize("shape", ["1,6", "N,6", "6", "N,2,3", "N,1,2,3", "N,2,3,1", "N,M", "N,H,W"])
def test_a_grid_fits_flat_or_in_its_own_shape(play, shape):
    assert play(echo(shape), ["grid"], ["six"]) == [[1, 2, 3, 4, 5, 6]]


@pytest.mark.parametrize(
    ("shape", "sensors", "numbers"),
    [
        ("N,2,3,2", ["grid", "other"], [1, 7, 2, 8, 3, 9]),
        ("N,2,2,3", ["grid", "other"], [1, 2, 3, 4, 5, 6]),
        ("N,12", ["grid", "other"], [1, 2, 3, 4, 5, 6]),
        ("N,3,2", ["grid.0", "other.0"], [1, 7, 2, 8, 3, 9]),
        ("N,2,3", ["grid.0", "other.0"], [1, 2, 3, 7, 8, 9]),
    ],
)
def test_sensors_of_one_shape_are_channels_first_or_last(play, shape, sensors, numbers):
    model = f"""g (float[{shape}] x) => (float[1,6] y)
        <int64[1] from = {{0}}, int64[1] to = {{6}}, int64[1] axis = {{1}}>
        {{ all = Flatten<axis=0>(x)  y = Slice(all, from, to, axis) }}"""
    assert play(model, sensors, ["six"]) == [numbers]


@pytest.mark.parametrize("shape", ["unk__6,3,2", "1,3,2", "3,1,2", "batch,seq,2", "seq,batch,2", "N,6"])
def test_a_window_holds_the_last_ticks_oldest_first(play, shape):
    seen = play(echo(shape), ["tick", "b"], ["six"], ticks=4, window=3)
    assert [seen[1], seen[3]] == [[0, 2, 0, 2, 1, 2], [1, 2, 2, 2, 3, 2]]


def test_a_window_can_be_spaced_padded_with_zeros_and_put_last(play):
    inputs = {"x": {"sensors": ["tick", "b"], "time": "last"}}
    seen = play(echo("N,2,3"), ["tick", "b"], ["six"], ticks=6, window=3, every=2, pad="zeros", inputs=inputs)
    assert [seen[1], seen[5]] == [[0, 0, 1, 0, 0, 2], [1, 3, 5, 2, 2, 2]]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("fold", ["ReduceSum", "CumSum"])
def test_it_finds_out_which_unnamed_axis_is_time(play, axis, fold):
    where = f"int64[1] axis = {{{axis}}}"
    model = f"g (float[s0,s1,1] x) => (float[a,b,1] y) <{where}> {{ y = {fold}(x, axis) }}"
    assert play(model, ["b"], ["out"], window=3) == [6]


def test_a_fixed_batch_may_follow_the_time_axis_and_tensors_may_be_numbered(play):
    model = 'g (float[1,4,3] x) => (float[1,4,3] "12") { "12" = Identity(x) }'
    inputs = {"x": {"sensors": ["a", "c", "b"], "time": "first"}}
    assert play(model, ["a", "b", "c"], ["move"], inputs=inputs, outputs={12: ["move"]}) == [0]


def test_a_window_counts_the_ticks_between_decisions(play):
    assert play(echo("N,6"), ["tick"], ["six"], ticks=9, window=6, trigger={"every": 8})[8] == [*range(3, 9)]


def test_a_sensors_own_window_is_an_input_too(play):
    assert play(echo("N,6"), [{"path": "tick", "window": 6}], ["six"], ticks=3)[2] == [0, 0, 0, 0, 1, 2]


def test_of_an_answer_for_each_tick_the_newest_counts(play):
    model = "g (float[N,4,1] x) => (float[N,4,1] y) { y = Identity(x) }"
    assert play(model, ["tick"], ["out"], ticks=3, window=4) == [0, 1, 2]


def test_the_newest_answer_counts_on_the_last_axis_too(play):
    model = "g (float[N,2,2] x) => (float[N,2,2] y) { y = Identity(x) }"
    inputs = {"x": {"sensors": ["tick", "c"], "time": "last"}}
    assert play(model, ["tick", "c"], ["out", "steer"], ticks=2, window=2, inputs=inputs)[1] == [1, 3]


def test_inputs_are_clipped_after_they_are_scaled(play):
    inputs = {"x": {"sensors": ["grid"], "mean": 3, "scale": 0.5, "clip": 3}}
    assert play(echo("N,6"), ["grid"], ["six"], inputs=inputs) == [[-3, -2, 0, 2, 3, 3]]


def test_inputs_can_be_scaled_and_one_hot(play):
    sources = ["a", "c", {"sensor": "lane", "one_hot": True}]
    inputs = {"x": {"sensors": sources, "mean": [0, 1, 0, 0, 0, 0], "scale": 2}}
    assert play(echo("N,6"), ["a", "c", "lane"], ["six"], inputs=inputs) == [[0.5, 1, 0.5, 0, 0, 0]]


@pytest.mark.parametrize("kind", ["float16", "double", "int64", "uint8"])
def test_a_fixed_batch_of_any_type_gets_copies(play, kind):
    model = f"g ({kind}[8,3] x) => (float[8,3] y) {{ y = Cast<to=1>(x) }}"
    assert play(model, ["c", "a", "b"], ["move"]) == [-1]


@pytest.mark.parametrize("shape", ["N,4", "2,N,4", "2,1,1,4", "4"])
def test_state_of_any_shape_is_carried(play, shape):
    model = SUMS.format(shape).replace("float[1,1] y", "float[] y")
    assert play(model, ["b"], ["out"], ticks=3, state={"h_in": "h_out"}) == [2, 4, 6]


def test_every_executor_plays_the_same(play):
    model, wiring = SUMS.format("N,4"), {"ticks": 5, "state": {"h_in": "h_out"}}
    assert [play(model, ["b"], ["out"], executor=one, **wiring) for one in ("thread", "process")] == [
        [2, 4, 6, 8, 10]
    ] * 2


def test_nan_is_never_applied_and_does_not_stay_in_the_state(play):
    model = SUMS.format("N,1").replace("h_out = Add(h_in, x)", "r = Sqrt(x)  h_out = Add(h_in, r)")
    model = model.replace("ReduceMax", "Identity")
    assert play(model, ["a"], ["out"], ticks=4, a=["-1", "4"], state={"h_in": "h_out"}) == [1, 1, 2, 4]
    assert play.report["brains"]["net"]["errors"] == 1


def test_nan_among_scores_or_sensors_picks_nothing(play):
    scores = "g (float[N,3] x) => (float[N,3] y) { y = Sqrt(x) }"
    assert play(scores, ["a", "b", "c"], ["move"], ticks=3, a=["-1", "9"]) == [1, 1, -1]
    hidden = "g (float[N,3] x) => (int64[N,1] y) { y = ArgMax<axis=1>(x) }"
    assert play(hidden, ["c", "b", "a"], ["move"], ticks=2, a=["nan"]) == [-1, -1]
    assert 'the sensor "a" is NaN' in str(play.report["brains"]["net"]).replace("\\", "")


def test_a_model_that_never_returns_is_stopped_even_inline(tmp_path):
    endless = """<ir_version: 8, opset_import: ["": 17]> g (float[1] x) => (float[1] y) <float[1] zero = {0}> {
        go = Greater(x, zero)
        y = Loop("", go, x) <body = b (int64 i, bool[1] on, float[1] v) => (bool[1] still, float[1] w) {
            still = Identity(on)  w = Identity(v) }> }"""
    onnx.save(onnx.parser.parse_model(endless), tmp_path / "m.onnx")
    brain, number = Onnx(model=tmp_path / "m.onnx"), StateField("a", float, example=0.0)
    brain.context = Context(sensors={"a": number}, actuators={"a": number}, limit_seconds=1)
    brain.setup()
    brain.reset(0)
    assert brain.think(Percept(0, {"a": -2.0})).set == {"a": -2.0}
    with pytest.raises(WorkerError, match="did not return"):
        brain.think(Percept(1, {"a": 1.0}))


def test_a_masks_minus_infinity_is_a_score(play):
    assert play("g (float[N,3] x) => (float[N,3] y) { y = Log(x) }", ["tick", "b", "a"], ["move"]) == [0]


def test_an_index_out_of_range_says_how_to_mean_the_value(play):
    with pytest.raises(RunError, match="decode: value"):
        play(answers("int64", [-1]), ["a"], ["move"])


@pytest.mark.parametrize(
    ("model", "sensors", "settings", "message"),
    [
        (echo("batch,7"), ["a", "b"], {}, r"\[batch, 7\].*\[1, 2\]"),
        (echo("N,3,2"), ["grid"], {}, r"\[N, 3, 2\].*\[1, 2, 3\]"),
        (echo("N,20,2"), ["a", "b"], {}, r"\[N, 20, 2\].*\[1, 2\].*window: 20"),
        (echo("N,20,2"), ["a", "b"], {"window": 3}, r"\[N, 20, 2\].*\[1, 3, 2\]"),
        (echo("unk,2"), ["a", "b"], {"window": 3}, r"\[unk, 2\].*\[1, 3, 2\]"),
        (echo("N,2,3"), ["a", "b"], {"window": 3}, "time: last"),
        (echo("N,2"), ["a", "b"], {}, r'output "y" has the shape \[1, 2\].*\[1, 1\] or \[1, 3\]'),
        (echo("N,3"), ["a"], {"inputs": {"x": [1, 1]}}, r"\[N, 3\].*constant has \[2\]"),
        (echo("N,1"), ["a"], {"inputs": {"X": ["a"]}}, 'no input "X"; did you mean "x"'),
        (echo("N,1"), ["a"], {"inputs": {"x": ["aa"]}}, 'no sensor "aa"; did you mean "a"'),
        (echo("N,1"), ["a"], {"outputs": {"y": ["mov"]}}, 'no actuator "mov"'),
        (echo("N,1"), ["a"], {"outputs": {"y": {"actuators": "move", "thresholds": 0}}}, "2 thresholds"),
        (UNITY, ["a"], {"inputs": {"obs_0": ["a"]}}, r'nothing feeds.*"action_masks" \[batch, 3\]'),
        (
            SUMS.format("N,4"),
            ["a"],
            {"state": {"h_in": "y"}, "outputs": {"y": "move"}},
            r"\[1, 4\].*\[1, 1\]",
        ),
        (None, ["a"], {}, "no model file"),
        (answers("float", [1] * 4), ["a"], {}, r'\[1, 4\].*pick: "0:1".*chunk: true'),
        (echo("N,1"), ["a"], {"outputs": {"y": {"actuators": "move", "pick": 1}}}, "among 0 to 0"),
        (echo("N,1"), ["a"], {"outputs": {"y": {"actuators": "move", "pick": "0:9"}}}, "among 0 to 0"),
        (echo("N,1"), ["a"], {"outputs": {"y": {"actuators": "move", "pick": "0-1"}}}, "a slice such as"),
        (echo("N,1"), ["a"], {"outputs": {"y": [{"actuators": "move"}] * 2}}, "written twice"),
    ],
)
def test_a_mismatch_is_refused_before_the_first_tick(play, model, sensors, settings, message):
    with pytest.raises(InputError, match=message):
        play(model, sensors, ["move"], ticks=0, **settings)


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n", b"PK\x03\x04" * 9])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    (tmp_path / "broken.onnx").write_bytes(content)
    with pytest.raises(InputError, match=r"broken\.onnx is not an ONNX model"):
        open_session(tmp_path / "broken.onnx")


def test_cuda_is_really_used_or_refused(play, capfd):
    try:
        play(answers("float", [1]), ["a"], ["out"], device="cuda")
    except InputError as error:
        assert "CUDA provider does not start" in str(error)
        assert "no reason given" not in str(error)
        assert "onnxruntime:Default" not in str(error)
    else:
        assert play.report["brains"]["net"]["findings"] == {"provider": "CUDAExecutionProvider"}
    assert capfd.readouterr() == ("", "")


def export(file, location, weights):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[N,1] x) => (float[N,3] y) { y = Mul(x, w) }'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(numpy.float32([weights]), "w"))
    model.metadata_props.add(key="location", value="b.yaml")
    onnx.save(model, file, save_as_external_data=True, location=location, size_threshold=0)


@pytest.mark.parametrize("location", ["m.onnx.data", "./m.data", "weights/é.bin"])
def test_a_new_export_over_the_weights_file_leaves_an_open_model_as_it_was(tmp_path, location):
    (tmp_path / "weights").mkdir()
    export(tmp_path / "m.onnx", location, [1, 2, 3])
    session = open_session(tmp_path / "m.onnx")
    (tmp_path / location).write_bytes(bytes(12))
    assert session.run(None, {"x": numpy.float32([[1]])})[0].tolist() == [[1, 2, 3]]


def test_a_missing_weights_file_is_named_without_a_place_in_onnxruntimes_source(tmp_path):
    export(tmp_path / "m.onnx", "m (1).data", [1, 2, 3])
    (tmp_path / "m (1).data").unlink()
    with pytest.raises(InputError, match=r"m \(1\)\.data") as refusal:
        open_session(tmp_path / "m.onnx")
    assert ".cc:" not in str(refusal.value)


@given(st.integers(0, 10_000), st.integers(0, 255))
def test_a_damaged_model_is_read_or_refused_by_name(tmp_path_factory, place, byte):
    file = tmp_path_factory.mktemp("damaged") / "m.onnx"
    export(file, "m.data", [1, 2, 3])
    content = bytearray(file.read_bytes())
    content[place % len(content)] = byte
    file.write_bytes(content)
    try:
        assert read_model(file).content == content
    except InputError as error:
        assert str(file.parent) in str(error)


def test_a_model_reaches_no_file_outside_its_folder(tmp_path):
    (file := tmp_path / "in" / "m.onnx").parent.mkdir()
    export(file, "xx_w.data", [1, 2, 3])
    file.with_name("xx_w.data").rename(tmp_path / "w.data")
    file.write_bytes(file.read_bytes().replace(b"xx_w.data", b"../w.data"))
    with pytest.raises(InputError, match=r"w\.data.*outside its folder"):
        open_session(file)


def test_weights_in_a_file_of_their_own_go_along_with_a_copy(tmp_path, cli):
    export(tmp_path / "m.onnx", "m.onnx.data", [0, 0, 1])
    (tmp_path / "b.yaml").write_text(
        "{type: onnx, model: m.onnx, sensors: [ball.arrival], actuators: [left.move]}"
    )
    cli("new", "copy", "--from", "pong", "--brain", "left=b.yaml")
    assert [file.name for file in (tmp_path / "copy").rglob("*.data")] == ["m.onnx.data"]
    assert list(read_model(tmp_path / "m.onnx").weights) == ["m.onnx.data"]


def test_an_idle_session_has_no_threads_and_telemetry_is_off_before_the_import(tmp_path, play):
    play(answers("float", [1]), ["a"], ["out"])
    script = """if True:
        import os, pathlib, sys, psutil
        from loopengine.brains.onnx.session import open_session
        import loopengine.brains.onnx.policy
        assert "onnxruntime" not in sys.modules
        sessions = [open_session(pathlib.Path(sys.argv[1]))]
        threads = psutil.Process().num_threads()
        sessions += [open_session(pathlib.Path(sys.argv[1])) for _ in range(4)]
        assert psutil.Process().num_threads() == threads
        assert "ml_dtypes" not in sys.modules
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    """
    unset = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", script, next(tmp_path.glob("*.onnx"))], env=unset, check=True)


@given(
    st.lists(st.sampled_from([1, 2, 3, 6, None, "batch", "seq"]), min_size=1, max_size=5),
    st.lists(st.sampled_from([1, 2, 3, 6]), min_size=1, max_size=3),
)
def test_a_fit_keeps_every_number_and_every_fixed_axis(declared, core):
    if found := fit(declared, [tuple(core)], core[0]):
        shape = found.fill(numpy.zeros(core)).shape
        assert math.prod(shape) == math.prod(core) * found.batch
        assert all(got == dim for got, dim in zip(shape, declared, strict=True) if isinstance(dim, int))
