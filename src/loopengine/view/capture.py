"""Pictures as arrays, PNG files and GIF files. None of it needs a display or OpenGL."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image, ImageChops

from ..core.errors import InputError
from ..core.picture import Picture
from .painter import Painter
from .rasterizer import check_bounds

MAX_SIDE = 8192
MAX_GIF_FPS = 50
"""GIF counts in hundredths of a second, and browsers slow down a frame that lasts only one."""
_LONGER_SIDE = 640


class Camera:
    """Renders pictures as images of one size.

    A side that is not given follows the aspect ratio of the first picture, and is even, as video encoders require.
    """

    def __init__(self, width: int | None = None, height: int | None = None) -> None:
        for side in (width, height):
            if side is not None and not 1 <= side <= MAX_SIDE:
                raise InputError(f"a side of an image is 1 to {MAX_SIDE} pixels, not {side}")
        self._width, self._height = width, height
        self._painter = Painter()
        self._image: Image.Image | None = None

    def image(self, picture: Picture) -> Image.Image:
        return self._render(picture).copy()

    def array(self, picture: Picture) -> NDArray[np.uint8]:
        """An RGB array of shape (height, width, 3), with the top row first."""
        return np.array(self._render(picture))

    def _render(self, picture: Picture) -> Image.Image:
        if self._image is None:
            self._image = Image.new("RGB", self._size(picture))
        for x, y, patch in self._painter.paint(picture, self._image.size):
            self._image.paste(patch, (x, y))
        return self._image

    def _size(self, picture: Picture) -> tuple[int, int]:
        check_bounds(picture)
        scale = _LONGER_SIDE / max(picture.width, picture.height)
        if self._width:
            scale = self._width / picture.width
        elif self._height:
            scale = self._height / picture.height
        width, height = (
            min(MAX_SIDE, max(2, 2 * round(side * scale / 2))) for side in (picture.width, picture.height)
        )
        return self._width or width, self._height or height


def save_png(picture: Picture, path: Path | str, width: int | None = None, height: int | None = None) -> None:
    image = Camera(width, height).image(picture)
    with _atomic_write(Path(path)) as file:
        image.save(file, "PNG", optimize=True)


def save_gif(
    pictures: Iterable[Picture],
    path: Path | str,
    fps: float,
    width: int | None = None,
    height: int | None = None,
) -> int:
    """Write a looping GIF in constant memory, and return the number of frames."""
    if not 0.01 <= fps <= MAX_GIF_FPS:
        raise InputError(f"a GIF shows 0.01 to {MAX_GIF_FPS} frames a second, not {fps}")
    camera, shown, count = Camera(width, height), None, 0
    with _atomic_write(Path(path)) as file:
        for count, picture in enumerate(pictures, 1):
            image = camera.image(picture)
            if shown is None:
                file.writelines(GifImagePlugin.getheader(image.quantize(2), info={"loop": 0})[0])
                # The inverse differs in every pixel, so the first frame is written whole.
                shown = ImageChops.invert(image)
            hundredths = round(count * 100 / fps) - round((count - 1) * 100 / fps)
            file.writelines(_gif_frame(image, shown, hundredths))
        if not count:
            raise InputError(f"{path}: there is no picture to put in it")
        file.write(b";")
    return count


def _gif_frame(image: Image.Image, shown: Image.Image, hundredths: int) -> list[bytes]:
    """Encode the pixels that differ from `shown`, with a palette of their own. The others are transparent.

    `shown` is updated to what a decoder shows, so a colour that this frame's palette rounds is corrected later.
    """
    changed = ImageChops.difference(image, shown).point([0, *[255] * 255] * 3).convert("L")
    box = changed.getbbox() or (0, 0, 1, 1)
    same, part = changed.crop(box).point([255, *[0] * 255]), image.crop(box)
    part.paste((0, 0, 0), mask=same)
    frame = part.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    shown.paste(frame.convert("RGB"), box, ImageChops.invert(same))
    clear = len(frame.getcolors() or ())
    frame.putpalette([*(frame.getpalette() or ())[: 3 * clear], 0, 0, 0])
    frame.paste(clear, mask=same)
    return GifImagePlugin.getdata(
        frame, box[:2], duration=10 * hundredths, transparency=clear, disposal=1, include_color_table=True
    )


@contextlib.contextmanager
def _atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once it is complete."""
    partial = path.with_name(f".{os.getpid()}.{path.name[-100:]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
