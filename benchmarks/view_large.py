"""Drawing large pictures.

The time to paint a frame of 980x720 in memory, which is all the work of a frame but copying it to the screen: the
median of 15 frames. A board is full of bevelled cells, with four keyed ones gliding over it. The baseline paints
the same picture whole, as a first frame does. Making the picture is the game's work, and is not counted.
"""

import random
import statistics
import time

from figures import Figure, main

from loopengine import Circle, Picture, Rect
from loopengine.view.interpolation import Interpolator
from loopengine.view.painter import Painter

SIZE = (980, 720)


def boards(width, height, kept):
    def cells():
        places = ((x, y) for x in range(width) for y in range(height))
        return tuple(
            Rect(x + 0.5, y + 0.5, 1, 1, (40 + x % 7 * 30, 90, 200), style="block") for x, y in places
        )

    still = cells()
    for tick in range(16):
        piece = (Rect(n + 0.5, height - tick - 0.5, 1, 1, key=n, style="block") for n in range(4))
        yield Picture(width, height, (*(still if kept else cells()), *piece))


def swarms(count):
    rng = random.Random(1)
    places = [(rng.uniform(0, 90), rng.uniform(0, 70)) for _ in range(count)]
    for tick in range(16):
        yield Picture(98, 72, tuple(Circle(x + tick * 0.3, y, 0.5, key=n) for n, (x, y) in enumerate(places)))


def frame_ms(pictures, full_repaint):
    painter, times, before = Painter(), [], None
    for index, picture in enumerate(pictures):
        begun = time.process_time()
        # Another size makes the painter start again, but keep its textures.
        painter.paint(Interpolator(picture, before).at(0.5), (SIZE[0] + full_repaint * index % 2, SIZE[1]))
        times.append(time.process_time() - begun)
        before = picture
    return 1000 * statistics.median(times[1:])


def measure() -> list[Figure]:
    cases = {
        "board of 10x20": lambda: boards(10, 20, True),
        "board of 50x40": lambda: boards(50, 40, True),
        "board of 200x100": lambda: boards(200, 100, True),
        "board of 200x100, its cells made anew each tick": lambda: boards(200, 100, False),
        "100 moving circles": lambda: swarms(100),
        "1,000 moving circles": lambda: swarms(1000),
    }
    return [
        Figure(what, f"{frame_ms(pictures(), False):.2f} ms", f"{frame_ms(pictures(), True):.1f} ms whole")
        for what, pictures in cases.items()
    ]


if __name__ == "__main__":
    main(measure)
