"""Reads and checks image and sound files. Pillow and soundfile are imported only for a game that has any."""

import contextlib
import functools
import io
import stat
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .assets import SOUND_SUFFIXES, Assets
from .errors import InputError, suggest
from .picture import Picture, Sprite

if TYPE_CHECKING:
    from PIL import Image

MAX_IMAGE_PIXELS = 4096 * 4096
MAX_SOUND_SAMPLES = 600 * 48_000 * 2
"""Ten minutes of stereo at 48 kHz."""
_IMAGE_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP")


class Audio(NamedTuple):
    """A decoded sound."""

    wav: bytes
    """A WAV file of 16-bit samples, in mono or stereo."""
    seconds: float


def load_image(path: Path) -> "Image.Image":
    """An image as RGBA, or as RGB if it is opaque. The result is shared, so do not change it."""
    return _read_image(path, _version(path, "image"))


def load_sound(path: Path) -> Audio:
    return _read_sound(path, _version(path, "sound"))


def load_assets(assets: Assets) -> list[Path]:
    """Load the files that a game's code names, and list them. A missing or broken one raises InputError."""
    paths = sorted(map(Path, assets.named))
    for path in paths:
        (load_sound if path.suffix.lower() in SOUND_SUFFIXES else load_image)(path)
    return paths


def load_media(picture: Picture) -> list[Path]:
    """`load_assets`, and the same for the files in this picture."""
    assets, shapes = picture.assets, (*picture.shapes, *picture.hud)
    images = sorted({assets.path(shape.image) for shape in shapes if isinstance(shape, Sprite)})
    sounds = sorted({assets.path(sound.file) for sound in picture.sounds})
    for load, paths in ((load_image, images), (load_sound, sounds)):
        for path in paths:
            load(path)
    insets = [path for inset in picture.insets for path in load_media(picture.inner(inset))]
    return list(dict.fromkeys([*load_assets(assets), *images, *sounds, *insets]))


def _version(path: Path, kind: str) -> tuple[int, int]:
    """A file's time and size, so that an edited file is read again."""
    try:
        status = path.stat()
    except FileNotFoundError:
        beside = [file.name for file in path.parent.glob("*") if file.suffix.lower() == path.suffix.lower()]
        raise InputError(f"{path}: there is no such {kind}{suggest(path.name, beside)}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read this {kind} ({error})") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: the {kind} is not a file")
    return status.st_mtime_ns, status.st_size


@functools.lru_cache(maxsize=1024)
def _read_image(path: Path, version: tuple[int, int]) -> "Image.Image":
    from PIL import Image, ImageOps

    with (
        _decoding(path, "a PNG, JPEG, GIF, BMP or WebP image"),
        Image.open(path, formats=_IMAGE_FORMATS) as file,
    ):
        if file.width * file.height > MAX_IMAGE_PIXELS:
            raise InputError(
                f"{path}: {file.width} by {file.height} pixels exceeds the limit of 4096 by 4096"
            )
        image = ImageOps.exif_transpose(file)
        if image.mode == "I;16":
            # Pillow would clip 16-bit grey to white.
            image = image.point(lambda value: value / 257)
        image = image.convert("RGBA")
    return image.convert("RGB") if image.getchannel("A").getextrema()[0] == 255 else image


@functools.lru_cache(maxsize=256)
def _read_sound(path: Path, version: tuple[int, int]) -> Audio:
    import soundfile

    with _decoding(path, "a WAV, Ogg, FLAC or MP3 sound"), soundfile.SoundFile(path) as file:
        if file.frames * file.channels > MAX_SOUND_SAMPLES:
            raise InputError(f"{path}: the sound exceeds the limit of ten minutes of stereo at 48 kHz")
        samples, rate = file.read(dtype="float32", always_2d=True), file.samplerate
    if not len(samples):
        raise InputError(f"{path}: the sound is empty")
    wav = io.BytesIO()
    soundfile.write(wav, samples[:, :2].clip(-1, 1), rate, "PCM_16", format="WAV")
    return Audio(wav.getvalue(), len(samples) / rate)


@contextlib.contextmanager
def _decoding(path: Path, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        # Each decoder has exceptions of its own, SyntaxError and struct.error among them.
        raise InputError(f"{path}: cannot read this as {kind} ({error})") from None
