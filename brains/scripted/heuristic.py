"""A procedural Tetris player: it scores every straight drop by a weighted sum of features."""

from loopengine import Brain, Decision, InputError, Percept, Settings

from .heuristic_features import Features, Rows

SENSORS = ("board.rows", "board.width", "board.height", "piece.rows", "reach")


class Weights(Settings):
    """What one unit of each feature adds to a placement's score."""

    landing_height: float = -218
    eroded_cells: float = 242
    row_transitions: float = -217
    column_transitions: float = -331
    holes: float = 95
    wells: float = -222
    hole_depth: float = -81
    rows_with_holes: float = -965
    diversity: float = 127


class Heuristic(Brain):
    """Plays Tetris by the best weighted sum of board features."""

    Settings = Weights
    cheap = True

    def setup(self) -> None:
        if missing := [name for name in SENSORS if name not in self.context.sensors]:
            raise InputError(f"the heuristic brain needs the sensors {', '.join(missing)}")
        sensors = self.context.sensors
        self._features = Features(sensors["board.width"].example, sensors["board.height"].example)

    def think(self, percept: Percept) -> Decision | None:
        rows: Rows = percept["board.rows"]
        weights = tuple(self.settings.model_dump().values())
        best = self._features.best(rows, percept["piece.rows"], percept["reach"], weights)
        return Decision(set={"target.column": best[1], "target.rotation": best[2]})
