"""An ordinary arcade game, which knows nothing of loopengine: collect the coins with the arrow keys."""

import arcade

CELL = 48
LEVEL = """\
###############
#P..#.....#...#
#.#.#.###.#.#.#
#.#.....#...#.#
#.#####.#####.#
#.....#.......#
###.#.#.###.#.#
#...#.....#.#G#
###############""".splitlines()
ARROWS = {arcade.key.LEFT: (-1, 0), arcade.key.RIGHT: (1, 0), arcade.key.DOWN: (0, -1), arcade.key.UP: (0, 1)}


class Maze(arcade.Window):
    def __init__(self):
        super().__init__(len(LEVEL[0]) * CELL, len(LEVEL) * CELL, "Maze", antialiasing=False)
        self.walls, self.coins, self.actors = (arcade.SpriteList() for _ in range(3))
        self.player = arcade.SpriteCircle(16, arcade.color.SKY_BLUE)
        self.ghost = arcade.SpriteCircle(16, arcade.color.CANDY_APPLE_RED)
        self.actors.extend([self.player, self.ghost])
        for row, line in enumerate(reversed(LEVEL)):
            for column, letter in enumerate(line):
                if letter == "#":
                    self.walls.append(sprite := arcade.SpriteSolidColor(CELL, CELL, color=(44, 52, 84)))
                elif letter == ".":
                    self.coins.append(sprite := arcade.SpriteCircle(5, arcade.color.GOLD))
                else:
                    sprite = self.player if letter == "P" else self.ghost
                sprite.position = (column + 0.5) * CELL, (row + 0.5) * CELL
        self.physics = [arcade.PhysicsEngineSimple(actor, self.walls) for actor in self.actors]

    def on_draw(self):
        self.clear()
        for sprites in (self.walls, self.coins, self.actors):
            sprites.draw()

    def on_key_press(self, symbol, modifiers):
        if symbol in ARROWS:
            self.player.velocity = tuple(4 * part for part in ARROWS[symbol])

    def on_update(self, delta_time):
        for physics in self.physics:
            physics.update()
        for coin in self.player.collides_with_list(self.coins):
            coin.remove_from_sprite_lists()
        if not self.coins or self.player.collides_with_sprite(self.ghost):
            print(f"Caught, with {len(self.coins)} coins left." if self.coins else "You win!")
            self.close()


if __name__ == "__main__":
    Maze().run()
