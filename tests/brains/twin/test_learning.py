"""The twin learns the player at hand, and falls back on a simple stand-in where that is better."""

import numpy as np
import pytest

from loopengine import Decision, build_engine, load_scene
from loopengine.brains.scripted.players.families import FAMILIES, TRAINED
from loopengine.brains.twin.card import SHIPPED
from loopengine.brains.twin.logs.folder import read_logs
from loopengine.brains.twin.logs.recording import record
from loopengine.brains.twin.playing.behaviour import rows_seen
from loopengine.brains.twin.playing.history import History
from loopengine.brains.twin.playing.learning import BlockLearner
from loopengine.brains.twin.playing.models import open_models
from loopengine.brains.twin.playing.simple import NETWORK
from loopengine.plugin import LogSource, Slot


@pytest.fixture(scope="module")
def models():
    return open_models(SHIPPED / "pong")


def watched(models, rows, absent=False):
    history = History(models, 0)
    for row in rows.tolist():
        if absent and history.rows:
            history.mark_absent()
        history.add(row)
    return history


def test_a_minute_of_a_strange_players_own_play_lowers_the_error(models, layout, tmp_path):
    player = {"preset": "player", "family": "feinting", "style": 3}
    record(load_scene("pong", seed=5, brain={"left": player, "right": "goal"}), 40_000, tmp_path, workers=1)
    rows, knots = max((s.rows for s in read_logs(tmp_path, layout)), key=len), models.coding.knots
    starts = np.arange(3000, len(rows) - 101, 7)
    seen = rows[starts[:, None] + np.arange(1 - rows_seen(models.coding), 1)]
    truth = rows[starts[:, None] + knots, 5] - rows[starts, 5, None]
    learned, unknown = (
        np.abs(models.behaviour.predict(seen, [0] * len(seen), [fit] * len(seen))[..., 0] - truth).mean()
        for fit in (watched(models, rows[:3000]).block.knowledge.fit, models.behaviour.unknown)
    )
    assert learned < 0.6 * unknown


def test_a_stand_ins_play_is_never_learned(models, logs, layout):
    known = watched(models, next(read_logs(logs, layout)).rows, absent=True).block.knowledge
    assert known.fit is models.behaviour.unknown and not known.score.counts.any()


def test_a_simple_stand_in_takes_over_where_it_is_better(models, logs, layout):
    rows = next(read_logs(logs, layout)).rows
    assert (watched(models, rows).block.knowledge.winners[6:] == NETWORK).all()
    still, mirror = rows.copy(), rows.copy()
    still[:, [5, 7, 16]] = 0
    assert NETWORK not in watched(models, still).block.knowledge.winners
    mirror[1:, [5, 7, 16]] = rows[:-1, [9, 11, 17]]
    chased = watched(models, mirror).block.knowledge.chased
    assert models.simple.targets[0][chased] == layout.places(["right.position.y"])


@pytest.mark.parametrize("name", sorted(FAMILIES.keys() - TRAINED.keys()))
def test_each_held_out_family_has_a_habit_that_training_lacks(name):
    trained = {habit for family in TRAINED.values() for habits in family for habit in habits}
    assert any(trained.isdisjoint(habits) for habits in FAMILIES[name])


def test_the_races_twin_steers_continuously_and_keeps_the_car_on_the_track():
    log, steering, offsets = LogSource(), set(), []
    scene = load_scene("race", set={"brains.red.fallback": "lstm"})
    makers = {"red": lambda spec, world, mode: Slot(spec.untimed(), world, mode, log)}
    with (
        build_engine(scene, virtual=True, makers=makers) as engine,
        build_engine(load_scene("race"), virtual=True, world=engine.world) as client,
    ):
        for tick in range(300):
            own = client.gather().get("red")
            log.entries = {tick: own and Decision(own.set)}
            engine.tick()
        log.entries, start = {}, engine.world.game.state.red.progress
        for _ in range(200):
            engine.tick()
            car = engine.world.game.state.red
            steering.add(car.steer)
            offsets.append(abs(car.offset))
    assert len(steering) > 100 and max(offsets) < 5.5 and car.progress - start > 50


def test_players_that_are_learned_in_one_batch_come_out_as_each_does_alone(models, logs, layout):
    rows = next(read_logs(logs, layout)).rows.tolist()

    def learned(learner):
        histories = [History(models, number % 2, learner=learner) for number in range(7)]
        for tick in range(600):
            for number, history in enumerate(histories):
                if tick and (number == 2 or tick % 200 < 20 * number):
                    history.mark_absent()
                history.add(rows[37 * number + tick])
        return [history.block.knowledge for history in histories]

    for together, alone in zip(learned(BlockLearner(models)), learned(None), strict=True):
        assert together.fit.steps == alone.fit.steps
        assert np.allclose(together.fit.solution.weights, alone.fit.solution.weights, atol=1e-3)
        assert np.allclose(together.score.errors, alone.score.errors, rtol=1e-3, atol=1e-4)
