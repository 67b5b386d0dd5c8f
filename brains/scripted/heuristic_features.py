"""The features of a Tetris board, computed on all its cells at once as the bits of one integer."""

from collections.abc import Sequence

Rows = Sequence[int]


class Features:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height

    def best(
        self, rows: Rows, shapes: Sequence[Rows], reach: Sequence[Sequence[int]], weights: Sequence[float]
    ) -> tuple[float, int, int]:
        width = self.width
        s = width + 1
        ones = sum(1 << y * s for y in range(len(rows) + 5))
        walls, cells = ones << width, (ones << width) - ones
        board = sum(row << y * s for y, row in enumerate(rows))
        best = (-1e18, 0, 0)
        for rotation, shape in enumerate(shapes):
            piece = sum(row << y * s for y, row in enumerate(shape))
            for x in range(reach[rotation][0], reach[rotation][1] + 1):
                y = len(rows)
                while y and not board & piece << (y - 1) * s + x:
                    y -= 1
                b = board | piece << y * s + x
                lines = ((b + ones) & walls).bit_count()
                w = b | walls
                cover = b
                for _ in range(len(rows) + 4):
                    cover |= cover >> s
                score = (
                    weights[0] * (y + len(shape) / 2 - 3 * lines)
                    + weights[2] * (w ^ (w << 1 | 1)).bit_count()
                    + weights[3] * (b ^ b >> s).bit_count()
                    + weights[7] * (cover ^ b).bit_count()
                    + weights[5] * (cells & ~b & w >> 1 & (w << 1 | 1)).bit_count()
                )
                best = max(best, (score, x, rotation))
        return best
