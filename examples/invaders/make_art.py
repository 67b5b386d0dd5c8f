"""Makes the images and sounds in art/: `python make_art.py`."""

from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

ART = Path(__file__).parent / "art"
RATE = 22_050
INKS = {
    ".": (0, 0, 0, 0),
    "#": (255, 255, 255, 255),
    "+": (165, 165, 185, 255),
    "o": (20, 16, 40, 255),
    "y": (255, 200, 90, 255),
    "r": (255, 90, 90, 255),
    "b": (110, 220, 255, 255),
}
# The left half of each image, row by row, with the middle column last.
HALVES = {
    "crab-0": "##..... #.#.... .##.#.# ..##### .##oo## .##o### .+##### ..++++. .+..+.. +...+..",
    "crab-1": "....... .##.... #.#.#.# .###### .##oo## .###o## .+##### ..++++. ..+..+. ..+..+.",
    "moth-0": "....#.. #....#. ##..### ####o## #+##### .++#### ..+++## .++..+# .+....+ .......",
    "moth-1": "...#... ....##. ....### .###o## ####### #++#### #+.++## +..+.+# ...+..+ .......",
    "jelly-0": "....### ..##### .###### .##oo## .##oo## .+##### ..+++++ ..+.+.+ .+..+.+ .+.+...",
    "jelly-1": "....### ..##### .###### .###### .##oo## .+##### ..+++++ ..+.+.+ ..+.+.. ...+.+.",
    "ship": ".......# .......# ......## ......#b r....+#b #...+### #.++###y ######yy #++##+## +..++.++ ....y..y",
    "bomb": "...r ...r ..ry rry# ..ry ...r ...r",
    "blast": "......# .#....# ..#.... ...#..+ ....+.. ......# ##.+.## ......# ....+.. ...#..+ ..#.... .#....# ......#",
}


def sky(rng: np.random.Generator) -> np.ndarray:
    """A gradient in bands, stars, and hills."""
    height = np.linspace(0, 1, 176)[:, None, None] ** 3
    pixels = np.tile([8, 8, 24] + np.round(height * 9) / 9 * [44, 18, 56], (1, 240, 1))
    pixels[rng.integers(16, 150, 90), rng.integers(0, 240, 90)] += rng.integers(30, 150, (90, 1))
    x, y = np.arange(240), np.arange(176)[:, None]
    pixels[y > 156 + 5 * np.sin(x / 19) + 3 * np.sin(x / 7 + 1)] = 28, 16, 54
    pixels[169:], pixels[169] = (14, 10, 32), (120, 110, 230)
    return pixels


def sounds(rng: np.random.Generator) -> dict[str, np.ndarray]:
    def square(hertz: np.ndarray) -> np.ndarray:
        return np.sign(np.sin(np.cumsum(hertz) * 2 * np.pi / RATE))

    return {
        "shot": square(np.geomspace(1400, 300, RATE // 7)),
        "blast": np.repeat(rng.uniform(-1, 1, RATE // 24), 6),
        "march": square(np.full(RATE // 12, 80)),
    }


if __name__ == "__main__":
    ART.mkdir(exist_ok=True)
    rng = np.random.default_rng(1)
    for name, half in HALVES.items():
        rows = [[INKS[letter] for letter in row + row[-2::-1]] for row in half.split()]
        Image.fromarray(np.array(rows, np.uint8)).save(ART / f"{name}.png")
    Image.fromarray(sky(rng).astype(np.uint8)).save(ART / "sky.png")
    for name, wave in sounds(rng).items():
        soundfile.write(ART / f"{name}.wav", 0.3 * wave * np.linspace(1, 0, len(wave)) ** 2, RATE)
