"""Shapes from atoms such as `overlay(circle(X,Y,Radius), (R,G,B))`."""

from collections.abc import Callable
from typing import Any

from clingo import Symbol, SymbolType

from loopengine import Circle, Line, Rect, Shape, Text, ThinkError

from .syntax import Signature

OVERLAY_ATOMS: set[Signature] = {("overlay", 1), ("overlay", 2)}
SHAPES: dict[Signature, tuple[Callable[..., Shape], str]] = {
    ("circle", 3): (Circle, "circle(X,Y,Radius)"),
    ("rect", 4): (Rect, "rect(X,Y,Width,Height)"),
    ("line", 5): (Line, "line(X,Y,ToX,ToY,Width)"),
    ("text", 4): (Text, "text(X,Y,Text,Size)"),
}


def shape_of(atom: Symbol, scale: float) -> Shape | None:
    """The shape, or None if the atom names none: the program then has a predicate `overlay` of its own."""
    term, *colors = atom.arguments
    known = SHAPES.get((term.name, len(term.arguments))) if term.type is SymbolType.Function else None
    if not known:
        return None
    make, form = known
    try:
        values: list[Any] = [
            (part.string if part.type is SymbolType.String else str(part))
            if make is Text and n == 2
            else part.number / scale
            for n, part in enumerate(term.arguments)
        ]
        for color in colors:
            values.append(channels := tuple(part.number for part in color.arguments))
            if len(channels) not in (3, 4) or not all(0 <= channel <= 255 for channel in channels):
                raise RuntimeError
    except RuntimeError:
        raise ThinkError(
            f"{atom} is not overlay({form}) with numbers, and perhaps a colour (R,G,B) of 0 to 255"
        ) from None
    return make(*values)
