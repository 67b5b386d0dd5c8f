"""Encodes a sequence of pictures as plain data, each as its changes from the one before. `pictures.js` decodes it.

A frame is a dict. Its keys are left out where nothing has changed:

| key | value |
| --- | --- |
| `whole` | true if the frame needs no earlier frame |
| `box` | left, bottom, width, height, background |
| `shapes`, `hud` | edits that make the new list of rows from the old one |
| `sounds` | for each sound: file number, key, count, volume, pitch, loop |
| `insets` | for each inset: x, y, width, height, and its own frame |
| `files` | by number, the kind (`image` or `sound`) and the base64 of each file that no earlier frame had |

A row is a shape's kind, key number (0 for none), x, y, angle, colour, and then the fields of that kind. An edit is a
new row, or `[start, count]` to copy old rows, or `[index, field, value, field, value, ...]` to copy one with changes.
"""

import base64
import functools
import io
import math
import os
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PIL import Image

from ...core.assets import Assets
from ...core.errors import RunError
from ...core.media import load_image, load_sound
from ...core.picture import Circle, Color, Line, Picture, Pixels, Polygon, Rect, Shape, Sprite, Text
from ..rasterizer import check_bounds, checked_color, one_line

Frame = dict[str, Any]
Row = list[Any]
RESOLUTION = 4000
"""Numbers are rounded to no less than this many steps across the picture."""
_MODES: dict[float, str] = {1: "L", 3: "RGB", 4: "RGBA"}


class PictureEncoder:
    """Encodes the pictures for one decoder, in order. Write frames with `msgspec.json`, which turns NaN into null."""

    def __init__(self, files: "_Files | None" = None) -> None:
        self._files = files or _Files()
        self._layers = {"shapes": _Layer(), "hud": _Layer()}
        self._insets: list[PictureEncoder] = []
        self._sent: Frame = {}
        self._digits: int | None = None

    def encode(self, picture: Picture, whole: bool = False) -> Frame:
        """The next frame. A decoder can start at a `whole` frame, once it has the `files` of all earlier frames."""
        try:
            frame = self._changes(picture, whole)
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise RunError(
                f"cannot draw the game's picture ({error}): it holds shapes with numbers and hashable keys"
            ) from error
        if self._files.new:
            frame["files"], self._files.new = self._files.new, {}
        return frame

    def _changes(self, picture: Picture, whole: bool) -> Frame:
        check_bounds(picture)
        digits = max(0, math.ceil(math.log10(RESOLUTION / max(picture.width, picture.height))))
        frame: Frame = {}
        if whole := whole or digits != self._digits:
            frame["whole"], self._digits, self._sent = True, digits, {"sounds": [], "insets": []}
        count = len(picture.insets)
        self._insets[count:] = []
        self._insets += [PictureEncoder(self._files) for _ in range(count - len(self._insets))]
        parts: Frame = {
            "box": [
                *_rounded(digits + 1, picture.left, picture.bottom, picture.width, picture.height),
                _css(picture.background),
            ],
            "sounds": [
                [
                    self._files.number(picture.assets, one.file, "sound"),
                    repr(one.key),
                    *_rounded(3, one.count, one.volume, one.pitch),
                    bool(one.loop),
                ]
                for one in picture.sounds
            ],
            "insets": [
                [
                    *_rounded(digits, one.x, one.y, one.width, one.height),
                    encoder._changes(replace(picture.inner(one), sounds=()), whole),
                ]
                for one, encoder in zip(picture.insets, self._insets, strict=True)
            ],
        }
        frame |= {name: part for name, part in parts.items() if part != self._sent.get(name)}
        self._sent = parts | {"insets": [[*place, {}] for *place, _ in parts["insets"]]}
        row_of = functools.partial(self._row, picture, digits)
        for name, shapes in ("shapes", picture.shapes), ("hud", picture.hud):
            if (edits := self._layers[name].edits(shapes, row_of, whole)) is not None:
                frame[name] = edits
        return frame

    def _row(self, picture: Picture, digits: int, shape: Shape, key: int) -> Row:
        kind: str
        angle, sizes, rest = 0.0, list[float](), list[Any]()
        if isinstance(shape, Rect):
            kind, angle, sizes = shape.style, shape.angle, [shape.width, shape.height]
        elif isinstance(shape, Circle):
            kind, sizes = "circle", [shape.radius]
        elif isinstance(shape, Line):
            kind, sizes = "line", [shape.to_x - shape.x, shape.to_y - shape.y, shape.width]
        elif isinstance(shape, Text):
            kind, sizes, rest = "text", [shape.size], [one_line(shape.text), shape.align]
        elif isinstance(shape, Sprite):
            kind, angle, sizes = "sprite", shape.angle, [shape.width, shape.height]
            rest = [self._files.number(picture.assets, shape.image, "image")]
        elif isinstance(shape, Polygon):
            kind, angle, sizes = (
                "polygon",
                shape.angle,
                [number for point in shape.points for number in point],
            )
        elif isinstance(shape, Pixels):
            kind, sizes = "pixels", [shape.width, shape.height]
            rest = [_pixels_png(shape.data, shape.columns, shape.rows)]
        else:
            raise TypeError(f"{shape!r:.80} is no shape")
        return [
            kind,
            key,
            *_rounded(digits, shape.x, shape.y),
            round(float(angle), 1) if angle else 0,
            "" if isinstance(shape, Pixels) else _css(shape.color),
            *_rounded(digits, *sizes),
            *rest,
        ]


class _Files:
    """The images and sounds that a decoder has, by number."""

    def __init__(self) -> None:
        self._numbers: dict[Path, int] = {}
        self.new: dict[int, tuple[str, str]] = {}

    def number(self, assets: Assets, name: str | os.PathLike[str], kind: str) -> int:
        if (path := assets.path(os.fspath(name))) not in self._numbers:
            text = (
                _png(load_image(path)) if kind == "image" else base64.b64encode(load_sound(path).wav).decode()
            )
            self.new[len(self._numbers)] = kind, text
            self._numbers[path] = len(self._numbers)
        return self._numbers[path]


class _Layer:
    """A list of shapes, and their rows as the decoder has them."""

    def __init__(self) -> None:
        self._shapes: Sequence[Shape] = ()
        self._rows: list[Row] = []
        self._keys = 0

    def edits(
        self, shapes: Sequence[Shape], row_of: Callable[[Shape, int], Row], whole: bool
    ) -> list[Row] | None:
        """The edits that give the decoder these shapes, or None if it has them."""
        old, old_rows, shapes = self._shapes, self._rows, tuple(shapes)
        if not whole and shapes == old:
            return None
        places = {_identity(shape): at for at, shape in _changing(old, shapes)}
        edits: list[Row] = []
        rows: list[Row] = []
        at, copying = 0, False
        for shape in shapes:
            same = at < len(old) and (shape is old[at] or shape == old[at])
            source = at if same else places.get(_identity(shape))
            if source is not None and not whole and (same or shape == old[source]):
                row = old_rows[source]
            elif shape.key is None:
                row = row_of(shape, 0)
            else:
                self._keys += source is None
                row = row_of(shape, self._keys if source is None else old_rows[source][1])
            if source is None and at < len(old) and old[at].key is None:
                source = at
            rows.append(row)
            if whole or source is None or len(was := old_rows[source]) != len(row):
                edit = row
            else:
                edit = [source]
                for field, value in enumerate(row) if row is not was else ():
                    if value != was[field]:
                        edit += field, value
            if len(edit) > 1:
                edits.append(edit)
            elif copying and source == at:
                edits[-1][1] += 1
            else:
                edits.append([source, 1])
            copying = len(edit) == 1
            if source is not None:
                at = source + 1
        self._shapes, self._rows = shapes, rows
        return edits


def _identity(shape: Shape) -> Hashable:
    """A shape is found again by its key, or by its value if it has no key."""
    return shape if shape.key is None else (shape.key,)


def _changing(old: Sequence[Shape], new: Sequence[Shape]) -> list[tuple[int, Shape]]:
    """The old shapes with their places, without those at the start that are unchanged, such as a race's track."""
    start = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a is not b and a != b), None)
    start = min(len(old), len(new)) if start is None else start
    return list(enumerate(old[start:], start))


def _rounded(digits: int, *numbers: float) -> list[float]:
    """Several times as quick as `round` with digits."""
    scale = 10**digits
    return [(float(number) * scale + 0.5) // 1 / scale for number in numbers]


@functools.lru_cache(maxsize=4096)
def _css(color: Color) -> str:
    return "#" + bytes(checked_color(color)).hex()


@functools.lru_cache(maxsize=8)
def _pixels_png(data: bytes, columns: int, rows: int) -> str:
    if min(columns, rows) < 1 or not (mode := _MODES.get(len(data) / (columns * rows))):
        raise RunError(f"cannot draw {len(data)} bytes as {columns} by {rows} pixels")
    return _png(Image.frombytes(mode, (columns, rows), data))


def _png(image: Image.Image) -> str:
    image.save(file := io.BytesIO(), "PNG", compress_level=1)
    return base64.b64encode(file.getvalue()).decode()
