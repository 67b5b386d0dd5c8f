"""The circuit: its centre line, its walls, and where a point lies on it.

Lengths are in metres and angles in radians. Sideways distances, angles and curvatures are positive to the left.
Only arithmetic that IEEE 754 defines exactly is used, so every machine builds the same track.
"""

import bisect
import itertools
import math
from typing import NamedTuple

Point = tuple[float, float]

HALF_WIDTH = 6.5
"""From the centre line to a wall."""
SAMPLES = 480
RAY_RANGE = 60.0

_CONTROL_POINTS = (
    *((-30, -36), (0, -36), (30, -36), (62, -38), (76, -14), (72, 14), (66, 38), (40, 40), (26, 18)),
    *((16, -6), (-10, -6), (-18, 18), (-34, 40), (-62, 40), (-80, 20), (-68, -2), (-80, -22), (-62, -38)),
)
"""Of a closed cubic B-spline, which starts near the second point."""
_BEND_SPANS = ((0, 12), (12, 30), (30, 55))
"""In samples ahead, each about a metre."""


class Sample(NamedTuple):
    """A point of the centre line."""

    x: float
    y: float
    cos: float
    sin: float
    angle: float
    curvature: float
    bends: tuple[float, ...]
    """The mean curvature over each of `_BEND_SPANS`."""

    def beside(self, offset: float) -> Point:
        return self.x - self.sin * offset, self.y + self.cos * offset


def cos_sin(angle: float) -> Point:
    """Within 1e-6 of `math.cos` and `math.sin`, and unlike those, the same on every machine."""
    half = math.remainder(angle, math.tau) / 2
    q = half * half
    cos = 1 - q * (1 / 2 - q * (1 / 24 - q * (1 / 720 - q * (1 / 40320 - q * (1 / 3628800 - q / 479001600)))))
    sin = half * (1 - q * (1 / 6 - q * (1 / 120 - q * (1 / 5040 - q * (1 / 362880 - q / 39916800)))))
    return cos * cos - sin * sin, 2 * sin * cos


def _spline(at: float) -> Point:
    first, t = int(at), at % 1
    u = 1 - t
    weights = u * u * u, 4 + t * t * (3 * t - 6), 4 + u * u * (3 * u - 6), t * t * t
    points = [_CONTROL_POINTS[(first + step) % len(_CONTROL_POINTS)] for step in range(4)]
    x, y = (math.fsum(w * point[axis] for w, point in zip(weights, points, strict=True)) for axis in (0, 1))
    return x / 6, y / 6


def _distance(a: Point, b: Point) -> float:
    dx, dy = b[0] - a[0], b[1] - a[1]
    return math.sqrt(dx * dx + dy * dy)


def _evenly_spaced() -> tuple[list[Point], float]:
    """`SAMPLES` points of the spline, and the distance between two neighbours."""
    parts = 32
    dense = [_spline(step / parts) for step in range(len(_CONTROL_POINTS) * parts + 1)]
    lengths = [0.0, *itertools.accumulate(itertools.starmap(_distance, itertools.pairwise(dense)))]
    spacing, points = lengths[-1] / SAMPLES, []
    for index in range(SAMPLES):
        step = bisect.bisect(lengths, index * spacing) - 1
        share = (index * spacing - lengths[step]) / (lengths[step + 1] - lengths[step])
        points.append(_spline((step + share) / parts))
    return points, spacing


def _centre_line(points: list[Point], spacing: float) -> tuple[Sample, ...]:
    directions, angles, angle = [], [], 0.0
    for index in range(SAMPLES):
        before, after = points[index - 1], points[(index + 1) % SAMPLES]
        chord = _distance(before, after)
        dx, dy = (after[0] - before[0]) / chord, (after[1] - before[1]) / chord
        for _ in range(2):  # Newton's method, in place of `math.atan2`.
            cos, sin = cos_sin(angle)
            angle += cos * dy - sin * dx
        directions.append((dx, dy))
        angles.append(angle)

    def curvature(start: int, stop: int) -> float:
        turn = math.remainder(angles[stop % SAMPLES] - angles[start % SAMPLES], math.tau)
        return turn / ((stop - start) * spacing)

    return tuple(
        Sample(
            *points[index],
            *directions[index],
            angles[index],
            curvature(index - 1, index + 1),
            tuple(curvature(index + start, index + stop) for start, stop in _BEND_SPANS),
        )
        for index in range(SAMPLES)
    )


_POINTS, SPACING = _evenly_spaced()
LENGTH = SAMPLES * SPACING
CENTRE_LINE = _centre_line(_POINTS, SPACING)


def sample_at(progress: float) -> Sample:
    return CENTRE_LINE[round(progress / SPACING) % SAMPLES]


def locate(x: float, y: float, near: float) -> tuple[float, float, float, Sample]:
    """A point's progress, its offset from the centre line, and the track's angle and sample there.

    The search starts at the progress `near`, which also decides the lap.
    """
    index = round(near / SPACING)
    for _ in range(SAMPLES):
        sample = CENTRE_LINE[index % SAMPLES]
        dx, dy = x - sample.x, y - sample.y
        along = dx * sample.cos + dy * sample.sin
        if -SPACING < along < SPACING:
            break
        index += int(along / SPACING / 2) or (1 if along > 0 else -1)
    offset = dy * sample.cos - dx * sample.sin
    # On the inside of a bend, a metre covers more than a metre of the centre line.
    along /= max(1 - offset * sample.curvature, 0.25)
    return index * SPACING + along, offset, sample.angle + along * sample.curvature, sample


def ray_length(x: float, y: float, angle: float, near: float) -> float:
    """The distance to the wall in a direction, up to `RAY_RANGE`."""
    cos, sin = cos_sin(angle)
    length, before = 0.0, 0.0
    step = 0.0
    while length < RAY_RANGE:
        near, offset, _, _ = locate(x + cos * length, y + sin * length, near)
        room = HALF_WIDTH - abs(offset)
        if room <= 0:
            return length + step * room / (before - room) if step else 0.0
        before, step = room, max(room, 3.0)
        length += step
    return RAY_RANGE
