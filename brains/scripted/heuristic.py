"""A Tetris player in plain Python, with the features and weights of the logic program `strong.lp`."""

from operator import mul
from typing import Any

from loopengine import Brain, Context, Decision, InputError, Percept, Settings

from .heuristic_features import placements

SENSORS = ("board.width", "board.height", "board.rows", "piece.rows", "reach")


class Weights(Settings):
    """What one unit of each feature adds to the score of a placement."""

    landing_height: float = -68
    eroded_cells: float = 0
    row_transitions: float = -7
    column_transitions: float = 0
    holes: float = -230
    wells: float = 0
    hole_depth: float = 0
    rows_with_holes: float = -345
    diversity: float = 0
    rows_over_holes: float = -69
    well_cells: float = -111
    bumpiness: float = -80
    edge_height: float = 57
    flat_pairs: float = -47
    pits: float = 67
    pit_cells: float = -32
    deep_pit_cells: float = -253
    room_for_o: float = 85
    room_for_s_and_z: float = 93


class Heuristic(Brain):
    """Plays Tetris by the straight drop with the best weighted sum of features."""

    Settings = Weights

    @classmethod
    def cost_ms(cls, settings: Any, context: Context) -> float:
        if any(name not in context.sensors for name in SENSORS):
            return 0  # `setup` refuses this slot.
        width, height = (context.sensors[name].example for name in SENSORS[:2])
        # Each placement falls row by row through an integer with a bit for each cell. The factors give about
        # twice the times measured on boards from 10x10 to 200x400.
        return float(4 * width * (0.008 + 2e-4 * height + width * height * (2e-5 + 1.5e-7 * height)))

    def setup(self) -> None:
        if missing := [name for name in SENSORS if name not in self.context.sensors]:
            raise InputError(f"heuristic plays Tetris, and needs the sensors {', '.join(missing)}")
        self._weights = tuple(self.settings.model_dump().values())

    def best(self, percept: Percept) -> tuple[float, int, int] | None:
        """The best score, its column and its rotation, or None if the piece fits nowhere.

        Between equals, the leftmost column wins and then the lowest rotation.
        """
        weights = self._weights
        found = placements(*[percept[name] for name in SENSORS])
        ranked = [
            (-sum(map(mul, weights, features)), column, rotation) for column, rotation, features in found
        ]
        if not ranked:
            return None
        cost, column, rotation = min(ranked)
        return -cost, column, rotation

    def think(self, percept: Percept) -> Decision:
        _, column, rotation = self.best(percept) or (0, 0, 0)
        return Decision(set={"target.column": column, "target.rotation": rotation})
