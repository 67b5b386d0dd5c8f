"""A library that draws from the global generator for a game draws from the world's own stream."""

import statistics
from types import SimpleNamespace

import pytest
from arcade.math import rand_in_circle, rand_vec_spread_deg

from loopengine import Game
from loopengine.loop.world import World


@pytest.mark.parametrize(
    "draw",
    [
        lambda: rand_in_circle((0, 0), 1),
        lambda: rand_vec_spread_deg(0, 90, 1),
        lambda: statistics.NormalDist().samples(1),
    ],
)
def test_a_first_draw_long_after_the_start_repeats(draw):
    class Late(Game):
        def reset(self, seed):
            self.state = SimpleNamespace(tick=0, drawn=None)

        def step(self, dt):
            self.state.tick += 1
            if self.state.tick == 20:
                self.state.drawn = tuple(draw())

    def drawn(seed):
        world = World(Late(), seed, 60)
        for _ in range(20):
            world.advance({})
        return world.game.state.drawn

    assert drawn(1) == drawn(1) != drawn(2)
