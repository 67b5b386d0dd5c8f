"""No gamepad is plugged in, so pyglet's events come from a stand-in."""

from pyglet.event import EventDispatcher
from pyglet.math import Vec2

from loopengine.view.gamepads import Gamepads


class Controller(EventDispatcher):
    event_types = (
        "on_button_press",
        "on_button_release",
        "on_dpad_motion",
        "on_stick_motion",
        "on_trigger_motion",
    )

    def open(self):
        pass

    close = open

    def send(self, event, *values):
        self.dispatch_event(f"on_{event}", self, *values)


def test_each_gamepad_has_its_own_names_and_lets_go_when_it_is_unplugged():
    events, first, second = [], Controller(), Controller()
    pads = Gamepads(events.append)
    pads.on_connect(first)
    pads.on_connect(second)
    first.send("button_press", "leftshoulder")
    first.send("stick_motion", "leftstick", Vec2(0.5, -1))
    second.send("dpad_motion", Vec2(0, 1))
    second.send("trigger_motion", "righttrigger", 0.25)
    theirs = {"pad2_up": True, "pad2_right_trigger": 0.25}
    assert dict(events) == {"pad_left_shoulder": True, "pad_left_x": 0.5, "pad_left_y": -1, **theirs}
    pads.on_disconnect(first)
    assert {name: value for name, value in dict(events).items() if value} == theirs
