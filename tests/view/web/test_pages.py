"""The page in Chromium, with real key presses and touches."""

import io
import json
import wave

from PIL import Image

GAME = """
from dataclasses import dataclass
from loopengine import Brain, Circle, Decision, Game, Line, Picture, Pixels, Rect, Text
from loopengine.core.picture import Inset, Polygon, Sound, Sprite

@dataclass
class State:
    taps: int = 0
    x: float = 0.0
    tilt: float = 0.0

class Gallery(Game):
    def reset(self, seed):
        self.state = State()
    def step(self, dt):
        pass
    def result(self):
        return vars(self.state).copy()
    def draw(self):
        shapes = (
            Rect(101, 4, 1.6, 0.2, (255, 0, 0), angle=45),
            Polygon([(0, 0), (1, 0), (0, 1)], (0, 255, 0), x=103, y=4, angle=90),
            Sprite(105, 4, 2, 1, "flag.png", angle=90, color=(255, 255, 0)),
            Pixels(107, 4, 2, 2, bytes([0, 0, 255, 255, 0, 255]), 1, 2),
            Circle(101, 2, 0.5, (0, 255, 255)),
            Circle(float("nan"), 2, 9, (9, 9, 9)),
            Line(102, 1, 104, 3, 0.3, (255, 128, 0)),
            Text(106, 2, "<b>&", 1),
        )
        hud = (Rect(0.5, 0.5, 1, 1, (self.state.taps, round(self.state.tilt * -100), 200)),)
        sounds = (Sound("tap.wav", count=self.state.taps),)
        inner = Picture(1, 1, (Rect(0.5, 1, 9, 1, (self.state.taps, 99, 0)),), background=(0, 0, 99))
        insets = (Inset(4, 0.5, 1, 1, inner),)
        return Picture(8, 6, shapes, background=(0, 0, 0), hud=hud, sounds=sounds, insets=insets).follow(104, 3)

class Hand(Brain):
    reads_keys = True
    def reset(self, seed):
        self.context.keys.claimed.update(["mouse_left", "mouse_x", "pad_left_y", "pad_a"])
    def think(self, percept):
        keys = self.context.keys
        taps = keys.presses["mouse_left"] + 10 * keys.presses["pad_a"]
        tilt = min(keys.axes.get("pad_left_y", 0), percept["tilt"])
        return Decision(set={"taps": taps, "x": keys.axes.get("mouse_x", 0), "tilt": tilt})
"""
SCENE = """
game: {type: "gallery.py:Gallery"}
brains:
  "hand": {type: "gallery.py:Hand", sensors: [tilt], actuators: [taps, x, tilt]}
"""
DEVICES = """
window.pads = []; navigator.getGamepads = () => pads;
window.played = 0; const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function () { played++; start.call(this); };
"""
# The page's policy forbids eval, which Playwright's own wait_for_function needs.
UNTIL_COLOR = """async ([across, up, aspect, color]) => {
  const canvas = document.querySelector("canvas"), wide = Math.min(canvas.width, canvas.height * aspect);
  const x = canvas.width / 2 + (across - 0.5) * wide, y = canvas.height / 2 - (up - 0.5) * wide / aspect;
  let seen;
  for (let tries = 0; tries < 400; tries++) {
    seen = [...canvas.getContext("2d").getImageData(x, y, 1, 1).data].slice(0, 3);
    if (seen.every((channel, n) => Math.abs(channel - color[n]) < 1)) break;
    await new Promise((go) => setTimeout(go, 50));
  }
  return seen;
}"""
LEFT, RIGHT = [72, 202, 255], [255, 112, 132]


def expect_color(page, across, up, aspect, color):
    assert page.evaluate(UNTIL_COLOR, [across, up, aspect, color]) == color


def expect_paddle(page, side, top):
    """Wait until a paddle is at the top or the bottom of Pong's court."""
    expect_color(page, 0.5 + (-4 if side is LEFT else 4) / 9.6, 0.76 if top else 0.14, 16 / 9, side)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth && scrollY === 0")


def test_every_shape_is_drawn_and_touch_gamepad_and_sound_work(host, open_page, tmp_path):
    (tmp_path / "gallery.py").write_text(GAME)
    (tmp_path / "scene.yaml").write_text(SCENE)
    flag = Image.new("RGB", (2, 1), (255, 255, 255))
    flag.putpixel((1, 0), (200, 0, 77))
    flag.save(tmp_path / "flag.png")
    with wave.open(str(tmp_path / "tap.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(800))
    run = host("run", "scene.yaml", "--view", "web")
    page = open_page(run.link, phone=True, first=DEVICES)
    page.wait_for_selector("#sound")
    expected = {
        (1.4, 4.4): [255, 0, 0],
        (1.4, 3.6): [0, 0, 0],
        (2.8, 4.2): [0, 255, 0],
        (3.2, 4.2): [0, 0, 0],
        (5, 4.5): [200, 0, 0],
        (5, 3.5): [255, 255, 0],
        (7, 4.5): [0, 0, 255],
        (7, 3.5): [255, 0, 255],
        (1, 2): [0, 255, 255],
        (3.5, 2.5): [255, 128, 0],
        (0.5, 0.5): [0, 0, 200],
        (4, 0.8): [0, 99, 0],
        (4, 0.2): [0, 0, 99],
        (5, 0.8): [0, 0, 0],
    }
    for (x, y), color in expected.items():
        expect_color(page, x / 8, y / 6, 4 / 3, color)
    box = page.locator("canvas").bounding_box()
    page.touchscreen.tap(box["width"] * 0.75, box["y"] + box["height"] / 2)
    expect_color(page, 0.05, 0.05, 4 / 3, [1, 0, 200])
    page.evaluate("pads.push({axes: [0, 0.5], buttons: [{pressed: true, value: 1}]})")
    expect_color(page, 0.05, 0.05, 4 / 3, [11, 50, 200])
    expect_color(page, 0.5, 0.8 / 6, 4 / 3, [11, 99, 0])
    assert page.evaluate("played") >= 1
    result = run.report()["result"]
    assert (result["taps"], round(result["x"], 1), result["tilt"]) == (11, 106, -0.5)


def test_a_run_shows_its_panel_and_takes_keys(host, open_page):
    run = host("run", "pong", "--view", "web", "--brain", "left=keyboard", "--set", "game.points=99")
    assert "to start the game" in run.said
    page = open_page(run.link)
    page.wait_for_selector(".card:has-text('keyboard')")
    page.keyboard.down("ArrowUp")
    expect_paddle(page, LEFT, top=True)
    page.keyboard.press("p")
    page.wait_for_selector("#badge:has-text('paused')")
    assert len(Image.open(io.BytesIO(page.screenshot())).getcolors(1 << 20)) > 100 and fits(page)
    page.keyboard.press("q")
    page.wait_for_selector("text=The game has ended")
    assert run.report(stop=False)["ticks"] > 0


def test_a_desktop_plays_a_phone_and_a_reload_keeps_the_seat(host, open_page):
    server = host("serve", "pong-net", "--web", 0, "--port", 0, "--set", "game.points=99")
    desktop, phone = open_page(server.link), open_page(server.link, phone=True)
    name = "<img src=x onerror=a()>"
    desktop.wait_for_selector("#name:focus")
    desktop.keyboard.type(name + "\n")
    phone.wait_for_selector(f".card bdi:text-is('{name}')")
    phone.fill("#name", "Bo")
    phone.tap("#join .primary")
    button = phone.wait_for_selector("#pad [name=down]").bounding_box()
    assert min(button["width"], button["height"]) >= 44 and button["y"] + button["height"] <= 760
    phone.wait_for_selector("#dialog", state="hidden")
    finger = {"x": button["x"] + 20, "y": button["y"] + 20}
    touches = phone.context.new_cdp_session(phone)
    touches.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [finger]})
    expect_paddle(desktop, RIGHT, top=False)
    desktop.reload()
    desktop.wait_for_selector("#badge:has-text('you play left')")
    desktop.keyboard.down("ArrowUp")
    expect_paddle(phone, LEFT, top=True)
    # A headless browser has no tab in the background, so the page is only told that it is hidden.
    desktop.evaluate("Object.defineProperty(document, 'hidden', {value: true}) && 0")
    desktop.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    phone.wait_for_selector("text=left · away")
    assert fits(desktop) and fits(phone) and phone.locator("img").count() == 0
    (match,) = server.report()["rooms"]
    assert [player["name"] for player in match["players"].values()] == [name, "Bo"]


def test_a_study_goes_through_its_conditions_and_ends(host, open_page, tmp_path):
    (tmp_path / "study.yaml").write_text("conditions: {clean: {}, laggy: {net.link.delay_ms: 40}}")
    options = (
        "--web",
        0,
        "--study",
        "study.yaml",
        "--ticks",
        25,
        "--record",
        "out",
        "--set",
        "net.players=[left]",
    )
    server = host("serve", "pong-net", *options)
    assert "loopengine join" not in server.said
    page = open_page(server.link, phone=True)
    page.fill("#name", "P01")
    page.tap("#join .primary")
    page.tap("text=Next match")
    page.wait_for_selector("text=That was the last match")
    assert [match["condition"] for match in server.report(stop=False)["rooms"]] == ["clean", "laggy"]
    player = json.loads((tmp_path / "out/room-0-match-2.json").read_text())["players"]["left"]
    assert player["name"] == "P01" and player["rtt_ms"]["link"]["p50"] >= 79
