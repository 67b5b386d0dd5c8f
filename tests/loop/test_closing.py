import time

import pytest

import loopengine
from loopengine.loop.slot import Slot


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A loaded machine takes longer over a worker's exit."""
    for name in ("EXIT_SECONDS", "CANCEL_SECONDS"):
        monkeypatch.setattr(f"loopengine.loop.worker.base.{name}", 1.5)


def started(scene):
    return loopengine.build_engine(loopengine.load_scene(scene))


def wait_for(file):
    give_up = time.monotonic() + 60
    while not file.exists() and time.monotonic() < give_up:
        time.sleep(0.01)


@pytest.mark.parametrize("nap", [0, 100])
def test_a_worker_exits_as_a_program_does_and_loses_nothing_that_its_brain_wrote(scene, tmp_path, nap):
    file = tmp_path / "diary.txt"
    with started(scene("Diarist", file=file, nap=nap)) as engine:
        engine.tick()
        wait_for(file.with_suffix(".began"))
    assert (file.read_text(), file.with_suffix(".bye").exists()) == ("thought", True)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("executor", ["inline", "thread", "process"])
@pytest.mark.parametrize("then", ["close", "reset", "swap"])
def test_a_brain_observes_the_last_ticks_too_and_its_file_is_whole(scene, tmp_path, executor, then):
    file = tmp_path / "log.txt"
    with started(scene("Logger", file=file, executor=executor, trigger={"every": 100})) as engine:
        for _ in range(5):
            engine.tick()
        if then == "reset":
            engine.reset(0)
        elif then == "swap":
            spec = loopengine.load_scene(scene("Echo", executor="inline")).brains["driver"]
            engine.swap("driver", Slot(spec, engine.world, engine.mode))
    assert file.read_text() == "0 1 2 3 4 "


def test_a_stuck_slot_is_named_and_costs_no_other_its_files(scene, tmp_path):
    stuck, file = tmp_path / "stuck.txt", tmp_path / "diary.txt"
    both = scene("Sleeper", file=stuck, nap=100)
    both["brains"]["other"] = scene("Diarist", file=file)["brains"]["driver"]
    with started(both) as engine:
        engine.tick()
        wait_for(stuck.with_suffix(".began"))
        wait_for(file.with_suffix(".began"))
        engine.close(0.05)
    assert file.read_text() == stuck.read_text() == "thought"
    assert "findings may be missing" in engine.report()["brains"]["driver"]["notes"][0]
