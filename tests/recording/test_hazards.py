"""Games that are written as plain Python usually is: they replay, or the run names the cause."""

import pickle
import random

import msgspec
import numpy
import pytest

import loopengine
from loopengine import InputError
from loopengine.recording.hazards import replay_hazards
from loopengine.recording.replay import open_replay

GAME = """
import itertools, random, time
from dataclasses import dataclass, field
from random import choice as pick

import numpy as np
import pymunk

from loopengine import Brain, Game
{top}

@dataclass
class State:
    x: float = 0.0
    ticks: int = 0
    names: set[str] = field(default_factory=set)
    {fields}

class Mine(Game):
    def reset(self, seed):
        self.state = state = State()
        {reset}

    def step(self, dt):
        state = self.state
        state.ticks += 1
        {step}

    def result(self):
        return dict(x=self.state.x, more={result})

class Gambler(Brain):
    def think(self, percept):
        random.random(), np.random.rand()
"""
SPACE = "sp = pymunk.Space(); sp.gravity = 0, -9; b = pymunk.Body(1, 1); sp.add(b, pymunk.Circle(b, 1))"
WORKING = {
    "random": {"step": "state.x += random.gauss(0, 1)"},
    "seldom": {"step": "state.x += state.ticks % 97 == 0 and pick(range(99))"},
    "numpy": {"step": "state.x += state.ticks > 9 and np.random.normal()"},
    "local import": {"step": "import random as r; state.x += state.ticks > 9 and r.random()"},
    "helper": {
        "top": "ROLLS = {1: lambda: random.random()}",
        "step": "state.x += state.ticks > 9 and ROLLS[1]()",
    },
    "library": {"step": "state.x += __import__('statistics').NormalDist().samples(1)[0]"},
    "score": {"reset": "self.score = 0", "step": "self.score += 1", "result": "self.score"},
    "late attribute": {"step": "if state.ticks > 450: self.n = state.x = getattr(self, 'n', 0) + 1"},
    "alias": {"reset": "self.me = state.me = [0]", "step": "self.me[0] += 1; state.x = state.me[0]"},
    "own generator": {"reset": "self.rng = random.Random(seed)", "step": "state.x += self.rng.random()"},
    "file": {
        "reset": "self.n, self.out = 0, __import__('io').StringIO()",
        "step": "self.n += 1; state.x = self.n",
    },
}


@pytest.fixture
def game(tmp_path):
    def write(top="", fields="", reset="", step="", result="0"):
        (tmp_path / "mine.py").write_text(GAME.format(**locals()))
        return {"game": {"type": f"{tmp_path / 'mine.py'}:Mine"}}

    return write


def world_of(source, seed=0):
    return loopengine.build_world(loopengine.load_scene(source), seed)


def after(world, ticks):
    for _ in range(ticks):
        world.advance({})
    return world.checksum(), world.result()


@pytest.mark.parametrize("kind", WORKING)
def test_it_replays_and_seeks_beside_a_brain_that_uses_the_same_generators(game, record, caplog, kind):
    source = game(**WORKING[kind])
    brain = {"type": source["game"]["type"].replace("Mine", "Gambler"), "executor": "inline"}
    path, report = record(source | {"brains": {"b": brain}}, 1000)
    replay = open_replay(path, source)
    replay.seek(1000)
    assert (replay.verified, replay.world.result()) == (0, report["result"])
    replay.seek(440)
    assert len(list(replay.play())) == 560
    assert not caplog.text


@pytest.mark.parametrize("kind", WORKING)
def test_rewinds_copies_and_other_worlds_change_nothing(game, kind):
    source = game(**WORKING[kind])
    expected, world, other = after(world_of(source), 500), world_of(source), world_of(source, 5)
    after(world, 200)
    snapshot = world.snapshot()
    after(world, 280), after(other, 30)
    world.restore(snapshot)
    other.restore(pickle.loads(pickle.dumps(snapshot)))
    assert after(world, 300) == after(other, 300) == expected


@pytest.mark.parametrize("kind", ["random", "numpy", "own generator"])
def test_a_reseeded_copy_has_another_future_that_depends_on_its_seed(game, kind):
    world = world_of(game(**WORKING[kind]))
    after(world, 20)
    snapshot, futures = world.snapshot(), [after(world, 5)]
    for seed in (1, 1, 2):
        world.restore(snapshot)
        world.reseed(seed)
        futures.append(after(world, 5))
    assert [futures.index(future) for future in futures] == [0, 1, 1, 3]


def test_the_programs_own_generators_are_left_as_they_were(game):
    def draws(between):
        random.seed(1), numpy.random.seed(1), numpy.random.normal()
        between()
        return random.random(), numpy.random.normal()

    source = game(step="state.x += random.random() + np.random.normal()")
    assert draws(lambda: after(world_of(source), 5)) == draws(lambda: None)


def test_a_game_with_generators_of_its_own_pays_for_no_swap(game):
    own = "state.a, state.b = random.Random(seed), np.random.default_rng(seed)"
    for source in (game(reset=own, step="state.x += state.a.random() + state.b.random()"), "pong", "tetris"):
        after(world := world_of(source), 2)
        assert not world.global_random.needed


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"step": "state.x = time.time()"}, r"reads the clock by time.time (mine.py:"),
        ({"reset": "state.rng = random.Random()"}, "no seed, from random.Random()"),
        ({"fields": "rng: object = field(default_factory=np.random.default_rng)"}, "no seed"),
        ({"reset": "random.seed()"}, "from the system by random.seed()"),
        ({"top": "RNG = np.random.default_rng(1)", "step": "state.x = RNG.random()"}, 'changes "RNG"'),
        ({"top": "N = 0", "step": "global N; N += 1"}, 'changes "N"'),
        ({"top": "IDS = itertools.count()", "step": "state.x = next(IDS)"}, 'changes "IDS"'),
        ({"top": "class Count: n = 0", "step": "Count.n += 1"}, 'changes "Count.n"'),
        ({"top": "class Game(Game): deck = [1] * 9", "step": "self.deck.pop()"}, 'changes "self.deck"'),
        ({"top": "SEEN = []", "step": "SEEN.append(1); state.x = len(SEEN)"}, 'changes "SEEN"'),
        ({"step": "for name in state.names: state.x = len(name)"}, 'the set "names"'),
        ({"step": "state.bag = {'a', 'b'}; state.last = state.bag.pop()"}, 'the set "bag"'),
        ({"reset": "state.loot = ['a', 'b']", "step": "state.x = list(set(state.loot))"}, 'the set "loot"'),
        ({"step": "state.x = hash(f'room {state.ticks}')"}, "takes the hash of text"),
        ({"step": "from time import time as now; state.x = now()"}, "reads the clock by now"),
        ({"top": "STATS = {}", "step": "STATS['n'] = STATS.get('n', 0) + 1"}, 'changes "STATS"'),
        (
            {"top": "def count(seen=[]): seen.append(1); return len(seen)", "step": "count()"},
            'changes "seen"',
        ),
    ],
)
def test_what_cannot_be_made_to_work_is_named_by_the_run(game, record, caplog, parts, cause):
    record(game(**parts), 3)
    assert caplog.text.count("may not replay: Mine") == 1 and cause in caplog.text


@pytest.mark.parametrize(
    "parts",
    [
        {"step": "state.x = sum(len(n) for n in state.names) + len([n for n in sorted(state.names)])"},
        {"reset": "state.ids = [2, 1]", "step": "state.x = list(set(state.ids))[0] + hash((1, state.ticks))"},
        {"reset": "state.loot = ['a', 'b']", "step": "state.x = [len(one) for one in state.loot][0]"},
        {"top": "SQUARES = {}", "step": "SQUARES[state.ticks] = state.ticks**2; state.x = SQUARES[1]"},
        {"top": "class Game(Game): deck = []", "reset": "self.deck = [1]", "step": "self.deck.pop()"},
        {"top": "LOG = []", "step": "LOG.append(1)"},
        {"reset": "state.rng = random.Random(); state.rng.seed(seed)"},
    ],
)
def test_harmless_code_is_not_named(game, parts):
    after(world := world_of(game(**parts)), 1)
    assert replay_hazards(world, networked=True) == []


def test_a_set_of_numbers_is_named_only_where_the_game_is_rewound(game):
    world = world_of(game(reset="state.cells = {(1, 2), (3, 4)}", step="state.x = state.cells.pop()[0]"))
    assert replay_hazards(world) == []
    (hazard,) = replay_hazards(world, networked=True)
    assert '"cells"' in hazard and "a rewind can change their order" in hazard


@pytest.mark.parametrize("scene", ["pong", "tetris", "race"])
def test_the_bundled_games_have_no_hazard(scene):
    assert replay_hazards(world_of(scene), networked=True) == []


@pytest.mark.parametrize(
    "parts",
    [
        {
            "reset": f"{SPACE}; self.body = sp",
            "step": "self.body.step(dt)",
            "result": "self.body.bodies[0].position.y",
        },
        {"reset": f"{SPACE}; state.space = sp", "step": "state.space.step(dt)"},
        {"reset": "self.body = (n for n in itertools.count())", "step": "state.x = next(self.body)"},
    ],
    ids=["a space beside the state", "a space in the state", "a generator"],
)
def test_what_no_keyframe_can_hold_is_sought_from_the_start(game, record, parts):
    path, report = record(source := game(**parts), 500)
    replay = open_replay(path, source)
    for tick in (490, 470, 500):
        replay.seek(tick)
    assert (replay.verified, replay.world.result()) == (500, report["result"])
    assert ('"body"' in str(replay_hazards(replay.world, networked=True))) == ("body" in parts["reset"])


def test_a_seek_plays_from_the_start_if_the_result_needs_more_than_the_keyframe(game, record):
    source = game(
        top="Game = type('Game', (Game,), {'caches': ['n']})",
        reset="self.n = 0",
        step="self.n += 1",
        result="self.n",
    )
    replay = open_replay(record(source, 1000)[0], source)
    replay.seek(900)
    assert replay.world.result()["more"] == 900


@pytest.mark.parametrize("name", ["settings", "step", "__class__", "out"])
def test_data_cannot_replace_what_is_not_progress(game, name):
    world = world_of(game(**WORKING["file"]))
    data, _ = world.game_data.save()
    with pytest.raises(InputError, match="would replace"):
        world.game_data.load(data, [name])


@pytest.mark.parametrize("kind", ["random", "numpy", "own generator"])
def test_a_simulation_repeats_under_any_executor_and_never_sees_the_real_future(game, kind):
    seer = """
class Seer(Brain):
    def think(self, percept):
        game = self.simulate()
        for _ in range(12):
            game.step(1)
        self.seen = getattr(self, "seen", []) + [game.state.x]

    def report(self):
        return {"seen": self.seen}
"""
    source = game(**WORKING[kind], top=seer)
    brain = {"type": source["game"]["type"].replace("Mine", "Seer"), "model": True}
    inline, process = (
        loopengine.run(
            source | {"brains": {"b": brain | {"executor": one}}}, view="none", fast=True, ticks=12
        )
        for one in ("inline", "process")
    )
    seen = inline["brains"]["b"]["findings"]["seen"]
    assert seen == process["brains"]["b"]["findings"]["seen"]
    assert inline["result"] == process["result"] == after(world_of(source), 12)[1]
    assert inline["result"]["x"] not in seen


@pytest.mark.parametrize("kind", ["random", "numpy", "score", "late attribute", "alias", "file"])
def test_a_client_that_is_sent_the_world_plays_on_as_the_server_does(game, kind):
    server, client = world_of(source := game(**WORKING[kind])), world_of(source)
    after(server, 460)
    client.load_data(msgspec.msgpack.decode(msgspec.msgpack.encode(server.to_data())), 460)
    assert after(client, 40) == after(server, 40)


def test_a_server_names_what_a_games_own_snapshot_leaves_out(game):
    own = "class Game(Game):\n    def snapshot(self): return self.state.x\n    def restore(self, x): self.state.x = x"
    world = world_of(game(top=own, reset="self.body, self.size = 0, 5", step="self.body += self.size"))
    (hazard,) = replay_hazards(world, networked=True)
    assert '"body" beside `state`, which no rewind restores' in hazard
