import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import psutil
import pymunk
import pytest

import loopengine
from loopengine import Action, Brain, Decision, InputError, RunError

EXAMPLE = Path(__file__).parents[1] / "examples" / "attach"


class Host:
    def __init__(self):
        self.x, self.push = 0.0, 0
        self.lock = threading.Lock()


class Homing(Brain):
    def think(self, percept):
        return Decision(set={"push": 1 if percept["x"] < 5 else 0})


def slot(brain, sensors, actuators, **keys):
    return {"mind": {"type": brain, "sensors": sensors, "actuators": actuators, **keys}}


def test_a_host_that_cannot_be_copied_is_driven_from_another_process():
    host, before = Host(), set(psutil.Process().children())
    with loopengine.attach(host, slot(Homing, ["x"], ["push"])) as minds:
        workers = set(psutil.Process().children()) - before
        until = time.monotonic() + 60
        while not host.push and time.monotonic() < until:
            minds.tick()
            time.sleep(0.002)
    assert host.push == 1
    assert minds.report()["brains"]["mind"]["executor"] == "process"
    assert workers and not any(worker.is_running() for worker in workers)
    with pytest.raises(RunError, match="closed"):
        minds.tick()


def test_ticks_do_not_wait_for_a_brain():
    release, host = threading.Event(), Host()

    class Stuck(Homing):
        def think(self, percept):
            release.wait(60)
            return super().think(percept)

    with loopengine.attach(host, slot(Stuck, ["x"], ["push"], executor="thread")) as minds:
        for _ in range(100):
            minds.tick()
        assert (host.push, minds.report()["ticks"]) == (0, 100)
        release.set()


def test_paths_reach_sprites_sprite_lists_and_bodies():
    import arcade

    host = SimpleNamespace(
        player=arcade.Sprite(center_x=7), enemies=arcade.SpriteList(lazy=True), body=pymunk.Body(1, 1)
    )
    host.body.position = 3, 4

    class Chase(Brain):
        def think(self, percept):
            goal = percept["player.position.0"]
            changes = [goal - x for x in percept["enemies.*.center_x"]]
            return Decision(
                set={"enemies.*.change_x": changes, "body.velocity.x": percept["body.position.y"]}
            )

    sensors = ["player.position.0", "enemies.*.center_x", "body.position.y"]
    brains = slot(Chase, sensors, ["enemies.*.change_x", "body.velocity.x"], executor="inline")
    with loopengine.attach(host, brains) as minds:
        host.enemies.extend(arcade.Sprite(center_x=x) for x in (1, 9))
        minds.tick()
    assert [enemy.change_x for enemy in host.enemies] == [6, -2]
    assert host.body.velocity == (4, 0)


@pytest.mark.parametrize(
    ("path", "value", "held"),
    [
        ("color", (1, 2, 3), (1, 2, 3, 255)),
        ("scale", 1.5, (1.5, 1.5)),
        ("position", [1.5, 2], (1.5, 2)),
        ("velocity", (1, 2), (1, 2)),
        ("angle", 12.5, 12.5),
        ("visible", False, False),
    ],
)
def test_a_sprite_takes_from_a_brain_what_it_takes_from_python(path, value, held):
    import arcade

    class Writer(Brain):
        def think(self, percept):
            return Decision(set={path: value})

    sprite = arcade.SpriteSolidColor(4, 4)
    with loopengine.attach(sprite, slot(Writer, [], [path], executor="inline")) as minds:
        minds.tick()
    assert getattr(sprite, path) == held


@pytest.mark.parametrize("brains", [{}, None, ["idle"]])
def test_brains_that_are_no_mapping_are_a_clear_error(brains):
    with pytest.raises(InputError, match="attach takes a mapping"):
        loopengine.attach(Host(), brains)


def test_plans_run_the_hosts_actions():
    @dataclass
    class Walk(Action):
        steps: int

        def act(self, state, progress):
            state.x += 1
            return progress.acted + 1 == self.steps

    class Planner(Brain):
        def think(self, percept):
            return None if percept.tick else Decision(plan=[("walk", {"steps": 3})])

    host = Host()
    with loopengine.attach(
        host, slot(Planner, [], ["x"], executor="inline"), actions={"walk": Walk}
    ) as minds:
        for _ in range(9):
            minds.tick()
    assert host.x == 3


@pytest.mark.parametrize(
    "text", ["a:\n  type: idle\n  sensors: [psh]", "brains:\n  a:\n    {type: idle, sensors: [psh]}"]
)
def test_a_wrong_path_in_a_file_gets_its_line(tmp_path, text):
    (tmp_path / "minds.yaml").write_text(text)
    with pytest.raises(InputError, match=r'minds.yaml:3.*"psh" in Host\'s state; did you mean "push"'):
        loopengine.attach(Host(), tmp_path / "minds.yaml")


@pytest.mark.skipif(sys.platform != "linux", reason="it draws through EGL")
def test_the_ghost_of_the_example_catches_a_player_who_stands_still():
    program = (
        "import loopengine, maze; game = maze.Maze(); game.close = lambda: exit()\n"
        "with loopengine.attach(game, 'brains.yaml', fast=True) as minds:\n"
        "    for _ in range(250): minds.tick(); [game.on_update(1 / 60) for _ in range(3)]"
    )
    environment = {**os.environ, "ARCADE_HEADLESS": "1"}
    output = subprocess.check_output(
        [sys.executable, "-Bc", program], cwd=EXAMPLE, env=environment, text=True
    )
    assert output.startswith("Caught")
