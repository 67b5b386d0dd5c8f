import csv
import random
import re
from xml.etree import ElementTree

import pytest

from loopengine.measure.intervals import mean_interval, paired_interval
from loopengine.view.report import Plot, Table, new_figure, plain, print_table, write_csv, write_html


@pytest.mark.parametrize("count", [2, 3, 9, 10, 40])
def test_intervals_hold_the_true_mean_95_times_in_100(count):
    rng = random.Random(count)
    intervals = [mean_interval([rng.gauss(7, 2) for _ in range(count)]) for _ in range(3000)]
    assert sum(low < 7 < high for _, low, high in intervals) / 3000 == pytest.approx(0.95, abs=0.012)


def test_pairing_removes_what_the_pairs_share():
    assert paired_interval([11, 101, 1001], [10, 100, 1000]) == (1, 1, 1)


def test_one_value_has_no_bounds():
    assert mean_interval([1234.5]).text() == "1,234.5"
    assert mean_interval([1, 3]).text() == "2.0 ± 12.7"


def test_text_is_no_formula_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "a.csv", ["@name"], [["=1+1"], [" -cmd"], [-1.5], ['é,"\n']])
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        assert [row[0] for row in csv.reader(file)] == ["'@name", "'=1+1", "' -cmd", "-1.5", 'é,"\n']


def test_a_page_escapes_text_and_loads_nothing(tmp_path):
    nasty, figure = '<script>"$\\frac$', new_figure(2, 1)
    figure.subplots().set_title(plain(nasty))
    sections = [nasty, Table(nasty, [nasty], [[nasty]], nasty), Plot(nasty, figure, nasty)]
    write_html(tmp_path / "a.html", nasty, sections)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert re.findall(r'(?:src|href)="(.{14})', page) == ["data:image/png"]
    (svg,) = tmp_path.glob("a-1-script-frac.svg")
    assert ElementTree.parse(svg).find("{*}title").text == nasty
    (tmp_path / "a-2-mine.svg").touch()
    write_html(tmp_path / "a.html", "again", [])
    assert [file.name for file in tmp_path.glob("*.svg")] == ["a-2-mine.svg"]


def test_a_printed_table_keeps_brackets_and_drops_escape_codes(capsys):
    print_table(Table("title", ["[red]a"], [["[/b]\x1b[2J"]]))
    printed = capsys.readouterr().out
    assert "[red]a" in printed
    assert "[/b] [2J" in printed
