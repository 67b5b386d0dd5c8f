"""examples/invaders: the layered ASP brains, and the presets for a person."""

from pathlib import Path

import pytest

from loopengine import build_engine, load_scene

FOLDER = Path(__file__).parents[1] / "examples/invaders"
SCENE = FOLDER / "invaders.yaml"


def play(ticks, **brain):
    with build_engine(load_scene(SCENE, seed=1, brain=brain), virtual=True) as engine:
        for _ in range(ticks):
            engine.tick()
    assert all(slot["errors"] == 0 for slot in engine.report()["brains"].values())
    return engine.world.game.state


def test_the_brains_clear_the_fleet_from_a_flank_and_the_dodger_saves_lives():
    state = play(900)
    assert state.kills >= 15
    assert state.kills >= 0.7 * state.fired
    assert {alien.column for alien in state.aliens.values()}.isdisjoint({0, 1})
    assert state.hits == 0 < play(900, dodger="idle").hits


@pytest.mark.parametrize(
    ("preset", "axes", "buttons"),
    [
        ("keyboard", {}, ["right", "space"]),
        ("mouse", {"mouse_x": 200}, ["mouse_left"]),
        ("gamepad", {"pad_left_x": 1}, ["pad_a"]),
    ],
)
def test_each_preset_moves_the_ship_and_fires_with_a_sound(preset, axes, buttons):
    brain = {"gunner": str(FOLDER / f"{preset}.yaml")}
    with build_engine(load_scene(SCENE, brain=brain, set={"brains.dodger": None}), virtual=True) as engine:
        engine.tick()
        engine.keys.axes |= axes
        for button in buttons:
            engine.keys.press(button)
        for _ in range(10):
            engine.tick()
        assert engine.world.game.state.ship.x == 140
        assert [sound.file for sound in engine.draw().sounds if sound.count] == ["art/shot.wav"]
