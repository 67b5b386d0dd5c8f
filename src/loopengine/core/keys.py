"""The keyboard, as views write it and brains read it."""

from collections import Counter


class Keys:
    """Keys by lower-case name: `left`, `right`, `up`, `down`, `space`, `a`, `1` and so on.

    `presses` only ever counts up, so a reader that remembers it misses no tap, however short.
    """

    def __init__(self) -> None:
        self.held: set[str] = set()
        self.presses: Counter[str] = Counter()
        self.claimed: set[str] = set()
        """A brain adds the keys that it plays by. Views then pass them on, even those that are their own."""

    def press(self, name: str) -> None:
        self.held.add(name)
        self.presses[name] += 1

    def release(self, name: str) -> None:
        self.held.discard(name)
