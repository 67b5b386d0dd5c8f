"""What the engine adds to a tick

Pong under the virtual clock with two inline bots, against a hand-written loop that builds the same percepts for the
same bots and writes their moves unchecked; both must end on the same checksum. Then a game with one field for each
slot, and a brain that writes it on every tick. Each figure is the best of 15 alternating rounds.
"""

import time
from dataclasses import dataclass
from typing import Literal

from figures import Figure, main

import loopengine
import loopengine.plugin
from loopengine import Decision, Percept

TICKS = 5000


def by_engine(scene, ticks):
    with loopengine.build_engine(scene, virtual=True) as engine:
        start = time.perf_counter()
        for _ in range(ticks):
            if not engine.over:
                engine.tick()
        return (time.perf_counter() - start) / ticks, engine.world.checksum()


def by_hand(scene, ticks):
    world = loopengine.build_world(scene)
    game, state = world.game, world.game.state
    players = []
    for name, spec in scene.brains.items():
        bot = spec.brain.create(spec.settings, context=loopengine.plugin.context_for(scene, name))
        bot.setup()
        bot.reset(loopengine.plugin.derive_seed(scene.seed, name))
        players.append((bot, getattr(state, name)))
    ball = state.ball
    start = time.perf_counter()
    for tick in range(ticks):
        if game.over:
            continue
        for bot, paddle in players:
            readings = {
                "ball_x": ball.position.x,
                "ball_y": ball.position.y,
                "ball_vx": ball.velocity.x,
                "arrival": ball.arrival,
                "x": paddle.position.x,
                "y": paddle.position.y,
                "move": paddle.move,
            }
            if decision := bot.think(Percept(tick, readings)):
                paddle.move = decision.set["move"]
        game.step(world.dt)
    return (time.perf_counter() - start) / ticks, world.checksum()


@dataclass
class Cell:
    seen: float = 0.0
    move: Literal[-1, 0, 1] = 0


class Cells(loopengine.Game):
    def reset(self, seed):
        self.state = {"cells": [Cell() for _ in range(200)]}

    def step(self, dt):
        pass


class Flip(loopengine.Brain):
    cheap = True

    def think(self, percept):
        return Decision(set={"move": percept.tick % 2})


def crowd(slots):
    brains = {
        f"s{n}": {
            "type": Flip,
            "sensors": [f"cells.{n}.seen"],
            "actuators": [{"path": f"cells.{n}.move", "name": "move"}],
        }
        for n in range(slots)
    }
    return loopengine.load_scene({"game": Cells, "brains": brains})


def measure() -> list[Figure]:
    pong, few, many = loopengine.load_scene("pong", set={"game.points": 1000}), crowd(20), crowd(200)
    rounds = [
        (by_engine(pong, TICKS), by_hand(pong, TICKS), by_engine(few, 300), by_engine(many, 300))
        for _ in range(15)
    ]
    if rounds[0][0][1] != rounds[0][1][1]:
        raise SystemExit("the two loops did not play the same game")
    ours, hand, of_20, of_200 = (
        min(seconds for seconds, _ in column) * 1e6 for column in zip(*rounds, strict=True)
    )
    return [
        Figure(
            "a Pong tick with two bots",
            f"{ours:.1f} µs, {ours / hand:.2f}x",
            f"by hand: {hand:.1f} µs",
            "at most 2x",
            ours <= 2 * hand,
        ),
        Figure(
            "a slot among 200",
            f"{of_200 / 200:.2f} µs",
            f"among 20: {of_20 / 20:.2f} µs",
            "no more",
            of_200 / 200 <= of_20 / 20,
        ),
    ]


if __name__ == "__main__":
    main(measure)
