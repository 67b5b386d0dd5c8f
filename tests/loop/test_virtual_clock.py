import pytest

import loopengine


@pytest.mark.parametrize(
    ("slot", "asked_on"),
    [
        ({}, [0, 1, 2, 3, 4, 5, 6, 7]),
        ({"trigger": {"every": 3}}, [0, 0, 0, 3, 3, 3, 6, 6]),
        ({"trigger": {"changed": "lap"}}, [0, 0, 0, 0, 4, 4, 4, 4]),
        ({"trigger": {"when": "odd"}}, [None, 1, 1, 3, 3, 5, 5, 7]),
        ({"latency_ticks": 3}, [None, None, None, 0, 0, 0, 3, 3]),
        # The trigger of tick 2 is remembered, and sensed afresh on tick 3.
        ({"latency_ticks": 3, "trigger": {"every": 2}}, [None, None, None, 0, 0, 0, 3, 3]),
        ({"valid_while": {"when": "odd"}}, [None, 1, 1, 3, 3, 5, 5, 7]),
        ({"latency_ticks": 3, "valid_while": {"unchanged": "lap"}}, [None, None, None, 0, 0, 0, 0, 4]),
    ],
)
def test_decisions_land_exactly_when_they_should(play, slot, asked_on):
    trail, _ = play("Echo", executor="inline", **slot)
    assert trail == [0 if tick is None else 100 + tick for tick in asked_on]


def test_stale_answers_are_counted(play):
    _, report = play("Echo", executor="inline", valid_while={"when": "odd"})
    assert (report["decisions"], report["stale"], report["missed"]) == (4, 4, 0)


@pytest.mark.parametrize(
    ("deadline", "trail", "missed"),
    [
        ({"ms": 30, "kind": "firm"}, [0, 0, 0, 100, 100, 100, 103], 0),
        ({"ms": 29, "kind": "soft"}, [0, 0, 0, 100, 100, 100, 103], 2),
        ({"ms": 29, "kind": "firm"}, [0, 0, 0, -1, -1, -1, -1], 2),
        ({"ms": 10, "kind": "firm"}, [0, 0, -1, -1, -1, -1, -1], 3),
    ],
)
def test_a_deadline_is_missed_exactly_when_the_latency_is_longer(play, deadline, trail, missed):
    found, report = play("Echo", 7, executor="inline", latency_ticks=3, deadline=deadline, fallback=True)
    assert (found, report["missed"]) == (trail, missed)


def test_a_hard_deadline_stops_the_run_and_still_reports(play):
    with pytest.raises(loopengine.RunError, match="hard deadline") as caught:
        play("Echo", executor="inline", latency_ticks=3, deadline={"ms": 10, "kind": "hard"})
    assert caught.value.report["ticks"] == 2


def test_every_executor_gives_the_same_run_even_with_faults_and_a_fallback(play):
    def run(executor):
        fallback = {"type": "Dice", "executor": executor}
        slot = {"latency_ticks": 2, "valid_while": {"unchanged": "lap"}, "fallback": fallback}
        trail, report = play("Dice", 300, executor=executor, **slot)
        return trail, [report[key] for key in ("decisions", "stale", "errors", "restarts")]

    inline = run("inline")
    assert all(inline[1])
    assert run("thread") == inline
    assert run("process") == inline


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_the_watchdog_fails_the_run(play, executor):
    with pytest.raises(loopengine.RunError, match="hung"):
        play("Faulty", how="polite", executor=executor, limits={"seconds": 0.2}, fallback=True)


@pytest.mark.parametrize(("executor", "fast"), [("inline", True), ("process", True), ("process", False)])
def test_an_observer_sees_every_tick_and_reports(play, executor, fast):
    _, report = play("Watcher", 70, fast, executor=executor, actuators=[], trigger={"every": 1000})
    assert report["findings"] == {"ticks": list(range(70))}


@pytest.mark.parametrize("executor", ["inline", "process"])
def test_each_element_gets_a_brain_as_it_comes_on_a_bounded_pool(scene, executor):
    actuators = [{"path": "units.{key}.push", "name": "push"}]
    each = scene("Fixed", each="units", workers=2, actuators=actuators, push=1, executor=executor)
    report = loopengine.run(each, view="none", fast=True, ticks=10)
    assert report["result"]["units"] == {"b.c": 10, **{f"new{n}": 7 for n in range(5)}}
    pids = {found["pid"] for found in report["brains"]["driver"]["findings"].values()}
    assert len(pids) == (2 if executor == "process" else 1)


def test_later_slots_write_last(scene):
    both = scene("Fixed", push=1, executor="inline")
    both["brains"]["second"] = {**both["brains"]["driver"], "push": 2, "trigger": {"every": 2}}
    assert loopengine.run(both, view="none", fast=True, ticks=4)["result"]["trail"] == [2, 1, 2, 1]


@pytest.mark.parametrize("executor", ["inline", "process"])
def test_a_reset_engine_plays_like_a_new_one(scene, executor):
    loaded = loopengine.load_scene(scene("Dice", executor=executor, latency_ticks=2))
    with loopengine.build_engine(loaded, virtual=True) as engine:
        checksums = []
        for seed in (0, 5, 0):
            engine.reset(seed)
            for _ in range(40):
                engine.tick()
            checksums.append(engine.world.checksum())
    assert checksums[0] == checksums[2] != checksums[1]


@pytest.mark.parametrize("executor", ["inline", "process"])
def test_brains_in_two_folders_each_get_their_own_siblings(scene, tmp_path, executor):
    both = scene("Echo")
    for name, push in (("one", 1), ("two", 2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "tactics.py").write_text(f"PUSH = {push}")
        (tmp_path / name / "entry.py").write_text(
            "import loopengine, tactics\nclass Entry(loopengine.Brain):\n"
            "    def think(self, percept): return loopengine.Decision(set={'push': tactics.PUSH})\n"
        )
        slot = {"actuators": ["push"], "trigger": {"every": push}, "executor": executor}
        both["brains"][name] = {"type": f"{tmp_path / name}/entry.py:Entry", **slot}
    del both["brains"]["driver"]
    assert loopengine.run(both, view="none", fast=True, ticks=4)["result"]["trail"] == [2, 1, 2, 1]


class Queue(loopengine.Game):
    def reset(self, seed):
        self.state = {"tick": 0, "units": [{"name": name, "told": ""} for name in "abc"]}

    def step(self, dt):
        self.state["tick"] += 1
        if self.state["tick"] == 1:
            self.state["units"].pop(0)

    def result(self):
        return {unit["name"]: unit["told"] for unit in self.state["units"]}


class Parrot(loopengine.Brain):
    cheap = True

    def think(self, percept):
        return loopengine.Decision(set={"units.told": percept["units.name"]})


def test_an_answer_never_goes_to_the_element_that_moved_into_its_place():
    slot = {
        "type": Parrot,
        "each": "units",
        "sensors": ["units.{key}.name"],
        "actuators": ["units.{key}.told"],
    }
    queue = {"game": Queue, "brains": {"unit": {**slot, "latency_ticks": 2, "trigger": {"every": 100}}}}
    assert loopengine.run(queue, view="none", fast=True, ticks=6)["result"] == {"b": "b", "c": "c"}


@pytest.mark.parametrize("executor", ["inline", "thread"])
def test_an_answer_is_not_changed_by_what_its_brain_does_until_it_lands(play, executor):
    assert play("Thrifty", 3, executor=executor, latency_ticks=2)[0] == [0, 0, 100]


def test_a_fallbacks_plan_ends_when_the_brain_decides_again(play, tmp_path):
    slot = {"how": "shrug", "once": tmp_path / "once", "executor": "inline", "trigger": {"every": 2}}
    assert play("Faulty", 4, fallback={"type": "Planner"}, **slot)[0] == [-2, -2, 7, 7]
