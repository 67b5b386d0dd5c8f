"""The keyboard's state. Views write it, and brains read it."""

from collections import Counter


class Keys:
    """Keys by lower-case name: `left`, `right`, `up`, `down`, `space`, `a`, `1` and so on.

    `presses` counts each key's presses and never decreases, so a brain that compares two readings misses no tap.
    """

    def __init__(self) -> None:
        self.held: set[str] = set()
        self.presses: Counter[str] = Counter()
        self.claimed: set[str] = set()
        """The keys that brains use. A view passes these on to the brain, even if it has a control for them."""

    def press(self, name: str) -> None:
        self.held.add(name)
        self.presses[name] += 1

    def release(self, name: str) -> None:
        self.held.discard(name)
