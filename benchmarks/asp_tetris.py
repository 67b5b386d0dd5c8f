"""`asp-strong` from percept to decision

300 positions of one seeded game on 10x20. Each contestant runs in a worker process, in turns, and all must choose the
same moves. The strongest rival is multi-shot clingo as an expert writes it: one `Control` for each kind of piece, the
board as free externals, and assumptions. All rivals run the rules and options that `asp-strong` had in 0.2.0, and so
does our brain in the rows "same rules". The preset itself also has a second, smaller ground program for low stacks,
and `--enum-mode=bt`.

Decisions are 4 ms apart, as in a game, and our brain prepares its next solver in that time. "No pause" asks again at
once, so that this work counts too. The native process is the `clingo` on the PATH; conda-forge has version 5.8.
"""

import dataclasses
import shutil
import statistics
import subprocess
from contextlib import ExitStack

import clingo
from asp_foreign import PAUSE, BrainService, race, started
from figures import Figure, main

import loopengine
import loopengine.plugin
from loopengine import Brain, Decision, Percept, Settings
from loopengine.brains.asp.brain import Asp
from loopengine.brains.asp.source import ProgramSource
from loopengine.plugin import Sensors, SensorSpec

POSITIONS = 300
FRAME_MS = 1000 / 60
OPTIONS = ["--heuristic=Domain", "--strengthen=no"]


class MultiShot(Brain):
    class Settings(Settings):
        rules: str

    def setup(self) -> None:
        start = {name: field.example for name, field in self.context.sensors.items()}
        width, height = start["board.width"], start["board.height"]
        self.solvers = {}
        for kind, rotations in start["shapes"].items():
            control = clingo.Control(["--warn=none", *OPTIONS])
            control.add(self.settings.rules)
            control.add(f"board_width({width}). board_height({height}). piece_kind({kind}).")
            control.add(
                "".join(f"shapes({kind},{r},{x},{y})." for r, one in enumerate(rotations) for x, y in one)
            )
            control.add(f"#external filled(0..{width - 1},0..{height - 1}). [free]")
            control.add(f"#external reach(0..{len(rotations) - 1},0..{width - 1}). [free]")
            control.ground()
            control.enable_cleanup = False
            self.solvers[kind] = (
                control,
                [
                    (sensor, *(part.number for part in atom.symbol.arguments), atom.literal)
                    for name, sensor in (("filled", "board.tiles"), ("reach", "reach"))
                    for atom in control.symbolic_atoms.by_signature(name, 2)
                ],
            )
            control.solve([1, -1])

    def think(self, percept: Percept) -> Decision:
        control, externals = self.solvers[percept["piece.kind"]]
        grids = {name: percept[name] for name in ("board.tiles", "reach")}
        atoms: list[str] = []
        control.solve(
            [literal if grids[name][i][j] else -literal for name, i, j, literal in externals],
            on_last=lambda model: atoms.extend(map(str, model.symbols(shown=True))),
        )
        return decision(atoms)


class FreshControl(Brain):
    Settings = MultiShot.Settings

    def think(self, percept: Percept) -> Decision:
        kind = percept["piece.kind"]
        facts = [
            f"board_width({percept['board.width']}). board_height({percept['board.height']}). piece_kind({kind})."
        ]
        for x, column in enumerate(percept["board.tiles"]):
            facts += [f"filled({x},{y})." for y, filled in enumerate(column) if filled]
        for r, cells in enumerate(percept["shapes"][kind]):
            facts += [f"shapes({kind},{r},{x},{y})." for x, y in sorted(cells)]
        for r, columns in enumerate(percept["reach"]):
            facts += [f"reach({r},{x})." for x, reached in enumerate(columns) if reached]
        return decision(self.solve("".join(facts)))

    def solve(self, facts: str) -> list[str]:
        control = clingo.Control(["--warn=none", *OPTIONS])
        control.add(self.settings.rules)
        control.add(facts)
        control.ground()
        atoms: list[str] = []
        control.solve(on_last=lambda model: atoms.extend(map(str, model.symbols(shown=True))))
        return atoms


class NativeProcess(FreshControl):
    def solve(self, facts: str) -> list[str]:
        command = ["clingo", "--warn=none", "--verbose=0", "--quiet=1,2", *OPTIONS]
        done = subprocess.run(command, input=self.settings.rules + facts, capture_output=True, text=True)
        return done.stdout.splitlines()[0].split()


def decision(atoms: list[str]) -> Decision:
    pairs = (atom.removeprefix("set(").rstrip(")").split("(") for atom in atoms)
    return Decision(set={name.replace("_", "."): int(value) for name, value in pairs})


def positions(scene: loopengine.Scene) -> list[Percept]:
    """What the preset senses in a game that the procedural player plays for it."""
    played = loopengine.load_scene(scene, brain={"player": "heuristic"})
    with loopengine.build_engine(played, virtual=True) as engine:
        fields = loopengine.plugin.context_for(scene, "player").sensors
        specs = [SensorSpec(path=field.path, name=name) for name, field in fields.items()]
        sensors, percepts = Sensors(specs, engine.world.game.state), []
        for tick in range(POSITIONS):
            percepts.append(sensors.read(engine.world.game.state, tick))
            engine.tick()
    return percepts


def compare(what: str, ours: list[float], theirs: list[float], target: float) -> Figure:
    ms, baseline = statistics.median(ours), statistics.median(theirs)
    return Figure(
        what,
        f"{ms:.2f} ms, {baseline / ms:.2f}x (by the means {sum(theirs) / sum(ours):.2f}x)",
        f"{baseline:.2f} ms",
        f"{target}x",
        baseline >= target * ms,
    )


def measure() -> list[Figure]:
    scene = loopengine.load_scene(
        "tetris", brain={"player": "asp-strong"}, set={"game.rules": "research"}, seed=1
    )
    spec, context = scene.brains["player"], loopengine.plugin.context_for(scene, "player")
    assert isinstance(spec.settings, Asp.Settings)
    plain = spec.settings.model_copy(update={"split": ["piece.kind"], "options": OPTIONS})
    sensors = {name: field for name, field in context.sensors.items() if name != "board.within"}
    rules = MultiShot.Settings(rules=ProgramSource(plain.programs).text)
    entrants = [
        (Asp, spec.settings, context),
        (Asp, plain, dataclasses.replace(context, sensors=sensors)),
        (MultiShot, rules, context),
        (FreshControl, rules, context),
    ]
    if shutil.which("clingo"):
        entrants.append((NativeProcess, rules, context))
    percepts = positions(scene)
    with ExitStack() as stack:
        brains = [stack.enter_context(started(BrainService, *entrant)) for entrant in entrants]
        preset, same, multi_shot, fresh, *native = race(brains, percepts, PAUSE)
        hurried_preset, hurried_same, hurried_multi_shot = race(brains[:3], percepts, 0)
    figures = [
        compare("Beside multi-shot clingo", preset, multi_shot, 2),
        compare("Beside multi-shot clingo, no pause", hurried_preset, hurried_multi_shot, 2),
        compare("Same rules, beside multi-shot clingo", same, multi_shot, 1),
        compare("Same rules, beside multi-shot clingo, no pause", hurried_same, hurried_multi_shot, 1),
        compare("Beside a fresh `Control`", preset, fresh, 2),
    ]
    if native:
        version = subprocess.run(["clingo", "--version"], capture_output=True, text=True).stdout.split()[2]
        figures.append(compare(f"Beside a native clingo {version} process", preset, native[0], 4))
    else:
        figures.append(Figure("Beside a native clingo process", "not measured: no `clingo` on the PATH"))
    p99 = statistics.quantiles(preset, n=100)[98]
    return [*figures, Figure("p99", f"{p99:.1f} ms", "", f"one frame, {FRAME_MS:.1f} ms", p99 <= FRAME_MS)]


if __name__ == "__main__":
    main(measure)
