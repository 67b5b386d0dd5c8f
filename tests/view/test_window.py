"""These run the real command in a real window, press real keys, and look at the X server's screen."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

from loopengine import Picture, Rect, build_world, load_scene
from loopengine.view.capture import Camera

GAME = """
from dataclasses import dataclass
from pathlib import Path
from loopengine import Brain, Decision, Game, Picture, Rect

@dataclass
class State:
    taps: int = 0
    held: bool = False
    ticks: int = 0

class Lamp(Game):
    def reset(self, seed):
        self.state = State()
    def step(self, dt):
        self.state.ticks += 1
    def result(self):
        return {"taps": self.state.taps}
    def draw(self):
        lamp = Rect(1 + self.state.taps, 8, 2, 2, (0, 255, 0) if self.state.held else (255, 0, 0))
        return Picture(10, 10, (Rect(5, 1, 10, 2, (0, 0, 255)), lamp))

class Fingers(Brain):
    cheap = reads_keys = True
    def think(self, percept):
        keys = self.context.keys
        return Decision(set={"taps": keys.presses["right"], "held": "space" in keys.held})
"""
SCENE = 'game: {type: "lamp.py:Lamp"}\nbrains: {player: {type: "lamp.py:Fingers", actuators: [taps, held]}}'
RED, GREEN = (255, 0, 0), (0, 255, 0)


class Session:
    def __init__(self, folder, env, eventually, arguments):
        command = [sys.executable, "-m", "loopengine", "run", *arguments, "--json", "--seconds", "120"]
        self.env, self.eventually = env, eventually
        self.process = subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True)

    def focus(self):
        self.window = self.eventually(
            lambda: self.xdotool("search", "--onlyvisible", "--name", " - loopengine")
        )
        self.xdotool("windowfocus", "--sync", self.window)

    def xdotool(self, *arguments):
        assert self.process.poll() is None
        done = subprocess.run(["xdotool", *map(str, arguments)], env=self.env, capture_output=True, text=True)
        return done.stdout.strip()

    def screen(self, width, height):
        return np.array(ImageGrab.grab((0, 0, width, height), xdisplay=self.env["DISPLAY"]))

    def shows(self, taps, color, size=(980, 720)):
        lamp = Picture(10, 10, (Rect(5, 1, 10, 2, (0, 0, 255)), Rect(1 + taps, 8, 2, 2, color)))
        expected = Camera(*size).array(lamp)
        return self.eventually(lambda: (self.screen(*size) == expected).all())

    def quit(self):
        self.xdotool("key", "Escape")
        output, _ = self.process.communicate(timeout=60)
        assert self.process.returncode == 0
        return json.loads(output)


@pytest.fixture
def play(tmp_path, display, eventually):
    (tmp_path / "lamp.py").write_text(GAME)
    (tmp_path / "lamp.yaml").write_text(SCENE)
    sessions = []

    def start(*arguments, env=display):
        sessions.append(Session(tmp_path, env, eventually, arguments))
        sessions[-1].focus()
        return sessions[-1]

    yield start
    for session in sessions:
        session.process.kill()
        session.process.communicate()


def test_keys_reach_the_brain_and_the_screen_follows_through_a_resize(play, display):
    session = play("lamp.yaml", env={**display, "ARCADE_HEADLESS": "0"})
    assert session.shows(0, RED)
    session.xdotool("key", "--delay", 1, "Right", "Right", "Right")
    session.xdotool("keydown", "space")
    assert session.shows(3, GREEN)
    session.xdotool("keyup", "space")
    assert session.shows(3, RED)
    session.xdotool("windowsize", session.window, 800, 850)
    assert session.shows(3, RED, (500, 850))
    session.xdotool("key", "h")
    assert session.shows(3, RED, (800, 850))
    assert session.quit()["result"] == {"taps": 3}


def test_a_tap_while_paused_lands_with_a_single_step(play):
    session = play("lamp.yaml")
    session.xdotool("key", "p", "Right", "n")
    assert session.shows(1, RED)
    session.xdotool("key", "Right", "sleep", 0.3)
    assert session.quit()["result"] == {"taps": 1}


def test_a_key_swaps_the_brain_while_the_game_runs(play):
    session = play("pong", "--brain", "left=bot")

    def first_brains_name():
        return session.screen(1040, 232)[216:, 1010:]

    session.eventually(lambda: first_brains_name().max() > 100)
    before = first_brains_name()
    session.xdotool("key", "1")
    session.eventually(lambda: (first_brains_name() != before).any())
    brains = session.quit()["brains"]
    assert (brains["left"]["brain"], brains["right"]["brain"]) == ("bot-perfect", "bot")


@pytest.mark.skipif(not shutil.which("xprop"), reason="xprop is not installed")
@pytest.mark.parametrize(
    ("screen", "dpi", "game"), [("3100x1700", 192, (1960, 1440)), ("1920x1080", 144, (1227, 918))]
)
def test_on_a_dense_screen_the_window_fits_and_is_at_full_resolution(play, start_xvfb, screen, dpi, game):
    env = start_xvfb("-screen", "0", f"{screen}x24")
    resources = ["-f", "RESOURCE_MANAGER", "8s", "-set", "RESOURCE_MANAGER", f"Xft.dpi: {dpi}"]
    subprocess.run(["xprop", "-root", *resources], env=env, check=True)
    assert play("lamp.yaml", env=env).shows(0, RED, game)


def test_a_key_without_a_symbol_is_ignored_and_pyglets_own_frames_draw_nothing(display):
    program = (
        "import pyglet, time; from loopengine.view.window import Window\n"
        "window = Window('x'); window.flip = None\n"
        "window.on_key_press(None, 0); window.on_key_release(None, 0); window.on_key_press(97, 0)\n"
        "time.sleep(0.05); pyglet.app.event_loop.enter_blocking(); print(window.poll())"
    )
    output = subprocess.check_output([sys.executable, "-c", program], env=display, text=True)
    assert output == "[KeyEvent(name='a', down=True)]\n"


def test_steps_go_on_while_the_system_holds_the_event_loop_and_their_error_comes_out(display):
    """Windows calls `enter_blocking` when a drag begins, and from then on only pyglet's timer."""
    program = """
import pyglet
from loopengine.view.window import Window
def steps():
    pyglet.app.event_loop.idle()  # as Cocoa does from inside a step
    pyglet.clock.schedule_once(lambda _: (pyglet.app.event_loop.enter_blocking(), print("released")), 0)
    yield
    for _ in range(3):
        print("step")
        yield
    raise KeyError("mine")
try:
    Window("x").run(steps())
except KeyError as error:
    print(error)
"""
    output = subprocess.check_output([sys.executable, "-c", program], env=display, text=True, timeout=60)
    assert output.split() == ["step", "step", "released", "step", "'mine'"]


def test_without_opengl_the_window_is_a_clear_error_and_the_default_is_the_terminal(cli, start_xvfb):
    env = start_xvfb("-screen", "0", "640x480x24") | {"MESA_GL_VERSION_OVERRIDE": "2.1"}
    assert "OpenGL 3.3" in cli("run", "pong", "--view", "window", env=env, status=1).stderr
    assert "playing in the terminal" in cli("run", "pong", "--ticks", 2, env=env).stderr


def test_bench_runs_in_the_window(cli, display):
    report = cli("bench", "pong", "--seconds", 0.5, "--rounds", 1, "--json", env=display).json
    assert report["view"].startswith("window of 1280x720")
    assert report["brains"]["frames"] > 0


SWARM = """
from loopengine import Game, Picture, Rect, Sound, Sprite, Text

class Swarm(Game):
    def reset(self, seed):
        self.state = {"x": 0.0, "y": 0.0, "clicked": False, "clicks": 0}
    def step(self, dt):
        self.state["clicks"] += self.state["clicked"]
    def result(self):
        return self.state
    def draw(self):
        clicks = self.state["clicks"]
        shapes = [Rect(149, 36, 60, 40, (0, 0, 90))] * (clicks == 1)
        for n in range(300 if clicks < 2 else 3):
            x, y = 103 + n % 20 * 4.7 + clicks, 3 + n // 20 * 4.5
            shapes += Sprite(x, y, 4, 3, "art/ship.png", n % 3 * n, (255, 255 - n // 2, 255)), Rect(x, y, 2, 1)
        sounds = Sound("art/shot.wav", clicks), Sound("art/march.wav", loop=True, pitch=1 + clicks)
        return Picture(98, 72, shapes, 100, hud=(Text(49, 36, f"{clicks} clicks", 9),), sounds=sounds)
"""
MOUSE = """
game: {type: "swarm.py:Swarm"}
brains:
  player:
    type: keyboard
    actuators: [x, y, {path: clicked, pulse: true}]
    axes: {mouse_x: {set: x}, mouse_y: {set: y}}
    keys: {mouse_left: {set: {clicked: true}}}
"""


def test_many_sprites_look_as_in_an_export_and_the_mouse_reaches_the_game(play, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "examples/invaders/art", tmp_path / "art")
    (tmp_path / "swarm.py").write_text(SWARM)
    (tmp_path / "swarm.yaml").write_text(MOUSE)
    session, world = play("swarm.yaml"), build_world(load_scene(tmp_path / "swarm.yaml"))
    for clicks in range(3):
        if clicks:
            session.xdotool("mousemove", "--window", session.window, 245, 180, "click", 1)
        world.game.state["clicks"] = clicks
        expected = Camera(980, 720).array(world.draw()).astype(int)
        # OpenGL and Pillow sample the edges of a turned sprite differently.
        session.eventually(lambda: (abs(session.screen(980, 720) - expected) > 128).mean() < 0.01)  # noqa: B023
    session.eventually(lambda: (session.screen(980, 720) == expected).all())
    session.xdotool("sleep", 2)  # The last sound ends.
    result = session.quit()["result"]
    assert (result["x"], result["y"], result["clicks"]) == pytest.approx((124.5, 54, 2), abs=0.11)
