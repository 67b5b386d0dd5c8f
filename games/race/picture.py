"""What the race looks like."""

import functools
import math
from collections.abc import Iterator

from loopengine import Circle, Color, Line, Picture, Polygon, Rect, Rng, Shape, Text

from .state import CAR_LENGTH, CAR_WIDTH, SLOTS, Car, RaceState, cars_of
from .track import CENTRE_LINE, HALF_WIDTH, SAMPLES, Sample

COLORS = {"red": (240, 72, 72), "blue": (66, 160, 255), "green": (96, 226, 120), "gold": (255, 204, 56)}
_WORLD = (-96.0, -54.0, 96.0, 54.0)
"""Left, bottom, right and top."""
_FOLLOW_WIDTH = 80.0
_GRASS, _ASPHALT, _BARRIER = (38, 78, 56), (54, 58, 70), (24, 28, 36)
_WHITE, _KERB, _DARK, _GLASS = (232, 234, 240), (214, 66, 62), (16, 18, 24), (26, 36, 54)
_KERB_CURVATURE = 0.02
_BODY = ((-2.1, -0.8), (-1.7, -0.95), (0.9, -0.95), (1.9, -0.7), (2.1, -0.35))
_CABIN = ((-1.3, -0.55), (-0.8, -0.72), (0.4, -0.72), (0.9, -0.5))
"""The right halves of a car's outlines, from tail to nose."""


def picture_of(state: RaceState, laps: int, follow: str | None, over: bool) -> Picture:
    cars = dict(zip(SLOTS, cars_of(state), strict=True))
    order = sorted(SLOTS, key=lambda slot: -cars[slot].progress)
    left, bottom, right, top = _WORLD
    width = _FOLLOW_WIDTH if follow else right - left
    height = width * (top - bottom) / (right - left)
    shapes = (*_scenery(), *(shape for slot in SLOTS for shape in _car(slot, cars[slot])))
    hud = tuple(_standings(cars, order, laps, over, width, height))
    picture = Picture(width, height, shapes, left, bottom, _GRASS, hud)
    if follow is None:
        return picture
    car = cars[order[0] if follow == "leader" else follow]
    return picture.follow(car.x, car.y, within=_WORLD)


@functools.cache
def _scenery() -> tuple[Shape, ...]:
    edge, start = HALF_WIDTH, CENTRE_LINE[0]
    shapes: list[Shape] = []
    # The circuit has no crossing, so each edge of the track is one filled outline over the one before.
    for offset, color in (
        *((-edge - 1, _BARRIER), (-edge, _WHITE), (-edge + 0.25, _ASPHALT)),
        *((edge - 0.25, _WHITE), (edge, _BARRIER), (edge + 1, _GRASS)),
    ):
        shapes.append(Polygon([sample.beside(offset) for sample in CENTRE_LINE[::2]], color))
    for index in range(0, SAMPLES, 2):
        here, there = CENTRE_LINE[index], CENTRE_LINE[(index + 2) % SAMPLES]
        if abs(here.curvature) > _KERB_CURVATURE:
            side = math.copysign(1, here.curvature)
            shapes.append(_strip(here, there, side * (edge - 1), side * edge, _KERB if index % 4 else _WHITE))
        if index % 8 == 4:
            shapes.append(Line(here.x, here.y, there.x, there.y, 0.2, (104, 108, 122)))
    for row, column in ((row, column) for row in range(2) for column in range(13)):
        x, y = start.beside(column - 6)
        color = _WHITE if (row + column) % 2 else _DARK
        shapes.append(
            Rect(x + row * start.cos, y + row * start.sin, 1, 1, color, angle=math.degrees(start.angle))
        )
    return *shapes, *_trees()


def _strip(here: Sample, there: Sample, inner: float, outer: float, color: Color) -> Shape:
    return Polygon([here.beside(inner), here.beside(outer), there.beside(outer), there.beside(inner)], color)


def _trees() -> Iterator[Shape]:
    rng, (left, bottom, right, top) = Rng(3), _WORLD
    for _ in range(130):
        x, y, radius = rng.uniform(left, right), rng.uniform(bottom, top), rng.uniform(1.6, 3)
        if all(math.dist((x, y), sample[:2]) > HALF_WIDTH + 2.5 + radius for sample in CENTRE_LINE[::5]):
            yield Circle(x + 0.5, y - 0.6, radius, (28, 60, 46))
            yield Circle(x, y, radius, (50, 108, 66))
            yield Circle(x - radius / 4, y + radius / 4, radius * 0.55, (66, 130, 76))


def _car(slot: str, car: Car) -> Iterator[Shape]:
    angle, cos, sin = math.degrees(car.angle), math.cos(car.angle), math.sin(car.angle)
    # New keys after a rescue, so that the car does not glide to the centre line.
    key = slot, car.rescues

    def part(
        name: object, x: float, y: float, size: tuple[float, float], color: Color, turn: float = 0
    ) -> Shape:
        x, y = car.x + x * cos - y * sin, car.y + x * sin + y * cos
        return Rect(x, y, *size, color, (key, name), angle=angle + turn)

    def outline(name: str, half: tuple[tuple[float, float], ...], color: Color) -> Shape:
        points = [*half, *((x, -y) for x, y in reversed(half))]
        return Polygon(points, color, (key, name), car.x, car.y, angle)

    yield Rect(car.x + 0.25, car.y - 0.3, CAR_LENGTH, CAR_WIDTH, (0, 0, 0, 70), (key, "shadow"), angle=angle)
    for side in (-0.92, 0.92):
        yield part(("front", side), 1.25, side, (0.85, 0.4), _DARK, 25 * car.steer)
        yield part(("rear", side), -1.3, side, (0.9, 0.45), _DARK)
    yield outline("body", _BODY, COLORS[slot])
    yield part("stripe", 0, 0, (CAR_LENGTH, 0.3), _WHITE)
    yield outline("cabin", _CABIN, _GLASS)
    yield part("roof", -0.3, 0, (1.05, 1.15), COLORS[slot])
    yield part("wing", -2, 0, (0.35, 1.9), (255, 96, 64) if car.throttle < 0 else _DARK)


def _standings(
    cars: dict[str, Car], order: list[str], laps: int, over: bool, width: float, height: float
) -> Iterator[Shape]:
    unit = height / 30
    y = height - unit
    yield Rect(width / 2, y, width, 2 * unit, (*_DARK, 215))
    leader = cars[order[0]]
    yield Text(unit, y, f"LAP {min(leader.laps + 1, laps)}/{laps}", 1.1 * unit, _WHITE, align="left")
    for place, slot in enumerate(order):
        x = width - (4 - place) * 7.5 * unit
        yield Text(x, y, f"{place + 1} {slot.upper()}", 1.1 * unit, COLORS[slot], align="left")
    if over:
        words, color = (
            (f"{order[0].upper()} WINS", COLORS[order[0]]) if leader.laps >= laps else ("TIME IS UP", _WHITE)
        )
        yield Rect(width / 2, height / 2, 24 * unit, 6 * unit, (*_DARK, 215))
        yield Text(width / 2, height / 2, words, 3 * unit, color)
