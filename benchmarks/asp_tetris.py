"""`asp-strong` from percept to decision

300 positions of one seeded game on 10x20. Each contestant runs the preset's rules with the preset's solver options in
a worker process, in turns, and all must choose the same moves. The baselines are fed all
200 tiles as text: a hand-written fresh `Control`, and a native `clingo` process for each decision (the one on the
PATH).
"""

import shutil
import statistics
import subprocess
from contextlib import ExitStack
from typing import Any

import clingo
from asp_foreign import PAUSE, BrainService, race, started
from figures import Figure, main

import loopengine
import loopengine.plugin
from loopengine import Brain, Decision, Percept, Settings
from loopengine.brains.asp.source import ProgramSource
from loopengine.plugin import Sensors, SensorSpec

POSITIONS = 300
FRAME_MS = 1000 / 60


class FreshControl(Brain):
    class Settings(Settings):
        rules: str
        options: list[str]

    def think(self, percept: Percept) -> Decision:
        kind = percept["piece.kind"]
        facts = [
            f"board_width({percept['board.width']}). board_height({percept['board.height']}). piece_kind({kind})."
        ]
        for x, column in enumerate(percept["board.tiles"]):
            facts += [f"tile({x},{y},{'true' if filled else 'false'})." for y, filled in enumerate(column)]
        for r, cells in enumerate(percept["shapes"][kind]):
            facts += [f"shapes({kind},{r},{x},{y})." for x, y in sorted(cells)]
        for r, columns in enumerate(percept["reach"]):
            facts += [f"reach({r},{x})." for x, reached in enumerate(columns) if reached]
        pairs = (atom.removeprefix("set(").rstrip(")").split("(") for atom in self.solve("".join(facts)))
        return Decision(set={name.replace("_", "."): int(value) for name, value in pairs})

    def solve(self, facts: str) -> list[str]:
        control = clingo.Control(["--warn=none", *self.settings.options])
        control.add(self.settings.rules)
        control.add(facts)
        control.ground()
        atoms: list[str] = []
        control.solve(on_last=lambda model: atoms.extend(map(str, model.symbols(shown=True))))
        return atoms


class NativeProcess(FreshControl):
    def solve(self, facts: str) -> list[str]:
        command = ["clingo", "--warn=none", "--verbose=0", "--quiet=1,2", *self.settings.options]
        done = subprocess.run(command, input=self.settings.rules + facts, capture_output=True, text=True)
        return done.stdout.splitlines()[0].split()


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


def measure() -> list[Figure]:
    scene = loopengine.load_scene(
        "tetris", brain={"player": "asp-strong"}, set={"game.rules": "research"}, seed=1
    )
    spec, context = scene.brains["player"], loopengine.plugin.context_for(scene, "player")
    ours: Any = spec.settings
    rules = f"{ProgramSource(ours.programs).text}\nfilled(X,Y) :- tile(X,Y,true).\n"
    theirs = FreshControl.Settings(rules=rules, options=ours.options)
    rivals: list[tuple[str, type[Brain], int]] = [("a fresh `Control`", FreshControl, 2)]
    if shutil.which("clingo"):
        version = subprocess.run(["clingo", "--version"], capture_output=True, text=True).stdout.split()[2]
        rivals.append((f"a native clingo {version} process", NativeProcess, 4))
    with ExitStack() as stack:
        entrants = [(spec.brain, ours), *((brain, theirs) for _, brain, _ in rivals)]
        brains = [
            stack.enter_context(started(BrainService, brain, settings, context))
            for brain, settings in entrants
        ]
        mine, *others = race(brains, positions(scene), PAUSE)
    median, p99 = statistics.median(mine), statistics.quantiles(mine, n=100)[98]
    figures = [
        Figure(
            f"Median, beside {name}",
            f"{median:.2f} ms, {ms / median:.1f}x",
            f"{ms:.1f} ms",
            f"{factor}x",
            ms >= factor * median,
        )
        for (name, _, factor), ms in zip(rivals, map(statistics.median, others), strict=True)
    ]
    if len(rivals) == 1:
        figures.append(
            Figure("Median, beside a native clingo process", "not measured: no `clingo` on the PATH")
        )
    return [*figures, Figure("p99", f"{p99:.1f} ms", "", f"one frame, {FRAME_MS:.1f} ms", p99 <= FRAME_MS)]


if __name__ == "__main__":
    main(measure)
