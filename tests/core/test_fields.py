import copy
import math
import pickle
from collections.abc import Set
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field

from loopengine import RefusedError
from loopengine.core.fields import describe
from loopengine.core.frozen import freeze
from loopengine.core.state import checksum, from_data, to_data


@pytest.mark.parametrize(
    ("start", "written", "held"),
    [
        (0, 0.25, 0.25),
        (100, numpy.float32(0.5), 0.5),
        (0, 3, 3),
        (0, 3.0, 3),
        ([0, 0], [0.25, 1], [0.25, 1]),
        ({"x": 0}, {"x": 0.25}, {"x": 0.25}),
    ],
)
def test_an_unannotated_integer_may_be_a_float(start, written, held):
    assert repr(describe("v", start).check(written)) == repr(held)


@pytest.mark.parametrize(
    "integer", [describe("v", 0, int), describe("v", numpy.int32(0)), describe("v", 0).bounded(-1, 1)]
)
def test_a_declared_integer_takes_no_fraction(integer):
    assert not integer.takes_fractions
    with pytest.raises(RefusedError):
        integer.check(0.25)


def test_float_bounds_make_a_float():
    assert describe("v", 0).bounded(0.0, 1.0).check(0.25) == 0.25


@pytest.mark.parametrize("written", [math.nan, math.inf, True, "1"])
def test_an_unannotated_integer_takes_only_finite_numbers(written):
    with pytest.raises(RefusedError):
        describe("v", 0).check(written)


@dataclass
class Orders:
    targets: set[Any] = field(default_factory=set)


def copies(value):
    """The value as a run, a worker, a snapshot and a replay get it."""
    replayed = from_data(to_data(value, typed=True), Orders(), typed=True)
    return value, copy.deepcopy(value), pickle.loads(pickle.dumps(value)), replayed


@settings(max_examples=30)
@given(
    st.sets(st.integers(0, 99)) | st.sets(st.text(max_size=2)),
    st.sampled_from([set, frozenset, set[Any], Set[Any], Any, set[Any] | str]),
)
def test_a_written_set_iterates_sorted_and_keeps_the_checksum_of_a_plain_one(members, hint):
    held = describe("v", None, hint).check(members)
    for one in copies(held):
        assert list(one) == sorted(members)
        assert checksum(one) == checksum(frozenset(members) if hint is frozenset else members)


@pytest.mark.parametrize("written", [Orders({9, 1, 17}), {"targets": [9, 1, 17]}])
def test_a_set_inside_a_written_object_iterates_sorted(written):
    for one in copies(describe("v", Orders(), Orders).check(written)):
        assert list(one.targets) == [1, 9, 17]


def test_what_a_game_derives_from_a_written_set_stays_sorted():
    held = describe("v", set()).check([9, 1, 17])
    held.add(8)
    derived = held | {16}, {16} | held, held - {9}, held & {17, 8}, held ^ {1}, held.copy(), held.union([0])
    assert all(list(one) == sorted(one) for one in derived)
    assert (held.pop(), held.pop(), held) == (1, 8, {9, 17})


def test_a_brains_own_set_stays_mutable_when_combined_with_a_sensed_one():
    free = {1, 2, 3} - freeze({2})
    free.remove(1)
    assert free == {3}
    assert isinstance(freeze({2}) | {1}, frozenset)


def test_sets_of_sets_have_one_order():
    parts = [frozenset("ab"), frozenset("c"), frozenset("bd")]
    assert list(describe("v", set()).check(parts)) == list(describe("v", set()).check(parts[::-1]))


def outcome(check):
    try:
        return repr(check())
    except RefusedError:
        return "refused"


@settings(max_examples=200)
@given(
    st.sampled_from(
        [Any, int, float, str, bool, Literal[0, 1], Annotated[float, Field(ge=0, le=1)], int | None]
    ),
    st.sampled_from([0, 1, 0.5, "a", True]),
    st.lists(
        st.sampled_from([0, 1, 2, -1, 1.0, 0.5, math.nan, math.inf, 10**400, "a", None, False]), max_size=2
    ),
    st.integers(0, 12),
)
def test_checking_many_values_equals_checking_each(hint, usual, odd, at):
    values, number = [usual] * 12, describe("v", 0, hint)
    values[at:at] = odd
    assert outcome(lambda: number.check_all(values)) == outcome(lambda: [*map(number.check, values)])


def test_a_refusal_counts_a_large_value_and_does_not_list_it():
    with pytest.raises(RefusedError, match="not a dict of 5,000 items"):
        describe("v", 0).check(dict.fromkeys(range(5000)))
