import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import loopengine
from loopengine import InputError, Percept, Rng
from loopengine.brains.twin.monitor.absence import AbsenceCheck
from loopengine.brains.twin.monitor.aim import AimCheck, AimSettings

BAD_LINK = {
    "delay_ms": 75,
    "jitter_ms": 30,
    "loss": 0.2,
    "outages": [{"at_ms": 900, "for_ms": 800, "every_ms": 2500}],
}


def play(scene, ticks=500, left=None, seed=1, **changes):
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    watched = {"brains.monitor": "monitor"} if scene == "pong" else {}
    swaps = {"left": left} if left else {}
    return loopengine.run(
        scene, view="none", fast=True, ticks=ticks, seed=seed, brain=swaps, set=watched | changes
    )


def flags(report):
    return [(flag["slot"], flag["cheat"]) for flag in report["brains"]["monitor"]["findings"]["flags"]]


@pytest.mark.parametrize("link", [{}, BAD_LINK], ids=["clean", "bad"])
@pytest.mark.parametrize(
    ("scene", "preset", "cheat", "evidence"),
    [
        ("pong-net", "cheat-clock", "fast clock", "ms ahead"),
        ("pong-net", "cheat-input", "illegal input", "not 3"),
        ("pong-reported", "cheat-speed", "impossible state", "left.position.y moved"),
        ("pong-reported", "cheat-teleport", "impossible state", "left.position.y moved"),
        ("pong-reported", "cheat-score", "impossible state", "score.left went from"),
    ],
)
def test_a_cheat_is_flagged_with_evidence_and_keeps_its_seat(scene, preset, cheat, evidence, link):
    report = play(scene, left=preset, net__link=link)
    assert flags(report) == [("left", cheat)]
    assert evidence in report["brains"]["monitor"]["findings"]["flags"][0]["evidence"]
    assert report["rooms"][0]["kicked"] == {}


def test_a_cheat_is_kicked_if_the_scene_says_so():
    assert play("pong-net", 300, "cheat-input", net__kick=True)["rooms"][0]["kicked"] == {
        "left": "illegal input"
    }


@pytest.mark.parametrize("fallback", ["repeat", "lstm"])
def test_honest_jumps_after_outages_and_real_goals_are_not_flagged(fallback):
    report = play("pong-reported", 2000, net__link=BAD_LINK, brains__left__fallback=fallback)
    assert report["inputs"]["left"]["substituted"] > 100
    assert report["result"]["left"] + report["result"]["right"] > 1
    assert flags(report) == []


@pytest.mark.parametrize(
    ("preset", "flagged"), [("bot-perfect", True), ("follow", True), ("bot", False), ("ppo", False)]
)
def test_perfect_play_is_told_from_good_play(preset, flagged):
    assert flags(play("pong", 6000, preset)) == [("left", "perfect play")] * flagged


def test_watching_changes_nothing():
    watched = play("pong-reported", 300, "cheat-speed")
    assert watched["checksum"] == play("pong-reported", 300, "cheat-speed", brains__monitor=None)["checksum"]


def judged(offsets, travel=1.0, substituted=0):
    """The number of the attempt that is flagged, if any."""
    aim = AimCheck("p", AimSettings(position="y", target="ball", hits="hits", heading="way"))
    for number, offset in enumerate([0, *offsets]):
        ball, link = travel * (number % 2), {"p": {"substituted": number * substituted}}
        way = (1, 1, -1)[number % 3]
        sensed = {"y": ball + way * offset, "ball": ball, "way": way, "hits": number, "link": link}
        if aim.judge(Percept(100 * number, sensed)):
            return number
    return None


@given(st.lists(st.floats(0.3, 0.45), max_size=50))
def test_an_aimbot_is_found_soon_after_any_ordinary_start(start):
    assert len(start) < judged(start + [0.0] * 20) <= len(start) + 14


@given(st.floats(-0.2, 0.2))
def test_an_aimbot_that_trails_or_leads_the_ball_is_found_too(offset):
    assert 8 <= judged([offset] * 20) <= 12


@pytest.mark.parametrize("bias", [0, -0.1])
def test_a_very_good_player_is_flagged_no_more_often_than_the_odds_allow(bias):
    rng = Rng(1)
    assert sum(bool(judged([rng.gauss(bias, 0.1) for _ in range(50)])) for _ in range(200)) <= 1


def test_standing_still_and_a_stand_ins_play_prove_nothing():
    assert judged([0] * 50, travel=0) is None
    assert judged([0] * 50, substituted=60) is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"brains__monitor__aim__left__hits": "left.hit"}, 'did you mean "left.hits"'),
        ({"brains__monitor__claims__left": ["left.position.z"]}, "does not predict"),
        ({"brains__monitor__claims__lefty": []}, 'no player "lefty"'),
        ({"game__paddle_speed": 9}, "retrain"),
    ],
)
def test_a_monitor_that_does_not_fit_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        play("pong-reported", 0, **changes)


def test_a_scene_whose_monitor_does_not_sense_the_heading_still_finds_perfect_play():
    sensors = [f"{side}.{name}" for side in ("left", "right") for name in ("position.y", "hits")]
    watch = {"preset": "monitor", "sensors": [*sensors, "ball.position.y", "score.left", "score.right"]}
    scene = {"game": "pong", "brains": {"left": "bot-perfect", "right": "bot", "watch": watch}}
    report = loopengine.run(scene, view="none", fast=True, ticks=6000)["brains"]["watch"]
    assert [(flag["slot"], flag["cheat"]) for flag in report["findings"]["flags"]] == [
        ("left", "perfect play")
    ]
    assert "ball.velocity.y" in report["notes"][0]


def test_a_link_that_is_cut_like_clockwork_is_flagged():
    cuts = [{"at_ms": 0, "for_ms": 1100, "every_ms": 1200}]
    report = play("pong-net", 600, "idle", net__clients__left__up__outages=cuts)
    assert flags(report) == [("left", "link cutting")]
    assert "7 times in a row" in report["brains"]["monitor"]["findings"]["flags"][0]["evidence"]


def absence_evidence(outages, ticks=20_000):
    """A player returns a ball every 240 ticks, and the monitor looks twice as often."""
    check = AbsenceCheck(AimSettings(position="y", target="y", hits="hits"), 50)
    for tick in range(0, ticks, 120):
        over = [outage for outage in outages if sum(outage) <= tick][-16:]
        if evidence := check.judge(Percept(tick, {"hits": tick // 240}), over):
            return evidence
    return None


def test_outages_that_come_only_before_a_ball_are_flagged():
    rng = Rng(1)
    outages = [(tick - rng.randint(35, 50), 30) for tick in range(240, 20_000, 240) if rng.random() < 0.4]
    assert "just before one of its attempts" in absence_evidence(outages)


@pytest.mark.parametrize("gap", [20, 100, 600])
def test_outages_that_come_by_chance_are_not(gap):
    for seed in range(10):
        rng, outages, tick = Rng(seed), [], 0
        while tick < 20_000:
            outages.append((tick + round(-gap * math.log(1 - rng.random())) + 1, rng.randint(5, 80)))
            tick = sum(outages[-1])
        assert absence_evidence(outages) is None


@pytest.mark.parametrize("period", [236, 239, 243])
def test_a_timer_that_drifts_past_the_ball_is_not(period):
    assert absence_evidence([(tick, 50) for tick in range(100, 20_000, period)]) is None


def test_outages_that_keep_exact_time_with_the_ball_are_flagged():
    outages = [(tick - 40, 30) for tick in range(240, 20_000, 240)]
    assert "just before one of its attempts" in absence_evidence(outages)


def test_brief_regular_outages_like_wifi_scans_are_not():
    assert absence_evidence([(tick, 10) for tick in range(0, 20_000, 170)]) is None
