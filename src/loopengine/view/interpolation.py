"""Pictures between two ticks, for smooth motion at any tick rate."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ..core.errors import RunError
from ..core.picture import Circle, Line, Picture, Polygon, Rect, Shape, Sprite
from .diff import changed_range

_Moves = list[tuple[int, Shape, Shape]]
"""The index, the old value and the new value of each keyed shape that has changed."""


class Interpolator:
    """Moves the camera and each keyed shape from `before` to `after`. Without `before`, nothing moves."""

    def __init__(self, after: Picture, before: Picture | None = None) -> None:
        self.after, self._before = after, before or after
        self._shapes, self._hud = (
            _moves(self._before.shapes, after.shapes),
            _moves(self._before.hud, after.hud),
        )
        earlier = self._before.insets if len(self._before.insets) == len(after.insets) else after.insets
        self._insets = [
            Interpolator(new.picture, old.picture) for new, old in zip(after.insets, earlier, strict=True)
        ]

    def at(self, alpha: float) -> Picture:
        """The picture at `alpha`, where 0 has the positions of `before` and 1 those of `after`."""
        picture, back = self.after, 1 - alpha
        if back <= 0 or self._before is picture:
            return picture
        across, up = self._before.left - picture.left, self._before.bottom - picture.bottom
        if abs(across) >= picture.width or abs(up) >= picture.height:
            # The two boxes have nothing in common, so this is a cut to another place.
            return picture
        insets = zip(picture.insets, self._insets, strict=True)
        return replace(
            picture,
            left=picture.left + across * back,
            bottom=picture.bottom + up * back,
            shapes=_moved_back(picture.shapes, self._shapes, back),
            hud=_moved_back(picture.hud, self._hud, back),
            insets=tuple([replace(inset, picture=inner.at(alpha)) for inset, inner in insets]),
        )


def _moves(before: Sequence[Shape], after: Sequence[Shape]) -> _Moves:
    if before is after:
        return []
    start, old_end, new_end = changed_range(before, after)
    try:
        was = {shape.key: shape for shape in before[start:old_end] if shape.key is not None}
        return [
            (index, was[shape.key], shape)
            for index, shape in enumerate(after[start:new_end], start)
            if shape.key is not None and type(old := was.get(shape.key)) is type(shape) and old != shape
        ]
    except (TypeError, AttributeError) as error:
        raise RunError(
            f"cannot draw the game's picture ({error}): it holds shapes with hashable keys"
        ) from error


def _moved_back(shapes: tuple[Shape, ...], moves: _Moves, back: float) -> tuple[Shape, ...]:
    if not moves:
        return shapes
    moved = list(shapes)
    for index, old, new in moves:
        moved[index] = _between(old, new, back)
    return tuple(moved)


def _between(old: Any, new: Shape, back: float) -> Shape:
    """`new`, taken the share `back` of the way to `old`, which is of the same type."""
    x, y = new.x + (old.x - new.x) * back, new.y + (old.y - new.y) * back
    if type(new) is Circle:
        return replace(new, x=x, y=y)
    if isinstance(new, _TURNING):
        angle = new.angle + ((old.angle - new.angle + 180) % 360 - 180) * back
        if isinstance(new, Polygon) and old.points != new.points and len(old.points) == len(new.points):
            pairs = zip(old.points, new.points, strict=True)
            points = tuple(
                [(a + (was_a - a) * back, b + (was_b - b) * back) for (was_a, was_b), (a, b) in pairs]
            )
            return replace(new, x=x, y=y, angle=angle, points=points)
        return replace(new, x=x, y=y, angle=angle)
    if isinstance(new, Line):
        to_x, to_y = new.to_x + (old.to_x - new.to_x) * back, new.to_y + (old.to_y - new.to_y) * back
        return replace(new, x=x, y=y, to_x=to_x, to_y=to_y)
    return replace(new, x=x, y=y)


_TURNING = (Sprite, Rect, Polygon)
