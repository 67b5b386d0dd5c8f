"""Chooses the font for a line of text."""

import functools
import importlib.util
from collections.abc import Iterator
from pathlib import Path

from PIL import ImageFont

_INSTALLED = (
    *("NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "FreeSerif.ttf"),
    "Arial Unicode.ttf",
    *("msyh.ttc", "malgun.ttf", "Nirmala.ttf", "Nirmala.ttc", "LeelawUI.ttf", "seguisym.ttf"),
)
"""Fonts of Linux, macOS and Windows with many scripts. Pillow finds them by name."""
_NO_CHARACTER = "\uffff"
_PROBE_SIZE = 16


def font_for(text: str, size: int, bold: bool) -> ImageFont.FreeTypeFont:
    """The first font that has every character of `text`, or else the font that has the most."""
    if text.isascii():
        return _font(next(_files(bold)), size, shaping=False)
    return _font(_best_file(frozenset(text), bold), size, shaping=True)


def _files(bold: bool) -> Iterator[str]:
    liberation = _folder("arcade") / "resources/system/fonts/ttf/Liberation"
    yield str(liberation / f"Liberation_Sans_{'Bold' if bold else 'Regular'}.ttf")
    yield str(_folder("matplotlib") / f"mpl-data/fonts/ttf/DejaVuSans{'-Bold' if bold else ''}.ttf")
    yield from filter(None, map(_installed, _INSTALLED))


@functools.lru_cache(maxsize=1024)
def _best_file(characters: frozenset[str], bold: bool) -> str:
    missing: dict[str, int] = {}
    for file in _files(bold):
        missing[file] = sum(_glyph(file, one) == _glyph(file, _NO_CHARACTER) for one in characters)
        if not missing[file]:
            break
    return min(missing, key=missing.__getitem__)


@functools.lru_cache(maxsize=8192)
def _glyph(file: str, character: str) -> tuple[float, bytes]:
    """Pillow does not list a font's characters, but it draws all that are missing alike."""
    font = _font(file, _PROBE_SIZE, shaping=False)
    return font.getlength(character), bytes(font.getmask(character))


@functools.lru_cache(maxsize=64)
def _font(file: str, size: int, shaping: bool) -> ImageFont.FreeTypeFont:
    """`shaping` joins letters and orders right-to-left text, if Pillow finds FriBiDi. Shaping is slower."""
    return ImageFont.truetype(file, size, layout_engine=None if shaping else ImageFont.Layout.BASIC)


@functools.cache
def _installed(name: str) -> str | None:
    try:
        return str(ImageFont.truetype(name).path)
    except OSError:
        return None


@functools.cache
def _folder(package: str) -> Path:
    """A package's folder, found without importing the package, which would take a second."""
    spec = importlib.util.find_spec(package)
    return Path(str(spec and spec.origin)).parent
