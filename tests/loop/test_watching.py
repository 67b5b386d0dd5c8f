import pytest

import loopengine

BRAIN = """
import loopengine

class Pusher(loopengine.Brain):
    def think(self, percept):
        return loopengine.Decision(set={"push": %s})
"""


def test_a_saved_python_brain_takes_over_and_a_broken_save_shows_in_the_panel(scene, tmp_path):
    file = tmp_path / "pusher.py"
    file.write_text(BRAIN % 1)
    loaded = loopengine.load_scene(scene("Echo", type=f"{file}:Pusher"))
    with loopengine.build_engine(loaded, virtual=True, watch=True) as engine:
        seen = []
        for push in ("(((", 22):
            file.write_text(BRAIN % push)
            engine.tick()
            engine.tick()
            seen.append((engine.world.game.state.push, engine.panel()[0]))
    assert [(push, entry.alarm) for push, entry in seen] == [(1, True), (22, False)]
    assert seen[0][1].lines[0].startswith("keeping the last good version: SyntaxError")


@pytest.mark.parametrize(
    ("slot", "option", "warning"),
    [
        ({"executor": "inline"}, {"watch": True}, "only with --set brains.driver.executor=process"),
        ({"type": "idle"}, {"watch": True}, "--watch has nothing to watch"),
        ({"type": "idle"}, {"trace": "trace"}, "--trace writes nothing"),
    ],
)
def test_an_option_that_would_do_nothing_says_so(scene, caplog, monkeypatch, tmp_path, slot, option, warning):
    monkeypatch.chdir(tmp_path)
    loopengine.run(scene("Echo", **slot), view="none", fast=True, ticks=1, **option)
    assert warning in caplog.text
