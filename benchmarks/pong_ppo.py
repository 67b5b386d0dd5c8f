"""The `ppo` Pong player

The shipped model plays whole matches to 10 through the `onnx` brain, under the virtual clock, with the
default rules: half on each side, on seeds that training did not use. Each seed gives `bot` another style.
A match that is not over after 100,000 ticks counts as lost.
"""

from figures import Figure, main

from loopengine import build_engine, load_scene

SEEDS = range(1000, 1100)
MAX_TICKS = 100_000


def matches(opponent):
    """Points for and against, and whether it was won, in each match."""
    for side, other, seeds in (("left", "right", SEEDS[::2]), ("right", "left", SEEDS[1::2])):
        scene = load_scene("pong", brain={side: "ppo", other: opponent})
        with build_engine(scene, virtual=True) as engine:
            for seed in seeds:
                engine.reset(seed)
                while not engine.over and engine.world.tick < MAX_TICKS:
                    engine.tick()
                result = engine.world.result()
                yield result[side], result[other], result["over"] and result[side] > result[other]


def against(opponent, target, fewest):
    scored, conceded, won = map(sum, zip(*matches(opponent), strict=True))
    measured = f"{won} of {len(SEEDS)}; points {scored} to {conceded}"
    return Figure(f"Matches won against `{opponent}`", measured, target=target, met=won >= fewest)


def measure() -> list[Figure]:
    return [against("random", "95%", 0.95 * len(SEEDS)), against("bot", "most", len(SEEDS) // 2 + 1)]


if __name__ == "__main__":
    main(measure, long=True)
