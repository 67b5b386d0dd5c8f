import json
import shutil
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from loopengine import InputError
from loopengine.measure.evaluation.store import Store


def test_stored_results_of_version_1_are_read(tmp_path):
    shutil.copy(Path(__file__).with_name("results-v1.jsonl"), tmp_path / "results.jsonl")
    line = json.loads((tmp_path / "results.jsonl").read_text().splitlines()[1])
    assert Store(tmp_path).game(line["key"], line["seed"]) == line["game"]


@given(st.binary(max_size=40), st.integers(0, 600))
def test_damaged_results_are_refused_or_cost_only_their_games(tmp_path, junk, at):
    sound = Path(__file__).with_name("results-v1.jsonl").read_bytes()
    (tmp_path / "results.jsonl").write_bytes(sound[:at] + junk + sound[at:])
    try:
        assert len(Store(tmp_path)._games) >= sound.count(b"\n") - 2
    except InputError:
        assert at <= sound.index(b"\n")
