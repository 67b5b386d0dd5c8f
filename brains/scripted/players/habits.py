"""The parts of a scripted Pong player. Each class draws its traits once, and is then called on every tick."""

import math
from dataclasses import dataclass

from loopengine import Rng

LIMIT, WALL, SPEED = 1.8, 2.17, 3.0
"""How far from the middle the paddle and the ball can go, and the paddle's speed."""


@dataclass(slots=True)
class Sight:
    """What a player knows on a tick. It sees the ball late, and its own paddle at once."""

    time: float = 0.0
    dt: float = 0.02
    y: float = 0.0
    move: int = 0
    opponent_y: float = 0.0
    ball_y: float = 0.0
    ball_vy: float = 0.0
    arrival: float = 0.0
    coming: bool = False
    eta: float = 0.0
    """Seconds until the ball is level with this paddle, or since it was."""
    since: float = 0.0
    """Seconds since the last return or serve. It is 0 on the tick on which the player sees one."""
    error: float = 0.0
    """The player's error of aim, drawn for each ball."""
    luck: float = 0.0
    """A number from 0 to 1, drawn for each ball."""


def toward(gap: float, dead_zone: float) -> int:
    return (gap > dead_zone) - (gap < -dead_zone)


class Spot:
    """Where the player wants its paddle. This one stays where it is."""

    def __init__(self, rng: Rng) -> None:
        self.rng = rng

    def __call__(self, sight: Sight) -> float:
        return sight.y


class Arrival(Spot):
    """The arrival point, misjudged by a steady factor and offset."""

    def __init__(self, rng: Rng) -> None:
        biased = rng.random() < 0.4
        self.gain, self.offset = 1 + biased * rng.uniform(-0.25, 0.15), biased * rng.uniform(-0.25, 0.25)

    def __call__(self, sight: Sight) -> float:
        return self.gain * sight.arrival + self.offset + sight.error


class Chase(Spot):
    """The ball's height, a little ahead of it."""

    def __init__(self, rng: Rng) -> None:
        self.lead, self.gain = max(0, rng.uniform(-0.2, 0.45)), min(1, rng.uniform(0.7, 1.5))

    def __call__(self, sight: Sight) -> float:
        return self.gain * (sight.ball_y + self.lead * sight.ball_vy) + sight.error / 2


class Shadow(Spot):
    """A share of the ball's height, or of its mirror image."""

    def __init__(self, rng: Rng) -> None:
        self.gain = rng.uniform(-0.8, 1)

    def __call__(self, sight: Sight) -> float:
        return self.gain * sight.ball_y


class Straight(Spot):
    """Where the ball would arrive if there were no walls."""

    def __call__(self, sight: Sight) -> float:
        return sight.ball_y + sight.ball_vy * sight.eta + sight.error


class Refine(Spot):
    """Guesses anew at intervals, and better as the ball comes nearer."""

    def __init__(self, rng: Rng) -> None:
        self.rng, self.every, self.spread = rng, rng.uniform(0.15, 0.7), rng.uniform(0.1, 0.6)
        self.due = self.spot = 0.0

    def __call__(self, sight: Sight) -> float:
        if sight.time >= self.due:
            self.due = sight.time + self.every
            self.spot = sight.arrival + self.rng.gauss(0, self.spread * (0.2 + sight.eta))
        return self.spot


class Edge(Spot):
    """Meets the ball with the paddle's end, away from the opponent."""

    def __init__(self, rng: Rng) -> None:
        self.offset = rng.uniform(-0.4, 0.4)

    def __call__(self, sight: Sight) -> float:
        return sight.arrival + self.offset * toward(sight.opponent_y, 0) + sight.error / 2


class Home(Spot):
    """A fixed place, usually the middle."""

    def __init__(self, rng: Rng) -> None:
        self.place = rng.uniform(-LIMIT, LIMIT) if rng.random() < 0.4 else 0.0

    def __call__(self, sight: Sight) -> float:
        return self.place


class Mirror(Spot):
    """Level with the opponent, or opposite."""

    def __init__(self, rng: Rng) -> None:
        self.gain = rng.choice((1, 1, -1, 0.5))

    def __call__(self, sight: Sight) -> float:
        return self.gain * sight.opponent_y


class Wander(Spot):
    """A new random place at random times."""

    def __init__(self, rng: Rng) -> None:
        self.rng, self.every, self.spread = rng, rng.uniform(0.3, 2), rng.uniform(0.3, LIMIT)
        self.spot = 0.0

    def __call__(self, sight: Sight) -> float:
        if self.rng.random() < sight.dt / self.every:
            self.spot = self.rng.uniform(-self.spread, self.spread)
        return self.spot


class Sway(Spot):
    """A sine wave round the middle."""

    def __init__(self, rng: Rng) -> None:
        self.period, self.size = 0.6 * 6 ** rng.random(), rng.uniform(0.3, 1.6)

    def __call__(self, sight: Sight) -> float:
        return self.size * math.sin(math.tau * sight.time / self.period)


class Fidget(Sway):
    """A small sine wave round the arrival point."""

    def __call__(self, sight: Sight) -> float:
        return sight.arrival + sight.error + super().__call__(sight) * min(0.5, 0.15 + sight.eta / 3)


class Foresee(Spot):
    """Where the opponent's return will arrive."""

    def __call__(self, sight: Sight) -> float:
        unfolded = sight.ball_y + sight.ball_vy * (4.85 - sight.eta)
        return abs((unfolded - WALL) % (4 * WALL) - 2 * WALL) - WALL + sight.error


class Stations(Spot):
    """The nearest of a few fixed places to the arrival point."""

    def __init__(self, rng: Rng) -> None:
        self.gap = 3.2 / rng.choice((3, 4, 5))

    def __call__(self, sight: Sight) -> float:
        return round((sight.arrival + sight.error / 2 + 1.6) / self.gap) * self.gap - 1.6


class Feint(Spot):
    """The wrong half of the court at first, and then the arrival point."""

    def __init__(self, rng: Rng) -> None:
        self.until, self.depth = rng.uniform(1.1, 1.6), rng.uniform(0.4, 1)

    def __call__(self, sight: Sight) -> float:
        wrong = -self.depth * toward(sight.arrival, 0)
        return wrong if sight.eta > self.until else sight.arrival + sight.error


class Patrol(Spot):
    """Runs from one end of a beat to the other."""

    def __init__(self, rng: Rng) -> None:
        self.end, self.other = rng.uniform(0.5, 1.7), rng.uniform(-1.7, -0.5)

    def __call__(self, sight: Sight) -> float:
        if abs(sight.y - self.end) < 0.25:
            self.end, self.other = self.other, self.end
        return self.end


class Smooth(Spot):
    """A moving average of a point between the ball and its arrival."""

    def __init__(self, rng: Rng) -> None:
        self.seconds, self.share, self.spot = rng.uniform(0.2, 0.45), rng.uniform(0.6, 0.9), 0.0

    def __call__(self, sight: Sight) -> float:
        wanted = sight.ball_y + sight.coming * self.share * (sight.arrival - sight.ball_y)
        self.spot += (wanted + sight.error - self.spot) * min(1, sight.dt / self.seconds)
        return self.spot


class Pace(Spot):
    """Spreads the way over the time that is left, so as to get there with the ball."""

    def __init__(self, rng: Rng) -> None:
        self.margin, self.spot = rng.uniform(0.15, 0.4), 0.0

    def __call__(self, sight: Sight) -> float:
        self.spot = self.spot if sight.since else sight.y
        share = sight.dt / max(sight.eta - self.margin, sight.dt)
        self.spot += (sight.arrival + sight.error - self.spot) * share
        return self.spot


class Cross(Spot):
    """The half of the court in which it did not meet the last ball."""

    def __init__(self, rng: Rng) -> None:
        self.depth, self.spot = rng.uniform(0.7, 1.6), 0.0

    def __call__(self, sight: Sight) -> float:
        self.spot = self.spot if sight.since else -self.depth * toward(sight.y, 0)
        return self.spot


class Start:
    """Whether the player sets off for a coming ball. This one does so at once."""

    def __init__(self, rng: Rng) -> None:
        self.trait, self.spread = rng.random(), rng.uniform(0, 0.3)

    def __call__(self, sight: Sight, spot: float) -> bool:
        return True


class React(Start):
    """After a reaction time."""

    def __call__(self, sight: Sight, spot: float) -> bool:
        return sight.since > 0.6 * self.trait + self.spread * sight.luck


class Near(Start):
    """Once the ball has crossed a line."""

    def __call__(self, sight: Sight, spot: float) -> bool:
        return sight.eta < 0.6 + 1.1 * self.trait + self.spread * sight.luck


class JustInTime(Start):
    """When the time that is left is barely enough."""

    def __call__(self, sight: Sight, spot: float) -> bool:
        return sight.eta < abs(spot - sight.y) / SPEED + 0.5 * self.trait + self.spread * sight.luck


class LastBounce(Start):
    """Once no wall lies between the ball and the paddle."""

    def __call__(self, sight: Sight, spot: float) -> bool:
        return abs(sight.ball_y + sight.ball_vy * sight.eta) < WALL or sight.eta < 0.6 + 0.3 * self.trait


class Hand:
    """Turns the way to a spot into a key. This one holds the key until the paddle is there."""

    def __init__(self, rng: Rng) -> None:
        self.rng, self.trait, self.other = rng, rng.random(), rng.random()
        self.dead_zone = 0.04 + 0.22 * rng.random() ** 2
        self.due, self.key = 0.0, 0

    def __call__(self, sight: Sight, gap: float) -> int:
        return toward(gap, self.dead_zone)


class Settle(Hand):
    """Ignores a small gap, but closes a large one fully."""

    def __call__(self, sight: Sight, gap: float) -> int:
        return sight.move if gap * sight.move > 0.03 else toward(gap, 0.1 + 0.4 * self.trait)


class Tap(Hand):
    """Presses and releases in a steady rhythm."""

    def __call__(self, sight: Sight, gap: float) -> int:
        pressed = sight.time / (0.1 + 0.35 * self.trait) % 1 < 0.4 + 0.4 * self.other
        return toward(gap, self.dead_zone) * pressed


class Burst(Hand):
    """Presses for a time that it has judged beforehand, and pauses before it looks again."""

    def __call__(self, sight: Sight, gap: float) -> int:
        if sight.time >= self.due:
            self.key = 0 if self.key else toward(gap, self.dead_zone + 0.05)
            press = min(abs(gap) / SPEED, 0.1 + self.other**2) * self.rng.uniform(0.7, 1.2)
            self.due = sight.time + (press if self.key else self.rng.uniform(0.04, 0.08 + 0.2 * self.trait))
        return self.key


class Overshoot(Hand):
    """Lets go late."""

    def __call__(self, sight: Sight, gap: float) -> int:
        wanted = toward(gap, self.dead_zone + 0.25 * self.other)
        if sight.move in (0, wanted):
            self.due = sight.time + 0.04 + 0.16 * self.trait
            return wanted
        return sight.move if sight.time < self.due else wanted


class Glance(Hand):
    """Changes its key only at intervals."""

    def __call__(self, sight: Sight, gap: float) -> int:
        if sight.time < self.due:
            return sight.move
        self.due = sight.time + (0.05 + 0.17 * self.trait) * (1 + self.other * self.rng.uniform(-0.6, 0.6))
        return toward(gap, self.dead_zone + 0.2 * self.trait)


class Lapse(Hand):
    """Now and then does nothing for a while."""

    def __call__(self, sight: Sight, gap: float) -> int:
        if self.rng.random() < sight.dt * (0.1 + 0.5 * self.trait):
            self.due = sight.time + self.rng.uniform(0.2, 0.4 + 1.2 * self.other)
        return toward(gap, self.dead_zone) * (sight.time >= self.due)


class Slip(Hand):
    """Now and then presses a random key."""

    def __call__(self, sight: Sight, gap: float) -> int:
        if self.rng.random() < sight.dt * (0.5 + 8 * self.trait**2):
            self.due, self.key = (
                sight.time + self.rng.uniform(0, 0.25 * self.other),
                self.rng.choice((-1, 0, 1)),
            )
        return self.key if sight.time <= self.due else toward(gap, self.dead_zone)


class Proportional(Hand):
    """Presses for a share of the time that grows with the gap."""

    def __call__(self, sight: Sight, gap: float) -> int:
        self.due += min(1, abs(gap) * (1 + 3 * self.trait))
        pressed, self.due = divmod(self.due, 1)
        return toward(gap, self.dead_zone) * int(pressed)


class Tire(Hand):
    """Must stop for breath after a long run."""

    def __call__(self, sight: Sight, gap: float) -> int:
        self.due = max(0, self.due + (sight.dt if sight.move else -2 * sight.dt))
        self.key = self.due > (0 if self.key else 0.35 + 0.3 * self.trait)
        return 0 if self.key else toward(gap, self.dead_zone)
