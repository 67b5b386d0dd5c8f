"""An ONNX brain for each of 1,000 elements

The model has 4 inputs, two hidden layers of 64 and 3 scores, and its batch size is fixed at 1, as many exporters
leave it. The baseline is written by hand: it gathers the four fields of every element into one array, makes one
call of the same model with a free batch size, and writes each element's best move. Both sides step the same game,
which does almost nothing, and must end with the same moves. A figure is the median CPU time of a tick, over rounds
that alternate. The start is the wall time from `build_engine` until the first tick can run, in a process that has
loaded onnxruntime. The real-time rows play 180 ticks at 60 Hz, with the brain in a new process, as by default.
"""

import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy
from figures import Figure, main

import loopengine
from loopengine.brains.onnx.session import open_session

ELEMENTS, ROUNDS, TICKS = 1000, 9, 20
FIELDS = ("x", "y", "vx", "vy")


@dataclass(slots=True)
class Ant:
    x: float
    y: float
    vx: float
    vy: float
    move: Literal[-1, 0, 1] = 0


@dataclass
class Colony:
    ants: list[Ant]


class Ants(loopengine.Game):
    def reset(self, seed):
        rng = loopengine.Rng(seed)
        self.state = Colony([Ant(*(rng.uniform(-1, 1) for _ in FIELDS)) for _ in range(ELEMENTS)])

    def step(self, dt):
        self.state.ants[0].x += dt


def model(batch):
    # Here, so that the worker, which may import this script, does not spend its start on it.
    import onnx

    made = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 17]> g (float[{batch},4] x) => (float[{batch},3] y) {{
        a = MatMul(x, w0) b = Tanh(a) c = MatMul(b, w1) d = Tanh(c) y = MatMul(d, w2) }}"""
    )
    random = numpy.random.default_rng(0)
    for index, shape in enumerate([(4, 64), (64, 64), (64, 3)]):
        weights = (random.normal(size=shape) / shape[0] ** 0.5).astype("float32")
        made.graph.initializer.append(onnx.numpy_helper.from_array(weights, f"w{index}"))
    return made.SerializeToString()


def tick_ms(tick):
    began = time.process_time()
    for _ in range(TICKS):
        tick()
    return (time.process_time() - began) / TICKS * 1000


def measure() -> list[Figure]:
    session, game = open_session(model("N")), Ants()

    def by_hand():
        ants = game.state.ants
        inputs = numpy.array([(ant.x, ant.y, ant.vx, ant.vy) for ant in ants], "float32")
        moves = session.run(None, {"x": inputs})[0].argmax(axis=1) - 1
        for ant, move in zip(ants, moves.tolist(), strict=True):
            ant.move = move
        game.step(1 / 60)

    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "ant.onnx").write_bytes(model(1))
        slot = {"type": "onnx", "model": str(file), "each": "ants", "actuators": ["ants.{key}.move"]}
        slot["sensors"] = [f"ants.{{key}}.{name}" for name in FIELDS]
        scene = loopengine.load_scene({"game": Ants, "brains": {"ants": slot}})
        began = time.perf_counter()
        with loopengine.build_engine(scene, virtual=True) as engine:
            start = time.perf_counter() - began
            game.reset(engine.world.seed)
            rounds = [(tick_ms(engine.tick), tick_ms(by_hand)) for _ in range(ROUNDS)]
            assert engine.world.game.state == game.state
        began = time.perf_counter()
        with loopengine.build_engine(scene):
            process_start = time.perf_counter() - began
        report = loopengine.run(scene, view="none", ticks=180)
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    rate = report["brains"]["ants"]["decisions"] / ELEMENTS / 3
    tick = f"{ours:.2f} ms ({ours / theirs:.1f}x)"
    return [
        Figure("A tick", tick, f"one call by hand: {theirs:.2f} ms", "10x", ours <= 10 * theirs),
        Figure("Start, virtual clock", f"{start:.2f} s", "", "0.5 s", start <= 0.5),
        Figure("Start, real time", f"{process_start:.2f} s", "", "0.5 s", process_start <= 0.5),
        Figure("Real time, decisions a second for each element", f"{rate:.1f}", "", "59", rate >= 59),
    ]


if __name__ == "__main__":
    main(measure)
