"""Paints pictures, repainting only where one differs from the last. Every view gets its pixels from here."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ..core.errors import RunError
from ..core.picture import Color, Picture, Shape
from .changes import differing
from .sprites import Box, Lens, Sprite, Sprites, checked_color
from .stamps import Stamps

_CELL = 16
_PATCHES_A_WHOLE, _SHAPES_A_PATCH = 60, 10
"""Painting the whole image costs as much as this many patches, and one more for each so many shapes."""
_NOWHERE = (0, 0, 0, 0)


class Patch(NamedTuple):
    """New pixels, and where their top left corner goes."""

    x: int
    y: int
    image: Image.Image


class Painter:
    """`paint` gives the patches that turn the image of the last picture into the image of this one."""

    def __init__(self, *, bold: bool = True, whole_from: float = 8) -> None:
        self._bold, self._whole_from, self._stamps = bold, whole_from, Stamps()
        self._setting: tuple[Lens, tuple[int, int], Color] | None = None
        self._forget()

    def paint(self, picture: Picture, size: tuple[int, int]) -> list[Patch]:
        try:
            lens, background = Lens.fit(picture, size, self._whole_from), checked_color(picture.background)
            afresh = self._setting != (lens, size, background)
            if afresh:
                self._setting = lens, size, background
                self._forget()
            damage = self._replace(tuple(picture.shapes), Sprites(lens, self._stamps, self._bold))
            most = _PATCHES_A_WHOLE + len(self._shapes) / _SHAPES_A_PATCH
            afresh |= len(damage) > max(3 * most, len(self._shapes))
            boxes = [] if afresh else _merge(damage, size)
            if afresh or len(boxes) > most:
                boxes = [(0, 0, *size)]
            return [self._patch(box, background) for box in boxes]
        except (TypeError, IndexError) as error:
            self._setting = None
            raise RunError(
                f"cannot draw the game's picture ({error}): positions are numbers, a colour is a tuple of "
                "3 or 4 integers, and a key is hashable"
            ) from error

    def _forget(self) -> None:
        self._shapes: tuple[Shape, ...] = ()
        self._sprites: list[Sequence[Sprite]] = []
        self._boxes = np.empty((4, 0), np.int32)

    def _replace(self, shapes: tuple[Shape, ...], make: Sprites) -> list[Sprite]:
        """Take on new shapes, and give the sprites that came or went."""
        if shapes is self._shapes:
            return []
        start, old_end, new_end = differing(self._shapes, shapes)
        old, new = self._shapes[start:old_end], shapes[start:new_end]
        old_sprites = self._sprites[start:old_end]
        index_of = dict(zip(old, itertools.count()))
        found = list(map(index_of.get, new))
        stayed = [index for index in found if index is not None]
        new_sprites = [make.of(s) if i is None else old_sprites[i] for s, i in zip(new, found, strict=True)]
        came = [at for at, index in enumerate(found) if index is None]

        boxes = np.empty((4, len(new)), np.int32)
        if stayed:
            boxes = self._boxes[:, [start + (index or 0) for index in found]]
        if came:
            boxes[:, came] = np.array([_around(new_sprites[at]) for at in came], np.int32).T
        self._boxes = np.concatenate([self._boxes[:, :start], boxes, self._boxes[:, old_end:]], axis=1)
        self._sprites[start:old_end] = new_sprites
        self._shapes = shapes

        kept = set(stayed)
        if stayed != sorted(kept):
            # They cover each other in a new order, or one is now there twice.
            return [*itertools.chain(*old_sprites, *new_sprites)]
        went = [old_sprites[index] for index in set(range(len(old))) - kept]
        return [*itertools.chain(*went, *(new_sprites[at] for at in came))]

    def _patch(self, box: Box, background: Color) -> Patch:
        x, y, right, bottom = box
        image = Image.new("RGB", (right - x, bottom - y), background[:3])
        paste, blend = image.paste, ImageDraw.Draw(image, "RGBA").rectangle
        lefts, tops, rights, bottoms = self._boxes
        for index in ((lefts < right) & (rights > x) & (tops < bottom) & (bottoms > y)).nonzero()[0].tolist():
            for left, top, to_x, to_y, ink, mask in self._sprites[index]:
                if mask is None and len(ink) == 4:  # type: ignore[arg-type]
                    blend((left - x, top - y, to_x - x - 1, to_y - y - 1), ink)  # type: ignore[arg-type]
                else:
                    paste(ink, (left - x, top - y, to_x - x, to_y - y), mask)
        return Patch(x, y, image)


def _around(sprites: Sequence[Sprite]) -> Box:
    if len(sprites) < 2:
        return sprites[0][:4] if sprites else _NOWHERE
    lefts, tops, rights, bottoms, _, _ = zip(*sprites, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _merge(damage: Iterable[Sprite], size: tuple[int, int]) -> list[Box]:
    """Few boxes that cover the sprites, without overlap. A row of a coarse grid is one integer of bits."""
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
