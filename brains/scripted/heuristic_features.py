"""The features of a Tetris placement, computed on all cells at once as the bits of one integer.

Row y of the board starts at bit (y + 1) * stride, above a full row that is the floor. Each row ends in one
spare bit, which keeps a sideways shift from leaking into the next row and can stand in for both walls.
"""

import functools
from collections.abc import Iterator, Sequence

Rows = Sequence[int]
Features = tuple[float, ...]
"""In the order of the fields of `heuristic.Weights`."""


def placements(
    width: int, height: int, rows: Rows, shapes: Sequence[Rows], reach: Sequence[Sequence[bool]]
) -> Iterator[tuple[int, int, Features]]:
    """The column, rotation and features of each straight drop that can be reached and stays in the board."""
    stride, top = width + 1, len(rows)
    grid = _grid(width, height, top + 4)
    board = _pack(((1 << width) - 1, *rows), stride)
    for rotation, shape in enumerate(shapes):
        packed = _pack(shape, stride) << (top + 1) * stride
        for column, reachable in enumerate(reach[rotation]):
            if not reachable:
                continue
            piece, row = packed << column, top
            while not board & piece >> stride:
                piece >>= stride
                row -= 1
            if row + len(shape) <= height:
                yield column, rotation, grid.features(board, piece, row + (len(shape) - 1) / 2)


def _pack(rows: Rows, stride: int) -> int:
    packed = 0
    for row in reversed(rows):
        packed = packed << stride | row
    return packed


class _Grid:
    """Masks for the lowest `rows` rows of a board. All above them is known to be empty."""

    def __init__(self, width: int, height: int, rows: int) -> None:
        self.width, self.stride = width, width + 1
        self.floor = (1 << width) - 1
        self.lefts = _pack([0] + [1] * rows, self.stride)
        self.walls = self.lefts << width
        self.cells = self.walls - self.lefts
        self.edges = self.lefts | self.walls >> 1
        self.pairs = self.cells & self.cells >> 1
        self.unseen_rows = height - rows
        self.leaps = [self.stride << doubling for doubling in range(rows.bit_length())]

    def features(self, board: int, piece: int, landing_height: float) -> Features:
        up, cells, walls, lefts = self.stride, self.cells, self.walls, self.lefts
        board |= piece
        eroded = 0
        # Adding one to a full row carries into its spare bit.
        if full := (board + lefts) & walls:
            eroded = full.bit_count() * (piece & (full - (full >> self.width))).bit_count()
            while full:
                end = full.bit_length()
                board = (board >> end << (end - up)) | (board & ((1 << (end - up)) - 1))
                full ^= 1 << (end - 1)

        empty = cells & ~board
        ground, over_empty = board, empty
        for leap in self.leaps:
            ground |= ground >> leap
            over_empty |= over_empty << leap
        holes, burden = ground ^ board, board & over_empty
        walled_left = empty & (board << 1 | lefts)
        well_cells = shafts = walled_left & (board | walls) >> 1
        wells = 0
        while shafts:
            wells += shafts.bit_count()
            shafts = shafts >> up & empty

        tops = ground ^ ground >> up
        right = tops >> 1
        flat, rise, fall = tops & right, tops & right >> up, tops >> up & right
        steep_rise, steep_fall = tops & right >> 2 * up, tops >> 2 * up & right
        pits = cells & ~ground & (ground << 1 | lefts) & (ground | walls) >> 1
        return (
            landing_height,
            eroded,
            2 * (walled_left.bit_count() + self.unseen_rows),
            2 * (empty & board >> up).bit_count() + self.width,
            holes.bit_count(),
            wells,
            burden.bit_count(),
            ((holes + cells) & walls).bit_count(),
            (flat > 0) + (rise > 0) + (fall > 0) + (steep_rise > 0) + (steep_fall > 0),
            ((burden + cells) & walls).bit_count(),
            well_cells.bit_count(),
            ((ground ^ ground >> 1) & self.pairs).bit_count(),
            (ground & self.edges).bit_count(),
            flat.bit_count(),
            (pits & tops << up).bit_count(),
            pits.bit_count(),
            (pits & pits >> 2 * up).bit_count(),
            flat > 0,
            bool(fall or flat & rise >> 1) + bool(rise or fall & flat >> 1),
        )


_grid = functools.lru_cache(maxsize=64)(_Grid)
