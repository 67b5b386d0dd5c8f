"""Pictures between two ticks: a keyed shape glides from where it was."""

from msgspec.structs import replace

from ..core.errors import RunError
from ..core.picture import Line, Picture, Shape
from .changes import differing


class Motion:
    """The way from `before` to `after`. With no `before`, everything stands still."""

    def __init__(self, after: Picture, before: Picture | None = None) -> None:
        self.after, self._before = after, before or after
        self._movers: list[tuple[int, Shape, Shape]] = []
        if before is None:
            return
        start, old_end, new_end = differing(before.shapes, after.shapes)
        try:
            was = {shape.key: shape for shape in before.shapes[start:old_end] if shape.key is not None}
            for index, shape in enumerate(after.shapes[start:new_end], start):
                if shape.key is not None and type(old := was.get(shape.key)) is type(shape) and old != shape:
                    self._movers.append((index, was[shape.key], shape))
        except (TypeError, AttributeError) as error:
            raise RunError(
                f"cannot draw the game's picture ({error}): it holds shapes with hashable keys"
            ) from error

    def at(self, share: float) -> Picture:
        """The picture `share` of the way along, from 0 to 1."""
        before, picture, back = self._before, self.after, 1 - share
        if back <= 0:
            return picture
        if (before.left, before.bottom) != (picture.left, picture.bottom):
            left = picture.left + (before.left - picture.left) * back
            picture = replace(
                picture, left=left, bottom=picture.bottom + (before.bottom - picture.bottom) * back
            )
        if not self._movers:
            return picture
        shapes = list(picture.shapes)
        for index, old, new in self._movers:
            moved = replace(new, x=new.x + (old.x - new.x) * back, y=new.y + (old.y - new.y) * back)
            if isinstance(old, Line) and isinstance(new, Line):
                to_x, to_y = new.to_x + (old.to_x - new.to_x) * back, new.to_y + (old.to_y - new.to_y) * back
                moved = replace(moved, to_x=to_x, to_y=to_y)
            shapes[index] = moved
        return replace(picture, shapes=tuple(shapes))
