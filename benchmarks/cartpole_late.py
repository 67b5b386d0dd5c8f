"""CartPole with a late controller

A linear controller plays Gymnasium's CartPole-v1 under the virtual clock, on 30 seeds. An episode ends when the pole
falls, or at a return of 500. Each answer lands three ticks after its request. With one request at a time the
controller also decides only on every third tick; with three in flight it decides on every tick. It reads only the
observation, and does not know that it is late.
"""

import statistics

from figures import Figure, main

from loopengine import Brain, Decision, Percept, build_engine, load_scene

SEEDS = range(7000, 7030)


class Balance(Brain):
    def think(self, percept: Percept) -> Decision:
        x, speed, angle, spin = percept["observation"]
        return Decision(set={"action": int(0.1 * x + 0.3 * speed + 6 * angle + spin > 0)})


def returns(**keys: object) -> list[float]:
    brain = {
        "type": Balance,
        "sensors": ["observation"],
        "actuators": ["action"],
        "executor": "inline",
        **keys,
    }
    scene, found = (
        load_scene({"game": {"type": "gymnasium", "id": "CartPole-v1"}, "brains": {"cart": brain}}),
        [],
    )
    with build_engine(scene, virtual=True) as engine:
        for seed in SEEDS:
            engine.reset(seed)
            while not engine.over:
                engine.tick()
            found.append(engine.world.result()["return"])
    return found


def summary(found: list[float]) -> str:
    return f"mean {statistics.mean(found):.0f}; 500 in {found.count(500)} of {len(found)}"


def measure() -> list[Figure]:
    figures = [Figure("Return with no latency", summary(returns()))]
    for what, keys in (("", {}), (" and `anticipate`", {"anticipate": True})):
        alone, three = (returns(latency_ticks=3, in_flight=count, **keys) for count in (1, 3))
        baseline = f"one request at a time: {summary(alone)}"
        figures.append(
            Figure(
                f"3 ticks late, with `in_flight: 3`{what}", summary(three), baseline, "500", min(three) == 500
            )
        )
    return figures


if __name__ == "__main__":
    main(measure)
