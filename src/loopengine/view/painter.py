"""Paints pictures for every view. Only the areas that differ from the previous picture are repainted."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ..core.errors import InputError, RunError
from ..core.picture import Color, Picture, Shape
from .diff import changed_range
from .layers import Culler, Layer, layers_of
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
        self._setting: tuple[tuple[int, int], Color, list[Box]] | None = None
        self._layers: list[_PaintedLayer] = []

    def paint(self, picture: Picture, size: tuple[int, int]) -> list[Patch]:
        return self.paint_layers(self.layers(picture, size), picture.background, size)

    def layers(self, picture: Picture, size: tuple[int, int]) -> list[Layer]:
        with drawing():
            return list(layers_of(picture, Viewport.fit(picture, size, self._integer_scale_from)))

    def paint_layers(self, layers: Sequence[Layer], background: Color, size: tuple[int, int]) -> list[Patch]:
        with drawing():
            setting, self._setting = self._setting, None
            background = checked_color(background)
            full_repaint = setting != (
                new_setting := (size, background, [layer.viewport.box for layer in layers])
            )
            if full_repaint:
                self._layers = [_PaintedLayer() for _ in layers]
            damage: list[Blit] = []
            for painted, layer in zip(self._layers, layers, strict=True):
                damage += painted.update(layer, self._textures, self._bold)
            shapes = sum(len(painted.blits) for painted in self._layers)
            most = _FULL_REPAINT_PATCHES + shapes / _SHAPES_PER_PATCH
            full_repaint |= len(damage) > max(3 * most, shapes)
            boxes = [] if full_repaint else _merge(damage, size)
            if full_repaint or len(boxes) > most:
                boxes = [(0, 0, *size)]
            patches = [self._patch(box, background) for box in boxes]
            self._setting = new_setting
            return patches

    def _patch(self, box: Box, background: Color) -> Patch:
        x, y, right, bottom = box
        image = Image.new("RGB", (right - x, bottom - y), background[:3])
        paste, blend = image.paste, ImageDraw.Draw(image, "RGBA").rectangle
        for layer in self._layers:
            blits, (lefts, tops, rights, bottoms) = layer.blits, layer.boxes
            for index in (
                ((lefts < right) & (rights > x) & (tops < bottom) & (bottoms > y)).nonzero()[0].tolist()
            ):
                for left, top, to_x, to_y, ink, mask in blits[index]:
                    if mask is None and isinstance(ink, tuple) and len(ink) == 4:
                        blend((left - x, top - y, to_x - x - 1, to_y - y - 1), ink)
                    else:
                        paste(ink, (left - x, top - y, to_x - x, to_y - y), mask)
        return Patch(x, y, image)


@contextlib.contextmanager
def drawing() -> Iterator[None]:
    """Turns the errors of a malformed shape or a bad file into a RunError, which ends a run with its report."""
    try:
        yield
    except InputError as error:
        raise RunError(str(error)) from None
    except (TypeError, IndexError) as error:
        raise RunError(
            f"cannot draw the game's picture ({error}): positions are numbers, a colour is a tuple of "
            "3 or 4 integers, an image is a path, and a key is hashable"
        ) from error


class _PaintedLayer:
    """The blits of a layer's shapes as they were last painted, and the bounding box of each shape."""

    def __init__(self) -> None:
        self._layer: Layer | None = None
        self._culler: Culler | None = None
        self._reset()

    def update(self, layer: Layer, textures: TextureCache, bold: bool) -> list[Blit]:
        """Store the layer's shapes, and return the damage."""
        old, self._layer, damage = self._layer, layer, list[Blit]()
        if old and (old.viewport, old.assets) != (layer.viewport, layer.assets):
            if self.blits:
                left, top = self.boxes[:2].min(axis=1).tolist()
                right, bottom = self.boxes[2:].max(axis=1).tolist()
                damage = [(left, top, right, bottom, (0, 0, 0), None)]
            self._reset()
            # Only a moving camera rasterizes the same shapes again and again, which makes culling pay.
            self._culler = self._culler or Culler()
        shapes = self._culler.visible(layer) if self._culler else layer.shapes
        if shapes is self._shapes:
            return damage
        return damage + self._replace(shapes, Rasterizer(layer.viewport, layer.assets, textures, bold))

    def _reset(self) -> None:
        self._shapes: tuple[Shape, ...] = ()
        self.blits: list[Sequence[Blit]] = []
        self.boxes = np.empty((4, 0), np.int32)

    def _replace(self, shapes: tuple[Shape, ...], rasterizer: Rasterizer) -> list[Blit]:
        """Store the new shapes, and return the damage: the blits that were added or removed."""
        start, old_end, new_end = changed_range(self._shapes, shapes)
        old, new = self._shapes[start:old_end], shapes[start:new_end]
        old_blits = self.blits[start:old_end]
        index_of = dict(zip(old, itertools.count()))
        found = list(map(index_of.get, new))
        stayed = [index for index in found if index is not None]
        new_blits = [
            rasterizer.blits(s) if i is None else old_blits[i] for s, i in zip(new, found, strict=True)
        ]
        added = [at for at, index in enumerate(found) if index is None]

        boxes = np.empty((4, len(new)), np.int32)
        if stayed:
            boxes = self.boxes[:, [start + (index or 0) for index in found]]
        if added:
            boxes[:, added] = np.array([_bounding_box(new_blits[at]) for at in added], np.int32).T
        if new_end == old_end:
            self.boxes[:, start:old_end] = boxes
        else:
            self.boxes = np.concatenate([self.boxes[:, :start], boxes, self.boxes[:, old_end:]], axis=1)
        self.blits[start:old_end] = new_blits
        self._shapes = shapes

        kept = set(stayed)
        if stayed != sorted(kept):
            # The shapes overlap in a new order, or one of them now appears twice.
            return [*itertools.chain(*old_blits, *new_blits)]
        removed = [old_blits[index] for index in set(range(len(old))) - kept]
        return [*itertools.chain(*removed, *(new_blits[at] for at in added))]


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
