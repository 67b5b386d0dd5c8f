"""pymunk's rigid-body solver for games that are rewound. docs/physics.md shows how to use it.

A plain `pymunk.Space` carries four things from one step into the next that no snapshot of its bodies holds: the
impulses of contacts, the impulses of joints, a pending push that separates overlapping shapes, and the order of its
spatial index, which is the order in which it solves contacts. `RewindableSpace` removes all four.
"""

import itertools
import math
import weakref
from dataclasses import dataclass
from typing import Any

import pymunk

# The public interface cannot set the shapes' ids, which order the index, and its batch calls cost more than a step.
from pymunk._chipmunk_cffi import ffi, lib
from pymunk.batch import ArbiterFields, BodyFields

from .core.errors import InputError

_GRID = 2.0**-16
_HALF = 0.5 + 2.0**-13
"""Just over a half. Values on the grid often step to exactly halfway, where the last bit would decide the rounding."""
_MOTION = BodyFields.POSITION | BodyFields.ANGLE | BodyFields.VELOCITY | BodyFields.ANGULAR_VELOCITY
_READ_BODY = ffi.addressof(lib, "pmSpaceBodyGetIteratorFuncBatched")
_WRITE_BODY = ffi.addressof(lib, "pmSpaceBodySetIteratorFuncBatched")
_READ_CONTACT = ffi.addressof(lib, "pmSpaceArbiterIteratorFuncBatched")
# Finding a name in `lib` takes as long as most of these calls.
_step, _move = lib.cpSpaceStep, lib.cpBodyUpdatePosition
_each_body, _each_contact = lib.cpSpaceEachBody, lib.cpSpaceEachCachedArbiter
_add_shape, _remove_shape = lib.cpSpaceAddShape, lib.cpSpaceRemoveShape

_Member = pymunk.Body | pymunk.Shape | pymunk.Constraint


@dataclass(slots=True)
class BodyState:
    """A body's pose and velocity as plain numbers, to keep in a game's state. Angles are in radians."""

    x: float = 0.0
    y: float = 0.0
    angle: float = 0.0
    vx: float = 0.0
    vy: float = 0.0
    spin: float = 0.0

    def copy_to(self, body: pymunk.Body) -> None:
        """Give the body these values. Call it before each step, and before applying forces."""
        # The angle comes first, because pymunk turns a body around its centre of gravity.
        body.angle = self.angle
        body.position = self.x, self.y
        body.velocity = self.vx, self.vy
        body.angular_velocity = self.spin

    def copy_from(self, body: pymunk.Body) -> None:
        """Take the body's values after a step, rounded to multiples of 2**-16.

        The rounding removes the last digits, in which builds of pymunk for different processors disagree.
        """
        values = *body.position, body.angle, *body.velocity, body.angular_velocity
        self.x, self.y, self.angle, self.vx, self.vy, self.spin = [
            (value / _GRID + _HALF) // 1 * _GRID for value in values
        ]


def _fixed(name: str, value: float, reason: str) -> Any:
    """A property that holds a setting of `pymunk.Space` at one value."""

    def refuse(_: object, given: float) -> None:
        if given != value:
            raise InputError(f"a RewindableSpace keeps {name} at {value}, not {given}: {reason}")

    return property(lambda _: value, refuse)


class RewindableSpace(pymunk.Space):
    """A `pymunk.Space` whose step depends only on what it holds and on its bodies' poses, velocities and forces.

    Every contact is new on each step, so `begin` is called on each step of a contact.
    """

    sleep_time_threshold = _fixed("sleep_time_threshold", math.inf, "a body's idle time cannot be restored")
    collision_persistence = _fixed("collision_persistence", 1, "no contact outlives its step")
    threads = _fixed("threads", 1, "threads solve contacts in no fixed order")

    def __init__(self, threaded: bool = False) -> None:
        if threaded:
            raise InputError("a RewindableSpace cannot be threaded: threads solve contacts in no fixed order")
        super().__init__()
        lib.cpSpaceSetCollisionPersistence(self._space, self.collision_persistence)
        # Each step solves its contacts from nothing. With pymunk's 10 iterations, a stack of boxes would topple.
        self.iterations = 100
        self._ranks: weakref.WeakKeyDictionary[_Member, int] = weakref.WeakKeyDictionary()
        """The order in which the members were first added. Removing one and adding it again does not change it."""
        self._next_rank = itertools.count()
        self._changed = True
        """Whether a member has come or gone since `_list_members`."""
        self._expects_contact = False
        self._floats = ffi.gc(lib.pmFloatArrayNew(0), lib.pmFloatArrayFree)
        self._ints = ffi.gc(lib.pmIntArrayNew(0), lib.pmIntArrayFree)
        self._saved, self._contacts = (
            ffi.new(
                "pmBatchedData *",
                {"fields": fields.value, "floatArray": self._floats, "intArray": self._ints},
            )
            for fields in (_MOTION | BodyFields.FORCE | BodyFields.TORQUE, ArbiterFields.CONTACT_COUNT)
        )

    def add(self, *objs: _Member) -> None:
        """Add bodies, shapes or joints. They are solved in the order in which they were first added."""
        for member in objs:
            self._ranks.setdefault(member, next(self._next_rank))
            self._changed = True
        super().add(*objs)

    def remove(self, *objs: _Member) -> None:
        """Remove bodies, shapes or joints. One that is added again keeps its place in the order."""
        self._changed = True
        super().remove(*objs)

    def step(self, dt: float) -> None:
        """Move the bodies on by `dt` seconds, with a result that depends on no earlier step."""
        if self._changed:
            self._list_members()
        simple = self._simple and not (self._handlers or self._post_step_callbacks)
        # Where nothing touches, a plain step uses no hidden state, and gives the same result as the long way.
        if simple and not self._expects_contact:
            self._trial_step(dt)
            if not self._has_contact():
                return
            self._undo_trial()
        if list(map(lib.cpBodyGetType, self._all_bodies)) != self._body_types:
            self._list_members()
        # Taking the moving shapes out drops their contacts, and putting them back gives the index a fixed order.
        self._take_out(self._moving_shapes)
        if self._constraints:
            self._clear_joints(dt)
        self._put_back(self._moving_shapes)
        if simple:
            _step(self._space, dt)
        else:
            super().step(dt)
        self._expects_contact = self._has_contact()
        if self._expects_contact:
            # pymunk would add the push that separates shapes to the next step's move. Moving on and back adds it now.
            for body in self._moving_bodies:
                _move(body, dt)
                _move(body, -dt)

    def _list_members(self) -> None:
        """Note the C objects that a step needs, and give the index of static shapes a fixed order."""
        moving = [body for body in self._bodies if body.body_type != body.STATIC]
        self._changed = False
        # A trial step would advance the joints. Undoing one rounds a position that is not the centre of gravity.
        self._simple = not self._constraints and all(body.center_of_gravity == (0, 0) for body in moving)
        self._all_bodies = [body._body for body in self._bodies]
        self._body_types = [body.body_type for body in self._bodies]
        self._moving_bodies = [body._body for body in moving]
        self._moving_shapes: list[Any] = []
        static: list[Any] = []
        for shape in sorted(self._shapes.values(), key=self._ranks.__getitem__):
            is_static = shape.body is not None and shape.body.body_type == pymunk.Body.STATIC
            (static if is_static else self._moving_shapes).append(shape._shape)
        self._take_out(static)
        self._put_back(static)
        self._removed_shapes.clear()

    def _has_contact(self) -> bool:
        self._ints.num = 0
        _each_contact(self._space, _READ_CONTACT, self._contacts)
        return self._ints.num > 0  # type: ignore[no-any-return]

    def _trial_step(self, dt: float) -> None:
        self._floats.num = 0
        _each_body(self._space, _READ_BODY, self._saved)
        _step(self._space, dt)

    def _undo_trial(self) -> None:
        for body in self._all_bodies:
            _move(body, 0)  # Drops the pending push.
        # Twice, because pymunk sets the position first, and then turns the body around its centre of gravity.
        for _ in range(2):
            self._floats.num = 0
            _each_body(self._space, _WRITE_BODY, self._saved)

    def _take_out(self, shapes: list[Any]) -> None:
        self._locked = True  # A `separate` callback that adds or removes something must wait.
        for shape in shapes:
            _remove_shape(self._space, shape)
        self._locked = False

    def _put_back(self, shapes: list[Any]) -> None:
        lib.cpSpaceSetShapeIDCounter(self._space, 0)
        for shape in shapes:
            _add_shape(self._space, shape)

    def _clear_joints(self, dt: float) -> None:
        """Zero the joints' impulses, by a trial step in which no joint may exert a force."""
        joints = sorted(self._constraints, key=self._ranks.__getitem__)
        limits = [joint.max_force for joint in joints]
        for joint in joints:
            joint.max_force = 0
        self._trial_step(dt)
        self._undo_trial()
        for joint in joints:
            lib.cpSpaceRemoveConstraint(self._space, joint._constraint)
        for joint, limit in zip(joints, limits, strict=True):
            joint.max_force = limit
            lib.cpSpaceAddConstraint(self._space, joint._constraint)
