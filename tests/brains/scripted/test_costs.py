"""A brain runs inside the tick only where its stated cost is at most 2 ms."""

import pytest

from loopengine import Context, load_scene
from loopengine.brains.scripted.random import Random
from loopengine.plugin import StateField, context_for


def cost(scene, slot, preset, **game):
    scene = load_scene(scene, brain={slot: preset}, set={f"game.{key}": one for key, one in game.items()})
    spec = scene.brains[slot]
    return spec.brain.cost_ms(spec.settings, context_for(scene, slot))


@pytest.mark.parametrize("preset", ["bot", "cheat-clock", "keyboard", "random", "idle", "repeat", "decay"])
def test_scripted_pong_players_fit_in_a_tick(preset):
    assert cost("pong", "left", preset) < 0.1


def test_the_heuristic_fits_in_a_tick_only_on_a_small_board():
    assert cost("tetris", "player", "heuristic") < 2
    for width, height in (30, 60), (4, 1000), (1000, 4):
        assert cost("tetris", "player", "heuristic", width=width, height=height) > 2


def test_random_costs_more_for_each_value_that_it_draws():
    grid = StateField("grid", list, example=((False,) * 100,) * 100)
    assert Random.cost_ms(Random.Settings(), Context(actuators={"grid": grid})) > 2
