import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loopengine
from loopengine import InputError, build_engine, load_scene
from loopengine.brains.scripted.bot import draw_style


def run(**options):
    return loopengine.run("pong", fast=True, view="none", **options)


def test_seeds_give_different_styles_and_the_style_setting_fixes_one():
    styles = [draw_style(seed) for seed in range(40)]
    assert len(set(styles)) == 40
    assert {style.rest for style in styles} == {"centre", "stay", "follow", "wander"}
    found = [run(seed=seed, ticks=1, set={"brains.left.style": 7})["brains"] for seed in (1, 2)]
    assert found[0]["left"]["findings"] == found[1]["left"]["findings"]
    assert found[0]["right"]["findings"] != found[1]["right"]["findings"]


@pytest.mark.parametrize("seed", range(3))
def test_a_match_of_bots_has_rallies_and_ends(seed):
    with build_engine(load_scene("pong", seed=seed), virtual=True) as engine:
        while not engine.over:
            engine.tick()
            assert engine.world.tick < 25_000
        state = engine.world.game.state
        assert state.left.hits + state.right.hits > state.score.left + state.score.right


@pytest.mark.parametrize("bounce", ["mirror", "aimed"])
def test_the_perfect_bot_concedes_nothing(bounce):
    rules = {"game.bounce": bounce, "game.serve_spread": 1}
    result = run(brain={"left": "random", "right": "bot-perfect"}, set=rules, ticks=6000)["result"]
    assert result["right"] > result["left"] == 0


def test_a_bot_beats_a_random_player():
    result = run(brain={"left": "random"})["result"]
    assert result["right"] == 10 > result["left"]


def test_a_bot_stands_still_for_its_reaction_time():
    traits = {"preset": "bot-perfect", "reaction_ms": 200}
    with build_engine(load_scene("pong", brain={"left": traits, "right": traits}), virtual=True) as engine:
        while not (decisions := engine.gather()):
            engine.advance(decisions)
        assert engine.world.tick == 10


def test_honest_reports_give_the_same_match_as_moves():
    plain, reporting = run(ticks=3000), run(ticks=3000, brain={"left": "bot-reporting"})
    assert plain["result"] == reporting["result"]
    assert reporting["brains"]["left"]["decisions"] == 3000


@settings(max_examples=10)
@given(st.integers(0, 2**31), st.integers(0, 300))
def test_a_restored_bot_plays_on_alike(seed, start):
    with build_engine(load_scene("pong", seed=seed), virtual=True) as engine:
        for _ in range(start):
            engine.tick()
        parts = [engine.world, *engine.slots.values()]
        saved, checksums = [part.snapshot() for part in parts], set()
        for _ in range(2):
            for _ in range(200):
                engine.tick()
            checksums.add(engine.world.checksum())
            for part, snapshot in zip(parts, saved, strict=True):
                part.restore(snapshot)
        assert len(checksums) == 1


def test_a_bot_without_its_sensors_points_to_the_preset():
    with pytest.raises(InputError, match="preset: bot"):
        run(brain={"left": {"type": "bot", "sensors": ["ball"]}})
