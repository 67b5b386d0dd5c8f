"""Robots pick apples. One with a full basket goes home, and a new one comes in at the gate."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from loopengine import Action, Circle, Game, Picture, Progress, Rect, Rng, Settings, Shape, Status, Text

Cell = tuple[int, int]
Way = Literal["north", "south", "east", "west"]
STEPS = {"north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0)}
WORK_TICKS = 10
GATE = (0, 0)
FIELD = {(x, y) for x in range(13) for y in range(9)}


@dataclass
class Robot:
    x: int
    y: int
    task: Literal["rest", "pick", "hide", Way] = "rest"
    effort: int = 0
    basket: int = 0

    def ahead(self, way: str) -> Cell:
        return self.x + STEPS[way][0], self.y + STEPS[way][1]


@dataclass
class State:
    rng: Rng
    grass: set[Cell]
    apples: set[Cell] = field(default_factory=set)
    robots: dict[int, Robot] = field(default_factory=dict)
    raining: bool = False
    ticks: int = 0
    arrived: int = 0
    picked: int = 0

    @property
    def taken(self) -> set[Cell]:
        return {(robot.x, robot.y) for robot in self.robots.values()}


class Chore(Action):
    def clean_up(self, state: State, progress: Progress) -> None:
        if robot := progress.element:
            robot.task, robot.effort = "rest", 0


@dataclass
class Walk(Chore):
    way: Way

    def check(self, state: State, progress: Progress) -> Status:
        if progress.element.ahead(self.way) not in state.taken:
            return Status.READY
        return Status.WAIT if progress.waited < WORK_TICKS else Status.ABORT

    def act(self, state: State, progress: Progress) -> bool:
        progress.element.task = self.way
        return progress.acted + 1 == WORK_TICKS


class Pick(Chore):
    def check(self, state: State, progress: Progress) -> Status:
        return Status.READY if (progress.element.x, progress.element.y) in state.apples else Status.SKIP

    def act(self, state: State, progress: Progress) -> bool:
        progress.element.task = "pick"
        return progress.acted + 1 == WORK_TICKS


class Hide(Chore):
    def act(self, state: State, progress: Progress) -> bool:
        progress.element.task = "hide"
        return not state.raining


class Orchard(Game):
    class Settings(Settings):
        robots: int = 4
        basket: int = 3

    actions: ClassVar = {"walk": Walk, "pick": Pick, "hide": Hide}

    def reset(self, seed: int) -> None:
        grass = {(x, y) for x, y in FIELD if x % 4 != 2 or y % 3 != 1}
        self.state = State(Rng(seed), grass)
        self.step(0)

    def step(self, dt: float) -> None:
        state = self.state
        state.ticks += 1
        state.raining = state.ticks % 600 >= 510
        for number, robot in list(state.robots.items()):
            self._work(robot)
            if robot.basket == self.settings.basket:
                del state.robots[number]
        if len(state.robots) < self.settings.robots and GATE not in state.taken:
            state.arrived += 1
            state.robots[state.arrived] = Robot(*GATE)
        while len(state.apples) < 6:
            state.apples.add(state.rng.choice(sorted(state.grass)))

    def _work(self, robot: Robot) -> None:
        state = self.state
        robot.effort = 0 if robot.task in ("rest", "hide") else robot.effort + 1
        if robot.effort < WORK_TICKS:
            return
        robot.effort = 0
        if robot.task == "pick" and (robot.x, robot.y) in state.apples:
            state.apples.remove((robot.x, robot.y))
            robot.basket += 1
            state.picked += 1
        elif robot.task in STEPS and robot.ahead(robot.task) in state.grass - state.taken:
            robot.x, robot.y = robot.ahead(robot.task)

    def result(self) -> dict[str, int]:
        return {"picked": self.state.picked, "robots": self.state.arrived}

    def draw(self) -> Picture:
        state = self.state
        green = (36, 66, 74) if state.raining else (52, 98, 58)
        shapes: list[Shape] = [Rect(6, 4, 13, 9, green)]
        shapes += [Rect(x, y, 1, 1, (0, 0, 0, 20)) for x, y in sorted(state.grass) if (x + y) % 2]
        shapes += [Circle(x, y, 0.46, (24, 58, 40)) for x, y in sorted(FIELD - state.grass)]  # trees
        shapes += [Circle(x, y, 0.2, (235, 80, 70)) for x, y in sorted(state.apples)]
        for number, robot in state.robots.items():
            dx, dy = (step * robot.effort / WORK_TICKS for step in STEPS.get(robot.task, (0, 0)))
            color = (110, 160, 250) if robot.task == "hide" else (245, 200, 90)
            shapes.append(Rect(robot.x + dx, robot.y + dy, 0.7, 0.7, color, key=number, style="block"))
            shapes.append(Text(robot.x + dx, robot.y + dy, str(number), 0.4, (20, 20, 30), key=-number))
        shapes.append(Text(6, 9, f"{state.picked} picked" + ", raining" * state.raining, 0.45))
        return Picture(14, 10.5, tuple(shapes), left=-1, bottom=-0.9)
