import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loopengine
from loopengine import InputError, load_scene
from loopengine.brains.twin.card import SHIPPED
from loopengine.brains.twin.logs.recording import record
from loopengine.brains.twin.scoring.report import summarise
from loopengine.brains.twin.scoring.run import run_scoring
from loopengine.brains.twin.training.regimes import find_regimes


@pytest.fixture
def training():
    pytest.importorskip("torch").set_num_threads(1)
    return pytest.importorskip("loopengine.brains.twin.training.pipeline")


@settings(max_examples=10)
@given(st.floats(0.05, 0.2), st.floats(0.5, 0.9))
def test_steady_motion_and_a_bounce_are_found_in_the_rows(dt, wall):
    x, speed = np.random.default_rng(0).uniform([[0], [0.5]], [[wall], [1]], (2, 3000))
    after = np.where(x + speed * dt > wall, 2 * wall - x - speed * dt, x + speed * dt)
    found = find_regimes(np.stack([x, speed], 1).astype("f4"), after[:, None].astype("f4"), [0], [0, 1])
    rules = np.hstack([found.weight[0], found.bias[0, :, None]])[found.used[0]]
    assert rules == pytest.approx(np.array([[1, dt, 0], [-1, -dt, 2 * wall]]), abs=2e-3)


def test_a_users_game_goes_from_play_to_a_fallback(training, cart, tmp_path):
    logs, models = tmp_path / "logs", tmp_path / "models"
    record(load_scene(cart), 3000, logs, workers=1)
    with pytest.raises(InputError, match=r"made for Pong, not Cart.*predictor train"):
        run_scoring(logs)
    training.train([logs], models, training.TrainingOptions(epochs=3, device="cpu"))
    with pytest.raises(InputError, match="--scene"):
        run_scoring(logs, models)
    report = summarise(run_scoring(logs, models, scene=str(cart), count=30))
    assert report["ball_mae"]["200"]["reference"] is None and "follow" not in report["paddle_mae"]["200"]
    assert report["ball_mae_true_paddles"]["1000"]["twin"] < report["ball_mae"]["1000"]["dead_reckoning"] / 5
    assert report["paddle_mae"]["1000"]["lstm"] < 1.1 * report["paddle_mae"]["1000"]["repeat"]
    for preset in ("lstm.yaml", "takeover.yaml"):
        run = loopengine.run(cart, brain={"driver": models / preset}, fast=True, view="none", ticks=100)
        assert (run["brains"]["driver"]["decisions"], run["brains"]["driver"]["errors"]) == (100, 0)
    with pytest.raises(InputError, match="--force"):
        training.train([logs], models, training.TrainingOptions())


def test_an_interrupted_training_resumes_to_the_same_network(training, logs, tmp_path):
    def train(out, progress=lambda *_: None, **options):
        chosen = training.TrainingOptions("reference", epochs=2, device="cpu", rates=[20], **options)
        return training.train([logs], tmp_path / out, chosen, progress)["networks"]["reference-20"]

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("broken", interrupt)
    with pytest.raises(InputError, match="--resume"):
        train("broken")
    with pytest.raises(InputError, match="--seed 0"):
        train("broken", resume=True, seed=1)
    epochs = []
    resumed, whole = (
        train("broken", lambda _, epoch, *rest: epochs.append(epoch), resume=True),
        train("whole"),
    )
    assert epochs == [2] and resumed["test_loss"] == pytest.approx(whole["test_loss"], rel=1e-5)
    # PyTorch keeps two biases for each gate, where the thesis' Keras keeps one.
    assert whole["parameters"] - 3 * 4 * 50 == 53_612


def test_training_stops_when_the_validation_loss_does_not_fall(training, logs, tmp_path, monkeypatch):
    monkeypatch.setattr("loopengine.brains.twin.training.trainer.PATIENCE", 1)
    monkeypatch.setattr(training.ReferenceLoss, "rate", 0.0)
    report = training.train([logs], tmp_path, training.TrainingOptions("reference", device="cpu", rates=[50]))
    assert report["networks"]["reference-50"]["epochs"] == 2


def test_an_export_that_froze_the_batch_size_is_caught(training):
    import torch

    class Frozen(torch.nn.Module):
        mean = torch.zeros(2)

        def forward(self, window):
            return window[:, -1] / len(window)

    with pytest.raises(loopengine.RunError, match="differs from PyTorch's at batch size 1"):
        training.Exporter(torch.ones(5, 2)).reference("frozen", Frozen())


@pytest.mark.parametrize("folder", ["logs", "models"])
def test_a_rebuild_never_takes_a_users_folders_for_its_own(training, tmp_path, folder):
    rebuild = pytest.importorskip("loopengine.brains.twin.training.rebuilding").rebuild
    (tmp_path / "pong" / folder).mkdir(parents=True)
    with pytest.raises(InputError, match="not from a rebuild"):
        rebuild(tmp_path, False, print)


def test_a_small_rebuild_installs_twins_that_play_and_is_not_done_twice(training, tmp_path, monkeypatch):
    rebuilding = pytest.importorskip("loopengine.brains.twin.training.rebuilding")
    work, shipped, rows = tmp_path / "work", tmp_path / "shipped", 1500
    for folder in (work, *(shipped / game for game in rebuilding.RECIPES)):
        folder.mkdir(parents=True)
    for game, recipe in list(rebuilding.RECIPES.items()):
        monkeypatch.setitem(rebuilding.RECIPES, game, rebuilding.Recipe(rows, 1, 1, recipe.players))
    monkeypatch.setitem(training.EPOCHS, "reference", 1)
    # PPO's training has a test of its own, so here it counts as done.
    ppo = shipped / rebuilding.PPO.name
    (work / ppo.name).write_bytes(rebuilding.PPO.read_bytes())
    changes = {"SHARD_ROWS": rows, "LONGEST_MATCH": 300, "SHIPPED": shipped, "PPO": ppo}
    for name, value in changes.items():
        monkeypatch.setattr(rebuilding, name, value)

    rebuilding.rebuild(work, False, lambda *_: None)
    rebuilding.rebuild(work, True, lambda task, *_: pytest.fail(f"{task} was done again"))

    assert ppo.exists()
    for game, slot in (("pong", "left"), ("race", "red")):
        assert {file.name for file in (shipped / game).iterdir()} == {
            file.name for file in (SHIPPED / game).iterdir()
        }
        twin = {"preset": "lstm", "models": shipped / game, "fair": False}
        report = loopengine.run(game, brain={slot: twin}, fast=True, view="none", ticks=20)["brains"][slot]
        assert (report["decisions"], report["errors"]) == (20, 0)
