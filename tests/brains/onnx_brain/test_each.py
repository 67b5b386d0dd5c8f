"""A slot with `each` is played by one batched brain, which must decide as a brain for each element does."""

import math
import pickle
from dataclasses import dataclass, field
from typing import Annotated, Literal

import onnx
import pytest
from pydantic import Field

import loopengine
from loopengine import Brain, Game, Rng
from loopengine.loop.batch import BatchSlot
from loopengine.plugin import Batch, BatchDecision


@dataclass
class Ant:
    x: float
    y: float
    move: Literal[-1, 0, 1] = 0
    push: Annotated[float, Field(ge=-9, le=9)] = 0.0


@dataclass
class Queen(Ant):
    move: Literal[10, 20, 30] = 10


@dataclass
class Colony:
    rng: Rng
    ants: list[Ant] | dict[str, Ant]
    wind: float = 0.0
    born: int = 0
    trail: list[float] = field(default_factory=list)


class Ants(Game):
    """Ants come, go and change places, and all die at once on tick 12."""

    class Settings(loopengine.Settings):
        named: bool = False
        odd: bool = False

    def reset(self, seed):
        self.state = Colony(Rng(seed), {} if self.settings.named else [])
        self._hatch(25)

    def step(self, dt):
        state, rng = self.state, self.state.rng
        ants = list(state.ants.values()) if self.settings.named else state.ants
        state.trail.append(sum(at * (ant.move + ant.push) for at, ant in enumerate(ants, 1)))
        for ant in ants:
            ant.x = math.nan if self.settings.odd and rng.random() < 0.03 else rng.uniform(-1, 1)
        state.wind = rng.random()
        for _ in range(len(ants) if len(state.trail) == 12 else min(len(ants), rng.below(3))):
            del state.ants[rng.choice(list(state.ants) if self.settings.named else range(len(state.ants)))]
        if not self.settings.named and rng.random() < 0.3:
            rng.shuffle(state.ants)
        self._hatch({12: 0, 14: 20}.get(len(state.trail), rng.below(3)))

    def _hatch(self, count):
        state = self.state
        for _ in range(count):
            state.born += 1
            kind = Queen if self.settings.odd and state.born % 7 == 0 else Ant
            ant = kind(state.rng.uniform(-1, 1), state.rng.uniform(-1, 1))
            state.ants.update({f"a{state.born}": ant}) if self.settings.named else state.ants.append(ant)


ECHO = "g (float[{0},3] x) => (float[{0},3] y) {{ y = Identity(x) }}"
WINDOW = """g (float[N,4,3] x) => (float[N,3] y) {
    w = Constant<value=float[1,4,1] {1, -2, 4, 8}>()
    axes = Constant<value=int64[1] {1}>()
    weighted = Mul(x, w)
    y = ReduceSum<keepdims=0>(weighted, axes) }"""
RECURRENT = """g (float[N,3] x, float[1,N,3] h, float[N,3] mask) => (float[1,N,1] y, float[1,N,3] next) {
    masked = Mul(x, mask)
    next = Add(h, masked)
    y = ReduceMax<axes=[2]>(next) }"""
MIXES_ROWS = "g (float[N,3] x) => (float[N,3] y) { m = ReduceMean(x) y = Sub(m, x) }"
SAMPLES = "g (float[N,3] x) => (int64[N,1] y) { y = Multinomial<dtype=7>(x) }"
CHUNK = "g (float[N,3] x) => (float[N,3,1] y) { a = Constant<value=int64[1] {2}>() y = Unsqueeze(x, a) }"
PUSH = {"actuators": [{"path": "ants.{key}.push", "name": "push"}]}
MEMORY = PUSH | {"state": {"h": "next"}, "inputs": {"x": ["ants.x", "ants.y", "wind"], "mask": [1, 1, 0]}}


def scene(folder, model, game=(), **slot):
    file = folder / "model.onnx"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {model}'), file)
    own = {"type": "onnx", "model": str(file), "each": "ants", "actuators": ["ants.{key}.move"]}
    own["sensors"] = ["ants.{key}.x", "ants.{key}.y", "wind"]
    return loopengine.load_scene({"game": {"type": Ants, **dict(game)}, "brains": {"ants": own | slot}})


def play(scene, batched):
    with loopengine.build_engine(scene, virtual=True) as engine:
        assert isinstance(engine.slots["ants"], BatchSlot) == batched
        trails = []
        for seed in 1, 2:
            engine.reset(seed)
            for _ in range(30):
                engine.tick()
            trails.append(engine.world.game.state.trail)
    report = engine.report()["brains"]["ants"]
    assert len(set(trails[0])) > 10
    return trails, [report[count] for count in ("requests", "decisions", "errors")]


@pytest.mark.parametrize("game", [{}, {"named": True, "odd": True}, {"odd": True}])
@pytest.mark.parametrize(
    ("model", "slot"),
    [
        (ECHO.format("N"), {}),
        (ECHO.format(1), {"trigger": {"every": 2}}),
        (ECHO.format(2), {}),
        (WINDOW, {"window": 4, "every": 2, "trigger": {"every": 3}}),
        (WINDOW, {"window": 4, "every": "decision", "pad": "zeros", "trigger": {"every": 2}}),
        (RECURRENT, MEMORY),
        (MIXES_ROWS, {}),
        (SAMPLES, {}),
    ],
)
def test_the_batch_decides_as_a_brain_for_each_element_does(tmp_path, model, slot, game):
    apart = play(scene(tmp_path, model, game, workers=2, **slot), batched=False)
    assert play(scene(tmp_path, model, game, **slot), batched=True) == apart


def test_chunks_follow_their_elements(tmp_path):
    slot = PUSH | {"trigger": {"every": 3}}
    assert play(scene(tmp_path, CHUNK, **slot), True) == play(
        scene(tmp_path, CHUNK, workers=2, **slot), False
    )


def test_a_worker_gives_the_same_decisions(tmp_path):
    assert play(scene(tmp_path, RECURRENT, executor="thread", **MEMORY), True) == play(
        scene(tmp_path, RECURRENT, **MEMORY), True
    )
    batch = pickle.loads(pickle.dumps(Batch(3, {"x": (1.5,)}, ("a",), (7,), (9,))))
    assert (batch.tick, batch["x"], batch.elements, batch.ids, batch.seeds) == (3, (1.5,), ("a",), (7,), (9,))


@pytest.mark.parametrize(
    ("model", "slot", "calls"), [(ECHO.format(1), {}, 1), (RECURRENT, MEMORY, 1), (MIXES_ROWS, {}, 25)]
)
def test_the_model_runs_once_a_tick_unless_it_mixes_its_rows(tmp_path, monkeypatch, model, slot, calls):
    with loopengine.build_engine(scene(tmp_path, model, **slot), virtual=True) as engine:
        import onnxruntime

        runs, run = [], onnxruntime.InferenceSession.run
        monkeypatch.setattr(onnxruntime.InferenceSession, "run", lambda *all: runs.append(1) or run(*all))
        engine.tick()
    assert len(runs) == calls


@pytest.mark.parametrize("slot", [{"latency_ticks": 2}, {"trigger": {"changed": "ants.{key}.x"}}])
def test_elements_with_timing_of_their_own_get_a_brain_each(tmp_path, slot):
    play(scene(tmp_path, ECHO.format("N"), **slot), batched=False)


class Careless(Brain):
    @classmethod
    def batched(cls, settings):
        return cls

    @classmethod
    def bounded(cls, settings):
        return True

    def think(self, batch):
        return BatchDecision(set={"move": dict.fromkeys(batch.elements, 1) | {"a3": 5, "gone": 1}})


def test_a_refused_element_costs_the_others_nothing():
    slot = {"type": Careless, "each": "ants", "actuators": [{"path": "ants.{key}.move", "name": "move"}]}
    loaded = loopengine.load_scene({"game": {"type": Ants, "named": True}, "brains": {"ants": slot}})
    with loopengine.build_engine(loaded, virtual=True) as engine:
        engine.world.apply(engine.gather())
    assert [name for name, ant in engine.world.game.state.ants.items() if not ant.move] == ["a3"]
    assert engine.report()["brains"]["ants"]["errors"] == 1
