"""When a moving ball first touches a box.

Python rounds after each addition, product, quotient and square root, so these results are the same on every
processor. A compiled physics library may fuse a multiplication with an addition, and then rounds differently.
The order of the operations is that of pymunk's segment query on x86-64, with which stored recordings were made:
an equivalent formula changes their checksums.
"""

import math

_PARALLEL = 1e-5
"""A ball that nears a side by less than this moves along it."""


class Box:
    """An upright rectangle whose middle is at x = 0."""

    def __init__(self, half_width: float, bottom: float, top: float) -> None:
        self._half_width, self._bottom, self._top = half_width, bottom, top
        corners = [(-half_width, bottom), (half_width, bottom), (half_width, top), (-half_width, top)]
        self._sides = []
        """For each side, anticlockwise: its first corner, its last corner and its outward normal."""
        for (x0, y0), (x1, y1) in zip([corners[-1], *corners], corners, strict=False):
            nx, ny = y1 - y0, x0 - x1
            scale = 1 / math.sqrt(nx * nx + ny * ny)
            self._sides.append((x0, y0, x1, y1, nx * scale, ny * scale))

    def sweep(self, ax: float, ay: float, bx: float, by: float, radius: float) -> float | None:
        """The share of the way from a to b at which a ball touches the box, or None if it never does."""
        near = 2 * radius
        if (
            max(ay, by) < self._bottom - near
            or min(ay, by) > self._top + near
            or max(ax, bx) < -self._half_width - near
            or min(ax, bx) > self._half_width + near
        ):
            return None
        if self._touches(ax, ay, radius):
            return 0.0
        first = None
        for x0, y0, x1, y1, nx, ny in self._sides:
            start = ax * nx + ay * ny
            gap = start - (x1 * nx + y1 * ny) - radius
            approach = start - (bx * nx + by * ny)
            if gap >= 0 and approach >= _PARALLEL and (share := gap / approach) <= 1:
                x, y = ax * (1 - share) + bx * share, ay * (1 - share) + by * share
                if nx * y0 - ny * x0 <= nx * y - ny * x <= nx * y1 - ny * x1:
                    first = share
        for _, _, x, y, _, _ in self._sides:
            if (share := _sweep_point(ax - x, ay - y, bx - x, by - y, radius)) < (
                1 if first is None else first
            ):
                first = share
        return first

    def _touches(self, x: float, y: float, radius: float) -> bool:
        if abs(x) <= self._half_width and self._bottom <= y <= self._top:
            return True
        for x0, y0, x1, y1, _, _ in self._sides:
            dx, dy = x0 - x1, y0 - y1
            along = max(0.0, min((dx * (x - x1) + dy * (y - y1)) / (dx * dx + dy * dy), 1.0))
            gap_x, gap_y = x - (x1 + dx * along), y - (y1 + dy * along)
            if math.sqrt(gap_x * gap_x + gap_y * gap_y) <= radius:
                return True
        return False


def _sweep_point(ax: float, ay: float, bx: float, by: float, radius: float) -> float:
    """The share of the line from a to b at which a ball touches the origin, or infinity."""
    aa, ab = ax * ax + ay * ay, ax * bx + ay * by
    square, linear = aa - 2 * ab + (bx * bx + by * by), ab - aa
    discriminant = linear * linear - square * (aa - radius * radius)
    if discriminant >= 0 and square and (share := (-linear - math.sqrt(discriminant)) / square) >= 0:
        return share
    return math.inf
