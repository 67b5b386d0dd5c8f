import copy
import functools
import math

import pymunk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopengine import InputError, Rng
from loopengine.physics import BodyState, RewindableSpace

DT = 1 / 60
JOINTS = (
    functools.partial(pymunk.PinJoint),
    functools.partial(pymunk.SlideJoint, anchor_a=(0, 0), anchor_b=(0, 0), min=1, max=2),
    functools.partial(pymunk.PivotJoint),
    functools.partial(pymunk.GearJoint, phase=0, ratio=2),
    functools.partial(pymunk.SimpleMotor, rate=3),
    functools.partial(pymunk.RotaryLimitJoint, min=-0.2, max=0.2),
    functools.partial(
        pymunk.DampedSpring, anchor_a=(0, 0), anchor_b=(0, 0), rest_length=1, stiffness=9, damping=1
    ),
)


class Heap:
    """Boxes and balls that fall into a bowl. Its shelves come and go with the tick."""

    def __init__(self, kind, seed, count=8, joints=False, handler=False, centred=True):
        rng, self.space = Rng(seed), kind()
        space, ground = self.space, self.space.static_body
        space.gravity = 0, -30
        self.shelves = [pymunk.Segment(ground, (x, 0.5), (x + 1, 0.6), 0.2) for x in (-2, -1, 0, 1)]
        bowl = [pymunk.Segment(ground, (0, -1), (side * 9, 4), 0.5) for side in (-1, 1)]
        space.add(*self.shelves, *bowl)
        self.bodies = [pymunk.Body(rng.uniform(1, 3), 1) for _ in range(count)]
        for index, body in enumerate(self.bodies):
            body.center_of_gravity = 0 if centred else 0.1, 0
            body.position = rng.uniform(-2, 2), 2 + index * 0.7
            shapes = pymunk.Poly.create_box(body, (1, 0.7)), pymunk.Circle(body, 0.4, (0.4, 0))
            space.add(body, *shapes[: 1 + index % 2])
        for shape in space.shapes:
            shape.friction, shape.elasticity = 0.7, 0.5
        if joints:
            for make, a, b in zip(JOINTS, self.bodies, self.bodies[1:], strict=False):
                joint = make(a, b, a.position) if make.func is pymunk.PivotJoint else make(a, b)
                joint.max_force = rng.choice((40, math.inf))
                space.add(joint)
        self.hits = 0
        if handler:
            space.add_default_collision_handler().begin = self.count_hit
        self.start = [BodyState() for _ in self.bodies]
        for state, body in zip(self.start, self.bodies, strict=True):
            state.copy_from(body)

    def count_hit(self, *_):
        self.hits += 1
        return True

    def step(self, states, tick):
        for index, shelf in enumerate(self.shelves):
            wanted = tick // (7 + 3 * index) % 2 == 0
            if wanted != (shelf.space is not None):
                (self.space.add if wanted else self.space.remove)(shelf)
        for state, body in zip(states, self.bodies, strict=True):
            state.copy_to(body)
        self.bodies[0].apply_force_at_local_point((5, 0), (0, 0.2))
        self.hits = 0
        self.space.step(DT)
        after = [BodyState() for _ in states]
        for state, body in zip(after, self.bodies, strict=True):
            state.copy_from(body)
        # Not rounded, so that a difference in the last digit shows.
        return after, [(b.position, b.angle, b.velocity, b.angular_velocity) for b in self.bodies], self.hits


def ticks_that_differ_after_a_rewind(kind, seed, **options):
    """Plays straight through, and then plays every tick again, in a random order, in another space."""
    first, second = Heap(kind, seed, **options), Heap(kind, seed, **options)
    history, states = [], first.start
    for tick in range(70):
        history.append((tick, states, outcome := first.step(states, tick)))
        states = outcome[0]
    Rng(seed).shuffle(history)
    return [tick for tick, states, outcome in history if second.step(states, tick) != outcome]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"handler": True},
        {"centred": False},
        {"joints": True},
        {"joints": True, "centred": False, "handler": True},
    ],
    ids=str,
)
@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 10))
def test_a_step_does_not_depend_on_the_steps_before_it(options, seed, count):
    assert ticks_that_differ_after_a_rewind(RewindableSpace, seed, count=count, **options) == []


def test_a_plain_space_fails_that_test():
    assert len(ticks_that_differ_after_a_rewind(pymunk.Space, 1)) > 20


def on_the_ground(space, heights):
    space.gravity = 0, -10
    space.add(pymunk.Segment(space.static_body, (-9, -1), (9, -1), 1))
    bodies = [pymunk.Body(1, 1 / 6) for _ in heights]
    for body, height in zip(bodies, heights, strict=True):
        body.position = 0, height
        space.add(body, pymunk.Poly.create_box(body, (1, 1)))
    for shape in space.shapes:
        shape.friction = 0.8
    return bodies


def test_a_stack_that_starts_in_the_ground_is_pushed_out_and_stands():
    space = RewindableSpace()
    bodies = on_the_ground(space, (0.1, 1.1, 2.1))
    for _ in range(300):
        space.step(DT)
    assert [body.position.y for body in bodies] == pytest.approx([0.5, 1.5, 2.5], abs=0.2)
    assert max(abs(body.position.x) for body in bodies) < 0.1


def test_forces_and_gravity_act_once_on_a_step_with_a_contact():
    found = []
    for space in pymunk.Space(), RewindableSpace():
        resting, flying = on_the_ground(space, (0.45, 5))
        space.iterations, flying.angular_velocity, flying.velocity = 10, 2, (1, 0)
        flying.apply_force_at_local_point((6, 0), (0, 1))
        space.step(DT)
        found.append([*flying.position, *flying.velocity, flying.angular_velocity, *resting.velocity])
    assert found[1] == pytest.approx(found[0], abs=1e-12)


def test_a_pendulum_keeps_its_length_and_its_force_limit():
    space, bob = RewindableSpace(), pymunk.Body(1, 1)
    space.gravity, bob.position = (0, -10), (2, 0)
    joint = pymunk.PinJoint(space.static_body, bob)
    joint.max_force = 500
    space.add(bob, joint)
    for _ in range(50):
        space.step(DT)
    assert (bob.position.length, bob.position.y < -1.9, joint.max_force) == (
        pytest.approx(2, abs=0.05),
        True,
        500,
    )


def test_a_callback_runs_once_a_step_and_may_remove_a_shape():
    space = RewindableSpace()
    (body,) = on_the_ground(space, (0.45,))
    calls = []
    handler = space.add_default_collision_handler()
    handler.post_solve = lambda *_: calls.append("post_solve")
    space.step(DT)
    assert calls == ["post_solve"]
    handler.separate = lambda *_: space.remove(*(one for one in body.shapes if one.space))
    space.step(DT)
    assert len(space.shapes) == 1


def test_a_static_body_that_starts_to_move_is_rewindable_too():
    found = []
    for ticks_before in 1, 30:
        space = RewindableSpace()
        (body,) = on_the_ground(space, (0.45,))
        body.body_type = pymunk.Body.STATIC
        space.step(DT)
        body.body_type, body.mass, body.moment = pymunk.Body.DYNAMIC, 1, 1
        for _ in range(ticks_before):
            BodyState(y=0.3, angle=0.05, vx=1).copy_to(body)
            space.step(DT)
        found.append((body.position, body.velocity, body.angular_velocity))
    assert found[0] == found[1]


def test_a_copy_is_rewindable_too():
    space = RewindableSpace()
    on_the_ground(space, (0.45,))
    space.step(DT)
    twin = copy.deepcopy(space)
    for one in space, twin:
        one.step(DT)
    assert type(twin) is RewindableSpace
    assert twin.bodies[0].velocity == space.bodies[0].velocity


@pytest.mark.parametrize("name", ["sleep_time_threshold", "collision_persistence", "threads"])
def test_a_setting_that_needs_hidden_state_is_refused(name):
    with pytest.raises(InputError, match=f"keeps {name} at"):
        setattr(RewindableSpace(), name, 2)


def test_threads_are_refused():
    with pytest.raises(InputError, match="cannot be threaded"):
        RewindableSpace(threaded=True)


@given(st.integers(-(2**26), 2**26), st.sampled_from([50, 60, 100, 120, 240]), st.integers(0, 240))
def test_the_last_digit_of_a_step_from_the_grid_never_decides_the_rounding(place, rate, speed):
    x, body, found = (place + speed / rate) * 2.0**-16, pymunk.Body(1, 1), []
    for nudge in -1e-12, 0, 1e-12:
        body.position = x + nudge, 0
        found.append(state := BodyState())
        state.copy_from(body)
    assert found[0] == found[1] == found[2]
    assert abs(found[0].x - x) < 2.0**-16
