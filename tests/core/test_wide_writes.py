import copy
import enum
from collections import defaultdict, namedtuple
from dataclasses import dataclass, field
from typing import Literal

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopengine import Decision, Game, InputError, RefusedError
from loopengine.core.actuators import Actuators, ActuatorSpec, ValidatedDecision
from loopengine.core.state.decisions import decision_from_data, decision_to_data
from loopengine.core.writes import ElementWrites, merge_writes, writes_by_path
from loopengine.loop.world import World

SIZE = 40
Point = namedtuple("Point", "x y")


class Mood(enum.Enum):
    CALM = 1
    WILD = 2


@dataclass
class Unit:
    name: int
    push: int = 0
    mood: Mood = Mood.CALM
    at: Point = Point(0, 0)  # noqa: RUF009
    bag: list[int] = field(default_factory=lambda: [0, 0])
    _load: int = 0

    @property
    def load(self) -> int:
        return self._load

    @load.setter
    def load(self, value):
        if value == 7:
            raise ValueError("unlucky")
        self._load = value


@dataclass
class Scout(Unit):
    push: Literal[-1, 0, 1] = 0


class Swarm(Game):
    def reset(self, seed):
        self.state = {
            "units": [Unit(n) for n in range(SIZE)],
            "mixed": [(Scout if n % 3 == 1 else Unit)(n) for n in range(SIZE)],
            "gaps": [None if n == 30 else Unit(n) for n in range(SIZE)],
            "named": {f"n{n}": {"push": 0} for n in range(SIZE)},
            "digits": {str(n): 0 for n in range(SIZE)},
            "lazy": defaultdict(int, dict.fromkeys(range(SIZE), 0)),
            "cells": [0] * SIZE,
            "heat": np.zeros(SIZE, np.uint8),
            "teams": [{"units": [Unit(t * 20 + n) for n in range(20)]} for t in range(2)],
        }

    def step(self, dt):
        pass


def start(*paths, ranges=None, pulse=False):
    world = World(Swarm(), 0, 60)
    specs = [
        ActuatorSpec.model_validate(p if type(p) is dict else {"path": p, "pulse": pulse}) for p in paths
    ]
    return world, Actuators(specs, world.root, ranges or {})


def recorded(decision, game):
    return decision_from_data(
        msgspec.msgpack.decode(msgspec.msgpack.encode(decision_to_data(decision))), game
    )


def outcome(path, answers, ranges=None):
    """The checksum after the answers have been checked, recorded, checked again as a server would, and written."""
    world, actuators = start(path, ranges=ranges)
    try:
        decisions = [actuators.check(world.root, Decision(set=answer)) for answer in answers]
    except RefusedError:
        return "refused"
    for decision in decisions:
        again = actuators.check(world.root, Decision(set=recorded(decision, world.game).set))
        assert again == decision
        world.advance({"a": again})
    return world.checksum()


PATHS = "units.*.push units.*.mood units.*.at.x units.*.bag.1 mixed.*.push gaps.*.push named.*.push"
PATHS += " digits.* lazy.* cells.* heat.*"


@pytest.mark.parametrize("path", PATHS.split())
@given(
    st.lists(st.sampled_from([1, 1, 2]), min_size=17, max_size=SIZE + 1),
    st.dictionaries(st.integers(0, SIZE), st.sampled_from([1, 300, 0.5, "1", None, True]), max_size=1),
    st.sampled_from(["sequence", "mapping", "text", "keys", "names"]),
    st.booleans(),
)
def test_a_wide_answer_does_what_its_writes_do_one_by_one(path, values, odd, form, ranged):
    values = [odd.get(index, value) for index, value in enumerate(values)]
    rows = {f"n{index}" if "named" in path else index: value for index, value in enumerate(values)}
    if form != "sequence":
        rows = dict(reversed(rows.items()))
    by_path = {path.replace("*", str(key)): value for key, value in rows.items()}
    answer = {
        "sequence": {path: rows if "named" in path else values},
        "mapping": {path: rows},
        "text": {path: {str(key): value for key, value in rows.items()}},
        "keys": by_path,
        "names": {f"{path}.{key}": value for key, value in rows.items()},
    }[form]
    ranges = {path.replace("*", "5"): (0, 1)} if ranged else None
    assert outcome(path, [answer], ranges) == outcome(path, [dict([row]) for row in by_path.items()], ranges)


@pytest.mark.parametrize(
    "answer",
    [
        {"units.*.push": [1] * SIZE},
        {"units.*.push": np.ones(SIZE, int)},
        {"units.*.push": dict.fromkeys(np.arange(SIZE), 1)},
        {"units.*.push": 1},
        {f"units.{n}.push": 1 for n in range(SIZE)},
    ],
)
def test_a_wide_answer_stays_one_entry(answer):
    world, actuators = start("units.*.push")
    assert actuators.check(world.root, Decision(set=answer)).set == {
        "units.*.push": ElementWrites((range(SIZE),), [1] * SIZE)
    }


def test_keys_of_several_forms_are_sorted_into_columns():
    world, actuators = start({"path": "teams.*.units.*.push", "name": "go"}, "cells", "units.0.push")
    answer = {"units.0.push": 9}
    for n in range(SIZE):
        answer |= {f"go.{n // 20}.{n % 20}": n, f"cells.{n}": -n}
    decision = actuators.check(world.root, Decision(set=answer))
    world.advance({"a": decision})
    assert list(decision.set) == ["units.0.push", "teams.*.units.*.push", "cells.*"]
    assert all(unit.push == unit.name for team in world.root["teams"] for unit in team["units"])
    assert (world.root["cells"][39], world.root["units"][0].push) == (-39, 9)


@pytest.mark.parametrize(
    "answer",
    [
        {"units.*.name": ElementWrites((range(SIZE),), [1] * SIZE)},
        {"cells.*": ElementWrites((range(SIZE),), [1] * SIZE)},
        {f"cells.{n}": 1 for n in [*[20], *range(SIZE)]},
        {f"units.{n}.{'push' if n < 30 else 'name'}": 1 for n in range(SIZE)},
    ],
)
def test_a_wide_answer_reaches_only_its_actuators(answer):
    world, actuators = start("units.*.push", "cells.20")
    with pytest.raises(RefusedError, match="not an actuator"):
        actuators.check(world.root, Decision(set=answer))


def test_a_refusal_names_the_element():
    world, actuators = start("units.*.push")
    with pytest.raises(RefusedError, match=r'"units\.33\.push" takes int'):
        actuators.check(world.root, Decision(set={"units.*.push": [1] * 33 + ["x"] + [1] * 6}))


def test_a_huge_answer_is_refused_unread():
    class Unreadable(list):
        def __len__(self):
            return 1_000_000

        def __iter__(self):
            raise AssertionError

    world, actuators = start("units.*.push")
    with pytest.raises(RefusedError, match="40 elements, but the answer has 1,000,000"):
        actuators.check(world.root, Decision(set={"units.*.push": Unreadable()}))


@given(st.randoms(use_true_random=False), st.booleans())
def test_wide_writes_follow_their_objects(random, nested):
    world, actuators = start("teams.*.units.*.push" if nested else "units.*.push")
    lists = [team["units"] for team in world.root["teams"]] if nested else [world.root["units"]]
    names = [[unit.name + 1 for unit in units] for units in lists]
    tracker = actuators.lists.track(world.root)
    for units in [*lists, world.root["teams"]]:
        units[:] = random.sample(units, random.randint(1, len(units)))
    answer = {next(iter(actuators.fields)): names if nested else names[0]}
    world.advance({"a": actuators.check(world.root, Decision(set=answer), tracker.update(world.root))})
    left = [team["units"] for team in world.root["teams"]] if nested else lists
    assert all(unit.push == unit.name + 1 for units in left for unit in units)


def test_a_setter_that_refuses_one_element_undoes_the_whole_decision():
    world, actuators = start("units.*.load", "cells.*")
    causes, before = [], world.checksum()
    world.refused = lambda slot, cause: causes.append(cause)
    world.advance(
        {"a": actuators.check(world.root, Decision(set={"cells.*": 1, "units.*.load": [*range(SIZE)]}))}
    )
    assert world.checksum() == before
    assert "unlucky" in causes[0]


def test_elements_that_have_gone_since_the_check_are_skipped():
    world, actuators = start("named.*.push")
    decision = actuators.check(world.root, Decision(set={"named.*.push": 1}))
    del world.root["named"]["n9"]
    world.advance({"a": decision})
    assert [one["push"] for one in world.root["named"].values()] == [1] * (SIZE - 1)


def test_the_state_shares_no_list_with_the_decision():
    world, actuators = start("units.*.bag")
    decision = actuators.check(world.root, Decision(set={"units.*.bag": [[1]] * SIZE}))
    logged = copy.deepcopy(decision)
    world.advance({"a": decision})
    world.root["units"][0].bag.append(2)
    assert decision == logged
    assert world.root["units"][1].bag == [1]


ANSWERS = st.dictionaries(st.integers(0, SIZE - 1), st.integers(1, 9), max_size=3) | st.builds(
    lambda first, value: dict.fromkeys(range(first, first + 20), value), st.integers(0, 20), st.integers(1, 9)
)


@given(st.lists(ANSWERS, max_size=5))
def test_merged_writes_do_what_their_parts_do_in_turn(answers):
    (world, actuators), (other, _), merged = start("cells.*"), start(), {}
    for answer in answers:
        decision = actuators.check(world.root, Decision(set={"cells.*": answer}))
        world.advance({"a": decision})
        merged = merge_writes(merged, decision.set)
    other.advance({"a": ValidatedDecision(merged)})
    assert other.root["cells"] == world.root["cells"]


@pytest.mark.parametrize("path", ["units.*.push", "units.*.name"])
def test_a_wide_pulse_is_released_element_by_element(path):
    world, actuators = start(path, pulse=True)
    before, decision = world.checksum(), actuators.check(world.root, Decision(set={path: 99}))
    world.advance({"a": decision})
    released = actuators.releases(decision.set)
    assert len(dict(writes_by_path(released))) == SIZE
    world.advance({"a": ValidatedDecision(released)})
    assert world.checksum() == before


@pytest.mark.parametrize(
    "columns", [3, [], [None], [None, None], [[0], [1, 2]], [None, []], [None, None, [1]]]
)
def test_columns_that_do_not_fit_are_no_decision(columns):
    with pytest.raises(InputError):
        decision_from_data([{"cells.*": {"#elements": columns}}], start()[0].game)


@pytest.mark.parametrize("path", ["units.*.at", "units.*.bag"])
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=17, max_size=SIZE),
    st.dictionaries(st.integers(1, SIZE), st.sampled_from([(1,), (1, "a"), [1, 2], None, "ab"]), max_size=1),
    st.booleans(),
)
def test_many_pairs_arrive_as_each_would_alone(path, pairs, odd, as_array):
    pairs = np.array(pairs) if as_array else [odd.get(index, pair) for index, pair in enumerate(pairs)]
    alone = [{path.replace("*", str(index)): pair} for index, pair in enumerate(pairs)]
    assert outcome(path, [{path: pairs}]) == outcome(path, alone)


@pytest.mark.parametrize("odd", ["2s", "u2", "2,3", "2\n3", "2.push\nunits.3", "", "02", "٢", "2.2"])
def test_one_odd_index_among_many_keys_counts_as_it_would_alone(odd):
    answer = {f"units.{odd if n == 2 else n}.push": n for n in range(SIZE)}
    assert outcome("units.*.push", [answer]) == outcome(
        "units.*.push", [dict([row]) for row in answer.items()]
    )


@pytest.mark.parametrize("before", [0, 1, 10, 20])
def test_many_keys_may_stand_beside_their_wildcard(before):
    rows = [(f"units.{n}.push", n) for n in range(SIZE - 5)]
    rows.insert(before, ("units.*.push", -1))
    world, actuators = start("units.*.push")
    decision = actuators.check(world.root, Decision(set=dict(rows)))
    for form in (decision, actuators.check(world.root, Decision(set=decision.set))):
        world.reset(0)
        world.advance({"a": form})
        assert [unit.push for unit in world.root["units"]] == [-1] * before + [*range(before, SIZE - 5)] + [
            -1
        ] * 5
