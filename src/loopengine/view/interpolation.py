"""Pictures between two ticks, for smooth motion at any tick rate."""

from msgspec.structs import replace

from ..core.errors import RunError
from ..core.picture import Line, Picture, Shape
from .diff import changed_range


class Interpolator:
    """Moves each keyed shape from its position in `before` to that in `after`. Without `before`, none moves."""

    def __init__(self, after: Picture, before: Picture | None = None) -> None:
        self.after, self._before = after, before or after
        self._moved: list[tuple[int, Shape, Shape]] = []
        if before is None:
            return
        start, old_end, new_end = changed_range(before.shapes, after.shapes)
        try:
            was = {shape.key: shape for shape in before.shapes[start:old_end] if shape.key is not None}
            for index, shape in enumerate(after.shapes[start:new_end], start):
                if shape.key is not None and type(old := was.get(shape.key)) is type(shape) and old != shape:
                    self._moved.append((index, was[shape.key], shape))
        except (TypeError, AttributeError) as error:
            raise RunError(
                f"cannot draw the game's picture ({error}): it holds shapes with hashable keys"
            ) from error

    def at(self, alpha: float) -> Picture:
        """The picture at `alpha`, where 0 has the positions of `before` and 1 those of `after`."""
        before, picture, back = self._before, self.after, 1 - alpha
        if back <= 0:
            return picture
        if (before.left, before.bottom) != (picture.left, picture.bottom):
            left = picture.left + (before.left - picture.left) * back
            picture = replace(
                picture, left=left, bottom=picture.bottom + (before.bottom - picture.bottom) * back
            )
        if not self._moved:
            return picture
        shapes = list(picture.shapes)
        for index, old, new in self._moved:
            moved = replace(new, x=new.x + (old.x - new.x) * back, y=new.y + (old.y - new.y) * back)
            if isinstance(old, Line) and isinstance(new, Line):
                to_x, to_y = new.to_x + (old.to_x - new.to_x) * back, new.to_y + (old.to_y - new.to_y) * back
                moved = replace(moved, to_x=to_x, to_y=to_y)
            shapes[index] = moved
        return replace(picture, shapes=tuple(shapes))
