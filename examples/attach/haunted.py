"""The same game, with a ghost that hunts the player by the rules in ghost.lp."""

from pathlib import Path

import arcade
from maze import Maze

import loopengine

game = Maze()
with loopengine.attach(game, Path(__file__).with_name("brains.yaml")) as minds:
    arcade.schedule(minds.tick, 1 / 60)
    game.run()
