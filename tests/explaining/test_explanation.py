import collections
import random
from pathlib import Path

import msgspec
import pytest

import loopengine
from loopengine import InputError, explain_tick
from loopengine.explaining.explanation import as_text
from loopengine.explaining.history import RunHistory
from loopengine.loop.request_log import abridged
from loopengine.recording.format import Recording
from loopengine.recording.recorder import Recorder

SAMPLES = Path(__file__).parents[1] / "recording" / "samples"
WINDOWS = [
    {"path": "noise", "window": 4, "every": 3},
    {"path": "x", "window": 6, "aggregate": "mean"},
    {"path": "tick", "static": True},
]


def requests(path):
    return list(RunHistory(Recording(path)).requests())


def all_text(path):
    recording = Recording(path)
    entries = [request.entry for request in requests(path)]
    return repr([recording.header, recording.swaps(), entries])


def test_the_request_that_made_a_ticks_move_comes_before_the_one_asked_on_it(walk):
    path, scene, _ = walk(20, latency_ticks=1)
    found = explain_tick(path, "a", 5, scene=scene)["requests"]
    assert [(one["asked"], one["landed"]) for one in found] == [(4, 5), (5, 6)]


@pytest.mark.parametrize(
    "slot",
    [
        {"sensors": WINDOWS},
        {"sensors": WINDOWS, "latency_ticks": 5, "anticipate": True, "model": True, "brain": "Chunky"},
        {"sensors": WINDOWS, "latency_ticks": {"choice": [2, 9]}, "anticipate": True, "in_flight": 3},
        {
            "each": "ants",
            "sensors": [{"path": "ants.{key}.x", "window": 3}, "noise"],
            "actuators": [{"path": "ants.{key}.push", "name": "push"}],
        },
    ],
)
def test_the_rebuilt_percept_is_the_one_that_the_brain_had(walk, slot):
    path, scene, report = walk(460, **slot)
    seen = {}
    for name, held in report["brains"]["a"]["findings"].items():
        seen |= held if isinstance(held, dict) else {name: held}
    assert len(seen) == len(requests(path)) == report["brains"]["a"]["requests"]
    for name in [*random.Random(1).sample(sorted(seen), 4), max(seen, key=lambda one: int(one.split()[1]))]:
        key, tick = name.split()
        explanation = explain_tick(path, "a" if key == "None" else f"a.{key}", int(tick), scene=scene)
        request = explanation["requests"][-1]
        assert [request["percept_tick"], request["percept"]] == seen[name]


@pytest.mark.parametrize(
    ("slot", "tick", "outcome", "landed", "cause"),
    [
        ({"latency_ticks": 4}, 4, "applied", 8, ""),
        ({"latency_ticks": 4, "valid_while": {"unchanged": "round"}}, 8, "stale", 10, "round had changed"),
        ({"latency_ticks": 4, "deadline": {"ms": 40}}, 0, "late", 3, "firm deadline of 40 ms"),
        ({"latency_ticks": 4, "deadline": {"ms": 40, "kind": "soft"}}, 0, "applied", 4, "soft deadline"),
        ({"latency_ticks": 30}, 30, "unfinished", 40, "the run ended first"),
        ({"brain": "Faulty"}, 9, "refused", 9, '"x" is not an actuator'),
    ],
)
def test_a_request_has_its_ticks_its_outcome_and_its_cause(walk, slot, tick, outcome, landed, cause):
    path, scene, _ = walk(**slot)
    request = explain_tick(path, "a", tick, scene=scene)["requests"][-1]
    assert (request["asked"], request["landed"], request["outcome"]) == (tick, landed, outcome)
    assert cause in request["cause"]
    if outcome != "unfinished":
        assert request["answer"] == {"set": {"x": 1} if outcome == "refused" else {"push": tick % 3}}


def test_the_counts_are_those_of_the_report(walk):
    path, _, report = walk(200, latency_ticks={"choice": [1, 6, 20]}, in_flight=4, deadline={"ms": 200})
    found, own = collections.Counter(one.entry.outcome for one in requests(path)), report["brains"]["a"]
    assert (found["applied"], found["stale"], found["late"]) == (own["landed"], own["stale"], own["missed"])
    assert found.total() == own["requests"] and found["stale"] and found["late"]


def test_a_chunk_is_shown_whole_and_each_tick_shows_its_step(walk):
    path, scene, _ = walk(brain="Chunky", trigger={"every": 10})
    found = explain_tick(path, "a", 13, scene=scene)
    assert found["decision"] == {"set": {"push": 3}}
    assert found["requests"][0]["answer"]["chunk"]["11"] == {"push": 1}


def test_a_failure_shows_the_outage_and_the_fallback_and_no_absolute_path(walk):
    path, scene, _ = walk(brain="Faulty", fallback={"type": "idle"})
    found = explain_tick(path, "a", 6, scene=scene)
    own, fallback = found["requests"]
    assert found["outage"] == [5, 7]
    assert (own["outcome"], own["cause"], own["answer"]) == ("failed", "<b>stuck</b> in walk.py", None)
    assert (fallback["brain"], fallback["fallback"], fallback["asked"]) == ("idle", True, 6)
    assert "games" not in all_text(path)
    assert len(explain_tick(path, "a", 7, scene=scene)["requests"]) == 1


def test_an_element_of_a_batch_gets_its_own_percept_and_writes(walk):
    actuators = [{"path": "ants.{key}.push", "name": "push"}]
    path, scene, _ = walk(brain="Swarm", each="ants", sensors=["ants.{key}.x"], actuators=actuators)
    (request,) = explain_tick(path, "a.1", 5, scene=scene)["requests"]
    assert (request["percept"], request["answer"]) == ({"ants.x": 110}, {"set": {"ants.1.push": 2}})
    (request,) = explain_tick(path, "a", 5, scene=scene)["requests"]
    assert request["percept"] == {"ants.x": {"0": 5, "1": 110, "2": 215}}
    assert "requests-0" in loopengine.inspect_recording(path, scene=scene).html


def test_a_swapped_brain_is_explained_with_its_own_sensors(tmp_path):
    from loopengine.loop.each import brain_slot

    scene, path = loopengine.load_scene("pong"), tmp_path / "a.rec"
    other = loopengine.load_scene(scene, set={"brains.left": {"type": "idle", "sensors": ["phase"]}}).brains[
        "left"
    ]
    with (
        loopengine.build_engine(scene, virtual=True) as engine,
        Recorder(path, scene, engine.world) as recorder,
    ):
        recorder.log_requests(engine.slots)
        engine.listeners.append(recorder.record)
        recorder.notes["players"] = {"left": 12.5}
        for tick in range(20):
            if tick == 10:
                engine.swap("left", brain_slot(other, engine.world, engine.mode))
            engine.tick()
    before, after = (explain_tick(path, "left", tick)["requests"][0] for tick in (9, 10))
    assert (before["brain"], after["brain"]) == ("bot", "idle")
    assert list(after["percept"]) == ["phase"] != list(before["percept"])
    assert Recording(path).notes == {"players": {"left": 12.5}}


def test_a_server_records_each_tick_once_with_its_outages_and_stand_ins(tmp_path):
    link = {"net.clients.left.up.outages": [{"at_ms": 1000, "for_ms": 600}], "net.link.delay_ms": 30}
    path = tmp_path / "a.rec"
    changes = link | {"brains.left.fallback": "follow", "brains.right.fallback": "follow"}
    loopengine.run("pong-net", view="none", fast=True, ticks=150, record=path, set=changes)
    left = [one for one in requests(path) if one.entry.slot == "left"]
    assert [one.asked for one in left if not one.entry.fallback] == list(range(150))
    missed = [one.asked for one in left if one.entry.outcome == "failed"]
    assert missed and missed == [one.asked for one in left if one.entry.fallback]
    found = explain_tick(path, "left", missed[-1])
    assert found["stand_in"] and found["outage"][1] == missed[-1] + 1
    assert "no valid input came in time" in as_text(found)


@pytest.mark.parametrize(("name", "slot"), [("pong-aimed", "left"), ("pong-net", "left")])
def test_an_old_recording_is_explained_from_its_decisions(name, slot):
    (request, *_) = explain_tick(SAMPLES / f"{name}.rec", slot, 400)["requests"]
    assert request["outcome"] == "applied" and request["percept"] and request["answer"] and request["notes"]


def test_a_stored_recording_of_version_3_keeps_its_requests_and_reasons():
    found = explain_tick(SAMPLES / "tetris-requests.rec", "player", 100)
    (request,) = found["requests"]
    assert (request["asked"] + 3, request["outcome"]) == (request["landed"], "applied")
    assert [reason["title"] for reason in request["reasons"]][-2:] == ["Shown atoms", "Cost"]


def test_bad_questions_name_their_cause_and_no_code_runs_without_the_scene(walk):
    path, scene, _ = walk(each="ants", sensors=[], actuators=[{"path": "ants.{key}.push", "name": "push"}])
    for slot, tick, why_not, message in [
        ("b", 0, None, 'no slot "b"'),
        ("a", 0, None, "a brain for each element"),
        ("a.7", 0, None, 'no request under "a.7"'),
        ("a.0", 40, None, "no tick 40"),
        ("a.0", 0, "p", "needs reasons, and the recording has none"),
    ]:
        with pytest.raises(InputError, match=message):
            explain_tick(path, slot, tick, why_not=why_not, scene=scene)
    with pytest.raises(InputError, match="--scene"):
        explain_tick(path, "a.0", 0)


@pytest.mark.parametrize(
    ("brain", "decision"), [("Witness", "push = 2"), ("Chunky", "chunk +0: {push: 4}, ")]
)
def test_a_paused_panel_gets_the_newest_decision_and_percept(walk, brain, decision):
    _, scene, _ = walk(1, brain, latency_ticks=2)
    with loopengine.build_engine(loopengine.load_scene(scene), virtual=True) as engine:
        for _ in range(6):
            engine.tick()
        first, *rest = engine.panel()[0].details()
        assert first.startswith(f"decision on tick 4: {decision}") and len(first) <= 70
        assert rest[0] == "percept of tick 4:" and rest[1].startswith("x=")


def test_any_value_is_abridged_to_bounded_plain_data():
    cycle = []
    cycle.append(cycle)
    for value in [
        cycle,
        list(range(10**5)),
        {n: [n] * 99 for n in range(999)},
        10**99,
        "\ud800" * 10**5,
        object(),
    ]:
        assert len(msgspec.json.encode(abridged(value))) < 20_000
    assert abridged({1: (float("nan"), True)}) == {"1": ["nan", True]}


def test_a_recording_with_any_requests_in_it_is_explained_or_refused(tmp_path):
    rng, scene = random.Random(3), loopengine.load_scene("pong", set={"brains.left.anticipate": True})
    values = [
        None,
        -1,
        0,
        3,
        10**12,
        True,
        "left",
        "left.9",
        "late",
        "\x1b[2J",
        [],
        [[1, 2]],
        {"set": 1},
        {"plan": [1]},
    ]
    for number in range(40):
        entry, path = (
            ["left", 1, "applied", False, False, "", None, None, True, 2, None],
            tmp_path / f"{number}.rec",
        )
        entry[number % len(entry)] = rng.choice(values)
        world = loopengine.build_world(scene)
        with Recorder(path, scene, world) as recorder:
            recorder.log_requests({})
            recorder._request_encoder.encode = lambda *_, entry=entry: msgspec.msgpack.encode([entry])
            for tick in range(4):
                world.advance({})
                recorder.record(tick, {})
        try:
            assert "\x1b" not in as_text(explain_tick(path, "left", 2))
            loopengine.inspect_recording(path)
        except InputError as error:
            assert "damaged" in str(error) or "no decision" in str(error)
