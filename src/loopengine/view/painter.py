"""Paints pictures for every view. Only the areas that differ from the previous picture are repainted."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ..core.errors import RunError
from ..core.picture import Color, Picture, Shape
from .diff import changed_range
from .rasterizer import Blit, Box, Rasterizer, Viewport, checked_color
from .textures import TextureCache

_CELL = 16
_FULL_REPAINT_PATCHES, _SHAPES_PER_PATCH = 60, 10
"""A full repaint costs about as much as 60 patches, plus one patch for every 10 shapes."""
_EMPTY_BOX = (0, 0, 0, 0)


class Patch(NamedTuple):
    """A repainted area: the position of its top left corner, and its pixels."""

    x: int
    y: int
    image: Image.Image


class Painter:
    """`paint` gives the patches that turn the image of the last picture into the image of this one."""

    def __init__(self, *, bold: bool = True, integer_scale_from: float = 8) -> None:
        self._bold, self._integer_scale_from, self._textures = bold, integer_scale_from, TextureCache()
        self._setting: tuple[Viewport, tuple[int, int], Color] | None = None
        self._reset()

    def paint(self, picture: Picture, size: tuple[int, int]) -> list[Patch]:
        try:
            viewport, background = (
                Viewport.fit(picture, size, self._integer_scale_from),
                checked_color(picture.background),
            )
            full_repaint = self._setting != (viewport, size, background)
            if full_repaint:
                self._setting = viewport, size, background
                self._reset()
            damage = self._replace(tuple(picture.shapes), Rasterizer(viewport, self._textures, self._bold))
            most = _FULL_REPAINT_PATCHES + len(self._shapes) / _SHAPES_PER_PATCH
            full_repaint |= len(damage) > max(3 * most, len(self._shapes))
            boxes = [] if full_repaint else _merge(damage, size)
            if full_repaint or len(boxes) > most:
                boxes = [(0, 0, *size)]
            return [self._patch(box, background) for box in boxes]
        except (TypeError, IndexError) as error:
            self._setting = None
            raise RunError(
                f"cannot draw the game's picture ({error}): positions are numbers, a colour is a tuple of "
                "3 or 4 integers, and a key is hashable"
            ) from error

    def _reset(self) -> None:
        self._shapes: tuple[Shape, ...] = ()
        self._blits: list[Sequence[Blit]] = []
        self._boxes = np.empty((4, 0), np.int32)

    def _replace(self, shapes: tuple[Shape, ...], rasterizer: Rasterizer) -> list[Blit]:
        """Store the new shapes, and return the damage: the blits that were added or removed."""
        if shapes is self._shapes:
            return []
        start, old_end, new_end = changed_range(self._shapes, shapes)
        old, new = self._shapes[start:old_end], shapes[start:new_end]
        old_blits = self._blits[start:old_end]
        index_of = dict(zip(old, itertools.count()))
        found = list(map(index_of.get, new))
        stayed = [index for index in found if index is not None]
        new_blits = [
            rasterizer.blits(s) if i is None else old_blits[i] for s, i in zip(new, found, strict=True)
        ]
        added = [at for at, index in enumerate(found) if index is None]

        boxes = np.empty((4, len(new)), np.int32)
        if stayed:
            boxes = self._boxes[:, [start + (index or 0) for index in found]]
        if added:
            boxes[:, added] = np.array([_bounding_box(new_blits[at]) for at in added], np.int32).T
        self._boxes = np.concatenate([self._boxes[:, :start], boxes, self._boxes[:, old_end:]], axis=1)
        self._blits[start:old_end] = new_blits
        self._shapes = shapes

        kept = set(stayed)
        if stayed != sorted(kept):
            # The shapes overlap in a new order, or one of them now appears twice.
            return [*itertools.chain(*old_blits, *new_blits)]
        removed = [old_blits[index] for index in set(range(len(old))) - kept]
        return [*itertools.chain(*removed, *(new_blits[at] for at in added))]

    def _patch(self, box: Box, background: Color) -> Patch:
        x, y, right, bottom = box
        image = Image.new("RGB", (right - x, bottom - y), background[:3])
        paste, blend = image.paste, ImageDraw.Draw(image, "RGBA").rectangle
        lefts, tops, rights, bottoms = self._boxes
        for index in ((lefts < right) & (rights > x) & (tops < bottom) & (bottoms > y)).nonzero()[0].tolist():
            for left, top, to_x, to_y, ink, mask in self._blits[index]:
                if mask is None and isinstance(ink, tuple) and len(ink) == 4:
                    blend((left - x, top - y, to_x - x - 1, to_y - y - 1), ink)
                else:
                    paste(ink, (left - x, top - y, to_x - x, to_y - y), mask)
        return Patch(x, y, image)


def _bounding_box(blits: Sequence[Blit]) -> Box:
    if len(blits) < 2:
        return blits[0][:4] if blits else _EMPTY_BOX
    lefts, tops, rights, bottoms, _, _ = zip(*blits, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _merge(damage: Iterable[Blit], size: tuple[int, int]) -> list[Box]:
    """Covers the damage with a few boxes that do not overlap, found on a coarse grid with a bit for each cell."""
    width, height = size
    rows = [0] * -(-height // _CELL)
    for left, top, right, bottom, _, _ in damage:
        if right > 0 and left < width:
            bits = (2 << (min(right, width) - 1) // _CELL) - (1 << max(left, 0) // _CELL)
            for row in range(max(top, 0) // _CELL, min(len(rows), (bottom - 1) // _CELL + 1)):
                rows[row] |= bits
    boxes, top = [], 0
    for bits, same in itertools.groupby(rows):
        bottom = min(height, top + _CELL * len(list(same)))
        for run in re.finditer("1+", bin(bits)[:1:-1]):
            boxes.append((run.start() * _CELL, top, min(width, run.end() * _CELL), bottom))
        top = bottom
    return boxes
