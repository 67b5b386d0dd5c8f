"""100,000 ASP decisions

The engine plays a game under the virtual clock, with the brain in a worker process and default settings. In the first
run every decision has 20 facts that no earlier one had. In the second the program is grounded once and its facts stay
inside the domain. Memory is the largest resident size of any worker, read every 100 decisions; time is the CPU time
of the game and all its workers, for one decision. The first and the last fifth of each run are compared. The baseline
is one process that makes a fresh `Control` for the same facts, for a fifth as many decisions.
"""

import contextlib
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil
from asp_foreign import fresh_control
from figures import Figure, main

import loopengine

DECISIONS = 100_000
FIFTH = DECISIONS // 5
RULES = "{ set(out(I)) : new(I,_); set(out(I)) : old(I,true) } = 1. #maximize { I : set(out(I)) }."


@dataclass
class State:
    ticks: int = 0
    out: int = 0

    @property
    def new(self) -> list[int]:
        return list(range(20 * self.ticks, 20 * self.ticks + 20))

    @property
    def old(self) -> list[bool]:
        return [bool((2 * self.ticks + 1) >> bit & 1) for bit in range(20)]


class Counter(loopengine.Game):
    def reset(self, seed: int) -> None:
        self.state = State()

    def step(self, dt: float) -> None:
        self.state.ticks += 1


def largest_worker() -> float:
    sizes = [0]
    for worker in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            sizes.append(worker.memory_info().rss)
    return max(sizes) / 2**20


def cpu_seconds() -> float:
    game = psutil.Process()
    return float(sum(sum(process.cpu_times()[:4]) for process in (game, *game.children())))


def play(what: str, baseline: str, **slot: object) -> list[Figure]:
    scene = {
        "game": {"type": f"{__file__}:Counter"},
        "brains": {"b": {"type": "asp", "actuators": ["out"], **slot}},
    }
    times, sizes = [], []
    with loopengine.build_engine(loopengine.load_scene(scene), virtual=True) as engine:
        for tick in range(DECISIONS):
            if tick % FIFTH == 0:
                times.append(cpu_seconds())
            engine.tick()
            if tick % 100 == 0:
                sizes.append(largest_worker())
        times.append(cpu_seconds())
        if (made := engine.report()["brains"]["b"]["decisions"]) != DECISIONS:
            raise SystemExit(f"only {made} decisions")
    early, late = max(sizes[: FIFTH // 100]), max(sizes[-FIFTH // 100 :])
    first, last = (1000 * (end - start) / FIFTH for start, end in (times[:2], times[-2:]))
    return [
        Figure(
            f"Memory, {what}",
            f"{early:.0f} MB, then {late:.0f} MB",
            baseline,
            "flat (10%)",
            late <= 1.1 * early,
        ),
        Figure(
            f"Time, {what}", f"{first:.2f} ms, then {last:.2f} ms", "", "flat (25%)", last <= 1.25 * first
        ),
    ]


def growth_by_hand() -> str:
    before = psutil.Process().memory_info().rss
    for tick in range(FIFTH):
        fresh_control(RULES, "".join(f"new({n},{value})." for n, value in enumerate(State(tick).new)))
    return f"grows by {(psutil.Process().memory_info().rss - before) / 2**20:.0f} MB in {FIFTH:,} decisions"


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        (program := Path(folder, "rules.lp")).write_text(f"{RULES} #defined new/2. #defined old/2.")
        return [
            *play("facts all new", growth_by_hand(), program=str(program), sensors=["new"]),
            *play("grounded once", "", program=str(program), sensors=["old"], ground="once"),
        ]


if __name__ == "__main__":
    main(measure, long=True)
