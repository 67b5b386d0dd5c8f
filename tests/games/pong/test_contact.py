import platform
import random

import pymunk
import pytest

from loopengine.games.pong.contact import Box

PADDLE = Box(0.08, -0.45, 0.45)


@pytest.mark.parametrize(
    ("way", "share"),
    [
        ((-0.36, 0, 0.04, 0), 0.5),
        ((0, 0.63, 0, 0.43), 0.5),
        ((-0.228, 0.514, -0.028, 0.514), 0.5),
        ((0, 0, 5, 5), 0),
        ((-1, 0.54, 1, 0.54), None),
        ((-0.2, 0, -0.2, 0), None),
    ],
    ids=["face", "end", "corner", "inside", "past", "at rest"],
)
def test_a_ball_touches_a_box_one_radius_from_it(way, share):
    assert PADDLE.sweep(*way, 0.08) == pytest.approx(share)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="pymunk rounds differently on other processors")
def test_contacts_are_to_the_last_bit_those_of_stored_recordings():
    rng = random.Random(1)
    corners = [(-0.08, -0.45), (0.08, -0.45), (0.08, 0.45), (-0.08, 0.45)]
    (shape := pymunk.Poly(pymunk.Body(body_type=pymunk.Body.STATIC), corners)).cache_bb()
    for _ in range(3000):
        a, length = (
            (rng.choice([-0.16, rng.uniform(-0.3, 0.3)]), rng.uniform(-0.7, 0.7)),
            rng.choice([2e-5, 0.3]),
        )
        b = tuple(at + rng.uniform(-length, length) for at in a)
        found = shape.segment_query(a, b, 0.08)
        assert PADDLE.sweep(*a, *b, 0.08) == (found.alpha if found.shape else None)
