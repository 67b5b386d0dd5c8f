import numpy as np
import pytest

import loopengine
from loopengine import Circle, InputError, Line, Percept, load_scene
from loopengine.brains.twin.card import SHIPPED
from loopengine.brains.twin.logs.folder import read_logs
from loopengine.brains.twin.logs.spans import rally_breaks
from loopengine.brains.twin.playing.brain import Twin
from loopengine.brains.twin.playing.models import open_models
from loopengine.brains.twin.scoring.report import summarise
from loopengine.brains.twin.scoring.run import run_scoring
from loopengine.plugin import context_for

OUTAGE = "net.clients.left.link.outages=[{at_ms: 1000, for_ms: 1500}]"


@pytest.fixture(scope="module")
def percepts(logs, layout):
    rows = next(read_logs(logs, layout)).rows.tolist()
    return [Percept(tick, dict(zip(layout.columns, row, strict=True))) for tick, row in enumerate(rows)]


def twin(preset="lstm", slot="left", seed=1, **settings):
    """It always imitates, and needs only the logged paths."""
    scene = load_scene("pong", brain={slot: {"preset": preset, "fair": False, "returned": None} | settings})
    brain = Twin.create(scene.brains[slot].settings, context=context_for(scene, slot))
    brain.setup()
    brain.reset(seed)
    return brain


def play(brain, percepts, absent=True):
    return [brain.observe(percept) or (brain.think(percept).set if absent else None) for percept in percepts]


def count_calls(monkeypatch):
    model, batches = open_models(SHIPPED / "pong").behaviour, []
    predict = model.predict
    monkeypatch.setattr(
        model, "predict", lambda rows, *rest: batches.append(len(rows)) or predict(rows, *rest)
    )
    return batches


def test_single_lost_packets_repeat_the_input_and_cost_no_inference(percepts, monkeypatch):
    brain, batches = twin(), count_calls(monkeypatch)
    for percept in percepts[:600]:
        assert play(brain, [percept], percept.tick % 7 == 0)[0] in (None, {"move": percept["left.move"]})
    assert not batches


def test_rooms_share_one_batch_and_answer_as_they_would_alone(percepts, monkeypatch):
    def rooms():
        brains = [twin(slot=("left", "right")[room % 2], seed=room) for room in range(6)]
        for room, brain in enumerate(brains):
            play(brain, percepts[: 100 + 90 * room], False)
        return [(brain, percepts[100 + 90 * room :][:120]) for room, brain in enumerate(brains)]

    alone = [play(brain, seen) for brain, seen in rooms()]
    batches, together = count_calls(monkeypatch), rooms()
    ticks = [[play(brain, [seen[tick]])[0] for brain, seen in together] for tick in range(120)]
    assert [list(room) for room in zip(*ticks, strict=True)] == alone
    assert max(batches[:2]) >= 6


@pytest.mark.parametrize(("preset", "fair"), [("lstm", False), ("lstm", True), ("takeover", False)])
def test_a_rewind_leaves_no_trace(percepts, preset, fair):
    straight, rewound = twin(preset, fair=fair), twin(preset, fair=fair)
    answers = []
    for start in range(0, 900, 10):
        absent, before = start % 300 >= 150, rewound.snapshot()
        for wrong in (percepts[1400:1410], percepts[start : start + 10]):
            play(rewound, [Percept(start + i, percept) for i, percept in enumerate(wrong)])
            rewound.restore(before)
        answers.append([play(brain, percepts[start : start + 10], absent) for brain in (straight, rewound)])
    assert all(ours == theirs for ours, theirs in answers)
    assert {
        writes["left.move" if preset == "takeover" else "move"]
        for ours, _ in answers
        for writes in ours
        if writes
    } == {-1, 0, 1}


def test_one_step_predictions_match_the_game(logs, layout):
    rows = next(read_logs(logs, layout)).rows
    models = open_models(SHIPPED / "pong")
    right = np.abs(models.step(models.paired(rows)[None], {})[0][0] - rows[1:, :16]) < 1e-3
    goals = rally_breaks(layout, rows)
    assert right[~goals].mean(0).min() > 0.99
    assert goals.any() and right[goals][:, layout.places(layout.rally)].mean() > 0.7


def test_it_decides_alike_under_each_executor():
    def checksum(change):
        outage = "net.clients.left.link.outages=[{at_ms: 4000, for_ms: 9000}]"
        return loopengine.run("pong-net", set=[outage, change], fast=True, view="none", ticks=280)["checksum"]

    sums = {checksum(f"brains.left.fallback.executor={kind}") for kind in ("inline", "thread", "process")}
    assert len(sums) == 1 and checksum("brains.left.fallback=repeat") not in sums


def test_ticks_that_come_again_with_no_restore_replace_the_old_ones(percepts):
    straight, rewound = twin(), twin()
    play(straight, percepts[:61], False)
    play(rewound, percepts[:61], False)
    play(rewound, [Percept(61 + i, percept) for i, percept in enumerate(percepts[20:30])])
    assert play(rewound, percepts[61:200]) == play(straight, percepts[61:200])


def test_working_ahead_of_a_covered_slot_is_no_outage(percepts, monkeypatch):
    ahead, fresh, batches = twin(), twin(), count_calls(monkeypatch)
    ahead.request.ahead = True
    play(ahead, percepts[:300])
    assert not batches
    ahead.request.ahead = False
    play(fresh, percepts[:300], False)
    assert play(ahead, percepts[300:400]) == play(fresh, percepts[300:400])


def test_a_takeover_moves_the_ball_on_and_hands_back_without_a_jump(tmp_path):
    from loopengine.recording.replay import open_replay

    changes = [OUTAGE, "brains.left.fallback=takeover"]
    loopengine.run("pong-net", set=changes, fast=True, view="none", ticks=200, record=tmp_path / "a.rec")
    replay, written, steps, x = open_replay(tmp_path / "a.rec"), 0, [], 0.0
    for _, decisions in replay.play():
        written += "left" in decisions and "ball.position.x" in decisions["left"].set
        state = replay.world.game.state
        steps += [abs(state.ball.position.x - x)] if state.ball.position.x else []
        x = state.ball.position.x
    assert written > 50 and max(steps) < 0.13 and np.median(steps) == pytest.approx(0.064, abs=1e-3)


def test_it_lets_go_of_a_reported_position(percepts):
    actuators = ["left.move", "left.reported"]
    assert play(twin(actuators=actuators), percepts[:1])[0]["left.reported"] is None


def test_paths_are_drawn_only_in_an_outage_and_change_no_decision(percepts):
    brain, unseen = twin(), twin()
    for one in (brain, unseen):
        play(one, percepts[:10], False)
    assert not brain.overlay()
    for percept in percepts[10:30]:
        assert play(brain, [percept]) == play(unseen, [percept])
        shapes = brain.overlay()
    lines, rollout = (
        [s for s in shapes if isinstance(s, Line)],
        [s for s in shapes if isinstance(s, Circle)][-3],
    )
    assert len(lines) == 19
    assert (rollout.x, rollout.y) == pytest.approx(list(percepts[30].values())[:2], abs=1e-3)


@pytest.mark.parametrize("change", ["game.ball_speed=2", "tick_rate=60", "game.bounce=aimed"])
def test_models_are_refused_on_a_game_that_they_do_not_fit(change):
    with pytest.raises(InputError, match=rf"{change.partition('=')[0]}.*predictor train"):
        loopengine.run(
            "pong", brain=["left=lstm"], set=["game.points=3", change], fast=True, view="none", ticks=1
        )


def test_ticks_that_a_client_never_saw_are_filled_in(percepts):
    whole, gappy = twin(), twin()
    play(whole, percepts[:601], False)
    play(gappy, percepts[:601:3], False)
    paths = [np.cumsum([writes["move"] for writes in play(one, percepts[601:611])]) for one in (whole, gappy)]
    assert gappy.snapshot()[0][0][1] == whole.snapshot()[0][0][1]
    assert np.abs(paths[0] - paths[1]).max() <= 4


@pytest.mark.parametrize("folder", ["models-v1", "models-v2"])
def test_stored_models_of_each_version_still_stand_in(logs, samples, folder):
    errors = summarise(run_scoring(logs, samples.with_name(folder), count=60))["paddle_mae"]["1000"]
    assert errors.pop("lstm") < 0.7 * min(errors.values())
