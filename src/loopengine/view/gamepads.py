"""Turns the events of pyglet's game controllers into named key and axis events."""

import contextlib
from collections.abc import Callable
from typing import Any

import pyglet
from pyglet.math import Vec2

from ..core.keys import PAD_AXES, PAD_BUTTONS, PADS
from .viewer import AxisEvent, InputEvent, KeyEvent

_BUTTONS = {name.replace("_", ""): name for name in PAD_BUTTONS}
"""Our names by pyglet's."""


class Gamepads:
    """Each gamepad takes the first free name of `PADS` when it is plugged in. The `on_` methods are pyglet's events."""

    def __init__(self, emit: Callable[[InputEvent], None]) -> None:
        self._emit = emit
        self._manager: Any = None
        self._names: dict[Any, str] = {}
        self._held: set[str] = set()

    def open(self) -> None:
        # Each platform fails in its own way where it has no gamepads, as in a container without /dev/input.
        with contextlib.suppress(Exception):
            self._manager = pyglet.input.ControllerManager()
            self._manager.push_handlers(on_connect=self.on_connect, on_disconnect=self.on_disconnect)
            for controller in self._manager.get_controllers():
                self.on_connect(controller)

    def close(self) -> None:
        if self._manager:
            self._manager.remove_handlers(on_connect=self.on_connect, on_disconnect=self.on_disconnect)
        for controller in list(self._names):
            self.on_disconnect(controller)

    def on_connect(self, controller: Any) -> None:
        free = [name for name in PADS if name not in self._names.values()]
        if free and controller not in self._names:
            with contextlib.suppress(Exception):
                controller.open()
                controller.push_handlers(self)
                self._names[controller] = free[0]

    def on_disconnect(self, controller: Any) -> None:
        """Release what the gamepad held, so that the player does not go on steering."""
        if controller not in self._names:
            return
        for button in PAD_BUTTONS:
            self._button(controller, button, False)
        for axis in PAD_AXES:
            self._axis(controller, axis, 0.0)
        del self._names[controller]
        controller.remove_handlers(self)
        with contextlib.suppress(OSError):
            controller.close()

    def on_button_press(self, controller: Any, button: str) -> None:
        self._button(controller, _BUTTONS.get(button, button), True)

    def on_button_release(self, controller: Any, button: str) -> None:
        self._button(controller, _BUTTONS.get(button, button), False)

    def on_dpad_motion(self, controller: Any, way: Vec2) -> None:
        for button, down in {
            "left": way.x < 0,
            "right": way.x > 0,
            "down": way.y < 0,
            "up": way.y > 0,
        }.items():
            self._button(controller, button, down)

    def on_stick_motion(self, controller: Any, stick: str, place: Vec2) -> None:
        self._axis(controller, stick.replace("stick", "_x"), place.x)
        self._axis(controller, stick.replace("stick", "_y"), place.y)

    def on_trigger_motion(self, controller: Any, trigger: str, value: float) -> None:
        self._axis(controller, trigger.replace("trigger", "_trigger"), value)

    def _button(self, controller: Any, button: str, down: bool) -> None:
        name = f"{self._names[controller]}_{button}"
        if down != (name in self._held):
            self._held ^= {name}
            self._emit(KeyEvent(name, down))

    def _axis(self, controller: Any, axis: str, value: float) -> None:
        self._emit(AxisEvent(f"{self._names[controller]}_{axis}", min(1.0, max(-1.0, value))))
