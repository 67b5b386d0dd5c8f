"""A picker in Python, with no plan: it heads straight for the nearest apple."""

from loopengine import Brain, Decision, Percept

WAYS = {(0, 1): "north", (0, -1): "south", (1, 0): "east", (-1, 0): "west"}


class Greedy(Brain):
    cheap = True

    def think(self, percept: Percept) -> Decision:
        x, y = percept["x"], percept["y"]
        if (x, y) in percept["apples"]:
            return Decision(set={"task": "pick"})
        options = [
            (abs(x + dx - a) + abs(y + dy - b), way)
            for (dx, dy), way in WAYS.items()
            if (x + dx, y + dy) in percept["grass"] - percept["taken"]
            for a, b in percept["apples"]
        ]
        return Decision(set={"task": min(options)[1] if options else "rest"})
