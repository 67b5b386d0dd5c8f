import statistics
import sys

import pytest

import loopengine

GAME = """
import loopengine
class Pair(loopengine.Game):
    def reset(self, seed): self.state = {"a": 0, "b": 0}
    def step(self, dt): pass
    def result(self): return self.state
"""
BRAIN = """
import loopengine
{top}
class Entry(loopengine.Brain):
    def think(self, percept):
        {inner}
        return loopengine.Decision(set={{self.context.slot: {value}}})
"""


@pytest.fixture
def play(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def play(files, executor="inline", **brains):
        for name, text in {"pair.py": GAME, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        slots = {
            slot: {"type": f"{tmp_path / file}:Entry", "actuators": [slot], "executor": executor}
            for slot, file in brains.items()
        }
        scene = {"game": f"{tmp_path / 'pair.py'}:Pair", "brains": slots}
        return loopengine.run(scene, view="none", fast=True, ticks=2)["result"]

    return play


@pytest.mark.parametrize("executor", ["inline", "process"])
def test_a_module_beside_a_brain_hides_a_library_from_that_brain_alone(play, executor):
    files = {
        "one/statistics.py": "SPEED = 3",
        "one/tools.py": "from statistics import SPEED",
        "one/entry.py": BRAIN.format(
            top="import statistics, tools", inner="", value="statistics.SPEED + tools.SPEED"
        ),
        "two/entry.py": BRAIN.format(top="import statistics", inner="", value="statistics.mode([7])"),
    }
    assert play(files, executor, a="one/entry.py", b="two/entry.py") == {"a": 6, "b": 7}
    assert sys.modules["statistics"] is statistics


@pytest.mark.parametrize(
    ("own", "statement", "value"),
    [
        ({"lazy.py": "N = {}"}, "import lazy", "lazy.N"),
        ({"loose/deep.py": "N = {}"}, "import loose.deep", "loose.deep.N"),
        (
            {"kit/__init__.py": "from kit.a import N", "kit/a.py": "from .b import N", "kit/b.py": "N = {}"},
            "from kit import N",
            "N",
        ),
    ],
)
def test_two_brains_each_get_their_own_module_even_when_they_import_it_late(play, own, statement, value):
    own = own | {"entry.py": BRAIN.format(top="", inner=statement, value=value)}
    files = {f"{n}/{name}": text.replace("= {}", f"= {n}") for n in (1, 2) for name, text in own.items()}
    assert play(files, a="1/entry.py", b="2/entry.py") == {"a": 1, "b": 2}


def test_a_file_with_a_librarys_name_can_import_that_library(play):
    files = {"random.py": BRAIN.format(top="import random", inner="", value="random.choice([5])")}
    assert play(files, a="random.py")["a"] == 5


def test_a_file_that_hides_a_library_by_accident_is_named(play):
    files = {
        "random.py": "",
        "entry.py": BRAIN.format(top="import random", inner="", value="random.choice([5])"),
    }
    with pytest.raises(loopengine.RunError, match='hides Python\'s own "random"'):
        play(files, a="entry.py")
