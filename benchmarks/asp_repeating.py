"""Unedited ASP programs whose facts mostly repeat

Five programs in plain clingo style, each on a seeded series of 600 percepts in which the map stays and a few things
move. The brain has its default settings, so it finds by itself whether one ground program can serve many percepts.
The baseline is a fresh `Control`, as for programs that were not written for this engine. Times are means over the whole
series. They include the first percepts, which are grounded afresh, and every wait for a new ground program, but not
the work of the thread that grounds it meanwhile. The answers of both sides must agree.
In the Tetris and the maze nothing is reused: the first would ground to far more rules with open facts, and the
second keeps bringing new ones.
"""

import itertools
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from asp_foreign import CASES, Case, Tile, from_files, in_a_game
from figures import Figure, main

import loopengine

PERCEPTS = 600
STEPS = [(1, 0), (-1, 0), (0, 1), (0, -1)]
Series = Callable[[random.Random], Iterator[dict[str, Any]]]


def tetris(rng: random.Random) -> Iterator[dict[str, Any]]:
    scene = loopengine.load_scene(
        "tetris", brain={"player": "heuristic"}, set={"game.rules": "research"}, seed=rng.randrange(1000)
    )
    with loopengine.build_engine(scene, virtual=True) as engine:
        while True:
            filled = engine.world.game.state.board.tiles
            tiles = [[Tile(x, y, not filled[x][19 - y]) for y in range(20)] for x in range(10)]
            yield {"tiles": tiles, "piece": rng.randrange(7)}
            engine.tick()


def maze(rng: random.Random) -> Iterator[dict[str, Any]]:
    free = {(x, y) for x in range(11) for y in range(11) if x % 2 == 0 or y % 2 == 0}
    places, pellets = [(0, 0), (10, 10), (10, 0)], set(free)
    while True:
        places = [rng.choice([(x + a, y + b) for a, b in STEPS if (x + a, y + b) in free]) for x, y in places]
        pellets = pellets - {places[0]} if len(pellets) > 40 else set(free)
        yield {"free": free, "pellet": pellets, "me": {places[0]}, "ghost": set(places[1:])}


def road(rng: random.Random) -> Iterator[dict[str, Any]]:
    lanes = {y: (rng.choice((-1, 1)), rng.sample(range(14), 3)) for y in range(1, 7)}
    for tick in itertools.count():
        cars = {((x + way * tick) % 14, y) for y, (way, xs) in lanes.items() for x in xs}
        ways = {(y, way) for y, (way, _) in lanes.items()}
        yield {"car": cars, "way": ways, "frog": {(rng.randrange(14), rng.randrange(7))}, "tick": tick}


def orders(rng: random.Random) -> Iterator[dict[str, Any]]:
    stocks = {(shelf, item) for shelf in range(30) for item in rng.sample(range(60), 8)}
    items, far = sorted({item for _, item in stocks}), {(shelf, rng.randint(1, 40)) for shelf in range(30)}
    while True:
        yield {"stocks": stocks, "far": far, "order": set(enumerate(rng.sample(items[:24], 3)))}


def network(rng: random.Random) -> Iterator[dict[str, Any]]:
    links = sorted({(rng.randrange(100), rng.randrange(100)) for _ in range(400)})
    while True:
        yield {"link": set(links) - set(rng.sample(links[::8], 5))}


def as_facts(percept: Any) -> str:
    return "".join(
        f"{name}({value})." if isinstance(value, int) else "".join([f"{name}{one}." for one in sorted(value)])
        for name, value in percept.items()
    )


def case(name: str, rules: str, answer: str) -> Case:
    return Case(name, rules, dict, as_facts, answer)


SERIES: list[tuple[Case, Series]] = [
    (CASES[0], tetris),
    (
        case(
            "Four steps through a maze, 180 facts",
            """way(0,1,0; 1,-1,0; 2,0,1; 3,0,-1). step(1..4). at(X,Y,0) :- me(X,Y).
               { go(D,T) : way(D,_,_) } = 1 :- step(T).
               at(X+A,Y+B,T) :- at(X,Y,T-1), go(D,T), way(D,A,B), free(X+A,Y+B).
               :- step(T), not at(_,_,T).
               near(X,Y,0) :- ghost(X,Y). near(X+A,Y+B,T) :- near(X,Y,T-1), step(T), way(_,A,B), free(X+A,Y+B).
               :~ at(X,Y,T), near(X,Y,T). [5-T@3,T]
               :~ at(X,Y,_), pellet(X,Y). [-1@2,X,Y]
               :~ go(D,1). [D@1]
               first(D) :- go(D,1). #show first/1.""",
            "first(V)",
        ),
        maze,
    ),
    (
        case(
            "Crossing a road, 26 facts with a tick count",
            """step(1..5). hop(0,0,1; 1,0,0; 2,1,0; 3,-1,0). at(X,Y,0) :- frog(X,Y).
               taken(X,Y,0) :- car(X,Y). taken((X+W+14)\\14,Y,T) :- taken(X,Y,T-1), way(Y,W), step(T).
               { do(H,T) : hop(H,_,_) } = 1 :- step(T).
               at(X+A,Y+B,T) :- at(X,Y,T-1), do(H,T), hop(H,A,B), 0 <= X+A < 14, Y+B < 12.
               :- step(T), not at(_,_,T).
               hit(T) :- at(X,Y,T), taken(X,Y,T), step(T).
               :~ step(T), hit(T). [1@3,T]
               :~ . [0@3]
               :~ do(H,T), H > 0. [1@2,T]
               :~ do(H,1). [H@1]
               first(H) :- do(H,1). asked(N) :- tick(N). #show first/1.""",
            "first(V)",
        ),
        road,
    ),
    (
        case(
            "Picking an order in a warehouse, 270 facts",
            """shelf(S) :- far(S,_). { visit(S) } :- shelf(S).
               picked(I) :- visit(S), stocks(S,I). :- order(_,I), not picked(I).
               #minimize { D@2,S : visit(S), far(S,D); 1@1,S : visit(S) }.
               stops(N) :- N = #count { S : visit(S) }. #show stops/1.""",
            "stops(V)",
        ),
        orders,
    ),
    (CASES[2]._replace(name="Shortest path while links fail, 390 facts"), network),
]


def figure(what: str, ours: list[float], theirs: list[float]) -> Figure:
    ms, baseline = statistics.mean(ours), statistics.mean(theirs)
    return Figure(what, f"{ms:.2f} ms, {baseline / ms:.2f}x", f"{baseline:.2f} ms", "2x", baseline >= 2 * ms)


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for one, series in SERIES:
            (program := Path(folder, "rules.lp")).write_text(one.rules)
            instances = list(itertools.islice(series(random.Random(1)), PERCEPTS))
            percepts, times = in_a_game(one, program, instances, 0)
            figures.append(figure(f"{one.name}, in a slot, with no pause", *times))
            figures.append(figure("the same by `asp solve`", *from_files(one, program, percepts, 0)))
    return figures


if __name__ == "__main__":
    main(measure, long=True)
