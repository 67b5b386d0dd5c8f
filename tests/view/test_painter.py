import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from loopengine import Circle, Inset, Line, Picture, Pixels, Polygon, Rect, RunError, Sprite, Text
from loopengine.view.capture import Camera
from loopengine.view.fonts import font_for
from loopengine.view.painter import Painter

RED, BLUE, BLACK = (255, 0, 0), (0, 0, 255), (0, 0, 0)
BITMAPS = [[[RED, BLUE]], [[0, 90], [180, 255]], [[(*RED, 128)], [(*BLUE, 0)]]]
SHIP = str(Path(__file__).parents[2] / "examples/invaders/art/ship.png")
place, extent = st.floats(-3, 13), st.floats(0, 6)
colors = st.sampled_from([RED, BLUE, (0, 255, 0, 100), (255, 255, 255, 30)])


def shapes_of(place, extent):
    styles = st.sampled_from(["flat", "block", "outline"])
    angles = st.just(0) | place.map(lambda value: 40 * value)
    return st.one_of(
        st.builds(Rect, place, place, extent, extent, colors, st.sampled_from([None, "key"]), styles),
        st.builds(Rect, place, place, extent, extent, colors, st.none(), styles, angles),
        st.builds(Sprite, place, place, extent, place, st.just(SHIP), angles, colors),
        st.builds(Polygon, st.lists(st.tuples(place, place), max_size=5), colors, angle=angles, x=place),
        st.builds(Circle, place, place, extent, colors),
        st.builds(Line, place, place, place, place, extent, colors),
        st.builds(Pixels.from_array, place, place, extent, extent, st.sampled_from(BITMAPS)),
        st.builds(Text, place, place, st.text(max_size=5), extent, colors),
    )


def pixels(*shapes, side=100):
    return Camera(side, side).array(Picture(10, 10, shapes, background=BLACK))


@given(st.lists(shapes_of(place, extent), min_size=1, max_size=8), st.data())
def test_repainting_what_changed_gives_the_pixels_of_painting_afresh(pool, data):
    camera = Camera(100, 100)
    for _ in range(4):
        shapes = data.draw(st.lists(st.sampled_from(pool), max_size=10))
        assert (camera.array(Picture(10, 10, tuple(shapes), background=BLACK)) == pixels(*shapes)).all()


@given(
    st.lists(shapes_of(place, extent), min_size=1, max_size=6), st.lists(st.tuples(place, place), max_size=3)
)
def test_a_camera_that_has_moved_gives_the_pixels_of_painting_afresh(shapes, places):
    camera, picture = Camera(120, 100), Picture(10, 10, tuple(shapes), hud=tuple(shapes[:1]))
    for x, y in [(5, 5), *places]:
        assert (camera.array(picture.follow(x, y)) == Camera(120, 100).array(picture.follow(x, y))).all()


@given(st.lists(shapes_of(st.floats(), st.floats()), max_size=4))
def test_any_numbers_can_be_drawn(shapes):
    assert pixels(*shapes, side=40).shape == (40, 40, 3)


def test_only_the_area_of_a_change_is_repainted():
    painter, still = Painter(), tuple(Rect(x + 0.5, 0.5, 1, 1, BLUE, style="block") for x in range(10))
    painter.paint(Picture(10, 10, (*still, Circle(5, 5, 0.2))), (1000, 1000))
    assert painter.paint(Picture(10, 10, (*still, Circle(5, 5, 0.2))), (1000, 1000)) == []
    patches = painter.paint(Picture(10, 10, (*still, Circle(5.1, 5, 0.2))), (1000, 1000))
    assert 0 < sum(patch.image.width * patch.image.height for patch in patches) < 100 * 100


def test_y_points_up_and_later_shapes_cover_earlier_ones():
    image = pixels(Rect(2, 8, 4, 4, BLUE), Rect(1, 9, 2, 2, RED))
    assert (image[:20, :20] == RED).all()
    assert (image[20:40, :40] == BLUE).all()
    assert not image[40:].any()


def test_a_translucent_shape_blends_with_what_is_under_it():
    image = pixels(Rect(5, 5, 10, 10, BLUE), Rect(5, 5, 2, 2, (255, 0, 0, 128)))
    assert tuple(image[50, 50]) == (128, 0, 127)


@pytest.mark.parametrize(
    ("shape", "area"),
    [
        (Circle(5.03, 4.98, 3, RED), math.pi * 30**2),
        (Line(1, 1, 9, 7, 0.3, RED), 100 * 3),
        (Line(2, 9, 8, 1, 0.3, RED), 100 * 3),
        (Line(1, 5, 9, 5, 0.2, RED), 80 * 2),
        (Rect(5, 5, 0.05, 8, RED), 0.5 * 80),
    ],
)
def test_a_shape_covers_its_true_area(shape, area):
    assert pixels(shape, side=300)[..., 0].sum() / 255 / 9 == pytest.approx(
        area, rel=0.35 if area < 50 else 0.02
    )


def test_shapes_are_cut_to_the_picture_and_it_is_centred():
    image = Camera(300, 100).array(Picture(10, 10, (Rect(0, 0, 99, 99, RED),), -5, -5, BLACK))
    assert np.flatnonzero(image[50, :, 0]).tolist() == list(range(100, 200))


def test_an_array_is_drawn_pixel_for_pixel_and_enlarged_without_blur():
    array = np.random.default_rng(1).integers(0, 256, (21, 16, 3), np.uint8)
    picture = Picture(16, 21, (Pixels.from_array(8, 10.5, 16, 21, array),))
    assert (Camera(16, 21).array(picture) == array).all()
    assert (Camera(48, 63).array(picture) == array.repeat(3, 0).repeat(3, 1)).all()


def test_an_array_is_clipped_to_the_picture_and_blends_by_its_alpha():
    image = pixels(
        Rect(5, 5, 10, 10, BLUE), Pixels.from_array(0, 5, 20, 10, [[(0, 9, 0, 255), (300, -1, 0, 128)]])
    )
    assert (image == (128, 0, 127)).all()


@pytest.mark.parametrize("array", [[1, 2], [[0.5]], np.zeros((2, 2, 2), int), np.zeros((0, 3), int), None])
def test_an_array_that_holds_no_pixels_is_a_clear_error(array):
    with pytest.raises(RunError, match="cannot draw an array"):
        Pixels.from_array(0, 0, 1, 1, array)


def test_an_outline_is_hollow():
    image = pixels(Rect(5, 5, 4, 4, RED, style="outline"))
    assert image.any()
    assert not image[40:60, 40:60].any()


@pytest.mark.parametrize(("align", "side"), [("left", 1), ("right", -1), ("center", 0)])
def test_text_is_aligned_at_its_place(align, side):
    rows, columns = np.nonzero(pixels(Text(5, 5, "HH", 2, RED, align=align))[..., 0])
    assert rows.mean() == pytest.approx(50, abs=1.5)
    assert columns.mean() == pytest.approx(50 + 14 * side, abs=2)


@pytest.mark.parametrize("text", ["★✓", "♞♜", "بب"])
def test_characters_that_the_usual_font_lacks_come_from_another(text):
    assert "DejaVu" in font_for(text, 10, bold=True).getname()[0]


def test_the_usual_font_writes_all_that_it_can():
    assert font_for("Éλ я →", 10, bold=False).getname() == ("Liberation Sans", "Regular")


@pytest.mark.parametrize(
    ("color", "cut"), [((300, -5, 0), RED), ((*RED, -20), (*RED, 0)), ((*RED, 300), RED)]
)
def test_a_colour_past_its_range_does_not_wrap_around(color, cut):
    def drawn(color):
        return pixels(Rect(2, 2, 3, 3, color, style="block"), Circle(7, 7, 2, color))

    assert (drawn(color) == drawn(cut)).all()


@pytest.mark.parametrize(
    "picture",
    [
        Picture(0, 10),
        Picture(10, 10, (Pixels(1, 1, 1, 1, b"ab", 1, 1),)),
        Picture(math.nan, 10),
        Picture(10, 10, ("square",)),
        Picture(10, 10, (Rect(1, 1, 1, 1, [255, 0, 0]),)),
        Picture(10, 10, (Rect(1, 1, 1, 1, (0.5, 0.5, 0.5)),)),
        Picture(10, 10, (Rect(None, 1, 1, 1),)),
        Picture(10, 10, (Rect(1, 1, 1, 1, "red"),)),
        Picture(10, 10, (Circle(1, 1, 1, "#ff0000"),)),
        Picture(10, 10, (Text(5, 5, "a", 1, (255, 0)),)),
        Picture(10, 10, background="green"),
    ],
)
def test_a_faulty_picture_is_a_clear_error(picture):
    with pytest.raises(RunError, match="cannot draw"):
        Camera().array(picture)


@pytest.fixture
def flag(tmp_path):
    """An image whose left half is red and whose right half is blue."""
    Image.fromarray(np.array([[RED, BLUE]], np.uint8)).save(tmp_path / "flag.png")
    return tmp_path / "flag.png"


@pytest.mark.parametrize("side", [100, 1000])
@pytest.mark.parametrize(
    ("width", "angle", "blue_at"),
    [(8, 0, (7, 5)), (-8, 0, (3, 5)), (8, 90, (5, 7)), (8, 45, (6.5, 6.5)), (8, -45, (6.5, 3.5))],
)
def test_a_sprite_is_mirrored_and_turned_anticlockwise(flag, side, width, angle, blue_at):
    image, (x, y) = (
        pixels(Sprite(5, 5, width, 3, flag, angle), side=side),
        (int(n * side / 10) for n in blue_at),
    )
    assert (tuple(image[-y, x]), tuple(image[y, -x]), tuple(image[2, 2])) == (BLUE, RED, BLACK)


def test_a_sprites_colour_tints_and_fades_it(flag):
    assert tuple(pixels(Sprite(5, 5, 8, 8, flag, color=(102, 255, 0)))[50, 30]) == (102, 0, 0)
    assert tuple(pixels(Sprite(5, 5, 8, 8, flag, color=(255, 255, 255, 51)))[50, 30]) == (51, 0, 0)


@pytest.mark.parametrize(
    ("shape", "area", "inside"),
    [
        (Rect(5, 5, 8, 1, RED, angle=45), 8, (7, 7)),
        (Polygon([(1, 1), (9, 1), (9, 3), (3, 3), (3, 9), (1, 9)], RED), 28, (2, 8)),
        (Polygon([(0, -1), (4, 0), (0, 1)], RED, x=5, y=5, angle=90), 4, (5, 7)),
        (Polygon([(-500, -500), (500, 500), (500, -500)], RED), 50, (8, 2)),
    ],
)
def test_a_polygon_or_turned_rectangle_covers_its_true_area(shape, area, inside):
    red = pixels(shape, side=400)[..., 0]
    assert red.sum() / 255 / 40**2 == pytest.approx(area, rel=0.02)
    assert red[-40 * inside[1], 40 * inside[0]] == 255


def test_the_camera_follows_within_bounds_and_the_hud_goes_with_it():
    picture = Picture(10, 10, (Rect(50, 2, 2, 2, RED),), background=BLACK, hud=(Rect(1, 9, 2, 2, BLUE),))
    image = Camera(100, 100).array(picture.follow(50, 2, within=(0, 0, 100, 100)))
    assert (tuple(image[80, 50]), tuple(image[10, 10])) == (RED, BLUE)


def test_an_inset_is_scaled_and_cut_to_its_rectangle():
    inner = Picture(100, 100, (Rect(-100, 50, 300, 900, RED),), background=BLUE)
    row = Camera(100, 100).array(Picture(10, 10, background=BLACK, insets=(Inset(5, 5, 4, 4, inner),)))[50]
    assert [tuple(row[x]) for x in (29, 30, 49, 50, 69, 70)] == [BLACK, RED, RED, BLUE, BLUE, BLACK]
