import numpy as np
import pytest

import loopengine
from loopengine import Circle, InputError, Line, Percept, build_engine, load_scene
from loopengine.brains.twin.logs.folder import read_logs
from loopengine.brains.twin.logs.spans import rally_breaks
from loopengine.brains.twin.playing.brain import Twin
from loopengine.brains.twin.playing.models import open_models
from loopengine.plugin import context_for

OUTAGE = "net.clients.left.link.outages=[{at_ms: 1000, for_ms: 1500}]"


@pytest.fixture(scope="module")
def percepts(logs, layout):
    rows = next(read_logs(logs, layout)).rows.tolist()
    return [Percept(tick, dict(zip(layout.columns, row, strict=True))) for tick, row in enumerate(rows)]


def twin(preset="lstm", slot="left", seed=1):
    scene = load_scene("pong", brain={slot: preset})
    brain = Twin.create(scene.brains[slot].settings, context=context_for(scene, slot))
    brain.setup()
    brain.reset(seed)
    return brain


def play(brain, percepts, absent=True):
    return [brain.observe(percept) or (brain.think(percept).set if absent else None) for percept in percepts]


def count_calls(monkeypatch):
    intent, batches = open_models(None).intent, []
    run = intent.run
    monkeypatch.setattr(intent, "run", lambda feeds: batches.append(len(feeds["seat"])) or run(feeds))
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


@pytest.mark.parametrize("preset", ["lstm", "takeover"])
def test_a_rewind_leaves_no_trace(percepts, preset):
    straight, rewound = twin(preset), twin(preset)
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
    models = open_models(None)
    right = np.abs(models.step(models.paired(rows)[None], {})[0][0] - rows[1:, :16]) < 1e-3
    goals = rally_breaks(layout, rows)
    assert right[~goals].mean(0).min() > 0.99
    assert goals.any() and right[goals][:, layout.places(layout.rally)].mean() > 0.7


def test_it_loses_rallies_as_often_as_the_player_that_it_stands_in_for():
    scene = load_scene("pong", brain={"left": "lstm"}, set={"game.points": 1000})
    losses = []
    for record in (0, 20):
        with build_engine(scene, virtual=True) as engine:
            engine.world.tick, engine.world.game.state.score.right = 5000, record
            for _ in range(5000):
                engine.tick()
            losses.append(engine.world.game.state.score.right - record)
    assert losses[0] <= 8 and losses[1] >= 12


def test_it_decides_alike_under_each_executor():
    def checksum(change):
        outage = "net.clients.left.link.outages=[{at_ms: 1000, for_ms: 9000}]"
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
    assert play(twin({"preset": "lstm", "actuators": actuators}), percepts[:1])[0]["left.reported"] is None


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


def test_stored_models_of_version_1_still_stand_in(samples):
    changes = {
        "brains.left.fallback.models": str(samples.with_name("models-v1")),
        "net.clients.left.link.outages": [{"at_ms": 1000, "for_ms": 1500}],
    }
    report = loopengine.run("pong-net", set=changes, fast=True, view="none", ticks=150)
    fallback = report["brains"]["left"]["fallback"]
    assert fallback["decisions"] > 50 and not fallback["errors"]
