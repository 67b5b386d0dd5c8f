"""clingo's private C layer

Each function of brains/asp/native.py beside the same work through clingo's public Python API: on the 601 facts of
the Tetris program in ThinkEngine's vocabulary, on a reflex of two rules, and on `asp-strong` grounded once. Times are
the least CPU time of 200 calls, and savings are a share of the whole decision. A function stays on the private layer
only while it saves at least 2% on one of these.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any

import clingo
from asp_foreign import CASES, fresh_control
from asp_tetris import positions
from figures import Figure, main

import loopengine
from loopengine.brains.asp import native
from loopengine.plugin import context_for

CALLS = 200
WORTHWHILE = 0.02


def public_add_facts(control: clingo.Control, symbols: Sequence[clingo.Symbol]) -> None:
    with control.backend() as backend:
        for symbol in symbols:
            backend.add_rule([backend.add_atom(symbol)])


def public_solve(control: clingo.Control, assumptions: Sequence[int]) -> Any:
    found: list[Any] = []
    control.solve(
        assumptions,
        on_last=lambda model: found.extend([model.symbols(shown=True), model.cost, model.priority]),
    )
    return found


def microseconds(*works: Callable[[], object]) -> list[float]:
    """The works take turns."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(CALLS):
        for work, taken in zip(works, times, strict=True):
            began = time.thread_time()
            work()
            taken.append(time.thread_time() - began)
    return [min(taken) * 1e6 for taken in times]


def measure() -> list[Figure]:
    case = CASES[0]
    tiles = [[{"x": x, "y": y, "empty": y < 15} for y in range(20)] for x in range(10)]
    facts = case.by_hand({"tiles": tiles, "piece": 1})
    together = clingo.parse_term(f"({facts.replace('.', ',')})")
    symbols, numbers = together.arguments, native.arguments(together)
    (whole,) = microseconds(lambda: fresh_control(case.rules, facts))

    scene = loopengine.load_scene("tetris", set={"game.rules": "research"}, seed=1)
    spec = scene.brains["player"]
    brain: Any = spec.brain.create(spec.settings, context=context_for(scene, "player"))
    brain.setup()
    percept = positions(scene)[50]
    (decision,) = microseconds(lambda: brain.think(percept))
    control, assumptions = brain._grounder.ground(brain._facts.sense(percept))
    result = native.solve(control, assumptions)

    reflex = CASES[1].rules + "ball(1). bat(2)."
    (small,) = microseconds(lambda: fresh_control(reflex, ""))

    def grounded_reflex() -> clingo.Control:
        made = clingo.Control()
        made.add(reflex)
        made.ground()
        return made

    def solve_and(read: Callable[[], object]) -> Callable[[], object]:
        return lambda: (native.solve(control, assumptions), read())

    rows: list[tuple[str, float, Callable[[], object], Callable[[], object]]] = [
        (
            "`arguments` and `add_facts`, 601 facts",
            whole,
            lambda: native.add_facts(clingo.Control(), native.arguments(together)),
            lambda: public_add_facts(clingo.Control(), together.arguments),
        ),
        (
            "`texts`, 601 atoms",
            whole,
            lambda: native.texts(numbers),
            lambda: [str(symbol) for symbol in symbols],
        ),
        (
            "`solve`, the reflex",
            small,
            lambda: native.solve(grounded_reflex(), ()),
            lambda: public_solve(grounded_reflex(), ()),
        ),
        (
            "`solve`, `asp-strong`",
            decision,
            lambda: native.solve(control, assumptions),
            lambda: public_solve(control, assumptions),
        ),
        (
            "`solve` and `true_cost`",
            decision,
            solve_and(lambda: native.true_cost(control, result)),
            solve_and(lambda: control.statistics["summary"]["costs"]),
        ),
    ]
    figures = []
    for what, total, private, public in rows:
        ours, theirs = microseconds(private, public)
        saved = (theirs - ours) / total
        figures.append(
            Figure(
                what,
                f"{ours:.0f} µs, saves {saved:.0%}",
                f"{theirs:.0f} µs",
                f"{WORTHWHILE:.0%}",
                saved >= WORTHWHILE,
            )
        )
    return figures


if __name__ == "__main__":
    main(measure)
