import random
import types

import numpy
import pytest

import loopengine
from loopengine import Game, Rng

GENERATORS = {
    "Rng": (Rng, Rng.random),
    "Random": (random.Random, lambda one: one.gauss(0, 1)),
    "Generator": (numpy.random.default_rng, lambda one: one.normal()),
    "RandomState": (numpy.random.RandomState, lambda one: one.normal()),
}


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_reseeded_game_draws_by_the_new_seed_alone(kind):
    make, draw = GENERATORS[kind]

    def future(first_seed, new_seed):
        game, found = Game(), [make(first_seed + n) for n in range(3)]
        game.state = types.SimpleNamespace(deep={"in": [(found[0],)]}, owner=game)
        game._beside, game.roll = found[1], lambda one=found[2]: draw(one)
        for one in found:
            draw(one)  # Leaves a normal deviate drawn ahead.
        game.reseed(new_seed)
        return [draw(one) for one in found]

    assert future(1, 5) == future(20, 5)
    assert len({*future(1, 5), *future(1, 6)}) == 6


def test_tetris_keeps_its_preview_and_hides_the_order_of_its_bag():
    scene, orders = loopengine.load_scene("tetris", set={"game.randomizer": "bag"}), set()
    real = loopengine.build_world(scene).game.state
    for seed in range(20):
        (game := loopengine.build_world(scene).game).reseed(seed)
        assert (game.state.next, sorted(game.state.bag)) == (real.next, sorted(real.bag))
        orders.add(tuple(game.state.bag))
    assert len(orders) > 10
