import numpy as np
import pytest

from loopengine.brains.twin.logs.folder import read_logs
from loopengine.brains.twin.scoring.report import summarise
from loopengine.brains.twin.scoring.run import HORIZONS, run_scoring


def test_scores_rank_the_twin_first_and_treat_a_users_fallback_alike(logs, tmp_path, monkeypatch):
    monkeypatch.setattr("loopengine.brains.twin.scoring.run._BATCH", 50)
    (tmp_path / "mine.yaml").write_text("preset: lstm\n")
    report = summarise(run_scoring(logs, None, {"mine": str(tmp_path / "mine.yaml")}, count=80))
    assert list(report["paddle_mae"]) == list(report["ball_mae"]) == [str(ms) for ms in HORIZONS]
    paddle, ball = report["paddle_mae"]["1000"], report["ball_mae_true_paddles"]["1000"]
    assert (
        paddle["mine"]
        == paddle["lstm"]
        < 0.6 * min(paddle[n] for n in ("repeat", "decay", "idle", "follow", "goal"))
    )
    assert ball["twin"] < ball["reference"] < ball["dead_reckoning"]
    assert report["ball_mae"]["1000"]["twin"] < report["ball_mae"]["1000"]["physics"]
    gain = report["paddle_mae_minus_lstm"]["1000"]["idle"]
    assert 0 < gain["low"] < gain["mean"] == pytest.approx(paddle["idle"] - paddle["lstm"], abs=1e-4)


def test_a_baselines_score_is_what_the_logs_give_by_hand(logs, layout):
    scoring = run_scoring(logs, count=60)
    gaps = [
        np.diff(scoring.segments[o.segment].rows[[o.row, o.row + min(25, o.in_rally)], 5 + 4 * o.seat])
        for o in scoring.outages
        if o.logged >= 25 or o.logged > o.in_rally
    ]
    assert any(o.in_rally < min(25, o.logged) for o in scoring.outages)
    assert summarise(scoring)["paddle_mae"]["500"]["idle"] == pytest.approx(np.abs(gaps).mean(), abs=1e-4)


def test_score_writes_its_report_once(cli, logs, tmp_path):
    arguments = "predictor", "score", logs, "--outages", 10, "--out", "report", "--json"
    errors = cli(*arguments).json["errors"]["500"]["reference"]["ball.position.x"]
    assert errors["mae"] <= errors["rmse"] == pytest.approx(errors["mse"] ** 0.5, rel=1e-4)
    assert (tmp_path / "report" / "score.html").read_text().count("<img") == 2
    assert "--force" in cli(*arguments, status=2).stderr


def test_a_file_in_the_way_of_the_report_is_refused_before_any_work(cli, tmp_path):
    (tmp_path / "notes").touch()
    assert "notes" in cli("predictor", "score", "no-logs", "--out", "notes/report", status=2).stderr


@pytest.mark.parametrize(("beyond", "told"), [(0, False), (1, True)])
def test_score_says_when_it_leaves_rows_out(logs, layout, monkeypatch, beyond, told):
    rows = sum(len(segment.rows) for segment in read_logs(logs, layout))
    monkeypatch.setattr("loopengine.brains.twin.scoring.run.MAX_ROWS", rows - beyond)
    scoring = run_scoring(logs, count=2)
    assert sum(len(segment.rows) for segment in scoring.segments) == rows - beyond
    assert any("Only the first" in note for note in scoring.notes) == told
