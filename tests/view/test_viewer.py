import pytest

from loopengine import Circle, Line, Picture, Polygon, Rect, Sound, Sprite, Text
from loopengine.loop.game_loop import Control, GameLoop, PanelEntry
from loopengine.view.compositor import Compositor
from loopengine.view.interpolation import Interpolator
from loopengine.view.panel import draw_panel
from loopengine.view.viewer import KeyEvent, PointerEvent, Screen, Viewer


def tap(viewer, *names):
    for name in names:
        viewer.on_key(KeyEvent(name, True))
        viewer.on_key(KeyEvent(name, False))


def texts(picture):
    return [shape.text for shape in picture.shapes if isinstance(shape, Text)]


class FakeScreen(Screen):
    """A screen that keeps where the square was in each frame. Time passes only as it says."""

    frame_rate = 1e9

    def __init__(self, step, first=0.0):
        self.now, self.step, self.first, self.places = 0.0, step, first, []

    def present(self, viewer):
        self.places.append(viewer.picture().shapes[0].x)
        self.now += self.step if len(self.places) > 1 else self.first


def test_only_keyed_shapes_that_were_there_before_glide():
    before = Picture(9, 9, (Rect(0, 0, 1, 1, key="a"), Circle(0, 0, 1), Line(0, 0, 2, 2, 1, key="b")))
    new = Circle(8, 8, 1, key="new")
    after = Picture(
        9, 9, (Line(4, 0, 2, 6, 1, key="b"), Rect(4, 8, 1, 1, key="a"), Circle(4, 4, 1), new), left=4
    )
    expected = (Line(1, 0, 2, 3, 1, key="b"), Rect(1, 2, 1, 1, key="a"), Circle(4, 4, 1), new)
    assert Interpolator(after, before).at(0.25) == Picture(9, 9, expected, left=1)
    assert Interpolator(after, before).at(1) == after


@pytest.mark.parametrize("ticks_a_frame", [0.25, 0.6, 2.3])
def test_motion_is_even_whatever_the_frame_rate(slider, ticks_a_frame):
    screen = FakeScreen(ticks_a_frame / slider.tick_rate)
    Viewer(GameLoop(slider, ticks=12, now=lambda: screen.now)).play(screen, capped=False)
    steps = [b - a for a, b in zip(screen.places[1:-2], screen.places[2:-1], strict=True)]
    assert len(steps) > 2
    assert steps == pytest.approx([ticks_a_frame] * len(steps))


def test_a_slow_first_frame_makes_no_tick_late(slider):
    screen = FakeScreen(0.01, first=5.0)
    game_loop = GameLoop(slider, ticks=5, now=lambda: screen.now)
    Viewer(game_loop).play(screen, capped=False)
    assert (game_loop.ticks, game_loop.late_ticks) == (5, 0)


def test_step_pauses_and_runs_one_tick(slider):
    viewer = Viewer(GameLoop(slider))
    tap(viewer, "n", "n")
    assert (viewer.game_loop.advance(), viewer.picture().shapes[0].x, viewer.speed_label()) == (
        0,
        2,
        "paused",
    )
    tap(viewer, "p")
    assert viewer.game_loop.advance() == 1


def test_speed_doubles_and_halves_within_bounds(slider):
    viewer = Viewer(GameLoop(slider))
    tap(viewer, "=", "+")
    assert viewer.speed_label() == "4x speed"
    tap(viewer, *"-" * 20)
    assert viewer.game_loop.speed == 1 / 16


def test_a_control_acts_while_paused_and_its_key_does_not_reach_the_game(slider):
    viewer = Viewer(GameLoop(slider))
    viewer.picture()
    tap(viewer, "p", "j", "left")
    assert viewer.picture().shapes[0].x == 10
    assert slider.keys.presses == {"left": 1}


def test_a_playables_key_wins_over_the_views(slider):
    slider.controls = lambda: {"p": Control("poke", slider.tick)}
    viewer = Viewer(GameLoop(slider))
    tap(viewer, "p")
    assert (slider.x, viewer.game_loop.paused) == (1, False)
    assert viewer.help()[:3] == [("p", "poke"), ("n", "step"), ("- =", "speed")]


def test_a_key_that_a_brain_claims_reaches_it_and_escape_still_quits(slider):
    slider.keys.claimed |= {"q", "j", "+"}
    viewer = Viewer(GameLoop(slider))
    tap(viewer, "q", "j", "+")
    assert (viewer.closed, slider.x, viewer.speed_label()) == (False, 0, "")
    assert slider.keys.presses == {"q": 1, "j": 1, "+": 1}
    assert viewer.help()[-1] == ("escape", "quit")
    tap(viewer, "escape")
    assert viewer.closed


@pytest.mark.parametrize(("over", "fast", "frames"), [(True, False, 1), (True, True, 0), (False, False, 0)])
def test_the_end_of_a_game_in_real_time_stays_in_view_until_quit(slider, over, fast, frames):
    slider.over, screen = over, FakeScreen(0)
    screen.poll = lambda: [KeyEvent("q", True)]
    Viewer(GameLoop(slider, fast=fast)).hold_last_frame(screen)
    assert len(screen.places) == frames


def test_a_match_that_cannot_pause_has_no_keys_for_it(slider):
    viewer = Viewer(GameLoop(slider), pausable=False)
    tap(viewer, "p", "n", "=")
    assert (viewer.speed_label(), slider.x) == ("", 0)


def test_the_panel_shows_entries_keys_and_a_controls_failure(slider):
    viewer = Viewer(GameLoop(slider))
    viewer.frame_times.extend([0.02] * 5)
    tap(viewer, "x")
    wanted = {"slider", "50 fps", "driver", "ready", "a line", "jump", "no other preset fits"}
    assert wanted <= set(texts(draw_panel(viewer, 720)))


def test_a_crowded_panel_keeps_alarms_and_counts_the_rest(slider):
    slider.entries = [PanelEntry(f"slot {n}", "ready", ["x" * 999], alarm=n == 150) for n in range(200)]
    shown = texts(draw_panel(Viewer(GameLoop(slider)), 720))
    assert "slot 150" in shown
    assert f"and {200 - sum(text.startswith('slot') for text in shown)} more" in shown


@pytest.mark.parametrize(("size", "ratio"), [((1, 1), 1), ((700, 30), 1), ((640, 480), 1), ((1500, 701), 2)])
def test_a_new_size_paints_every_pixel_once(slider, size, ratio):
    compositor, viewer = Compositor(), Viewer(GameLoop(slider))
    compositor.patches(viewer)
    compositor.size, compositor.pixel_ratio = size, ratio
    patches = compositor.patches(viewer)
    assert sum(patch.image.width * patch.image.height for patch in patches) == size[0] * size[1]
    assert max(patch.x + patch.image.width for patch in patches) == size[0]


def test_the_panel_shrinks_in_a_low_window(slider):
    compositor = Compositor()
    compositor.size = 800, 400
    assert sorted(patch.image.width for patch in compositor.patches(Viewer(GameLoop(slider)))) == [225, 575]


def test_angles_corners_and_the_camera_are_interpolated():
    def picture(angle, top, left):
        shapes = Sprite(0, 0, 1, 1, "a.png", angle, key=1), Polygon([(0, 0), (1, 0), (0, top)], key=2)
        return Picture(10, 10, shapes, left, hud=(Rect(0, 0, 1, 1, key=1, angle=angle),))

    half = Interpolator(picture(10, 3, 4), picture(350, 1, 0)).at(0.5)
    assert (half.shapes[0].angle, half.hud[0].angle, half.shapes[1].points[2], half.left) == (0, 0, (0, 2), 2)
    assert Interpolator(picture(0, 1, 50), picture(0, 1, 0)).at(0.5).left == 50


def test_a_mouse_that_stands_still_follows_the_camera(slider):
    slider.draw = lambda: Picture(20, 10).follow(slider.x, 0)
    viewer = Viewer(GameLoop(slider, fast=True))
    viewer.picture()
    viewer.on_input(PointerEvent(0.75, 2))
    assert slider.keys.axes == {"mouse_x": 5, "mouse_y": 5}
    viewer.on_input(KeyEvent("j", True))
    viewer.picture()
    assert slider.keys.axes["mouse_x"] == 15


def test_a_seek_is_silent_and_a_single_step_is_not(slider):
    viewer = Viewer(GameLoop(slider))
    heard = []
    for key in "hnjn":
        viewer.on_key(KeyEvent(key, True))
        heard.append(len(viewer.sounds.started([Sound("step.wav", slider.x)])))
    assert heard == [0, 1, 0, 1]


def test_an_entry_shows_its_details_only_while_paused(slider):
    slider.entries = [slider.entries[0]._replace(details=lambda: ["move=1"])]
    viewer = Viewer(GameLoop(slider))
    assert viewer.entries()[0].lines == ["a line"]
    viewer.on_key(KeyEvent("p", True))
    assert viewer.entries()[0].lines == ["move=1"]
