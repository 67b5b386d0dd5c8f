"""The state of the keyboard, the mouse and the gamepads. Views write it, and brains read it."""

import math
from collections import Counter

from .picture import Picture

MOUSE_BUTTONS = ("mouse_left", "mouse_middle", "mouse_right")
MOUSE_AXES = ("mouse_x", "mouse_y")
PAD_BUTTONS = (
    *("a", "b", "x", "y", "back", "start", "left", "right", "up", "down"),
    *("left_shoulder", "right_shoulder", "left_stick", "right_stick"),
)
PAD_AXES = ("left_x", "left_y", "right_x", "right_y", "left_trigger", "right_trigger")
PADS = ("pad", "pad2", "pad3", "pad4")
"""A gamepad's buttons and axes are named with its prefix: `pad_a`, `pad2_left_x`."""
BUTTONS = (*MOUSE_BUTTONS, *(f"{pad}_{button}" for pad in PADS for button in PAD_BUTTONS))
"""The names of the buttons of the mouse and of the gamepads, as `Keys` has them."""
AXES = (*MOUSE_AXES, *(f"{pad}_{axis}" for pad in PADS for axis in PAD_AXES))
"""The names of the axes of the mouse and of the gamepads, as `Keys.axes` has them."""


class Keys:
    """Keys and buttons by lower-case name: `left`, `space`, `a`, `1`, `mouse_left`, `pad_a` and so on.

    `presses` counts each key's presses and never decreases, so a brain that compares two readings misses no tap.
    A touch is the mouse: `point`, then `press("mouse_left")`.
    """

    def __init__(self) -> None:
        self.held: set[str] = set()
        self.presses: Counter[str] = Counter()
        self.axes: dict[str, float] = {}
        """`mouse_x` and `mouse_y` in the game's units, sticks from -1 to 1 (right and up are positive), and
        triggers from 0 to 1. An axis is absent until it first moves."""
        self.claimed: set[str] = set()
        """The keys and axes that brains use. A view passes these on to the brain, even if it has a control for them."""

    def press(self, name: str) -> None:
        """Hold a key or a button down, and count the press."""
        self.held.add(name)
        self.presses[name] += 1

    def release(self, name: str) -> None:
        """Let a key or a button go."""
        self.held.discard(name)

    def move(self, axis: str, value: float) -> None:
        """Set an axis. NaN and infinity are ignored."""
        if math.isfinite(value):
            self.axes[axis] = float(value)

    def point(self, picture: Picture, across: float, up: float) -> None:
        """Put the mouse at a place in the picture's box: (0, 0) is its lower left corner, (1, 1) its upper right.

        Call this again for each new picture, since a camera can move under a mouse that stands still.
        """
        self.move("mouse_x", picture.left + min(1.0, max(0.0, across)) * picture.width)
        self.move("mouse_y", picture.bottom + min(1.0, max(0.0, up)) * picture.height)
