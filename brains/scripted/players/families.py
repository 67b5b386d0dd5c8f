"""The families of scripted Pong players, and which of them the shipped twin has never seen."""

from typing import NamedTuple

from . import habits as h


class Family(NamedTuple):
    """The habits among which each player of a family draws its own."""

    aim: tuple[type[h.Spot], ...] = (h.Arrival,)
    wait: tuple[type[h.Spot], ...] = (h.Spot, h.Home)
    start: tuple[type[h.Start], ...] = (h.Start, h.React)
    hand: tuple[type[h.Hand], ...] = (h.Hand, h.Settle)


TRAINED = {
    "delayed": Family(aim=(h.Chase,), wait=(h.Chase,), start=(h.Start,)),
    "recentring": Family(wait=(h.Home,)),
    "last-moment": Family(start=(h.JustInTime,)),
    "wandering": Family(wait=(h.Wander,), start=(h.Near, h.React)),
    "rhythmic": Family(aim=(h.Arrival, h.Fidget), wait=(h.Sway,), start=(h.Near, h.Start)),
    "tapping": Family(aim=(h.Arrival, h.Chase), hand=(h.Tap, h.Burst)),
    "overshooting": Family(aim=(h.Arrival, h.Chase), hand=(h.Overshoot, h.Glance)),
    "mirroring": Family(wait=(h.Mirror,), start=(h.Near, h.Start)),
    "lapsing": Family(hand=(h.Lapse,)),
    "noisy": Family(aim=(h.Arrival, h.Chase), hand=(h.Slip,)),
    "guessing": Family(aim=(h.Refine, h.Straight)),
    "mixed": Family(
        (h.Arrival, h.Arrival, h.Arrival, h.Chase, h.Chase, h.Straight, h.Refine, h.Edge, h.Fidget),
        (h.Spot, h.Spot, h.Home, h.Home, h.Chase, h.Shadow, h.Mirror, h.Wander, h.Sway, h.Foresee, h.Arrival),
        (h.Start, h.React, h.Near, h.JustInTime),
        (h.Hand, h.Hand, h.Settle, h.Tap, h.Burst, h.Overshoot, h.Glance, h.Lapse, h.Slip, h.Proportional),
    ),
}
HELD_OUT = {
    "stationed": Family(aim=(h.Stations,)),
    "feinting": Family(aim=(h.Feint,)),
    "patrolling": Family(wait=(h.Patrol,), start=(h.Near,)),
    "smoothing": Family(aim=(h.Smooth,), wait=(h.Smooth,), start=(h.Start,)),
    "bounce-watching": Family(start=(h.LastBounce,)),
}
"""Each has a habit that no trained family has. The twin's design was chosen with these in view."""
SEALED = {
    "pacing": Family(aim=(h.Pace,), start=(h.Start,)),
    "crossing": Family(wait=(h.Cross,), start=(h.Near,)),
    "tiring": Family(hand=(h.Tire,)),
}
"""Held out like `HELD_OUT`, and scored only once the design was fixed."""
FAMILIES = TRAINED | HELD_OUT | SEALED
