"""ASP programs that were not written for this engine

Six programs in plain clingo style, each on 40 seeded instances. The baseline is what one writes by hand: format the
facts, make a `Control`, add program and facts as text, ground, solve, and read the last model's shown atoms. Both run
in a worker process of the same kind and are timed from percept to decision, in turns, with the pause between
decisions that a game gives. "With no pause" asks again at once, so the brain's preparation of its next `Control`
counts too. The `asp solve` rows compare its `ms` with the baseline reading the same files in a worker. Times are
medians, ratios are medians over the instances, and the answers of both sides must agree.

The brain saves the parsing and the work around it. Grounding and search are clingo's own on both sides. In the last
three programs they take over two thirds of the baseline's time, which puts 1.5x out of reach.
These facts hardly repeat, so no ground program is reused.
"""

import functools
import operator
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import clingo
from figures import Figure, main

from loopengine import Brain, Context, Decision, Percept, Settings
from loopengine.brains.asp.batch import FileSolver
from loopengine.brains.asp.brain import Asp
from loopengine.core.actuators import Actuators
from loopengine.core.sensors import PathSpec, Sensors, SensorSpec
from loopengine.plugin import ProcessWorker, Service

INSTANCES = 40
PAUSE = 0.004


class Case(NamedTuple):
    name: str
    rules: str
    instance: Callable[[random.Random], dict[str, Any]]
    by_hand: Callable[[Any], str]
    answer: str
    """The template of the one atom that both sides read. Its value is the same in every optimal answer set."""
    facts: dict[str, str] | None = None


@dataclass
class Tile:
    x: int
    y: int
    empty: bool


def stack(rng: random.Random) -> dict[str, Any]:
    heights = [rng.randint(0, 8) for _ in range(10)]
    tiles = [[Tile(x, y, 20 - y > heights[x] or rng.random() < 0.1) for y in range(20)] for x in range(10)]
    return {"tiles": tiles, "piece": rng.randrange(7)}


def sudoku(rng: random.Random) -> dict[str, Any]:
    digits = rng.sample(range(1, 10), 9)
    cells = [(r, c, digits[(3 * r + r // 3 + c) % 9]) for r in range(9) for c in range(9)]
    return {"given": {cells[0], *rng.sample(cells, 34)}}


def tuples(name: str) -> Callable[[Any], str]:
    return lambda percept: "".join([f"{name}{one}." for one in sorted(percept[name])])


TILE = "arenaGrid(arena(arena(tiles({},{},arenaTile({}({}))))))"
PIECE = "spawner(tetrominoSpawner(tetrominoSpawner(lastInstantiated({}))))"
CASES = [
    Case(
        "Tetris in ThinkEngine's vocabulary, 601 facts",
        (Path(__file__).parents[1] / "examples/thinkengine/player.lp").read_text() + "#show setOnActuator/1.",
        stack,
        lambda percept: (
            "".join(
                [
                    TILE.format(x, y, key, str(value).lower()) + "."
                    for x, column in enumerate(percept["tiles"])
                    for y, tile in enumerate(column)
                    for key, value in tile.items()
                ]
            )
            + PIECE.format(percept["piece"])
            + "."
        ),
        "setOnActuator(player(aI(aiPlayer(numOfRotation(V)))))",
        {f"tiles.{key}": TILE.format("X", "Y", key, "V") for key in ("x", "y", "empty")}
        | {"piece": PIECE.format("V")},
    ),
    Case(
        "A reflex, 2 facts",
        "move(1) :- ball(B), bat(P), B > P. move(-1) :- ball(B), bat(P), B <= P. #show move/1.",
        lambda rng: {"ball": rng.randrange(1000), "bat": rng.randrange(1000)},
        lambda percept: f"ball({percept['ball']}). bat({percept['bat']}).",
        "move(V)",
    ),
    Case(
        "Shortest path, 300 facts",
        """far(0,0). far(B,D+1) :- far(A,D), link(A,B), D < 8. hops(H) :- H = #min { D : far(99,D); 9 }.
           #show hops/1.""",
        lambda rng: {"link": {(rng.randrange(100), rng.randrange(100)) for _ in range(300)}},
        tuples("link"),
        "hops(V)",
    ),
    Case(
        "Graph colouring, 150 facts",
        """node(A;B) :- edge(A,B). { paint(N,1..4) } = 1 :- node(N). :- edge(A,B), paint(A,C), paint(B,C).
           nodes(N) :- N = #count { A : node(A) }. #show nodes/1.""",
        lambda rng: {"edge": {tuple(sorted(rng.sample(range(70), 2))) for _ in range(150)}},
        tuples("edge"),
        "nodes(V)",
    ),
    Case(
        "Sudoku, 35 facts (mostly grounding)",
        """cell(0..8,0..8). put(R,C,D) :- given(R,C,D). { put(R,C,1..9) } = 1 :- cell(R,C).
           :- put(R,C,D), put(R,K,D), C < K. :- put(R,C,D), put(Q,C,D), R < Q.
           :- B = 0..8, D = 1..9, not { put(R,C,D) : cell(R,C), R/3*3 + C/3 = B } = 1.
           corner(D) :- put(0,0,D). #show corner/1.""",
        sudoku,
        tuples("given"),
        "corner(V)",
    ),
    Case(
        "Round trip of 8 towns, 56 facts (mostly search)",
        """town(A) :- road(A,_,_). { leg(A,B) : road(A,B,_) } = 1 :- town(A). :- town(B), not { leg(_,B) } = 1.
           seen(B) :- leg(0,B). seen(B) :- seen(A), leg(A,B). :- town(A), not seen(A).
           #minimize { L@2,A : leg(A,B), road(A,B,L); B@1 : leg(0,B) }. first(B) :- leg(0,B). #show first/1.""",
        lambda rng: {"road": {(a, b, rng.randint(1, 50)) for a in range(8) for b in range(8) if a != b}},
        tuples("road"),
        "first(V)",
    ),
]


def fresh_control(rules: str, facts: str) -> Sequence[clingo.Symbol]:
    control = clingo.Control(["--warn=none"])
    control.add(rules)
    control.add(facts)
    control.ground()
    found: list[clingo.Symbol] = []
    control.solve(on_last=lambda model: found.extend(model.symbols(shown=True)))
    return found


class ByHand(Brain):
    class Settings(Settings):
        rules: str
        facts: Callable[[Any], str]
        start: str

    def think(self, percept: Percept) -> Decision:
        atoms = map(str, fresh_control(self.settings.rules, self.settings.facts(percept)))
        atom = next(atom for atom in atoms if atom.startswith(self.settings.start))
        return Decision(set={"out": int(atom.removeprefix(self.settings.start).rstrip(")"))})


class BrainService(Service):
    """A brain with no game around it."""

    def __init__(self, brain: type[Brain], settings: Settings, context: Context) -> None:
        self._brain = brain.create(settings, context=context)
        self._brain.setup()
        self._brain.reset(0)

    def think(self, percept: Percept) -> Mapping[str, Any]:
        self._brain.request.due = time.perf_counter() + 10
        decision = self._brain.think(percept)
        assert decision
        return decision.set

    def idle(self) -> None:
        self._brain.rest()


class OurFiles(FileSolver):
    def think(self, percept: Percept) -> Mapping[str, Any]:
        return self.solve(percept["file"], 10).line


class FilesByHand(Service):
    def __init__(self, rules: str) -> None:
        self._rules = rules

    def think(self, percept: Percept) -> Mapping[str, Any]:
        began = time.perf_counter()
        atoms = sorted(map(str, fresh_control(self._rules, Path(percept["file"]).read_text())))
        return {"atoms": atoms, "ms": (time.perf_counter() - began) * 1000}


def started(service: Callable[..., Service], *arguments: Any) -> ProcessWorker[Any]:
    worker = ProcessWorker(functools.partial(service, *arguments))
    worker.submit(bool).result()
    return worker


def race(
    brains: Sequence[ProcessWorker[Any]], percepts: Sequence[Percept], pause: float
) -> list[list[float]]:
    """Each brain's milliseconds for each percept. They take turns, and must all decide alike."""
    times: list[list[float]] = [[] for _ in brains]
    answers: list[list[Any]] = [[] for _ in brains]
    # Another brain's turn would be a pause.
    turn = 1 if pause else 10
    for start in range(0, len(percepts), turn):
        for brain, taken, answered in zip(brains, times, answers, strict=True):
            for percept in percepts[start : start + turn]:
                if pause:
                    time.sleep(pause)
                began = time.perf_counter()
                decision = brain.submit(operator.methodcaller("think", percept)).result()
                taken.append(decision.get("ms", (time.perf_counter() - began) * 1000))
                answered.append(decision.get("atoms", decision))
    if any(answered != answers[0] for answered in answers):
        raise SystemExit("the brains disagree")
    return times


def in_a_game(
    case: Case, program: Path, instances: list[dict[str, Any]], pause: float
) -> tuple[list[Percept], list[list[float]]]:
    states = [SimpleNamespace(out=0, **instance) for instance in instances]
    sensors = Sensors([SensorSpec(path=name, name=name) for name in instances[0]], states[0])
    context = Context(sensors=sensors.fields, actuators=Actuators([PathSpec(path="out")], states[0]).fields)
    percepts = [sensors.read(state, tick) for tick, state in enumerate(states)]
    ours = Asp.Settings(program=program, facts=case.facts or {}, answers={"out": case.answer})
    theirs = ByHand.Settings(rules=case.rules, facts=case.by_hand, start=case.answer.partition("V")[0])
    with (
        started(BrainService, Asp, ours, context) as brain,
        started(BrainService, ByHand, theirs, context) as baseline,
    ):
        return percepts, race([brain, baseline], percepts, pause)


def from_files(case: Case, program: Path, percepts: Sequence[Percept], pause: float) -> list[list[float]]:
    files = [program.with_name(f"{percept.tick}.lp") for percept in percepts]
    for file, percept in zip(files, percepts, strict=True):
        file.write_text(case.by_hand(percept))
    with (
        started(OurFiles, [program], {}, []) as solver,
        started(FilesByHand, case.rules) as baseline,
    ):
        return race([solver, baseline], [Percept(0, {"file": str(file)}) for file in files], pause)


def figure(what: str, ours: list[float], theirs: list[float]) -> Figure:
    ratio = statistics.median(baseline / ms for ms, baseline in zip(ours, theirs, strict=True))
    measured, baseline = (
        f"{statistics.median(ours):.2f} ms, {ratio:.2f}x",
        f"{statistics.median(theirs):.2f} ms",
    )
    return Figure(what, measured, baseline, "never slower; aim 1.5x", ratio >= 1)


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            (program := Path(folder, "rules.lp")).write_text(case.rules)
            rng = random.Random(1)
            instances = [case.instance(rng) for _ in range(2 * INSTANCES)]
            percepts, paused = in_a_game(case, program, instances[:INSTANCES], PAUSE)
            _, hurried = in_a_game(case, program, instances[INSTANCES:], 0)
            figures += [
                figure(case.name, *paused),
                figure("the same with no pause", *hurried),
                figure("the same by `asp solve`", *from_files(case, program, percepts, PAUSE)),
            ]
    return figures


if __name__ == "__main__":
    main(measure)
