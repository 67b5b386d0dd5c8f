"""Tree search on a copy of the game: loopengine run pong --brain left=examples/search/search.yaml"""

import loopengine
from loopengine import Brain, Decision


class Search(Brain):
    """Tries every sequence of `depth` moves, each held for `hold` ticks, and answers with the best as a chunk."""

    class Settings(loopengine.Settings):
        depth: int = 4
        hold: int = 8

    def think(self, percept):
        _, moves = self.best(self.simulate(), self.settings.depth)
        return Decision(chunk={step * self.settings.hold: {"move": move} for step, move in enumerate(moves)})

    def best(self, game, depth):
        """The highest value that can be reached from here, and the moves that reach it."""
        if depth == 0:
            return 0, []
        here, branches = game.snapshot(), []
        for move in (0, -1, 1):
            game.restore(here)
            getattr(game.state, self.context.slot).move = move
            for _ in range(self.settings.hold):
                game.step(1 / self.context.tick_rate)
            now = self.value(game.state)
            later, moves = self.best(game, depth - 1)
            branches.append((now + later, [move, *moves]))
        return max(branches, key=lambda branch: branch[0])

    def value(self, state):
        """Returns count most. Until one is within sight, it helps to be near the ball's way."""
        paddle = getattr(state, self.context.slot)
        coming = state.ball.velocity.x * paddle.position.x > 0
        return 100 * paddle.hits - abs(paddle.position.y - (state.ball.arrival if coming else 0))
