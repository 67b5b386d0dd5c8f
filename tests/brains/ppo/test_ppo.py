import sys

import numpy
import pytest
import typer

import loopengine
from loopengine.brains.ppo.train import main


@pytest.mark.parametrize(("side", "other"), [("left", "right"), ("right", "left")])
def test_the_shipped_player_beats_a_bot_from_either_side(side, other):
    report = loopengine.run("pong", brain={side: "ppo"}, set={"game.points": 3}, fast=True, view="none")
    assert report["result"][side] > report["result"][other]


def test_training_without_its_extra_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(typer.Exit):
        main(tmp_path / "m.onnx")
    assert 'pip install ".[train]"' in capsys.readouterr().err


@pytest.fixture(scope="module")
def training():
    pytest.importorskip("stable_baselines3")
    from loopengine.brains.ppo import learning

    return learning


def test_the_preset_senses_and_acts_as_in_training(training):
    scene = loopengine.load_scene("pong", brain={"left": "ppo"})
    slot = scene.brains["left"].slot
    assert slot.trigger.every == training.TICKS_A_STEP
    assert tuple(sensor.name for sensor in slot.sensors) == training.INPUTS
    assert tuple(sensor.name for sensor in scene.sections["env"].sensors) == training.INPUTS


def test_the_export_chooses_as_the_trained_policy_does_on_both_sides(training):
    import onnxruntime

    model = training.train(steps=1, seed=0)
    session = onnxruntime.InferenceSession(training.export(model), providers=["CPUExecutionProvider"])
    space = model.observation_space
    observations = numpy.random.default_rng(0).uniform(space.low, space.high, (50, 8)).astype(numpy.float32)
    mirrored = observations * numpy.float32([-1, 1, 1, -1, 1, -1, 1, 1])
    chosen, _ = model.predict(observations, deterministic=True)
    assert len(set(chosen)) > 1
    for given in (observations, mirrored):
        assert session.run(None, {"observation": given})[0].argmax(axis=1).tolist() == chosen.tolist()
