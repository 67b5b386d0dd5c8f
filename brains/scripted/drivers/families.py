"""The families of scripted drivers. Each is another way to steer and to choose a speed.

A driver draws its traits in `__init__`, and what it remembers is immutable, so a shallow copy is a snapshot.
Distances are in metres, and positive is left.
"""

import math
from typing import NamedTuple

from loopengine import Rng

Commands = tuple[float, float]
"""Steer and throttle. The brain limits both to the range from -1 to 1."""


class RoadView(NamedTuple):
    """What a driver sees. All but `time` are the fields of its car."""

    time: float
    speed: float
    spin: float
    offset: float
    heading: float
    bend_near: float
    bend_mid: float
    bend_far: float
    gap: float
    gap_side: float
    rays: tuple[float, ...] = ()


def _limit(value: float, most: float) -> float:
    return min(max(value, -most), most)


def _steer_for(curvature: float, see: RoadView) -> float:
    """The steering that gives a path this curvature at the car's speed."""
    return curvature * (5 + 0.03 * see.speed * see.speed)


class Pursuit:
    """Pure pursuit: steers along the arc to a point of its lane ahead, and slows down for the bends in sight."""

    def __init__(self, rng: Rng, dt: float) -> None:
        self.dt = dt
        self.look = rng.uniform(0.3, 0.65)
        """How many seconds ahead the driver looks."""
        self.lane = rng.uniform(-2.5, 2.5)
        self.grip = rng.uniform(12, 24)
        """The sideways acceleration that the driver dares."""
        self.top_speed = rng.uniform(21, 33)
        self.pedal = rng.uniform(0.2, 0.8)
        """The throttle for each m/s below the wanted speed."""

    def __call__(self, see: RoadView, rng: Rng) -> Commands:
        return self.pursue(see, self.lane), self.hold(see, self.safe_speed(see))

    def pursue(self, see: RoadView, lane: float) -> float:
        reach = 5 + self.look * abs(see.speed)
        aside = lane - see.offset - see.heading * reach
        return _steer_for(see.bend_near + 2 * aside / (reach * reach), see)

    def safe_speed(self, see: RoadView) -> float:
        bend = max(abs(see.bend_near), 0.8 * abs(see.bend_mid), 0.35 * abs(see.bend_far), 1e-6)
        return min(math.sqrt(self.grip / bend), self.top_speed)

    def hold(self, see: RoadView, speed: float) -> float:
        """The throttle that reaches and keeps a speed."""
        return speed / 35 + self.pedal * (speed - see.speed)


class CentreLine(Pursuit):
    """Pure pursuit of the centre line, with the middle value of each trait. It is the same for every seed."""

    def __init__(self, rng: Rng, dt: float) -> None:
        self.look, self.lane, self.grip, self.top_speed, self.pedal = 0.475, 0.0, 18.0, 27.0, 0.5


class RacingLine(Pursuit):
    """Goes wide before a bend and cuts its apex, and so dares more speed."""

    def __init__(self, rng: Rng, dt: float) -> None:
        super().__init__(rng, dt)
        self.cut, self.swing = rng.uniform(60, 130), rng.uniform(20, 70)
        self.grip *= 1.2

    def __call__(self, see: RoadView, rng: Rng) -> Commands:
        lane = self.cut * (see.bend_near + see.bend_mid) / 2 - self.swing * see.bend_far
        return self.pursue(see, _limit(lane, 4)), self.hold(see, self.safe_speed(see))


class Pid(Pursuit):
    """A PID controller on the offset. It looks at no bend, and lifts off the more it steers."""

    def __init__(self, rng: Rng, dt: float) -> None:
        super().__init__(rng, dt)
        self.gains = rng.uniform(0.2, 0.4), rng.uniform(0.02, 0.1), rng.uniform(0.14, 0.24)
        self.lift = rng.uniform(0.25, 0.5)
        self.integral = 0.0

    def __call__(self, see: RoadView, rng: Rng) -> Commands:
        error, (p, i, d) = self.lane / 2 - see.offset, self.gains
        self.integral = _limit(self.integral + error * self.dt, 3)
        steer = _limit(p * error + i * self.integral - d * see.heading * max(see.speed, 8), 1)
        return steer, self.hold(see, (8 + 0.5 * self.top_speed) * (1 - self.lift * abs(steer)))


class Rays(Pursuit):
    """Knows nothing of the centre line: steers towards the longer rays, at a speed that suits the room ahead."""

    def __init__(self, rng: Rng, dt: float) -> None:
        super().__init__(rng, dt)
        self.wide, self.narrow = rng.uniform(0.6, 1.4), rng.uniform(0.9, 1.8)

    def __call__(self, see: RoadView, rng: Rng) -> Commands:
        left, half_left, ahead, half_right, right = see.rays
        steer = self.wide * (left - right) / (left + right + 1)
        steer += self.narrow * (half_left - half_right) / (half_left + half_right + 1)
        return steer, self.hold(see, min(3 + math.sqrt(0.8 * self.grip * ahead), self.top_speed))


class BangBang(Pursuit):
    """Drives as with a keyboard: each command is -1, 0 or 1, and a key stays as it is for a while."""

    def __init__(self, rng: Rng, dt: float) -> None:
        super().__init__(rng, dt)
        self.threshold, self.press = rng.uniform(0.2, 0.5), rng.uniform(0.06, 0.16)
        self.keys, self.until = (0.0, 0.0), 0.0

    def __call__(self, see: RoadView, rng: Rng) -> Commands:
        if see.time >= self.until:
            wish, excess = self.pursue(see, self.lane), see.speed - self.safe_speed(see)
            steer = math.copysign(1, wish) if abs(wish) > self.threshold else 0.0
            keys = steer, 1.0 if excess < 0 else -1.0 if excess > 3 else 0.0
            if keys != self.keys:
                self.keys, self.until = keys, see.time + self.press * rng.uniform(0.7, 1.3)
        return self.keys


class Late(Pursuit):
    """Acts on what it saw 0.1 to 0.2 s ago, with hands that wander."""

    def __init__(self, rng: Rng, dt: float) -> None:
        super().__init__(rng, dt)
        self.delay, self.noise = max(1, round(rng.uniform(0.1, 0.2) / dt)), rng.uniform(0.3, 1.0)
        self.look += 0.15
        self.grip *= 0.7
        self.seen: tuple[RoadView, ...] = ()
        self.wander = (0.0, 0.0)

    def __call__(self, see: RoadView, rng: Rng) -> Commands:
        self.seen = (*self.seen[-self.delay :], see)
        keep, kick = max(0, 1 - 4 * self.dt), self.noise * math.sqrt(self.dt)
        hand, foot = (keep * old + kick * rng.uniform(-1, 1) for old in self.wander)
        self.wander = hand, foot
        old = self.seen[0]
        # The driver knows that it is late, and half allows for the bend that it has reached since.
        steer, throttle = super().__call__(old._replace(bend_near=(old.bend_near + see.bend_near) / 2), rng)
        return steer + hand, throttle + foot


class Follower(Pursuit):
    """Cautious: takes the lane of the car ahead, keeps a time gap behind it, and never passes a moving car."""

    def __init__(self, rng: Rng, dt: float) -> None:
        super().__init__(rng, dt)
        self.headway = rng.uniform(0.3, 0.9)

    def __call__(self, see: RoadView, rng: Rng) -> Commands:
        speed = min(self.safe_speed(see), max((see.gap - 5) / self.headway, 5))
        lane = _limit(see.offset + see.gap_side, 3.5) if see.gap < 40 else self.lane
        if see.gap < 9:
            lane -= math.copysign(3.5, lane)
        return self.pursue(see, lane), self.hold(see, speed)


class Overtaker(Pursuit):
    """Pulls out to the freer side of the car ahead and speeds up, then keeps that lane."""

    def __init__(self, rng: Rng, dt: float) -> None:
        super().__init__(rng, dt)
        self.range, self.boost = rng.uniform(10, 25), rng.uniform(1.05, 1.2)

    def __call__(self, see: RoadView, rng: Rng) -> Commands:
        passing = see.gap < self.range
        if passing and abs(see.gap_side) < 2.6:
            other = see.offset + see.gap_side
            self.lane = other - math.copysign(3.4, other)
        return self.pursue(see, self.lane), self.hold(
            see, self.safe_speed(see) * (self.boost if passing else 1)
        )


class Weaver(Pursuit):
    """Swings from side to side to a beat of its own, and pumps the throttle to the same beat."""

    def __init__(self, rng: Rng, dt: float) -> None:
        super().__init__(rng, dt)
        self.period, self.width, self.pump = rng.uniform(2, 5), rng.uniform(1.5, 3.8), rng.uniform(0, 0.15)

    def __call__(self, see: RoadView, rng: Rng) -> Commands:
        wave = abs(see.time / self.period % 1 * 4 - 2) - 1
        speed = self.safe_speed(see) * (0.95 + self.pump * wave)
        return self.pursue(see, self.width * wave), self.hold(see, speed)


class Stanley(Pursuit):
    """The Stanley controller, with a wheel that turns slowly. It brakes only lightly."""

    def __init__(self, rng: Rng, dt: float) -> None:
        super().__init__(rng, dt)
        self.gain, self.rate, self.cruise = rng.uniform(0.6, 1.6), rng.uniform(4, 7), rng.uniform(0.5, 0.75)
        self.grip *= 0.8
        self.wheel = 0.0

    def __call__(self, see: RoadView, rng: Rng) -> Commands:
        angle = _limit(self.gain * (self.lane - see.offset) / (abs(see.speed) + 3), 0.7) - see.heading
        wish = _limit(_steer_for(see.bend_near + angle / 11, see), 1)
        self.wheel += _limit(wish - self.wheel, self.rate * self.dt)
        return self.wheel, self.cruise * min(max((self.safe_speed(see) - see.speed) / 2, -0.4), 1)


class Sampler(Pursuit):
    """A few times a second, tries nine positions of the wheel on a model of the car, and holds the best."""

    def __init__(self, rng: Rng, dt: float) -> None:
        super().__init__(rng, dt)
        self.period, self.effort = rng.uniform(0.12, 0.3), rng.uniform(0.3, 3)
        self.commands, self.until = (0.0, 0.0), 0.0

    def __call__(self, see: RoadView, rng: Rng) -> Commands:
        if see.time >= self.until:
            steer = min((notch / 4 for notch in range(-4, 5)), key=lambda steer: self.cost(see, steer))
            self.commands = steer, round(self.hold(see, self.safe_speed(see)) * 2) / 2
            self.until = see.time + self.period
        return self.commands

    def cost(self, see: RoadView, steer: float) -> float:
        reach = 5 + (self.look + 0.1) * abs(see.speed)
        turn = steer / _steer_for(1, see) - see.bend_near
        offset = see.offset + (see.heading + turn * reach / 2) * reach
        wall = max(abs(offset) - 3, 0)
        crowding = max(3 - abs(offset - see.offset - see.gap_side), 0) if see.gap < reach else 0
        return (
            0.15 * offset * offset + 5 * wall * wall + crowding + self.effort * abs(steer - self.commands[0])
        )


FAMILIES: dict[str, type[Pursuit]] = {
    "goal": CentreLine,
    "pursuit": Pursuit,
    "racing-line": RacingLine,
    "pid": Pid,
    "rays": Rays,
    "bang-bang": BangBang,
    "late": Late,
    "follower": Follower,
    "overtaker": Overtaker,
    "weaver": Weaver,
    "stanley": Stanley,
    "sampler": Sampler,
}
