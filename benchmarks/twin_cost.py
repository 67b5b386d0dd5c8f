"""The cost of a prediction

CPU time for each room and tick of an outage. Ours is all that the `lstm` brain does: `observe` and `think` on
each tick, and every network call. It sees a recorded match, with outages of one second, and of ten, after a minute of
play and then six seconds apart. `fair` is off, so that it never rests.
Following a connected player includes learning it.
The reference is one bare onnxruntime call of the thesis' physics network on
a ready window of 20 steps, all rooms in one batch. Rounds alternate; medians of 7.
"""

import functools
import statistics
from time import process_time

import numpy as np
from figures import Figure, main

from loopengine import Percept, build_engine, load_scene
from loopengine.brains.twin.card import REFERENCE_STEPS, SHIPPED
from loopengine.brains.twin.playing.brain import Twin
from loopengine.brains.twin.playing.models import open_models
from loopengine.brains.twin.scoring.baselines import open_reference
from loopengine.plugin import Sensors, context_for

OWN, APART, ROUNDS = 3000, 37, 7


def match() -> list[Percept]:
    scene = load_scene("pong", set={"game.points": 1000, "brains.left.fallback": "lstm"}, seed=920_001)
    with build_engine(scene, virtual=True) as engine:
        sensors = Sensors(scene.brains["left"].fallback.slot.sensors, engine.world.game.state)
        percepts = []
        for tick in range(18_000):
            percepts.append(sensors.read(engine.world.game.state, tick))
            engine.tick()
    return percepts


class Rooms:
    """Each room is at another point of the match."""

    def __init__(self, percepts: list[Percept], count: int) -> None:
        context = context_for(load_scene("pong", brain={"left": "lstm"}), "left")
        self.twins = [Twin.create(Twin.Settings(fair=False), context=context) for _ in range(count)]
        self.percepts, self.tick = percepts, 0
        for seed, twin in enumerate(self.twins):
            twin.setup()
            twin.reset(seed)
        self.play(OWN, False)

    def play(self, ticks: int, absent: bool) -> float:
        """Microseconds for each room and tick."""
        seen = [
            (twin, self.percepts[self.tick + tick + APART * room])
            for tick in range(ticks)
            for room, twin in enumerate(self.twins)
        ]
        self.tick += ticks
        began = process_time()
        for twin, percept in seen:
            twin.observe(percept)
            if absent:
                twin.think(percept)
        return 1e6 * (process_time() - began) / len(seen)


def reference(window: np.ndarray) -> float:
    run, calls = open_reference(SHIPPED / "pong").network.run, 2 + 100 // len(window)
    run({"window": window})
    began = process_time()
    for _ in range(calls):
        run({"window": window})
    return 1e6 * (process_time() - began) / calls / len(window)


def networks_alone(rooms: Rooms, theirs: float) -> list[Figure]:
    models, spent = open_models(SHIPPED / "pong"), []

    def timed(run, feeds):
        began = process_time()
        outputs = run(feeds)
        spent.append(process_time() - began)
        return outputs

    for network in (models.behaviour.encoder, models.behaviour.decoder):
        network.run = functools.partial(timed, network.run)
    figures = []
    for length, ticks, rounds in (("1 s", 50, ROUNDS), ("10 s", 500, 2)):
        total = 0.0
        for _ in range(rounds):
            rooms.play(200, False)
            spent.clear()
            rooms.play(ticks, True)
            total += sum(spent)
        ours = 1e6 * total / rounds / ticks / len(rooms.twins)
        what = f"Of a {length} outage in 64 rooms, the onnxruntime calls alone"
        figures.append(Figure(what, f"{ours:.1f} µs ({theirs / ours:.1f}x cheaper)"))
    return figures


def measure() -> list[Figure]:
    percepts, figures = match(), []
    window = np.array([list(percept.values())[:12] for percept in percepts[:REFERENCE_STEPS]], np.float32)
    for count, wanted in ((1, 2), (64, 10)):
        rooms, windows = Rooms(percepts, count), np.tile(window, (count, 1, 1))
        rounds = [
            (
                rooms.play(300, False),
                rooms.play(50, True),
                rooms.play(300, False),
                rooms.play(500, True),
                reference(windows),
            )
            for _ in range(ROUNDS)
        ]
        watching, short, _, long, theirs = map(statistics.median, zip(*rounds, strict=True))
        for length, ours in (("1 s", short), ("10 s", long)):
            figures.append(
                Figure(
                    f"A prediction in a {length} outage, {count} room{'s' * (count > 1)}",
                    f"{ours:.1f} µs ({theirs / ours:.1f}x cheaper)",
                    f"reference: {theirs:.1f} µs",
                    f"{wanted}x cheaper",
                    theirs / ours >= wanted,
                )
            )
    return [
        *figures,
        *networks_alone(rooms, theirs),
        Figure("Following a connected player, for each tick", f"{watching:.1f} µs"),
    ]


if __name__ == "__main__":
    main(measure)
