"""The seven pieces, their rotations and their wall kicks, after the Super Rotation System."""

import enum
from dataclasses import dataclass

Cell = tuple[int, int]


class Kind(enum.StrEnum):
    I = "i"  # noqa: E741
    O = "o"  # noqa: E741
    T = "t"
    S = "s"
    Z = "z"
    J = "j"
    L = "l"


@dataclass(frozen=True, slots=True)
class Form:
    """A piece in one rotation. Cells count from the lower left corner of the smallest box around it."""

    cells: tuple[Cell, ...]
    rows: tuple[int, ...]
    """A bit mask for each row, lowest first. Bit x is column x."""
    width: int
    corner: Cell
    """Where that corner lies in the square that the piece turns in."""


# The side of the square that each piece turns in, and its cells there as it enters.
_ENTERING = {
    Kind.I: (4, ((0, 2), (1, 2), (2, 2), (3, 2))),
    Kind.O: (2, ((0, 0), (1, 0), (0, 1), (1, 1))),
    Kind.T: (3, ((0, 1), (1, 1), (2, 1), (1, 2))),
    Kind.S: (3, ((0, 1), (1, 1), (1, 2), (2, 2))),
    Kind.Z: (3, ((1, 1), (2, 1), (0, 2), (1, 2))),
    Kind.J: (3, ((0, 1), (1, 1), (2, 1), (0, 2))),
    Kind.L: (3, ((0, 1), (1, 1), (2, 1), (2, 2))),
}
# The shifts tried on a clockwise turn out of each rotation. The turn back tries their opposites.
_KICKS = (
    ((0, 0), (-1, 0), (-1, 1), (0, -2), (-1, -2)),
    ((0, 0), (1, 0), (1, -1), (0, 2), (1, 2)),
    ((0, 0), (1, 0), (1, 1), (0, -2), (1, -2)),
    ((0, 0), (-1, 0), (-1, -1), (0, 2), (-1, 2)),
)
_KICKS_OF_I = (
    ((0, 0), (-2, 0), (1, 0), (-2, -1), (1, 2)),
    ((0, 0), (-1, 0), (2, 0), (-1, 2), (2, -1)),
    ((0, 0), (2, 0), (-1, 0), (2, 1), (-1, -2)),
    ((0, 0), (1, 0), (-2, 0), (1, -2), (-2, 1)),
)


def _forms(side: int, cells: tuple[Cell, ...]) -> tuple[Form, ...]:
    forms = []
    for _ in range(4):
        left, bottom = min(x for x, _ in cells), min(y for _, y in cells)
        boxed = tuple((x - left, y - bottom) for x, y in cells)
        rows = tuple(sum(1 << x for x, y in boxed if y == row) for row in sorted({y for _, y in boxed}))
        forms.append(Form(boxed, rows, max(rows).bit_length(), (left, bottom)))
        cells = tuple((y, side - 1 - x) for x, y in cells)
    return tuple(forms)


def _kicks(kind: Kind, rotation: int, way: int) -> tuple[Cell, ...]:
    after = (rotation + way) % 4
    (x, y), (to_x, to_y) = FORMS[kind][rotation].corner, FORMS[kind][after].corner
    tried = (_KICKS_OF_I if kind is Kind.I else _KICKS)[rotation if way == 1 else after]
    return tuple((to_x - x + way * dx, to_y - y + way * dy) for dx, dy in tried)


KINDS = tuple(Kind)
PAINTS = {kind: paint for paint, kind in enumerate(KINDS, 1)}
FORMS = {kind: _forms(*entering) for kind, entering in _ENTERING.items()}
"""By kind and rotation: the number of quarter turns clockwise."""
SHAPES = {kind: tuple(dict.fromkeys(form.rows for form in forms)) for kind, forms in FORMS.items()}
"""The rows of each distinct rotation: one for O, two for I, S and Z."""
CELLS = {kind: tuple(frozenset(f.cells) for f in FORMS[kind][: len(SHAPES[kind])]) for kind in KINDS}
"""The cells of the same rotations."""
KICKS = {(kind, r, way): _kicks(kind, r, way) for kind in KINDS for r in range(4) for way in (1, -1)}
"""By kind, rotation and way (1 is clockwise): the moves of the piece's corner to try, in order."""
