"""Splits a picture into layers that each have one camera, and finds the shapes that a camera can see."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.assets import Assets
from ..core.picture import Circle, Line, Picture, Polygon, Rect, Shape, Sprite
from .diff import changed_range
from .rasterizer import Viewport

_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)
_MARGIN = 4
"""Pixels by which a rasterized shape may exceed its true bounds."""


class Layer(NamedTuple):
    viewport: Viewport
    shapes: tuple[Shape, ...]
    assets: Assets


def layers_of(picture: Picture, viewport: Viewport) -> Iterator[Layer]:
    """From back to front: the picture's shapes, the layers of each inset, and the hud."""
    yield Layer(viewport, tuple(picture.shapes), picture.assets)
    fixed = Viewport(viewport.scale, viewport.box[0], viewport.box[3], viewport.box)
    for inset in picture.insets:
        inner = picture.inner(inset)
        left, top = map(round, fixed.pixel(inset.x - inset.width / 2, inset.y + inset.height / 2))
        size = max(1, round(inset.width * fixed.scale)), max(1, round(inset.height * fixed.scale))
        placed = Viewport.fit(inner, size, math.inf).moved_to(left, top)
        x, y, right, bottom = placed.box
        ground = Rect((x + right) / 2, -(y + bottom) / 2, right - x, bottom - y, inner.background)
        yield Layer(Viewport(1, 0, 0, viewport.box), (ground,), inner.assets)
        yield from layers_of(inner, placed)
    if picture.hud:
        yield Layer(fixed, tuple(picture.hud), picture.assets)


class Culler:
    """Leaves out the shapes that lie outside a layer's viewport, at a small cost for each unchanged shape."""

    def __init__(self) -> None:
        self._shapes: tuple[Shape, ...] = ()
        self._bounds = np.empty((0, 4))

    def visible(self, layer: Layer) -> tuple[Shape, ...]:
        shapes = layer.shapes
        start, old_end, new_end = changed_range(self._shapes, shapes)
        changed = np.array(list(map(_bounds, shapes[start:new_end])), float).reshape(-1, 4)
        self._bounds = np.concatenate([self._bounds[:start], changed, self._bounds[old_end:]])
        self._shapes = shapes
        scale, x, y, (left, top, right, bottom) = layer.viewport
        lefts, bottoms, rights, tops = self._bounds.T
        seen = (lefts < (right + _MARGIN - x) / scale) & (rights > (left - _MARGIN - x) / scale)
        seen &= (bottoms < (y - top + _MARGIN) / scale) & (tops > (y - bottom - _MARGIN) / scale)
        return tuple([shapes[index] for index in seen.nonzero()[0].tolist()])


def _bounds(shape: Shape) -> tuple[float, float, float, float]:
    """Left, bottom, right and top of a box that holds the shape."""
    if isinstance(shape, Rect | Sprite):
        reach = math.hypot(shape.width, shape.height) / 2
    elif isinstance(shape, Circle):
        reach = shape.radius
    elif isinstance(shape, Line):
        (x, to_x), (y, to_y) = sorted((shape.x, shape.to_x)), sorted((shape.y, shape.to_y))
        return x - abs(shape.width), y - abs(shape.width), to_x + abs(shape.width), to_y + abs(shape.width)
    elif not (isinstance(shape, Polygon) and shape.points):
        return _EVERYWHERE
    elif shape.angle:
        reach = max(math.hypot(x, y) for x, y in shape.points)
    else:
        across, up = zip(*shape.points, strict=True)
        return shape.x + min(across), shape.y + min(up), shape.x + max(across), shape.y + max(up)
    return shape.x - reach, shape.y - reach, shape.x + reach, shape.y + reach
