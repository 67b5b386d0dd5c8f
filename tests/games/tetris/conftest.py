import dataclasses

import pytest

from loopengine import Percept, load_scene
from loopengine.core.sensors import Sensors
from loopengine.games.tetris.board import Board
from loopengine.games.tetris.game import Tetris
from loopengine.games.tetris.pieces import FORMS, Kind
from loopengine.plugin import context_for


@pytest.fixture(scope="session")
def arrange():
    """A game with a given piece and stack. The stack is row masks, lowest first, or text, top row first."""

    def make(stack=(), kind="t", **settings):
        if isinstance(stack, str):
            lines = stack.split()[::-1]
            settings.setdefault("width", len(lines[0]))
            stack = [sum(1 << x for x, mark in enumerate(line) if mark == "#") for line in lines]
        game = Tetris(**settings)
        game.reset(0)
        width, height = game.settings.width, game.settings.height
        paint = bytes(row >> x & 1 for row in stack for x in range(width)).ljust(width * height, b"\0")
        game.state.board = Board(width, height, tuple(stack), paint)
        game.state.piece.kind = Kind(kind)
        game.state.piece.x = (width - FORMS[Kind(kind)][0].width) // 2
        return game

    return make


@pytest.fixture(scope="session")
def varied_stack():
    """Stacks that are low or nearly full, ragged or dense, many with a shaft down which rows can be filled."""

    def make(rng, width, height):
        top = rng.choice([rng.randint(0, height), rng.randint(height - 3, height), rng.randint(0, 4)])
        density, full = rng.choice([0.5, 0.8, 0.95, 1]), (1 << width) - 1
        shaft = rng.choice([0, 1, 1, 3]) << rng.randrange(width - 1)
        heights = [top - rng.choice([0, 0, 0, 1, 2, 4]) * (density < 1) for _ in range(width)]
        rows, depth = [], rng.choice([3, 4])
        for y in range(top):
            row = sum(1 << x for x in range(width) if y < heights[x] and rng.random() < density)
            row &= ~shaft if y >= top - depth else full
            rows.append(row ^ 1 << rng.randrange(width) if row == full else row)
        return [row for row in rows if row]

    return make


@pytest.fixture
def player():
    """Starts a preset's brain. Gives the brain, and a function from a game to its percept."""
    started = []

    def start(preset, settings=None, **game):
        changes = {f"game.{key}": value for key, value in game.items()}
        changes |= {f"brains.player.{key}": value for key, value in (settings or {}).items()}
        scene = load_scene("tetris", brain={"player": preset}, set=changes)
        spec = scene.brains["player"]
        context = dataclasses.replace(context_for(scene, "player"), virtual=True)
        started.append(brain := spec.brain.create(spec.settings, context=context))
        brain.setup()

        def sense(game, tick=0):
            return Percept(tick, Sensors(spec.slot.sensors, game.state).read(game.state, tick))

        return brain, sense

    yield start
    for brain in started:
        brain.close()
