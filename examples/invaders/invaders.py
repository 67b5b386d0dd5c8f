"""A small Space Invaders. Lengths are in the pixels of its art, and speeds in pixels a tick."""

import math
from dataclasses import dataclass, field
from typing import Annotated, ClassVar

from pydantic import Field

from loopengine import Action, Game, Picture, Progress, Rect, Rng, Sound, Sprite, Status, Text

WIDTH, HEIGHT, SHIP_Y, MARGIN = 240, 176, 14, 10
SHIP_SPEED, SHOT_SPEED, BOMB_SPEED = 2, 4, 1
RELOAD_TICKS, BLAST_TICKS, SHIELD_TICKS = 24, 20, 90
ROWS = ("crab", "crab", "moth", "jelly")
COLORS = {"crab": (90, 230, 160), "moth": (90, 190, 255), "jelly": (245, 120, 220), "ship": (255, 200, 90)}


@dataclass
class Ship:
    x: int = WIDTH // 2
    move: Annotated[float, Field(ge=-1, le=1)] = 0.0
    goal: float | None = None
    """Where the mouse is. The ship goes there while `move` is 0."""
    fire: bool = False
    reload: int = 0
    shield: int = 0


@dataclass
class Body:
    x: int
    y: int


@dataclass
class Alien(Body):
    column: int
    kind: str


@dataclass
class Blast(Body):
    kind: str
    age: int = 0


@dataclass
class State:
    rng: Rng
    ship: Ship = field(default_factory=Ship)
    aliens: dict[int, Alien] = field(default_factory=dict)
    shots: dict[int, Body] = field(default_factory=dict)
    bombs: dict[int, Body] = field(default_factory=dict)
    blasts: list[Blast] = field(default_factory=list)
    bricks: set[tuple[int, int]] = field(default_factory=set)
    way: int = 1
    lives: int = 3
    wave: int = 0
    ticks: int = 0
    # The picture's sounds play when these counts rise.
    fired: int = 0
    kills: int = 0
    hits: int = 0
    marches: int = 0

    @property
    def period(self) -> int:
        """Ticks between two steps of the fleet, which hurries as it shrinks."""
        return max(3, 4 + len(self.aliens) // 2 - self.wave)

    @property
    def drift(self) -> int:
        """How far the fleet moves in 100 ticks."""
        return 200 * self.way // self.period


@dataclass
class Go(Action):
    x: int

    def act(self, state: State, progress: Progress) -> bool:
        away = min(max(self.x, MARGIN), WIDTH - MARGIN) - state.ship.x
        state.ship.move = min(max(away / SHIP_SPEED, -1.0), 1.0)
        return away == 0

    def clean_up(self, state: State, progress: Progress) -> None:
        state.ship.move = 0.0


@dataclass
class Stay(Action):
    ticks: int

    def act(self, state: State, progress: Progress) -> bool:
        return progress.acted >= self.ticks


class Shoot(Action):
    def check(self, state: State, progress: Progress) -> Status:
        return Status.WAIT if state.ship.reload and not progress.acted else Status.READY

    def act(self, state: State, progress: Progress) -> bool:
        state.ship.fire = True
        return progress.acted == 1

    def clean_up(self, state: State, progress: Progress) -> None:
        state.ship.fire = False


class Invaders(Game):
    state: State
    actions: ClassVar = {"go": Go, "stay": Stay, "shoot": Shoot}
    assets: ClassVar = [f"art/{kind}-{pose}.png" for kind in ROWS for pose in (0, 1)]

    def reset(self, seed: int) -> None:
        self.state = State(Rng(seed))
        self._next_wave()

    @property
    def over(self) -> bool:
        return self.state.lives == 0

    def result(self) -> dict[str, int]:
        return {"score": 10 * self.state.kills, "wave": self.state.wave, "lives": self.state.lives}

    def step(self, dt: float) -> None:
        state = self.state
        state.ticks += 1
        for blast in state.blasts:
            blast.age += 1
        state.blasts = [blast for blast in state.blasts if blast.age < BLAST_TICKS]
        self._move_ship()
        self._move_fleet()
        state.shots = {n: shot for n, shot in state.shots.items() if self._shot_flies_on(shot)}
        state.bombs = {n: bomb for n, bomb in state.bombs.items() if self._bomb_falls_on(bomb)}
        if not state.aliens:
            self._next_wave()

    def _next_wave(self) -> None:
        state = self.state
        state.wave += 1
        state.aliens = {
            100 * state.wave + 10 * row + column: Alien(48 + 18 * column, 104 + 14 * row, column, kind)
            for row, kind in enumerate(ROWS)
            for column in range(9)
        }
        arch = [
            (x, y) for x in range(-3, 4) for y in range(4) if abs(x) + y < 6 and abs(x) + 1 > 2 * (y == 0)
        ]
        state.bricks = {(middle + x, 10 + y) for middle in (15, 40, 65) for x, y in arch}

    def _move_ship(self) -> None:
        state, ship = self.state, self.state.ship
        wanted = ship.move * SHIP_SPEED if ship.move or ship.goal is None else ship.goal - ship.x
        ship.x += round(min(max(wanted, -SHIP_SPEED), SHIP_SPEED))
        ship.x = min(max(ship.x, MARGIN), WIDTH - MARGIN)
        ship.reload, ship.shield = max(0, ship.reload - 1), max(0, ship.shield - 1)
        if ship.fire and not ship.reload:
            ship.reload = RELOAD_TICKS
            state.fired += 1
            state.shots[state.fired] = Body(ship.x, SHIP_Y + 4)

    def _move_fleet(self) -> None:
        state, aliens = self.state, list(self.state.aliens.values())
        if state.ticks % state.period == 0:
            state.marches += 1
            turning = any(not MARGIN <= alien.x + 2 * state.way <= WIDTH - MARGIN for alien in aliens)
            for alien in aliens:
                alien.x, alien.y = (alien.x, alien.y - 6) if turning else (alien.x + 2 * state.way, alien.y)
            state.way *= -1 if turning else 1
            if any(alien.y < SHIP_Y + 10 for alien in aliens):
                state.lives = 0
        if state.ticks % max(15, 45 - 5 * state.wave) == 0:
            column = state.rng.choice(aliens).column
            lowest = min((alien for alien in aliens if alien.column == column), key=lambda alien: alien.y)
            state.bombs[state.ticks] = Body(lowest.x, lowest.y - 6)

    def _shot_flies_on(self, shot: Body) -> bool:
        state = self.state
        shot.y += SHOT_SPEED
        for number, alien in state.aliens.items():
            if abs(alien.x - shot.x) <= 6 and abs(alien.y - shot.y) <= 5:
                state.blasts.append(Blast(alien.x, alien.y, alien.kind))
                state.kills += 1
                del state.aliens[number]
                return False
        return shot.y < HEIGHT - 16 and not self._breaks_a_brick(shot)

    def _bomb_falls_on(self, bomb: Body) -> bool:
        state, ship = self.state, self.state.ship
        bomb.y -= BOMB_SPEED
        if abs(bomb.x - ship.x) <= 7 and abs(bomb.y - SHIP_Y) <= 4 and not ship.shield:
            state.blasts.append(Blast(ship.x, SHIP_Y, "ship"))
            state.lives, state.hits, ship.shield = max(0, state.lives - 1), state.hits + 1, SHIELD_TICKS
            return False
        return bomb.y > 8 and not self._breaks_a_brick(bomb)

    def _breaks_a_brick(self, body: Body) -> bool:
        brick = round(body.x / 3), round(body.y / 3)
        there = brick in self.state.bricks
        self.state.bricks.discard(brick)
        return there

    def draw(self) -> Picture:
        state, ship = self.state, self.state.ship
        shapes = [Sprite(WIDTH / 2, HEIGHT / 2, WIDTH, HEIGHT, "art/sky.png")]
        shapes += [Rect(3 * x, 3 * y, 3, 3, (120, 110, 230), style="block") for x, y in sorted(state.bricks)]
        for number, alien in state.aliens.items():
            image = f"art/{alien.kind}-{state.marches % 2}.png"
            shapes.append(Sprite(alien.x, alien.y, 13, 10, image, color=COLORS[alien.kind], key=number))
        for number, shot in state.shots.items():
            shapes.append(Rect(shot.x, shot.y, 1, 6, (255, 245, 200), ("shot", number)))
        for number, bomb in state.bombs.items():
            shapes.append(Sprite(bomb.x, bomb.y, 7, 7, "art/bomb.png", 9 * bomb.y, key=("bomb", number)))
        opacity = 90 if ship.shield // 6 % 2 else 255
        shapes.append(
            Sprite(ship.x, SHIP_Y, 15, 11, "art/ship.png", -8 * ship.move, (255, 255, 255, opacity), "ship")
        )
        for blast in state.blasts:
            size, fading = 10 + 4 * math.sqrt(blast.age), 255 - 255 * blast.age // BLAST_TICKS
            shapes.append(
                Sprite(
                    blast.x,
                    blast.y,
                    size,
                    size,
                    "art/blast.png",
                    2 * blast.age,
                    (*COLORS[blast.kind], fading),
                )
            )
        hud = [
            Text(6, HEIGHT - 8, f"SCORE {10 * state.kills:04}", 7, align="left"),
            Text(
                WIDTH / 2, HEIGHT - 8, "GAME OVER" if self.over else f"WAVE {state.wave}", 7, COLORS["ship"]
            ),
            *(
                Sprite(WIDTH - 12 - 17 * life, HEIGHT - 8, 15, 11, "art/ship.png")
                for life in range(state.lives)
            ),
        ]
        sounds = [
            Sound("art/shot.wav", state.fired, volume=0.5),
            Sound("art/blast.wav", state.kills),
            Sound("art/blast.wav", state.hits, pitch=0.5, key="ship"),
            Sound("art/march.wav", state.marches, pitch=1 - 0.08 * (state.marches % 4)),
        ]
        return Picture(WIDTH, HEIGHT, shapes, background=(6, 6, 16), hud=hud, sounds=sounds)
