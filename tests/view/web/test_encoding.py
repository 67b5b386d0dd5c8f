"""The encoder's edits, applied as pictures.js applies them, give the rows of a picture that is encoded whole."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopengine import Circle, Line, Picture, Rect, RunError, Text
from loopengine.core.picture import Polygon
from loopengine.view.web.encoding import PictureEncoder

NUMBERS = st.sampled_from([0, 1, 2.5])
KEYS = st.sampled_from([None, None, "a", "b", ("c", 1)])
SHAPES = st.one_of(
    st.builds(Rect, NUMBERS, NUMBERS, NUMBERS, NUMBERS, key=KEYS),
    st.builds(Circle, NUMBERS, NUMBERS, st.just(1), key=KEYS),
    st.builds(Line, NUMBERS, NUMBERS, NUMBERS, NUMBERS, st.just(1), key=KEYS),
    st.builds(Text, NUMBERS, NUMBERS, st.sampled_from(["1", "2"]), st.just(1), key=KEYS),
    st.builds(Polygon, st.lists(st.tuples(NUMBERS, NUMBERS), max_size=3), key=KEYS),
)


def edited(old, edits):
    rows = []
    for edit in edits:
        if isinstance(edit[0], str):
            rows.append(edit)
        elif len(edit) == 2:
            rows += old[edit[0] : edit[0] + edit[1]]
        else:
            changes = dict(zip(edit[1::2], edit[2::2], strict=True))
            rows.append([changes.get(field, value) for field, value in enumerate(old[edit[0]])])
    return rows


def without_key_numbers(rows):
    return [[row[0], bool(row[1]), *row[2:]] for row in rows]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(SHAPES, min_size=1, max_size=6), st.lists(st.lists(st.integers(0, 5), max_size=8), max_size=6)
)
def test_edits_rebuild_each_picture(pool, choices):
    encoder, rows = PictureEncoder(), []
    for chosen in choices:
        picture = Picture(4, 3, tuple(pool[index % len(pool)] for index in chosen))
        frame = encoder.encode(picture)
        rows = edited(rows, frame["shapes"]) if "shapes" in frame else rows
        assert without_key_numbers(rows) == without_key_numbers(PictureEncoder().encode(picture)["shapes"])


def test_a_frame_holds_only_what_changed():
    encoder, walls = PictureEncoder(), [Rect(x, 0, 1, 1) for x in range(500)]
    encoder.encode(Picture(4, 3, (*walls, Circle(1, 1, 1, key="ball"))))
    moved = Picture(4, 3, (*walls[:9], *walls[10:], Circle(1.23456, 1, 1, key="ball")))
    assert encoder.encode(moved) == {"shapes": [[0, 9], [10, 490], [500, 2, 1.235]]}
    assert encoder.encode(moved) == {}


def test_a_key_keeps_its_number_in_a_whole_frame_and_a_new_key_gets_another():
    encoder = PictureEncoder()
    balls = [("a", False), ("a", True), ("b", True)]
    frames = [encoder.encode(Picture(4, 3, (Circle(0, 0, 1, key=key),)), whole) for key, whole in balls]
    assert [frame["shapes"][0][1] for frame in frames] == [1, 1, 2]


def test_a_shape_at_nan_is_valid_json():
    frame = PictureEncoder().encode(Picture(4, 3, (Circle(float("nan"), 0, 1),)))
    assert msgspec.json.decode(msgspec.json.encode(frame))["shapes"][0][2] is None


@pytest.mark.parametrize("shape", ["ball", Circle(0, 0, 1, "red"), Circle("far", 0, 1)])
def test_what_cannot_be_drawn_is_named(shape):
    with pytest.raises(RunError, match="cannot draw"):
        PictureEncoder().encode(Picture(4, 3, (shape,)))
