"""A boat collects buoys. A slow strategist picks their order, and a fast pilot steers for the next one."""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from loopengine import Brain, Circle, Decision, Game, Percept, Picture, Rng

BUOYS = 6
SIZE = 20
Thrust = Annotated[float, Field(ge=-1, le=1)]


@dataclass
class Buoy:
    x: int
    y: int


@dataclass
class Boat:
    x: float = SIZE / 2
    y: float = SIZE / 2
    speed_x: float = 0.0
    speed_y: float = 0.0
    thrust_x: Thrust = 0.0
    thrust_y: Thrust = 0.0


@dataclass
class State:
    rng: Rng
    boat: Boat
    buoys: dict[int, Buoy]
    collected: int = 0


class Regatta(Game):
    state: State

    def reset(self, seed: int) -> None:
        self.state = State(Rng(seed), Boat(), {})
        for number in range(BUOYS):
            self._lay(number)

    def step(self, dt: float) -> None:
        state, boat = self.state, self.state.boat
        boat.speed_x += (20 * boat.thrust_x - 3 * boat.speed_x) * dt
        boat.speed_y += (20 * boat.thrust_y - 3 * boat.speed_y) * dt
        boat.x += boat.speed_x * dt
        boat.y += boat.speed_y * dt
        for number, buoy in list(state.buoys.items()):
            if abs(buoy.x - boat.x) + abs(buoy.y - boat.y) < 0.8:
                del state.buoys[number]
                self._lay(BUOYS + state.collected)
                state.collected += 1

    def result(self) -> dict[str, int]:
        return {"collected": self.state.collected}

    def draw(self) -> Picture:
        boat = self.state.boat
        buoys = [Circle(buoy.x, buoy.y, 0.3, (255, 170, 60)) for buoy in self.state.buoys.values()]
        return Picture(SIZE, SIZE, (*buoys, Circle(boat.x, boat.y, 0.45, key="boat")))

    def _lay(self, number: int) -> None:
        self.state.buoys[number] = Buoy(
            self.state.rng.randint(1, SIZE - 1), self.state.rng.randint(1, SIZE - 1)
        )


class Pilot(Brain):
    """Steers for the first of the strategist's two buoys that is still there."""

    def think(self, percept: Percept) -> Decision:
        boat, buoys = percept["boat"], percept["buoys"]
        goal = buoys.get(percept["shared.first"]) or buoys.get(percept["shared.second"]) or boat
        x, y = goal.x - boat.x - 0.2 * boat.speed_x, goal.y - boat.y - 0.2 * boat.speed_y
        length = max(math.sqrt(x * x + y * y), 1)
        return Decision(set={"boat.thrust_x": x / length, "boat.thrust_y": y / length})
