import json
import shutil
from pathlib import Path

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from loopengine import InputError
from loopengine.measure.evaluation.store import open_store

SAMPLE = Path(__file__).with_name("results-v1.jsonl")
LINES = [json.loads(line) for line in SAMPLE.read_text().splitlines()[1:]]


def stored(folder):
    with open_store(folder, resume=True, force=False) as store:
        games = [store.game(line["key"], line["seed"]) for line in LINES]
    return [msgspec.to_builtins(game.record) for game in games if game]


def test_stored_results_of_version_1_are_read_and_added_to(tmp_path):
    shutil.copy(SAMPLE, tmp_path / "results.jsonl")
    with open_store(tmp_path, resume=False, force=True) as store:
        store.add("other", 1, "key", None, "failed")
    assert stored(tmp_path) == [line["game"] for line in LINES]


@given(st.binary(max_size=40), st.integers(0, 600))
def test_damaged_results_are_refused_or_cost_only_their_games(tmp_path, junk, at):
    sound = SAMPLE.read_bytes()
    (tmp_path / "results.jsonl").write_bytes(sound[:at] + junk + sound[at:])
    try:
        assert len(stored(tmp_path)) >= len(LINES) - 1
    except InputError:
        assert at <= sound.index(b"\n")
