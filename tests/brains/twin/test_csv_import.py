"""Other programs' CSV files: their ticks, units and rows."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopengine import InputError
from loopengine.brains.twin.logs.csv_file import CsvFile
from loopengine.brains.twin.logs.csv_import import CsvOptions
from loopengine.brains.twin.logs.folder import read_logs
from loopengine.brains.twin.logs.importing import ImportOptions, import_files
from loopengine.brains.twin.scoring.run import run_scoring


@pytest.fixture(scope="module")
def rows(logs, layout):
    return next(read_logs(logs, layout)).rows.astype(float)


@pytest.fixture
def save(layout, tmp_path):
    def write(rows, **more):
        table = np.column_stack([*more.values(), rows])
        np.savetxt(
            tmp_path / "in.csv", table, "%.12g", ",", header=",".join([*more, *layout.columns]), comments=""
        )
        return tmp_path / "in.csv"

    return write


@pytest.fixture
def imported(layout, tmp_path):
    def run(file, **options):
        import_files([file], tmp_path / "out", ImportOptions(csv=CsvOptions(**options)))
        return list(read_logs(tmp_path / "out", layout))

    return run


@pytest.mark.parametrize(
    ("ticks", "rate"),
    [(np.arange(59, 400, 2), None), (np.arange(59, 400, 2), 25), (np.arange(59, 400, 2.5).astype(int), 20)],
)
def test_rows_stay_on_their_ticks(rows, save, imported, ticks, rate):
    (segment,) = imported(save(rows[ticks], tick=ticks), rate=rate)
    assert segment.first_tick == 59
    assert np.allclose(segment.rows[ticks - 59], rows[ticks], atol=1e-5)


@pytest.mark.parametrize("unit", [1, 0.04, 40])
def test_with_a_rate_the_column_may_count_frames_or_seconds(rows, save, imported, unit):
    (segment,) = imported(save(rows[:400:2], tick=np.arange(200) * unit), rate=25)
    assert np.allclose(segment.rows[::2], rows[:400:2], atol=1e-4)


def test_a_long_gap_is_kept_and_not_filled_in(rows, save, imported):
    ticks = np.r_[0:100, 300:400]
    first, second = imported(save(rows[ticks], tick=ticks))
    assert (first.match, first.first_tick, len(first.rows)) == (second.match, 0, 100)
    assert (second.first_tick, len(second.rows)) == (300, 100)


def test_matches_whose_rows_are_mixed_are_sorted_out(rows, save, imported):
    ticks = np.repeat(np.arange(100), 2)[::-1]
    segments = imported(save(rows[ticks], tick=ticks, match=np.arange(200) % 2))
    assert [np.allclose(segment.rows, rows[:100]) for segment in segments] == [True, True]


@pytest.mark.parametrize(
    ("ticks", "cause"),
    [([0, 1, 1, 2], "holds 1 twice"), ([3, 2, 1, 0], "sort the rows"), ([0, 0.02, 0.04, 0.06], "--rate")],
)
def test_a_tick_column_that_cannot_be_meant_is_refused(rows, save, imported, ticks, cause):
    with pytest.raises(InputError, match=cause):
        imported(save(rows[:4], tick=ticks))
    assert len(imported(save(rows[:4], tick=ticks), columns={"tick": "0"})[0].rows) == 4


@settings(max_examples=60)
@given(st.lists(st.text('a1 ,;"\r\n', max_size=6), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_notes_with_line_breaks_and_quotes_lose_no_row(tmp_path_factory, notes, mark):
    file = tmp_path_factory.getbasetemp() / "notes.csv"
    with file.open("w", newline="") as opened:
        table = [[number, note, -number] for number, note in enumerate(notes, 1)]
        csv.writer(opened, delimiter=mark).writerows([["x", "long\nnote", "y"], *table])
    ((numbers, _),) = CsvFile(file, ["x", "y"]).blocks(["x", "y"])
    assert numbers.tolist() == [[row[0], row[2]] for row in table]


@pytest.mark.parametrize("rest", ["2,b\n3,c\n", '2,b\n3,"c\n4,d\n'])
def test_an_unclosed_quote_does_not_swallow_rows(tmp_path, rest):
    (tmp_path / "a.csv").write_text('x,note\n1,"a\n' + rest)
    with pytest.raises(InputError, match=r"a\.csv:2: a quote is never closed"):
        list(CsvFile(tmp_path / "a.csv", ["x"]).blocks(["x"]))


def test_pixels_and_early_commands_are_named_and_then_converted(cli, rows, layout, save, tmp_path):
    pixels = rows.copy()
    pixels[:, :12] *= 100
    pixels[:, 0:12:4] += 450
    pixels[:-1, -2:] = rows[1:, -2:]
    command = "predictor", "import", save(pixels), "--out", "out"
    assert "not in the game's units" in cli(*command, status=2).stderr
    units = "--scale", "0.01", "--offset", "*.position.x=-4.5"
    assert "1 row early" in cli(*command, *units, status=2).stderr
    assert cli(*command, *units, "--shift", "1", "--json").json["notes"] == []
    (segment,) = read_logs(tmp_path / "out", layout)
    assert np.allclose(segment.rows[1:], rows[1:], atol=1e-4)
    assert len(run_scoring(tmp_path / "out", count=5).outages) == 5


def test_late_commands_are_named(rows, save, imported):
    late = rows.copy()
    late[2:, -2:] = rows[:-2, -2:]
    with pytest.raises(InputError, match="2 rows late"):
        imported(save(late))
    assert np.allclose(imported(save(late), check=False)[0].rows, late)
