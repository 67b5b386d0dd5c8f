import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence

from loopengine import InputError, Picture, Rect
from loopengine.view.capture import Camera, save_gif, save_png


def square_at(x):
    return Picture(
        20, 10, (Rect(5, 5, 2, 8, (0, 200, 0)), Rect(x, 5, 2, 2, (255, 0, 0)), Rect(x, 1, 1, 1, (0, 0, 0)))
    )


@pytest.mark.parametrize(
    ("size", "shape"),
    [((), (320, 640)), ((100,), (50, 100)), ((None, 100), (100, 200)), ((64, 64), (64, 64))],
)
def test_a_missing_side_follows_the_picture(size, shape):
    image = Camera(*size).array(square_at(1))
    assert (image.shape, image.dtype) == ((*shape, 3), np.uint8)


@pytest.mark.parametrize("size", [(), (100,), (None, 50)])
@pytest.mark.parametrize("sides", [(17, 22), (9.5, 7.3), (1000, 1)])
def test_a_missing_side_is_even_for_video_encoders(size, sides):
    assert [side % 2 for side in Camera(*size).image(Picture(*sides)).size] == [0, 0]


def test_an_earlier_array_is_not_changed_by_a_later_one():
    camera = Camera(40)
    first = camera.array(square_at(1))
    camera.array(square_at(9))
    assert (first == Camera(40).array(square_at(1))).all()


def test_a_png_holds_the_picture(tmp_path):
    save_png(square_at(3), tmp_path / "é x.png", 200)
    assert (np.array(Image.open(tmp_path / "é x.png")) == Camera(200).array(square_at(3))).all()


def test_a_gif_holds_every_picture_and_keeps_time(tmp_path):
    places = [1, 2, 2, 5, 9, 1]
    assert save_gif(map(square_at, places), tmp_path / "a.gif", 30, 200) == 6
    with Image.open(tmp_path / "a.gif") as gif:
        frames = [(np.array(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(gif)]
    assert sum(duration for _, duration in frames) == 200
    for (frame, _), x in zip(frames, places, strict=True):
        assert (frame == Camera(200).array(square_at(x))).all()


def test_a_frame_with_too_many_colours_leaves_no_stain_on_later_ones(tmp_path):
    dots = [Rect(n % 40 + 0.5, n // 40 + 0.5, 1, 1, (n % 256, n * 7 % 256, n // 5)) for n in range(1200)]
    pictures = [Picture(40, 30, tuple(dots)), Picture(40, 30, tuple(dots[::12]))]
    save_gif(pictures, tmp_path / "a.gif", 10, 40)
    with Image.open(tmp_path / "a.gif") as gif:
        gif.seek(1)
        assert (np.array(gif.convert("RGB")) == Camera(40).array(pictures[1])).all()


def test_a_failed_export_leaves_the_old_file(tmp_path):
    def pictures():
        yield square_at(1)
        raise KeyboardInterrupt

    (tmp_path / "a.gif").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        save_gif(pictures(), tmp_path / "a.gif", 10)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_bad_requests_name_their_cause(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        save_png(square_at(1), tmp_path / "missing" / "a.png")
    with pytest.raises(InputError, match="1 to 8192"):
        Camera(100_000)
    with pytest.raises(InputError, match="frames a second"):
        save_gif([square_at(1)], tmp_path / "a.gif", 60)
    with pytest.raises(InputError, match="no picture"):
        save_gif([], tmp_path / "a.gif", 10)


def test_capture_and_choosing_a_view_import_no_arcade():
    code = (
        "import sys, loopengine.view.backends; from loopengine.view.capture import Camera;"
        "from loopengine import Picture, Text; Camera().array(Picture(2, 2, (Text(1, 1, 'a', 1),)));"
        "sys.exit('arcade' in sys.modules or 'pyglet' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
