import io
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import loopengine
from loopengine import InputError, inspect_recording
from loopengine.explaining import inspector

INVADERS = Path(__file__).parents[3] / "examples" / "invaders" / "invaders.yaml"
MARKUP = "</script><img src=x onerror=alert(1)>"
PROGRAM = f"""\
{{ set(move(-1..1)) }} = 1.
:- set(move(M)), ball_position_x(X), X > 1500, "{MARKUP}" != M.
:~ set(move(M)). [|M|+1@0]
"""
COUNT_SOUNDS = """
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function () { window.sounds = (window.sounds ?? 0) + 1; start.call(this); };
"""


@pytest.fixture(scope="module")
def match(tmp_path_factory):
    """Pong with an ASP brain that has no answer set while the ball is on the right."""
    folder = tmp_path_factory.mktemp("inspector")
    (folder / "p.lp").write_text(PROGRAM)
    left = {"type": "asp", "program": str(folder / "p.lp"), "executor": "inline", "label": MARKUP}
    left |= {"sensors": ["ball.position.x"], "actuators": [{"path": "left.move", "name": "move"}]}
    left |= {
        "trigger": {"every": 20},
        "latency_ticks": 4,
        "fallback": "follow",
        "vars": {"opponent": "right"},
    }
    loopengine.run(
        "pong", view="none", fast=True, ticks=400, record=folder / "a.rec", set={"brains.left": left}
    )
    command = [sys.executable, "-m", "loopengine", "replay", "a.rec", "--html", "a.html"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


def at(page, tick):
    page.wait_for_selector(f'body[data-tick="{tick}"]', state="attached")
    return page.inner_text("#details")


def colors(locator):
    return {
        color for _, color in Image.open(io.BytesIO(locator.screenshot())).convert("RGB").getcolors(10**6)
    }


def test_keys_step_and_find_a_miss_whose_reasons_are_shown_as_text(match, open_page):
    page = open_page((match / "a.html").as_uri())
    assert "Asked on tick 0; applied on tick 4." in at(page, 0)
    first = page.locator("#game").screenshot()
    page.keyboard.press("Shift+ArrowRight")
    page.keyboard.press("ArrowLeft")
    at(page, 49)
    page.keyboard.press("Home")
    assert "p.lp:3" in at(page, 0)
    miss = 40
    page.keyboard.press("m")
    text = at(page, miss)
    assert "These rules conflict" in text and "p.lp:2" in text and text.count(MARKUP) == 2
    assert page.locator("#game").screenshot() != first
    page.fill("#tick", str(miss + 6))
    assert "follow, the fallback" in at(page, miss + 6)
    assert {(88, 214, 141), (255, 107, 107), (122, 45, 59), (180, 140, 255)} <= colors(page.locator("#lanes"))
    assert page.locator("img").count() == 0
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
    assert str(match) not in (match / "a.html").read_text()


def test_on_a_phone_nothing_overflows_and_a_tap_chooses_a_slot_and_a_tick(match, open_page):
    page = open_page((match / "a.html").as_uri(), phone=True)
    at(page, 0)
    page.locator("#lanes canvas").nth(1).tap()
    page.wait_for_selector("h2:has-text('right, tick')")
    assert 198 <= int(page.input_value("#tick")) <= 202 and "ball_x = " in page.inner_text("#details")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_part_shows_in_a_notebook(match, open_page):
    notebook = match / "notebook.html"
    notebook.write_text(inspect_recording(match / "a.rec", start=270, seconds=0.5)._repr_html_(), "utf-8")
    frame = open_page(notebook.as_uri()).wait_for_selector("iframe").content_frame()
    assert "Asked on tick 260" in at(frame, 270)
    frame.press("#play", "End")
    at(frame, 295)


def test_sprites_are_drawn_and_sounds_play(tmp_path, open_page, monkeypatch):
    monkeypatch.setattr(inspector, "MAX_REASONED", 0)
    loopengine.run(INVADERS, view="none", fast=True, ticks=150, record=tmp_path / "a.rec")
    inspect_recording(tmp_path / "a.rec", scene=INVADERS).save(tmp_path / "a.html")
    count_images = """
    const draw = CanvasRenderingContext2D.prototype.drawImage;
    CanvasRenderingContext2D.prototype.drawImage = function (...all) { window.drawn = true; draw.apply(this, all); };
    """
    page = open_page((tmp_path / "a.html").as_uri(), first=COUNT_SOUNDS + count_images)
    assert "no time for the reasons" in at(page, 0)
    page.click("#play")
    at(page, 150)
    assert page.evaluate("window.drawn && window.sounds > 0")


def test_a_page_past_its_limit_is_refused(match, monkeypatch):
    monkeypatch.setattr(inspector, "MAX_REQUESTS", 100)
    with pytest.raises(InputError, match="--start and --seconds"):
        inspect_recording(match / "a.rec")
