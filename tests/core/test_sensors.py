import copy
import statistics
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopengine import InputError
from loopengine.core.sensors import Sensors, SensorSpec

FOLDS = {
    "max": max,
    "min": min,
    "mean": statistics.fmean,
    "mode": statistics.mode,
    "median": statistics.median,
    "first": lambda window: window[0],
    "last": lambda window: window[-1],
    None: tuple,
}


def sense(values, **spec):
    sensors = Sensors([SensorSpec(path="x", **spec)], {"x": values[0]})
    for tick, value in enumerate(values):
        sensors.sample({"x": value}, tick)
        yield sensors.read({"x": value}, tick)["x"]


@given(st.lists(st.integers(-5, 5), min_size=1), st.integers(1, 6), st.sampled_from(list(FOLDS)))
def test_a_window_folds_the_last_readings(values, window, aggregate):
    expected = [FOLDS[aggregate](values[max(0, end - window) : end]) for end in range(1, len(values) + 1)]
    assert list(sense(values, window=window, aggregate=aggregate)) == expected


def test_collections_fold_element_by_element():
    assert list(sense([[1, 5], [3, 2, 7]], window=2, aggregate="max")) == [(1, 5), (3, 5, 7)]


def test_every_holds_a_reading_and_static_reads_once():
    assert list(sense([1, 2, 3, 4, 5], every=2)) == [1, 1, 3, 3, 5]
    assert list(sense([1, 2, 3], static=True)) == [1, 1, 1]


def test_text_has_no_mean():
    with pytest.raises(InputError, match="no mean"):
        list(sense(["a"], window=2, aggregate="mean"))


def test_a_percept_is_immutable_and_names_a_misspelt_sensor():
    percept = Sensors([SensorSpec(path="x", name="speed")], {"x": 1}).read({"x": 2}, 7)
    assert (percept.tick, percept["speed"]) == (7, 2)
    with pytest.raises(TypeError):
        percept["speed"] = 3
    with pytest.raises(TypeError):
        percept.tick = 3
    with pytest.raises(KeyError, match='did you mean "speed"'):
        percept["sped"]


@dataclass(eq=False)
class Foe:
    y: int


@pytest.mark.parametrize("path", ["teams.*.foes.*.y", "teams.*.foes"])
@pytest.mark.parametrize(
    "spec", [{"window": 3, "aggregate": fold} for fold in ("mean", "first")] + [{"every": 3}]
)
@given(st.lists(st.lists(st.integers(0, 4), unique=True, min_size=1), max_size=5), st.booleans())
def test_past_readings_follow_their_objects(path, spec, orders, rewinds):
    # No foe ever moves, so whatever is kept of a foe must be its own place. Foe 0 stays, as the last.
    state = {"teams": [{"foes": [Foe(1), Foe(0)]}]}
    sensors = Sensors([SensorSpec(path=path, name="y", **spec)], state)
    for tick, order in enumerate(orders):
        here = {foe.y: foe for foe in state["teams"][0]["foes"]}
        foes = [here.get(y) or Foe(y) for y in [*filter(None, order), 0]]
        if len(foes) == len(here) and all(
            new.y not in here or new is old for new, old in zip(foes, here.values(), strict=True)
        ):
            continue
        state["teams"][0]["foes"] = foes
        if rewinds:
            saved, state = sensors.snapshot(), copy.deepcopy(state)
            sensors.restore(saved)
        sensors.sample(state, tick)
        [seen] = sensors.read(state, tick)["y"]
        assert [getattr(one, "y", one) for one in seen] == [foe.y for foe in foes]


def test_a_window_keeps_the_past_of_an_object_that_has_moved():
    state = {"foes": [Foe(0), Foe(100)]}
    specs = [
        SensorSpec(path="foes.*.y", name=fold or "all", window=2, aggregate=fold) for fold in (None, "mean")
    ]
    sensors = Sensors(specs, state)
    sensors.sample(state, 0)
    state["foes"] = [state["foes"][1], Foe(7)]
    state["foes"][0].y = 110
    sensors.sample(state, 1)
    assert dict(sensors.read(state, 1)) == {"all": ((100,), (110, 7)), "mean": (105, 7)}


def test_a_getter_that_fails_at_the_start_is_named():
    class Team:
        @property
        def centre(self):
            return 1 / 0

    with pytest.raises(InputError, match='"centre" cannot be read: ZeroDivisionError'):
        Sensors([SensorSpec(path="centre")], Team())
